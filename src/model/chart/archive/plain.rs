//! Tar's way of unpacking, for source archives: modes and links are kept.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};

use super::{
    Meter, corrupt, is_gzip, not_an_archive, refuse, require_no_obstacles, subtree, utf8_name,
    walk_tar,
};
use crate::base::error::Result;
use crate::base::file::{File, Mode};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::Files;

/// The type flag, from the range left to vendors, with which [`pack`] marks a symlink.
const PACKED_LINK: u8 = b'Y';

pub(crate) struct Unpacked {
    pub(crate) files: Files,
    pub(crate) top: Option<String>,
    /// The commit that `git archive` stamped it with.
    pub(crate) commit: Option<String>,
}

/// The files below `folder` of a tar, tar.gz or zip, without the archive's single top folder.
pub(crate) fn unpack(bytes: &[u8], folder: Option<&TreePath>, limits: &Limits) -> Result<Files> {
    unpack_source(bytes, folder, limits).map(|unpacked| unpacked.files)
}

/// [`unpack`], with what else the archive tells.
pub(crate) fn unpack_source(
    bytes: &[u8],
    folder: Option<&TreePath>,
    limits: &Limits,
) -> Result<Unpacked> {
    let mut found = Collector::new(folder, limits);
    found.read(bytes)?;
    if found.lacks_link_target {
        // A hard link inside `folder` points outside it, so that part is needed after all.
        found = Collector::new(None, limits);
        found.read(bytes)?;
    }
    require_no_obstacles(&found.files)?;
    let top = match found.tops.first() {
        Some(top) if found.tops.len() == 1 && !found.files.contains_key(top.as_str()) => {
            TreePath::parse(top).ok()
        }
        _ => None,
    };
    Ok(Unpacked {
        files: subtree(subtree(found.files, top.as_ref()), folder),
        top: top.map(|top| top.to_string()),
        commit: found.commit,
    })
}

/// Keeps the entries that may lie below `folder`. Whether there is a top folder is known only at the end.
struct Collector<'a> {
    folder: Option<&'a TreePath>,
    meter: Meter<'a>,
    files: Files,
    tops: BTreeSet<String>,
    lacks_link_target: bool,
    commit: Option<String>,
}

impl<'a> Collector<'a> {
    fn new(folder: Option<&'a TreePath>, limits: &'a Limits) -> Collector<'a> {
        Collector {
            folder,
            meter: Meter::new(limits),
            files: Files::new(),
            tops: BTreeSet::new(),
            lacks_link_target: false,
            commit: None,
        }
    }

    fn read(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.starts_with(b"PK") {
            self.read_zip(bytes)
        } else if is_gzip(bytes)
            || bytes.get(257..262) == Some(b"ustar")
            || bytes.starts_with(&[0; 512])
        {
            self.read_tar(bytes)
        } else {
            Err(not_an_archive(bytes, "a tar.gz or zip archive"))
        }
    }

    /// The entry's path, if it is wanted. A way out of the archive is refused wherever it is.
    fn admit(&mut self, name: &str) -> Result<Option<TreePath>> {
        let tidy = path::resolve("", name)
            .filter(|_| !name.starts_with('/') && !name.split('/').any(|part| part == ".."));
        let tidy = tidy.ok_or_else(|| {
            refuse(format!(
                "the archive entry `{name}` leaves the archive's folder"
            ))
        })?;
        let (top, rest) = tidy.split_once('/').unwrap_or((&tidy, ""));
        if self.tops.len() < 2 {
            self.tops.insert(top.to_owned());
        }
        let wanted = self.folder.is_none_or(|folder| {
            [&*tidy, rest]
                .iter()
                .any(|name| path::is_within(name, folder.as_str()))
        });
        wanted.then(|| self.meter.path(&tidy)).transpose()
    }

    fn keep(&mut self, path: TreePath, body: impl Read, size: u64, mode: Mode) -> Result<()> {
        self.files
            .insert(path, File::new(self.meter.read(body, size)?, mode));
        Ok(())
    }

    fn read_tar(&mut self, bytes: &[u8]) -> Result<()> {
        walk_tar(bytes, self.meter.limits, |name, entry| {
            let kind = entry.header().entry_type();
            if kind.is_pax_global_extensions() {
                let mut records = String::new();
                _ = entry.take(200).read_to_string(&mut records);
                self.commit = records
                    .split_once(" comment=")
                    .map(|(_, rest)| rest.trim().to_owned())
                    .filter(|id| crate::base::digest::is_commit(id));
                return Ok(());
            }
            if kind.is_dir() || name.ends_with('/') {
                return Ok(());
            }
            let Some(path) = self.admit(name)? else {
                return Ok(());
            };
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            if kind.is_symlink() {
                self.keep(path, target.as_slice(), target.len() as u64, Mode::Symlink)
            } else if kind.is_hard_link() {
                let target = utf8_name(&target)?;
                match self.files.get(self.meter.path(&target)?.as_str()).cloned() {
                    Some(file) => {
                        self.keep(path, file.bytes(), file.bytes().len() as u64, file.mode)?
                    }
                    None if self.folder.is_some() => self.lacks_link_target = true,
                    None => {
                        return Err(refuse(format!(
                            "`{name}` is a hard link to `{target}`, which the archive lacks"
                        )));
                    }
                }
                Ok(())
            } else if kind.is_fifo() || kind.is_character_special() || kind.is_block_special() {
                Err(refuse(format!(
                    "`{name}` is a device or a pipe, which git cannot track"
                )))
            } else {
                let (mode, size) = (
                    Mode::from_octal(entry.header().mode().unwrap_or(0) & 0o777),
                    entry.size(),
                );
                self.keep(
                    path,
                    entry,
                    size,
                    if kind.as_byte() == PACKED_LINK {
                        Mode::Symlink
                    } else {
                        mode.unwrap_or(Mode::File)
                    },
                )
            }
        })
    }

    fn read_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(corrupt)?;
        for index in 0..archive.len() {
            self.meter.count_entry()?;
            let file = archive.by_index(index).map_err(corrupt)?;
            let name = utf8_name(file.name_raw())?.replace('\\', "/");
            // Finder adds a folder of resource forks beside the real one.
            if name.ends_with('/') || name.starts_with("__MACOSX/") {
                continue;
            }
            if let Some(path) = self.admit(&name)? {
                let (mode, size) = (file.unix_mode().and_then(Mode::from_octal), file.size());
                self.keep(path, file, size, mode.unwrap_or(Mode::File))?;
            }
        }
        Ok(())
    }
}

/// An uncompressed tar of which [`unpack`] gives `files` back.
pub(crate) fn pack(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let written = files.iter().try_for_each(|(path, file)| {
        let (mut header, name) = (tar::Header::new_gnu(), format!("top/{path}"));
        // A link's target goes in the body, where no byte of it is tidied.
        header.set_mode(if file.mode == Mode::Executable {
            0o755
        } else {
            0o644
        });
        header.set_entry_type(tar::EntryType::new(if file.mode == Mode::Symlink {
            PACKED_LINK
        } else {
            b'0'
        }));
        header.set_size(file.bytes().len() as u64);
        builder.append_data(&mut header, name, file.bytes())
    });
    written
        .and_then(|()| builder.into_inner())
        .expect("memory takes every write, and the paths are valid")
}
