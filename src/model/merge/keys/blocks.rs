//! Merges the keys of a map one by one, down to where only one side has changed something.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::document::{Body, KeyBlock, KeyId};
use super::order::{self, Slot};
use super::renames::{self, KeysById};
use super::{data, items, value};
use crate::base::wording;
use crate::base::yaml::KeyPath;
use crate::model::merge::conflict::{ConflictReason, KeyClash};
use crate::model::merge::doubt::{DoubtReason, KeyDecision};
use crate::model::merge::lines::{self, LineRules};
use crate::model::merge::merged_text::{Contested, MergedText};
use crate::model::merge::outline;
use crate::model::merge::versions::Versions;

/// A key that both sides have.
#[derive(Clone, Copy)]
struct CommonKey<'k> {
    base: Option<&'k KeyBlock>,
    ours: &'k KeyBlock,
    theirs: &'k KeyBlock,
}

impl<'k> CommonKey<'k> {
    fn versions(self) -> Versions<Option<&'k KeyBlock>> {
        Versions {
            base: self.base,
            ours: Some(self.ours),
            theirs: Some(self.theirs),
        }
    }

    /// Whether each side has a map here, or still has the base's null.
    fn are_maps(self) -> bool {
        let was_null = self.base.is_some_and(|base| base.value.is_null());
        [self.ours, self.theirs].into_iter().all(|side| {
            let is_empty_map = side.value.is_map() && side.value.pairs().is_empty();
            let is_empty = is_empty_map || (was_null && side.value.is_null());
            side.has_keys() || (is_empty && side.key_line().is_some())
        })
    }
}

pub(super) struct KeyMerger<'a> {
    /// For the lines of a list or a text.
    pub(super) rules: LineRules<'a>,
    /// Where the merge by lines met both sides. Elsewhere a change of ours needs no decision.
    /// `None` if it met them everywhere.
    pub(super) contested: Option<&'a [Contested]>,
}

/// The merged lines under a key.
#[derive(Default)]
pub(super) struct MergedBody {
    pub(super) text: MergedText,
    has_keys: bool,
}

