//! The message of a patch that git has merged: all that comes before its first file.

use crate::base::{line_diff, text};

/// How the part for a file starts, in each format of patch.
const FILE_STARTS: [&[u8]; 4] = [b"diff -", b"--- ", b"Index: ", b"*** "];

/// The message in `stored`, which need not be well-formed.
fn stored_message(stored: &[u8]) -> Vec<u8> {
    let mut lines = text::lines(stored);
    let starts_file = |line: &&[u8]| FILE_STARTS.iter().any(|start| line.starts_with(start));
    lines.truncate(lines.iter().position(starts_file).unwrap_or(lines.len()));
    // A conflict that opens here is about the files.
    lines.pop_if(|line| text::merge_marker(line).is_some());
    lines.concat()
}

pub(super) fn is_in_conflict(stored: &[u8]) -> bool {
    text::merge_marker(&stored_message(stored)).is_some()
}

/// The message as git has merged it into `stored`. If that is in conflict, it has the lines of all
/// the `sides`.
pub(super) fn merged(stored: &[u8], sides: &[&[u8]]) -> Vec<u8> {
    if !is_in_conflict(stored) {
        return stored_message(stored);
    }
    let mut all = Vec::new();
    for side in sides {
        let lines = text::lines(side);
        for edit in line_diff::between(&all, &lines).into_iter().rev() {
            let end = edit.old.end;
            all.splice(end..end, lines[edit.new].iter().copied());
        }
    }
    all.concat()
}
