//! The hints for drift.
//!
//! Whether a command will work depends on more than the file that it is suggested for: `update`
//! refuses while any file has a hand edit, and `patch new` while any edit cannot be recorded. So
//! these hints are chosen for a package as a whole.

use std::collections::BTreeSet;

use super::staging::{WorkingTree, git_add};
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::snapshot::At;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::drift::{Cause, Causes};
use crate::engine::git_merge;
use crate::engine::inputs::Inputs;
use crate::model::manifest::{LOCK, MANIFEST, PATCHES};
use crate::model::merge::{NEW_UPSTREAM, OLD_UPSTREAM};
use crate::model::series::{self, SERIES_FILE, rebase};

/// The hand edits of a package. Later cases are harder to record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HandEdits {
    None,
    Recordable,
    /// `patch new` takes one of them only with `--force`.
    AlsoOutOfDate,
    /// One has git's conflict markers, or is in a chart that has left the manifest.
    Unrecordable,
    /// One has an upgrade's conflict markers, so the others are probably that upgrade's work too.
    FromLostUpgrade,
}

pub(super) struct Remedies<'a> {
    comparison: &'a Comparison<'a>,
    hand_edits: HandEdits,
    causes: Causes,
    absent_dests: BTreeSet<TreePath>,
    /// Commands act on the working tree, so they mend another state only if that is the same.
    working_tree: WorkingTree,
}

impl<'a> Remedies<'a> {
    pub(super) fn new(comparison: &'a Comparison<'a>, causes: &Causes) -> Remedies<'a> {
        let mut remedies = Remedies {
            comparison,
            hand_edits: HandEdits::None,
            causes: causes.clone(),
            absent_dests: comparison.absent_dests(),
            working_tree: WorkingTree::beside(comparison),
        };
        for (path, cause) in causes {
            if !remedies.is_in_absent_dest(path) {
                let hand_edit = classify(comparison, path, *cause);
                remedies.hand_edits = remedies.hand_edits.max(hand_edit);
            }
        }
        remedies
    }

    pub(super) fn for_hand_edit(&self, path: &TreePath, cause: Cause) -> Hint {
        let comparison = self.comparison;
        let discard = self.discard();
        let hint = if !comparison.inputs.manifest.manages(path) {
            hint!(
                "its chart has left the manifest; keep it by listing it under `ignore`, or \
                 discard it with {}",
                discard,
            )
        } else if upgrade_marker(comparison, path).is_some() {
            hint!(
                "no patch may record conflict markers; put the locked release back with {}",
                discard
            )
        } else if git_merge::unresolved(comparison, path).is_some() {
            hint!(
                "resolve it as in any other code and remove the markers, then run {}; or build it \
                 from the patches with {}",
                Run::PatchRefresh,
                discard,
            )
        } else if self.hand_edits == HandEdits::FromLostUpgrade {
            let record = if cause.may_be_out_of_date() {
                record_as_it_is(comparison)
            } else {
                record_command(comparison)
            };
            hint!(
                "an unfinished upgrade probably wrote this, so put the locked release back with \
                 {}; or keep it with {} if the change is all your own",
                discard,
                self.recording(record.path(path)),
            )
        } else if cause == Cause::EditedOrOutOfDate {
            hint!(
                "if the file is right, keep it with {}; or, if the patches are, discard it with {}",
                self.recording(record_as_it_is(comparison).path(path)),
                discard,
            )
        } else if cause.may_be_out_of_date() {
            let keep = match comparison.pending {
                Pending::Followed => "record it against the locked release",
                Pending::None | Pending::Ignored => {
                    "keep the file as it is, which undoes that change,"
                }
            };
            hint!(
                "{} with {}; or discard the edit with {}",
                keep,
                self.recording(record_as_it_is(comparison).path(path)),
                discard,
            )
        } else if self.is_resolution(path) {
            hint!(
                "if this is how you resolved git's conflict, give it to its patch with {}; or \
                 discard it with {}",
                Run::PatchRefresh,
                discard,
            )
        } else {
            let mut record = record_command(comparison);
            if self.hand_edits > HandEdits::Recordable {
                record = record.path(path);
            }
            hint!(
                "keep it with {}, or discard it with {}",
                self.recording(record),
                discard
            )
        };
        self.if_it_applies(hint)
    }

    pub(super) fn for_out_of_date(&self) -> Hint {
        let mut rewritten = self.causes.clone();
        rewritten.retain(|path, cause| {
            classify(self.comparison, path, *cause) == HandEdits::None
                || self.is_in_absent_dest(path)
        });
        let update = self.writing(Run::Update.into(), rewritten.into_keys().collect());
        let record = match self.hand_edits {
            HandEdits::None => return self.if_it_applies(hint!("run {}", update)),
            HandEdits::Recordable => record_command(self.comparison),
            HandEdits::AlsoOutOfDate => record_as_it_is(self.comparison),
            HandEdits::Unrecordable | HandEdits::FromLostUpgrade => {
                let hint = hint!("run {}, which discards the hand edits too", self.discard());
                return self.if_it_applies(hint);
            }
        };
        self.if_it_applies(hint!(
            "keep the hand edits with {}, then run {}; or discard them with {}",
            self.recording(record),
            update,
            self.discard(),
        ))
    }

    /// Whether git has stopped in a merge, and `patch refresh` would take the edit at `path`.
    fn is_resolution(&self, path: &TreePath) -> bool {
        let Comparison {
            snapshot,
            build,
            actual,
            ..
        } = self.comparison;
        self.hand_edits == HandEdits::Recordable
            && git_merge::is_in_progress(snapshot)
            && rebase::blame(build, actual, &BTreeSet::from([path.clone()])).has_owned_edit()
    }

    fn is_in_absent_dest(&self, path: &TreePath) -> bool {
        let mut absent = self.absent_dests.iter();
        absent.any(|dest| path.is_within(dest)) && !self.comparison.actual.contains_key(path)
    }

    fn discard(&self) -> Hint {
        let drifted = self.causes.keys().cloned().collect();
        self.writing(discard_command(self.comparison), drifted)
    }

    /// `command`, which writes `paths`, and what brings those into the state that was checked.
    fn writing(&self, command: CommandLine, paths: BTreeSet<TreePath>) -> Hint {
        self.then_stage(command, git_add(self.comparison, [LOCK], &paths))
    }

    /// The same for a `command` that adds a patch.
    fn recording(&self, command: CommandLine) -> Hint {
        let inputs = &self.comparison.inputs;
        let patch = format!("{PATCHES}/*{}.diff", placeholder(inputs));
        let mut written = vec![MANIFEST, LOCK, &patch];
        if inputs.series_file.is_some() {
            written.push(SERIES_FILE);
        }
        self.then_stage(command, git_add(self.comparison, written, &BTreeSet::new()))
    }

    fn then_stage(&self, command: CommandLine, git_add: CommandLine) -> Hint {
        if self.comparison.snapshot.at == At::Index {
            return hint!("{}, then {}", command, git_add);
        }
        command.into()
    }

    /// `hint`, unless its commands would act on other files than those that were checked.
    fn if_it_applies(&self, hint: Hint) -> Hint {
        match (&self.comparison.snapshot.at, &self.working_tree) {
            (At::Disk, _) | (_, WorkingTree::Same) => hint,
            (At::Index, WorkingTree::Differs { inputs, vendored }) => hint!(
                "the working tree differs from what is staged; once {} passes on it, run {}",
                Run::Check,
                git_add(self.comparison, inputs, vendored),
            ),
            (At::Index, WorkingTree::Unknown) => hint!(
                "the working tree differs from what is staged; once {} passes on it, stage it",
                Run::Check,
            ),
            (At::Commit(_), _) => hint!(
                "check that commit out, and {} says how to fix it there",
                Run::Check
            ),
        }
    }
}

