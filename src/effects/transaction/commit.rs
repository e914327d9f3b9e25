//! Carries out a plan: the order of the steps, and what to report when one of them fails.

use std::path::Path;
use std::{fs, io};

use super::journal::{Journal, JournalItem};
use super::plan::{Change, OldContent, Plan};
use super::step_error::{StepError, StepResult};
use crate::base::error::Result;
use crate::base::file::File;
use crate::base::path::{self, TreePath};
use crate::effects::disk;

/// Writes `plan` in the folder `package`, with the journal in its folder `state`. `before_step` is
/// called before each change to the disk, and may stop the work.
pub(super) fn run(
    package: &Path,
    state: &TreePath,
    plan: &Plan,
    before_step: &dyn Fn() -> io::Result<()>,
) -> Result<()> {
    if plan.changes().is_empty() {
        return Ok(());
    }
    let writer = PlanWriter {
        journal: Journal::new(package, state, journal_items(plan)),
        changes: plan.changes().iter().collect(),
        before_step,
    };
    if let Err(error) = writer.write() {
        // If this fails too, the journal stays for the next command.
        return Err(match writer.journal.roll_back() {
            Ok(()) => error,
            Err(rollback_error) => error.with_cause(format!(
                "the package could not be put back either ({rollback_error}); the next command \
                 that writes will do that"
            )),
        });
    }
    // The write is committed. The next command that writes removes whatever this leaves.
    _ = writer.journal.tidy();
    log_changes(package, plan);
    Ok(())
}

fn journal_items(plan: &Plan) -> Vec<JournalItem> {
    plan.changes()
        .iter()
        .map(|(path, change)| JournalItem {
            path: path.clone(),
            before: change.before,
            after: change.after.as_ref().map(File::hash),
        })
        .collect()
}

fn log_changes(package: &Path, plan: &Plan) {
    for (path, change) in plan.changes() {
        let verb = match change.after {
            Some(_) => "wrote",
            None => "removed",
        };
        tracing::debug!("{verb} {}", package.join(path.as_str()).display());
    }
}

struct PlanWriter<'a> {
    journal: Journal,
    /// In the order of the journal's items, so that one index serves for both.
    changes: Vec<(&'a TreePath, &'a Change)>,
    before_step: &'a dyn Fn() -> io::Result<()>,
}

impl PlanWriter<'_> {
    fn write(&self) -> Result<()> {
        let journal = &self.journal;
        self.step(journal.state(), || journal.prepare())?;
        for (index, &(path, change)) in self.changes.iter().enumerate() {
            if let Some(file) = &change.after {
                self.step(path, || self.stage(index, file))?;
            }
        }

        self.step(journal.state(), || journal.begin())?;
        for round in journal.rounds() {
            self.swap_files(&round)?;
        }
        // An editor may have had a file open, and written to it since it was moved aside.
        for (index, &(path, change)) in self.changes.iter().enumerate() {
            if change.before.is_some() {
                self.step(path, || journal.verify_aside(index))?;
            }
        }
        self.step(journal.state(), || journal.end())
    }

    /// Writes `file`, the new content of the change at `index`, into the staging folder.
    fn stage(&self, index: usize, file: &File) -> StepResult {
        let (path, change) = self.changes[index];
        let staged = self.journal.staged(index);
        disk::create(&staged, file, change.durability())?;
        if change.old_content == OldContent::WrittenByUser {
            let old = fs::metadata(self.journal.checked_path(path)?)?;
            fs::set_permissions(&staged, old.permissions())?;
        }
        Ok(())
    }

    /// Moves the old files of one round aside, then the new ones in. Removals come first, because
    /// a file may give way to a folder, or to its own name in another case.
    fn swap_files(&self, round: &[usize]) -> Result<()> {
        for &index in round {
            let (path, change) = self.changes[index];
            if change.before.is_some() {
                self.step(path, || self.journal.move_aside(index))?;
            }
        }
        let mut last_folder = None;
        for &index in round {
            let (path, change) = self.changes[index];
            if change.after.is_some() {
                self.step(path, || self.journal.move_in(index, last_folder))?;
                last_folder = Some(path::parent(path.as_str()));
            }
        }
        Ok(())
    }

    /// Does one piece of `work`, and reports a failure at `path`.
    fn step<E: Into<StepError>>(
        &self,
        path: &TreePath,
        work: impl FnOnce() -> Result<(), E>,
    ) -> Result<()> {
        let report = |error: StepError| error.explain().at(path);
        (self.before_step)().map_err(|error| report(error.into()))?;
        work().map_err(|error| report(error.into()))
    }
}
