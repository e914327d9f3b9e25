//! Proposes upstream files by undoing a series of patches.
//!
//! A proposal is taken only if it has a hash that is sought, so a wrong offset in the lock or a
//! wrong guess among repeated blocks can waste time, but never yields a wrong file.

use std::collections::{HashMap, HashSet};
use std::iter;

use super::apply::Applied;
use super::file_lines::FileLines;
use super::hunk::{Hunk, MAX_FUZZ, Op};
use super::section::{Body, Section};
use super::strip::SectionPaths;
use super::{Patch, place};
use crate::base::digest::Digest;
use crate::base::file::{Entry, File};
use crate::base::path::TreePath;
use crate::base::tree::Tree;

/// How many bytes of guesses one file may cost. A large file gets more: two guesses for each
/// section of the series, up to [`MAX_FUNDED_SECTIONS`].
const BUDGET: usize = 32 << 20;
const MAX_FUNDED_SECTIONS: usize = 16;

/// What a guess costs at least, however small the file.
const GUESS_COST: usize = 4096;

/// What it costs to find a place for a hunk, on top of one for each of its lines.
const MATCH_COST: usize = 16;

/// How many sections may be undone on one file. The search recurses for each.
const MAX_DEPTH: usize = 500;

/// A patch to undo.
pub(crate) struct AppliedPatch<'a> {
    pub(crate) patch: &'a Patch,
    /// An application of it, which tells its files.
    pub(crate) applied: &'a Applied,
    /// The offsets at which its hunks are thought to have landed.
    pub(crate) offsets: &'a [i64],
}

#[derive(Default)]
pub(crate) struct Undone {
    pub(crate) found: HashMap<Digest, Entry>,
    /// Files for which the search was cut short, so that finding nothing proves nothing.
    pub(crate) gave_up: HashSet<TreePath>,
}

/// Undoes `series` on the `patched` files, in search of files with the hashes `sought`.
pub(crate) fn undo(
    series: &[AppliedPatch<'_>],
    patched: &Tree,
    sought: &HashSet<Digest>,
) -> Undone {
    let sections = flatten(series);
    let mut search = UndoSearch::new(&sections, sought);
    let mut undone = Undone::default();
    for section in &sections {
        let Some(bytes) = search.content_left_by(section, patched) else {
            continue;
        };
        let path = section.paths.last();
        let version = FileVersion {
            path,
            before: section.position + 1,
            depth: 0,
        };
        search.budget = BUDGET.max(bytes.len() * 2 * sections.len().min(MAX_FUNDED_SECTIONS));
        if let Some(file) = search.trace_back(version, bytes) {
            undone.found.insert(file.digest(), file.into());
        } else if search.budget == 0 {
            undone.gave_up.insert(path.clone());
        }
    }
    undone
}

/// A section as one of all those in the series.
struct SeriesSection<'a> {
    position: usize,
    section: &'a Section,
    paths: &'a SectionPaths,
    /// One for each hunk.
    offsets: Vec<i64>,
}

fn flatten<'a>(series: &[AppliedPatch<'a>]) -> Vec<SeriesSection<'a>> {
    let mut sections = Vec::new();
    for AppliedPatch {
        patch,
        applied,
        offsets,
    } in series
    {
        let mut offsets = offsets.iter().copied().chain(iter::repeat(0));
        for (section, applied_section) in patch.sections.iter().zip(&applied.sections) {
            sections.push(SeriesSection {
                position: sections.len(),
                section,
                paths: &applied_section.paths,
                offsets: offsets.by_ref().take(section.hunks().len()).collect(),
            });
        }
    }
    sections
}

/// A file at one point of the series.
#[derive(Clone, Copy)]
struct FileVersion<'a> {
    path: &'a TreePath,
    /// The position of the first section that has not been applied at that point.
    before: usize,
    /// How many sections the search has passed to get there.
    depth: usize,
}

struct UndoSearch<'a> {
    /// The sections that write or delete each path, in order.
    writers: HashMap<&'a TreePath, Vec<&'a SeriesSection<'a>>>,
    sought: &'a HashSet<Digest>,
    /// What the current file may still cost.
    budget: usize,
}

