//! The states of the repository that a command can be pointed at, and what changed between them.

mod changes;
mod local_sources;
mod working_tree;

pub(crate) use self::changes::keep_changed;
use crate::base::error::{Error, Result};
use crate::effects::snapshot::{At, DEEPEN_HINT, commit_of};
use crate::engine::context::Context;

/// Whether a package has changed since a commit. Later ones outrank earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Changed {
    No,
    /// It depends on something of which git's history says nothing.
    Maybe,
    Yes,
}

/// The state that the user asks a command to read.
#[derive(Clone, Debug, Default)]
pub(crate) enum AskedState {
    #[default]
    WorkingTree,
    Staged,
    Revision(String),
}

impl AskedState {
    pub(crate) fn resolve(&self, cx: &Context) -> Result<At> {
        match self {
            AskedState::WorkingTree => Ok(At::Disk),
            AskedState::Staged => Ok(At::Index),
            AskedState::Revision(revision) => At::revision(&*cx.workspace()?, revision, "`--rev`"),
        }
    }
}

/// The commit at which the state `at` parted from `revision`, which the user gave with `flag`.
pub(crate) fn fork_point(cx: &Context, revision: &str, at: &At, flag: &str) -> Result<String> {
    let workspace = cx.workspace()?;
    let repo = workspace.require_repo(flag)?;
    let other = commit_of(&workspace, revision, flag)?;
    let tip = match at {
        At::Commit(commit) => commit.clone(),
        At::Disk | At::Index => commit_of(&workspace, "HEAD", flag)?,
    };
    if let Some(base) = repo.merge_base(&other, &tip)? {
        return Ok(base);
    }
    if repo.is_shallow() {
        let message =
            format!("the history is too shallow to find where this branch left `{revision}`");
        return Err(Error::unavailable(message, DEEPEN_HINT));
    }
    Err(Error::invalid(
        format!("`{revision}` shares no history with this branch"),
        "name the branch that this one will be merged into",
    ))
}
