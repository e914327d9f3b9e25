//! Finds the folders that hold a file of a given name. Paths start at the workspace's root.

use std::collections::BTreeSet;

use super::At;
use super::storage::Storage;
use crate::base::error::{Error, Result};
use crate::base::{path, tree};
use crate::effects::disk;
use crate::effects::git::{GitFiles, Repo};
use crate::effects::walk::{Walk, Walked};
use crate::effects::workspace::Workspace;
use crate::model::manifest;

/// The folders at or below `top` that hold a file called one of `names`. On disk, the search skips
/// other repositories, symlinks, and folders that git ignores.
pub(crate) fn find_named(
    workspace: &Workspace,
    at: &At,
    top: &str,
    names: &[&str],
) -> Result<BTreeSet<String>> {
    match at.storage(workspace)? {
        Storage::WorkingTree => find_on_disk(workspace, top, names),
        Storage::Git(stored) => Ok(stored
            .paths_inside(top)
            .filter(|file| names.contains(&path::name(file)))
            .map(|file| path::parent(file).to_owned())
            .collect()),
    }
}

fn find_on_disk(workspace: &Workspace, top: &str, names: &[&str]) -> Result<BTreeSet<String>> {
    let git = match &workspace.repo {
        Some(repo) => Some((repo, repo.index()?)),
        None => None,
    };
    let mut found = BTreeSet::new();
    let mut walk = Walk::new(&workspace.root, top);
    while let Some(walked) = walk.next() {
        match walked {
            Walked::Folder(folder) => {
                let is_skipped = holds_only_state(&folder)
                    || git
                        .as_ref()
                        .is_some_and(|(repo, index)| is_not_part_of(repo, index, &folder));
                if is_skipped {
                    walk.skip_folder();
                }
            }
            Walked::FileOrLink(file) | Walked::Special(file) => {
                if names.contains(&path::name(&file)) {
                    found.insert(path::parent(&file).to_owned());
                }
            }
            Walked::NotUtf8(_) => {}
            Walked::Unreadable { folder, error } => {
                let action = format!("search {}", workspace.shown(&folder));
                return Err(Error::io(action, &error));
            }
        }
    }
    Ok(found)
}

/// Whether `folder` is where git or chartpatch keeps its own files.
fn holds_only_state(folder: &str) -> bool {
    let name = path::name(folder);
    name == ".git" || name == manifest::STATE
}

/// Whether `folder` is ignored, or is another repository, which runs its own checks.
fn is_not_part_of(repo: &Repo, index: &GitFiles, folder: &str) -> bool {
    // Tracked files outrank an ignore rule, and show that a `.git` beside them is only a stray one.
    let has_tracked_files = tree::inside(index, folder).next().is_some();
    if has_tracked_files {
        return false;
    }
    if repo.seems_ignored(&format!("{folder}/")) {
        return true;
    }
    let dot_git = repo.root().join(folder).join(".git");
    matches!(disk::metadata(&dot_git), Ok(Some(_)))
}
