//! What changed in the series. A patch is judged by what it does to the chart, not by its text.

use serde::Serialize;

use super::diffs::{self, FileDiff};
use crate::base::tree::Tree;
use crate::base::wording;
use crate::engine::comparison::Comparison;
use crate::model::merge::{self, MarkerLabels, Merged, Sides};
use crate::model::series::SeriesPatch;

/// How many characters of a patch's description are kept.
const MAX_REASON_CHARS: usize = 1500;

#[derive(Debug, Serialize)]
pub(crate) struct PatchChange {
    pub(crate) path: String,
    pub(crate) change: PatchChangeKind,
    pub(crate) reason: Option<String>,
    /// What it now does differently to the chart's files. For `reworked`, all that it does.
    pub(crate) files: Vec<FileDiff>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PatchChangeKind {
    Added,
    /// It does something else than before.
    Changed,
    /// Its old form no longer fits, so the two cannot be compared.
    Reworked,
    Dropped,
    /// It was dropped, and upstream now has its change.
    Absorbed,
    /// Only its line numbers or context changed.
    Moved,
    /// It does the same under a new name or description.
    Reworded,
}

/// A patch with the trees on either side of it.
struct PatchInSeries<'a> {
    patch: &'a SeriesPatch,
    before: &'a Tree,
    after: &'a Tree,
}

impl PatchInSeries<'_> {
    /// What `upgrade` would make of the patch on `onto`.
    fn carried_onto(&self, onto: &Tree) -> Merged {
        let sides = Sides::across_releases(MarkerLabels::GENERIC);
        merge::trees(self.before, self.after, onto, sides)
    }
}

pub(super) fn changes(old: Option<&Comparison<'_>>, new: &Comparison<'_>) -> Vec<PatchChange> {
    let new_series = series_of(new);
    let Some(old) = old else {
        return new_series
            .iter()
            .map(|current| added(new, current))
            .collect();
    };
    let mut unmatched = series_of(old);
    let mut changes = Vec::new();
    for current in &new_series {
        match take_predecessor(new, current.patch, &mut unmatched) {
            Some(previous) => changes.extend(revised(new, &previous, current)),
            None => changes.push(added(new, current)),
        }
    }
    changes.extend(unmatched.iter().map(|previous| removed(old, new, previous)));
    changes
}

fn series_of<'a>(comparison: &'a Comparison<'_>) -> Vec<PatchInSeries<'a>> {
    let build = &comparison.build;
    let mut series = Vec::new();
    for (index, patch) in comparison.inputs.series.iter().enumerate() {
        series.push(PatchInSeries {
            patch,
            before: build.before(index),
            after: &build.applied[index].tree,
        });
    }
    series
}

/// Takes from the `unmatched` old patches the one that became `patch`: the one in the same file, or
/// else one with the same bytes whose file is gone.
fn take_predecessor<'a>(
    new: &Comparison<'_>,
    patch: &SeriesPatch,
    unmatched: &mut Vec<PatchInSeries<'a>>,
) -> Option<PatchInSeries<'a>> {
    let in_same_file = unmatched
        .iter()
        .position(|old| old.patch.file() == patch.file());
    let index = in_same_file.or_else(|| {
        unmatched.iter().position(|old| {
            old.patch.bytes == patch.bytes && !new.inputs.files.contains_key(old.patch.file())
        })
    })?;
    Some(unmatched.remove(index))
}

fn added(new: &Comparison<'_>, current: &PatchInSeries<'_>) -> PatchChange {
    let files = diffs::between(new, current.before, current.after);
    patch_change(new, current.patch, PatchChangeKind::Added, files)
}

/// How a patch that is in both series changed, if it did.
fn revised(
    new: &Comparison<'_>,
    previous: &PatchInSeries<'_>,
    current: &PatchInSeries<'_>,
) -> Option<PatchChange> {
    let mut carried = previous.carried_onto(current.before);
    carried.accept_unmarked();
    if !carried.conflicts.is_empty() {
        let files = diffs::between(new, current.before, current.after);
        return Some(patch_change(
            new,
            current.patch,
            PatchChangeKind::Reworked,
            files,
        ));
    }
    let files = diffs::between(new, &carried.tree, current.after);
    let kind = if !files.is_empty() {
        PatchChangeKind::Changed
    } else if is_reworded(previous.patch, current.patch) {
        PatchChangeKind::Reworded
    } else if previous.patch.digest() != current.patch.digest() {
        PatchChangeKind::Moved
    } else {
        return None;
    };
    Some(patch_change(new, current.patch, kind, files))
}

fn is_reworded(old: &SeriesPatch, new: &SeriesPatch) -> bool {
    old.patch.header() != new.patch.header() || old.file() != new.file()
}

/// Why a patch of the old series is not in the new one.
fn removed(
    old: &Comparison<'_>,
    new: &Comparison<'_>,
    previous: &PatchInSeries<'_>,
) -> PatchChange {
    let [old_upstream, upstream] = [old, new].map(|side| &side.build.history.pristine);
    let carried = previous.carried_onto(upstream);
    let changes_nothing = carried.conflicts.is_empty() && carried.tree == *upstream;
    if changes_nothing && old_upstream != upstream {
        return patch_change(new, previous.patch, PatchChangeKind::Absorbed, Vec::new());
    }
    let reverted = diffs::between(new, previous.after, previous.before);
    patch_change(new, previous.patch, PatchChangeKind::Dropped, reverted)
}

fn patch_change(
    new: &Comparison<'_>,
    patch: &SeriesPatch,
    change: PatchChangeKind,
    files: Vec<FileDiff>,
) -> PatchChange {
    PatchChange {
        path: new.package().shown(patch.file()),
        change,
        reason: reason(patch),
        files,
    }
}

/// The subject and the body of the patch's description.
fn reason(patch: &SeriesPatch) -> Option<String> {
    let about = patch.patch.about();
    let description = format!("{}\n\n{}", about.subject?, about.body);
    Some(wording::clip(description.trim_end(), MAX_REASON_CHARS))
}
