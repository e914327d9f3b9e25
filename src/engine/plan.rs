//! From the state that a command wants to the changes in a [`Plan`].

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::path::TreePath;
use crate::base::tree::{Files, Tree};
use crate::base::{portable, text};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::inputs::Inputs;
use crate::model::lock::Lock;
use crate::model::manifest::{LOCK, MANIFEST, Manifest};
use crate::model::series::{self, SERIES_FILE, SeriesFile, SeriesPatch};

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

/// Plans to save `lock` in the generation of `inputs`, unless the file already says that, perhaps
/// with other line ends.
pub(crate) fn lock(plan: &mut Plan, inputs: &Inputs, lock: &Lock) {
    let mut lock = lock.clone();
    lock.generation = inputs.generation;
    let new = lock.to_text().into_bytes();
    let old = inputs.files.get(LOCK);
    if old.is_some_and(|old| old.bytes() == new || text::to_lf(old.bytes()) == new) {
        return;
    }
    plan.put_text(&TreePath::fixed(LOCK), old, &new);
}

/// Plans to save `series` in place of the loaded one: it deletes the patches that `series` lacks,
/// and keeps a series file in step. It fails unless the next command would load just that series
/// under `manifest`, which is the one that will be saved.
pub(crate) fn series(
    plan: &mut Plan,
    inputs: &Inputs,
    manifest: &Manifest,
    series: &[SeriesPatch],
) -> Result<()> {
    let series_file = edited_series_file(inputs, series).map(|file| file.to_bytes());
    require_loadable(inputs, manifest, series_file.as_deref(), series)?;
    for old in lacking(&inputs.series, series) {
        plan.put(old.file(), inputs.files.get(old.file()), None);
    }
    for patch in series {
        plan.put_text(patch.file(), inputs.files.get(patch.file()), &patch.bytes);
    }
    if let Some(bytes) = series_file {
        let path = TreePath::fixed(SERIES_FILE);
        plan.put_text(&path, inputs.files.get(&path), &bytes);
    }
    Ok(())
}

/// The patches of `series` whose files are not in `other`.
pub(super) fn lacking<'a>(
    series: &'a [SeriesPatch],
    other: &'a [SeriesPatch],
) -> impl Iterator<Item = &'a SeriesPatch> {
    series
        .iter()
        .filter(|patch| !other.iter().any(|other| other.file() == patch.file()))
}

/// The series file without the lines of deleted patches, and with the new patches at its end.
fn edited_series_file(inputs: &Inputs, series: &[SeriesPatch]) -> Option<SeriesFile> {
    let mut file = inputs.series_file.clone()?;
    let deleted = lacking(&inputs.series, series).filter_map(|patch| patch.entry.rule);
    file.remove(&deleted.collect());
    for new in lacking(series, &inputs.series) {
        file.push(&new.entry);
    }
    Some(file)
}

/// Fails unless `manifest`, the bytes of `series_file` and the files of `series` give `series`.
fn require_loadable(
    inputs: &Inputs,
    manifest: &Manifest,
    series_file: Option<&[u8]>,
    series: &[SeriesPatch],
) -> Result<()> {
    let hint =
        format!("list each patch by name under `patches` in {MANIFEST}, and run the command again");
    let unsaved = |error: Error| {
        let error = error.about("nothing was saved, because the new series would not load");
        error.without_line().with_hint(hint.as_str())
    };
    let series_file = series_file.map(SeriesFile::new).transpose()?;
    let files = inputs.patch_files_with(series);
    let loaded = series::order(manifest, &files, series_file.as_ref()).map_err(unsaved)?;

    let mut loaded = loaded.into_iter();
    for patch in series {
        let entry = loaded
            .next()
            .map(|entry| inputs.settle(entry, &patch.bytes));
        if !entry.is_some_and(|entry| entry.is_like(&patch.entry)) {
            let message = "nothing was saved, because this patch would get another place in the \
                           series, or other options";
            return Err(Error::invalid(message, hint).at(patch.file()));
        }
    }
    if let Some(extra) = loaded.next() {
        let message = "nothing was saved, because this file would become part of the series";
        return Err(Error::invalid(message, hint).at(extra.file));
    }
    Ok(())
}

/// Plans to save the manifest's new text.
pub(crate) fn manifest(plan: &mut Plan, inputs: &Inputs, bytes: &[u8]) {
    plan.put_text(
        &TreePath::fixed(MANIFEST),
        inputs.files.get(MANIFEST),
        bytes,
    );
}
