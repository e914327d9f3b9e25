//! What an upgrade keeps while it waits at a conflict: enough to go on without a network, and to go back.
//!
//! It is two files in the package's state folder: `upgrade.json`, and `upgrade.tar.gz`, which has the
//! content of each file that the first one names, under its hash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Move;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, FileHash};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Files, HashTree, Tree};
use crate::effects::disk;
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::inputs::Inputs;
use crate::model::chart::archive;
use crate::model::lock::{Lock, LockedChart};
use crate::model::merge::Conflict;

const FORMAT: u32 = 1;
const INDEX: &str = "upgrade.json";
const CONTENT: &str = "upgrade.tar.gz";

/// Where an upgrade is going.
pub(super) struct UpgradePlan {
    pub(super) moves: Vec<Move>,
    /// The manifest with the new versions.
    pub(super) manifest: Vec<u8>,
    pub(super) charts: Vec<LockedChart>,
    pub(super) old_base: Tree,
    pub(super) new_base: Tree,
    /// The vendored files as they were on disk before the upgrade.
    pub(super) original: Tree,
    /// The tree after each patch that the user has resolved, by index.
    pub(super) resolved: BTreeMap<usize, Tree>,
}

/// Where it has stopped.
pub(super) struct PausedAt {
    pub(super) index: usize,
    /// The vendored files as the upgrade left them.
    pub(super) tree: Tree,
    pub(super) conflicts: Vec<Conflict>,
}

pub(super) struct PausedUpgrade {
    /// The branch, or else the commit, that was checked out. The state is nothing to any other.
    position: Option<String>,
    /// The hashes of the manifest, the lock and the patches.
    pub(super) inputs: HashTree,
    pub(super) upgrade: UpgradePlan,
    pub(super) stop: PausedAt,
}

#[derive(Serialize, Deserialize)]
struct StoredUpgrade {
    format: u32,
    position: Option<String>,
    inputs: HashTree,
    moves: Vec<Move>,
    manifest: FileHash,
    lock: String,
    old_base: HashTree,
    new_base: HashTree,
    original: HashTree,
    resolved: BTreeMap<usize, HashTree>,
    index: usize,
    stopped: HashTree,
    conflicts: Vec<(Conflict, [Option<FileHash>; 2])>,
}

fn position(package: &Package) -> Result<Option<String>> {
    package.repo().map(|repo| repo.position()).transpose()
}

/// The hashes of the inputs, whatever line ends a checkout gave them.
pub(super) fn fingerprint(inputs: &Inputs) -> HashTree {
    inputs
        .files
        .iter()
        .map(|(path, file)| (path.clone(), File::plain(text::to_lf(file.bytes())).hash()))
        .collect()
}

/// The files of a stopped upgrade; none if there is none.
pub(super) fn stored_files(package: &Package, guard: &PackageGuard) -> Result<Files> {
    let mut files = Files::new();
    for path in guard
        .states()
        .iter()
        .flat_map(|state| [INDEX, CONTENT].map(|name| state.join(&TreePath::fixed(name))))
    {
        let file = disk::read(&package.on_disk().join(path.as_str()), 1 << 30)
            .map_err(|error| Error::io("read the upgrade's state", &error).at(&path))?;
        files.extend(file.map(|file| (path, file)));
    }
    Ok(files)
}

fn named<'t>(files: &'t Files, name: &str) -> &'t [u8] {
    files
        .iter()
        .find(|(path, _)| path.name() == name)
        .map_or(&[], |(_, file)| file.bytes())
}

/// The branch that a stopped upgrade belongs to, if that is not the present one.
pub(super) fn foreign_branch(package: &Package, files: &Files) -> Result<Option<String>> {
    let stored: serde_json::Value = serde_json::from_slice(named(files, INDEX)).unwrap_or_default();
    let now = position(package)?;
    Ok(stored["position"]
        .as_str()
        .filter(|then| now.as_deref().is_some_and(|now| now != *then))
        .map(str::to_owned))
}

/// Fails if an upgrade on this branch is waiting.
pub(crate) fn require_no_upgrade(package: &Package, guard: &PackageGuard) -> Result<()> {
    let files = stored_files(package, guard)?;
    if files.is_empty() || foreign_branch(package, &files)?.is_some() {
        return Ok(());
    }
    Err(Error::new(
        Code::UpgradeUnfinished,
        "an upgrade has stopped at a conflict",
        hint!(
            "resolve it and run {}, or give up with {}",
            Run::UpgradeContinue,
            Run::UpgradeAbort
        ),
    ))
}

/// Fails if an upgrade on any branch is waiting.
pub(super) fn require_vacant(package: &Package, guard: &PackageGuard) -> Result<()> {
    require_no_upgrade(package, guard)?;
    foreign_branch(package, &stored_files(package, guard)?)?
        .map_or(Ok(()), |branch| Err(elsewhere(&branch)))
}

pub(super) fn elsewhere(branch: &str) -> Error {
    let hint = hint!(
        "switch back to finish it, or forget it with {}, which then changes no file",
        Run::UpgradeAbort.arg("--force")
    );
    Error::new(
        Code::UpgradeUnfinished,
        format!("an upgrade that was started on `{branch}` is unfinished"),
        hint,
    )
}

