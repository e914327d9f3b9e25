//! `patch new`: records hand edits as a new patch.

use std::path::PathBuf;

use super::hand_edits::{self, Choice};
use super::{Edited, OnOutOfDate, Release, file_name, save};
use crate::base::error::{Error, Result};
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::outcome::Outcome;
use crate::base::tree::Tree;
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::WriteMode;
use crate::engine::inputs::Inputs;
use crate::engine::revision::Revision;
use crate::engine::{open, select};
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::patch::{self, Style};
use crate::model::series::build::Build;
use crate::model::series::{self, SeriesEntry, SeriesPatch, carry};

pub(crate) struct NewPatch {
    pub(crate) name: String,
    /// Empty for a patch with no message.
    pub(crate) message: String,
    /// The files and folders whose edits to record, from the current folder. Empty means all.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) on_out_of_date: OnOutOfDate,
    pub(crate) against: Release,
}

/// Records the hand edits of one package in a new patch.
pub(crate) fn record(cx: &Context, options: &NewPatch) -> Result<Vec<Outcome<Edited>>> {
    let package = select::sole_package(cx, &options.files, &At::Disk)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        file_name::require_plain(&options.name)?;
        let policy = options.against.policy();
        let (guard, comparison) = open::open(cx, &package, &WriteMode::Write, policy)?;
        save(&guard, &comparison, diagnostics, |drift, diagnostics| {
            with_new_patch(&comparison, drift, options, diagnostics)
        })
    });
    Ok(vec![outcome])
}

fn with_new_patch(
    comparison: &Comparison<'_>,
    drift: &Drift,
    options: &NewPatch,
    diagnostics: &mut Diagnostics,
) -> Result<Revision> {
    let choice = Choice {
        files: &options.files,
        on_out_of_date: options.on_out_of_date,
    };
    let edits = hand_edits::chosen(comparison, drift, choice, diagnostics)?;
    if edits.paths.is_empty() && !edits.for_overlay.is_empty() {
        diagnostics.note("only an overlay's files were edited, so no patch was written");
        return Ok(Revision::unchanged(comparison).with_overlay_files(edits.for_overlay));
    }
    if edits.paths.is_empty() {
        let message = "there is no hand edit to record";
        return Err(Error::invalid(
            message,
            hand_edits::no_edit_hint(&drift.causes),
        ));
    }
    let editor = comparison.inputs.editor(comparison.limits())?;
    let revision = Revision {
        merged: edits.merged,
        ..append(
            comparison,
            editor,
            &options.name,
            &options.message,
            edits.tree,
        )?
    };
    Ok(revision.with_overlay_files(edits.for_overlay))
}

/// The package with one more patch, which leads from the expected tree to `tree`. An empty
/// `message` means none. `editor` is used only if the manifest has to list the patch.
pub(crate) fn append(
    comparison: &Comparison<'_>,
    editor: Editor<'_>,
    name: &str,
    message: &str,
    tree: Tree,
) -> Result<Revision> {
    let inputs = &comparison.inputs;
    let file = file_name::choose(name, inputs)?;
    let diff = patch::diff(comparison.expected(), &tree, &Style::git("", None))?;
    let patch = patch_leading_to(comparison, &tree, file, with_message(message, diff))?;

    let mut revision = Revision::unchanged(comparison);
    match in_its_place(comparison, &patch, &tree)? {
        Some(series) => revision.series = series,
        None => {
            revision.manifest = Some(list_last(editor, inputs, &patch.entry)?);
            revision.series.push(patch);
        }
    }
    Ok(Revision { tree, ..revision })
}

fn with_message(message: &str, diff: Vec<u8>) -> Vec<u8> {
    let message = message.trim();
    if message.is_empty() {
        return diff;
    }
    [message.as_bytes(), b"\n\n", &diff].concat()
}

/// The series with `new` where the manifest, as it is, would put it, if that gives `tree` with no
/// more fuzz. Branches that each start a list, or add to one, would conflict.
fn in_its_place(
    comparison: &Comparison<'_>,
    new: &SeriesPatch,
    tree: &Tree,
) -> Result<Option<Vec<SeriesPatch>>> {
    let inputs = &comparison.inputs;
    let mut series = inputs.series.clone();
    // A series file gets its line when the series is saved.
    let mut index = series.len();
    if inputs.series_file.is_none() {
        let mut files = inputs.patch_files.clone();
        files.insert(new.file().clone());
        let entries = series::order(&inputs.manifest, &files, None)?;
        let place = entries.iter().position(|entry| entry.is_like(&new.entry));
        match place {
            Some(place) if entries.len() == series.len() + 1 => index = place,
            _ => return Ok(None),
        }
    }
    series.insert(index, new.clone());
    if index == inputs.series.len() {
        return Ok(Some(series));
    }
    let Ok(build) = Build::replay(&inputs.manifest, comparison.build.base.clone(), &series) else {
        return Ok(None);
    };
    let fuzz_before = comparison.build.fuzzy_hunks(&inputs.series).len();
    if build.tree() != tree || build.fuzzy_hunks(&series).len() > fuzz_before {
        return Ok(None);
    }
    let exact = carry::remake(
        new,
        &build.applied[index].sections,
        &inputs.manifest.dests(),
        build.before(index),
        build.after(index),
        comparison.limits(),
    )?;
    if let Some(exact) = exact {
        series[index] = exact;
    }
    Ok(Some(series))
}

/// The patch in `bytes`, with the options that it needs to turn the expected tree into `tree`.
fn patch_leading_to(
    comparison: &Comparison<'_>,
    tree: &Tree,
    file: InputPath,
    bytes: Vec<u8>,
) -> Result<SeriesPatch> {
    let plain = parse(SeriesEntry::plain(file), bytes, comparison.limits())?;
    let dests = comparison.inputs.manifest.dests();
    let applied = patch::apply(&plain.patch, &plain.scope(&dests), comparison.expected());
    if applied.is_ok_and(|applied| applied.tree == *tree) {
        return Ok(plain);
    }
    // A dest that repeats within a path can be misread, and then the manifest has to say that
    // only `a/` and `b/` are to be stripped.
    let mut stripped = plain;
    stripped.entry.strip = Some(1);
    Ok(stripped)
}

fn parse(entry: SeriesEntry, bytes: Vec<u8>, limits: &Limits) -> Result<SeriesPatch> {
    let hint = "if the message contains lines of a diff, take them out";
    SeriesPatch::parse(entry, bytes, limits).map_err(|error| error.without_line().with_hint(hint))
}

/// Adds `new` to the manifest's `patches` list. A list that is only started now has to name the
/// existing patches too.
fn list_last(mut editor: Editor<'_>, inputs: &Inputs, new: &SeriesEntry) -> Result<EditedManifest> {
    if inputs.manifest.patches.is_none() && !inputs.series.is_empty() {
        inputs.list_series(&mut editor)?;
    }
    for item in series::list_items([new]) {
        editor.push("patches", &item)?;
    }
    editor.finish()
}
