//! Carries a series of patches from one upstream to another, by three-way merge and never by fuzz.

mod decisions;

use serde::Serialize;

pub(crate) use self::decisions::{Decisions, OnDoubt};
use super::SeriesPatch;
use super::build::Build;
use crate::base::error::Result;
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::model::merge::{self, MarkerLabels, Merged, Sides, VersionMoves, Versions};
use crate::model::patch::{self, Dest};

/// What became of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    /// It is kept as it is.
    Unchanged,
    /// It was rewritten to apply exactly.
    Refreshed,
    /// Upstream has some of it, and the rest was rewritten.
    PartlyAbsorbed,
    /// Upstream has all of it.
    Absorbed,
    /// The user gave it up.
    Dropped,
    Conflict,
    /// An earlier patch is in conflict.
    Waiting,
}

/// One patch on the new upstream.
pub(crate) struct Carried {
    pub(crate) fate: Fate,
    /// The patch as it now has to be; `None` if nothing is left of it.
    pub(crate) patch: Option<SeriesPatch>,
    pub(crate) merged: Merged,
}

impl Carried {
    fn new(fate: Fate, patch: SeriesPatch, merged: Merged) -> Carried {
        Carried {
            fate,
            patch: Some(patch),
            merged,
        }
    }

    fn gone(fate: Fate, merged: Merged) -> Carried {
        Carried {
            fate,
            patch: None,
            merged,
        }
    }

    /// The tree onto which the next patch is carried. A file with two sides stays as it was
    /// `before` this patch.
    fn tree_for_next(&self, before: &Tree) -> Tree {
        let mut next = self.merged.tree.clone();
        for conflict in &self.merged.conflicts {
            let path = &conflict.path;
            if self.merged.has_sides_in(path) {
                tree::set(&mut next, path, before.get(path).cloned());
            }
        }
        next
    }
}

/// What to call the old and the new upstream in conflict markers.
pub(crate) struct UpstreamLabels<'a> {
    pub(crate) old: &'a str,
    pub(crate) new: &'a str,
}

/// A series, and the two upstreams between which it moves.
pub(crate) struct SeriesMove<'a> {
    pub(crate) series: &'a [SeriesPatch],
    pub(crate) dests: &'a [Dest],
    /// The series on the old upstream.
    pub(crate) old: &'a Build,
    pub(crate) new_base: &'a Tree,
    pub(crate) labels: UpstreamLabels<'a>,
    pub(crate) decisions: &'a Decisions,
    /// Whether a patch had better stay as it is, even if its hunks have moved.
    pub(crate) is_shared: &'a dyn Fn(&InputPath) -> bool,
    pub(crate) limits: &'a Limits,
}

/// Carries each patch, in order.
///
/// After a conflict it goes on as if upstream had won, so the later fates are only a forecast.
pub(crate) fn carry_series(series_move: &SeriesMove<'_>) -> Result<Vec<Carried>> {
    let changed_dests = series_move.changed_dests();
    let mut before = series_move.new_base.clone();
    let mut version_moves = VersionMoves::new(&series_move.old.base, series_move.new_base);
    let mut all = Vec::new();
    for index in 0..series_move.series.len() {
        let mut merged = series_move.merge_patch(index, &before, &mut version_moves);
        series_move.name_dropped_patches(&all, &mut merged);
        let carried = series_move.carry_patch(index, &before, merged, &changed_dests)?;
        before = carried.tree_for_next(&before);
        all.push(carried);
    }
    Ok(all)
}

