//! The finding for one drifted file: what differs, why, and the command that mends it.

use std::collections::BTreeSet;

use super::edits::{describe_edit, drift_code, with_excerpt};
use super::remedies::Remedies;
use crate::base::file::{Entry, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::HashTree;
use crate::base::wording;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Drift};
use crate::engine::inputs::Inputs;
use crate::engine::paused;
use crate::model::series;

/// What the findings of one package have in common, worked out once.
pub(super) struct DriftReporter<'a> {
    comparison: &'a Comparison<'a>,
    /// The patches that are not as `update` last saw them.
    changed_patches: Vec<&'a InputPath>,
    /// One of those that is right on the disk, and was left out of `git add`.
    unstaged_patch: Option<&'a InputPath>,
    absent_dests: BTreeSet<TreePath>,
    /// The dests that have upstream's own archive.
    published: BTreeSet<&'a TreePath>,
    left_by_upgrade: HashTree,
    remedies: Remedies<'a>,
}

impl<'a> DriftReporter<'a> {
    pub(super) fn new(comparison: &'a Comparison<'a>, drift: &'a Drift) -> DriftReporter<'a> {
        let mut changed_patches = changed_since_record(&comparison.inputs);
        if changed_patches.is_empty() {
            changed_patches.extend(&drift.changed_patches);
        }
        DriftReporter {
            unstaged_patch: changed_patches
                .iter()
                .copied()
                .find(|patch| is_left_unstaged(comparison, patch)),
            absent_dests: comparison.absent_dests(),
            published: comparison.dests_with_published_archives(),
            left_by_upgrade: paused::added_files(comparison.package()),
            remedies: Remedies::new(comparison, &drift.causes),
            changed_patches,
            comparison,
        }
    }

    pub(super) fn finding(&self, path: &TreePath, cause: Cause) -> Finding {
        let comparison = self.comparison;
        let expected = comparison.expected().get(path);
        let found = comparison.actual.get(path);
        let code = drift_code(expected, found);
        if let Some(found) = found
            && matches!(expected, Some(Entry::Unknown { .. }))
        {
            // An LFS pointer has no lines to undo a patch in.
            if !found.is_known() || !self.is_proven_without_original(path, cause) {
                return comparison.out_of_reach(path).into();
            }
        }
        if let Some(expected) = expected
            && code == Code::Mode
            && self.git_ignores_modes()
        {
            return wrong_mode_in_index(path, expected.mode());
        }
        let finding = if cause == Cause::OutOfDate {
            self.out_of_date(path, code)
        } else if found.is_none() && !self.was_deleted_by_hand(path) {
            Finding::new(code, "this file is missing").with_hint(self.remedies.for_out_of_date())
        } else {
            return self.hand_edit(path, code, cause);
        };
        with_excerpt(finding.at(path), expected, found)
    }

    /// Whether a patched file has drifted although its upstream original was not found.
    fn is_proven_without_original(&self, path: &TreePath, cause: Cause) -> bool {
        let inputs = &self.comparison.inputs;
        if inputs.format.holds_record() && self.changed_patches.is_empty() {
            // The lock recorded what these very patches give.
            return cause.has_hand_edit();
        }
        // So did a local record. It only chooses between two ways to fail.
        let is_recorded = inputs.last_written.covers(path) && self.changed_patches.is_empty();
        // Or else no original gives this file, if the search for one was complete.
        (is_recorded && cause.has_hand_edit()) || !self.comparison.gave_up.contains(path)
    }

    fn git_ignores_modes(&self) -> bool {
        let repo = self.comparison.package().repo();
        repo.is_some_and(|repo| repo.config().is_ok_and(|config| !config.tracks_modes))
    }

    /// A file that was never written, or went with its whole dest, is only missing.
    fn was_deleted_by_hand(&self, path: &TreePath) -> bool {
        self.comparison.inputs.was_vendored()
            && !self.absent_dests.iter().any(|dest| path.is_within(dest))
    }

    fn hand_edit(&self, path: &TreePath, code: Code, cause: Cause) -> Finding {
        let finding = describe_edit(self.comparison, path, code)
            .with_hint(self.remedies.for_hand_edit(path, cause));
        match cause {
            Cause::EditedAndOutOfDate => finding
                .with_cause("it is also out of date after a change to the patches or the manifest"),
            Cause::EditedOrOutOfDate => finding.with_cause(
                "or else a patch or an overlay has changed; there is too little history to tell",
            ),
            Cause::HandEdit | Cause::OutOfDate => finding,
        }
    }

    fn out_of_date(&self, path: &TreePath, code: Code) -> Finding {
        if let Some(patch) = self.unstaged_patch {
            let message = format!("this file is staged, but the matching change to {patch} is not");
            // A staged lock shows that all else is staged. A local record does not.
            let hint = if self.comparison.inputs.format.holds_record() {
                hint!("run {}", Run::Git.arg("add").path(patch))
            } else {
                self.remedies.for_out_of_date()
            };
            return Finding::new(code, message).with_hint(hint);
        }
        if code == Code::Extra && self.left_by_upgrade.contains_key(path) {
            let message = "an upgrade added this file, and git has since undone the rest of it";
            return Finding::new(code, message).with_hint(self.remedies.for_out_of_date());
        }
        if self.published.iter().any(|dest| path.is_within(dest)) {
            let message =
                "the archive has this file as upstream published it, without your changes";
            return Finding::new(code, message).with_hint(self.remedies.for_out_of_date());
        }
        let patches = self.changed_patches_for(path);
        let changed = if patches.is_empty() {
            "the patches or the manifest".to_owned()
        } else {
            wording::list_some(patches, 3)
        };
        Finding::new(
            code,
            format!("this file is out of date after a change to {changed}"),
        )
        .with_hint(self.remedies.for_out_of_date())
    }

    /// The changed patches that touch `path`, or all of them if none does now.
    fn changed_patches_for(&self, path: &TreePath) -> Vec<&'a InputPath> {
        let Comparison { build, inputs, .. } = self.comparison;
        let touching: Vec<&InputPath> = build
            .touching(path)
            .into_iter()
            .map(|index| inputs.series[index].file())
            .filter(|file| self.changed_patches.contains(file))
            .collect();
        if touching.is_empty() {
            self.changed_patches.clone()
        } else {
            touching
        }
    }
}

