//! Reads unified and git diffs out of whatever prose and mail surround them.
//!
//! It is as lenient as GNU patch about what editors do to a patch, but where GNU patch would silently
//! drop a changed line, it refuses.

use super::{Action, Body, Hunk, Op, Patch, Section, binary, context, names};
use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::{Limit, Limits};
use crate::base::text::{self, BOM, Encoding};
use crate::base::wording;

fn remake() -> Hint {
    hint!(
        "mend the patch, or make the edit in the vendored files and record it with {}",
        Run::PatchNew
    )
}

/// The lines of a patch, and how far they have been read.
pub(super) struct Cursor<'a> {
    lines: Vec<&'a [u8]>,
    /// The index of the next line, which is also the number of the last one read.
    pub(super) at: usize,
    offset: usize,
    /// How many bytes the binary blocks read so far stand for.
    pub(super) inflated: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines.get(self.at + ahead).copied()
    }

    pub(super) fn sees(&self, ahead: usize, start: &str) -> bool {
        self.peek(ahead)
            .is_some_and(|line| line.starts_with(start.as_bytes()))
    }

    pub(super) fn next(&mut self) -> Option<&'a [u8]> {
        let line = self.peek(0)?;
        (self.at, self.offset) = (self.at + 1, self.offset + line.len());
        Some(line)
    }

    /// Takes the next line if it starts with `start`, and gives the rest of it.
    pub(super) fn take(&mut self, start: &str) -> Option<&'a [u8]> {
        self.sees(0, start)
            .then(|| self.next())?
            .map(|line| &text::chomp(line)[start.len()..])
    }

    /// An error on the next line.
    pub(super) fn malformed(&self, message: impl Into<String>) -> Error {
        Error::invalid(message, remake()).on_line((self.at + 1).min(self.lines.len()).max(1))
    }

    fn sees_names(&self, ahead: usize) -> bool {
        self.sees(ahead, "--- ") && self.sees(ahead + 1, "+++ ")
    }

    /// Adds a line to a hunk, minding a "\ No newline at end of file" after it.
    pub(super) fn push_line(
        &mut self,
        lines: &mut Vec<(Op, Vec<u8>)>,
        op: Op,
        content: &[u8],
        was_crlf: bool,
    ) {
        let mut content = match content.strip_suffix(b"\r\n") {
            Some(bare) if was_crlf => [bare, b"\n"].concat(),
            _ => content.to_vec(),
        };
        if self.take("\\").is_some() {
            content.pop_if(|last| *last == b'\n');
        } else if op != Op::Keep && !content.ends_with(b"\n") {
            // The patch lost its own last newline. A context line is left to fuzz, as in GNU patch.
            content.push(b'\n');
        }
        lines.push((op, content));
    }
}

impl Patch {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Patch> {
        limits.check(Limit::Patch, bytes.len() as u64, "the patch")?;
        let text = match Encoding::of(bytes) {
            Encoding::Utf16 { .. } => text::decode(bytes)?.into_bytes(),
            _ => bytes.strip_prefix(BOM).unwrap_or(bytes).to_vec(),
        };
        let mut cursor = Cursor {
            lines: text::lines(&text),
            at: 0,
            offset: 0,
            inflated: 0,
        };
        let sections = read_sections(&mut cursor, limits)
            .map_err(|error| blame_damage(&text).unwrap_or(error))?;
        Ok(Patch { text, sections })
    }
}

