//! The two lines that name the old and the new file in a unified or a context diff.

use super::cursor::malformed_on;
use crate::base::error::Result;
use crate::model::patch::hunk::Hunk;
use crate::model::patch::names::HeaderName;
use crate::model::patch::section::{Action, Body, Section};

/// The text of the two lines, without their marks.
pub(super) struct FileHeader<'a> {
    pub(super) old: &'a [u8],
    pub(super) new: &'a [u8],
}

impl FileHeader<'_> {
    /// Gives `section` its names, its hunks and its action, which depends on both.
    pub(super) fn finish(&self, section: &mut Section, hunks: Vec<Hunk>) -> Result<()> {
        let line = section.line;
        let old = HeaderName::parse(self.old).map_err(|why| malformed_on(line, why))?;
        let new = HeaderName::parse(self.new).map_err(|why| malformed_on(line, why))?;
        if old.name.is_none() && new.name.is_none() {
            let message = "both sides of the header are `/dev/null`";
            return Err(malformed_on(line, message));
        }
        let has_old_lines = hunks.iter().any(|hunk| hunk.old_len() > 0);
        let has_new_lines = hunks.iter().any(|hunk| hunk.new_len() > 0);
        if old.name.is_none() && has_old_lines && section.action != Action::Create {
            let message = "the old side is `/dev/null`, but the hunk expects lines there";
            return Err(malformed_on(line, message));
        }
        // `diff -N` marks an absent file by the date 1970-01-01 instead of by `/dev/null`.
        if old.name.is_none() || (old.is_dated_epoch && !has_old_lines) {
            section.action = Action::Create;
        } else if new.name.is_none() || (new.is_dated_epoch && !has_new_lines) {
            section.action = Action::Delete;
        }
        section.old_name = old.name;
        section.new_name = new.name;
        section.body = Body::Hunks(hunks);
        Ok(())
    }
}
