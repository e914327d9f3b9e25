//! The `patch` commands. None saves anything until the whole new series has been replayed, and gives
//! the tree that it should.

mod drop;
mod export;
mod new;
mod refresh;

use std::collections::BTreeSet;

use serde::Serialize;

pub(crate) use self::drop::drop_patch;
pub(crate) use self::export::export;
pub(crate) use self::new::{NewPatch, append, new_patch};
pub(crate) use self::refresh::refresh;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::commands::upgrade;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Causes};
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics, Written, write};
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{MANIFEST, Manifest};
use crate::model::series::build::Build;
use crate::model::series::{SeriesPatch, carry};

#[derive(Debug, Serialize)]
pub(crate) struct Edited {
    /// The vendored files whose hand edits a patch now records.
    pub(crate) recorded: Vec<String>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

/// What a command wants the package to become.
pub(crate) struct Revision {
    pub(crate) series: Vec<SeriesPatch>,
    /// The manifest's new text, if it changes.
    pub(crate) manifest: Option<(Vec<u8>, Manifest)>,
    /// What the series has to give.
    pub(crate) tree: Tree,
    /// The vendored files to write.
    pub(crate) write: BTreeSet<TreePath>,
}

fn comparison<'a>(
    cx: &'a Context,
    snapshot: &'a Snapshot,
    diagnostics: &mut Diagnostics,
) -> Result<Comparison<'a>> {
    let inputs = Inputs::load(snapshot, Conflicted::Reconcile)?;
    let is_bumped = inputs
        .manifest
        .charts
        .iter()
        .any(|chart| inputs.is_pending(chart));
    let policy = Policy {
        choose: inputs.lock.is_some(),
        ..Policy::lenient(cx.fetch_mode())
    };
    let comparison =
        Comparison::new(cx, snapshot, inputs, policy).map_err(|error| match error.code() {
            Code::LockStale => error.with_hint(hint!(
                "set `version` to the one that is vendored, or run {} first",
                Run::Update
            )),
            Code::PatchFailed if is_bumped => error.with_hint(hint!(
                "put `version` back to the locked one, record the edit, then run {}",
                Run::Upgrade.arg("--to").arg("VERSION")
            )),
            _ => error,
        })?;
    diagnostics.verified = Some(comparison.verified());
    comparison.require_content([])?;
    Ok(comparison)
}

