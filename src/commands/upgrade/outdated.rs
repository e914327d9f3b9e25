//! `outdated`: newer releases, and a forecast of what would become of the patches. It writes
//! nothing.

use std::path::PathBuf;

use serde::Serialize;

use super::{PatchFate, parent_range, target};
use crate::base::error::Result;
use crate::base::finding::Code;
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::effects::snapshot::At;
use crate::effects::source::{Extent, FetchRequest};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::engine::upstream::{self, Upstream};
use crate::engine::{new_base, open};
use crate::model::chart::newest::{self, Newest};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::series::carry::{self, Decisions, SeriesMove, UpstreamLabels};
use crate::model::source::{ChartRequest, Pin};

/// Whether a chart that `upgrade` would move fails its package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WhenOutdated {
    Pass,
    /// `--exit-code`.
    Fail,
}

#[derive(Debug, Serialize)]
pub(crate) struct Outdated {
    pub(crate) charts: Vec<OutdatedChart>,
}

#[derive(Debug, Serialize)]
pub(crate) struct OutdatedChart {
    pub(crate) name: String,
    pub(crate) dest: String,
    pub(crate) locked: String,
    /// `None`, like `newest`, where the source cannot name its versions.
    pub(crate) allowed: Option<String>,
    pub(crate) newest: Option<String>,
    /// Whether `upgrade` would move the chart.
    pub(crate) outdated: bool,
    /// The release that `patches` is the forecast for: the newest allowed, or else the newest
    /// overall.
    pub(crate) forecast_for: Option<String>,
    pub(crate) patches: Vec<PatchFate>,
    /// Why a transform would fail at that release, which leaves no forecast for the patches.
    pub(crate) transform_failure: Option<String>,
    /// Why there is no forecast otherwise, as when that release cannot be downloaded.
    pub(crate) forecast_failure: Option<String>,
}

pub(crate) fn outdated(
    cx: &Context,
    paths: &[PathBuf],
    when_outdated: WhenOutdated,
) -> Result<Vec<Outcome<Outdated>>> {
    let selection = Selection::of(cx, paths, &At::Disk)?;
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        outdated_package(cx, package, diagnostics)
    });
    for outcome in &mut outcomes {
        if when_outdated == WhenOutdated::Fail
            && let Some(details) = &outcome.details
            && details.charts.iter().any(|chart| chart.outdated)
        {
            outcome.fail();
        }
    }
    Ok(outcomes)
}

fn outdated_package(
    cx: &Context,
    package: &Package,
    diagnostics: &mut Diagnostics,
) -> Result<Outdated> {
    let (_guard, old) = open::open(cx, package, &At::Disk, Policy::Forecast)?;
    let manifest = &old.inputs.manifest;
    let mut charts = Vec::new();
    for (chart, upstream) in manifest.charts.iter().zip(&old.upstreams) {
        if !cx.focus.has_chart(manifest, chart) {
            continue;
        }
        match outdated_chart(&old, chart, &upstream.locked.pin, diagnostics) {
            Ok(outdated) => charts.push(outdated),
            Err(error) => diagnostics.report(error.at_line(MANIFEST, chart.line)),
        }
    }
    Ok(Outdated { charts })
}

fn outdated_chart(
    old: &Comparison<'_>,
    chart: &Chart,
    pin: &Pin,
    diagnostics: &mut Diagnostics,
) -> Result<OutdatedChart> {
    let locked = pin.label();
    let Newest { allowed, overall } = newest_releases(old, chart, pin)?;
    let newer_allowed = allowed.clone().filter(|version| *version != locked);
    let newer_overall = overall.clone().filter(|version| *version != locked);
    let outdated = newer_allowed.is_some();
    let forecast_for = newer_allowed.or(newer_overall);
    let mut patches = Vec::new();
    let mut transform_failure = None;
    let mut forecast_failure = None;
    if let Some(version) = &forecast_for {
        match forecast(old, chart, version, diagnostics) {
            Ok(fates) => patches = fates,
            Err(error) if error.code() == Code::TransformFailed => {
                let finding = error.finding();
                let line = finding.line().unwrap_or(chart.line);
                transform_failure = Some(format!("line {line}: {}", finding.message()));
            }
            Err(error) => {
                forecast_failure = Some(error.finding().message().to_owned());
                let error = target::offer_digest(error, &chart.request.at_version(version));
                let release = format!("{} {version}", chart.request.name);
                diagnostics.report(error.about(release).at_line(MANIFEST, chart.line));
            }
        }
    }
    Ok(OutdatedChart {
        name: chart.request.name.clone(),
        dest: old.package().shown(&chart.layout.dest),
        locked,
        allowed,
        newest: overall,
        outdated,
        forecast_for,
        patches,
        transform_failure,
        forecast_failure,
    })
}

