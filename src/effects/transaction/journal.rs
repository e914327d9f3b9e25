//! The staging folder and its journal: each single step of a write, and how to undo them all.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step_error::{StepError, StepResult};
use crate::base::file::{File, FileHash};
use crate::base::path::{self, TreePath};
use crate::effects::disk::{self, Durability};
use crate::effects::walk;
use crate::model::manifest::MANIFEST;

const FORMAT: u64 = 1;
const STAGING: &str = "staging";
const JOURNAL: &str = "journal.json";
const ASIDE_PREFIX: &str = "old-";
const GITIGNORE: &str = ".gitignore";
const MAX_JOURNAL_BYTES: u64 = 1 << 30;

/// One file that a write changes. `None` means that there is no file.
#[derive(Serialize, Deserialize)]
pub(super) struct JournalItem {
    pub(super) path: TreePath,
    pub(super) before: Option<FileHash>,
    pub(super) after: Option<FileHash>,
}

#[derive(Serialize, Deserialize)]
struct StoredJournal {
    format: u64,
    items: Vec<JournalItem>,
}

/// What the journal of every release has.
#[derive(Deserialize)]
struct JournalHeader {
    format: u64,
}

/// Why a journal cannot be followed.
pub(super) enum JournalFault {
    /// It is empty or garbled, as a power cut may leave it.
    Damaged,
    /// A later release wrote it.
    Newer { format: u64 },
}

impl StoredJournal {
    fn parse(bytes: &[u8]) -> Result<StoredJournal, JournalFault> {
        let header: JournalHeader =
            serde_json::from_slice(bytes).map_err(|_| JournalFault::Damaged)?;
        match header.format {
            FORMAT => serde_json::from_slice(bytes).map_err(|_| JournalFault::Damaged),
            format if format > FORMAT => Err(JournalFault::Newer { format }),
            _ => Err(JournalFault::Damaged),
        }
    }
}

/// One write to one package. Its items are addressed by their index.
pub(super) struct Journal {
    package: PathBuf,
    /// The state folder, from the package.
    state: TreePath,
    stored: StoredJournal,
}

impl Journal {
    pub(super) fn new(package: &Path, state: &TreePath, items: Vec<JournalItem>) -> Journal {
        Journal {
            package: package.to_owned(),
            state: state.clone(),
            stored: StoredJournal {
                format: FORMAT,
                items,
            },
        }
    }

    /// Whether a write has begun and not ended.
    pub(super) fn exists(package: &Path, state: &TreePath) -> bool {
        let journal = Journal::new(package, state, Vec::new());
        journal.staging().join(JOURNAL).exists()
    }

    /// Reads the items that a killed command left. There are none if that command had not begun, or
    /// had ended.
    pub(super) fn load(&mut self) -> io::Result<Result<(), JournalFault>> {
        let on_disk = self.checked_path(&self.journal_path())?;
        if !is_present(&on_disk)? {
            return Ok(Ok(()));
        }
        let parsed = match disk::read(&on_disk, MAX_JOURNAL_BYTES) {
            Ok(Some(file)) => StoredJournal::parse(file.bytes()),
            Ok(None) => Err(JournalFault::Damaged),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(JournalFault::Damaged),
            Err(error) => return Err(error),
        };
        Ok(parsed.map(|stored| self.stored = stored))
    }

    pub(super) fn state(&self) -> &TreePath {
        &self.state
    }

    /// The journal's own file, from the package.
    pub(super) fn journal_path(&self) -> TreePath {
        self.state
            .join(&TreePath::fixed(STAGING))
            .join(&TreePath::fixed(JOURNAL))
    }

    fn state_on_disk(&self) -> PathBuf {
        self.package.join(self.state.as_str())
    }

    pub(super) fn staging(&self) -> PathBuf {
        self.state_on_disk().join(STAGING)
    }

    /// Where an item's new file waits until it is moved in.
    pub(super) fn staged(&self, index: usize) -> PathBuf {
        self.staging().join(format!("new-{index}"))
    }

    /// Where an item's old file is kept until the write has ended.
    fn aside(&self, index: usize) -> PathBuf {
        self.staging().join(format!("{ASIDE_PREFIX}{index}"))
    }

    fn item(&self, index: usize) -> &JournalItem {
        &self.stored.items[index]
    }

    /// Where `path` is on disk, once it is known that no symlink lies on the way.
    pub(super) fn checked_path(&self, path: &TreePath) -> StepResult<PathBuf> {
        for folder in path.folders() {
            let metadata = disk::metadata(&self.package.join(folder))?;
            if metadata.is_some_and(|metadata| metadata.is_symlink()) {
                return Err(StepError::Symlink {
                    folder: folder.to_owned(),
                });
            }
        }
        Ok(self.package.join(path.as_str()))
    }

