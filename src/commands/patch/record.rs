//! `patch new`: records hand edits as the last patch of the series.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Edited, OnOutOfDate, Release, file_name, hand_edits, revise};
use crate::base::error::{Error, Result};
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limits;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Causes;
use crate::engine::inputs::Inputs;
use crate::engine::revision::Revision;
use crate::engine::select;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::patch::{self, Style};
use crate::model::series::{self, SeriesEntry, SeriesPatch};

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
        revise(
            cx,
            &package,
            options.against,
            diagnostics,
            |comparison, causes, diagnostics| {
                let edits = chosen_edits(comparison, causes, options, diagnostics)?;
                let editor = comparison.inputs.editor(comparison.limits())?;
                append(comparison, editor, &options.name, &options.message, &edits)
            },
        )
    });
    Ok(vec![outcome])
}

/// A file or folder on the command line.
struct NamedPath<'a> {
    given: &'a Path,
    /// `None` if it is outside the package.
    in_package: Option<String>,
}

impl NamedPath<'_> {
    fn contains(&self, path: &TreePath) -> bool {
        self.in_package
            .as_ref()
            .is_some_and(|named| path::is_within(path.as_str(), named))
    }
}

/// The hand edits to record. There has to be one, and one in each path that the user named.
fn chosen_edits(
    comparison: &Comparison<'_>,
    causes: &Causes,
    options: &NewPatch,
    diagnostics: &mut Diagnostics,
) -> Result<BTreeSet<TreePath>> {
    let mut named_paths = Vec::new();
    for given in &options.files {
        let in_package = comparison.package().locate(given);
        named_paths.push(NamedPath { given, in_package });
    }
    let mut chosen = causes.clone();
    if !named_paths.is_empty() {
        chosen.retain(|path, _| named_paths.iter().any(|named| named.contains(path)));
    }
    let edits = hand_edits::recordable(comparison, &chosen, options.on_out_of_date, diagnostics)?;

    for named in &named_paths {
        if !edits.iter().any(|path| named.contains(path)) {
            let message = format!(
                "there is no hand edit to record in `{}`",
                named.given.display()
            );
            return Err(Error::invalid(message, no_edit_hint(&chosen, &edits)));
        }
    }
    if edits.is_empty() {
        let message = "there is no hand edit to record";
        return Err(Error::invalid(message, no_edit_hint(&chosen, &edits)));
    }
    Ok(edits)
}

fn no_edit_hint(drift: &Causes, edits: &BTreeSet<TreePath>) -> Hint {
    let has_other_drift = drift.keys().any(|path| !edits.contains(path));
    if has_other_drift {
        return hint!(
            "what differs is only behind a change to the patches or the manifest; run {}",
            Run::Update,
        );
    }
    "edit the vendored files first; files that git or the manifest ignores do not count".into()
}

/// The package with one more patch, which records the vendored files at `edits`. An empty
/// `message` means none. `editor` is used only if the manifest has to list the patch.
pub(crate) fn append(
    comparison: &Comparison<'_>,
    editor: Editor<'_>,
    name: &str,
    message: &str,
    edits: &BTreeSet<TreePath>,
) -> Result<Revision> {
    let inputs = &comparison.inputs;
    let tree = comparison.with_edits(edits);
    let file = file_name::choose(name, inputs)?;
    let diff = patch::diff(comparison.expected(), &tree, &Style::git("", None))?;
    let patch = patch_leading_to(comparison, &tree, file, with_message(message, diff))?;

    let mut manifest = None;
    if needs_listing(inputs, &patch.entry)? {
        manifest = Some(list_last(editor, inputs, &patch.entry)?);
    }
    let mut series = inputs.series.clone();
    series.push(patch);
    Ok(Revision {
        series,
        manifest,
        tree,
        write: BTreeSet::new(),
    })
}

fn with_message(message: &str, diff: Vec<u8>) -> Vec<u8> {
    let message = message.trim();
    if message.is_empty() {
        return diff;
    }
    [message.as_bytes(), b"\n\n", &diff].concat()
}

/// Whether the manifest has to list `new` for it to come last, with just its own options. A series
/// file gets its line when the series is saved.
fn needs_listing(inputs: &Inputs, new: &SeriesEntry) -> Result<bool> {
    if inputs.series_file.is_some() {
        return Ok(false);
    }
    let mut files = inputs.patch_files.clone();
    files.insert(new.file.clone());
    let entries = series::order(&inputs.manifest, &files, None)?;
    Ok(!entries.last().is_some_and(|last| last.is_like(new)))
}

/// The patch in `bytes`, with the options that it needs to turn the expected tree into `tree`.
fn patch_leading_to(
    comparison: &Comparison<'_>,
    tree: &Tree,
    file: TreePath,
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
    let hint = "if the message holds lines of a diff, take them out";
    SeriesPatch::parse(entry, bytes, limits).map_err(|error| error.without_line().with_hint(hint))
}

/// Adds `new` to the manifest's `patches` list. A list that is only started now has to name the
/// existing patches too.
fn list_last(mut editor: Editor<'_>, inputs: &Inputs, new: &SeriesEntry) -> Result<EditedManifest> {
    if inputs.manifest.patches.is_none() && !inputs.series.is_empty() {
        inputs.list_series(&mut editor)?;
    }
    editor.push("patches", &new.list_item())?;
    editor.finish()
}
