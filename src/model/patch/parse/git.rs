//! Reads a section that starts with `diff --git`: its extended header, then hunks or binary data.

use super::blocks::BlockReader;
use super::cursor::{Cursor, malformed_on};
use super::unified;
use crate::base::error::Result;
use crate::base::file::Mode;
use crate::base::{path, text};
use crate::model::patch::names::{GitNames, HeaderName, MovedNames};
use crate::model::patch::object_name::ObjectNames;
use crate::model::patch::section::{Action, Body, Section};

const FIRST_LINE: &str = "diff --git ";

const BINARY_PATCH: &str = "GIT binary patch";

/// How git, older git and Mercurial start the line that stands in for binary data.
const WITHHELD: [&str; 3] = ["Binary files ", "Files ", "Binary file "];

/// A kind of line in the extended header.
#[derive(Clone, Copy)]
enum GitField {
    OldMode,
    NewMode,
    NewFileMode,
    DeletedFileMode,
    RenameFrom,
    CopyFrom,
    RenameOrCopyTo,
    Index,
    Similarity,
}

const FIELDS: [(&str, GitField); 11] = [
    ("old mode ", GitField::OldMode),
    ("new mode ", GitField::NewMode),
    ("new file mode ", GitField::NewFileMode),
    ("deleted file mode ", GitField::DeletedFileMode),
    ("rename from ", GitField::RenameFrom),
    ("copy from ", GitField::CopyFrom),
    ("rename to ", GitField::RenameOrCopyTo),
    ("copy to ", GitField::RenameOrCopyTo),
    ("index ", GitField::Index),
    ("similarity index ", GitField::Similarity),
    ("dissimilarity index ", GitField::Similarity),
];

pub(super) fn is_next(cursor: &Cursor<'_>) -> bool {
    cursor.sees(0, FIRST_LINE)
}

pub(super) fn read(
    cursor: &mut Cursor<'_>,
    section: &mut Section,
    blocks: &mut BlockReader<'_>,
) -> Result<()> {
    section.is_git = true;
    let both_names = cursor.take(FIRST_LINE).unwrap_or_default();
    let moved = read_extended_header(cursor, section)?;
    let names = GitNames::parse(both_names, moved);
    let blank_lines = cursor.blank_lines();
    if has_file_header(cursor, section, names.as_ref().ok()) {
        cursor.skip(blank_lines);
        return unified::read(cursor, section);
    }

    let names = names.map_err(|why| malformed_on(section.line, why))?;
    if cursor.sees(blank_lines, BINARY_PATCH) {
        cursor.skip(blank_lines);
    }
    if section.action != Action::Create {
        section.old_name = Some(names.old);
    }
    if section.action != Action::Delete {
        section.new_name = Some(names.new);
    }

    if cursor.take(BINARY_PATCH).is_some() {
        let Some(forward) = blocks.read(cursor)? else {
            return Err(cursor.malformed("the binary patch has no data"));
        };
        let backward = blocks.read(cursor)?;
        section.body = Body::Binary { forward, backward };
    } else if WITHHELD.iter().any(|start| cursor.sees(0, start)) {
        cursor.advance();
        section.body = Body::Withheld;
    } else if !says_what_to_do(section) {
        let message = "a `diff --git` line is not followed by `---` and `+++` lines";
        return Err(cursor.malformed(message));
    }
    Ok(())
}

/// Whether the extended header read so far is a change by itself, with no hunk after it.
fn says_what_to_do(section: &Section) -> bool {
    section.action != Action::Change || section.new_mode.is_some()
}

