//! The result of merging a text, or a part of one.

use std::ops::Range;

use super::conflict::{ConflictReason, LineConflict};
use super::doubt::{DoubtReason, LineDoubt};
use super::markers::Markers;
use super::objection::LineObjection;
use super::versions::Versions;

/// A merged text, with markers around its conflicts.
#[derive(Default)]
pub(super) struct MergedText {
    pub(super) bytes: Vec<u8>,
    /// How many line ends `bytes` has.
    line_count: usize,
    pub(super) conflicts: Vec<LineConflict>,
    pub(super) objections: Vec<LineObjection>,
    pub(super) doubts: Vec<LineDoubt>,
    /// Whether `theirs` already had some of our change.
    pub(super) shared: bool,
    /// Where the two sides' edits touch or collide.
    pub(super) contested: Vec<Contested>,
}

/// Indexes of lines, in the base and in our version.
pub(super) struct Contested {
    pub(super) base: Range<usize>,
    pub(super) ours: Range<usize>,
}

impl From<String> for MergedText {
    fn from(lines: String) -> MergedText {
        let mut merged = MergedText::default();
        merged.push(lines);
        merged
    }
}

impl MergedText {
    pub(super) fn is_clean(&self) -> bool {
        self.conflicts.is_empty() && self.objections.is_empty()
    }

    /// The line of the first conflict, objection or doubt, or else the first line of all.
    pub(super) fn first_reported_line(&self) -> usize {
        let conflicts = self.conflicts.iter().map(|conflict| conflict.line);
        let objections = self.objections.iter().map(|objection| objection.line);
        let doubts = self.doubts.iter().map(|doubt| doubt.line);
        conflicts
            .chain(objections)
            .chain(doubts)
            .next()
            .unwrap_or(1)
    }

    pub(super) fn push(&mut self, lines: impl AsRef<[u8]>) {
        let lines = lines.as_ref();
        self.line_count += memchr::memchr_iter(b'\n', lines).count();
        self.bytes.extend_from_slice(lines);
    }

    /// Reports the line that comes next.
    pub(super) fn doubt(&mut self, reason: DoubtReason) {
        let line = self.line_count + 1;
        self.doubts.push(LineDoubt { line, reason });
    }

    /// Each of the `sides` is made of whole lines.
    pub(super) fn push_conflict(
        &mut self,
        sides: &Versions<String>,
        reason: ConflictReason,
        markers: &Markers,
    ) {
        let line = self.line_count + 1;
        self.conflicts.push(LineConflict { line, reason });
        self.push(&markers.before_ours);
        self.push(&sides.ours);
        self.push(&markers.before_base);
        self.push(&sides.base);
        self.push(&markers.before_theirs);
        self.push(&sides.theirs);
        self.push(&markers.after_theirs);
    }

    /// Adds the next part of the text, with all that there is to report about it.
    pub(super) fn append(&mut self, part: MergedText) {
        for mut conflict in part.conflicts {
            conflict.line += self.line_count;
            self.conflicts.push(conflict);
        }
        for mut objection in part.objections {
            objection.line += self.line_count;
            self.objections.push(objection);
        }
        for mut doubt in part.doubts {
            doubt.line += self.line_count;
            self.doubts.push(doubt);
        }
        self.shared |= part.shared;
        self.push(part.bytes);
    }
}
