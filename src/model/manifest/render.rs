//! The `render` key: what Helm is given when a package is rendered.

use std::collections::BTreeSet;

use super::wire::RenderWire;
use crate::base::error::{Error, Result};
use crate::base::yaml::{Node, Value};

const LONGEST_RELEASE: usize = 53;
const LONGEST_NAMESPACE: usize = 63;

#[derive(Clone, Debug, Default)]
pub(crate) struct RenderSettings {
    pub(crate) values: Vec<ValuesFile>,
    pub(crate) set: Vec<Assignment>,
    pub(crate) release: Option<String>,
    pub(crate) namespace: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct ValuesFile {
    /// From the package. It may climb out of that, and has yet to be held to the repository.
    pub(crate) path: String,
    pub(crate) line: usize,
}

/// One key of `set`.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    /// Spelled as for `helm --set`.
    pub(crate) key: String,
    pub(crate) value: AssignedValue,
}

#[derive(Clone, Debug)]
pub(crate) enum AssignedValue {
    /// Spelled as for `helm --set`, which guesses its type.
    Guessed(String),
    /// Text that `helm --set` would take for a number, a boolean or null.
    Text(String),
}

impl Assignment {
    /// `key=value`, as `--set` takes it, or for text `--set-json`.
    pub(crate) fn spelled(&self) -> String {
        match &self.value {
            AssignedValue::Guessed(value) => format!("{}={value}", self.key),
            AssignedValue::Text(text) => format!("{}=\"{text}\"", self.key),
        }
    }

    /// Whether the values file `values` gives this key a value, or replaces what it lies in.
    pub(crate) fn is_overridden_by(&self, values: &Node) -> bool {
        let mut node = values;
        for part in split_unescaped(&self.key, '.') {
            // A file replaces a list as a whole, whatever the index.
            let name = unescape(split_unescaped(part, '[')[0]);
            let Some(inner) = node.get(&name) else {
                return false;
            };
            if !matches!(inner.value, Value::Map(_)) {
                return true;
            }
            node = inner;
        }
        true
    }
}

/// Reads the key. Its `node` gives errors their line.
pub(super) fn read(wire: RenderWire, node: &Node) -> Result<RenderSettings> {
    let line_of = |key: &str| node.get(key).unwrap_or(node).line;
    if let Some(release) = &wire.release {
        require_release_name(release).map_err(|error| error.on_line(line_of("release")))?;
    }
    if let Some(namespace) = &wire.namespace {
        require_namespace(namespace).map_err(|error| error.on_line(line_of("namespace")))?;
    }
    let mut values = Vec::new();
    for (path, item) in wire.values.into_iter().zip(node.field_items("values")) {
        values.push(values_file(path, item.line)?);
    }
    Ok(RenderSettings {
        values,
        set: match node.get("set") {
            Some(set) => assignments(set)?,
            None => Vec::new(),
        },
        release: wire.release,
        namespace: wire.namespace,
    })
}

/// Helm's rule for the name of a release.
pub(crate) fn require_release_name(name: &str) -> Result<()> {
    if name.len() <= LONGEST_RELEASE && name.split('.').all(is_dns_label) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("`{name}` cannot be the name of a release"),
        format!(
            "use up to {LONGEST_RELEASE} lower-case letters, digits, `-` and `.`, with a letter \
             or digit at each end"
        ),
    ))
}

fn require_namespace(name: &str) -> Result<()> {
    if name.len() <= LONGEST_NAMESPACE && is_dns_label(name) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("`{name}` cannot be the name of a namespace"),
        format!(
            "use up to {LONGEST_NAMESPACE} lower-case letters, digits and `-`, with a letter or \
             digit at each end"
        ),
    ))
}

fn is_dns_label(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty()
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.chars().all(is_allowed)
}

fn values_file(path: String, line: usize) -> Result<ValuesFile> {
    let is_relative = !path.starts_with('/') && !path.contains("://");
    if path.is_empty() || !is_relative || path.contains('\\') {
        let message = format!("the values file `{path}` is not a path from the package");
        let hint = "keep the file in the repository, and name it as in `ci/values.yaml`";
        return Err(Error::invalid(message, hint).on_line(line));
    }
    Ok(ValuesFile { path, line })
}

