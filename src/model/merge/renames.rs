//! Follows a file to its new name, but only on strong evidence. Templates of different workloads are
//! often more alike than two releases of one, so git's threshold of 50% is far too low.

use std::collections::HashMap;

use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::Tree;

/// How many percent of two files must be the same when the file name stays, and when it changes.
const SAME_NAME: usize = 60;
const OTHER_NAME: usize = 90;

/// How many bytes may be compared in one merge. Past that, no rename is followed.
const BUDGET: usize = 256 << 20;

pub(super) struct Finder<'a> {
    old: &'a Tree,
    gone: Vec<(&'a TreePath, &'a Entry)>,
    fresh: Vec<(&'a TreePath, &'a Entry)>,
    budget: usize,
}

impl<'a> Finder<'a> {
    pub(super) fn new(old: &'a Tree, new: &'a Tree) -> Finder<'a> {
        let only_in = |a: &'a Tree, b: &Tree| {
            a.iter()
                .filter(|(path, _)| !b.contains_key(*path))
                .collect()
        };
        Finder {
            old,
            gone: only_in(old, new),
            fresh: only_in(new, old),
            budget: BUDGET,
        }
    }

    /// The one new file that `path` became. Each must be the other's only good match.
    pub(super) fn find(&mut self, path: &TreePath) -> Option<&'a TreePath> {
        let new = only_match(self.old.get_key_value(path)?, &self.fresh, &mut self.budget)?;
        (only_match(new, &self.gone, &mut self.budget)?.0 == path).then_some(new.0)
    }
}

fn only_match<'a>(
    file: (&TreePath, &Entry),
    candidates: &[(&'a TreePath, &'a Entry)],
    budget: &mut usize,
) -> Option<(&'a TreePath, &'a Entry)> {
    let mut counts: HashMap<&[u8], usize> = HashMap::new();
    text::lines(file.1.bytes_or_empty())
        .into_iter()
        .for_each(|line| *counts.entry(line).or_default() += 1);
    let mut strong = Vec::new();
    for candidate in candidates {
        let (same_name, sizes) = (
            candidate.0.name() == file.0.name(),
            [
                file.1.bytes_or_empty().len(),
                candidate.1.bytes_or_empty().len(),
            ],
        );
        let (needed, longer) = (
            if same_name { SAME_NAME } else { OTHER_NAME },
            sizes[0].max(sizes[1]),
        );
        *budget = budget.checked_sub(64)?;
        if longer == 0 || sizes[0].min(sizes[1]) * 100 < longer * needed {
            continue;
        }
        *budget = budget.checked_sub(sizes[0] + sizes[1])?;
        let mut left = counts.clone();
        let take = |line: &[u8]| {
            left.get_mut(line)
                .filter(|count| **count > 0)
                .map(|count| *count -= 1)
                .map_or(0, |()| line.len())
        };
        let common: usize = text::lines(candidate.1.bytes_or_empty())
            .into_iter()
            .map(take)
            .sum();
        if common * 100 >= longer * needed {
            strong.push(((same_name, common == longer), *candidate));
        }
    }
    // A kept name outranks another, and identical content outranks similar. A tie is doubt.
    let best = strong.iter().map(|(rank, _)| *rank).max()?;
    strong.retain(|(rank, _)| *rank == best);
    (strong.len() == 1).then(|| strong[0].1)
}
