//! `upgrade` and `outdated`: move to another upstream release, and carry the patches there.
//!
//! A conflict changes only vendored files. The manifest, the lock and the patches are written together
//! when the last patch has been carried, so an upgrade that is given up has nothing else to undo.

mod outdated;
mod resume;
mod state;
mod target;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(crate) use self::outdated::{Outdated, outdated};
pub(crate) use self::resume::{Choices, abort, resume};
pub(crate) use self::state::require_no_upgrade;
use self::state::{PausedAt, PausedUpgrade, UpgradePlan};
pub(crate) use self::target::UpgradeTo;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, Tree};
use crate::commands::patch;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::{self, Policy, Upstream};
use crate::engine::{Context, Diagnostics, Written, write};
use crate::model::manifest::Manifest;
use crate::model::manifest::edit::Editor;
use crate::model::merge::{Conflict, ConflictKind};
use crate::model::series::SeriesPatch;
use crate::model::series::build::Build;
use crate::model::series::carry::{Carried, Fate, SeriesMove};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Upgraded {
    pub(crate) charts: Vec<Move>,
    pub(crate) patches: Vec<PatchFate>,
    pub(crate) aborted: bool,
    #[serde(flatten)]
    pub(crate) written: Written,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) name: String,
    pub(crate) from: String,
    pub(crate) to: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct PatchFate {
    pub(crate) path: String,
    pub(crate) fate: Fate,
    /// The files that are in conflict.
    pub(crate) conflicts: Vec<String>,
}

pub(crate) fn upgrade(
    cx: &Context,
    package: &Package,
    to: UpgradeTo<'_>,
    dry_run: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let guard = if dry_run {
        PackageGuard::for_reading(package)?
    } else {
        PackageGuard::for_writing(package)?
    };
    state::require_vacant(package, &guard)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let inputs = Inputs::load(&snapshot, Conflicted::Reconcile)?;
    let old = as_locked(cx, &snapshot, &inputs)?;
    let targets = target::choose(cx, &snapshot, &inputs, &old.charts, to, diagnostics)?;
    if let Some(changed) = old
        .charts
        .iter()
        .zip(&targets)
        .filter(|(_, target)| target.is_none())
        .find_map(|(chart, _)| {
            chart
                .fetch_error
                .clone()
                .filter(|error| error.code() == Code::UpstreamChanged)
        })
    {
        return Err(changed);
    }
    if targets.iter().all(Option::is_none) {
        return Ok(Upgraded {
            written: Written {
                dry_run,
                changes: Vec::new(),
            },
            ..Upgraded::default()
        });
    }
    diagnostics.refuse(old.endangered_edits()?)?;
    old.require_content(old.expected().keys())?;

    let mut editor = inputs.editor(&snapshot)?;
    target::rewrite(&mut editor, &inputs.manifest, &targets)?;
    let (charts, moves) = new_upstreams(
        &inputs.manifest,
        &old,
        targets
            .into_iter()
            .map(|target| target.map(|target| target.upstream)),
    );
    let upgrade = UpgradePlan {
        moves,
        manifest: editor.finish()?.0,
        charts: charts.iter().map(|chart| chart.locked.clone()).collect(),
        old_base: old.build.base.clone(),
        new_base: upstream::place(&charts),
        original: tree::from_files(&old.vendored.on_disk),
        resolved: BTreeMap::new(),
    };
    diagnostics.findings.extend(
        charts
            .into_iter()
            .flat_map(|chart| chart.findings)
            .filter(|finding| finding.code == Code::LinkEmptied),
    );
    UpgradeRun {
        snapshot: &snapshot,
        guard: &guard,
        inputs: &inputs,
        on_disk: &old.vendored.on_disk,
        actual: &old.actual,
        stored: &Files::new(),
        dry_run,
    }
    .run(upgrade, diagnostics)
}

