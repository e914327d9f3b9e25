//! The diffs that a review shows, one for each file.

use serde::Serialize;

use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::engine::comparison::Comparison;
use crate::model::patch::{self, Style};

#[derive(Debug, Serialize)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    pub(crate) diff: String,
}

/// How the files in the focus of `comparison` differ between two trees.
pub(super) fn between(comparison: &Comparison<'_>, old: &Tree, new: &Tree) -> Vec<FileDiff> {
    tree::differing(old, new)
        .iter()
        .filter(|path| comparison.in_focus(path))
        .map(|path| FileDiff {
            path: comparison.package().shown(path),
            diff: diff_text(path, old.get(path), new.get(path)),
        })
        .collect()
}

/// The files of the base whose change is not just upstream's.
pub(super) fn of_transforms_and_overlays(
    old: &Comparison<'_>,
    new: &Comparison<'_>,
) -> Vec<FileDiff> {
    let is_own_change = |path: &TreePath| {
        let sides = [old, new];
        let is_as_published = |side: &&Comparison<'_>| {
            side.build.base.get(path) == side.build.history.pristine.get(path)
        };
        let is_overlaid = |side: &&Comparison<'_>| side.inputs.overlay.files.contains_key(path);
        let [before, after] = sides.map(|side| {
            let chart = side.inputs.manifest.owner(path);
            chart.map(|chart| &chart.layout.transforms)
        });
        sides.iter().any(is_overlaid) || (before != after && !sides.iter().all(is_as_published))
    };
    let [before, after] = [old, new].map(|side| {
        let mut base = side.build.base.clone();
        base.retain(|path, _| is_own_change(path));
        base
    });
    between(new, &before, &after)
}

/// A unified diff, or a line that says why there is none.
fn diff_text(path: &TreePath, old: Option<&Entry>, new: Option<&Entry>) -> String {
    for entry in old.into_iter().chain(new) {
        let Some(file) = entry.known() else {
            return format!("{path}: changed, but the content is not available\n");
        };
        if file.is_binary() {
            return format!("{path}: a binary file changed\n");
        }
    }
    let style = Style::git("", None).plain();
    let diff = patch::diff_file(path, old, new, &style).expect("both sides have content");
    String::from_utf8_lossy(&diff).into_owned()
}
