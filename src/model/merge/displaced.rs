//! Guards against a merge that is clean as text, but leaves a new line in another place than its
//! author gave it: under other keys, or in another list item, document or branch of a template.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem;

use super::author::{AuthoredLine, MergeSide};
use super::branches::{Branch, Branches};
use super::objection::{LineObjection, Objection, Place};
use super::outline::{NodeKind, Outline, OutlineNode};
use super::regions::TextVersions;
use crate::base::wording;
use crate::base::yaml::KeyPath;
use crate::model::chart::template;

/// The names of some nodes, outermost first.
type Names<'a> = Vec<&'a [u8]>;

/// The first line of the `merged` text that is displaced. Our lines are looked at first. The text
/// as a whole lies at `top`.
pub(super) fn first(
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

/// A text, with what it is made of.
struct Structure<'a> {
    lines: Vec<&'a [u8]>,
    outline: Outline<'a>,
    branches: Branches<'a>,
}

impl<'a> Structure<'a> {
    fn read(lines: Vec<&'a [u8]>) -> Structure<'a> {
        Structure {
            outline: Outline::read(&lines),
            branches: Branches::read(&lines),
            lines,
        }
    }
}

/// The lines of the items of one list, or of a file's documents, and which of them has some line.
struct Siblings {
    lines: Vec<Range<usize>>,
    chosen: usize,
}

impl Siblings {
    fn around(line: usize, lines: Vec<Range<usize>>) -> Siblings {
        let chosen = lines.iter().rposition(|lines| lines.start <= line);
        Siblings {
            chosen: chosen.unwrap_or(0),
            lines,
        }
    }
}

/// One side's version, beside the result of the merge.
struct SideInMerge<'a> {
    side: MergeSide,
    merged: &'a [AuthoredLine<'a>],
    before: Structure<'a>,
    after: Structure<'a>,
    /// The indexes in `before` of the lines that this side adds.
    added: HashSet<usize>,
    /// Each named node of the result, as the keys above it and then its own name.
    places_after: HashSet<Names<'a>>,
    /// The items that are known to be the same, by their first lines before and after.
    same_items: RefCell<HashSet<(usize, usize)>>,
}

