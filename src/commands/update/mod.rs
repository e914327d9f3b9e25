//! `update`: makes the vendored tree and the lock match the manifest and the patches.

mod migrate;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::migrate::migrate;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::outcome::Outcome;
use crate::base::tree;
use crate::base::wording;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::packing::TreeChange;
use crate::engine::parent::{self, ParentChange};
use crate::engine::policy::{Policy, carry_hint};
use crate::engine::select::Selection;
use crate::engine::stamps::Stamped;
use crate::engine::written::{ChartVersion, Written};
use crate::engine::{findings, followers, git_merge, helmignore, new_base, open, plan};
use crate::model::lock::LockedChart;
use crate::model::record::{PatchNote, Record};

#[derive(Clone, Copy, Default)]
pub(crate) struct UpdateOptions {
    pub(crate) on_hand_edit: OnHandEdit,
    pub(crate) mode: WriteMode,
}

#[derive(Debug, Serialize)]
pub(crate) struct Updated {
    pub(crate) charts: Vec<ChartVersion>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

pub(crate) fn update(
    cx: &Context,
    paths: &[PathBuf],
    options: UpdateOptions,
) -> Result<Vec<Outcome<Updated>>> {
    let selection = Selection::of(cx, paths, &At::Disk)?;
    Ok(followers::run_leaders_first(
        cx,
        &selection,
        |package, diagnostics| update_package(cx, package, options, diagnostics),
    ))
}

pub(crate) fn update_package(
    cx: &Context,
    package: &Package,
    options: UpdateOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Updated> {
    let (guard, snapshot) = open::snapshot(package, &options.mode)?;
    let comparison = open::compare(cx, &snapshot, Policy::Update).inspect_err(|error| {
        if error.code() == Code::PatchFailed {
            warn_of_ignored_series(&snapshot, diagnostics);
        }
    })?;
    let mut plan = plan_update(&comparison, options.on_hand_edit, diagnostics)?;
    let mut dests = Vec::from_iter(comparison.inputs.manifest.dest_paths());
    dests.retain(|dest| comparison.in_focus(dest));
    parent::follow(
        &comparison,
        ParentChange::Written(&dests),
        &mut plan,
        diagnostics,
    )?;
    report_new_base(&comparison, diagnostics);
    Ok(Updated {
        charts: chart_versions(&comparison),
        written: guard.commit(&plan)?,
    })
}

/// At a new release, the transforms and overlays may meet what `upgrade` would warn of.
fn report_new_base(new: &Comparison<'_>, diagnostics: &mut Diagnostics) {
    let mut charts = new.inputs.manifest.charts.iter();
    let has_edits =
        charts.any(|chart| chart.overlay.is_some() || !chart.layout.transforms.is_empty());
    if !has_edits || new.pending != Pending::Followed {
        return;
    }
    // The patches may be made for the new release already.
    let mut inputs = new.inputs.clone();
    inputs.series.clear();
    if let Ok(old) = open::compare_inputs(new.cx, &new.snapshot, inputs, Policy::Forecast) {
        new_base::report(&old, &new.inputs, &new.build, diagnostics);
    }
}

/// An ignored series file may be why a patch does not apply.
fn warn_of_ignored_series(snapshot: &Snapshot, diagnostics: &mut Diagnostics) {
    if let Ok(inputs) = Inputs::load(snapshot, ConflictedLock::Reconcile)
        && let Some(warning) = inputs.ignored_series_warning(snapshot)
    {
        diagnostics.report(warning);
    }
}

/// Works out all that `update` would write, apart from the parent's files.
pub(super) fn plan_update(
    comparison: &Comparison<'_>,
    on_hand_edit: OnHandEdit,
    diagnostics: &mut Diagnostics,
) -> Result<Plan> {
    diagnostics.verified = Some(comparison.verified());
    diagnostics.refuse(fuzz_on_new_releases(comparison))?;
    diagnostics.refuse(findings::stranded_files(comparison)?)?;
    if on_hand_edit == OnHandEdit::Refuse {
        comparison.require_readable_archives()?;
        let charts = comparison.inputs.manifest.charts.iter();
        let upstreams = charts.zip(&comparison.upstreams);
        let moved = upstreams.filter(|(chart, _)| comparison.inputs.is_pending(chart));
        let arriving = Vec::from_iter(moved.map(|(_, upstream)| upstream));
        diagnostics.refuse(findings::endangered_edits(comparison, &arriving)?)?;
    }
    let paths = comparison.differences();
    comparison.require_content(&paths)?;

    let mut plan = Plan::default();
    plan.keep_copies(comparison.sole_copies());
    for (path, archive) in git_merge::leftover_archives(comparison) {
        plan.put(path, Some(archive), None);
    }
    let inputs = &comparison.inputs;
    let mut shapes = inputs.shapes();
    shapes.retain(|dest, _| comparison.in_focus(dest));
    let change = TreeChange {
        wanted: comparison.expected(),
        paths: &paths,
        shapes,
        ready_made: &comparison.published_archives(),
    };
    comparison.stored_tree().plan(&mut plan, &change)?;
    diagnostics.notes.extend(ignore_note(comparison, &plan)?);
    Stamped::of(comparison)?.plan(&mut plan);
    helmignore::plan_overlays(&mut plan, &comparison.snapshot, &inputs.manifest)?;
    plan::lock(
        &mut plan,
        inputs,
        new_pins(comparison),
        new_record(comparison),
    );
    diagnostics.notes.extend(inputs.migration_note());

    diagnostics.findings.extend(
        findings::unloadable(comparison)
            .into_iter()
            .map(Finding::into_warning),
    );
    // The lock is being written anew, which mends what was wrong with the old one.
    let mut untrackable_inputs = Vec::new();
    for finding in findings::input_warnings(comparison)? {
        match finding.code {
            Code::LockStale => {}
            Code::Untrackable => untrackable_inputs.push(finding),
            Code::Repacked => diagnostics.report(finding.with_hint("the lock now records that")),
            _ => diagnostics.report(finding),
        }
    }
    diagnostics
        .notes
        .extend(check_preview(comparison, &plan, untrackable_inputs)?);
    Ok(plan)
}

/// For an untracked tree of which `plan` writes a file that git would offer to commit.
fn ignore_note(comparison: &Comparison<'_>, plan: &Plan) -> Result<Option<Hint>> {
    if !comparison.inputs.is_untracked() || comparison.package().repo().is_none() {
        return Ok(None);
    }
    let written = plan
        .changes()
        .keys()
        .filter(|path| plan.planned(path).is_some());
    let ignored = comparison.snapshot.ignored(written.clone())?;
    let mut seen_by_git = written.filter(|path| !ignored.contains(*path));
    Ok(seen_by_git.next().map(|path| {
        format!("`tracked` is false, but git does not ignore {path}; add its chart to .gitignore")
            .into()
    }))
}

/// The release of each chart in focus, beside the one that the lock had.
pub(super) fn chart_versions(comparison: &Comparison<'_>) -> Vec<ChartVersion> {
    let inputs = &comparison.inputs;
    let mut versions = Vec::new();
    for (chart, upstream) in inputs.manifest.charts.iter().zip(&comparison.upstreams) {
        if comparison.focus.has_chart(&inputs.manifest, chart) {
            // A second copy of a chart has no past of its own.
            let is_another_entrys = |locked: &&LockedChart| {
                let dest = &locked.layout.dest;
                *dest != chart.layout.dest && inputs.manifest.dest_paths().any(|it| it == dest)
            };
            let before = inputs.pin_for(chart).or(inputs.predecessor(chart));
            let before = before.filter(|locked| !is_another_entrys(locked));
            versions.push(ChartVersion::new(
                comparison.package(),
                &upstream.locked,
                before,
            ));
        }
    }
    versions
}

/// A refusal for each hunk that needs fuzz in a chart that gets another release or other
/// transforms. Fuzz there is a guess, and a merge can do better.
fn fuzz_on_new_releases(comparison: &Comparison<'_>) -> Vec<Finding> {
    let inputs = &comparison.inputs;
    let moving: Vec<_> = inputs
        .manifest
        .charts
        .iter()
        .filter(|chart| {
            let has_new_base = inputs.is_pending(chart) || inputs.has_other_transforms(chart);
            has_new_base && comparison.focus.has_chart(&inputs.manifest, chart)
        })
        .map(|chart| &chart.layout.dest)
        .collect();
    let mut refusals = Vec::new();
    for hunk in comparison.build.fuzzy_hunks(&inputs.series) {
        if moving.iter().any(|dest| hunk.target.is_within(dest)) {
            let change = if comparison.pending == Pending::None {
                "under the new transforms"
            } else {
                "at the new version"
            };
            let message = format!("{change}, {}", hunk.describe());
            refusals.push(
                Finding::new(Code::PatchFailed, message)
                    .at(hunk.patch)
                    .on_line(hunk.line)
                    .with_hint(carry_hint()),
            );
        }
    }
    refusals
}

/// The lock's entries after the update. The charts outside `--chart` keep their old ones.
fn new_pins(comparison: &Comparison<'_>) -> Vec<LockedChart> {
    let mut charts = comparison.lock_entries();
    charts.retain(|chart| comparison.in_focus(&chart.layout.dest));
    for chart in comparison.inputs.locked_charts() {
        if !comparison.in_focus(&chart.layout.dest) {
            charts.push(chart.clone());
        }
    }
    charts
}

/// What has been written after the update. The charts outside `--chart` keep their old record.
fn new_record(comparison: &Comparison<'_>) -> Record {
    let inputs = &comparison.inputs;
    let mut files = tree::hashes(comparison.expected());
    files.retain(|path, _| comparison.in_focus(path));
    let mut record = Record::new(files, patch_notes(comparison));
    record.kept.clone_from(&inputs.last_written.kept);
    record.kept.retain(|path, _| !comparison.in_focus(path));
    match inputs.last_written.ours() {
        Some(old) => {
            let mut files = old.files.clone();
            files.retain(|path, _| !comparison.in_focus(path));
            record.files.append(&mut files);
            record.gaps.clone_from(&old.gaps);
        }
        None => record.gaps = inputs.all_dests(),
    }
    record.gaps.retain(|path| !comparison.in_focus(path));
    record
}

/// A patch that was not really applied, as its chart was not fetched, keeps its old note.
fn patch_notes(comparison: &Comparison<'_>) -> Vec<PatchNote> {
    let Comparison { inputs, build, .. } = comparison;
    let mut notes = build.notes(&inputs.series);
    for (note, applied) in notes.iter_mut().zip(&build.applied) {
        if applied
            .sections
            .iter()
            .any(|section| section.content_unknown)
            && let Some(old) = inputs.last_written.note_for(&note.file)
        {
            note.clone_from(old);
        }
    }
    notes
}

/// A note on what `check` will say that `update` cannot mend, of which some is `known` already.
fn check_preview(
    comparison: &Comparison<'_>,
    plan: &Plan,
    known: Vec<Finding>,
) -> Result<Option<Hint>> {
    let mut remaining = findings::unmanaged(comparison, &comparison.inputs.all_dests())?;
    remaining.retain(|finding| {
        !plan
            .changes()
            .contains_key(finding.path().unwrap_or_default())
    });
    remaining.extend(findings::untrackable(comparison)?);
    remaining.extend(known);
    let Some(first) = remaining.first() else {
        return Ok(None);
    };
    let paths = remaining.iter().map(|finding| {
        comparison
            .package()
            .shown(finding.path().unwrap_or_default())
    });
    Ok(Some(hint!(
        "{} will report {} as {}, and say what to do",
        Run::Check,
        wording::list_some(paths, 3),
        first.code.name(),
    )))
}