impl KeyMerger<'_> {
    pub(super) fn merge_body(&self, bodies: Versions<&Body>, path: &KeyPath) -> MergedBody {
        let columns = bodies.map(Body::column);
        let column = columns
            .merged()
            .flatten()
            .or(columns.theirs)
            .or(columns.ours);
        let bodies = bodies.map(|body| body.indented_to(column));
        let by_id: KeysById<'_> = bodies
            .as_ref()
            .map(|body| body.keys().map(|key| (&key.id, key)).collect());

        let renamed = renames::with_moved_version(bodies.as_ref(), &by_id);

        let mut merged = MergedBody::default();
        let mut slots = order::merge(bodies.as_ref());
        slots.extend(deleted_keys(bodies.as_ref(), &by_id.ours, &slots));
        for slot in slots {
            match slot {
                Slot::Note(line) => merged.text.push(line),
                Slot::Conflict(sides) => {
                    let reason = ConflictReason::BothChangeComment;
                    merged
                        .text
                        .push_conflict(&sides, reason, self.rules.markers);
                }
                Slot::Key { id, comments } => {
                    let blocks = by_id.as_ref().map(|keys| keys.get(id).copied());
                    let path = path.key(&id.name);
                    let followed = renamed.get(id).and_then(|key| follow_renamed(*key, &path));
                    let key = followed.unwrap_or_else(|| self.merge_key(blocks, &path));
                    if !key.bytes.is_empty() {
                        merged.has_keys = true;
                        merged.text.push(comments.concat());
                    }
                    merged.text.append(key);
                }
            }
        }
        merged
    }

    /// The text is empty if the key is gone.
    fn merge_key(&self, blocks: Versions<Option<&KeyBlock>>, path: &KeyPath) -> MergedText {
        let texts = texts(blocks);
        let mut merged = MergedText::default();
        if texts.ours == texts.base {
            merged.push(texts.theirs);
        } else if texts.ours == texts.theirs {
            merged.shared = true;
            if blocks.ours.is_some() && self.is_contested(blocks) {
                merged.doubt(decided(path, KeyDecision::Agreed));
            }
            merged.push(texts.theirs);
        } else if texts.theirs == texts.base {
            if self.is_contested(blocks) {
                merged.doubt(decided(path, KeyDecision::PatchOnly));
            }
            merged.push(texts.ours);
        } else if blocks.ours.is_none() {
            merged.doubt(decided(path, KeyDecision::StaysDeleted));
        } else if let Versions {
            base,
            ours: Some(ours),
            theirs: Some(theirs),
        } = blocks
        {
            return self.merge_changed(CommonKey { base, ours, theirs }, path);
        } else {
            return self.conflict(blocks, &texts, path);
        }
        merged
    }

    fn is_contested(&self, blocks: Versions<Option<&KeyBlock>>) -> bool {
        let meets = |block: Option<&KeyBlock>, lines: &Range<usize>| {
            block
                .is_some_and(|block| block.lines.start < lines.end && lines.start < block.lines.end)
        };
        let Some(contested) = self.contested else {
            return true;
        };
        let mut places = contested.iter();
        places.any(|place| meets(blocks.ours, &place.ours) || meets(blocks.base, &place.base))
    }

    /// For a key whose lines both sides have changed.
    fn merge_changed(&self, key: CommonKey<'_>, path: &KeyPath) -> MergedText {
        let has_keys = key.versions().all().flatten().any(KeyBlock::has_keys);
        if has_keys && !key.are_maps() {
            return self.choose_side(key, &texts(key.versions()), path);
        }
        let no_body = Body::default();
        let bodies = key
            .versions()
            .map(|block| block.map_or(&no_body, |block| &block.body));
        let body = self.merge_body(bodies, path);
        let mut merged = if !has_keys {
            self.merge_value(key, path)
        } else if let Some(head) = self.map_head(key, &body) {
            head
        } else {
            return self.conflict(key.versions(), &texts(key.versions()), path);
        };
        merged.append(body.text);
        merged
    }

    /// The line that starts a map with this `body`: `name:` if that has keys, and else such as
    /// `name: {}`. `None` if no line fits, or the sides change it in different ways.
    fn map_head(&self, key: CommonKey<'_>, body: &MergedBody) -> Option<MergedText> {
        let lines = key.versions().map(|block| block?.key_line());
        let statements = lines.map(|line| line.map_or("", |line| line.statement));
        let ours_fits = key.ours.has_keys() == body.has_keys;
        let theirs_fits = key.theirs.has_keys() == body.has_keys;
        let statement = match (ours_fits, theirs_fits) {
            (true, true) => statements.merged()?,
            // Which one fits depends on how the conflict ends.
            _ if !body.text.conflicts.is_empty() => return None,
            (true, false) => statements.ours,
            (false, true) => statements.theirs,
            (false, false) => return None,
        };
        let comments = lines.map(|line| line.map_or("\n", |line| line.comment));
        let heads = comments.map(|comment| format!("{statement}{comment}"));
        let mut merged = MergedText::default();
        match heads.as_ref().merged() {
            Some(head) => merged.push(head),
            None => merged.push_conflict(
                &heads,
                ConflictReason::BothChangeComment,
                self.rules.markers,
            ),
        }
        Some(merged)
    }

    /// Merges the heads of a key that has no keys under it.
    fn merge_value(&self, key: CommonKey<'_>, path: &KeyPath) -> MergedText {
        let heads = key
            .versions()
            .map(|block| block.map_or("", |block| &block.head));
        if let Some(head) = heads.merged() {
            let mut merged = MergedText::from(head.to_owned());
            merged.shared = heads.ours != heads.base && heads.ours == heads.theirs;
            return merged;
        }
        let owned_heads = heads.map(str::to_owned);
        let Some(blocks) = key.versions().complete() else {
            return self.choose_side(key, &owned_heads, path);
        };
        if blocks.ours.key_line().is_some() || blocks.theirs.key_line().is_some() {
            let merged = value::merge_line(blocks, path);
            return merged.unwrap_or_else(|| self.choose_side(key, &owned_heads, path));
        }
        let top = &path.parent();
        let by_lines = lines::merge(heads.map(str::as_bytes), LineRules { top, ..self.rules });
        if by_lines.is_clean() {
            return by_lines;
        }
        let chosen = self.choose_side(key, &owned_heads, path);
        if chosen.is_clean() {
            return chosen;
        }
        self.merge_items(blocks, path).unwrap_or(by_lines)
    }

    /// Merges a list of maps by the keys within each item.
    fn merge_items(&self, lists: Versions<&KeyBlock>, path: &KeyPath) -> Option<MergedText> {
        let paired = items::pair(lists)?;
        let merger = KeyMerger {
            rules: self.rules,
            contested: None,
        };
        let mut merged = MergedText::from(paired.start);
        for (index, texts) in paired.items.iter().enumerate() {
            if let Some(text) = texts.as_ref().merged() {
                merged.push(text);
                continue;
            }
            let maps = texts.as_ref().map(|text| items::as_map(text)).complete()?;
            let bodies = maps.as_ref().map(|map| &map.body);
            let mut item = merger.merge_body(bodies, &path.item(index)).text;
            items::restore_dash(&mut item.bytes, &texts.theirs)?;
            merged.append(item);
        }
        Some(merged)
    }

    /// Takes one of `texts` whole, if that loses no data and no comment.
    fn choose_side(
        &self,
        key: CommonKey<'_>,
        texts: &Versions<String>,
        path: &KeyPath,
    ) -> MergedText {
        let base = key.base.map(|base| &base.value);
        let mut merged = MergedText::default();
        if data::is_same(&key.ours.value, &key.theirs.value)
            && !loses_remark(&texts.theirs, &texts.ours, &texts.base)
        {
            merged.shared = true;
            merged.doubt(decided(path, KeyDecision::Agreed));
            merged.push(&texts.theirs);
        } else if data::is_same_or_absent(Some(&key.theirs.value), base)
            && !loses_remark(&texts.ours, &texts.theirs, &texts.base)
        {
            merged.doubt(decided(path, KeyDecision::PatchOnly));
            merged.push(&texts.ours);
        } else {
            return self.conflict(key.versions(), texts, path);
        }
        merged
    }

    fn conflict(
        &self,
        blocks: Versions<Option<&KeyBlock>>,
        sides: &Versions<String>,
        path: &KeyPath,
    ) -> MergedText {
        let values = described(blocks);
        let reason = ConflictReason::Key(KeyClash {
            key: path.clone(),
            base: values.base,
            ours: values.ours.unwrap_or_default(),
            theirs: values.theirs,
        });
        let mut merged = MergedText::default();
        merged.push_conflict(sides, reason, self.rules.markers);
        merged
    }
}