/// Runs a command that revises the series, from taking the package to writing it.
fn revise(
    cx: &Context,
    package: &Package,
    diagnostics: &mut Diagnostics,
    decide: impl FnOnce(&Comparison<'_>, &Causes, &mut Diagnostics) -> Result<Revision>,
) -> Result<Edited> {
    let guard = PackageGuard::for_writing(package)?;
    upgrade::require_no_upgrade(package, &guard)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let comparison = comparison(cx, &snapshot, diagnostics)?;
    let causes = comparison.causes(cx.fetch_mode());
    let revision = decide(&comparison, &causes, diagnostics)?;
    let recorded = tree::differing(comparison.expected(), &revision.tree)
        .into_iter()
        .filter(|path| !revision.write.contains(path) && causes.contains_key(path));
    let recorded = recorded.map(|path| package.shown(path)).collect();
    let written = write::commit(
        package,
        &guard,
        &comparison.plan_revision(&revision, &causes)?,
        false,
    )?;
    let saved = revision.series.iter().filter(|member| {
        written
            .changes
            .iter()
            .any(|change| change.path == package.shown(&member.entry.file))
    });
    let spoiled = snapshot
        .untrackable_inputs(&[], &saved.cloned().collect::<Vec<_>>())
        .unwrap_or_default();
    diagnostics.notes.extend(
        spoiled
            .iter()
            .map(|finding| {
                hint!(
                    "{}: {}; {}",
                    finding.path().unwrap_or_default(),
                    finding.message(),
                    finding.hint.clone().unwrap_or_default()
                )
            })
            .map(Hint::from),
    );
    Ok(Edited { recorded, written })
}

impl Comparison<'_> {
    pub(crate) fn plan_revision(&self, revision: &Revision, causes: &Causes) -> Result<Plan> {
        let (inputs, mut plan) = (&self.inputs, Plan::default());
        let manifest = revision
            .manifest
            .as_ref()
            .map_or(&inputs.manifest, |(_, manifest)| manifest);
        let build = Build::replay(manifest, self.build.base.clone(), &revision.series)
            .and_then(|build| {
                crate::model::series::safety::check(manifest, build.tree()).map(|()| build)
            })
            .map_err(|error| error.about("nothing was saved").without_line())?;
        if let Some(path) = tree::differing(build.tree(), &revision.tree).first() {
            return Err(Error::invalid(
                "nothing was saved, because the new series would not give this file back",
                "if the message holds a diff, take that out; otherwise please report it",
            )
            .at(path));
        }
        write::plan_files(
            &mut plan,
            &self.snapshot.package,
            &self.vendored.on_disk,
            build.tree(),
            &revision.write,
        )?;
        write::plan_inputs(
            &mut plan,
            &inputs.files,
            &inputs.series,
            &revision.series,
            revision
                .manifest
                .as_ref()
                .map(|(bytes, _)| bytes.as_slice()),
        );
        // The pins are for `update` and `upgrade` to move. What is behind them, or behind a patch, stays so.
        let still_differs = |path: &TreePath| {
            !revision.write.contains(path) && build.tree().get(path) != self.actual.get(path)
        };
        let waiting = causes
            .iter()
            .filter(|(path, cause)| **cause != Cause::HandEdit && still_differs(path))
            .map(|(path, _)| path);
        let unseen = tree::differing(build.tree(), &self.actual)
            .into_iter()
            .filter(|path| !self.in_focus(path))
            .collect::<Vec<_>>();
        let charts = inputs
            .lock
            .as_ref()
            .filter(|_| inputs.last_written.len() == 1)
            .map_or_else(|| self.lock_entries(), |lock| lock.charts.clone());
        let mut record = self.record(build.tree(), waiting.chain(&unseen));
        for (path, _) in causes
            .iter()
            .filter(|(path, cause)| **cause == Cause::OutOfDate && still_differs(path))
        {
            tree::set(
                &mut record,
                path,
                self.actual.get(path).and_then(|file| file.hash()),
            );
        }
        write::plan_lock(
            &mut plan,
            &inputs.files,
            charts,
            build.notes(&revision.series),
            &record,
        );
        Ok(plan)
    }

    /// The hand edits among `causes` that `wanted` takes. Refuses what recording would get wrong.
    fn edits(
        &self,
        causes: &Causes,
        wanted: impl Fn(&TreePath) -> bool,
        force: bool,
        diagnostics: &mut Diagnostics,
    ) -> Result<BTreeSet<TreePath>> {
        let edits = || {
            causes.iter().filter(|(path, cause)| {
                **cause != Cause::OutOfDate && self.inputs.manifest.manages(path) && wanted(path)
            })
        };
        if let Some(dest) = self
            .absent_dests()
            .into_iter()
            .find(|dest| edits().any(|(path, _)| path.is_within(dest)))
        {
            let message =
                "this dest is missing, and a patch that deletes all its files is surely not meant";
            return Err(Error::new(
                Code::Missing,
                message,
                hint!("bring it back with `git restore`, or with {}", Run::Update),
            )
            .at(dest));
        }
        let refusal = |(path, _)| {
            let message = "this file was edited by hand, but is also behind a change to the patches or the manifest, which recording it would undo";
            Finding::new(Code::HandEdit, message).at(path).with_hint("take that change back, record the edit, then make the change again; or pass `--force` to record the file as it is")
        };
        diagnostics.refuse(
            edits()
                .filter(|(_, cause)| **cause == Cause::Both && !force)
                .map(refusal)
                .collect(),
        )?;
        let edits: BTreeSet<_> = edits().map(|(path, _)| path.clone()).collect();
        self.require_content(&edits).map(|()| edits)
    }

    /// The expected tree, with the tracked files at `paths`.
    pub(crate) fn with_edits(&self, paths: &BTreeSet<TreePath>) -> Tree {
        let mut tree = self.expected().clone();
        paths
            .iter()
            .for_each(|path| tree::set(&mut tree, path, self.actual.get(path).cloned()));
        tree
    }

    /// Patch number `index`, made to lead from the tree before it in `trees` to the one after.
    fn remade(&self, index: usize, trees: &[Tree]) -> Result<SeriesPatch> {
        let (member, before) = (
            &self.inputs.series[index],
            index
                .checked_sub(1)
                .map_or(&self.build.base, |last| &trees[last]),
        );
        let remade = carry::remake(
            member,
            &self.build.applied[index].steps,
            &self.inputs.manifest.dests(),
            before,
            &trees[index],
            self.snapshot.limits(),
        )?;
        Ok(remade.unwrap_or_else(|| member.clone()))
    }
}

/// Takes the items that only deleted patches answered to off the manifest's `patches` list.
pub(crate) fn unlist(
    editor: &mut Editor<'_>,
    old: &[SeriesPatch],
    kept: &[SeriesPatch],
) -> Result<()> {
    let rules = |series: &[SeriesPatch]| {
        series
            .iter()
            .filter_map(|member| member.entry.rule)
            .collect::<BTreeSet<_>>()
    };
    rules(old)
        .difference(&rules(kept))
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .try_for_each(|index| editor.remove("patches", *index))
}

impl Inputs {
    pub(crate) fn editor<'l>(&self, snapshot: &'l Snapshot) -> Result<Editor<'l>> {
        Editor::new(
            self.files.get(MANIFEST).map_or(&[], |file| file.bytes()),
            snapshot.limits(),
        )
    }

    /// The index of the patch that the user means, by a name or by a path from the current folder.
    fn patch_called(&self, package: &Package, name: &str) -> Result<usize> {
        let by_path = package.locate(std::path::Path::new(name)).and_then(|path| {
            self.series
                .iter()
                .position(|member| member.entry.file.as_str() == path)
        });
        by_path.map_or_else(|| crate::model::series::find(&self.series, name), Ok)
    }
}
