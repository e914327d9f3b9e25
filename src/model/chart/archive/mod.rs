//! Turns archives into trees, in memory: a chart as Helm unpacks it, anything else as tar does.

mod chart;
mod plain;

use std::io::{self, Read};

use flate2::bufread::GzDecoder;

pub(crate) use self::chart::{Identity, identity, unpack_chart};
pub(crate) use self::plain::{pack, unpack, unpack_source};
use crate::base::error::{Error, Result};
use crate::base::limits::{self, Limit, Limits};
use crate::base::path::TreePath;
use crate::base::tree::{self, Files};
use crate::base::wording;

const HINT: &str =
    "check that the source serves the right file; if it does, report the archive to its publisher";

fn refuse(message: impl Into<String>) -> Error {
    Error::invalid(message, HINT)
}

fn corrupt(error: impl std::fmt::Display) -> Error {
    refuse(format!("the archive is corrupt: {error}"))
}

/// Counts what an archive yields against the limits.
struct Meter<'a> {
    limits: &'a Limits,
    entries: u64,
    kept: u64,
}

impl<'a> Meter<'a> {
    fn new(limits: &'a Limits) -> Meter<'a> {
        Meter {
            limits,
            entries: 0,
            kept: 0,
        }
    }

    fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        self.limits
            .check(Limit::Entries, self.entries, "the archive")
    }

    fn path(&self, name: &str) -> Result<TreePath> {
        let what = format!("the path `{}`", wording::clip(name, 60));
        self.limits
            .check(Limit::Depth, name.split('/').count() as u64, &what)?;
        TreePath::parse(name).map_err(|why| refuse(format!("in the archive, {why}")))
    }

    /// Reads a body that claims to have `size` bytes.
    fn read(&mut self, body: impl Read, size: u64) -> Result<Vec<u8>> {
        self.kept = self.kept.saturating_add(size);
        self.limits
            .check(Limit::Unpacked, self.kept, "the unpacked size")?;
        let bytes = limits::read_at_most(body, size, size).map_err(corrupt)?;
        bytes
            .filter(|bytes| bytes.len() as u64 == size)
            .ok_or_else(|| corrupt("a file is not as long as its header says"))
    }
}

/// Inflates gzip members one after another, verifying each checksum. Like Helm and tar, it pays no
/// heed to other bytes after the last member.
struct Members<'a>(GzDecoder<&'a [u8]>);

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, rest) = (self.0.read(buffer)?, *self.0.get_ref());
            if count > 0 || buffer.is_empty() || !is_gzip(rest) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    io::Write::write_all(&mut encoder, bytes)
        .and_then(|()| encoder.finish())
        .expect("memory takes every write")
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// A stream that ends with an error once its allowance is used up.
struct Rationed<'a> {
    stream: Box<dyn Read + 'a>,
    allowance: &'a std::cell::Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("too much data lies outside any file"))?);
        Ok(count)
    }
}

type TarEntry<'a, 'b> = tar::Entry<'a, Rationed<'b>>;

/// Calls `visit` for each entry of a tar or tar.gz, then reads on to verify the gzip checksum.
fn walk_tar(
    bytes: &[u8],
    limits: &Limits,
    mut visit: impl FnMut(&str, &mut TarEntry<'_, '_>) -> Result<()>,
) -> Result<()> {
    // The tar crate holds long names and pax records in memory whole, so headers get a small allowance.
    const BETWEEN_FILES: u64 = 4 << 20;
    let allowance = std::cell::Cell::new(BETWEEN_FILES);
    let stream: Box<dyn Read> = match is_gzip(bytes) {
        true => Box::new(io::BufReader::with_capacity(
            32 << 10,
            Members(GzDecoder::new(bytes)),
        )),
        false => Box::new(bytes),
    };
    let mut archive = tar::Archive::new(Rationed {
        stream,
        allowance: &allowance,
    });
    let (mut meter, mut skipped) = (Meter::new(limits), 0u64);
    for entry in archive.entries().map_err(corrupt)? {
        let mut entry = entry.map_err(corrupt)?;
        meter.count_entry()?;
        let name = utf8_name(&entry.path_bytes())?;
        skipped = skipped.saturating_add(BETWEEN_FILES - allowance.get());
        allowance.set(u64::MAX);
        let before = allowance.get();
        visit(&name, &mut entry)?;
        skipped = skipped.saturating_add(entry.size().saturating_sub(before - allowance.get()));
        limits.check(
            Limit::Skipped,
            skipped,
            "what the archive holds outside `path`",
        )?;
        io::copy(&mut entry, &mut io::sink()).map_err(corrupt)?;
        allowance.set(BETWEEN_FILES);
    }
    io::copy(&mut archive.into_inner(), &mut io::sink())
        .map(drop)
        .map_err(corrupt)
}

fn utf8_name(name: &[u8]) -> Result<String> {
    if name.len() > 4096 {
        return Err(refuse("the archive has a name of more than 4096 bytes"));
    }
    String::from_utf8(name.to_vec()).map_err(|_| {
        refuse(format!(
            "the name {} in the archive is not UTF-8",
            wording::quote_line(name)
        ))
    })
}

fn require_no_obstacles(files: &Files) -> Result<()> {
    let clash = files.keys().find_map(|path| {
        tree::inside(files, path.as_str())
            .next()
            .map(|(inner, _)| (path, inner))
    });
    clash.map_or(Ok(()), |(path, inner)| {
        Err(refuse(format!(
            "the archive puts `{inner}` below `{path}`, which is a file or a link"
        )))
    })
}

/// What to say of bytes that are no archive at all.
fn not_an_archive(bytes: &[u8], wanted: &str) -> Error {
    let start = bytes[..bytes.len().min(60)]
        .split(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    refuse(format!(
        "this is not {wanted}: it starts with {}",
        wording::quote_line(start)
    ))
}

/// The part of `files` inside `folder`, or all of it.
pub(crate) fn subtree(files: Files, folder: Option<&TreePath>) -> Files {
    let Some(folder) = folder else { return files };
    files
        .into_iter()
        .filter_map(|(path, entry)| Some((path.below(folder)?, entry)))
        .collect()
}

#[cfg(test)]
mod tests;
