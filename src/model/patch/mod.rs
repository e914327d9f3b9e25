//! The patch engine: reads patches, places them as GNU patch does, undoes them, and writes them.
//!
//! All of it is pure: trees in, trees out. Reading and placing are our own code because the
//! vendored bytes depend on making GNU patch's choices. diffy, for one, reads no context diffs and
//! has no fuzz. [`binary`] and [`mod@write`] say why they do not use it either.
//!
//! A [`Patch`] is a list of sections, one for each file. [`parse`] reads them, [`strip`] works out
//! which files they mean, and [`mod@apply`] has [`change`] and [`place`] edit those files.

mod apply;
mod binary;
mod change;
mod file_lines;
mod header;
mod hunk;
mod mismatch;
mod names;
pub(crate) mod object_name;
mod omission;
mod parse;
mod place;
mod rewrite;
mod section;
mod strip;
mod undo;
mod write;

pub(crate) use self::apply::{Applied, AppliedSection, apply, require_not_for, trial};
pub(crate) use self::header::About;
use self::hunk::{HunkLine, Op};
use self::omission::Omission;
pub(crate) use self::rewrite::rewrite;
use self::section::Section;
pub(crate) use self::strip::{Dest, Elsewhere, Scope, guess_files};
pub(crate) use self::undo::{AppliedPatch, Undone, undo};
pub(crate) use self::write::{Style, diff, diff_file, excerpt};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::limits::{Limit, Limits};
use crate::base::text::{self, BOM, Encoding};

/// A parsed patch file.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    /// The file, as UTF-8 if it was UTF-16, and without a byte order mark.
    text: Vec<u8>,
    /// Never empty.
    sections: Vec<Section>,
    omissions: Vec<Omission>,
}

/// How many lines a patch adds and removes.
pub(crate) struct LineCounts {
    pub(crate) added: usize,
    pub(crate) removed: usize,
}

impl Patch {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Patch> {
        limits.check(Limit::Patch, bytes.len() as u64, "the patch")?;
        let text = match Encoding::of(bytes) {
            Encoding::Utf16 { .. } => text::decode(bytes)?.into_bytes(),
            _ => bytes.strip_prefix(BOM).unwrap_or(bytes).to_vec(),
        };
        let parse::Contents {
            sections,
            omissions,
        } = parse::contents(&text, limits)?;
        Ok(Patch {
            text,
            sections,
            omissions,
        })
    }

    /// A warning for each change that it mentions and does not hold.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Finding> {
        self.omissions.iter().map(Omission::warning)
    }

    /// The text before the first file.
    pub(crate) fn header(&self) -> &[u8] {
        match self.sections.first() {
            Some(section) => &self.text[..section.span.start],
            None => &self.text,
        }
    }

    /// The text for each file.
    pub(crate) fn section_texts(&self) -> impl Iterator<Item = &[u8]> {
        let sections = self.sections.iter();
        sections.map(|section| &self.text[section.span.clone()])
    }

    /// What the header says about the patch.
    pub(crate) fn about(&self) -> About {
        About::parse(&String::from_utf8_lossy(self.header()))
    }

    pub(crate) fn line_counts(&self) -> LineCounts {
        let added = self.hunk_lines().filter(|line| line.op == Op::Add);
        let removed = self.hunk_lines().filter(|line| line.op == Op::Remove);
        LineCounts {
            added: added.count(),
            removed: removed.count(),
        }
    }

    /// Whether turning CRLF into LF would change what it does.
    pub(crate) fn needs_its_crlf(&self) -> bool {
        self.hunk_lines().any(|line| line.text.ends_with(b"\r\n"))
    }

    fn hunk_lines(&self) -> impl Iterator<Item = &HunkLine> {
        self.sections
            .iter()
            .flat_map(Section::hunks)
            .flat_map(|hunk| &hunk.lines)
    }
}

#[cfg(test)]
mod tests;
