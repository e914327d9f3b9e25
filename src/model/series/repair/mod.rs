//! Makes a series fit again after git has merged its files without knowing what they mean.
//!
//! Each patch that no longer fits is first [carried](guess) from a state in which it did. That is
//! only a guess at which lines are whose. The vendored files, as the user has resolved them, then
//! have the last word: where they differ from the guess, the patch that wrote those lines follows.

mod guess;
mod message;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use self::guess::{Guess, Guesser};
use super::build::Build;
use super::rebase::{self, BlamedChange, Collision};
use super::{SeriesEntry, SeriesPatch, carry, signed_lines};
use crate::base::error::Result;
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::model::patch::{Applied, AppliedSection, Dest};

/// A patch as git left it.
pub(crate) struct StoredPatch<'a> {
    pub(crate) entry: &'a SeriesEntry,
    pub(crate) text: &'a [u8],
    /// `None` if it has conflict markers, or is malformed in another way.
    pub(crate) parsed: Option<SeriesPatch>,
}

/// The package in a state in which its series applied.
#[derive(Clone, Copy)]
pub(crate) struct EarlierState<'a> {
    pub(crate) series: &'a [SeriesPatch],
    pub(crate) build: &'a Build,
}

pub(crate) struct Repair<'a> {
    pub(crate) stored: &'a [StoredPatch<'a>],
    pub(crate) dests: &'a [Dest],
    pub(crate) base: &'a Tree,
    /// The resolved files of the dests.
    pub(crate) vendored: &'a Tree,
    /// The likeliest first.
    pub(crate) earlier: &'a [EarlierState<'a>],
    pub(crate) limits: &'a Limits,
}

#[derive(Default)]
pub(crate) struct Repaired {
    pub(crate) series: Vec<SeriesPatch>,
    pub(crate) rewritten: BTreeSet<InputPath>,
    /// The patches that are left out, because the base has all of them.
    pub(crate) absorbed: BTreeSet<InputPath>,
    /// The patches that are left out, because the vendored files have none of them.
    pub(crate) undone: BTreeSet<InputPath>,
    /// The patches whose messages were in conflict.
    pub(crate) with_both_messages: BTreeSet<InputPath>,
    /// Whether some patch fits none of the earlier states, so that only its text told its lines.
    pub(crate) lacks_history: bool,
}

impl Repair<'_> {
    /// `None` if there is a patch of which nothing shows what it was for.
    pub(crate) fn run(&self) -> Result<Option<Repaired>> {
        let Some(guesses) = Guesser::new(self).guess_all() else {
            return Ok(None);
        };
        let guessed = Build {
            base: self.base.clone(),
            history: Arc::default(),
            applied: guesses
                .iter()
                .map(|guess| Applied::as_a_whole(guess.tree.clone()))
                .collect(),
        };
        let Some(trees) = self.follow_vendored_files(&guessed, &guesses) else {
            return Ok(None);
        };

        let mut repaired = Repaired::default();
        let mut before = self.base;
        for (index, (guess, after)) in guesses.iter().zip(&trees).enumerate() {
            let file = self.stored[index].entry.file.clone();
            repaired.lacks_history |= guess.lacks_history();
            if after != before {
                let patch = self.patch_between(guess, before, after)?;
                if message::is_in_conflict(self.stored[index].text) {
                    repaired.with_both_messages.insert(file.clone());
                }
                if patch.bytes != self.stored[index].text {
                    repaired.rewritten.insert(file);
                }
                repaired.series.push(patch);
            } else if guess.lacks_history() {
                return Ok(None);
            } else if guessed.before(index) == guessed.after(index) {
                repaired.absorbed.insert(file);
            } else {
                repaired.undone.insert(file);
            }
            before = after;
        }
        Ok(Some(repaired))
    }

    /// The tree after each patch, once the carried ones have taken in the user's resolutions.
    fn follow_vendored_files(&self, guessed: &Build, guesses: &[Guess]) -> Option<Vec<Tree>> {
        let mut carried = Vec::new();
        for (index, guess) in guesses.iter().enumerate() {
            if guess.is_carried() {
                let mut paths = tree::differing(guessed.before(index), guessed.after(index));
                let named = guess.sections.iter().map(AppliedSection::path);
                paths.extend(named.cloned());
                carried.push(CarriedPatch::new(index, self.stored[index].text, paths));
            }
        }
        let paths = tree::differing(guessed.tree(), self.vendored);
        let mut blamed = rebase::blame(guessed, self.vendored, &paths);
        blamed.reassign(|change| owner_of(change, &carried));
        // No edit has to pass the last patch, so each file can collide only so often.
        for _ in 0..=guesses.len() * paths.len() {
            match rebase::fold(guessed, |index| blamed.up_to(index)) {
                Ok(trees) => return Some(trees),
                Err(Collision { patch, path }) => blamed.move_up_to(&path, patch),
            }
        }
        None
    }

    fn patch_between(&self, guess: &Guess, before: &Tree, after: &Tree) -> Result<SeriesPatch> {
        let patch = &guess.patch;
        let applied = patch.apply_without_fuzz(self.dests, before);
        if applied.is_some_and(|applied| applied.tree == *after) {
            return Ok(patch.clone());
        }
        let remade = carry::remake(
            patch,
            &guess.sections,
            self.dests,
            before,
            after,
            self.limits,
        )?;
        Ok(remade.unwrap_or_else(|| patch.clone()))
    }
}

/// The lines that the text of a carried patch adds and removes, on either side of a conflict.
struct CarriedPatch<'a> {
    index: usize,
    /// The files that it changes.
    paths: BTreeSet<TreePath>,
    added: HashSet<&'a [u8]>,
    removed: HashSet<&'a [u8]>,
}

impl<'a> CarriedPatch<'a> {
    fn new(index: usize, text: &'a [u8], paths: BTreeSet<TreePath>) -> CarriedPatch<'a> {
        CarriedPatch {
            index,
            paths,
            added: signed_lines(text, b'+'),
            removed: signed_lines(text, b'-'),
        }
    }

    fn holds(&self, change: &BlamedChange<'_>) -> bool {
        let (own, lines) = if change.added.is_empty() {
            (&self.removed, change.removed)
        } else {
            (&self.added, change.added)
        };
        let has_all = lines.iter().all(|line| own.contains(text::chomp(line)));
        has_all && !lines.is_empty() && self.paths.contains(change.path)
    }
}

/// The patch that takes in `change`. One that has nothing to do with the `carried` patches is an
/// ordinary hand edit, and goes to none here.
fn owner_of(change: &BlamedChange<'_>, carried: &[CarriedPatch<'_>]) -> Option<usize> {
    let is_carried = |index: &usize| carried.iter().any(|patch| patch.index == *index);
    let by_text = carried.iter().rfind(|patch| patch.holds(change));
    if let Some(patch) = by_text {
        return change.owner.max(Some(patch.index));
    }
    let nearby = change
        .nearby_owners
        .iter()
        .copied()
        .filter(is_carried)
        .max()?;
    change.owner.or(Some(nearby))
}
