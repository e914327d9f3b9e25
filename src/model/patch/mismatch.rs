//! Why a hunk does not fit: what stands where it comes closest to fitting.

use std::collections::HashMap;
use std::fmt;

use super::file_lines::FileLines;
use super::hunk::{Hunk, MAX_FUZZ};
use crate::base::text;
use crate::base::wording::quote_line;

/// These two bound the search for the closest fit, in a long hunk and in a repetitive file.
const MAX_VOTING_LINES: usize = 100;
const MAX_VOTES_PER_LINE: usize = 1000;

/// Each `line` is the number, from 1, of a line of the file.
#[derive(Debug)]
pub(super) enum Mismatch {
    /// All the hunk's lines are there, at a place where it may not land.
    RuledOut {
        line: i64,
    },
    MissingLine {
        line: i64,
        expected: Vec<u8>,
    },
    /// The lines differ only in how they end.
    LineEnd {
        line: i64,
        found: Vec<u8>,
        expected: Vec<u8>,
    },
    OtherText {
        line: i64,
        found: Vec<u8>,
        expected: Vec<u8>,
    },
    OutOfOrder,
}

impl Mismatch {
    /// The reason that `hunk`, which was expected at the index `guess`, fits nowhere in `file`.
    pub(super) fn find(file: &FileLines<'_>, hunk: &Hunk, guess: i64) -> Mismatch {
        let old_lines = hunk.old_lines();
        let start = closest_start(file, &old_lines, guess);
        // What fuzz would forgive is not the reason, so look at the hunk's middle first.
        let context = hunk.context();
        let middle_start = context.leading.min(MAX_FUZZ);
        let middle_end = old_lines
            .len()
            .saturating_sub(context.trailing.min(MAX_FUZZ));
        for row in (middle_start..middle_end).chain(0..old_lines.len()) {
            let at = start + row as i64;
            if file.get(at) != Some(old_lines[row]) {
                return Mismatch::of_line(at + 1, file.get(at), old_lines[row].to_vec());
            }
        }
        Mismatch::RuledOut { line: start + 1 }
    }

    fn of_line(line: i64, found: Option<&[u8]>, expected: Vec<u8>) -> Mismatch {
        let Some(found) = found.map(<[u8]>::to_vec) else {
            return Mismatch::MissingLine { line, expected };
        };
        if text::chomp(&found) == text::chomp(&expected) {
            Mismatch::LineEnd {
                line,
                found,
                expected,
            }
        } else {
            Mismatch::OtherText {
                line,
                found,
                expected,
            }
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Mismatch::RuledOut { line } => write!(
                f,
                "it matches at line {line}, but its uneven context or an earlier hunk rules that \
                 place out"
            ),
            Mismatch::MissingLine { line, expected } => write!(
                f,
                "the file has no line {line}, where the patch expects {}",
                quote_line(expected)
            ),
            Mismatch::LineEnd {
                line,
                found,
                expected,
            } => write!(
                f,
                "the line ends differ: line {line} ends in {}, but the patch expects {}",
                line_end_name(found),
                line_end_name(expected)
            ),
            Mismatch::OtherText {
                line,
                found,
                expected,
            } => write!(
                f,
                "line {line} is {}, but the patch expects {}{}",
                quote_line(found),
                quote_line(expected),
                white_space_note(found, expected)
            ),
            Mismatch::OutOfOrder => f.write_str("the hunks are out of order"),
        }
    }
}

/// The start at which most of `old_lines` match; of several, the nearest to `guess`.
fn closest_start(file: &FileLines<'_>, old_lines: &[&[u8]], guess: i64) -> i64 {
    let mut votes: HashMap<i64, usize> = HashMap::new();
    for (row, line) in old_lines.iter().enumerate().take(MAX_VOTING_LINES) {
        for &position in file.positions(line).iter().take(MAX_VOTES_PER_LINE) {
            *votes.entry(position as i64 - row as i64).or_default() += 1;
        }
    }
    votes
        .into_iter()
        .max_by_key(|&(start, votes)| (votes, -(start - guess).abs(), start))
        .map_or(guess, |(start, _)| start)
}

fn line_end_name(line: &[u8]) -> &'static str {
    match line.len() - text::chomp(line).len() {
        0 => "nothing",
        1 => "LF",
        _ => "CRLF",
    }
}

fn white_space_note(found: &[u8], expected: &[u8]) -> &'static str {
    if without_white_space(found) == without_white_space(expected) {
        " (they differ only in white space)"
    } else {
        ""
    }
}

fn without_white_space(line: &[u8]) -> String {
    String::from_utf8_lossy(line).split_whitespace().collect()
}
