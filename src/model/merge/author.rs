//! The lines of a merged text, each with the side that wrote it. `lines` produces them, and the
//! checks on a merge's result read them.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MergeSide {
    Ours,
    Theirs,
}

impl MergeSide {
    pub(crate) fn of<T>(self, ours: T, theirs: T) -> T {
        match self {
            MergeSide::Ours => ours,
            MergeSide::Theirs => theirs,
        }
    }
}

/// Who wrote a line of the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    /// Neither side alone: the line is unchanged, comes from both, or is part of a conflict.
    Neither,
    /// Our side, in the region with this index. A check that objects to the line turns that
    /// region into a conflict.
    Ours {
        region: usize,
    },
    Theirs,
}

/// How a line came into the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// Both sides have it.
    Common,
    /// An edit added it. It has this index in that side's version.
    Edit(MergeSide, usize),
    /// It stands for this side in a conflict.
    ConflictSide(MergeSide),
    /// It is a marker, or stands for the base in a conflict.
    ConflictFrame,
}

#[derive(Clone, Copy)]
pub(super) struct AuthoredLine<'a> {
    pub(super) text: &'a [u8],
    pub(super) author: Author,
    pub(super) origin: Origin,
}

impl<'a> AuthoredLine<'a> {
    /// Its index in the version of `side`, if that side has added it.
    pub(super) fn index_in(&self, side: MergeSide) -> Option<usize> {
        match self.origin {
            Origin::Edit(author, index) if author == side => Some(index),
            _ => None,
        }
    }

    /// The line once `side` has won each conflict. It is empty if that removes it.
    pub(super) fn if_won_by(&self, side: MergeSide) -> &'a [u8] {
        match self.origin {
            Origin::Common | Origin::Edit(..) => self.text,
            Origin::ConflictSide(own) if own == side => self.text,
            Origin::ConflictSide(_) | Origin::ConflictFrame => b"",
        }
    }
}
