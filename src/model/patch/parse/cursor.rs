//! The lines of a patch, how far they have been read, and errors that point at one of them.

use crate::base::error::Error;
use crate::base::hint::{Run, hint};
use crate::base::text;
use crate::model::patch::hunk::{HunkLine, Op};
use crate::model::patch::section::LineEnds;

pub(super) struct Cursor<'a> {
    lines: Vec<&'a [u8]>,
    /// The index of the next line.
    index: usize,
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(patch: &'a [u8]) -> Cursor<'a> {
        Cursor {
            lines: text::lines(patch),
            index: 0,
            offset: 0,
        }
    }

    /// The number, from 1, of the next line.
    pub(super) fn line_number(&self) -> usize {
        self.index + 1
    }

    /// The byte at which the next line starts.
    pub(super) fn offset(&self) -> usize {
        self.offset
    }

    /// The line that comes `ahead` lines after the next one, with its line end.
    pub(super) fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines.get(self.index + ahead).copied()
    }

    /// Whether the line that [`Cursor::peek`] gives starts with `prefix`.
    pub(super) fn sees(&self, ahead: usize, prefix: &str) -> bool {
        self.peek(ahead)
            .is_some_and(|line| line.starts_with(prefix.as_bytes()))
    }

    /// Passes the next line, if there is one.
    pub(super) fn advance(&mut self) {
        if let Some(line) = self.peek(0) {
            self.index += 1;
            self.offset += line.len();
        }
    }

    /// How many blank lines come next.
    pub(super) fn blank_lines(&self) -> usize {
        self.lines[self.index..]
            .iter()
            .take_while(|line| line.trim_ascii().is_empty())
            .count()
    }

    /// Passes the next `count` lines.
    pub(super) fn skip(&mut self, count: usize) {
        for _ in 0..count {
            self.advance();
        }
    }

    /// Takes the next line if it starts with `prefix`, and gives the rest without the line end.
    pub(super) fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        let rest = self.peek(0)?.strip_prefix(prefix.as_bytes())?;
        self.advance();
        Some(text::chomp(rest))
    }

    /// Takes the next line as a line of a hunk, with any "\ No newline at end of file" after it.
    /// `content` is that line without its mark.
    pub(super) fn take_hunk_line(&mut self, op: Op, content: &[u8], ends: LineEnds) -> HunkLine {
        self.advance();
        let mut text = match content.strip_suffix(b"\r\n") {
            Some(bare) if ends == LineEnds::Crlf => [bare, b"\n"].concat(),
            _ => content.to_vec(),
        };
        if self.take("\\").is_some() {
            text.pop_if(|last| *last == b'\n');
        } else if op != Op::Keep && !text.ends_with(b"\n") {
            // The patch lost its own last newline. A context line is left to fuzz, as in GNU patch.
            text.push(b'\n');
        }
        HunkLine { op, text }
    }

    /// An error on the next line, or on the last one if all have been read.
    pub(super) fn malformed(&self, message: impl Into<String>) -> Error {
        let line = self.line_number().min(self.lines.len()).max(1);
        malformed_on(line, message)
    }
}

/// An error on line number `line` of the patch.
pub(super) fn malformed_on(line: usize, message: impl Into<String>) -> Error {
    let hint = hint!(
        "fix the patch, or make the edit in the vendored files and record it with {}",
        Run::PatchNew
    );
    Error::invalid(message, hint).on_line(line)
}
