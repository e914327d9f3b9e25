//! Builds up a proposal, and keeps only what the vendored files bear out.
//!
//! [`patches`] and [`edits`] add the recipe's changes, [`leftovers`] finds lasting forms for what
//! still differs, and [`neighbours`] sees to the files around the charts.

mod edits;
mod leftovers;
mod local_subcharts;
mod neighbours;
mod patches;
mod state;

use self::state::Fit;
use super::draft::{Change, Draft, VersionLink, Work};
use super::proposal::{Proposal, Trial};
use super::recipe::RecipeLine;
use crate::base::error::Result;
use crate::base::finding::Code;
use crate::base::path::TreePath;
use crate::effects::snapshot::Snapshot;
use crate::engine::context::Context;
use crate::engine::findings;
use crate::engine::parent::BuiltCharts;
use crate::model::layout::Subcharts;

/// How far to go beyond what the recipe says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// Only find out which of the recipe's steps a manifest can stand in for.
    RecipeAlone,
    /// Also take in patches that no step names, and ignore what else is in `charts/`.
    WholePackage,
    /// The same, and give deleted files and a changed name or version their keys.
    CapturedPackage,
    /// The same for one more chart, so that the others in `charts/` are left as they are.
    CapturedChart,
}

pub(super) struct Fitted<'a, 'p> {
    pub(super) proposal: Proposal<'p>,
    pub(super) trial: Trial<'a>,
    /// The files that the recipe and the patches do not explain.
    pub(super) unexplained: Vec<TreePath>,
    /// The commands that lay the files which they edit out anew.
    pub(super) reformatting: Vec<RecipeLine>,
    pub(super) notes: Vec<String>,
}

/// `start` has the charts of `draft`.
pub(super) fn fit<'a, 'p>(
    cx: &'a Context,
    snapshot: &Snapshot,
    draft: &Draft,
    start: Proposal<'p>,
    goal: Goal,
) -> Result<Fitted<'a, 'p>> {
    // What is wrong with the charts alone must not be blamed on a later step.
    let mut fit = Fit::new(cx, snapshot, start)?;
    add_subcharts(&mut fit);
    let mut other_starts = Vec::new();
    for Change { place, work } in &draft.changes {
        match work {
            Work::Patch(patch) => {
                patches::add(&mut fit, patch, place, std::mem::take(&mut other_starts))
            }
            Work::Transform {
                dest,
                files,
                variants,
                fidelity,
            } => {
                edits::add_transform(&mut fit, dest, files, variants, *fidelity, place);
            }
            Work::Removal { .. } => {}
            Work::Stamp { files, variants } => edits::add_stamp(&mut fit, files, variants, place),
            Work::OwnFiles { dest, files } => edits::add_own_files(&mut fit, dest, files, place),
            Work::DeclareLocal { dest, subcharts } => {
                other_starts = local_subcharts::declare(&mut fit, dest, subcharts)?
            }
        }
    }
    for Change { place, work } in &draft.changes {
        if let Work::Removal { dest, rule } = work {
            edits::take_back_removal(&mut fit, dest, rule, place);
        }
    }
    edits::take_back_unproven(&mut fit);
    if goal != Goal::RecipeAlone {
        patches::add_unnamed(&mut fit)?;
    }
    if goal != Goal::CapturedChart {
        neighbours::ignore(&mut fit, draft)?;
    }
    let unexplained = Vec::from_iter(fit.trial.drift.iter().cloned());
    if matches!(goal, Goal::CapturedPackage | Goal::CapturedChart) {
        leftovers::remove_deleted_files(&mut fit);
        leftovers::set_own_identities(&mut fit);
    }
    for link in &draft.links {
        add_link(&mut fit, link);
    }
    Ok(Fitted {
        proposal: fit.proposal,
        trial: fit.trial,
        unexplained,
        reformatting: draft.reformatting_commands(),
        notes: fit.notes,
    })
}

/// A copy of a chart from git may have had its dependencies built.
fn add_subcharts(fit: &mut Fit<'_, '_>) {
    let lacking = findings::unloadable(&fit.trial.comparison);
    if fit.trial.distance == 0 || lacking.iter().all(|it| it.code != Code::DependencyMissing) {
        return;
    }
    for chart in fit.proposal.charts.clone() {
        if chart.request.source.serves_source_code() {
            let dest = &chart.layout.dest;
            fit.take_if_closer(
                fit.proposal
                    .with_chart_changed(dest, |it| it.layout.subcharts = Subcharts::Fetched),
            );
        }
    }
}

fn add_link(fit: &mut Fit<'_, '_>, link: &VersionLink) {
    let linked = fit.proposal.with_chart_changed(&link.dest, |chart| {
        chart.from = Some(link.from.clone());
        chart.request.name.clone_from(&link.name);
        chart.track = None;
    });
    let Ok(trial) = fit.try_out(&linked) else {
        return;
    };
    let releases = trial.comparison.lock_entries();
    let earlier = fit.trial.comparison.lock_entries();
    let is_same = releases
        .iter()
        .map(|it| it.pin.id())
        .eq(earlier.iter().map(|it| it.pin.id()));
    // `from: Chart.yaml` does not go with a name or version of the user's own.
    let vendored = BuiltCharts {
        tree: &trial.comparison.actual,
        ..BuiltCharts::of(&trial.comparison, &releases)
    };
    if is_same
        && trial.distance == fit.trial.distance
        && vendored.require_identities_as_declared().is_ok()
    {
        fit.take(linked, trial);
    }
}
