//! Carries the series to the new base, says what became of each patch, and writes the result.

use std::collections::BTreeSet;

use super::report::PatchReport;
use super::state::{self, PausedAt, PausedUpgrade, UpgradePlan};
use super::{PatchFate, Upgraded, suggestion};
use crate::base::error::{Error, Result};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::rescue::SoleCopy;
use crate::effects::snapshot::{Snapshot, StoredArchive};
use crate::effects::transaction::Plan;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::findings::SubchartCheck;
use crate::engine::guard::{WriteGuard, WriteMode};
use crate::engine::inputs::Inputs;
use crate::engine::new_series::NewSeries;
use crate::engine::packing::{Shapes, StoredTree, TreeChange};
use crate::engine::parent::{BuiltCharts, ParentChange, ParentUpdate};
use crate::engine::paused::PausedFiles;
use crate::engine::sharing::Sharing;
use crate::engine::stamps::Stamped;
use crate::engine::{helmignore, plan};
use crate::model::layout::Shape;
use crate::model::manifest::edit::Editor;
use crate::model::merge::{Merged, NEW_UPSTREAM, OLD_UPSTREAM};
use crate::model::record::Record;
use crate::model::series::build::Build;
use crate::model::series::carry::{self, Carried, Fate, SeriesMove, UpstreamLabels};
use crate::model::series::{SeriesPatch, safety};

/// One run of an upgrade: from the start or from a conflict, to the end or to the next conflict.
pub(super) struct UpgradeRun<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) guard: &'a WriteGuard,
    pub(super) inputs: &'a Inputs,
    pub(super) sharing: Sharing<'a>,
    pub(super) stored: StoredTree<'a>,
    /// The saved state that this run replaces.
    pub(super) old_state: Option<&'a PausedFiles>,
    /// What else would be lost by this run.
    pub(super) sole_copies: Vec<SoleCopy>,
}