fn classify(comparison: &Comparison<'_>, path: &TreePath, cause: Cause) -> HandEdits {
    let is_managed = comparison.inputs.manifest.manages(path);
    // Without a lock, a file that is not there has simply not been written yet.
    let is_unwritten = !comparison.inputs.was_vendored() && !comparison.actual.contains_key(path);
    if !cause.has_hand_edit() || is_unwritten {
        HandEdits::None
    } else if upgrade_marker(comparison, path).is_some() {
        HandEdits::FromLostUpgrade
    } else if !is_managed || git_merge::unresolved(comparison, path).is_some() {
        HandEdits::Unrecordable
    } else if cause.may_be_out_of_date() {
        HandEdits::AlsoOutOfDate
    } else {
        HandEdits::Recordable
    }
}

/// `NAME`, or another placeholder if someone has pasted that one before.
fn placeholder(inputs: &Inputs) -> String {
    let is_taken = |name: &str| {
        let mut files = inputs.patch_files.iter();
        files.any(|file| series::bare_name(file).eq_ignore_ascii_case(name))
    };
    let mut name = "NAME".to_owned();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("NAME{number}");
    }
    name
}

/// The command that records hand edits.
pub(super) fn record_command(comparison: &Comparison<'_>) -> CommandLine {
    let command = Run::PatchNew.arg(placeholder(&comparison.inputs));
    match comparison.pending {
        Pending::Ignored => command.arg("--locked"),
        Pending::None | Pending::Followed => command,
    }
}

/// The command that records a hand edit in a file that is also out of date. If another version is
/// pending, `--force` would record the whole of the old release.
pub(crate) fn record_as_it_is(comparison: &Comparison<'_>) -> CommandLine {
    let command = record_command(comparison);
    match comparison.pending {
        Pending::Followed => command.arg("--locked"),
        Pending::None | Pending::Ignored => command.arg("--force"),
    }
}

/// The command that discards hand edits. `update` would fail on a patch that has to be carried.
pub(super) fn discard_command(comparison: &Comparison<'_>) -> CommandLine {
    match comparison.pending {
        Pending::Ignored => Run::UpgradePending.arg("--force"),
        Pending::None | Pending::Followed => Run::UpdateForce.into(),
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
