//! Finds the file from which a hand edit started.
//!
//! If that is not the expected file, an input has changed meanwhile, perhaps in a teammate's
//! commit. Recording the edited file as it is would undo that change.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Cause;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree;
use crate::effects::snapshot::At;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::git_merge;
use crate::engine::last_match::{CaughtUp, LastMatch, Since};
use crate::engine::past::{Built, Past};
use crate::model::merge::{self, Sides};
use crate::model::series::rebase;

/// What is found out about one drifted file.
pub(super) enum Verdict {
    Plain(Cause),
    /// It is out of date, and these earlier inputs give it.
    BuiltBy(Rc<Built>),
    /// It has a hand edit, which merges with a change to the inputs into this file.
    Merged(Entry),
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
        if git_merge::is_resolving(&self.comparison.snapshot, inputs) {
            return self.judge_resolution(&self.past.sides());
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
        let inputs = &self.comparison.inputs;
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
        // The record may be older than git's index. If that has the expected file, the edit came
        // after it. That the index lacks a file which we wrote shows nothing: it may never have
        // been added.
        let may_be_untracked = expected.is_none() && inputs.last_written.covers(self.path);
        let staged = self.past.vendored_file(&At::Index, self.path);
        !may_be_untracked && staged.is_ok_and(|staged| staged.as_ref() == expected)
    }

    /// A file that git has joined from `sides` is the user's resolution, unless one of those held
    /// it out of date.
    fn judge_resolution(&self, sides: &[At]) -> Verdict {
        Verdict::Plain(
            match CaughtUp::with(self.past, sides, self.path, self.file) {
                CaughtUp::Already => Cause::HandEdit,
                CaughtUp::Merged(file) if file.as_ref() == self.expected() => Cause::OutOfDate,
                CaughtUp::Merged(_) | CaughtUp::Collides => Cause::EditedAndOutOfDate,
            },
        )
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
        let commits = &self.past.history().commits;
        let last_match = LastMatch::find(self.past, commits, self.path, self.expected());
        let Some(LastMatch { built, since }) = last_match else {
            let is_overlaid = self
                .comparison
                .inputs
                .overlay
                .sources
                .contains_key(self.path);
            if (is_overlaid || self.alters_a_patch()) && !self.was_always_expected() {
                return Verdict::Plain(Cause::EditedOrOutOfDate);
            }
            return Verdict::Plain(Cause::HandEdit);
        };
        let start = built.file(self.path);
        match since {
            Since::Merge(sides) => self.judge_resolution(&sides),
            _ if start == self.expected() => Verdict::Plain(Cause::HandEdit),
            _ if start == self.file => Verdict::BuiltBy(built),
            Since::ChangedBoth => self.merge_from(start, Cause::HandEdit),
            Since::Other => self.merge_from(start, Cause::EditedAndOutOfDate),
        }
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
        let edited = tree::single(self.path, self.file);
        rebase::blame(&self.comparison.build, &edited, &paths).has_owned_edit()
    }

    /// Merges the edit that was made to `start` with what the inputs have done to it since.
    fn merge_from(&self, start: Option<&Entry>, otherwise: Cause) -> Verdict {
        // An edit to the old release is recorded there, and then carried over with the patches.
        if self.comparison.pending == Pending::Followed {
            return Verdict::Plain(Cause::EditedAndOutOfDate);
        }
        // An overlay's file is taken as it is, so its change would be overwritten.
        if self.comparison.overlay_source(self.path).is_some() {
            return Verdict::Plain(otherwise);
        }
        let mut merged = merge::trees(
            &tree::single(self.path, start),
            &tree::single(self.path, self.file),
            &tree::single(self.path, self.expected()),
            Sides::DIVERGED,
        );
        match merged.tree.remove(self.path) {
            Some(file) if merged.conflicts.is_empty() && Some(&file) != self.expected() => {
                Verdict::Merged(file)
            }
            _ => Verdict::Plain(otherwise),
        }
    }
}
