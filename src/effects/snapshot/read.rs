//! Reads the content of a snapshot's files, from the disk and from git. Paths are rooted.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use super::Snapshot;
use super::storage::StoredInGit;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::limits::Limit;
use crate::base::path;
use crate::effects::disk;
use crate::effects::git::{Blob, IndexState};

/// Reads one file or link that is known to exist.
pub(super) fn file(snapshot: &Snapshot, rooted: &str, limit: Limit) -> Result<File> {
    let mut files = files(snapshot, &[rooted.to_owned()], &[], limit)?;
    files.pop().ok_or_else(|| vanished(snapshot, rooted))
}

/// Reads each of `paths`, in order. `limit` is on all the files together, and no file that would
/// pass it is read. `likely` has, in the same order, what each probably holds.
pub(super) fn files(
    snapshot: &Snapshot,
    paths: &[String],
    likely: &[Option<&File>],
    limit: Limit,
) -> Result<Vec<File>> {
    let mut bytes_left = snapshot.limits().get(limit);
    let mut from_disk = Vec::with_capacity(paths.len());
    // These are gathered, so that git is asked about all of them at once.
    let mut not_on_disk = Vec::new();
    for (index, rooted) in paths.iter().enumerate() {
        let likely = likely.get(index).copied().flatten();
        let file = match read_from_disk(snapshot, rooted, bytes_left, likely) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                return Err(too_large(snapshot, paths, limit));
            }
            Err(error) => {
                let shown = snapshot.package.workspace.shown(rooted);
                return Err(Error::io(format!("read {shown}"), &error));
            }
        };
        match &file {
            Some(file) => bytes_left = bytes_left.saturating_sub(file.bytes().len() as u64),
            None => not_on_disk.push(rooted.as_str()),
        }
        from_disk.push(file);
    }

    let Some(from_git) = read_from_git(snapshot, &not_on_disk, bytes_left)? else {
        return Err(too_large(snapshot, paths, limit));
    };
    let mut from_git = from_git.into_iter();
    Ok(from_disk
        .into_iter()
        .filter_map(|file| file.or_else(|| from_git.next()))
        .collect())
}

/// `None` if the file has to come from git.
fn read_from_disk(
    snapshot: &Snapshot,
    rooted: &str,
    max_bytes: u64,
    likely: Option<&File>,
) -> io::Result<Option<File>> {
    if let Some(file) = snapshot.unsaved.get(rooted) {
        return Ok(Some(file.clone()));
    }
    if !snapshot.is_working_tree() {
        return Ok(None);
    }
    let path = snapshot.package.workspace.root.join(rooted);
    disk::read_like(&path, max_bytes, likely)
}

/// `None` if the files have more than `max_bytes` together.
fn read_from_git(snapshot: &Snapshot, paths: &[&str], max_bytes: u64) -> Result<Option<Vec<File>>> {
    let Some(first) = paths.first() else {
        return Ok(Some(Vec::new()));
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
    if repo.sizes(&ids)?.into_iter().fold(0, u64::saturating_add) > max_bytes {
        return Ok(None);
    }

    let mut contents = repo.read(&ids)?.into_iter();
    let mut files = Vec::with_capacity(blobs.len());
    for blob in blobs {
        files.push(match blob.mode {
            Some(mode) => File::new(contents.next().unwrap_or_default(), mode),
            // A submodule reads as it does in git's diffs.
            None => File::plain(format!("Subproject commit {}\n", blob.id)),
        });
    }
    Ok(Some(files))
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

/// Names the largest of `paths`, since the one at which the limit is passed may be tiny.
fn too_large(snapshot: &Snapshot, paths: &[String], limit: Limit) -> Error {
    let limits = snapshot.limits();
    let sizes = match sizes(snapshot, paths) {
        Ok(sizes) => sizes,
        Err(error) => return error,
    };
    let total = sizes.values().copied().fold(0, u64::saturating_add);
    let Some((rooted, size)) = sizes.into_iter().max_by_key(|(_, size)| *size) else {
        return limits.exceeded(limit, "the data to read");
    };
    let package = &snapshot.package;
    let shown = package.workspace.shown(rooted);
    let what = if size > limits.get(limit) {
        format!("{shown}, with {size} bytes,")
    } else {
        format!("the data to read, whose largest file is {shown} with {size} bytes,")
    };
    let Err(error) = limits.check(limit, total, &what) else {
        // A file was larger a moment ago.
        return limits.exceeded(limit, &what);
    };
    match path::below(rooted, &package.dir) {
        Some(in_package) => error.at(in_package),
        None => error,
    }
}

/// The size of each of `paths` that is a file or a link.
fn sizes<'p>(snapshot: &Snapshot, paths: &'p [String]) -> Result<BTreeMap<&'p str, u64>> {
    let stored = snapshot.stored_in_git()?;
    let mut sizes = BTreeMap::new();
    let mut blob_ids = BTreeMap::new();
    for rooted in paths.iter().map(String::as_str) {
        let on_disk = snapshot.package.workspace.root.join(rooted);
        if snapshot.is_working_tree()
            && let Ok(Some(metadata)) = disk::metadata(&on_disk)
        {
            sizes.insert(rooted, metadata.len());
        } else if let Some(blob) = stored.as_ref().and_then(|stored| stored.get(rooted))
            && !blob.is_submodule()
        {
            blob_ids.insert(rooted, blob.id.as_str());
        }
    }
    if let Some(repo) = snapshot.package.repo() {
        let ids: Vec<&str> = blob_ids.values().copied().collect();
        sizes.extend(blob_ids.into_keys().zip(repo.sizes(&ids)?));
    }
    Ok(sizes)
}

fn vanished(snapshot: &Snapshot, rooted: &str) -> Error {
    let shown = snapshot.package.workspace.shown(rooted);
    Error::unavailable(
        format!("{shown} vanished while it was being read"),
        "run the command again",
    )
}
