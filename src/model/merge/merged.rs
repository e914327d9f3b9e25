//! The result of merging two trees, as it is put together and as a person then settles it.

use super::Sides;
use super::author::MergeSide;
use super::conflict::{Conflict, ConflictChoices, ConflictKind, ConflictReason};
use super::doubt::{Doubt, DoubtKind};
use super::file::{self, FileMerge, FileVersions};
use super::guards::{self, FileObjection, MergedTrees};
use super::markers::unmarked_versions;
use super::merged_text::MergedText;
use super::versions::Versions;
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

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

/// A file that our change followed to a new path.
#[derive(Debug)]
pub(crate) struct Rename {
    pub(crate) from: TreePath,
    pub(crate) to: TreePath,
}

impl Merged {
    /// The tree, with our side of each conflict.
    pub(crate) fn favouring_ours(self) -> Tree {
        self.won_by(MergeSide::Ours)
    }

    fn won_by(&self, side: MergeSide) -> Tree {
        let mut won = self.tree.clone();
        for conflict in &self.conflicts {
            let path = &conflict.path;
            let marked = self.tree.get(path).and_then(Entry::known);
            let file = match (conflict.kind, marked) {
                (ConflictKind::Lines, Some(file)) => {
                    let versions = unmarked_versions(file.bytes(), conflict.marker_length);
                    versions.map(|both| Entry::new(side.of(both.ours, both.theirs), file.mode))
                }
                _ => side
                    .of(&conflict.choices.ours, &conflict.choices.theirs)
                    .clone(),
            };
            tree::set(&mut won, path, file);
        }
        won
    }

    /// Whether a person has to choose between two sides in the file `path`.
    pub(crate) fn has_sides_in(&self, path: &TreePath) -> bool {
        let mut here = self.conflicts.iter().filter(|found| found.path == *path);
        here.any(|conflict| conflict.kind != ConflictKind::Unmarked)
    }

    /// Makes a conflict of each doubt. `theirs` is the tree that was merged onto.
    pub(crate) fn stop_at_doubts(&mut self, theirs: &Tree) {
        for Doubt {
            path, line, why, ..
        } in std::mem::take(&mut self.doubts)
        {
            let choices = ConflictChoices::between(&self.tree, theirs, &path);
            self.conflicts
                .push(Conflict::unmarked(&path, line, why, choices));
        }
    }

    /// Makes a warning of each conflict that has no sides to choose from.
    pub(crate) fn accept_unmarked(&mut self) {
        let is_unmarked = |conflict: &mut Conflict| conflict.kind == ConflictKind::Unmarked;
        for conflict in self.conflicts.extract_if(.., is_unmarked) {
            self.doubts.push(Doubt {
                kind: DoubtKind::Accepted,
                path: conflict.path,
                line: conflict.line,
                why: conflict.why,
            });
        }
    }

    /// This merge of `sides`, once a person has made `resolution` of it. Its warnings stand, apart
    /// from those about a file from which they have taken the patch's changes.
    pub(crate) fn resolved_as(mut self, resolution: &Tree, sides: Versions<&Tree>) -> Merged {
        let edited = tree::differing(&self.tree, resolution);
        self.tree = resolution.clone();
        self.accept_unmarked();
        self.conflicts.clear();
        self.shared = false;
        let is_given_up = |path: &TreePath| {
            edited.contains(path) && resolution.get(path) == sides.theirs.get(path)
        };
        self.doubts.retain(|doubt| !is_given_up(&doubt.path));
        for doubt in &mut self.doubts {
            if edited.contains(&doubt.path) {
                doubt.line = None;
            }
        }
        // An edit may have brought faults of its own.
        self.conflicts = malformed(sides, resolution);
        self.conflicts.retain(|found| edited.contains(&found.path));
        self.accept_unmarked();
        self
    }

