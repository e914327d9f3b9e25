//! Where packages live: a git repository, or else the file system as a whole.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::hint::Viewpoint;
use crate::base::path;
use crate::base::portable::Quirks;
use crate::effects::git::Repo;
use crate::effects::settings::Settings;

/// The root that paths start at, with its repository if it has one.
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
    if let Ok(real) = dunce::canonicalize(path)
        && real.is_dir()
    {
        return real;
    }
    let Some(parent) = path.parent() else {
        return path.to_owned();
    };
    let real_parent = real_path(parent);
    match path.components().next_back() {
        Some(Component::ParentDir) => real_parent.parent().unwrap_or(path).to_owned(),
        Some(name) => real_parent.join(name),
        None => path.to_owned(),
    }
}

/// The names in `path` joined by `/`, without its root. `None` if one of them is not UTF-8.
fn slashed(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        if let Component::Normal(name) = component {
            names.push(name.to_str()?);
        }
    }
    Some(names.join("/"))
}

impl Workspace {
    /// The workspace around `path`. Both `path` and `cwd` come from [`real_path`].
    pub(crate) fn around(path: &Path, cwd: &Path, settings: &Arc<Settings>) -> Result<Workspace> {
        let folder = path
            .ancestors()
            .find(|folder| folder.is_dir())
            .unwrap_or(cwd);
        let repo = Repo::discover(folder, cwd, settings)?;
        let root = match &repo {
            Some(repo) => repo.root(),
            None => folder.ancestors().last().unwrap_or(folder),
        };
        Ok(Workspace {
            root: root.to_owned(),
            repo,
            settings: settings.clone(),
            cwd: cwd.to_owned(),
        })
    }

    /// The way from the root to `real`, which comes from [`real_path`]. `None` if it lies outside.
    pub(crate) fn inside(&self, real: &Path) -> Option<String> {
        slashed(real.strip_prefix(&self.root).ok()?)
    }

    /// The way from the root to a file that the user named.
    pub(crate) fn locate(&self, named: &Path) -> Option<String> {
        self.inside(&real_path(&self.cwd.join(named)))
    }

    /// The repository, for a `feature` that cannot work without one.
    pub(crate) fn require_repo(&self, feature: &str) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            Error::invalid(
                format!("{feature} needs a git repository, and there is none here"),
                "run it inside one",
            )
        })
    }

    /// A path from the root as reports give it: unchanged in a repository, and otherwise from the
    /// current folder.
    pub(crate) fn shown(&self, rooted: &str) -> String {
        if self.repo.is_some() {
            return path::relative("", rooted);
        }
        let from = slashed(&self.cwd).unwrap_or_default();
        let to = slashed(&self.root.join(rooted)).unwrap_or_default();
        path::relative(&from, &to)
    }

    /// Which names the file system cannot hold or tell apart. Git's settings say so, if there are
    /// any.
    pub(crate) fn quirks(&self) -> Result<Quirks> {
        match &self.repo {
            Some(repo) => Ok(repo.config()?.quirks),
            None => Ok(Quirks {
                folds_case: cfg!(any(windows, target_os = "macos")),
                windows_names: cfg!(windows),
            }),
        }
    }
}

impl Package {
    pub(crate) fn new(workspace: &Arc<Workspace>, dir: &str) -> Package {
        Package {
            workspace: workspace.clone(),
            dir: dir.to_owned(),
        }
    }

    pub(crate) fn on_disk(&self) -> PathBuf {
        self.workspace.root.join(&self.dir)
    }

    pub(crate) fn repo(&self) -> Option<&Repo> {
        self.workspace.repo.as_ref()
    }

    /// A path of the package, from the workspace's root.
    pub(crate) fn rooted(&self, path: &str) -> String {
        if path.starts_with("../")
            && let Some(resolved) = path::resolve(&self.dir, path)
        {
            return resolved;
        }
        path::join(&self.dir, path)
    }

    /// A path of the package, as reports give it.
    pub(crate) fn shown(&self, path: impl Display) -> String {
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
            own_file: None,
        }
    }

    /// The package's path for a file that the user named, if the file is in the package.
    pub(crate) fn locate(&self, named: &Path) -> Option<String> {
        let rooted = self.workspace.locate(named)?;
        if rooted == self.dir {
            Some(String::new())
        } else {
            path::below(&rooted, &self.dir).map(str::to_owned)
        }
    }
}
