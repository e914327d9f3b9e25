//! Recognises the packages that are in another folder than at the base commit.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::path;
use crate::base::tree::differing;
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::workspace::{Package, Workspace};
use crate::engine::context::Context;
use crate::engine::inputs::{ConflictedLock, InputHashes, Inputs};
use crate::engine::select::{self, Removed, Selection};
use crate::model::manifest::{Chart, MANIFEST, Manifest};

pub(super) struct PackageMove {
    pub(super) from: Package,
    pub(super) to: Package,
}

/// A package that only one of the two states has.
struct Unmatched {
    package: Package,
    manifest: Manifest,
    /// Those of the manifest, the lock and the patches. Empty if one of them cannot be read.
    inputs: InputHashes,
}

/// How much two packages have in common. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    /// How many folder names their paths end in. Several packages often vendor the same chart.
    shared_folders: usize,
    identical_inputs: usize,
    shared_charts: usize,
}

/// The moves since `base`. In `selection`, each moved package takes the place of its old self.
///
/// The whole repository is searched, since the paths of a review may name one end of a move only.
pub(super) fn find(cx: &Context, selection: &mut Selection, base: &At) -> Result<Vec<PackageMove>> {
    let workspace = cx.workspace()?;
    let mut gone = only_in(&workspace, base, &At::Disk)?;
    // A package whose vendored files stayed behind has not moved, and its warning must be seen.
    gone.retain(|old| {
        let mut removed = selection.removed.iter();
        !removed.any(|removed| removed.left_files() && is_removal_of(removed, &old.package))
    });
    if gone.is_empty() {
        return Ok(Vec::new());
    }
    let moves = pair(&gone, &only_in(&workspace, &At::Disk, base)?);
    for moved in &moves {
        let mut removed = selection.removed.iter();
        if let Some(index) = removed.position(|removed| is_removal_of(removed, &moved.from)) {
            selection.removed.remove(index);
            selection.packages.push(moved.to.clone());
        }
    }
    selection.sort();
    Ok(moves)
}

fn is_removal_of(removed: &Removed, package: &Package) -> bool {
    removed.package.on_disk() == package.on_disk()
}

/// The packages that the state `at` has, and `other` lacks.
fn only_in(workspace: &Arc<Workspace>, at: &At, other: &At) -> Result<Vec<Unmatched>> {
    let mut unmatched = Vec::new();
    for dir in snapshot::find_named(workspace, at, "", &[MANIFEST])?.found {
        let package = Package::new(workspace, &dir);
        let in_other = Snapshot::new(&package, other.clone())?.kind(MANIFEST);
        if !matches!(in_other, Ok(None)) || select::is_vendored(&package, at) {
            continue;
        }
        let Some(manifest) = select::manifest_of(&package, at) else {
            continue;
        };
        let snapshot = Snapshot::new(&package, at.clone())?;
        let inputs = Inputs::load(&snapshot, ConflictedLock::Reconcile);
        unmatched.push(Unmatched {
            package,
            manifest,
            inputs: inputs.map(|inputs| inputs.hashes()).unwrap_or_default(),
        });
    }
    Ok(unmatched)
}

/// Pairs the packages that are most alike first, and each only once.
fn pair(gone: &[Unmatched], new: &[Unmatched]) -> Vec<PackageMove> {
    let mut candidates = Vec::new();
    for from in gone {
        for to in new {
            if let Some(likeness) = likeness(from, to) {
                candidates.push((likeness, &from.package, &to.package));
            }
        }
    }
    candidates.sort_by_key(|(likeness, ..)| Reverse(*likeness));

    let mut paired = BTreeSet::new();
    let mut moves = Vec::new();
    for (_, from, to) in candidates {
        if paired.contains(&from.dir) || paired.contains(&to.dir) {
            continue;
        }
        paired.extend([&from.dir, &to.dir]);
        moves.push(PackageMove {
            from: from.clone(),
            to: to.clone(),
        });
    }
    moves
}

/// `None` if they have neither a chart nor an input file in common.
fn likeness(old: &Unmatched, new: &Unmatched) -> Option<Likeness> {
    let changed = differing(&old.inputs, &new.inputs);
    let identical = old.inputs.keys().filter(|path| !changed.contains(*path));
    let shared = old.manifest.charts.iter().filter(|chart| {
        let mut others = new.manifest.charts.iter();
        others.any(|other| is_same_chart(chart, other))
    });
    let likeness = Likeness {
        shared_folders: shared_folders(&old.package.dir, &new.package.dir),
        identical_inputs: identical.count(),
        shared_charts: shared.count(),
    };
    let is_related = likeness.shared_charts > 0 || likeness.identical_inputs > 0;
    is_related.then_some(likeness)
}

/// The path to a local source changes with the package's folder, so only its last part counts.
fn is_same_chart(old: &Chart, new: &Chart) -> bool {
    let old_source = &old.request.source;
    let new_source = &new.request.source;
    let has_same_source = if old_source.is_local() && new_source.is_local() {
        path::name(old_source.address()) == path::name(new_source.address())
    } else {
        old_source == new_source
    };
    has_same_source && old.request.name == new.request.name
}

fn shared_folders(old: &str, new: &str) -> usize {
    let pairs = old.rsplit('/').zip(new.rsplit('/'));
    pairs.take_while(|(old, new)| old == new).count()
}
