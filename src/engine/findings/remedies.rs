//! The hints for drift.
//!
//! Whether a command will work depends on more than the file that it is suggested for: `update`
//! refuses while any file has a hand edit, and `patch new` while any edit cannot be recorded. So
//! these hints are chosen for a package as a whole.

use crate::base::error::Result;
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Causes};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::paused;
use crate::model::manifest::{LOCK, MANIFEST, PATCHES};
use crate::model::merge::{NEW_UPSTREAM, OLD_UPSTREAM};

/// The hand edits of a package. Later cases are harder to record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HandEdits {
    None,
    Recordable,
    /// `patch new` takes one of them only with `--force`.
    AlsoOutOfDate,
    /// One has conflict markers, or is in a chart that has left the manifest.
    Unrecordable,
}

pub(super) struct Remedies<'a> {
    comparison: &'a Comparison<'a>,
    hand_edits: HandEdits,
    /// Commands act on the working tree, so they mend another state only if that is the same.
    is_like_working_tree: bool,
}

impl<'a> Remedies<'a> {
    pub(super) fn new(comparison: &'a Comparison<'a>, causes: &Causes) -> Remedies<'a> {
        let absent = comparison.absent_dests();
        let hand_edits = causes
            .iter()
            .filter(|(path, _)| {
                !absent.iter().any(|dest| path.is_within(dest))
                    || comparison.actual.contains_key(*path)
            })
            .map(|(path, cause)| classify(comparison, path, *cause))
            .max();
        Remedies {
            comparison,
            hand_edits: hand_edits.unwrap_or(HandEdits::None),
            is_like_working_tree: is_like_working_tree(comparison).unwrap_or(false),
        }
    }

    pub(super) fn for_hand_edit(&self, path: &TreePath, cause: Cause) -> Hint {
        let discard = self.staged(discard_command(self.comparison));
        let hint = if !self.comparison.inputs.manifest.manages(path) {
            hint!(
                "its chart has left the manifest; keep it by listing it under `ignore`, or \
                 discard it with {}",
                discard,
            )
        } else if upgrade_marker(self.comparison, path).is_some() {
            hint!(
                "no patch may record conflict markers; put the locked release back with {}",
                discard
            )
        } else if cause.is_out_of_date() {
            hint!(
                "keep the file as it is, which undoes that change, with {}; or discard the edit \
                 with {}",
                self.staged(self.record().arg("--force").path(path)),
                discard,
            )
        } else if self.hand_edits > HandEdits::Recordable {
            hint!(
                "keep it with {}, or discard it with {}",
                self.staged(self.record().path(path)),
                discard
            )
        } else {
            hint!(
                "keep it with {}, or discard it with {}",
                self.staged(self.record()),
                discard
            )
        };
        self.if_it_applies(hint)
    }

    pub(super) fn for_out_of_date(&self) -> Hint {
        let update = self.staged(Run::Update);
        let discard = self.staged(discard_command(self.comparison));
        let record = match self.hand_edits {
            HandEdits::None => return self.if_it_applies(hint!("run {}", update)),
            HandEdits::Recordable => self.record(),
            HandEdits::AlsoOutOfDate => self.record().arg("--force"),
            HandEdits::Unrecordable => {
                let hint = hint!("run {}, which discards the hand edits too", discard);
                return self.if_it_applies(hint);
            }
        };
        self.if_it_applies(hint!(
            "keep the hand edits with {}, then run {}; or discard them with {}",
            record,
            update,
            discard,
        ))
    }

    fn record(&self) -> CommandLine {
        record_command(self.comparison)
    }

    /// `command`, followed by what brings its result into the state that was checked.
    fn staged(&self, command: impl Into<CommandLine>) -> Hint {
        let command = command.into();
        if self.comparison.snapshot.at != At::Index {
            return command.into();
        }
        let add = self.git_add(command.may_add_a_patch());
        hint!("{}, then {}", command, add)
    }

    /// `git add` for the dests and the inputs. It fails on a path that names nothing.
    fn git_add(&self, has_patches: bool) -> CommandLine {
        let Comparison { inputs, actual, .. } = self.comparison;
        let mut command = Run::Git.arg("add").path(MANIFEST).path(LOCK);
        if has_patches || !inputs.patch_files.is_empty() {
            command = command.path(PATCHES);
        }
        for dest in inputs.all_dests() {
            let mut paths = actual.keys().chain(self.comparison.expected().keys());
            if paths.any(|path| path.is_within(&dest)) {
                command = command.path(dest);
            }
        }
        command
    }

    /// `hint`, unless its commands would act on other files than those that were checked.
    fn if_it_applies(&self, hint: Hint) -> Hint {
        match self.comparison.snapshot.at {
            At::Index if !self.is_like_working_tree => {
                let has_patches = self.comparison.package().on_disk().join(PATCHES).is_dir();
                hint!(
                    "the working tree differs from what is staged; once {} passes on it, run {}",
                    Run::Check,
                    self.git_add(has_patches),
                )
            }
            At::Commit(_) if !self.is_like_working_tree => {
                hint!(
                    "check that commit out, and {} says how to fix it there",
                    Run::Check
                )
            }
            At::Disk | At::Index | At::Commit(_) => hint,
        }
    }
}