impl PausedUpgrade {
    pub(super) fn new(
        package: &Package,
        inputs: &Inputs,
        upgrade: UpgradePlan,
        stop: PausedAt,
    ) -> Result<PausedUpgrade> {
        Ok(PausedUpgrade {
            position: position(package)?,
            inputs: fingerprint(inputs),
            upgrade,
            stop,
        })
    }

    /// Plans to save the state in place of `old`.
    pub(super) fn plan_saving(self, plan: &mut Plan, guard: &PackageGuard, old: &Files) {
        let PausedUpgrade {
            position,
            inputs,
            upgrade,
            stop,
        } = self;
        let manifest = File::plain(upgrade.manifest);
        let trees = [
            &upgrade.old_base,
            &upgrade.new_base,
            &upgrade.original,
            &stop.tree,
        ]
        .into_iter()
        .chain(upgrade.resolved.values());
        let all = trees
            .flat_map(Tree::values)
            .chain(
                stop.conflicts
                    .iter()
                    .flat_map(|conflict| conflict.choices.iter().flatten()),
            )
            .filter_map(Entry::known)
            .chain([&manifest]);
        let by_hash: Files = all
            .filter_map(|file| {
                Some((
                    TreePath::parse(&file.digest().hex()).ok()?,
                    file.with_mode(crate::base::file::Mode::File),
                ))
            })
            .collect();
        let packed = archive::gzip(&archive::pack(&by_hash));
        let stored = StoredUpgrade {
            format: FORMAT,
            position,
            inputs,
            moves: upgrade.moves,
            manifest: manifest.hash(),
            lock: Lock::new(upgrade.charts, Vec::new(), &tree::hashes(&upgrade.new_base)).to_text(),
            old_base: tree::hashes(&upgrade.old_base),
            new_base: tree::hashes(&upgrade.new_base),
            original: tree::hashes(&upgrade.original),
            resolved: upgrade
                .resolved
                .iter()
                .map(|(index, tree)| (*index, tree::hashes(tree)))
                .collect(),
            index: stop.index,
            stopped: tree::hashes(&stop.tree),
            conflicts: stop
                .conflicts
                .into_iter()
                .map(|conflict| {
                    (
                        conflict.clone(),
                        conflict
                            .choices
                            .map(|choice| choice.as_ref().and_then(Entry::hash)),
                    )
                })
                .collect(),
        };
        old.iter()
            .for_each(|(path, file)| plan.put(path, Some(file), None));
        for (name, bytes) in [
            (
                INDEX,
                serde_json::to_vec_pretty(&stored).expect("text always serialises"),
            ),
            (CONTENT, packed),
        ] {
            let path = guard.state().join(&TreePath::fixed(name));
            plan.put(&path, old.get(&path), Some(&File::plain(bytes)));
        }
    }

    pub(super) fn open(package: &Package, files: &Files) -> Result<PausedUpgrade> {
        let limits = &package.workspace.settings.limits;
        let hint = hint!(
            "forget it with {}, then restore the vendored files with {}",
            Run::UpgradeAbort.arg("--force"),
            Run::UpdateForce
        );
        let damaged = |why: String| {
            Error::invalid(
                "the state of the upgrade is damaged, or is from a newer release",
                hint.clone(),
            )
            .with_cause(why)
        };
        let stored: StoredUpgrade = serde_json::from_slice(named(files, INDEX))
            .map_err(|error| damaged(error.to_string()))?;
        if stored.format != FORMAT {
            return Err(damaged(format!("it has format {}", stored.format)));
        }
        let content = archive::unpack(named(files, CONTENT), None, limits)
            .map_err(|error| damaged(error.to_string()))?;
        let content: BTreeMap<Digest, &File> =
            content.values().map(|file| (file.digest(), file)).collect();
        // An upstream file that no patch needed may never have been recovered.
        let file = |hash: FileHash| {
            content.get(&hash.digest).map_or_else(
                || Entry::HashOnly(hash),
                |file| file.with_mode(hash.mode).into(),
            )
        };
        let tree = |listing: HashTree| {
            listing
                .into_iter()
                .map(|(path, hash)| (path, file(hash)))
                .collect::<Tree>()
        };
        let conflicts = stored
            .conflicts
            .into_iter()
            .map(|(conflict, choices)| Conflict {
                choices: choices.map(|choice| choice.map(file)),
                ..conflict
            });
        let upgrade = UpgradePlan {
            moves: stored.moves,
            manifest: file(stored.manifest).bytes_or_empty().to_vec(),
            charts: Lock::parse(stored.lock.as_bytes(), limits)
                .map_err(|error| damaged(error.to_string()))?
                .charts,
            old_base: tree(stored.old_base),
            new_base: tree(stored.new_base),
            original: tree(stored.original),
            resolved: stored
                .resolved
                .into_iter()
                .map(|(index, listing)| (index, tree(listing)))
                .collect(),
        };
        let stop = PausedAt {
            index: stored.index,
            tree: tree(stored.stopped),
            conflicts: conflicts.collect(),
        };
        Ok(PausedUpgrade {
            position: stored.position,
            inputs: stored.inputs,
            upgrade,
            stop,
        })
    }
}
