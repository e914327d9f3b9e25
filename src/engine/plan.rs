//! From the state that a command wants to the changes in a [`Plan`].

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::base::tree::{Files, Tree};
use crate::base::{portable, text};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::inputs::Inputs;
use crate::model::lock::Lock;
use crate::model::manifest::{LOCK, MANIFEST};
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

/// Plans to save `lock`, unless the file already says that, perhaps with other line ends.
pub(crate) fn lock(plan: &mut Plan, inputs: &Inputs, lock: &Lock) {
    let new = lock.to_text().into_bytes();
    let old = inputs.files.get(LOCK);
    if old.is_some_and(|old| old.bytes() == new || text::to_lf(old.bytes()) == new) {
        return;
    }
    plan.put_text(&TreePath::fixed(LOCK), old, &new);
}

/// Plans to save `series` in place of the loaded one, deleting the patches that it lacks.
pub(crate) fn series(plan: &mut Plan, inputs: &Inputs, series: &[SeriesPatch]) {
    for old in &inputs.series {
        if !series.iter().any(|patch| patch.file() == old.file()) {
            plan.put(old.file(), inputs.files.get(old.file()), None);
        }
    }
    for patch in series {
        plan.put_text(patch.file(), inputs.files.get(patch.file()), &patch.bytes);
    }
}

/// Plans to save the manifest's new text.
pub(crate) fn manifest(plan: &mut Plan, inputs: &Inputs, bytes: &[u8]) {
    plan.put_text(
        &TreePath::fixed(MANIFEST),
        inputs.files.get(MANIFEST),
        bytes,
    );
}
