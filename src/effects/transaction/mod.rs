//! The one place where a package is written: all of a plan, or none of it.
//!
//! New files are staged first, then a journal names every change, then files are moved: old ones aside,
//! new ones in. Deleting the journal is the moment of commit. Until then, a failure or the next command
//! moves everything back, which needs no free space. A file is checked after it has been moved aside, so
//! an edit made meanwhile is seen, and is put back with the rest.

mod journal;

use std::collections::BTreeMap;
use std::fs::{self, TryLockError};
use std::io;
use std::path::PathBuf;

use self::journal::{Journal, JournalItem};
use crate::base::error::{Error, Result};
use crate::base::file::{File, FileHash};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::effects::workspace::Package;
use crate::effects::{disk, interrupt};
use crate::model::manifest::{LOCK, STATE};

/// What a command means to write. A dry run prints it instead.
#[derive(Default)]
pub(crate) struct Plan(BTreeMap<TreePath, Change>);

pub(crate) struct Change {
    /// What the command saw there. If that is no longer so, nothing is written.
    pub(crate) before: Option<FileHash>,
    pub(crate) after: Option<File>,
    /// The user wrote this file and cannot get it again, so its new text is flushed to the disk.
    precious: bool,
}

impl Plan {
    pub(crate) fn put(&mut self, path: &TreePath, before: Option<&File>, after: Option<&File>) {
        let after = after.map(|file| file.with_mode(disk::stored_mode(file.mode)));
        if before != after.as_ref() {
            self.0.insert(
                path.clone(),
                Change {
                    before: before.map(File::hash),
                    after,
                    precious: false,
                },
            );
        }
    }

    /// Replaces the content of a manifest, a patch or another file of the user's, keeping its mode.
    pub(crate) fn put_text(&mut self, path: &TreePath, before: Option<&File>, after: &[u8]) {
        let file = File::plain(after);
        self.put(
            path,
            before,
            Some(&before.map_or(file.clone(), |before| file.with_mode(before.mode))),
        );
        self.0
            .get_mut(path)
            .into_iter()
            .for_each(|change| change.precious = before.is_some() && path.as_str() != LOCK);
    }

    pub(crate) fn changes(&self) -> &BTreeMap<TreePath, Change> {
        &self.0
    }
}

/// A package that no other chartpatch is writing. The system frees the lock when its holder dies.
pub(crate) struct PackageGuard {
    folder: PathBuf,
    _lock: Option<fs::File>,
}

impl PackageGuard {
    /// Waits for writers. It is an error if a killed one left the package half-written.
    pub(crate) fn for_reading(package: &Package) -> Result<PackageGuard> {
        let guard = PackageGuard::take(package, fs::File::try_lock_shared, fs::File::lock_shared);
        match guard
            .states()
            .iter()
            .find(|state| Journal::exists(&guard.folder, state))
        {
            Some(_) => Err(Error::new(
                Code::Interrupted,
                "a command was killed while it wrote this package",
                hint!(
                    "run {}, or that command again; either first undoes the unfinished write",
                    Run::Update
                ),
            )),
            None => Ok(guard),
        }
    }

    /// Waits for all others, and undoes what a killed command left.
    pub(crate) fn for_writing(package: &Package) -> Result<PackageGuard> {
        PackageGuard::take(package, fs::File::try_lock, fs::File::lock).recovered()
    }

    fn take(
        package: &Package,
        try_lock: fn(&fs::File) -> Result<(), TryLockError>,
        lock: fn(&fs::File) -> io::Result<()>,
    ) -> PackageGuard {
        let folder = package.on_disk();
        // Some network file systems cannot lock. The checks on each file still protect edits there.
        let file = disk::lockable(&folder).ok();
        if let Some(file) = file
            .as_ref()
            .filter(|file| matches!(try_lock(file), Err(TryLockError::WouldBlock)))
        {
            package.workspace.settings.waiting(&format!(
                "waiting for another chartpatch in {}",
                package.shown("")
            ));
            _ = lock(file);
        }
        PackageGuard {
            folder,
            _lock: file,
        }
    }

