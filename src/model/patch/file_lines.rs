//! A file's lines, searchable in time that does not grow with the length of what is searched for.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter;
use std::ops::RangeInclusive;

use crate::base::text;

/// The rolling hash is a polynomial in [`MULTIPLIER`], modulo this Mersenne prime.
const PRIME: u64 = (1 << PRIME_BITS) - 1;
const PRIME_BITS: u32 = 61;
const MULTIPLIER: u64 = 0x1234_5678_9abc_def1 % PRIME;

/// Indexes of lines count from 0. They are signed because a hunk may be tried before the first.
pub(super) struct FileLines<'a> {
    pub(super) lines: Vec<&'a [u8]>,
    /// Built only when a hunk is not where it says.
    index: OnceCell<LineIndex<'a>>,
}

impl<'a> FileLines<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> FileLines<'a> {
        FileLines {
            lines: text::lines(bytes),
            index: OnceCell::new(),
        }
    }

    /// The index after the last line.
    pub(super) fn end(&self) -> i64 {
        self.lines.len() as i64
    }

    pub(super) fn get(&self, at: i64) -> Option<&'a [u8]> {
        self.lines.get(usize::try_from(at).ok()?).copied()
    }

    /// Whether `needle` starts at `at`. An empty one starts everywhere.
    pub(super) fn has(&self, needle: &[&[u8]], at: i64) -> bool {
        if needle.is_empty() {
            return true;
        }
        let Ok(at) = usize::try_from(at) else {
            return false;
        };
        self.lines.get(at..at + needle.len()) == Some(needle)
    }

    /// The indexes at which `line` stands, in order.
    pub(super) fn positions(&self, line: &[u8]) -> &[usize] {
        let index = self.index();
        match index.ids.get(line) {
            Some(&id) => &index.positions[id],
            None => &[],
        }
    }

    /// The indexes within `bounds` at which `needle` starts: the nearest to `guess` first, and the
    /// later of two that are as near. For an empty needle, only the nearest.
    pub(super) fn find<'s>(
        &'s self,
        needle: &'s [&[u8]],
        guess: i64,
        bounds: RangeInclusive<i64>,
    ) -> Box<dyn Iterator<Item = i64> + 's> {
        let low = i64::max(*bounds.start(), 0);
        let high = i64::min(*bounds.end(), self.end() - needle.len() as i64);
        if low > high {
            return Box::new(iter::empty());
        }
        if needle.is_empty() {
            return Box::new(iter::once(guess.clamp(low, high)));
        }
        let index = self.index();
        let Some(ids) = index.ids_of(needle) else {
            return Box::new(iter::empty());
        };
        let hash = NeedleHash::of(&ids);
        let matches = index
            .candidates(&ids, guess, low..=high)
            .filter(move |&start| index.has_hash(&hash, start as usize) && self.has(needle, start));
        Box::new(matches)
    }

    fn index(&self) -> &LineIndex<'a> {
        self.index.get_or_init(|| LineIndex::new(&self.lines))
    }
}

struct LineIndex<'a> {
    /// A number for each distinct line.
    ids: HashMap<&'a [u8], usize>,
    /// For each id, where that line stands.
    positions: Vec<Vec<usize>>,
    /// The rolling hash of each leading part of the file, from the empty one.
    prefix_hashes: Vec<u64>,
}

impl<'a> LineIndex<'a> {
    fn new(lines: &[&'a [u8]]) -> LineIndex<'a> {
        let mut index = LineIndex {
            ids: HashMap::new(),
            positions: Vec::new(),
            prefix_hashes: vec![0],
        };
        for (at, line) in lines.iter().enumerate() {
            let unused_id = index.positions.len();
            let id = *index.ids.entry(line).or_insert(unused_id);
            if id == unused_id {
                index.positions.push(Vec::new());
            }
            index.positions[id].push(at);
            index.prefix_hashes.push(roll(index.prefix_hashes[at], id));
        }
        index
    }

    /// `None` if the file lacks one of `lines`.
    fn ids_of(&self, lines: &[&[u8]]) -> Option<Vec<usize>> {
        lines
            .iter()
            .map(|line| self.ids.get(line).copied())
            .collect()
    }

    /// The indexes within `bounds` at which the lines `ids` may start, the nearest to `guess`
    /// first. Only the positions of the rarest of those lines need to be tried.
    fn candidates<'s>(
        &'s self,
        ids: &[usize],
        guess: i64,
        bounds: RangeInclusive<i64>,
    ) -> impl Iterator<Item = i64> + use<'s> {
        let rarest_row = (0..ids.len())
            .min_by_key(|&row| self.positions[ids[row]].len())
            .unwrap_or(0);
        let start_of = move |position: usize| position as i64 - rarest_row as i64;
        let positions = &self.positions[ids[rarest_row]];
        let first = positions.partition_point(|&at| start_of(at) < *bounds.start());
        let end = positions.partition_point(|&at| start_of(at) <= *bounds.end());
        nearest_first(&positions[first..end], guess + rarest_row as i64).map(start_of)
    }

    /// Whether the lines from `start` on have the hash of the needle.
    fn has_hash(&self, needle: &NeedleHash, start: usize) -> bool {
        let before = self.prefix_hashes[start];
        let after = self.prefix_hashes[start + needle.length];
        (after + PRIME - multiply(before, needle.power)) % PRIME == needle.hash
    }
}

/// The sorted `positions` by their distance from `target`, the later one first on a tie.
fn nearest_first(positions: &[usize], target: i64) -> impl Iterator<Item = usize> {
    let split = positions.partition_point(|&at| (at as i64) < target);
    let (mut earlier, mut later) = positions.split_at(split);
    iter::from_fn(move || {
        let earlier_is_nearer = match (earlier.last(), later.first()) {
            (Some(&before), Some(&after)) => target - (before as i64) < after as i64 - target,
            (Some(_), None) => true,
            (None, _) => false,
        };
        if earlier_is_nearer {
            earlier.split_off_last().copied()
        } else {
            later.split_off_first().copied()
        }
    })
}

struct NeedleHash {
    hash: u64,
    length: usize,
    /// [`MULTIPLIER`] to the power of `length`.
    power: u64,
}

impl NeedleHash {
    fn of(ids: &[usize]) -> NeedleHash {
        let mut hash = 0;
        let mut power = 1;
        for &id in ids {
            hash = roll(hash, id);
            power = multiply(power, MULTIPLIER);
        }
        NeedleHash {
            hash,
            length: ids.len(),
            power,
        }
    }
}

/// The hash of the lines that gave `hash`, followed by the line `id`.
fn roll(hash: u64, id: usize) -> u64 {
    (multiply(hash, MULTIPLIER) + id as u64 + 1) % PRIME
}

fn multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    let high = (product >> PRIME_BITS) as u64;
    let low = product as u64 & PRIME;
    (high + low) % PRIME
}
