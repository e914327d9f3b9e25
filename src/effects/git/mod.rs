//! Reads the user's repository: its index, commits, settings, ignore rules and attributes.
//!
//! [`Repo`] has two back ends. libgit2 answers without starting a process. Where it cannot (a split
//! or sparse index, reftable, SHA-256, a blob that a partial clone lacks, some `safe.directory`
//! forms), the git command does. [`remote`] fetches from other repositories.

pub(crate) mod access;
mod attributes;
mod command;
mod config;
mod contact;
mod files;
mod ignore;
mod libgit2;
mod location;
mod loose;
pub(crate) mod merge_tool;
mod merging;
mod program;
pub(crate) mod remote;
pub(crate) mod tag_survey;
mod tree_ids;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use self::attributes::{Conversion, Rewriter};
pub(crate) use self::config::Config;
pub(crate) use self::files::{Blob, GitFiles, IndexState};
use self::ignore::{IgnoreRules, IgnoredFolders};
use self::libgit2::{Libgit2, NeedsGit};
use self::program::GitProgram;
pub(crate) use self::program::LoggedCommit;
use self::tree_ids::TreeIds;
use crate::base::error::Result;
use crate::effects::parallel::Memo;
use crate::effects::read_log;
use crate::effects::settings::Settings;

/// Makes libgit2 faster, for the whole process. Only a program's `main` may call this, since a
/// library must not change the global settings of its host.
pub(crate) fn tune_for_this_process() {
    // Everything that is read gets a SHA-256 anyway, and is read once.
    git2::opts::strict_hash_verification(false);
}

/// A repository with a working tree. Paths start at its root.
pub(crate) struct Repo {
    root: PathBuf,
    libgit2: Libgit2,
    program: GitProgram,
    index: OnceLock<Result<Arc<GitFiles>>>,
    head: OnceLock<Result<Option<String>>>,
    commits: Memo<String, Result<Arc<GitFiles>>>,
    config: OnceLock<Result<Config>>,
    ignored_folders: IgnoredFolders,
    incoming: OnceLock<Vec<String>>,
}

impl Repo {
    /// The repository around `folder`. Git's variables are about the one around `cwd`.
    pub(crate) fn discover(
        folder: &Path,
        cwd: &Path,
        settings: &Arc<Settings>,
    ) -> Result<Option<Repo>> {
        let Some(found) = location::discover(folder, cwd, &settings.env)? else {
            return Ok(None);
        };
        Ok(Some(Repo {
            root: found.location.root.clone(),
            libgit2: Libgit2::new(found.location.clone(), found.handle),
            program: GitProgram::new(found.location, settings.clone()),
            index: OnceLock::new(),
            head: OnceLock::new(),
            commits: Memo::default(),
            config: OnceLock::new(),
            ignored_folders: Memo::default(),
            incoming: OnceLock::new(),
        }))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The files in the index, which is read only once.
    pub(crate) fn index(&self) -> Result<Arc<GitFiles>> {
        read_log::add_unknown("git's whole index");
        let index = self.index.get_or_init(|| {
            self.libgit2
                .index()
                .or_else(|NeedsGit| self.program.index())
                .map(Arc::new)
        });
        index.clone()
    }

    /// The files of `commit`, which is a full commit name. Each commit is read only once.
    pub(crate) fn files_at(&self, commit: &str) -> Result<Arc<GitFiles>> {
        self.commits.get(commit.to_owned(), || {
            self.libgit2
                .files_at(commit, &TreeIds::new())
                .or_else(|NeedsGit| self.program.files_at(commit))
                .map(Arc::new)
        })
    }

    /// At least those files of `commit` that the index lacks or has otherwise. It is quick where
    /// the two have most folders in common.
    pub(crate) fn files_unlike_index(&self, commit: &str) -> Result<Arc<GitFiles>> {
        match self
            .libgit2
            .files_at(commit, &tree_ids::of(&*self.index()?))
        {
            Ok(files) => Ok(Arc::new(files)),
            Err(NeedsGit) => self.files_at(commit),
        }
    }

    /// The size of each of the blobs `ids`, for which none of them is read.
    pub(crate) fn sizes(&self, ids: &[&str]) -> Result<Vec<u64>> {
        // What an id stands for never changes.
        read_log::accounted_for(|| {
            self.libgit2
                .sizes(ids)
                .or_else(|NeedsGit| self.program.sizes(ids))
        })
    }

    /// The content of each of the blobs `ids`.
    pub(crate) fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        read_log::accounted_for(|| {
            self.libgit2
                .read(ids)
                .or_else(|NeedsGit| self.program.read(ids))
        })
    }

