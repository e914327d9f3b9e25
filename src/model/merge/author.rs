//! The lines of a merged text, each with the side that wrote it. `lines` produces them, and the
//! checks on a merge's result read them.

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

#[derive(Clone, Copy)]
pub(super) struct AuthoredLine<'a> {
    pub(super) text: &'a [u8],
    pub(super) author: Author,
}
