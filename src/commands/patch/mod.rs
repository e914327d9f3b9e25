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

pub(crate) use self::drop::drop_patch;
pub(crate) use self::export::export;
pub(crate) use self::hand_edits::OnOutOfDate;
pub(crate) use self::record::{NewPatch, append, record};
pub(crate) use self::refresh::refresh;
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::{self, Causes};
use crate::engine::guard::{Access, WriteMode};
use crate::engine::policy::Policy;
use crate::engine::revision::Revision;
use crate::engine::written::Written;
use crate::engine::{open, select};
use crate::model::series::{SeriesPatch, carry};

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

/// The package to look for the patch `name` in. A patch's path stands for its package.
fn package_of_patch(cx: &Context, name: &str) -> Result<Package> {
    let mut paths = Vec::new();
    if name.contains('/') && cx.cwd.join(name).is_file() {
        paths.push(PathBuf::from(name));
    }
    select::sole_package(cx, &paths, &At::Disk)
}

/// Opens `package`, and makes sure that what each of its patches does is known.
fn open_series<'a, A: Access>(
    cx: &'a Context,
    package: &Package,
    access: &A,
    release: Release,
    diagnostics: &mut Diagnostics,
) -> Result<(A::Guard, Comparison<'a>)> {
    let policy = match release {
        Release::Requested => Policy::Revise,
        Release::Locked => Policy::ReviseLocked,
    };
    let (guard, comparison) = open::open(cx, package, access, policy)?;
    diagnostics.verified = Some(comparison.verified());
    comparison.require_patches_applied()?;
    Ok((guard, comparison))
}

/// Opens `package`, and saves the revision that `decide` makes from it and its drift.
fn revise(
    cx: &Context,
    package: &Package,
    release: Release,
    diagnostics: &mut Diagnostics,
    decide: impl FnOnce(&Comparison<'_>, &Causes, &mut Diagnostics) -> Result<Revision>,
) -> Result<Edited> {
    let (guard, comparison) = open_series(cx, package, &WriteMode::Write, release, diagnostics)?;
    let causes = drift::causes(&comparison, cx.fetch_mode());
    let revision = decide(&comparison, &causes, diagnostics)?;
    let recorded = recorded_files(&comparison, &causes, &revision);
    let plan = revision.plan(&comparison, &causes)?;
    let written = guard.commit(&plan)?;
    note_untrackable_patches(&comparison, &revision, &written, diagnostics);
    Ok(Edited { recorded, written })
}

/// The drifted files for which `revision` changes the series and not the file.
fn recorded_files(
    comparison: &Comparison<'_>,
    causes: &Causes,
    revision: &Revision,
) -> Vec<String> {
    tree::differing(comparison.expected(), &revision.tree)
        .into_iter()
        .filter(|path| causes.contains_key(path) && !revision.write.contains(path))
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

/// Fails if one of `paths` is in a dest that has no files.
fn require_dests(
    comparison: &Comparison<'_>,
    paths: &BTreeSet<TreePath>,
    message: &str,
) -> Result<()> {
    for dest in comparison.absent_dests() {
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

    /// Patch number `index`, made to lead exactly from the tree before it to the one after.
    fn remake(&self, index: usize) -> Result<SeriesPatch> {
        let comparison = self.comparison;
        let patch = &comparison.inputs.series[index];
        let remade = carry::remake(
            patch,
            &comparison.build.applied[index].sections,
            &comparison.inputs.manifest.dests(),
            self.before(index),
            &self.after[index],
            comparison.limits(),
        )?;
        Ok(remade.unwrap_or_else(|| patch.clone()))
    }
}
