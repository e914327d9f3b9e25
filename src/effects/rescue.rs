//! Saves files that a command is about to replace and that exist nowhere else.
//!
//! Each command that saves gets a numbered folder of plain files. In git, those folders are in
//! git's own, where no checkout, stash or clean reaches them. They are never removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::path::TreePath;
use crate::effects::disk::{self, Durability};
use crate::effects::workspace::Package;

const SAVED: &str = "saved";

/// A version of a package's file that would be lost.
#[derive(Clone)]
pub(crate) struct SoleCopy {
    pub(crate) path: TreePath,
    pub(crate) file: File,
}

/// Saves `copies` by their path from the package, and returns the new folder that has them.
/// `state` is the package's state folder, which serves outside git.
pub(crate) fn save(package: &Package, state: &TreePath, copies: &[&SoleCopy]) -> Result<PathBuf> {
    let parent = match package.repo() {
        Some(repo) => repo.common_dir().join("chartpatch").join(SAVED),
        None => package.on_disk().join(state.as_str()).join(SAVED),
    };
    let failed = |error: io::Error| {
        let action = format!(
            "save a copy in {}, so nothing was written",
            parent.display()
        );
        Error::io(action, &error)
    };
    let folder = create_numbered(&parent).map_err(failed)?;
    write_copies(&folder, copies).map_err(failed)?;
    Ok(folder)
}

fn create_numbered(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let mut number = 1;
    loop {
        let folder = parent.join(number.to_string());
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|()| folder),
        }
    }
}

/// A second version of a file goes below `earlier-1/`, a third below `earlier-2/`, and so on.
fn write_copies(folder: &Path, copies: &[&SoleCopy]) -> io::Result<()> {
    let mut taken: BTreeSet<PathBuf> = BTreeSet::new();
    for SoleCopy { path, file } in copies {
        let mut place = folder.join(path.as_str());
        let mut version = 0;
        // One version may have a file where another has a folder.
        while taken
            .iter()
            .any(|other| other.starts_with(&place) || place.starts_with(other))
        {
            version += 1;
            place = folder
                .join(format!("earlier-{version}"))
                .join(path.as_str());
        }
        // A link would lead somewhere else from here, so its target is saved as text.
        let mode = if file.mode == Mode::Symlink {
            Mode::File
        } else {
            file.mode
        };
        disk::create_parent(&place)?;
        disk::create(&place, &file.with_mode(mode), Durability::Flushed)?;
        taken.insert(place);
    }
    Ok(())
}
