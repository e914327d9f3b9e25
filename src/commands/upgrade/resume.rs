//! `upgrade --continue`: takes the vendored files as the resolution of the conflicts, and goes on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Upgraded;
use super::paused_package::{self, VendoredNow};
use super::run::{UpgradeRun, choice_hint};
use super::state::{PausedAt, PausedUpgrade, UpgradePlan};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};
use crate::effects::rescue::SoleCopy;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::paused::{self, Presence};
use crate::engine::sharing::Sharing;
use crate::model::layout;
use crate::model::manifest::Manifest;
use crate::model::merge::{self, Conflict, ConflictKind, LoneSeparator};

/// How many files a note names.
const LISTED_FILES: usize = 10;

/// The files for which the user takes one side whole.
pub(crate) struct Choices<'a> {
    pub(crate) patched: &'a [PathBuf],
    pub(crate) upstream: &'a [PathBuf],
}

pub(crate) fn resume(
    cx: &Context,
    paths: &[PathBuf],
    choices: &Choices<'_>,
) -> Result<Vec<Outcome<Upgraded>>> {
    let packages = paused_package::packages(cx, paths)?;
    Ok(cx.run_packages(&packages, |package, diagnostics| {
        resume_package(cx, package, choices, diagnostics)
    }))
}

fn resume_package(
    cx: &Context,
    package: &Package,
    choices: &Choices<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let (guard, files) = paused_package::guard(package)?;
    match files.presence(package)? {
        Presence::InTree => {}
        Presence::Gone => return Err(files_are_gone()),
        Presence::OnOtherBranch(branch) => return Err(paused::on_other_branch(&branch)),
    }
    let snapshot = Snapshot::new(package, At::Disk)?;
    let paused = PausedUpgrade::open(package, &files)?;
    let inputs = Inputs::load(&snapshot, ConflictedLock::Reconcile)?;
    require_same_inputs(&paused, &inputs)?;
    let now = VendoredNow::read(&snapshot, &paused)?;
    if lost_a_dest(&inputs.manifest, &paused.paused_at, &now.actual) {
        return Err(files_are_gone());
    }

    let PausedUpgrade {
        mut upgrade,
        paused_at,
        ..
    } = paused;
    require_choices_needed(package, choices, &paused_at)?;
    let mut edited = now.actual.clone();
    restore_cleaned_files(&mut edited, &upgrade, &paused_at, diagnostics);
    restore_checked_out_files(&mut edited, &upgrade, &paused_at, diagnostics);
    let resolution = resolve(package, choices, &paused_at, &edited, diagnostics)?;
    let sole_copies = overruled_edits(&paused_at, &now, &resolution);
    upgrade.resolved.insert(paused_at.index, resolution);
    let run = UpgradeRun {
        snapshot: &snapshot,
        guard: &guard,
        inputs: &inputs,
        sharing: Sharing {
            cx,
            snapshot: &snapshot,
            entries: &inputs.entries,
        },
        on_disk: &now.on_disk,
        actual: &now.actual,
        old_state: Some(&files),
        sole_copies,
    };
    run.carry(upgrade, diagnostics)
}

fn or_give_up(remedy: &str) -> Hint {
    hint!(
        "{}; or give up with {}, and start again",
        remedy,
        Run::UpgradeAbort
    )
}

fn require_same_inputs(paused: &PausedUpgrade, inputs: &Inputs) -> Result<()> {
    let changed = tree::differing(&paused.inputs, &inputs.hashes());
    let Some(path) = changed.first() else {
        return Ok(());
    };
    let message = "this file has changed since the upgrade stopped";
    let hint = or_give_up("put it back as it was");
    Err(Error::new(Code::UpgradeUnfinished, message, hint).at(path))
}

fn files_are_gone() -> Error {
    let message = "the files that the upgrade wrote are gone";
    Error::new(
        Code::UpgradeUnfinished,
        message,
        or_give_up("if they were stashed, bring them back"),
    )
}

/// Puts the files that the upgrade added back into `edited`, if they have all vanished. Git does
/// not track them yet, so that is the work of `git clean`, and no edit for the patch to record.
fn restore_cleaned_files(
    edited: &mut Tree,
    upgrade: &UpgradePlan,
    paused_at: &PausedAt,
    diagnostics: &mut Diagnostics,
) {
    let mut added = paused_at.tree.clone();
    added.retain(|path, _| !upgrade.original.contains_key(path) && !paused_at.is_in_conflict(path));
    if !added.is_empty() && added.keys().all(|path| !edited.contains_key(path)) {
        let files = wording::list_some(added.keys(), LISTED_FILES);
        diagnostics.note(format!(
            "the files that the upgrade added were gone, and are back: {files}"
        ));
        edited.append(&mut added);
    }
}

