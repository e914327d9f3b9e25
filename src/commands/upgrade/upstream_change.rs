//! The part of upstream's change to a file that a stopped upgrade's conflicts are about.

use std::ops::RangeInclusive;

use super::state::PausedUpgrade;
use crate::base::line_diff::{self, Edit};
use crate::base::path::TreePath;
use crate::base::{text, wording};
use crate::model::merge::ConflictKind;
use crate::model::patch;

/// How many lines of the diff of one file are kept.
const MOST_LINES: usize = 40;

/// Line numbers in the new base's file, from 1.
type Lines = RangeInclusive<usize>;

/// The hunks from the old base to the new one that touch a conflict in `path`, or all of them if
/// none does. `None` if the file is not text, or upstream left it as it was.
pub(super) fn at_conflicts(paused: &PausedUpgrade, path: &TreePath) -> Option<String> {
    let old = paused.upgrade.old_base.get(path);
    let new = paused.upgrade.new_base.get(path);
    let diff = patch::excerpt(old, new, usize::MAX)?.diff;
    let all_lines: Vec<&str> = diff.split_inclusive('\n').collect();
    let conflicts = conflicts_in_new_base(paused, path).unwrap_or_default();

    let mut lines = Vec::new();
    for hunk in all_lines.chunk_by(|_, next| !next.starts_with("@@")) {
        if new_side(hunk[0]).is_some_and(|side| touches_any(&side, &conflicts)) {
            lines.extend_from_slice(hunk);
        }
    }
    if lines.is_empty() {
        lines = all_lines;
    }
    let left_out = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    let mut shown = lines.concat();
    if left_out > 0 {
        shown += &format!("… {}\n", wording::count(left_out, "more line"));
    }
    Some(shown)
}

/// Where each pair of markers that the upgrade wrote into `path` lies in the new base.
fn conflicts_in_new_base(paused: &PausedUpgrade, path: &TreePath) -> Option<Vec<Lines>> {
    let base = text::lines(paused.upgrade.new_base.get(path)?.known()?.bytes());
    let marked = text::lines(paused.paused_at.tree.get(path)?.known()?.bytes());
    let edits = line_diff::between(&base, &marked);
    let mut places = Vec::new();
    for conflict in &paused.paused_at.conflicts {
        if conflict.path != *path {
            continue;
        }
        let opening = conflict.line?.checked_sub(1)?;
        if conflict.kind == ConflictKind::Unmarked {
            // Its cause may lie anywhere in the file.
            return None;
        }
        let closing_marker = ">".repeat(conflict.marker_length);
        let closing = (opening..marked.len())
            .find(|&index| marked[index].starts_with(closing_marker.as_bytes()))?;
        let first = edit_around(&edits, opening)?.old.start;
        let last = edit_around(&edits, closing)?.old.end;
        places.push(first..=last + 1);
    }
    Some(places)
}

/// The base has no markers, so each of them is part of an edit.
fn edit_around(edits: &[Edit], index: usize) -> Option<&Edit> {
    edits.iter().find(|edit| edit.new.contains(&index))
}

/// The lines of the new file that a hunk with this `@@` line covers.
fn new_side(header: &str) -> Option<Lines> {
    let range = header.split(' ').find_map(|word| word.strip_prefix('+'))?;
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    let start: usize = start.parse().ok()?;
    let length: usize = length.parse().ok()?;
    Some(start..=start + length.saturating_sub(1))
}

fn touches_any(hunk: &Lines, conflicts: &[Lines]) -> bool {
    conflicts
        .iter()
        .any(|conflict| hunk.start() <= conflict.end() && conflict.start() <= hunk.end())
}
