//! File names in patch headers: quoting, timestamps, and the two names on a `diff --git` line.

/// The name that a header has for a file that does not exist.
pub(super) const DEV_NULL: &str = "/dev/null";

const MAX_NAME_BYTES: usize = 4096;

/// At how many of its spaces a `diff --git` line is split, in search of the two names.
const MAX_SPLITS: usize = 256;

/// C's escapes: the letter after the backslash, and the byte that it stands for.
const ESCAPES: [(u8, u8); 9] = [
    (b'a', 0x07),
    (b'b', 0x08),
    (b't', b'\t'),
    (b'n', b'\n'),
    (b'v', 0x0b),
    (b'f', 0x0c),
    (b'r', b'\r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

const WEEKDAYS: [&[u8]; 7] = [
    b" Mon ", b" Tue ", b" Wed ", b" Thu ", b" Fri ", b" Sat ", b" Sun ",
];

/// What follows `--- `, `+++ ` or `*** `.
pub(super) struct HeaderName {
    /// `None` for `/dev/null`.
    pub(super) name: Option<String>,
    /// The timestamp is that of 1970-01-01, by which `diff -N` marks an absent file.
    pub(super) is_dated_epoch: bool,
}

impl HeaderName {
    pub(super) fn parse(text: &[u8]) -> Result<HeaderName, &'static str> {
        let text = text.trim_ascii_start();
        let (name, timestamp) = unquote(text).unwrap_or_else(|| split_bare_name(text));
        let name = validate(name)?;
        Ok(HeaderName {
            name: (name != DEV_NULL).then_some(name),
            is_dated_epoch: is_epoch(&String::from_utf8_lossy(timestamp.trim_ascii())),
        })
    }
}

/// Reads a name that is not in quotes, and gives what follows it.
fn split_bare_name(text: &[u8]) -> (Vec<u8>, &[u8]) {
    // Where the tab before a timestamp became spaces, the timestamp itself marks the end.
    let end = memchr::memchr(b'\t', text)
        .or_else(|| (0..text.len()).find(|&at| starts_timestamp(&text[at..])))
        .unwrap_or(text.len());
    let (name, timestamp) = text.split_at(end);
    (name.trim_ascii_end().to_vec(), timestamp)
}

/// Whether `text` is a space and then a date, or a remark such as `(revision 12)`.
fn starts_timestamp(text: &[u8]) -> bool {
    match *text {
        [b' ', b'(', ..] => text.ends_with(b")"),
        [b' ', a, b, c, d, b'-', _, _, b'-', _, _, b' ', ..]
            if [a, b, c, d].iter().all(u8::is_ascii_digit) =>
        {
            true
        }
        _ => WEEKDAYS.iter().any(|day| text.starts_with(day)),
    }
}

/// Whether `timestamp` falls on the day of the epoch, in any time zone.
fn is_epoch(timestamp: &str) -> bool {
    timestamp.starts_with("1970-01-01")
        || timestamp.starts_with("1969-12-31")
        || (timestamp.starts_with("Thu Jan  1") && timestamp.ends_with("1970"))
        || (timestamp.starts_with("Wed Dec 31") && timestamp.ends_with("1969"))
}

/// The names of a `diff --git` line.
pub(super) struct GitNames {
    pub(super) old: String,
    pub(super) new: String,
}

/// The names on the `rename` or `copy` lines of a git header, as they are written there.
#[derive(Clone, Copy, Default)]
pub(super) struct MovedNames<'a> {
    pub(super) from: Option<&'a [u8]>,
    pub(super) to: Option<&'a [u8]>,
}

impl GitNames {
    /// Splits what follows `diff --git `. Bare names may hold spaces, so the split is the one at
    /// which both halves name the same file, or the two files of a rename or copy.
    pub(super) fn parse(text: &[u8], moved: MovedNames<'_>) -> Result<GitNames, &'static str> {
        let spaces: Vec<usize> = memchr::memchr_iter(b' ', text).take(MAX_SPLITS).collect();
        for &space in &spaces {
            let old = unquote_whole(&text[..space]);
            let new = unquote_whole(&text[space + 1..]);
            if spaces.len() == 1 || belong_together(&old, &new, moved) {
                return Ok(GitNames {
                    old: validate(old)?,
                    new: validate(new)?,
                });
            }
        }
        Err("cannot tell the two file names apart")
    }
}

fn belong_together(old: &[u8], new: &[u8], moved: MovedNames<'_>) -> bool {
    match moved.from.zip(moved.to) {
        Some((from, to)) => {
            old.ends_with(&unquote_whole(from)) && new.ends_with(&unquote_whole(to))
        }
        None => without_first_folder(old) == without_first_folder(new),
    }
}

fn without_first_folder(name: &[u8]) -> &[u8] {
    match memchr::memchr(b'/', name) {
        Some(slash) => &name[slash + 1..],
        None => name,
    }
}

fn validate(name: Vec<u8>) -> Result<String, &'static str> {
    if name.len() > MAX_NAME_BYTES {
        return Err("a file name is longer than 4096 bytes");
    }
    String::from_utf8(name).map_err(|_| "a file name is not UTF-8")
}

/// `text` without its quotes if all of it is one quoted name, and otherwise as it is.
fn unquote_whole(text: &[u8]) -> Vec<u8> {
    match unquote(text) {
        Some((name, [])) => name,
        _ => text.to_vec(),
    }
}

/// Reads a name in C quotes, and gives what follows it.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    let mut name = Vec::new();
    loop {
        match *rest.split_off_first()? {
            b'"' => return Some((name, rest)),
            b'\\' => name.push(take_escape(&mut rest)?),
            byte => name.push(byte),
        }
    }
}

/// Takes what follows a backslash, and gives the byte that it stands for.
fn take_escape(text: &mut &[u8]) -> Option<u8> {
    if let [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] = *text {
        *text = rest;
        return Some((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'));
    }
    let letter = text.split_off_first()?;
    let (_, byte) = ESCAPES.iter().find(|(known, _)| known == letter)?;
    Some(*byte)
}

/// Quotes a name if git or GNU patch could misread it bare.
pub(super) fn quote(name: &str) -> String {
    if !name.contains(|c: char| c.is_ascii_control() || " \"\\".contains(c)) {
        return name.to_owned();
    }
    let escaped: String = name.chars().map(escape).collect();
    format!("\"{escaped}\"")
}

fn escape(c: char) -> String {
    match ESCAPES.iter().find(|(_, byte)| char::from(*byte) == c) {
        Some((letter, _)) => format!("\\{}", char::from(*letter)),
        None if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        None => c.to_string(),
    }
}
