//! Tar's way of unpacking, for source archives: modes and links are kept.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::ops::Range;

use tar::{EntryType, Header};
use zip::ZipArchive;

use super::counter::LimitCounter;
use super::gzip::is_gzip;
use super::tar_walk::{TarEntry, is_device_or_pipe, walk_tar};
use super::{
    corrupt, invalid_archive, not_an_archive, require_no_file_below_file, subtree, utf8_name,
};
use crate::base::digest;
use crate::base::error::Result;
use crate::base::file::{File, Mode};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::Files;

/// The type flag, from the range left to vendors, with which [`pack`] marks a symlink. The link's
/// target goes in the body, where no byte of it is normalised.
const PACKED_LINK: u8 = b'Y';

const ZIP_MAGIC: &[u8] = b"PK";
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_POSITION: Range<usize> = 257..262;
const TAR_BLOCK_BYTES: usize = 512;
const PERMISSION_BITS: u32 = 0o777;

/// How much of a global pax header is searched for the commit.
const PAX_HEADER_BYTES: u64 = 200;

pub(crate) struct UnpackedSource {
    pub(crate) files: Files,
    /// The single top folder that was dropped.
    pub(crate) top: Option<String>,
    /// The commit that `git archive` recorded in it.
    pub(crate) commit: Option<String>,
    /// The first entry that was left out for being in a `.git`.
    pub(crate) git_entry: Option<String>,
}

/// The files below `folder` of a tar, tar.gz or zip, without the archive's single top folder.
pub(crate) fn unpack(bytes: &[u8], folder: Option<&TreePath>, limits: &Limits) -> Result<Files> {
    Ok(unpack_source(bytes, folder, limits)?.files)
}

/// [`unpack`], with the top folder and the commit as well.
pub(crate) fn unpack_source(
    bytes: &[u8],
    folder: Option<&TreePath>,
    limits: &Limits,
) -> Result<UnpackedSource> {
    let mut collector = FileCollector::collect(bytes, folder, limits)?;
    if collector.lacks_link_target {
        // A hard link inside `folder` points outside it, so that part is needed after all.
        collector = FileCollector::collect(bytes, None, limits)?;
    }
    require_no_file_below_file(&collector.files)?;
    let top = collector.single_top_folder();
    let below_top = subtree(collector.files, top.as_ref());
    Ok(UnpackedSource {
        files: subtree(below_top, folder),
        top: top.map(|top| top.to_string()),
        commit: collector.commit,
        git_entry: collector.git_entry,
    })
}

/// Keeps the entries that may lie below `folder`, with or without a top folder before it. Whether
/// there is a single top folder is known only at the end.
struct FileCollector<'a> {
    folder: Option<&'a TreePath>,
    counter: LimitCounter<'a>,
    files: Files,
    /// The first parts of the entries' paths. Two are enough to know that there are several.
    top_names: BTreeSet<String>,
    lacks_link_target: bool,
    git_entry: Option<String>,
    commit: Option<String>,
}

