//! Compares the data of a document before and after an edit.

use crate::base::yaml::key_path::{KeyPath, KeyStep};
use crate::base::yaml::new_value::NewValue;
use crate::base::yaml::node::{Node, Value};

/// Whether `after` is `before` with `new` at the end of `steps`, or with nothing there for `None`.
pub(super) fn is_edit_of(
    before: &Node,
    after: &Node,
    steps: &[KeyStep],
    new: Option<&NewValue>,
) -> bool {
    let Some((step, deeper)) = steps.split_first() else {
        return new.is_some_and(|new| new.is_in(after));
    };
    let is_deletion = deeper.is_empty() && new.is_none();
    let new_others = match step {
        KeyStep::Item(_) if is_deletion => after.items().iter().collect(),
        _ => others(after, step),
    };
    if !are_alike(&others(before, step), &new_others) {
        return false;
    }
    let nothing = Node::empty_document();
    let old = step.take(before).unwrap_or(&nothing);
    match step.take(after) {
        _ if is_deletion => member_count(after) < member_count(before),
        Some(child) => is_edit_of(old, child, deeper, new),
        None => false,
    }
}

pub(super) fn member_count(node: &Node) -> usize {
    node.pairs().len() + node.items().len()
}

/// The keys and values in `node`, without those that `step` leads to.
fn others<'n>(node: &'n Node, step: &KeyStep) -> Vec<&'n Node> {
    match step {
        KeyStep::Key(name) => {
            let pairs = node
                .pairs()
                .iter()
                .filter(|(key, _)| key.spelling() != name);
            pairs.flat_map(|(key, value)| [key, value]).collect()
        }
        KeyStep::Item(index) => {
            let items = node.items().iter().enumerate();
            items
                .filter(|(at, _)| at != index)
                .map(|(_, item)| item)
                .collect()
        }
    }
}

fn are_alike(nodes: &[&Node], others: &[&Node]) -> bool {
    let mut pairs = nodes.iter().zip(others);
    nodes.len() == others.len() && pairs.all(|(node, other)| is_alike(node, other))
}

/// Whether two nodes have the same data, in the same order and style.
fn is_alike(node: &Node, other: &Node) -> bool {
    match (&node.value, &other.value) {
        (Value::Scalar(text), Value::Scalar(other_text)) => {
            text == other_text && node.delimited == other.delimited
        }
        (Value::List(items), Value::List(others)) => {
            let mut pairs = items.iter().zip(others.iter());
            items.len() == others.len() && pairs.all(|(item, other)| is_alike(item, other))
        }
        (Value::Map(fields), Value::Map(others)) => {
            let mut pairs = fields.iter().zip(others.iter());
            fields.len() == others.len()
                && pairs
                    .all(|(one, other)| is_alike(&one.0, &other.0) && is_alike(&one.1, &other.1))
        }
        _ => false,
    }
}

/// The path of the last value in `node`, if that is a text block which keeps its last line end.
pub(super) fn final_text_block(node: &Node, path: KeyPath) -> Option<KeyPath> {
    if let Some((key, value)) = node.pairs().last() {
        return final_text_block(value, path.key(key.spelling()));
    }
    if let Some(item) = node.items().last() {
        return final_text_block(item, path.item(node.items().len() - 1));
    }
    (node.is_text_block && node.spelling().ends_with('\n')).then_some(path)
}
