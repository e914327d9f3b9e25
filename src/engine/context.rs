//! What one run shares between its packages, and how it runs a command on each of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::base::error::{Error, Result};
use crate::base::glob::Rule;
use crate::base::hint::Hint;
use crate::base::input_path::InputPath;
use crate::base::outcome::Outcome;
use crate::effects::parallel::{self, Memo};
use crate::effects::settings::Settings;
use crate::effects::snapshot::{self, At};
use crate::effects::source::{FetchMode, Sources};
use crate::effects::workspace::{Package, Workspace, real_path};
use crate::engine::diagnostics::Diagnostics;
use crate::engine::focus::Focus;
use crate::model::manifest::{LOCK, MANIFEST};

/// How many packages are worked on at once. Most of the time goes to waiting for servers.
pub(crate) const THREADS: usize = 16;

/// What the manifests of a repository name, each with its folder.
#[derive(Default)]
pub(super) struct References {
    pub(super) patches: Vec<(String, PatchList)>,
    /// Each `from` that names another package.
    pub(super) leaders: Vec<(String, InputPath)>,
}

pub(super) enum PatchList {
    Items(Vec<Rule>),
    /// The manifest is invalid, but no path in it leads out of its folder.
    UnknownWithinFolder,
    /// The manifest is invalid or cannot be read, and may name any file.
    Unknown,
}

pub(crate) struct Context {
    pub(crate) settings: Arc<Settings>,
    pub(crate) sources: Sources,
    /// A real path.
    pub(crate) cwd: PathBuf,
    pub(crate) focus: Focus,
    /// By the root of a repository and a state of it, so that each is searched once.
    pub(super) references: Memo<(PathBuf, At), Result<Arc<References>>>,
    /// Kept so that each repository's index is read once.
    workspaces: Mutex<Vec<Arc<Workspace>>>,
}

impl Context {
    pub(crate) fn new(settings: Settings, cwd: PathBuf, focus: Focus) -> Context {
        let settings = Arc::new(settings);
        Context {
            sources: Sources::new(settings.clone()),
            settings,
            cwd,
            focus,
            references: Memo::default(),
            workspaces: Mutex::default(),
        }
    }

    /// How far this run goes for upstream, unless a command says otherwise.
    pub(crate) fn fetch_mode(&self) -> FetchMode {
        if self.settings.offline {
            FetchMode::Offline
        } else {
            FetchMode::Cached
        }
    }

    /// The workspace around the current folder.
    pub(crate) fn workspace(&self) -> Result<Arc<Workspace>> {
        self.workspace_around(&self.cwd)
    }

    /// The workspace around a path that the user gave, and that path from its root.
    pub(crate) fn locate(&self, given: &Path) -> Result<(Arc<Workspace>, String)> {
        let place = real_path(&self.cwd.join(given));
        let workspace = self.workspace_around(&place)?;
        let Some(rooted) = workspace.inside(&place) else {
            let message = format!(
                "{} is outside the working tree, or is not UTF-8",
                place.display()
            );
            return Err(Error::invalid(message, "give another path"));
        };
        Ok((workspace, rooted))
    }

    fn workspace_around(&self, place: &Path) -> Result<Arc<Workspace>> {
        let nearest_repo = place
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let mut known = parallel::lock(&self.workspaces);
        for workspace in known.iter() {
            if workspace.repo.as_ref().map(|repo| repo.root()) == nearest_repo {
                return Ok(workspace.clone());
            }
        }
        let workspace = Arc::new(Workspace::around(place, &self.cwd, &self.settings)?);
        known.push(workspace.clone());
        Ok(workspace)
    }

    /// Runs `work` on each package. One package's failure never stops the others.
    pub(crate) fn run_packages<D: Send>(
        &self,
        packages: &[Package],
        work: impl Fn(&Package, &mut Diagnostics) -> Result<D> + Sync,
    ) -> Vec<Outcome<D>> {
        parallel::map(packages, THREADS, |package| {
            self.run_package(package, |diagnostics| work(package, diagnostics))
        })
    }

    /// Runs `work` on one package. An error or a panic becomes a finding.
    pub(crate) fn run_package<D>(
        &self,
        package: &Package,
        work: impl FnOnce(&mut Diagnostics) -> Result<D>,
    ) -> Outcome<D> {
        let _span = tracing::info_span!("package", path = %package.shown("")).entered();
        let mut diagnostics = Diagnostics::default();
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut diagnostics)));
        let details = match result.unwrap_or_else(|_| Err(internal_error())) {
            Ok(details) => Some(details),
            Err(error) => {
                diagnostics.report(error);
                None
            }
        };
        self.locate_for_user(package, &mut diagnostics);
        Outcome {
            verified: diagnostics.verified,
            notes: diagnostics.notes,
            details,
            ..Outcome::new(package.shown(""), diagnostics.findings)
        }
    }

    /// Makes paths start where reports start them, and tells each hint where the user stands.
    fn locate_for_user(&self, package: &Package, diagnostics: &mut Diagnostics) {
        let mut hints: Vec<&mut Hint> = diagnostics.notes.iter_mut().collect();
        for finding in &mut diagnostics.findings {
            if let Some(path) = &mut finding.path {
                *path = package.shown(&path);
            }
            hints.extend(&mut finding.hint);
        }
        if !hints.iter().any(|hint| hint.has_command()) {
            return;
        }
        let mut viewpoint = package.viewpoint(self.focus.chart_name().map(str::to_owned));
        if may_hold_other_packages(package) {
            viewpoint.own_file = Some(MANIFEST);
        }
        let viewpoint = Arc::new(viewpoint);
        for hint in hints {
            hint.set_viewpoint(&viewpoint);
        }
    }
}

fn may_hold_other_packages(package: &Package) -> bool {
    if !package.on_disk().is_dir() {
        return false;
    }
    match snapshot::find_named(
        &package.workspace,
        &At::Disk,
        &package.dir,
        &[MANIFEST, LOCK],
    ) {
        Ok(discovered) => discovered.found.iter().any(|folder| *folder != package.dir),
        Err(_) => true,
    }
}

fn internal_error() -> Error {
    Error::unavailable(
        "chartpatch hit a bug in itself",
        "please report it, with the message on stderr",
    )
}
