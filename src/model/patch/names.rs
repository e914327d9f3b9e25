//! File names in patch headers: quoting, timestamps, and the two names on a `diff --git` line.

pub(super) struct Named {
    /// `None` for `/dev/null`.
    pub(super) name: Option<String>,
    pub(super) at_epoch: bool,
}

const ESCAPES: [(u8, u8); 9] = [
    (b'a', 7),
    (b'b', 8),
    (b't', 9),
    (b'n', 10),
    (b'v', 11),
    (b'f', 12),
    (b'r', 13),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

fn utf8(name: Vec<u8>) -> Result<String, String> {
    if name.len() > 4096 {
        return Err("a file name is longer than 4096 bytes".into());
    }
    String::from_utf8(name).map_err(|_| "a file name is not UTF-8".into())
}

/// Reads a name in C quotes, and gives what follows it.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (mut name, mut rest) = (Vec::new(), text.strip_prefix(b"\"")?);
    loop {
        let (byte, length) = match *rest {
            [b'"', ..] => return Some((name, &rest[1..])),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', letter, ..] => (ESCAPES.iter().find(|escape| escape.0 == letter)?.1, 2),
            _ => (*rest.first()?, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}

/// Quotes a name if git or GNU patch could misread it bare.
pub(super) fn quote(name: &str) -> String {
    if !name
        .chars()
        .any(|c| c.is_ascii_control() || " \"\\".contains(c))
    {
        return name.to_owned();
    }
    let escape = |c: char| match ESCAPES.iter().find(|escape| char::from(escape.1) == c) {
        Some((letter, _)) => format!("\\{}", char::from(*letter)),
        None if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        None => c.to_string(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

/// Reads what follows `--- `, `+++ ` or `*** `.
pub(super) fn of_header(text: &[u8]) -> Result<Named, String> {
    let text = text.trim_ascii_start();
    let (name, stamp) = unquote(text).unwrap_or_else(|| {
        // Where the tab before a timestamp became spaces, the timestamp itself marks the end.
        let starts_stamp = |rest: &[u8]| match rest {
            [b' ', b'(', ..] => rest.ends_with(b")"),
            [b' ', a, b, c, d, b'-', _, _, b'-', _, _, b' ', ..]
                if [a, b, c, d].iter().all(|digit| digit.is_ascii_digit()) =>
            {
                true
            }
            _ => [
                " Mon ", " Tue ", " Wed ", " Thu ", " Fri ", " Sat ", " Sun ",
            ]
            .iter()
            .any(|day| rest.starts_with(day.as_bytes())),
        };
        let end = memchr::memchr(b'\t', text)
            .or_else(|| (0..text.len()).find(|&at| starts_stamp(&text[at..])));
        let (name, stamp) = text.split_at(end.unwrap_or(text.len()));
        (name.trim_ascii_end().to_vec(), stamp)
    });
    let stamp = String::from_utf8_lossy(stamp.trim_ascii());
    let at_epoch = [
        ("1970-01-01", ""),
        ("1969-12-31", ""),
        ("Thu Jan  1", "1970"),
        ("Wed Dec 31", "1969"),
    ]
    .iter()
    .any(|(start, end)| stamp.starts_with(start) && stamp.ends_with(end));
    Ok(Named {
        name: Some(utf8(name)?).filter(|name| name != "/dev/null"),
        at_epoch,
    })
}

/// Splits what follows `diff --git `. Bare names may hold spaces, so the split is the one at which both
/// halves name the same file, or the two files of a rename or copy.
pub(super) fn of_git_line(
    both: &[u8],
    moved: Option<(&[u8], &[u8])>,
) -> Result<(String, String), String> {
    let read = |name: &[u8]| {
        unquote(name)
            .filter(|(_, rest)| rest.is_empty())
            .map_or_else(|| name.to_vec(), |(name, _)| name)
    };
    let unprefixed = |name: &[u8]| {
        name.splitn(2, |byte| *byte == b'/')
            .last()
            .unwrap_or_default()
            .to_vec()
    };
    let splits: Vec<_> = memchr::memchr_iter(b' ', both)
        .take(256)
        .map(|at| (read(&both[..at]), read(&both[at + 1..])))
        .collect();
    let fits = |(old, new): &&(Vec<u8>, Vec<u8>)| match moved {
        Some((from, to)) => old.ends_with(&read(from)) && new.ends_with(&read(to)),
        None => unprefixed(old) == unprefixed(new),
    };
    let (old, new) = splits
        .iter()
        .find(fits)
        .or(splits.first().filter(|_| splits.len() == 1))
        .ok_or("cannot tell the two file names apart")?;
    Ok((utf8(old.clone())?, utf8(new.clone())?))
}