fn read_sections(cursor: &mut Cursor<'_>, limits: &Limits) -> Result<Vec<Section>> {
    let (mut sections, mut starts_commit, mut command_line) = (Vec::new(), true, None);
    while let Some(line) = cursor.peek(0) {
        let start = command_line.unwrap_or(cursor.offset);
        let mut section = Section {
            line: cursor.at + 1,
            was_crlf: line.ends_with(b"\r\n"),
            starts_commit,
            ..Section::default()
        };
        if cursor.sees(0, "diff --git ") {
            read_git(cursor, &mut section, limits)?;
        } else if cursor.sees_names(0) {
            read_unified(cursor, &mut section)?;
        } else if cursor.sees(0, "*** ") && cursor.sees(1, "--- ") && cursor.sees(2, "********") {
            context::read(cursor, &mut section)?;
        } else {
            check_prose(cursor, !sections.is_empty())?;
            starts_commit |= line.starts_with(b"From ");
            command_line = line.starts_with(b"diff -").then_some(cursor.offset);
            cursor.next();
            continue;
        }
        (section.span, starts_commit, command_line) = (start..cursor.offset, false, None);
        sections.push(section);
    }
    if sections.is_empty() {
        let hint = "a patch needs `--- old`, `+++ new` and `@@` lines; if this file is no patch, move it or list it under `ignore`";
        return Err(Error::invalid("this file holds no diff", hint));
    }
    Ok(sections)
}

/// Refuses text between files that shows part of the patch would be lost or misread.
fn check_prose(cursor: &Cursor<'_>, after_a_file: bool) -> Result<()> {
    let line = cursor.peek(0).unwrap_or_default();
    if parse_ranges(line).is_some() {
        return Err(cursor.malformed("this hunk has no `---` and `+++` lines before it"));
    }
    if after_a_file && parse_ranges(line.trim_ascii_start()).is_some() {
        return Err(cursor.malformed("this hunk is indented, so it would be skipped"));
    }
    if line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ") {
        return Err(cursor.malformed("conflict markers"));
    }
    if encoded_mail(line) {
        return Err(cursor.malformed("an encoded mail"));
    }
    Ok(())
}

fn encoded_mail(line: &[u8]) -> bool {
    let encoded = [
        "Content-Transfer-Encoding: quoted-printable",
        "Content-Transfer-Encoding: base64",
    ];
    encoded
        .iter()
        .any(|header| text::chomp(line).eq_ignore_ascii_case(header.as_bytes()))
}

/// A better error for a patch that a merge, a mail client or an editor damaged.
fn blame_damage(text: &[u8]) -> Option<Error> {
    if let Some(error) = crate::base::yaml::conflict_in(&String::from_utf8_lossy(text)) {
        return Some(error);
    }
    if !text.contains(&b'\n') && text.contains(&b'\r') {
        return Some(Error::invalid(
            "the lines end in a bare CR",
            "save the patch with LF line ends",
        ));
    }
    let paste = "save the original patch as a file instead of pasting it";
    text::lines(text)
        .into_iter()
        .zip(1..)
        .find_map(|(line, number)| {
            let unquoted = &line[line
                .iter()
                .take_while(|byte| b" \t>".contains(byte))
                .count()..];
            let (message, hint) = match line {
                _ if encoded_mail(line) => (
                    "a mail client encoded this patch",
                    "decode it first: `git mailinfo message patch < MAIL`",
                ),
                [0xc2, 0xa0, ..] => (
                    "this line starts with a no-break space, as mail clients and web pages write",
                    paste,
                ),
                [b' ' | b'\t' | b'>', ..] if unquoted.starts_with(b"+++ ") => {
                    ("the diff is indented or quoted", paste)
                }
                _ => return None,
            };
            Some(Error::invalid(message, hint).on_line(number))
        })
}

