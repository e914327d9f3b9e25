//! Guesses what each patch of a merged series is to do, from the states in which it applied.

use std::collections::HashSet;

use super::{EarlierState, Repair, StoredPatch, message};
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{line_diff, text};
use crate::model::merge::{self, Sides};
use crate::model::patch::{Applied, AppliedSection};
use crate::model::series::{SeriesPatch, signed_lines};

/// A conflict has two sides.
const SIDES: usize = 2;

pub(super) struct Guess {
    /// The tree after the patch.
    pub(super) tree: Tree,
    /// The version of the patch whose message and style are kept.
    pub(super) patch: SeriesPatch,
    /// What its sections did, where it applied.
    pub(super) sections: Vec<AppliedSection>,
    ground: Ground,
}

/// What a guess rests on.
#[derive(Clone, Copy, PartialEq)]
enum Ground {
    /// The patch applies as it is.
    Applies,
    /// It was carried from where it applied.
    History,
    /// It applies nowhere, but the vendored files have the lines that it adds.
    Text,
}

impl Guess {
    pub(super) fn is_carried(&self) -> bool {
        self.ground != Ground::Applies
    }

    pub(super) fn lacks_history(&self) -> bool {
        self.ground == Ground::Text
    }

    fn new(ground: Ground, patch: &SeriesPatch, applied: Applied) -> Guess {
        Guess {
            tree: applied.tree,
            patch: patch.clone(),
            sections: applied.sections,
            ground,
        }
    }
}

pub(super) struct Guesser<'a> {
    repair: &'a Repair<'a>,
    /// The base, with the patches guessed so far.
    tree: Tree,
    /// For each earlier state: its base, with as many of those patches as apply to it.
    replays: Vec<Tree>,
}

