//! `update`: makes the tree and the lock match the manifest and the patches.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::base::{text, tree};
use crate::commands::{check, upgrade};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::{Hold, Plan};
use crate::effects::workspace::Package;
use crate::engine::comparison::Survey;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::{Policy, Upstream};
use crate::engine::{Context, Log, Written, write};
use crate::model::lock::Locked;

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
    log: &mut Log,
) -> Result<Updated> {
    let hold = if options.dry_run {
        Hold::for_reading(package)?
    } else {
        Hold::for_writing(package)?
    };
    upgrade::require_none(package, &hold)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let (plan, charts) = prepare(
        cx,
        &snapshot,
        Inputs::load(&snapshot, Conflicted::Reconcile)?,
        options.force,
        log,
    )?;
    Ok(Updated {
        charts,
        written: write::commit(package, &hold, &plan, options.dry_run)?,
    })
}

/// Works out all that `update` would write.
pub(crate) fn prepare(
    cx: &Context,
    snapshot: &Snapshot<'_>,
    inputs: Inputs,
    force: bool,
    log: &mut Log,
) -> Result<(Plan, Vec<ChartVersion>)> {
    let upstream = cx.upstream(
        snapshot,
        &inputs,
        Policy {
            choose: true,
            ..Policy::verifying(cx.reach())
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
            name: chart.origin.name.clone(),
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

    let survey =
        Survey::of(cx, snapshot, inputs, upstream).map_err(|error| match error.code() {
            Code::PatchFailed if !moving.is_empty() => error.advise(CARRY),
            _ => error,
        })?;
    log.verified = Some(survey.verified());
    // Fuzz on a new release is a guess, and a merge can do better.
    let guesses = survey
        .build
        .fuzz(&survey.inputs.series)
        .into_iter()
        .filter(|(path, _)| moving.iter().any(|dest| path.is_within(dest)));
    let refusal = |warning: Finding| Finding {
        path: warning.path,
        line: warning.line,
        ..Finding::new(
            Code::PatchFailed,
            format!("at the new version, {}", warning.message),
        )
        .advise(CARRY)
    };
    log.refuse(guesses.map(|(_, warning)| refusal(warning)).collect())?;
    if !force {
        log.refuse(survey.endangered_edits()?)?;
    }
    let drift = survey.drift();
    survey.require_content(&drift)?;

    let mut plan = Plan::default();
    write::plan_files(
        &mut plan,
        snapshot.package,
        &survey.tracked.raw,
        survey.expected(),
        &drift,
    )?;
    plan_lock(&survey, &mut plan);
    // The lock is being written anew, so what was wrong with the old one is only worth a warning.
    log.findings.extend(
        survey
            .remarks()?
            .into_iter()
            .filter(|finding| finding.code != Code::LockStale)
            .map(|finding| match finding.code {
                Code::Repacked => finding.advise("the lock now records that"),
                _ => finding,
            }),
    );
    log.notes.extend(foresee(&survey)?);
    Ok((plan, versions))
}

const CARRY: &str =
    "nothing was changed; carry the patches over with `chartpatch upgrade --pending`";

/// With `--chart`, the other charts keep their entries and their records.
fn plan_lock(survey: &Survey<'_>, plan: &mut Plan) {
    let inputs = &survey.inputs;
    let in_focus = |chart: &Locked| survey.in_focus(&chart.layout.dest);
    let others = inputs
        .lock
        .iter()
        .flat_map(|lock| &lock.charts)
        .filter(|chart| !in_focus(chart))
        .cloned();
    let charts: Vec<_> = survey
        .lock_entries()
        .into_iter()
        .filter(in_focus)
        .chain(others)
        .collect();
    let mut written = tree::listing(survey.expected());
    written.retain(|path, _| survey.in_focus(path));
    written.extend(
        inputs
            .records
            .iter()
            .take(1)
            .flatten()
            .filter(|(path, _)| !survey.in_focus(path))
            .map(|(path, stamp)| (path.clone(), *stamp)),
    );
    let mut notes = survey.build.notes(&inputs.series);
    for (note, stage) in notes.iter_mut().zip(&survey.build.stages) {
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
fn foresee(survey: &Survey<'_>) -> Result<Vec<String>, Error> {
    let findings = [
        check::unmanaged(survey.snapshot, &survey.inputs, &survey.inputs.all_dests())?,
        survey.untrackable()?,
    ]
    .concat();
    let Some(first) = findings.first() else {
        return Ok(Vec::new());
    };
    let paths = text::some(
        findings.iter().map(|finding| {
            survey
                .snapshot
                .package
                .shown(finding.path().unwrap_or_default())
        }),
        3,
    );
    Ok(vec![format!(
        "`chartpatch check` will report {paths} as {}, and say what to do",
        first.code.name()
    )])
}
