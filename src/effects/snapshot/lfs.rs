//! Looks through Git LFS pointers, which git's index and commits always have, and a checkout
//! without LFS too.

use super::Snapshot;
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, FileHash, Mode};
use crate::base::finding::Code;
use crate::base::lfs;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::effects::disk;
use crate::effects::git::{Conversion, Rewriter};

/// The file that a checkout with LFS has in place of `file`, if that is a pointer. Its content is
/// known if this clone has fetched it.
pub(super) fn resolve(snapshot: &Snapshot, path: &TreePath, file: &File) -> Result<Option<Entry>> {
    let Some((digest, repo)) = lfs::pointed_to(file.bytes()).zip(snapshot.package.repo()) else {
        return Ok(None);
    };
    let rooted = snapshot.package.rooted(path.as_str());
    let is_in_lfs = repo.conversions(&[&rooted])? == [Conversion::Rewritten(Rewriter::Lfs)];
    if !is_in_lfs || file.mode == Mode::Symlink {
        return Ok(None);
    }
    let hex = digest.hex();
    let object = format!("lfs/objects/{}/{}/{hex}", &hex[..2], &hex[2..4]);
    let max_bytes = snapshot.limits().get(Limit::Unpacked);
    let mode = file.mode;
    let entry = match disk::read(&repo.common_dir().join(object), max_bytes) {
        Ok(Some(content)) if content.digest() == digest => Entry::Known(content.with_mode(mode)),
        _ => Entry::HashOnly(FileHash { digest, mode }),
    };
    Ok(Some(entry))
}

/// `file`, or what it points to. `None` if that has not been fetched.
pub(super) fn content(snapshot: &Snapshot, path: &TreePath, file: &File) -> Result<Option<File>> {
    Ok(match resolve(snapshot, path, file)? {
        Some(entry) => entry.known().cloned(),
        None => Some(file.clone()),
    })
}

pub(super) fn not_fetched() -> Error {
    let message = "this is a Git LFS pointer, and its file has not been fetched";
    let hint = "run `git lfs pull`, or give actions/checkout `lfs: true`";
    Error::new(Code::Unverified, message, hint)
}
