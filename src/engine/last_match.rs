//! Finds the last commit at which a vendored file was as its inputs give it, and so whether a
//! commit holds the file out of date.

use std::rc::Rc;

use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::git::LoggedCommit;
use crate::effects::snapshot::At;
use crate::engine::past::{Built, Past};
use crate::model::merge::{self, Sides};

pub(super) struct LastMatch {
    pub(super) built: Rc<Built>,
    pub(super) since: Since,
}

/// How the file and its inputs have come apart.
#[derive(PartialEq)]
pub(super) enum Since {
    /// A merge of these commits brought the expected file, so the vendored one is a resolution.
    Merge(Vec<At>),
    /// The next commit changed both, as a resolved rebase or cherry-pick does.
    ChangedBoth,
    Other,
}

/// A commit at which the vendored file is not as its inputs give it.
struct Mismatch<'a> {
    commit: &'a LoggedCommit,
    vendored: Option<Entry>,
    /// Whether those inputs give the file that is expected in the end.
    expects_the_same: bool,
}

impl LastMatch {
    /// Searches `commits`, newest first. The file at `path` should by now be `expected`.
    pub(super) fn find(
        past: &Past<'_>,
        commits: &[LoggedCommit],
        path: &TreePath,
        expected: Option<&Entry>,
    ) -> Option<LastMatch> {
        let mut mismatches = Vec::new();
        for commit in commits {
            let at = At::Commit(commit.id.clone());
            let vendored = past.vendored_file(&at, path).ok()?;
            let Some(built) = past.at(&at) else {
                continue;
            };
            if !built.inputs.manifest.manages(path) {
                return None;
            }
            if built.file(path) == vendored.as_ref() {
                let since = Since::of(&mismatches, vendored.as_ref());
                return Some(LastMatch { built, since });
            }
            mismatches.push(Mismatch {
                commit,
                vendored,
                expects_the_same: built.file(path) == expected,
            });
        }
        None
    }
}

impl Since {
    /// `mismatches` are the commits after the one that had the file as `matched`, newest first.
    fn of(mismatches: &[Mismatch<'_>], matched: Option<&Entry>) -> Since {
        let unchanged_since = mismatches.iter().take_while(|later| later.expects_the_same);
        let merges = unchanged_since.filter(|later| later.commit.is_merge());
        if let Some(merge) = merges.last() {
            let parents = merge.commit.parents.iter().cloned();
            return Since::Merge(parents.map(At::Commit).collect());
        }
        match mismatches.last() {
            Some(next) if next.expects_the_same && next.vendored.as_ref() != matched => {
                Since::ChangedBoth
            }
            _ => Since::Other,
        }
    }
}

/// What becomes of a file that git has joined from several commits, once it has the changes that
/// they made to their inputs alone. Git merges the vendored files as they were committed, so it
/// cannot bring those.
pub(super) enum CaughtUp {
    /// It lacks no such change.
    Already,
    Merged(Option<Entry>),
    /// It has other lines where one of them belongs.
    Collides,
}

impl CaughtUp {
    pub(super) fn with(
        past: &Past<'_>,
        sides: &[At],
        path: &TreePath,
        file: Option<&Entry>,
    ) -> CaughtUp {
        let mut caught_up = tree::single(path, file);
        for side in sides {
            if let Some((written, wanted)) = lag(past, side, path) {
                let merged = merge::trees(&written, &wanted, &caught_up, Sides::OWN);
                if !merged.conflicts.is_empty() {
                    return CaughtUp::Collides;
                }
                caught_up = merged.tree;
            }
        }
        if caught_up.get(path) == file {
            CaughtUp::Already
        } else {
            CaughtUp::Merged(caught_up.remove(path))
        }
    }
}

/// If the commit `side` holds `path` out of date: the file that was last written, and the one that
/// its inputs give.
fn lag(past: &Past<'_>, side: &At, path: &TreePath) -> Option<(Tree, Tree)> {
    let At::Commit(tip) = side else {
        return None;
    };
    let built = past.at(side)?;
    let wanted = built.file(path);
    if past.vendored_file(side, path).ok()?.as_ref() == wanted {
        return None;
    }
    let last = LastMatch::find(past, &past.commits_up_to(tip), path, wanted)?;
    let written = last.built.file(path);
    let lags = last.since == Since::Other && written != wanted;
    lags.then(|| (tree::single(path, written), tree::single(path, wanted)))
}
