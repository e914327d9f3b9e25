//! Decides where each hunk lands in a file. The choices are those of GNU patch 2.7, which a
//! differential test holds us to: the nearest match wins, the later one on a tie, with as little fuzz as
//! will do; and a hunk with less context on one side belongs at that end of the file.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Hunk, Op};
use crate::base::text;
use crate::base::wording::quote_line;

pub(super) const MOST_FUZZ: usize = 2;

/// Where a hunk landed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    /// The hunk's line in the patch file.
    pub(crate) line: usize,
    /// Lines from where the hunk said it would be.
    pub(crate) offset: i64,
    pub(crate) fuzz: usize,
}

/// A hunk that fits nowhere.
pub(super) struct HunkFailure {
    pub(super) hunk: usize,
    pub(super) already_applied: bool,
    pub(super) cause: String,
}

/// A file's lines, searchable in time that does not grow with the length of a hunk.
pub(super) struct Haystack<'a> {
    pub(super) lines: Vec<&'a [u8]>,
    /// Built only when a hunk is not where it says.
    index: OnceCell<Index<'a>>,
}

struct Index<'a> {
    ids: HashMap<&'a [u8], usize>,
    /// For each id, where that line stands.
    places: Vec<Vec<usize>>,
    /// The rolling hash of each leading part of the file.
    hashes: Vec<u64>,
}

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x1234_5678_9abc_def1 % PRIME;

fn multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product >> 61) as u64 + (product as u64 & PRIME)) % PRIME
}

fn roll(hash: u64, id: usize) -> u64 {
    (multiply(hash, BASE) + id as u64 + 1) % PRIME
}

