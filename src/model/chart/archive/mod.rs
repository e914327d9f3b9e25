//! Turns archives into trees, in memory: a chart as Helm unpacks it, anything else as tar does.

mod chart;
mod counter;
mod gzip;
mod packed;
mod plain;
mod tar_walk;

use std::fmt;

pub(crate) use self::chart::{ChartMetadata, UnpackedChart, read_metadata, unpack_chart};
pub(crate) use self::gzip::gzip;
pub(crate) use self::packed::{
    archive_path, holds, pack_chart, split_name, unpack_at, version_in_name,
};
pub(crate) use self::plain::{pack, unpack, unpack_source};
use crate::base::error::{Error, Result};
use crate::base::path::TreePath;
use crate::base::tree::{self, Files};
use crate::base::wording;

const HINT: &str =
    "check that the source serves the right file; if it does, report the archive to its publisher";

const MAX_NAME_BYTES: usize = 4096;

/// The formats that are not read, by their first bytes.
const OTHER_FORMATS: [(&str, &[u8]); 6] = [
    ("xz", b"\xfd7zXZ\0"),
    ("bzip2", b"BZh"),
    ("zstd", b"\x28\xb5\x2f\xfd"),
    ("lz4", b"\x04\x22\x4d\x18"),
    ("7z", b"7z\xbc\xaf\x27\x1c"),
    ("zip", b"PK\x03\x04"),
];

/// How many bytes of something that is not an archive an error quotes.
const QUOTED_BYTES: usize = 60;

/// The part of `files` inside `folder`, or all of it.
pub(crate) fn subtree(files: Files, folder: Option<&TreePath>) -> Files {
    let Some(folder) = folder else {
        return files;
    };
    files
        .into_iter()
        .filter_map(|(path, file)| Some((path.below(folder)?, file)))
        .collect()
}

/// An entry's name as text.
fn utf8_name(name: &[u8]) -> Result<String> {
    if name.len() > MAX_NAME_BYTES {
        return Err(invalid_archive(format!(
            "the archive has a name of more than {MAX_NAME_BYTES} bytes"
        )));
    }
    String::from_utf8(name.to_vec()).map_err(|_| {
        let name = wording::quote_line(name);
        invalid_archive(format!("the name {name} in the archive is not UTF-8"))
    })
}

/// Fails if a path is both a file and the folder of another file.
fn require_no_file_below_file(files: &Files) -> Result<()> {
    for path in files.keys() {
        if let Some((inner, _)) = tree::inside(files, path.as_str()).next() {
            return Err(invalid_archive(format!(
                "the archive puts `{inner}` below `{path}`, which is a file or a link"
            )));
        }
    }
    Ok(())
}

fn invalid_archive(message: impl Into<String>) -> Error {
    Error::invalid(message, HINT)
}

fn corrupt(cause: impl fmt::Display) -> Error {
    invalid_archive(format!("the archive is corrupt: {cause}"))
}

/// The error for bytes that are not an archive at all. `expected` names the formats that would do.
fn not_an_archive(bytes: &[u8], expected: &str) -> Error {
    let mut formats = OTHER_FORMATS.iter();
    if let Some((format, _)) = formats.find(|(_, magic)| bytes.starts_with(magic)) {
        return Error::invalid(
            format!("this is not {expected}: it is compressed with {format}"),
            "use a .tar.gz of the same release, or its `git` repository",
        );
    }
    let start = &bytes[..bytes.len().min(QUOTED_BYTES)];
    let line_end = memchr::memchr(b'\n', start).unwrap_or(start.len());
    let start = wording::quote_line(&start[..line_end]);
    invalid_archive(format!("this is not {expected}: it starts with {start}"))
}

#[cfg(test)]
mod tests;
