//! `patch refresh`: folds hand edits into existing patches, and makes every patch apply exactly.

use std::collections::BTreeSet;

use super::{Edited, OnOutOfDate, Release, RevisedTrees, hand_edits, package_of_patch, revise};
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
use crate::engine::drift::Causes;
use crate::engine::revision::Revision;
use crate::engine::{findings, select};
use crate::model::series::SeriesPatch;
use crate::model::series::build::Build;
use crate::model::series::rebase::{self, Collision};

/// Folds the hand edits into the patch called `name`. Without a name, each edit in each package
/// goes to the patch that wrote its lines.
pub(crate) fn refresh(
    cx: &Context,
    name: Option<&str>,
    on_out_of_date: OnOutOfDate,
) -> Result<Vec<Outcome<Edited>>> {
    let packages = match name {
        Some(name) => vec![package_of_patch(cx, name)?],
        None => select::packages(cx, &[], &At::Disk)?,
    };
    Ok(cx.run_packages(&packages, |package, diagnostics| {
        revise(
            cx,
            package,
            Release::Requested,
            diagnostics,
            |comparison, causes, diagnostics| {
                refreshed(comparison, causes, name, on_out_of_date, diagnostics)
            },
        )
    }))
}

fn refreshed(
    comparison: &Comparison<'_>,
    causes: &Causes,
    name: Option<&str>,
    on_out_of_date: OnOutOfDate,
    diagnostics: &mut Diagnostics,
) -> Result<Revision> {
    let inputs = &comparison.inputs;
    let build = &comparison.build;
    let owner = match name {
        Some(name) => Some(inputs.patch_called(comparison.package(), name)?),
        None if inputs.series.len() == 1 => Some(0),
        None => None,
    };
    let edits = hand_edits::recordable(comparison, causes, on_out_of_date, diagnostics)?;
    let edited = comparison.with_edits(&edits);
    let folded = match owner {
        Some(owner) => fold_into_one(build, owner, &edited),
        None => {
            let blamed = rebase::blame(build, &comparison.actual, &edits);
            rebase::fold(build, |index| blamed.up_to(index))
        }
    };
    let after =
        folded.map_err(|Collision { patch, path }| collides(&inputs.series[patch], &path))?;
    let trees = RevisedTrees { comparison, after };
    require_no_patch_undone(&trees)?;

    let series = (0..inputs.series.len())
        .map(|index| trees.remake(index))
        .collect::<Result<_>>()?;
    let tree = trees.last().clone();
    report_leftover_edits(&tree, &edited, diagnostics);
    Ok(Revision {
        series,
        manifest: None,
        tree,
        write: BTreeSet::new(),
    })
}

/// The tree after each patch, once patch number `owner` makes all the edits in `edited`.
fn fold_into_one(build: &Build, owner: usize, edited: &Tree) -> Result<Vec<Tree>, Collision> {
    rebase::fold(build, |index| {
        if index >= owner {
            edited.clone()
        } else {
            build.tree().clone()
        }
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
                "if that is meant, run {}",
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