/// Surveys the package at the releases that its lock has, whatever the manifest asks for by now. A release
/// that its source has dropped or replaced is recovered from the tree.
fn as_locked<'a>(
    cx: &'a Context,
    snapshot: &'a Snapshot,
    inputs: &Inputs,
) -> Result<Comparison<'a>> {
    let (mut then, mut pending) = (inputs.clone(), false);
    for (chart, now) in then.manifest.charts.iter_mut().zip(&inputs.manifest.charts) {
        let Some(lock) = &inputs.lock else { break };
        if let Some(locked) = lock
            .predecessor(now)
            .filter(|_| lock.pin_for(&inputs.manifest, now).is_none())
        {
            (chart.request, chart.layout.path, chart.track, pending) = (
                locked.request(&now.request),
                locked.layout.path.clone(),
                None,
                true,
            );
        }
    }
    let policy = Policy {
        choose: inputs.lock.is_some(),
        ..Policy::lenient(cx.fetch_mode())
    };
    let mut comparison = Comparison::new(cx, snapshot, then, policy).map_err(|error| match error.code() {
        Code::PatchFailed if pending => error.with_hint(hint!("to be carried, a patch must fit the locked version; if it is already made for the new one, run {}", Run::Update)),
        _ => error,
    })?;
    comparison.everything = true;
    Ok(comparison)
}

/// Every chart's upstream after the upgrade, and what to say of those that move.
fn new_upstreams(
    manifest: &Manifest,
    old: &Comparison<'_>,
    new: impl Iterator<Item = Option<Upstream>>,
) -> (Vec<Upstream>, Vec<Move>) {
    let mut moves = Vec::new();
    let arrive = |((chart, old), new): (
        (&crate::model::manifest::Chart, &Upstream),
        Option<Upstream>,
    )| {
        moves.extend(new.iter().map(|new| Move {
            name: chart.request.name.clone(),
            from: old.locked.pin.label(),
            to: new.locked.pin.label(),
        }));
        new.unwrap_or_else(|| old.clone())
    };
    let charts = manifest
        .charts
        .iter()
        .zip(&old.charts)
        .zip(new)
        .map(arrive)
        .collect();
    (charts, moves)
}

/// What to call the two upstreams in conflict markers.
fn labels(moves: &[Move]) -> [String; 2] {
    let label = |side: &str, version: fn(&Move) -> &String| {
        format!(
            "{side} upstream {}",
            moves
                .iter()
                .map(version)
                .cloned()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(", ")
        )
    };
    [
        label("old", |step| &step.from),
        label("new", |step| &step.to),
    ]
}

fn fates(package: &Package, series: &[SeriesPatch], carried: &[Carried]) -> Vec<PatchFate> {
    let fate = |(member, carried): (&SeriesPatch, &Carried)| {
        let conflicts: BTreeSet<_> = carried
            .merged
            .conflicts
            .iter()
            .map(|conflict| package.shown(&conflict.path))
            .collect();
        PatchFate {
            path: package.shown(&member.entry.file),
            fate: carried.fate,
            conflicts: conflicts.into_iter().collect(),
        }
    };
    series.iter().zip(carried).map(fate).collect()
}

/// One run of an upgrade: from the start or from a conflict, to the end or to the next conflict.
struct UpgradeRun<'a> {
    snapshot: &'a Snapshot,
    guard: &'a PackageGuard,
    inputs: &'a Inputs,
    /// The vendored files on disk, and as git sees them.
    on_disk: &'a Files,
    actual: &'a Tree,
    /// The state files of the stop that this leg starts from.
    stored: &'a Files,
    dry_run: bool,
}

