//! Reads a package from the working tree, git's index or a commit, through one interface.
//!
//! Nothing is ever read through a symlink, except a local source, whose links are followed as long as
//! they stay in the repository.

mod discover;
mod local;
mod vendored;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

pub(crate) use self::discover::find_named;
pub(crate) use self::vendored::Vendored;
use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::Code;
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files};
use crate::effects::disk;
use crate::effects::git::{GitFiles, IndexState};
use crate::effects::workspace::{Package, Workspace};
use crate::model::manifest;

/// Whether an index entry in that state stands for a file.
type Counts = fn(IndexState) -> bool;

/// Which state of the repository to read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum At {
    Disk,
    Index,
    /// A full commit name.
    Commit(String),
}

impl At {
    /// The commit that the user named.
    pub(crate) fn revision(workspace: &Workspace, revision: &str, flag: &str) -> Result<At> {
        let repo = workspace.require_repo(flag)?;
        repo.resolve(revision)?
            .map(At::Commit)
            .ok_or_else(|| match repo.is_shallow() {
                true => {
                    Error::unavailable(format!("`{revision}` is not in this shallow clone"), DEEPEN)
                }
                false => Error::invalid(
                    format!("`{revision}` names no commit"),
                    "check the spelling, or fetch it first",
                ),
            })
    }

    fn files(&self, workspace: &Workspace) -> Result<Option<Arc<GitFiles>>> {
        match self {
            At::Disk => Ok(None),
            At::Index => workspace.require_repo("`--staged`")?.index().map(Some),
            At::Commit(commit) => workspace
                .require_repo("`--rev`")?
                .files_at(commit)
                .map(Some),
        }
    }
}

pub(crate) const DEEPEN: &str =
    "fetch more history with `git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind {
    File,
    Link,
    Folder,
}

/// One package in one state. Paths start at the package unless they are called rooted.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) package: Package,
    pub(crate) at: At,
    /// `None` for the working tree.
    files: Option<Arc<GitFiles>>,
}

impl Snapshot {
    pub(crate) fn new(package: &Package, at: At) -> Result<Snapshot> {
        Ok(Snapshot {
            files: at.files(&package.workspace)?,
            package: package.clone(),
            at,
        })
    }

    /// The package at HEAD, if there is a commit.
    pub(crate) fn head(package: &Package) -> Option<Snapshot> {
        Snapshot::new(package, At::Commit(package.repo()?.resolve("HEAD").ok()??)).ok()
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.package.workspace.settings.limits
    }

    /// The files that git holds for this state: all, or those that a sparse checkout left out.
    fn in_git(&self) -> Result<Option<(Arc<GitFiles>, Counts)>> {
        Ok(match (&self.files, self.package.repo()) {
            (Some(files), _) => Some((files.clone(), |state| state != IndexState::Intended)),
            (None, Some(repo)) => Some((repo.index()?, |state| state == IndexState::Sparse)),
            (None, None) => None,
        })
    }

    fn rooted_kind(&self, rooted: &str) -> Result<Option<EntryKind>> {
        if self.files.is_none() {
            let metadata = disk::metadata(&self.package.workspace.root.join(rooted))
                .map_err(|error| Error::io(format!("read {rooted}"), &error))?;
            if let Some(metadata) = metadata {
                return Ok(Some(if metadata.is_dir() {
                    EntryKind::Folder
                } else if metadata.is_symlink() {
                    EntryKind::Link
                } else {
                    EntryKind::File
                }));
            }
        }
        let Some((files, counts)) = self.in_git()? else {
            return Ok(None);
        };
        Ok(match files.get(rooted).filter(|blob| counts(blob.state)) {
            Some(blob) => Some(if blob.mode == Some(Mode::Symlink) {
                EntryKind::Link
            } else {
                EntryKind::File
            }),
            None => tree::inside(&files, rooted)
                .any(|(_, blob)| counts(blob.state))
                .then_some(EntryKind::Folder),
        })
    }

    /// What is at `path`. It is an error if the way there leads through a symlink.
    pub(crate) fn kind(&self, path: &str) -> Result<Option<EntryKind>> {
        for folder in path::folders(path) {
            match self.rooted_kind(&self.package.rooted(folder))? {
                Some(EntryKind::Folder) => {}
                Some(EntryKind::Link) => return Err(through_link(folder)),
                _ => return Ok(None),
            }
        }
        self.rooted_kind(&self.package.rooted(path))
    }

    /// A file of the user's, such as the manifest or a patch. It may not be a symlink.
    pub(crate) fn file(&self, path: &TreePath, limit: Limit) -> Result<Option<File>> {
        match self.kind(path.as_str())? {
            Some(EntryKind::File) => Ok(self
                .read_rooted(&[self.package.rooted(path.as_str())], limit)
                .map_err(|error| error.at(path))?
                .pop()),
            Some(EntryKind::Link) => Err(through_link(path.as_str())),
            Some(EntryKind::Folder) => Err(Error::invalid(
                "this is a folder, where a file is needed",
                "name a file, or a glob such as `folder/*`",
            )
            .at(path)),
            None => Ok(None),
        }
    }

