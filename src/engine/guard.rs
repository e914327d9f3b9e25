//! Keeps other commands out of a package while one works on it, and refuses a package that is
//! between two states.

use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::effects::local_record;
use crate::effects::rescue::{self, SoleCopy};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::paused;
use crate::engine::written::{self, Saved, Written};

/// How a command uses a package: an [`At`] reads that state, and a [`WriteMode`] changes the
/// working tree.
pub(crate) trait Access {
    type Guard;

    fn guard(&self, package: &Package) -> Result<Self::Guard>;

    /// The state to read.
    fn state(&self) -> At;
}

/// Keeps writers out of the working tree until it is dropped.
pub(crate) struct ReadGuard {
    _package_guard: Option<PackageGuard>,
}

impl Access for At {
    type Guard = ReadGuard;

    /// The index and a commit are judged by themselves, whatever goes on in the working tree.
    fn guard(&self, package: &Package) -> Result<ReadGuard> {
        if *self != At::Disk {
            return Ok(ReadGuard {
                _package_guard: None,
            });
        }
        let package_guard = PackageGuard::for_reading(package)?;
        paused::require_no_upgrade(package)?;
        Ok(ReadGuard {
            _package_guard: Some(package_guard),
        })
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
        paused::require_no_upgrade(package)?;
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

    /// Saves what `plan` would destroy, then writes all of it or none. A dry run only reports it.
    pub(crate) fn commit(&self, plan: &Plan) -> Result<Written> {
        let mut written = Written {
            dry_run: self.mode == WriteMode::DryRun,
            changes: written::changes(&self.package, plan),
            saved: None,
        };
        if !written.dry_run {
            written.saved = self.save_sole_copies(plan)?;
            self.package_guard.commit(plan)?;
            if let Some(record) = &plan.record {
                local_record::save(&self.package, &self.package_guard.state_folder(), record);
            }
        }
        Ok(written)
    }

    fn save_sole_copies(&self, plan: &Plan) -> Result<Option<Saved>> {
        let mut copies: Vec<&SoleCopy> = plan.sole_copies().iter().collect();
        if !copies.is_empty()
            && let Some(head) = Snapshot::head(&self.package)
        {
            copies.retain(|copy| !is_committed(&head, copy));
        }
        if copies.is_empty() {
            return Ok(None);
        }
        let folder = rescue::save(&self.package, &self.package_guard.state_folder(), &copies)?;
        Ok(Some(Saved::new(&self.package, &folder, &copies)))
    }
}

fn is_committed(head: &Snapshot, copy: &SoleCopy) -> bool {
    match head.file(&copy.path, Limit::Unpacked) {
        Ok(Some(committed)) => committed.same_content(&copy.file),
        _ => false,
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
