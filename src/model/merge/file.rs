//! Decides how one file is merged: by taking one side, line by line, or not at all.

use super::Sides;
use super::conflict::ConflictReason;
use super::lines::{self, TextMerge};
use crate::base::file::{Entry, File, Mode};

/// One file in the three trees. It is `None` in a tree that lacks it.
#[derive(Clone, Copy)]
pub(super) struct FileVersions<'a> {
    pub(super) base: Option<&'a Entry>,
    pub(super) ours: Option<&'a Entry>,
    pub(super) theirs: Option<&'a Entry>,
}

impl<'a> FileVersions<'a> {
    fn present(self) -> impl Iterator<Item = &'a Entry> {
        [self.base, self.ours, self.theirs].into_iter().flatten()
    }

    fn has_symlink(self) -> bool {
        self.present().any(|entry| entry.mode() == Mode::Symlink)
    }

    fn has_binary(self) -> bool {
        self.present().filter_map(Entry::known).any(File::is_binary)
    }
}

pub(super) enum FileMerge {
    /// Both sides made the same change.
    Shared,
    /// One side's content is the result, or its deletion of the file.
    Taken(Option<Entry>),
    /// The lines were merged, perhaps with conflicts among them.
    Text { text: TextMerge, mode: Mode },
    /// The whole file is in conflict.
    Conflict(ConflictReason),
}

pub(super) fn merge(versions: FileVersions<'_>, sides: Sides<'_>) -> FileMerge {
    let FileVersions { base, ours, theirs } = versions;
    if ours == theirs {
        return FileMerge::Shared;
    }
    if base == theirs {
        return FileMerge::Taken(ours.cloned());
    }
    let Some(ours) = ours else {
        return FileMerge::Conflict(ConflictReason::DeletedByUs);
    };
    let Some(theirs) = theirs else {
        return FileMerge::Conflict(ConflictReason::DeletedByThem);
    };
    // A link's content is its target, so it cannot be merged apart from its mode.
    if versions.has_symlink() {
        return FileMerge::Conflict(ConflictReason::NotText);
    }
    let mode = merged_mode(base, ours, theirs);
    if let Some(entry) = side_with_all_content(base, ours, theirs) {
        return FileMerge::Taken(Some(entry.with_mode(mode)));
    }
    if versions.has_binary() {
        return FileMerge::Conflict(ConflictReason::NotText);
    }
    match merge_text(base, ours, theirs, sides) {
        Some(text) => FileMerge::Text { text, mode },
        None => FileMerge::Conflict(ConflictReason::ContentUnknown),
    }
}

/// Our mode if we changed it, and otherwise theirs.
fn merged_mode(base: Option<&Entry>, ours: &Entry, theirs: &Entry) -> Mode {
    match base {
        Some(base) if base.mode() == ours.mode() => theirs.mode(),
        _ => ours.mode(),
    }
}

/// The side whose content is the result, because the other's is the same or unchanged. Hashes are
/// enough to tell.
fn side_with_all_content<'a>(
    base: Option<&Entry>,
    ours: &'a Entry,
    theirs: &'a Entry,
) -> Option<&'a Entry> {
    if ours.same_content(theirs) {
        return Some(ours);
    }
    let base = base?;
    if base.same_content(theirs) {
        Some(ours)
    } else if base.same_content(ours) {
        Some(theirs)
    } else {
        None
    }
}

/// `None` if the content of a version is not known.
fn merge_text(
    base: Option<&Entry>,
    ours: &Entry,
    theirs: &Entry,
    sides: Sides<'_>,
) -> Option<TextMerge> {
    let base = match base {
        Some(base) => base.known()?.bytes(),
        // Both sides create the file.
        None => &[],
    };
    let ours = ours.known()?.bytes();
    let theirs = theirs.known()?.bytes();
    Some(lines::merge(base, ours, theirs, sides))
}
