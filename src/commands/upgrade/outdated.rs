//! `outdated`: newer releases, and a forecast of what would become of the patches. It writes nothing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{PatchFate, arrivals, as_locked, fates};
use crate::base::error::Result;
use crate::commands::check;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::Wanted;
use crate::effects::workspace::Package;
use crate::engine::comparison::Survey;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::{Context, Log, upstream};
use crate::model::chart::newest::{self, Newest};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::series::carry::Journey;
use crate::model::source::{Origin, Pin};

#[derive(Debug, Serialize)]
pub(crate) struct Outdated {
    pub(crate) charts: Vec<Standing>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Standing {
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

pub(crate) fn outdated(cx: &Context, package: &Package, log: &mut Log) -> Result<Outdated> {
    let _hold = check::hold_still(package, &At::Disk)?;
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
        match standing(&old, &inputs, chart, &upstream.locked.pin) {
            Ok(standing) => charts.push(standing),
            Err(error) => log
                .findings
                .push(error.at_line(MANIFEST, chart.line).into()),
        }
    }
    Ok(Outdated { charts })
}

fn standing(old: &Survey<'_>, inputs: &Inputs, chart: &Chart, pin: &Pin) -> Result<Standing> {
    let (cx, snapshot, origin, locked) = (old.cx, old.snapshot, &chart.origin, pin.label());
    let fetch = |chart: &Chart, origin: &Origin| {
        cx.release(
            chart,
            Wanted {
                origin,
                locked: None,
                path: chart.layout.path.as_ref(),
                reach: cx.reach(),
                local: snapshot,
            },
        )
    };
    let is_branch = origin.git_ref.is_some() && !origin.is_exact();
    let Newest { allowed, overall } = match cx.sources.versions(origin, snapshot)? {
        Some(available) => newest::newest(chart, pin.version.as_deref(), &available),
        None if is_branch => fetch(chart, origin)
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
    let group = |other: &&Chart| other.origin.moves_with(origin);
    let concerns = |index: usize| {
        old.build.stages[index].paths().iter().any(|path| {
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
                            other.origin.clone()
                        } else {
                            other.origin.at_version(version)
                        },
                    )
                })
                .transpose()
        };
        let (charts, _) = arrivals(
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
        let carried = Journey {
            series,
            dests: &dests,
            old: &old.build,
            new_base: &new_base,
            labels: ["", ""],
            resolved: &BTreeMap::new(),
            limits: snapshot.limits(),
        }
        .carry()?;
        patches = fates(snapshot.package, series, &carried)
            .into_iter()
            .enumerate()
            .filter(|(index, _)| concerns(*index))
            .map(|(_, fate)| fate)
            .collect();
    }
    let outdated = allowed.as_ref().is_some_and(|allowed| *allowed != locked);
    Ok(Standing {
        name: origin.name.clone(),
        dest: snapshot.package.shown(&chart.layout.dest),
        locked,
        allowed,
        newest: overall,
        outdated,
        forecast_for,
        patches,
    })
}
