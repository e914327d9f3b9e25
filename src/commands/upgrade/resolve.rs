//! Reads the vendored files of a stopped upgrade as the resolution of its conflicts.

use std::path::{Path, PathBuf};

use super::report::choice_hint;
use super::state::{PausedAt, UpgradePlan};
use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{CommandLine, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};
use crate::effects::workspace::Package;
use crate::engine::diagnostics::Diagnostics;
use crate::model::merge::{self, Conflict, ConflictKind, LoneSeparator, MergeSide, Versions};

/// How many files a message names.
pub(super) const LISTED_FILES: usize = 10;

/// The files in which the user takes one side of each conflict.
pub(crate) struct Choices<'a> {
    pub(crate) patched: &'a [PathBuf],
    pub(crate) upstream: &'a [PathBuf],
}

impl Choices<'_> {
    pub(super) const NONE: Choices<'static> = Choices {
        patched: &[],
        upstream: &[],
    };

    fn side_for(&self, package: &Package, path: &TreePath) -> Result<Option<MergeSide>> {
        let is_among = |given: &[PathBuf]| given.iter().any(|given| names(package, given, path));
        match (is_among(self.patched), is_among(self.upstream)) {
            (true, false) => Ok(Some(MergeSide::Ours)),
            (false, true) => Ok(Some(MergeSide::Theirs)),
            (false, false) => Ok(None),
            (true, true) => {
                let message = "both sides were chosen for this file";
                Err(Error::invalid(message, "choose one, or edit the file").at(path))
            }
        }
    }

    /// Fails if a file is named that is not in conflict.
    fn require_needed(&self, package: &Package, paused_at: &PausedAt) -> Result<()> {
        let in_conflict = paused_at.paths_in_conflict();
        for given in self.patched.iter().chain(self.upstream) {
            if !in_conflict.iter().any(|path| names(package, given, path)) {
                let message = format!("there is no choice to make for `{}`", given.display());
                let files = wording::list_some(&in_conflict, LISTED_FILES);
                return Err(Error::invalid(message, format!("in conflict: {files}")));
            }
        }
        Ok(())
    }
}

/// Whether `given` means `path`. It may start at the package or at the current folder.
fn names(package: &Package, given: &Path, path: &TreePath) -> bool {
    given.to_str() == Some(path.as_str()) || package.locate(given).as_deref() == Some(path.as_str())
}

/// The tree after the patch in conflict: the vendored files, with the sides that the user chose.
/// Refuses while a conflict is open.
pub(super) fn resolution(
    package: &Package,
    choices: &Choices<'_>,
    paused_at: &PausedAt,
    actual: &Tree,
    diagnostics: &mut Diagnostics,
) -> Result<Tree> {
    choices.require_needed(package, paused_at)?;
    require_settled(package, choices, paused_at, actual, diagnostics)?;
    let mut resolution = actual.clone();
    for path in paused_at.paths_in_conflict() {
        if let Some(side) = choices.side_for(package, path)?
            && let Some(conflict) = paused_at.main_conflict(path)
        {
            let file = take_side(side, conflict, paused_at, actual)?;
            tree::set(&mut resolution, path, file);
        }
    }
    let other_edits = other_edits(paused_at, actual);
    if !other_edits.is_empty() {
        let files = wording::list_some(&other_edits, LISTED_FILES);
        diagnostics.note(format!(
            "not in conflict, but edited, and so taken into the patch: {files}"
        ));
    }
    Ok(resolution)
}

/// Refuses a choice that makes a file malformed, as when a block's `end` lies outside the markers.
pub(super) fn require_well_formed_choices(
    upgrade: &UpgradePlan,
    edited: &Tree,
    resolution: &Tree,
) -> Result<()> {
    let sides = Versions {
        base: &upgrade.old_base,
        ours: &tree::from_files(&upgrade.original),
        theirs: &upgrade.new_base,
    };
    let chosen = tree::differing(edited, resolution);
    for fault in merge::malformed(sides, resolution) {
        if chosen.contains(&fault.path) {
            let message = format!("nothing was written, because with that side {}", fault.why);
            let hint = hint!("edit the file instead, then run {}", Run::UpgradeContinue);
            return Err(Error::new(Code::Conflict, message, hint).at(fault.path));
        }
    }
    Ok(())
}

/// The file of `conflict` with one side of each of its conflicts. What has merged stays, and so
/// does what the user has resolved, unless that has left no whole set of markers to choose in.
fn take_side(
    side: MergeSide,
    conflict: &Conflict,
    paused_at: &PausedAt,
    actual: &Tree,
) -> Result<Option<Entry>> {
    let path = &conflict.path;
    if conflict.kind == ConflictKind::Unmarked && side == MergeSide::Ours {
        let message = "this file has no markers, so there is no patched side to take";
        let hint = hint!("correct it if needed, then run {}", Run::UpgradeContinue);
        return Err(Error::invalid(message, hint).at(path));
    }
    if conflict.kind != ConflictKind::Lines {
        return Ok(side
            .of(&conflict.choices.ours, &conflict.choices.theirs)
            .clone());
    }
    for tree in [actual, &paused_at.tree] {
        if let Some(file) = tree.get(path).and_then(Entry::known)
            && let Some(versions) = merge::unmarked_versions(file.bytes(), conflict.marker_length)
            && versions.ours != file.bytes()
        {
            let bytes = side.of(versions.ours, versions.theirs);
            return Ok(Some(Entry::new(bytes, file.mode)));
        }
    }
    let message = "the sides of this file's conflicts cannot be told apart";
    Err(Error::invalid(
        message,
        "edit the file, and continue without a choice for it",
    )
    .at(path))
}

