//! Where the files of a snapshot are kept: on disk, in git, or some in each.

use std::fs::Metadata;
use std::sync::Arc;

use crate::base::file::Mode;
use crate::base::tree;
use crate::effects::git::{Blob, GitFiles, IndexState};
use crate::effects::read_log::{self, Read};

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum EntryKind {
    File,
    Link,
    Folder,
}

impl EntryKind {
    pub(super) fn of(metadata: &Metadata) -> EntryKind {
        if metadata.is_dir() {
            EntryKind::Folder
        } else if metadata.is_symlink() {
            EntryKind::Link
        } else {
            EntryKind::File
        }
    }
}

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

    pub(super) fn kind(&self, rooted: &str) -> Option<EntryKind> {
        read_log::add(|| Read::StagedKind(rooted.to_owned()));
        read_log::accounted_for(|| match self.get(rooted) {
            Some(blob) if blob.mode == Some(Mode::Symlink) => Some(EntryKind::Link),
            Some(_) => Some(EntryKind::File),
            None => self.paths_inside(rooted).next().map(|_| EntryKind::Folder),
        })
    }

    pub(super) fn get(&self, rooted: &str) -> Option<&Blob> {
        read_log::add(|| Read::Staged(rooted.to_owned()));
        self.files.get(rooted).filter(|blob| self.includes(blob))
    }

    /// The files at any depth in `folder`.
    pub(super) fn paths_inside(&self, folder: &str) -> impl Iterator<Item = &str> {
        read_log::add(|| Read::Staged(folder.to_owned()));
        tree::inside(&self.files, folder)
            .filter(|(_, blob)| self.includes(blob))
            .map(|(rooted, _)| rooted.as_str())
    }
}
