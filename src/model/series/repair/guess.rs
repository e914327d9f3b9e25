//! Guesses what each patch of a merged series is to do, from the states in which it applied.

use std::collections::HashSet;

use super::{EarlierState, Repair, StoredPatch};
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::model::merge::{self, MarkerLabels, Sides};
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
        if let Some(applied) = patch.apply_without_fuzz(dests, &self.tree) {
            return Some(Guess::new(Ground::Applies, patch, applied));
        }
        for (state, replay) in self.repair.earlier.iter().zip(&self.replays) {
            let own_place = index_in(state, stored).map(|index| state.build.before(index));
            for before in own_place.into_iter().chain([replay]) {
                if let Some(applied) = patch.apply_without_fuzz(dests, before) {
                    return Some(self.carry(patch, before, applied));
                }
            }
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
        // Git has merged the messages, unless they are in conflict too.
        let shared_header = |side: &Guess| {
            let header = side.patch.patch.header();
            stored.text.starts_with(header).then_some(header.len())
        };
        let kept = sides.into_iter().rev().max_by_key(shared_header)?;
        Some(Guess { tree, ..kept })
    }

    /// Whether rebuilding `stored` from `sides` and the vendored files loses none of its lines.
    /// Git can spoil a patch's counts without marking a conflict, but so can a person.
    fn is_explained_by(&self, sides: &[Guess], stored: &StoredPatch<'_>) -> bool {
        let of_sides = sides
            .iter()
            .flat_map(|side| signed_lines(&side.patch.bytes, b'+'));
        text::merge_marker(stored.text).is_some()
            || signed_lines(stored.text, b'+').is_subset(&of_sides.collect())
            || self.vendored_files_have_added_lines(stored.text)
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

fn index_in(state: &EarlierState<'_>, stored: &StoredPatch<'_>) -> Option<usize> {
    let mut entries = state.series.iter().map(|patch| &patch.entry);
    entries.position(|entry| entry.file == stored.entry.file && entry.chart == stored.entry.chart)
}

/// `theirs`, with the change from `base` to `ours`, which wins where they collide.
fn merged(base: &Tree, ours: &Tree, theirs: &Tree) -> Tree {
    let sides = Sides::across_releases(MarkerLabels::GENERIC);
    merge::trees(base, ours, theirs, sides).favouring_ours()
}
