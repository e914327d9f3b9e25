//! `patch drop`: removes a patch, and its effect unless that is to be kept.

mod broken;
mod target;

use std::collections::BTreeSet;

use self::broken::BrokenPatch;
use self::target::Target;
use super::{Edited, OnOutOfDate, Release, RevisedTrees, package_of_patch, require_dests, save};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::{Cause, Drift};
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::new_series::NewSeries;
use crate::engine::revision::Revision;
use crate::engine::sharing::Sharing;
use crate::engine::{findings, open, plan};
use crate::model::series::SeriesPatch;
use crate::model::series::rebase::{self, Collision};

const LISTED_FILES: usize = 10;

pub(crate) struct DropPatch {
    pub(crate) name: String,
    pub(crate) effect: Effect,
    pub(crate) on_broken_series: OnBrokenSeries,
}

/// What becomes of the patch's changes to the vendored files.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    Remove(OnHandEdit),
    /// `--keep`: they stay, as hand edits.
    Keep(OnOutOfDate),
}

/// What to do if a patch of the series is malformed or does not apply.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnBrokenSeries {
    Refuse,
    /// `--force`.
    DropAnyway,
}

/// How much of the series applies.
enum Applies<'a> {
    Whole(Comparison<'a>),
    WithoutTarget(Comparison<'a>),
    /// Another patch fails, with this error.
    NotEvenWithout(Error),
}

pub(crate) fn drop_patch(cx: &Context, options: &DropPatch) -> Result<Vec<Outcome<Edited>>> {
    let package = package_of_patch(cx, &options.name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        drop_from(cx, &package, options, diagnostics)
    });
    Ok(vec![outcome])
}

fn drop_from(
    cx: &Context,
    package: &Package,
    options: &DropPatch,
    diagnostics: &mut Diagnostics,
) -> Result<Edited> {
    let (guard, snapshot) = open::snapshot(package, &WriteMode::Write)?;
    let inputs = Inputs::load_unparsed(&snapshot, ConflictedLock::Reconcile)?;
    let file = inputs.patch_called(package, &options.name)?;
    let dropper = Dropper {
        cx,
        snapshot: &snapshot,
        inputs: &inputs,
        target: Target::new(&inputs, file, &cx.focus),
        options,
    };
    let edited = match dropper.apply_series()? {
        Applies::Whole(comparison) => {
            save(&guard, &comparison, diagnostics, |drift, diagnostics| {
                dropper.drop_applied(&comparison, drift, diagnostics)
            })?
        }
        Applies::WithoutTarget(comparison) => {
            save(&guard, &comparison, diagnostics, |drift, diagnostics| {
                dropper.drop_broken(&comparison, drift, diagnostics)
            })?
        }
        Applies::NotEvenWithout(error) => {
            let written = guard.commit(&dropper.plan_unlisting()?)?;
            diagnostics.note(format!("no vendored file was touched, because of {error}"));
            Edited {
                recorded: Vec::new(),
                written,
            }
        }
    };
    if let Some(shared) = dropper.sharing().beyond_package(file) {
        diagnostics.note(format!("{file} {}, so its file stays", shared.describe()));
    }
    Ok(edited)
}

struct Dropper<'a> {
    cx: &'a Context,
    snapshot: &'a Snapshot,
    /// With no series.
    inputs: &'a Inputs,
    target: Target<'a>,
    options: &'a DropPatch,
}

