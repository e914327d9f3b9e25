//! Guards against a merge that is clean as text but says something twice: a key, a named list item
//! or a block that both the patch and upstream added.

use std::collections::{HashMap, HashSet};

use super::author::{Author, AuthoredLine};
use super::branches::{BranchId, Branches};
use super::outline::{self, NodeKind, Outline, ParentNode};
use crate::base::wording;

/// How many lines apart two equal blocks may be and still be one change made twice.
const MAX_GAP: usize = 6;

/// Something of ours that upstream has added too.
pub(super) struct Repeat {
    /// The index of the region in which we add it.
    pub(super) region: usize,
    /// Its name or first line, quoted for a message.
    pub(super) quoted: String,
    kind: RepeatKind,
}

enum RepeatKind {
    /// A key or a list item, on this line of the result.
    Name { line: usize },
    /// A key on this line. Upstream's is under another template condition, so the two may never
    /// be rendered together.
    KeyInOtherBranch { line: usize },
    /// The same lines, close to upstream's.
    Block,
}

impl Repeat {
    pub(super) fn is_certain(&self) -> bool {
        !matches!(self.kind, RepeatKind::KeyInOtherBranch { .. })
    }

    /// The number of the line that has our key or item. `None` for a block.
    pub(super) fn line_of_name(&self) -> Option<usize> {
        match self.kind {
            RepeatKind::Name { line } | RepeatKind::KeyInOtherBranch { line } => Some(line),
            RepeatKind::Block => None,
        }
    }
}

/// The first distinctive line that both sides add, at any indentation, quoted for a message.
pub(super) fn line_added_by_both<'a>(
    ours: impl Iterator<Item = &'a [u8]>,
    theirs: impl Iterator<Item = &'a [u8]>,
) -> Option<String> {
    let theirs: HashSet<&[u8]> = theirs.map(<[u8]>::trim_ascii).collect();
    let line = ours
        .map(<[u8]>::trim_ascii)
        .find(|line| outline::is_distinctive(line) && theirs.contains(line))?;
    Some(wording::quote_line(line))
}

/// The repeats in a merged text: names in the order of their lines, then blocks.
pub(super) fn find(lines: &[AuthoredLine<'_>]) -> Vec<Repeat> {
    let mut repeats = repeated_names(lines);
    repeats.extend(repeated_blocks(lines));
    repeats
}

/// Finds keys of one map, and named or plain items of one list, of which each side added one.
fn repeated_names(lines: &[AuthoredLine<'_>]) -> Vec<Repeat> {
    let texts: Vec<&[u8]> = lines.iter().map(|line| line.text).collect();
    let nodes = Outline::read(&texts).nodes;
    let all_branches = Branches::read(&texts);
    let mut their_branches: HashMap<(ParentNode, &[u8]), HashSet<Option<BranchId>>> =
        HashMap::new();
    for node in &nodes {
        if lines[node.line].author == Author::Theirs
            && let Some(name) = node.name
        {
            let branches = their_branches.entry((node.parent, name)).or_default();
            branches.insert(all_branches.innermost(node.line));
        }
    }

    let mut repeats = Vec::new();
    for node in &nodes {
        let Author::Ours { region } = lines[node.line].author else {
            continue;
        };
        let Some(name) = node.name else {
            continue;
        };
        let Some(branches) = their_branches.get(&(node.parent, name)) else {
            continue;
        };
        let line = node.line + 1;
        // Two items of one name are never meant. Two keys may be, under different conditions.
        let kind = if node.kind == NodeKind::Item
            || branches.contains(&all_branches.innermost(node.line))
        {
            RepeatKind::Name { line }
        } else {
            RepeatKind::KeyInOtherBranch { line }
        };
        repeats.push(Repeat {
            region,
            quoted: wording::quote_line(name),
            kind,
        });
    }
    repeats
}

/// Finds runs of our lines that upstream has added just before or after.
fn repeated_blocks(lines: &[AuthoredLine<'_>]) -> Vec<Repeat> {
    let runs: Vec<_> = lines.chunk_by(|a, b| a.author == b.author).collect();
    let mut repeats = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let Author::Ours { region } = run[0].author else {
            continue;
        };
        let block: Vec<&[u8]> = run
            .iter()
            .map(|line| line.text)
            .filter(|line| outline::is_distinctive(line))
            .collect();
        let Some(first_line) = block.first() else {
            continue;
        };
        let is_added_before = match &runs[..index] {
            [.., other, gap] => repeats_across(&block, gap, other),
            _ => false,
        };
        let is_added_after = match &runs[index + 1..] {
            [gap, other, ..] => repeats_across(&block, gap, other),
            _ => false,
        };
        if is_added_before || is_added_after {
            repeats.push(Repeat {
                region,
                quoted: wording::quote_line(first_line.trim_ascii()),
                kind: RepeatKind::Block,
            });
        }
    }
    repeats
}

/// Whether the run `other`, on the far side of `gap`, is upstream adding all of our `block` too.
/// Neither `block` nor `other` is empty.
fn repeats_across(block: &[&[u8]], gap: &[AuthoredLine<'_>], other: &[AuthoredLine<'_>]) -> bool {
    if other[0].author != Author::Theirs || gap.len() > MAX_GAP {
        return false;
    }
    // A shallower line between the two puts them under different parents.
    let depth = outline::indent(block[0]);
    let changes_parent = gap
        .iter()
        .any(|line| outline::is_structure(line.text) && outline::indent(line.text) < depth);
    if changes_parent {
        return false;
    }
    let theirs: HashSet<&[u8]> = other.iter().map(|line| line.text).collect();
    block.iter().all(|line| theirs.contains(line))
}
