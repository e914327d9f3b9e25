//! Finds the folders that hold a file of a given name.

use std::collections::BTreeSet;

use super::At;
use crate::base::error::{Error, Result};
use crate::base::{path, tree};
use crate::effects::git::IndexState;
use crate::effects::workspace::Workspace;
use crate::model::manifest;

/// The folders at or below `top` that hold a file called one of `names`, from the workspace's root. On
/// disk, the search skips other repositories, symlinks, and folders that git ignores.
pub(crate) fn find_named(
    workspace: &Workspace,
    at: &At,
    top: &str,
    names: &[&str],
) -> Result<BTreeSet<String>> {
    if let Some(files) = at.files(workspace)? {
        let named = tree::inside(&files, top).filter(|(file, blob)| {
            blob.state != IndexState::Intended && names.contains(&path::name(file))
        });
        return Ok(named
            .map(|(file, _)| path::parent(file).to_owned())
            .collect());
    }
    let index = workspace
        .repo
        .as_ref()
        .map(|repo| repo.index().map(|index| (repo, index)))
        .transpose()?;
    let is_ignored = |folder: &str| {
        index.as_ref().is_some_and(|(repo, index)| {
            tree::inside(index, folder).next().is_none()
                && repo.seems_ignored(&format!("{folder}/"))
        })
    };
    let (mut found, mut folders) = (BTreeSet::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = std::fs::read_dir(workspace.root.join(&folder))
            .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let entries = entries
            .map_err(|error| Error::io(format!("search {}", workspace.shown(&folder)), &error))?;
        let listed = || {
            entries.iter().filter_map(|entry| {
                Some((
                    entry.file_name().into_string().ok()?,
                    entry.file_type().ok()?.is_dir(),
                ))
            })
        };
        // A repository inside ours has its own gate. One that our index has files in is just a stray `.git`.
        if folder != top
            && index.as_ref().is_some_and(|(_, index)| {
                listed().any(|(name, _)| name == ".git")
                    && tree::inside(index, &folder).next().is_none()
            })
        {
            continue;
        }
        for (name, is_folder) in listed() {
            if !is_folder {
                found.extend(names.contains(&name.as_str()).then(|| folder.clone()));
            } else if name != ".git" && name != manifest::STATE {
                folders.extend(Some(path::join(&folder, &name)).filter(|inner| !is_ignored(inner)));
            }
        }
    }
    Ok(found)
}
