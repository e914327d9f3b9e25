//! What an upgrade keeps while it waits at a conflict: enough to go on without a network, and to
//! go back.
//!
//! It is two files in the package's state folder: `upgrade.json`, and `upgrade.tar.gz`, which has
//! the content of each file that the first one names, under its hash.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Move;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, FileHash, Mode};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, HashTree, Tree};
use crate::effects::rescue::SoleCopy;
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::inputs::{InputHashes, Inputs};
use crate::engine::paused::{self, CONTENT, DESCRIPTION, PausedFiles, UpgradeOutline};
use crate::model::chart::archive;
use crate::model::lock::{Lock, LockFormat, LockedChart};
use crate::model::merge::{Conflict, ConflictChoices, ConflictKind};
use crate::model::record::Record;
use crate::model::series::carry::{Decisions, OnDoubt};

const FORMAT: u32 = 1;

/// The two bases, the files before and at the conflict, the two sides of whole-file conflicts, and
/// the old and the new archives.
const TREES_IN_STATE: u64 = 8;

/// Where an upgrade is going.
pub(super) struct UpgradePlan {
    pub(super) moves: Vec<Move>,
    /// The manifest with the new versions.
    pub(super) manifest: Vec<u8>,
    pub(super) charts: Vec<LockedChart>,
    pub(super) old_base: Tree,
    pub(super) new_base: Tree,
    /// The vendored files as they were on disk before the upgrade. An archive joins them when it
    /// is unpacked for a conflict.
    pub(super) original: Files,
    /// The archives from before the upgrade, and those of the new releases.
    pub(super) archives: Vec<File>,
    /// The commit on which the upgrade began.
    pub(super) head: Option<String>,
    pub(super) decisions: Decisions,
}

impl UpgradePlan {
    /// The new entries of the charts that move.
    pub(super) fn moved(&self) -> impl Iterator<Item = &LockedChart> {
        let moves = |chart: &&LockedChart| self.moves.iter().any(|it| it.name == chart.name);
        self.charts.iter().filter(moves)
    }

    /// The files of the conflicts that the user has resolved so far, which only this state has.
    pub(super) fn resolutions(&self) -> Vec<SoleCopy> {
        let mut copies = Vec::new();
        for (path, entry) in self.decisions.resolved.values().rev().flatten() {
            if let Some(file) = entry.known()
                && self.original.get(path) != Some(file)
                && self.new_base.get(path) != Some(entry)
            {
                copies.push(SoleCopy {
                    path: path.clone(),
                    file: file.clone(),
                });
            }
        }
        copies
    }
}

/// Where it has paused.
pub(super) struct PausedAt {
    /// The patch that is in conflict.
    pub(super) index: usize,
    /// The vendored files as the upgrade left them.
    pub(super) tree: Tree,
    /// What that would have for the packed charts that were left alone.
    pub(super) still_packed: Tree,
    pub(super) conflicts: Vec<Conflict>,
}

impl PausedAt {
    pub(super) fn is_in_conflict(&self, path: &TreePath) -> bool {
        self.conflicts.iter().any(|conflict| conflict.path == *path)
    }

    pub(super) fn paths_in_conflict(&self) -> BTreeSet<&TreePath> {
        self.conflicts
            .iter()
            .map(|conflict| &conflict.path)
            .collect()
    }

    /// The conflict that says how the file `path` is resolved: one that has sides, if there is any.
    pub(super) fn main_conflict(&self, path: &TreePath) -> Option<&Conflict> {
        let here = self.conflicts.iter().filter(|found| found.path == *path);
        here.min_by_key(|conflict| conflict.kind == ConflictKind::Unmarked)
    }
}

pub(super) struct PausedUpgrade {
    /// The branch, or else the commit, that was checked out.
    position: Option<String>,
    /// The hashes of the manifest, the lock and the patches.
    pub(super) inputs: InputHashes,
    pub(super) upgrade: UpgradePlan,
    pub(super) paused_at: PausedAt,
}

/// The format of `upgrade.json`.
#[derive(Serialize, Deserialize)]
struct StoredUpgrade {
    format: u32,
    #[serde(flatten)]
    outline: UpgradeOutline,
    moves: Vec<Move>,
    manifest: FileHash,
    lock: String,
    old_base: HashTree,
    new_base: HashTree,
    resolved: BTreeMap<usize, HashTree>,
    #[serde(default)]
    skipped: BTreeSet<usize>,
    #[serde(default)]
    on_doubt: OnDoubt,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    archives: Vec<FileHash>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    still_packed: HashTree,
    index: usize,
}

