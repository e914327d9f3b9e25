//! Decides where each hunk lands in a file, and builds the new file.
//!
//! The choices are those of GNU patch 2.7, which a differential test holds us to: the nearest match
//! wins, the later one on a tie, with as little fuzz as will do; and a hunk with less context on
//! one side belongs at that end of the file.

use super::file_lines::FileLines;
use super::hunk::{Hunk, MAX_FUZZ, Op};
use super::mismatch::Mismatch;

/// Where a hunk landed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    /// The hunk's line in the patch file.
    pub(crate) line: usize,
    /// Lines from where the hunk said it would be.
    pub(crate) offset: i64,
    pub(crate) fuzz: usize,
}

impl Placement {
    /// Whether the hunk landed where it said, with all its context.
    pub(super) fn is_exact(&self) -> bool {
        self.offset == 0 && self.fuzz == 0
    }
}

/// A file's new content, and where the hunks that made it landed.
#[derive(Default)]
pub(super) struct PatchedContent {
    pub(super) bytes: Vec<u8>,
    pub(super) placements: Vec<Placement>,
}

/// A hunk that cannot be applied.
pub(super) struct HunkFailure {
    /// Which of the file's hunks it is, from 0.
    pub(super) index: usize,
    pub(super) refusal: HunkRefusal,
    pub(super) cause: Mismatch,
}

#[derive(Clone, Copy)]
pub(super) enum HunkRefusal {
    DoesNotFit,
    AlreadyApplied,
}

/// Applies `hunks` to the content `old`.
pub(super) fn apply_hunks(old: &[u8], hunks: &[Hunk]) -> Result<PatchedContent, HunkFailure> {
    let mut placer = Placer {
        file: FileLines::new(old),
        placements: Vec::new(),
        frozen: 0,
    };
    let mut starts = Vec::new();
    for (index, hunk) in hunks.iter().enumerate() {
        let start = placer.place(hunk).map_err(|refusal| HunkFailure {
            index,
            refusal,
            cause: Mismatch::find(&placer.file, hunk, placer.guess(hunk)),
        })?;
        starts.push(start);
    }
    let Some(bytes) = splice(&placer.file.lines, hunks, &starts) else {
        return Err(HunkFailure {
            index: hunks.len() - 1,
            refusal: HunkRefusal::DoesNotFit,
            cause: Mismatch::OutOfOrder,
        });
    };
    Ok(PatchedContent {
        bytes,
        placements: placer.placements,
    })
}

/// Places the hunks of one file, in order.
struct Placer<'a> {
    file: FileLines<'a>,
    placements: Vec<Placement>,
    /// The index after the last line that a hunk changed. No later hunk may change one before it.
    frozen: i64,
}

/// A place at which a hunk matches.
struct HunkMatch {
    start: i64,
    fuzz: usize,
}

