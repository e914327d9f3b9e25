//! The patch engine: reads patches, places them as GNU patch does, undoes them, and writes them.
//!
//! All of it is pure: trees in, trees out. It is our own because no crate places hunks as GNU patch
//! does, and the tracked bytes depend on that.

mod apply;
mod binary;
mod context;
mod header;
mod names;
mod parse;
mod place;
mod rewrite;
mod strip;
mod undo;
mod write;

use std::ops::Range;

pub(crate) use self::apply::{Applied, Step, apply};
pub(crate) use self::header::About;
pub(crate) use self::rewrite::rewrite;
pub(crate) use self::strip::{Dest, Scope};
pub(crate) use self::undo::{Undone, undo};
pub(crate) use self::write::{Style, excerpt};
use crate::base::error::Result;
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

/// A parsed patch file.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    /// The file, as UTF-8 if it was UTF-16, and without a byte order mark.
    text: Vec<u8>,
    sections: Vec<Section>,
}

/// What a patch does to one file.
#[derive(Clone, Debug, Default)]
struct Section {
    /// Where it stands in the patch's text.
    span: Range<usize>,
    line: usize,
    /// The names in the header, unstripped; `None` for `/dev/null`.
    old_name: Option<String>,
    new_name: Option<String>,
    action: Action,
    is_git: bool,
    old_mode: Option<Mode>,
    new_mode: Option<Mode>,
    /// The git object names of the `index` line, old then new, perhaps abbreviated.
    hashes: Option<(String, String)>,
    body: Body,
    /// The header had CRLF line ends, so a CR was dropped from every line, as GNU patch does.
    was_crlf: bool,
    /// The text ended before the last hunk did.
    ragged: bool,
    /// A new mail starts before it, so it sees what earlier sections did to a rename's source.
    starts_commit: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Action {
    #[default]
    Change,
    Create,
    Delete,
    Rename,
    Copy,
}

#[derive(Clone, Debug)]
enum Body {
    Hunks(Vec<Hunk>),
    Binary {
        forward: binary::Block,
        backward: Option<binary::Block>,
    },
    /// Only says that binary files differ.
    Withheld,
}

impl Default for Body {
    fn default() -> Body {
        Body::Hunks(Vec::new())
    }
}

#[derive(Clone, Debug)]
struct Hunk {
    /// Its line in the patch file.
    line: usize,
    /// The number, from 1, of its first line in the old and in the new file. For an empty side, that
    /// of the line after the place.
    old_first: usize,
    new_first: usize,
    lines: Vec<(Op, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Op {
    Keep,
    Remove,
    Add,
}

impl Hunk {
    /// The lines of one side: all but those marked `other`.
    fn side(&self, other: Op) -> Vec<&[u8]> {
        self.lines
            .iter()
            .filter(|(op, _)| *op != other)
            .map(|(_, line)| line.as_slice())
            .collect()
    }

    /// How many context lines lead and trail.
    fn context(&self) -> (usize, usize) {
        let kept = |line: &&(Op, Vec<u8>)| line.0 == Op::Keep;
        (
            self.lines.iter().take_while(kept).count(),
            self.lines.iter().rev().take_while(kept).count(),
        )
    }

    fn reversed(&self) -> Hunk {
        let flip = |op: Op| match op {
            Op::Keep => Op::Keep,
            Op::Remove => Op::Add,
            Op::Add => Op::Remove,
        };
        let lines = self
            .lines
            .iter()
            .map(|(op, line)| (flip(*op), line.clone()))
            .collect();
        Hunk {
            line: self.line,
            old_first: self.new_first,
            new_first: self.old_first,
            lines,
        }
    }

    /// The hunk with the CRs that parsing dropped.
    fn with_crlf(&self) -> Hunk {
        let restore = |line: &[u8]| {
            line.strip_suffix(b"\n")
                .map_or_else(|| line.to_vec(), |bare| [bare, b"\r\n"].concat())
        };
        Hunk {
            lines: self
                .lines
                .iter()
                .map(|(op, line)| (*op, restore(line)))
                .collect(),
            ..*self
        }
    }
}

impl Section {
    fn hunks(&self) -> &[Hunk] {
        if let Body::Hunks(hunks) = &self.body {
            hunks
        } else {
            &[]
        }
    }

    /// Whether its one hunk starts from nothing, so that it can make a file that is not there.
    fn starts_empty(&self) -> bool {
        matches!(self.hunks(), [hunk] if hunk.old_first == 1 && hunk.side(Op::Add).is_empty())
    }

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.old_name
            .iter()
            .chain(&self.new_name)
            .map(String::as_str)
    }
}

impl Patch {
    /// The text before the first file.
    pub(crate) fn header(&self) -> &[u8] {
        &self.text[..self
            .sections
            .first()
            .map_or(self.text.len(), |section| section.span.start)]
    }

    /// How many lines it adds and removes.
    pub(crate) fn line_counts(&self) -> (usize, usize) {
        let lines = self
            .sections
            .iter()
            .flat_map(Section::hunks)
            .flat_map(|hunk| &hunk.lines);
        let count = |wanted: Op| lines.clone().filter(|(op, _)| *op == wanted).count();
        (count(Op::Add), count(Op::Remove))
    }

    /// Whether turning CRLF into LF would change what it does.
    pub(crate) fn needs_its_crlf(&self) -> bool {
        let lines = self
            .sections
            .iter()
            .flat_map(Section::hunks)
            .flat_map(|hunk| &hunk.lines);
        lines.into_iter().any(|(_, line)| line.ends_with(b"\r\n"))
    }
}

/// The patch from `old` to `new`. It fails if the content of a file that differs is out of reach.
pub(crate) fn diff(old: &Tree, new: &Tree, style: &Style) -> Result<Vec<u8>> {
    for path in tree::differing(old, new) {
        for entry in old.get(&path).into_iter().chain(new.get(&path)) {
            entry.require(&path)?;
        }
    }
    Ok(write::diff(old, new, style))
}

/// The patch for one file. It fails if the content of a side is out of reach.
pub(crate) fn diff_file(
    path: &TreePath,
    old: Option<&Entry>,
    new: Option<&Entry>,
    style: &Style,
) -> Result<Vec<u8>> {
    for entry in old.into_iter().chain(new) {
        entry.require(path)?;
    }
    Ok(write::diff_file(path, old, new, style))
}

#[cfg(test)]
mod tests;