impl UpgradeRun<'_> {
    fn run(&self, upgrade: UpgradePlan, diagnostics: &mut Diagnostics) -> Result<Upgraded> {
        let (package, series, limits) = (
            &self.snapshot.package,
            &self.inputs.series,
            self.snapshot.limits(),
        );
        let (manifest, labels) = (&self.inputs.manifest, labels(&upgrade.moves));
        let old = Build::replay(manifest, upgrade.old_base.clone(), series)?;
        let journey = SeriesMove {
            series,
            dests: &manifest.dests(),
            old: &old,
            new_base: &upgrade.new_base,
            labels: [&labels[0], &labels[1]],
            resolved: &upgrade.resolved,
            limits,
        };
        let mut carried = journey.carry()?;
        let stop = carried
            .iter()
            .position(|patch| patch.fate == Fate::Conflict);
        if let Some(stop) = stop.filter(|_| !self.dry_run) {
            carried[stop + 1..]
                .iter_mut()
                .for_each(|patch| (patch.fate, patch.merged) = (Fate::Waiting, Default::default()));
        }
        for (member, patch) in series.iter().zip(&carried) {
            self.remark(member, patch, diagnostics);
        }
        let (charts, patches, mut plan) = (
            upgrade.moves.clone(),
            fates(package, series, &carried),
            Plan::default(),
        );
        match stop {
            Some(_) if self.dry_run => {}
            Some(index) => {
                let merged = carried.swap_remove(index).merged;
                crate::model::series::safety::check(manifest, &merged.tree)?;
                self.plan_tree(&mut plan, &merged.tree)?;
                let state = PausedUpgrade::new(
                    package,
                    self.inputs,
                    upgrade,
                    PausedAt {
                        index,
                        tree: merged.tree,
                        conflicts: merged.conflicts,
                    },
                )?;
                state.plan_saving(&mut plan, self.guard, self.stored);
            }
            None => self.plan_arrival(&mut plan, upgrade, carried)?,
        }
        let written = write::commit(package, self.guard, &plan, self.dry_run)
            .inspect_err(|_| diagnostics.findings.clear())?;
        Ok(Upgraded {
            charts,
            patches,
            aborted: false,
            written,
        })
    }

    fn plan_tree(&self, plan: &mut Plan, tree: &Tree) -> Result<()> {
        write::plan_files(
            plan,
            &self.snapshot.package,
            self.on_disk,
            tree,
            &tree::differing(self.actual, tree),
        )
    }

    fn plan_arrival(
        &self,
        plan: &mut Plan,
        upgrade: UpgradePlan,
        carried: Vec<Carried>,
    ) -> Result<()> {
        let (inputs, tree) = (
            self.inputs,
            carried
                .last()
                .map_or(&upgrade.new_base, |last| &last.merged.tree)
                .clone(),
        );
        let series: Vec<SeriesPatch> = carried
            .into_iter()
            .filter_map(|patch| patch.member)
            .collect();
        let mut editor = Editor::new(&upgrade.manifest, self.snapshot.limits())?;
        patch::unlist(&mut editor, &inputs.series, &series)?;
        let (manifest_bytes, manifest) = editor.finish()?;
        let build = Build::replay(&manifest, upgrade.new_base, &series)?;
        crate::model::series::safety::check(&manifest, build.tree())?;
        if let Some(path) = tree::differing(build.tree(), &tree).first() {
            return Err(Error::invalid(
                "nothing was written, because the carried patches would not give this file back",
                "give the patch a `chart` or `strip` in the manifest; otherwise please report it",
            )
            .at(path));
        }
        self.plan_tree(plan, &tree)?;
        write::plan_inputs(
            plan,
            &inputs.files,
            &inputs.series,
            &series,
            Some(&manifest_bytes),
        );
        write::plan_lock(
            plan,
            &inputs.files,
            upgrade.charts,
            build.notes(&series),
            &tree::hashes(&tree),
        );
        self.stored
            .iter()
            .for_each(|(path, file)| plan.put(path, Some(file), None));
        Ok(())
    }

    fn remark(&self, member: &SeriesPatch, patch: &Carried, diagnostics: &mut Diagnostics) {
        let file = &member.entry.file;
        diagnostics.notes.extend(
            patch
                .merged
                .renames
                .iter()
                .map(|(from, to)| format!("{file} follows {from}, which upstream moved to {to}"))
                .map(Hint::from),
        );
        for (path, line, why) in &patch.merged.doubts {
            let warning = Finding::new(
                Code::MergedAdjacent,
                format!("where {file} makes its change, {why}"),
            );
            diagnostics
                .findings
                .push(warning.at(path).on_line(*line).with_hint("read the result"));
        }
        let reason = member
            .patch
            .about()
            .subject
            .map(|subject| format!("the patch is there for this: {subject}"));
        for Conflict {
            path,
            kind,
            line,
            why,
            ..
        } in &patch.merged.conflicts
        {
            let hint = match kind {
                _ if self.dry_run => "run the upgrade without `--dry-run` to resolve it".into(),
                ConflictKind::Lines => hint!(
                    "edit the file and remove the markers, then run {}; or give up with {}",
                    Run::UpgradeContinue,
                    Run::UpgradeAbort
                ),
                ConflictKind::Whole => choice_hint(path),
            };
            diagnostics.findings.push(Finding {
                line: *line,
                cause: reason.clone(),
                ..Finding::new(Code::Conflict, format!("{file} is in conflict: {why}"))
                    .at(path)
                    .with_hint(hint)
            });
        }
    }
}

fn choice_hint(path: &TreePath) -> Hint {
    hint!(
        "choose with {} or `--use-patched {}`, or replace or delete the file yourself and continue",
        Run::UpgradeContinue.arg("--use-upstream").arg(path),
        crate::base::wording::shell_word(path.as_str()),
    )
}
