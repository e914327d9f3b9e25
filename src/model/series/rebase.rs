//! Moves changes within one series: folds edits into patches, and takes a patch out from among the others.

use std::collections::{BTreeMap, BTreeSet};

use super::build::Build;
use crate::base::file::{Entry, Mode};
use crate::base::line_diff::{self, Edit};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::model::merge::{self, Sides};

/// A change could not be moved past the patch with this index, in this file.
pub(crate) struct Collision {
    pub(crate) patch: usize,
    pub(crate) path: TreePath,
}

fn transplant(base: &Tree, ours: &Tree, theirs: &Tree, patch: usize) -> Result<Tree, Collision> {
    let merged = merge::trees(base, ours, theirs, Sides::OWN);
    merged.conflicts.first().map_or(Ok(()), |conflict| {
        Err(Collision {
            patch,
            path: conflict.path.clone(),
        })
    })?;
    Ok(merged.tree)
}

/// The tree after each patch, once patch number `index` has made the edits that lead from the expected
/// tree to `edited(index)`. Each `edited` tree holds the edits of the ones before it.
pub(crate) fn fold(build: &Build, edited: impl Fn(usize) -> Tree) -> Result<Vec<Tree>, Collision> {
    let stage = |index: usize| {
        let mut tree = edited(index);
        if tree == *build.tree() {
            return Ok(build.applied[index].tree.clone());
        }
        for later in (index + 1..build.applied.len()).rev() {
            tree = transplant(
                &build.applied[later].tree,
                &tree,
                build.before(later),
                later,
            )?;
        }
        Ok(tree)
    };
    (0..build.applied.len()).map(stage).collect()
}

/// The tree after each patch, if patch number `dropped` did nothing.
pub(crate) fn without(build: &Build, dropped: usize) -> Result<Vec<Tree>, Collision> {
    let mut trees: Vec<Tree> = (0..=dropped)
        .map(|index| build.before((index + 1).min(dropped)).clone())
        .collect();
    for later in dropped + 1..build.applied.len() {
        trees.push(transplant(
            build.before(later),
            &build.applied[later].tree,
            &trees[later - 1],
            later,
        )?);
    }
    Ok(trees)
}

/// Upstream with only patch number `index` applied.
pub(crate) fn alone(build: &Build, index: usize) -> Result<Tree, Collision> {
    (0..index)
        .rev()
        .try_fold(build.applied[index].tree.clone(), |tree, earlier| {
            transplant(
                &build.applied[earlier].tree,
                &tree,
                build.before(earlier),
                earlier,
            )
        })
}

/// The hand edits of some files, each with the patch that it belongs to.
pub(crate) struct Blamed<'a> {
    expected: &'a Tree,
    files: BTreeMap<&'a TreePath, (Option<&'a Entry>, Owners)>,
}

enum Owners {
    Whole(Option<usize>),
    /// Each edit with its owner, and the owner of a change of mode.
    Lines(Vec<(Edit, Option<usize>)>, Option<usize>),
}