    fn recovered(self) -> Result<PackageGuard> {
        for state in self.states() {
            let failed = |error: io::Error| {
                Error::io("undo the write of a killed command", &error).at(&state)
            };
            Journal::open(&self.folder, &state)
                .and_then(|journal| journal.roll_back())
                .map_err(failed)?;
        }
        Ok(self)
    }

    /// The state folders that exist.
    pub(crate) fn states(&self) -> Vec<TreePath> {
        state_places()
            .into_iter()
            .filter(|state| self.folder.join(state.as_str()).is_dir())
            .collect()
    }

    /// Where state goes. Helm would pack a hidden folder beside Chart.yaml, but skips one in `charts/`.
    pub(crate) fn state(&self) -> TreePath {
        let [beside, hidden] = state_places();
        let charts_is_usable = disk::metadata(&self.folder.join("charts"))
            .is_ok_and(|charts| charts.is_none_or(|charts| charts.is_dir()));
        if self.folder.join("Chart.yaml").exists() && charts_is_usable {
            hidden
        } else {
            beside
        }
    }

    pub(crate) fn commit(&self, plan: &Plan) -> Result<()> {
        let _guard = interrupt::Guard::new();
        self.commit_with(plan, &interrupt::check)
    }

    /// `step` is called before each change to the disk, and may stop the work.
    fn commit_with(&self, plan: &Plan, step: &dyn Fn() -> io::Result<()>) -> Result<()> {
        if plan.0.is_empty() {
            return Ok(());
        }
        let item = |(path, change): (&TreePath, &Change)| JournalItem {
            path: path.clone(),
            before: change.before,
            after: change.after.as_ref().map(File::hash),
        };
        let journal = Journal::new(
            &self.folder,
            &self.state(),
            plan.0.iter().map(item).collect(),
        );
        let written = write(&journal, plan, step);
        // If this fails too, the journal stays for the next command.
        let undone = if written.is_ok() {
            journal.tidy()
        } else {
            journal.roll_back()
        };
        match (written, undone) {
            (Err(error), Err(also)) => Err(error.with_cause(format!(
                "the package could not be put back either ({also}); the next command that writes will do that"
            ))),
            (written, _) => written,
        }
    }
}

fn state_places() -> [TreePath; 2] {
    [
        TreePath::fixed(STATE),
        TreePath::fixed("charts").join(&TreePath::fixed(STATE)),
    ]
}

fn write(journal: &Journal, plan: &Plan, step: &dyn Fn() -> io::Result<()>) -> Result<()> {
    let changes = || plan.0.iter().enumerate();
    let attempt = |path: &TreePath, work: &dyn Fn() -> io::Result<()>| {
        step().and_then(|()| work()).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty => {
                Error::new(Code::HandEdit, "this file changed while the command ran, or something else is in its way; nothing was written", "look at it, then run the command again").at(path)
            }
            io::ErrorKind::InvalidInput => Error::invalid(error.to_string(), "replace the link with a real folder").at(path),
            _ => Error::io("write this file, so nothing was written", &error).at(path),
        })
    };
    attempt(journal.state(), &|| journal.prepare())?;
    for (index, (path, change)) in changes() {
        if let Some(file) = &change.after {
            attempt(path, &|| {
                disk::create(&journal.staged(index), file, change.precious)?;
                if change.precious {
                    fs::set_permissions(
                        journal.staged(index),
                        fs::metadata(journal.place(path)?)?.permissions(),
                    )
                } else {
                    Ok(())
                }
            })?;
        }
    }
    attempt(journal.state(), &|| journal.begin())?;
    for round in journal.rounds() {
        let items = || changes().filter(|(index, _)| round.contains(index));
        // Removals come first, as a file may give way to a folder, or to its own name in other letters.
        for (index, (path, _)) in items().filter(|(_, (_, change))| change.before.is_some()) {
            attempt(path, &|| journal.move_aside(index))?;
        }
        for (index, (path, _)) in items().filter(|(_, (_, change))| change.after.is_some()) {
            attempt(path, &|| journal.move_in(index))?;
        }
    }
    // An editor may have had a file open, and written to it since.
    for (index, (path, _)) in changes().filter(|(_, (_, change))| change.before.is_some()) {
        attempt(path, &|| journal.verify_aside(index))?;
    }
    attempt(journal.state(), &|| journal.end())
}

#[cfg(test)]
mod tests;
