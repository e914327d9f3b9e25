//! Puts patches into the series.

use super::state::Fit;
use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::commands::import::draft::PatchStep;
use crate::commands::import::proposal::{self, Proposal};
use crate::commands::import::recipe::{Reach, RecipeLine};
use crate::commands::import::working_tree::virtual_path;
use crate::model::manifest::Manifest;
use crate::model::series::{self, SERIES_FILE, SeriesEntry};

/// Adds `patch` in the first way that works, or else says why it is left out. It may have been
/// written for one of `other_starts`.
pub(super) fn add<'p>(
    fit: &mut Fit<'_, 'p>,
    patch: &PatchStep,
    place: &RecipeLine,
    other_starts: Vec<Proposal<'p>>,
) {
    let starts = [fit.proposal.clone()].into_iter().chain(other_starts);
    let ways = Vec::from_iter(starts.map(|start| ways_to_add(&start, patch)));
    let mut first_error = None;
    // Each start in the plainest way, then each in the next.
    for rank in 0..ways[0].len() {
        match fit.take_closest(ways.iter().map(|of_start| of_start[rank].clone()).collect()) {
            Ok(()) => return,
            Err(error) => first_error = first_error.or(error),
        }
    }
    for way in with_one_removal_less(&ways[0][0], patch, place, fit) {
        if fit.take_closest(vec![way]).is_ok() {
            return;
        }
    }
    let dests = fit
        .proposal
        .charts
        .iter()
        .map(|chart| in_workspace(fit, &chart.layout.dest));
    fit.leave_out(&RecipeLine {
        paths: dests.collect(),
        reach: Reach::NamedPaths,
        ..place.clone()
    });
    fit.notes
        .extend(first_error.map(|error| format!("a patch was left out of the series: {error}")));
}

fn in_workspace(fit: &Fit<'_, '_>, path: &TreePath) -> String {
    virtual_path(&fit.snapshot.package.rooted(path.as_str()))
}

/// Plainest first. A patch that is applied in one chart's folder is for that chart alone.
fn ways_to_add<'p>(start: &Proposal<'p>, patch: &PatchStep) -> Vec<Proposal<'p>> {
    let plain = SeriesEntry::plain(patch.file.clone());
    let mut for_charts = Vec::new();
    for (dest, strip) in &patch.charts {
        let chart = start.charts.iter().find(|chart| chart.layout.dest == *dest);
        let name = chart.map(|chart| chart.request.name.clone());
        for_charts.push(SeriesEntry {
            chart: name,
            strip: *strip,
            ..plain.clone()
        });
    }
    let from_package = [
        plain.clone(),
        SeriesEntry {
            strip: patch.strip,
            ..plain
        },
    ];
    for_charts
        .into_iter()
        .chain(from_package)
        .map(|entry| start.with_patch(entry))
        .collect()
}

/// A recipe may delete a file after patching it.
fn with_one_removal_less<'p>(
    plainest: &Proposal<'p>,
    patch: &PatchStep,
    place: &RecipeLine,
    fit: &Fit<'_, '_>,
) -> Vec<Proposal<'p>> {
    let mut ways = Vec::new();
    for chart in &plainest.charts {
        let dest = &chart.layout.dest;
        for (index, rule) in chart.layout.remove.iter().enumerate() {
            let mut way =
                plainest.with_chart_changed(dest, |it| _ = it.layout.remove.remove(index));
            let removed = format!("{dest}/{}", rule.as_str());
            way.untranslated.push(RecipeLine {
                text: format!(
                    "the removal of {removed}, which {} changes first",
                    patch.file
                ),
                paths: vec![format!("{}/{}", in_workspace(fit, dest), rule.as_str())],
                reach: Reach::NamedPaths,
                id: Default::default(),
                ..place.clone()
            });
            ways.push(way);
        }
    }
    ways
}

/// Adds those files of `patches/` that the vendored files show to have been applied, by a script
/// that was not read or by hand.
pub(super) fn add_unnamed(fit: &mut Fit<'_, '_>) -> Result<()> {
    let files = proposal::patch_files(&fit.snapshot)?;
    if files.contains(SERIES_FILE) {
        return Ok(());
    }
    let unlisted = Manifest {
        patches: None,
        ..fit.trial.comparison.inputs.manifest.clone()
    };
    let mut entries = series::order(&unlisted, &files, None)?;
    let present = fit.proposal.series();
    entries.retain(|entry| present.iter().all(|other| other.file != entry.file));

    let mut all = fit.proposal.clone();
    all.patches.extend(entries.clone());
    if entries.is_empty() || fit.try_out(&all).is_ok_and(|trial| trial.distance == 0) {
        fit.take_if_closer(all);
        return Ok(());
    }
    for entry in entries {
        fit.take_if_closer(fit.proposal.with_patch(entry));
    }
    Ok(())
}
