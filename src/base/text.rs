//! Text as people save it: encodings, lines and line ends.

use std::cmp::Ordering;

use crate::base::error::{Error, Result};

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// How a text file was saved, so that an edit can save it the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8Bom,
    Utf16 { big_endian: bool, bom: bool },
}

impl Encoding {
    /// Without a mark, UTF-16 is told by the zero halves of its first two ASCII characters.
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
                (bom.then_some(0xfeff).into_iter().chain(text.encode_utf16()))
                    .flat_map(|unit| {
                        if big_endian {
                            unit.to_be_bytes()
                        } else {
                            unit.to_le_bytes()
                        }
                    })
                    .collect()
            }
        }
    }
}

/// Reads UTF-8 or UTF-16, without its byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let hint = "save the file as UTF-8";
    let Encoding::Utf16 { big_endian, bom } = Encoding::of(bytes) else {
        let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
        return std::str::from_utf8(bytes)
            .map(str::to_owned)
            .map_err(|error| {
                Error::invalid("the text is not UTF-8", hint)
                    .on_line(line_at(bytes, error.valid_up_to()))
            });
    };
    let pairs = bytes
        .chunks_exact(2)
        .skip(usize::from(bom))
        .map(|pair| [pair[0], pair[1]]);
    let units: Vec<u16> = pairs
        .map(if big_endian {
            u16::from_be_bytes
        } else {
            u16::from_le_bytes
        })
        .collect();
    let text = String::from_utf16(&units)
        .ok()
        .filter(|_| bytes.len().is_multiple_of(2));
    text.ok_or_else(|| Error::invalid("the text starts as UTF-16, but is not", hint))
}

/// The number, from 1, of the line that holds byte `offset`.
pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1
}

/// Splits after each LF. A CR is content, and the last line may have no end.
pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let (mut lines, mut start) = (Vec::new(), 0);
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
    memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) == Some(&b'\n'))
}

/// Turns each CRLF into LF, as git does when it normalises a file.
pub(crate) fn to_lf(bytes: &[u8]) -> Vec<u8> {
    let ends_line = |at: usize| bytes[at] == b'\r' && bytes.get(at + 1) == Some(&b'\n');
    (0..bytes.len())
        .filter(|&at| !ends_line(at))
        .map(|at| bytes[at])
        .collect()
}

/// The number of the first line that opens or closes one of git's conflicts.
pub(crate) fn merge_marker(bytes: &[u8]) -> Option<usize> {
    let marks = |line: &[u8]| {
        [b"<<<<<<<", b">>>>>>>"]
            .iter()
            .any(|mark| line.starts_with(*mark))
    };
    lines(bytes)
        .into_iter()
        .position(marks)
        .map(|index| index + 1)
}

/// Orders names as people count: 2 before 10.
pub(crate) fn natural_order(a: &str, b: &str) -> Ordering {
    fn runs(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        text.as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
            .map(|run| match run[0] {
                b'0'..=b'9' => {
                    let digits = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
                    (b'0', digits.len(), digits)
                }
                byte => (byte, 0, run),
            })
    }
    runs(a).cmp(runs(b)).then_with(|| a.cmp(b))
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
            assert_eq!(
                (Encoding::of(&bytes), decode(&bytes).unwrap().as_str()),
                (encoding, "name: caf\u{e9}\r\n")
            );
        }
    }
}