fn read_git(cursor: &mut Cursor<'_>, section: &mut Section, limits: &Limits) -> Result<()> {
    section.is_git = true;
    let both = cursor.take("diff --git ").unwrap_or_default();
    let (mut from, mut to) = (None, None);
    while let Some(line) = cursor.peek(0) {
        let value = |key: &str| text::chomp(line).strip_prefix(key.as_bytes());
        let mode = |digits: &[u8]| {
            let mode = std::str::from_utf8(digits)
                .ok()
                .and_then(|digits| u32::from_str_radix(digits.trim(), 8).ok());
            mode.and_then(Mode::from_octal)
                .map(Some)
                .ok_or_else(|| cursor.malformed("this mode is not that of a file or a symlink"))
        };
        if let Some(digits) = value("old mode ") {
            section.old_mode = mode(digits)?;
        } else if let Some(digits) = value("new mode ") {
            section.new_mode = mode(digits)?;
        } else if let Some(digits) = value("new file mode ") {
            (section.action, section.new_mode) = (Action::Create, mode(digits)?);
        } else if let Some(digits) = value("deleted file mode ") {
            (section.action, section.old_mode) = (Action::Delete, mode(digits)?);
        } else if let Some(name) = value("rename from ") {
            (section.action, from) = (Action::Rename, Some(name));
        } else if let Some(name) = value("copy from ") {
            (section.action, from) = (Action::Copy, Some(name));
        } else if let Some(name) = value("rename to ").or(value("copy to ")) {
            to = Some(name);
        } else if let Some(rest) = value("index ") {
            let rest = String::from_utf8_lossy(rest);
            let hashes = rest
                .split(' ')
                .next()
                .and_then(|hashes| hashes.split_once(".."));
            section.hashes = hashes.map(|(old, new)| (old.to_owned(), new.to_owned()));
        } else if value("similarity index ")
            .or(value("dissimilarity index "))
            .is_none()
        {
            break;
        }
        cursor.next();
    }
    if cursor.sees_names(0) {
        return read_unified(cursor, section);
    }
    let (old, new) = names::of_git_line(both, from.zip(to))
        .map_err(|why| cursor.malformed(why).on_line(section.line))?;
    section.old_name = Some(old).filter(|_| section.action != Action::Create);
    section.new_name = Some(new).filter(|_| section.action != Action::Delete);
    if cursor.take("GIT binary patch").is_some() {
        let forward = binary::read(cursor, limits)?
            .ok_or_else(|| cursor.malformed("the binary patch has no data"))?;
        section.body = Body::Binary {
            forward,
            backward: binary::read(cursor, limits)?,
        };
    } else if cursor.take("Binary files ").is_some() {
        section.body = Body::Withheld;
    } else if section.action == Action::Change && section.new_mode.is_none() {
        return Err(
            cursor.malformed("a `diff --git` line is not followed by `---` and `+++` lines")
        );
    }
    Ok(())
}

