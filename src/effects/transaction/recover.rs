//! Deals with what a killed command, or a power cut, left in a state folder.

use std::path::Path;

use super::journal::{Journal, JournalFault};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::wording::{count, shell_word};

/// Undoes the unfinished write in `state`, if there is one.
///
/// Where a damaged journal cannot say how, the files that were moved aside are kept, and the
/// command stops this once: a patch may be among them, and it must not go on without that.
pub(super) fn run(package: &Path, state: &TreePath) -> Result<()> {
    let failed = |error| Error::io("undo the write of a killed command", &error).at(state);
    let mut journal = Journal::new(package, state, Vec::new());
    match journal.load().map_err(failed)? {
        Ok(()) => journal.roll_back().map_err(failed),
        Err(JournalFault::Newer { format }) => Err(from_newer_release(
            package,
            &journal,
            format,
            Code::Unavailable,
        )),
        Err(JournalFault::Damaged) => match journal.count_files_aside().map_err(failed)? {
            0 => journal.tidy().map_err(failed),
            files => Err(kept_aside(&journal.abandon().map_err(failed)?, files)),
        },
    }
}

/// Why a command that only reads cannot use the package, which has a journal in `state`.
pub(super) fn refusal(package: &Path, state: &TreePath) -> Error {
    let mut journal = Journal::new(package, state, Vec::new());
    let hint = match journal.load() {
        Ok(Err(JournalFault::Damaged)) => hint!(
            "its journal is damaged; run {}, which keeps the files that it had moved aside",
            Run::Update
        ),
        Ok(Err(JournalFault::Newer { format })) => {
            return from_newer_release(package, &journal, format, Code::Interrupted);
        }
        Ok(Ok(())) | Err(_) => hint!(
            "run {}, or that command again; either first undoes the unfinished write",
            Run::Update
        ),
    };
    let message = "a command was killed while it wrote this package";
    Error::new(Code::Interrupted, message, hint)
}

fn kept_aside(place: &str, files: usize) -> Error {
    let message = format!(
        "the journal of an unfinished write was damaged, so that write was not undone; it had \
         moved {} aside, now kept in this folder as `old-*`",
        count(files, "file")
    );
    let hint = hint!(
        "copy back any manifest, patch or edit of yours that is among them, then run {}",
        Run::Update
    );
    Error::new(Code::Interrupted, message, hint).at(place)
}

fn from_newer_release(package: &Path, journal: &Journal, format: u64, code: Code) -> Error {
    let message = format!(
        "a newer chartpatch was killed while it wrote this package, and its journal has format \
         {format}"
    );
    // Whole paths work from any folder.
    let from = journal.staging();
    let to = package.join(journal.free_place_for_staging());
    let hint = hint!(
        "run {} with that release; or keep the files that it moved aside with `mv {} {}`, copy \
         back any of yours, and go on with this one",
        Run::Update,
        shell_word(&from.to_string_lossy()),
        shell_word(&to.to_string_lossy()),
    );
    Error::new(code, message, hint).at(journal.journal_path())
}
