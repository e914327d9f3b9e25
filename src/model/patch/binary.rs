//! Git's binary patches: zlib data in base 85, holding a whole file or a delta.
//!
//! git2 and diffy both read this format, and neither suits:
//!
//! - diffy 0.5 compares a block with its stated size only after it has inflated the data or run the
//!   delta, so a delta of one line can take 200 MiB whatever the limits say. It never returns from
//!   a zlib stream that is cut short, and it cannot write the format. Its base 85 and delta code is
//!   private, so it cannot be used behind checks of our own.
//! - git2 applies a patch only through a repository, and this layer does no I/O.

use std::io::Write;

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use crate::base::limits;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const RADIX: u32 = DIGITS.len() as u32;

/// Base 85 spells each group of four bytes with five digits.
const GROUP_BYTES: usize = 4;
const GROUP_DIGITS: usize = 5;

/// The letters that give a line's length in bytes, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// In a delta's sizes, the bit which says that another byte follows.
const MORE_BIT: u8 = 0x80;
const MAX_SIZE_BYTES: usize = 8;

/// In a delta's commands, the bit which says to copy from the old file. A command without it is the
/// number of bytes to take from the delta itself.
const COPY_BIT: u8 = 0x80;

/// What a copy's length of zero stands for.
const DEFAULT_COPY_LENGTH: usize = 0x10000;

/// One direction of a binary patch, inflated.
#[derive(Clone, Debug)]
pub(super) enum Block {
    Literal(Vec<u8>),
    Delta(Delta),
}

impl Block {
    /// The file that this block makes of `old`. `None` if it does not fit.
    pub(super) fn apply(&self, old: &[u8]) -> Option<Vec<u8>> {
        match self {
            Block::Literal(content) => Some(content.clone()),
            Block::Delta(delta) => delta.apply(old),
        }
    }
}

/// Commands that build a new file from pieces of the old one and from bytes of their own.
#[derive(Clone, Debug)]
pub(super) struct Delta {
    old_size: usize,
    pub(super) new_size: usize,
    commands: Vec<u8>,
}

impl Delta {
    pub(super) fn parse(mut data: Vec<u8>) -> Option<Delta> {
        let mut rest = data.as_slice();
        let old_size = take_size(&mut rest)?;
        let new_size = take_size(&mut rest)?;
        let header_length = data.len() - rest.len();
        data.drain(..header_length);
        Some(Delta {
            old_size,
            new_size,
            commands: data,
        })
    }

    fn apply(&self, old: &[u8]) -> Option<Vec<u8>> {
        if old.len() != self.old_size {
            return None;
        }
        let mut commands = self.commands.as_slice();
        let mut new = Vec::new();
        while let Some(&command) = commands.split_off_first() {
            let piece = if command & COPY_BIT == 0 {
                commands.split_off(..usize::from(command))?
            } else {
                take_copy(command, &mut commands, old)?
            };
            // Only the stated size was checked against the limits.
            if new.len() + piece.len() > self.new_size {
                return None;
            }
            new.extend(piece);
        }
        (new.len() == self.new_size).then_some(new)
    }
}

/// Takes a size that is written seven bits to a byte, lowest first.
fn take_size(data: &mut &[u8]) -> Option<usize> {
    let last = data
        .iter()
        .take(MAX_SIZE_BYTES)
        .position(|byte| byte & MORE_BIT == 0)?;
    let mut size = 0u64;
    for byte in data.split_off(..=last)?.iter().rev() {
        size = size << 7 | u64::from(byte & !MORE_BIT);
    }
    usize::try_from(size).ok()
}

/// Takes the operands of a copy, and gives the piece of `old` that they name. The command's low
/// four bits announce the bytes of the offset, and the next three those of the length.
fn take_copy<'a>(command: u8, operands: &mut &[u8], old: &'a [u8]) -> Option<&'a [u8]> {
    let offset = take_operand(command & 0b1111, operands)?;
    let length = match take_operand(command >> 4 & 0b111, operands)? {
        0 => DEFAULT_COPY_LENGTH,
        length => length,
    };
    old.get(offset..)?.get(..length)
}

