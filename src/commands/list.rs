//! `list`: a package's charts and patches.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::hint;
use crate::base::outcome::Outcome;
use crate::commands::upgrade::{self, Move};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::EvenMidUpgrade;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::engine::{open, paused};
use crate::model::manifest::Chart;
use crate::model::patch::{About, Applied};
use crate::model::series::SeriesPatch;
use crate::model::series::build::Build;
use crate::model::source::SourceKind;
use crate::model::transform::Transform;

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub(crate) charts: Vec<ListedChart>,
    pub(crate) patches: Vec<ListedPatch>,
    /// Whether the vendored files are between two releases. The lock is still at the old one.
    pub(crate) upgrade_stopped: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct ListedChart {
    pub(crate) name: String,
    /// The locked version.
    pub(crate) version: Option<String>,
    /// The version that a stopped upgrade is moving to.
    pub(crate) upgrading_to: Option<String>,
    /// The manifest's `version` or `ref`.
    pub(crate) requested: Option<String>,
    /// Whether the lock fits the manifest.
    pub(crate) locked: bool,
    pub(crate) kind: SourceKind,
    pub(crate) source: String,
    pub(crate) dest: String,
    pub(crate) url: Option<String>,
    pub(crate) digest: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) from: Option<String>,
    pub(crate) packed: bool,
    /// Those that `subcharts` has fetched from repositories.
    pub(crate) subcharts: Vec<ListedSubchart>,
    /// Each on one line, like `stamps`.
    pub(crate) transforms: Vec<String>,
    pub(crate) overlay: Option<String>,
    pub(crate) stamps: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ListedSubchart {
    pub(crate) dest: String,
    pub(crate) version: String,
    pub(crate) source: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct ListedPatch {
    pub(crate) order: usize,
    pub(crate) path: String,
    /// The chart that the series gives it to. A patch for several is listed once for each.
    pub(crate) chart: Option<String>,
    pub(crate) subject: Option<String>,
    /// `None`, like `fuzz`, where the patch could not be applied.
    pub(crate) files: Option<Vec<String>>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// The most that any hunk needs.
    pub(crate) fuzz: Option<usize>,
    pub(crate) upstream: Forwarding,
    pub(crate) forwarded: Option<String>,
    pub(crate) bug: Option<String>,
}

/// Whether a patch has been sent upstream, as its DEP-3 header says.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "&str")]
pub(crate) enum Forwarding {
    Forwarded,
    NotForwarded,
    NotNeeded,
    Unknown,
}

impl From<Forwarding> for &'static str {
    fn from(forwarding: Forwarding) -> &'static str {
        match forwarding {
            Forwarding::Forwarded => "forwarded",
            Forwarding::NotForwarded => "not-forwarded",
            Forwarding::NotNeeded => "not-needed",
            Forwarding::Unknown => "unknown",
        }
    }
}

pub(crate) fn list(cx: &Context, paths: &[PathBuf]) -> Result<Vec<Outcome<Listed>>> {
    let selection = Selection::of(cx, paths, &At::Disk)?;
    Ok(selection.run(cx, |package, diagnostics| {
        list_package(cx, package, diagnostics)
    }))
}

fn list_package(cx: &Context, package: &Package, diagnostics: &mut Diagnostics) -> Result<Listed> {
    let (_guard, snapshot) = open::snapshot(package, &EvenMidUpgrade)?;
    let inputs = Inputs::load(&snapshot, ConflictedLock::Refuse)?;
    let mut charts: Vec<&Chart> = inputs.manifest.charts.iter().collect();
    if let Some(name) = cx.focus.chart_name() {
        charts.retain(|chart| chart.request.name == name);
    }

    let stopped = stopped_upgrade(package, diagnostics);
    let moves = stopped.as_deref().unwrap_or_default();

    let mut build = None;
    if !inputs.series.is_empty() {
        match apply_series(cx, &snapshot, &inputs) {
            Ok(applied) => build = Some(applied),
            Err(error) => diagnostics.note(format!("the patches were not tried: {error}")),
        }
    }
    let mut patches = Vec::new();
    for (index, patch) in inputs.series.iter().enumerate() {
        let applied = build.as_ref().map(|build| &build.applied[index]);
        if applied.is_none_or(|applied| touches_any(applied, &charts)) {
            patches.push(describe_patch(package, index, patch, applied));
        }
    }
    Ok(Listed {
        charts: charts
            .iter()
            .map(|chart| describe_chart(package, &inputs, chart, moves))
            .collect(),
        patches,
        upgrade_stopped: stopped.is_some(),
    })
}

