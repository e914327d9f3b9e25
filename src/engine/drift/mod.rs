//! Tells a hand edit, which only the vendored tree has, from a file that is merely out of date.

mod starting_point;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use self::starting_point::{EditedFile, Verdict};
use crate::base::file::Entry;
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::tree::{HashTree, Tree};
use crate::effects::snapshot::At;
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::past::{Built, Past};
use crate::engine::paused;

/// Why a vendored file is not the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// An input changed, and `update` has not run since.
    OutOfDate,
    HandEdit,
    /// It was edited by hand, and an input changed too, in a way that does not merge with the edit.
    EditedAndOutOfDate,
    /// It differs in a patch's own lines, or from its overlay's file, and nothing shows which of
    /// the two has changed.
    EditedOrOutOfDate,
}

impl Cause {
    pub(crate) fn has_hand_edit(self) -> bool {
        self != Cause::OutOfDate
    }

    /// Whether recording the file as it is may undo a change to an input.
    pub(crate) fn may_be_out_of_date(self) -> bool {
        self != Cause::HandEdit
    }
}

pub(crate) type Causes = BTreeMap<TreePath, Cause>;

/// A package's drift, explained.
#[derive(Default)]
pub(crate) struct Drift {
    pub(crate) causes: Causes,
    /// For a hand edit to a file that an input has changed too: the file with both changes.
    pub(crate) merged: Tree,
    /// The patches that differ from those which gave an out-of-date file in an earlier state.
    pub(crate) changed_patches: BTreeSet<InputPath>,
}

impl Drift {
    /// `fetch_mode` is how far to go for the upstream of earlier states.
    pub(crate) fn of(comparison: &Comparison<'_>, fetch_mode: FetchMode) -> Drift {
        let paths = comparison.differences_where_built();
        if paths.is_empty() {
            return Drift::default();
        }
        DriftJudge::new(comparison, &comparison.actual, fetch_mode).explain(paths)
    }
}

/// Why each drifted file differs.
pub(crate) fn causes(comparison: &Comparison<'_>, fetch_mode: FetchMode) -> Causes {
    Drift::of(comparison, fetch_mode).causes
}

/// Explains how some vendored files differ from the expected tree.
pub(super) struct DriftJudge<'a> {
    comparison: &'a Comparison<'a>,
    files: &'a Tree,
    past: Past<'a>,
    /// The states whose inputs may have been the ones that a file was built from.
    earlier_states: Vec<At>,
    /// The dests whose files are those of upstream's own archive.
    published: BTreeSet<&'a TreePath>,
}

impl<'a> DriftJudge<'a> {
    pub(super) fn new(
        comparison: &'a Comparison<'a>,
        files: &'a Tree,
        fetch_mode: FetchMode,
    ) -> DriftJudge<'a> {
        let past = Past::of(comparison, fetch_mode);
        let mut earlier_states = Vec::from_iter(past.head());
        if !comparison.inputs.format.holds_record() && comparison.snapshot.at == At::Disk {
            earlier_states.push(At::Index);
        }
        DriftJudge {
            comparison,
            files,
            past,
            earlier_states,
            published: comparison.dests_with_published_archives(),
        }
    }

    /// For files that come from git's index.
    pub(super) fn with_index(mut self) -> DriftJudge<'a> {
        self.earlier_states.push(At::Index);
        self
    }

    pub(super) fn explain(&self, paths: BTreeSet<TreePath>) -> Drift {
        let mut drift = Drift::default();
        let left_by_upgrade = paused::added_files(self.comparison.package());
        for path in paths {
            let cause = match self.judge(&path, &left_by_upgrade) {
                Verdict::Plain(cause) => cause,
                Verdict::BuiltBy(built) => {
                    let changed = self.comparison.inputs.patches_unlike(&built.inputs);
                    drift.changed_patches.extend(changed);
                    Cause::OutOfDate
                }
                Verdict::Merged(file) => {
                    drift.merged.insert(path.clone(), file);
                    Cause::HandEdit
                }
            };
            drift.causes.insert(path, cause);
        }
        drift
    }

    fn judge(&self, path: &TreePath, left_by_upgrade: &HashTree) -> Verdict {
        let last_written = &self.comparison.inputs.last_written;
        let file = self.files.get(path);
        let hash = file.and_then(Entry::hash);
        if last_written.kept.get(path) == Some(&hash) {
            return Verdict::Plain(Cause::HandEdit);
        }
        let is_left_by_upgrade = hash.is_some() && left_by_upgrade.get(path) == hash.as_ref();
        let is_published = self.published.iter().any(|dest| path.is_within(dest));
        if last_written.has_as(path, hash) || is_left_by_upgrade || is_published {
            return Verdict::Plain(Cause::OutOfDate);
        }
        if let Some(built) = self.earlier_build_of(path) {
            return Verdict::BuiltBy(built);
        }
        let edited = EditedFile {
            comparison: self.comparison,
            past: &self.past,
            path,
            file,
        };
        edited.judge()
    }

    /// The earlier inputs that give the file at `path` just as it is.
    fn earlier_build_of(&self, path: &TreePath) -> Option<Rc<Built>> {
        let inputs = &self.comparison.inputs;
        let file = self.files.get(path);
        // Only a record could show that a file of a new chart was there and has been deleted.
        let may_be_unwritten = file.is_none() && !inputs.last_written.covers(path);
        let gives_it = |built: &Rc<Built>| {
            built.file(path) == file && (built.inputs.manifest.manages(path) || may_be_unwritten)
        };
        if !inputs.format.holds_record()
            && let Some(built) = self.past.by_lock().filter(gives_it)
        {
            return Some(built);
        }
        let mut states = self.earlier_states.clone();
        // Git cannot merge archives, so one side's archive is no resolution of the user's.
        if inputs.packed_dest_around(path).is_some() {
            states.extend(self.past.joined_commits());
        }
        let mut builds = states.iter().filter_map(|at| self.past.at(at));
        builds.find(gives_it)
    }
}
