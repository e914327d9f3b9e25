//! `patch drop`: removes a patch, and its effect unless that is to be kept.

use std::collections::BTreeSet;

use super::{Edited, Release, RevisedTrees, package_of_patch, require_dests, save};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::new_series::NewSeries;
use crate::engine::revision::Revision;
use crate::engine::sharing::Sharing;
use crate::engine::{findings, open, plan};
use crate::model::series::SeriesPatch;
use crate::model::series::rebase::{self, Collision};

pub(crate) struct DropPatch {
    pub(crate) name: String,
    pub(crate) effect: Effect,
    /// With `Force`, the patch does not have to apply either.
    pub(crate) on_hand_edit: OnHandEdit,
}

/// What becomes of the patch's changes to the vendored files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Remove,
    /// `--keep`: they stay, as hand edits.
    Keep,
}

pub(crate) fn drop_patch(cx: &Context, options: &DropPatch) -> Result<Vec<Outcome<Edited>>> {
    let package = package_of_patch(cx, &options.name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        drop_from(cx, &package, options, diagnostics)
    });
    Ok(vec![outcome])
}

fn drop_from(
    cx: &Context,
    package: &Package,
    options: &DropPatch,
    diagnostics: &mut Diagnostics,
) -> Result<Edited> {
    let (guard, snapshot) = open::snapshot(package, &WriteMode::Write)?;
    let inputs = Inputs::load_unparsed(&snapshot, ConflictedLock::Reconcile)?;
    let file = inputs.patch_called(package, &options.name)?;
    let comparison = match open::compare(cx, &snapshot, Release::Requested.policy()) {
        Ok(comparison) => comparison,
        Err(error) if !inputs.is_about_a_patch(&error) => return Err(error),
        Err(error) if options.on_hand_edit == OnHandEdit::Refuse => {
            return Err(needs_force(error, file, options.effect));
        }
        Err(_) => match compare_without(cx, &snapshot, &inputs, file) {
            Ok(comparison) => comparison,
            Err(error) if inputs.is_about_a_patch(&error) => {
                diagnostics.note(format!("no vendored file was touched, because of {error}"));
                let plan = plan_unlisting(cx, &snapshot, &inputs, file)?;
                return Ok(Edited {
                    recorded: Vec::new(),
                    written: guard.commit(&plan)?,
                });
            }
            Err(error) => return Err(error),
        },
    };
    save(&guard, &comparison, diagnostics, |drift, diagnostics| {
        without_patch(&comparison, drift, file, options, diagnostics)
    })
}

fn needs_force(error: Error, file: &InputPath, effect: Effect) -> Error {
    let mut command = Run::PatchDrop.arg(file.name()).arg("--force");
    if effect == Effect::Keep {
        command = command.arg("--keep");
    }
    error.with_hint(hint!(
        "to drop {} all the same, run {}",
        file.as_str(),
        command
    ))
}

/// The package as if the patch `file` were not in its series.
fn compare_without<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    file: &InputPath,
) -> Result<Comparison<'a>> {
    let mut without = inputs.clone();
    for entry in inputs.entries.iter().filter(|entry| entry.file != *file) {
        without.series.push(inputs.parse(entry, snapshot.limits())?);
    }
    open::compare_inputs(cx, snapshot, without, Release::Requested.policy())
}

/// Plans to take `file` out of a series that does not apply without it either.
fn plan_unlisting(
    cx: &Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    file: &InputPath,
) -> Result<Plan> {
    let sharing = Sharing {
        cx,
        snapshot,
        entries: &inputs.entries,
    };
    let series = NewSeries::without(inputs, sharing, file);
    let mut editor = inputs.editor(snapshot.limits())?;
    series.unlist_dropped(&mut editor)?;
    let edited = editor.finish()?;
    let mut plan = Plan::default();
    series.plan(&mut plan, &edited.manifest)?;
    plan::manifest(&mut plan, inputs, &edited.bytes);
    Ok(plan)
}