impl<'a> UndoSearch<'a> {
    fn new(sections: &'a [SeriesSection<'a>], sought: &'a HashSet<Digest>) -> UndoSearch<'a> {
        let mut writers: HashMap<_, Vec<_>> = HashMap::new();
        for section in sections {
            writers
                .entry(section.paths.last())
                .or_default()
                .push(section);
        }
        UndoSearch {
            writers,
            sought,
            budget: 0,
        }
    }

    /// The content that `writer` left, if that is known: none after a deletion, or that in
    /// `patched` if no later section touches the file.
    fn content_left_by<'t>(
        &self,
        writer: &SeriesSection<'_>,
        patched: &'t Tree,
    ) -> Option<&'t [u8]> {
        if writer.section.deletes() {
            return Some(&[]);
        }
        let path = writer.paths.last();
        if self.writers[path].last()?.position != writer.position {
            return None;
        }
        Some(patched.get(path)?.known()?.bytes())
    }

    fn spend(&mut self, cost: usize) {
        self.budget = self.budget.saturating_sub(cost);
    }

    /// Takes `bytes`, a guess at the content of `version`, back to a file that is sought.
    fn trace_back(&mut self, version: FileVersion<'_>, bytes: &[u8]) -> Option<File> {
        self.spend(bytes.len().max(GUESS_COST));
        if version.depth > MAX_DEPTH {
            self.budget = 0;
        }
        if self.budget == 0 {
            return None;
        }
        let Some(writer) = self.last_writer(version) else {
            let file = File::plain(bytes);
            return self.sought.contains(&file.digest()).then_some(file);
        };
        let earlier = FileVersion {
            path: version.path,
            before: writer.position,
            depth: version.depth + 1,
        };
        if let Some(path) = &writer.paths.from
            && let Some(file) = self.undo_section(writer, bytes, FileVersion { path, ..earlier })
        {
            return Some(file);
        }
        // The vendored tree may be out of date, and lack a patch that was only just added.
        self.trace_back(earlier, bytes)
    }

    fn last_writer(&self, version: FileVersion<'_>) -> Option<&'a SeriesSection<'a>> {
        let writers = self.writers.get(version.path)?;
        writers
            .iter()
            .rfind(|writer| writer.position < version.before)
            .copied()
    }

    /// Traces back each content of `old` from which `writer` could have made `bytes`.
    fn undo_section(
        &mut self,
        writer: &SeriesSection<'_>,
        bytes: &[u8],
        old: FileVersion<'_>,
    ) -> Option<File> {
        match &writer.section.body {
            Body::Binary { backward, .. } => {
                self.trace_back(old, &backward.as_ref()?.apply(bytes)?)
            }
            Body::Withheld => None,
            Body::Hunks(hunks) => {
                if let Some(file) = self.undo_hunks(hunks, &writer.offsets, bytes, old) {
                    return Some(file);
                }
                let hunks = writer.section.hunks_with_crlf()?;
                self.undo_hunks(&hunks, &writer.offsets, bytes, old)
            }
        }
    }

    /// Tries the hunks where `offsets` put them, and then at every combination of places.
    fn undo_hunks(
        &mut self,
        hunks: &[Hunk],
        offsets: &[i64],
        bytes: &[u8],
        old: FileVersion<'_>,
    ) -> Option<File> {
        let file = FileLines::new(bytes);
        let reversed: Vec<Hunk> = hunks.iter().map(Hunk::reversed).collect();
        let expected = expected_starts(hunks, offsets, &file);
        let all_stand_there =
            iter::zip(&reversed, &expected).all(|(hunk, &start)| can_remove(hunk, &file, start));
        if all_stand_there && let Some(found) = self.try_starts(&file, &reversed, &expected, old) {
            return Some(found);
        }

        let mut choices = Vec::new();
        for (hunk, &guess) in iter::zip(&reversed, &expected) {
            let starts = self.possible_starts(&file, hunk, guess);
            if starts.is_empty() {
                return None;
            }
            choices.push(starts);
        }
        let mut combinations = Combinations::new(choices);
        while self.budget > 0 {
            let starts = combinations.next()?;
            if let Some(found) = self.try_starts(&file, &reversed, &starts, old) {
                return Some(found);
            }
        }
        None
    }

    /// Applies the `reversed` hunks at `starts`, and traces the result back.
    fn try_starts(
        &mut self,
        file: &FileLines<'_>,
        reversed: &[Hunk],
        starts: &[i64],
        old: FileVersion<'_>,
    ) -> Option<File> {
        self.spend(GUESS_COST);
        let bytes = place::splice(&file.lines, reversed, starts)?;
        if let Some(found) = self.trace_back(old, &bytes) {
            return Some(found);
        }
        // A hunk that was appended to a file with no last newline gave it one.
        let may_have_appended = reversed.last()?.context().trailing <= MAX_FUZZ;
        if !may_have_appended {
            return None;
        }
        self.trace_back(old, bytes.strip_suffix(b"\n")?)
    }

    /// Every index at which `hunk` fits with any fuzz, the likeliest first.
    fn possible_starts(&mut self, file: &FileLines<'_>, hunk: &Hunk, guess: i64) -> Vec<i64> {
        let old_lines = hunk.old_lines();
        let context = hunk.context();
        let mut starts = Vec::new();
        let mut seen = HashSet::new();
        for fuzz in 0..=MAX_FUZZ {
            let needle_start = fuzz.min(context.leading);
            let needle_end = old_lines.len() - fuzz.min(context.trailing);
            let needle = old_lines.get(needle_start..needle_end).unwrap_or_default();
            let skipped = needle_start as i64;
            let mut matches = file.find(needle, guess + skipped, 0..=i64::MAX);
            if needle.is_empty() {
                matches = Box::new(matches.chain(0..=file.end()));
            }
            for at in matches {
                self.spend(needle.len() + MATCH_COST);
                if self.budget == 0 {
                    return starts;
                }
                if seen.insert(at - skipped) {
                    starts.push(at - skipped);
                }
            }
        }
        starts
    }
}

