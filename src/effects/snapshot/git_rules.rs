//! What git's ignore rules and attributes mean for the files of a snapshot.
//!
//! The rules describe what `git add` would do now, so none of them applies to a commit.

use std::collections::{BTreeMap, BTreeSet};

use super::{At, Snapshot};
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::git::{Blob, Conversion, Repo};
use crate::effects::read_log::{self, Read};
use crate::effects::workspace::Package;

/// Git takes a file for text if it has this many printable bytes for each unprintable one.
const PRINTABLE_PER_UNPRINTABLE: usize = 128;

/// The repository whose rules apply to `snapshot`.
fn ruling_repo(snapshot: &Snapshot) -> Option<&Repo> {
    match snapshot.at {
        At::Disk | At::Index => snapshot.package.repo(),
        At::Commit(_) => None,
    }
}

pub(super) fn rooted_paths(package: &Package, paths: &[&TreePath]) -> Vec<String> {
    paths
        .iter()
        .map(|path| package.rooted(path.as_str()))
        .collect()
}

pub(super) fn as_strs<'a>(strings: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    strings.into_iter().map(String::as_str).collect()
}

/// What the index has at `path`.
pub(super) fn staged(snapshot: &Snapshot, path: &TreePath) -> Result<Option<Blob>> {
    let Some(repo) = snapshot.package.repo() else {
        return Ok(None);
    };
    let rooted = snapshot.package.rooted(path.as_str());
    read_log::add(|| Read::Staged(rooted.clone()));
    let index = read_log::accounted_for(|| repo.index())?;
    Ok(index.get(&rooted).cloned())
}

/// Those of `paths` that git ignores and does not track.
pub(super) fn ignored<'p>(
    snapshot: &Snapshot,
    paths: impl IntoIterator<Item = &'p TreePath>,
) -> Result<BTreeSet<TreePath>> {
    let Some(repo) = snapshot.package.repo() else {
        return Ok(BTreeSet::new());
    };
    if matches!(snapshot.at, At::Commit(_)) {
        return Ok(BTreeSet::new());
    }
    let mut untracked = Vec::new();
    for path in paths {
        if staged(snapshot, path)?.is_none() {
            untracked.push(path);
        }
    }
    let rooted = rooted_paths(&snapshot.package, &untracked);
    let ignored = repo.ignored(&as_strs(&rooted))?;
    Ok(untracked
        .into_iter()
        .zip(&rooted)
        .filter(|(_, rooted)| ignored.contains(*rooted))
        .map(|(path, _)| path.clone())
        .collect())
}

/// What `git add` does to each of `paths`. Empty where git's rules do not apply.
pub(super) fn conversions<'p>(
    snapshot: &Snapshot,
    paths: impl IntoIterator<Item = &'p TreePath>,
) -> Result<BTreeMap<&'p TreePath, Conversion>> {
    let Some(repo) = ruling_repo(snapshot) else {
        return Ok(BTreeMap::new());
    };
    let paths: Vec<&TreePath> = paths.into_iter().collect();
    let conversions = repo.conversions(&as_strs(&rooted_paths(&snapshot.package, &paths)))?;
    Ok(paths.into_iter().zip(conversions).collect())
}

/// Those of `files` in which `git add` would turn CRLF into LF.
pub(super) fn losing_crlf<'p>(
    snapshot: &Snapshot,
    files: impl IntoIterator<Item = (&'p TreePath, &'p [u8])>,
) -> Result<Vec<&'p TreePath>> {
    let Some(repo) = ruling_repo(snapshot) else {
        return Ok(Vec::new());
    };
    let with_crlf: BTreeMap<&TreePath, &[u8]> = files
        .into_iter()
        .filter(|(_, bytes)| text::has_crlf(bytes))
        .collect();
    let mut losing = Vec::new();
    for (path, conversion) in conversions(snapshot, with_crlf.keys().copied())? {
        let loses_crlf = match conversion {
            Conversion::Text => true,
            Conversion::Auto => {
                looks_like_text(with_crlf[path]) && !is_staged_with_crlf(snapshot, repo, path)?
            }
            Conversion::None | Conversion::Rewritten(_) => false,
        };
        if loses_crlf {
            losing.push(path);
        }
    }
    Ok(losing)
}

fn is_staged_with_crlf(snapshot: &Snapshot, repo: &Repo, path: &TreePath) -> Result<bool> {
    match staged(snapshot, path)? {
        Some(blob) if !blob.is_submodule() => {
            let size = repo.sizes(&[&blob.id])?[0];
            snapshot
                .limits()
                .check(Limit::Unpacked, size, "this file's staged copy")
                .map_err(|error| error.at(path))?;
            let contents = repo.read(&[&blob.id])?;
            Ok(text::has_crlf(&contents[0]))
        }
        _ => Ok(false),
    }
}

/// Git's test for `text=auto`.
fn looks_like_text(bytes: &[u8]) -> bool {
    if bytes.contains(&0) {
        return false;
    }
    let has_lone_cr = text::to_lf(bytes).contains(&b'\r');
    let unprintable = bytes.iter().filter(|byte| is_unprintable(**byte)).count();
    let printable = bytes.len() - unprintable;
    !has_lone_cr && printable / PRINTABLE_PER_UNPRINTABLE >= unprintable
}

fn is_unprintable(byte: u8) -> bool {
    // Backspace, tab, line feed, form feed, carriage return and escape.
    const USUAL_IN_TEXT: &[u8] = b"\x08\t\n\x0c\r\x1b";
    byte.is_ascii_control() && !USUAL_IN_TEXT.contains(&byte)
}