/// Refuses while a conflict is open that `choices` do not settle.
pub(super) fn require_settled(
    package: &Package,
    choices: &Choices<'_>,
    paused_at: &PausedAt,
    actual: &Tree,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let mut unresolved = Vec::new();
    let mut chosen = CommandLine::from(Run::UpgradeContinue);
    let mut unchosen = Vec::new();
    for path in paused_at.paths_in_conflict() {
        if let Some(side) = choices.side_for(package, path)? {
            chosen = chosen
                .arg(side.of("--use-patched", "--use-upstream"))
                .path(path);
        } else if let Some(conflict) = paused_at.main_conflict(path)
            && let Some(finding) = still_open(conflict, paused_at, actual)
        {
            match conflict.kind {
                ConflictKind::Whole => unchosen.push((path, finding)),
                ConflictKind::Lines | ConflictKind::Unmarked => unresolved.push(finding),
            }
        }
    }
    unresolved.extend(with_choice_hint(chosen, unchosen));
    for path in other_edits(paused_at, actual) {
        unresolved.extend(copied_marker(&path, paused_at, actual));
    }
    diagnostics.refuse(unresolved)
}

/// The files that were not in conflict, and have been edited since the stop.
fn other_edits(paused_at: &PausedAt, actual: &Tree) -> Vec<TreePath> {
    let edited = tree::differing(&paused_at.tree, actual).into_iter();
    edited
        .filter(|path| !paused_at.is_in_conflict(path))
        .collect()
}

/// The findings for the files that still need a choice, with the hint that makes them all.
pub(super) fn with_choice_hint(
    chosen: CommandLine,
    unchosen: Vec<(&TreePath, Finding)>,
) -> Vec<Finding> {
    let (paths, findings): (Vec<_>, Vec<_>) = unchosen.into_iter().unzip();
    let hint = choice_hint(chosen, &paths);
    let findings = findings.into_iter();
    findings
        .map(|finding| finding.with_hint(hint.clone()))
        .collect()
}

pub(super) fn still_open(
    conflict: &Conflict,
    paused_at: &PausedAt,
    actual: &Tree,
) -> Option<Finding> {
    match conflict.kind {
        ConflictKind::Whole => missing_choice(conflict, paused_at, actual),
        ConflictKind::Lines => remaining_marker(conflict, paused_at, actual),
        ConflictKind::Unmarked => None,
    }
}

fn missing_choice(conflict: &Conflict, paused_at: &PausedAt, actual: &Tree) -> Option<Finding> {
    let path = &conflict.path;
    if actual.get(path) != paused_at.tree.get(path) {
        return None;
    }
    let message = format!("this file still needs a choice: {}", conflict.why);
    Some(Finding::new(Code::Conflict, message).at(path))
}

fn remaining_marker(conflict: &Conflict, paused_at: &PausedAt, actual: &Tree) -> Option<Finding> {
    let path = &conflict.path;
    let as_left = paused_at.tree.get(path)?.known();
    // Each conflict brings one rule. Any more are the file's own text, and no sign of a conflict.
    let conflicts_here = paused_at
        .conflicts
        .iter()
        .filter(|other| other.path == *path && other.kind == ConflictKind::Lines)
        .count();
    let sides_have_rule = as_left
        .is_some_and(|file| count_rules(file.bytes(), conflict.marker_length) > conflicts_here);
    let lone_rule = if sides_have_rule {
        LoneSeparator::Text
    } else {
        LoneSeparator::Marker
    };
    let file = actual.get(path)?.known()?;
    let line = merge::marker_line(file.bytes(), conflict.marker_length, lone_rule)?;
    let hint = hint!("finish the edit, then run {} again", Run::UpgradeContinue);
    let finding = Finding::new(Code::Conflict, "a conflict marker is still here");
    Some(finding.at(path).on_line(line).with_hint(hint))
}

/// How many lines look like the `=======` between the sides of a conflict.
fn count_rules(bytes: &[u8], marker_length: usize) -> usize {
    let rule = "=".repeat(marker_length);
    text::lines(bytes)
        .into_iter()
        .filter(|line| text::chomp(line) == rule.as_bytes())
        .count()
}

/// An editor's or a merge tool's backup of a file in conflict must not become part of the patch.
fn copied_marker(path: &TreePath, paused_at: &PausedAt, actual: &Tree) -> Option<Finding> {
    let line = marker_in(actual, path, &paused_at.conflicts)?;
    if marker_in(&paused_at.tree, path, &paused_at.conflicts).is_some() {
        return None;
    }
    let message = "this file was not in conflict, and now has a conflict marker";
    let hint = hint!(
        "if it is a backup, delete it; then run {} again",
        Run::UpgradeContinue
    );
    Some(
        Finding::new(Code::Conflict, message)
            .at(path)
            .on_line(line)
            .with_hint(hint),
    )
}

/// The line at which the file `path` has a marker like those of `conflicts`.
fn marker_in(tree: &Tree, path: &TreePath, conflicts: &[Conflict]) -> Option<usize> {
    let bytes = tree.get(path)?.known()?.bytes();
    // In a file that was not in conflict, a rule by itself proves nothing.
    conflicts
        .iter()
        .filter(|conflict| conflict.kind == ConflictKind::Lines)
        .find_map(|conflict| merge::marker_line(bytes, conflict.marker_length, LoneSeparator::Text))
}
