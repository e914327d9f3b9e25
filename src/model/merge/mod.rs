//! Three-way merges of trees: carries the change from `base` to `ours` onto `theirs`.
//!
//! A merge never fails; conflicts are part of its result. It has three levels. This module pairs
//! up the files, with the help of `renames`; `file` decides how each one can be merged; and
//! `lines` merges text.

mod author;
mod conflict;
mod file;
mod lines;
mod markers;
mod outline;
mod regions;
mod renames;
mod repeats;

use self::conflict::ConflictReason;
pub(crate) use self::conflict::{Conflict, ConflictChoices, ConflictKind};
use self::file::{FileMerge, FileVersions};
use self::lines::TextMerge;
pub(crate) use self::markers::{LoneSeparator, marker_line};
use self::renames::Renames;
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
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
    /// Another release, written by people who never saw our change. It may have moved files, or
    /// made the same change in its own way, so renames are followed and repeats are conflicts.
    AcrossReleases,
}

impl<'a> Sides<'a> {
    /// For moving a change between the patches of one series.
    pub(crate) const OWN: Sides<'static> = Sides {
        labels: MarkerLabels::GENERIC,
        relation: Relation::SameSeries,
    };

    /// For carrying a patch to another release.
    pub(crate) const fn across_releases(labels: MarkerLabels<'a>) -> Sides<'a> {
        Sides {
            labels,
            relation: Relation::AcrossReleases,
        }
    }
}

/// The result of a merge.
#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// Where there is a conflict, it has the file with markers, or else our file.
    pub(crate) tree: Tree,
    pub(crate) conflicts: Vec<Conflict>,
    pub(crate) doubts: Vec<Doubt>,
    /// Whether `theirs` already had some of our change.
    pub(crate) shared: bool,
    pub(crate) renames: Vec<Rename>,
}

/// A place where both sides' edits were kept, but should be read.
#[derive(Debug)]
pub(crate) struct Doubt {
    pub(crate) path: TreePath,
    pub(crate) line: usize,
    pub(crate) why: String,
}

/// A file that our change followed to a new path.
#[derive(Debug)]
pub(crate) struct Rename {
    pub(crate) from: TreePath,
    pub(crate) to: TreePath,
}

/// Makes in `theirs` the change that leads from `base` to `ours`.
pub(crate) fn trees(base: &Tree, ours: &Tree, theirs: &Tree, sides: Sides<'_>) -> Merged {
    let changed = tree::differing(base, ours);
    let renames = if sides.relation == Relation::AcrossReleases {
        Renames::find(base, ours, theirs, &changed)
    } else {
        Renames::default()
    };
    let mut merged = Merged {
        tree: theirs.clone(),
        ..Merged::default()
    };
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
        merged.merge_file(their_path.unwrap_or(path), versions, sides);
    }
    for path in &changed {
        merged.remove_if_obstructed(path);
    }
    merged
}

impl Merged {
    /// The tree, with our side of each conflict.
    pub(crate) fn favouring_ours(mut self) -> Tree {
        for conflict in self.conflicts {
            let path = &conflict.path;
            let marked = self.tree.get(path).and_then(Entry::known);
            let ours = match (conflict.kind, marked) {
                (ConflictKind::Lines, Some(file)) => {
                    let bytes = markers::our_side(file.bytes(), conflict.marker_length);
                    Some(Entry::new(bytes, file.mode))
                }
                _ => conflict.choices.ours,
            };
            tree::set(&mut self.tree, path, ours);
        }
        self.tree
    }

    /// Merges one file, and puts the result at `path`.
    fn merge_file(&mut self, path: &TreePath, versions: FileVersions<'_>, sides: Sides<'_>) {
        match file::merge(versions, sides) {
            FileMerge::Shared => {
                self.shared = true;
                tree::set(&mut self.tree, path, versions.ours.cloned());
            }
            FileMerge::Taken(entry) => tree::set(&mut self.tree, path, entry),
            FileMerge::Text { text, mode } => self.add_text(path, text, mode),
            FileMerge::Conflict(reason) => {
                let FileVersions { ours, theirs, .. } = versions;
                let conflict = Conflict::whole_file(path, &reason, ours, theirs);
                self.conflicts.push(conflict);
                tree::set(&mut self.tree, path, ours.or(theirs).cloned());
            }
        }
    }

    fn add_text(&mut self, path: &TreePath, text: TextMerge, mode: Mode) {
        self.shared |= text.shared;
        for doubt in text.doubts {
            self.doubts.push(Doubt {
                path: path.clone(),
                line: doubt.line,
                why: doubt.reason.to_string(),
            });
        }
        for marked in &text.conflicts {
            let conflict = Conflict::marked(path, marked, text.marker_length);
            self.conflicts.push(conflict);
        }
        self.tree.insert(path.clone(), Entry::new(text.bytes, mode));
    }

    /// One side may have a file where the other has a folder, and no tree can hold both.
    fn remove_if_obstructed(&mut self, path: &TreePath) {
        if !self.tree.contains_key(path) {
            return;
        }
        let Some(obstacle) = tree::obstacle(&self.tree, path) else {
            return;
        };
        let reason = ConflictReason::Obstructed(obstacle.clone());
        self.tree.remove(path);
        let conflict = Conflict::whole_file(path, &reason, None, None);
        self.conflicts.push(conflict);
    }
}

#[cfg(test)]
mod tests;
