//! Reads the user's repository: its index, commits, settings, ignore rules and attributes.
//!
//! libgit2 answers without starting a process. Where it cannot (a split or sparse index, reftable,
//! SHA-256, a blob that a partial clone lacks, some `safe.directory` forms), the git command does.

mod command;
pub(crate) mod remote;
mod rules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags};

pub(crate) use self::rules::{Config, Conversion};
use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::effects::parallel::{self, Memo};
use crate::effects::settings::Settings;

/// The files of the index or of a commit, by path from the root.
pub(crate) type GitFiles = BTreeMap<String, Blob>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blob {
    pub(crate) id: String,
    /// `None` for a submodule.
    pub(crate) mode: Option<Mode>,
    pub(crate) state: IndexState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexState {
    Normal,
    /// Left out of the working tree by a sparse checkout.
    Sparse,
    /// Announced by `git add -N`, but no part of the next commit.
    Intended,
    Unmerged,
}

pub(crate) struct Repo {
    root: PathBuf,
    git_dir: PathBuf,
    settings: Arc<Settings>,
    /// Idle libgit2 handles, as one serves one thread at a time. `None` if libgit2 is of no use here.
    handles: Option<Mutex<Vec<Repository>>>,
    /// Where `GIT_INDEX_FILE` points, if it is for this repository.
    index_file: Option<PathBuf>,
    index: OnceLock<Result<Arc<GitFiles>>>,
    commits: Memo<String, Result<Arc<GitFiles>>>,
    config: OnceLock<Result<Config>>,
}

impl Repo {
    /// The repository around `folder`. Git's variables are about the one around `cwd`.
    pub(crate) fn discover(
        folder: &Path,
        cwd: &Path,
        settings: &Arc<Settings>,
    ) -> Result<Option<Repo>> {
        // Everything that is read gets a SHA-256 anyway, and is read once.
        git2::opts::strict_hash_verification(false);
        let env = &settings.env;
        let variable = |name: &str| env.path(name).filter(|_| folder.starts_with(cwd));
        let ceilings = env
            .get("GIT_CEILING_DIRECTORIES")
            .map(std::env::split_paths)
            .into_iter()
            .flatten();
        let (root, git_dir, handle) =
            match Repository::open_ext(folder, RepositoryOpenFlags::CROSS_FS, ceilings) {
                Ok(repo) if variable("GIT_WORK_TREE").is_none() && repo.workdir().is_some() => (
                    repo.workdir().unwrap_or(folder).to_owned(),
                    repo.path().to_owned(),
                    Some(repo),
                ),
                Err(error)
                    if error.code() == ErrorCode::NotFound && variable("GIT_DIR").is_none() =>
                {
                    return Ok(None);
                }
                _ => {
                    let mut git = command::git(folder);
                    git.envs(
                        ["GIT_DIR", "GIT_WORK_TREE"]
                            .into_iter()
                            .filter_map(|name| Some((name, cwd.join(variable(name)?))))
                            .filter(|_| variable("GIT_WORK_TREE").is_some()),
                    );
                    let said = command::line(&command::output(
                        git.args(["rev-parse", "--show-toplevel", "--absolute-git-dir"]),
                        b"",
                    )?);
                    let (root, git_dir) = said.rsplit_once('\n').unwrap_or_default();
                    (root.into(), git_dir.into(), None)
                }
            };
        let root = root
            .canonicalize()
            .map_err(|error| Error::io(format!("open {}", root.display()), &error))?;
        Ok(Some(Repo {
            // Git starts hooks at the root, so a relative path starts there.
            index_file: env
                .path("GIT_INDEX_FILE")
                .filter(|_| cwd.starts_with(&root))
                .map(|file| root.join(file)),
            handles: handle.map(|handle| Mutex::new(vec![handle])),
            settings: settings.clone(),
            index: OnceLock::new(),
            commits: Memo::default(),
            config: OnceLock::new(),
            root,
            git_dir,
        }))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Asks libgit2. `None` means that the command has to be asked.
    fn native<T>(&self, ask: impl FnOnce(&Repository) -> Result<T, git2::Error>) -> Option<T> {
        let handles = self.handles.as_ref()?;
        let idle = parallel::lock(handles).pop();
        let handle = idle.or_else(|| Repository::open(&self.root).ok())?;
        let answer = ask(&handle).ok();
        parallel::lock(handles).push(handle);
        answer
    }

    fn git(&self) -> Command {
        let mut git = command::git(&self.root);
        git.env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .envs(self.index_file.iter().map(|file| ("GIT_INDEX_FILE", file)));
        git.envs(self.settings.offline.then_some(("GIT_NO_LAZY_FETCH", "1")));
        git
    }

    fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        Ok(command::answer(self.git().args(arguments), b"")?.map(|said| command::line(&said)))
    }

    pub(crate) fn index(&self) -> Result<Arc<GitFiles>> {
        self.index
            .get_or_init(|| {
                self.native_index()
                    .map_or_else(|| self.listed_index(), Ok)
                    .map(Arc::new)
            })
            .clone()
    }

    fn native_index(&self) -> Option<GitFiles> {
        self.handles.as_ref()?;
        let index = git2::Index::open(
            &self
                .index_file
                .clone()
                .unwrap_or_else(|| self.git_dir.join("index")),
        )
        .ok()?;
        let file = |entry: git2::IndexEntry| {
            let flags = git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);
            let state = state(
                entry.flags >> 12 & 3 != 0,
                flags.is_intent_to_add(),
                flags.is_skip_worktree(),
            );
            (
                String::from_utf8_lossy(&entry.path).into_owned(),
                Blob {
                    id: crate::base::digest::hex(entry.id.as_bytes()),
                    mode: Mode::from_octal(entry.mode),
                    state,
                },
            )
        };
        Some(index.iter().map(file).collect())
    }

    fn listed_index(&self) -> Result<GitFiles> {
        let listed = command::output(self.git().args(["ls-files", "--stage", "-t", "-z"]), b"")?;
        let intended = command::output(
            self.git()
                .args(["diff-files", "--name-only", "--diff-filter=A", "-z"]),
            b"",
        )?;
        let intended: Vec<String> = command::fields(&intended).collect();
        let file = |(words, path): (Vec<String>, String)| {
            let [tag, mode, id, stage] = &words[..] else {
                return None;
            };
            let state = state(stage != "0", intended.contains(&path), tag == "S");
            Some((
                path,
                Blob {
                    id: id.clone(),
                    mode: command::mode(mode),
                    state,
                },
            ))
        };
        Ok(command::records(&listed).filter_map(file).collect())
    }

    /// The commit that `revision` names; `None` if there is none.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        let native = self.native(|repo| match repo.head() {
            Err(error) if revision == "HEAD" && error.code() == ErrorCode::UnbornBranch => Ok(None),
            _ => Ok(Some(
                repo.revparse_single(revision)?
                    .peel_to_commit()?
                    .id()
                    .to_string(),
            )),
        });
        native.map_or_else(
            || {
                self.ask(&[
                    "rev-parse",
                    "--quiet",
                    "--verify",
                    "--end-of-options",
                    &format!("{revision}^{{commit}}"),
                ])
            },
            Ok,
        )
    }

    pub(crate) fn files_at(&self, commit: &str) -> Result<Arc<GitFiles>> {
        fn walk(
            repo: &Repository,
            tree: &git2::Tree<'_>,
            folder: &str,
            files: &mut GitFiles,
        ) -> Result<(), git2::Error> {
            for entry in tree {
                let path =
                    crate::base::path::join(folder, &String::from_utf8_lossy(entry.name_bytes()));
                if entry.kind() != Some(git2::ObjectType::Tree) {
                    files.insert(
                        path,
                        Blob {
                            id: crate::base::digest::hex(entry.id().as_bytes()),
                            mode: Mode::from_octal(entry.filemode() as u32),
                            state: IndexState::Normal,
                        },
                    );
                } else if path.len() > 4096 {
                    return Err(git2::Error::from_str("too deep to walk by recursion"));
                } else {
                    walk(repo, &repo.find_tree(entry.id())?, &path, files)?;
                }
            }
            Ok(())
        }
        let native = || {
            let mut files = GitFiles::new();
            self.native(|repo| {
                walk(
                    repo,
                    &repo.find_commit(commit.parse()?)?.tree()?,
                    "",
                    &mut files,
                )
            })
            .map(|()| files)
        };
        let listed = || {
            let listed = command::output(
                self.git()
                    .args(["ls-tree", "-r", "-z", "--full-tree", commit]),
                b"",
            )?;
            let file = |(words, path): (Vec<String>, String)| {
                Some((
                    path,
                    Blob {
                        id: words.get(2)?.clone(),
                        mode: command::mode(&words[0]),
                        state: IndexState::Normal,
                    },
                ))
            };
            Ok(command::records(&listed).filter_map(file).collect())
        };
        self.commits.get(commit.to_owned(), || {
            native().map_or_else(listed, Ok).map(Arc::new)
        })
    }

    pub(crate) fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        let native = self.native(|repo| {
            let objects = repo.odb()?;
            ids.iter()
                .map(|id| Ok(objects.read(id.parse::<Oid>()?)?.data().to_vec()))
                .collect()
        });
        native.map_or_else(|| command::blobs(self.git(), ids), Ok)
    }

    /// The branch that is checked out, or else the commit.
    pub(crate) fn position(&self) -> Result<String> {
        let native = self.native(|repo| {
            Ok(repo
                .find_reference("HEAD")?
                .symbolic_target_bytes()
                .map(|name| String::from_utf8_lossy(name).into_owned()))
        });
        match native.map_or_else(|| self.ask(&["symbolic-ref", "--quiet", "HEAD"]), Ok)? {
            Some(branch) => Ok(branch.trim_start_matches("refs/heads/").to_owned()),
            None => Ok(self.resolve("HEAD")?.unwrap_or_default()),
        }
    }

    /// `None` if the history at hand has no common ancestor.
    pub(crate) fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        let native = self.native(|repo| repo.merge_base(a.parse()?, b.parse()?));
        native.map_or_else(
            || self.ask(&["merge-base", a, b]),
            |base| Ok(Some(base.to_string())),
        )
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.native(|repo| Ok(repo.is_shallow()))
            .unwrap_or_else(|| {
                self.ask(&["rev-parse", "--is-shallow-repository"])
                    .is_ok_and(|said| said.as_deref() == Some("true"))
            })
    }

    /// The paths at which the working tree differs from `commit`, untracked files included.
    pub(crate) fn changed_since(&self, commit: &str) -> Result<Vec<String>> {
        let tracked = command::output(
            self.git().args([
                "diff",
                "--name-only",
                "--no-renames",
                "--no-ext-diff",
                "-z",
                commit,
                "--",
            ]),
            b"",
        )?;
        let untracked = command::output(
            self.git()
                .args(["ls-files", "--others", "--exclude-standard", "-z"]),
            b"",
        )?;
        Ok(command::fields(&tracked)
            .chain(command::fields(&untracked))
            .collect())
    }

    /// The user, as `Name <address>`.
    pub(crate) fn author(&self) -> Option<String> {
        let identity = self.ask(&["var", "GIT_AUTHOR_IDENT"]).ok()??;
        Some(identity[..=identity.rfind('>')?].to_owned())
    }

    /// Where git looks for hooks.
    pub(crate) fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(self.root.join(command::line(&command::output(
            self.git().args(["rev-parse", "--git-path", "hooks"]),
            b"",
        )?)))
    }
}

fn state(unmerged: bool, intended: bool, sparse: bool) -> IndexState {
    [
        (unmerged, IndexState::Unmerged),
        (intended, IndexState::Intended),
        (sparse, IndexState::Sparse),
    ]
    .into_iter()
    .find(|(is, _)| *is)
    .map_or(IndexState::Normal, |(_, state)| state)
}
