//! Keeps chartpatch processes from using a package while another one writes it, and recovers from
//! one that was killed.

use std::fs::{self, TryLockError};
use std::io;
use std::path::PathBuf;

use super::journal::Journal;
use super::plan::Plan;
use super::{commit, recover};
use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::effects::parallel;
use crate::effects::workspace::Package;
use crate::effects::{disk, interrupt};
use crate::model::manifest::STATE;

/// A package that no other chartpatch is writing. The system frees the lock when its holder dies.
pub(crate) struct PackageGuard {
    folder: PathBuf,
    _lock: Option<fs::File>,
}

#[derive(Clone, Copy)]
enum LockMode {
    Shared,
    Exclusive,
}

impl LockMode {
    fn try_lock(self, file: &fs::File) -> Result<(), TryLockError> {
        match self {
            LockMode::Shared => file.try_lock_shared(),
            LockMode::Exclusive => file.try_lock(),
        }
    }

    fn wait_for_lock(self, file: &fs::File) -> io::Result<()> {
        match self {
            LockMode::Shared => file.lock_shared(),
            LockMode::Exclusive => file.lock(),
        }
    }
}

impl PackageGuard {
    /// Waits for writers. It is an error if a killed one left the package half-written.
    pub(crate) fn for_reading(package: &Package) -> Result<PackageGuard> {
        let guard = PackageGuard::acquire(package, LockMode::Shared);
        for state in guard.state_folders() {
            if Journal::exists(&guard.folder, &state) {
                return Err(recover::refusal(&guard.folder, &state));
            }
        }
        Ok(guard)
    }

    /// Waits for all others, and undoes what a killed command left.
    pub(crate) fn for_writing(package: &Package) -> Result<PackageGuard> {
        let guard = PackageGuard::acquire(package, LockMode::Exclusive);
        guard.recover()?;
        Ok(guard)
    }

    #[cfg(test)]
    pub(super) fn unlocked(folder: PathBuf) -> PackageGuard {
        PackageGuard {
            folder,
            _lock: None,
        }
    }

    fn acquire(package: &Package, mode: LockMode) -> PackageGuard {
        let folder = package.on_disk();
        // Failures are ignored, because some network file systems cannot lock. The checks on each
        // file still protect edits there.
        let lock = disk::lockable(&folder).ok();
        if let Some(file) = &lock
            && let Err(TryLockError::WouldBlock) = mode.try_lock(file)
        {
            let reason = format!("waiting for another chartpatch in {}", package.shown(""));
            package.workspace.settings.waiting(&reason);
            parallel::expect_to_wait();
            _ = mode.wait_for_lock(file);
        }
        PackageGuard {
            folder,
            _lock: lock,
        }
    }

    /// Undoes the unfinished write of a killed command, if there is one.
    pub(super) fn recover(&self) -> Result<()> {
        for state in self.state_folders() {
            recover::run(&self.folder, &state)?;
        }
        Ok(())
    }

    /// The two places where a package may have its state.
    pub(crate) fn possible_state_folders() -> [TreePath; 2] {
        [state_at_top(), state_in_charts()]
    }

    /// The state folders that exist.
    pub(crate) fn state_folders(&self) -> Vec<TreePath> {
        PackageGuard::possible_state_folders()
            .into_iter()
            .filter(|state| self.folder.join(state.as_str()).is_dir())
            .collect()
    }

    /// The folder where state goes. Helm would pack a hidden folder beside Chart.yaml, but skips
    /// one in `charts/`.
    pub(crate) fn state_folder(&self) -> TreePath {
        let is_chart = self.folder.join("Chart.yaml").exists();
        let can_use_charts = match disk::metadata(&self.folder.join("charts")) {
            Ok(Some(charts)) => charts.is_dir(),
            Ok(None) => true,
            Err(_) => false,
        };
        if is_chart && can_use_charts {
            state_in_charts()
        } else {
            state_at_top()
        }
    }

    /// Writes all of `plan`, or none of it.
    pub(crate) fn commit(&self, plan: &Plan) -> Result<()> {
        let _delay_ctrl_c = interrupt::CleanupGuard::new();
        commit::run(&self.folder, &self.state_folder(), plan, &interrupt::check)
    }
}

fn state_at_top() -> TreePath {
    TreePath::fixed(STATE)
}

fn state_in_charts() -> TreePath {
    TreePath::fixed("charts").join(&state_at_top())
}
