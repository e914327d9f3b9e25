//! Carries a series of patches from one upstream to another, by three-way merge and never by fuzz.

use std::collections::BTreeMap;

use serde::Serialize;

use super::SeriesPatch;
use super::build::Build;
use crate::base::error::Result;
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::model::merge::{self, MarkerLabels, Merged, Sides};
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
    Conflict,
    /// An earlier patch is in conflict.
    Waiting,
}

/// One patch on the new upstream.
pub(crate) struct Carried {
    pub(crate) fate: Fate,
    /// The patch as it now has to be; `None` if upstream has all of it.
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

    fn absorbed(merged: Merged) -> Carried {
        Carried {
            fate: Fate::Absorbed,
            patch: None,
            merged,
        }
    }

    /// The tree onto which the next patch is carried. A file in conflict stays as it was `before`
    /// this patch.
    fn tree_for_next(&self, before: &Tree) -> Tree {
        let mut next = self.merged.tree.clone();
        for conflict in &self.merged.conflicts {
            let path = &conflict.path;
            tree::set(&mut next, path, before.get(path).cloned());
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
    /// For patches whose conflicts the user has resolved: the tree after each, by index.
    pub(crate) resolved: &'a BTreeMap<usize, Tree>,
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
    let mut all = Vec::new();
    for index in 0..series_move.series.len() {
        let carried = series_move.carry_patch(index, &before, &changed_dests)?;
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

    /// Carries patch number `index` onto `before`, which is the new base with the earlier patches.
    fn carry_patch(
        &self,
        index: usize,
        before: &Tree,
        changed_dests: &[&TreePath],
    ) -> Result<Carried> {
        let patch = &self.series[index];
        let merged = self.merge_patch(index, before);
        if !merged.conflicts.is_empty() {
            return Ok(Carried::new(Fate::Conflict, patch.clone(), merged));
        }
        if !self.may_affect(index, changed_dests) {
            return Ok(Carried::new(Fate::Unchanged, patch.clone(), merged));
        }
        if merged.tree == *before {
            return Ok(Carried::absorbed(merged));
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

    fn can_stay(&self, patch: &SeriesPatch, before: &Tree, after: &Tree) -> bool {
        let applied = patch.apply_without_fuzz(self.dests, before);
        applied.is_some_and(|applied| applied.tree == *after) && (self.is_shared)(patch.file())
    }

    /// What patch number `index` makes of `before`: the user's resolution, or else a merge.
    fn merge_patch(&self, index: usize, before: &Tree) -> Merged {
        if let Some(resolution) = self.resolved.get(&index) {
            return Merged {
                tree: resolution.clone(),
                ..Merged::default()
            };
        }
        let sides = Sides::across_releases(MarkerLabels {
            ours: self.series[index].entry.file.as_str(),
            base: self.labels.old,
            theirs: self.labels.new,
        });
        merge::trees(self.old.before(index), self.old.after(index), before, sides)
    }

    /// Whether the move may matter to patch number `index`. A patch to charts that stay as they
    /// are is left alone, even if it applies inexactly.
    fn may_affect(&self, index: usize, changed_dests: &[&TreePath]) -> bool {
        // A resolution may have edited any chart.
        if !self.resolved.is_empty() {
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
