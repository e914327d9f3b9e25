//! Reads a package from the working tree, git's index or a commit, through one interface.
//!
//! Nothing is ever read through a symlink, except a local source, whose links are followed as long
//! as they stay in the repository.

mod archives;
mod discover;
mod git_rules;
mod lfs;
mod list;
mod local;
mod read;
mod storage;
mod untrackable;
mod vendored;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use self::archives::{Archives, PackedDest, StoredArchive};
pub(crate) use self::discover::{find_named, find_unstaged};
pub(crate) use self::local::PathEnd;
pub(crate) use self::storage::EntryKind;
use self::storage::{Storage, StoredInGit};
pub(crate) use self::vendored::Vendored;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Finding;
use crate::base::input_path::InputPath;
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Files, Tree};
use crate::effects::disk;
use crate::effects::read_log;
use crate::effects::workspace::{Package, Workspace};
use crate::model::series::SeriesPatch;

/// The hint for a commit that a shallow clone lacks.
pub(crate) const DEEPEN_HINT: &str =
    "fetch more history with `git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout";

/// Which state of the repository to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum At {
    Disk,
    Index,
    /// A full commit name.
    Commit(String),
}

impl At {
    /// The commit that the user named with the option `flag`.
    pub(crate) fn revision(workspace: &Workspace, revision: &str, flag: &str) -> Result<At> {
        commit_of(workspace, revision, flag).map(At::Commit)
    }

    fn storage(&self, workspace: &Workspace) -> Result<Storage> {
        let files = match self {
            At::Disk => {
                read_log::add_unknown("the working tree");
                return Ok(Storage::WorkingTree);
            }
            At::Index => {
                // Each use of an entry is logged.
                let repo = workspace.require_repo("`--staged`")?;
                read_log::accounted_for(|| repo.index())?
            }
            At::Commit(commit) => workspace.require_repo("`--rev`")?.files_at(commit)?,
        };
        Ok(Storage::Git(StoredInGit::all(files)))
    }
}

/// The full name of the commit that the user named with the option `flag`.
pub(crate) fn commit_of(workspace: &Workspace, revision: &str, flag: &str) -> Result<String> {
    let repo = workspace.require_repo(flag)?;
    if let Some(commit) = repo.resolve(revision)? {
        return Ok(commit);
    }
    if repo.is_shallow() {
        let message = format!("`{revision}` is not in this shallow clone");
        return Err(Error::unavailable(message, DEEPEN_HINT));
    }
    Err(Error::invalid(
        format!("`{revision}` names no commit"),
        "check the spelling, or fetch it first",
    ))
}

/// One package in one state. Paths start at the package, except those called `rooted`, which start
/// at the workspace's root.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) package: Package,
    pub(crate) at: At,
    storage: Storage,
    /// Files that are about to be written, by their rooted paths. They count as if they were there.
    unsaved: Arc<BTreeMap<String, File>>,
}

impl Snapshot {
    pub(crate) fn new(package: &Package, at: At) -> Result<Snapshot> {
        Ok(Snapshot {
            storage: at.storage(&package.workspace)?,
            package: package.clone(),
            at,
            unsaved: Arc::default(),
        })
    }

    /// The package as it would be with the new `files`.
    pub(crate) fn with_unsaved(&self, files: &Files) -> Snapshot {
        let rooted = files
            .iter()
            .map(|(path, file)| (self.package.rooted(path.as_str()), file.clone()));
        Snapshot {
            unsaved: Arc::new(rooted.collect()),
            ..self.clone()
        }
    }

    /// The package at HEAD, if there is a commit.
    pub(crate) fn head(package: &Package) -> Option<Snapshot> {
        let commit = package.repo()?.head().ok()??;
        Snapshot::new(package, At::Commit(commit)).ok()
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.package.workspace.settings.limits
    }

    fn is_working_tree(&self) -> bool {
        matches!(self.storage, Storage::WorkingTree)
    }

    /// The files of this snapshot that have to be read from git. `None` outside a repository.
    fn stored_in_git(&self) -> Result<Option<StoredInGit>> {
        match &self.storage {
            Storage::Git(stored) => Ok(Some(stored.clone())),
            Storage::WorkingTree => match self.package.repo() {
                Some(repo) => Ok(Some(StoredInGit::sparse_only(repo.index()?))),
                None => Ok(None),
            },
        }
    }

    /// What is at `rooted`. The way there is not checked for symlinks.
    pub(crate) fn rooted_kind(&self, rooted: &str) -> Result<Option<EntryKind>> {
        if self.unsaved.contains_key(rooted) {
            return Ok(Some(EntryKind::File));
        }
        if self
            .unsaved
            .keys()
            .any(|file| path::is_within(file, rooted))
        {
            return Ok(Some(EntryKind::Folder));
        }
        if self.is_working_tree() {
            let metadata = disk::metadata(&self.package.workspace.root.join(rooted))
                .map_err(|error| Error::io(format!("read {rooted}"), &error))?;
            if let Some(metadata) = metadata {
                return Ok(Some(EntryKind::of(&metadata)));
            }
        }
        let Some(stored) = self.stored_in_git()? else {
            return Ok(None);
        };
        Ok(stored.kind(rooted))
    }

