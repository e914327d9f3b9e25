//! Reads the output of `diff -c` into the same hunks as a unified diff.

use super::parse::{self, Cursor};
use super::{Hunk, Op, Section};
use crate::base::error::Result;

/// A line of one half of a hunk, with its mark: ` `, `-`, `+` or `!`.
type Marked = (u8, Vec<u8>);

pub(super) fn read(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<()> {
    let (old, new) = (
        cursor.take("*** ").unwrap_or_default(),
        cursor.take("--- ").unwrap_or_default(),
    );
    let mut hunks = Vec::new();
    while cursor.take("********").is_some() {
        let line = cursor.at;
        let (old_range, old_lines) = read_half(cursor, "*** ", b'-', section.was_crlf)?;
        let (new_range, new_lines) = read_half(cursor, "--- ", b'+', section.was_crlf)?;
        let mismatch = || {
            cursor
                .malformed("the two halves of this hunk do not fit each other or their ranges")
                .on_line(line)
        };
        let mut hunk = Hunk {
            line,
            old_first: 0,
            new_first: 0,
            lines: interleave(old_lines, new_lines).ok_or_else(mismatch)?,
        };
        let first = |(start, end): (usize, usize), other: Op| match hunk.side(other).len() {
            0 => (start >= end).then_some(end + 1),
            length => (start > 0 && start + length == end + 1).then_some(start),
        };
        (hunk.old_first, hunk.new_first) = first(old_range, Op::Add)
            .zip(first(new_range, Op::Remove))
            .ok_or_else(mismatch)?;
        hunks.push(hunk);
    }
    if ["+ ", "! "].iter().any(|mark| cursor.sees(0, mark)) {
        return Err(cursor.malformed("this change lies past the end of its hunk"));
    }
    parse::finish(section, old, new, hunks)
        .map_err(|why| cursor.malformed(why).on_line(section.line))
}

/// Reads a range line and the lines under it. A half with no change of its own is left out by diff.
fn read_half(
    cursor: &mut Cursor<'_>,
    opener: &str,
    sign: u8,
    was_crlf: bool,
) -> Result<((usize, usize), Vec<Marked>)> {
    let range = cursor.take(opener).and_then(|rest| {
        let range = std::str::from_utf8(rest).ok()?.split(' ').next()?;
        let (start, end) = range.split_once(',').unwrap_or((range, range));
        Some((
            start.parse::<u32>().ok()? as usize,
            end.parse::<u32>().ok()? as usize,
        ))
    });
    let (start, end) = range.ok_or_else(|| {
        cursor.malformed(format!("expected a range line that starts with `{opener}`"))
    })?;
    let (mut marks, mut lines) = (Vec::new(), Vec::new());
    while end > 0 && start + marks.len() <= end {
        let (mark, content) = match cursor.peek(0) {
            Some([mark, b' ' | b'\t', rest @ ..]) if [b' ', b'!', sign].contains(mark) => {
                (*mark, rest)
            }
            // An editor trimmed the spaces of an empty line.
            Some([mark, rest @ ..])
                if [b' ', b'!', sign].contains(mark) && matches!(rest, b"\n" | b"\r\n") =>
            {
                (*mark, rest)
            }
            Some(blank @ (b"\n" | b"\r\n"))
                if !marks.is_empty()
                    || ["  ", "! ", "+ ", "- "]
                        .iter()
                        .any(|mark| cursor.sees(1, mark)) =>
            {
                (b' ', blank)
            }
            _ => break,
        };
        cursor.next();
        cursor.push_line(
            &mut lines,
            if mark == b' ' { Op::Keep } else { Op::Add },
            content,
            was_crlf,
        );
        marks.push(mark);
    }
    Ok((
        (start, end),
        marks
            .into_iter()
            .zip(lines.into_iter().map(|(_, line)| line))
            .collect(),
    ))
}

fn interleave(old: Vec<Marked>, new: Vec<Marked>) -> Option<Vec<(Op, Vec<u8>)>> {
    let one_half_only = old.is_empty() || new.is_empty();
    if one_half_only && old.iter().chain(&new).any(|(mark, _)| *mark == b'!') {
        return None;
    }
    let (mut old, mut new, mut lines) = (
        old.into_iter().peekable(),
        new.into_iter().peekable(),
        Vec::new(),
    );
    loop {
        lines.extend(
            std::iter::from_fn(|| old.next_if(|(mark, _)| *mark != b' '))
                .map(|(_, line)| (Op::Remove, line)),
        );
        lines.extend(
            std::iter::from_fn(|| new.next_if(|(mark, _)| *mark != b' '))
                .map(|(_, line)| (Op::Add, line)),
        );
        match (old.next(), new.next()) {
            (None, None) => return lines.iter().any(|(op, _)| *op != Op::Keep).then_some(lines),
            (Some((_, line)), Some(_)) => lines.push((Op::Keep, line)),
            (Some((_, line)), None) | (None, Some((_, line))) => {
                lines.push((Op::Keep, one_half_only.then_some(line)?))
            }
        }
    }
}
