//! Three-way merges of trees: carries the change from `base` to `ours` onto `theirs`.
//!
//! A merge never fails; conflicts are part of its result. This module pairs up the files, with the
//! help of `renames`, and `file` decides how each one can be merged. Text is merged by `lines`, and
//! plain YAML by `keys` where that fails. Last, the `guards` hold the result against the chart.

mod author;
mod branches;
mod bundle;
mod conflict;
mod defines;
mod describe;
mod displaced;
mod documents;
mod doubt;
mod file;
mod guards;
mod keys;
mod lines;
mod markers;
mod merged;
mod merged_text;
mod objection;
mod outline;
mod regions;
mod renames;
mod repeats;
mod stale;
mod versions;

pub(crate) use self::author::MergeSide;
pub(crate) use self::conflict::{Conflict, ConflictChoices, ConflictKind};
pub(crate) use self::doubt::{Doubt, DoubtKind};
use self::file::FileVersions;
pub(crate) use self::markers::{LoneSeparator, marker_line, unmarked_versions};
pub(crate) use self::merged::{Merged, Rename, malformed};
use self::renames::Renames;
pub(crate) use self::stale::VersionMoves;
pub(crate) use self::versions::Versions;
use crate::base::tree::{self, Tree};

/// How the markers that an upgrade writes start their labels for its two releases.
pub(crate) const OLD_UPSTREAM: &str = "old upstream ";
pub(crate) const NEW_UPSTREAM: &str = "new upstream ";

/// What conflict markers call each version.
#[derive(Clone, Copy)]
pub(crate) struct MarkerLabels<'a> {
    pub(crate) ours: &'a str,
    pub(crate) base: &'a str,
    pub(crate) theirs: &'a str,
}

impl MarkerLabels<'_> {
    /// For merges whose sides need no names of their own.
    pub(crate) const GENERIC: MarkerLabels<'static> = MarkerLabels {
        ours: "ours",
        base: "base",
        theirs: "theirs",
    };
}

/// Who the two sides are.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    labels: MarkerLabels<'a>,
    relation: Relation,
}

/// Where `theirs` comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    /// The same series as our change.
    SameSeries,
    /// Work by people who never saw our change. They may have moved files, or made the same change
    /// in their own way, so renames are followed and repeats are conflicts.
    Diverged,
    /// Another release of the chart. Beyond the above, the merge goes by the chart's structure, and
    /// may decide for the patch. The caller has to show its doubts.
    AcrossReleases,
}

impl<'a> Sides<'a> {
    /// For moving a change between the patches of one series.
    pub(crate) const OWN: Sides<'static> = Sides {
        labels: MarkerLabels::GENERIC,
        relation: Relation::SameSeries,
    };

    /// For joining a change with one that came from another branch.
    pub(crate) const DIVERGED: Sides<'static> = Sides {
        labels: MarkerLabels::GENERIC,
        relation: Relation::Diverged,
    };

    /// For carrying a patch to another release.
    pub(crate) const fn across_releases(labels: MarkerLabels<'a>) -> Sides<'a> {
        Sides {
            labels,
            relation: Relation::AcrossReleases,
        }
    }
}

/// Makes in `theirs` the change that leads from `base` to `ours`.
pub(crate) fn trees(base: &Tree, ours: &Tree, theirs: &Tree, sides: Sides<'_>) -> Merged {
    let changed = tree::differing(base, ours);
    let renames = if sides.relation == Relation::SameSeries {
        Renames::default()
    } else {
        Renames::find(base, ours, theirs, &changed)
    };
    let mut merged = Merged {
        tree: theirs.clone(),
        ..Merged::default()
    };
    let mut objections = Vec::new();
    for path in &changed {
        if renames.is_moved_by_us(path) {
            // Their edits are merged when the loop comes to the file's new path.
            merged.tree.remove(path);
            continue;
        }
        let base_path = renames.our_old_path(path).unwrap_or(path);
        let their_path = renames.their_new_path(path);
        if let Some(their_path) = their_path {
            merged.renames.push(Rename {
                from: path.clone(),
                to: their_path.clone(),
            });
        }
        let versions = FileVersions {
            base: base.get(base_path),
            ours: ours.get(path),
            theirs: theirs.get(their_path.unwrap_or(base_path)),
        };
        objections.extend(merged.merge_file(their_path.unwrap_or(path), versions, sides));
    }
    for path in &changed {
        merged.remove_if_obstructed(path);
    }
    if sides.relation == Relation::AcrossReleases {
        merged.guard(Versions { base, ours, theirs }, objections);
    }
    merged
}

#[cfg(test)]
mod tests;
