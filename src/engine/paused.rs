//! Finds the files of an upgrade that has stopped at a conflict. Every command has to know of
//! one; only `upgrade` looks inside.

use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::effects::disk;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;

/// The file that describes the upgrade.
pub(crate) const DESCRIPTION: &str = "upgrade.json";
/// The content of each file that the description names, under its hash.
pub(crate) const CONTENT: &str = "upgrade.tar.gz";

const MOST_BYTES: u64 = 1 << 30;

/// The files of a stopped upgrade, by their path from the package.
pub(crate) struct PausedFiles(pub(crate) Files);

impl PausedFiles {
    /// `None` if no upgrade has stopped here, on any branch.
    pub(crate) fn read(package: &Package, lock: &PackageGuard) -> Result<Option<PausedFiles>> {
        let mut files = Files::new();
        for folder in lock.state_folders() {
            for name in [DESCRIPTION, CONTENT] {
                let path = folder.join(&TreePath::fixed(name));
                let file = disk::read(&package.on_disk().join(path.as_str()), MOST_BYTES)
                    .map_err(|error| Error::io("read the upgrade's state", &error).at(&path))?;
                if let Some(file) = file {
                    files.insert(path, file);
                }
            }
        }
        Ok((!files.is_empty()).then_some(PausedFiles(files)))
    }

    /// The content of the file called `name`; empty if it is missing.
    pub(crate) fn named(&self, name: &str) -> &[u8] {
        let found = self.0.iter().find(|(path, _)| path.name() == name);
        found.map_or(&[], |(_, file)| file.bytes())
    }

    /// The branch that the upgrade belongs to, if that is not the one that is checked out.
    pub(crate) fn other_branch(&self, package: &Package) -> Result<Option<String>> {
        let description: serde_json::Value =
            serde_json::from_slice(self.named(DESCRIPTION)).unwrap_or_default();
        match (description["position"].as_str(), position(package)?) {
            (Some(then), Some(now)) if then != now => Ok(Some(then.to_owned())),
            _ => Ok(None),
        }
    }

    /// Fails if the upgrade belongs to another branch.
    pub(crate) fn require_this_branch(&self, package: &Package) -> Result<()> {
        let Some(branch) = self.other_branch(package)? else {
            return Ok(());
        };
        let message = format!("an upgrade that was started on `{branch}` is unfinished");
        let hint = hint!(
            "switch back to finish it, or forget it with {}, which then changes no file",
            Run::UpgradeAbort.arg("--force"),
        );
        Err(Error::new(Code::UpgradeUnfinished, message, hint))
    }
}

/// The branch that is checked out, or else the commit. `None` outside git.
pub(crate) fn position(package: &Package) -> Result<Option<String>> {
    package.repo().map(|repo| repo.position()).transpose()
}

/// Fails if an upgrade on this branch is waiting.
pub(crate) fn require_no_upgrade(package: &Package, lock: &PackageGuard) -> Result<()> {
    let Some(files) = PausedFiles::read(package, lock)? else {
        return Ok(());
    };
    if files.other_branch(package)?.is_some() {
        return Ok(());
    }
    let hint = hint!(
        "resolve it and run {}, or give up with {}",
        Run::UpgradeContinue,
        Run::UpgradeAbort
    );
    Err(Error::new(
        Code::UpgradeUnfinished,
        "an upgrade has stopped at a conflict",
        hint,
    ))
}
