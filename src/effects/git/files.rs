//! The files of an index or a commit, as both back ends report them.

use std::collections::BTreeMap;

use crate::base::file::Mode;

/// The files of the index or of a commit, by path from the root.
pub(crate) type GitFiles = BTreeMap<String, Blob>;

/// One file in git, without its content.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct Blob {
    pub(crate) id: String,
    /// `None` for a submodule.
    pub(crate) mode: Option<Mode>,
    /// Always `Normal` in a commit.
    pub(crate) state: IndexState,
}

impl Blob {
    pub(crate) fn is_submodule(&self) -> bool {
        self.mode.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum IndexState {
    Normal,
    /// Left out of the working tree by a sparse checkout.
    Sparse,
    /// Announced by `git add -N`, but not part of the next commit.
    Intended,
    Unmerged,
}

/// The marks on an index entry, of which several may be set.
pub(super) struct IndexFlags {
    pub(super) unmerged: bool,
    pub(super) intent_to_add: bool,
    pub(super) skip_worktree: bool,
}

impl IndexFlags {
    pub(super) fn state(&self) -> IndexState {
        if self.unmerged {
            IndexState::Unmerged
        } else if self.intent_to_add {
            IndexState::Intended
        } else if self.skip_worktree {
            IndexState::Sparse
        } else {
            IndexState::Normal
        }
    }
}
