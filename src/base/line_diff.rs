//! The line edits between two texts, from imara-diff, whose heuristics keep any input fast.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// The `old` lines become the `new` lines. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

/// The edits from `old` to `new`, in order and with at least one unchanged line between them.
pub(crate) fn between(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let input = intern(old, new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    // Where an edit could lie in several places, choose by indentation, as git does.
    diff.postprocess_lines(&input);
    edits(&diff)
}

/// The same for any two lists.
pub(crate) fn between_items<T: Copy + Default + Eq + Hash>(old: &[T], new: &[T]) -> Vec<Edit> {
    edits(&Diff::compute(Algorithm::Myers, &intern(old, new)))
}

fn intern<T: Copy + Default + Eq + Hash>(old: &[T], new: &[T]) -> InternedInput<T> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    input
}

fn edits(diff: &Diff) -> Vec<Edit> {
    diff.hunks()
        .map(|hunk| Edit {
            old: widen(hunk.before),
            new: widen(hunk.after),
        })
        .collect()
}

fn widen(range: Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
