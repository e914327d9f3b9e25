//! Replaces text, or the matches of a pattern.

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::Placeholders;
use crate::base::text;

/// What `replace` or `regex` looks for, and its `with`.
#[derive(Clone, Debug)]
pub(crate) struct Replacement {
    sought: Sought,
    pub(super) with: String,
}

#[derive(Clone, Debug)]
enum Sought {
    Text(String),
    Pattern(Regex),
}

/// A piece of `with`.
enum Piece {
    Text(String),
    Group(usize),
}

/// The result would be longer than allowed.
pub(super) struct TooLong;

/// A [`Replacement`] whose placeholders are filled.
pub(super) struct Replacer {
    pattern: Regex,
    pieces: Vec<Piece>,
    /// Whether the user speaks of CR, and so wants a CRLF file as it is.
    names_cr: bool,
}

impl Replacement {
    pub(crate) fn of_text(text: &str, with: &str) -> Result<Replacement, String> {
        if text.is_empty() {
            return Err("`replace` is empty".into());
        }
        Ok(Replacement {
            sought: Sought::Text(text.to_owned()),
            with: with.to_owned(),
        })
    }

    pub(crate) fn of_pattern(pattern: &str, with: &str) -> Result<Replacement, String> {
        let regex = compile(pattern)?;
        for piece in pieces(with) {
            if let Piece::Group(group) = piece
                && group >= regex.captures_len()
            {
                return Err(format!(
                    "`with` has `${{{group}}}`, but the pattern has no such group"
                ));
            }
        }
        Ok(Replacement {
            sought: Sought::Pattern(regex),
            with: with.to_owned(),
        })
    }

    /// The verb, and its value.
    pub(super) fn sought(&self) -> (&'static str, &str) {
        match &self.sought {
            Sought::Text(text) => ("replace", text),
            Sought::Pattern(regex) => ("regex", regex.as_str()),
        }
    }

    /// The texts in which placeholders are filled.
    pub(super) fn texts(&self) -> Vec<&str> {
        match &self.sought {
            Sought::Text(text) => vec![text, &self.with],
            Sought::Pattern(_) => vec![&self.with],
        }
    }

    pub(super) fn prepare(&self, placeholders: &Placeholders) -> Result<Replacer, String> {
        let with = placeholders.fill(&self.with)?;
        let (_, sought) = self.sought();
        let names_cr = with.contains('\r') || sought.contains('\r') || sought.contains(r"\r");
        Ok(match &self.sought {
            Sought::Text(text) => Replacer {
                pattern: compile(&regex::escape(&placeholders.fill(text)?))?,
                pieces: vec![Piece::Text(with)],
                names_cr,
            },
            Sought::Pattern(regex) => Replacer {
                pattern: regex.clone(),
                pieces: pieces(&with),
                names_cr,
            },
        })
    }
}

/// A CR before an LF is part of the line's end, so that `.*` leaves it alone.
fn compile(pattern: &str) -> Result<Regex, String> {
    let compiled = RegexBuilder::new(pattern).crlf(true).build();
    compiled.map_err(|error| {
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default();
        format!(
            "the pattern does not compile: {}",
            why.trim_start_matches("error: ")
        )
    })
}

/// `${1}` is a group. Templates are full of other `$`, which are themselves.
fn pieces(with: &str) -> Vec<Piece> {
    let mut parts = with.split("${");
    let mut pieces = Vec::from_iter(parts.next().map(|text| Piece::Text(text.to_owned())));
    for part in parts {
        let (digits, rest) = part.split_once('}').unwrap_or_default();
        match digits.parse() {
            Ok(group) if !digits.starts_with('+') => {
                pieces.extend([Piece::Group(group), Piece::Text(rest.to_owned())]);
            }
            _ => pieces.push(Piece::Text(format!("${{{part}"))),
        }
    }
    pieces
}

impl Replacer {
    /// The new text, which may have `most` bytes, and how many matches there were.
    /// Where every line ends in CRLF, `\n` stands for that.
    pub(super) fn run(&self, old: &[u8], most: u64) -> Result<(Vec<u8>, usize), TooLong> {
        if self.names_cr || !text::has_crlf(old) {
            return self.replace_all(old, most);
        }
        let with_lf = text::to_lf(old);
        if with_crlf(&with_lf) != old {
            return self.replace_all(old, most);
        }
        let (new, count) = self.replace_all(&with_lf, most)?;
        Ok((with_crlf(&new), count))
    }

    fn replace_all(&self, text: &[u8], most: u64) -> Result<(Vec<u8>, usize), TooLong> {
        let mut new = Vec::new();
        let mut copied = 0;
        let mut count = 0;
        for groups in self.pattern.captures_iter(text) {
            let found = groups.get_match();
            if found.is_empty() && is_inside_a_character(text, found.start()) {
                continue;
            }
            new.extend_from_slice(&text[copied..found.start()]);
            for piece in &self.pieces {
                new.extend_from_slice(piece.bytes(&groups));
                if new.len() as u64 > most {
                    return Err(TooLong);
                }
            }
            copied = found.end();
            count += 1;
        }
        new.extend_from_slice(&text[copied..]);
        Ok((new, count))
    }
}

fn with_crlf(text: &[u8]) -> Vec<u8> {
    let lines: Vec<&[u8]> = text.split(|byte| *byte == b'\n').collect();
    lines.join(&b"\r\n"[..])
}

fn is_inside_a_character(utf8: &[u8], offset: usize) -> bool {
    utf8.get(offset).is_some_and(|byte| byte & 0xc0 == 0x80)
}

impl Piece {
    fn bytes<'a>(&'a self, groups: &Captures<'a>) -> &'a [u8] {
        match self {
            Piece::Text(text) => text.as_bytes(),
            Piece::Group(group) => groups.get(*group).map_or(&[], |found| found.as_bytes()),
        }
    }
}
