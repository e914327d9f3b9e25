//! Finds and reads the archives in which packed charts are kept.

use std::collections::{BTreeMap, BTreeSet};

use super::{EntryKind, Snapshot, lfs};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::file::{File, Mode};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::text::BOM;
use crate::base::tree::{Files, Tree};
use crate::base::version;
use crate::model::chart::archive;

/// A dest that is packed, or was when the lock was written.
pub(crate) struct PackedDest {
    pub(crate) dest: TreePath,
    /// The versions that its archive is likely to have, the likeliest first.
    pub(crate) versions: Vec<String>,
    /// The chart's own name, after which Helm calls an archive.
    pub(crate) chart_name: Option<String>,
}

#[derive(Clone)]
pub(crate) struct StoredArchive {
    pub(crate) path: TreePath,
    pub(crate) file: File,
    /// What it holds, placed at the dest; or why it cannot be read.
    pub(crate) content: Result<Files>,
}

impl StoredArchive {
    fn read(
        snapshot: &Snapshot,
        path: &TreePath,
        dest: &TreePath,
    ) -> Result<Option<StoredArchive>> {
        let Some(file) = snapshot.file(path, Limit::Download)? else {
            return Ok(None);
        };
        let Some(real) = lfs::content(snapshot, path, &file)? else {
            return Err(lfs::not_fetched().at(path));
        };
        let content = archive::unpack_at(real.bytes(), dest, snapshot.limits());
        Ok(Some(StoredArchive {
            content: content.map_err(|error| unreadable(error, path)),
            path: path.clone(),
            file,
        }))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Archives {
    pub(crate) by_dest: BTreeMap<TreePath, StoredArchive>,
    /// Further archives that are named after a dest, each with that dest.
    pub(crate) surplus: BTreeMap<TreePath, (TreePath, File)>,
}

impl Archives {
    /// `skip` tells the user's own files.
    pub(crate) fn read(
        snapshot: &Snapshot,
        dests: &[PackedDest],
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<Archives> {
        let mut candidates = Vec::new();
        for packed in dests {
            let paths = packed.list(snapshot, skip)?;
            candidates.extend(paths.into_iter().map(|path| (packed, path)));
        }
        // Several aliases may claim an archive with Helm's name, so each takes its own name first.
        candidates.sort_by_key(|(packed, path)| !packed.is_namesake_of(path.as_str()));
        let mut archives = Archives::default();
        for (PackedDest { dest, .. }, path) in &candidates {
            if !archives.by_dest.contains_key(dest) && !archives.has(path.as_str()) {
                let stored = StoredArchive::read(snapshot, path, dest)?;
                archives.by_dest.extend(stored.map(|it| (dest.clone(), it)));
            }
        }
        for (packed, path) in candidates {
            if !archives.has(path.as_str())
                && let Some(file) = snapshot.file(&path, Limit::Download)?
            {
                archives.surplus.insert(path, (packed.dest.clone(), file));
            }
        }
        Ok(archives)
    }

    /// The one of them that is the file `path`.
    pub(crate) fn file_at(&self, path: &TreePath) -> Option<&File> {
        let stored = self.by_dest.values().find(|archive| archive.path == *path);
        let surplus = self.surplus.get(path).map(|(_, file)| file);
        stored.map(|archive| &archive.file).or(surplus)
    }

    /// Whether the file `path` is one of them.
    pub(crate) fn has(&self, path: &str) -> bool {
        let mut stored = self.by_dest.values();
        self.surplus.contains_key(path) || stored.any(|archive| archive.path.as_str() == path)
    }

    /// The dest that `path` is the archive of, or else `path` itself.
    pub(crate) fn dest_of<'a>(&'a self, path: &'a TreePath) -> &'a TreePath {
        let found = self.by_dest.iter().find(|(_, it)| it.path == *path);
        found.map_or(path, |(dest, _)| dest)
    }

    /// The dest whose archive `path` would be in.
    pub(crate) fn dest_around(&self, path: &TreePath) -> Option<&TreePath> {
        self.by_dest.keys().find(|dest| path.is_within(dest))
    }

    /// The files in all that can be read.
    pub(crate) fn content(&self) -> Files {
        let stored = self.by_dest.values();
        let readable = stored.filter_map(|archive| archive.content.clone().ok());
        readable.flatten().collect()
    }

    /// The same, with what Helm takes from no archive as `expected` has it: each file's mode, and a
    /// byte order mark.
    pub(crate) fn content_like(&self, expected: &Tree) -> Tree {
        let mut tree = Tree::new();
        for (path, mut file) in self.content() {
            if let Some(entry) = expected.get(&path).filter(|it| it.mode() != Mode::Symlink) {
                file = file.with_mode(entry.mode());
                if entry.digest() != Some(file.digest()) {
                    let marked = File::new([BOM, file.bytes()].concat(), file.mode);
                    let is_marked = entry.known().is_some_and(|it| it.bytes().starts_with(BOM));
                    if is_marked || entry.digest() == Some(marked.digest()) {
                        file = marked;
                    }
                }
            }
            tree.insert(path, file.into());
        }
        tree
    }
}

impl PackedDest {
    /// The files that may be its archive, the likeliest first.
    pub(crate) fn list(
        &self,
        snapshot: &Snapshot,
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<TreePath>> {
        let folder = path::parent(self.dest.as_str());
        if snapshot.kind(folder)? != Some(EntryKind::Folder) {
            return Ok(Vec::new());
        }
        let is_candidate = |file: &str| path::parent(file) == folder && self.rank(file).is_some();
        let is_left_out = |file: &str| file != folder && (skip(file) || !is_candidate(file));
        let found: BTreeSet<TreePath> = snapshot.list(folder, &is_left_out)?;
        let mut paths = Vec::from_iter(found);
        paths.sort_by_key(|path| self.rank(path.as_str()));
        Ok(paths)
    }

    fn is_namesake_of(&self, file: &str) -> bool {
        archive::version_in_name(file, self.dest.name()).is_some_and(version::is_exact)
    }

    /// How unlikely `file` is to be its archive. `None` if it is named after another chart.
    fn rank(&self, file: &str) -> Option<usize> {
        let likelihood = |found: &str| {
            let mut known = self.versions.iter();
            known.position(|known| known.trim_start_matches('v') == found.trim_start_matches('v'))
        };
        if let Some(found) = archive::version_in_name(file, self.dest.name()) {
            // `app-2-1.0.0.tgz` belongs to `app-2`, though `2-1.0.0` reads as a version.
            let any_version = version::is_exact(found).then_some(usize::MAX);
            if let Some(rank) = likelihood(found).or(any_version) {
                return Some(rank);
            }
        }
        // Helm's name is the same for each alias, so only the version tells them apart.
        let name = self.chart_name.as_deref()?;
        likelihood(archive::version_in_name(file, name)?)
    }
}

fn unreadable(error: Error, path: &TreePath) -> Error {
    if error.kind() == ErrorKind::LimitExceeded {
        return error.at(path);
    }
    let hint = hint!(
        "restore it from git, or replace it with {}",
        Run::UpdateForce
    );
    error.at(path).with_hint(hint)
}