    /// Merges one file, and puts the result at `path`. Returns the objections to its lines.
    pub(super) fn merge_file(
        &mut self,
        path: &TreePath,
        versions: FileVersions<'_>,
        sides: Sides<'_>,
    ) -> Vec<FileObjection> {
        match file::merge(path, versions, sides) {
            FileMerge::Shared => {
                self.shared = true;
                tree::set(&mut self.tree, path, versions.ours.cloned());
            }
            FileMerge::Taken(entry) => tree::set(&mut self.tree, path, entry),
            FileMerge::Text {
                text,
                mode,
                marker_length,
            } => return self.add_text(path, text, mode, marker_length),
            FileMerge::Conflict(reason) => {
                let FileVersions { ours, theirs, .. } = versions;
                let conflict = Conflict::whole_file(path, &reason, ours, theirs);
                self.conflicts.push(conflict);
                tree::set(&mut self.tree, path, ours.or(theirs).cloned());
            }
        }
        Vec::new()
    }

    fn add_text(
        &mut self,
        path: &TreePath,
        text: MergedText,
        mode: Mode,
        marker_length: usize,
    ) -> Vec<FileObjection> {
        self.shared |= text.shared;
        for doubt in &text.doubts {
            self.doubts.push(Doubt::new(path, doubt));
        }
        for marked in &text.conflicts {
            self.conflicts
                .push(Conflict::marked(path, marked, marker_length));
        }
        self.tree.insert(path.clone(), Entry::new(text.bytes, mode));
        let objections = text.objections.into_iter().map(|at| FileObjection {
            path: path.clone(),
            at,
        });
        objections.collect()
    }

    /// Makes a conflict of each of `objections`, and of those that the guards raise.
    pub(super) fn guard(&mut self, sides: Versions<&Tree>, mut objections: Vec<FileObjection>) {
        let base = &self.with_renames(sides.base);
        let ours = &self.with_renames(sides.ours);
        let sides = Versions {
            base,
            ours,
            ..sides
        };
        let trees = MergedTrees {
            sides,
            merged: &self.tree,
        };
        objections.extend(self.malformed_either_way(sides));
        objections.extend(guards::moved_removals(trees));
        // Conflict markers would count as a change to an object.
        let mut confused = guards::confused_objects(trees);
        confused.retain(|found| self.conflicts.iter().all(|it| it.path != found.path));
        confused.retain(|found| objections.iter().all(|it| it.path != found.path));
        objections.append(&mut confused);
        for found in objections {
            self.conflicts.push(conflict_for(found, trees));
        }
    }

    /// `tree`, with its files where upstream has moved them.
    fn with_renames(&self, tree: &Tree) -> Tree {
        let mut moved = tree.clone();
        for Rename { from, to } in &self.renames {
            let file = moved.remove(from);
            tree::set(&mut moved, to, file);
        }
        moved
    }

    /// The files that are malformed whichever side wins the conflicts.
    fn malformed_either_way(&self, sides: Versions<&Tree>) -> Vec<FileObjection> {
        let malformed_if = |winner| {
            let merged = &self.won_by(winner);
            guards::malformed(MergedTrees { sides, merged })
        };
        let mut found = malformed_if(MergeSide::Ours);
        if !found.is_empty() && !self.conflicts.is_empty() {
            let others = malformed_if(MergeSide::Theirs);
            found.retain(|one| others.iter().any(|other| other.path == one.path));
        }
        found
    }

    /// One side may have a file where the other has a folder, and no tree can hold both.
    pub(super) fn remove_if_obstructed(&mut self, path: &TreePath) {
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

/// What Helm could not read in `resolution`, which was made from a merge of `sides`.
pub(crate) fn malformed(sides: Versions<&Tree>, resolution: &Tree) -> Vec<Conflict> {
    let trees = MergedTrees {
        sides,
        merged: resolution,
    };
    let objections = guards::malformed(trees).into_iter();
    objections.map(|found| conflict_for(found, trees)).collect()
}

fn conflict_for(found: FileObjection, trees: MergedTrees<'_>) -> Conflict {
    let choices = ConflictChoices::between(trees.merged, trees.sides.theirs, &found.path);
    let why = found.at.objection.to_string();
    Conflict::unmarked(&found.path, Some(found.at.line), why, choices)
}
