//! Finds the hand edits that a change takes away. No patch records them, so they are easily lost.

use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::engine::comparison::Comparison;
use crate::engine::drift;
use crate::model::merge::{self, Sides};

/// The files that have a hand edit in `old` which is gone in `new`, as a report shows them.
pub(super) fn hand_edits(old: &Comparison<'_>, new: &Comparison<'_>) -> Vec<String> {
    let mut undone = Vec::new();
    for (path, cause) in drift::causes(old, old.cx.fetch_mode()) {
        let was_edited = cause.has_hand_edit() && old.actual.contains_key(&path);
        if was_edited && new.inputs.manifest.manages(&path) && edit_is_gone(old, new, &path) {
            undone.push(new.package().shown(&path));
        }
    }
    undone
}

/// An edit is gone if it merges cleanly into the new file, and changes it.
fn edit_is_gone(old: &Comparison<'_>, new: &Comparison<'_>, path: &TreePath) -> bool {
    let unedited = only(old.expected(), path);
    let edited = only(&old.actual, path);
    let current = only(&new.actual, path);
    let merged = merge::trees(&unedited, &edited, &current, Sides::OWN);
    merged.conflicts.is_empty() && merged.tree != current
}

/// A tree with nothing but what `files` has at `path`.
fn only(files: &Tree, path: &TreePath) -> Tree {
    let mut single = Tree::new();
    tree::set(&mut single, path, files.get(path).cloned());
    single
}
