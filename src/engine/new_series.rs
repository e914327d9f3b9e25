//! Saves a series in place of the loaded one: its patches, and the list or file that orders them.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::effects::transaction::Plan;
use crate::engine::inputs::Inputs;
use crate::engine::plan;
use crate::engine::sharing::{SharedWith, Sharing};
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{MANIFEST, Manifest};
use crate::model::series::{self, SERIES_FILE, SeriesEntry, SeriesFile, SeriesPatch};

const LIST: &str = "patches";

pub(crate) struct NewSeries<'a> {
    inputs: &'a Inputs,
    sharing: Sharing<'a>,
    patches: Vec<PatchText<'a>>,
}

/// A patch to save. It does not have to be well-formed.
struct PatchText<'a> {
    entry: &'a SeriesEntry,
    bytes: &'a [u8],
}

impl PatchText<'_> {
    fn file(&self) -> &InputPath {
        &self.entry.file
    }
}

impl<'a> NewSeries<'a> {
    pub(crate) fn new(inputs: &'a Inputs, sharing: Sharing<'a>, series: &'a [SeriesPatch]) -> Self {
        let patches = series.iter().map(|patch| PatchText {
            entry: &patch.entry,
            bytes: &patch.bytes,
        });
        NewSeries {
            inputs,
            sharing,
            patches: patches.collect(),
        }
    }

    /// The stored series, without the entries that are dropped.
    pub(crate) fn without(
        inputs: &'a Inputs,
        sharing: Sharing<'a>,
        is_dropped: impl Fn(&SeriesEntry) -> bool,
    ) -> Self {
        let others = inputs.entries.iter().filter(|entry| !is_dropped(entry));
        let patches = others.map(|entry| PatchText {
            entry,
            bytes: inputs.files[&entry.file].bytes(),
        });
        NewSeries {
            inputs,
            sharing,
            patches: patches.collect(),
        }
    }

    /// The loaded entries that are gone.
    fn dropped(&self) -> impl Iterator<Item = &SeriesEntry> {
        let is_kept = |old: &SeriesEntry| {
            let mut new = self.patches.iter().map(|patch| patch.entry);
            new.any(|new| new.file == old.file && new.chart == old.chart)
        };
        self.inputs.entries.iter().filter(move |old| !is_kept(old))
    }

    /// Whether the file of a dropped entry is of no more use to anyone.
    fn is_deleted(&self, file: &InputPath) -> bool {
        let is_used_here = self.patches.iter().any(|patch| patch.file() == file);
        !is_used_here && self.sharing.beyond_package(file).is_none()
    }

    /// The files from which the series is chosen once this one is saved.
    fn patch_files(&self) -> BTreeSet<InputPath> {
        let mut files = self.inputs.patch_files.clone();
        for old in self.dropped().filter(|old| self.is_deleted(&old.file)) {
            files.remove(&old.file);
        }
        files.extend(self.patches.iter().map(|patch| patch.file().clone()));
        files
    }

    /// Takes the dropped patches off the manifest's list, and each glob left with no match.
    /// An item that would still bring one in gives way to the names of the others.
    pub(crate) fn unlist_dropped(&self, editor: &mut Editor<'_>) -> Result<()> {
        let manifest = &self.inputs.manifest;
        let (deleted, lingering): (Vec<_>, Vec<_>) =
            self.dropped().partition(|old| self.is_deleted(&old.file));
        let entries = self.patches.iter().map(|patch| patch.entry);
        let Some(rules) = &manifest.patches else {
            if lingering.is_empty() || self.inputs.series_file.is_some() {
                return Ok(());
            }
            return editor.set_list(LIST, &series::list_items(entries));
        };
        let files = self.patch_files();
        // From the end, so that the earlier indexes stay right.
        for (index, rule) in rules.iter().enumerate().rev() {
            // A name such as `[1].diff` would turn into a glob once its file is gone.
            let names_deleted = deleted
                .iter()
                .any(|old| old.file.as_str() == rule.file.as_str());
            if lingering.iter().any(|old| old.rule == Some(index)) {
                let others = entries.clone().filter(|entry| entry.rule == Some(index));
                editor.replace(LIST, index, &series::list_items(others))?;
            } else if names_deleted || !series::has_match(manifest, &files, &rule.file) {
                editor.remove(LIST, index)?;
            }
        }
        Ok(())
    }

