//! From the paths on the command line to packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::{tree, wording};
use crate::effects::snapshot::{self, At, EntryKind, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::inputs::read_manifest;
use crate::model::manifest::{LOCK, MANIFEST, Manifest};

/// Either of these makes a folder a package, so that one that lost its manifest is still seen.
const PACKAGE_FILES: [&str; 2] = [MANIFEST, LOCK];

/// The packages that `paths` stand for, in the state `at`. Finding none for a path is an error.
pub(crate) fn packages(cx: &Context, paths: &[PathBuf], at: &At) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for given in or_here(paths) {
        let found = packages_at(cx, given, at)?;
        if found.is_empty() {
            return Err(no_package(given, at));
        }
        packages.extend(found);
    }
    narrow(cx, packages, at)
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

/// Sorts `packages`, keeps each once, and keeps only those with the chart that `--chart` names.
pub(crate) fn narrow(cx: &Context, mut packages: Vec<Package>, at: &At) -> Result<Vec<Package>> {
    packages.sort_by_key(Package::on_disk);
    packages.dedup_by_key(|package| package.on_disk());
    let Some(wanted) = cx.focus.chart_name() else {
        return Ok(packages);
    };
    let mut all_names = BTreeSet::new();
    let mut kept = Vec::new();
    for package in packages {
        // A manifest that cannot be read may have the chart, so its package stays.
        let Some(manifest) = manifest_of(&package, at) else {
            kept.push(package);
            continue;
        };
        if manifest
            .charts
            .iter()
            .any(|chart| chart.request.name == wanted)
        {
            kept.push(package);
        }
        all_names.extend(manifest.charts.into_iter().map(|chart| chart.request.name));
    }
    if kept.is_empty() {
        let hint = format!("the charts are {}", wording::list_some(&all_names, 20));
        return Err(Error::invalid(
            format!("no manifest here has a chart `{wanted}`"),
            hint,
        ));
    }
    Ok(kept)
}

/// The packages at or below `given`, or else the one around it.
pub(crate) fn packages_at(cx: &Context, given: &Path, at: &At) -> Result<Vec<Package>> {
    let (workspace, rooted) = cx.locate(given)?;
    let root = Snapshot::new(&Package::new(&workspace, ""), at.clone())?;
    let kind = if rooted.is_empty() {
        Some(EntryKind::Folder)
    } else {
        root.kind(&rooted)?
    };
    if kind == Some(EntryKind::Folder) {
        let folders = snapshot::find_named(&workspace, at, &rooted, &PACKAGE_FILES)?;
        let below: Vec<Package> = folders
            .iter()
            .map(|dir| Package::new(&workspace, dir))
            .filter(|package| !is_vendored(package, at))
            .collect();
        if !below.is_empty() {
            return Ok(below);
        }
    }
    match package_around(&root, &rooted) {
        // A deleted file still stands for its package, but a mistyped path must not.
        Some(package) if kind.is_some() || was_or_should_be_there(&package, &rooted, at) => {
            Ok(vec![package])
        }
        _ => Ok(Vec::new()),
    }
}

/// The innermost package above `rooted`. `root` is a snapshot of the workspace's root.
fn package_around(root: &Snapshot, rooted: &str) -> Option<Package> {
    for dir in path::folders(rooted).rev().chain([""]) {
        let has_file = |name: &&str| matches!(root.kind(&path::join(dir, name)), Ok(Some(_)));
        let package = Package::new(&root.package.workspace, dir);
        if PACKAGE_FILES.iter().any(has_file) && !is_vendored(&package, &root.at) {
            return Some(package);
        }
    }
    None
}

/// Whether `rooted` is on the disk, in HEAD, or in one of the package's dests.
fn was_or_should_be_there(package: &Package, rooted: &str, at: &At) -> bool {
    let in_package = path::below(rooted, &package.dir).unwrap_or_default();
    package.workspace.root.join(rooted).exists()
        || is_in_head(package, rooted)
        || manages(package, at, in_package)
}

fn is_in_head(package: &Package, rooted: &str) -> bool {
    if let Some(repo) = package.repo()
        && let Ok(Some(head)) = repo.resolve("HEAD")
        && let Ok(files) = repo.files_at(&head)
    {
        return files.contains_key(rooted) || tree::inside(&files, rooted).next().is_some();
    }
    false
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
pub(super) fn manifest_of(package: &Package, at: &At) -> Option<Manifest> {
    let snapshot = Snapshot::new(package, at.clone()).ok()?;
    let (_, manifest) = read_manifest(&snapshot).ok()?;
    Some(manifest)
}

fn manages(package: &Package, at: &At, path: &str) -> bool {
    let Some(manifest) = manifest_of(package, at) else {
        return false;
    };
    TreePath::parse(path).is_ok_and(|path| manifest.manages(&path))
}

pub(crate) fn no_package(given: &Path, at: &At) -> Error {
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