impl<'a> SideInMerge<'a> {
    fn new(side: MergeSide, own: &[&'a [u8]], merged: &'a [AuthoredLine<'a>]) -> SideInMerge<'a> {
        let after = Structure::read(merged.iter().map(|line| line.if_won_by(side)).collect());
        let nodes = after.outline.nodes.iter();
        SideInMerge {
            side,
            merged,
            before: Structure::read(own.to_vec()),
            added: merged
                .iter()
                .filter_map(|line| line.index_in(side))
                .collect(),
            places_after: nodes
                .filter_map(|node| place(&after.outline, node))
                .collect(),
            after,
            same_items: RefCell::default(),
        }
    }

    fn first_displaced(&self, top: &KeyPath) -> Option<LineObjection> {
        let mut checked_documents = HashSet::new();
        for (new, line) in self.merged.iter().enumerate() {
            let Some(old) = line.index_in(self.side) else {
                continue;
            };
            let Some(old_node) = self.before.outline.on_line(old).first() else {
                continue;
            };
            let Some(new_node) = self.after.outline.on_line(new).first() else {
                continue;
            };
            let old_documents = Siblings::around(old, self.before.outline.documents());
            let new_documents = Siblings::around(new, self.after.outline.documents());
            let is_new_pair =
                checked_documents.insert((old_documents.chosen, new_documents.chosen));
            let place = if is_new_pair && self.is_in_another(&old_documents, &new_documents) {
                Place::OtherDocument
            } else if self.has_other_parents(old_node, new_node) {
                Place::Under {
                    from: self.before.outline.path_above(old_node, top),
                    to: self.after.outline.path_above(new_node, top),
                }
            } else if let Some(place) = self.other_branch(old, new) {
                place
            } else {
                continue;
            };
            let objection = Objection::Displaced {
                added_by: self.side,
                quoted: wording::quote_line(line.text.trim_ascii()),
                place,
            };
            return Some(LineObjection {
                line: new + 1,
                objection,
            });
        }
        None
    }

    fn has_other_parents(&self, old: &OutlineNode<'a>, new: &OutlineNode<'a>) -> bool {
        let old_parents = self.before.outline.ancestors(old);
        let new_parents = self.after.outline.ancestors(new);
        if key_names(&old_parents) != key_names(&new_parents) {
            return self.side == MergeSide::Ours || !self.patch_renames(&old_parents, &new_parents);
        }
        let mut items =
            of_kind(&old_parents, NodeKind::Item).zip(of_kind(&new_parents, NodeKind::Item));
        items.any(|(old, new)| self.is_another_item(old, new))
    }

    fn is_another_item(&self, old: &OutlineNode<'a>, new: &OutlineNode<'a>) -> bool {
        let has_same_name = old.name.is_some() && old.name == new.name;
        if has_same_name || !self.same_items.borrow_mut().insert((old.line, new.line)) {
            return false;
        }
        if old.name.is_some() && self.still_exists(old) {
            return true;
        }
        let old_items = Siblings::around(old.line, self.before.outline.items_beside(old));
        let new_items = Siblings::around(new.line, self.after.outline.items_beside(new));
        self.is_in_another(&old_items, &new_items)
    }

    /// Whether another of the `new` siblings has more of the `old` one's lines than the chosen one
    /// has. If two have as many, the one in the same position is the old one.
    fn is_in_another(&self, old: &Siblings, new: &Siblings) -> bool {
        let Some(old_lines) = old.lines.get(old.chosen) else {
            return false;
        };
        let kept = old_lines
            .clone()
            .filter(|index| !self.added.contains(index));
        // A document loses its `---` when the first one is removed, and is the same for that.
        let kept: HashSet<&[u8]> = kept
            .map(|index| self.before.lines[index].trim_ascii())
            .filter(|line| *line != b"---")
            .collect();
        // One that this side has written by itself has nothing to be known by.
        if kept.is_empty() || self.added.contains(&old_lines.start) {
            return false;
        }
        let likeness = |position: usize| {
            let lines = self.after.lines[new.lines[position].clone()].iter();
            let lines: HashSet<&[u8]> = lines.map(|line| line.trim_ascii()).collect();
            (lines.intersection(&kept).count(), position == old.chosen)
        };
        let mut positions = 0..new.lines.len();
        let of_chosen = positions
            .contains(&new.chosen)
            .then(|| likeness(new.chosen));
        if of_chosen.is_some_and(|(count, _)| count == kept.len()) {
            // None has more, so a file with many documents need not be searched for each.
            return positions.contains(&old.chosen) && Some(likeness(old.chosen)) > of_chosen;
        }
        positions.any(|position| Some(likeness(position)) > of_chosen)
    }

    /// The other side may change a condition, or put one around the line. It may not end a branch
    /// above it, nor give its `.` another meaning.
    fn other_branch(&self, old: usize, new: usize) -> Option<Place> {
        let old_branches = self.before.branches.around(old);
        let new_branches = self.after.branches.around(new);
        let is_among = |branch: &Branch<'_>, others: &[&Branch<'_>]| {
            others.iter().any(|other| other.is_like(branch))
        };
        let mut left = old_branches
            .iter()
            .filter(|old| !is_among(old, &new_branches));
        let has_left_one = left
            .any(|old| self.after.branches.count_like(old) >= self.before.branches.count_like(old));
        let arms = |branches: &[&Branch<'_>]| branches.first().map(|innermost| innermost.arm);
        let is_as_deep = old_branches.len() == new_branches.len();
        let is_in_other_arm =
            is_as_deep && arms(&old_branches) == Some(0) && arms(&new_branches) > Some(0);
        if has_left_one || is_in_other_arm {
            return Some(Place::OtherBranch);
        }
        let dots =
            |branches: &[&Branch<'_>]| branches.iter().filter(|branch| branch.moves_dot()).count();
        let has_other_dot = dots(&new_branches) > dots(&old_branches);
        (has_other_dot && uses_dot(self.after.lines[new])).then_some(Place::OtherDot)
    }

    /// A patch that renames a key means to take along whatever upstream has under it.
    fn patch_renames(&self, old: &[&OutlineNode<'a>], new: &[&OutlineNode<'a>]) -> bool {
        let mut pairs = of_kind(old, NodeKind::Key).zip(of_kind(new, NodeKind::Key));
        key_names(old).len() == key_names(new).len()
            && pairs.all(|(old, new)| old.name == new.name || self.is_renamed(old, new))
    }

    fn is_renamed(&self, old: &OutlineNode<'a>, new: &OutlineNode<'a>) -> bool {
        let is_ours = self.merged[new.line].index_in(MergeSide::Ours).is_some();
        is_ours && !self.still_exists(old)
    }

    fn still_exists(&self, old: &OutlineNode<'a>) -> bool {
        place(&self.before.outline, old).is_some_and(|place| self.places_after.contains(&place))
    }
}

fn uses_dot(line: &[u8]) -> bool {
    let mut actions = memmem::find_iter(line, template::OPENING);
    actions.any(|at| {
        let expression = template::expression(&line[at + template::OPENING.len()..]);
        let mut words = expression.split(|byte| b" (".contains(byte));
        words.any(|word| word.starts_with(b"."))
    })
}

fn of_kind<'n, 'a>(
    nodes: &[&'n OutlineNode<'a>],
    kind: NodeKind,
) -> impl Iterator<Item = &'n OutlineNode<'a>> {
    nodes.iter().copied().filter(move |node| node.kind == kind)
}

fn key_names<'a>(nodes: &[&OutlineNode<'a>]) -> Names<'a> {
    let keys = of_kind(nodes, NodeKind::Key);
    keys.filter_map(|node| node.name).collect()
}

fn place<'a>(outline: &Outline<'a>, node: &OutlineNode<'a>) -> Option<Names<'a>> {
    let name = node.name?;
    let mut names = key_names(&outline.ancestors(node));
    names.push(name);
    Some(names)
}