    /// Plans to write the patches and a series file, and to delete the dropped patches once a copy
    /// is saved. It fails unless the next command would load just this series under `manifest`,
    /// which is the one that will be saved.
    pub(crate) fn plan(&self, plan: &mut Plan, manifest: &Manifest) -> Result<()> {
        let files = &self.inputs.files;
        let series_file = self.edited_series_file().map(|file| file.to_bytes());
        self.require_shared_unchanged()?;
        self.require_loadable(manifest, series_file.as_deref())?;
        for old in self.dropped() {
            if let Some(path) = old.file.in_package()
                && self.is_deleted(&old.file)
            {
                plan::keep_copy_of_patch(plan, self.inputs, &old.file);
                plan.put(&path, files.get(&old.file), None);
            }
        }
        for patch in &self.patches {
            if let Some(path) = patch.file().in_package() {
                plan.put_text(&path, files.get(patch.file()), patch.bytes);
            }
        }
        if let Some(bytes) = series_file {
            plan.put_text(
                &TreePath::fixed(SERIES_FILE),
                files.get(SERIES_FILE),
                &bytes,
            );
        }
        Ok(())
    }

    /// A patch for several charts may change, if it does so alike for all of them.
    fn require_shared_unchanged(&self) -> Result<()> {
        for patch in &self.patches {
            let file = patch.file();
            let loaded = self.inputs.files.get(file);
            if loaded.is_none_or(|loaded| loaded.bytes() == patch.bytes) {
                continue;
            }
            let mut uses = self.patches.iter().filter(|other| other.file() == file);
            let is_split = uses.any(|other| other.bytes != patch.bytes);
            let shared = self.sharing.beyond_package(file);
            if let Some(shared) = shared.or(is_split.then_some(SharedWith::Charts)) {
                return Err(shared.refusal(file, "it would have to be rewritten"));
            }
        }
        Ok(())
    }

    /// The series file without the lines of dropped patches, and with the new patches at its end.
    fn edited_series_file(&self) -> Option<SeriesFile> {
        let mut file = self.inputs.series_file.clone()?;
        file.remove(&self.dropped().filter_map(|old| old.rule).collect());
        for patch in &self.patches {
            if !self.inputs.files.contains_key(patch.file()) {
                file.push(patch.entry);
            }
        }
        Some(file)
    }

    /// Fails unless `manifest`, the bytes of `series_file` and the new files give this series.
    fn require_loadable(&self, manifest: &Manifest, series_file: Option<&[u8]>) -> Result<()> {
        let hint = format!(
            "list each patch by name under `patches` in {MANIFEST}, and run the command again"
        );
        let unsaved = |error: Error| {
            let error = error.about("nothing was saved, because the new series would not load");
            error.without_line().with_hint(hint.as_str())
        };
        let series_file = series_file.map(SeriesFile::new).transpose()?;
        let files = self.patch_files();
        let loaded = series::order(manifest, &files, series_file.as_ref()).map_err(unsaved)?;

        let mut loaded = loaded.into_iter();
        for patch in &self.patches {
            let entry = loaded
                .next()
                .map(|entry| self.inputs.settle(entry, manifest, patch.bytes));
            if !entry.is_some_and(|entry| entry.is_like(patch.entry)) {
                let message = "nothing was saved, because this patch would get another place in \
                               the series, or other options";
                return Err(Error::invalid(message, hint).at(patch.file()));
            }
        }
        if let Some(extra) = loaded.next() {
            let message = "nothing was saved, because this file would become part of the series";
            return Err(Error::invalid(message, hint).at(extra.file));
        }
        Ok(())
    }
}
