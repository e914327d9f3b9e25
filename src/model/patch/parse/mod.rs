//! Reads unified, context and git diffs out of whatever prose and mail surround them.
//!
//! It is as lenient as GNU patch about what editors do to a patch, but where GNU patch would
//! silently drop a changed line, it refuses.

mod blocks;
mod context;
mod cursor;
mod damage;
mod file_header;
mod git;
mod prose;
mod unified;

use self::blocks::BlockReader;
use self::cursor::Cursor;
use self::prose::ProseReader;
use super::omission::Omission;
use super::section::{LineEnds, Section};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;

/// What a patch holds, and what it only mentions.
pub(super) struct Contents {
    /// Never empty.
    pub(super) sections: Vec<Section>,
    pub(super) omissions: Vec<Omission>,
}

pub(super) fn contents(text: &[u8], limits: &Limits) -> Result<Contents> {
    read_contents(&mut Cursor::new(text), limits)
        .map_err(|error| damage::diagnose(text).unwrap_or(error))
}

#[derive(Clone, Copy)]
enum DiffFormat {
    Git,
    Unified,
    Context,
}

impl DiffFormat {
    /// The format of the section that starts on the next line, if one does.
    fn detect(cursor: &Cursor<'_>) -> Option<DiffFormat> {
        if git::is_next(cursor) {
            Some(DiffFormat::Git)
        } else if unified::starts_at(cursor, 0) {
            Some(DiffFormat::Unified)
        } else if context::is_next(cursor) {
            Some(DiffFormat::Context)
        } else {
            None
        }
    }
}

fn read_contents(cursor: &mut Cursor<'_>, limits: &Limits) -> Result<Contents> {
    let mut sections = Vec::new();
    let mut blocks = BlockReader::new(limits);
    let mut prose = ProseReader::default();
    let mut starts_commit = true;
    // A line such as `diff -ru old new` belongs to the section right after it.
    let mut command_offset = None;
    while let Some(line) = cursor.peek(0) {
        let Some(format) = DiffFormat::detect(cursor) else {
            prose.read(cursor)?;
            starts_commit |= line.starts_with(b"From ");
            command_offset = line.starts_with(b"diff -").then_some(cursor.offset());
            cursor.advance();
            continue;
        };
        let start = command_offset.take().unwrap_or(cursor.offset());
        let mut section = read_section(cursor, format, &mut blocks)?;
        section.span = start..cursor.offset();
        section.starts_commit = starts_commit;
        prose.pass(&section, line);
        sections.push(section);
        starts_commit = false;
    }
    if sections.is_empty() {
        return Err(Error::invalid(
            "this file contains no diff",
            "a patch needs `--- old`, `+++ new` and `@@` lines; if this file is not a patch, \
             move it or list it under `ignore`",
        ));
    }
    Ok(Contents {
        sections,
        omissions: prose.finish(),
    })
}

fn read_section(
    cursor: &mut Cursor<'_>,
    format: DiffFormat,
    blocks: &mut BlockReader<'_>,
) -> Result<Section> {
    let mut section = Section {
        line: cursor.line_number(),
        ..Section::default()
    };
    if cursor.peek(0).is_some_and(|line| line.ends_with(b"\r\n")) {
        section.line_ends = LineEnds::Crlf;
    }
    match format {
        DiffFormat::Git => git::read(cursor, &mut section, blocks)?,
        DiffFormat::Unified => unified::read(cursor, &mut section)?,
        DiffFormat::Context => context::read(cursor, &mut section)?,
    }
    Ok(section)
}

/// A line number or a count of lines. It is held to 32 bits, so that sums cannot overflow.
fn parse_number(text: &str) -> Option<usize> {
    text.parse::<u32>().ok().map(|number| number as usize)
}
