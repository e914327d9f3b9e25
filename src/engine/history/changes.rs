//! Narrows a selection to the packages whose check may end otherwise than at an earlier commit.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Changed, local_sources, working_tree};
use crate::base::error::Result;
use crate::base::file::Mode;
use crate::base::path;
use crate::effects::git::{GitFiles, IndexState, Repo};
use crate::effects::parallel;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::{Context, THREADS};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::open;
use crate::engine::select::{self, Selection, SkipReason};

/// Drops from `selection` the packages that are known to be in `at` as in the commit `base`. Gives
/// those that stay only for want of proof, as reports name them.
pub(crate) fn keep_changed(
    cx: &Context,
    selection: &mut Selection,
    base: &str,
    at: &At,
) -> Result<BTreeSet<String>> {
    let workspace = cx.workspace()?;
    let since = Since {
        root: workspace.root.clone(),
        base: At::Commit(base.to_owned()),
        changed_files: changed_files(workspace.require_repo("`--since`")?, base, at)?,
    };
    let verdicts = parallel::map(&selection.packages, THREADS, |package| {
        since.judge(package, at)
    });
    let mut in_doubt = BTreeSet::new();
    let mut kept = Vec::new();
    for (package, changed) in selection.packages.drain(..).zip(verdicts) {
        if changed == Changed::Maybe {
            in_doubt.insert(package.shown(""));
        }
        if changed != Changed::No {
            kept.push(package);
        }
    }
    selection.packages = kept;
    selection.skipped.retain(|skipped| {
        skipped.reason != SkipReason::Sparse
            || since.judge(&skipped.folder, &At::Index) != Changed::No
    });
    Ok(in_doubt)
}

struct Since {
    /// That of the repository which has the commit.
    root: PathBuf,
    base: At,
    /// What git lists as changed, from the root.
    changed_files: BTreeSet<String>,
}

impl Since {
    fn judge(&self, package: &Package, at: &At) -> Changed {
        // The commit says nothing of a package in another repository.
        if package.workspace.root != self.root {
            return Changed::Yes;
        }
        let has_changed_file = self
            .changed_files
            .iter()
            .any(|file| path::is_within(file, &package.dir) || is_git_rule_for(package, file));
        // A folder becomes a package when the dest around it goes.
        if has_changed_file || select::is_vendored(package, &self.base) {
            return Changed::Yes;
        }
        self.judge_by_content(package, at).unwrap_or(Changed::Maybe)
    }

    fn judge_by_content(&self, package: &Package, at: &At) -> Result<Changed> {
        let (_guard, now) = open::snapshot(package, at)?;
        let then = Snapshot::new(package, self.base.clone())?;
        let inputs = Inputs::load(&now, ConflictedLock::Refuse)?;
        if has_other_inputs_outside(&inputs, &then)? {
            return Ok(Changed::Yes);
        }
        let sources = local_sources::judge(&inputs, &then, &now, &self.changed_files)?;
        if sources == Changed::No && *at == At::Disk && !working_tree::is_as(&then, &now, &inputs)?
        {
            return Ok(Changed::Maybe);
        }
        Ok(sources)
    }
}

/// Whether the shared patches, or the files of a `from`, are others in the state `then`.
fn has_other_inputs_outside(inputs: &Inputs, then: &Snapshot) -> Result<bool> {
    let mut rules = inputs.manifest.patches.iter().flatten();
    if rules.all(|rule| rule.file.levels_up() == 0) && inputs.from_files.is_empty() {
        return Ok(false);
    }
    Ok(Inputs::load(then, ConflictedLock::Refuse)?.hashes() != inputs.hashes())
}

fn changed_files(repo: &Repo, base: &str, at: &At) -> Result<BTreeSet<String>> {
    let new = match at {
        At::Disk => return repo.changed_since(base).map(BTreeSet::from_iter),
        At::Index => repo.index()?,
        At::Commit(commit) => repo.files_at(commit)?,
    };
    let old = repo.files_at(base)?;
    // The side that an unmerged entry shows may be that of the base.
    let is_unmerged = |path: &str| {
        new.get(path)
            .is_some_and(|blob| blob.state == IndexState::Unmerged)
    };
    let paths = old.keys().chain(new.keys());
    Ok(paths
        .filter(|path| is_unmerged(path) || content(&old, path) != content(&new, path))
        .cloned()
        .collect())
}

fn content<'a>(files: &'a GitFiles, path: &str) -> Option<(&'a str, Option<Mode>)> {
    let blob = files
        .get(path)
        .filter(|blob| blob.state != IndexState::Intended)?;
    Some((&blob.id, blob.mode))
}

/// Git's rules for a package may stand in any folder above it.
fn is_git_rule_for(package: &Package, file: &str) -> bool {
    matches!(path::name(file), ".gitignore" | ".gitattributes")
        && path::is_within(&package.dir, path::parent(file))
}
