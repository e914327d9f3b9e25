//! The parsed data of a YAML merge: which values are equal, and what the result must be.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::wording;
use crate::base::yaml::{KeyPath, Node, Value};
use crate::model::merge::versions::Versions;

/// A map's values by their keys. Of a repeated key, the last counts.
fn fields(node: Option<&Node>) -> BTreeMap<&str, &Node> {
    let pairs = node.map_or(&[][..], Node::pairs).iter();
    pairs.map(|(key, value)| (key.spelling(), value)).collect()
}

/// Whether two values mean the same, however they are spelled.
pub(super) fn is_same(first: &Node, second: &Node) -> bool {
    match (&first.value, &second.value) {
        _ if first.is_null() || second.is_null() => first.is_null() && second.is_null(),
        (Value::Scalar(text), Value::Scalar(other)) => {
            text == other && first.is_string() == second.is_string()
        }
        (Value::List(items), Value::List(others)) => {
            let mut pairs = items.iter().zip(others.iter());
            items.len() == others.len() && pairs.all(|(item, other)| is_same(item, other))
        }
        (Value::Map(_), Value::Map(_)) => {
            let values = fields(Some(first));
            let others = fields(Some(second));
            let mut pairs = values.values().zip(others.values());
            values.keys().eq(others.keys()) && pairs.all(|(value, other)| is_same(value, other))
        }
        _ => false,
    }
}

/// The same, where a key may be absent.
pub(super) fn is_same_or_absent(first: Option<&Node>, second: Option<&Node>) -> bool {
    match (first, second) {
        (Some(first), Some(second)) => is_same(first, second),
        _ => first.is_none() && second.is_none(),
    }
}

/// A key whose merged value is not the right one.
pub(super) struct WrongKey {
    pub(super) path: KeyPath,
    pub(super) kind: WrongKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WrongKind {
    /// The two sides' changes collide, so no value is right.
    Clash,
    /// Only the patch has the key, and yet it has other content than the patch gave it.
    ChangedAddition,
    Other,
}

/// The keys to which `merged` gives another value than the three-way merge of `maps` does. They lie
/// at `path`.
pub(super) fn wrong_keys(
    maps: Versions<Option<&Node>>,
    merged: Option<&Node>,
    path: &KeyPath,
) -> Vec<WrongKey> {
    let maps = maps.map(fields);
    let merged = fields(merged);
    let all_maps = maps.as_ref().all().chain([&merged]);
    let names: BTreeSet<&str> = all_maps.flat_map(BTreeMap::keys).copied().collect();
    let mut wrong = Vec::new();
    for name in names {
        let values = maps.as_ref().map(|map| map.get(name).copied());
        let value = merged.get(name).copied();
        let is_map = |node: Option<&Node>| node.is_some_and(Node::is_map);
        let was_map_or_nothing = values
            .base
            .is_none_or(|base| base.is_map() || base.is_null());
        if was_map_or_nothing && [values.ours, values.theirs, value].into_iter().all(is_map) {
            wrong.extend(wrong_keys(values, value, &path.key(name)));
        } else if let Some(kind) = fault(values, value) {
            let path = path.key(name);
            wrong.push(WrongKey { path, kind });
        }
    }
    wrong
}

/// For a value that is not merged by key.
fn fault(values: Versions<Option<&Node>>, merged: Option<&Node>) -> Option<WrongKind> {
    let Versions { base, ours, theirs } = values;
    let right = if is_same_or_absent(ours, base) {
        theirs
    } else if ours.is_none() || is_same_or_absent(theirs, base) || is_same_or_absent(theirs, ours) {
        ours
    } else {
        let is_text = values.all().all(|side| is_merged_as_text(side, merged));
        return (!is_text).then_some(WrongKind::Clash);
    };
    if is_same_or_absent(merged, right) {
        None
    } else if base.is_none() && theirs.is_none() && ours.is_some_and(Node::is_map) {
        Some(WrongKind::ChangedAddition)
    } else {
        Some(WrongKind::Other)
    }
}

/// Where both sides change a list or a text, its lines say what it becomes. The data can only tell
/// that it is still a list or a text.
fn is_merged_as_text(side: Option<&Node>, merged: Option<&Node>) -> bool {
    let (Some(side), Some(merged)) = (side, merged) else {
        return false;
    };
    match (&side.value, &merged.value) {
        (Value::List(_), Value::List(_)) => true,
        (Value::Scalar(_), Value::Scalar(_)) => !side.is_null() && !merged.is_null(),
        _ => false,
    }
}

/// A value, for a message.
pub(super) fn describe(value: &Node) -> String {
    match &value.value {
        _ if value.is_null() => "`null`".to_owned(),
        Value::Scalar(text) if text.is_empty() => "`\"\"`".to_owned(),
        Value::Scalar(text) if text.contains('\n') => "a text".to_owned(),
        Value::Scalar(text) => wording::quote_line(text.as_bytes()),
        Value::List(items) => format!("a list of {}", wording::count(items.len(), "item")),
        Value::Map(pairs) => format!("a map of {}", wording::count(pairs.len(), "key")),
    }
}
