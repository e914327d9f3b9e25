//! Reads the items of `transforms` and `stamps`, for the manifest and for the lock's copy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::one_or_more::OneOrMore;
use crate::base::error::{Error, Result};
use crate::base::glob::Rule;
use crate::base::yaml::{self, KeyPath, NewValue, Node};
use crate::model::source::Source;
use crate::model::transform::{Action, KeyChange, Replacement, Transform};

const VERBS: [&str; 5] = ["replace", "regex", "set", "delete", "drop"];

// The values of `set` and `where` are read from the YAML tree, which knows what is in quotes.
/// An edit that is run on each release. It has exactly one of replace, regex, set, delete and drop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Transform", extend("oneOf" = one_verb()))]
pub(super) struct TransformWire {
    /// A path or a glob, or a list of them: below the chart's dest, or for a stamp the package.
    files: Option<OneOrMore>,
    /// Literal text, each occurrence of which becomes `with`.
    replace: Option<String>,
    /// A pattern of the regex crate, each match of which becomes `with`.
    regex: Option<String>,
    /// The new text. After `regex`, ${1} is a group.
    with: Option<String>,
    /// For set, delete and drop: keys with the values that a document must have.
    #[serde(rename = "where")]
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    _selector: Option<BTreeMap<String, IgnoredAny>>,
    /// Keys, spelled as for `helm --set`, with their new values.
    #[serde(rename = "set")]
    #[schemars(with = "Option<BTreeMap<String, serde_json::Value>>")]
    _set: Option<BTreeMap<String, IgnoredAny>>,
    /// The keys to remove.
    delete: Option<OneOrMore>,
    /// Remove the YAML documents that `where` selects.
    drop: Option<bool>,
    /// Whether it may find nothing to act on.
    optional: Option<bool>,
}

fn one_verb() -> Vec<serde_json::Value> {
    VERBS
        .map(|verb| serde_json::json!({ "required": [verb] }))
        .into()
}

/// What the items of a list act on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Chart,
    /// The one file of a `file` source.
    SingleFile,
    /// The user's files: these items are stamps.
    OwnFiles,
}

/// The `transforms` in the `entry` of a chart from `source`.
pub(crate) fn of_chart(entry: &Node, source: &Source) -> Result<Vec<Transform>> {
    let subject = if source.is_single_file() {
        Subject::SingleFile
    } else {
        Subject::Chart
    };
    read_list(entry.field_items("transforms"), subject)
}

pub(super) fn read_list(items: &[Node], subject: Subject) -> Result<Vec<Transform>> {
    let hint = "write it as in `{files: values.yaml, set: {image.tag: \"1.2\"}}`";
    let mut transforms = Vec::new();
    for node in items {
        let reader = TransformReader {
            wire: yaml::read(node, hint)?,
            node,
            subject,
        };
        transforms.push(Transform {
            files: reader.files()?,
            action: reader.action()?,
            optional: reader.wire.optional.unwrap_or(false),
            line: node.line,
        });
    }
    Ok(transforms)
}

struct TransformReader<'a> {
    wire: TransformWire,
    node: &'a Node,
    subject: Subject,
}

