//! `patch drop`: removes a patch and its effect.

use std::collections::BTreeSet;

use super::{Edited, Release, RevisedTrees, package_of_patch, require_dests, revise};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Causes;
use crate::engine::findings;
use crate::engine::guard::OnHandEdit;
use crate::engine::revision::{self, Revision};
use crate::model::series::SeriesPatch;
use crate::model::series::rebase::{self, Collision};

/// Deletes the patch called `name`, and takes its changes out of the vendored tree.
pub(crate) fn drop_patch(
    cx: &Context,
    name: &str,
    on_hand_edit: OnHandEdit,
) -> Result<Vec<Outcome<Edited>>> {
    let package = package_of_patch(cx, name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        revise(
            cx,
            &package,
            Release::Requested,
            diagnostics,
            |comparison, causes, diagnostics| {
                without_patch(comparison, causes, name, on_hand_edit, diagnostics)
            },
        )
    });
    Ok(vec![outcome])
}

fn without_patch(
    comparison: &Comparison<'_>,
    causes: &Causes,
    name: &str,
    on_hand_edit: OnHandEdit,
    diagnostics: &mut Diagnostics,
) -> Result<Revision> {
    let inputs = &comparison.inputs;
    let dropped = inputs.patch_called(comparison.package(), name)?;
    let after =
        rebase::without(&comparison.build, dropped).map_err(|Collision { patch, path }| {
            depended_on(&inputs.series[dropped], &inputs.series[patch], &path)
        })?;
    let trees = RevisedTrees { comparison, after };
    let series = remaining_series(&trees, dropped)?;

    let tree = trees.last().clone();
    let mut write = tree::differing(comparison.expected(), &tree);
    write.retain(|path| tree.get(path) != comparison.actual.get(path));
    require_dests(comparison, &write, "this dest is missing")?;
    if on_hand_edit == OnHandEdit::Refuse {
        diagnostics.refuse(overwritten_edits(comparison, causes, &write))?;
    }

    let mut editor = inputs.editor(comparison.limits())?;
    revision::unlist(&mut editor, inputs, &series)?;
    let manifest = Some(editor.finish()?);
    Ok(Revision {
        series,
        manifest,
        tree,
        write,
    })
}

/// The series without patch number `dropped`. A later patch is remade only if one of its files
/// is now different when it is applied.
fn remaining_series(trees: &RevisedTrees<'_>, dropped: usize) -> Result<Vec<SeriesPatch>> {
    let old = &trees.comparison.inputs.series;
    let build = &trees.comparison.build;
    let mut series = old[..dropped].to_vec();
    for later in dropped + 1..old.len() {
        let affected = build.applied[later]
            .paths()
            .into_iter()
            .find(|path| trees.before(later).get(*path) != build.before(later).get(*path));
        let Some(path) = affected else {
            series.push(old[later].clone());
            continue;
        };
        if trees.is_empty_patch(later) {
            return Err(depended_on(&old[dropped], &old[later], path));
        }
        series.push(trees.remake(later)?);
    }
    Ok(series)
}

fn depended_on(dropped: &SeriesPatch, later: &SeriesPatch, path: &TreePath) -> Error {
    let message = format!("{} depends on this patch, in `{path}`", later.file());
    let hint = hint!(
        "drop that first with {}; or undo the change by hand and run {}",
        Run::PatchDrop.arg(later.file().name()),
        Run::PatchNew.arg("NAME"),
    );
    Error::new(Code::Conflict, message, hint).at(dropped.file())
}

/// A refusal for each hand edit that writing `paths` would discard.
fn overwritten_edits(
    comparison: &Comparison<'_>,
    causes: &Causes,
    paths: &BTreeSet<TreePath>,
) -> Vec<Finding> {
    let mut refusals = Vec::new();
    for path in paths {
        let is_edited = causes.get(path).is_some_and(|cause| cause.has_hand_edit());
        // Outside `--chart` the causes are not worked out, so any difference may be a hand edit.
        let may_be_edited = !comparison.in_focus(path)
            && comparison.actual.get(path) != comparison.expected().get(path);
        if is_edited || may_be_edited {
            let hint = hint!(
                "record it first with {}, or discard it by adding `--force`",
                Run::PatchNew.arg("NAME"),
            );
            let edit = findings::describe_edit(comparison, path, Code::HandEdit);
            refusals.push(edit.with_hint(hint));
        }
    }
    refusals
}
