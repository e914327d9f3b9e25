//! The library's public face. It is small because every name here has to last.

use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::base::finding::{Finding, Status};
use crate::base::outcome::{Outcome, Verified};
use crate::cli;
use crate::commands::{check, update};
use crate::effects::settings::Settings;
use crate::effects::snapshot::At;
use crate::effects::workspace;
use crate::engine::Context;

/// A folder with a `chartpatch.yaml`.
pub struct Package {
    folder: PathBuf,
    settings: Settings,
}

/// What a command found in one package.
#[derive(Clone, Debug)]
pub struct Report {
    status: Status,
    verified: Option<Verified>,
    findings: Vec<Finding>,
}

impl Package {
    /// Opens the package at or around `path`. Its cache, mirrors and credentials are those that the
    /// environment gives the `chartpatch` command.
    pub fn open(path: impl AsRef<Path>) -> Result<Package, Error> {
        let settings = Settings::new(cli::environment())?;
        let folder = workspace::real_path(&cli::current_dir()?.join(path));
        let folder = Context::new(settings.clone(), folder, None)
            .sole_package(&[])?
            .on_disk();
        Ok(Package { folder, settings })
    }

    /// Compares the working tree with upstream plus the patches, as `chartpatch check` does.
    pub fn check(&self) -> Report {
        self.run(|cx, package| {
            cx.one(package, false, |diagnostics| {
                check::check(cx, package, &At::Disk, false, diagnostics)
            })
        })
    }

    /// Writes the expected tree and the lock, as `chartpatch update` does. It never discards a hand edit.
    pub fn update(&self) -> Report {
        self.run(|cx, package| {
            cx.one(package, false, |diagnostics| {
                update::update(cx, package, update::Options::default(), diagnostics)
            })
        })
    }

    /// Each command gets a new context, as one remembers the index and what servers said.
    fn run<D>(&self, command: impl FnOnce(&Context, &workspace::Package) -> Outcome<D>) -> Report {
        let cx = Context::new(self.settings.clone(), self.folder.clone(), None);
        let outcome = cx
            .sole_package(&[])
            .map_or_else(Outcome::of_error, |package| command(&cx, &package));
        Report {
            status: outcome.status,
            verified: outcome.verified,
            findings: outcome.findings,
        }
    }
}

impl Report {
    /// The verdict.
    pub fn status(&self) -> Status {
        self.status
    }

    /// What the tree was held against, if the command got that far.
    pub fn verified(&self) -> Option<Verified> {
        self.verified
    }

    /// The errors and warnings.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}
