//! Merges the order of a map's keys, and the comments between them. What is under each key is not
//! looked at.
//!
//! Each key stands in as one line, so that the comments around it merge as lines do.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::document::{Body, KeyId, Part};
use crate::model::merge::Relation;
use crate::model::merge::author::MergeSide;
use crate::model::merge::conflict::ConflictReason;
use crate::model::merge::regions::{self, Region, RegionOutcome, SideEdit};
use crate::model::merge::versions::Versions;

/// One place in the merged map.
pub(super) enum Slot<'a> {
    Note(&'a str),
    /// The key may yet turn out to be deleted, and then its `comments` go too.
    Key {
        id: &'a KeyId,
        /// The new comments right above it.
        comments: Vec<&'a str>,
    },
    /// Both sides reword the same comment.
    Conflict(Versions<String>),
}

/// Each key of our body has a slot, and so has each of theirs that we did not delete.
pub(super) fn merge<'a>(bodies: Versions<&'a Body>) -> Vec<Slot<'a>> {
    let parts = bodies.map(|body| body.0.as_slice());
    let stand_ins = parts.map(|parts| Vec::from_iter(parts.iter().map(stand_in)));
    let lines = stand_ins
        .as_ref()
        .map(|lines| Vec::from_iter(lines.iter().map(String::as_bytes)));
    let mut order = Order {
        parts,
        slots: Vec::new(),
        positions: HashMap::new(),
    };
    let mut copied = 0;
    for region in regions::find(&lines, Relation::SameSeries) {
        order.push_unchanged(&parts.base[copied..region.base.start]);
        order.push_region(&region);
        copied = region.base.end;
    }
    order.push_unchanged(&parts.base[copied..]);
    order.with_all_our_keys()
}

fn stand_in(part: &Part) -> String {
    match part {
        Part::Note(line) => line.clone(),
        Part::Key(key) => format!("{} {:?}:\n", key.id.later_repeats, key.id.name),
    }
}

fn is_key(part: &Part) -> bool {
    matches!(part, Part::Key(_))
}

fn comment(part: &Part) -> Option<&str> {
    match part {
        Part::Note(line) if line.trim_ascii_start().starts_with('#') => Some(line),
        Part::Note(_) | Part::Key(_) => None,
    }
}

/// Orders the edits of a region, by these fields in turn. Of two insertions at one place upstream's
/// goes first, unless it ends with a comment on what follows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EditRank {
    start: usize,
    replaces_lines: bool,
    ends_with_comment: bool,
    is_ours: bool,
}

struct Order<'a> {
    parts: Versions<&'a [Part]>,
    slots: Vec<Slot<'a>>,
    /// The index of each key's slot.
    positions: HashMap<&'a KeyId, usize>,
}

impl<'a> Order<'a> {
    fn push_unchanged(&mut self, parts: &'a [Part]) {
        for part in parts {
            match part {
                Part::Note(line) => self.slots.push(Slot::Note(line)),
                Part::Key(key) => self.push_key(&key.id, Vec::new()),
            }
        }
    }

    fn push_region(&mut self, region: &Region<'_>) {
        if self.rewords_a_comment(region) {
            let text = |lines: &[&[u8]]| String::from_utf8_lossy(&lines.concat()).into_owned();
            let base = &self.parts.base[region.base.clone()];
            self.slots.push(Slot::Conflict(Versions {
                base: base.iter().map(stand_in).collect(),
                ours: text(region.ours),
                theirs: text(region.theirs),
            }));
            return;
        }
        let mut edits: Vec<&SideEdit<'_>> = region.edits.iter().collect();
        edits.retain(|edit| edit.side == MergeSide::Ours || !self.is_overruled(edit, region));
        edits.sort_by_key(|edit| self.rank(edit));
        let mut previous: &[&[u8]] = &[];
        for edit in edits {
            if edit.lines != previous {
                self.push_added(self.added(edit));
            }
            previous = edit.lines;
        }
    }

    fn rank(&self, edit: &SideEdit<'_>) -> EditRank {
        EditRank {
            start: edit.replaced.start,
            replaces_lines: !edit.replaced.is_empty(),
            ends_with_comment: self.added(edit).last().and_then(comment).is_some(),
            is_ours: edit.side == MergeSide::Ours,
        }
    }

