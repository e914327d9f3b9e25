//! The working tree as a recipe sees it, and the way between a recipe's virtual paths and ours.

use std::path::Path;

use super::recipe::simulate::{self, Mount};
use super::recipe::{Fetch, Presence, ROOT, RecipeFs};
use crate::base::file::File;
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::base::tree::{self, CHART_FILE};
use crate::effects::auth;
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::effects::source::LocalFiles;
use crate::effects::walk;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::model::layout::{Layout, Shape};

/// What the recipe of the snapshot's package may look at.
#[derive(Clone, Copy)]
pub(super) struct WorkingTree<'a> {
    pub(super) cx: &'a Context,
    pub(super) snapshot: &'a Snapshot,
}

impl WorkingTree<'_> {
    /// The file at a virtual path.
    pub(super) fn file(&self, place: &str) -> Option<File> {
        let end = self.snapshot.follow(&self.relative(place)?).ok()?;
        let path = TreePath::parse(&end.rooted).ok()?;
        self.snapshot
            .of_folder("")
            .file(&path, Limit::Download)
            .ok()?
    }

    /// The way from the package to a virtual path. It may lead out of the package.
    fn relative(&self, virtual_path: &str) -> Option<String> {
        Some(path::relative(
            &self.snapshot.package.dir,
            rooted(virtual_path)?,
        ))
    }
}

impl RecipeFs for WorkingTree<'_> {
    fn read(&self, file: &str) -> Option<String> {
        let bytes = LocalFiles::read(self.snapshot, &self.relative(file)?, Limit::Patch).ok()?;
        Some(text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn names(&self, folder: &str) -> Option<Vec<String>> {
        let end = self.snapshot.follow(&self.relative(folder)?).ok()?;
        if end.kind != Some(EntryKind::Folder) {
            return None;
        }
        names_in(&self.snapshot.package.workspace.root.join(end.rooted))
    }

    fn alias(&self, name: &str) -> Option<String> {
        auth::repository_url(&self.cx.settings, name)
    }

    fn presence(&self, place: &str) -> Presence {
        let Some(Ok(place)) = rooted(place).map(TreePath::parse) else {
            return Presence::Absent;
        };
        let top = self.snapshot.of_folder("");
        let index = top.package.repo().and_then(|repo| repo.index().ok());
        let is_tracked = index.is_some_and(|index| {
            index.contains_key(place.as_str())
                || tree::inside(&index, place.as_str()).next().is_some()
        });
        let exists = !matches!(top.kind(place.as_str()), Ok(None));
        // A rule for folders matches only what is in one.
        let inside = place.join(&TreePath::fixed(CHART_FILE));
        if is_tracked && exists {
            Presence::Tracked
        } else if !is_tracked
            && top
                .ignored([&place, &inside])
                .is_ok_and(|it| !it.is_empty())
        {
            Presence::Ignored
        } else if exists {
            Presence::Untracked
        } else {
            Presence::Absent
        }
    }
}

/// The UTF-8 names in a folder on the disk, sorted.
fn names_in(folder: &Path) -> Option<Vec<String>> {
    let mut names: Vec<String> = walk::names(folder)
        .ok()?
        .into_iter()
        .filter_map(|name| name.into_string().ok())
        .collect();
    names.sort();
    Some(names)
}

/// The virtual path for a path from the workspace's root.
pub(super) fn virtual_path(rooted: &str) -> String {
    path::join(ROOT, rooted)
}

/// A virtual path from the workspace's root, unless it is temporary.
pub(super) fn rooted(virtual_path: &str) -> Option<&str> {
    if virtual_path == ROOT {
        return Some("");
    }
    path::below(virtual_path, ROOT)
}

/// A virtual path from `package`, if it lies in there.
pub(super) fn path_in(package: &Package, virtual_path: &str) -> Option<TreePath> {
    let inside = path::below(rooted(virtual_path)?, &package.dir)?;
    TreePath::parse(inside).ok()
}

/// The same, where it may lie outside.
pub(super) fn input_path(package: &Package, virtual_path: &str) -> Option<InputPath> {
    InputPath::try_from(path::relative(&package.dir, rooted(virtual_path)?)).ok()
}

/// The virtual path of the dest that a manifest gives to `mount`, which is part of `fetch`. `None`
/// for an archive whose name has no version.
pub(super) fn dest_of(mount: &Mount, fetch: &Fetch) -> Option<String> {
    if mount.shape != Shape::Packed {
        return Some(mount.dest.clone());
    }
    let name = fetch.declared_as.as_deref().or(mount.archive_stem())?;
    Some(path::join(path::parent(&mount.dest), name))
}

/// The same as the layout of a chart in `package`, if it lies in there.
pub(super) fn layout_in(package: &Package, mount: &Mount, fetch: &Fetch) -> Option<Layout> {
    Some(Layout {
        path: TreePath::parse(&mount.path).ok(),
        only: simulate::rules(&mount.only),
        remove: mount.remove_rules(),
        shape: mount.shape,
        ..Layout::at(path_in(package, &dest_of(mount, fetch)?)?)
    })
}

/// Whether the package's folder has anything called `name`, even a broken link.
pub(super) fn has_entry(package: &Package, name: &str) -> bool {
    package.on_disk().join(name).symlink_metadata().is_ok()
}
