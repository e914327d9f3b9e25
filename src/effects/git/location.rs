//! Finds the repository around a folder, taking git's environment variables into account.

use std::path::{Path, PathBuf};

use git2::{ErrorCode, Repository, RepositoryOpenFlags};

use super::command;
use crate::base::error::{Error, Result};
use crate::effects::settings::Env;

/// Where the parts of a repository are.
#[derive(Clone)]
pub(super) struct RepoLocation {
    /// The top of the working tree, with symlinks resolved.
    pub(super) root: PathBuf,
    pub(super) git_dir: PathBuf,
    /// Where `GIT_INDEX_FILE` points, if it is for this repository.
    pub(super) index_override: Option<PathBuf>,
}

impl RepoLocation {
    fn new(root: &Path, git_dir: &Path, cwd: &Path, env: &Env) -> Result<RepoLocation> {
        let root = dunce::canonicalize(root)
            .map_err(|error| Error::io(format!("open {}", root.display()), &error))?;
        let index_override = match env.path("GIT_INDEX_FILE") {
            // Git starts hooks at the root, so a relative path starts there.
            Some(file) if cwd.starts_with(&root) => Some(root.join(file)),
            _ => None,
        };
        Ok(RepoLocation {
            root,
            git_dir: git_dir.to_owned(),
            index_override,
        })
    }
}

pub(super) struct DiscoveredRepo {
    pub(super) location: RepoLocation,
    /// `None` if libgit2 is of no use for this repository.
    pub(super) handle: Option<Repository>,
}

/// What `GIT_DIR` and `GIT_WORK_TREE` say.
#[derive(Default)]
struct LocationOverrides {
    git_dir: Option<PathBuf>,
    work_tree: Option<PathBuf>,
}

impl LocationOverrides {
    /// The variables are about the repository around `cwd`, so they hold only for folders in it.
    fn for_folder(folder: &Path, cwd: &Path, env: &Env) -> LocationOverrides {
        if !folder.starts_with(cwd) {
            return LocationOverrides::default();
        }
        LocationOverrides {
            git_dir: env.path("GIT_DIR").map(|path| cwd.join(path)),
            work_tree: env.path("GIT_WORK_TREE").map(|path| cwd.join(path)),
        }
    }
}

/// The repository around `folder`, if there is one.
pub(super) fn discover(folder: &Path, cwd: &Path, env: &Env) -> Result<Option<DiscoveredRepo>> {
    let overrides = LocationOverrides::for_folder(folder, cwd, env);
    let ceilings = match env.get("GIT_CEILING_DIRECTORIES") {
        Some(list) => std::env::split_paths(list).collect(),
        None => Vec::new(),
    };
    match Repository::open_ext(folder, RepositoryOpenFlags::CROSS_FS, ceilings) {
        Ok(handle) => {
            if overrides.work_tree.is_none()
                && let Some(root) = handle.workdir()
            {
                return Ok(Some(DiscoveredRepo {
                    location: RepoLocation::new(root, handle.path(), cwd, env)?,
                    handle: Some(handle),
                }));
            }
            tracing::debug!("libgit2 cannot tell where the working tree is; falling back to git");
        }
        Err(error) => {
            if error.code() == ErrorCode::NotFound && overrides.git_dir.is_none() {
                return Ok(None);
            }
            let reason = error.message();
            tracing::debug!("libgit2 cannot open the repository ({reason}); falling back to git");
        }
    }
    Ok(Some(DiscoveredRepo {
        location: locate_with_git(folder, &overrides, cwd, env)?,
        handle: None,
    }))
}

fn locate_with_git(
    folder: &Path,
    overrides: &LocationOverrides,
    cwd: &Path,
    env: &Env,
) -> Result<RepoLocation> {
    let mut git = command::git(folder);
    // Given `GIT_DIR` alone, git would take `folder` for the top of the working tree.
    if let Some(work_tree) = &overrides.work_tree {
        git.env("GIT_WORK_TREE", work_tree);
        if let Some(git_dir) = &overrides.git_dir {
            git.env("GIT_DIR", git_dir);
        }
    }
    git.args(["rev-parse", "--show-toplevel", "--absolute-git-dir"]);
    let lines = command::text(&command::output(&mut git, b"")?);
    let (root, git_dir) = lines.rsplit_once('\n').unwrap_or_default();
    RepoLocation::new(Path::new(root), Path::new(git_dir), cwd, env)
}