/// Upgrades again the files in `edited` that are just as before the upgrade, as `git checkout`
/// leaves them. Recording those would revert upstream's changes, and swallow the later patches.
fn restore_checked_out_files(
    edited: &mut Tree,
    upgrade: &UpgradePlan,
    paused_at: &PausedAt,
    diagnostics: &mut Diagnostics,
) {
    let original = tree::from_files(&upgrade.original);
    let mut paths = tree::differing(&paused_at.tree, edited);
    paths.retain(|path| !paused_at.is_in_conflict(path));
    paths.retain(|path| original.contains_key(path) && original.get(path) == edited.get(path));
    if paths.is_empty() {
        return;
    }
    for path in &paths {
        tree::set(edited, path, paused_at.tree.get(path).cloned());
    }
    let files = wording::list_some(&paths, LISTED_FILES);
    diagnostics.note(format!(
        "back at the old release, and so upgraded again: {files}"
    ));
}

/// The user's edits to files for which they then chose one side whole.
fn overruled_edits(paused_at: &PausedAt, now: &VendoredNow, resolution: &Tree) -> Vec<SoleCopy> {
    let mut copies = Vec::new();
    for path in tree::differing(&now.actual, resolution) {
        if now.actual.get(&path) != paused_at.tree.get(&path)
            && let Some(file) = now.on_disk.get(&path)
        {
            copies.push(SoleCopy {
                file: file.clone(),
                path,
            });
        }
    }
    copies
}

/// Whether a dest has lost all its files. Deleting a dest's only file may be a resolution.
fn lost_a_dest(manifest: &Manifest, paused_at: &PausedAt, actual: &Tree) -> bool {
    manifest.dest_paths().any(|dest| {
        count_files(manifest, dest, &paused_at.tree) > 1 && count_files(manifest, dest, actual) == 0
    })
}

/// How many files of `tree` belong to `dest`, and not to a dest inside it.
fn count_files(manifest: &Manifest, dest: &TreePath, tree: &Tree) -> usize {
    tree.keys()
        .filter(|path| layout::owner(manifest.dest_paths(), path) == Some(dest))
        .count()
}

/// Fails if `choices` names a file that is not in conflict as a whole.
fn require_choices_needed(
    package: &Package,
    choices: &Choices<'_>,
    paused_at: &PausedAt,
) -> Result<()> {
    for given in choices.patched.iter().chain(choices.upstream) {
        let is_needed = paused_at.conflicts.iter().any(|conflict| {
            conflict.kind == ConflictKind::Whole && names(package, given, &conflict.path)
        });
        if !is_needed {
            let message = format!("there is no choice to make for `{}`", given.display());
            let hint = "only a deleted or binary file in conflict needs one; edit the others";
            return Err(Error::invalid(message, hint));
        }
    }
    Ok(())
}

/// Whether `given` means `path`. It may start at the package or at the current folder.
fn names(package: &Package, given: &Path, path: &TreePath) -> bool {
    given.to_str() == Some(path.as_str()) || package.locate(given).as_deref() == Some(path.as_str())
}

/// The tree after the patch in conflict: the vendored files, with the sides that the user chose.
/// Refuses while a conflict is open.
fn resolve(
    package: &Package,
    choices: &Choices<'_>,
    paused_at: &PausedAt,
    actual: &Tree,
    diagnostics: &mut Diagnostics,
) -> Result<Tree> {
    let mut resolution = actual.clone();
    let mut unresolved = Vec::new();
    let mut reported = BTreeSet::new();
    let mut chosen = CommandLine::from(Run::UpgradeContinue);
    let mut unchosen = Vec::new();
    for conflict in &paused_at.conflicts {
        let path = &conflict.path;
        if choices
            .patched
            .iter()
            .any(|given| names(package, given, path))
        {
            tree::set(&mut resolution, path, conflict.choices.ours.clone());
            chosen = chosen.arg("--use-patched").path(path);
        } else if choices
            .upstream
            .iter()
            .any(|given| names(package, given, path))
        {
            tree::set(&mut resolution, path, conflict.choices.theirs.clone());
            chosen = chosen.arg("--use-upstream").path(path);
        } else if !reported.contains(path)
            && let Some(finding) = still_open(conflict, paused_at, actual)
        {
            reported.insert(path);
            match conflict.kind {
                ConflictKind::Whole => unchosen.push((path, finding)),
                ConflictKind::Lines => unresolved.push(finding),
            }
        }
    }
    unresolved.extend(with_choice_hint(chosen, unchosen));

    let mut other_edits = tree::differing(&paused_at.tree, actual);
    other_edits.retain(|path| !paused_at.is_in_conflict(path));
    unresolved.extend(
        other_edits
            .iter()
            .filter_map(|path| copied_marker(path, paused_at, actual)),
    );
    diagnostics.refuse(unresolved)?;
    if !other_edits.is_empty() {
        let files = wording::list_some(&other_edits, LISTED_FILES);
        diagnostics.note(format!(
            "not in conflict, but edited, and so taken into the patch: {files}"
        ));
    }
    Ok(resolution)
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
        .filter(|other| other.path == *path)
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
