//! What a command last wrote in a package's dests. It tells a hand edit from a file that is only
//! out of date, and no verdict of `check` rests on it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::file::FileHash;
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree};
use crate::model::layout::Shape;

/// Its serialised form is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) files: HashTree,
    pub(crate) patches: Vec<PatchNote>,
    /// The files and folders of which it says nothing.
    pub(crate) gaps: BTreeSet<TreePath>,
    pub(crate) kept: KeptFiles,
    /// The overlays' files under the patches, at their paths in the dests.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) overlay: HashTree,
    /// For a tree that git ignores: where it was written, as git takes nothing away from there when
    /// the manifest and the lock lose a chart.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) untracked_dests: BTreeMap<TreePath, Shape>,
}

/// Files as a dropped patch left them, which are hand edits although a commit's patches give them.
/// `None` is a deleted file.
pub(crate) type KeptFiles = BTreeMap<TreePath, Option<FileHash>>;

/// A patch as it was last applied. It helps messages and offline proofs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PatchNote {
    pub(crate) file: InputPath,
    pub(crate) digest: Digest,
    /// How far each hunk landed from its stated line; empty if all landed there.
    pub(crate) offsets: Vec<i64>,
}

impl Record {
    pub(crate) fn new(files: HashTree, patches: Vec<PatchNote>) -> Record {
        Record {
            files,
            patches,
            ..Record::default()
        }
    }

    /// Whether it says what was written at `path`, which may be nothing.
    pub(crate) fn covers(&self, path: &TreePath) -> bool {
        !self.gaps.contains(path) && !path.folders().any(|folder| self.gaps.contains(folder))
    }

    /// Makes it say of `path` what `old` does.
    pub(crate) fn copy_from(&mut self, old: Option<&Record>, path: &TreePath) {
        match old {
            Some(old) if old.covers(path) => {
                tree::set(&mut self.files, path, old.files.get(path).copied());
            }
            _ => _ = self.gaps.insert(path.clone()),
        }
    }

    pub(crate) fn note_for(&self, patch: &InputPath) -> Option<&PatchNote> {
        self.patches.iter().find(|note| note.file == *patch)
    }
}