/// For a branch, the newest release is its tip.
fn newest_releases(old: &Comparison<'_>, chart: &Chart, locked: &Pin) -> Result<Newest> {
    let request = &chart.request;
    if let Some(available) = old.cx.sources.versions(request, &old.snapshot)? {
        let current = starting_point(old, chart, locked);
        let chart = parent_range::limited(chart, parent_range::of(old, chart, &[]));
        return Ok(newest::newest(&chart, current, &available));
    }
    if !request.follows_branch() {
        return Ok(Newest::default());
    }
    let tip = fetch(old, chart, request)?.locked.pin.label();
    Ok(Newest {
        allowed: Some(tip.clone()),
        overall: Some(tip),
    })
}

/// The release that others have to be newer than. No build is newer than another, so one that the
/// manifest has moved on to takes the place of the locked one.
fn starting_point<'a>(old: &Comparison<'_>, chart: &'a Chart, locked: &'a Pin) -> Option<&'a str> {
    let locked = locked.version.as_deref()?;
    if old.inputs.is_pending(chart) && chart.request.differs_only_in_build(locked) {
        return chart.request.version.as_deref();
    }
    Some(locked)
}

/// What would become of the patches to `chart`, and to those that move with it, at `version`.
fn forecast(
    old: &Comparison<'_>,
    chart: &Chart,
    version: &str,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<PatchFate>> {
    let affected = affected_patches(old, chart);
    if affected.is_empty() && chart.layout.transforms.is_empty() && chart.overlay.is_none() {
        return Ok(Vec::new());
    }
    let new_base = base_at(old, chart, version, diagnostics)?;
    old.require_patches_applied()?;
    let series = &old.inputs.series;
    let series_move = SeriesMove {
        series,
        dests: &old.inputs.manifest.dests(),
        old: &old.build,
        new_base: &new_base,
        labels: UpstreamLabels { old: "", new: "" },
        decisions: &Decisions::default(),
        is_shared: &|file| old.sharing().of(file).is_some(),
        limits: old.limits(),
    };
    let carried = carry::carry_series(&series_move)?;
    let fates = affected
        .into_iter()
        .map(|index| PatchFate::new(old.package(), &series[index], &carried[index]));
    Ok(fates.collect())
}

/// The indexes of the patches that change `chart`, or one that moves with it.
fn affected_patches(old: &Comparison<'_>, chart: &Chart) -> Vec<usize> {
    let moving = old.inputs.manifest.moving_with(chart);
    let dests: Vec<&TreePath> = moving.map(|chart| &chart.layout.dest).collect();
    let mut affected = Vec::new();
    for (index, applied) in old.build.applied.iter().enumerate() {
        let paths = applied.paths();
        if paths
            .iter()
            .any(|path| dests.iter().any(|dest| path.is_within(dest)))
        {
            affected.push(index);
        }
    }
    affected
}

/// The base with `chart`, and those that move with it, at `version`.
fn base_at(
    old: &Comparison<'_>,
    chart: &Chart,
    version: &str,
    diagnostics: &mut Diagnostics,
) -> Result<Tree> {
    let mut upstreams = Vec::new();
    for (other, current) in old.inputs.manifest.charts.iter().zip(&old.upstreams) {
        let upstream = if !other.request.moves_with(&chart.request) {
            current.clone()
        } else if chart.request.follows_branch() {
            fetch(old, other, &other.request)?
        } else {
            fetch(old, other, &other.request.at_version(version))?
        };
        upstreams.push(upstream);
    }
    // Charts that move together would each report the same.
    let mut met = Diagnostics::default();
    let base = new_base::build(old, &mut upstreams, &mut met)?.base;
    let is_first = old
        .inputs
        .manifest
        .moving_with(chart)
        .next()
        .is_some_and(|first| first.line == chart.line);
    if is_first {
        diagnostics.findings.append(&mut met.findings);
        diagnostics.notes.append(&mut met.notes);
    }
    Ok(base)
}

fn fetch(old: &Comparison<'_>, chart: &Chart, request: &ChartRequest) -> Result<Upstream> {
    let fetch = FetchRequest {
        chart: request,
        locked: None,
        path: chart.layout.path.as_ref(),
        extent: Extent::Folder,
        fetch_mode: old.cx.fetch_mode(),
        local: &old.snapshot,
    };
    upstream::fetch_release(old.cx, chart, fetch)
}
