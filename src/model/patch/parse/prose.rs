//! Reads the text between a patch's files, for changes that it mentions and does not hold.
//!
//! GNU patch skips all such text. Here, what would lose a hunk is refused, and what only tells of
//! a change is an [`Omission`].

use super::cursor::Cursor;
use super::{damage, unified};
use crate::base::error::Result;
use crate::base::text;
use crate::model::patch::omission::{Omission, OmissionKind};
use crate::model::patch::section::Section;

/// How the lines start that belong to the header of a file's diff.
const HEADER_STARTS: [&[u8]; 6] = [b"--- ", b"+++ ", b"diff -", b"Index: ", b"index ", b"===="];

/// The lines by which diff, git, Mercurial, Subversion and Bazaar tell of a change that they leave
/// out.
const NOTICES: [Notice; 13] = [
    Notice::new("Only in ", ": ", "", OmissionKind::OneSided),
    Notice::new("Binary files ", "", "differ", OmissionKind::Content),
    Notice::new("Binary file ", "", " has changed", OmissionKind::Content),
    Notice::new("Files ", " and ", " differ", OmissionKind::Content),
    Notice::new("Cannot display: ", "", "", OmissionKind::Content),
    Notice::new("GIT binary patch", "", "", OmissionKind::Content),
    Notice::new("* Unmerged path ", "", "", OmissionKind::Content),
    Notice::new("Symbolic links ", " and ", " differ", OmissionKind::Other),
    Notice::new("File ", " while file ", "", OmissionKind::Other),
    Notice::new("Property changes on: ", "", "", OmissionKind::Other),
    Notice::new("=== renamed ", " => ", "", OmissionKind::Other),
    Notice::new("Submodule ", "..", "", OmissionKind::Submodule),
    Notice::new(
        "Submodule ",
        " contains ",
        " content",
        OmissionKind::Submodule,
    ),
];

struct Notice {
    start: &'static str,
    middle: &'static str,
    end: &'static str,
    kind: OmissionKind,
}

impl Notice {
    const fn new(
        start: &'static str,
        middle: &'static str,
        end: &'static str,
        kind: OmissionKind,
    ) -> Notice {
        Notice {
            start,
            middle,
            end,
            kind,
        }
    }

    fn matches(&self, line: &str) -> bool {
        line.strip_prefix(self.start)
            .and_then(|rest| rest.strip_suffix(self.end))
            .is_some_and(|rest| rest.contains(self.middle))
    }
}

/// Reads all the prose of one patch, a line at a time.
#[derive(Default)]
pub(super) struct ProseReader {
    omissions: Vec<Omission>,
    /// Within a commit's message, how many omissions came before it.
    message_start: Option<usize>,
    /// The last line that was not blank is prose, and no part of a file's header.
    follows_prose: bool,
    follows_a_section: bool,
}

impl ProseReader {
    /// Reads the next line, which starts no section, without passing it.
    pub(super) fn read(&mut self, cursor: &Cursor<'_>) -> Result<()> {
        let line = text::chomp(cursor.peek(0).unwrap_or_default());
        refuse_damage(cursor, line)?;
        if unified::is_hunk_header(line.trim_ascii_start()) {
            self.read_stray_hunk(cursor, line)?;
        } else if let Some(kind) = omission_at(cursor, line) {
            self.omit(cursor, line, kind);
        } else if starts_message(line) {
            self.message_start = Some(self.omissions.len());
        } else if line == b"---"
            && let Some(start) = self.message_start.take()
        {
            // This line ends a mail's message, so all before it was the author's own words.
            self.omissions.truncate(start);
        }
        if !line.trim_ascii().is_empty() {
            self.follows_prose = !HEADER_STARTS.iter().any(|start| line.starts_with(start));
        }
        Ok(())
    }