/// Gives each edit between the expected tree and `current`, at `paths`, to the patch that wrote those lines.
pub(crate) fn blame<'a>(
    build: &'a Build,
    current: &'a Tree,
    paths: &'a BTreeSet<TreePath>,
) -> Blamed<'a> {
    let is_text =
        |file: &&Entry| file.mode() != Mode::Symlink && !file.bytes_or_empty().contains(&0);
    let owners = |path: &TreePath| {
        let touching = build.touching(path);
        let last_to_change = |aspect: fn(Option<&Entry>) -> Option<Mode>| {
            touching.iter().copied().rfind(|index| {
                aspect(build.before(*index).get(path))
                    != aspect(build.applied[*index].tree.get(path))
            })
        };
        // Making or deleting the file counts as changing its mode.
        let maker = last_to_change(|file| file.map(|file| file.mode()));
        match (build.tree().get(path), current.get(path)) {
            (Some(old), Some(new)) if is_text(&old) && is_text(&new) => {
                let written = authorship(build, path, &touching);
                let owner = |edit: &Edit| {
                    // An insertion belongs with the lines around it; any other edit, with the lines it replaces.
                    let (start, end) = (edit.old.start * 2, edit.old.end * 2);
                    let marks = if edit.old.is_empty() {
                        start.saturating_sub(1)..=(end + 1).min(written.len() - 1)
                    } else {
                        start + 1..=end - 1
                    };
                    written[marks]
                        .iter()
                        .copied()
                        .max()
                        .flatten()
                        .or(maker.filter(|_| old.bytes_or_empty().is_empty()))
                };
                let edits = line_diff::between(
                    &text::lines(old.bytes_or_empty()),
                    &text::lines(new.bytes_or_empty()),
                );
                Owners::Lines(
                    edits
                        .into_iter()
                        .map(|edit| (edit.clone(), owner(&edit)))
                        .collect(),
                    maker,
                )
            }
            (Some(_), Some(_)) => Owners::Whole(touching.last().copied()),
            _ => Owners::Whole(maker),
        }
    };
    Blamed {
        expected: build.tree(),
        files: paths
            .iter()
            .map(|path| (path, (current.get(path), owners(path))))
            .collect(),
    }
}

/// Who wrote each part of the expected file: item `2n + 1` is line `n`, and item `2n` the gap before it,
/// which belongs to a patch that deleted lines there.
fn authorship(build: &Build, path: &TreePath, touching: &[usize]) -> Vec<Option<usize>> {
    fn lines<'t>(tree: &'t Tree, path: &TreePath) -> Vec<&'t [u8]> {
        text::lines(tree.get(path).map_or(&[], Entry::bytes_or_empty))
    }
    let mut marks = vec![None; lines(&build.base, path).len() * 2 + 1];
    for &index in touching {
        let (mut next, mut copied) = (Vec::new(), 0);
        for edit in line_diff::between(
            &lines(build.before(index), path),
            &lines(&build.applied[index].tree, path),
        ) {
            next.extend(&marks[copied..edit.old.start * 2]);
            next.extend(std::iter::repeat_n(Some(index), edit.new.len() * 2 + 1));
            copied = edit.old.end * 2 + 1;
        }
        next.extend(&marks[copied..]);
        marks = next;
    }
    marks
}

impl Blamed<'_> {
    /// The expected tree with the edits that belong to patch number `index` or an earlier one.
    pub(crate) fn up_to(&self, index: usize) -> Tree {
        let (mut tree, taken) = (self.expected.clone(), |owner: &Option<usize>| {
            owner.is_some_and(|owner| owner <= index)
        });
        for (path, (new, owners)) in &self.files {
            match (owners, self.expected.get(*path).zip(*new)) {
                (Owners::Lines(edits, mode_owner), Some((old, new))) => {
                    let (old_lines, new_lines, mut lines, mut copied) = (
                        text::lines(old.bytes_or_empty()),
                        text::lines(new.bytes_or_empty()),
                        Vec::<&[u8]>::new(),
                        0,
                    );
                    for (edit, _) in edits.iter().filter(|(_, owner)| taken(owner)) {
                        lines.extend(
                            old_lines[copied..edit.old.start]
                                .iter()
                                .chain(&new_lines[edit.new.clone()]),
                        );
                        copied = edit.old.end;
                    }
                    lines.extend(&old_lines[copied..]);
                    tree.insert(
                        (*path).clone(),
                        Entry::new(
                            lines.concat(),
                            if taken(mode_owner) {
                                new.mode()
                            } else {
                                old.mode()
                            },
                        ),
                    );
                }
                (Owners::Whole(owner), _) if taken(owner) => {
                    tree::set(&mut tree, path, new.cloned())
                }
                _ => {}
            }
        }
        tree
    }
}