impl Placer<'_> {
    /// The index at which `hunk` starts if it has moved as far as the one before it.
    fn guess(&self, hunk: &Hunk) -> i64 {
        let offset = self.placements.last().map_or(0, |last| last.offset);
        hunk.stated_start() + offset
    }

    /// Records where `hunk` lands, and gives the index at which it starts.
    fn place(&mut self, hunk: &Hunk) -> Result<i64, HunkRefusal> {
        let HunkMatch { start, fuzz } = self.least_fuzzy_match(hunk)?;
        let context = hunk.context();
        let first_change = start + context.leading as i64;
        if start < 0 || first_change < self.frozen {
            return Err(HunkRefusal::DoesNotFit);
        }
        if fuzz > 0 && has_the_insertion(&self.file, hunk, start) {
            return Err(HunkRefusal::AlreadyApplied);
        }
        self.frozen = start + (hunk.old_len() - context.trailing) as i64;
        self.placements.push(Placement {
            line: hunk.line,
            offset: start - hunk.stated_start(),
            fuzz,
        });
        Ok(start)
    }

    fn least_fuzzy_match(&self, hunk: &Hunk) -> Result<HunkMatch, HunkRefusal> {
        let is_first = self.placements.is_empty();
        for fuzz in 0..=MAX_FUZZ.min(hunk.context().longer_side()) {
            if let Some(start) = self.locate(hunk, fuzz) {
                return Ok(HunkMatch { start, fuzz });
            }
            // As in GNU patch, a first hunk that fits backwards is not forced in by more fuzz.
            if is_first && self.locate(&hunk.reversed(), fuzz).is_some() {
                // A hunk that leaves no line fits backwards anywhere, which shows nothing.
                if hunk.new_len() == 0 && fuzz == 0 {
                    return Err(HunkRefusal::DoesNotFit);
                }
                return Err(HunkRefusal::AlreadyApplied);
            }
        }
        Err(HunkRefusal::DoesNotFit)
    }

    /// The index at which `hunk` starts with just this much `fuzz`.
    fn locate(&self, hunk: &Hunk, fuzz: usize) -> Option<i64> {
        let guess = self.guess(hunk);
        let old_lines = hunk.old_lines();
        if old_lines.is_empty() {
            return Some(guess);
        }
        // Fuzz ignores context on the longer side first. While the other side is still the shorter
        // one it has `None` here, and ties the hunk to that end of the file.
        let context = hunk.context();
        let ignored_leading = (fuzz + context.leading).checked_sub(context.longer_side());
        let ignored_trailing = (fuzz + context.trailing).checked_sub(context.longer_side());
        let needle_start = ignored_leading.unwrap_or(0);
        let needle_end = old_lines.len() - ignored_trailing.unwrap_or(0);
        let needle = old_lines.get(needle_start..needle_end).unwrap_or_default();
        let skipped = needle_start as i64;
        let latest = self.file.end() - needle_end as i64;

        if ignored_leading.is_none() && hunk.old_first <= 1 {
            let has_room = self.frozen <= context.leading as i64 && latest >= 0;
            return (has_room && self.file.has(needle, 0)).then_some(0);
        }
        if ignored_trailing.is_none() {
            let has_room = latest >= self.frozen;
            return (has_room && self.file.has(needle, latest + skipped)).then_some(latest);
        }
        // Most hunks are where they say, and then the file needs no index.
        if (self.frozen..=latest).contains(&guess) && self.file.has(needle, guess + skipped) {
            return Some(guess);
        }
        // A hunk may start inside what the one before it changed, but not before its own guess.
        let earliest = self.frozen.min(guess.max(0));
        let bounds = earliest + skipped..=latest + skipped;
        let found = self.file.find(needle, guess + skipped, bounds).next()?;
        Some(found - skipped)
    }
}

/// Whether the lines that `hunk` inserts stand at `start` already, with all their context, and are
/// not just lines that the file has everywhere. GNU patch would fuzz a later hunk in beside them.
fn has_the_insertion(file: &FileLines<'_>, hunk: &Hunk, start: i64) -> bool {
    let new_lines = hunk.new_lines();
    let only_inserts = new_lines.len() == hunk.lines.len();
    if !only_inserts {
        return false;
    }
    let added = hunk.added_lines();
    let is_there = file.has(&new_lines, start) || file.has(&new_lines, start - added.len() as i64);
    is_there && added.iter().any(|line| file.positions(line).len() == 1)
}

/// Builds a file from `lines` and `hunks`, which begin at the indexes `starts`. `None` if a hunk
/// changes a line before the last one that an earlier hunk changed.
pub(super) fn splice(lines: &[&[u8]], hunks: &[Hunk], starts: &[i64]) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(lines.iter().map(|line| line.len()).sum());
    // The index of the first line that is neither copied nor removed yet.
    let mut copied = 0;
    for (hunk, &start) in hunks.iter().zip(starts) {
        let mut at = usize::try_from(start).ok()?;
        let last_old_row = hunk.lines.iter().rposition(|line| line.op.is_in_old());
        for (row, line) in hunk.lines.iter().enumerate() {
            if line.op == Op::Keep {
                at += 1;
                continue;
            }
            if at < copied {
                return None;
            }
            let unchanged = copied.min(lines.len())..at.min(lines.len());
            push_lines(&mut out, &lines[unchanged]);
            if line.op == Op::Remove {
                at += 1;
            } else if last_old_row.is_some_and(|last| row < last) {
                // GNU patch ends an open last line before a hunk's closing additions, but not
                // before others.
                out.extend_from_slice(&line.text);
            } else {
                push_lines(&mut out, &[&line.text]);
            }
            copied = at;
        }
    }
    push_lines(&mut out, &lines[copied.min(lines.len())..]);
    Some(out)
}

/// Appends `lines`. Before each, it ends a line that has no newline.
fn push_lines(out: &mut Vec<u8>, lines: &[&[u8]]) {
    for line in lines {
        if out.last().is_some_and(|last| *last != b'\n') {
            out.push(b'\n');
        }
        out.extend_from_slice(line);
    }
}
