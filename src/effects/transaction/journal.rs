//! The staging folder and its journal: each single step of a write, and how to take them all back.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::file::{File, FileHash};
use crate::base::path::TreePath;
use crate::effects::disk;
use crate::model::manifest::MANIFEST;

const FORMAT: u32 = 1;
const STAGING: &str = "staging";
const JOURNAL: &str = "journal.json";

#[derive(Serialize, Deserialize)]
pub(super) struct JournalItem {
    pub(super) path: TreePath,
    pub(super) before: Option<FileHash>,
    pub(super) after: Option<FileHash>,
}

#[derive(Serialize, Deserialize)]
struct StoredJournal {
    format: u32,
    items: Vec<JournalItem>,
}

pub(super) struct Journal {
    package: PathBuf,
    state: TreePath,
    stored: StoredJournal,
}

fn hash_at(path: &Path) -> io::Result<Option<FileHash>> {
    Ok(disk::read(path, u64::MAX)?.as_ref().map(File::hash))
}

/// Renames without replacing what may have appeared at `to`.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = tempfile::TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    file.persist_noclobber(to).map_err(|failure| failure.error)
}

/// Removes a folder that holds nothing but folders.
fn remove_hollow(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_hollow(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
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

    pub(super) fn exists(package: &Path, state: &TreePath) -> bool {
        Journal::new(package, state, Vec::new())
            .staging()
            .join(JOURNAL)
            .exists()
    }

    /// What a killed command left. It has no items if that command had not begun, or had ended.
    pub(super) fn open(package: &Path, state: &TreePath) -> io::Result<Journal> {
        let mut journal = Journal::new(package, state, Vec::new());
        if let Some(file) = disk::read(&journal.place(&journal.file())?, 1 << 30)? {
            let stored = serde_json::from_slice::<StoredJournal>(file.bytes())
                .ok()
                .filter(|stored| stored.format == FORMAT);
            journal.stored = stored.ok_or_else(|| {
                io::Error::other(
                    "its journal is damaged or from a newer release; the old files are in `staging`",
                )
            })?;
        }
        Ok(journal)
    }

    pub(super) fn state(&self) -> &TreePath {
        &self.state
    }

    fn file(&self) -> TreePath {
        self.state
            .join(&TreePath::fixed(STAGING))
            .join(&TreePath::fixed(JOURNAL))
    }

    fn staging(&self) -> PathBuf {
        self.package.join(self.state.as_str()).join(STAGING)
    }

    pub(super) fn staged(&self, index: usize) -> PathBuf {
        self.staging().join(format!("new-{index}"))
    }

    fn aside(&self, index: usize) -> PathBuf {
        self.staging().join(format!("old-{index}"))
    }

    /// Where `path` is on disk, once it is known that no symlink lies on the way.
    pub(super) fn place(&self, path: &TreePath) -> io::Result<PathBuf> {
        for folder in path.folders() {
            if disk::metadata(&self.package.join(folder))?
                .is_some_and(|metadata| metadata.is_symlink())
            {
                return Err(io::Error::new(
                    ErrorKind::InvalidInput,
                    format!("`{folder}` is a symlink, and nothing is written through one"),
                ));
            }
        }
        Ok(self.package.join(path.as_str()))
    }

    /// The indexes of the items, in two rounds. The manifest is changed by itself, so that it and the lock
    /// are never both away: a package with neither would not be found, and so not be recovered.
    pub(super) fn rounds(&self) -> [BTreeSet<usize>; 2] {
        (0..self.stored.items.len())
            .partition(|index| self.stored.items[*index].path.as_str() != MANIFEST)
            .into()
    }

    pub(super) fn prepare(&self) -> io::Result<()> {
        self.place(&self.file())?;
        fs::create_dir_all(self.staging())?;
        let ignore = self.package.join(self.state.as_str()).join(".gitignore");
        if disk::metadata(&ignore)?.is_some() {
            Ok(())
        } else {
            disk::create(&ignore, &File::plain("*\n"), false)
        }
    }

    pub(super) fn begin(&self) -> io::Result<()> {
        let draft = self.staging().join("draft");
        disk::create(
            &draft,
            &File::plain(serde_json::to_vec(&self.stored)?),
            false,
        )?;
        fs::rename(draft, self.staging().join(JOURNAL))
    }

    pub(super) fn move_aside(&self, index: usize) -> io::Result<()> {
        let place = self.place(&self.stored.items[index].path)?;
        if disk::metadata(&place)?.is_none_or(|metadata| metadata.is_dir()) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        fs::rename(place, self.aside(index)).and_then(|()| self.verify_aside(index))
    }

    pub(super) fn verify_aside(&self, index: usize) -> io::Result<()> {
        if hash_at(&self.aside(index))? == self.stored.items[index].before {
            Ok(())
        } else {
            Err(ErrorKind::AlreadyExists.into())
        }
    }

    pub(super) fn move_in(&self, index: usize) -> io::Result<()> {
        self.put(&self.staged(index), &self.stored.items[index].path)
    }

    fn put(&self, file: &Path, path: &TreePath) -> io::Result<()> {
        let place = self.place(path)?;
        match rename_new(file, &place) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                place.parent().map_or(Ok(()), fs::create_dir_all)?
            }
            Err(_) if disk::metadata(&place)?.is_some_and(|metadata| metadata.is_dir()) => {
                remove_hollow(&place)?
            }
            outcome => return outcome,
        }
        rename_new(file, &place)
    }

    pub(super) fn end(&self) -> io::Result<()> {
        fs::remove_file(self.staging().join(JOURNAL))
    }

    /// Takes back every step that was made. A file that someone has edited since is left as it is. This
    /// may itself be killed, and run again.
    pub(super) fn roll_back(&self) -> io::Result<()> {
        if self.place(&self.file()).is_ok_and(|file| file.exists()) {
            self.rounds()
                .iter()
                .rev()
                .try_for_each(|round| self.take_back(round))?;
            self.end()?;
        }
        self.tidy()
    }

    fn take_back(&self, round: &BTreeSet<usize>) -> io::Result<()> {
        let items = || {
            round
                .iter()
                .map(|index| (*index, &self.stored.items[*index]))
        };
        for (index, item) in items().filter(|(_, item)| item.after.is_some()) {
            let was_moved_in = disk::metadata(&self.staged(index))?.is_none()
                && (item.before.is_none() || disk::metadata(&self.aside(index))?.is_some());
            let Some(place) = self.place(&item.path).ok().filter(|_| was_moved_in) else {
                continue;
            };
            if hash_at(&place)?.is_some_and(|found| {
                item.after
                    .is_some_and(|written| written.digest == found.digest)
            }) {
                fs::remove_file(place)?;
            }
        }
        for (index, item) in items() {
            if disk::metadata(&self.aside(index))?.is_some()
                && hash_at(&self.place(&item.path)?)?.is_none()
            {
                self.put(&self.aside(index), &item.path)?;
            }
        }
        Ok(())
    }

    /// Removes the staging folder, and the folders that the write left empty.
    pub(super) fn tidy(&self) -> io::Result<()> {
        self.place(&self.file())?;
        unless_absent(fs::remove_dir_all(self.staging()))?;
        let state = self.package.join(self.state.as_str());
        if fs::read_dir(&state).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".gitignore"))
        }) {
            unless_absent(fs::remove_file(state.join(".gitignore")))?;
        }
        let file = self.file();
        let emptied = self
            .stored
            .items
            .iter()
            .filter(|item| item.before.is_none() || item.after.is_none())
            .map(|item| &item.path)
            .chain([&file]);
        let folders: BTreeSet<&str> = emptied
            .filter(|path| self.place(path).is_ok())
            .flat_map(TreePath::folders)
            .collect();
        // Only an empty folder can be removed, which is the test.
        folders
            .into_iter()
            .rev()
            .for_each(|folder| _ = fs::remove_dir(self.package.join(folder)));
        Ok(())
    }
}
