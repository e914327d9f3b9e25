//! Visits the entries of a tar or tar.gz, and bounds the data that nobody keeps.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use tar::EntryType;

use super::counter::LimitCounter;
use super::gzip::{GzipReader, is_gzip};
use super::{corrupt, utf8_name};
use crate::base::error::Result;
use crate::base::limits::{Limit, Limits};

/// How many bytes may lie between two files. The tar crate holds long names and pax records in
/// memory whole, so this is small.
const MAX_HEADER_BYTES: u64 = 4 << 20;

/// No cap, for a file's body. The `unpacked` and `skipped` limits bound that.
const UNCAPPED: u64 = u64::MAX;

const INFLATE_BUFFER_BYTES: usize = 32 << 10;

pub(super) type TarEntry<'a, 'b> = tar::Entry<'a, CappedReader<'b>>;

/// A reader that fails once it has given more bytes than `remaining` allowed. The tar crate owns
/// the reader, so the cap is changed from outside through a cell.
pub(super) struct CappedReader<'a> {
    inner: Box<dyn Read + 'a>,
    remaining: &'a Cell<u64>,
}

impl Read for CappedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let Some(remaining) = self.remaining.get().checked_sub(count as u64) else {
            return Err(io::Error::other("too much data is outside any file"));
        };
        self.remaining.set(remaining);
        Ok(count)
    }
}

/// Calls `visit` with the name of each entry, and the entry.
pub(super) fn walk_tar(
    bytes: &[u8],
    limits: &Limits,
    mut visit: impl FnMut(&str, &mut TarEntry<'_, '_>) -> Result<()>,
) -> Result<()> {
    let remaining = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(CappedReader {
        inner: decompressed(bytes),
        remaining: &remaining,
    });
    let mut counter = LimitCounter::new(limits);
    let mut skipped: u64 = 0;
    for entry in archive.entries().map_err(corrupt)? {
        let mut entry = entry.map_err(corrupt)?;
        counter.count_entry()?;
        let name = utf8_name(&entry.path_bytes())?;
        let header_bytes = MAX_HEADER_BYTES - remaining.get();

        remaining.set(UNCAPPED);
        visit(&name, &mut entry)?;
        let read_bytes = UNCAPPED - remaining.get();
        let unread_bytes = entry.size().saturating_sub(read_bytes);

        // The limit is checked before the unread bytes are inflated.
        skipped = skipped
            .saturating_add(header_bytes)
            .saturating_add(unread_bytes);
        let what = "what the archive holds outside `path`";
        limits.check(Limit::Skipped, skipped, what)?;
        discard(&mut entry)?;
        remaining.set(MAX_HEADER_BYTES);
    }
    // The gzip checksum is verified only when the stream is read to its end.
    discard(&mut archive.into_inner())
}

pub(super) fn is_device_or_pipe(entry_type: EntryType) -> bool {
    entry_type.is_fifo() || entry_type.is_character_special() || entry_type.is_block_special()
}

fn decompressed(bytes: &[u8]) -> Box<dyn Read + '_> {
    if !is_gzip(bytes) {
        return Box::new(bytes);
    }
    let reader = GzipReader::new(bytes);
    Box::new(BufReader::with_capacity(INFLATE_BUFFER_BYTES, reader))
}

fn discard(reader: &mut impl Read) -> Result<()> {
    io::copy(reader, &mut io::sink()).map_err(corrupt)?;
    Ok(())
}
