//! Changes to the series. Nothing is saved until the whole new series has been replayed, and gives
//! the tree that it should.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::transaction::Plan;
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Drift};
use crate::engine::inputs::{Inputs, LockState};
use crate::engine::new_series::NewSeries;
use crate::engine::packing::TreeChange;
use crate::engine::plan;
use crate::model::lock::LockedChart;
use crate::model::manifest::Manifest;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::record::Record;
use crate::model::series::build::Build;
use crate::model::series::{self, SeriesPatch, safety};

/// What a command wants the package to become.
pub(crate) struct Revision {
    pub(crate) series: Vec<SeriesPatch>,
    /// The new manifest, if it changes.
    pub(crate) manifest: Option<EditedManifest>,
    /// The lock's entries.
    pub(crate) pins: Vec<LockedChart>,
    pub(crate) base: Tree,
    /// What the series has to give.
    pub(crate) tree: Tree,
    /// The vendored files to write. One that the loaded inputs do not give is saved first.
    pub(crate) write: BTreeSet<TreePath>,
    /// Hand-edited files to write, with a change of the inputs merged in.
    pub(crate) merged: Tree,
    /// The vendored files that from now on are hand edits, as they are to be.
    pub(crate) keep: BTreeMap<TreePath, Option<Entry>>,
    /// New content for an overlay's files, by their paths in the dests.
    pub(crate) overlay: Tree,
}

impl Revision {
    /// The package as it is.
    pub(crate) fn unchanged(comparison: &Comparison<'_>) -> Revision {
        Revision {
            series: comparison.inputs.series.clone(),
            manifest: None,
            pins: unmoved_pins(comparison),
            base: comparison.build.base.clone(),
            tree: comparison.expected().clone(),
            write: BTreeSet::new(),
            merged: Tree::new(),
            keep: BTreeMap::new(),
            overlay: Tree::new(),
        }
    }

    /// Takes the patches that the series no longer has off the manifest's list.
    pub(crate) fn unlist_dropped(&mut self, comparison: &Comparison<'_>) -> Result<()> {
        self.manifest = Some(self.editor_without_dropped(comparison)?.finish()?);
        Ok(())
    }