/// The indexes in the `patched` file at which `hunks` start, if they landed at `offsets`.
fn expected_starts(hunks: &[Hunk], offsets: &[i64], patched: &FileLines<'_>) -> Vec<i64> {
    let mut starts = Vec::new();
    let mut growth = 0;
    for (hunk, offset) in hunks.iter().zip(offsets) {
        starts.push(hunk.stated_start() + offset + growth);
        growth += hunk.new_len() as i64 - hunk.old_len() as i64;
    }
    // Hunks with no context that were meant for lines past the end were appended.
    let mut end = patched.end();
    for (hunk, start) in hunks.iter().zip(&mut starts).rev() {
        if hunk.old_len() > 0 {
            break;
        }
        end -= hunk.lines.len() as i64;
        *start = end.min(*start);
    }
    starts
}

/// Whether the lines that `hunk` removes are in `file` if it starts at `start`. Its context need
/// not match.
fn can_remove(hunk: &Hunk, file: &FileLines<'_>, start: i64) -> bool {
    let old_lines = hunk.lines.iter().filter(|line| line.op.is_in_old());
    old_lines
        .zip(start..)
        .all(|(line, at)| line.op == Op::Keep || stands_at(&line.text, file, at))
}

fn stands_at(line: &[u8], file: &FileLines<'_>, at: i64) -> bool {
    // A line that was to end the file got a newline if it landed elsewhere.
    file.get(at)
        .is_some_and(|found| found == line || found.strip_suffix(b"\n") == Some(line))
}

/// Every way to pick one start for each hunk. The first hunk's pick changes fastest.
struct Combinations {
    /// For each hunk, at least one start.
    choices: Vec<Vec<i64>>,
    /// The indexes into `choices` of the next combination; `None` after the last.
    picks: Option<Vec<usize>>,
}

impl Combinations {
    fn new(choices: Vec<Vec<i64>>) -> Combinations {
        let picks = Some(vec![0; choices.len()]);
        Combinations { choices, picks }
    }
}

impl Iterator for Combinations {
    type Item = Vec<i64>;

    fn next(&mut self) -> Option<Vec<i64>> {
        let picks = self.picks.as_mut()?;
        let combination = iter::zip(&self.choices, &*picks)
            .map(|(starts, &pick)| starts[pick])
            .collect();
        match (0..picks.len()).find(|&hunk| picks[hunk] + 1 < self.choices[hunk].len()) {
            Some(hunk) => {
                picks[hunk] += 1;
                picks[..hunk].fill(0);
            }
            None => self.picks = None,
        }
        Some(combination)
    }
}
