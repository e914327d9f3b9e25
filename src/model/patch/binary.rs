//! Git's binary patches: zlib data in base 85, holding a whole file or a delta.
//!
//! No crate writes this format, and reading it here keeps the sizes within the limits.

use std::io::Write;

use sha1::Digest as _;

use super::parse::Cursor;
use crate::base::digest::{self, Digest};
use crate::base::error::Result;
use crate::base::limits::{self, Limit, Limits};
use crate::base::text;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The letters that give a line's length in bytes, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Clone, Debug)]
pub(super) struct Block {
    is_delta: bool,
    data: Vec<u8>,
}

/// Reads a `literal` or `delta` block, if one is next.
pub(super) fn read(cursor: &mut Cursor<'_>, limits: &Limits) -> Result<Option<Block>> {
    let is_delta = cursor.sees(0, "delta ");
    let Some(size) = cursor.take(if is_delta { "delta " } else { "literal " }) else {
        return Ok(None);
    };
    let size: Option<u64> = String::from_utf8_lossy(size).parse().ok();
    let mut packed = Vec::new();
    while let Some(line) = cursor
        .peek(0)
        .map(text::chomp)
        .filter(|line| !line.is_empty())
    {
        packed.extend(
            decode_line(line)
                .ok_or_else(|| cursor.malformed("this line of a binary patch is damaged"))?,
        );
        cursor.next();
    }
    cursor.next();
    let damaged =
        |cursor: &Cursor<'_>| cursor.malformed("the binary data before this line is damaged");
    let size = size.ok_or_else(|| damaged(cursor))?;
    cursor.inflated = cursor.inflated.saturating_add(size);
    limits.check(Limit::Unpacked, cursor.inflated, "the binary data")?;
    let data = limits::read_at_most(flate2::bufread::ZlibDecoder::new(&*packed), size, size)
        .ok()
        .flatten();
    let data = data
        .filter(|data| data.len() as u64 == size)
        .ok_or_else(|| damaged(cursor))?;
    if is_delta {
        let mut header = data.as_slice();
        let (_, result_size) = varint(&mut header)
            .zip(varint(&mut header))
            .ok_or_else(|| damaged(cursor))?;
        cursor.inflated = cursor.inflated.saturating_add(result_size as u64);
        limits.check(Limit::Unpacked, cursor.inflated, "the binary data")?;
    }
    Ok(Some(Block { is_delta, data }))
}

fn decode_line(line: &[u8]) -> Option<Vec<u8>> {
    let (letter, groups) = line.split_first()?;
    let length = LENGTHS.iter().position(|known| known == letter)? + 1;
    let mut bytes = Vec::new();
    for group in groups.chunks(5) {
        let add = |sum: u32, digit: &u8| {
            sum.checked_mul(85)?
                .checked_add(DIGITS.iter().position(|known| known == digit)? as u32)
        };
        bytes.extend(group.iter().try_fold(0, add)?.to_be_bytes());
    }
    bytes.truncate(length);
    (groups.len() == length.div_ceil(4) * 5).then_some(bytes)
}

fn varint(data: &mut &[u8]) -> Option<usize> {
    let length = data.iter().take(8).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = data.split_off(..length)?;
    usize::try_from(
        digits
            .iter()
            .rev()
            .fold(0u64, |sum, byte| sum << 7 | u64::from(byte & 0x7f)),
    )
    .ok()
}

impl Block {
    /// The file that this block makes of `old`.
    pub(super) fn apply(&self, old: &[u8]) -> Option<Vec<u8>> {
        if !self.is_delta {
            return Some(self.data.clone());
        }
        let mut data = self.data.as_slice();
        let (old_size, new_size) = varint(&mut data).zip(varint(&mut data))?;
        let mut new = Vec::new();
        while let Some(&command) = data.split_off_first().filter(|_| new.len() <= new_size) {
            if command & 0x80 == 0 {
                new.extend(data.split_off(..usize::from(command))?);
                continue;
            }
            // Each set bit announces one byte: four of the offset, then three of the length.
            let mut fields = [0u8; 8];
            for bit in (0..7).filter(|bit| command >> bit & 1 == 1) {
                fields[bit] = *data.split_off_first()?;
            }
            let fields = u64::from_le_bytes(fields);
            let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
            new.extend(
                old.get(offset..)?
                    .get(..if length == 0 { 0x10000 } else { length })?,
            );
        }
        (old.len() == old_size && new.len() == new_size).then_some(new)
    }
}

/// Appends a `literal` block that holds `bytes`.
pub(super) fn write(out: &mut Vec<u8>, bytes: &[u8]) {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    let packed = encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("memory takes every write");
    out.extend(format!("literal {}\n", bytes.len()).bytes());
    for line in packed.chunks(LENGTHS.len()) {
        out.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(4) {
            let value = (0..4).fold(0u32, |sum, at| {
                sum << 8 | u32::from(group.get(at).copied().unwrap_or(0))
            });
            out.extend(
                (0..5)
                    .rev()
                    .map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]),
            );
        }
        out.push(b'\n');
    }
    out.push(b'\n');
}

fn as_blob(bytes: &[u8]) -> Vec<u8> {
    [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat()
}

/// Git's SHA-1 name for a file's content; zeros for no file.
pub(super) fn object_name(bytes: Option<&[u8]>) -> String {
    bytes.map_or_else(
        || "0".repeat(40),
        |bytes| digest::hex(&sha1::Sha1::digest(as_blob(bytes))),
    )
}

/// Whether `name`, perhaps abbreviated, is that of `bytes` in a SHA-1 or SHA-256 repository.
pub(super) fn has_object_name(bytes: &[u8], name: &str) -> bool {
    !name.is_empty()
        && (object_name(Some(bytes)).starts_with(name)
            || Digest::of(&as_blob(bytes)).hex().starts_with(name))
}