    /// A hunk with no file is a quotation if it stands in a message, and otherwise a lost change.
    fn read_stray_hunk(&mut self, cursor: &Cursor<'_>, line: &[u8]) -> Result<()> {
        let is_in_message = self.message_start.is_some();
        if !unified::is_hunk_header(line) {
            if self.follows_a_section && !is_in_message {
                return Err(cursor.malformed("this hunk is indented, so it would be skipped"));
            }
            return Ok(());
        }
        if !self.follows_prose || (self.follows_a_section && !is_in_message) {
            return Err(cursor.malformed("this hunk has no `---` and `+++` lines before it"));
        }
        if !is_in_message {
            self.omit(cursor, line, OmissionKind::StrayHunk);
        }
        Ok(())
    }

    fn omit(&mut self, cursor: &Cursor<'_>, line: &[u8], kind: OmissionKind) {
        let omission = Omission::new(cursor.line_number(), line, kind);
        self.omissions.push(omission);
    }

    /// Takes note of the section that comes after the prose read so far. `first_line` is its own.
    pub(super) fn pass(&mut self, section: &Section, first_line: &[u8]) {
        if section.is_git && !self.follows_a_section {
            // Git never writes "Only in", and a description may well start a line with it.
            self.omissions.retain(|omission| !omission.may_be_prose);
        }
        if section.lacks_its_hunks() {
            let omission = Omission::new(section.line, first_line, OmissionKind::Hunks);
            self.omissions.push(omission);
        }
        self.message_start = None;
        self.follows_prose = false;
        self.follows_a_section = true;
    }

    pub(super) fn finish(self) -> Vec<Omission> {
        self.omissions
    }
}

fn refuse_damage(cursor: &Cursor<'_>, line: &[u8]) -> Result<()> {
    if line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ") {
        return Err(cursor.malformed("conflict markers"));
    }
    if damage::declares_encoded_mail(line) {
        return Err(cursor.malformed("an encoded mail"));
    }
    Ok(())
}

/// Whether `line` comes right before a commit's message, in a mail or in `git log`.
fn starts_message(line: &[u8]) -> bool {
    const SHORTEST_COMMIT: usize = 7;
    let names_a_commit = line
        .strip_prefix(b"commit ")
        .and_then(|rest| rest.get(..SHORTEST_COMMIT))
        .is_some_and(|name| name.iter().all(u8::is_ascii_hexdigit));
    names_a_commit || line.starts_with(b"Subject: ")
}

/// The kind of change of which `line`, the next one, tells.
fn omission_at(cursor: &Cursor<'_>, line: &[u8]) -> Option<OmissionKind> {
    if line.starts_with(b"diff --cc ") || line.starts_with(b"diff --combined ") {
        return Some(OmissionKind::Combined);
    }
    if is_normal_hunk_header(line) && (cursor.sees(1, "<") || cursor.sees(1, ">")) {
        return Some(OmissionKind::NormalDiff);
    }
    if is_empty_subversion_entry(cursor) {
        return Some(OmissionKind::Other);
    }
    let line = String::from_utf8_lossy(line);
    let notice = NOTICES.iter().find(|notice| notice.matches(&line))?;
    Some(notice.kind)
}

/// Whether `line` is like `3c3` or `5,7d4`, as `diff` starts a hunk when it is given no format.
fn is_normal_hunk_header(line: &[u8]) -> bool {
    let is_range = |range: &[u8]| {
        range.first().is_some_and(u8::is_ascii_digit)
            && range
                .iter()
                .all(|byte| byte.is_ascii_digit() || *byte == b',')
    };
    match line.iter().position(|byte| b"acd".contains(byte)) {
        Some(letter) => is_range(&line[..letter]) && is_range(&line[letter + 1..]),
        None => false,
    }
}

/// Whether an `Index:` line and its rule have nothing under them, as Subversion writes for a file
/// that is empty, copied or deleted.
fn is_empty_subversion_entry(cursor: &Cursor<'_>) -> bool {
    let ends_there = cursor.peek(2).is_none() || cursor.sees(2, "Index: ");
    cursor.sees(0, "Index: ") && cursor.sees(1, "====") && ends_there
}