    fn added(&self, edit: &SideEdit<'_>) -> &'a [Part] {
        match edit.side {
            MergeSide::Ours => &self.parts.ours[edit.new.clone()],
            MergeSide::Theirs => &self.parts.theirs[edit.new.clone()],
        }
    }

    /// Whether the region has no key, and both sides put other comments in place of one.
    fn rewords_a_comment(&self, region: &Region<'_>) -> bool {
        let replaced = &self.parts.base[region.base.clone()];
        let has_comment = |parts: &[Part]| parts.iter().any(|part| comment(part).is_some());
        let adds_comment = |side| {
            let mut edits = region.edits.iter().filter(|edit| edit.side == side);
            edits.any(|edit| has_comment(self.added(edit)))
        };
        let added = region.edits.iter().flat_map(|edit| self.added(edit));
        matches!(
            region.outcome,
            RegionOutcome::Conflict(ConflictReason::BothChangeLines)
        ) && !added.chain(replaced).any(is_key)
            && has_comment(replaced)
            && adds_comment(MergeSide::Ours)
            && adds_comment(MergeSide::Theirs)
    }

    /// Whether this edit of theirs only changes the notes in a stretch from which we
    /// remove them all.
    fn is_overruled(&self, theirs: &SideEdit<'_>, region: &Region<'_>) -> bool {
        if self.added(theirs).iter().any(is_key) {
            return false;
        }
        let our_edits = region
            .edits
            .iter()
            .filter(|edit| edit.side == MergeSide::Ours);
        let removes_comments =
            |edit: &&SideEdit<'_>| self.added(edit).iter().all(|part| comment(part).is_none());
        let mut removed = our_edits
            .filter(removes_comments)
            .map(|edit| &edit.replaced);
        removed.any(|ours| ours.contains(&theirs.replaced.start) && theirs.replaced.end <= ours.end)
    }

    fn push_added(&mut self, parts: &'a [Part]) {
        let mut comments = Vec::new();
        for part in parts {
            match (part, comment(part)) {
                (_, Some(line)) => comments.push(line),
                (Part::Key(key), None) => self.push_key(&key.id, mem::take(&mut comments)),
                (Part::Note(blank), None) => {
                    self.slots.extend(comments.drain(..).map(Slot::Note));
                    self.slots.push(Slot::Note(blank));
                }
            }
        }
        self.slots.extend(comments.into_iter().map(Slot::Note));
    }

    /// A key that both sides add or move keeps its first place, and gets the comments of both.
    fn push_key(&mut self, id: &'a KeyId, mut comments: Vec<&'a str>) {
        let position = *self.positions.entry(id).or_insert(self.slots.len());
        match self.slots.get_mut(position) {
            Some(Slot::Key {
                comments: earlier, ..
            }) => {
                comments.retain(|line| !earlier.contains(line));
                earlier.append(&mut comments);
            }
            _ => self.slots.push(Slot::Key { id, comments }),
        }
    }

    /// Upstream may have removed a key that we changed. That goes after the key that it followed.
    fn with_all_our_keys(self) -> Vec<Slot<'a>> {
        let placed: HashSet<&KeyId> = self.positions.into_keys().collect();
        let mut followers: HashMap<Option<&KeyId>, Vec<Slot<'a>>> = HashMap::new();
        let mut last_placed = None;
        for part in self.parts.ours {
            match part {
                Part::Key(key) if placed.contains(&key.id) => last_placed = Some(&key.id),
                Part::Key(key) => followers.entry(last_placed).or_default().push(Slot::Key {
                    id: &key.id,
                    comments: Vec::new(),
                }),
                Part::Note(_) => {}
            }
        }
        let mut slots = followers.remove(&None).unwrap_or_default();
        for slot in self.slots {
            let after = match &slot {
                Slot::Key { id, .. } => followers.remove(&Some(id)),
                Slot::Note(_) | Slot::Conflict(_) => None,
            };
            slots.push(slot);
            slots.extend(after.into_iter().flatten());
        }
        slots
    }
}
