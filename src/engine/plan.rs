//! From the state that a command wants to the changes in a [`Plan`].

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::Result;
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, Tree};
use crate::base::{portable, text};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::inputs::Inputs;
use crate::model::layout::Shape;
use crate::model::lock::{Lock, LockedChart};
use crate::model::manifest::{LOCK, MANIFEST};
use crate::model::record::Record;
use crate::model::series::SeriesPatch;

/// Plans to make `paths` as `wanted` has them, where the disk has `on_disk`.
pub(crate) fn vendored_files(
    plan: &mut Plan,
    package: &Package,
    on_disk: &Files,
    wanted: &Tree,
    paths: &BTreeSet<TreePath>,
) -> Result<()> {
    if !paths.is_empty() {
        portable::check(wanted.keys(), package.workspace.quirks()?)?;
    }
    for path in paths {
        let file = wanted
            .get(path)
            .map(|entry| entry.require(path))
            .transpose()?;
        plan.put(path, on_disk.get(path), file);
    }
    Ok(())
}

/// Plans to save `charts` and `record`, each where the format of `inputs` keeps it. A lock that
/// says the same already, perhaps with other line ends, is left alone.
pub(crate) fn lock(plan: &mut Plan, inputs: &Inputs, charts: Vec<LockedChart>, record: Record) {
    let untracked_dests = untracked_dests(inputs, &charts, &record);
    let new = Lock::new(inputs.format, charts, &record)
        .to_text()
        .into_bytes();
    let has_kept_files = !record.kept.is_empty() || !inputs.last_written.kept.is_empty();
    if !inputs.format.holds_record() || has_kept_files {
        let overlay = tree::hashes(&inputs.overlay.files);
        plan.record = Some(Record {
            overlay,
            untracked_dests,
            ..record
        });
    }
    let old = inputs.files.get(LOCK);
    if old.is_some_and(|old| old.bytes() == new || text::to_lf(old.bytes()) == new) {
        return;
    }
    plan.put_text(&TreePath::fixed(LOCK), old, &new);
}

/// A dest that `charts` no longer have stays listed until its files are gone.
fn untracked_dests(
    inputs: &Inputs,
    charts: &[LockedChart],
    record: &Record,
) -> BTreeMap<TreePath, Shape> {
    if !inputs.is_untracked() {
        return BTreeMap::new();
    }
    let mut dests = inputs.last_written.untracked_dests.clone();
    dests.retain(|dest, _| record.files.keys().any(|path| path.is_within(dest)));
    for LockedChart { layout, .. } in charts {
        dests.insert(layout.dest.clone(), layout.shape);
    }
    dests
}

/// Plans to save the manifest's new text.
pub(crate) fn manifest(plan: &mut Plan, inputs: &Inputs, bytes: &[u8]) {
    plan.put_text(
        &TreePath::fixed(MANIFEST),
        inputs.files.get(MANIFEST),
        bytes,
    );
}

/// Has the patch `file` saved as it was loaded, unless it lies outside the package.
pub(super) fn keep_copy_of_patch(plan: &mut Plan, inputs: &Inputs, file: &InputPath) {
    if let Some((path, loaded)) = file.in_package().zip(inputs.files.get(file)) {
        plan.keep_copy(&path, loaded);
    }
}

/// The same for each patch that `series` has with other text.
pub(crate) fn keep_copies_of_rewritten(plan: &mut Plan, inputs: &Inputs, series: &[SeriesPatch]) {
    for patch in series {
        if patch.bytes != inputs.files[patch.file()].bytes() {
            keep_copy_of_patch(plan, inputs, patch.file());
        }
    }
}