    /// The commit that `revision` names; `None` if there is none.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.libgit2
            .resolve(revision)
            .or_else(|NeedsGit| self.program.resolve(revision))
    }

    /// The commit that is checked out, which is read only once. `None` before the first commit.
    pub(crate) fn head(&self) -> Result<Option<String>> {
        read_log::add_unknown("git's HEAD");
        self.head.get_or_init(|| self.resolve("HEAD")).clone()
    }

    /// The branch that is checked out, or else the commit.
    pub(crate) fn position(&self) -> Result<String> {
        let head_ref = self
            .libgit2
            .head_ref()
            .or_else(|NeedsGit| self.program.head_ref())?;
        match head_ref {
            Some(branch) => Ok(branch.trim_start_matches("refs/heads/").to_owned()),
            None => Ok(self.head()?.unwrap_or_default()),
        }
    }

    /// `None` if the history at hand has no common ancestor.
    pub(crate) fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        match self.libgit2.merge_base(a, b) {
            Ok(base) => Ok(Some(base)),
            Err(NeedsGit) => self.program.merge_base(a, b),
        }
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.libgit2
            .is_shallow()
            .unwrap_or_else(|NeedsGit| self.program.is_shallow())
    }

    /// The paths at which the working tree differs from `commit`, untracked files included.
    pub(crate) fn changed_since(&self, commit: &str) -> Result<Vec<String>> {
        self.program.changed_since(commit)
    }

    /// The paths in `folder` that any commit after `since` and up to `tip` changed, even if a later
    /// one changed them back. A reworded or rebased copy of an earlier commit does not count.
    pub(crate) fn touched_between(
        &self,
        since: &str,
        tip: &str,
        folder: &str,
    ) -> Result<HashSet<String>> {
        self.program.touched_between(since, tip, folder)
    }

    /// The user, as `Name <address>`.
    pub(crate) fn author(&self) -> Option<String> {
        self.program.author()
    }

    /// Where git looks for hooks.
    pub(crate) fn hooks_folder(&self) -> Result<PathBuf> {
        self.program.hooks_folder()
    }

    pub(crate) fn config(&self) -> Result<Config> {
        read_log::add_unknown("git's settings");
        let read = || config::read(&self.libgit2, &self.program);
        self.config.get_or_init(read).clone()
    }

    /// A quick answer, good enough to choose where to look for packages. End a folder with `/`.
    pub(crate) fn seems_ignored(&self, path: &str) -> bool {
        self.ignore_rules()
            .seems_ignored(path, &self.ignored_folders)
    }

    /// Those of `paths` that an ignore rule covers, whether or not they are tracked.
    pub(crate) fn ignored(&self, paths: &[&str]) -> Result<HashSet<String>> {
        self.ignore_rules().ignored(paths)
    }

    fn ignore_rules(&self) -> IgnoreRules<'_> {
        IgnoreRules {
            root: &self.root,
            libgit2: &self.libgit2,
            program: &self.program,
        }
    }

    /// What `git add` does to each of `paths`.
    pub(crate) fn conversions(&self, paths: &[&str]) -> Result<Vec<Conversion>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        attributes::conversions(&self.libgit2, &self.program, &self.config()?, paths)
    }

    /// The other side of the merge, rebase, cherry-pick or revert at which git has stopped.
    pub(crate) fn incoming_commits(&self) -> &[String] {
        read_log::add_unknown("the state of a merge");
        self.incoming.get_or_init(|| {
            let revisions = merging::incoming_revisions(self.git_dir()).into_iter();
            revisions
                .filter_map(|revision| self.resolve(revision).ok()?)
                .collect()
        })
    }

    /// Whether git has stopped for the user to resolve something. A stash names no commit.
    pub(crate) fn is_merging(&self) -> bool {
        let is_unmerged = |blob: &Blob| blob.state == IndexState::Unmerged;
        !self.incoming_commits().is_empty()
            || self
                .index()
                .is_ok_and(|index| index.values().any(is_unmerged))
    }

    /// The last `most` commits from `tip`, or from `--all`, that changed one of `paths`. None comes
    /// before its children.
    pub(crate) fn log(
        &self,
        tip: &str,
        paths: &[String],
        most: usize,
    ) -> Result<Vec<LoggedCommit>> {
        self.program.log(tip, paths, most)
    }

    /// The folder in which git keeps this working tree's own files.
    pub(crate) fn git_dir(&self) -> &Path {
        self.program.git_dir()
    }

    /// The folder in which git keeps what outlasts a linked working tree.
    pub(crate) fn common_dir(&self) -> PathBuf {
        self.program.common_dir()
    }

    /// What `describe` makes of each content that `path` has had in recent commits, on any branch.
    /// Those with more than `max_bytes` are left out.
    pub(crate) fn versions_of<T>(
        &self,
        path: &str,
        max_bytes: u64,
        describe: impl Fn(&[u8]) -> T,
    ) -> Result<Vec<T>> {
        let ids = self.program.blobs_of(path)?;
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        let mut versions = Vec::new();
        for (id, size) in ids.iter().zip(self.sizes(&ids)?) {
            if size <= max_bytes {
                versions.extend(self.read(&[id])?.iter().map(|bytes| describe(bytes)));
            }
        }
        Ok(versions)
    }
}
