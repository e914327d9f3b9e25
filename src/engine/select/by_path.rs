//! The packages that one path stands for.

use std::path::Path;

use super::skipped::{SkipReason, Skipped};
use super::{PACKAGE_FILES, Selection, is_vendored, lock_of, manages, manifest_of};
use crate::base::error::Result;
use crate::base::glob::Rule;
use crate::base::{path, tree};
use crate::effects::snapshot::{self, At, EntryKind, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::sharing::Sharing;
use crate::model::manifest::PATCHES;

/// Which of the packages above a path it stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// The innermost one, if there can be none at or below the path.
    Nearest,
    /// The innermost one if none is found at or below the path, and each that has files there.
    /// Also any other package that has a shared patch there, or follows a package there.
    Overlapping,
}

pub(super) fn search(cx: &Context, given: &Path, at: &At, reach: Reach) -> Result<Selection> {
    let (workspace, rooted) = cx.locate(given)?;
    let top = Package::new(&workspace, &rooted);
    if rooted.is_empty() {
        return at_or_below(&top, at);
    }
    let root = Snapshot::new(&Package::new(&workspace, ""), at.clone())?;
    let kind = root.kind(&rooted)?;
    let mut found = match kind {
        Some(EntryKind::Folder) => at_or_below(&top, at)?,
        _ => Selection::default(),
    };
    if reach == Reach::Nearest && (found.has_a_package() || !found.skipped.is_empty()) {
        return Ok(found);
    }
    for (depth, package) in packages_above(&root, &rooted).enumerate() {
        let is_meant = depth == 0 && !found.has_a_package();
        let is_wanted =
            is_meant || (reach == Reach::Overlapping && overlaps(&package, &rooted, at));
        // A deleted file still stands for its package, but a mistyped path must not.
        if is_wanted && (kind.is_some() || was_or_should_be_there(&package, &rooted, at)) {
            found.packages.push(package);
        }
    }
    if reach == Reach::Overlapping {
        let sharing = Sharing {
            cx,
            snapshot: &root.of_folder(&rooted),
            entries: &[],
        };
        let mut others = sharing.users_of(&rooted)?;
        others.extend(sharing.followers_of(&rooted)?);
        for folder in others {
            found.packages.push(Package::new(&workspace, &folder));
        }
    }
    Ok(found)
}

fn at_or_below(top: &Package, at: &At) -> Result<Selection> {
    let workspace = &top.workspace;
    let discovered = snapshot::find_named(workspace, at, &top.dir, &PACKAGE_FILES)?;
    let mut packages = Vec::new();
    for dir in &discovered.found {
        packages.push(Package::new(workspace, dir));
    }
    let mut skipped = Vec::new();
    let mut skip = |dir: &str, reason: SkipReason| {
        let folder = Package::new(workspace, dir);
        skipped.push(Skipped { folder, reason });
    };
    for dir in &discovered.sparse {
        skip(dir, SkipReason::Sparse);
    }
    for dir in &discovered.not_utf8 {
        skip(dir, SkipReason::NotUtf8);
    }
    for dir in &discovered.behind_link {
        skip(dir, SkipReason::BehindLink);
    }
    for (dir, error) in &discovered.unreadable {
        skip(dir, SkipReason::Unreadable(error.to_string()));
    }
    // What lies in a dest is no package, and its own package reports what is wrong with it.
    packages.retain(|package| !is_vendored(package, at));
    skipped.retain(|skipped| !is_vendored(&skipped.folder, at));
    Ok(Selection {
        packages,
        skipped,
        removed: Vec::new(),
    })
}

/// The packages above `rooted`, innermost first. `root` is a snapshot of the workspace's root.
fn packages_above(root: &Snapshot, rooted: &str) -> impl Iterator<Item = Package> {
    let folders = path::folders(rooted).rev().chain([""]);
    folders.filter_map(|dir| {
        let has_file = |name: &&str| matches!(root.kind(&path::join(dir, name)), Ok(Some(_)));
        let package = Package::new(&root.package.workspace, dir);
        let is_package = PACKAGE_FILES.iter().any(has_file) && !is_vendored(&package, &root.at);
        is_package.then_some(package)
    })
}

/// Whether a check of `package` may have something to say of a file at or below `rooted`.
fn overlaps(package: &Package, rooted: &str, at: &At) -> bool {
    let Some(manifest) = manifest_of(package, at) else {
        return true;
    };
    let inner = path::below(rooted, &package.dir).unwrap_or_default();
    let mut patch_rules = manifest.patches.iter().flatten();
    if overlap(inner, PATCHES) || patch_rules.any(|rule| may_match_in(&rule.file, inner)) {
        return true;
    }
    if manifest.ignores(inner) {
        return false;
    }
    if overlap(inner, "charts")
        && let Ok(snapshot) = Snapshot::new(package, at.clone())
        && snapshot.is_chart().unwrap_or(true)
    {
        return true;
    }
    if manifest
        .dest_paths()
        .any(|dest| overlap(inner, dest.as_str()))
    {
        return true;
    }
    let Ok(Some(lock)) = lock_of(package, at) else {
        return false;
    };
    let mut locked_dests = lock.charts.iter().map(|chart| &chart.layout.dest);
    locked_dests.any(|dest| overlap(inner, dest.as_str()))
}

fn overlap(a: &str, b: &str) -> bool {
    path::is_within(a, b) || path::is_within(b, a)
}

/// Whether `rule` may name `place` or a file below it.
fn may_match_in(rule: &Rule, place: &str) -> bool {
    let text = rule.as_str();
    let spans_folders = rule.is_glob() && (text.contains('/') || text.contains("**"));
    path::is_within(text, place) || (spans_folders && overlap(place, rule.folder()))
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
        && let Ok(Some(head)) = repo.head()
        && let Ok(files) = repo.files_at(&head)
    {
        return files.contains_key(rooted) || tree::inside(&files, rooted).next().is_some();
    }
    false
}
