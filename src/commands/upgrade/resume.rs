//! `upgrade --continue` and `upgrade --abort`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::state::{self, PausedUpgrade};
use super::{UpgradeRun, Upgraded, choice_hint};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};
use crate::effects::snapshot::{At, Snapshot, Vendored};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::{Context, Diagnostics, write};
use crate::model::layout;
use crate::model::manifest::Manifest;
use crate::model::merge::{self, Conflict, ConflictKind};

/// The files for which the user takes one side whole.
pub(crate) struct Choices<'a> {
    pub(crate) patched: &'a [PathBuf],
    pub(crate) upstream: &'a [PathBuf],
}

impl Context {
    /// Those of `packages` in which an upgrade is waiting. It is an error if there are none.
    pub(crate) fn with_stopped_upgrade(&self, mut packages: Vec<Package>) -> Result<Vec<Package>> {
        // A killed command may have left the state half-written, which only a writer can find out.
        packages.retain(|package| {
            PackageGuard::for_reading(package).map_or(true, |guard| !guard.states().is_empty())
        });
        if packages.is_empty() {
            Err(none_waiting())
        } else {
            Ok(packages)
        }
    }
}

fn none_waiting() -> Error {
    Error::invalid(
        "no upgrade is waiting here",
        hint!("start one with {}", Run::Upgrade),
    )
}

/// The vendored files now. The manifest is the upgrade's own, as the user's may have been changed.
fn read(snapshot: &Snapshot, state: &PausedUpgrade) -> Result<(Tree, tree::Files)> {
    let (upgrade, manifest) = (
        &state.upgrade,
        Manifest::parse(&state.upgrade.manifest, snapshot.limits())?,
    );
    let mut dests: BTreeSet<TreePath> = manifest
        .charts
        .iter()
        .map(|chart| chart.layout.dest.clone())
        .collect();
    dests.extend(
        upgrade
            .original
            .keys()
            .filter(|path| !manifest.manages(path))
            .cloned(),
    );
    let is_ours =
        |path: &TreePath| state.stop.tree.contains_key(path) || upgrade.original.contains_key(path);
    let vendored = Vendored::read(
        snapshot,
        &dests,
        &|path| manifest.ignores(path) || state.inputs.contains_key(path),
        &is_ours,
    )?;
    Ok((
        vendored.view(snapshot, &state.stop.tree, &[])?,
        vendored.on_disk,
    ))
}

pub(crate) fn resume(
    package: &Package,
    choices: &Choices<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let guard = PackageGuard::for_writing(package)?;
    let stored = Some(state::stored_files(package, &guard)?)
        .filter(|files| !files.is_empty())
        .ok_or_else(none_waiting)?;
    state::foreign_branch(package, &stored)?
        .map_or(Ok(()), |branch| Err(state::elsewhere(&branch)))?;
    let (snapshot, mut state) = (
        Snapshot::new(package, At::Disk)?,
        PausedUpgrade::open(package, &stored)?,
    );
    let inputs = Inputs::load(&snapshot, Conflicted::Reconcile)?;
    let give_up = hint!("or give up with {}, and start again", Run::UpgradeAbort);
    if let Some(path) = tree::differing(&state.inputs, &state::fingerprint(&inputs)).first() {
        return Err(Error::new(
            Code::UpgradeUnfinished,
            "this file has changed since the upgrade stopped",
            format!("put it back as it was; {give_up}"),
        )
        .at(path));
    }
    let ((actual, on_disk), stop) = (read(&snapshot, &state)?, &state.stop);
    let mut moved = tree::differing(&state.upgrade.original, &stop.tree);
    moved.retain(|path| !stop.conflicts.iter().any(|conflict| conflict.path == *path));
    let dests: Vec<_> = inputs
        .manifest
        .charts
        .iter()
        .map(|chart| &chart.layout.dest)
        .collect();
    let is_gone = |dest: &&TreePath| {
        let holds = |files: &Tree| {
            files
                .keys()
                .filter(|path| layout::owner(dests.iter().copied(), path) == Some(dest))
                .count()
        };
        holds(&stop.tree) > 1 && holds(&actual) == 0
    };
    if !moved.is_empty()
        && moved.iter().all(|path| {
            on_disk.get(path).cloned().map(Into::into).as_ref() == state.upgrade.original.get(path)
        })
        || dests.iter().any(is_gone)
    {
        return Err(Error::new(
            Code::UpgradeUnfinished,
            "the files that the upgrade wrote are gone",
            format!("if they were stashed, bring them back; {give_up}"),
        ));
    }

    let mut resolution = actual.clone();
    let is_named = |files: &[PathBuf], path: &TreePath| {
        files.iter().any(|file| {
            file.to_str() == Some(path.as_str())
                || package.locate(file).as_deref() == Some(path.as_str())
        })
    };
    let whole: Vec<_> = stop
        .conflicts
        .iter()
        .filter(|conflict| conflict.kind == ConflictKind::Whole)
        .collect();
    if let Some(file) = choices.patched.iter().chain(choices.upstream).find(|file| {
        !whole
            .iter()
            .any(|conflict| is_named(std::slice::from_ref(file), &conflict.path))
    }) {
        return Err(Error::invalid(
            format!("there is no choice to make for `{}`", file.display()),
            "only a deleted or binary file in conflict needs one; edit the others",
        ));
    }
    let mut unresolved = Vec::new();
    for conflict in &stop.conflicts {
        let path = &conflict.path;
        match [choices.patched, choices.upstream]
            .iter()
            .position(|files| is_named(files, path))
        {
            Some(side) => tree::set(&mut resolution, path, conflict.choices[side].clone()),
            None if unresolved
                .iter()
                .any(|finding: &Finding| finding.path() == Some(path.as_str())) => {}
            None => unresolved.extend(still_open(conflict, stop, &actual)),
        }
    }
    let others: Vec<_> = tree::differing(&stop.tree, &actual)
        .into_iter()
        .filter(|path| !stop.conflicts.iter().any(|conflict| conflict.path == *path))
        .collect();
    unresolved.extend(
        others
            .iter()
            .filter_map(|path| copied_markers(path, stop, &actual)),
    );
    diagnostics.refuse(unresolved)?;
    if !others.is_empty() {
        diagnostics.note(format!(
            "not in conflict, but edited, and so taken into the patch: {}",
            wording::list_some(&others, 10)
        ));
    }
    state.upgrade.resolved.insert(state.stop.index, resolution);
    UpgradeRun {
        snapshot: &snapshot,
        guard: &guard,
        inputs: &inputs,
        on_disk: &on_disk,
        actual: &actual,
        stored: &stored,
        dry_run: false,
    }
    .run(state.upgrade, diagnostics)
}

