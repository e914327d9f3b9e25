//! Text as people save it: encodings, lines and line ends.

use std::cmp::Ordering;

use crate::base::error::{Error, Result};

/// The byte order mark in UTF-8.
pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// The byte order mark as a UTF-16 code unit.
const UTF16_BOM: u16 = 0xfeff;

const ENCODING_HINT: &str = "save the file as UTF-8";

/// How a text file was saved, so that an edit can save it the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8Bom,
    Utf16 { big_endian: bool, bom: bool },
}

impl Encoding {
    /// Without a byte order mark, UTF-16 is recognised by the zero halves of its first two ASCII
    /// characters.
    pub(crate) fn of(bytes: &[u8]) -> Encoding {
        match bytes {
            [0xef, 0xbb, 0xbf, ..] => Encoding::Utf8Bom,
            [0xff, 0xfe, ..] => Encoding::Utf16 {
                big_endian: false,
                bom: true,
            },
            [0xfe, 0xff, ..] => Encoding::Utf16 {
                big_endian: true,
                bom: true,
            },
            [1..=127, 0, 1..=127, 0, ..] => Encoding::Utf16 {
                big_endian: false,
                bom: false,
            },
            [0, 1..=127, 0, 1..=127, ..] => Encoding::Utf16 {
                big_endian: true,
                bom: false,
            },
            _ => Encoding::Utf8,
        }
    }

    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8Bom => [BOM, text.as_bytes()].concat(),
            Encoding::Utf16 { big_endian, bom } => {
                let to_bytes = if big_endian {
                    u16::to_be_bytes
                } else {
                    u16::to_le_bytes
                };
                let mut bytes = Vec::new();
                if bom {
                    bytes.extend(to_bytes(UTF16_BOM));
                }
                bytes.extend(text.encode_utf16().flat_map(to_bytes));
                bytes
            }
        }
    }
}

/// Reads UTF-8 or UTF-16, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    match Encoding::of(bytes) {
        Encoding::Utf8 => decode_utf8(bytes),
        Encoding::Utf8Bom => decode_utf8(&bytes[BOM.len()..]),
        Encoding::Utf16 { big_endian, bom } => {
            let from_bytes = if big_endian {
                u16::from_be_bytes
            } else {
                u16::from_le_bytes
            };
            let start = if bom { size_of_val(&UTF16_BOM) } else { 0 };
            decode_utf16(&bytes[start..], from_bytes).ok_or_else(|| {
                Error::invalid("the text starts as UTF-16, but is not", ENCODING_HINT)
            })
        }
    }
}

fn decode_utf8(bytes: &[u8]) -> Result<String> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.to_owned()),
        Err(error) => {
            let line = line_at(bytes, error.valid_up_to());
            Err(Error::invalid("the text is not UTF-8", ENCODING_HINT).on_line(line))
        }
    }
}

fn decode_utf16(bytes: &[u8], from_bytes: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    if !odd_byte.is_empty() {
        return None;
    }
    let units: Vec<u16> = pairs.iter().copied().map(from_bytes).collect();
    String::from_utf16(&units).ok()
}

/// The number, from 1, of the line that holds byte `offset`.
pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1
}

/// Splits after each LF. A CR is content, and the last line may have no end.
pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::with_capacity(memchr::memchr_iter(b'\n', bytes).count() + 1);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes) {
        lines.push(&bytes[start..=end]);
        start = end + 1;
    }
    if start < bytes.len() {
        lines.push(&bytes[start..]);
    }
    lines
}

/// A line without its LF or CRLF.
pub(crate) fn chomp(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

pub(crate) fn has_crlf(bytes: &[u8]) -> bool {
    crlf_offsets(bytes).next().is_some()
}

/// Turns each CRLF into LF, as git does when it normalises a file.
pub(crate) fn to_lf(bytes: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(bytes.len());
    let mut start = 0;
    for cr in crlf_offsets(bytes) {
        converted.extend_from_slice(&bytes[start..cr]);
        start = cr + 1;
    }
    converted.extend_from_slice(&bytes[start..]);
    converted
}

/// The offset of each CR that an LF follows.
fn crlf_offsets(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'\r', bytes).filter(|cr| bytes.get(cr + 1) == Some(&b'\n'))
}

/// The number of the first line that opens or closes one of git's conflicts.
pub(crate) fn merge_marker(bytes: &[u8]) -> Option<usize> {
    let index = lines(bytes)
        .iter()
        .position(|line| line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>"))?;
    Some(index + 1)
}

/// Orders names as people count: 2 before 10.
pub(crate) fn natural_order(a: &str, b: &str) -> Ordering {
    sort_keys(a).cmp(sort_keys(b)).then_with(|| a.cmp(b))
}

/// A number or one other byte of a name. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey<'a> {
    /// The byte itself, or `0` for any number.
    byte: u8,
    digit_count: usize,
    /// A number's digits, without leading zeros.
    digits: &'a [u8],
}

impl<'a> SortKey<'a> {
    fn of(run: &'a [u8]) -> SortKey<'a> {
        if !run[0].is_ascii_digit() {
            return SortKey {
                byte: run[0],
                digit_count: 0,
                digits: &[],
            };
        }
        let leading_zeros = run.iter().take_while(|&&digit| digit == b'0').count();
        let digits = &run[leading_zeros..];
        SortKey {
            byte: b'0',
            digit_count: digits.len(),
            digits,
        }
    }
}

fn sort_keys(name: &str) -> impl Iterator<Item = SortKey<'_>> {
    name.as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
        .map(SortKey::of)
}

/// Serialises bytes as text, with what is not UTF-8 replaced.
pub(crate) fn serialize_lossy<S: serde::Serializer>(
    bytes: &[u8],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value() {
        let mut names = [
            "10-b.diff",
            "a10.diff",
            "2-a.diff",
            "002-b.diff",
            "a9.diff",
            "a.diff",
        ];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(
            names,
            [
                "2-a.diff",
                "002-b.diff",
                "10-b.diff",
                "a.diff",
                "a9.diff",
                "a10.diff"
            ]
        );
    }

    #[test]
    fn every_encoding_round_trips() {
        let wide = |big_endian, bom| Encoding::Utf16 { big_endian, bom };
        for encoding in [
            Encoding::Utf8,
            Encoding::Utf8Bom,
            wide(true, true),
            wide(false, true),
            wide(false, false),
        ] {
            let bytes = encoding.encode("name: caf\u{e9}\r\n");
            assert_eq!(Encoding::of(&bytes), encoding);
            assert_eq!(decode(&bytes).unwrap(), "name: caf\u{e9}\r\n");
        }
    }

    #[test]
    fn only_a_cr_before_an_lf_is_dropped() {
        assert_eq!(to_lf(b"\r\na\r\r\nb\rc\r"), b"\na\r\nb\rc\r");
    }
}