/// Whether the next lines that are not blank are the `---` and `+++` lines of `section`. In a patch
/// that was joined from several, they may start the diff of another file.
fn has_file_header(cursor: &Cursor<'_>, section: &Section, names: Option<&GitNames>) -> bool {
    let blank_lines = cursor.blank_lines();
    if !unified::starts_at(cursor, blank_lines) {
        return false;
    }
    let Some(names) = names else {
        return blank_lines == 0;
    };
    let old = name_at(cursor, blank_lines);
    let new = name_at(cursor, blank_lines + 1);
    if blank_lines > 0 && says_what_to_do(section) {
        let is_old_right = old.map_or(section.action == Action::Create, |old| old == names.old);
        let is_new_right = new.map_or(section.action == Action::Delete, |new| new == names.new);
        return is_old_right && is_new_right;
    }
    let mut found = old.iter().chain(&new);
    if found.any(|name| path::name(name) == path::name(&names.new)) {
        return true;
    }
    // Someone who edits a patch by hand may leave the `diff --git` line as it was.
    let expects_hunks = match (&section.object_names, section.action) {
        _ if !says_what_to_do(section) => true,
        (Some(object_names), _) => object_names.differ(),
        (None, Action::Create) => old.is_none(),
        (None, Action::Delete) => new.is_none(),
        (None, Action::Change | Action::Rename | Action::Copy) => false,
    };
    blank_lines == 0 && expects_hunks
}

/// The name on the `---` or `+++` line that stands `ahead` lines on; `None` for `/dev/null`.
fn name_at(cursor: &Cursor<'_>, ahead: usize) -> Option<String> {
    let text = text::chomp(cursor.peek(ahead)?).get("--- ".len()..)?;
    HeaderName::parse(text).ok()?.name
}

/// The next line of the extended header. It passes blank lines before it, unless what follows them
/// could be prose after a finished section.
fn next_field<'a>(cursor: &mut Cursor<'a>, section: &Section) -> Option<(GitField, &'a [u8])> {
    let blank_lines = cursor.blank_lines();
    let (field, value) = parse_field(cursor.peek(blank_lines)?)?;
    let is_index = matches!(field, GitField::Index) && ObjectNames::parse(value).is_some();
    if blank_lines > 0 && says_what_to_do(section) && !is_index {
        return None;
    }
    cursor.skip(blank_lines);
    Some((field, value))
}

/// Reads the lines after `diff --git` into `section`, and gives the names of a rename or copy.
fn read_extended_header<'a>(
    cursor: &mut Cursor<'a>,
    section: &mut Section,
) -> Result<MovedNames<'a>> {
    let mut moved = MovedNames::default();
    while let Some((field, value)) = next_field(cursor, section) {
        match field {
            // An old mode has to be valid, but the file does not have to have it.
            GitField::OldMode => {
                parse_mode(cursor, value)?;
            }
            GitField::NewMode => section.new_mode = Some(parse_mode(cursor, value)?),
            GitField::NewFileMode => {
                section.action = Action::Create;
                section.new_mode = Some(parse_mode(cursor, value)?);
            }
            GitField::DeletedFileMode => {
                section.action = Action::Delete;
                parse_mode(cursor, value)?;
            }
            GitField::RenameFrom => {
                section.action = Action::Rename;
                moved.from = Some(value);
            }
            GitField::CopyFrom => {
                section.action = Action::Copy;
                moved.from = Some(value);
            }
            GitField::RenameOrCopyTo => moved.to = Some(value),
            GitField::Index => section.object_names = ObjectNames::parse(value),
            GitField::Similarity => {}
        }
        cursor.advance();
    }
    Ok(moved)
}

fn parse_field(line: &[u8]) -> Option<(GitField, &[u8])> {
    let line = text::chomp(line);
    FIELDS
        .iter()
        .find_map(|(key, field)| Some((*field, line.strip_prefix(key.as_bytes())?)))
}

fn parse_mode(cursor: &Cursor<'_>, digits: &[u8]) -> Result<Mode> {
    u32::from_str_radix(String::from_utf8_lossy(digits).trim(), 8)
        .ok()
        .and_then(Mode::from_octal)
        .ok_or_else(|| cursor.malformed("this mode is not that of a file or a symlink"))
}
