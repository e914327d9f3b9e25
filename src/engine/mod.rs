//! What the commands share.

pub(crate) mod comparison;
pub(crate) mod drift;
pub(crate) mod helmignore;
pub(crate) mod inputs;
pub(crate) mod reconstruct;
pub(crate) mod select;
pub(crate) mod upstream;
pub(crate) mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub(crate) use self::write::{FileChange, Written};
use crate::base::error::{Error, Result};
use crate::base::finding::Finding;
use crate::base::hint::Hint;
use crate::base::outcome::{Outcome, Verified};
use crate::effects::parallel;
use crate::effects::settings::Settings;
use crate::effects::source::{FetchMode, Sources};
use crate::effects::workspace::{Package, Workspace};

/// How many packages are worked on at once. Most of the time goes to waiting for servers.
pub(crate) const THREADS: usize = 16;

/// What one run shares between its packages.
pub(crate) struct Context {
    pub(crate) settings: Arc<Settings>,
    pub(crate) sources: Sources,
    /// A real path.
    pub(crate) cwd: PathBuf,
    /// The one chart that the command is narrowed to.
    pub(crate) chart: Option<String>,
    workspaces: Mutex<Vec<Arc<Workspace>>>,
}

/// What a command has to say, whether or not it gets to its end. Paths start at the package.
#[derive(Default)]
pub(crate) struct Diagnostics {
    pub(crate) findings: Vec<Finding>,
    pub(crate) notes: Vec<Hint>,
    pub(crate) verified: Option<Verified>,
}

impl Diagnostics {
    pub(crate) fn note(&mut self, note: impl Into<Hint>) {
        self.notes.push(note.into());
    }

    /// Stops with `findings`, if there are any.
    pub(crate) fn refuse(&mut self, mut findings: Vec<Finding>) -> Result<()> {
        let last = findings.pop();
        self.findings.append(&mut findings);
        last.map_or(Ok(()), |last| Err(last.into()))
    }
}

impl Context {
    pub(crate) fn new(settings: Settings, cwd: PathBuf, chart: Option<String>) -> Context {
        let settings = Arc::new(settings);
        Context {
            sources: Sources::new(settings.clone()),
            settings,
            cwd,
            chart,
            workspaces: Mutex::default(),
        }
    }

    pub(crate) fn fetch_mode(&self) -> FetchMode {
        if self.settings.offline {
            FetchMode::Offline
        } else {
            FetchMode::Cached
        }
    }

    /// Runs `work` on each package. One package's failure never stops the others.
    pub(crate) fn each<D: Send>(
        &self,
        packages: &[Package],
        strict: bool,
        work: impl Fn(&Package, &mut Diagnostics) -> Result<D> + Sync,
    ) -> Vec<Outcome<D>> {
        parallel::map(packages, THREADS, |package| {
            self.one(package, strict, |diagnostics| work(package, diagnostics))
        })
    }

    pub(crate) fn one<D>(
        &self,
        package: &Package,
        strict: bool,
        work: impl FnOnce(&mut Diagnostics) -> Result<D>,
    ) -> Outcome<D> {
        let mut diagnostics = Diagnostics::default();
        let bug = |_| {
            Err(Error::unavailable(
                "chartpatch hit a bug in itself",
                "please report it, with the message on stderr",
            ))
        };
        let details = catch_unwind(AssertUnwindSafe(|| work(&mut diagnostics)))
            .unwrap_or_else(bug)
            .map_err(|error| diagnostics.findings.push(error.into()))
            .ok();
        let viewpoint = Arc::new(package.viewpoint(self.chart.clone()));
        for finding in &mut diagnostics.findings {
            finding.path = finding.path.as_ref().map(|path| package.shown(path));
            if let Some(hint) = &mut finding.hint {
                hint.set_viewpoint(&viewpoint);
            }
        }
        let mut notes = diagnostics.notes;
        for note in &mut notes {
            note.set_viewpoint(&viewpoint);
        }
        Outcome {
            verified: diagnostics.verified,
            notes,
            details,
            ..Outcome::new(package.shown(""), diagnostics.findings, strict)
        }
    }
}
