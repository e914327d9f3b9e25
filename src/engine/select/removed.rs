//! The packages that an earlier state has and the one at hand does not, and what they left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::by_path::{self, Reach};
use super::{PACKAGE_FILES, lock_of, manifest_of, warning_outcome};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::base::wording;
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::workspace::{Package, Workspace};
use crate::engine::context::Context;
use crate::engine::inputs::{ConflictedLock, Inputs, packed};
use crate::model::manifest::{MANIFEST, Manifest};

/// How many dests a warning names.
const MOST_DESTS: usize = 3;

/// How much of a commit's name a hint gives.
const SHORT_COMMIT: usize = 12;

/// A package that has lost both its manifest and its lock.
pub(crate) struct Removed {
    pub(crate) package: Package,
    /// The state that still has it.
    pub(super) base: At,
    /// Its paths start at the workspace's root. `None` if no vendored file was left behind.
    warning: Option<Finding>,
}

impl Removed {
    pub(crate) fn left_files(&self) -> bool {
        self.warning.is_some()
    }

    pub(super) fn was_committed(&self) -> bool {
        matches!(self.base, At::Commit(_))
    }

    pub(crate) fn outcome<D>(&self, cx: &Context) -> Outcome<D> {
        match &self.warning {
            Some(warning) => warning_outcome(cx, &self.package, warning.clone()),
            None => Outcome::new(self.package.shown(""), Vec::new()),
        }
    }
}

/// The packages that `given` stood for in an earlier state, and that `at` lacks. Of several for one
/// folder, the one to report comes first.
pub(super) fn search(
    cx: &Context,
    given: &Path,
    at: &At,
    since: Option<&str>,
) -> Result<Vec<Removed>> {
    let (workspace, _) = cx.locate(given)?;
    let mut removed = Vec::new();
    for base in earlier_states(cx, &workspace, at, since)? {
        // Nearly always none is gone, and then no manifest has to be read.
        let mut gone = match (&workspace.repo, &base, at) {
            (Some(repo), At::Commit(commit), At::Index) => {
                snapshot::find_unstaged(repo, commit, &PACKAGE_FILES)?
            }
            _ => snapshot::find_named(&workspace, &base, "", &PACKAGE_FILES)?.found,
        };
        gone.retain(|dir| is_gone(&Package::new(&workspace, dir), at));
        if gone.is_empty() {
            continue;
        }
        for package in by_path::search(cx, given, &base, Reach::Overlapping)?.packages {
            if gone.contains(&package.dir) {
                removed.push(Removed {
                    warning: warning(&package, &base, at)?,
                    package,
                    base: base.clone(),
                });
            }
        }
    }
    removed.retain(|removed| removed.left_files() || removed.was_committed());
    removed.sort_by_key(|removed| !removed.left_files());
    Ok(removed)
}

/// The states to compare `at` with, latest first.
fn earlier_states(
    cx: &Context,
    workspace: &Workspace,
    at: &At,
    since: Option<&str>,
) -> Result<Vec<At>> {
    let Some(repo) = &workspace.repo else {
        return Ok(Vec::new());
    };
    let mut states = Vec::new();
    match at {
        At::Disk => states.push(At::Index),
        At::Index => states.extend(repo.head()?.map(At::Commit)),
        At::Commit(_) => {}
    }
    // The commit says nothing of a package in another repository.
    if let Some(commit) = since
        && cx.workspace()?.root == workspace.root
    {
        states.push(At::Commit(commit.to_owned()));
    }
    Ok(states)
}

fn is_gone(package: &Package, at: &At) -> bool {
    Snapshot::new(package, at.clone())
        .is_ok_and(|now| PACKAGE_FILES.iter().all(|name| lacks(&now, name)))
}

fn lacks(snapshot: &Snapshot, file: &str) -> bool {
    matches!(snapshot.kind(file), Ok(None))
}

fn warning(package: &Package, base: &At, at: &At) -> Result<Option<Finding>> {
    let then = Snapshot::new(package, base.clone())?;
    let now = Snapshot::new(package, at.clone())?;
    let dests = dests_left_behind(&then, &now);
    if dests.is_empty() {
        return Ok(None);
    }
    let dests = wording::list_some(dests.iter().map(|dest| package.shown(dest)), MOST_DESTS);
    let message = format!("this manifest is gone, so nothing checks the files left in {dests}");
    let hint = hint!(
        "{}; or delete those files, unless they are now kept by hand",
        restore_hint(&then, &now)?,
    );
    let finding = Finding::new(Code::PackageRemoved, message).at(package.rooted(MANIFEST));
    Ok(Some(finding.with_hint(hint)))
}

