//! The lines of a merged text, each with the side that wrote it. `lines` produces them, and the
//! checks on a merge's result read them.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MergeSide {
    Ours,
    Theirs,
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
    /// The line once `side` has won each conflict. It is empty if that removes it.
    pub(super) fn if_won_by(&self, side: MergeSide) -> &'a [u8] {
        match self.origin {
            Origin::Common | Origin::Edit(..) => self.text,
            Origin::ConflictSide(own) if own == side => self.text,
            Origin::ConflictSide(_) | Origin::ConflictFrame => b"",
        }
    }
}
