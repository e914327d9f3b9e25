//! Writes the unified hunks between two texts.
//!
//! diffy 0.5 formats only hunks that it found or parsed itself, and its diff will not do. It is
//! Myers' algorithm with no shortcuts, which takes seconds for a file of 20,000 lines that all
//! change, where imara-diff takes milliseconds. It also puts some changes at other lines, so
//! patches that are written again would change for no reason.

use std::ops::Range;

use crate::base::line_diff::{self, Edit};
use crate::base::text;

/// How many unchanged lines stand before and after a change.
const CONTEXT: usize = 3;

pub(super) struct TextDiff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    edits: Vec<Edit>,
}

impl<'a> TextDiff<'a> {
    pub(super) fn between(old: &'a [u8], new: &'a [u8]) -> TextDiff<'a> {
        let old = text::lines(old);
        let new = text::lines(new);
        let edits = line_diff::between(&old, &new);
        TextDiff { old, new, edits }
    }

    /// The number of the first line of the new text that differs, or of the line nearest to that.
    pub(super) fn first_changed_line(&self) -> usize {
        let index = self.edits.first().map_or(0, |edit| edit.new.start);
        (index + 1).min(self.new.len()).max(1)
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let share_context = |edit: &Edit, next: &Edit| next.old.start - edit.old.end <= 2 * CONTEXT;
        for edits in self.edits.chunk_by(share_context) {
            self.write_hunk(out, edits);
        }
    }

    fn write_hunk(&self, out: &mut Vec<u8>, edits: &[Edit]) {
        let first = &edits[0];
        let last = &edits[edits.len() - 1];
        let leading = first.old.start.min(CONTEXT);
        let trailing = (self.old.len() - last.old.end).min(CONTEXT);
        let old = first.old.start - leading..last.old.end + trailing;
        let new = first.new.start - leading..last.new.end + trailing;
        let header = format!("@@ -{} +{} @@\n", spell_range(&old), spell_range(&new));
        out.extend(header.bytes());

        let mut at = old.start;
        for edit in edits {
            write_lines(out, b' ', &self.old[at..edit.old.start]);
            write_lines(out, b'-', &self.old[edit.old.clone()]);
            write_lines(out, b'+', &self.new[edit.new.clone()]);
            at = edit.old.end;
        }
        write_lines(out, b' ', &self.old[at..old.end]);
    }
}

/// One side of a `@@` line, for the lines with these indexes.
fn spell_range(lines: &Range<usize>) -> String {
    match lines.len() {
        // An empty side is written with the number of the line before it.
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn write_lines(out: &mut Vec<u8>, mark: u8, lines: &[&[u8]]) {
    for line in lines {
        out.push(mark);
        out.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            out.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}