fn read_unified(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<()> {
    let (old, new) = (
        cursor.take("--- ").unwrap_or_default(),
        cursor.take("+++ ").unwrap_or_default(),
    );
    let mut hunks = Vec::new();
    while cursor.sees(0, "@@") || hunks.is_empty() {
        hunks.push(read_hunk(cursor, section)?);
        skip_surplus(cursor)?;
    }
    finish(section, old, new, hunks).map_err(|why| cursor.malformed(why).on_line(section.line))
}

/// Fills in the names and the action, which depends on the hunks too.
pub(super) fn finish(
    section: &mut Section,
    old: &[u8],
    new: &[u8],
    hunks: Vec<Hunk>,
) -> Result<(), String> {
    let (old, new) = (names::of_header(old)?, names::of_header(new)?);
    // `diff -N` marks an absent file by the date 1970-01-01 instead of by `/dev/null`.
    let is_empty = |other: Op| hunks.iter().all(|hunk| hunk.side(other).is_empty());
    if old.name.is_none()
        && !is_empty(Op::Add)
        && new.name.is_some()
        && section.action != Action::Create
    {
        return Err("the old side is `/dev/null`, but the hunk expects lines there".into());
    } else if old.name.is_none() || old.at_epoch && is_empty(Op::Add) {
        section.action = Action::Create;
    } else if new.name.is_none() || new.at_epoch && is_empty(Op::Remove) {
        section.action = Action::Delete;
    }
    (section.old_name, section.new_name, section.body) = (old.name, new.name, Body::Hunks(hunks));
    section
        .names()
        .next()
        .map(drop)
        .ok_or_else(|| "both sides of the header are `/dev/null`".into())
}

/// The start and length of each side in `@@ -1,2 +3,4 @@`.
fn parse_ranges(line: &[u8]) -> Option<[(usize, usize); 2]> {
    let mut words = line
        .strip_prefix(b"@@ -")?
        .split(|byte| b" @\r\n".contains(byte));
    let range = |word: &[u8]| {
        let word = std::str::from_utf8(word).ok()?;
        let (start, length) = word.split_once(',').unwrap_or((word, "1"));
        Some((
            start.parse::<u32>().ok()? as usize,
            length.parse::<u32>().ok()? as usize,
        ))
    };
    Some([
        range(words.next()?)?,
        range(words.next()?.strip_prefix(b"+")?)?,
    ])
}

fn read_hunk(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<Hunk> {
    let ranges = cursor.peek(0).and_then(parse_ranges);
    let [(old_start, mut old), (new_start, mut new)] =
        ranges.ok_or_else(|| cursor.malformed("expected a line like `@@ -1,3 +1,4 @@`"))?;
    cursor.next();
    let first = |start: usize, length: usize| (start + usize::from(length == 0)).max(1);
    let mut hunk = Hunk {
        line: cursor.at,
        old_first: first(old_start, old),
        new_first: first(new_start, new),
        lines: Vec::new(),
    };
    let miscounted = |cursor: &Cursor<'_>, how: &str| {
        cursor.malformed(format!(
            "{how} the counts in the `@@` on line {}",
            hunk.line
        ))
    };
    while old + new > 0 {
        let line = cursor.peek(0);
        section.ragged |= line.is_none_or(|line| !line.ends_with(b"\n"));
        let (op, content): (Op, &[u8]) = match line {
            // Editors trim blank lines off the end of a file; GNU patch puts up to three back.
            None if old == new && new <= 3 => (Op::Keep, b"\n"),
            None => return Err(miscounted(cursor, "the patch ends before it meets")),
            Some([b' ', rest @ ..]) => (Op::Keep, rest),
            Some([b'-', rest @ ..]) => (Op::Remove, rest),
            Some([b'+', rest @ ..]) => (Op::Add, rest),
            // They also trim the space before an empty line or a tab.
            Some(line @ ([b'\n'] | [b'\r', b'\n'] | [b'\t', ..])) => (Op::Keep, line),
            Some(line) => {
                let cause = format!(
                    "{} starts with none of ` `, `+` and `-`; was a long line wrapped?",
                    wording::quote_line(line)
                );
                return Err(miscounted(cursor, "the hunk ends before it meets").with_cause(cause));
            }
        };
        let left = old
            .checked_sub(usize::from(op != Op::Add))
            .zip(new.checked_sub(usize::from(op != Op::Remove)));
        (old, new) = left.ok_or_else(|| miscounted(cursor, "this line does not fit"))?;
        cursor.next();
        cursor.push_line(&mut hunk.lines, op, content, section.was_crlf);
    }
    if hunk.lines.iter().all(|(op, _)| *op == Op::Keep) {
        return Err(cursor
            .malformed("this hunk changes nothing")
            .on_line(hunk.line));
    }
    Ok(hunk)
}

/// Passes context that a hunk's counts left out, and refuses changes that they left out.
fn skip_surplus(cursor: &mut Cursor<'_>) -> Result<()> {
    let (mut ahead, mut after_blank) = (0, false);
    while let Some(line) = cursor.peek(ahead).map(text::chomp) {
        match line {
            [] => after_blank = true,
            [b' ', ..] => {}
            // A mail's signature, a separator, the next file, or a list in prose.
            b"--" | b"-- " => break,
            [b'-', b'-', b'-', rest @ ..]
                if rest.iter().all(|byte| b"- ".contains(byte)) || cursor.sees_names(ahead) =>
            {
                break;
            }
            [b'-' | b'+', b' ', word, ..] if after_blank && *word != b' ' => break,
            [b'-' | b'+', ..] => {
                let hint = "correct the counts in the `@@` line before it (`recountdiff` can), so that the line is not dropped";
                return Err(
                    Error::invalid("this change lies past the end of its hunk", hint)
                        .on_line(cursor.at + ahead + 1),
                );
            }
            [b'@', b'@', ..] => {
                (0..ahead).for_each(|_| _ = cursor.next());
                break;
            }
            _ => break,
        }
        ahead += 1;
    }
    Ok(())
}
