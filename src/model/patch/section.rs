//! A section: the part of a patch that concerns one file.

use std::ops::Range;

use super::binary::Block;
use super::hunk::Hunk;
use super::object_name::ObjectNames;
use crate::base::file::Mode;

#[derive(Clone, Debug, Default)]
pub(super) struct Section {
    /// Its bytes in the patch's text.
    pub(super) span: Range<usize>,
    /// Its first line in the patch file.
    pub(super) line: usize,
    /// The names in the header, unstripped; `None` for `/dev/null`.
    pub(super) old_name: Option<String>,
    pub(super) new_name: Option<String>,
    pub(super) action: Action,
    /// It starts with a `diff --git` line.
    pub(super) is_git: bool,
    pub(super) new_mode: Option<Mode>,
    pub(super) object_names: Option<ObjectNames>,
    pub(super) body: Body,
    pub(super) line_ends: LineEnds,
    /// The patch's text ended before the last hunk did.
    pub(super) is_cut_short: bool,
    /// A new mail starts before it, so it sees what earlier sections did to a rename's source.
    pub(super) starts_commit: bool,
}

/// What a section does to its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Action {
    #[default]
    Change,
    Create,
    Delete,
    Rename,
    Copy,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    /// Empty for a section that is only a header, such as a pure rename.
    Hunks(Vec<Hunk>),
    Binary {
        forward: Block,
        backward: Option<Block>,
    },
    /// Only says that binary files differ.
    Withheld,
}

impl Default for Body {
    fn default() -> Body {
        Body::Hunks(Vec::new())
    }
}

/// How the lines of a section's header end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum LineEnds {
    #[default]
    Lf,
    /// Parsing drops a CR from every line of such a section, as GNU patch does.
    Crlf,
}

impl Section {
    /// The old name, then the new one, without `/dev/null`.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.old_name
            .iter()
            .chain(&self.new_name)
            .map(String::as_str)
    }

    pub(super) fn hunks(&self) -> &[Hunk] {
        match &self.body {
            Body::Hunks(hunks) => hunks,
            Body::Binary { .. } | Body::Withheld => &[],
        }
    }

    /// The hunks with the CRs that parsing dropped, if it dropped any. A patch may have CRLF line
    /// ends because the file has them.
    pub(super) fn hunks_with_crlf(&self) -> Option<Vec<Hunk>> {
        match self.line_ends {
            LineEnds::Lf => None,
            LineEnds::Crlf => Some(self.hunks().iter().map(Hunk::with_crlf).collect()),
        }
    }

    /// Whether its one hunk starts from nothing, so that it can make a file that is not there.
    pub(super) fn starts_empty(&self) -> bool {
        matches!(self.hunks(), [hunk] if hunk.old_first == 1 && hunk.old_len() == 0)
    }

    pub(super) fn deletes(&self) -> bool {
        self.action == Action::Delete
    }

    pub(super) fn renames_or_copies(&self) -> bool {
        matches!(self.action, Action::Rename | Action::Copy)
    }

    /// Whether its `index` line says that the content changes, and nothing says how. A deletion
    /// needs no more than that line.
    pub(super) fn lacks_its_hunks(&self) -> bool {
        !self.reads_content() && self.object_names.as_ref().is_some_and(ObjectNames::differ)
    }

    /// Whether it depends on the old file's content. A change of name or mode alone does not.
    pub(super) fn reads_content(&self) -> bool {
        let is_only_a_header = matches!(&self.body, Body::Hunks(hunks) if hunks.is_empty());
        self.deletes() || !is_only_a_header
    }
}