fn assignments(set: &Node) -> Result<Vec<Assignment>> {
    if set.text().is_some() {
        return Err(bad_set("`set` is neither a list nor a map", set));
    }
    let mut assignments = Vec::new();
    for item in set.items() {
        add_list_item(item, &mut assignments)?;
    }
    add_pairs(None, set, &mut assignments)?;
    Ok(assignments)
}

/// No message quotes a value, which may be a password.
fn bad_set(message: impl Into<String>, node: &Node) -> Error {
    let hint = "write `set: [image.tag=v1]`, or `set: {image.tag: v1}`";
    Error::invalid(message, hint).on_line(node.line)
}

/// Like one `--set`, an item may have several assignments with commas between them.
fn add_list_item(item: &Node, assignments: &mut Vec<Assignment>) -> Result<()> {
    let not_an_assignment = || bad_set("this item of `set` is not of the form KEY=VALUE", item);
    let mut rest = item.text().ok_or_else(not_an_assignment)?;
    loop {
        let (key, after_key) = split_once_unescaped(rest, '=').ok_or_else(not_an_assignment)?;
        if key.is_empty() || split_once_unescaped(key, ',').is_some() {
            return Err(not_an_assignment());
        }
        let (value, after_value) = after_key.split_at(value_length(after_key));
        assignments.push(Assignment {
            key: key.to_owned(),
            value: AssignedValue::Guessed(value.to_owned()),
        });
        rest = after_value.strip_prefix(',').unwrap_or(after_value);
        if rest.is_empty() {
            return Ok(());
        }
    }
}

/// The length of the value that `text` starts with: a `{list}`, or all up to a comma.
fn value_length(text: &str) -> usize {
    let length = if text.starts_with('{') {
        split_once_unescaped(text, '}').map(|(list, _)| list.len() + 1)
    } else {
        split_once_unescaped(text, ',').map(|(value, _)| value.len())
    };
    length.unwrap_or(text.len())
}

/// The keys of `set` itself are spelled as for `--set`. Those of a map inside it, below `parent`,
/// are plain names as in a values file.
fn add_pairs(parent: Option<&str>, map: &Node, assignments: &mut Vec<Assignment>) -> Result<()> {
    let mut names = BTreeSet::new();
    for (key_node, value) in map.pairs() {
        let name = key_node.text().unwrap_or_default();
        if name.is_empty() || (parent.is_none() && split_once_unescaped(name, '=').is_some()) {
            return Err(bad_set("this is not the key of a value", key_node));
        }
        if !names.insert(name) {
            let message = format!("duplicate key `{name}`");
            return Err(Error::invalid(message, "remove one of the two").on_line(key_node.line));
        }
        let key = match parent {
            Some(parent) => format!("{parent}.{}", escape(name, r"\.,=[")),
            None => name.to_owned(),
        };
        if value.pairs().is_empty() {
            let value = scalar(&key, value)?;
            assignments.push(Assignment { key, value });
        } else {
            add_pairs(Some(&key), value, assignments)?;
        }
    }
    Ok(())
}

/// A map's value is taken as it is written, and one in quotes stays text.
fn scalar(key: &str, node: &Node) -> Result<AssignedValue> {
    if node.is_null() {
        return Ok(AssignedValue::Guessed("null".to_owned()));
    }
    let Some(text) = node.text() else {
        let message = format!("`set` gives `{key}` a list or an empty map");
        let hint = "put that in a file, and list the file under `values`";
        return Err(Error::invalid(message, hint).on_line(node.line));
    };
    let is_keyword = matches!(text.to_lowercase().as_str(), "true" | "false" | "null");
    if node.delimited && (is_keyword || text.parse::<i64>().is_ok()) {
        return Ok(AssignedValue::Text(text.to_owned()));
    }
    Ok(AssignedValue::Guessed(escape(text, r"\,{")))
}

/// Puts a backslash before each of the `special` characters.
fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if special.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => plain.extend(characters.next()),
            other => plain.push(other),
        }
    }
    plain
}

/// Splits at the first `separator` that has no backslash before it.
fn split_once_unescaped(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == separator {
            return Some((&text[..offset], &text[offset + separator.len_utf8()..]));
        }
    }
    None
}

/// There is always at least one part.
fn split_unescaped(mut text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = split_once_unescaped(text, separator) {
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}
