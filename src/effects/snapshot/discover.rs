//! Finds the folders that hold a file of a given name. Paths start at the workspace's root.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::At;
use super::storage::Storage;
use crate::base::error::Result;
use crate::base::{path, tree};
use crate::effects::disk;
use crate::effects::git::{Blob, GitFiles, IndexState, Repo};
use crate::effects::walk::{Walk, Walked};
use crate::effects::workspace::{Workspace, real_path};
use crate::model::manifest;

/// The folders that hold a wanted file. Only the working tree has any but `found`.
#[derive(Default)]
pub(crate) struct Discovered {
    pub(crate) found: BTreeSet<String>,
    /// A sparse checkout leaves the file out.
    pub(crate) sparse: BTreeSet<String>,
    /// The path is not UTF-8, and is given with the bad bytes replaced.
    pub(crate) not_utf8: BTreeSet<String>,
    /// Git tracks the file, but a symlink now leads out of the repository on the way to it.
    pub(crate) behind_link: BTreeSet<String>,
    /// These could not be searched, so they may hold any number of wanted files.
    pub(crate) unreadable: BTreeMap<String, io::Error>,
}

/// The folders at or below `top` that hold a file called one of `names`.
///
/// On disk, the search skips other repositories, symlinks, and folders that git ignores. What lies
/// there is no part of this repository, or is found under its real path.
pub(crate) fn find_named(
    workspace: &Workspace,
    at: &At,
    top: &str,
    names: &[&str],
) -> Result<Discovered> {
    let Storage::Git(stored) = at.storage(workspace)? else {
        return find_on_disk(workspace, top, names);
    };
    Ok(Discovered {
        found: folders_with(stored.paths_inside(top), names),
        ..Discovered::default()
    })
}

/// At least the folders in which `commit` has one of `names`, and git's index does not.
pub(crate) fn find_unstaged(repo: &Repo, commit: &str, names: &[&str]) -> Result<BTreeSet<String>> {
    let files = repo.files_unlike_index(commit)?;
    Ok(folders_with(files.keys().map(String::as_str), names))
}

fn folders_with<'a>(files: impl Iterator<Item = &'a str>, names: &[&str]) -> BTreeSet<String> {
    files
        .filter(|file| names.contains(&path::name(file)))
        .map(|file| path::parent(file).to_owned())
        .collect()
}

fn find_on_disk(workspace: &Workspace, top: &str, names: &[&str]) -> Result<Discovered> {
    let git = match &workspace.repo {
        Some(repo) => Some((repo, repo.index()?)),
        None => None,
    };
    let mut discovered = Discovered::default();
    let mut walk = Walk::new(&workspace.root, top).with_any_name();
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
            Walked::FileOrLink(file) | Walked::Special(file) | Walked::NotUtf8(file) => {
                if names.contains(&path::name(&file)) {
                    discovered.add_walked(workspace, &file);
                }
            }
            Walked::Unreadable { folder, error } => {
                // A folder that is not there hides nothing.
                if error.kind() != io::ErrorKind::NotFound {
                    discovered.unreadable.insert(folder, error);
                }
            }
        }
    }
    if let Some((_, index)) = &git {
        for (file, blob) in tree::inside(index, top) {
            if names.contains(&path::name(file)) {
                discovered.add_tracked(workspace, file, blob);
            }
        }
    }
    Ok(discovered)
}

impl Discovered {
    fn add_walked(&mut self, workspace: &Workspace, file: &str) {
        let folder = path::parent(file).to_owned();
        if folder.contains(char::REPLACEMENT_CHARACTER) && !is_on_disk(workspace, file) {
            self.not_utf8.insert(folder);
        } else {
            self.found.insert(folder);
        }
    }

    /// Accounts for a file in git's index, if the walk did not come to it.
    fn add_tracked(&mut self, workspace: &Workspace, file: &str, blob: &Blob) {
        let folder = path::parent(file);
        if self.found.contains(folder) || self.not_utf8.contains(folder) {
            return;
        }
        if !is_on_disk(workspace, file) {
            if blob.state == IndexState::Sparse {
                self.sparse.insert(folder.to_owned());
            }
            return;
        }
        let real = real_path(&workspace.root.join(folder));
        if workspace.inside(&real).is_none() {
            self.behind_link.insert(folder.to_owned());
        }
    }
}

fn is_on_disk(workspace: &Workspace, file: &str) -> bool {
    matches!(disk::metadata(&workspace.root.join(file)), Ok(Some(_)))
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
    let is_submodule = index.get(folder).is_some_and(Blob::is_submodule);
    if is_submodule || repo.seems_ignored(&format!("{folder}/")) {
        return true;
    }
    let dot_git = repo.root().join(folder).join(".git");
    matches!(disk::metadata(&dot_git), Ok(Some(_)))
}
