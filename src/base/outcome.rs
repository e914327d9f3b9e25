//! What a command found or did, package by package. Every output format is a view of this.

use serde::Serialize;

use crate::base::error::Error;
use crate::base::finding::{Finding, Status};
use crate::base::hint::Hint;

/// What a package's tree was compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verified {
    /// Bytes that came from the manifest's source.
    Upstream,
    /// The hashes in the lock, which an offline proof has to believe.
    Lock,
}

/// Whether a warning fails a package.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Warnings {
    #[default]
    Pass,
    /// `--strict`.
    Fail,
}

/// One package's part of a report. `D` holds the command's own fields.
#[derive(Debug, Serialize)]
pub(crate) struct Outcome<D> {
    pub(crate) path: String,
    pub(crate) status: Status,
    pub(crate) verified: Option<Verified>,
    pub(crate) findings: Vec<Finding>,
    /// Things worth knowing that are not wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<Hint>,
    /// `None` if the command stopped early.
    #[serde(flatten)]
    pub(crate) details: Option<D>,
}

impl<D> Outcome<D> {
    pub(crate) fn new(path: String, findings: Vec<Finding>) -> Outcome<D> {
        let status = findings.iter().map(Finding::status).max();
        Outcome {
            path,
            status: status.unwrap_or(Status::Ok),
            verified: None,
            findings,
            notes: Vec::new(),
            details: None,
        }
    }

    /// Stands in for the packages of a command that could not get as far as finding them.
    pub(crate) fn of_error(error: Error) -> Outcome<D> {
        Outcome::new(".".into(), vec![error.into()])
    }

    /// Makes the verdict at least [`Status::Failed`].
    pub(crate) fn fail(&mut self) {
        self.status = self.status.max(Status::Failed);
    }
}

/// Fails the packages that have a warning, if `warnings` says so.
pub(crate) fn weigh_warnings<D>(outcomes: &mut [Outcome<D>], warnings: Warnings) {
    for outcome in outcomes {
        if warnings == Warnings::Fail && !outcome.findings.is_empty() {
            outcome.fail();
        }
    }
}

/// The verdict on a whole run.
pub(crate) fn worst<D>(outcomes: &[Outcome<D>]) -> Status {
    outcomes
        .iter()
        .map(|outcome| outcome.status)
        .max()
        .unwrap_or(Status::Ok)
}