    /// The files and links at or below `top`, except where `skip` says. `top` may not be a link.
    pub(crate) fn list(
        &self,
        top: &str,
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<BTreeSet<TreePath>> {
        let mut found = Vec::new();
        match self.kind(top)? {
            Some(EntryKind::Link) => return Err(through_link(top)),
            Some(EntryKind::File) => found.push(top.to_owned()),
            Some(EntryKind::Folder) => {
                // A sparse checkout may have the folder only in git.
                if self.files.is_none() && self.package.on_disk().join(top).exists() {
                    self.walk(top, skip, &mut found)?;
                }
                if let Some((files, counts)) = self.in_git()? {
                    let held = tree::inside(&files, &self.package.rooted(top))
                        .filter(|(_, blob)| counts(blob.state));
                    found.extend(
                        held.filter_map(|(rooted, _)| path::below(rooted, &self.package.dir))
                            .map(str::to_owned),
                    );
                }
            }
            None => {}
        }
        let parse = |name: &String| {
            TreePath::parse(name).map_err(|why| {
                Error::invalid(why, "remove it: git cannot track what lies there").at(name)
            })
        };
        found
            .iter()
            .filter(|name| !skip(name) && !manifest::is_state(name))
            .map(parse)
            .collect()
    }

    fn walk(&self, top: &str, skip: &dyn Fn(&str) -> bool, found: &mut Vec<String>) -> Result<()> {
        let (base, mut folders) = (self.package.on_disk(), vec![top.to_owned()]);
        while let Some(folder) = folders.pop() {
            let failed = |error: io::Error| Error::io("read this folder", &error).at(&folder);
            for entry in std::fs::read_dir(base.join(&folder)).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                let (name, kind) = (entry.file_name(), entry.file_type().map_err(failed)?);
                let path = path::join(&folder, &name.to_string_lossy());
                if skip(&path) || manifest::is_state(&path) {
                } else if name.to_str().is_none() {
                    return Err(Error::invalid(
                        "this name is not UTF-8",
                        "rename it, or list it under `ignore` with a glob",
                    )
                    .at(path));
                } else if kind.is_dir() && name != ".git" {
                    folders.push(path);
                } else if kind.is_dir() || kind.is_file() || kind.is_symlink() {
                    found.push(path);
                }
            }
            self.limits()
                .check(Limit::Entries, found.len() as u64, "this folder")
                .map_err(|error| error.at(top))?;
        }
        Ok(())
    }

    /// Reads files that [`Snapshot::list`] gave.
    pub(crate) fn read(&self, paths: impl IntoIterator<Item = TreePath>) -> Result<Files> {
        let paths: Vec<TreePath> = paths.into_iter().collect();
        let rooted: Vec<String> = paths
            .iter()
            .map(|path| self.package.rooted(path.as_str()))
            .collect();
        Ok(paths
            .into_iter()
            .zip(self.read_rooted(&rooted, Limit::Unpacked)?)
            .collect())
    }

    /// `limit` is on all the files together.
    fn read_rooted(&self, paths: &[String], limit: Limit) -> Result<Vec<File>> {
        let (workspace, mut left) = (&self.package.workspace, self.limits().get(limit));
        let too_large = |rooted: &str| {
            self.limits().exceeded(
                limit,
                &format!("what there is to read, up to {},", workspace.shown(rooted)),
            )
        };
        let mut entries = Vec::with_capacity(paths.len());
        for rooted in paths {
            let read = if self.files.is_none() {
                disk::read(&workspace.root.join(rooted), left)
            } else {
                Ok(None)
            };
            let entry = read.map_err(|error| match error.kind() {
                io::ErrorKind::FileTooLarge => too_large(rooted),
                _ => Error::io(format!("read {}", workspace.shown(rooted)), &error),
            })?;
            left -= entry
                .as_ref()
                .map_or(0, |entry| entry.bytes().len() as u64)
                .min(left);
            entries.push(entry);
        }
        let wanted = || {
            paths
                .iter()
                .zip(&entries)
                .filter(|(_, entry)| entry.is_none())
                .map(|(rooted, _)| rooted)
        };
        let mut from_git = self
            .read_from_git(&wanted().collect::<Vec<_>>())?
            .into_iter();
        left.checked_sub(
            from_git
                .as_slice()
                .iter()
                .map(|entry| entry.bytes().len() as u64)
                .sum(),
        )
        .ok_or_else(|| too_large(&paths[paths.len() - 1]))?;
        Ok(entries
            .into_iter()
            .filter_map(|entry| entry.or_else(|| from_git.next()))
            .collect())
    }

    fn read_from_git(&self, paths: &[&String]) -> Result<Vec<File>> {
        let Some(first) = paths.first() else {
            return Ok(Vec::new());
        };
        let shown = |rooted: &str| self.package.workspace.shown(rooted);
        let vanished = |rooted: &str| {
            Error::unavailable(
                format!("{} vanished while it was being read", shown(rooted)),
                "run the command again",
            )
        };
        let ((files, counts), repo) = self
            .in_git()?
            .zip(self.package.repo())
            .ok_or_else(|| vanished(first))?;
        let blob = |rooted: &&String| match files.get(*rooted).filter(|blob| counts(blob.state)) {
            Some(blob) if blob.state == IndexState::Unmerged => Err(Error::new(
                Code::Conflict,
                format!("{} is unmerged", shown(rooted)),
                "resolve the conflict, then `git add` the file",
            )),
            blob => blob.ok_or_else(|| vanished(rooted)),
        };
        let blobs = paths.iter().map(blob).collect::<Result<Vec<_>>>()?;
        let mut contents = repo
            .read(
                &blobs
                    .iter()
                    .filter(|blob| blob.mode.is_some())
                    .map(|blob| blob.id.as_str())
                    .collect::<Vec<_>>(),
            )?
            .into_iter();
        let submodule = |id: &str| File::plain(format!("Subproject commit {id}\n"));
        Ok(blobs
            .iter()
            .map(|blob| {
                blob.mode.map_or_else(
                    || submodule(&blob.id),
                    |mode| File::new(contents.next().unwrap_or_default(), mode),
                )
            })
            .collect())
    }
}

fn through_link(path: &str) -> Error {
    Error::invalid(
        "this is a symlink, and chartpatch neither reads nor writes through one",
        "replace it with a real file or folder",
    )
    .at(path)
}
