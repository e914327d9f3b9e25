//! Finds the effect of a patch that is malformed or does not apply.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::target::Target;
use crate::base::file::Entry;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Drift};
use crate::engine::past::{Built, Past};
use crate::model::lock::Lock;
use crate::model::merge::{self, Sides};
use crate::model::series::rebase;

pub(super) struct BrokenPatch<'a> {
    target: &'a Target<'a>,
    /// Of the series without the patch.
    comparison: &'a Comparison<'a>,
    drift: &'a Drift,
    past: Past<'a>,
}

impl<'a> BrokenPatch<'a> {
    pub(super) fn new(
        target: &'a Target<'a>,
        comparison: &'a Comparison<'a>,
        drift: &'a Drift,
    ) -> BrokenPatch<'a> {
        BrokenPatch {
            target,
            comparison,
            drift,
            past: Past::of(comparison, comparison.cx.fetch_mode()),
        }
    }

    /// The files that it names, and those that are still as it once made them.
    pub(super) fn files(&self) -> BTreeSet<TreePath> {
        let Comparison {
            snapshot, inputs, ..
        } = self.comparison;
        let mut files = self.target.named_files(snapshot, inputs);
        if let Some((_, built)) = self.states_where_it_applied().next() {
            for place in self.target.places_in(&built.inputs.series) {
                let changed = built.build.applied[place].paths().into_iter();
                files.extend(changed.filter(|path| self.is_behind(path)).cloned());
            }
        }
        if files.is_empty() {
            files = self.built_by_some_patch();
        }
        files.retain(|path| inputs.manifest.manages(path));
        files
    }

    /// The vendored tree, in which each of `files` has the changes that the other inputs have made
    /// since it was built.
    pub(super) fn vendored_up_to_date(&self, files: &BTreeSet<TreePath>) -> Tree {
        let actual = &self.comparison.actual;
        let now = self.comparison.expected();
        let mut vendored = actual.clone();
        for path in files.iter().filter(|path| self.is_behind(path)) {
            if let Some(then) = self.start_without_it(path) {
                let merged = merge::trees(&then, actual, now, Sides::OWN).favouring_ours();
                tree::set(&mut vendored, path, merged.get(path).cloned());
            }
        }
        vendored
    }

    /// What the other patches gave in the state that the vendored file at `path` comes from.
    fn start_without_it(&self, path: &TreePath) -> Option<Tree> {
        for (at, built) in self.states_where_it_applied() {
            let file = built.file(path);
            let vendored = self.past.vendored_file(&at, path);
            let was_vendored = vendored.is_ok_and(|vendored| vendored.as_ref() == file);
            if was_vendored || file == self.comparison.actual.get(path) {
                let places = self.target.places_in(&built.inputs.series);
                return rebase::without(&built.build, &places).ok()?.pop();
            }
        }
        None
    }

    /// The states in git, latest first. Each is built only when it is reached.
    fn states_where_it_applied(&self) -> impl Iterator<Item = (At, Rc<Built>)> {
        let mut states = vec![At::Index];
        states.extend(self.past.sides());
        let commits = self.past.history().commits.iter();
        states.extend(commits.map(|commit| At::Commit(commit.id.clone())));
        states
            .into_iter()
            .filter_map(|at| self.build_with_it(&at).map(|built| (at, built)))
    }

    fn build_with_it(&self, at: &At) -> Option<Rc<Built>> {
        // Building may take a download, so look for the patch first.
        let snapshot = Snapshot::new(self.comparison.package(), at.clone()).ok()?;
        snapshot.input(self.target.file, Limit::Patch).ok()??;
        let built = self.past.at(at)?;
        let is_in_series = !self.target.places_in(&built.inputs.series).is_empty();
        is_in_series.then_some(built)
    }

    /// Whether the file lacks a change to the inputs, such as the loss of this patch.
    fn is_behind(&self, path: &TreePath) -> bool {
        let cause = self.drift.causes.get(path).copied();
        cause.is_some_and(Cause::may_be_out_of_date) || self.drift.merged.contains_key(path)
    }

    /// The out-of-date files that are not upstream's own.
    fn built_by_some_patch(&self) -> BTreeSet<TreePath> {
        let Comparison { inputs, actual, .. } = self.comparison;
        let upstream = inputs.lock.as_ref().map(Lock::placed_upstream);
        let upstream = upstream.unwrap_or_default();
        let mut files = BTreeSet::new();
        for (path, cause) in &self.drift.causes {
            let is_patched = actual.get(path).and_then(Entry::hash) != upstream.get(path).copied();
            if *cause == Cause::OutOfDate && is_patched {
                files.insert(path.clone());
            }
        }
        files
    }
}
