//! The state that a finding puts its package in.

use serde::Serialize;

use crate::base::file::Entry;
use crate::base::finding::{Code, Finding, Severity};
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::git::IndexState;
use crate::effects::snapshot::Snapshot;
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::drift::{self, Causes};
use crate::engine::inputs::{ConflictedLock, Inputs};

/// Of several states, the earliest has to be dealt with first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PackageState {
    Interrupted,
    UpgradeStopped,
    /// A merge, rebase or the like left conflicts.
    Conflicted,
    Invalid,
    /// The manifest asks for another release than the lock has.
    PendingVersion,
    TransformFailed,
    PatchFailed,
    UpstreamChanged,
    HandEdits,
    OutOfDate,
    /// Any other error, such as a file that git would ignore.
    Failed,
    Unverified,
    NotChecked,
    Warnings,
    Clean,
}

/// As far as the code alone tells.
impl From<Code> for PackageState {
    fn from(code: Code) -> PackageState {
        match code {
            Code::Interrupted => PackageState::Interrupted,
            Code::UpgradeUnfinished => PackageState::UpgradeStopped,
            Code::Conflict => PackageState::Conflicted,
            Code::Invalid => PackageState::Invalid,
            Code::PatchFailed => PackageState::PatchFailed,
            Code::TransformFailed => PackageState::TransformFailed,
            Code::UpstreamChanged => PackageState::UpstreamChanged,
            Code::HandEdit => PackageState::HandEdits,
            Code::Modified
            | Code::Extra
            | Code::Missing
            | Code::Mode
            | Code::LockStale
            | Code::StampStale => PackageState::OutOfDate,
            Code::Unverified | Code::Unavailable => PackageState::Unverified,
            Code::NotChecked | Code::PackageRemoved => PackageState::NotChecked,
            other if other.severity() == Severity::Warning => PackageState::Warnings,
            _ => PackageState::Failed,
        }
    }
}

/// Tells apart the states that share a code, by looking at the package.
pub(super) struct StateReader<'a> {
    snapshot: &'a Snapshot,
    /// `None` if the check stopped early.
    comparison: Option<&'a Comparison<'a>>,
    hand_edits: Causes,
}

impl<'a> StateReader<'a> {
    pub(super) fn new(
        snapshot: &'a Snapshot,
        comparison: Option<&'a Comparison<'a>>,
    ) -> StateReader<'a> {
        StateReader {
            snapshot,
            comparison,
            hand_edits: comparison.map(hand_edits).unwrap_or_default(),
        }
    }

    pub(super) fn of(&self, finding: &Finding) -> PackageState {
        let is_lowered_to_warning = finding.severity != finding.code.severity();
        if is_lowered_to_warning {
            return PackageState::Warnings;
        }
        let by_code = PackageState::from(finding.code);
        let Some(Ok(path)) = finding.path().map(TreePath::parse) else {
            return by_code;
        };
        if finding.code.severity() == Severity::Error && self.is_conflicted(&path) {
            return by_code.min(PackageState::Conflicted);
        }
        if finding.code == Code::LockStale && self.has_pending_version() {
            return PackageState::PendingVersion;
        }
        if by_code == PackageState::OutOfDate && self.hand_edits.contains_key(&path) {
            return PackageState::HandEdits;
        }
        by_code
    }

    fn is_conflicted(&self, path: &TreePath) -> bool {
        self.is_unmerged(path) || (self.has_markers(path) && !self.should_have_markers(path))
    }

    fn is_unmerged(&self, path: &TreePath) -> bool {
        let package = &self.snapshot.package;
        let Some(Ok(index)) = package.repo().map(|repo| repo.index()) else {
            return false;
        };
        let blob = index.get(&package.rooted(path.as_str()));
        blob.is_some_and(|blob| blob.state == IndexState::Unmerged)
    }

    fn has_markers(&self, path: &TreePath) -> bool {
        match self.snapshot.file(path, Limit::Unpacked) {
            Ok(Some(file)) => text::merge_marker(file.bytes()).is_some(),
            _ => false,
        }
    }

    /// Upstream may have lines that look like markers.
    fn should_have_markers(&self, path: &TreePath) -> bool {
        let expected = self
            .comparison
            .and_then(|comparison| comparison.expected().get(path))
            .and_then(Entry::known);
        expected.is_some_and(|file| text::merge_marker(file.bytes()).is_some())
    }

    fn has_pending_version(&self) -> bool {
        let Ok(inputs) = Inputs::load(self.snapshot, ConflictedLock::Refuse) else {
            return false;
        };
        let mut charts = inputs.manifest.charts.iter();
        charts.any(|chart| inputs.is_pending(chart))
    }
}

/// A file that was never written, or that went with its whole dest, is only missing.
fn hand_edits(comparison: &Comparison<'_>) -> Causes {
    let absent_dests = comparison.absent_dests();
    let mut causes = drift::causes(comparison, FetchMode::Offline);
    causes.retain(|path, cause| {
        let is_unwritten =
            comparison.inputs.lock.is_none() && !comparison.actual.contains_key(path);
        let is_absent = absent_dests.iter().any(|dest| path.is_within(dest));
        cause.has_hand_edit() && !is_unwritten && !is_absent
    });
    causes
}
