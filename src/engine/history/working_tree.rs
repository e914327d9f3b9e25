//! Compares a package on disk with a commit, for the changes that `git diff` does not list: ignored
//! files, files marked `assume-unchanged` or `skip-worktree`, and rules that are in no commit, such
//! as those in `.git/info`.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::engine::inputs::{ConflictedLock, Inputs};

/// Whether all that a check reads in the package is in `now` as in `then`. `inputs` are those of
/// `now`.
pub(super) fn is_as(then: &Snapshot, now: &Snapshot, inputs: &Inputs) -> Result<bool> {
    let old_inputs = Inputs::load(then, ConflictedLock::Refuse)?;
    Ok(old_inputs.hashes() == inputs.hashes()
        && now.untrackable_inputs(&[], &inputs.series)?.is_empty()
        && are_same_dests(then, now, inputs)?
        && beside_dests(then, inputs)? == beside_dests(now, inputs)?)
}

/// Whether the dests hold the committed files and no others, and git would keep them as they are.
fn are_same_dests(then: &Snapshot, now: &Snapshot, inputs: &Inputs) -> Result<bool> {
    let committed = tree::from_files(&inputs.read_vendored(then, &Tree::new())?.on_disk);
    let vendored = inputs.read_vendored(now, &committed)?;
    let actual = vendored.as_git_sees_it(now, &committed, &[])?;
    Ok(vendored.strays.is_empty()
        && actual == committed
        && vendored.untrackable(now, &committed, &actual)?.is_empty())
}

/// The other files in `charts/`, if the package is itself a chart.
fn beside_dests(snapshot: &Snapshot, inputs: &Inputs) -> Result<BTreeSet<TreePath>> {
    if !snapshot.is_chart()? || snapshot.kind("charts")? != Some(EntryKind::Folder) {
        return Ok(BTreeSet::new());
    }
    let manifest = &inputs.manifest;
    snapshot.list("charts", &|path| {
        manifest.ignores(path) || manifest.dest_paths().any(|dest| dest.as_str() == path)
    })
}
