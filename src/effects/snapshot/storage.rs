//! Where the files of a snapshot are kept: on disk, in git, or some in each.

use std::sync::Arc;

use crate::base::tree;
use crate::effects::git::{Blob, GitFiles, IndexState};

#[derive(Clone)]
pub(super) enum Storage {
    /// On disk, apart from the files that a sparse checkout left in the index.
    WorkingTree,
    /// In the index or in a commit.
    Git(StoredInGit),
}

/// The entries of the index or a commit that stand for files of a snapshot. Paths are rooted.
#[derive(Clone)]
pub(super) struct StoredInGit {
    files: Arc<GitFiles>,
    included: IncludedEntries,
}

#[derive(Clone, Copy)]
enum IncludedEntries {
    /// All but those that `git add -N` only announced.
    WithContent,
    /// Those that a sparse checkout left out of the working tree.
    Sparse,
}

impl StoredInGit {
    /// For a snapshot of the index or of a commit.
    pub(super) fn all(files: Arc<GitFiles>) -> StoredInGit {
        StoredInGit {
            files,
            included: IncludedEntries::WithContent,
        }
    }

    /// For a snapshot of the working tree.
    pub(super) fn sparse_only(index: Arc<GitFiles>) -> StoredInGit {
        StoredInGit {
            files: index,
            included: IncludedEntries::Sparse,
        }
    }

    fn includes(&self, blob: &Blob) -> bool {
        match self.included {
            IncludedEntries::WithContent => blob.state != IndexState::Intended,
            IncludedEntries::Sparse => blob.state == IndexState::Sparse,
        }
    }

    pub(super) fn get(&self, rooted: &str) -> Option<&Blob> {
        self.files.get(rooted).filter(|blob| self.includes(blob))
    }

    /// The files at any depth in `folder`.
    pub(super) fn paths_inside(&self, folder: &str) -> impl Iterator<Item = &str> {
        tree::inside(&self.files, folder)
            .filter(|(_, blob)| self.includes(blob))
            .map(|(rooted, _)| rooted.as_str())
    }
}
