//! Finds the hand edits that a patch can record.

use std::collections::BTreeSet;

use super::require_dests;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::engine::comparison::{Comparison, Pending};
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Causes;
use crate::engine::findings;

/// What `patch new` and `patch refresh` do with an edited file that is also out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnOutOfDate {
    Refuse,
    /// `--force`: record the file as it is.
    RecordAnyway,
}

/// The hand edits among `causes`. Refuses those that recording would get wrong.
pub(super) fn recordable(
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
        } else if cause.is_out_of_date() && on_out_of_date == OnOutOfDate::Refuse {
            refusals.push(also_out_of_date(comparison, path));
        }
    }
    if edits.is_empty() {
        let message = "this dest is missing, and a patch that deletes all its files is surely not \
                       meant";
        require_dests(comparison, &missing, message)?;
    }
    diagnostics.refuse(refusals)?;
    comparison.require_content(&edits)?;
    Ok(edits)
}

fn also_out_of_date(comparison: &Comparison<'_>, path: &TreePath) -> Finding {
    let message = "this file was edited by hand, but is also behind a change to the patches or \
                   the manifest, which recording it would undo";
    let record = findings::record_as_it_is(comparison).path(path);
    let hint = match comparison.pending {
        Pending::Followed => hint!("record it against the locked release with {}", record),
        Pending::None | Pending::Ignored => hint!(
            "take that change back, record the edit, then make the change again; or record the \
             file as it is with {}",
            record,
        ),
    };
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
