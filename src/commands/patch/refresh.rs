//! `patch refresh`: folds hand edits into existing patches, and makes every patch apply exactly.

use std::path::PathBuf;

use super::hand_edits::{self, Choice, ChosenEdits};
use super::{Edited, OnOutOfDate, RevisedTrees, package_of_patch, save};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::WriteMode;
use crate::engine::repair::{self, Opened};
use crate::engine::revision::Revision;
use crate::engine::{findings, open, select};
use crate::model::series::SeriesPatch;
use crate::model::series::rebase::{self, Collision};

pub(crate) struct RefreshPatches {
    /// The patch that takes the edits. Without one, each edit in each package goes to the patch
    /// that wrote its lines.
    pub(crate) name: Option<String>,
    /// The files and folders whose edits to fold in, from the current folder. Empty means all.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) on_out_of_date: OnOutOfDate,
}

pub(crate) fn refresh(cx: &Context, options: &RefreshPatches) -> Result<Vec<Outcome<Edited>>> {
    let packages = match &options.name {
        Some(_) if !options.files.is_empty() => {
            vec![select::sole_package(cx, &options.files, &At::Disk)?]
        }
        Some(name) => vec![package_of_patch(cx, name)?],
        None => select::packages(cx, &[], &At::Disk)?,
    };
    Ok(cx.run_packages(&packages, |package, diagnostics| {
        let (guard, snapshot) = open::snapshot(package, &WriteMode::Write)?;
        let Opened { comparison, notes } = repair::compare(cx, &snapshot)?;
        let edited = save(&guard, &comparison, diagnostics, |drift, diagnostics| {
            refreshed(&comparison, drift, options, diagnostics)
        })?;
        diagnostics.notes.extend(notes);
        Ok(edited)
    }))
}

fn refreshed(
    comparison: &Comparison<'_>,
    drift: &Drift,
    options: &RefreshPatches,
    diagnostics: &mut Diagnostics,
) -> Result<Revision> {
    let Comparison { inputs, build, .. } = comparison;
    let owner = match &options.name {
        Some(name) => inputs.places_of(inputs.patch_called(comparison.package(), name)?),
        None if inputs.series.len() == 1 => vec![0],
        None => Vec::new(),
    };
    let choice = Choice {
        files: &options.files,
        on_out_of_date: options.on_out_of_date,
    };
    let edits = hand_edits::chosen(comparison, drift, choice, diagnostics)?;
    let folded = if owner.is_empty() {
        let blamed = rebase::blame(build, &edits.tree, &edits.paths);
        rebase::fold(build, |index| blamed.up_to(index))
    } else {
        fold_into_one(comparison, &owner, &edits)
    };
    let after =
        folded.map_err(|Collision { patch, path }| collides(&inputs.series[patch], &path))?;
    let trees = RevisedTrees { comparison, after };
    require_no_patch_undone(&trees)?;

    let series = (0..inputs.series.len())
        .map(|index| trees.remake(index))
        .collect::<Result<_>>()?;
    report_leftover_edits(trees.last(), &edits.tree, diagnostics);
    let mut revision = Revision {
        series,
        tree: trees.last().clone(),
        merged: edits.merged,
        ..Revision::unchanged(comparison)
    };
    if revision.series.len() < inputs.entries.len() {
        revision.unlist_dropped(comparison)?;
    }
    Ok(revision.with_overlay_files(edits.for_overlay))
}

/// The tree after each patch, once one patch makes all the `edits`. It has several `places` in the
/// series if it is for several charts, and each then takes the edits of its own chart.
fn fold_into_one(
    comparison: &Comparison<'_>,
    places: &[usize],
    edits: &ChosenEdits,
) -> Result<Vec<Tree>, Collision> {
    let Comparison { inputs, build, .. } = comparison;
    let place_for = |path: &TreePath| {
        let chart = inputs.manifest.owner(path).map(|chart| &chart.request.name);
        let is_for_chart = |place: &&usize| inputs.series[**place].entry.chart.as_ref() == chart;
        *places.iter().find(is_for_chart).unwrap_or(&places[0])
    };
    rebase::fold(build, |index| {
        let mut tree = build.tree().clone();
        for path in edits.paths.iter().filter(|path| place_for(path) <= index) {
            tree::set(&mut tree, path, edits.tree.get(path).cloned());
        }
        tree
    })
}

fn collides(later: &SeriesPatch, path: &TreePath) -> Error {
    let later = later.file();
    let message =
        format!("an edit here collides with the later patch {later}, so nothing was saved");
    let hint = hint!(
        "fold it into that patch with {}, or record it with {}",
        Run::PatchRefresh.arg(later.name()),
        Run::PatchNew.arg("NAME"),
    );
    Error::new(Code::Conflict, message, hint).at(path)
}

/// Fails if the edits leave a patch with nothing to do.
fn require_no_patch_undone(trees: &RevisedTrees<'_>) -> Result<()> {
    let comparison = trees.comparison;
    for (index, patch) in comparison.inputs.series.iter().enumerate() {
        if trees.is_empty_patch(index) && trees.after[index] != *comparison.build.after(index) {
            let message = "the edits undo all of this patch, so nothing was saved";
            let hint = hint!(
                "if that is what you want, run {}",
                Run::PatchDrop.arg(patch.file().name())
            );
            return Err(Error::new(Code::Conflict, message, hint).at(patch.file()));
        }
    }
    Ok(())
}

/// Reports the edits in `edited` that the refreshed series does not make.
fn report_leftover_edits(refreshed: &Tree, edited: &Tree, diagnostics: &mut Diagnostics) {
    for path in tree::differing(refreshed, edited) {
        let expected = refreshed.get(&path);
        let found = edited.get(&path);
        let code = findings::drift_code(expected, found);
        let message = "an edit here belongs to no patch, and was left in place";
        let hint = hint!(
            "record it with {}, or choose its patch with {}",
            Run::PatchNew.arg("NAME"),
            Run::PatchRefresh.arg("NAME"),
        );
        let finding = Finding::new(code, message).at(&path).with_hint(hint);
        diagnostics.report(findings::with_excerpt(finding, expected, found));
    }
}
