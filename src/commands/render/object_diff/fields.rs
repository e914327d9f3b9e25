//! Flattens an object into fields, such as `spec.containers[name=app].image`, and their values.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::yaml::{Node, Value};

/// The words that mean something else without quotes, in any letter case.
const KEYWORDS: [&str; 7] = ["true", "false", "null", "yes", "no", "on", "off"];

/// One object's values, by field path.
pub(super) type Fields = BTreeMap<String, String>;

pub(super) fn flatten(object: &Node) -> Fields {
    let mut fields = Fields::new();
    add_node(object, "", &mut fields);
    fields
}

/// The fields that have different values or are in only one of the two, in order.
pub(super) fn differing<'a>(a: &'a Fields, b: &'a Fields) -> BTreeSet<&'a str> {
    a.keys()
        .chain(b.keys())
        .map(String::as_str)
        .filter(|&field| a.get(field) != b.get(field))
        .collect()
}

fn add_node(node: &Node, field: &str, fields: &mut Fields) {
    let value = match &node.value {
        Value::Scalar(_) => scalar_text(node),
        Value::Map(pairs) if pairs.is_empty() => "{}".to_owned(),
        Value::Map(pairs) => return add_map(pairs, field, fields),
        Value::List(items) if items.iter().all(is_scalar) => list_text(items),
        Value::List(items) => return add_list(items, field, fields),
    };
    fields.insert(field.trim_start_matches('.').to_owned(), value);
}

fn add_map(pairs: &[(Node, Node)], field: &str, fields: &mut Fields) {
    for (key, value) in pairs {
        let key = key.text().unwrap_or_default();
        let is_plain = key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let inner_field = if is_plain {
            format!("{field}.{key}")
        } else {
            format!("{field}[{key}]")
        };
        add_node(value, &inner_field, fields);
    }
}

/// Items go by their name where they can, so that one insertion does not shift all the others.
fn add_list(items: &[Node], field: &str, fields: &mut Fields) {
    let names: BTreeSet<&str> = items.iter().filter_map(item_name).collect();
    let all_have_unique_names = names.len() == items.len();
    for (index, item) in items.iter().enumerate() {
        let inner_field = match item_name(item) {
            Some(name) if all_have_unique_names => format!("{field}[name={name}]"),
            _ => format!("{field}[{index}]"),
        };
        add_node(item, &inner_field, fields);
    }
}

fn item_name(item: &Node) -> Option<&str> {
    item.get("name")?.text()
}

fn is_scalar(node: &Node) -> bool {
    matches!(node.value, Value::Scalar(_))
}

fn list_text(scalars: &[Node]) -> String {
    let texts: Vec<String> = scalars.iter().map(scalar_text).collect();
    format!("[{}]", texts.join(", "))
}

/// A scalar as text. Its quotes are kept only where they change its type, as in `"1"`.
fn scalar_text(node: &Node) -> String {
    let Some(text) = node.text() else {
        return "null".to_owned();
    };
    if node.delimited && needs_quotes_to_be_text(text) {
        format!("\"{text}\"")
    } else {
        text.to_owned()
    }
}

fn needs_quotes_to_be_text(text: &str) -> bool {
    let is_number = text.parse::<f64>().is_ok();
    text.is_empty() || is_number || KEYWORDS.contains(&text.to_lowercase().as_str())
}
