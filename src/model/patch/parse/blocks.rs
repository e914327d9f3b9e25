//! Reads the blocks of a git binary patch, within the limits.

use super::cursor::Cursor;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};
use crate::base::text;
use crate::model::patch::binary::{self, Block, Delta};

/// Reads all the blocks of one patch, which share a limit.
pub(super) struct BlockReader<'a> {
    limits: &'a Limits,
    /// How many bytes the blocks read so far stand for.
    unpacked: u64,
}

impl<'a> BlockReader<'a> {
    pub(super) fn new(limits: &'a Limits) -> BlockReader<'a> {
        BlockReader {
            limits,
            unpacked: 0,
        }
    }

    /// Reads a `literal` or `delta` block, if one is next.
    pub(super) fn read(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Block>> {
        if let Some(size) = cursor.take("literal ") {
            let content = self.read_data(cursor, size)?;
            return Ok(Some(Block::Literal(content)));
        }
        if let Some(size) = cursor.take("delta ") {
            let data = self.read_data(cursor, size)?;
            let delta = Delta::parse(data).ok_or_else(|| damaged_data(cursor))?;
            self.count(delta.new_size as u64)?;
            return Ok(Some(Block::Delta(delta)));
        }
        Ok(None)
    }

    /// Reads up to and past the empty line that ends a block, and inflates what it read.
    fn read_data(&mut self, cursor: &mut Cursor<'_>, stated_size: &[u8]) -> Result<Vec<u8>> {
        let mut packed = Vec::new();
        while let Some(line) = cursor.peek(0).map(text::chomp) {
            if line.is_empty() {
                cursor.advance();
                break;
            }
            let bytes = binary::decode_line(line)
                .ok_or_else(|| cursor.malformed("this line of a binary patch is damaged"))?;
            packed.extend(bytes);
            cursor.advance();
        }
        let Ok(size) = String::from_utf8_lossy(stated_size).parse() else {
            return Err(damaged_data(cursor));
        };
        self.count(size)?;
        binary::inflate(&packed, size).ok_or_else(|| damaged_data(cursor))
    }

    /// Counts `size` bytes against the limit, before they are allocated.
    fn count(&mut self, size: u64) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(size);
        self.limits
            .check(Limit::Unpacked, self.unpacked, "the binary data")
    }
}

fn damaged_data(cursor: &Cursor<'_>) -> Error {
    cursor.malformed("the binary data before this line is damaged")
}
