//! The back end that reads the user's repository with libgit2. It is fast, but may have no answer.

use std::sync::{Mutex, OnceLock};

use git2::{ErrorCode, IndexEntry, IndexEntryExtendedFlag, ObjectType, Oid, Repository};

use super::files::{Blob, GitFiles, IndexFlags, IndexState};
use super::location::RepoLocation;
use super::loose::LooseObjects;
use super::tree_ids::TreeIds;
use crate::base::file::Mode;
use crate::base::{digest, path};
use crate::effects::parallel;
use crate::effects::read_log;

/// The bits of an index entry's flags that hold its merge stage, which is 0 outside a conflict.
const STAGE_MASK: u16 = 0x3000;

/// Trees are walked by recursion, so folders with longer paths are left to the git command.
const MAX_FOLDER_PATH_BYTES: usize = 4096;

/// libgit2 has no answer, so the git command has to be asked.
pub(super) struct NeedsGit;

pub(super) struct Libgit2 {
    location: RepoLocation,
    /// A handle serves one thread at a time. `None` if libgit2 is of no use for this repository.
    idle_handles: Option<Mutex<Vec<Repository>>>,
    loose: OnceLock<LooseObjects>,
}

impl Libgit2 {
    pub(super) fn new(location: RepoLocation, handle: Option<Repository>) -> Libgit2 {
        Libgit2 {
            location,
            idle_handles: handle.map(|handle| Mutex::new(vec![handle])),
            loose: OnceLock::new(),
        }
    }

    /// Runs `question` with a handle of its own. `action` completes "libgit2 cannot …" in the log.
    pub(super) fn ask<T>(
        &self,
        action: &str,
        question: impl FnOnce(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T, NeedsGit> {
        read_log::add_unknown("git's history, ignore rules or attributes");
        let Some(idle_handles) = &self.idle_handles else {
            return Err(fall_back(action, "it is not used for this repository"));
        };
        let idle = parallel::lock(idle_handles).pop();
        let handle = match idle {
            Some(handle) => handle,
            None => Repository::open(&self.location.root)
                .map_err(|error| fall_back(action, error.message()))?,
        };
        let answer = question(&handle);
        parallel::lock(idle_handles).push(handle);
        answer.map_err(|error| fall_back(action, error.message()))
    }

    pub(super) fn index(&self) -> Result<GitFiles, NeedsGit> {
        let file = match &self.location.index_override {
            Some(file) => file.clone(),
            None => self.location.git_dir.join("index"),
        };
        self.ask("read the index", |_| {
            let mut files = Vec::new();
            for entry in git2::Index::open(&file)?.iter() {
                let path = String::from_utf8_lossy(&entry.path).into_owned();
                files.push((path, index_blob(&entry)));
            }
            // Building a map from sorted entries is faster than inserting each.
            Ok(GitFiles::from_iter(files))
        })
    }

    /// Leaves out each folder whose tree is among `known`.
    pub(super) fn files_at(&self, commit: &str, known: &TreeIds<'_>) -> Result<GitFiles, NeedsGit> {
        self.ask("list a commit's files", |repo| {
            let tree = repo.find_commit(commit.parse()?)?.tree()?;
            let mut files = GitFiles::new();
            add_tree(repo, &tree, "", known, &mut files)?;
            Ok(files)
        })
    }

    pub(super) fn sizes(&self, ids: &[&str]) -> Result<Vec<u64>, NeedsGit> {
        self.ask("measure blobs", |repo| {
            let objects = repo.odb()?;
            let mut sizes = Vec::with_capacity(ids.len());
            for id in ids {
                if let Some(size) = self.loose(repo).size(id) {
                    sizes.push(size);
                } else {
                    let (size, _object_type) = objects.read_header(id.parse::<Oid>()?)?;
                    sizes.push(size as u64);
                }
            }
            Ok(sizes)
        })
    }

    pub(super) fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>, NeedsGit> {
        self.ask("read blobs", |repo| {
            let objects = repo.odb()?;
            let mut contents = Vec::with_capacity(ids.len());
            for id in ids {
                contents.push(match self.loose(repo).content(id) {
                    Some(content) => content,
                    None => objects.read(id.parse::<Oid>()?)?.data().to_vec(),
                });
            }
            Ok(contents)
        })
    }

    fn loose(&self, repo: &Repository) -> &LooseObjects {
        self.loose
            .get_or_init(|| LooseObjects::new(repo.commondir().join("objects")))
    }

    /// The commit that `revision` names. `None` for `HEAD` before the first commit.
    pub(super) fn resolve(&self, revision: &str) -> Result<Option<String>, NeedsGit> {
        self.ask("resolve a revision", |repo| {
            if revision == "HEAD" && has_unborn_head(repo) {
                return Ok(None);
            }
            let commit = repo.revparse_single(revision)?.peel_to_commit()?;
            Ok(Some(commit.id().to_string()))
        })
    }

    /// The full name of the branch that is checked out. `None` if HEAD is detached.
    pub(super) fn head_ref(&self) -> Result<Option<String>, NeedsGit> {
        self.ask("read HEAD", |repo| {
            let head = repo.find_reference("HEAD")?;
            let target = head.symbolic_target_bytes();
            Ok(target.map(|name| String::from_utf8_lossy(name).into_owned()))
        })
    }

    pub(super) fn merge_base(&self, a: &str, b: &str) -> Result<String, NeedsGit> {
        self.ask("find a merge base", |repo| {
            Ok(repo.merge_base(a.parse()?, b.parse()?)?.to_string())
        })
    }

    pub(super) fn is_shallow(&self) -> Result<bool, NeedsGit> {
        self.ask("tell if the clone is shallow", |repo| Ok(repo.is_shallow()))
    }
}

/// Logs why the git command is asked to do `action`.
pub(super) fn fall_back(action: &str, reason: &str) -> NeedsGit {
    tracing::debug!("libgit2 cannot {action} ({reason}); falling back to git");
    NeedsGit
}

fn has_unborn_head(repo: &Repository) -> bool {
    repo.head()
        .is_err_and(|error| error.code() == ErrorCode::UnbornBranch)
}

fn index_blob(entry: &IndexEntry) -> Blob {
    let extended = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);
    let flags = IndexFlags {
        unmerged: entry.flags & STAGE_MASK != 0,
        intent_to_add: extended.is_intent_to_add(),
        skip_worktree: extended.is_skip_worktree(),
    };
    Blob {
        id: digest::hex(entry.id.as_bytes()),
        mode: Mode::from_octal(entry.mode),
        state: flags.state(),
    }
}

/// Adds everything below `tree`, which is the content of `folder`, to `files`.
fn add_tree(
    repo: &Repository,
    tree: &git2::Tree<'_>,
    folder: &str,
    known: &TreeIds<'_>,
    files: &mut GitFiles,
) -> Result<(), git2::Error> {
    for entry in tree {
        let path = path::join(folder, &String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Tree) {
            if path.len() > MAX_FOLDER_PATH_BYTES {
                return Err(git2::Error::from_str("too deep to walk by recursion"));
            }
            if known.get(path.as_str()) != Some(&entry.id()) {
                add_tree(repo, &repo.find_tree(entry.id())?, &path, known, files)?;
            }
        } else {
            let blob = Blob {
                id: digest::hex(entry.id().as_bytes()),
                mode: Mode::from_octal(entry.filemode() as u32),
                state: IndexState::Normal,
            };
            files.insert(path, blob);
        }
    }
    Ok(())
}
