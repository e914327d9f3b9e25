//! Moves changes within one series: folds edits into patches, and takes a patch out from among the
//! others.
//!
//! Everything here works on trees. The caller rewrites the patch files to match.

mod blame;

pub(crate) use self::blame::{BlamedChange, blame};
use super::build::Build;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::model::merge::{self, Merged, Sides};

/// A change could not be moved past the patch with this index, in this file.
#[derive(Debug, PartialEq)]
pub(crate) struct Collision {
    pub(crate) patch: usize,
    pub(crate) path: TreePath,
}

/// The tree after each patch, once patch number `index` has made the edits that lead from the
/// expected tree to `edited(index)`. Each `edited` tree holds the edits of the ones before it.
///
/// It goes from the last patch to the first, and each tree comes from the one after it. So the
/// number of merges grows only as the number of patches does.
pub(crate) fn fold(build: &Build, edited: impl Fn(usize) -> Tree) -> Result<Vec<Tree>, Collision> {
    let mut trees: Vec<Tree> = Vec::new();
    let mut next_edited = Tree::new();
    for index in (0..build.applied.len()).rev() {
        let edited = edited(index);
        let from_next = match trees.last() {
            Some(next) if edited != *build.tree() => {
                // The edits of the next patch go first, and then the patch itself.
                let merged = merge::trees(&next_edited, &edited, next, Sides::OWN);
                let tree = require_clean(merged, index + 1);
                tree.and_then(|tree| revert(build, index + 1, &tree)).ok()
            }
            _ => None,
        };
        trees.push(match from_next {
            Some(tree) => tree,
            None => edited_after(build, index, edited.clone())?,
        });
        next_edited = edited;
    }
    trees.reverse();
    Ok(trees)
}

/// The tree after patch number `index`, with the edits that lead from the expected tree to `tree`.
fn edited_after(build: &Build, index: usize, mut tree: Tree) -> Result<Tree, Collision> {
    if tree == *build.tree() {
        return Ok(build.after(index).clone());
    }
    for later in (index + 1..build.applied.len()).rev() {
        tree = revert(build, later, &tree)?;
    }
    Ok(tree)
}

/// The tree after each patch, if those at the indexes `dropped` did nothing.
pub(crate) fn without(build: &Build, dropped: &[usize]) -> Result<Vec<Tree>, Collision> {
    let mut trees: Vec<Tree> = Vec::new();
    for index in 0..build.applied.len() {
        let before = trees.last().unwrap_or(&build.base);
        let after = if dropped.contains(&index) {
            before.clone()
        } else if dropped.iter().all(|later| *later > index) {
            build.after(index).clone()
        } else {
            reapply(build, index, before)?
        };
        trees.push(after);
    }
    Ok(trees)
}

/// The base with only patch number `index` applied.
pub(crate) fn alone(build: &Build, index: usize) -> Result<Tree, Collision> {
    let mut tree = build.after(index).clone();
    for earlier in (0..index).rev() {
        tree = revert(build, earlier, &tree)?;
    }
    Ok(tree)
}

/// Takes the change of patch number `index` out of `tree`.
fn revert(build: &Build, index: usize, tree: &Tree) -> Result<Tree, Collision> {
    let merged = merge::trees(build.after(index), tree, build.before(index), Sides::OWN);
    require_clean(merged, index)
}

/// Makes the change of patch number `index` in `tree`.
fn reapply(build: &Build, index: usize, tree: &Tree) -> Result<Tree, Collision> {
    let merged = merge::trees(build.before(index), build.after(index), tree, Sides::OWN);
    require_clean(merged, index)
}

fn require_clean(merged: Merged, patch: usize) -> Result<Tree, Collision> {
    match merged.conflicts.into_iter().next() {
        Some(conflict) => Err(Collision {
            patch,
            path: conflict.path,
        }),
        None => Ok(merged.tree),
    }
}

#[cfg(test)]
mod tests;