impl UpgradeRun<'_> {
    pub(super) fn carry(
        &self,
        upgrade: UpgradePlan,
        diagnostics: &mut Diagnostics,
    ) -> Result<Upgraded> {
        // A stamp that fails does so before the user resolves any conflict.
        let stamped = self.stamps(&upgrade)?;
        let Inputs {
            manifest, series, ..
        } = self.inputs;
        let old = Build::replay(manifest, upgrade.old_base.clone(), series)?;
        let mut carried = self.carry_series(&upgrade, &old)?;
        let first_conflict = carried
            .iter()
            .position(|patch| patch.fate == Fate::Conflict);
        self.require_shared_patches_fit(&carried)?;
        // What follows a conflict is only a forecast, which a dry run is there to show.
        if let Some(index) = first_conflict
            && !self.is_dry_run()
        {
            for later in &mut carried[index + 1..] {
                later.fate = Fate::Waiting;
                later.merged = Merged::default();
            }
        }

        let mut patches = Vec::new();
        for (patch, carried) in self.inputs.series.iter().zip(&carried) {
            let report = PatchReport {
                patch,
                merged: &carried.merged,
                sharing: self.sharing,
                mode: self.guard.mode,
            };
            report.add_to(diagnostics);
            patches.push(PatchFate::new(&self.snapshot.package, patch, carried));
        }
        let is_new_release = upgrade.moves.iter().any(|chart| chart.from != chart.to);
        if !is_new_release && upgrade.old_base != upgrade.new_base && !series.is_empty() {
            diagnostics.note(
                "the version stays, but the files that the patches apply to have changed; in this \
                 report, those count as upstream",
            );
        } else if let Some(index) = first_conflict {
            diagnostics.notes.extend(suggestion::transforms_for(
                &series[index],
                [old.before(index), old.after(index)],
                &carried[index].merged.conflicts,
                manifest,
                self.snapshot.limits(),
            ));
        }
        let charts = upgrade.moves.clone();
        let plan = match first_conflict {
            None => {
                let tree = carried
                    .last()
                    .map_or(&upgrade.new_base, |last| &last.merged.tree);
                let mut plan = self.plan_vendored(&upgrade, tree, self.inputs.shapes())?;
                stamped.plan(&mut plan);
                helmignore::plan_overlays(&mut plan, self.snapshot, manifest)?;
                self.plan_parents(&mut plan, &upgrade, [old.tree(), tree], diagnostics)?;
                self.warn_of_subcharts(&upgrade, tree, diagnostics);
                self.plan_inputs(&mut plan, upgrade, carried)?;
                plan
            }
            Some(_) if self.is_dry_run() => Plan::default(),
            Some(index) => self.plan_pausing(upgrade, index, carried.swap_remove(index).merged)?,
        };
        // The findings are about files that a failed write has not left behind.
        let written = self
            .guard
            .commit(&plan)
            .inspect_err(|_| diagnostics.findings.clear())?;
        Ok(Upgraded {
            charts,
            patches,
            written,
            ..Upgraded::default()
        })
    }

    /// Refuses before the user resolves any conflict, if the upgrade could not finish anyway.
    fn require_shared_patches_fit(&self, carried: &[Carried]) -> Result<()> {
        for (patch, carried) in self.inputs.series.iter().zip(carried) {
            if matches!(carried.fate, Fate::Refreshed | Fate::PartlyAbsorbed)
                && let Some(shared) = self.sharing.beyond_package(patch.file())
            {
                let why = "it would have to be rewritten for the new release";
                return Err(shared.refusal(patch.file(), why));
            }
        }
        Ok(())
    }

    /// What the stamps of the charts that move make of the user's files.
    fn stamps(&self, upgrade: &UpgradePlan) -> Result<Stamped> {
        let releases = Vec::from_iter(upgrade.moved().cloned());
        Stamped::at(&releases, self.snapshot, self.inputs)
    }

    fn is_dry_run(&self) -> bool {
        self.guard.mode == WriteMode::DryRun
    }

    fn carry_series(&self, upgrade: &UpgradePlan, old: &Build) -> Result<Vec<Carried>> {
        let Inputs {
            manifest, series, ..
        } = self.inputs;
        let old_label = marker_label(
            OLD_UPSTREAM,
            upgrade.moves.iter().map(|chart| chart.from.as_str()),
        );
        let new_label = marker_label(
            NEW_UPSTREAM,
            upgrade.moves.iter().map(|chart| chart.to.as_str()),
        );
        let series_move = SeriesMove {
            series,
            dests: &manifest.dests(),
            old,
            new_base: &upgrade.new_base,
            labels: UpstreamLabels {
                old: &old_label,
                new: &new_label,
            },
            decisions: &upgrade.decisions,
            is_shared: &|file| self.sharing.of(file).is_some(),
            limits: self.snapshot.limits(),
        };
        carry::carry_series(&series_move)
    }

    /// Plans to write the conflicts of the patch at `index`, and the state to go on from.
    fn plan_pausing(&self, mut upgrade: UpgradePlan, index: usize, merged: Merged) -> Result<Plan> {
        safety::check(&self.inputs.manifest, &merged.tree)?;
        let unpacked = self.to_unpack(&upgrade, &merged);
        let archives = self.stored.archives;
        let stays_packed = |path: &TreePath| {
            let dest = archives.dest_around(path);
            dest.is_some_and(|dest| !unpacked.contains_key(dest))
        };
        let (still_packed, tree): (Tree, Tree) = merged
            .tree
            .into_iter()
            .partition(|(path, _)| stays_packed(path));
        let mut wanted = self.stored.actual.clone();
        wanted.retain(|path, _| stays_packed(path));
        wanted.extend(tree.clone());
        for dest in unpacked.keys() {
            let StoredArchive { path, file, .. } = &archives.by_dest[dest];
            upgrade
                .original
                .entry(path.clone())
                .or_insert_with(|| file.clone());
        }
        let mut plan = self.plan_vendored(&upgrade, &wanted, unpacked)?;
        // An older release may have let this patch pass, and stopped at a later one.
        if upgrade.decisions.has_passed(index) {
            plan.keep_copies(upgrade.resolutions());
            upgrade.decisions.forget_from(index);
        }
        let paused_at = PausedAt {
            index,
            tree,
            still_packed,
            conflicts: merged.conflicts,
        };
        let paused = PausedUpgrade::new(&self.snapshot.package, self.inputs, upgrade, paused_at)?;
        paused.plan_saving(&mut plan, &self.guard.package_guard, self.old_state);
        Ok(plan)
    }

    /// The archives that give way to folders at a stop: those of the charts that move, are in
    /// conflict, or were unpacked at an earlier stop.
    fn to_unpack(&self, upgrade: &UpgradePlan, merged: &Merged) -> Shapes {
        let mut shapes = Shapes::new();
        for dest in self.stored.archives.by_dest.keys() {
            let moves = upgrade.moved().any(|chart| chart.layout.dest == *dest);
            let is_in_conflict = merged.conflicts.iter().any(|it| it.path.is_within(dest));
            let is_unpacked = self.stored.loose.keys().any(|path| path.is_within(dest));
            if moves || is_in_conflict || is_unpacked {
                shapes.insert(dest.clone(), Shape::Folder);
            }
        }
        shapes
    }

    /// Plans to declare the charts that have moved from one tree to the other.
    fn plan_parents(
        &self,
        plan: &mut Plan,
        upgrade: &UpgradePlan,
        [before, tree]: [&Tree; 2],
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let moved = Vec::from_iter(upgrade.moved().map(|chart| &chart.layout.dest));
        let update = ParentUpdate {
            snapshot: self.snapshot,
            built: BuiltCharts {
                manifest: &self.inputs.manifest,
                releases: &upgrade.charts,
                tree,
                limits: self.snapshot.limits(),
            },
            before,
            change: ParentChange::Written(&moved),
        };
        update.plan(plan, diagnostics)
    }

    /// Says what `check` will say of the subcharts in `tree`, where a chart has moved.
    fn warn_of_subcharts(&self, upgrade: &UpgradePlan, tree: &Tree, diagnostics: &mut Diagnostics) {
        let check = SubchartCheck {
            manifest: &self.inputs.manifest,
            tree,
            pristine: &upgrade.new_base,
            in_focus: &|path| {
                upgrade
                    .moved()
                    .any(|chart| path.is_within(&chart.layout.dest))
            },
            limits: self.snapshot.limits(),
        };
        for finding in check.findings() {
            diagnostics.report(finding.into_warning());
        }
    }

    /// Plans to write the patches, the manifest and the lock.
    fn plan_inputs(
        &self,
        plan: &mut Plan,
        upgrade: UpgradePlan,
        carried: Vec<Carried>,
    ) -> Result<()> {
        let tree = match carried.last() {
            Some(last) => last.merged.tree.clone(),
            None => upgrade.new_base.clone(),
        };
        let series: Vec<SeriesPatch> = carried
            .into_iter()
            .filter_map(|patch| patch.patch)
            .collect();
        let mut editor = Editor::new(&upgrade.manifest, self.snapshot.limits())?;
        let new_series = NewSeries::new(self.inputs, self.sharing, &series);
        new_series.unlist_dropped(&mut editor)?;
        let edited = editor.finish()?;

        let build = Build::replay(&edited.manifest, upgrade.new_base, &series)?;
        safety::check(&edited.manifest, build.tree())?;
        if let Some(path) = tree::differing(build.tree(), &tree).first() {
            let message =
                "nothing was written, because the carried patches would not reproduce this file";
            let hint = "give the patch a `chart` or `strip` in the manifest; otherwise please \
                        report it";
            return Err(Error::invalid(message, hint).at(path));
        }

        new_series.plan(plan, &edited.manifest)?;
        // A merge keeps all of a patch that upstream lacks, but a resolution need not.
        if !upgrade.decisions.resolved.is_empty() {
            plan::keep_copies_of_rewritten(plan, self.inputs, &series);
        }
        plan::manifest(plan, self.inputs, &edited.bytes);
        let record = Record::new(tree::hashes(&tree), build.notes(&series));
        plan::lock(plan, self.inputs, upgrade.charts, record);
        if let Some(files) = self.old_state {
            state::plan_removing(plan, files);
        }
        Ok(())
    }

    /// Starts a plan that makes the vendored files as `tree` has them.
    fn plan_vendored(&self, upgrade: &UpgradePlan, tree: &Tree, shapes: Shapes) -> Result<Plan> {
        let mut plan = Plan::default();
        plan.keep_copies(self.sole_copies.iter().cloned());
        let change = TreeChange {
            wanted: tree,
            paths: &tree::differing(self.stored.actual, tree),
            shapes,
            ready_made: &upgrade.archives,
        };
        self.stored.plan(&mut plan, &change)?;
        // Somebody has put it there while the upgrade was stopped.
        for StoredArchive { path, file, .. } in self.stored.archives.by_dest.values() {
            if plan.changes().contains_key(path) && !upgrade.archives.contains(file) {
                plan.keep_copy(path, file);
            }
        }
        Ok(plan)
    }
}

/// What to call the old or the new upstream in conflict markers.
fn marker_label<'v>(side: &str, versions: impl Iterator<Item = &'v str>) -> String {
    let distinct: BTreeSet<&str> = versions.collect();
    format!("{side}{}", Vec::from_iter(distinct).join(", "))
}
