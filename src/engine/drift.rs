//! Tells a hand edit, which only the vendored tree has, from a file that is merely out of date.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::paused;
use crate::engine::policy::Policy;

/// Why a vendored file is not the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// An input changed, and `update` has not run since.
    OutOfDate,
    HandEdit,
    /// It was edited by hand, and an input changed too.
    EditedAndOutOfDate,
}

impl Cause {
    pub(crate) fn has_hand_edit(self) -> bool {
        self != Cause::OutOfDate
    }

    pub(crate) fn is_out_of_date(self) -> bool {
        self != Cause::HandEdit
    }
}

pub(crate) type Causes = BTreeMap<TreePath, Cause>;

/// Why each drifted file differs. `fetch_mode` is how far to go for the upstream of HEAD.
pub(crate) fn causes(comparison: &Comparison<'_>, fetch_mode: FetchMode) -> Causes {
    classify(
        comparison,
        &comparison.actual,
        comparison.drift(),
        fetch_mode,
        &[Earlier::Head],
    )
}

/// A state whose inputs may have been the ones that a file was built from.
#[derive(Clone, Copy)]
pub(super) enum Earlier {
    Head,
    Index,
}

/// Why `files` differs from the expected tree at each of `paths`.
pub(super) fn classify(
    comparison: &Comparison<'_>,
    files: &Tree,
    paths: BTreeSet<TreePath>,
    fetch_mode: FetchMode,
    earlier_states: &[Earlier],
) -> Causes {
    let mut causes: Causes = paths
        .iter()
        .map(|path| (path.clone(), Cause::OutOfDate))
        .collect();
    let mut edited = paths;
    edited.retain(|path| !was_written_as(&comparison.inputs, path, files.get(path)));
    if !edited.is_empty() {
        let left_by_upgrade = paused::added_files(comparison.package());
        edited.retain(|path| !is_among(&left_by_upgrade, path, files.get(path)));
    }
    for state in earlier_states {
        if !edited.is_empty()
            && let Some(then) = expected_at(comparison, *state, fetch_mode)
        {
            edited.retain(|path| {
                !then.inputs.manifest.manages(path) || then.expected().get(path) != files.get(path)
            });
        }
    }
    let also_out_of_date = changed_since_written(comparison, &edited);
    for path in edited {
        let cause = if also_out_of_date.contains(&path) {
            Cause::EditedAndOutOfDate
        } else {
            Cause::HandEdit
        };
        causes.insert(path, cause);
    }
    causes
}

fn is_among(hashes: &HashTree, path: &TreePath, file: Option<&Entry>) -> bool {
    hashes
        .get(path)
        .is_some_and(|hash| file.and_then(Entry::hash) == Some(*hash))
}

fn was_written_as(inputs: &Inputs, path: &TreePath, file: Option<&Entry>) -> bool {
    match file {
        Some(Entry::Unknown { .. }) => false,
        _ => inputs.last_written.has_as(path, file.and_then(Entry::hash)),
    }
}

/// The package in an earlier state, if that has other inputs and can be built.
fn expected_at<'a>(
    comparison: &Comparison<'a>,
    state: Earlier,
    fetch_mode: FetchMode,
) -> Option<Comparison<'a>> {
    let snapshot = match state {
        Earlier::Head => Snapshot::head(comparison.package())?,
        Earlier::Index => Snapshot::new(comparison.package(), At::Index).ok()?,
    };
    let inputs = Inputs::load(&snapshot, ConflictedLock::Reconcile).ok()?;
    if inputs.files == comparison.inputs.files {
        return None;
    }
    Comparison::new(
        comparison.cx,
        &snapshot,
        inputs,
        Policy::Rebuild,
        fetch_mode,
    )
    .ok()
}

/// Those of `paths` whose expected file has changed since `update` last wrote them.
fn changed_since_written(
    comparison: &Comparison<'_>,
    paths: &BTreeSet<TreePath>,
) -> BTreeSet<TreePath> {
    let inputs = &comparison.inputs;
    let expected = comparison.expected();
    if !inputs.last_written.is_known() {
        return BTreeSet::new();
    }
    let mut changed = paths.clone();
    changed.retain(|path| match expected.get(path) {
        Some(Entry::Unknown { .. }) => false,
        file => !was_written_as(inputs, path, file),
    });
    // The lock may be what is out of date: a file has had its change if git holds it as expected.
    if !changed.is_empty()
        && let Some(staged) = staged_files(comparison)
    {
        changed.retain(|path| !staged.contains_key(path) || staged.get(path) != expected.get(path));
    }
    changed
}

fn staged_files(comparison: &Comparison<'_>) -> Option<Tree> {
    let index = Snapshot::new(comparison.package(), At::Index).ok()?;
    let staged = comparison
        .inputs
        .read_vendored(&index, comparison.expected())
        .ok()?;
    Some(tree::from_files(&staged.on_disk))
}