fn without_patch(
    comparison: &Comparison<'_>,
    drift: &Drift,
    file: &InputPath,
    options: &DropPatch,
    diagnostics: &mut Diagnostics,
) -> Result<Revision> {
    let mut revision = Revision::unchanged(comparison);
    let dropped = comparison.inputs.places_of(file);
    let mut affected = if dropped.is_empty() {
        named_by(comparison, file)
    } else {
        let trees = trees_without(comparison, &dropped)?;
        revision.series = remaining_series(&trees, &dropped)?;
        revision.tree = trees.last().clone();
        tree::differing(comparison.expected(), &revision.tree)
    };
    affected.retain(|path| revision.tree.get(path) != comparison.actual.get(path));
    require_dests(comparison, &affected, "this dest is missing")?;
    revision.unlist_dropped(comparison)?;
    if comparison.sharing().beyond_package(file).is_some() {
        diagnostics.note(format!(
            "{file} is not this package's alone, so its file stays"
        ));
    }

    if options.effect == Effect::Keep {
        diagnostics.note(hint!(
            "its changes are hand edits now; record each part with {}",
            Run::PatchNew.arg("NAME").arg("FILE")
        ));
        revision.keep = affected;
        return Ok(revision);
    }
    if options.on_hand_edit == OnHandEdit::Refuse {
        diagnostics.refuse(findings::overwritten_edits(comparison, drift, &affected))?;
    }
    revision.write = affected;
    Ok(revision)
}

/// The drifted files that the patch `file` names. As it does not apply, only its text can tell.
fn named_by(comparison: &Comparison<'_>, file: &InputPath) -> BTreeSet<TreePath> {
    let Comparison { inputs, .. } = comparison;
    let text = String::from_utf8_lossy(inputs.files[file].bytes());
    let words: Vec<&str> = text.split(['\n', '\r', '\t', '"']).collect();
    let mut paths = comparison.drift();
    paths.retain(|path| {
        let Some(chart) = inputs.manifest.owner(path) else {
            return false;
        };
        let in_chart = path
            .below(&chart.layout.dest)
            .unwrap_or_else(|| path.clone());
        words
            .iter()
            .any(|line| names(line, path, &in_chart, inputs))
    });
    paths
}

/// Whether `line` of a patch is a header that names the vendored file `path`.
fn names(line: &str, path: &TreePath, in_chart: &TreePath, inputs: &Inputs) -> bool {
    const HEADERS: [&str; 5] = ["--- ", "+++ ", "*** ", "diff --git ", "rename from "];
    let Some(prefix) = line.strip_suffix(in_chart.as_str()) else {
        return false;
    };
    let mut dests = inputs.manifest.dest_paths();
    let spells_other_dest =
        dests.any(|dest| prefix.contains(&format!("{dest}/")) && !line.ends_with(path.as_str()));
    let is_header = HEADERS.iter().any(|header| line.starts_with(header));
    is_header && prefix.ends_with(['/', ' ']) && !spells_other_dest
}

fn trees_without<'a>(
    comparison: &'a Comparison<'a>,
    dropped: &[usize],
) -> Result<RevisedTrees<'a>> {
    let series = &comparison.inputs.series;
    match rebase::without(&comparison.build, dropped) {
        Ok(after) => Ok(RevisedTrees { comparison, after }),
        Err(Collision { patch, path }) => {
            Err(depended_on(&series[dropped[0]], &series[patch], &path))
        }
    }
}

/// The series without the patches at `dropped`. Another one is remade only if one of its files is
/// now different when it is applied.
fn remaining_series(trees: &RevisedTrees<'_>, dropped: &[usize]) -> Result<Vec<SeriesPatch>> {
    let old = &trees.comparison.inputs.series;
    let build = &trees.comparison.build;
    let mut series = Vec::new();
    for index in (0..old.len()).filter(|index| !dropped.contains(index)) {
        let affected = build.applied[index]
            .paths()
            .into_iter()
            .find(|path| trees.before(index).get(*path) != build.before(index).get(*path));
        let Some(path) = affected else {
            series.push(old[index].clone());
            continue;
        };
        if trees.is_empty_patch(index) {
            return Err(depended_on(&old[dropped[0]], &old[index], path));
        }
        series.push(trees.remake(index)?);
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
