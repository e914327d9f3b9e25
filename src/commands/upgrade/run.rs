//! Carries the series to the new base, says what became of each patch, and writes the result.

use std::collections::BTreeSet;

use super::report::PatchReport;
use super::state::{self, PausedAt, PausedUpgrade, UpgradePlan};
use super::{PatchFate, Upgraded, suggestion};
use crate::base::error::{Error, Result};
use crate::base::tree::{self, Files, Tree};
use crate::effects::rescue::SoleCopy;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::Plan;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::{WriteGuard, WriteMode};
use crate::engine::inputs::Inputs;
use crate::engine::new_series::NewSeries;
use crate::engine::paused::PausedFiles;
use crate::engine::sharing::Sharing;
use crate::engine::stamps::Stamped;
use crate::engine::{helmignore, plan};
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
    /// The vendored files on disk.
    pub(super) on_disk: &'a Files,
    /// The vendored files as git sees them.
    pub(super) actual: &'a Tree,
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
                "the version stays, so \"upstream\" here is the base that the patches apply to, \
                 with your transforms and overlay",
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
                let mut plan = self.plan_finishing(upgrade, carried)?;
                stamped.plan(&mut plan);
                helmignore::plan_overlays(&mut plan, self.snapshot, manifest)?;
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
        let mut releases = upgrade.charts.clone();
        releases.retain(|release| upgrade.moves.iter().any(|moved| moved.name == release.name));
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
        let mut plan = self.plan_vendored(&merged.tree)?;
        // An older release may have let this patch pass, and stopped at a later one.
        if upgrade.decisions.has_passed(index) {
            plan.keep_copies(upgrade.resolutions());
            upgrade.decisions.forget_from(index);
        }
        let paused_at = PausedAt {
            index,
            tree: merged.tree,
            conflicts: merged.conflicts,
        };
        let paused = PausedUpgrade::new(&self.snapshot.package, self.inputs, upgrade, paused_at)?;
        paused.plan_saving(&mut plan, &self.guard.package_guard, self.old_state);
        Ok(plan)
    }

    /// Plans to write the vendored files, the patches, the manifest and the lock.
    fn plan_finishing(&self, upgrade: UpgradePlan, carried: Vec<Carried>) -> Result<Plan> {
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
            let message = "nothing was written, because the carried patches would not give this \
                           file back";
            let hint = "give the patch a `chart` or `strip` in the manifest; otherwise please \
                        report it";
            return Err(Error::invalid(message, hint).at(path));
        }

        let mut plan = self.plan_vendored(&tree)?;
        new_series.plan(&mut plan, &edited.manifest)?;
        // A merge keeps all of a patch that upstream lacks, but a resolution need not.
        if !upgrade.decisions.resolved.is_empty() {
            plan::keep_copies_of_rewritten(&mut plan, self.inputs, &series);
        }
        plan::manifest(&mut plan, self.inputs, &edited.bytes);
        let record = Record::new(tree::hashes(&tree), build.notes(&series));
        plan::lock(&mut plan, self.inputs, upgrade.charts, record);
        if let Some(files) = self.old_state {
            state::plan_removing(&mut plan, files);
        }
        Ok(plan)
    }

    /// Starts a plan that makes the vendored files as `tree` has them.
    fn plan_vendored(&self, tree: &Tree) -> Result<Plan> {
        let mut plan = Plan::default();
        plan.keep_copies(self.sole_copies.iter().cloned());
        let paths = tree::differing(self.actual, tree);
        plan::vendored_files(
            &mut plan,
            &self.snapshot.package,
            self.on_disk,
            tree,
            &paths,
        )?;
        Ok(plan)
    }
}

/// What to call the old or the new upstream in conflict markers.
fn marker_label<'v>(side: &str, versions: impl Iterator<Item = &'v str>) -> String {
    let distinct: BTreeSet<&str> = versions.collect();
    format!("{side}{}", Vec::from_iter(distinct).join(", "))
}
