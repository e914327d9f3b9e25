//! Finds the hand edits that a change takes away. No patch records them, so they are easily lost.

use crate::base::path::TreePath;
use crate::base::tree;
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
    let unedited = tree::single(path, old.expected().get(path));
    let edited = tree::single(path, old.actual.get(path));
    let current = tree::single(path, new.actual.get(path));
    let merged = merge::trees(&unedited, &edited, &current, Sides::OWN);
    merged.conflicts.is_empty() && merged.tree != current
}
