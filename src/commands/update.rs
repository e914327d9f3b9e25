//! `update`: makes the tree and the lock match the manifest and the patches.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::{tree, wording};
use crate::commands::{check, upgrade};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::{Policy, Upstream};
use crate::engine::{Context, Diagnostics, Written, write};
use crate::model::lock::LockedChart;

#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub(crate) force: bool,
    pub(crate) dry_run: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Updated {
    pub(crate) charts: Vec<ChartVersion>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

#[derive(Debug, Serialize)]
pub(crate) struct ChartVersion {
    pub(crate) name: String,
    pub(crate) dest: String,
    /// The version, or else the start of the commit or digest.
    pub(crate) version: String,
    /// What the lock had, if that was another.
    pub(crate) previous: Option<String>,
}

pub(crate) fn update(
    cx: &Context,
    package: &Package,
    options: Options,
    diagnostics: &mut Diagnostics,
) -> Result<Updated> {
    let guard = if options.dry_run {
        PackageGuard::for_reading(package)?
    } else {
        PackageGuard::for_writing(package)?
    };
    upgrade::require_no_upgrade(package, &guard)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let (plan, charts) = prepare(
        cx,
        &snapshot,
        Inputs::load(&snapshot, Conflicted::Reconcile)?,
        options.force,
        diagnostics,
    )?;
    Ok(Updated {
        charts,
        written: write::commit(package, &guard, &plan, options.dry_run)?,
    })
}

/// Works out all that `update` would write.
pub(crate) fn prepare(
    cx: &Context,
    snapshot: &Snapshot,
    inputs: Inputs,
    force: bool,
    diagnostics: &mut Diagnostics,
) -> Result<(Plan, Vec<ChartVersion>)> {
    let upstream = cx.upstream(
        snapshot,
        &inputs,
        Policy {
            choose: true,
            ..Policy::verifying(cx.fetch_mode())
        },
    )?;
    let version = |(chart, upstream): (&crate::model::manifest::Chart, &Upstream)| {
        let (pin, before) = (
            &upstream.locked.pin,
            inputs.lock.as_ref().and_then(|lock| {
                lock.pin_for(&inputs.manifest, chart)
                    .or(lock.predecessor(chart))
            }),
        );
        let previous = before
            .map(|before| before.pin.label())
            .filter(|previous| *previous != pin.label());
        ChartVersion {
            name: chart.request.name.clone(),
            dest: snapshot.package.shown(&chart.layout.dest),
            version: pin.label(),
            previous,
        }
    };
    let charts = || {
        inputs
            .manifest
            .charts
            .iter()
            .zip(&upstream)
            .filter(|(chart, _)| cx.selects(&inputs, chart))
    };
    let versions: Vec<_> = charts().map(version).collect();
    let is_pending = |chart| {
        inputs.lock.as_ref().is_some_and(|lock| {
            lock.pin_for(&inputs.manifest, chart).is_none() && lock.predecessor(chart).is_some()
        })
    };
    let moving: Vec<TreePath> = charts()
        .filter(|(chart, _)| is_pending(chart))
        .map(|(chart, _)| chart.layout.dest.clone())
        .collect();

    let comparison =
        Comparison::of(cx, snapshot, inputs, upstream).map_err(|error| match error.code() {
            Code::PatchFailed if !moving.is_empty() => error.with_hint(carry()),
            _ => error,
        })?;
    diagnostics.verified = Some(comparison.verified());
    // Fuzz on a new release is a guess, and a merge can do better.
    let guesses = comparison
        .build
        .fuzzy_hunks(&comparison.inputs.series)
        .into_iter()
        .map(|hunk| (hunk.target, hunk.warning()))
        .filter(|(path, _)| moving.iter().any(|dest| path.is_within(dest)));
    let refusal = |warning: Finding| Finding {
        path: warning.path,
        line: warning.line,
        ..Finding::new(
            Code::PatchFailed,
            format!("at the new version, {}", warning.message),
        )
        .with_hint(carry())
    };
    diagnostics.refuse(guesses.map(|(_, warning)| refusal(warning)).collect())?;
    if !force {
        diagnostics.refuse(comparison.endangered_edits()?)?;
    }
    let drift = comparison.drift();
    comparison.require_content(&drift)?;

    let mut plan = Plan::default();
    write::plan_files(
        &mut plan,
        &snapshot.package,
        &comparison.vendored.on_disk,
        comparison.expected(),
        &drift,
    )?;
    plan_lock(&comparison, &mut plan);
    // The lock is being written anew, so what was wrong with the old one is only worth a warning.
    diagnostics.findings.extend(
        comparison
            .input_warnings()?
            .into_iter()
            .filter(|finding| finding.code != Code::LockStale)
            .map(|finding| match finding.code {
                Code::Repacked => finding.with_hint("the lock now records that"),
                _ => finding,
            }),
    );
    diagnostics.notes.extend(check_preview(&comparison)?);
    Ok((plan, versions))
}

fn carry() -> Hint {
    hint!(
        "nothing was changed; carry the patches over with {}",
        Run::UpgradePending
    )
}

/// With `--chart`, the other charts keep their entries and their records.
fn plan_lock(comparison: &Comparison<'_>, plan: &mut Plan) {
    let inputs = &comparison.inputs;
    let in_focus = |chart: &LockedChart| comparison.in_focus(&chart.layout.dest);
    let others = inputs
        .lock
        .iter()
        .flat_map(|lock| &lock.charts)
        .filter(|chart| !in_focus(chart))
        .cloned();
    let charts: Vec<_> = comparison
        .lock_entries()
        .into_iter()
        .filter(in_focus)
        .chain(others)
        .collect();
    let mut written = tree::hashes(comparison.expected());
    written.retain(|path, _| comparison.in_focus(path));
    written.extend(
        inputs
            .last_written
            .iter()
            .take(1)
            .flatten()
            .filter(|(path, _)| !comparison.in_focus(path))
            .map(|(path, hash)| (path.clone(), *hash)),
    );
    let mut notes = comparison.build.notes(&inputs.series);
    for (note, stage) in notes.iter_mut().zip(&comparison.build.applied) {
        let old = inputs
            .lock
            .iter()
            .flat_map(|lock| &lock.patches)
            .find(|old| old.file == note.file);
        if let Some(old) = old.filter(|_| stage.steps.iter().any(|step| step.blind)) {
            note.clone_from(old);
        }
    }
    write::plan_lock(plan, &inputs.files, charts, notes, &written);
}

/// What `check` will say that `update` cannot mend.
fn check_preview(comparison: &Comparison<'_>) -> Result<Vec<Hint>, Error> {
    let findings = [
        check::unmanaged(
            comparison.snapshot,
            &comparison.inputs,
            &comparison.inputs.all_dests(),
        )?,
        comparison.untrackable()?,
    ]
    .concat();
    let Some(first) = findings.first() else {
        return Ok(Vec::new());
    };
    let paths = wording::list_some(
        findings.iter().map(|finding| {
            comparison
                .snapshot
                .package
                .shown(finding.path().unwrap_or_default())
        }),
        3,
    );
    Ok(vec![hint!(
        "{} will report {} as {}, and say what to do",
        Run::Check,
        paths.to_string(),
        first.code.name()
    )])
}
