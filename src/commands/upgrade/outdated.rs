//! `outdated`: newer releases, and a forecast of what would become of the patches. It writes nothing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{PatchFate, as_locked, fates, new_upstreams};
use crate::base::error::Result;
use crate::commands::check;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchRequest;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::{Context, Diagnostics, upstream};
use crate::model::chart::newest::{self, Newest};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::series::carry::SeriesMove;
use crate::model::source::{ChartRequest, Pin};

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
    /// The release that `patches` is the forecast for: the newest allowed, or else the newest overall.
    pub(crate) forecast_for: Option<String>,
    pub(crate) patches: Vec<PatchFate>,
}

pub(crate) fn outdated(
    cx: &Context,
    package: &Package,
    diagnostics: &mut Diagnostics,
) -> Result<Outdated> {
    let _guard = check::hold_still(package, &At::Disk)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let inputs = Inputs::load(&snapshot, Conflicted::Refuse)?;
    let old = as_locked(cx, &snapshot, &inputs)?;
    let mut charts = Vec::new();
    for (chart, upstream) in inputs
        .manifest
        .charts
        .iter()
        .zip(&old.charts)
        .filter(|(chart, _)| cx.selects(&inputs, chart))
    {
        match outdated_chart(&old, &inputs, chart, &upstream.locked.pin) {
            Ok(outdated_chart) => charts.push(outdated_chart),
            Err(error) => diagnostics
                .findings
                .push(error.at_line(MANIFEST, chart.line).into()),
        }
    }
    Ok(Outdated { charts })
}

fn outdated_chart(
    old: &Comparison<'_>,
    inputs: &Inputs,
    chart: &Chart,
    pin: &Pin,
) -> Result<OutdatedChart> {
    let (cx, snapshot, request, locked) = (old.cx, old.snapshot, &chart.request, pin.label());
    let fetch = |chart: &Chart, request: &ChartRequest| {
        cx.release(
            chart,
            FetchRequest {
                request,
                locked: None,
                path: chart.layout.path.as_ref(),
                fetch_mode: cx.fetch_mode(),
                local: snapshot,
            },
        )
    };
    let is_branch = request.git_ref.is_some() && !request.is_exact();
    let Newest { allowed, overall } = match cx.sources.versions(request, snapshot)? {
        Some(available) => newest::newest(chart, pin.version.as_deref(), &available),
        None if is_branch => fetch(chart, request)
            .map(|tip| Some(tip.locked.pin.label()))
            .map(|tip| Newest {
                allowed: tip.clone(),
                overall: tip,
            })?,
        None => Newest::default(),
    };
    let forecast_for = [&allowed, &overall]
        .into_iter()
        .flatten()
        .find(|version| **version != locked)
        .cloned();
    let mut patches = Vec::new();
    let group = |other: &&Chart| other.request.moves_with(request);
    let concerns = |index: usize| {
        old.build.applied[index].paths().iter().any(|path| {
            inputs
                .manifest
                .charts
                .iter()
                .filter(group)
                .any(|chart| path.is_within(&chart.layout.dest))
        })
    };
    if let Some(version) = forecast_for
        .as_ref()
        .filter(|_| (0..inputs.series.len()).any(concerns))
    {
        old.require_content([])?;
        let target = |other: &Chart| {
            group(&other)
                .then(|| {
                    fetch(
                        other,
                        &if is_branch {
                            other.request.clone()
                        } else {
                            other.request.at_version(version)
                        },
                    )
                })
                .transpose()
        };
        let (charts, _) = new_upstreams(
            &inputs.manifest,
            old,
            inputs
                .manifest
                .charts
                .iter()
                .map(target)
                .collect::<Result<Vec<_>>>()?
                .into_iter(),
        );
        let (series, dests, new_base) = (
            &inputs.series,
            inputs.manifest.dests(),
            upstream::place(&charts),
        );
        let carried = SeriesMove {
            series,
            dests: &dests,
            old: &old.build,
            new_base: &new_base,
            labels: ["", ""],
            resolved: &BTreeMap::new(),
            limits: snapshot.limits(),
        }
        .carry()?;
        patches = fates(&snapshot.package, series, &carried)
            .into_iter()
            .enumerate()
            .filter(|(index, _)| concerns(*index))
            .map(|(_, fate)| fate)
            .collect();
    }
    let outdated = allowed.as_ref().is_some_and(|allowed| *allowed != locked);
    Ok(OutdatedChart {
        name: request.name.clone(),
        dest: snapshot.package.shown(&chart.layout.dest),
        locked,
        allowed,
        newest: overall,
        outdated,
        forecast_for,
        patches,
    })
}