impl<'a> Dropper<'a> {
    fn sharing(&self) -> Sharing<'a> {
        Sharing {
            cx: self.cx,
            snapshot: self.snapshot,
            entries: &self.inputs.entries,
        }
    }

    fn apply_series(&self) -> Result<Applies<'a>> {
        let error = match open::compare(self.cx, self.snapshot, Release::Requested.policy()) {
            Ok(comparison) => return Ok(Applies::Whole(comparison)),
            Err(error) => error,
        };
        if !self.inputs.is_about_a_patch(&error) {
            return Err(error);
        }
        if self.options.on_broken_series == OnBrokenSeries::Refuse {
            return Err(self.needs_force(error));
        }
        match self.compare_without_target() {
            Ok(comparison) => Ok(Applies::WithoutTarget(comparison)),
            Err(error) if self.inputs.is_about_a_patch(&error) => {
                Ok(Applies::NotEvenWithout(error))
            }
            Err(error) => Err(error),
        }
    }

    fn needs_force(&self, error: Error) -> Error {
        let mut command = self.target.command().arg("--force");
        if let Effect::Keep(_) = self.options.effect {
            command = command.arg("--keep");
        }
        let file = self.target.file.as_str();
        error.with_hint(hint!("to drop {} anyway, run {}", file, command))
    }

    fn compare_without_target(&self) -> Result<Comparison<'a>> {
        let mut without = self.inputs.clone();
        for entry in &self.inputs.entries {
            if !self.target.includes(entry) {
                let patch = self.inputs.parse(entry, self.snapshot.limits())?;
                without.series.push(patch);
            }
        }
        open::compare_inputs(self.cx, self.snapshot, without, Release::Requested.policy())
    }

    /// Plans to take the patch out of the series, and nothing else.
    fn plan_unlisting(&self) -> Result<Plan> {
        let Dropper { inputs, target, .. } = self;
        target.require_in_focus(inputs, &target.named_files(self.snapshot, inputs))?;
        let series = NewSeries::without(inputs, self.sharing(), |entry| target.includes(entry));
        let mut editor = inputs.editor(self.snapshot.limits())?;
        series.unlist_dropped(&mut editor)?;
        let edited = editor.finish()?;
        let mut plan = Plan::default();
        series.plan(&mut plan, &edited.manifest)?;
        plan::manifest(&mut plan, inputs, &edited.bytes);
        Ok(plan)
    }

    fn drop_applied(
        &self,
        comparison: &Comparison<'_>,
        drift: &Drift,
        diagnostics: &mut Diagnostics,
    ) -> Result<Revision> {
        let places = self.target.places_in(&comparison.inputs.series);
        let trees = trees_without(comparison, &places)?;
        let files = tree::differing(comparison.expected(), trees.last());
        self.target.require_in_focus(self.inputs, &files)?;
        let mut revision = Revision {
            series: remaining_series(&trees, &places)?,
            tree: trees.last().clone(),
            ..Revision::unchanged(comparison)
        };
        revision.unlist_dropped(comparison)?;
        match self.options.effect {
            Effect::Remove(on_hand_edit) => {
                rebuild(&mut revision, comparison, files)?;
                if on_hand_edit == OnHandEdit::Refuse {
                    let edits = findings::overwritten_edits(comparison, drift, &revision.write);
                    diagnostics.refuse(edits)?;
                }
            }
            Effect::Keep(on_out_of_date) => {
                if on_out_of_date == OnOutOfDate::Refuse {
                    diagnostics.refuse(self.edits_out_of_date(drift, &files))?;
                }
                let vendored = vendored_up_to_date(comparison, drift);
                keep(&mut revision, comparison, files, &vendored, diagnostics)?;
            }
        }
        Ok(revision)
    }

    /// `comparison` is of the series without the patch.
    fn drop_broken(
        &self,
        comparison: &Comparison<'_>,
        drift: &Drift,
        diagnostics: &mut Diagnostics,
    ) -> Result<Revision> {
        let broken = BrokenPatch::new(&self.target, comparison, drift);
        let mut files = broken.files();
        self.target.require_in_focus(self.inputs, &files)?;
        files.retain(|path| drift.causes.contains_key(path));
        let mut others = drift.causes.keys().collect::<Vec<_>>();
        others.retain(|path| !files.contains(*path));
        let mut revision = Revision::unchanged(comparison);
        revision.unlist_dropped(comparison)?;
        match self.options.effect {
            Effect::Remove(_) => rebuild(&mut revision, comparison, files)?,
            Effect::Keep(_) => {
                let vendored = broken.vendored_up_to_date(&files);
                keep(&mut revision, comparison, files, &vendored, diagnostics)?;
            }
        }
        if !others.is_empty() {
            diagnostics.note(hint!(
                "cannot tell whether it changed {}, so that was left as it is; {} says what to do",
                wording::list_some(others, LISTED_FILES),
                Run::Check,
            ));
        }
        Ok(revision)
    }

    /// A refusal for each of `files` that has a hand edit and cannot be brought up to date.
    fn edits_out_of_date(&self, drift: &Drift, files: &BTreeSet<TreePath>) -> Vec<Finding> {
        let mut refusals = Vec::new();
        for path in files {
            if let Some(Cause::EditedAndOutOfDate | Cause::EditedOrOutOfDate) =
                drift.causes.get(path)
            {
                let message = "this file may be out of date; keeping it could undo a change to \
                    the patches or the manifest";
                let hint = hint!(
                    "see what differs with {}; to keep the file as it is, run {}",
                    Run::Check,
                    self.target.command().arg("--keep").arg("--force"),
                );
                let refusal = Finding::new(Code::HandEdit, message).at(path);
                refusals.push(refusal.with_hint(hint));
            }
        }
        refusals
    }
}

