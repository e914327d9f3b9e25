//! What the lock says that `update` last wrote, which tells a hand edit from an out-of-date file.

use std::slice;

use crate::base::file::FileHash;
use crate::base::path::TreePath;
use crate::base::tree::HashTree;

#[derive(Clone)]
pub(crate) enum LastWritten {
    /// There is no lock, or its hashes are wrong.
    Unknown,
    Recorded(HashTree),
    /// One record for each side of a lock in conflict, ours first.
    Conflicted(Vec<HashTree>),
}

impl LastWritten {
    pub(crate) fn is_known(&self) -> bool {
        !matches!(self, LastWritten::Unknown)
    }

    /// Whether any record has a file at `path`.
    pub(crate) fn has(&self, path: &TreePath) -> bool {
        self.as_slice()
            .iter()
            .any(|written| written.contains_key(path))
    }

    /// Whether any record has `path` with this hash, or has no file there for `None`.
    pub(crate) fn has_as(&self, path: &TreePath, hash: Option<FileHash>) -> bool {
        self.as_slice()
            .iter()
            .any(|written| written.get(path).copied() == hash)
    }

    /// The only record, or that of our side of a conflict.
    pub(crate) fn ours(&self) -> Option<&HashTree> {
        self.as_slice().first()
    }

    /// All the records.
    pub(crate) fn as_slice(&self) -> &[HashTree] {
        match self {
            LastWritten::Unknown => &[],
            LastWritten::Recorded(written) => slice::from_ref(written),
            LastWritten::Conflicted(sides) => sides,
        }
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [HashTree] {
        match self {
            LastWritten::Unknown => &mut [],
            LastWritten::Recorded(written) => slice::from_mut(written),
            LastWritten::Conflicted(sides) => sides,
        }
    }
}
