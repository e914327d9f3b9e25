//! What is known of the files that were last written, from the lock or from a local record.

use std::collections::BTreeMap;

use crate::base::file::FileHash;
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::model::layout::Shape;
use crate::model::record::{KeptFiles, PatchNote, Record};

#[derive(Clone, Default)]
pub(crate) struct LastWritten {
    /// None, one, or one for each side of a lock in conflict, ours first.
    pub(crate) records: Vec<Record>,
    /// These are always from the local record.
    pub(crate) kept: KeptFiles,
    /// Where an untracked tree was written, apart from the dests that git has files in by now.
    pub(crate) untracked_dests: BTreeMap<TreePath, Shape>,
}

impl LastWritten {
    /// Whether any record says what was written at `path`.
    pub(crate) fn covers(&self, path: &TreePath) -> bool {
        self.records.iter().any(|record| record.covers(path))
    }

    /// Whether any record has a file at `path`.
    pub(crate) fn has(&self, path: &TreePath) -> bool {
        let mut records = self.records.iter();
        records.any(|record| record.files.contains_key(path))
    }

    /// Whether any record has `path` with this hash, or has no file there for `None`.
    pub(crate) fn has_as(&self, path: &TreePath, hash: Option<FileHash>) -> bool {
        let mut records = self.records.iter();
        records.any(|record| record.covers(path) && record.files.get(path).copied() == hash)
    }

    /// The only record, or that of our side of a conflict.
    pub(crate) fn ours(&self) -> Option<&Record> {
        self.records.first()
    }

    pub(crate) fn note_for(&self, patch: &InputPath) -> Option<&PatchNote> {
        self.ours()?.note_for(patch)
    }
}
