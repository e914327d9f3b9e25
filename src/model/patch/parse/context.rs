//! Reads the output of `diff -c` into the same hunks as a unified diff.
//!
//! A hunk there has two halves: the old lines, then the new ones. Each repeats the unchanged lines.

use super::cursor::{Cursor, malformed_on};
use super::file_header::FileHeader;
use super::parse_number;
use crate::base::error::Result;
use crate::model::patch::hunk::{Hunk, HunkLine, Op};
use crate::model::patch::section::{LineEnds, Section};

const HUNK_SEPARATOR: &str = "********";

const KEPT: u8 = b' ';
/// Marks lines that stand opposite changed lines of the other half.
const REPLACED: u8 = b'!';

/// What tells the two halves apart.
struct HalfSyntax {
    /// How its range line starts, and its line in the file's header.
    opener: &'static str,
    /// Marks lines that stand opposite nothing in the other half.
    mark: u8,
    /// What becomes of its changed lines.
    op: Op,
}

const OLD: HalfSyntax = HalfSyntax {
    opener: "*** ",
    mark: b'-',
    op: Op::Remove,
};

const NEW: HalfSyntax = HalfSyntax {
    opener: "--- ",
    mark: b'+',
    op: Op::Add,
};

struct Half {
    range: HalfRange,
    /// Empty for a half with no change of its own, whose lines `diff` leaves out.
    lines: Vec<HunkLine>,
    has_replaced_lines: bool,
}

/// The numbers of the first and the last line of a half.
#[derive(Clone, Copy)]
struct HalfRange {
    start: usize,
    end: usize,
}

impl HalfRange {
    fn parse(text: &[u8]) -> Option<HalfRange> {
        let word = std::str::from_utf8(text).ok()?.split(' ').next()?;
        let (start, end) = word.split_once(',').unwrap_or((word, word));
        Some(HalfRange {
            start: parse_number(start)?,
            end: parse_number(end)?,
        })
    }

    fn has_more_lines_than(self, count: usize) -> bool {
        self.end > 0 && self.start + count <= self.end
    }

    /// The first line as a [`Hunk`] numbers it. `None` if the range is not that of `count` lines.
    fn first_line(self, count: usize) -> Option<usize> {
        if count == 0 {
            return (self.start >= self.end).then_some(self.end + 1);
        }
        let fits = self.start > 0 && self.start + count == self.end + 1;
        fits.then_some(self.start)
    }
}

pub(super) fn is_next(cursor: &Cursor<'_>) -> bool {
    cursor.sees(0, OLD.opener) && cursor.sees(1, NEW.opener) && cursor.sees(2, HUNK_SEPARATOR)
}

pub(super) fn read(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<()> {
    let header = FileHeader {
        old: cursor.take(OLD.opener).unwrap_or_default(),
        new: cursor.take(NEW.opener).unwrap_or_default(),
    };
    let mut hunks = Vec::new();
    while cursor.sees(0, HUNK_SEPARATOR) {
        let line = cursor.line_number();
        cursor.advance();
        let old = read_half(cursor, &OLD, section.line_ends)?;
        let new = read_half(cursor, &NEW, section.line_ends)?;
        let Some(hunk) = join_halves(line, old, new) else {
            let message = "the two halves of this hunk do not fit each other or their ranges";
            return Err(malformed_on(line, message));
        };
        hunks.push(hunk);
    }
    if cursor.sees(0, "+ ") || cursor.sees(0, "! ") {
        return Err(cursor.malformed("this change is past the end of its hunk"));
    }
    header.finish(section, hunks)
}

/// Reads a range line and the lines under it.
fn read_half(cursor: &mut Cursor<'_>, syntax: &HalfSyntax, ends: LineEnds) -> Result<Half> {
    let opener = syntax.opener;
    let Some(range) = cursor.take(opener).and_then(HalfRange::parse) else {
        return Err(cursor.malformed(format!("expected a range line that starts with `{opener}`")));
    };
    let mut half = Half {
        range,
        lines: Vec::new(),
        has_replaced_lines: false,
    };
    while range.has_more_lines_than(half.lines.len()) {
        let Some((mark, content)) = peek_marked_line(cursor, syntax, &half) else {
            break;
        };
        let op = if mark == KEPT { Op::Keep } else { syntax.op };
        half.has_replaced_lines |= mark == REPLACED;
        half.lines.push(cursor.take_hunk_line(op, content, ends));
    }
    Ok(half)
}

/// The mark and the content of the next line, if it belongs to `half`.
fn peek_marked_line<'a>(
    cursor: &Cursor<'a>,
    syntax: &HalfSyntax,
    half: &Half,
) -> Option<(u8, &'a [u8])> {
    let line = cursor.peek(0)?;
    // An editor may have trimmed the spaces of an empty line, with or without a mark before them.
    if is_blank(line) {
        let precedes_a_marked_line = ["  ", "! ", "+ ", "- "]
            .iter()
            .any(|mark| cursor.sees(1, mark));
        let is_inside = !half.lines.is_empty() || precedes_a_marked_line;
        return is_inside.then_some((KEPT, line));
    }
    let (&mark, rest) = line.split_first()?;
    if ![KEPT, REPLACED, syntax.mark].contains(&mark) {
        return None;
    }
    match rest {
        [b' ' | b'\t', content @ ..] => Some((mark, content)),
        _ if is_blank(rest) => Some((mark, rest)),
        _ => None,
    }
}

fn is_blank(line: &[u8]) -> bool {
    matches!(line, b"\n" | b"\r\n")
}

/// The hunk on line `line` of the patch. `None` if the halves do not fit together.
fn join_halves(line: usize, old: Half, new: Half) -> Option<Hunk> {
    let is_one_sided = old.lines.is_empty() || new.lines.is_empty();
    if is_one_sided && (old.has_replaced_lines || new.has_replaced_lines) {
        return None;
    }
    let lines = if old.lines.is_empty() {
        new.lines
    } else if new.lines.is_empty() {
        old.lines
    } else {
        interleave(old.lines, new.lines)?
    };
    let mut hunk = Hunk {
        line,
        old_first: 0,
        new_first: 0,
        lines,
    };
    if hunk.changes_nothing() {
        return None;
    }
    hunk.old_first = old.range.first_line(hunk.old_len())?;
    hunk.new_first = new.range.first_line(hunk.new_len())?;
    Some(hunk)
}

/// Pairs the unchanged lines of the halves. `None` if one has more of them than the other.
fn interleave(old: Vec<HunkLine>, new: Vec<HunkLine>) -> Option<Vec<HunkLine>> {
    let mut old = old.into_iter().peekable();
    let mut new = new.into_iter().peekable();
    let mut lines = Vec::new();
    loop {
        while let Some(removed) = old.next_if(|line| line.op != Op::Keep) {
            lines.push(removed);
        }
        while let Some(added) = new.next_if(|line| line.op != Op::Keep) {
            lines.push(added);
        }
        match (old.next(), new.next()) {
            (Some(kept), Some(_)) => lines.push(kept),
            (None, None) => return Some(lines),
            (Some(_), None) | (None, Some(_)) => return None,
        }
    }
}
