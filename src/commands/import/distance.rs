//! How far a vendored tree is from an expected one.

use crate::base::file::Entry;
use crate::base::tree::{self, Tree};
use crate::base::{line_diff, text};

/// The lines that differ, and one more for each file that does, so that a mode counts too. A line
/// that differs in more than its indentation counts twice, as some tools indent all lines anew.
pub(super) fn between(expected: &Tree, vendored: &Tree) -> usize {
    let mut distance = 0;
    for path in tree::differing(expected, vendored) {
        let old = lines_of(expected.get(&path));
        let new = lines_of(vendored.get(&path));
        distance +=
            1 + differing_lines(&old, &new) + differing_lines(&trimmed(&old), &trimmed(&new));
    }
    distance
}

/// Whether the smaller of two trees, which are `distance` apart, has little of the other.
pub(super) fn are_unrelated(one: &Tree, other: &Tree, distance: usize) -> bool {
    const LEAST_SHARE: usize = 4;
    let sizes = [one, other].map(|tree| between(&Tree::new(), tree));
    let shared = (sizes[0] + sizes[1]).saturating_sub(distance) / 2;
    shared * LEAST_SHARE < sizes[0].min(sizes[1])
}

/// Unknown content can match no line of the other side, just as a missing file cannot.
fn lines_of(entry: Option<&Entry>) -> Vec<&[u8]> {
    let file = entry.and_then(Entry::known);
    file.map(|file| text::lines(file.bytes()))
        .unwrap_or_default()
}

fn trimmed<'t>(lines: &[&'t [u8]]) -> Vec<&'t [u8]> {
    lines.iter().map(|line| line.trim_ascii()).collect()
}

fn differing_lines(old: &[&[u8]], new: &[&[u8]]) -> usize {
    let edits = line_diff::between(old, new).into_iter();
    edits.map(|edit| edit.old.len() + edit.new.len()).sum()
}