    /// The indexes of the items, in the rounds in which they are changed. The manifest has a round
    /// to itself, so that it and the lock are never both away: a package with neither would not be
    /// found, and so would not be recovered.
    pub(super) fn rounds(&self) -> Vec<Vec<usize>> {
        let indexes = 0..self.stored.items.len();
        let (manifest, others) =
            indexes.partition(|&index| self.item(index).path.as_str() == MANIFEST);
        vec![others, manifest]
    }

    /// Creates the staging folder, and hides the state folder from git.
    pub(super) fn prepare(&self) -> StepResult {
        self.checked_path(&self.journal_path())?;
        fs::create_dir_all(self.staging())?;
        Ok(self.hide_from_git()?)
    }

    fn hide_from_git(&self) -> io::Result<()> {
        let gitignore = self.state_on_disk().join(GITIGNORE);
        if is_blank(&gitignore)? {
            fs::remove_file(&gitignore)?;
        }
        if !is_present(&gitignore)? {
            disk::create(&gitignore, &File::plain("*\n"), Durability::Buffered)?;
        }
        Ok(())
    }

    /// Stores the journal. It is renamed into place, so that nobody finds half of one.
    ///
    /// Nothing else says where the files that are moved aside belong, and without a journal they
    /// are taken for leftovers. So if there will be any, this waits for the disk.
    pub(super) fn begin(&self) -> io::Result<()> {
        let moves_files_aside = self.stored.items.iter().any(|item| item.before.is_some());
        let durability = if moves_files_aside {
            Durability::Flushed
        } else {
            Durability::Buffered
        };
        let draft = self.staging().join("draft");
        let json = File::plain(serde_json::to_vec(&self.stored)?);
        disk::create(&draft, &json, durability)?;
        fs::rename(draft, self.staging().join(JOURNAL))?;
        if moves_files_aside {
            // Each of these folders may be new.
            for folder in self.journal_path().folders().rev() {
                disk::flush_folder(&self.package.join(folder))?;
            }
            disk::flush_folder(&self.package)?;
        }
        Ok(())
    }

    pub(super) fn move_aside(&self, index: usize) -> StepResult {
        let on_disk = self.checked_path(&self.item(index).path)?;
        let is_still_a_file = disk::metadata(&on_disk)?.is_some_and(|metadata| !metadata.is_dir());
        if !is_still_a_file {
            return Err(StepError::ChangedMeanwhile);
        }
        fs::rename(on_disk, self.aside(index))?;
        self.verify_aside(index)
    }

    /// Fails unless the file that was moved aside is the one that the plan saw.
    pub(super) fn verify_aside(&self, index: usize) -> StepResult {
        if hash_at(&self.aside(index))? != self.item(index).before {
            return Err(StepError::ChangedMeanwhile);
        }
        Ok(())
    }

    /// `last_folder` is that of the file that was moved in just before. No symlink was on the way
    /// there, and to move a file into a folder does not change that.
    pub(super) fn move_in(&self, index: usize, last_folder: Option<&str>) -> StepResult {
        let path = &self.item(index).path;
        let to = if last_folder == Some(path::parent(path.as_str())) {
            self.package.join(path.as_str())
        } else {
            self.checked_path(path)?
        };
        move_to_free_place(&self.staged(index), &to).map_err(StepError::from_taking_place)
    }

    /// Deletes the journal, after which nothing is undone.
    pub(super) fn end(&self) -> io::Result<()> {
        fs::remove_file(self.staging().join(JOURNAL))
    }

    /// Undoes every step that was made. A file that someone has edited since is left as it is.
    /// This may itself be killed, and run again.
    pub(super) fn roll_back(&self) -> io::Result<()> {
        let has_begun = self
            .checked_path(&self.journal_path())
            .is_ok_and(|journal| journal.exists());
        if has_begun {
            for round in self.rounds().iter().rev() {
                for &index in round {
                    self.remove_new_file(index)?;
                }
                for &index in round {
                    self.restore_old_file(index)?;
                }
            }
            self.end()?;
        }
        self.tidy()
    }

    /// Undoes [`Journal::move_in`], unless the file has been edited since.
    fn remove_new_file(&self, index: usize) -> io::Result<()> {
        let item = self.item(index);
        let Some(written) = item.after else {
            return Ok(());
        };
        if !self.is_moved_in(index)? {
            return Ok(());
        }
        let Ok(on_disk) = self.checked_path(&item.path) else {
            return Ok(());
        };
        let is_unedited = hash_at(&on_disk)?.is_some_and(|found| found.digest == written.digest);
        if is_unedited || is_blank(&on_disk)? {
            fs::remove_file(on_disk)?;
        }
        Ok(())
    }

