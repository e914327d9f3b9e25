//! Guards against a merge that is clean as text, but leaves a new line under other parent keys than
//! its author gave it.

use std::collections::HashSet;

use super::author::{AuthoredLine, MergeSide, Origin};
use super::objection::{LineObjection, Objection};
use super::outline::{NodeKind, Outline, OutlineNode};
use super::regions::TextVersions;
use crate::base::wording;
use crate::base::yaml::KeyPath;

/// The names of some nodes, outermost first.
type Names<'a> = Vec<&'a [u8]>;

/// The first line of the `merged` text that has changed parents. Our lines are looked at first.
/// The text as a whole lies at `top`.
pub(super) fn first_displaced(
    versions: &TextVersions<'_>,
    merged: &[AuthoredLine<'_>],
    top: &KeyPath,
) -> Option<LineObjection> {
    let ours = SideInMerge::new(MergeSide::Ours, &versions.ours, merged);
    ours.first_displaced(top).or_else(|| {
        let theirs = SideInMerge::new(MergeSide::Theirs, &versions.theirs, merged);
        theirs.first_displaced(top)
    })
}

/// One side's version, beside the result of the merge.
struct SideInMerge<'a> {
    side: MergeSide,
    merged: &'a [AuthoredLine<'a>],
    before: Outline<'a>,
    after: Outline<'a>,
    /// Each named node of the result, as the keys above it and then its own name.
    places_after: HashSet<Names<'a>>,
}

impl<'a> SideInMerge<'a> {
    fn new(side: MergeSide, own: &[&'a [u8]], merged: &'a [AuthoredLine<'a>]) -> SideInMerge<'a> {
        let after = Outline::read(merged.iter().map(|line| line.if_won_by(side)));
        let places = after.nodes.iter().filter_map(|node| place(&after, node));
        SideInMerge {
            side,
            merged,
            before: Outline::read(own.iter().copied()),
            places_after: places.collect(),
            after,
        }
    }

    fn first_displaced(&self, top: &KeyPath) -> Option<LineObjection> {
        for (index, line) in self.merged.iter().enumerate() {
            if let Origin::Edit(side, own_index) = line.origin
                && side == self.side
                && let Some(before) = self.before.on_line(own_index).first()
                && let Some(after) = self.after.on_line(index).first()
                && self.is_displaced(before, after)
            {
                let objection = Objection::Displaced {
                    added_by: side,
                    quoted: wording::quote_line(line.text.trim_ascii()),
                    from: self.before.path_above(before, top),
                    to: self.after.path_above(after, top),
                };
                return Some(LineObjection {
                    line: index + 1,
                    objection,
                });
            }
        }
        None
    }

    fn is_displaced(&self, before: &OutlineNode<'a>, after: &OutlineNode<'a>) -> bool {
        let old_parents = self.before.ancestors(before);
        let new_parents = self.after.ancestors(after);
        if key_names(&old_parents) == key_names(&new_parents) {
            // An item whose name is gone has been renamed, and is still the same item.
            let items = named(&old_parents, NodeKind::Item);
            let new_names: Vec<_> = new_parents.iter().map(|node| node.name).collect();
            let mut left = items
                .into_iter()
                .filter(|old| !new_names.contains(&old.name));
            return left.any(|old| self.still_exists(old));
        }
        self.side == MergeSide::Ours || !self.patch_renames(&old_parents, &new_parents)
    }

    /// A patch that renames a key means to take along whatever upstream has under it.
    fn patch_renames(&self, old: &[&OutlineNode<'a>], new: &[&OutlineNode<'a>]) -> bool {
        let old_keys = named(old, NodeKind::Key);
        let new_keys = named(new, NodeKind::Key);
        let mut pairs = old_keys.iter().zip(&new_keys);
        old_keys.len() == new_keys.len()
            && pairs.all(|(old, new)| old.name == new.name || self.is_renamed(old, new))
    }

    fn is_renamed(&self, old: &OutlineNode<'a>, new: &OutlineNode<'a>) -> bool {
        let is_ours = matches!(
            self.merged[new.line].origin,
            Origin::Edit(MergeSide::Ours, _)
        );
        is_ours && !self.still_exists(old)
    }

    fn still_exists(&self, old: &OutlineNode<'a>) -> bool {
        place(&self.before, old).is_some_and(|place| self.places_after.contains(&place))
    }
}

fn named<'n, 'a>(nodes: &[&'n OutlineNode<'a>], kind: NodeKind) -> Vec<&'n OutlineNode<'a>> {
    let mut nodes = nodes.to_vec();
    nodes.retain(|node| node.kind == kind && node.name.is_some());
    nodes
}

fn key_names<'a>(nodes: &[&OutlineNode<'a>]) -> Names<'a> {
    let keys = nodes.iter().filter(|node| node.kind == NodeKind::Key);
    keys.filter_map(|node| node.name).collect()
}

fn place<'a>(outline: &Outline<'a>, node: &OutlineNode<'a>) -> Option<Names<'a>> {
    let name = node.name?;
    let mut names = key_names(&outline.ancestors(node));
    names.push(name);
    Some(names)
}
