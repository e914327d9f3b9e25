//! Proposes upstream files by undoing a series of patches.
//!
//! A proposal is taken only if it has a wanted hash, so a wrong hint or a wrong guess among repeated
//! blocks can waste time, but never yields a wrong file.

use std::collections::{HashMap, HashSet};

use super::place::{self, Haystack, MOST_FUZZ};
use super::{Action, Applied, Body, Hunk, Op, Patch, Section, Step};
use crate::base::digest::Digest;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::Tree;

/// How many bytes of guesses one file may cost. A guess counts as 4 KiB at least.
const BUDGET: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Undone {
    pub(crate) found: HashMap<Digest, Entry>,
    /// Files for which the search was cut short, so that finding nothing proves nothing.
    pub(crate) gave_up: HashSet<TreePath>,
}

struct Link<'a> {
    section: &'a Section,
    step: &'a Step,
    offsets: Vec<i64>,
}

struct Search<'a> {
    /// The links that write each path, in order, with their place in the whole series.
    writers: HashMap<&'a TreePath, Vec<(usize, &'a Link<'a>)>>,
    wanted: &'a HashSet<Digest>,
    budget: usize,
}

/// Undoes `series` on the `patched` files. Each patch comes with an application of it that tells its
/// files, and with the offsets at which its hunks are thought to have landed.
pub(crate) fn undo(
    series: &[(&Patch, &Applied, &[i64])],
    patched: &Tree,
    wanted: &HashSet<Digest>,
) -> Undone {
    let mut links = Vec::new();
    for (patch, applied, offsets) in series {
        let mut offsets = offsets.iter().copied().chain(std::iter::repeat(0));
        for (section, step) in patch.sections.iter().zip(&applied.steps) {
            links.push(Link {
                section,
                step,
                offsets: offsets.by_ref().take(section.hunks().len()).collect(),
            });
        }
    }
    let mut search = Search {
        writers: HashMap::new(),
        wanted,
        budget: 0,
    };
    for (place, link) in links.iter().enumerate() {
        search
            .writers
            .entry(link.step.path())
            .or_default()
            .push((place, link));
    }
    let mut undone = Undone::default();
    for (place, link) in links.iter().enumerate() {
        let path = link.step.path();
        let is_last = search.writers[path]
            .last()
            .is_some_and(|(last, _)| *last == place);
        let bytes = match patched.get(path) {
            _ if link.section.action == Action::Delete => &[][..],
            Some(file) if is_last => file.bytes_or_empty(),
            _ => continue,
        };
        search.budget = BUDGET.max(bytes.len() * 2 * links.len().min(16));
        match search.back(place + 1, path, bytes, 0) {
            Some(file) => undone
                .found
                .extend(file.digest().map(|digest| (digest, file))),
            None if search.budget == 0 => drop(undone.gave_up.insert(path.clone())),
            None => {}
        }
    }
    undone
}

