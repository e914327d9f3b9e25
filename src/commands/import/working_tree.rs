//! The working tree as a recipe sees it, and the way between a recipe's virtual paths and ours.

use std::path::Path;

use super::recipe::simulate::{self, Mount};
use super::recipe::{ROOT, RecipeFs};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::text;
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

/// A mount as the layout of a chart in `package`, if it lies in there.
pub(super) fn layout_in(package: &Package, mount: &Mount) -> Option<Layout> {
    let dest = path_in(package, &mount.dest)?;
    Some(Layout {
        path: TreePath::parse(&mount.path).ok(),
        only: simulate::rules(&mount.only),
        remove: simulate::rules(&mount.remove),
        shape: if mount.is_file {
            Shape::File
        } else {
            Shape::Folder
        },
        ..Layout::at(dest)
    })
}

/// Whether the package's folder has anything called `name`, even a broken link.
pub(super) fn has_entry(package: &Package, name: &str) -> bool {
    package.on_disk().join(name).symlink_metadata().is_ok()
}
