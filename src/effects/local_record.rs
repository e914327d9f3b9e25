//! Keeps a package's [`Record`] out of its commits: in the working tree's git folder, or outside
//! git with our other state.
//!
//! A record counts only under the HEAD at which it was written, since another commit brings other
//! files. Without one, more files are taken for hand edits, which loses nothing. So one that cannot
//! be read or written is passed over.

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
use crate::model::record::Record;

const FORMAT: u32 = 1;
const FILE_IN_STATE: &str = "written.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredRecord {
    format: u32,
    /// `None` outside git, and before the first commit.
    head: Option<String>,
    record: Record,
}

pub(crate) fn read(package: &Package) -> Option<Record> {
    let states = PackageGuard::possible_state_folders();
    let mut places: Vec<PathBuf> = states.iter().map(|state| place(package, state)).collect();
    places.dedup();
    let stored = places.iter().find_map(|place| read_at(package, place))?;
    let counts = stored.format == FORMAT && stored.head == head(package);
    counts.then_some(stored.record)
}

/// `state` is the package's state folder.
pub(crate) fn save(package: &Package, state: &TreePath, record: &Record) {
    let stored = StoredRecord {
        format: FORMAT,
        head: head(package),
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
    package.repo()?.resolve("HEAD").ok()?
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
