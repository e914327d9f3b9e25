//! `upgrade --continue` and `upgrade --abort`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::state::{self, State};
use super::{Leg, Upgraded, choice_hint};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{At, Snapshot, Tracked};
use crate::effects::transaction::{Hold, Plan};
use crate::effects::workspace::Package;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::{Context, Log, write};
use crate::model::layout;
use crate::model::manifest::Manifest;
use crate::model::merge::{self, Clash, Conflict};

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
            Hold::for_reading(package).map_or(true, |hold| !hold.states().is_empty())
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
        "start one with `chartpatch upgrade`",
    )
}

/// The vendored files now. The manifest is the upgrade's own, as the user's may have been changed.
fn read(snapshot: &Snapshot<'_>, state: &State) -> Result<(Tree, Tree)> {
    let (route, manifest) = (
        &state.route,
        Manifest::parse(&state.route.manifest, snapshot.limits())?,
    );
    let mut dests: BTreeSet<TreePath> = manifest
        .charts
        .iter()
        .map(|chart| chart.layout.dest.clone())
        .collect();
    dests.extend(
        route
            .original
            .keys()
            .filter(|path| !manifest.manages(path))
            .cloned(),
    );
    let is_ours =
        |path: &TreePath| state.stop.tree.contains_key(path) || route.original.contains_key(path);
    let tracked = Tracked::read(
        snapshot,
        &dests,
        &|path| manifest.ignores(path) || state.inputs.contains_key(path),
        &is_ours,
    )?;
    Ok((tracked.view(snapshot, &state.stop.tree, &[])?, tracked.raw))
}

pub(crate) fn resume(package: &Package, choices: &Choices<'_>, log: &mut Log) -> Result<Upgraded> {
    let hold = Hold::for_writing(package)?;
    let stored = Some(state::stored_files(package, &hold)?)
        .filter(|files| !files.is_empty())
        .ok_or_else(none_waiting)?;
    state::foreign_branch(package, &stored)?
        .map_or(Ok(()), |branch| Err(state::elsewhere(&branch)))?;
    let (snapshot, mut state) = (
        Snapshot::new(package, At::Disk)?,
        State::open(package, &stored)?,
    );
    let inputs = Inputs::load(&snapshot, Conflicted::Reconcile)?;
    let give_up = "or give up with `chartpatch upgrade --abort`, and start again";
    if let Some(path) = tree::differing(&state.inputs, &state::fingerprint(&inputs)).first() {
        return Err(Error::new(
            Code::UpgradeUnfinished,
            "this file has changed since the upgrade stopped",
            format!("put it back as it was; {give_up}"),
        )
        .at(path));
    }
    let ((current, raw), stop) = (read(&snapshot, &state)?, &state.stop);
    let mut moved = tree::differing(&state.route.original, &stop.tree);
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
        holds(&stop.tree) > 1 && holds(&current) == 0
    };
    if !moved.is_empty()
        && moved
            .iter()
            .all(|path| raw.get(path) == state.route.original.get(path))
        || dests.iter().any(is_gone)
    {
        return Err(Error::new(
            Code::UpgradeUnfinished,
            "the files that the upgrade wrote are gone",
            format!("if they were stashed, bring them back; {give_up}"),
        ));
    }

    let mut resolution = current.clone();
    let is_named = |files: &[PathBuf], path: &TreePath| {
        files.iter().any(|file| {
            file.to_str() == Some(path.as_str())
                || package.locate(file).as_deref() == Some(path.as_str())
        })
    };
    let whole: Vec<_> = stop
        .conflicts
        .iter()
        .filter(|conflict| conflict.kind == Clash::Whole)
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
            None => unresolved.extend(still_open(conflict, stop, &current)),
        }
    }
    let others: Vec<_> = tree::differing(&stop.tree, &current)
        .into_iter()
        .filter(|path| !stop.conflicts.iter().any(|conflict| conflict.path == *path))
        .collect();
    unresolved.extend(
        others
            .iter()
            .filter_map(|path| copied_markers(path, stop, &current)),
    );
    log.refuse(unresolved)?;
    if !others.is_empty() {
        log.notes.push(format!(
            "not in conflict, but edited, and so taken into the patch: {}",
            text::some(&others, 10)
        ));
    }
    state.route.resolved.insert(state.stop.index, resolution);
    Leg {
        snapshot: &snapshot,
        hold: &hold,
        inputs: &inputs,
        raw: &raw,
        current: &current,
        stored: &stored,
        dry_run: false,
    }
    .travel(state.route, log)
}

