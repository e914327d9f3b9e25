//! Findings about hand edits, and the refusal to overwrite them.

use std::collections::BTreeSet;

use super::remedies::{Remedies, discard_command, record_command, upgrade_marker};
use crate::base::error::Result;
use crate::base::file::{Entry, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Causes, Drift, DriftJudge};
use crate::engine::git_merge;
use crate::engine::upstream::Upstream;
use crate::model::{layout, patch};

/// How many lines of a difference a finding shows.
const EXCERPT_LINES: usize = 20;

/// The codes that [`drift_code`] gives.
pub(crate) const DRIFT_CODES: [Code; 4] = [Code::Modified, Code::Extra, Code::Missing, Code::Mode];

/// The kind of drift between two files that differ.
pub(crate) fn drift_code(expected: Option<&Entry>, found: Option<&Entry>) -> Code {
    let Some(expected) = expected else {
        return Code::Extra;
    };
    let Some(found) = found else {
        return Code::Missing;
    };
    let has_link = expected.mode() == Mode::Symlink || found.mode() == Mode::Symlink;
    if expected.same_content(found) && !has_link {
        Code::Mode
    } else {
        Code::Modified
    }
}

/// Adds the first lines of the difference, and points at the first of them.
pub(crate) fn with_excerpt(
    mut finding: Finding,
    expected: Option<&Entry>,
    found: Option<&Entry>,
) -> Finding {
    if found.is_some()
        && let Some(excerpt) = patch::excerpt(expected, found, EXCERPT_LINES)
    {
        finding.diff = Some(excerpt.diff);
        finding.line = Some(excerpt.first_changed_line);
    }
    finding
}

/// A finding about the hand edit at `path` in the vendored tree, with the start of its difference.
pub(crate) fn describe_edit(comparison: &Comparison<'_>, path: &TreePath, code: Code) -> Finding {
    if let Some(line) = upgrade_marker(comparison, path) {
        let message = match comparison.snapshot.at {
            At::Disk => "this file has conflict markers from an upgrade that cannot be continued",
            // The upgrade may still be waiting in the working tree.
            At::Index | At::Commit(_) => "this file has conflict markers from an upgrade",
        };
        return Finding::new(code, message).at(path).on_line(line);
    }
    if let Some(unresolved) = git_merge::unresolved(comparison, path) {
        return Finding { code, ..unresolved };
    }
    describe(
        comparison,
        "this file",
        path,
        comparison.actual.get(path),
        code,
    )
}

fn describe(
    comparison: &Comparison<'_>,
    subject: &str,
    path: &TreePath,
    found: Option<&Entry>,
    code: Code,
) -> Finding {
    let expected = comparison.expected().get(path);
    let verb = match (expected, found) {
        (None, _) if !comparison.inputs.last_written.has(path) => "added".to_owned(),
        (_, None) => "deleted".to_owned(),
        (Some(expected), Some(found)) if expected.same_content(found) => {
            format!("made {}", found.mode().describe())
        }
        _ => "edited".to_owned(),
    };
    let message = format!("{subject} was {verb} by hand, and the change is in no patch");
    with_excerpt(Finding::new(code, message).at(path), expected, found)
}

/// A refusal for each hand edit that writing the expected tree would discard. An archive of one
/// of the `arriving` releases, as a bot leaves it, has none.
pub(crate) fn endangered_edits(
    comparison: &Comparison<'_>,
    arriving: &[&Upstream],
) -> Result<Vec<Finding>> {
    let dests = comparison.inputs.all_dests();
    let absent = comparison.absent_dests();
    let mut present: BTreeSet<&TreePath> = dests.difference(&absent).collect();
    for upstream in arriving.iter().filter(|it| comparison.has_archive_of(it)) {
        present.remove(&upstream.locked.layout.dest);
    }
    let actual = &comparison.actual;
    let edits = hand_edits(comparison, actual, &present, At::Disk);
    let remedies = Remedies::new(comparison, &edits);
    let mut findings = Vec::new();
    for (path, cause) in &edits {
        let hint = remedies.for_hand_edit(path, *cause);
        findings.push(describe_edit(comparison, path, Code::HandEdit).with_hint(hint));
    }
    if !absent.is_empty() && comparison.package().repo().is_some() {
        findings.extend(edits_in_index(comparison, &absent)?);
    }
    Ok(findings)
}

/// A refusal for each hand edit that writing `paths` would discard.
pub(crate) fn overwritten_edits(
    comparison: &Comparison<'_>,
    drift: &Drift,
    paths: &BTreeSet<TreePath>,
) -> Vec<Finding> {
    let mut refusals = Vec::new();
    for path in paths {
        let is_edited = drift
            .causes
            .get(path)
            .is_some_and(|cause| cause.has_hand_edit());
        // Outside `--chart` the causes are not worked out, so any difference may be a hand edit.
        let may_be_edited = !comparison.in_focus(path)
            && comparison.actual.get(path) != comparison.expected().get(path);
        if is_edited || may_be_edited {
            let hint = hint!(
                "record it first with {}, or discard it by adding `--force`",
                record_command(comparison),
            );
            refusals.push(describe_edit(comparison, path, Code::HandEdit).with_hint(hint));
        }
    }
    refusals
}

/// The hand edits that git's index has in dests that are `absent` from the disk. A leftover
/// `rm -rf charts` in a Makefile must not be a way around the refusal.
fn edits_in_index(
    comparison: &Comparison<'_>,
    absent: &BTreeSet<TreePath>,
) -> Result<Vec<Finding>> {
    let index = Snapshot::new(comparison.package(), At::Index)?;
    let staged = comparison
        .inputs
        .read_vendored(&index, comparison.expected())?;
    let staged = staged.as_git_sees_it(&index, comparison.expected(), &[])?;
    let dests = comparison.inputs.all_dests();
    let only_in_index = staged
        .keys()
        .filter_map(|path| layout::owner(&dests, path))
        .filter(|dest| absent.contains(*dest))
        .collect();
    let mut findings = Vec::new();
    for (path, _) in hand_edits(comparison, &staged, &only_in_index, At::Index) {
        let dest = layout::owner(&dests, &path).unwrap_or(&path);
        let hint = hint!(
            "bring it back with {} and keep it with {}, or discard it with {}",
            Run::Git
                .arg("restore")
                .path(comparison.inputs.pathspec(dest)),
            record_command(comparison),
            discard_command(comparison),
        );
        let subject = "this file in git's index";
        findings.push(
            describe(
                comparison,
                subject,
                &path,
                staged.get(&path),
                Code::HandEdit,
            )
            .with_hint(hint),
        );
    }
    Ok(findings)
}

/// The paths in `within` at which `files`, which come from `source`, have a hand edit.
fn hand_edits(
    comparison: &Comparison<'_>,
    files: &Tree,
    within: &BTreeSet<&TreePath>,
    source: At,
) -> Causes {
    let dests = comparison.inputs.all_dests();
    let mut paths = tree::differing(comparison.expected(), files);
    paths.retain(|path| comparison.in_focus(path));
    paths.retain(|path| layout::owner(&dests, path).is_some_and(|dest| within.contains(dest)));
    // Without a lock, a file that is not there has simply not been written yet.
    paths.retain(|path| files.contains_key(path) || comparison.inputs.was_vendored());
    if paths.is_empty() {
        return Causes::new();
    }
    let mut judge = DriftJudge::new(comparison, files, comparison.cx.fetch_mode());
    if source == At::Index {
        judge = judge.with_index();
    }
    let mut causes = judge.explain(paths).causes;
    causes.retain(|_, cause| cause.has_hand_edit());
    causes
}
