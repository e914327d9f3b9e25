//! What the commands for a stopped upgrade share: finding the packages in which one is paused, and
//! reading them while they are between two releases.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::state::PausedUpgrade;
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{Files, Tree};
use crate::effects::snapshot::{At, Snapshot, Vendored};
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::guard::{WriteGuard, WriteMode};
use crate::engine::paused::{self, PausedFiles, Presence};
use crate::engine::select;
use crate::model::manifest::{Manifest, Tracking};

/// The packages at `paths` in which an upgrade is paused. It is an error if there are none.
pub(super) fn packages(cx: &Context, paths: &[PathBuf]) -> Result<Vec<Package>> {
    let mut packages = select::packages(cx, paths, &At::Disk)?;
    packages.retain(may_be_paused);
    if packages.is_empty() {
        return Err(none_paused());
    }
    Ok(packages)
}

fn may_be_paused(package: &Package) -> bool {
    match PackageGuard::for_reading(package) {
        Ok(_guard) => !matches!(PausedFiles::read(package), Ok(None)),
        // A killed command may have left the state half-written, which only a writer can find out.
        Err(_) => true,
    }
}

/// Guards `package` for writing, and reads the files of its paused upgrade.
pub(super) fn guard(package: &Package) -> Result<(WriteGuard, PausedFiles)> {
    let guard = WriteGuard::even_mid_upgrade(package, WriteMode::Write)?;
    let files = PausedFiles::read(package)?.ok_or_else(none_paused)?;
    Ok((guard, files))
}

/// Fails if git has taken the upgrade's files away.
pub(super) fn require_in_tree(package: &Package, files: &PausedFiles) -> Result<()> {
    match files.presence(package)? {
        Presence::InTree => Ok(()),
        Presence::Gone => Err(files_are_gone()),
        Presence::OnOtherBranch(branch) => Err(paused::on_other_branch(&branch)),
    }
}

pub(super) fn files_are_gone() -> Error {
    let message = "the files that the upgrade wrote are gone";
    Error::new(
        Code::UpgradeUnfinished,
        message,
        or_give_up("if they were stashed, bring them back"),
    )
}

pub(super) fn or_give_up(remedy: &str) -> Hint {
    hint!(
        "{}; or give up with {}, and start again",
        remedy,
        Run::UpgradeAbort
    )
}

fn none_paused() -> Error {
    let hint = hint!("start one with {}", Run::Upgrade);
    Error::invalid("no upgrade is waiting here", hint)
}

/// The vendored files as they are now, with whatever the user has done since the upgrade paused.
pub(super) struct VendoredNow {
    pub(super) on_disk: Files,
    /// The same files as git sees them.
    pub(super) actual: Tree,
}

impl VendoredNow {
    pub(super) fn read(snapshot: &Snapshot, paused: &PausedUpgrade) -> Result<VendoredNow> {
        let PausedUpgrade {
            upgrade,
            paused_at,
            inputs,
            ..
        } = paused;
        // The upgrade's own manifest, as the user's may have been changed.
        let manifest = Manifest::parse(&upgrade.manifest, snapshot.limits())?;
        let mut places: BTreeSet<TreePath> = manifest.dest_paths().cloned().collect();
        for path in upgrade.original.keys() {
            if !manifest.manages(path) {
                places.insert(path.clone());
            }
        }
        let is_users = |path: &str| manifest.ignores(path) || inputs.contains_key(path);
        let is_ours = |path: &TreePath| {
            manifest.tracking == Tracking::Untracked
                || paused_at.tree.contains_key(path)
                || upgrade.original.contains_key(path)
        };
        let vendored = Vendored::read(snapshot, &places, &Tree::new(), &is_users, &is_ours)?;
        let actual = vendored.as_git_sees_it(snapshot, &paused_at.tree, &[])?;
        Ok(VendoredNow {
            on_disk: vendored.on_disk,
            actual,
        })
    }

    /// Whether the file is there, or absent, just as the upgrade left it.
    pub(super) fn is_as_left(&self, path: &TreePath, paused: &PausedUpgrade) -> bool {
        self.actual.get(path) == paused.paused_at.tree.get(path)
    }
}
