//! `review`: tells apart, for a reviewer, what the patches changed and what upstream did.

mod charts;
mod diffs;
mod moves;
mod patches;
mod undone;

use std::mem;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub(crate) use self::charts::{ChangedKey, ChartChange};
pub(crate) use self::diffs::FileDiff;
use self::moves::PackageMove;
pub(crate) use self::patches::{PatchChange, PatchChangeKind};
use crate::base::error::Result;
use crate::base::outcome::Outcome;
use crate::commands::render::{self, ChartRendering, Values};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::policy::Policy;
use crate::engine::select::{Removed, Selection, SkipReason};
use crate::engine::{findings, history, new_base, open};
use crate::model::manifest::MANIFEST;

#[derive(Debug, Serialize)]
pub(crate) struct Reviewed {
    pub(crate) change: PackageChange,
    /// The folder that a moved package had at the base commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) moved_from: Option<String>,
    pub(crate) charts: Vec<ChartChange>,
    pub(crate) patches: Vec<PatchChange>,
    /// What changed because a transform or an overlay did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) own_files: Vec<FileDiff>,
    pub(crate) upstream: Vec<FileDiff>,
    /// Files that had a hand edit at the base commit, and no longer do.
    pub(crate) undone: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) renders: Option<Vec<ChartRendering>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PackageChange {
    Added,
    Removed,
    Changed,
    /// It is in another folder, and may have changed as well.
    Moved,
}

impl Reviewed {
    fn new(change: PackageChange) -> Reviewed {
        Reviewed {
            change,
            moved_from: None,
            charts: Vec::new(),
            patches: Vec::new(),
            own_files: Vec::new(),
            upstream: Vec::new(),
            undone: Vec::new(),
            renders: None,
        }
    }
}

/// Reviews the packages that changed since this branch left `base`. With `values`, it also compares
/// the rendered objects.
pub(crate) fn review(
    cx: &Context,
    paths: &[PathBuf],
    base: &str,
    values: Option<&Values>,
) -> Result<Vec<Outcome<Reviewed>>> {
    if let Some(values) = values {
        render::require_usable(values)?;
    }
    let commit = history::fork_point(cx, base, &At::Disk, "`--base`")?;
    let base = At::Commit(commit.clone());
    let mut selection = Selection::to_check(cx, paths, &At::Disk, Some(&commit))?;
    let with_new_values = match values {
        Some(_) => packages_with_new_values(&selection, &base),
        None => Vec::new(),
    };
    let mut in_doubt = history::keep_changed(cx, &mut selection, &commit, &At::Disk)?;
    for package in with_new_values {
        in_doubt.remove(&package.shown(""));
        selection.packages.push(package);
    }
    take_in_sparse_packages(&mut selection);
    let moves = moves::find(cx, &mut selection, &base)?;
    let removed = mem::take(&mut selection.removed);

    let total = selection.packages.len();
    let package_done = values.map(|_| cx.settings.start_packages("rendering", total));
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        let at_base = Snapshot::new(old_self(package, &moves), base.clone())?;
        let reviewed = review_package(cx, package, &at_base, values, diagnostics);
        if let Some(package_done) = &package_done {
            package_done();
        }
        reviewed
    });
    outcomes.retain(|outcome| !in_doubt.contains(&outcome.path) || has_news(outcome));
    outcomes.extend(removed.iter().map(|removed| review_removed(cx, removed)));
    outcomes.sort_by(|a, b| folder_of(a).cmp(folder_of(b)));
    Ok(outcomes)
}

/// The packages whose values files changed. They render otherwise, though their own files may be
/// as they were.
fn packages_with_new_values(selection: &Selection, base: &At) -> Vec<Package> {
    let mut packages = Vec::new();
    for package in &selection.packages {
        if let Ok(then) = Snapshot::new(package, base.clone())
            && let Ok(now) = Snapshot::new(package, At::Disk)
            && render::have_files_changed(&then, &now)
        {
            packages.push(package.clone());
        }
    }
    packages
}

/// The package in the folder that it had at the base commit.
fn old_self<'a>(package: &'a Package, moves: &'a [PackageMove]) -> &'a Package {
    let folder = package.on_disk();
    let moved = moves.iter().find(|moved| moved.to.on_disk() == folder);
    moved.map_or(package, |moved| &moved.from)
}