fn classify(comparison: &Comparison<'_>, path: &TreePath, cause: Cause) -> HandEdits {
    let is_managed = comparison.inputs.manifest.manages(path);
    // Without a record, a file that is not there has simply not been written yet.
    let is_unwritten =
        !comparison.inputs.last_written.is_known() && !comparison.actual.contains_key(path);
    if !cause.has_hand_edit() || is_unwritten {
        HandEdits::None
    } else if !is_managed || upgrade_marker(comparison, path).is_some() {
        HandEdits::Unrecordable
    } else if cause.is_out_of_date() {
        HandEdits::AlsoOutOfDate
    } else {
        HandEdits::Recordable
    }
}

/// `patch new NAME`, with another placeholder if someone has pasted that one before.
pub(crate) fn record_command(comparison: &Comparison<'_>) -> CommandLine {
    let inputs = &comparison.inputs;
    let is_taken = |name: &str| {
        let ending = format!("{name}.");
        inputs
            .patch_files
            .iter()
            .any(|file| file.name().to_uppercase().contains(&ending))
    };
    let mut name = "NAME".to_owned();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("NAME{number}");
    }
    let command = Run::PatchNew.arg(name);
    if comparison.lags_manifest {
        command.arg("--locked")
    } else {
        command
    }
}

/// The command that discards hand edits. `update` would fail on a patch that has to be carried.
pub(super) fn discard_command(comparison: &Comparison<'_>) -> CommandLine {
    if comparison.lags_manifest {
        Run::UpgradePending.arg("--force")
    } else {
        Run::UpdateForce.into()
    }
}

/// The line at which the vendored file `path` has a conflict marker that an upgrade wrote.
pub(crate) fn upgrade_marker(comparison: &Comparison<'_>, path: &TreePath) -> Option<usize> {
    let expected = comparison
        .expected()
        .get(path)
        .and_then(|entry| entry.known());
    let expected_lines = expected
        .map(|file| text::lines(file.bytes()))
        .unwrap_or_default();
    let file = comparison.actual.get(path)?.known()?;
    let index = text::lines(file.bytes()).iter().position(|line| {
        is_upgrade_marker(line, &comparison.inputs) && !expected_lines.contains(line)
    })?;
    Some(index + 1)
}

/// Our markers name a patch, the old upstream and the new one.
fn is_upgrade_marker(line: &[u8], inputs: &Inputs) -> bool {
    let label = |sign: u8| {
        let length = line.iter().take_while(|byte| **byte == sign).count();
        (length >= 7).then(|| line[length..].trim_ascii())
    };
    let names_a_patch = |label: &[u8]| {
        inputs
            .series
            .iter()
            .any(|patch| patch.file().as_str().as_bytes() == label)
    };
    label(b'<').is_some_and(names_a_patch)
        || label(b'|').is_some_and(|label| label.starts_with(OLD_UPSTREAM.as_bytes()))
        || label(b'>').is_some_and(|label| label.starts_with(NEW_UPSTREAM.as_bytes()))
}

fn is_like_working_tree(comparison: &Comparison<'_>) -> Result<bool> {
    if comparison.snapshot.at == At::Disk {
        return Ok(true);
    }
    if paused::is_in_progress(comparison.package())? {
        return Ok(false);
    }
    let disk = Snapshot::new(comparison.package(), At::Disk)?;
    let inputs = Inputs::load(&disk, ConflictedLock::Refuse)?;
    let expected = comparison.expected();
    let vendored = inputs.read_vendored(&disk, expected)?;
    let actual = vendored.as_git_sees_it(&disk, expected, inputs.last_written.as_slice())?;
    Ok(have_same_text(&inputs, &comparison.inputs) && actual == comparison.actual)
}

/// Whether two sets of inputs are the same, line ends aside.
fn have_same_text(a: &Inputs, b: &Inputs) -> bool {
    let hashes = |inputs: &Inputs| -> Vec<_> {
        inputs
            .files
            .iter()
            .map(|(path, file)| (path.clone(), paused::input_hash(file)))
            .collect()
    };
    hashes(a) == hashes(b)
}
