//! What a command has to say of one package, whether or not it gets to its end.

use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::hint::Hint;
use crate::base::outcome::Verified;

/// Paths in it start at the package.
#[derive(Default)]
pub(crate) struct Diagnostics {
    pub(crate) findings: Vec<Finding>,
    pub(crate) notes: Vec<Hint>,
    pub(crate) verified: Option<Verified>,
}

impl Diagnostics {
    pub(crate) fn report(&mut self, finding: impl Into<Finding>) {
        self.findings.push(finding.into());
    }

    pub(crate) fn note(&mut self, note: impl Into<Hint>) {
        self.notes.push(note.into());
    }

    /// Stops the command with `findings`, if there are any.
    pub(crate) fn refuse(&mut self, mut findings: Vec<Finding>) -> Result<()> {
        let Some(last) = findings.pop() else {
            return Ok(());
        };
        self.findings.append(&mut findings);
        Err(last.into())
    }
}
