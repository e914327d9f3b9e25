//! Decides how one file is merged: by taking one side, line by line, key by key, or not at all.

use super::conflict::ConflictReason;
use super::doubt::{DoubtReason, LineDoubt};
use super::lines::{self, LineRules};
use super::markers::Markers;
use super::merged_text::MergedText;
use super::versions::Versions;
use super::{Relation, Sides, documents, keys};
use crate::base::file::{Entry, File, Mode};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::yaml::KeyPath;
use crate::model::role::FileRole;

/// One file in the three trees. It is `None` in a tree that lacks it.
pub(super) type FileVersions<'a> = Versions<Option<&'a Entry>>;

pub(super) enum FileMerge {
    /// Both sides made the same change.
    Shared,
    /// One side's content is the result, or its deletion of the file.
    Taken(Option<Entry>),
    /// The text was merged, perhaps with conflicts in it.
    Text {
        text: MergedText,
        mode: Mode,
        marker_length: usize,
    },
    /// The whole file is in conflict.
    Conflict(ConflictReason),
}

pub(super) fn merge(path: &TreePath, versions: FileVersions<'_>, sides: Sides<'_>) -> FileMerge {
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
    if versions
        .all()
        .flatten()
        .any(|entry| entry.mode() == Mode::Symlink)
    {
        return FileMerge::Conflict(ConflictReason::NotText);
    }
    let mode = merged_mode(base, ours, theirs);
    if let Some(entry) = side_with_all_content(base, ours, theirs) {
        return FileMerge::Taken(Some(entry.with_mode(mode)));
    }
    let mut files = versions.all().flatten().filter_map(Entry::known);
    if files.any(File::is_binary) {
        return FileMerge::Conflict(ConflictReason::NotText);
    }
    let Some(texts) = versions.map(content).complete() else {
        return FileMerge::Conflict(ConflictReason::ContentUnknown);
    };
    let markers = Markers::new(texts, sides.labels);
    FileMerge::Text {
        text: merge_text(path, texts, sides.relation, &markers),
        mode,
        marker_length: markers.length,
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

/// `None` if it is not known. Where both sides create a file, its base is empty.
fn content(entry: Option<&Entry>) -> Option<&[u8]> {
    match entry {
        Some(entry) => Some(entry.known()?.bytes()),
        None => Some(&[]),
    }
}

fn merge_text(
    path: &TreePath,
    texts: Versions<&[u8]>,
    relation: Relation,
    markers: &Markers,
) -> MergedText {
    let role = match relation {
        Relation::AcrossReleases => FileRole::of(path),
        Relation::SameSeries | Relation::Diverged => FileRole::Other,
    };
    let rules = LineRules {
        relation,
        role,
        top: &KeyPath::default(),
        markers,
    };
    if role.has_keys()
        && let Some(merged) = documents::merge(texts, rules)
    {
        return merged;
    }
    let mut merged = lines::merge(texts, rules);
    if role == FileRole::PlainYaml {
        merged = keys::improve(merged, texts, rules);
    } else if relation == Relation::AcrossReleases && !merged.conflicts.is_empty() {
        merged = merge_with_line_ends(texts, rules, &merged).unwrap_or(merged);
    }
    merged
}

/// To add or remove a file's last line end is no change to its last line, and so no reason for the
/// conflicts of the `first` attempt. `None` if they have other reasons.
fn merge_with_line_ends(
    texts: Versions<&[u8]>,
    rules: LineRules<'_>,
    first: &MergedText,
) -> Option<MergedText> {
    let line_end = rules.markers.line_end.as_bytes();
    let is_open = |text: &[u8]| !text.is_empty() && !text.ends_with(b"\n");
    if !texts.all().any(is_open) {
        return None;
    }
    let closed = texts.map(|text| {
        if is_open(text) {
            [text, line_end].concat()
        } else {
            text.to_vec()
        }
    });
    let mut merged = lines::merge(closed.as_ref().map(Vec::as_slice), rules);
    if !merged.is_clean() {
        return None;
    }
    if texts.map(is_open).merged()? {
        merged.bytes = text::chomp(&merged.bytes).to_vec();
    }
    if merged.doubts.is_empty() {
        merged.doubts.push(LineDoubt {
            line: first.first_reported_line(),
            reason: DoubtReason::Adjacent,
        });
    }
    Some(merged)
}