impl<'a> Haystack<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Haystack<'a> {
        Haystack {
            lines: text::lines(bytes),
            index: OnceCell::new(),
        }
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index {
                ids: HashMap::new(),
                places: Vec::new(),
                hashes: vec![0],
            };
            for (at, line) in self.lines.iter().enumerate() {
                let id = *index.ids.entry(line).or_insert(index.places.len());
                index
                    .places
                    .resize_with(index.places.len().max(id + 1), Vec::new);
                index.places[id].push(at);
                index.hashes.push(roll(index.hashes[at], id));
            }
            index
        })
    }

    pub(super) fn has(&self, needle: &[&[u8]], at: i64) -> bool {
        needle.is_empty()
            || usize::try_from(at)
                .ok()
                .and_then(|at| self.lines.get(at..at + needle.len()))
                == Some(needle)
    }

    /// The indexes within `bounds` at which `needle` starts, nearest to `guess` first, later before earlier.
    pub(super) fn find<'s>(
        &'s self,
        needle: &'s [&[u8]],
        guess: i64,
        bounds: RangeInclusive<i64>,
    ) -> Box<dyn Iterator<Item = i64> + 's> {
        let (low, high) = (
            *bounds.start().max(&0),
            *bounds
                .end()
                .min(&(self.lines.len() as i64 - needle.len() as i64)),
        );
        if needle.is_empty() {
            return Box::new((low <= high).then(|| guess.clamp(low, high)).into_iter());
        }
        let index = self.index();
        let Some(ids) = needle
            .iter()
            .map(|line| index.ids.get(line).copied())
            .collect::<Option<Vec<_>>>()
        else {
            return Box::new(std::iter::empty());
        };
        let (hash, power) = ids.iter().fold((0, 1), |(hash, power), id| {
            (roll(hash, *id), multiply(power, BASE))
        });
        // Only the places of the needle's rarest line can hold it.
        let rarest = (0..ids.len())
            .min_by_key(|&at| index.places[ids[at]].len())
            .unwrap_or(0);
        let (places, start) = (&index.places[ids[rarest]], move |place: &usize| {
            *place as i64 - rarest as i64
        });
        let places = &places[places.partition_point(|place| start(place) < low)..];
        let places = &places[..places.partition_point(|place| start(place) <= high)];
        let (mut earlier, mut later) =
            places.split_at(places.partition_point(|place| start(place) < guess));
        let outward = std::iter::from_fn(move || match (earlier.last(), later.first()) {
            (Some(before), after)
                if after.is_none_or(|after| guess - start(before) < start(after) - guess) =>
            {
                earlier.split_off_last()
            }
            _ => later.split_off_first(),
        });
        Box::new(outward.map(start).filter(move |&at| {
            let (before, after) = (
                index.hashes[at as usize],
                index.hashes[at as usize + needle.len()],
            );
            (after + PRIME - multiply(before, power)) % PRIME == hash && self.has(needle, at)
        }))
    }

    /// The index at which `hunk` starts with just this much `fuzz`. Lines before `frozen` are written.
    fn locate(&self, hunk: &Hunk, guess: i64, frozen: i64, fuzz: usize) -> Option<i64> {
        let pattern = hunk.side(Op::Add);
        if pattern.is_empty() {
            return Some(guess);
        }
        let (leading, trailing) = hunk.context();
        // Fuzz eats the longer side's context first. A side with context still to spare is an anchor.
        let ignored = |context: usize| (fuzz + context).checked_sub(leading.max(trailing));
        let (skip, drop) = (
            ignored(leading).unwrap_or(0),
            ignored(trailing).unwrap_or(0),
        );
        let needle = pattern.get(skip..pattern.len() - drop).unwrap_or_default();
        let (skip, last) = (
            skip as i64,
            self.lines.len() as i64 - (pattern.len() - drop) as i64,
        );
        if ignored(leading).is_none() && hunk.old_first <= 1 {
            return (frozen <= leading as i64 && last >= 0 && self.has(needle, 0)).then_some(0);
        }
        if ignored(trailing).is_none() {
            return (last >= frozen && self.has(needle, last + skip)).then_some(last);
        }
        if (frozen..=last).contains(&guess) && self.has(needle, guess + skip) {
            return Some(guess);
        }
        // A hunk may start inside what the one before it changed, but only at or after its own guess.
        let first = frozen.min(guess.max(0));
        self.find(needle, guess + skip, first + skip..=last + skip)
            .next()
            .map(|at| at - skip)
    }

    /// Whether the lines that `hunk` inserts stand at `start` already, with all their context, and are
    /// not just lines that the file has everywhere. GNU patch would fuzz a later hunk in beside them.
    fn has_the_insertion(&self, hunk: &Hunk, start: i64) -> bool {
        let added: Vec<&[u8]> = hunk
            .lines
            .iter()
            .filter(|(op, _)| *op == Op::Add)
            .map(|(_, line)| line.as_slice())
            .collect();
        let (after, index) = (hunk.side(Op::Remove), self.index());
        after.len() == hunk.lines.len()
            && [start, start - added.len() as i64]
                .iter()
                .any(|at| self.has(&after, *at))
            && added.iter().any(|line| {
                index
                    .ids
                    .get(line)
                    .is_some_and(|id| index.places[*id].len() == 1)
            })
    }

    /// Says what stands where the hunk comes closest to fitting.
    fn explain(&self, hunk: &Hunk, guess: i64) -> String {
        let pattern = hunk.side(Op::Add);
        let mut votes: HashMap<i64, usize> = HashMap::new();
        for (row, line) in pattern.iter().enumerate().take(100) {
            let places = self
                .index()
                .ids
                .get(line)
                .map_or(&[][..], |id| &self.index().places[*id]);
            places
                .iter()
                .take(1000)
                .for_each(|place| *votes.entry(*place as i64 - row as i64).or_default() += 1);
        }
        let start = votes
            .into_iter()
            .max_by_key(|(at, votes)| (*votes, -(at - guess).abs(), *at))
            .map_or(guess, |(at, _)| at);
        let found = |row: usize| {
            usize::try_from(start + row as i64)
                .ok()
                .and_then(|at| self.lines.get(at).copied())
        };
        // What fuzz would forgive is not the reason, so look at the hunk's middle first.
        let (leading, trailing) = hunk.context();
        let middle = leading.min(MOST_FUZZ)..pattern.len().saturating_sub(trailing.min(MOST_FUZZ));
        let Some(row) = middle
            .chain(0..pattern.len())
            .find(|&row| found(row) != Some(pattern[row]))
        else {
            return format!(
                "it matches at line {}, but its uneven context or an earlier hunk rules that place out",
                start + 1
            );
        };
        let (number, wanted) = (start + row as i64 + 1, pattern[row]);
        match found(row) {
            None => format!(
                "the file has no line {number}, where the patch expects {}",
                quote_line(wanted)
            ),
            Some(line) if text::chomp(line) == text::chomp(wanted) => {
                let end =
                    |line: &[u8]| ["nothing", "LF", "CRLF"][line.len() - text::chomp(line).len()];
                format!(
                    "the line ends differ: line {number} ends in {}, but the patch expects {}",
                    end(line),
                    end(wanted)
                )
            }
            Some(line) => {
                let visible = |line: &[u8]| {
                    String::from_utf8_lossy(line)
                        .split_whitespace()
                        .collect::<String>()
                };
                let note = if visible(line) == visible(wanted) {
                    " (they differ only in white space)"
                } else {
                    ""
                };
                format!(
                    "line {number} is {}, but the patch expects {}{note}",
                    quote_line(line),
                    quote_line(wanted)
                )
            }
        }
    }
}

