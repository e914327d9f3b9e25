//! Keeps other commands out of a package while one works on it, and refuses a package that is
//! between two states.

use crate::base::error::Result;
use crate::effects::snapshot::At;
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::paused;
use crate::engine::written::{self, Written};

/// How a command uses a package: an [`At`] reads that state, and a [`WriteMode`] changes the
/// working tree.
pub(crate) trait Access {
    type Guard;

    fn guard(&self, package: &Package) -> Result<Self::Guard>;

    /// The state to read.
    fn state(&self) -> At;
}

/// Keeps writers out until it is dropped. A commit needs no lock.
pub(crate) struct ReadGuard {
    _lock: Option<PackageGuard>,
}

impl Access for At {
    type Guard = ReadGuard;

    fn guard(&self, package: &Package) -> Result<ReadGuard> {
        if matches!(self, At::Commit(_)) {
            return Ok(ReadGuard { _lock: None });
        }
        let lock = PackageGuard::for_reading(package)?;
        paused::require_no_upgrade(package, &lock)?;
        Ok(ReadGuard { _lock: Some(lock) })
    }

    fn state(&self) -> At {
        self.clone()
    }
}

/// Reads the working tree even while an upgrade is paused.
pub(crate) struct EvenMidUpgrade;

impl Access for EvenMidUpgrade {
    type Guard = PackageGuard;

    fn guard(&self, package: &Package) -> Result<PackageGuard> {
        PackageGuard::for_reading(package)
    }

    fn state(&self) -> At {
        At::Disk
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum WriteMode {
    #[default]
    Write,
    /// Make the plan, and only report it.
    DryRun,
}

impl Access for WriteMode {
    type Guard = WriteGuard;

    fn guard(&self, package: &Package) -> Result<WriteGuard> {
        let guard = WriteGuard::even_mid_upgrade(package, *self)?;
        paused::require_no_upgrade(package, &guard.package_guard)?;
        Ok(guard)
    }

    fn state(&self) -> At {
        At::Disk
    }
}

/// The right to write a package.
pub(crate) struct WriteGuard {
    package: Package,
    pub(crate) package_guard: PackageGuard,
    pub(crate) mode: WriteMode,
}

impl WriteGuard {
    /// For the commands that end a paused upgrade, and for `import`, whose package has no manifest
    /// yet and so no upgrade to respect. All others go through [`Access::guard`].
    pub(crate) fn even_mid_upgrade(package: &Package, mode: WriteMode) -> Result<WriteGuard> {
        let package_guard = match mode {
            WriteMode::Write => PackageGuard::for_writing(package)?,
            WriteMode::DryRun => PackageGuard::for_reading(package)?,
        };
        Ok(WriteGuard {
            package: package.clone(),
            package_guard,
            mode,
        })
    }

    /// Writes all of `plan` or none of it. A dry run only reports it.
    pub(crate) fn commit(&self, plan: &Plan) -> Result<Written> {
        if self.mode == WriteMode::Write {
            self.package_guard.commit(plan)?;
        }
        Ok(Written {
            dry_run: self.mode == WriteMode::DryRun,
            changes: written::changes(&self.package, plan),
        })
    }
}

/// What a command does with a hand edit that it would overwrite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnHandEdit {
    #[default]
    Refuse,
    /// `--force`: discard the edit.
    Force,
}
