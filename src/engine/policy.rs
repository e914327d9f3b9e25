//! Why a package is opened, and what follows from that for its lock and its sources.

use crate::base::error::Error;
use crate::base::finding::Code;
use crate::base::hint::{Hint, Run, hint};
use crate::effects::source::FetchMode;
use crate::engine::context::Context;
use crate::engine::inputs::{ConflictedLock, Inputs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    /// Prove the tree against what the lock pins.
    Check,
    /// The same, trusting no cache and no locked URL.
    CheckFresh,
    /// Prove the tree, and have the files of the charts outside `--chart` at hand too.
    Review,
    /// Show the drift, even if a source is down.
    Diff,
    /// Look at the locked release, even if a source is down.
    Inspect,
    /// Find what some state's inputs give, even if its lock does not fit its manifest.
    Rebuild,
    /// Write the tree and the lock, choosing a version where the lock has none.
    Update,
    /// Change the series, and leave the pins alone.
    Revise,
    /// The same, at the locked releases, whatever the manifest asks for by now.
    ReviseLocked,
    /// Start from the locked releases, whatever the manifest asks for by now.
    Upgrade,
    /// The same, only to foresee an upgrade. Unlike `Upgrade`, it refuses a lock in conflict.
    Forecast,
}

impl Policy {
    pub(super) fn conflicted_lock(self) -> ConflictedLock {
        use Policy::*;
        match self {
            Check | CheckFresh | Review | Diff | Inspect | Forecast => ConflictedLock::Refuse,
            Rebuild | Update | Revise | ReviseLocked | Upgrade => ConflictedLock::Reconcile,
        }
    }

    pub(super) fn fetch_mode(self, cx: &Context) -> FetchMode {
        if self == Policy::CheckFresh {
            FetchMode::Fresh
        } else {
            cx.fetch_mode()
        }
    }

    /// Whether a chart that the lock does not pin may get a version.
    pub(super) fn may_choose_versions(self, inputs: &Inputs) -> bool {
        use Policy::*;
        match self {
            Check | CheckFresh | Review | Diff | Inspect => false,
            Rebuild | Update => true,
            // With no lock at all, a range says nothing about which release is vendored.
            Revise | ReviseLocked | Upgrade | Forecast => inputs.lock.is_some(),
        }
    }

    /// Whether the lock's hashes will do where a source fails or serves other files. Offline they
    /// always do.
    pub(super) fn falls_back_on_lock(self) -> bool {
        use Policy::*;
        match self {
            Check | CheckFresh | Review | Update => false,
            Diff | Inspect | Rebuild | Revise | ReviseLocked | Upgrade | Forecast => true,
        }
    }

    /// Whether the charts outside `--chart` are fetched, and not only taken from the lock.
    pub(super) fn fetches_other_charts(self) -> bool {
        use Policy::*;
        match self {
            Check | CheckFresh | Diff | Update => false,
            Review | Inspect | Rebuild | Revise | ReviseLocked | Upgrade | Forecast => true,
        }
    }

    /// Whether a chart that the manifest has moved on is taken at its locked release.
    pub(super) fn starts_from_lock(self) -> bool {
        matches!(
            self,
            Policy::ReviseLocked | Policy::Upgrade | Policy::Forecast
        )
    }

    /// Whether an archive that cannot be read is left to the command, and counts as empty.
    pub(super) fn replaces_damaged_archives(self) -> bool {
        matches!(self, Policy::Update | Policy::Rebuild | Policy::Inspect)
    }

    /// Whether `--chart` only chooses what moves, so that every chart is still compared.
    pub(super) fn compares_all_charts(self) -> bool {
        matches!(self, Policy::Upgrade | Policy::Forecast)
    }

    /// Gives an error from opening the package the hint that suits this purpose. `is_pending` says
    /// whether the manifest asks for another release than the lock has.
    pub(super) fn explain(self, error: Error, is_pending: bool) -> Error {
        let hint = match (self, error.code()) {
            (Policy::Revise | Policy::ReviseLocked, Code::LockStale) => {
                hint!(
                    "set `version` to the one that is vendored, or run {} first",
                    Run::Update
                )
            }
            (Policy::Revise, Code::PatchFailed) if is_pending => hint!(
                "first carry the patches over with {}, or put `version` back to the locked one",
                Run::UpgradePending,
            ),
            (Policy::Update, Code::PatchFailed) if is_pending => carry_hint(),
            (Policy::ReviseLocked, Code::PatchFailed) if is_pending => hint!(
                "if the patch is already made for the new version, record the files as they are \
                 with {}",
                Run::PatchNew.arg("NAME").arg("--force"),
            ),
            (_, Code::PatchFailed) if is_pending && self.starts_from_lock() => hint!(
                "to be carried, a patch must fit the locked version; if it is already made for \
                 the new one, run {}",
                Run::Update,
            ),
            _ => return error,
        };
        error.with_hint(hint)
    }
}

/// For a patch that `update` cannot apply exactly to a new release.
pub(crate) fn carry_hint() -> Hint {
    hint!(
        "nothing was changed; carry the patches over with {}",
        Run::UpgradePending
    )
}