impl<'a> FileCollector<'a> {
    fn collect(
        bytes: &[u8],
        folder: Option<&'a TreePath>,
        limits: &'a Limits,
    ) -> Result<FileCollector<'a>> {
        let mut collector = FileCollector {
            folder,
            counter: LimitCounter::new(limits),
            files: Files::new(),
            top_names: BTreeSet::new(),
            lacks_link_target: false,
            git_entry: None,
            commit: None,
        };
        if bytes.starts_with(ZIP_MAGIC) {
            collector.add_zip(bytes)?;
        } else if is_gzip(bytes) || is_tar(bytes) {
            walk_tar(bytes, limits, |name, entry| {
                collector.add_tar_entry(name, entry)
            })?;
        } else {
            return Err(not_an_archive(bytes, "a tar.gz or zip archive"));
        }
        Ok(collector)
    }

    fn single_top_folder(&self) -> Option<TreePath> {
        let top = self.top_names.first()?;
        let is_file = self.files.contains_key(top.as_str());
        if self.top_names.len() > 1 || is_file {
            return None;
        }
        TreePath::parse(top).ok()
    }

    /// The entry's path, if it is to be kept. A name that leaves the archive is refused either way.
    fn select(&mut self, name: &str) -> Result<Option<TreePath>> {
        let path = path_in_archive(name)?;
        let (top, below_top) = path.split_once('/').unwrap_or((&path, ""));
        if self.top_names.len() < 2 {
            self.top_names.insert(top.to_owned());
        }
        if let Some(folder) = self.folder
            && !path::is_within(&path, folder.as_str())
            && !path::is_within(below_top, folder.as_str())
        {
            return Ok(None);
        }
        if path::is_in_git_folder(&path) {
            self.git_entry.get_or_insert(path);
            return Ok(None);
        }
        self.counter.checked_path(&path).map(Some)
    }

    fn add_file(&mut self, path: TreePath, body: impl Read, size: u64, mode: Mode) -> Result<()> {
        let bytes = self.counter.read_body(body, size)?;
        self.files.insert(path, File::new(bytes, mode));
        Ok(())
    }

    fn add_tar_entry(&mut self, name: &str, entry: &mut TarEntry<'_, '_>) -> Result<()> {
        let entry_type = entry.header().entry_type();
        if entry_type.is_pax_global_extensions() {
            self.commit = recorded_commit(entry);
            return Ok(());
        }
        if entry_type.is_dir() || name.ends_with('/') {
            return Ok(());
        }
        let Some(path) = self.select(name)? else {
            return Ok(());
        };
        if entry_type.is_symlink() {
            let target = entry.link_name_bytes().unwrap_or_default();
            return self.add_file(path, &*target, target.len() as u64, Mode::Symlink);
        }
        if entry_type.is_hard_link() {
            let target = utf8_name(&entry.link_name_bytes().unwrap_or_default())?;
            return self.add_hard_link(name, path, &target);
        }
        if is_device_or_pipe(entry_type) {
            return Err(invalid_archive(format!(
                "`{name}` is a device or a pipe, which git cannot track"
            )));
        }
        let mode = tar_mode(entry.header());
        let size = entry.size();
        self.add_file(path, entry, size, mode)
    }

    /// Adds a copy of the earlier file `target`. The copy counts against the limits too.
    fn add_hard_link(&mut self, name: &str, path: TreePath, target: &str) -> Result<()> {
        let target_path = self.counter.checked_path(target)?;
        if let Some(file) = self.files.get(&target_path).cloned() {
            return self.add_file(path, file.bytes(), file.bytes().len() as u64, file.mode);
        }
        if self.folder.is_none() {
            return Err(invalid_archive(format!(
                "`{name}` is a hard link to `{target}`, which the archive lacks"
            )));
        }
        self.lacks_link_target = true;
        Ok(())
    }

    fn add_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(corrupt)?;
        for index in 0..archive.len() {
            self.counter.count_entry()?;
            let entry = archive.by_index(index).map_err(corrupt)?;
            let name = utf8_name(entry.name_raw())?.replace('\\', "/");
            // Finder adds a folder of resource forks beside the real one.
            if name.ends_with('/') || name.starts_with("__MACOSX/") {
                continue;
            }
            let Some(path) = self.select(&name)? else {
                continue;
            };
            let mode = entry.unix_mode().and_then(Mode::from_octal);
            let size = entry.size();
            self.add_file(path, entry, size, mode.unwrap_or(Mode::File))?;
        }
        Ok(())
    }
}

fn is_tar(bytes: &[u8]) -> bool {
    let is_empty_tar = bytes.starts_with(&[0; TAR_BLOCK_BYTES]);
    bytes.get(TAR_MAGIC_POSITION) == Some(TAR_MAGIC) || is_empty_tar
}

/// An entry's name without `.` parts. It may not be absolute or have a `..` part.
fn path_in_archive(name: &str) -> Result<String> {
    let stays_inside = !name.starts_with('/') && !name.split('/').any(|part| part == "..");
    match path::resolve("", name) {
        Some(path) if stays_inside => Ok(path),
        _ => Err(invalid_archive(format!(
            "the archive entry `{name}` leaves the archive's folder"
        ))),
    }
}

/// The commit that `git archive` writes as a comment in the global pax header.
fn recorded_commit(pax_header: impl Read) -> Option<String> {
    let mut records = String::new();
    // The commit is optional, so a header that cannot be read is not an error here.
    _ = pax_header
        .take(PAX_HEADER_BYTES)
        .read_to_string(&mut records);
    let (_, comment) = records.split_once(" comment=")?;
    let commit = comment.trim();
    digest::is_commit(commit).then(|| commit.to_owned())
}

/// The mode of a tar entry whose content is in its body.
fn tar_mode(header: &Header) -> Mode {
    if header.entry_type().as_byte() == PACKED_LINK {
        return Mode::Symlink;
    }
    let permissions = header.mode().unwrap_or(0) & PERMISSION_BITS;
    Mode::from_octal(permissions).unwrap_or(Mode::File)
}

/// An uncompressed tar of which [`unpack`] gives `files` back.
pub(crate) fn pack(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, file) in files {
        builder
            .append_data(&mut tar_header(file), format!("top/{path}"), file.bytes())
            .expect("memory takes every write, and the paths are valid");
    }
    builder.into_inner().expect("memory takes every write")
}

fn tar_header(file: &File) -> Header {
    let mut header = Header::new_gnu();
    header.set_mode(match file.mode {
        Mode::Executable => 0o755,
        Mode::File | Mode::Symlink => 0o644,
    });
    header.set_entry_type(match file.mode {
        Mode::Symlink => EntryType::new(PACKED_LINK),
        Mode::File | Mode::Executable => EntryType::Regular,
    });
    header.set_size(file.bytes().len() as u64);
    header
}
