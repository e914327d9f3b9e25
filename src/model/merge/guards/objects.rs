//! Holds a merged file of several Kubernetes objects against what the patch does to each. Objects
//! look much alike, so a merge by lines may take one for another once upstream has moved some.

use super::{FileObjection, MergedTrees, text_at};
use crate::base::path::TreePath;
use crate::base::tree;
use crate::model::merge::bundle::{Bundle, Document};
use crate::model::merge::objection::{LineObjection, Objection};
use crate::model::merge::versions::Versions;
use crate::model::role::FileRole;

/// For each file, the first object that the merge has confused with another.
pub(super) fn confused(trees: MergedTrees<'_>) -> Vec<FileObjection> {
    let mut objections = Vec::new();
    for path in tree::differing(trees.sides.base, trees.sides.ours) {
        let found = first_confused(trees, &path);
        objections.extend(found.map(|at| FileObjection { path, at }));
    }
    objections
}

fn first_confused(trees: MergedTrees<'_>, path: &TreePath) -> Option<LineObjection> {
    let texts = trees.sides.map(|tree| text_at(tree, path));
    let merged = text_at(trees.merged, path);
    if !FileRole::of(path).has_keys() || merged == texts.ours {
        return None;
    }
    let sides = texts.map(Bundle::of);
    if sides.base.documents.len() < 2 {
        return None;
    }
    let merged = Bundle::of(merged);
    for document in &merged.documents {
        if let Some(objection) = objection_to(document, &sides) {
            let line = document.lines_before + 1;
            return Some(LineObjection { line, objection });
        }
    }
    None
}

fn objection_to<'a>(merged: &Document<'a>, sides: &Versions<Bundle<'a>>) -> Option<Objection> {
    let object = merged.object.describe()?;
    let base = sides.base.counterpart(merged)?;
    let theirs = sides.theirs.counterpart(merged)?;
    if !sides.ours.has_object_of(merged) {
        return Some(Objection::ObjectIsBack { object });
    }
    let is_patched = sides.ours.counterpart(merged)?.body() != base.body();
    let has_changed = merged.body() != theirs.body();
    (has_changed && !is_patched).then_some(Objection::WrongObject { object })
}