/// Builds a file from `lines` and hunks at known indexes. `None` if a hunk starts before the last ends.
pub(super) fn splice<'h>(
    lines: &[&[u8]],
    placed: impl IntoIterator<Item = (&'h Hunk, i64)>,
) -> Option<Vec<u8>> {
    let (mut out, mut copied) = (
        Vec::with_capacity(lines.iter().map(|line| line.len()).sum()),
        0,
    );
    let push = |out: &mut Vec<u8>, line: &[u8]| {
        if out.last().is_some_and(|last| *last != b'\n') {
            out.push(b'\n');
        }
        out.extend_from_slice(line);
    };
    for (hunk, start) in placed {
        let mut at = usize::try_from(start).ok()?;
        let last_old = hunk.lines.iter().rposition(|(op, _)| *op != Op::Add);
        for (row, (op, line)) in hunk.lines.iter().enumerate() {
            if *op != Op::Keep {
                (at >= copied).then_some(())?;
                lines[copied.min(lines.len())..at.min(lines.len())]
                    .iter()
                    .for_each(|line| push(&mut out, line));
                copied = at + usize::from(*op == Op::Remove);
            }
            match op {
                // GNU patch ends an open last line before a hunk's closing additions, but not before others.
                Op::Add if last_old > Some(row) => out.extend_from_slice(line),
                Op::Add => push(&mut out, line),
                _ => at += 1,
            }
        }
    }
    lines
        .iter()
        .skip(copied)
        .for_each(|line| push(&mut out, line));
    Some(out)
}

/// Applies `hunks` to a file.
pub(super) fn apply_hunks(
    old: &[u8],
    hunks: &[Hunk],
) -> Result<(Vec<u8>, Vec<Placement>), HunkFailure> {
    let file = Haystack::new(old);
    let (mut placements, mut starts, mut offset, mut frozen) = (Vec::new(), Vec::new(), 0, 0);
    for (number, hunk) in hunks.iter().enumerate() {
        let (stated, (leading, trailing)) = (hunk.old_first as i64 - 1, hunk.context());
        let failure = |already_applied: bool| HunkFailure {
            hunk: number + 1,
            already_applied,
            cause: file.explain(hunk, stated + offset),
        };
        let mut found = None;
        for fuzz in 0..=MOST_FUZZ.min(leading.max(trailing)) {
            found = file
                .locate(hunk, stated + offset, frozen, fuzz)
                .map(|start| (start, fuzz));
            if found.is_some() {
                break;
            }
            // As in GNU patch, a first hunk that fits backwards is not forced forwards by more fuzz.
            if number == 0
                && file
                    .locate(&hunk.reversed(), hunk.new_first as i64 - 1, 0, fuzz)
                    .is_some()
            {
                return Err(failure(!hunk.side(Op::Remove).is_empty() || fuzz > 0));
            }
        }
        let (start, fuzz) = found
            .filter(|(start, _)| start + leading as i64 >= frozen && *start >= 0)
            .ok_or_else(|| failure(false))?;
        if fuzz > 0 && file.has_the_insertion(hunk, start) {
            return Err(failure(true));
        }
        (offset, frozen) = (
            start - stated,
            start + (hunk.side(Op::Add).len() - trailing) as i64,
        );
        placements.push(Placement {
            line: hunk.line,
            offset,
            fuzz,
        });
        starts.push(start);
    }
    let out_of_order = || HunkFailure {
        hunk: hunks.len(),
        already_applied: false,
        cause: "the hunks are out of order".into(),
    };
    Ok((
        splice(&file.lines, hunks.iter().zip(starts)).ok_or_else(out_of_order)?,
        placements,
    ))
}
