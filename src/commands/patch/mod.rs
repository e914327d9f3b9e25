//! The `patch` commands, and the steps that they share.

mod drop;
mod export;
mod file_name;
mod hand_edits;
mod mail;
mod record;
mod refresh;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::drop::{DropPatch, Effect, OnBrokenSeries, drop_patch};
pub(crate) use self::export::export;
pub(crate) use self::hand_edits::OnOutOfDate;
pub(crate) use self::record::{NewPatch, append, record};
pub(crate) use self::refresh::{RefreshPatches, refresh};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::WriteGuard;
use crate::engine::policy::Policy;
use crate::engine::revision::Revision;
use crate::engine::written::Written;
use crate::engine::{parent, plan, select};
use crate::model::manifest::MANIFEST;
use crate::model::series::{SeriesPatch, carry};

const LISTED_FILES: usize = 10;

/// What a command that changes the series did.
#[derive(Debug, Serialize)]
pub(crate) struct Edited {
    /// The vendored files whose hand edits a patch now records.
    pub(crate) recorded: Vec<String>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

/// The release that the series is to fit, where the manifest asks for another than the lock has.
#[derive(Clone, Copy)]
pub(crate) enum Release {
    Requested,
    Locked,
}

impl Release {
    fn policy(self) -> Policy {
        match self {
            Release::Requested => Policy::Revise,
            Release::Locked => Policy::ReviseLocked,
        }
    }
}

/// The package to look for the patch `name` in. A patch's path stands for its package.
fn package_of_patch(cx: &Context, name: &str) -> Result<Package> {
    // A path that leads up is how a package names a shared patch.
    let is_path = name.contains('/') && cx.cwd.join(name).is_file();
    let is_shared = name.starts_with("../") && cx.cwd.join(MANIFEST).is_file();
    let mut paths = Vec::new();
    if is_path && !is_shared {
        paths.push(PathBuf::from(name));
    }
    select::sole_package(cx, &paths, &At::Disk)
}

/// Saves the revision that `decide` makes from `comparison` and its drift.
fn save(
    guard: &WriteGuard,
    comparison: &Comparison<'_>,
    diagnostics: &mut Diagnostics,
    decide: impl FnOnce(&Drift, &mut Diagnostics) -> Result<Revision>,
) -> Result<Edited> {
    diagnostics.verified = Some(comparison.verified());
    comparison.require_patches_applied()?;
    let drift = Drift::of(comparison, comparison.cx.fetch_mode());
    let revision = decide(&drift, diagnostics)?;
    let recorded = recorded_files(comparison, &drift, &revision);
    let mut plan = revision.plan(comparison, &drift)?;
    parent::follow_revision(comparison, &revision.tree, &mut plan, diagnostics)?;
    // A patch that had to be repaired is written anew, and not edited.
    plan::keep_copies_of_rewritten(&mut plan, &comparison.inputs, &comparison.inputs.series);
    let written = guard.commit(&plan)?;
    note_untrackable_patches(comparison, &revision, &written, diagnostics);
    if !revision.merged.is_empty() {
        let files = wording::list_some(revision.merged.keys(), LISTED_FILES);
        diagnostics.note(format!(
            "a change to the patches or the manifest has been merged with the edit to {files}"
        ));
    }
    diagnostics.notes.extend(comparison.inputs.migration_note());
    Ok(Edited { recorded, written })
}

/// The drifted files for which `revision` changes the series and not the file.
fn recorded_files(comparison: &Comparison<'_>, drift: &Drift, revision: &Revision) -> Vec<String> {
    tree::differing(comparison.expected(), &revision.tree)
        .into_iter()
        .filter(|path| drift.causes.contains_key(path))
        .filter(|path| !revision.write.contains(path) && !revision.keep.contains_key(path))
        .map(|path| comparison.package().shown(path))
        .collect()
}

/// Tells the user of each patch just saved that git would ignore or alter.
fn note_untrackable_patches(
    comparison: &Comparison<'_>,
    revision: &Revision,
    written: &Written,
    diagnostics: &mut Diagnostics,
) {
    let mut saved = Vec::new();
    for patch in &revision.series {
        let shown = comparison.package().shown(patch.file());
        if written.changes.iter().any(|change| change.path == shown) {
            saved.push(patch.clone());
        }
    }
    // The work is saved by now, so a failure to ask git must not fail the command.
    let Ok(findings) = comparison.snapshot.untrackable_inputs(&[], &saved) else {
        return;
    };
    for finding in findings {
        diagnostics.note(hint!(
            "{}: {}; {}",
            finding.path().unwrap_or_default(),
            finding.message(),
            finding.hint.clone().unwrap_or_default(),
        ));
    }
}

/// Fails if one of `paths` is in a dest that should have files, and has none.
fn require_dests(
    comparison: &Comparison<'_>,
    paths: &BTreeSet<TreePath>,
    message: &str,
) -> Result<()> {
    for dest in &comparison.absent_dests() - &comparison.unbuilt_dests() {
        if paths.iter().any(|path| path.is_within(&dest)) {
            let hint = hint!("bring it back with {}", Run::Update);
            return Err(Error::new(Code::Missing, message, hint).at(dest));
        }
    }
    Ok(())
}

/// The tree after each patch of the series, as a command wants it to be.
struct RevisedTrees<'a> {
    comparison: &'a Comparison<'a>,
    after: Vec<Tree>,
}

impl RevisedTrees<'_> {
    /// The tree to which patch number `index` is applied.
    fn before(&self, index: usize) -> &Tree {
        match index.checked_sub(1) {
            Some(previous) => &self.after[previous],
            None => &self.comparison.build.base,
        }
    }

    /// The new expected tree.
    fn last(&self) -> &Tree {
        self.before(self.after.len())
    }

    /// Whether patch number `index` is left with nothing to do.
    fn is_empty_patch(&self, index: usize) -> bool {
        self.after[index] == *self.before(index)
    }

    /// Patch number `index`, made to lead exactly from the tree before it to the one after. One
    /// that is shared stays as it is if it leads there at all.
    fn remake(&self, index: usize) -> Result<SeriesPatch> {
        let comparison = self.comparison;
        let patch = &comparison.inputs.series[index];
        let dests = comparison.inputs.manifest.dests();
        let remade = carry::remake(
            patch,
            &comparison.build.applied[index].sections,
            &dests,
            self.before(index),
            &self.after[index],
            comparison.limits(),
        )?;
        let Some(remade) = remade else {
            return Ok(patch.clone());
        };
        let applied = patch.try_on(&dests, self.before(index));
        let leads_there = applied.is_some_and(|applied| applied.tree == self.after[index]);
        if leads_there && comparison.sharing().of(patch.file()).is_some() {
            return Ok(patch.clone());
        }
        Ok(remade)
    }
}