/// The old dests in which a vendored file is still there, and belongs to no package.
fn dests_left_behind(then: &Snapshot, now: &Snapshot) -> Vec<String> {
    let package = &then.package;
    let manifest = manifest_of(package, &then.at);
    let is_users = |file: &str| manifest.as_ref().is_some_and(|old| old.ignores(file));
    let mut manifests = Manifests::new(&package.workspace, &now.at);
    let packed = manifest
        .as_ref()
        .map(|old| packed::dests(old, &[], &BTreeMap::new(), &Tree::new(), then.limits()));
    let packed = packed.unwrap_or_default();
    let mut left = Vec::new();
    for dest in old_dests(then, manifest.as_ref()) {
        // A dest that is a symlink never held vendored files.
        let mut files = then.list(&dest, &is_users).unwrap_or_default();
        for archive in packed.iter().filter(|it| it.dest.as_str() == dest) {
            files.extend(archive.list(then, &is_users).unwrap_or_default());
        }
        let has_orphan = files.iter().any(|file| {
            !lacks(now, file.as_str()) && !manifests.any_manages(&package.rooted(file.as_str()))
        });
        if has_orphan {
            left.push(dest);
        }
    }
    left
}

/// The whole package stands in for its dests if neither the manifest nor the lock can be read.
fn old_dests(then: &Snapshot, manifest: Option<&Manifest>) -> BTreeSet<String> {
    let mut dests = BTreeSet::new();
    if let Some(manifest) = manifest {
        dests.extend(manifest.dest_paths().map(TreePath::to_string));
    }
    if let Ok(Some(lock)) = lock_of(&then.package, &then.at) {
        dests.extend(
            lock.charts
                .iter()
                .map(|chart| chart.layout.dest.to_string()),
        );
    }
    if manifest.is_none() && dests.is_empty() {
        dests.insert(String::new());
    }
    dests
}

/// The manifests of one state, each read once.
struct Manifests<'a> {
    workspace: &'a Arc<Workspace>,
    at: &'a At,
    by_folder: BTreeMap<String, Option<Manifest>>,
}

impl<'a> Manifests<'a> {
    fn new(workspace: &'a Arc<Workspace>, at: &'a At) -> Manifests<'a> {
        Manifests {
            workspace,
            at,
            by_folder: BTreeMap::new(),
        }
    }

    /// Whether the file `rooted` is in a dest, as it is when its manifest only moved up or down.
    fn any_manages(&mut self, rooted: &str) -> bool {
        for dir in [""].into_iter().chain(path::folders(rooted)) {
            let manifest = self
                .by_folder
                .entry(dir.to_owned())
                .or_insert_with(|| manifest_of(&Package::new(self.workspace, dir), self.at));
            if let Some(manifest) = manifest
                && let Some(Ok(file)) = path::below(rooted, dir).map(TreePath::parse)
                && manifest.manages(&file)
            {
                return true;
            }
        }
        false
    }
}

/// How to bring back the manifest, and the lock and patches that went with it.
fn restore_hint(then: &Snapshot, now: &Snapshot) -> Result<Hint> {
    if matches!(now.at, At::Commit(_)) {
        return Ok("restore it in a new commit".into());
    }
    let mut files: Vec<String> = match Inputs::load(then, ConflictedLock::Reconcile) {
        Ok(inputs) => inputs.files.keys().map(ToString::to_string).collect(),
        Err(_) => PACKAGE_FILES.map(str::to_owned).into(),
    };
    files.retain(|file| !lacks(then, file) && lacks(now, file));

    let mut restore = Run::Git.arg("-C").path("").arg("restore");
    if let At::Commit(commit) = &then.at {
        let short: String = commit.chars().take(SHORT_COMMIT).collect();
        restore = restore.arg("--source").arg(short);
    }
    if now.at == At::Index {
        restore = restore.arg("--staged");
        // A file that only left the index may hold edits.
        let on_disk = Snapshot::new(&now.package, At::Disk)?;
        if files.iter().all(|file| lacks(&on_disk, file)) {
            restore = restore.arg("--worktree");
        }
    }
    restore = restore.arg("--");
    for file in &files {
        restore = restore.arg(now.package.rooted(file));
    }
    Ok(hint!("restore it with {}", restore))
}
