//! Reads the content of a snapshot's files, from the disk and from git. Paths are rooted.

use std::io::ErrorKind;

use super::Snapshot;
use super::storage::StoredInGit;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::limits::Limit;
use crate::effects::disk;
use crate::effects::git::{Blob, IndexState};

/// Reads one file or link that is known to exist.
pub(super) fn file(snapshot: &Snapshot, rooted: &str, limit: Limit) -> Result<File> {
    let mut files = files(snapshot, &[rooted.to_owned()], limit)?;
    files.pop().ok_or_else(|| vanished(snapshot, rooted))
}

/// Reads each of `paths`, in order. `limit` is on all the files together.
pub(super) fn files(snapshot: &Snapshot, paths: &[String], limit: Limit) -> Result<Vec<File>> {
    let mut bytes_left = snapshot.limits().get(limit);
    let mut from_disk = Vec::with_capacity(paths.len());
    // These are gathered, so that git is asked only once.
    let mut not_on_disk = Vec::new();
    for rooted in paths {
        let file = read_from_disk(snapshot, rooted, bytes_left, limit)?;
        match &file {
            Some(file) => bytes_left = bytes_left.saturating_sub(size(file)),
            None => not_on_disk.push(rooted.as_str()),
        }
        from_disk.push(file);
    }

    let from_git = read_from_git(snapshot, &not_on_disk)?;
    let bytes_from_git: u64 = from_git.iter().map(size).sum();
    if bytes_from_git > bytes_left
        && let Some(last) = paths.last()
    {
        return Err(too_large(snapshot, last, limit));
    }

    let mut from_git = from_git.into_iter();
    Ok(from_disk
        .into_iter()
        .filter_map(|file| file.or_else(|| from_git.next()))
        .collect())
}

fn size(file: &File) -> u64 {
    file.bytes().len() as u64
}

/// `None` if the file has to come from git.
fn read_from_disk(
    snapshot: &Snapshot,
    rooted: &str,
    bytes_left: u64,
    limit: Limit,
) -> Result<Option<File>> {
    if !snapshot.is_working_tree() {
        return Ok(None);
    }
    let workspace = &snapshot.package.workspace;
    disk::read(&workspace.root.join(rooted), bytes_left).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => too_large(snapshot, rooted, limit),
        _ => Error::io(format!("read {}", workspace.shown(rooted)), &error),
    })
}

fn read_from_git(snapshot: &Snapshot, paths: &[&str]) -> Result<Vec<File>> {
    let Some(first) = paths.first() else {
        return Ok(Vec::new());
    };
    let Some((repo, stored)) = snapshot.package.repo().zip(snapshot.stored_in_git()?) else {
        return Err(vanished(snapshot, first));
    };
    let blobs = paths
        .iter()
        .map(|rooted| find_blob(snapshot, &stored, rooted))
        .collect::<Result<Vec<_>>>()?;
    let ids: Vec<&str> = blobs
        .iter()
        .filter(|blob| !blob.is_submodule())
        .map(|blob| blob.id.as_str())
        .collect();

    let mut contents = repo.read(&ids)?.into_iter();
    let mut files = Vec::with_capacity(blobs.len());
    for blob in blobs {
        files.push(match blob.mode {
            Some(mode) => File::new(contents.next().unwrap_or_default(), mode),
            // A submodule reads as it does in git's diffs.
            None => File::plain(format!("Subproject commit {}\n", blob.id)),
        });
    }
    Ok(files)
}

fn find_blob<'a>(snapshot: &Snapshot, stored: &'a StoredInGit, rooted: &str) -> Result<&'a Blob> {
    let Some(blob) = stored.get(rooted) else {
        return Err(vanished(snapshot, rooted));
    };
    if blob.state == IndexState::Unmerged {
        return Err(Error::new(
            Code::Conflict,
            format!("{} is unmerged", snapshot.package.workspace.shown(rooted)),
            "resolve the conflict, then `git add` the file",
        ));
    }
    Ok(blob)
}

fn too_large(snapshot: &Snapshot, rooted: &str, limit: Limit) -> Error {
    let shown = snapshot.package.workspace.shown(rooted);
    let what = format!("what there is to read, up to {shown},");
    snapshot.limits().exceeded(limit, &what)
}

fn vanished(snapshot: &Snapshot, rooted: &str) -> Error {
    let shown = snapshot.package.workspace.shown(rooted);
    Error::unavailable(
        format!("{shown} vanished while it was being read"),
        "run the command again",
    )
}