impl PausedUpgrade {
    pub(super) fn new(
        package: &Package,
        inputs: &Inputs,
        upgrade: UpgradePlan,
        paused_at: PausedAt,
    ) -> Result<PausedUpgrade> {
        Ok(PausedUpgrade {
            position: package.repo().map(|repo| repo.position()).transpose()?,
            inputs: inputs.hashes(),
            upgrade,
            paused_at,
        })
    }

    /// Reads the state from `files`.
    pub(super) fn open(package: &Package, files: &PausedFiles) -> Result<PausedUpgrade> {
        let limits = &package.workspace.settings.limits;
        let stored: StoredUpgrade =
            serde_json::from_slice(files.named(DESCRIPTION)).map_err(damaged)?;
        if stored.format != FORMAT {
            return Err(damaged(format!("it has format {}", stored.format)));
        }
        // Each tree was within the limits, but together they need not be.
        let trees = TREES_IN_STATE + stored.resolved.len() as u64;
        let content = StoredContent::unpack(files.named(CONTENT), &limits.for_trees(trees))?;
        let lock = Lock::parse(stored.lock.as_bytes(), limits).map_err(damaged)?;

        let mut resolved = BTreeMap::new();
        for (index, hashes) in stored.resolved {
            resolved.insert(index, content.tree(hashes));
        }
        let mut conflicts = Vec::new();
        for (conflict, hashes) in stored.outline.conflicts {
            let [ours, theirs] = hashes.map(|hash| Some(content.entry(hash?)));
            conflicts.push(Conflict {
                choices: ConflictChoices { ours, theirs },
                ..conflict
            });
        }
        let upgrade = UpgradePlan {
            moves: stored.moves,
            manifest: content.require(stored.manifest)?.bytes().to_vec(),
            charts: lock.charts,
            old_base: content.tree(stored.old_base),
            new_base: content.tree(stored.new_base),
            original: content.require_all(stored.outline.original)?,
            archives: Vec::from_iter(stored.archives.iter().filter_map(|it| content.file(*it))),
            head: stored.outline.head,
            decisions: Decisions {
                resolved,
                skipped: stored.skipped,
                on_doubt: stored.on_doubt,
            },
        };
        let paused_at = PausedAt {
            index: stored.index,
            tree: content.tree(stored.outline.stopped),
            still_packed: content.tree(stored.still_packed),
            conflicts,
        };
        Ok(PausedUpgrade {
            position: stored.outline.position,
            inputs: stored.outline.inputs,
            upgrade,
            paused_at,
        })
    }

    /// The patched files from before the upgrade that `remaining` lacks. Their patches may be gone
    /// too, if they were never committed.
    pub(super) fn originals_missing_from(&self, remaining: &Tree) -> Vec<SoleCopy> {
        let mut copies = Vec::new();
        for (path, file) in &self.upgrade.original {
            let entry = Entry::from(file.clone());
            let is_patched = self.upgrade.old_base.get(path) != Some(&entry);
            if is_patched && remaining.get(path) != Some(&entry) {
                copies.push(SoleCopy {
                    path: path.clone(),
                    file: file.clone(),
                });
            }
        }
        copies
    }

    /// The patched files as the upgrade left them, if its patches have changed since. A patch that
    /// was edited, but never built or committed, has then left no other trace.
    pub(super) fn work_of_changed_patches(&self, package: &Package) -> Result<Vec<SoleCopy>> {
        let mut copies = Vec::new();
        if !paused::have_changed(&self.inputs, package)? {
            return Ok(copies);
        }
        for path in tree::differing(&self.upgrade.new_base, &self.paused_at.tree) {
            if let Some(file) = self.paused_at.tree.get(&path).and_then(Entry::known) {
                let file = file.clone();
                copies.push(SoleCopy { path, file });
            }
        }
        Ok(copies)
    }

    /// Plans to save the state in place of `old`.
    pub(super) fn plan_saving(
        self,
        plan: &mut Plan,
        guard: &PackageGuard,
        old: Option<&PausedFiles>,
    ) {
        let content = self.pack_content();
        let description =
            serde_json::to_vec_pretty(&self.into_stored()).expect("text always serialises");
        if let Some(old) = old {
            plan_removing(plan, old);
        }
        for (name, bytes) in [(DESCRIPTION, description), (CONTENT, content)] {
            let path = guard.state_folder().join(&TreePath::fixed(name));
            let before = old.and_then(|old| old.0.get(&path));
            plan.put(&path, before, Some(&File::plain(bytes)));
        }
    }

