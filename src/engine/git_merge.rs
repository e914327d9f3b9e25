//! What git has left of a merge, a rebase, a cherry-pick or a revert.

use crate::base::file::File;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::Tree;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Inputs, LockState, input_hash};

/// Whether git has stopped to let the user resolve `snapshot`.
pub(crate) fn is_in_progress(snapshot: &Snapshot) -> bool {
    let is_current = matches!(snapshot.at, At::Disk | At::Index);
    is_current
        && snapshot
            .package
            .repo()
            .is_some_and(|repo| repo.is_merging())
}

/// Whether the vendored files are the user's resolution of a merge that also brought `inputs`. That
/// is not so once the user has changed an input that git had merged.
pub(super) fn is_resolving(snapshot: &Snapshot, inputs: &Inputs) -> bool {
    let mut files = inputs.files.keys();
    inputs.lock_state == LockState::Conflicted
        || is_in_progress(snapshot) && files.all(|file| is_as_git_left_it(snapshot, inputs, file))
}

/// Whether the input `path` is in conflict, or is as git's index has it.
pub(super) fn is_as_git_left_it(snapshot: &Snapshot, inputs: &Inputs, path: &InputPath) -> bool {
    let file = &inputs.files[path];
    if snapshot.at != At::Disk || text::merge_marker(file.bytes()).is_some() {
        return true;
    }
    let Ok(index) = Snapshot::new(&snapshot.package, At::Index) else {
        return false;
    };
    match index.input(path, Limit::Index) {
        Ok(staged) => staged.as_ref().map(input_hash) == Some(input_hash(file)),
        Err(error) => error.code() == Code::Conflict,
    }
}

/// The second archives that are as HEAD or the incoming commit has them. Git leaves both where one
/// side upgraded a packed chart and the other patched it.
pub(crate) fn leftover_archives<'c>(
    comparison: &'c Comparison<'_>,
) -> Vec<(&'c TreePath, &'c File)> {
    let package = comparison.package();
    let Some(repo) = package
        .repo()
        .filter(|_| is_in_progress(&comparison.snapshot))
    else {
        return Vec::new();
    };
    let incoming = repo.incoming_commits().iter();
    let incoming = incoming.flat_map(|commit| Snapshot::new(package, At::Commit(commit.clone())));
    let sides = Vec::from_iter(incoming.chain(Snapshot::head(package)));
    let mut leftovers = Vec::new();
    for (path, (dest, file)) in &comparison.vendored.archives.surplus {
        let mut committed = sides
            .iter()
            .flat_map(|side| side.file(path, Limit::Download));
        if comparison.in_focus(dest) && committed.any(|other| other.as_ref() == Some(file)) {
            leftovers.push((path, file));
        }
    }
    leftovers
}

/// A finding for the vendored file `path`, if it has git's conflict markers and should have none.
pub(crate) fn unresolved(comparison: &Comparison<'_>, path: &TreePath) -> Option<Finding> {
    if marker_in(comparison.expected(), path).is_some() {
        return None;
    }
    let line = marker_in(&comparison.actual, path)?;
    let finding = Finding::new(Code::Conflict, "this file still has git's conflict markers");
    let hint = hint!(
        "resolve it as in any other code and remove the markers, then run {}",
        Run::PatchRefresh
    );
    Some(finding.at(path).on_line(line).with_hint(hint))
}

fn marker_in(tree: &Tree, path: &TreePath) -> Option<usize> {
    let bytes = tree.get(path)?.known()?.bytes();
    let line = text::merge_marker(bytes)?;
    let has_separator = text::lines(bytes)
        .iter()
        .any(|line| text::chomp(line) == b"=======");
    has_separator.then_some(line)
}