/// The moves of the upgrade that has stopped here, if one has. That is only a note, since scripts
/// rely on the exit code of `list`.
fn stopped_upgrade(package: &Package, diagnostics: &mut Diagnostics) -> Option<Vec<Move>> {
    let unfinished = match paused::require_no_upgrade(package) {
        Ok(()) => return None,
        Err(error) if error.code() == Code::UpgradeUnfinished => error,
        Err(error) => {
            diagnostics.note(format!("an upgrade may have stopped here: {error}"));
            return None;
        }
    };
    let (moves, reason) = match upgrade::stopped_moves(package) {
        Ok(moves) => (moves, unfinished),
        Err(damaged) => (Vec::new(), damaged),
    };
    let Finding { message, hint, .. } = reason.into();
    diagnostics.note(hint!("{}; {}", message, hint.unwrap_or_default()));
    Some(moves)
}

/// A Makefile may ask for the version on every run, so the network comes last.
fn apply_series(cx: &Context, snapshot: &Snapshot, inputs: &Inputs) -> Result<Build> {
    if let Ok(offline) = open::compare_offline(cx, snapshot, inputs.clone(), Policy::Inspect)
        && offline.build.patched_unseen().is_empty()
    {
        return Ok(offline.build);
    }
    Ok(open::compare_inputs(cx, snapshot, inputs.clone(), Policy::Inspect)?.build)
}

fn touches_any(applied: &Applied, charts: &[&Chart]) -> bool {
    let paths = applied.paths();
    charts
        .iter()
        .any(|chart| paths.iter().any(|path| path.is_within(&chart.layout.dest)))
}

fn describe_chart(
    package: &Package,
    inputs: &Inputs,
    chart: &Chart,
    moves: &[Move],
) -> ListedChart {
    let request = &chart.request;
    let fitting = inputs.pin_for(chart);
    let locked = fitting.or(inputs.predecessor(chart));
    let pin = locked.map(|locked| &locked.pin);
    let mut subcharts = Vec::new();
    for subchart in locked.iter().flat_map(|locked| &locked.subcharts) {
        subcharts.push(ListedSubchart {
            dest: package.shown(chart.layout.dest.join(&subchart.folder)),
            version: subchart.pin.label(),
            source: subchart.repo.clone(),
        });
    }
    let upgrade = moves.iter().find(|moved| {
        moved.name == request.name && pin.is_none_or(|pin| pin.label() == moved.from)
    });
    ListedChart {
        name: request.name.clone(),
        version: pin.and_then(|pin| pin.version.clone()),
        upgrading_to: upgrade.map(|moved| moved.to.clone()),
        requested: request.version.clone().or(request.git_ref.clone()),
        locked: fitting.is_some(),
        kind: request.source.kind(),
        source: request.source.shown(),
        dest: package.shown(&chart.layout.dest),
        from: chart.from.as_ref().map(|from| from.as_str().to_owned()),
        packed: chart.layout.is_packed(),
        subcharts,
        url: pin.map(|pin| pin.url.clone()),
        digest: pin
            .and_then(|pin| pin.digest)
            .map(|digest| digest.to_string()),
        commit: pin.and_then(|pin| pin.commit.clone()),
        transforms: chart
            .layout
            .transforms
            .iter()
            .map(Transform::to_yaml)
            .collect(),
        overlay: chart
            .overlay
            .as_ref()
            .map(|folder| package.shown(&folder.path)),
        stamps: chart.stamps.iter().map(Transform::to_yaml).collect(),
    }
}

fn describe_patch(
    package: &Package,
    index: usize,
    patch: &SeriesPatch,
    applied: Option<&Applied>,
) -> ListedPatch {
    let about = patch.patch.about();
    let lines = patch.patch.line_counts();
    let files = applied.map(|applied| {
        applied
            .paths()
            .into_iter()
            .map(|path| package.shown(path))
            .collect()
    });
    ListedPatch {
        order: index + 1,
        path: package.shown(patch.file()),
        chart: patch.entry.chart.clone(),
        files,
        fuzz: applied.and_then(most_fuzz),
        added: lines.added,
        removed: lines.removed,
        upstream: forwarding(&about),
        subject: about.subject,
        forwarded: about.forwarded,
        bug: about.bug,
    }
}

/// `None` if some file's content was out of reach, so that its hunks were not placed.
fn most_fuzz(applied: &Applied) -> Option<usize> {
    if applied
        .sections
        .iter()
        .any(|section| section.content_unknown)
    {
        return None;
    }
    Some(
        applied
            .placements()
            .map(|placement| placement.fuzz)
            .max()
            .unwrap_or(0),
    )
}

/// By DEP-3, any other value of `Forwarded` means yes, and so does a `Bug` where there is none.
fn forwarding(about: &About) -> Forwarding {
    let Some(value) = &about.forwarded else {
        return if about.bug.is_some() {
            Forwarding::Forwarded
        } else {
            Forwarding::Unknown
        };
    };
    let first_word = value.split([' ', ',']).next().unwrap_or_default();
    match first_word.to_lowercase().as_str() {
        "no" => Forwarding::NotForwarded,
        "not-needed" => Forwarding::NotNeeded,
        _ => Forwarding::Forwarded,
    }
}
