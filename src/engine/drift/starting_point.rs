//! Finds the file from which a hand edit started.
//!
//! If that is not the expected file, an input has changed meanwhile, perhaps in a teammate's
//! commit. Recording the edited file as it is would undo that change.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Cause;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::At;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::git_merge;
use crate::engine::past::{Built, Past};
use crate::model::merge::{self, MarkerLabels, Sides};
use crate::model::series::rebase;

/// What is found out about one drifted file.
pub(super) enum Verdict {
    Plain(Cause),
    /// It is out of date, and these earlier inputs give it.
    BuiltBy(Rc<Built>),
    /// It has a hand edit, which merges with a change to the inputs into this file.
    Merged(Entry),
}

/// The last commit at which a file was as its inputs give it.
struct LastMatch {
    built: Rc<Built>,
    next: NextCommit,
}

/// What the commit after the last match did.
#[derive(Clone, Copy, PartialEq)]
enum NextCommit {
    /// It is a merge that brought the present expected file, so the vendored one is a resolution.
    Merge,
    /// It changed both the file and its inputs, as a resolved rebase or cherry-pick does.
    ChangedBoth,
    Other,
}

/// A drifted file that neither a record nor the latest states explain.
pub(super) struct EditedFile<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    pub(super) past: &'a Past<'a>,
    pub(super) path: &'a TreePath,
    pub(super) file: Option<&'a Entry>,
}

impl EditedFile<'_> {
    pub(super) fn judge(&self) -> Verdict {
        let inputs = &self.comparison.inputs;
        if self.started_as_expected() {
            return Verdict::Plain(Cause::HandEdit);
        }
        if inputs.format.holds_record() {
            return Verdict::Plain(Cause::EditedAndOutOfDate);
        }
        if inputs.last_written.covers(self.path) {
            self.judge_by_record()
        } else {
            self.judge_by_history()
        }
    }

    fn expected(&self) -> Option<&Entry> {
        self.comparison.expected().get(self.path)
    }

    fn started_as_expected(&self) -> bool {
        let Comparison {
            inputs, snapshot, ..
        } = self.comparison;
        let expected = self.expected();
        if !inputs.was_vendored() || matches!(expected, Some(Entry::Unknown { .. })) {
            return true;
        }
        if inputs
            .last_written
            .has_as(self.path, expected.and_then(Entry::hash))
        {
            return true;
        }
        // The record may be what is out of date: a file has had its change if git holds it so.
        let is_telling = expected.is_some() || !inputs.last_written.covers(self.path);
        let staged = self.past.vendored_file(&At::Index, self.path);
        if is_telling && staged.is_some_and(|staged| staged.as_ref() == expected) {
            return true;
        }
        git_merge::is_resolving(snapshot, inputs)
    }

    /// A record has only a hash, so the content has to come from some earlier inputs.
    fn judge_by_record(&self) -> Verdict {
        let last_written = &self.comparison.inputs.last_written;
        let states = self.past.head().into_iter().chain([At::Index]);
        let builds = states.filter_map(|at| self.past.at(&at));
        for built in builds.chain(self.past.by_lock()) {
            let start = built.file(self.path);
            if last_written.has_as(self.path, start.and_then(Entry::hash)) {
                return self.merge_from(start, Cause::EditedAndOutOfDate);
            }
        }
        Verdict::Plain(Cause::EditedAndOutOfDate)
    }

    fn judge_by_history(&self) -> Verdict {
        let Some(LastMatch { built, next }) = self.last_match() else {
            if self.alters_a_patch() && !self.was_always_expected() {
                return Verdict::Plain(Cause::EditedOrOutOfDate);
            }
            return Verdict::Plain(Cause::HandEdit);
        };
        let start = built.file(self.path);
        if start == self.expected() || next == NextCommit::Merge {
            Verdict::Plain(Cause::HandEdit)
        } else if start == self.file {
            Verdict::BuiltBy(built)
        } else if next == NextCommit::ChangedBoth {
            self.merge_from(start, Cause::HandEdit)
        } else {
            self.merge_from(start, Cause::EditedAndOutOfDate)
        }
    }

    fn last_match(&self) -> Option<LastMatch> {
        let mut later = None;
        for commit in &self.past.history().commits {
            let at = At::Commit(commit.id.clone());
            let file = self.past.vendored_file(&at, self.path)?;
            let Some(built) = self.past.at(&at) else {
                continue;
            };
            if !built.inputs.manifest.manages(self.path) {
                return None;
            }
            if built.file(self.path) != file.as_ref() {
                let expects_the_same = built.file(self.path) == self.expected();
                later = expects_the_same.then_some((commit, file));
                continue;
            }
            let next = match later {
                Some((commit, _)) if commit.is_merge => NextCommit::Merge,
                Some((_, later_file)) if later_file != file => NextCommit::ChangedBoth,
                _ => NextCommit::Other,
            };
            return Some(LastMatch { built, next });
        }
        None
    }

    /// Whether all of history is at hand, and none of it expects another file.
    fn was_always_expected(&self) -> bool {
        let history = self.past.history();
        let states = history
            .commits
            .iter()
            .map(|commit| At::Commit(commit.id.clone()));
        let mut builds: Vec<Rc<Built>> = states.filter_map(|at| self.past.at(&at)).collect();
        builds.retain(|built| built.inputs.manifest.manages(self.path));
        let expects_it = |built: &Rc<Built>| built.file(self.path) == self.expected();
        history.is_complete && !builds.is_empty() && builds.iter().all(expects_it)
    }

    fn alters_a_patch(&self) -> bool {
        let paths = BTreeSet::from([self.path.clone()]);
        let edited = self.as_tree(self.file);
        rebase::blame(&self.comparison.build, &edited, &paths).has_owned_edit()
    }

    /// Merges the edit that was made to `start` with what the inputs have done to it since.
    fn merge_from(&self, start: Option<&Entry>, otherwise: Cause) -> Verdict {
        // An edit to the old release is recorded there, and then carried over with the patches.
        if self.comparison.pending == Pending::Followed {
            return Verdict::Plain(Cause::EditedAndOutOfDate);
        }
        let mut merged = merge::trees(
            &self.as_tree(start),
            &self.as_tree(self.file),
            &self.as_tree(self.expected()),
            Sides::across_releases(MarkerLabels::GENERIC),
        );
        match merged.tree.remove(self.path) {
            Some(file) if merged.conflicts.is_empty() && Some(&file) != self.expected() => {
                Verdict::Merged(file)
            }
            _ => Verdict::Plain(otherwise),
        }
    }

    fn as_tree(&self, file: Option<&Entry>) -> Tree {
        let mut tree = Tree::new();
        tree::set(&mut tree, self.path, file.cloned());
        tree
    }
}
