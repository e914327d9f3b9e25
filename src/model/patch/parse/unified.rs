//! Reads the output of `diff -u`: the `---` and `+++` lines, and the `@@` hunks after them.

use super::cursor::{Cursor, malformed_on};
use super::file_header::FileHeader;
use super::parse_number;
use crate::base::error::{Error, Result};
use crate::base::{text, wording};
use crate::model::patch::hunk::{Hunk, Op};
use crate::model::patch::section::Section;

/// Editors trim blank lines off the end of a file. GNU patch puts back up to this many.
const MAX_TRIMMED_LINES: usize = 3;

/// Whether the `---` and `+++` lines stand `ahead` lines after the next one.
pub(super) fn starts_at(cursor: &Cursor<'_>, ahead: usize) -> bool {
    cursor.sees(ahead, "--- ") && cursor.sees(ahead + 1, "+++ ")
}

pub(super) fn is_hunk_header(line: &[u8]) -> bool {
    HunkHeader::parse(line).is_some()
}

pub(super) fn read(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<()> {
    let header = FileHeader {
        old: cursor.take("--- ").unwrap_or_default(),
        new: cursor.take("+++ ").unwrap_or_default(),
    };
    let blank_lines = cursor.blank_lines();
    if cursor.sees(blank_lines, "@@") {
        cursor.skip(blank_lines);
    }
    if cursor.sees(0, "@@@") {
        return Err(combined_diff(cursor));
    }
    let mut hunks = Vec::new();
    while hunks.is_empty() || cursor.sees(0, "@@") {
        hunks.push(read_hunk(cursor, section)?);
        skip_uncounted_context(cursor)?;
    }
    header.finish(section, hunks)
}

fn combined_diff(cursor: &Cursor<'_>) -> Error {
    cursor
        .malformed("this is the combined diff of a merge, which cannot be applied")
        .with_hint("make the patch against one parent, as `git diff MERGE^ MERGE` does")
}

/// A line like `@@ -1,2 +3,4 @@`.
struct HunkHeader {
    old: StatedLines,
    new: StatedLines,
}

impl HunkHeader {
    fn parse(line: &[u8]) -> Option<HunkHeader> {
        let mut words = line
            .strip_prefix(b"@@ -")?
            .split(|byte| b" @\r\n".contains(byte));
        Some(HunkHeader {
            old: StatedLines::parse(words.next()?)?,
            new: StatedLines::parse(words.next()?.strip_prefix(b"+")?)?,
        })
    }
}

/// One side of a [`HunkHeader`].
struct StatedLines {
    first: usize,
    count: usize,
}

impl StatedLines {
    fn parse(word: &[u8]) -> Option<StatedLines> {
        let word = std::str::from_utf8(word).ok()?;
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        let start = parse_number(start)?;
        let count = parse_number(count)?;
        // An empty side is written with the number of the line before it.
        let first = if count == 0 { start + 1 } else { start.max(1) };
        Some(StatedLines { first, count })
    }
}

fn read_hunk(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<Hunk> {
    let Some(header) = cursor.peek(0).and_then(HunkHeader::parse) else {
        return Err(cursor.malformed("expected a line like `@@ -1,3 +1,4 @@`"));
    };
    let mut hunk = Hunk {
        line: cursor.line_number(),
        old_first: header.old.first,
        new_first: header.new.first,
        lines: Vec::new(),
    };
    cursor.advance();

    let mut old_left = header.old.count;
    let mut new_left = header.new.count;
    while old_left + new_left > 0 {
        let next = cursor.peek(0);
        section.is_cut_short |= next.is_none_or(|line| !line.ends_with(b"\n"));
        let line = match next {
            Some(line) => line,
            None if old_left == new_left && new_left <= MAX_TRIMMED_LINES => b"\n",
            None => return Err(miscounted(cursor, &hunk, "the patch ends before it meets")),
        };
        let (op, content) = split_mark(line).ok_or_else(|| unmarked(cursor, &hunk, line))?;
        if (op.is_in_old() && old_left == 0) || (op.is_in_new() && new_left == 0) {
            return Err(miscounted(cursor, &hunk, "this line does not fit"));
        }
        old_left -= usize::from(op.is_in_old());
        new_left -= usize::from(op.is_in_new());
        let line = cursor.take_hunk_line(op, content, section.line_ends);
        hunk.lines.push(line);
    }
    if hunk.changes_nothing() {
        return Err(malformed_on(hunk.line, "this hunk changes nothing"));
    }
    Ok(hunk)
}

/// What a line of a hunk does, and its content.
fn split_mark(line: &[u8]) -> Option<(Op, &[u8])> {
    match line {
        [b' ', content @ ..] => Some((Op::Keep, content)),
        [b'-', content @ ..] => Some((Op::Remove, content)),
        [b'+', content @ ..] => Some((Op::Add, content)),
        // Editors trim the space before an empty line or a tab.
        [b'\n'] | [b'\r', b'\n'] | [b'\t', ..] => Some((Op::Keep, line)),
        _ => None,
    }
}

fn miscounted(cursor: &Cursor<'_>, hunk: &Hunk, how: &str) -> Error {
    let line = hunk.line;
    cursor.malformed(format!("{how} the counts in the `@@` on line {line}"))
}

fn unmarked(cursor: &Cursor<'_>, hunk: &Hunk, line: &[u8]) -> Error {
    let line = wording::quote_line(line);
    let cause = format!("{line} starts with none of ` `, `+` and `-`; was a long line wrapped?");
    miscounted(cursor, hunk, "the hunk ends before it meets").with_cause(cause)
}

/// Passes context that a hunk's counts left out, if another hunk follows it. Refuses changes that
/// the counts left out.
fn skip_uncounted_context(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut ahead = 0;
    let mut passed_a_blank_line = false;
    while let Some(line) = cursor.peek(ahead).map(text::chomp) {
        match line {
            [] => passed_a_blank_line = true,
            [b' ', ..] => {}
            [b'@', b'@', ..] => {
                cursor.skip(ahead);
                break;
            }
            _ if is_separator(line) || starts_at(cursor, ahead) => break,
            _ if passed_a_blank_line && is_list_item(line) => break,
            [b'-' | b'+', ..] => return Err(uncounted_change(cursor.line_number() + ahead)),
            _ => break,
        }
        ahead += 1;
    }
    Ok(())
}

/// Whether `line` opens a mail's signature, or is a rule of dashes.
fn is_separator(line: &[u8]) -> bool {
    match line {
        b"--" | b"-- " => true,
        [b'-', b'-', b'-', rest @ ..] => rest.iter().all(|byte| b"- ".contains(byte)),
        _ => false,
    }
}

/// Whether `line` looks like an item of a list in prose.
fn is_list_item(line: &[u8]) -> bool {
    matches!(line, [b'-' | b'+', b' ', first, ..] if *first != b' ')
}

fn uncounted_change(line: usize) -> Error {
    let hint = "correct the counts in the `@@` line before it (`recountdiff` can), so that the \
                line is not dropped";
    Error::invalid("this change is past the end of its hunk", hint).on_line(line)
}
