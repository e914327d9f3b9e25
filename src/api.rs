//! The library's public face. It is small because every name here has to last.

use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::base::finding::{Finding, Status};
use crate::base::outcome::{Outcome, Verified};
use crate::cli;
use crate::commands::check::{self, Trust};
use crate::commands::update::{self, UpdateOptions};
use crate::effects::settings::Settings;
use crate::effects::snapshot::At;
use crate::effects::workspace;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::focus::Focus;
use crate::engine::select;
use crate::engine::written::FileChange;

/// How packages are found, checked and updated.
///
/// What is not set here, such as mirrors, credentials and limits, comes from the environment, as
/// it does for the `chartpatch` command.
#[derive(Clone, Debug, Default)]
pub struct Options {
    offline: bool,
    staged: bool,
    fresh: bool,
    cache_dir: Option<PathBuf>,
}

impl Options {
    /// The defaults of the `chartpatch` command.
    pub fn new() -> Options {
        Options::default()
    }

    /// Uses no network, as `--offline` does.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Options {
        self.offline = offline;
        self
    }

    /// Finds and checks packages in git's index, as `check --staged` does. [`Package::update`]
    /// always works on the working tree.
    #[must_use]
    pub fn staged(mut self, staged: bool) -> Options {
        self.staged = staged;
        self
    }

    /// Makes a check download each chart again, as `check --fresh` does. Offline, such a check
    /// reports an error.
    #[must_use]
    pub fn fresh(mut self, fresh: bool) -> Options {
        self.fresh = fresh;
        self
    }

    /// Keeps downloads in this folder, whatever `CHARTPATCH_CACHE_DIR` says.
    #[must_use]
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Options {
        self.cache_dir = Some(folder.into());
        self
    }

    fn state(&self) -> At {
        if self.staged { At::Index } else { At::Disk }
    }

    fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::new(cli::environment())?;
        settings.offline = self.offline;
        if let Some(folder) = &self.cache_dir {
            settings.cache_dir = Some(cli::current_dir()?.join(folder));
        }
        Ok(settings)
    }
}

/// A folder with a `chartpatch.yaml`.
pub struct Package {
    folder: PathBuf,
    options: Options,
    settings: Settings,
}

impl Package {
    /// Opens the package at or around `path`, with the default [`Options`].
    pub fn open(path: impl AsRef<Path>) -> Result<Package, Error> {
        Package::open_with(path, &Options::new())
    }

    /// Opens the package at or around `path`.
    pub fn open_with(path: impl AsRef<Path>, options: &Options) -> Result<Package, Error> {
        let cx = context_at(path.as_ref(), options)?;
        let package = select::sole_package(&cx, &[], &options.state())?;
        Ok(Package::new(&cx, &package, options))
    }

    /// Finds the packages at or below `path`, or else the one around it, as the `chartpatch`
    /// command does. They come in the order of their paths. Finding none is an error.
    ///
    /// It passes over folders that cannot be read and packages that a sparse checkout leaves out.
    pub fn find(path: impl AsRef<Path>, options: &Options) -> Result<Vec<Package>, Error> {
        let cx = context_at(path.as_ref(), options)?;
        let packages = select::packages(&cx, &[], &options.state())?;
        Ok(packages
            .iter()
            .map(|package| Package::new(&cx, package, options))
            .collect())
    }

    fn new(cx: &Context, package: &workspace::Package, options: &Options) -> Package {
        Package {
            folder: package.on_disk().components().collect(),
            options: options.clone(),
            settings: Settings::clone(&cx.settings),
        }
    }

    /// The package's folder, as an absolute path without symlinks.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Compares the vendored tree with upstream plus the patches, as `chartpatch check` does.
    pub fn check(&self) -> Report {
        let at = self.options.state();
        let trust = if self.options.fresh {
            Trust::Nothing
        } else {
            Trust::Cache
        };
        let outcome = self.run(&at, |cx, package, diagnostics| {
            check::check_package(cx, package, &at, check::policy(cx, trust)?, diagnostics)
        });
        Report::new(outcome, Vec::new())
    }

    /// Writes the expected tree and the lock, as `chartpatch update` does. It never discards a
    /// hand edit.
    pub fn update(&self) -> Report {
        let mut outcome = self.run(&At::Disk, |cx, package, diagnostics| {
            update::update_package(cx, package, UpdateOptions::default(), diagnostics)
        });
        let changes = outcome
            .details
            .take()
            .map(|updated| updated.written.changes);
        Report::new(outcome, changes.unwrap_or_default())
    }

    /// Each command gets a new context, as one remembers git's index and what servers said.
    fn run<D>(
        &self,
        at: &At,
        command: impl FnOnce(&Context, &workspace::Package, &mut Diagnostics) -> Result<D, Error>,
    ) -> Outcome<D> {
        let cx = Context::new(self.settings.clone(), self.folder.clone(), Focus::AllCharts);
        match select::sole_package(&cx, &[], at) {
            Ok(package) => {
                cx.run_package(&package, |diagnostics| command(&cx, &package, diagnostics))
            }
            Err(error) => Outcome::of_error(error),
        }
    }
}

/// A context whose current folder is `path`.
fn context_at(path: &Path, options: &Options) -> Result<Context, Error> {
    let settings = options.settings()?;
    let folder = workspace::real_path(&cli::current_dir()?.join(path));
    Ok(Context::new(settings, folder, Focus::AllCharts))
}

/// What a command found in one package, and what it changed there.
#[derive(Clone, Debug)]
pub struct Report {
    status: Status,
    verified: Option<Verified>,
    findings: Vec<Finding>,
    changes: Vec<FileChange>,
}

impl Report {
    fn new<D>(outcome: Outcome<D>, changes: Vec<FileChange>) -> Report {
        Report {
            status: outcome.status,
            verified: outcome.verified,
            findings: outcome.findings,
            changes,
        }
    }

    /// The verdict.
    pub fn status(&self) -> Status {
        self.status
    }

    /// What the tree was compared with, if the command got that far.
    pub fn verified(&self) -> Option<Verified> {
        self.verified
    }

    /// The errors and warnings.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The files that an update wrote or removed, the lock included. A check changes none.
    pub fn changes(&self) -> &[FileChange] {
        &self.changes
    }
}