impl TransformReader<'_> {
    /// An error on the line of `key`, or of the item if it has no such key.
    fn refuse(&self, key: &str, message: impl Into<String>, hint: &str) -> Error {
        let line = self
            .node
            .pair(key)
            .map_or(self.node.line, |(key, _)| key.line);
        Error::invalid(message, hint).on_line(line)
    }

    fn files(&self) -> Result<Vec<Rule>> {
        let given = self.wire.files.as_ref().map_or(&[][..], |files| &files.0);
        let hint = match self.subject {
            Subject::SingleFile if given.is_empty() => return Ok(Vec::new()),
            Subject::SingleFile => {
                return Err(self.refuse(
                    "files",
                    "a `file` source has only one file",
                    "remove `files`",
                ));
            }
            Subject::Chart => {
                "give a path or a glob below the chart's dest, such as \"templates/**\""
            }
            Subject::OwnFiles => "give a path or a glob of your own files, inside the package",
        };
        if given.is_empty() {
            return Err(self.refuse("files", "this item names no `files`", hint));
        }
        let rules = given.iter().map(|text| Rule::parse(text));
        rules
            .map(|rule| rule.map_err(|why| self.refuse("files", why, hint)))
            .collect()
    }

    fn verb(&self) -> Result<&'static str> {
        let mut given = VERBS.to_vec();
        given.retain(|verb| self.node.pair(verb).is_some());
        let [verb] = given[..] else {
            let message =
                "an item needs exactly one of `replace`, `regex`, `set`, `delete` and `drop`";
            let second = given.get(1).unwrap_or(&"");
            return Err(self.refuse(second, message, "give each edit an item of its own"));
        };
        if self.subject == Subject::OwnFiles && !["regex", "set"].contains(&verb) {
            let message = format!("a stamp cannot `{verb}`");
            let hint = "use `regex` or `set`, which find their place again at the next version";
            return Err(self.refuse(verb, message, hint));
        }
        Ok(verb)
    }

    fn action(&self) -> Result<Action> {
        let verb = self.verb()?;
        let is_for_text = ["replace", "regex"].contains(&verb);
        let foreign = if is_for_text { "where" } else { "with" };
        if self.node.pair(foreign).is_some() {
            let message = format!("`{foreign}` does not go with `{verb}`");
            return Err(self.refuse(foreign, message, "remove the key"));
        }
        if is_for_text {
            return self.replacement(verb).map(Action::Text);
        }
        let selector = self.assignments("where")?;
        if selector.is_empty() && self.node.pair("where").is_some() {
            let hint = "give it a key and a value, as in `{kind: Namespace}`, or remove it";
            return Err(self.refuse("where", "`where` is empty", hint));
        }
        let change = self.key_change(verb)?;
        if matches!(change, KeyChange::Drop) && selector.is_empty() {
            let hint =
                "add one, as in `where: {kind: Namespace}`; a whole file goes under `remove`";
            return Err(self.refuse(verb, "`drop` needs a `where`", hint));
        }
        Ok(Action::Keys { selector, change })
    }

    fn replacement(&self, verb: &str) -> Result<Replacement> {
        let Some(with) = &self.wire.with else {
            let hint = "add it; `with: \"\"` removes what is found";
            return Err(self.refuse("with", format!("`{verb}` needs a `with`"), hint));
        };
        let replacement = match &self.wire.regex {
            Some(pattern) => Replacement::of_pattern(pattern, with),
            None => Replacement::of_text(self.wire.replace.as_deref().unwrap_or_default(), with),
        };
        let hint = "correct it; in a pattern, `{`, `(` and `.` need a `\\` to stand for \
                    themselves, and `replace` takes text as it is";
        replacement.map_err(|why| self.refuse(verb, why, hint))
    }

    fn key_change(&self, verb: &str) -> Result<KeyChange> {
        let mut keys = Vec::new();
        for key in self.wire.delete.iter().flat_map(|keys| &keys.0) {
            keys.push(self.key_path(verb, key)?);
        }
        let values = self.assignments("set")?;
        if !keys.is_empty() {
            Ok(KeyChange::Delete(keys))
        } else if !values.is_empty() {
            Ok(KeyChange::Set(values))
        } else if self.wire.drop == Some(true) {
            Ok(KeyChange::Drop)
        } else {
            let message = format!("this `{verb}` does nothing");
            Err(self.refuse(verb, message, "complete the item, or remove it"))
        }
    }

    fn assignments(&self, field: &str) -> Result<Vec<(KeyPath, NewValue)>> {
        let mut assignments = Vec::new();
        for (key, value) in self.node.get(field).map_or(&[][..], Node::pairs) {
            if value.has_any(&is_bare_placeholder) {
                let message = "YAML reads a placeholder without quotes as a map";
                let hint = "put it in quotes, as in \"{version}\"";
                return Err(Error::invalid(message, hint).on_line(value.line));
            }
            if value.has_any(&|node| node.has_tag) {
                let hint = "remove it; quotes make a value a string";
                return Err(Error::invalid("this value has a tag", hint).on_line(value.line));
            }
            assignments.push((self.key_path(field, key.spelling())?, NewValue::of(value)));
        }
        Ok(assignments)
    }

    fn key_path(&self, field: &str, text: &str) -> Result<KeyPath> {
        let hint =
            r"spell it as for `helm --set`: dots between keys, `\.` for a dot, `[0]` for an item";
        KeyPath::parse(text).map_err(|why| self.refuse(field, why, hint))
    }
}

/// Whether `node` is a map such as `{version}` or `{{ .Values.x }}`.
fn is_bare_placeholder(node: &Node) -> bool {
    let is_one = |(key, value): &(Node, Node)| {
        let names_one = ["version", "chartVersion", "appVersion"].contains(&key.spelling());
        names_one && value.is_null() && value.span.is_empty()
    };
    node.is_template_action() || (node.delimited && node.pairs().iter().any(is_one))
}
