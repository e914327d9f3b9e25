//! Follows a file to its new name, but only on strong evidence. Templates of different workloads
//! are often more alike than two releases of one, so git's threshold of 50% is far too low.
//!
//! A file whose content is not known gives no evidence, and is passed over.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::Tree;

/// How many percent of two files must be the same when the file name stays.
const SAME_NAME_PERCENT: usize = 60;

/// How many percent of two files must be the same when the file name changes.
const OTHER_NAME_PERCENT: usize = 90;

/// How many bytes may be compared to find one side's renames. Past that, no rename is followed.
const BUDGET_BYTES: usize = 256 << 20;

/// What looking at a candidate costs, even if its size rules it out.
const CANDIDATE_COST_BYTES: usize = 64;

/// The renames that matter to a merge: those of a file that the other side changed.
#[derive(Default)]
pub(super) struct Renames<'a> {
    moved_by_us: BTreeSet<&'a TreePath>,
    our_old_paths: BTreeMap<&'a TreePath, &'a TreePath>,
    their_new_paths: BTreeMap<&'a TreePath, &'a TreePath>,
}

impl<'a> Renames<'a> {
    /// `changed` holds the paths at which `ours` differs from `base`.
    pub(super) fn find(
        base: &'a Tree,
        ours: &'a Tree,
        theirs: &'a Tree,
        changed: &'a BTreeSet<TreePath>,
    ) -> Renames<'a> {
        let mut our_finder = RenameFinder::new(base, ours);
        let mut their_finder = RenameFinder::new(base, theirs);
        let mut renames = Renames::default();
        for path in changed {
            let Some(original) = base.get(path) else {
                continue;
            };
            // Neither side's rename is followed to a path at which the other has its own file.
            match theirs.get(path) {
                None => {
                    if let Some(new_path) = their_finder.new_path(path)
                        && !ours.contains_key(new_path)
                    {
                        renames.their_new_paths.insert(path, new_path);
                    }
                }
                // A file that we moved takes their edits along.
                Some(their_file) if !ours.contains_key(path) && their_file != original => {
                    if let Some(new_path) = our_finder.new_path(path)
                        && !theirs.contains_key(new_path)
                    {
                        renames.moved_by_us.insert(path);
                        renames.our_old_paths.insert(new_path, path);
                    }
                }
                Some(_) => {}
            }
        }
        renames
    }

    pub(super) fn is_moved_by_us(&self, old_path: &TreePath) -> bool {
        self.moved_by_us.contains(old_path)
    }

    /// Where the file that we moved to `new_path` came from.
    pub(super) fn our_old_path(&self, new_path: &TreePath) -> Option<&'a TreePath> {
        self.our_old_paths.get(new_path).copied()
    }

    /// Where they moved the file that was at `old_path`.
    pub(super) fn their_new_path(&self, old_path: &TreePath) -> Option<&'a TreePath> {
        self.their_new_paths.get(old_path).copied()
    }
}

/// A file that may be one end of a rename.
#[derive(Clone, Copy)]
struct RenameCandidate<'a> {
    path: &'a TreePath,
    bytes: &'a [u8],
}

/// Matches the files that one side removed with those that it added.
struct RenameFinder<'a> {
    old: &'a Tree,
    removed: Vec<RenameCandidate<'a>>,
    added: Vec<RenameCandidate<'a>>,
    budget: ComparisonBudget,
}

impl<'a> RenameFinder<'a> {
    fn new(old: &'a Tree, new: &'a Tree) -> RenameFinder<'a> {
        RenameFinder {
            old,
            removed: known_only_in(old, new),
            added: known_only_in(new, old),
            budget: ComparisonBudget(BUDGET_BYTES),
        }
    }

    /// The one new file that `path` became. Each must be the other's only best match.
    fn new_path(&mut self, path: &TreePath) -> Option<&'a TreePath> {
        let bytes = self.old.get(path)?.known()?.bytes();
        let old = RenameCandidate { path, bytes };
        let new = only_best_match(old, &self.added, &mut self.budget)?;
        let source = only_best_match(new, &self.removed, &mut self.budget)?;
        (source.path == path).then_some(new.path)
    }
}

/// The files of `tree` that `other` lacks, and whose content is known.
fn known_only_in<'a>(tree: &'a Tree, other: &Tree) -> Vec<RenameCandidate<'a>> {
    let mut candidates = Vec::new();
    for (path, entry) in tree {
        if !other.contains_key(path)
            && let Some(file) = entry.known()
        {
            let bytes = file.bytes();
            candidates.push(RenameCandidate { path, bytes });
        }
    }
    candidates
}

/// The bytes that may still be compared.
struct ComparisonBudget(usize);

impl ComparisonBudget {
    /// `None` if too little is left.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes)?;
        Some(())
    }
}

/// How good a match is. A kept name outranks another, and identical lines outrank similar ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MatchRank {
    same_name: bool,
    same_lines: bool,
}

/// The candidate that is most like `file`. `None` if none is like it, if two tie, or if the budget
/// runs out.
fn only_best_match<'a>(
    file: RenameCandidate<'_>,
    candidates: &[RenameCandidate<'a>],
    budget: &mut ComparisonBudget,
) -> Option<RenameCandidate<'a>> {
    let line_counts = count_lines(file.bytes);
    let mut matches = Vec::new();
    for candidate in candidates {
        budget.spend(CANDIDATE_COST_BYTES)?;
        let same_name = candidate.path.name() == file.path.name();
        let needed_percent = if same_name {
            SAME_NAME_PERCENT
        } else {
            OTHER_NAME_PERCENT
        };
        let shorter = file.bytes.len().min(candidate.bytes.len());
        let longer = file.bytes.len().max(candidate.bytes.len());
        if longer == 0 || !reaches_percent(shorter, longer, needed_percent) {
            continue;
        }
        budget.spend(shorter + longer)?;
        let common = common_bytes(line_counts.clone(), candidate.bytes);
        if reaches_percent(common, longer, needed_percent) {
            let rank = MatchRank {
                same_name,
                same_lines: common == longer,
            };
            matches.push((rank, *candidate));
        }
    }
    let best = matches.iter().map(|(rank, _)| *rank).max()?;
    matches.retain(|(rank, _)| *rank == best);
    match matches[..] {
        [(_, only)] => Some(only),
        _ => None,
    }
}

fn reaches_percent(part: usize, whole: usize, percent: usize) -> bool {
    part * 100 >= whole * percent
}

fn count_lines(bytes: &[u8]) -> HashMap<&[u8], usize> {
    let mut counts = HashMap::new();
    for line in text::lines(bytes) {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

/// The size of the lines of `bytes` that can each be paired with one of the `unpaired` lines.
fn common_bytes(mut unpaired: HashMap<&[u8], usize>, bytes: &[u8]) -> usize {
    let mut common = 0;
    for line in text::lines(bytes) {
        if let Some(count) = unpaired.get_mut(line)
            && *count > 0
        {
            *count -= 1;
            common += line.len();
        }
    }
    common
}