    /// What is at `path`. It is an error if the way there leads through a symlink.
    pub(crate) fn kind(&self, path: &str) -> Result<Option<EntryKind>> {
        for folder in path::folders(path) {
            match self.rooted_kind(&self.package.rooted(folder))? {
                Some(EntryKind::Folder) => {}
                Some(EntryKind::Link) => return Err(symlink_refused(folder)),
                Some(EntryKind::File) | None => return Ok(None),
            }
        }
        self.rooted_kind(&self.package.rooted(path))
    }

    /// Whether the package is itself a chart.
    pub(crate) fn is_chart(&self) -> Result<bool> {
        Ok(self.kind(CHART_FILE)?.is_some())
    }

    /// A file of the user's, such as the manifest or a patch. It may not be a symlink.
    pub(crate) fn file(&self, path: &TreePath, limit: Limit) -> Result<Option<File>> {
        match self.kind(path.as_str())? {
            Some(EntryKind::File) => {
                let rooted = self.package.rooted(path.as_str());
                let file = read::file(self, &rooted, limit).map_err(|error| error.at(path))?;
                Ok(Some(file))
            }
            Some(EntryKind::Link) => Err(symlink_refused(path.as_str())),
            Some(EntryKind::Folder) => Err(Error::invalid(
                "this is a folder, where a file is needed",
                "name a file, or a glob such as `folder/*`",
            )
            .at(path)),
            None => Ok(None),
        }
    }

    /// Like [`Snapshot::file`], for a file that may lie outside the package.
    pub(crate) fn input(&self, path: &InputPath, limit: Limit) -> Result<Option<File>> {
        let (levels, rest) = path.split();
        self.above(levels)
            .and_then(|above| above.file(&rest, limit))
            .map_err(|error| seen_from_below(error, levels))
    }

    /// A vendored file, which may be a symlink. `None` too if a folder is there.
    pub(crate) fn file_or_link(&self, path: &TreePath) -> Result<Option<File>> {
        match self.kind(path.as_str())? {
            Some(EntryKind::File | EntryKind::Link) => Ok(self.read([path.clone()])?.remove(path)),
            Some(EntryKind::Folder) | None => Ok(None),
        }
    }

    /// The same state, seen from the folder that is `levels` above the package.
    pub(crate) fn above(&self, levels: usize) -> Result<Snapshot> {
        let Some(dir) = path::resolve(&self.package.dir, &"../".repeat(levels)) else {
            let hint = "a patch must be in the repository; copy it in";
            return Err(Error::invalid("this path leaves the repository", hint));
        };
        Ok(self.of_folder(&dir))
    }

    /// The same state, seen from the folder `rooted`.
    pub(crate) fn of_folder(&self, rooted: &str) -> Snapshot {
        Snapshot {
            package: Package::new(&self.package.workspace, rooted),
            ..self.clone()
        }
    }

    /// The files and links at or below `top`, except where `skip` says. `top` may not be a link.
    pub(crate) fn list(
        &self,
        top: &str,
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<BTreeSet<TreePath>> {
        list::files(self, top, skip)
    }

    /// Reads files that [`Snapshot::list`] gave.
    pub(crate) fn read(&self, paths: impl IntoIterator<Item = TreePath>) -> Result<Files> {
        self.read_like(paths, &Tree::new())
    }

    /// The same. A file on disk that is as `expected` has it takes no memory of its own.
    fn read_like(
        &self,
        paths: impl IntoIterator<Item = TreePath>,
        expected: &Tree,
    ) -> Result<Files> {
        let paths: Vec<TreePath> = paths.into_iter().collect();
        let likely = Vec::from_iter(paths.iter().map(|path| expected.get(path)?.known()));
        let rooted: Vec<String> = paths
            .iter()
            .map(|path| self.package.rooted(path.as_str()))
            .collect();
        let files = read::files(self, &rooted, &likely, Limit::Unpacked)?;
        Ok(paths.into_iter().zip(files).collect())
    }

    /// Follows the local path `address`, and the links on its way, to a rooted path and what is
    /// there. It is an error if that leaves the repository.
    pub(crate) fn follow(&self, address: &str) -> Result<PathEnd> {
        local::follow(self, address)
    }

    /// Those of `paths` that git ignores and does not track.
    pub(crate) fn ignored<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        git_rules::ignored(self, paths)
    }

    /// Findings for the patches in `series`, and for `others` such as the manifest and the lock,
    /// where git would ignore or spoil them.
    pub(crate) fn untrackable_inputs(
        &self,
        others: &[TreePath],
        series: &[SeriesPatch],
    ) -> Result<Vec<Finding>> {
        untrackable::inputs(self, others, series)
    }
}

/// `error`, whose path starts `levels` above a package, with that path from the package.
pub(crate) fn seen_from_below(error: Error, levels: usize) -> Error {
    let mut finding = Finding::from(error);
    if let Some(path) = &mut finding.path {
        path.insert_str(0, &"../".repeat(levels));
    }
    finding.into()
}

fn symlink_refused(path: &str) -> Error {
    Error::invalid(
        "this is a symlink, and chartpatch neither reads nor writes through one",
        "replace it with a real file or folder",
    )
    .at(path)
}
