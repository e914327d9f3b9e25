//! From the paths on the command line to packages, and to warnings about those out of reach.

mod by_chart;
mod by_path;
mod removed;
mod skipped;

use std::path::{Path, PathBuf};

use self::by_path::Reach;
pub(crate) use self::removed::Removed;
pub(crate) use self::skipped::{SkipReason, Skipped};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::finding::Finding;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::wording;
use crate::effects::disk;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::read_manifest;
use crate::model::lock::Lock;
use crate::model::manifest::{LOCK, MANIFEST, Manifest};

/// Either of these makes a folder a package, so that one that lost its manifest is still seen.
const PACKAGE_FILES: [&str; 2] = [MANIFEST, LOCK];

/// What the paths on the command line stand for.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) packages: Vec<Package>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) removed: Vec<Removed>,
}

impl From<Vec<Package>> for Selection {
    fn from(packages: Vec<Package>) -> Selection {
        Selection {
            packages,
            ..Selection::default()
        }
    }
}

impl Selection {
    /// The packages at or below each of `paths`, or else the one around it, in the state `at`.
    /// Finding none for a path is an error, and so is finding only such as have to be skipped.
    pub(crate) fn of(cx: &Context, paths: &[PathBuf], at: &At) -> Result<Selection> {
        let mut selection = Selection::default();
        for given in or_here(paths) {
            let found = by_path::search(cx, given, at, Reach::Nearest)?;
            found.require_some(cx, given, at)?;
            selection.extend(found);
        }
        selection.sort();
        by_chart::narrow(cx, &mut selection, at, None)?;
        match selection.skipped.first() {
            Some(skipped) if selection.packages.is_empty() => Err(skipped.error()),
            _ => Ok(selection),
        }
    }

    /// All that a check of `paths` has to look at. That is more than a command may write to: an
    /// outer package with files in one of the paths, and one that has been removed. `since` is the
    /// commit to compare with.
    pub(crate) fn to_check(
        cx: &Context,
        paths: &[PathBuf],
        at: &At,
        since: Option<&str>,
    ) -> Result<Selection> {
        let mut selection = Selection::default();
        for given in or_here(paths) {
            let mut found = by_path::search(cx, given, at, Reach::Overlapping)?;
            found.removed = removed::search(cx, given, at, since)?;
            found.require_some(cx, given, at)?;
            selection.extend(found);
        }
        selection.sort();
        by_chart::narrow(cx, &mut selection, at, since)?;
        Ok(selection)
    }

    /// Runs `work` on each package, and adds an outcome for each warning.
    pub(crate) fn run<D: Send>(
        &self,
        cx: &Context,
        work: impl Fn(&Package, &mut Diagnostics) -> Result<D> + Sync,
    ) -> Vec<Outcome<D>> {
        self.run_in_rounds(cx, std::slice::from_ref(&self.packages), work)
    }