fn wrong_mode_in_index(path: &TreePath, expected: Mode) -> Finding {
    let message = format!(
        "this file should be {}, and in git's index it is not",
        expected.describe()
    );
    let chmod = if expected == Mode::Executable {
        "--chmod=+x"
    } else {
        "--chmod=-x"
    };
    let command = Run::Git.arg("update-index").arg(chmod).path(path);
    Finding::new(Code::Mode, message)
        .at(path)
        .with_hint(hint!("git ignores modes here, so run {}", command))
}

fn changed_since_record(inputs: &Inputs) -> Vec<&InputPath> {
    let Some(record) = inputs.last_written.ours() else {
        return Vec::new();
    };
    let mut changed = Vec::new();
    for (index, patch) in inputs.series.iter().enumerate() {
        let note = record.patches.get(index);
        if !note.is_some_and(|note| note.file == *patch.file() && note.digest == patch.digest()) {
            changed.push(patch.file());
        }
    }
    for note in &record.patches {
        if !inputs.series.iter().any(|patch| *patch.file() == note.file) {
            changed.push(&note.file);
        }
    }
    changed
}

/// Whether the working tree has this patch as the record knows it, which may be not at all,
/// and the index does not.
fn is_left_unstaged(comparison: &Comparison<'_>, path: &InputPath) -> bool {
    if comparison.snapshot.at != At::Index {
        return false;
    }
    let inputs = &comparison.inputs;
    let note = inputs.last_written.note_for(path);
    let recorded = note.map(|note| note.digest);
    let is_staged = inputs
        .series
        .iter()
        .any(|patch| patch.file() == path && Some(patch.digest()) == recorded);
    let on_disk = Snapshot::new(comparison.package(), At::Disk)
        .and_then(|disk| disk.input(path, Limit::Patch));
    !is_staged
        && on_disk.is_ok_and(|file| file.map(|file| series::digest(file.bytes())) == recorded)
}
