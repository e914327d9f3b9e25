//! Reads a section that starts with `diff --git`: its extended header, then hunks or binary data.

use super::blocks::BlockReader;
use super::cursor::{Cursor, malformed_on};
use super::unified;
use crate::base::error::Result;
use crate::base::file::Mode;
use crate::base::text;
use crate::model::patch::names::{GitNames, MovedNames};
use crate::model::patch::object_name::ObjectNames;
use crate::model::patch::section::{Action, Body, Section};

const FIRST_LINE: &str = "diff --git ";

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
    if unified::starts_at(cursor, 0) {
        return unified::read(cursor, section);
    }

    let names =
        GitNames::parse(both_names, moved).map_err(|why| malformed_on(section.line, why))?;
    if section.action != Action::Create {
        section.old_name = Some(names.old);
    }
    if section.action != Action::Delete {
        section.new_name = Some(names.new);
    }

    if cursor.take("GIT binary patch").is_some() {
        let Some(forward) = blocks.read(cursor)? else {
            return Err(cursor.malformed("the binary patch has no data"));
        };
        let backward = blocks.read(cursor)?;
        section.body = Body::Binary { forward, backward };
    } else if cursor.take("Binary files ").is_some() {
        section.body = Body::Withheld;
    } else if section.action == Action::Change && section.new_mode.is_none() {
        let message = "a `diff --git` line is not followed by `---` and `+++` lines";
        return Err(cursor.malformed(message));
    }
    Ok(())
}

/// Reads the lines after `diff --git` into `section`, and gives the names of a rename or copy.
fn read_extended_header<'a>(
    cursor: &mut Cursor<'a>,
    section: &mut Section,
) -> Result<MovedNames<'a>> {
    let mut moved = MovedNames::default();
    while let Some((field, value)) = cursor.peek(0).and_then(parse_field) {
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
