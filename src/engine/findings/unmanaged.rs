//! Where the package is itself a chart: what Helm would load from its `charts/` beside our dests.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::{At, EntryKind};
use crate::engine::comparison::Comparison;

const CHARTS: &str = "charts";

/// A finding for each thing in `charts/` that none of `dests` covers.
pub(crate) fn unmanaged(
    comparison: &Comparison<'_>,
    dests: &BTreeSet<TreePath>,
) -> Result<Vec<Finding>> {
    let snapshot = &comparison.snapshot;
    let is_chart = snapshot.kind("Chart.yaml")?.is_some();
    if !is_chart || snapshot.kind(CHARTS)? != Some(EntryKind::Folder) || dests.contains(CHARTS) {
        return Ok(Vec::new());
    }
    let is_accounted_for = |file: &str| {
        let is_in_a_dest = dests
            .iter()
            .any(|dest| path::is_within(file, dest.as_str()));
        is_in_a_dest || helm_skips(file) || comparison.inputs.manifest.ignores(file)
    };
    let mut files = snapshot.list(CHARTS, &is_accounted_for)?;
    if snapshot.at == At::Disk {
        let ignored_by_git = snapshot.ignored(&files)?;
        files.retain(|file| !ignored_by_git.contains(file));
    }

    let mut places = BTreeSet::new();
    for file in &files {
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
    Ok(places.into_iter().map(finding).collect())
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