    /// The same, where each of `rounds`, which together are the packages, waits for the one before.
    pub(crate) fn run_in_rounds<D: Send>(
        &self,
        cx: &Context,
        rounds: &[Vec<Package>],
        work: impl Fn(&Package, &mut Diagnostics) -> Result<D> + Sync,
    ) -> Vec<Outcome<D>> {
        let mut outcomes = Vec::new();
        for round in rounds {
            outcomes.extend(round.iter().zip(cx.run_packages(round, &work)));
        }
        for skipped in &self.skipped {
            outcomes.push((&skipped.folder, skipped.outcome(cx)));
        }
        for removed in &self.removed {
            if removed.left_files() {
                outcomes.push((&removed.package, removed.outcome(cx)));
            }
        }
        outcomes.sort_by_cached_key(|(package, _)| package.on_disk());
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Puts each list in the order of its paths, and keeps each folder once.
    pub(crate) fn sort(&mut self) {
        sort_by_folder(&mut self.packages, Package::on_disk);
        sort_by_folder(&mut self.skipped, |skipped| skipped.folder.on_disk());
        // One path may lead to a package that the search below another had to skip.
        let packages = &self.packages;
        self.skipped.retain(|skipped| {
            let folder = skipped.folder.on_disk();
            !skipped.is_a_package()
                || packages
                    .binary_search_by_key(&folder, Package::on_disk)
                    .is_err()
        });
        sort_by_folder(&mut self.removed, |removed| removed.package.on_disk());
    }

    fn extend(&mut self, other: Selection) {
        self.packages.extend(other.packages);
        self.skipped.extend(other.skipped);
        self.removed.extend(other.removed);
    }

    /// Whether there is a package, or was one in the commit that is compared with.
    fn has_a_package(&self) -> bool {
        !self.packages.is_empty()
            || self.skipped.iter().any(Skipped::is_a_package)
            || self.removed.iter().any(Removed::was_committed)
    }

    fn require_some(&self, cx: &Context, given: &Path, at: &At) -> Result<()> {
        if self.has_a_package() {
            return Ok(());
        }
        match self.skipped.first() {
            Some(skipped) => Err(skipped.error()),
            None if *at == At::Disk && is_absent(&cx.cwd.join(given)) => Err(no_such_path(given)),
            None => Err(no_package(given, at).with_kind(ErrorKind::NoPackages)),
        }
    }
}

fn sort_by_folder<T>(items: &mut Vec<T>, folder: impl Fn(&T) -> PathBuf) {
    items.sort_by_cached_key(&folder);
    items.dedup_by_key(|item| folder(item));
}

/// The outcome of a folder of which there is only a warning. Its paths start at the workspace's
/// root, as the folder may not exist for a hint to be run in.
fn warning_outcome<D>(cx: &Context, folder: &Package, warning: Finding) -> Outcome<D> {
    let root = Package::new(&folder.workspace, "");
    Outcome {
        path: folder.shown(""),
        ..cx.run_package(&root, |_| Err(warning.into()))
    }
}

/// The packages of [`Selection::of`], for a command that has no report in which to name the others.
pub(crate) fn packages(cx: &Context, paths: &[PathBuf], at: &At) -> Result<Vec<Package>> {
    let selection = Selection::of(cx, paths, at)?;
    for skipped in &selection.skipped {
        tracing::info!("skipping {}", skipped.error());
    }
    Ok(selection.packages)
}

/// The one package that a command about a single patch or version is for.
pub(crate) fn sole_package(cx: &Context, paths: &[PathBuf], at: &At) -> Result<Package> {
    let mut packages = packages(cx, paths, at)?;
    if paths.is_empty()
        && let Some(here) = packages
            .iter()
            .position(|package| package.on_disk() == cx.cwd)
    {
        return Ok(packages.swap_remove(here));
    }
    if packages.len() > 1 {
        let names = wording::list_some(packages.iter().map(|package| package.shown("")), 4);
        let message = format!("this is for one package, and there are {names}");
        return Err(Error::invalid(
            message,
            "run it in the package's folder, or name that with `-C DIR`",
        ));
    }
    Ok(packages.remove(0))
}

/// `paths`, or the current folder if there are none.
pub(crate) fn or_here(paths: &[PathBuf]) -> Vec<&Path> {
    if paths.is_empty() {
        return vec![Path::new(".")];
    }
    paths.iter().map(PathBuf::as_path).collect()
}

/// Whether the folder lies in another package's dest, where a manifest or a Makefile is just a
/// vendored file.
pub(crate) fn is_vendored(package: &Package, at: &At) -> bool {
    let dir = package.dir.as_str();
    if dir.is_empty() {
        return false;
    }
    [""].into_iter().chain(path::folders(dir)).any(|outer| {
        let manifest = path::join(path::below(dir, outer).unwrap_or(dir), MANIFEST);
        manages(&Package::new(&package.workspace, outer), at, &manifest)
    })
}

/// The package's manifest, if it can be read.
pub(crate) fn manifest_of(package: &Package, at: &At) -> Option<Manifest> {
    let snapshot = Snapshot::new(package, at.clone()).ok()?;
    let (_, manifest) = read_manifest(&snapshot).ok()?;
    Some(manifest)
}

/// The package's lock, if it has one.
fn lock_of(package: &Package, at: &At) -> Result<Option<Lock>> {
    let snapshot = Snapshot::new(package, at.clone())?;
    let file = snapshot.file(&TreePath::fixed(LOCK), Limit::Index)?;
    file.map(|file| Lock::parse(file.bytes(), snapshot.limits()))
        .transpose()
}

fn manages(package: &Package, at: &At, path: &str) -> bool {
    let Some(manifest) = manifest_of(package, at) else {
        return false;
    };
    TreePath::parse(path).is_ok_and(|path| manifest.manages(&path))
}

fn is_absent(place: &Path) -> bool {
    matches!(disk::metadata(place), Ok(None))
}

fn no_such_path(given: &Path) -> Error {
    let message = format!("there is no file or folder `{}`", given.display());
    Error::invalid(message, "check the path; it starts at the current folder")
}

fn no_package(given: &Path, at: &At) -> Error {
    let place = if given == Path::new(".") {
        "the current folder".to_owned()
    } else {
        format!("`{}`", given.display())
    };
    let missing = format!("no {MANIFEST} in, below or around {place}");
    match at {
        At::Disk => Error::invalid(
            format!("found {missing}"),
            hint!(
                "check the path; start a package with {}, or convert Makefiles with {}",
                Run::Add.arg("SOURCE"),
                Run::Import,
            ),
        ),
        At::Index => Error::invalid(
            format!("git's index has {missing}"),
            "`git add` the package; if it is gone for good, remove the hook",
        ),
        At::Commit(_) => Error::invalid(
            format!("that commit has {missing}"),
            "check the path and the revision",
        ),
    }
}
