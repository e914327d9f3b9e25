//! The states of the repository that a command can be pointed at, and what changed between them.

use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::base::{address, path};
use crate::effects::git::{GitFiles, IndexState, Repo};
use crate::effects::snapshot::{At, DEEPEN_HINT, Snapshot, commit_of};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::select::manifest_of;

/// The state that the user asks a command to read.
#[derive(Clone, Debug, Default)]
pub(crate) enum AskedState {
    #[default]
    WorkingTree,
    Staged,
    Revision(String),
}

impl AskedState {
    pub(crate) fn resolve(&self, cx: &Context) -> Result<At> {
        match self {
            AskedState::WorkingTree => Ok(At::Disk),
            AskedState::Staged => Ok(At::Index),
            AskedState::Revision(revision) => At::revision(&*cx.workspace()?, revision, "`--rev`"),
        }
    }
}

/// The commit at which the state `at` parted from `revision`, which the user gave with `flag`.
pub(crate) fn fork_point(cx: &Context, revision: &str, at: &At, flag: &str) -> Result<String> {
    let workspace = cx.workspace()?;
    let repo = workspace.require_repo(flag)?;
    let other = commit_of(&workspace, revision, flag)?;
    let tip = match at {
        At::Commit(commit) => commit.clone(),
        At::Disk | At::Index => commit_of(&workspace, "HEAD", flag)?,
    };
    if let Some(base) = repo.merge_base(&other, &tip)? {
        return Ok(base);
    }
    if repo.is_shallow() {
        let message =
            format!("the history is too shallow to find where this branch left `{revision}`");
        return Err(Error::unavailable(message, DEEPEN_HINT));
    }
    Err(Error::invalid(
        format!("`{revision}` shares no history with this branch"),
        "name the branch that this one will be merged into",
    ))
}

/// Those of `packages` whose files or local sources differ between the commit `base` and `at`.
pub(crate) fn changed_since(
    cx: &Context,
    mut packages: Vec<Package>,
    base: &str,
    at: &At,
) -> Result<Vec<Package>> {
    let workspace = cx.workspace()?;
    let changed = changed_files(workspace.require_repo("`--since`")?, base, at)?;
    packages.retain(|package| {
        // The commit says nothing of a package in another repository.
        package.workspace.root != workspace.root || depends_on_any(package, at, &changed)
    });
    Ok(packages)
}

fn changed_files(repo: &Repo, base: &str, at: &At) -> Result<Vec<String>> {
    let new = match at {
        At::Disk => return repo.changed_since(base),
        At::Index => repo.index()?,
        At::Commit(commit) => repo.files_at(commit)?,
    };
    let old = repo.files_at(base)?;
    let paths = old.keys().chain(new.keys());
    Ok(paths
        .filter(|path| content(&old, path) != content(&new, path))
        .cloned()
        .collect())
}

fn content<'a>(files: &'a GitFiles, path: &str) -> Option<(&'a str, Option<Mode>)> {
    let blob = files
        .get(path)
        .filter(|blob| blob.state != IndexState::Intended)?;
    Some((&blob.id, blob.mode))
}

fn depends_on_any(package: &Package, at: &At, changed: &[String]) -> bool {
    let mut places = local_inputs(package, at);
    places.push(package.dir.clone());
    changed.iter().any(|file| {
        is_git_rule_for(package, file) || places.iter().any(|place| path::is_within(file, place))
    })
}

/// Git's rules for a package may stand in any folder above it.
fn is_git_rule_for(package: &Package, file: &str) -> bool {
    matches!(path::name(file), ".gitignore" | ".gitattributes")
        && path::is_within(&package.dir, path::parent(file))
}

/// The package's local sources and keyrings, from the root.
fn local_inputs(package: &Package, at: &At) -> Vec<String> {
    let (Some(manifest), Ok(snapshot)) =
        (manifest_of(package, at), Snapshot::new(package, at.clone()))
    else {
        return Vec::new();
    };
    let mut addresses = Vec::new();
    for chart in manifest.charts {
        addresses.push(chart.request.filled_address());
        addresses.extend(chart.request.keyring);
    }
    addresses
        .iter()
        .filter(|address| address::local_path(address).is_some())
        .filter_map(|address| snapshot.follow(address.trim_start_matches("file://")).ok())
        .map(|end| end.rooted)
        .collect()
}