    /// Whether the item's new file was moved in, and its old one has not been put back yet.
    fn is_moved_in(&self, index: usize) -> io::Result<bool> {
        if is_present(&self.staged(index))? {
            return Ok(false);
        }
        Ok(self.item(index).before.is_none() || is_present(&self.aside(index))?)
    }

    /// Undoes [`Journal::move_aside`], unless another file has taken the place.
    fn restore_old_file(&self, index: usize) -> io::Result<()> {
        let aside = self.aside(index);
        if !is_present(&aside)? {
            return Ok(());
        }
        let on_disk = self.checked_path(&self.item(index).path)?;
        let is_vacant = hash_at(&on_disk)?.is_none();
        if is_vacant {
            move_to_free_place(&aside, &on_disk).map_err(StepError::from_taking_place)?;
        }
        Ok(())
    }

    /// How many files lie aside, by their names alone.
    pub(super) fn count_files_aside(&self) -> io::Result<usize> {
        let mut names = walk::names(&self.staging())?;
        names.retain(|name| name.to_string_lossy().starts_with(ASIDE_PREFIX));
        Ok(names.len())
    }

    /// An unused place beside the staging folder, from the package.
    pub(super) fn free_place_for_staging(&self) -> String {
        let mut number = 1;
        loop {
            let place = format!("{}/recovered-{number}", self.state);
            if !matches!(is_present(&self.package.join(&place)), Ok(true)) {
                return place;
            }
            number += 1;
        }
    }

    /// Gives up on the write, and keeps its staging folder where no command removes it. Returns
    /// that place, from the package.
    pub(super) fn abandon(&self) -> io::Result<String> {
        self.hide_from_git()?;
        let place = self.free_place_for_staging();
        fs::rename(self.staging(), self.package.join(&place))?;
        Ok(place)
    }

    /// Removes the staging folder, and the folders that the write left empty.
    pub(super) fn tidy(&self) -> io::Result<()> {
        self.checked_path(&self.journal_path())?;
        ignore_not_found(fs::remove_dir_all(self.staging()))?;
        let state = self.state_on_disk();
        let has_nothing_to_hide =
            walk::names(&state).is_ok_and(|names| names.iter().all(|name| name == GITIGNORE));
        if has_nothing_to_hide {
            ignore_not_found(fs::remove_file(state.join(GITIGNORE)))?;
        }
        self.remove_emptied_folders();
        Ok(())
    }

    fn remove_emptied_folders(&self) {
        let journal_path = self.journal_path();
        let added_or_removed = self
            .stored
            .items
            .iter()
            .filter(|item| item.before.is_none() || item.after.is_none())
            .map(|item| &item.path);
        let mut one_per_folder = Vec::from_iter(added_or_removed.chain([&journal_path]));
        one_per_folder.dedup_by_key(|file| path::parent(file.as_str()));
        let folders: BTreeSet<&str> = one_per_folder
            .into_iter()
            .filter(|path| self.checked_path(path).is_ok())
            .flat_map(TreePath::folders)
            .collect();
        for folder in folders.into_iter().rev() {
            // Only an empty folder can be removed, so there is no need to look first.
            _ = fs::remove_dir(self.package.join(folder));
        }
    }
}

fn is_present(path: &Path) -> io::Result<bool> {
    Ok(disk::metadata(path)?.is_some())
}

/// Whether the file is empty or all zeros, as a power cut leaves one that had not reached the disk.
fn is_blank(path: &Path) -> io::Result<bool> {
    let file = disk::read(path, u64::MAX)?;
    Ok(file.is_some_and(|file| file.bytes().iter().all(|byte| *byte == 0)))
}

fn hash_at(path: &Path) -> io::Result<Option<FileHash>> {
    Ok(disk::read(path, u64::MAX)?.as_ref().map(File::hash))
}

/// Moves a file to `to`, where there may be nothing but empty folders.
fn move_to_free_place(from: &Path, to: &Path) -> io::Result<()> {
    // The way is nearly always clear, so it is only looked at after a failure.
    let Err(error) = rename_without_replacing(from, to) else {
        return Ok(());
    };
    if error.kind() == ErrorKind::NotFound {
        disk::create_parent(to)?;
    } else if disk::metadata(to)?.is_some_and(|metadata| metadata.is_dir()) {
        remove_hollow_folder(to)?;
    } else {
        return Err(error);
    }
    rename_without_replacing(from, to)
}

/// Renames, but fails if something has appeared at `to`. The standard library has no such call.
fn rename_without_replacing(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = tempfile::TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    file.persist_noclobber(to).map_err(|failure| failure.error)
}

/// Removes a folder that holds nothing but folders. Fails with `DirectoryNotEmpty` otherwise.
fn remove_hollow_folder(folder: &Path) -> io::Result<()> {
    for inner in walk::folders_innermost_first(folder)? {
        fs::remove_dir(inner)?;
    }
    fs::remove_dir(folder)
}

fn ignore_not_found(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
