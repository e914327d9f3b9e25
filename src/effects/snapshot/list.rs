//! Lists the files of a snapshot, from the disk and from git.

use std::collections::BTreeSet;

use super::{EntryKind, Snapshot, symlink_refused};
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::walk::{Walk, Walked};
use crate::model::manifest;

/// The files and links at or below `top`, except chartpatch's state and where `skip` says.
pub(super) fn files(
    snapshot: &Snapshot,
    top: &str,
    skip: &dyn Fn(&str) -> bool,
) -> Result<BTreeSet<TreePath>> {
    let is_left_out = |path: &str| skip(path) || manifest::is_state(path);
    let paths = match snapshot.kind(top)? {
        Some(EntryKind::Link) => return Err(symlink_refused(top)),
        Some(EntryKind::File) => vec![top.to_owned()],
        Some(EntryKind::Folder) => {
            let mut paths = paths_on_disk(snapshot, top, &is_left_out)?;
            let in_git = paths_in_git(snapshot, top)?.into_iter();
            paths.extend(in_git.filter(|path| !is_left_out(path)));
            let unsaved = snapshot
                .unsaved
                .keys()
                .filter_map(|file| path::below(file, &snapshot.package.dir));
            paths.extend(
                unsaved
                    .filter(|file| path::is_within(file, top))
                    .map(str::to_owned),
            );
            require_few_enough(snapshot, top, &paths)?;
            paths
        }
        None => Vec::new(),
    };
    paths
        .iter()
        .filter(|path| !is_left_out(path))
        .map(|path| parse_path(path))
        .collect()
}

fn paths_on_disk(
    snapshot: &Snapshot,
    top: &str,
    is_left_out: &dyn Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let package = snapshot.package.on_disk();
    // A sparse checkout may have the folder only in git.
    if !snapshot.is_working_tree() || !package.join(top).exists() {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    let mut walk = Walk::new(&package, top);
    while let Some(walked) = walk.next() {
        match walked {
            Walked::Folder(path) if is_left_out(&path) => walk.skip_folder(),
            Walked::Folder(path) if path::name(&path) == ".git" => {
                // It is listed like a file, so that `parse_path` refuses it by name.
                walk.skip_folder();
                paths.push(path);
            }
            Walked::Folder(_) | Walked::Special(_) => {}
            Walked::FileOrLink(path) | Walked::NotUtf8(path) if is_left_out(&path) => {}
            Walked::FileOrLink(path) => paths.push(path),
            Walked::NotUtf8(path) => return Err(not_utf8(&path)),
            Walked::Unreadable { folder, error } => {
                return Err(Error::io("read this folder", &error).at(folder));
            }
        }
        require_few_enough(snapshot, top, &paths)?;
    }
    Ok(paths)
}

fn require_few_enough(snapshot: &Snapshot, top: &str, paths: &[String]) -> Result<()> {
    snapshot
        .limits()
        .check(Limit::Entries, paths.len() as u64, "this folder")
        .map_err(|error| error.at(top))
}

fn paths_in_git(snapshot: &Snapshot, top: &str) -> Result<Vec<String>> {
    let Some(stored) = snapshot.stored_in_git()? else {
        return Ok(Vec::new());
    };
    let package = &snapshot.package;
    Ok(stored
        .paths_inside(&package.rooted(top))
        .filter_map(|rooted| path::below(rooted, &package.dir))
        .map(str::to_owned)
        .collect())
}

fn parse_path(path: &str) -> Result<TreePath> {
    TreePath::parse(path)
        .map_err(|why| Error::invalid(why, "remove it: git cannot track what is there").at(path))
}

fn not_utf8(path: &str) -> Error {
    Error::invalid(
        "this name is not UTF-8",
        "rename it, or list it under `ignore` with a glob",
    )
    .at(path)
}
