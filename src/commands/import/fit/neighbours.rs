//! Puts the package's own things that lie among the vendored ones under `ignore`: other subcharts,
//! and the neighbours of files that a recipe moved into a folder.

use std::collections::BTreeSet;

use super::state::Fit;
use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::base::tree::{self, CHART_FILE, Tree};
use crate::commands::import::draft::Draft;
use crate::engine::comparison::Comparison;
use crate::engine::findings;
use crate::model::layout::Layout;

pub(super) fn ignore(fit: &mut Fit<'_, '_>, draft: &Draft) -> Result<()> {
    let comparison = &fit.trial.comparison;
    let unmanaged = findings::unmanaged(comparison, &comparison.inputs.all_dests())?;
    let mut paths = BTreeSet::from_iter(unmanaged.into_iter().filter_map(|finding| finding.path));
    // An archive of a vendored chart may be loaded in its place, so that stays a finding.
    paths.retain(|path| !comparison.vendored.archives.has(path));
    for chart in &comparison.inputs.manifest.charts {
        if shares_its_dest(&chart.layout, comparison.expected()) {
            paths.extend(unexpected_children(comparison, &chart.layout.dest));
        }
    }
    // Any chart among them may be one that the recipe pulls.
    if !draft.unread_downloads.is_empty() {
        let is_chart = |path: &str| {
            let chart_file = fit.snapshot.kind(&format!("{path}/{CHART_FILE}"));
            path.ends_with(".tgz") || matches!(chart_file, Ok(Some(_)))
        };
        paths.retain(|path| !is_chart(path));
    }
    if !paths.is_empty() {
        let mut proposal = fit.proposal.clone();
        proposal.ignore.extend(paths);
        let trial = fit.try_out(&proposal)?;
        fit.take(proposal, trial);
    }
    Ok(())
}

/// Whether the dest is a folder that a recipe adds files to, and does not replace.
fn shares_its_dest(layout: &Layout, expected: &Tree) -> bool {
    let chart_yaml = format!("{}/Chart.yaml", layout.dest);
    let is_a_chart = expected.contains_key(chart_yaml.as_str());
    !is_a_chart && (!layout.only.is_empty() || layout.dest.as_str() == "charts")
}

/// The files and folders directly in `dest` that hold no expected file.
fn unexpected_children(comparison: &Comparison<'_>, dest: &TreePath) -> Vec<String> {
    let expected = comparison.expected();
    let mut children = Vec::new();
    for path in comparison.actual.keys() {
        let Some(inside) = path.below(dest) else {
            continue;
        };
        let name = inside.folders().next().unwrap_or(inside.as_str());
        let child = format!("{dest}/{name}");
        let is_expected = expected.contains_key(child.as_str())
            || tree::inside(expected, &child).next().is_some();
        if !is_expected {
            children.push(child);
        }
    }
    children
}