impl<'a> Guesser<'a> {
    pub(super) fn new(repair: &'a Repair<'a>) -> Guesser<'a> {
        let bases = repair.earlier.iter().map(|state| state.build.base.clone());
        Guesser {
            repair,
            tree: repair.base.clone(),
            replays: bases.collect(),
        }
    }

    pub(super) fn guess_all(mut self) -> Option<Vec<Guess>> {
        let mut guesses = Vec::new();
        for stored in self.repair.stored {
            let guess = match &stored.parsed {
                Some(patch) => self.guess_whole(patch, stored)?,
                None => self.guess_from_sides(stored)?,
            };
            self.tree = guess.tree.clone();
            self.replay(stored);
            guesses.push(guess);
        }
        Some(guesses)
    }

    fn guess_whole(&self, patch: &SeriesPatch, stored: &StoredPatch<'_>) -> Option<Guess> {
        let dests = self.repair.dests;
        let mut carried = self.carried_from_history(patch, stored);
        if let Some(applied) = patch.apply_without_fuzz(dests, &self.tree) {
            // A hunk may fit a block that only looks like its own.
            let as_it_is = Guess::new(Ground::Applies, patch, applied);
            let closer = carried.find(|guess| self.is_closer(&guess.tree, &as_it_is.tree));
            return closer.or(Some(as_it_is));
        }
        if let Some(guess) = carried.next() {
            return Some(guess);
        }
        if let Some(applied) = patch.try_on(dests, &self.tree) {
            return Some(Guess::new(Ground::Applies, patch, applied));
        }
        if !self.vendored_files_have_added_lines(stored.text) {
            return None;
        }
        // With no content to fit, it applies, and so tells which files it means.
        let outline = tree::from_hashes(&tree::hashes(&self.tree));
        Some(Guess {
            tree: self.tree.clone(),
            ..Guess::new(Ground::Text, patch, patch.try_on(dests, &outline)?)
        })
    }

    /// `patch`, carried from each earlier state to which it applies.
    fn carried_from_history(
        &self,
        patch: &SeriesPatch,
        stored: &StoredPatch<'_>,
    ) -> impl Iterator<Item = Guess> {
        let states = self.repair.earlier.iter().zip(&self.replays);
        states.filter_map(move |(state, replay)| {
            let dests = self.repair.dests;
            let index = index_in(state, stored);
            let own_place = index.map(|index| state.build.before(index));
            for before in own_place.into_iter().chain([replay]) {
                if let Some(applied) = patch.apply_without_fuzz(dests, before) {
                    return Some(self.carry(patch, before, applied));
                }
            }
            // That state may have a chart that has since been removed.
            let index = index.filter(|index| state.series[*index].bytes == patch.bytes)?;
            let applied = state.build.applied[index].clone();
            let has_fuzz = applied.placements().any(|placement| placement.fuzz > 0);
            (!has_fuzz).then(|| self.carry(patch, state.build.before(index), applied))
        })
    }

    /// Whether `tree` differs from the vendored files in fewer lines than `other` does.
    fn is_closer(&self, tree: &Tree, other: &Tree) -> bool {
        let paths = tree::differing(tree, other);
        let distance = |tree: &Tree| -> usize {
            let each = paths
                .iter()
                .map(|path| lines_apart(tree, self.repair.vendored, path));
            each.sum()
        };
        distance(tree) < distance(other)
    }

    /// Makes the changes of both sides of a conflict. What one of them had removed from the patch
    /// is not in the vendored files, and so goes again.
    fn guess_from_sides(&self, stored: &StoredPatch<'_>) -> Option<Guess> {
        let mut sides: Vec<Guess> = Vec::new();
        for state in self.repair.earlier {
            let Some(index) = index_in(state, stored) else {
                continue;
            };
            let patch = SeriesPatch {
                entry: stored.entry.clone(),
                ..state.series[index].clone()
            };
            if sides.len() < SIDES && sides.iter().all(|side| side.patch.bytes != patch.bytes) {
                let applied = state.build.applied[index].clone();
                sides.push(self.carry(&patch, state.build.before(index), applied));
            }
        }
        if !self.is_explained_by(&sides, stored) {
            return None;
        }
        let mut tree = self.tree.clone();
        for side in sides.iter().rev() {
            tree = merged(&self.tree, &side.tree, &tree);
        }
        let headers: Vec<&[u8]> = sides.iter().map(|side| side.patch.patch.header()).collect();
        let mut bytes = message::merged(stored.text, &headers);
        let first = sides.into_iter().next()?;
        bytes.extend(&first.patch.bytes[first.patch.patch.header().len()..]);
        let patch = SeriesPatch::parse(stored.entry.clone(), bytes, self.repair.limits).ok()?;
        Some(Guess {
            tree,
            patch,
            ..first
        })
    }

    /// Whether rebuilding `stored` from `sides` and the vendored files loses none of its lines.
    /// Git can spoil a patch's counts without marking a conflict, but so can a person.
    fn is_explained_by(&self, sides: &[Guess], stored: &StoredPatch<'_>) -> bool {
        let sides_have_all = |sign| {
            let of_sides = sides
                .iter()
                .flat_map(|side| signed_lines(&side.patch.bytes, sign));
            signed_lines(stored.text, sign).is_subset(&of_sides.collect())
        };
        let keeps_additions =
            sides_have_all(b'+') || self.vendored_files_have_added_lines(stored.text);
        text::merge_marker(stored.text).is_some() || (keeps_additions && sides_have_all(b'-'))
    }

    /// Makes here the change that `patch`, which gave `applied`, made to `before`.
    fn carry(&self, patch: &SeriesPatch, before: &Tree, applied: Applied) -> Guess {
        Guess {
            tree: merged(before, &applied.tree, &self.tree),
            ..Guess::new(Ground::History, patch, applied)
        }
    }

    fn replay(&mut self, stored: &StoredPatch<'_>) {
        let dests = self.repair.dests;
        for (state, replay) in self.repair.earlier.iter().zip(&mut self.replays) {
            let own = index_in(state, stored).map(|index| &state.series[index]);
            let as_stored = stored.parsed.as_ref();
            let applied = as_stored
                .and_then(|patch| patch.apply_without_fuzz(dests, replay))
                .or_else(|| own?.try_on(dests, replay));
            if let Some(applied) = applied {
                *replay = applied.tree;
            }
        }
    }

    fn vendored_files_have_added_lines(&self, patch: &[u8]) -> bool {
        let files = self
            .repair
            .vendored
            .values()
            .filter_map(|file| file.known());
        let lines = files.flat_map(|file| text::lines(file.bytes()));
        let present: HashSet<&[u8]> = lines.map(text::chomp).collect();
        signed_lines(patch, b'+').is_subset(&present)
    }
}

/// How many lines are in only one of the two trees' files at `path`.
fn lines_apart(tree: &Tree, other: &Tree, path: &TreePath) -> usize {
    let [lines, other_lines] = [tree, other].map(|tree| {
        let file = tree.get(path).and_then(Entry::known);
        file.map(|file| text::lines(file.bytes()))
            .unwrap_or_default()
    });
    let edits = line_diff::between(&lines, &other_lines);
    edits
        .iter()
        .map(|edit| edit.old.len() + edit.new.len())
        .sum()
}

fn index_in(state: &EarlierState<'_>, stored: &StoredPatch<'_>) -> Option<usize> {
    let mut entries = state.series.iter().map(|patch| &patch.entry);
    entries.position(|entry| entry.file == stored.entry.file && entry.chart == stored.entry.chart)
}

/// `theirs`, with the change from `base` to `ours`, which wins where they collide.
fn merged(base: &Tree, ours: &Tree, theirs: &Tree) -> Tree {
    merge::trees(base, ours, theirs, Sides::DIVERGED).favouring_ours()
}
