//! Opens a package on the base that its tree was built from, when a changed transform or overlay
//! keeps a patch from fitting the present one.
//!
//! The lock has the old transforms. An old overlay is in git, or under the patches in the tree.

use crate::base::error::Result;
use crate::base::finding::Code;
use crate::base::tree::Tree;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::{self, ConflictedLock, Inputs, Overlay};
use crate::engine::past::Past;
use crate::engine::policy::Policy;
use crate::engine::reconstruct;

/// `policy` has to be one that starts from the lock.
pub(super) fn compare<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    policy: Policy,
    fetch_mode: FetchMode,
) -> Result<Comparison<'a>> {
    let with = |inputs: Inputs| Comparison::new(cx, snapshot, inputs, policy, fetch_mode);
    let failure = match with(inputs.clone()) {
        Err(error) if error.code() == Code::PatchFailed => error,
        other => return other,
    };
    let mut tried = vec![inputs.overlay.files.clone()];
    for overlay in earlier_overlays(cx, snapshot, inputs) {
        if tried.contains(&overlay) {
            continue;
        }
        let mut earlier = inputs.clone();
        earlier.earlier_overlay = Some(overlay.clone());
        if let Ok(comparison) = with(earlier) {
            return Ok(comparison);
        }
        tried.push(overlay);
    }
    Err(failure)
}

/// The likeliest first.
fn earlier_overlays(cx: &Context, snapshot: &Snapshot, inputs: &Inputs) -> Vec<Tree> {
    let mut overlays = Vec::from_iter(reconstruct::last_overlay(snapshot, inputs));
    let past = Past::new(cx, snapshot, inputs, FetchMode::Offline);
    let commits = past.history().commits.iter();
    for at in [At::Index]
        .into_iter()
        .chain(commits.map(|commit| At::Commit(commit.id.clone())))
    {
        let overlay = Snapshot::new(&snapshot.package, at).and_then(|then| {
            let (_, manifest) = inputs::read_manifest(&then)?;
            Overlay::read(&then, &manifest)
        });
        overlays.extend(overlay.ok().map(|overlay| overlay.files));
    }
    overlays
}

/// Whether the patches fit the base that the tree was built from, and that is no longer the present
/// one. It is then for `upgrade` to carry them, and git has had no part in it.
pub(super) fn has_base_changed(cx: &Context, snapshot: &Snapshot, fetch_mode: FetchMode) -> bool {
    let Ok(inputs) = Inputs::load(snapshot, ConflictedLock::Refuse) else {
        return false;
    };
    let charts = &inputs.manifest.charts;
    let has_other_transforms = charts
        .iter()
        .any(|chart| inputs.has_other_transforms(chart));
    let had_overlay = inputs
        .last_written
        .ours()
        .is_some_and(|record| !record.overlay.is_empty());
    if !has_other_transforms && !had_overlay && inputs.overlay.files.is_empty() {
        return false;
    }
    let Ok(built) = compare(cx, snapshot, &inputs, Policy::Forecast, fetch_mode) else {
        return false;
    };
    if has_other_transforms {
        return true;
    }
    // An earlier overlay counts only if the tree really was built on it.
    let Some(earlier) = &built.inputs.earlier_overlay else {
        return false;
    };
    let mut paths = earlier.keys();
    paths.all(|path| built.expected().get(path) == built.actual.get(path))
}
