//! Finds the hand edits that a patch can record.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::require_dests;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::{Cause, Causes, Drift};
use crate::engine::{findings, git_merge};

/// What `patch new` and `patch refresh` do with an edited file that is also out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnOutOfDate {
    Refuse,
    /// `--force`: record the file as it is.
    RecordAnyway,
}

/// Which hand edits the user wants recorded.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    /// Files and folders, from the current folder. Empty means all.
    pub(super) files: &'a [PathBuf],
    pub(super) on_out_of_date: OnOutOfDate,
}

pub(super) struct ChosenEdits {
    pub(super) paths: BTreeSet<TreePath>,
    /// The expected tree with these edits.
    pub(super) tree: Tree,
    /// Those of its files that have a change of the inputs too, which the vendored ones lack.
    pub(super) merged: Tree,
    /// The edited copies of an overlay's files, which the other fields leave out.
    pub(super) for_overlay: Tree,
}

/// The hand edits to record. There has to be one in each path that the user named.
pub(super) fn chosen(
    comparison: &Comparison<'_>,
    drift: &Drift,
    choice: Choice<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<ChosenEdits> {
    let is_in = |path: &TreePath, given: &PathBuf| {
        let named = comparison.package().locate(given);
        named.is_some_and(|named| path::is_within(path.as_str(), &named))
    };
    let mut causes = drift.causes.clone();
    if !choice.files.is_empty() {
        causes.retain(|path, _| choice.files.iter().any(|given| is_in(path, given)));
    }
    let mut paths = recordable(comparison, &causes, choice.on_out_of_date, diagnostics)?;
    for given in choice.files {
        if !paths.iter().any(|path| is_in(path, given)) {
            let message = format!("there is no hand edit to record in `{}`", given.display());
            causes.retain(|path, _| is_in(path, given));
            return Err(Error::invalid(message, no_edit_hint(&causes)));
        }
    }
    let mut for_overlay = comparison.actual.clone();
    for_overlay.retain(|path, _| paths.contains(path) && comparison.overlay_source(path).is_some());
    paths.retain(|path| !for_overlay.contains_key(path));
    let mut merged = drift.merged.clone();
    merged.retain(|path, _| paths.contains(path));
    let mut tree = comparison.with_edits(&paths);
    tree.extend(merged.clone());
    Ok(ChosenEdits {
        paths,
        tree,
        merged,
        for_overlay,
    })
}

/// `causes` are those of the drift that is no hand edit to record.
pub(super) fn no_edit_hint(causes: &Causes) -> Hint {
    if causes.is_empty() {
        return "edit the vendored files first; files that git or the manifest ignores do not count"
            .into();
    }
    hint!(
        "the files are only out of date, as the patches or the manifest have changed; run {}",
        Run::Update,
    )
}

/// The hand edits among `causes`. Refuses those that recording would get wrong.
fn recordable(
    comparison: &Comparison<'_>,
    causes: &Causes,
    on_out_of_date: OnOutOfDate,
    diagnostics: &mut Diagnostics,
) -> Result<BTreeSet<TreePath>> {
    let mut edits = BTreeSet::new();
    let mut missing = BTreeSet::new();
    let mut refusals = Vec::new();
    let absent_dests = comparison.absent_dests();
    for (path, cause) in causes {
        if !cause.has_hand_edit() || !comparison.inputs.manifest.manages(path) {
            continue;
        }
        // A whole dest that is missing was not deleted file by file.
        if absent_dests.iter().any(|dest| path.is_within(dest))
            && !comparison.actual.contains_key(path)
        {
            missing.insert(path.clone());
            continue;
        }
        edits.insert(path.clone());
        if findings::upgrade_marker(comparison, path).is_some() {
            refusals.push(has_markers(comparison, path));
        } else if on_out_of_date == OnOutOfDate::Refuse {
            refusals.extend(
                git_merge::unresolved(comparison, path).or_else(|| match cause {
                    Cause::EditedAndOutOfDate => Some(also_out_of_date(comparison, path)),
                    Cause::EditedOrOutOfDate => Some(maybe_out_of_date(comparison, path)),
                    Cause::HandEdit | Cause::OutOfDate => None,
                }),
            );
        }
    }
    if edits.is_empty() {
        let message = "this dest is missing, and chartpatch does not record that as a patch";
        require_dests(comparison, &missing, message)?;
    }
    diagnostics.refuse(refusals)?;
    comparison.require_content(&edits)?;
    Ok(edits)
}

fn also_out_of_date(comparison: &Comparison<'_>, path: &TreePath) -> Finding {
    let changed = match comparison.overlay_source(path) {
        Some(source) => source.as_str(),
        None => "the patches or the manifest",
    };
    let message = format!(
        "this file was edited by hand, but is also out of date; recording it would undo a change \
         to {changed}"
    );
    let record = findings::record_as_it_is(comparison).path(path);
    let hint = match comparison.pending {
        Pending::Followed => hint!("record it against the locked release with {}", record),
        Pending::None | Pending::Ignored => hint!(
            "undo that change, record the edit, then make the change again; or record the \
             file as it is with {}",
            record,
        ),
    };
    Finding::new(Code::HandEdit, message)
        .at(path)
        .with_hint(hint)
}

fn maybe_out_of_date(comparison: &Comparison<'_>, path: &TreePath) -> Finding {
    let message = match comparison.inputs.overlay.sources.get(path) {
        Some(source) => format!(
            "this file differs from {source}, and there is too little history here to tell which \
             of the two has changed"
        ),
        None => "this file differs in lines that a patch wrote, and there is too little history \
                 here to tell whether the file or the patch has changed"
            .to_owned(),
    };
    let hint = hint!(
        "if the file is right, record it with {}; in a shallow clone, more history may tell",
        findings::record_as_it_is(comparison).path(path),
    );
    Finding::new(Code::HandEdit, message)
        .at(path)
        .with_hint(hint)
}

fn has_markers(comparison: &Comparison<'_>, path: &TreePath) -> Finding {
    let hint = hint!(
        "remove the markers; or see with {} how to put the locked release back",
        Run::Check
    );
    findings::describe_edit(comparison, path, Code::Conflict).with_hint(hint)
}
