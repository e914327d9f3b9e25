//! Where packages live: a git repository, or else the file system as a whole.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::hint::Viewpoint;
use crate::base::path;
use crate::base::portable::Quirks;
use crate::effects::git::Repo;
use crate::effects::settings::Settings;

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) repo: Option<Repo>,
    pub(crate) settings: Arc<Settings>,
    /// The current folder, which may lie outside `root`.
    cwd: PathBuf,
}

/// A folder with a manifest, or one that is about to get one.
#[derive(Clone)]
pub(crate) struct Package {
    pub(crate) workspace: Arc<Workspace>,
    /// From the workspace's root.
    pub(crate) dir: String,
}

/// `path` with its symlinks resolved as far as it exists. A link to a file is the link itself.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    if let Some(real) = path.canonicalize().ok().filter(|real| real.is_dir()) {
        return real;
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::ParentDir)) => real_path(parent)
            .parent()
            .map_or_else(|| path.to_owned(), Path::to_owned),
        (Some(parent), Some(last)) => real_path(parent).join(last),
        _ => path.to_owned(),
    }
}

fn slashed(path: &Path) -> Option<String> {
    let parts = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    Some(
        parts
            .map(|part| part.as_os_str().to_str())
            .collect::<Option<Vec<_>>>()?
            .join("/"),
    )
}

impl Workspace {
    /// The workspace around `place`. Both paths are real.
    pub(crate) fn around(place: &Path, cwd: &Path, settings: &Arc<Settings>) -> Result<Workspace> {
        let folder = place
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(cwd);
        let repo = Repo::discover(folder, cwd, settings)?;
        let root = repo
            .as_ref()
            .map_or_else(|| folder.ancestors().last().unwrap_or(folder), Repo::root)
            .to_owned();
        Ok(Workspace {
            root,
            repo,
            settings: settings.clone(),
            cwd: cwd.to_owned(),
        })
    }

    /// A real path, from the root.
    pub(crate) fn inside(&self, place: &Path) -> Option<String> {
        slashed(place.strip_prefix(&self.root).ok()?)
    }

    pub(crate) fn require_repo(&self, feature: &str) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            Error::invalid(
                format!("{feature} needs a git repository, and there is none here"),
                "run it inside one",
            )
        })
    }

    /// The way from the folder `start` to `path`, which starts at the root.
    fn way_from(&self, start: &Path, path: &str) -> String {
        path::relative(
            &slashed(start).unwrap_or_default(),
            &slashed(&self.root.join(path)).unwrap_or_default(),
        )
    }

    /// `path` as reports give it: from the repository's root, or outside git from the current folder.
    pub(crate) fn shown(&self, path: &str) -> String {
        if self.repo.is_some() {
            path::relative("", path)
        } else {
            self.way_from(&self.cwd, path)
        }
    }

    pub(crate) fn quirks(&self) -> Result<Quirks> {
        let of_platform = Quirks {
            folds_case: cfg!(any(windows, target_os = "macos")),
            windows_names: cfg!(windows),
        };
        self.repo
            .as_ref()
            .map_or(Ok(of_platform), |repo| Ok(repo.config()?.quirks))
    }
}

impl Package {
    pub(crate) fn on_disk(&self) -> PathBuf {
        self.workspace.root.join(&self.dir)
    }

    pub(crate) fn repo(&self) -> Option<&Repo> {
        self.workspace.repo.as_ref()
    }

    /// A path of the package, from the workspace's root.
    pub(crate) fn rooted(&self, path: &str) -> String {
        path::join(&self.dir, path)
    }

    /// A path of the package, as reports give it.
    pub(crate) fn shown(&self, path: impl std::fmt::Display) -> String {
        self.workspace.shown(&self.rooted(&path.to_string()))
    }

    /// Where the user stands, for spelling the commands in hints. `chart` is that of `--chart`.
    pub(crate) fn viewpoint(&self, chart: Option<String>) -> Viewpoint {
        let workspace = &self.workspace;
        let shell = workspace
            .settings
            .shell_dir
            .as_ref()
            .unwrap_or(&workspace.cwd);
        Viewpoint {
            package: slashed(&self.on_disk()).unwrap_or_default(),
            shell: slashed(shell).unwrap_or_default(),
            chart,
        }
    }

    /// The package's path for a file that the user named, if the file is in the package.
    pub(crate) fn locate(&self, place: &Path) -> Option<String> {
        let rooted = self
            .workspace
            .inside(&real_path(&self.workspace.cwd.join(place)))?;
        if rooted == self.dir {
            Some(String::new())
        } else {
            path::below(&rooted, &self.dir).map(str::to_owned)
        }
    }
}
