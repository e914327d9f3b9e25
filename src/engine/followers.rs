//! The packages that take a version `from` another one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::file::File;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::select::{self, Selection};
use crate::engine::sharing::Sharing;
use crate::model::manifest::{LOCK, MANIFEST};

/// Like [`Selection::run`], for `work` that may move versions. A package waits for those that it
/// follows. Where a follower is not among the selected, a note says what is left to run.
pub(crate) fn run_leaders_first<D: Send>(
    cx: &Context,
    selection: &Selection,
    work: impl Fn(&Package, &mut Diagnostics) -> Result<D> + Sync,
) -> Vec<Outcome<D>> {
    let selected = &selection.packages;
    selection.run_in_rounds(cx, &rounds(selected), |package, diagnostics| {
        let before = lock_file(package);
        let details = work(package, diagnostics)?;
        if before.is_some() && lock_file(package) != before {
            note_followers(cx, package, selected, diagnostics);
        }
        Ok(details)
    })
}

/// Those of a circle come last, and each reports it.
fn rounds(packages: &[Package]) -> Vec<Vec<Package>> {
    let mut waiting: BTreeMap<PathBuf, (&Package, Vec<PathBuf>)> = BTreeMap::new();
    for package in packages {
        waiting.insert(package.on_disk(), (package, leaders_of(package)));
    }
    let mut rounds = Vec::new();
    while !waiting.is_empty() {
        let all = waiting.values();
        let ready = all.filter(|(_, leaders)| leaders.iter().all(|it| !waiting.contains_key(it)));
        let mut round = Vec::from_iter(ready.map(|(package, _)| (*package).clone()));
        if round.is_empty() {
            round.extend(waiting.values().map(|(package, _)| (*package).clone()));
        }
        for package in &round {
            waiting.remove(&package.on_disk());
        }
        rounds.push(round);
    }
    rounds
}

/// The folders, on disk, of the packages that `package` follows.
fn leaders_of(package: &Package) -> Vec<PathBuf> {
    let Some(manifest) = select::manifest_of(package, &At::Disk) else {
        return Vec::new();
    };
    let folders = manifest
        .leaders()
        .filter_map(|leader| path::resolve(&package.dir, path::parent(leader.as_str())));
    Vec::from_iter(folders.map(|dir| Package::new(&package.workspace, &dir).on_disk()))
}

fn lock_file(package: &Package) -> Option<File> {
    let snapshot = Snapshot::new(package, At::Disk).ok()?;
    snapshot.file(&TreePath::fixed(LOCK), Limit::Index).ok()?
}

fn note_followers(
    cx: &Context,
    leader: &Package,
    selected: &[Package],
    diagnostics: &mut Diagnostics,
) {
    for follower in followers_of(cx, leader) {
        let place = follower.package.on_disk();
        if is_behind(&follower) && selected.iter().all(|other| other.on_disk() != place) {
            let manifest = path::join(
                &path::relative(&leader.dir, &follower.package.dir),
                MANIFEST,
            );
            diagnostics.note(hint!(
                "{} takes its version from here, and is not moved yet; run {}",
                follower.package.shown(""),
                Run::UpgradePending.scope(manifest),
            ));
        }
    }
}

/// Names the packages that follow the chart `name`, which `leader` no longer has.
pub(crate) fn note_orphans(
    cx: &Context,
    leader: &Package,
    name: &str,
    diagnostics: &mut Diagnostics,
) {
    for follower in followers_of(cx, leader) {
        let manifest = select::manifest_of(&follower.package, &At::Disk);
        let mut charts = manifest.iter().flat_map(|manifest| &manifest.charts);
        if charts.any(|chart| chart.request.name == name && chart.leader().is_some()) {
            diagnostics.note(format!(
                "{} takes `{name}` from here; remove it there too, or give it a source",
                follower.package.shown(""),
            ));
        }
    }
}

fn followers_of(cx: &Context, leader: &Package) -> Vec<Snapshot> {
    let Ok(snapshot) = Snapshot::new(leader, At::Disk) else {
        return Vec::new();
    };
    let sharing = Sharing {
        cx,
        snapshot: &snapshot,
        entries: &[],
    };
    let folders = sharing
        .followers_of(&leader.rooted(MANIFEST))
        .unwrap_or_default();
    folders
        .iter()
        .map(|folder| snapshot.of_folder(folder))
        .collect()
}

fn is_behind(follower: &Snapshot) -> bool {
    Inputs::load_unparsed(follower, ConflictedLock::Reconcile).is_ok_and(|inputs| {
        let mut charts = inputs.manifest.charts.iter();
        charts.any(|chart| chart.from.is_some() && inputs.is_pending(chart))
    })
}
