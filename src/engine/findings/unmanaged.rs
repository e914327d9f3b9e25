//! Where the package is itself a chart: what Helm would load from its `charts/` beside our dests.

use std::collections::BTreeSet;

use super::packed;
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;
use crate::effects::snapshot::{At, EntryKind, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::focus::Focus;
use crate::model::chart::archive;
use crate::model::dependency::CHARTS;
use crate::model::manifest::Chart;

/// The files in `charts/` that no dest covers.
#[derive(Default)]
struct UncoveredFiles {
    seen_by_git: BTreeSet<TreePath>,
    ignored_by_git: BTreeSet<TreePath>,
}

/// A finding for each thing in `charts/` that none of `dests` covers, unless git ignores it.
pub(crate) fn unmanaged(
    comparison: &Comparison<'_>,
    dests: &BTreeSet<TreePath>,
) -> Result<Vec<Finding>> {
    let files = uncovered_files(comparison, dests)?;
    let places = places(&comparison.snapshot, &files.seen_by_git, dests)?;
    let mut findings = packed::second_archives(comparison);
    findings.extend(places.into_iter().map(finding));
    Ok(findings)
}

/// What `check` says of `charts/`. `--chart` leaves out only what is known to be another chart.
pub(super) fn in_focus(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let snapshot = &comparison.snapshot;
    let manifest = &comparison.inputs.manifest;
    let dests = manifest.dest_paths().cloned().collect();
    let files = uncovered_files(comparison, &dests)?;
    let unmanaged = places(snapshot, &files.seen_by_git, &dests)?;
    let mut findings = packed::second_archives(comparison);
    for place in &unmanaged {
        if !is_another_chart(comparison, place) {
            findings.push(finding(place));
        }
    }
    // An ignored dependency that is not vendored is how Helm is meant to be used.
    for place in places(snapshot, &files.ignored_by_git, &dests)?.difference(&unmanaged) {
        if let Some(chart) = original_of(comparison, place) {
            findings.push(second_copy(place, chart));
        }
    }
    Ok(findings)
}

fn uncovered_files(
    comparison: &Comparison<'_>,
    dests: &BTreeSet<TreePath>,
) -> Result<UncoveredFiles> {
    let snapshot = &comparison.snapshot;
    let mut files = UncoveredFiles::default();
    let is_chart = snapshot.is_chart()?;
    if !is_chart || snapshot.kind(CHARTS)? != Some(EntryKind::Folder) || dests.contains(CHARTS) {
        return Ok(files);
    }
    let is_accounted_for = |file: &str| {
        let is_in_a_dest = dests
            .iter()
            .any(|dest| path::is_within(file, dest.as_str()));
        is_in_a_dest
            || comparison.vendored.archives.has(file)
            || helm_skips(file)
            || comparison.inputs.manifest.ignores(file)
    };
    let all = snapshot.list(CHARTS, &is_accounted_for)?;
    if snapshot.at == At::Disk {
        files.ignored_by_git = snapshot.ignored(&all)?;
    }
    files.seen_by_git = &all - &files.ignored_by_git;
    Ok(files)
}

/// What to call `files` in a report: each whole subchart, but single files where a dest is near.
fn places<'f>(
    snapshot: &Snapshot,
    files: &'f BTreeSet<TreePath>,
    dests: &BTreeSet<TreePath>,
) -> Result<BTreeSet<&'f str>> {
    let mut places = BTreeSet::new();
    for file in files {
        let subchart = subchart_of(file.as_str());
        let holds_a_dest = dests
            .iter()
            .any(|dest| path::is_within(dest.as_str(), subchart));
        let place = if holds_a_dest {
            file.as_str()
        } else {
            subchart
        };
        if !places.contains(place) && snapshot.kind(file.as_str())? != Some(EntryKind::Link) {
            places.insert(place);
        }
    }
    Ok(places)
}

fn charts_in_focus<'c>(comparison: &'c Comparison<'_>) -> impl Iterator<Item = &'c Chart> {
    let manifest = &comparison.inputs.manifest;
    let charts = manifest.charts.iter();
    charts.filter(|chart| comparison.focus.has_chart(manifest, chart))
}

/// Whether `place` holds a chart that `--chart` does not take in.
fn is_another_chart(comparison: &Comparison<'_>, place: &str) -> bool {
    let Focus::Chart(wanted) = &comparison.focus else {
        return false;
    };
    let Some(name) = name_at(&comparison.snapshot, place) else {
        return false;
    };
    name != *wanted
        && !charts_in_focus(comparison).any(|chart| vendored_name(comparison, chart) == name)
}

/// The vendored subchart that Helm cannot tell from the one at `place`.
fn original_of<'c>(comparison: &'c Comparison<'_>, place: &str) -> Option<&'c Chart> {
    if path::parent(place) != CHARTS {
        return None;
    }
    let name = name_at(&comparison.snapshot, place)
        .or_else(|| Some(archive::split_name(place)?.0.to_owned()))?;
    charts_in_focus(comparison).find(|chart| {
        let is_subchart = path::parent(chart.layout.dest.as_str()) == CHARTS;
        is_subchart && vendored_name(comparison, chart) == name
    })
}

/// The name by which Helm knows a vendored chart.
fn vendored_name(comparison: &Comparison<'_>, chart: &Chart) -> String {
    let chart_yaml = chart.layout.dest.join(&TreePath::fixed(CHART_FILE));
    let file = comparison.actual.get(&chart_yaml).and_then(Entry::known);
    file.and_then(|file| archive::read_metadata(file.bytes(), comparison.limits()).name)
        .unwrap_or_else(|| chart.request.name.clone())
}

/// The name in the Chart.yaml of the folder or archive at `place`, if that can be read.
fn name_at(snapshot: &Snapshot, place: &str) -> Option<String> {
    let limits = snapshot.limits();
    let place = TreePath::parse(place).ok()?;
    if place.name().ends_with(".tgz") {
        let file = snapshot.file(&place, Limit::Download).ok()??;
        let chart = archive::unpack_chart(file.bytes(), limits).ok()?;
        return chart.identity(limits).name;
    }
    let chart_yaml = place.join(&TreePath::fixed(CHART_FILE));
    let file = snapshot.file(&chart_yaml, Limit::Patch).ok()??;
    archive::read_metadata(file.bytes(), limits).name
}

fn second_copy(place: &str, original: &Chart) -> Finding {
    let message = format!(
        "git ignores this second copy of `{}`, but Helm may render it in place of `{}`",
        original.request.name, original.layout.dest,
    );
    Finding::new(Code::Stray, message)
        .at(place)
        .with_hint("delete it, or list it under `ignore` in chartpatch.yaml")
}

/// The file or folder directly in `charts/` that holds `file`.
fn subchart_of(file: &str) -> &str {
    path::folders(file).nth(1).unwrap_or(file)
}

/// Helm passes over hidden names, and does not take a provenance file for a chart.
fn helm_skips(file: &str) -> bool {
    let subchart = path::name(subchart_of(file));
    subchart.starts_with(['.', '_']) || subchart.ends_with(".prov") || path::name(file) == ".git"
}

fn finding(place: &str) -> Finding {
    let hint = "delete it; or if it belongs here, add it to the manifest's `charts`, or list it \
                under `ignore`";
    Finding::new(
        Code::Unmanaged,
        "Helm would load this, but it is in no chart's dest",
    )
    .at(place)
    .with_hint(hint)
}