fn still_open(conflict: &Conflict, stop: &state::Stop, current: &Tree) -> Option<Finding> {
    let (path, left) = (&conflict.path, stop.tree.get(&conflict.path));
    if conflict.kind == Clash::Whole {
        return (current.get(path) == left).then(|| {
            Finding::new(
                Code::Conflict,
                format!("this file still needs a choice: {}", conflict.why),
            )
            .at(path)
            .advise(choice_hint(path))
        });
    }
    let rules = text::lines(left?.bytes())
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
        current.get(path)?.bytes(),
        conflict.marker_length,
        sides_have_rule,
    )?;
    Some(
        Finding::new(Code::Conflict, "a conflict marker is still here")
            .at(path)
            .on_line(line)
            .advise("finish the edit, then run `chartpatch upgrade --continue` again"),
    )
}

/// An editor's or a merge tool's backup of a file in conflict must not become part of the patch.
fn copied_markers(path: &TreePath, stop: &state::Stop, current: &Tree) -> Option<Finding> {
    let marker = |files: &Tree| {
        let bytes = files.get(path)?.bytes();
        stop.conflicts
            .iter()
            .filter(|conflict| conflict.kind != Clash::Whole)
            .find_map(|conflict| merge::marker_line(bytes, conflict.marker_length, true))
    };
    let line = marker(current).filter(|_| marker(&stop.tree).is_none())?;
    Some(
        Finding::new(
            Code::Conflict,
            "this file was not in conflict, and now has a conflict marker",
        )
        .at(path)
        .on_line(line)
        .advise("if it is a backup, delete it; then run `chartpatch upgrade --continue` again"),
    )
}

pub(crate) fn abort(package: &Package, force: bool, log: &mut Log) -> Result<Upgraded> {
    let (hold, mut plan) = (Hold::for_writing(package)?, Plan::default());
    let stored = Some(state::stored_files(package, &hold)?)
        .filter(|files| !files.is_empty())
        .ok_or_else(none_waiting)?;
    match state::foreign_branch(package, &stored)?.map_or_else(
        || State::open(package, &stored),
        |branch| Err(state::elsewhere(&branch)),
    ) {
        Ok(state) => plan_restoring(
            &mut plan,
            &Snapshot::new(package, At::Disk)?,
            &state,
            force,
            log,
        )?,
        Err(_) if force => log
            .notes
            .push("the upgrade is forgotten, and no vendored file was touched".into()),
        Err(error) => return Err(error),
    }
    stored
        .iter()
        .for_each(|(path, file)| plan.put(path, Some(file), None));
    Ok(Upgraded {
        aborted: true,
        written: write::commit(package, &hold, &plan, false)?,
        ..Upgraded::default()
    })
}

/// Giving up means giving up the work on the conflicts, but not an edit to any other file.
fn plan_restoring(
    plan: &mut Plan,
    snapshot: &Snapshot<'_>,
    state: &State,
    force: bool,
    log: &mut Log,
) -> Result<()> {
    let ((current, raw), original) = (read(snapshot, state)?, &state.route.original);
    let paths = tree::differing(&raw, original);
    let is_edit = |path: &&TreePath| {
        current.contains_key(*path)
            && current.get(*path) != state.stop.tree.get(*path)
            && !state
                .stop
                .conflicts
                .iter()
                .any(|conflict| conflict.path == **path)
    };
    let hint = "copy what you want to keep out of the chart, then run `chartpatch upgrade --abort --force`";
    log.refuse(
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
                .advise(hint)
            })
            .collect(),
    )?;
    write::plan_files(plan, snapshot.package, &raw, original, &paths)
}