impl Search<'_> {
    /// Takes `bytes`, the content of `path` before link number `place`, back to a wanted file.
    fn back(&mut self, place: usize, path: &TreePath, bytes: &[u8], depth: usize) -> Option<Entry> {
        self.budget = if depth > 500 {
            0
        } else {
            self.budget.saturating_sub(bytes.len().max(4096))
        };
        (self.budget > 0).then_some(())?;
        let earlier = self
            .writers
            .get(path)
            .and_then(|links| links.iter().rfind(|(at, _)| *at < place))
            .copied();
        let Some((place, link)) = earlier else {
            return Some(Entry::plain(bytes)).filter(|file| {
                file.digest()
                    .is_some_and(|digest| self.wanted.contains(&digest))
            });
        };
        if let Some(from) = &link.step.target.from {
            let found = match &link.section.body {
                Body::Binary { backward, .. } => backward
                    .as_ref()
                    .and_then(|block| block.apply(bytes))
                    .and_then(|old| self.back(place, from, &old, depth + 1)),
                Body::Withheld => None,
                Body::Hunks(hunks) => {
                    let as_saved = link
                        .section
                        .was_crlf
                        .then(|| hunks.iter().map(Hunk::with_crlf).collect::<Vec<_>>());
                    let mut readings = [hunks].into_iter().chain(&as_saved);
                    readings.find_map(|hunks| {
                        self.back_through(hunks, &link.offsets, bytes, &mut |search, old| {
                            search.back(place, from, old, depth + 1)
                        })
                    })
                }
            };
            if found.is_some() {
                return found;
            }
        }
        // The tree may be behind a patch that was only just added.
        self.back(place, path, bytes, depth + 1)
    }

    /// Offers `next` each file of which `hunks` could have made `bytes`, the hinted one first.
    fn back_through(
        &mut self,
        hunks: &[Hunk],
        offsets: &[i64],
        bytes: &[u8],
        next: &mut dyn FnMut(&mut Self, &[u8]) -> Option<Entry>,
    ) -> Option<Entry> {
        let (file, reversed): (_, Vec<_>) = (
            Haystack::new(bytes),
            hunks.iter().map(Hunk::reversed).collect(),
        );
        let mut growth = 0;
        let hinted = hunks.iter().zip(offsets).map(|(hunk, offset)| {
            let start = hunk.old_first as i64 - 1 + offset + growth;
            growth += hunk.side(Op::Remove).len() as i64 - hunk.side(Op::Add).len() as i64;
            start
        });
        let mut hinted: Vec<i64> = hinted.collect();
        // Hunks with no context that were meant for lines past the end were appended.
        let mut end = file.lines.len() as i64;
        for (hunk, start) in hunks
            .iter()
            .zip(&mut hinted)
            .rev()
            .take_while(|(hunk, _)| hunk.side(Op::Add).is_empty())
        {
            end -= hunk.lines.len() as i64;
            *start = end.min(*start);
        }
        let mut attempt = |search: &mut Self, starts: &[i64]| {
            search.budget = search.budget.saturating_sub(4096);
            let old = place::splice(&file.lines, reversed.iter().zip(starts.iter().copied()))?;
            // A hunk that was appended to a file with no last newline gave it one.
            let appends = hunks
                .last()
                .is_some_and(|hunk| hunk.context().1 <= MOST_FUZZ);
            next(search, &old)
                .or_else(|| next(search, old.strip_suffix(b"\n").filter(|_| appends)?))
        };
        let changes_match = |(hunk, start): (&Hunk, &i64)| {
            let rows = hunk
                .lines
                .iter()
                .filter(|(op, _)| *op != Op::Add)
                .zip(*start..);
            // A line that was to end the file got a newline if it landed elsewhere.
            let stands = |line: &[u8], at: i64| {
                file.has(&[line], at) || file.has(&[&[line, b"\n"].concat()], at)
            };
            rows.into_iter()
                .all(|((op, line), at)| *op == Op::Keep || stands(line, at))
        };
        if let Some(found) = reversed
            .iter()
            .zip(&hinted)
            .all(changes_match)
            .then(|| attempt(self, &hinted))
            .flatten()
        {
            return Some(found);
        }
        let choices = reversed.iter().zip(&hinted).map(|(hunk, guess)| {
            Some(self.starts_of(&file, hunk, *guess)).filter(|starts| !starts.is_empty())
        });
        let choices: Vec<Vec<i64>> = choices.collect::<Option<_>>()?;
        // Counts through every combination, like an odometer.
        let mut picks = vec![0; choices.len()];
        while self.budget > 0 {
            let starts: Vec<i64> = choices
                .iter()
                .zip(&picks)
                .map(|(starts, pick)| starts[*pick])
                .collect();
            if let Some(found) = attempt(self, &starts) {
                return Some(found);
            }
            let wheel = (0..picks.len()).find(|&wheel| picks[wheel] + 1 < choices[wheel].len())?;
            picks[wheel] += 1;
            picks[..wheel].fill(0);
        }
        None
    }

    /// Every place where `hunk` fits with any fuzz, the likeliest first.
    fn starts_of(&mut self, file: &Haystack<'_>, hunk: &Hunk, guess: i64) -> Vec<i64> {
        let (pattern, (leading, trailing)) = (hunk.side(Op::Add), hunk.context());
        let (mut starts, mut seen) = (Vec::new(), HashSet::new());
        for fuzz in 0..=MOST_FUZZ {
            let skip = fuzz.min(leading);
            let needle = pattern
                .get(skip..pattern.len() - fuzz.min(trailing))
                .unwrap_or_default();
            let anywhere = (0..=file.lines.len() as i64).filter(|_| needle.is_empty());
            for at in file
                .find(needle, guess + skip as i64, 0..=i64::MAX)
                .chain(anywhere.take(if needle.is_empty() { usize::MAX } else { 0 }))
            {
                self.budget = self.budget.saturating_sub(needle.len() + 16);
                if self.budget == 0 {
                    return starts;
                }
                starts.extend(Some(at - skip as i64).filter(|start| seen.insert(*start)));
            }
        }
        starts
    }
}
