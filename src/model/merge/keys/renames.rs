//! Finds the keys that a patch renames where they stand, as from `image_version` to `tag`.

use std::collections::HashMap;

use super::document::{Body, KeyBlock, KeyId};
use super::follow::Followed;
use crate::model::merge::versions::Versions;

/// The keys of each version of a map.
pub(super) type KeysById<'a> = Versions<HashMap<&'a KeyId, &'a KeyBlock>>;

/// For each key of ours that has taken the place and the value of another, which upstream has
/// moved to a new version: the old key in the base and in their map, with ours.
pub(super) fn with_moved_version<'a>(
    bodies: Versions<&'a Body>,
    by_id: &KeysById<'a>,
) -> HashMap<&'a KeyId, Versions<&'a KeyBlock>> {
    let removed = runs_missing_from(bodies.base, &by_id.ours);
    let mut renames = HashMap::new();
    for (place, added) in runs_missing_from(bodies.ours, &by_id.base) {
        let Some(removed) = removed.get(&place).filter(|run| run.len() == added.len()) else {
            continue;
        };
        for (base, ours) in removed.iter().copied().zip(added) {
            let Some(theirs) = by_id.theirs.get(&base.id).copied() else {
                continue;
            };
            let blocks = Versions { base, ours, theirs };
            let values = blocks.map(|block| block.value.text());
            let is_renamed = values.ours == values.base && !by_id.theirs.contains_key(&ours.id);
            if is_renamed && values.complete().and_then(Followed::find).is_some() {
                renames.insert(&ours.id, blocks);
            }
        }
    }
    renames
}

/// The keys of `body` that `others` lacks, by the common key that they follow.
fn runs_missing_from<'a>(
    body: &'a Body,
    others: &HashMap<&KeyId, &KeyBlock>,
) -> HashMap<Option<&'a KeyId>, Vec<&'a KeyBlock>> {
    let mut runs: HashMap<_, Vec<_>> = HashMap::new();
    let mut last_common = None;
    for key in body.keys() {
        if others.contains_key(&key.id) {
            last_common = Some(&key.id);
        } else {
            runs.entry(last_common).or_default().push(key);
        }
    }
    runs
}
