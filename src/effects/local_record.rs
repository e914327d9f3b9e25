//! Keeps a package's [`Record`] out of its commits: in the working tree's git folder, or outside
//! git with our other state.
//!
//! A record counts only until HEAD moves, since another commit brings other files. Coming back does
//! not revive it: its work may have left in a commit. Without one, more files are taken for hand
//! edits, which loses nothing. So one that cannot be read or written is passed over.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::file::File;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::effects::disk::{self, Durability};
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::model::record::{KeptFiles, Record};

const FORMAT: u32 = 1;
const FILE_IN_STATE: &str = "written.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredRecord {
    format: u32,
    /// `None` outside git, and before the first commit.
    head: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checkout: Option<Checkout>,
    record: Record,
}

/// What shows whether HEAD has been elsewhere. Outside git there is none.
#[derive(PartialEq, Serialize, Deserialize)]
struct Checkout {
    /// The branch, or else the commit.
    position: String,
    /// How long git's log of HEAD was.
    log_length: usize,
}

/// What a package's stored record still says.
#[derive(Default)]
pub(crate) struct LocalRecord {
    pub(crate) current: Option<Record>,
    /// The same, wherever HEAD has been since. That is all one to files which git ignores.
    pub(crate) latest: Option<Record>,
    /// These outlast a commit, since splitting a patch may take several.
    pub(crate) kept: KeptFiles,
}

pub(crate) fn read(package: &Package) -> LocalRecord {
    let states = PackageGuard::possible_state_folders();
    let mut places: Vec<PathBuf> = states.iter().map(|state| place(package, state)).collect();
    places.dedup();
    match places.iter().find_map(|place| read_at(package, place)) {
        Some(stored) if stored.format == FORMAT => LocalRecord {
            kept: stored.record.kept.clone(),
            current: has_head_stayed(package, &stored).then(|| stored.record.clone()),
            latest: Some(stored.record),
        },
        _ => LocalRecord::default(),
    }
}

fn has_head_stayed(package: &Package, stored: &StoredRecord) -> bool {
    if stored.head != head(package) {
        return false;
    }
    let Some(then) = &stored.checkout else {
        return true;
    };
    let log = head_log(package);
    // Git need not keep that log, and then only another branch shows a move.
    if log.is_empty() {
        return checkout(package).is_some_and(|now| now.position == then.position);
    }
    let Some(entries) = log.get(then.log_length..) else {
        return false;
    };
    // An entry starts with the commit before it and the commit after it.
    let entries = String::from_utf8_lossy(entries);
    let mut entries = entries.lines();
    entries.all(|entry| entry.split(' ').nth(1) == stored.head.as_deref())
}

fn head_log(package: &Package) -> Vec<u8> {
    let file = package.repo().map(|repo| repo.git_dir().join("logs/HEAD"));
    file.and_then(|file| fs::read(file).ok())
        .unwrap_or_default()
}

fn checkout(package: &Package) -> Option<Checkout> {
    Some(Checkout {
        position: package.repo()?.position().ok()?,
        log_length: head_log(package).len(),
    })
}

/// `state` is the package's state folder.
pub(crate) fn save(package: &Package, state: &TreePath, record: &Record) {
    let stored = StoredRecord {
        format: FORMAT,
        head: head(package),
        checkout: checkout(package),
        record: record.clone(),
    };
    let file = place(package, state);
    if read_at(package, &file).as_ref() == Some(&stored) {
        return;
    }
    // The state folder moves when the package becomes a chart.
    for state in PackageGuard::possible_state_folders() {
        _ = fs::remove_file(place(package, &state));
    }
    if let Err(error) = write(package, &file, &stored) {
        tracing::info!("cannot write {}: {error}", file.display());
    }
}

fn place(package: &Package, state: &TreePath) -> PathBuf {
    let Some(repo) = package.repo() else {
        return package.on_disk().join(state.as_str()).join(FILE_IN_STATE);
    };
    let name = format!("{}.json", Digest::of(package.dir.as_bytes()).hex());
    repo.git_dir().join("chartpatch").join("written").join(name)
}

fn head(package: &Package) -> Option<String> {
    package.repo()?.head().ok()?
}

fn read_at(package: &Package, file: &Path) -> Option<StoredRecord> {
    let max_bytes = package.workspace.settings.limits.get(Limit::Index);
    let file = disk::read(file, max_bytes).ok()??;
    serde_json::from_slice(file.bytes()).ok()
}

/// A record that is cut short cannot be parsed, so it is written in place.
fn write(package: &Package, file: &Path, stored: &StoredRecord) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    if folder.is_symlink() {
        return Err(io::Error::other("its folder is a symlink"));
    }
    fs::create_dir_all(folder)?;
    let gitignore = folder.join(".gitignore");
    if package.repo().is_none() && disk::metadata(&gitignore)?.is_none() {
        // The folder may become part of a repository.
        disk::create(&gitignore, &File::plain("*\n"), Durability::Buffered)?;
    }
    let json = File::plain(serde_json::to_vec(stored)?);
    disk::create(file, &json, Durability::Buffered)
}
