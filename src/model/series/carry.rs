//! Carries a series of patches from one upstream to another, by three-way merge and never by fuzz.

use std::collections::BTreeMap;

use serde::Serialize;

use super::SeriesPatch;
use super::build::Build;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::model::merge::{self, Conflict, Merged, Sides};
use crate::model::patch::{self, Dest};

/// What became of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    Unchanged,
    Refreshed,
    PartlyAbsorbed,
    Absorbed,
    Conflict,
    /// An earlier patch is in conflict.
    Waiting,
}

pub(crate) struct Carried {
    pub(crate) fate: Fate,
    /// The patch as it now has to be; `None` if upstream has all of it.
    pub(crate) member: Option<SeriesPatch>,
    pub(crate) merged: Merged,
}

pub(crate) struct SeriesMove<'a> {
    pub(crate) series: &'a [SeriesPatch],
    pub(crate) dests: &'a [Dest],
    /// The series on the old upstream.
    pub(crate) old: &'a Build,
    pub(crate) new_base: &'a Tree,
    /// What to call the old and the new upstream in conflict markers.
    pub(crate) labels: [&'a str; 2],
    /// For patches whose conflicts the user has resolved: the tree after each, by index.
    pub(crate) resolved: &'a BTreeMap<usize, Tree>,
    pub(crate) limits: &'a Limits,
}

impl SeriesMove<'_> {
    /// Carries each patch. After a conflict it goes on as if upstream had won, which is only a forecast.
    pub(crate) fn carry(&self) -> Result<Vec<Carried>> {
        let (mut before, mut carried) = (self.new_base.clone(), Vec::new());
        let moved: Vec<&TreePath> = {
            let changed = tree::differing(&self.old.base, self.new_base);
            self.dests
                .iter()
                .map(|dest| &dest.path)
                .filter(|dest| changed.iter().any(|path| path.is_within(dest)))
                .collect()
        };
        for (index, (member, stage)) in self.series.iter().zip(&self.old.applied).enumerate() {
            let sides = Sides {
                labels: [member.entry.file.as_str(), self.labels[0], self.labels[1]],
                independent: true,
            };
            let merged = match self.resolved.get(&index) {
                Some(tree) => Merged {
                    tree: tree.clone(),
                    ..Merged::default()
                },
                None => merge::trees(self.old.before(index), &stage.tree, &before, sides),
            };
            let mut after = merged.tree.clone();
            let is_bystander = self.resolved.is_empty()
                && !stage
                    .paths()
                    .iter()
                    .any(|path| moved.iter().any(|dest| path.is_within(dest)));
            let (fate, member) = if !merged.conflicts.is_empty() {
                merged.conflicts.iter().for_each(|Conflict { path, .. }| {
                    tree::set(&mut after, path, before.get(path).cloned())
                });
                (Fate::Conflict, Some(member.clone()))
            } else if is_bystander {
                (Fate::Unchanged, Some(member.clone()))
            } else if after == before {
                (Fate::Absorbed, None)
            } else {
                match remake(
                    member,
                    &stage.steps,
                    self.dests,
                    &before,
                    &after,
                    self.limits,
                )? {
                    Some(member) => (
                        if merged.shared {
                            Fate::PartlyAbsorbed
                        } else {
                            Fate::Refreshed
                        },
                        Some(member),
                    ),
                    None => (Fate::Unchanged, Some(member.clone())),
                }
            };
            carried.push(Carried {
                fate,
                member,
                merged,
            });
            before = after;
        }
        Ok(carried)
    }
}

/// `member`, which did `steps`, rewritten to turn `before` into `after` exactly. `None` if it does so already.
pub(crate) fn remake(
    member: &SeriesPatch,
    steps: &[patch::Step],
    dests: &[Dest],
    before: &Tree,
    after: &Tree,
    limits: &Limits,
) -> Result<Option<SeriesPatch>> {
    let text = patch::rewrite(
        &member.patch,
        steps,
        &member.scope(dests),
        before,
        after,
        limits,
    )
    .map_err(|error| error.at(&member.entry.file))?;
    text.map(|text| SeriesPatch::parse(member.entry.clone(), text, limits))
        .transpose()
}