impl SeriesMove<'_> {
    /// The dests in which the new base differs from the old.
    fn changed_dests(&self) -> Vec<&TreePath> {
        let changed = tree::differing(&self.old.base, self.new_base);
        self.dests
            .iter()
            .map(|dest| &dest.path)
            .filter(|dest| changed.iter().any(|path| path.is_within(dest)))
            .collect()
    }

    /// Rewrites patch number `index` to give `merged` from `before`, which is the new base with the
    /// earlier patches.
    fn carry_patch(
        &self,
        index: usize,
        before: &Tree,
        merged: Merged,
        changed_dests: &[&TreePath],
    ) -> Result<Carried> {
        let patch = &self.series[index];
        if !merged.conflicts.is_empty() {
            return Ok(Carried::new(Fate::Conflict, patch.clone(), merged));
        }
        if !self.may_affect(index, changed_dests) {
            return Ok(Carried::new(Fate::Unchanged, patch.clone(), merged));
        }
        if merged.tree == *before {
            let fate = if self.decisions.has_settled(index) {
                Fate::Dropped
            } else {
                Fate::Absorbed
            };
            return Ok(Carried::gone(fate, merged));
        }
        let applied = &self.old.applied[index].sections;
        let remade = remake(
            patch,
            applied,
            self.dests,
            before,
            &merged.tree,
            self.limits,
        )?;
        Ok(match remade {
            None => Carried::new(Fate::Unchanged, patch.clone(), merged),
            Some(_) if self.can_stay(patch, before, &merged.tree) => {
                Carried::new(Fate::Unchanged, patch.clone(), merged)
            }
            Some(remade) if merged.shared => Carried::new(Fate::PartlyAbsorbed, remade, merged),
            Some(remade) => Carried::new(Fate::Refreshed, remade, merged),
        })
    }

    /// To a merge, the loss of an `earlier` patch looks like a change of upstream's.
    fn name_dropped_patches(&self, earlier: &[Carried], merged: &mut Merged) {
        for conflict in &mut merged.conflicts {
            let mut touching = self.old.touching(&conflict.path).into_iter();
            let is_dropped = |index: &usize| {
                earlier
                    .get(*index)
                    .is_some_and(|patch| patch.fate == Fate::Dropped)
            };
            if let Some(index) = touching.find(is_dropped) {
                let file = self.series[index].file();
                conflict.why += &format!("; the loss of {file} counts as upstream's change here");
            }
        }
    }

    fn can_stay(&self, patch: &SeriesPatch, before: &Tree, after: &Tree) -> bool {
        let applied = patch.apply_without_fuzz(self.dests, before);
        applied.is_some_and(|applied| applied.tree == *after) && (self.is_shared)(patch.file())
    }

    /// What patch number `index` makes of `before`: a merge, as far as the user has not settled it.
    fn merge_patch(
        &self,
        index: usize,
        before: &Tree,
        version_moves: &mut VersionMoves<'_>,
    ) -> Merged {
        if self.decisions.skipped.contains(&index) {
            return Merged {
                tree: before.clone(),
                ..Merged::default()
            };
        }
        let sides = Sides::across_releases(MarkerLabels {
            ours: self.series[index].entry.file.as_str(),
            base: self.labels.old,
            theirs: self.labels.new,
        });
        let trees = Versions {
            base: self.old.before(index),
            ours: self.old.after(index),
            theirs: before,
        };
        let mut merged = merge::trees(trees.base, trees.ours, trees.theirs, sides);
        if let Some(resolution) = self.decisions.resolved.get(&index) {
            merged = merged.resolved_as(resolution, trees);
        }
        for path in tree::differing(before, &merged.tree) {
            if !merged.has_sides_in(&path) {
                let stale = version_moves.stale_pins(before, &merged.tree, &path);
                merged.doubts.extend(stale);
            }
        }
        if self.decisions.has_passed(index) {
            merged.accept_unmarked();
        } else if self.decisions.on_doubt == OnDoubt::Stop {
            merged.stop_at_doubts(before);
        }
        merged
    }

    /// Whether the move may matter to patch number `index`. A patch to charts that stay as they
    /// are is left alone, even if it applies inexactly.
    fn may_affect(&self, index: usize, changed_dests: &[&TreePath]) -> bool {
        // A resolution may have edited any chart.
        if !self.decisions.is_empty() {
            return true;
        }
        let paths = self.old.applied[index].paths();
        changed_dests
            .iter()
            .any(|dest| paths.iter().any(|path| path.is_within(dest)))
    }
}

/// `original`, rewritten to turn `before` into `after` exactly. `applied` is what its sections did.
/// `None` if it does so already.
pub(crate) fn remake(
    original: &SeriesPatch,
    applied: &[patch::AppliedSection],
    dests: &[Dest],
    before: &Tree,
    after: &Tree,
    limits: &Limits,
) -> Result<Option<SeriesPatch>> {
    let scope = original.scope(dests);
    let rewritten = patch::rewrite(&original.patch, applied, &scope, before, after, limits)
        .map_err(|error| error.at(&original.entry.file))?;
    let Some(bytes) = rewritten else {
        return Ok(None);
    };
    SeriesPatch::parse(original.entry.clone(), bytes, limits).map(Some)
}

#[cfg(test)]
mod tests;
