//! Groups the edits that two sides made to a text into regions, and decides for each region
//! whether its edits can all be kept.

use std::ops::Range;

use super::author::MergeSide;
use super::conflict::ConflictReason;
use super::versions::Versions;
use super::{Relation, repeats};
use crate::base::line_diff::{self, Edit};

/// The three versions of a text, split into lines.
pub(super) type TextVersions<'a> = Versions<Vec<&'a [u8]>>;

/// One side's edit: it puts `lines` in place of the `replaced` lines of the base.
pub(super) struct SideEdit<'a> {
    pub(super) side: MergeSide,
    pub(super) replaced: Range<usize>,
    /// Where `lines` are in that side's version.
    pub(super) new: Range<usize>,
    pub(super) lines: &'a [&'a [u8]],
}

/// What becomes of a region.
pub(super) enum RegionOutcome<'a> {
    /// Only one side edits it.
    OneSided,
    /// Both sides edit it, but on different lines, so every edit is applied.
    Adjacent,
    /// Both sides give it the same lines.
    Shared,
    /// Both sides add defines. Ours, whose names are `quoted`, follow all of their lines.
    BothDefine {
        our_addition: &'a [&'a [u8]],
        quoted: String,
    },
    Conflict(ConflictReason),
}

/// A run of base lines in which edits overlap or touch.
pub(super) struct Region<'a> {
    pub(super) base: Range<usize>,
    /// What our version has in place of those lines.
    pub(super) ours: &'a [&'a [u8]],
    /// Where those are in our version; empty if we did not edit them.
    pub(super) our_lines: Range<usize>,
    /// What their version has in place of those lines.
    pub(super) theirs: &'a [&'a [u8]],
    /// The edits of both sides, in the order of the base.
    pub(super) edits: Vec<SideEdit<'a>>,
    pub(super) outcome: RegionOutcome<'a>,
}

/// The regions of a merge, in order.
pub(super) fn find<'a>(versions: &'a TextVersions<'a>, relation: Relation) -> Vec<Region<'a>> {
    let our_edits = line_diff::between(&versions.base, &versions.ours);
    let their_edits = line_diff::between(&versions.base, &versions.theirs);
    let mut ours = our_edits.as_slice();
    let mut theirs = their_edits.as_slice();
    let mut regions = Vec::new();
    while let Some(group) = first_group(ours, theirs) {
        ours = &ours[group.ours.len()..];
        theirs = &theirs[group.theirs.len()..];
        regions.push(Region::new(versions, group, relation));
    }
    regions
}

/// The edits that make up one region.
struct EditGroup<'e> {
    base: Range<usize>,
    ours: &'e [Edit],
    theirs: &'e [Edit],
}

/// The first edit of either side, and all that a chain of overlapping or touching edits joins to
/// it.
fn first_group<'e>(ours: &'e [Edit], theirs: &'e [Edit]) -> Option<EditGroup<'e>> {
    let first_edits = [ours.first(), theirs.first()].into_iter().flatten();
    let start = first_edits.map(|edit| edit.old.start).min()?;
    let mut end = start;
    let mut our_count = 0;
    let mut their_count = 0;
    loop {
        if let Some(edit) = ours.get(our_count)
            && edit.old.start <= end
        {
            end = end.max(edit.old.end);
            our_count += 1;
        } else if let Some(edit) = theirs.get(their_count)
            && edit.old.start <= end
        {
            end = end.max(edit.old.end);
            their_count += 1;
        } else {
            break;
        }
    }
    Some(EditGroup {
        base: start..end,
        ours: &ours[..our_count],
        theirs: &theirs[..their_count],
    })
}

impl<'a> Region<'a> {
    fn new(versions: &'a TextVersions<'a>, group: EditGroup<'_>, relation: Relation) -> Region<'a> {
        let unchanged = &versions.base[group.base.clone()];
        let our_lines = edited_lines(&group.base, group.ours);
        let their_lines = edited_lines(&group.base, group.theirs);
        let ours = our_lines.clone().map_or(unchanged, |at| &versions.ours[at]);
        let theirs = their_lines.map_or(unchanged, |at| &versions.theirs[at]);

        let mut edits = Vec::new();
        edits.extend(side_edits(MergeSide::Ours, &versions.ours, group.ours));
        edits.extend(side_edits(
            MergeSide::Theirs,
            &versions.theirs,
            group.theirs,
        ));
        edits.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));

        let outcome = if group.ours.is_empty() || group.theirs.is_empty() {
            RegionOutcome::OneSided
        } else if ours == theirs {
            RegionOutcome::Shared
        } else if let Some(reason) = conflict_among(&edits, relation) {
            RegionOutcome::Conflict(reason)
        } else {
            RegionOutcome::Adjacent
        };
        Region {
            base: group.base,
            ours,
            our_lines: our_lines.unwrap_or_default(),
            theirs,
            edits,
            outcome,
        }
    }
}

/// The lines of one side that stand for the `base` range, in which it made `edits`. `None` if it
/// made none there.
fn edited_lines(base: &Range<usize>, edits: &[Edit]) -> Option<Range<usize>> {
    let first = edits.first()?;
    let last = edits.last()?;
    let unchanged_before = first.old.start - base.start;
    let unchanged_after = base.end - last.old.end;
    Some(first.new.start - unchanged_before..last.new.end + unchanged_after)
}

fn side_edits<'a>(
    side: MergeSide,
    lines: &'a [&'a [u8]],
    edits: &[Edit],
) -> impl Iterator<Item = SideEdit<'a>> {
    edits.iter().map(move |edit| SideEdit {
        side,
        replaced: edit.old.clone(),
        new: edit.new.clone(),
        lines: &lines[edit.new.clone()],
    })
}

/// Why the sorted edits of one region cannot all be kept, if they cannot.
fn conflict_among(edits: &[SideEdit<'_>], relation: Relation) -> Option<ConflictReason> {
    for pair in edits.windows(2) {
        if let Some(reason) = conflict_between(&pair[0], &pair[1]) {
            return Some(reason);
        }
    }
    if relation == Relation::SameSeries {
        return None;
    }
    let ours = lines_added_by(MergeSide::Ours, edits);
    let theirs = lines_added_by(MergeSide::Theirs, edits);
    repeats::line_added_by_both(ours, theirs).map(ConflictReason::Repeats)
}

fn conflict_between(first: &SideEdit<'_>, second: &SideEdit<'_>) -> Option<ConflictReason> {
    let insert_at_one_place = first.replaced.is_empty() && first.replaced == second.replaced;
    let overlap = first.replaced.end > second.replaced.start;
    let first_ends_file = first
        .lines
        .last()
        .is_some_and(|line| !line.ends_with(b"\n"));
    if insert_at_one_place {
        Some(ConflictReason::BothAddLines)
    } else if overlap {
        Some(ConflictReason::BothChangeLines)
    } else if first_ends_file {
        Some(ConflictReason::BothChangeEnd)
    } else {
        None
    }
}

fn lines_added_by<'a>(side: MergeSide, edits: &[SideEdit<'a>]) -> impl Iterator<Item = &'a [u8]> {
    edits
        .iter()
        .filter(move |edit| edit.side == side)
        .flat_map(|edit| edit.lines.iter().copied())
}
