//! Reads and creates single files on disk. What differs between platforms is here.

use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::Path;
#[cfg(unix)]
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
};

use crate::base::digest::Digest;
use crate::base::file::{File, Mode};
use crate::base::limits;
use crate::effects::{parallel, read_log};

/// Whether creating a file waits until its content is on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// The system writes the content out when it sees fit. This is much faster.
    Buffered,
    /// The content survives a power cut.
    Flushed,
}

/// What is at `path`, without following a link there.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    read_log::add_unknown("the disk");
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The file or link at `path`. Fails with `FileTooLarge` past `max_bytes`.
pub(crate) fn read(path: &Path, max_bytes: u64) -> io::Result<Option<File>> {
    read_like(path, max_bytes, None)
}

/// The same. If the file has the content of `likely`, the two share it, which saves the memory.
pub(crate) fn read_like(
    path: &Path,
    max_bytes: u64,
    likely: Option<&File>,
) -> io::Result<Option<File>> {
    let Some(metadata) = metadata(path)? else {
        return Ok(None);
    };
    if metadata.is_symlink() {
        return read_link(path).map(Some);
    }
    if !metadata.is_file() {
        return Ok(None);
    }
    if metadata.len() > max_bytes {
        return Err(ErrorKind::FileTooLarge.into());
    }
    if let Some(likely) = likely
        && likely.bytes().len() as u64 == metadata.len()
        && has_content(fs::File::open(path)?, likely.bytes())?
    {
        return Ok(Some(likely.with_mode(mode_of(&metadata))));
    }
    // The file may have grown since it was measured.
    let bytes = limits::read_at_most(fs::File::open(path)?, max_bytes, metadata.len())?
        .ok_or(ErrorKind::FileTooLarge)?;
    Ok(Some(File::new(bytes, mode_of(&metadata))))
}

fn has_content(file: fs::File, mut expected: &[u8]) -> io::Result<bool> {
    const MAX_BUFFER_BYTES: usize = 64 << 10;
    let mut reader = BufReader::with_capacity(MAX_BUFFER_BYTES.min(expected.len() + 1), file);
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(expected.is_empty());
        }
        let Some(rest) = expected.strip_prefix(chunk) else {
            return Ok(false);
        };
        reader.consume(expected.len() - rest.len());
        expected = rest;
    }
}

/// A link as git stores it: its target, with `/` between the parts.
fn read_link(path: &Path) -> io::Result<File> {
    let mut target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
    if cfg!(windows) {
        for byte in &mut target {
            if *byte == b'\\' {
                *byte = b'/';
            }
        }
    }
    Ok(File::new(target, Mode::Symlink))
}

/// Creates a file or link where nothing is yet.
pub(crate) fn create(path: &Path, file: &File, durability: Durability) -> io::Result<()> {
    let mut options = fs::File::options();
    options.write(true).create_new(true);
    // On other platforms a link is a file that holds its target, as git checks it out.
    #[cfg(unix)]
    match file.mode {
        Mode::Symlink => return symlink(OsStr::from_bytes(file.bytes()), path),
        // The user's umask narrows these.
        Mode::Executable => options.mode(0o777),
        Mode::File => options.mode(0o666),
    };
    let mut created = options.open(path)?;
    created.write_all(file.bytes())?;
    if durability == Durability::Flushed {
        parallel::expect_to_wait();
        created.sync_all()?;
    }
    Ok(())
}

/// Waits until the names in `folder` are on the disk, where the system has a way to ask for that.
pub(crate) fn flush_folder(folder: &Path) -> io::Result<()> {
    const CANNOT_ASK: [ErrorKind; 3] = [
        ErrorKind::InvalidInput,
        ErrorKind::Unsupported,
        ErrorKind::PermissionDenied,
    ];
    if !cfg!(unix) {
        return Ok(());
    }
    match fs::File::open(folder).and_then(|opened| opened.sync_all()) {
        Err(error) if CANNOT_ASK.contains(&error.kind()) => Ok(()),
        outcome => outcome,
    }
}

/// [`create`], with the folders that lead there.
pub(crate) fn create_all(path: &Path, file: &File) -> io::Result<()> {
    create_parent(path)?;
    create(path, file, Durability::Buffered)
}

/// Creates the folders that lead to `path`.
pub(crate) fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(parent) => fs::create_dir_all(parent),
        None => Ok(()),
    }
}

/// Lets whoever may read the file at `path` run it. Says whether that is a change.
#[cfg(unix)]
pub(crate) fn make_executable(path: &Path) -> io::Result<bool> {
    const MAY_READ: u32 = 0o444;
    let metadata = fs::metadata(path)?;
    if mode_of(&metadata) == Mode::Executable {
        return Ok(false);
    }
    let mode = metadata.permissions().mode();
    let may_execute = (mode & MAY_READ) >> 2;
    fs::set_permissions(path, fs::Permissions::from_mode(mode | may_execute))?;
    Ok(true)
}

#[cfg(not(unix))]
pub(crate) fn make_executable(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// The mode that a file written with `mode` is read back with.
pub(crate) fn stored_mode(mode: Mode) -> Mode {
    if cfg!(unix) { mode } else { Mode::File }
}

#[cfg(unix)]
fn mode_of(metadata: &Metadata) -> Mode {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    if metadata.permissions().mode() & OWNER_MAY_EXECUTE == 0 {
        Mode::File
    } else {
        Mode::Executable
    }
}

#[cfg(not(unix))]
fn mode_of(_metadata: &Metadata) -> Mode {
    Mode::File
}

/// A file that can be locked for `folder`. Locking writes nothing in the folder.
pub(crate) fn lockable(folder: &Path) -> io::Result<fs::File> {
    if cfg!(unix) {
        return fs::File::open(folder);
    }
    let digest = Digest::of(folder.as_os_str().as_encoded_bytes());
    let name = format!("chartpatch-{}.lock", digest.hex());
    fs::File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(std::env::temp_dir().join(name))
}