    /// The same, for a command that has more to change in the manifest.
    pub(crate) fn editor_without_dropped<'c>(
        &self,
        comparison: &'c Comparison<'_>,
    ) -> Result<Editor<'c>> {
        let inputs = &comparison.inputs;
        let mut editor = inputs.editor(comparison.limits())?;
        NewSeries::new(inputs, comparison.sharing(), &self.series).unlist_dropped(&mut editor)?;
        Ok(editor)
    }

    /// The same revision, with `files` recorded in their overlays. No patch may touch them.
    pub(crate) fn with_overlay_files(mut self, files: Tree) -> Revision {
        self.base.extend(files.clone());
        self.tree.extend(files.clone());
        Revision {
            overlay: files,
            ..self
        }
    }

    fn plan_overlay(&self, plan: &mut Plan, inputs: &Inputs) -> Result<()> {
        for (path, entry) in &self.overlay {
            let source = &inputs.overlay.sources[path];
            let old = &inputs.files[source.as_str()];
            plan.keep_copy(source, old);
            plan.put(source, Some(old), Some(entry.require(path)?));
        }
        Ok(())
    }

    fn written_paths(&self, comparison: &Comparison<'_>) -> BTreeSet<TreePath> {
        let mut paths = self.write.clone();
        // A few files would make an untracked chart look built, and all its others deleted.
        let unbuilt = comparison.unbuilt_dests();
        paths.retain(|path| !unbuilt.iter().any(|dest| path.is_within(dest)));
        paths.extend(self.merged.keys().cloned());
        for (path, kept) in &self.keep {
            if kept.as_ref() != comparison.actual.get(path) {
                paths.insert(path.clone());
            }
        }
        paths
    }

    /// All that has to be written. `drift` is that before the revision.
    pub(crate) fn plan(&self, comparison: &Comparison<'_>, drift: &Drift) -> Result<Plan> {
        let inputs = &comparison.inputs;
        let build = self.replay(inputs)?;
        let mut plan = Plan::default();
        plan.keep_copies(comparison.sole_copies());
        for patch in self
            .series
            .iter()
            .filter(|patch| loses_lines(inputs, patch))
        {
            plan::keep_copy_of_patch(&mut plan, inputs, patch.file());
        }
        let mut wanted = build.tree().clone();
        wanted.extend(self.merged.clone());
        for (path, kept) in &self.keep {
            tree::set(&mut wanted, path, kept.clone());
        }
        let on_disk = &comparison.vendored.on_disk;
        for path in &self.write {
            if comparison.actual.get(path) != comparison.expected().get(path)
                && let Some(file) = on_disk.get(path)
            {
                plan.keep_copy(path, file);
            }
        }
        let paths = self.written_paths(comparison);
        // Only `update` converts a chart, but a packed one that is not there at all stays packed.
        let mut shapes = inputs.shapes();
        let absent = comparison.absent_dests();
        shapes.retain(|dest, _| absent.contains(dest));
        let change = TreeChange {
            wanted: &wanted,
            paths: &paths,
            shapes,
            ready_made: &comparison.published_archives(),
        };
        comparison.stored_tree().plan(&mut plan, &change)?;
        let series = NewSeries::new(inputs, comparison.sharing(), &self.series);
        series.plan(&mut plan, self.new_manifest(inputs))?;
        if let Some(manifest) = &self.manifest {
            plan::manifest(&mut plan, inputs, &manifest.bytes);
        }
        self.plan_overlay(&mut plan, inputs)?;
        let record = self.record(comparison, drift, &build);
        plan::lock(&mut plan, inputs, self.pins.clone(), record);
        Ok(plan)
    }

    fn new_manifest<'a>(&'a self, inputs: &'a Inputs) -> &'a Manifest {
        match &self.manifest {
            Some(edited) => &edited.manifest,
            None => &inputs.manifest,
        }
    }

    fn replay(&self, inputs: &Inputs) -> Result<Build> {
        let manifest = self.new_manifest(inputs);
        let unsaved = |error: Error| error.about("nothing was saved").without_line();
        let build = Build::replay(manifest, self.base.clone(), &self.series).map_err(unsaved)?;
        safety::check(manifest, build.tree()).map_err(unsaved)?;
        if let Some(path) = tree::differing(build.tree(), &self.tree).first() {
            let message = "nothing was saved, because the new series would not reproduce this file";
            let hint = "if the message contains a diff, take that out; otherwise please report it";
            return Err(Error::invalid(message, hint).at(path));
        }
        Ok(build)
    }

    /// The new record of what was written. It is the new tree, except where a file stays out of
    /// date: that has to be known as such afterwards too.
    fn record(&self, comparison: &Comparison<'_>, drift: &Drift, build: &Build) -> Record {
        let last_written = &comparison.inputs.last_written;
        let actual_hash = |path: &TreePath| comparison.actual.get(path).and_then(Entry::hash);
        let mut record = Record::new(tree::hashes(&self.tree), build.notes(&self.series));
        let written = self.written_paths(comparison);
        for path in tree::differing(&self.tree, &comparison.actual) {
            let is_compared = comparison.in_focus(&path);
            if is_compared && written.contains(&path) {
                continue;
            }
            let cause = drift.causes.get(&path).copied();
            let lacks_a_change =
                cause.is_some_and(Cause::may_be_out_of_date) || drift.merged.contains_key(&path);
            if cause == Some(Cause::OutOfDate) {
                tree::set(&mut record.files, &path, actual_hash(&path));
            } else if lacks_a_change || !is_compared {
                record.copy_from(last_written.ours(), &path);
            }
        }
        record.kept.clone_from(&last_written.kept);
        for (path, kept) in &self.keep {
            let hash = kept.as_ref().and_then(Entry::hash);
            record.kept.insert(path.clone(), hash);
        }
        let is_recorded = |path: &TreePath, hash| self.tree.get(path).and_then(Entry::hash) == hash;
        record.kept.retain(|path, hash| !is_recorded(path, *hash));
        record
    }
}

/// Whether the stored `patch` adds a line that this version does not. That may be unmeant, as when
/// `git reset` has taken the lines of an uncommitted patch out of the files.
fn loses_lines(inputs: &Inputs, patch: &SeriesPatch) -> bool {
    let Some(stored) = inputs.files.get(patch.file()) else {
        return false;
    };
    stored.bytes() != patch.bytes
        && !series::signed_lines(stored.bytes(), b'+')
            .is_subset(&series::signed_lines(&patch.bytes, b'+'))
}

/// The lock's entries as they are, since only `update` and `upgrade` move a pin. A lock that is
/// missing, wrong or in conflict gets new ones.
fn unmoved_pins(comparison: &Comparison<'_>) -> Vec<LockedChart> {
    match comparison.inputs.lock_state {
        LockState::Sound => {
            let entries = comparison.inputs.locked_charts().iter();
            entries
                .map(|entry| with_present_transforms(entry, comparison))
                .collect()
        }
        LockState::Missing | LockState::Conflicted | LockState::WrongHashes => {
            comparison.lock_entries()
        }
    }
}

/// The series is written for these, and so an upgrade has to start from them.
fn with_present_transforms(entry: &LockedChart, comparison: &Comparison<'_>) -> LockedChart {
    let mut built = comparison.upstreams.iter().map(|upstream| &upstream.locked);
    let transformed_anew = built.find(|built| {
        let is_same_chart = built.layout.dest == entry.layout.dest && built.pin == entry.pin;
        is_same_chart && !built.layout.transforms_like(&entry.layout)
    });
    transformed_anew.unwrap_or(entry).clone()
}
