//! `upgrade --continue` and `--skip`: settles the patch in conflict, and goes on.

use std::path::PathBuf;

use super::paused_package::{self, VendoredNow, files_are_gone, or_give_up};
use super::resolve::{self, Choices, LISTED_FILES};
use super::run::UpgradeRun;
use super::state::{PausedAt, PausedUpgrade, UpgradePlan};
use super::{Upgraded, git_work};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::rescue::SoleCopy;
use crate::effects::snapshot::{Archives, At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::followers;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::packing::StoredTree;
use crate::engine::select::Selection;
use crate::engine::sharing::Sharing;
use crate::model::layout;
use crate::model::manifest::Manifest;
use crate::model::series::carry::OnDoubt;

/// What becomes of the patch in conflict.
pub(crate) enum Resume<'a> {
    /// It makes the vendored files as they are now, apart from these choices.
    Resolved(Choices<'a>),
    /// It is given up.
    Skipped,
}

pub(crate) struct ResumeOptions<'a> {
    pub(crate) patch: Resume<'a>,
    /// An upgrade that began with `--strict` stays strict without it.
    pub(crate) on_doubt: OnDoubt,
}

pub(crate) fn resume(
    cx: &Context,
    paths: &[PathBuf],
    options: &ResumeOptions<'_>,
) -> Result<Vec<Outcome<Upgraded>>> {
    let selection = Selection::from(paused_package::packages(cx, paths)?);
    Ok(followers::run_leaders_first(
        cx,
        &selection,
        |package, diagnostics| resume_package(cx, package, options, diagnostics),
    ))
}

fn resume_package(
    cx: &Context,
    package: &Package,
    options: &ResumeOptions<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let (guard, files) = paused_package::guard(package)?;
    paused_package::require_in_tree(package, &files)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let paused = PausedUpgrade::open(package, &files)?;
    let inputs = Inputs::load(&snapshot, ConflictedLock::Reconcile)?;
    require_same_inputs(&paused, &inputs)?;
    let packed = inputs.packed_dests(&paused.upgrade.old_base, snapshot.limits());
    let archives = Archives::read(&snapshot, &packed, &|path| inputs.manifest.ignores(path))?;
    let mut now = VendoredNow::read(&snapshot, &paused)?;
    // Git may have brought back an archive that the upgrade had unpacked.
    now.on_disk.retain(|path, _| !archives.has(path.as_str()));
    now.actual.retain(|path, _| !archives.has(path.as_str()));
    if lost_a_dest(&inputs.manifest, &paused.paused_at, &now.actual) {
        return Err(files_are_gone());
    }

    let on_disk_before = tree::from_files(&paused.upgrade.original);
    let committed_before = git_work::in_starting_commit(package, &paused, &now)?;
    let before_upgrade = [on_disk_before, committed_before];
    let PausedUpgrade {
        mut upgrade,
        paused_at,
        ..
    } = paused;
    upgrade.decisions.on_doubt = upgrade.decisions.on_doubt.max(options.on_doubt);
    let sole_copies = match &options.patch {
        Resume::Resolved(choices) => {
            let mut edited = now.actual.clone();
            restore_cleaned_files(&mut edited, &upgrade, &paused_at, diagnostics);
            restore_checked_out_files(&mut edited, &before_upgrade, &paused_at, diagnostics);
            let mut resolution =
                resolve::resolution(package, choices, &paused_at, &edited, diagnostics)?;
            resolve::require_well_formed_choices(&upgrade, &edited, &resolution)?;
            let overruled = overruled_edits(&paused_at, &now, &resolution);
            resolution.extend(paused_at.still_packed.clone());
            upgrade
                .decisions
                .resolved
                .insert(paused_at.index, resolution);
            overruled
        }
        Resume::Skipped => {
            upgrade.decisions.skipped.insert(paused_at.index);
            overruled_edits(&paused_at, &now, &paused_at.tree)
        }
    };
    let mut actual = still_packed(&archives, &upgrade, &paused_at);
    actual.extend(now.actual);
    let run = UpgradeRun {
        snapshot: &snapshot,
        guard: &guard,
        inputs: &inputs,
        sharing: Sharing {
            cx,
            snapshot: &snapshot,
            entries: &inputs.entries,
        },
        stored: StoredTree {
            package,
            loose: now.on_disk,
            archives: &archives,
            actual: &actual,
        },
        old_state: Some(&files),
        sole_copies,
    };
    run.carry(upgrade, diagnostics)
}

/// The files in those of `archives` that the upgrade has not unpacked.
fn still_packed(archives: &Archives, upgrade: &UpgradePlan, paused_at: &PausedAt) -> Tree {
    let is_unpacked = |dest: &TreePath| paused_at.tree.keys().any(|path| path.is_within(dest));
    let mut dests = Vec::from_iter(archives.by_dest.keys());
    dests.retain(|dest| !is_unpacked(dest));
    let mut files = archives.content_like(&upgrade.new_base);
    files.retain(|path, _| dests.iter().any(|dest| path.is_within(dest)));
    files
}

fn require_same_inputs(paused: &PausedUpgrade, inputs: &Inputs) -> Result<()> {
    let now = inputs.hashes();
    let changed = tree::differing(&paused.inputs, &now);
    let Some(path) = changed.first() else {
        return Ok(());
    };
    let (change, hint) = if !paused.inputs.contains_key(path) {
        // To move a pulled patch away would leave its changes behind, as if they were edits.
        let restart = hint!("give up with {}, and start again", Run::UpgradeAbort);
        ("is new", restart)
    } else if now.contains_key(path) {
        ("has changed", or_give_up("put it back as it was"))
    } else {
        ("has gone", or_give_up("put it back"))
    };
    let message = format!("this file {change} since the upgrade stopped");
    Err(Error::new(Code::UpgradeUnfinished, message, hint).at(path))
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

/// Upgrades again the files in `edited` that are just as the disk or the commit had them
/// `before_upgrade`, as `git checkout` leaves them. Recording those would revert upstream's
/// changes, and swallow the later patches.
fn restore_checked_out_files(
    edited: &mut Tree,
    before_upgrade: &[Tree],
    paused_at: &PausedAt,
    diagnostics: &mut Diagnostics,
) {
    let mut paths = tree::differing(&paused_at.tree, edited);
    paths.retain(|path| !paused_at.is_in_conflict(path));
    paths.retain(|path| {
        let mut old_files = before_upgrade.iter().filter_map(|tree| tree.get(path));
        old_files.any(|old| edited.get(path) == Some(old))
    });
    if paths.is_empty() {
        return;
    }
    for path in &paths {
        tree::set(edited, path, paused_at.tree.get(path).cloned());
    }
    let files = wording::list_some(&paths, LISTED_FILES);
    diagnostics.note(format!(
        "these had been reset, so they were upgraded again: {files}"
    ));
}

/// The user's edits that `resolution` lacks, since they then chose a side or gave up the patch.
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