/// A review is about commits, so git's copy will do for a package that is not checked out.
fn take_in_sparse_packages(selection: &mut Selection) {
    for skipped in &selection.skipped {
        if skipped.reason == SkipReason::Sparse {
            selection.packages.push(skipped.folder.clone());
        }
    }
    selection.sort();
}

fn has_news(outcome: &Outcome<Reviewed>) -> bool {
    let Some(reviewed) = &outcome.details else {
        return true;
    };
    let is_as_it_was = reviewed.change == PackageChange::Changed
        && reviewed.charts.is_empty()
        && reviewed.patches.is_empty()
        && reviewed.own_files.is_empty()
        && reviewed.upstream.is_empty();
    !is_as_it_was || !outcome.findings.is_empty()
}

fn folder_of(outcome: &Outcome<Reviewed>) -> &Path {
    Path::new(&outcome.path)
}

fn review_removed(cx: &Context, removed: &Removed) -> Outcome<Reviewed> {
    Outcome {
        notes: vec!["the manifest is gone, so nothing checks this folder any more".into()],
        details: Some(Reviewed::new(PackageChange::Removed)),
        ..removed.outcome(cx)
    }
}

fn review_package(
    cx: &Context,
    package: &Package,
    at_base: &Snapshot,
    values: Option<&Values>,
    diagnostics: &mut Diagnostics,
) -> Result<Reviewed> {
    let (_guard, working_tree) = open::snapshot(package, &At::Disk)?;
    let new = check_or_rebuild(cx, &working_tree, diagnostics)?;
    let mut reviewed = if at_base.kind(MANIFEST)?.is_some() {
        let old = rebuild_at_base(cx, at_base, diagnostics);
        if let Some(old) = &old {
            new_base::report(old, &new.inputs, &new.build, diagnostics);
        }
        describe(PackageChange::Changed, at_base, old.as_ref(), &new)
    } else {
        describe(PackageChange::Added, at_base, None, &new)
    };
    if at_base.package.dir != package.dir {
        reviewed.change = PackageChange::Moved;
        reviewed.moved_from = Some(at_base.package.shown(""));
    }
    if let Some(values) = values {
        match render::render_package(&new, Some(at_base), values, diagnostics) {
            Ok(rendering) => reviewed.renders = Some(rendering.renders),
            Err(error) => diagnostics.report(error),
        }
    }
    Ok(reviewed)
}

/// Compares the working tree, and reports what `check` would. Where `check` stops early, as after a
/// bare version bump, the change can often still be explained by building from the manifest.
fn check_or_rebuild<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) -> Result<Comparison<'a>> {
    // Loaded here and not by `open::compare`, where `Rebuild` would accept a lock in conflict.
    let inputs = Inputs::load(snapshot, ConflictedLock::Refuse)?;
    let error = match open::compare_inputs(cx, snapshot, inputs.clone(), Policy::Review) {
        Ok(checked) => {
            diagnostics.verified = Some(checked.verified());
            diagnostics.findings.extend(findings::check(&checked)?);
            return Ok(checked);
        }
        Err(error) => error,
    };
    let Ok(rebuilt) = open::compare_inputs(cx, snapshot, inputs, Policy::Rebuild) else {
        return Err(error);
    };
    diagnostics.report(error);
    Ok(rebuilt)
}

fn rebuild_at_base<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) -> Option<Comparison<'a>> {
    match open::compare(cx, snapshot, Policy::Rebuild) {
        Ok(comparison) => Some(comparison),
        Err(error) => {
            diagnostics.note(format!(
                "the package cannot be built at the base, so all of it is shown as new: {error}"
            ));
            None
        }
    }
}

/// What changed from `old` to `new`. Without `old`, every chart and patch is new.
fn describe(
    change: PackageChange,
    base: &Snapshot,
    old: Option<&Comparison<'_>>,
    new: &Comparison<'_>,
) -> Reviewed {
    let mut reviewed = Reviewed::new(change);
    reviewed.charts = charts::changes(base, old, new);
    reviewed.patches = patches::changes(old, new);
    if let Some(old) = old {
        let [before, after] = [old, new].map(|side| &side.build.history.pristine);
        reviewed.upstream = diffs::between(new, before, after);
        reviewed.own_files = diffs::of_transforms_and_overlays(old, new);
        reviewed.undone = undone::hand_edits(old, new);
    }
    reviewed
}
