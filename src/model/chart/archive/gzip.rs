//! Reads and writes gzip.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

pub(super) fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP_MAGIC)
}

/// Compresses `bytes`, with speed before size.
pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).expect("memory takes every write");
    encoder.finish().expect("memory takes every write")
}

/// Inflates concatenated gzip streams one after another, verifying each checksum. Like Helm and
/// tar, it ignores other bytes after the last one.
pub(super) struct GzipReader<'a>(GzDecoder<&'a [u8]>);

impl<'a> GzipReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> GzipReader<'a> {
        GzipReader(GzDecoder::new(bytes))
    }
}

impl Read for GzipReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let stream_ended = count == 0 && !buffer.is_empty();
            let rest = *self.0.get_ref();
            if !stream_ended || !is_gzip(rest) {
                return Ok(count);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}
