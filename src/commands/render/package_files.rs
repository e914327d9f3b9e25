//! Reads the files of a package that Helm may load, with symlinks replaced by what they lead to.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::CHART_FILE;
use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files};
use crate::effects::git::{GitFiles, Repo};
use crate::effects::snapshot::{At, EntryKind, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::policy::Policy;
use crate::engine::{inputs, open};
use crate::model::manifest::Tracking;

/// Symlinks that are nested more deeply than this are taken to form a circle.
const MAX_LINK_DEPTH: usize = 8;

/// The user's own files: those outside the dests, and those that `ignore` lists.
pub(super) fn own(comparison: &Comparison<'_>) -> Result<Files> {
    let snapshot = &comparison.snapshot;
    let manifest = &comparison.inputs.manifest;
    let filter = FileFilter::new(comparison, snapshot)?;
    // Without `ignore`, nothing in a dest is the user's, so the dests need not be read.
    let skips_dests = manifest.ignore.is_empty();
    let skip = |file: &str| filter.excludes(file) || (skips_dests && filter.is_in_a_dest(file));
    let mut files = read_following_links(snapshot, "", &skip, 0)?;
    files.retain(|path, _| manifest.ignores(path.as_str()) || !filter.is_in_a_dest(path.as_str()));
    files.retain(|path, _| comparison.vendored.archives.dest_of(path) == path);
    Ok(files)
}

/// The user's own files and the vendored ones, as `snapshot` has them.
pub(super) fn all_in(comparison: &Comparison<'_>, snapshot: &Snapshot) -> Result<Files> {
    let filter = FileFilter::new(comparison, snapshot)?;
    let mut files = read_following_links(snapshot, "", &|file| filter.excludes(file), 0)?;
    let Ok((_, manifest)) = inputs::read_manifest(snapshot) else {
        return Ok(files);
    };
    let has_archives = manifest.charts.iter().any(|chart| chart.layout.is_packed());
    if !has_archives && manifest.tracking == Tracking::Tracked {
        return Ok(files);
    }
    // Such charts are not in that state as plain files.
    let then = open::compare(comparison.cx, snapshot, Policy::Rebuild)?;
    let archives = &then.vendored.archives;
    files.retain(|path, _| archives.dest_of(path) == path);
    files.append(&mut archives.content());
    for dest in then.unbuilt_dests() {
        for (path, entry) in then
            .expected()
            .iter()
            .filter(|(path, _)| path.is_within(&dest))
        {
            files.insert(path.clone(), entry.require(path)?.clone());
        }
    }
    Ok(files)
}

/// Tells which files of a package can be part of a chart.
struct FileFilter<'a> {
    package: &'a Package,
    /// Whether the package is itself a chart. If it is not, only its dests matter.
    is_chart: bool,
    dests: BTreeSet<TreePath>,
    /// Only for a working tree in a repository. Other states have no untracked files.
    checkout: Option<Checkout<'a>>,
}

struct Checkout<'a> {
    repo: &'a Repo,
    index: Arc<GitFiles>,
}

impl<'a> FileFilter<'a> {
    fn new(comparison: &Comparison<'_>, snapshot: &'a Snapshot) -> Result<FileFilter<'a>> {
        let package = &snapshot.package;
        let is_chart = snapshot.kind(CHART_FILE)?.is_some();
        let checkout = match package.repo() {
            Some(repo) if snapshot.at == At::Disk => Some(Checkout {
                repo,
                index: repo.index()?,
            }),
            _ => None,
        };
        Ok(FileFilter {
            package,
            is_chart,
            dests: comparison.inputs.all_dests(),
            checkout,
        })
    }

    fn excludes(&self, file: &str) -> bool {
        if is_git_folder(file) {
            return true;
        }
        if self.is_in_a_dest(file) || self.leads_to_a_dest(file) {
            return false;
        }
        !self.is_chart || self.is_build_output(file)
    }

    fn is_in_a_dest(&self, file: &str) -> bool {
        self.dests
            .iter()
            .any(|dest| path::is_within(file, dest.as_str()))
    }

    fn leads_to_a_dest(&self, folder: &str) -> bool {
        self.dests
            .iter()
            .any(|dest| path::is_within(dest.as_str(), folder))
    }

    /// Whether `file` is at the top of the package, untracked, and ignored by git. `charts` never
    /// counts: packed dependencies are part of a chart, though git often ignores them.
    fn is_build_output(&self, file: &str) -> bool {
        let Some(Checkout { repo, index }) = &self.checkout else {
            return false;
        };
        if file.contains('/') || file == "charts" {
            return false;
        }
        let rooted = self.package.rooted(file);
        let is_tracked =
            index.contains_key(&rooted) || tree::inside(index, &rooted).next().is_some();
        !is_tracked && repo.seems_ignored(&format!("{rooted}/"))
    }
}

fn is_git_folder(file: &str) -> bool {
    path::name(file) == ".git"
}

/// The files at or below `top`. `depth` is how many symlinks were followed to get there.
fn read_following_links(
    snapshot: &Snapshot,
    top: &str,
    skip: &dyn Fn(&str) -> bool,
    depth: usize,
) -> Result<Files> {
    let mut files = Files::new();
    for (path, file) in snapshot.read(snapshot.list(top, skip)?)? {
        if file.mode == Mode::Symlink {
            files.extend(read_link_target(snapshot, &path, depth)?);
        } else {
            files.insert(path, file);
        }
    }
    Ok(files)
}

/// What `link` leads to in the repository, placed where the link is.
fn read_link_target(snapshot: &Snapshot, link: &TreePath, depth: usize) -> Result<Files> {
    let end = snapshot
        .follow(link.as_str())
        .map_err(|error| error.at(link))?;
    if end.kind.is_none() || depth > MAX_LINK_DEPTH {
        let message = "this symlink leads nowhere, or in a circle";
        let hint = "fix it, as Helm cannot load the chart otherwise";
        return Err(Error::invalid(message, hint).at(link));
    }
    if end.kind == Some(EntryKind::Folder) {
        let folder = snapshot_of_folder(snapshot, &end.rooted)?;
        let files = read_following_links(&folder, "", &is_git_folder, depth + 1)?;
        return Ok(files
            .into_iter()
            .map(|(inner, file)| (link.join(&inner), file))
            .collect());
    }
    let parent = snapshot_of_folder(snapshot, path::parent(&end.rooted))?;
    let files = read_following_links(&parent, path::name(&end.rooted), &is_git_folder, depth + 1)?;
    Ok(files
        .into_values()
        .map(|file| (link.clone(), file))
        .collect())
}

/// The same state, seen from another folder of the repository.
fn snapshot_of_folder(snapshot: &Snapshot, rooted: &str) -> Result<Snapshot> {
    let folder = Package::new(&snapshot.package.workspace, rooted);
    Snapshot::new(&folder, snapshot.at.clone())
}