fn follow_renamed(blocks: Versions<&KeyBlock>, path: &KeyPath) -> Option<MergedText> {
    let mut merged = value::follow_version(blocks, path)?;
    merged.push(blocks.ours.body.text());
    Some(merged)
}

fn decided(path: &KeyPath, decision: KeyDecision) -> DoubtReason {
    DoubtReason::ByKey(path.clone(), decision)
}

fn texts(blocks: Versions<Option<&KeyBlock>>) -> Versions<String> {
    blocks.map(|block| block.map(KeyBlock::text).unwrap_or_default())
}

/// Slots for the keys of the base that we delete, since there may be something to say of them.
fn deleted_keys<'a>(
    bodies: Versions<&'a Body>,
    our_keys: &HashMap<&KeyId, &KeyBlock>,
    slots: &[Slot<'a>],
) -> Vec<Slot<'a>> {
    let has_slot = |key: &KeyId| {
        let mut slots = slots.iter();
        slots.any(|slot| matches!(slot, Slot::Key { id, .. } if *id == key))
    };
    let ids = bodies.base.keys().map(|key| &key.id);
    ids.filter(|id| !our_keys.contains_key(id) && !has_slot(id))
        .map(|id| Slot::Key {
            id,
            comments: Vec::new(),
        })
        .collect()
}

/// What `text` has besides its data: comments, anchors and tags.
fn remarks(text: &str) -> HashSet<&str> {
    let mut remarks = HashSet::new();
    for line in text.lines() {
        let (data, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        remarks.extend(data.split(' ').filter(|word| word.starts_with(['&', '!'])));
        remarks.insert(comment.trim_end());
    }
    remarks
}

/// Whether taking the text `taken` would lose a remark that `left` has added to `base`.
fn loses_remark(taken: &str, left: &str, base: &str) -> bool {
    let known = &remarks(taken) | &remarks(base);
    remarks(left)
        .iter()
        .any(|remark| !remark.is_empty() && !known.contains(remark))
}

/// The values for a message. Where two would read alike, all are shown as they are spelled.
fn described(blocks: Versions<Option<&KeyBlock>>) -> Versions<Option<String>> {
    let values = blocks.map(|block| Some(data::describe(&block?.value)));
    if values.as_ref().merged().is_none() {
        return values;
    }
    blocks.map(|block| {
        let block = block?;
        let spelled = block
            .key_line()
            .and(outline::key_and_value(block.head.as_bytes()));
        Some(match spelled {
            Some((_, value)) if !block.has_keys() => wording::quote_line(value),
            _ => data::describe(&block.value),
        })
    })
}
