//! Holds a merged tree against the structure of a chart.
//!
//! Each guard objects only to what the merge has brought about: a fault that either side has by
//! itself is that side's own affair.

mod defines;
mod form;
mod objects;
mod removals;

use self::defines::DefineGuard;
use super::objection::LineObjection;
use super::versions::Versions;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

/// The three trees of a merge, and its result.
#[derive(Clone, Copy)]
pub(super) struct MergedTrees<'a> {
    pub(super) sides: Versions<&'a Tree>,
    pub(super) merged: &'a Tree,
}

/// An objection to the file at `path` of the result.
pub(super) struct FileObjection {
    pub(super) path: TreePath,
    pub(super) at: LineObjection,
}

/// The files that Helm could no longer read, among those which differ from upstream's.
pub(super) fn malformed(trees: MergedTrees<'_>) -> Vec<FileObjection> {
    let mut objections = Vec::new();
    let mut defines = DefineGuard::new(trees);
    for path in tree::differing(trees.sides.theirs, trees.merged) {
        let found = form::unbalanced(trees, &path)
            .or_else(|| defines.defined_twice(&path))
            .or_else(|| form::undeclared(trees, &path))
            .or_else(|| form::anchor_twice(trees, &path))
            .or_else(|| form::bad_yaml(trees, &path));
        objections.extend(found.map(|at| FileObjection { path, at }));
    }
    objections
}

/// The places to which upstream has moved lines that the patch removes.
pub(super) fn moved_removals(trees: MergedTrees<'_>) -> Vec<FileObjection> {
    removals::moved(trees)
}

/// The Kubernetes objects that are back although the patch removes them, or have another's change.
pub(super) fn confused_objects(trees: MergedTrees<'_>) -> Vec<FileObjection> {
    objects::confused(trees)
}

/// The content of a text file. It is empty for any other, and for one that is absent or unknown.
pub(super) fn text_at<'a>(tree: &'a Tree, path: &TreePath) -> &'a [u8] {
    match tree.get(path).and_then(Entry::known) {
        Some(file) if !file.is_binary() => file.bytes(),
        _ => &[],
    }
}