    /// The bytes of `upgrade.tar.gz`.
    fn pack_content(&self) -> Vec<u8> {
        let PausedUpgrade {
            upgrade, paused_at, ..
        } = self;
        let manifest = File::plain(upgrade.manifest.as_slice());
        let mut trees = vec![&upgrade.old_base, &upgrade.new_base, &paused_at.tree];
        trees.push(&paused_at.still_packed);
        trees.extend(upgrade.decisions.resolved.values());
        let choices = paused_at
            .conflicts
            .iter()
            .flat_map(|conflict| [&conflict.choices.ours, &conflict.choices.theirs])
            .flatten();
        let entries = trees.into_iter().flat_map(Tree::values).chain(choices);

        let mut files = vec![&manifest];
        files.extend(upgrade.original.values());
        files.extend(&upgrade.archives);
        files.extend(entries.filter_map(Entry::known));
        let mut by_digest = Files::new();
        for file in files {
            if let Ok(name) = TreePath::parse(&file.digest().hex()) {
                by_digest.insert(name, file.with_mode(Mode::File));
            }
        }
        archive::gzip(&archive::pack(&by_digest))
    }

    fn into_stored(self) -> StoredUpgrade {
        let PausedUpgrade {
            position,
            inputs,
            upgrade,
            paused_at,
        } = self;
        let new_base = tree::hashes(&upgrade.new_base);
        let as_upstream = Record::new(new_base.clone(), Vec::new());
        let mut resolved = BTreeMap::new();
        for (index, tree) in &upgrade.decisions.resolved {
            resolved.insert(*index, tree::hashes(tree));
        }
        let mut conflicts = Vec::new();
        for conflict in paused_at.conflicts {
            let ConflictChoices { ours, theirs } = &conflict.choices;
            let hashes = [ours, theirs].map(|choice| choice.as_ref()?.hash());
            conflicts.push((conflict, hashes));
        }
        let outline = UpgradeOutline {
            position,
            head: upgrade.head,
            inputs,
            original: tree::hash_files(&upgrade.original),
            stopped: tree::hashes(&paused_at.tree),
            conflicts,
        };
        StoredUpgrade {
            format: FORMAT,
            outline,
            moves: upgrade.moves,
            manifest: File::plain(upgrade.manifest).hash(),
            lock: Lock::new(LockFormat::One, upgrade.charts, &as_upstream).to_text(),
            old_base: tree::hashes(&upgrade.old_base),
            new_base,
            resolved,
            skipped: upgrade.decisions.skipped,
            on_doubt: upgrade.decisions.on_doubt,
            archives: upgrade.archives.iter().map(File::hash).collect(),
            still_packed: tree::hashes(&paused_at.still_packed),
            index: paused_at.index,
        }
    }
}

/// The files in `upgrade.tar.gz`.
struct StoredContent(BTreeMap<Digest, File>);

impl StoredContent {
    fn unpack(bytes: &[u8], limits: &Limits) -> Result<StoredContent> {
        let files = archive::unpack(bytes, None, limits).map_err(damaged)?;
        let by_digest = files.into_values().map(|file| (file.digest(), file));
        Ok(StoredContent(by_digest.collect()))
    }

    fn file(&self, hash: FileHash) -> Option<File> {
        Some(self.0.get(&hash.digest)?.with_mode(hash.mode))
    }

    /// An upstream file that no patch needed may never have been recovered.
    fn entry(&self, hash: FileHash) -> Entry {
        self.file(hash).map_or(Entry::HashOnly(hash), Entry::Known)
    }

    fn tree(&self, hashes: HashTree) -> Tree {
        hashes
            .into_iter()
            .map(|(path, hash)| (path, self.entry(hash)))
            .collect()
    }

    /// For a file whose content is always saved.
    fn require(&self, hash: FileHash) -> Result<File> {
        self.file(hash)
            .ok_or_else(|| damaged(format!("{CONTENT} lacks {}", hash.digest)))
    }

    fn require_all(&self, hashes: HashTree) -> Result<Files> {
        let mut files = Files::new();
        for (path, hash) in hashes {
            files.insert(path, self.require(hash)?);
        }
        Ok(files)
    }
}

fn damaged(cause: impl ToString) -> Error {
    let message = "the state of the upgrade is damaged, or is from a newer release";
    let hint = hint!(
        "forget it with {}, then restore the vendored files with {}",
        Run::UpgradeAbort.arg("--force"),
        Run::UpdateForce,
    );
    Error::invalid(message, hint).with_cause(cause)
}

/// Plans to delete a saved state.
pub(super) fn plan_removing(plan: &mut Plan, files: &PausedFiles) {
    for (path, file) in &files.0 {
        plan.put(path, Some(file), None);
    }
}
