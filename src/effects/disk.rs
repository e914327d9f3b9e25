//! Single files on disk, as tree entries. What differs between platforms is here.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::base::file::{File, Mode};
use crate::base::limits;

/// What is at `path`, without following a link there.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The file or link at `path`. Fails with `FileTooLarge` past `most` bytes.
pub(crate) fn read(path: &Path, most: u64) -> io::Result<Option<File>> {
    let Some(metadata) =
        metadata(path)?.filter(|metadata| metadata.is_file() || metadata.is_symlink())
    else {
        return Ok(None);
    };
    if metadata.is_symlink() {
        let target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
        let slashed = target.into_iter().map(|byte| {
            if cfg!(windows) && byte == b'\\' {
                b'/'
            } else {
                byte
            }
        });
        return Ok(Some(File::new(slashed.collect::<Vec<_>>(), Mode::Symlink)));
    }
    let bytes = if metadata.len() > most {
        None
    } else {
        limits::read_at_most(fs::File::open(path)?, most, metadata.len())?
    };
    Ok(Some(File::new(
        bytes.ok_or(ErrorKind::FileTooLarge)?,
        mode_of(&metadata),
    )))
}

/// Creates a file or link where nothing is yet. With `durable`, waits for the disk.
pub(crate) fn create(path: &Path, entry: &File, durable: bool) -> io::Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    {
        use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};
        if entry.mode == Mode::Symlink {
            return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(entry.bytes()), path);
        }
        options.mode(if entry.mode == Mode::Executable {
            0o777
        } else {
            0o666
        });
    }
    // Elsewhere a link is a file that holds its target, as git checks it out.
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(entry.bytes())?;
    if durable { file.sync_all() } else { Ok(()) }
}

/// [`create`], with the folders that lead there.
pub(crate) fn create_all(path: &Path, entry: &File) -> io::Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| create(path, entry, false))
}

/// The mode that a file written with `mode` is read back with.
pub(crate) fn stored_mode(mode: Mode) -> Mode {
    if cfg!(unix) { mode } else { Mode::File }
}

fn mode_of(metadata: &Metadata) -> Mode {
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0 {
        return Mode::Executable;
    }
    _ = metadata;
    Mode::File
}

/// A file that can be locked for `folder`. Locking writes nothing in the folder.
pub(crate) fn lockable(folder: &Path) -> io::Result<fs::File> {
    if cfg!(unix) {
        return fs::File::open(folder);
    }
    let name = format!(
        "chartpatch-{}.lock",
        crate::base::digest::Digest::of(folder.as_os_str().as_encoded_bytes()).hex()
    );
    fs::File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(std::env::temp_dir().join(name))
}