/// Takes a little-endian number, of which only the bytes with a bit in `present` are written.
fn take_operand(present: u8, operands: &mut &[u8]) -> Option<usize> {
    let mut bytes = [0; 4];
    for (bit, byte) in bytes.iter_mut().enumerate() {
        if present >> bit & 1 == 1 {
            *byte = *operands.split_off_first()?;
        }
    }
    Some(u32::from_le_bytes(bytes) as usize)
}

/// The bytes on one line of a block. `None` if the line is damaged.
pub(super) fn decode_line(line: &[u8]) -> Option<Vec<u8>> {
    let (letter, digits) = line.split_first()?;
    let length = LENGTHS.iter().position(|known| known == letter)? + 1;
    if digits.len() != length.div_ceil(GROUP_BYTES) * GROUP_DIGITS {
        return None;
    }
    let mut bytes = Vec::new();
    for group in digits.chunks(GROUP_DIGITS) {
        bytes.extend(decode_group(group)?.to_be_bytes());
    }
    bytes.truncate(length);
    Some(bytes)
}

fn decode_group(group: &[u8]) -> Option<u32> {
    let mut value = 0u32;
    for digit in group {
        let digit = DIGITS.iter().position(|known| known == digit)?;
        value = value.checked_mul(RADIX)?.checked_add(digit as u32)?;
    }
    Some(value)
}

/// Inflates `packed`, but never past `size` bytes. `None` unless it holds exactly that many.
pub(super) fn inflate(packed: &[u8], size: u64) -> Option<Vec<u8>> {
    let data = limits::read_at_most(ZlibDecoder::new(packed), size, size).ok()??;
    (data.len() as u64 == size).then_some(data)
}

/// Appends a `literal` block that holds `content`.
pub(super) fn write_literal(out: &mut Vec<u8>, content: &[u8]) {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    let packed = encoder
        .write_all(content)
        .and_then(|()| encoder.finish())
        .expect("memory takes every write");
    out.extend(format!("literal {}\n", content.len()).bytes());
    for line in packed.chunks(LENGTHS.len()) {
        out.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(GROUP_BYTES) {
            out.extend(encode_group(group));
        }
        out.push(b'\n');
    }
    out.push(b'\n');
}

fn encode_group(group: &[u8]) -> [u8; GROUP_DIGITS] {
    let mut padded = [0; GROUP_BYTES];
    padded[..group.len()].copy_from_slice(group);
    let mut value = u32::from_be_bytes(padded);
    let mut digits = [0; GROUP_DIGITS];
    for digit in digits.iter_mut().rev() {
        *digit = DIGITS[(value % RADIX) as usize];
        value /= RADIX;
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deflate(content: &[u8]) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn data_must_be_whole_and_of_the_stated_size() {
        let packed = deflate(b"hello");
        assert_eq!(inflate(&packed, 5).unwrap(), b"hello");
        assert_eq!(inflate(&packed, 4), None);
        assert_eq!(inflate(&packed, 6), None);
        assert_eq!(inflate(&packed[..packed.len() / 2], 5), None);
    }

    #[test]
    fn a_delta_copies_and_inserts_up_to_its_stated_size() {
        let copy_three_from_one = [COPY_BIT | 0b001_0001, 1, 3];
        let insert_two = [2, b'x', b'y'];
        let apply = |new_size: u8, old: &[u8]| {
            let data = [&[5, new_size][..], &copy_three_from_one, &insert_two].concat();
            Delta::parse(data).unwrap().apply(old)
        };
        assert_eq!(apply(5, b"hello").unwrap(), b"ellxy");
        assert_eq!(apply(4, b"hello"), None);
        assert_eq!(apply(6, b"hello"), None);
        assert_eq!(apply(5, b"hello!"), None);
    }
}