fn still_open(conflict: &Conflict, stop: &state::PausedAt, actual: &Tree) -> Option<Finding> {
    let (path, left) = (&conflict.path, stop.tree.get(&conflict.path));
    if conflict.kind == ConflictKind::Whole {
        return (actual.get(path) == left).then(|| {
            Finding::new(
                Code::Conflict,
                format!("this file still needs a choice: {}", conflict.why),
            )
            .at(path)
            .with_hint(choice_hint(path))
        });
    }
    let rules = text::lines(left?.bytes_or_empty())
        .into_iter()
        .filter(|line| text::chomp(line) == "=".repeat(conflict.marker_length).as_bytes())
        .count();
    let sides_have_rule = rules
        > stop
            .conflicts
            .iter()
            .filter(|other| other.path == *path)
            .count();
    let line = merge::marker_line(
        actual.get(path)?.bytes_or_empty(),
        conflict.marker_length,
        sides_have_rule,
    )?;
    Some(
        Finding::new(Code::Conflict, "a conflict marker is still here")
            .at(path)
            .on_line(line)
            .with_hint(hint!(
                "finish the edit, then run {} again",
                Run::UpgradeContinue
            )),
    )
}

/// An editor's or a merge tool's backup of a file in conflict must not become part of the patch.
fn copied_markers(path: &TreePath, stop: &state::PausedAt, actual: &Tree) -> Option<Finding> {
    let marker = |files: &Tree| {
        let bytes = files.get(path)?.bytes_or_empty();
        stop.conflicts
            .iter()
            .filter(|conflict| conflict.kind != ConflictKind::Whole)
            .find_map(|conflict| merge::marker_line(bytes, conflict.marker_length, true))
    };
    let line = marker(actual).filter(|_| marker(&stop.tree).is_none())?;
    Some(
        Finding::new(
            Code::Conflict,
            "this file was not in conflict, and now has a conflict marker",
        )
        .at(path)
        .on_line(line)
        .with_hint(hint!(
            "if it is a backup, delete it; then run {} again",
            Run::UpgradeContinue
        )),
    )
}

pub(crate) fn abort(
    package: &Package,
    force: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let (guard, mut plan) = (PackageGuard::for_writing(package)?, Plan::default());
    let stored = Some(state::stored_files(package, &guard)?)
        .filter(|files| !files.is_empty())
        .ok_or_else(none_waiting)?;
    match state::foreign_branch(package, &stored)?.map_or_else(
        || PausedUpgrade::open(package, &stored),
        |branch| Err(state::elsewhere(&branch)),
    ) {
        Ok(state) => plan_restoring(
            &mut plan,
            &Snapshot::new(package, At::Disk)?,
            &state,
            force,
            diagnostics,
        )?,
        Err(_) if force => {
            diagnostics.note("the upgrade is forgotten, and no vendored file was touched")
        }
        Err(error) => return Err(error),
    }
    stored
        .iter()
        .for_each(|(path, file)| plan.put(path, Some(file), None));
    Ok(Upgraded {
        aborted: true,
        written: write::commit(package, &guard, &plan, false)?,
        ..Upgraded::default()
    })
}

/// Giving up means giving up the work on the conflicts, but not an edit to any other file.
fn plan_restoring(
    plan: &mut Plan,
    snapshot: &Snapshot,
    state: &PausedUpgrade,
    force: bool,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let ((actual, on_disk), original) = (read(snapshot, state)?, &state.upgrade.original);
    let paths = tree::differing(&tree::from_files(&on_disk), original);
    let is_edit = |path: &&TreePath| {
        actual.contains_key(*path)
            && actual.get(*path) != state.stop.tree.get(*path)
            && !state
                .stop
                .conflicts
                .iter()
                .any(|conflict| conflict.path == **path)
    };
    let hint = hint!(
        "copy what you want to keep out of the chart, then run {}",
        Run::UpgradeAbort.arg("--force")
    );
    diagnostics.refuse(
        paths
            .iter()
            .filter(is_edit)
            .filter(|_| !force)
            .map(|path| {
                Finding::new(
                    Code::HandEdit,
                    "this file was not in conflict, and has been edited since the upgrade stopped",
                )
                .at(path)
                .with_hint(hint.clone())
            })
            .collect(),
    )?;
    write::plan_files(plan, &snapshot.package, &on_disk, original, &paths)
}