/// Has `revision` write `files` as its series gives them.
fn rebuild(
    revision: &mut Revision,
    comparison: &Comparison<'_>,
    mut files: BTreeSet<TreePath>,
) -> Result<()> {
    files.retain(|path| revision.tree.get(path) != comparison.actual.get(path));
    require_dests(comparison, &files, "this dest is missing")?;
    revision.write = files;
    Ok(())
}

/// Has `revision` leave `files` as `vendored` has them, and count them as hand edits.
fn keep(
    revision: &mut Revision,
    comparison: &Comparison<'_>,
    files: BTreeSet<TreePath>,
    vendored: &Tree,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    require_dests(comparison, &files, "this dest is missing")?;
    for path in files {
        let file = vendored.get(&path).cloned();
        revision.keep.insert(path, file);
    }
    diagnostics.note(hint!(
        "its changes are hand edits now; record each part with {}",
        Run::PatchNew.arg("NAME").arg("FILE")
    ));
    Ok(())
}

/// The vendored tree, with each change to the inputs that it lacks and that no hand edit is in the
/// way of. Recording a file without such a change would undo it.
fn vendored_up_to_date(comparison: &Comparison<'_>, drift: &Drift) -> Tree {
    let mut files = comparison.actual.clone();
    for (path, cause) in &drift.causes {
        if *cause == Cause::OutOfDate {
            tree::set(&mut files, path, comparison.expected().get(path).cloned());
        }
    }
    files.extend(drift.merged.clone());
    files
}

fn trees_without<'a>(
    comparison: &'a Comparison<'a>,
    dropped: &[usize],
) -> Result<RevisedTrees<'a>> {
    let series = &comparison.inputs.series;
    match rebase::without(&comparison.build, dropped) {
        Ok(after) => Ok(RevisedTrees { comparison, after }),
        Err(Collision { patch, path }) => {
            Err(depended_on(&series[dropped[0]], &series[patch], &path))
        }
    }
}

/// The series without the patches at `dropped`. Another one is remade only if one of its files is
/// now different when it is applied.
fn remaining_series(trees: &RevisedTrees<'_>, dropped: &[usize]) -> Result<Vec<SeriesPatch>> {
    let old = &trees.comparison.inputs.series;
    let build = &trees.comparison.build;
    let mut series = Vec::new();
    for index in (0..old.len()).filter(|index| !dropped.contains(index)) {
        let affected = build.applied[index]
            .paths()
            .into_iter()
            .find(|path| trees.before(index).get(*path) != build.before(index).get(*path));
        let Some(path) = affected else {
            series.push(old[index].clone());
            continue;
        };
        if trees.is_empty_patch(index) {
            return Err(depended_on(&old[dropped[0]], &old[index], path));
        }
        series.push(trees.remake(index)?);
    }
    Ok(series)
}

fn depended_on(dropped: &SeriesPatch, later: &SeriesPatch, path: &TreePath) -> Error {
    let message = format!("{} depends on this patch, in `{path}`", later.file());
    let mut drop_later = Run::PatchDrop.arg(later.file().name());
    if let Some(chart) = &later.entry.chart
        && dropped.entry.chart == later.entry.chart
    {
        drop_later = drop_later.arg("--chart").arg(chart);
    }
    let hint = hint!(
        "drop that first with {}; or undo the change by hand and run {}",
        drop_later,
        Run::PatchNew.arg("NAME"),
    );
    Error::new(Code::Conflict, message, hint).at(dropped.file())
}
