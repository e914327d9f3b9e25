//! What one section makes of one file, and the errors for a section that does not fit.

use super::binary::Block;
use super::mismatch::Mismatch;
use super::place::{self, HunkFailure, HunkRefusal, PatchedContent, Placement};
use super::section::{Body, Section};
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, Mode};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;

pub(super) struct ChangedFile {
    /// `None` if the section deletes the file.
    pub(super) entry: Option<Entry>,
    pub(super) placements: Vec<Placement>,
}

/// What `section` makes of `old`, which is `None` for a new file. `path` is for errors.
pub(super) fn file(section: &Section, path: &TreePath, old: Option<&Entry>) -> Result<ChangedFile> {
    let mode = section
        .new_mode
        .or(old.map(Entry::mode))
        .unwrap_or(Mode::File);
    let mut placements = Vec::new();
    let entry = match old {
        Some(old) if !section.reads_content() => old.with_mode(mode),
        Some(Entry::HashOnly(_) | Entry::Unknown { .. }) => Entry::unknown(mode),
        Some(Entry::Known(_)) | None => {
            let patched = content(section, path, old.and_then(Entry::known))?;
            placements = patched.placements;
            Entry::new(patched.bytes, mode)
        }
    };
    let entry = if section.deletes() { None } else { Some(entry) };
    Ok(ChangedFile { entry, placements })
}

/// The content that `section` leaves. For a deletion, that has to be none.
fn content(section: &Section, path: &TreePath, old: Option<&File>) -> Result<PatchedContent> {
    let deletes_by_hash = section.deletes() && section.hunks().is_empty();
    let patched = match &section.body {
        Body::Withheld if !section.deletes() => return Err(data_withheld(section, path)),
        Body::Binary { forward, .. } => PatchedContent {
            bytes: apply_block(section, forward, old).ok_or_else(|| other_file(section, path))?,
            placements: Vec::new(),
        },
        _ if deletes_by_hash && was_made_from(section, old) => PatchedContent::default(),
        _ => apply_text(section, old).map_err(|failure| hunk_failed(section, path, &failure))?,
    };
    if section.deletes() && !patched.bytes.is_empty() {
        let cause = "the patch deletes the file, which has lines that the patch does not list";
        return Err(other_file(section, path).with_cause(cause));
    }
    Ok(patched)
}

/// Whether the `index` line names `old` as the old file. A new file has none to name.
fn was_made_from(section: &Section, old: Option<&File>) -> bool {
    let Some(old) = old else {
        return true;
    };
    let names = section.object_names.as_ref();
    names.is_some_and(|names| names.old_is(old.bytes()))
}

/// Binary data has no context, so the `index` line has to vouch for both sides.
fn apply_block(section: &Section, block: &Block, old: Option<&File>) -> Option<Vec<u8>> {
    let new = block.apply(old.map_or(&[], File::bytes))?;
    if !was_made_from(section, old) {
        return None;
    }
    if !section.deletes() && !section.object_names.as_ref()?.new_is(&new) {
        return None;
    }
    Some(new)
}

fn apply_text(section: &Section, old: Option<&File>) -> Result<PatchedContent, HunkFailure> {
    let old = old.map_or(&[][..], File::bytes);
    let result = place::apply_hunks(old, section.hunks());
    if result.is_err()
        && let Some(hunks) = section.hunks_with_crlf()
        && let Ok(patched) = place::apply_hunks(old, &hunks)
    {
        return Ok(patched);
    }
    result
}

/// The error for a patch that does not fit, on line number `line` of it.
pub(super) fn failed(line: usize, message: String) -> Error {
    let hint = hint!(
        "correct the patch; if a version changed, carry the patches over with {}",
        Run::UpgradePending
    );
    Error::new(Code::PatchFailed, message, hint).on_line(line)
}

pub(super) fn already_applied(line: usize, message: String) -> Error {
    failed(line, message)
        .with_hint("if upstream or an earlier patch has this change, take it out of this patch")
}

fn other_file(section: &Section, path: &TreePath) -> Error {
    let message = format!("`{path}` is not the file that the patch was made from");
    failed(section.line, message)
}

fn data_withheld(section: &Section, path: &TreePath) -> Error {
    let message = format!("the patch says that `{path}` differs, but does not contain the data");
    failed(section.line, message).with_hint(hint!(
        "make it again with `git diff --binary`, or with {}",
        Run::PatchNew
    ))
}

fn hunk_failed(section: &Section, path: &TreePath, failure: &HunkFailure) -> Error {
    let line = section.hunks()[failure.index].line;
    let number = failure.index + 1;
    let does_not_fit = format!("hunk {number} does not fit `{path}`");
    let error = match (failure.refusal, &failure.cause) {
        (HunkRefusal::AlreadyApplied, _) => {
            let message = format!("hunk {number} seems to be already applied to `{path}`");
            already_applied(line, message)
        }
        (HunkRefusal::DoesNotFit, Mismatch::LineEnd { .. }) => {
            let hint = hint!(
                "give the patch's lines the file's line ends, or make the edit in place and \
                 record it with {}",
                Run::PatchNew
            );
            failed(line, does_not_fit).with_hint(hint)
        }
        (HunkRefusal::DoesNotFit, _) => failed(line, does_not_fit),
    };
    error.with_cause(&failure.cause)
}
