//! Finds the saved state of an upgrade that stopped at a conflict, and checks it against the tree.
//!
//! Git knows nothing of that state, so a reset, a stash or a pull leaves it behind, and a new
//! branch or a `git stash pop` carries the conflict along. So it is the vendored files that say
//! whether an upgrade is in progress, and never the mere presence of the state.

mod outline;

pub(crate) use self::outline::{Presence, UpgradeOutline, have_changed};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{Files, HashTree};
use crate::effects::disk;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;

/// The file that describes the upgrade.
pub(crate) const DESCRIPTION: &str = "upgrade.json";
/// The content of each file that the description names, under its hash.
pub(crate) const CONTENT: &str = "upgrade.tar.gz";

/// The files of a stopped upgrade, by their path from the package.
pub(crate) struct PausedFiles(pub(crate) Files);

impl PausedFiles {
    /// `None` if no upgrade has stopped here.
    pub(crate) fn read(package: &Package) -> Result<Option<PausedFiles>> {
        const MOST_BYTES: u64 = 4 << 30;
        let mut files = Files::new();
        for folder in PackageGuard::possible_state_folders() {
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

    fn outline(&self) -> Option<UpgradeOutline> {
        serde_json::from_slice(self.named(DESCRIPTION)).ok()
    }

    /// Whether the vendored files still show the upgrade. A damaged state has to be dealt with, so
    /// it counts as present.
    pub(crate) fn presence(&self, package: &Package) -> Result<Presence> {
        match self.outline() {
            Some(outline) => outline.presence(package),
            None => Ok(Presence::InTree),
        }
    }
}

/// Whether an upgrade is in progress in the working tree.
pub(crate) fn is_in_progress(package: &Package) -> Result<bool> {
    match PausedFiles::read(package)? {
        Some(files) => Ok(files.presence(package)? == Presence::InTree),
        None => Ok(false),
    }
}

/// Fails if an upgrade is in progress.
pub(crate) fn require_no_upgrade(package: &Package) -> Result<()> {
    if !is_in_progress(package)? {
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

/// The files that a stopped upgrade added. Git does not track those, so they outlast a reset.
pub(super) fn added_files(package: &Package) -> HashTree {
    let outline = PausedFiles::read(package)
        .ok()
        .flatten()
        .and_then(|files| files.outline());
    outline
        .map(|outline| outline.added_files())
        .unwrap_or_default()
}

/// The error for a state whose files went with another branch, where they may still be wanted.
pub(crate) fn on_other_branch(branch: &str) -> Error {
    let message = format!("an upgrade that was started on `{branch}` is unfinished");
    let hint = hint!(
        "end any rebase and switch back to finish it, or forget it with {}, which then changes no \
         file",
        Run::UpgradeAbort.arg("--force"),
    );
    Error::new(Code::UpgradeUnfinished, message, hint)
}
