//! A value that is yet to be written into a YAML text, and its spellings.

use super::node::{Node, Value};
use super::write::{self, Syntax};

/// How much deeper than its key a new block is indented.
pub(super) const STEP: &str = "  ";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NewValue {
    /// Written just so: a number, a boolean, null, or anything that is YAML already.
    Literal(String),
    /// A string, which gets quotes where it needs them.
    Text(String),
    List(Vec<NewValue>),
    Map(Vec<(String, NewValue)>),
}

impl NewValue {
    /// The value of `node`, with its type. A key that is no scalar becomes empty.
    pub(crate) fn of(node: &Node) -> NewValue {
        match &node.value {
            _ if node.is_null() => NewValue::Literal("null".into()),
            Value::Scalar(text) if node.is_string() => NewValue::Text(text.to_string()),
            Value::Scalar(text) => NewValue::Literal(text.to_string()),
            Value::List(items) => NewValue::List(items.iter().map(NewValue::of).collect()),
            Value::Map(pairs) => {
                let pairs = pairs.iter();
                let fields = pairs.map(|(key, value)| (key.spelling().into(), NewValue::of(value)));
                NewValue::Map(fields.collect())
            }
        }
    }

    /// Whether `node` holds this data.
    pub(crate) fn is_in(&self, node: &Node) -> bool {
        match (self, &node.value) {
            (NewValue::List(values), Value::List(items)) => {
                let mut pairs = values.iter().zip(items.iter());
                values.len() == items.len() && pairs.all(|(value, item)| value.is_in(item))
            }
            (NewValue::Map(fields), Value::Map(pairs)) => {
                let has = |(name, value): &(String, NewValue)| {
                    node.spelled_pair(name)
                        .is_some_and(|(_, own)| value.is_in(own))
                };
                fields.len() == pairs.len() && fields.iter().all(has)
            }
            (_, Value::Scalar(_)) => *self == NewValue::of(node),
            _ => false,
        }
    }

    /// Like [`NewValue::is_in`], but a scalar only has to be spelled alike, in quotes or not.
    pub(crate) fn resembles(&self, node: &Node) -> bool {
        match self {
            NewValue::Literal(text) | NewValue::Text(text) if node.text() == Some(text) => true,
            _ => self.is_in(node),
        }
    }

    /// The strings in it.
    pub(crate) fn texts(&self) -> Vec<&str> {
        match self {
            NewValue::Literal(_) => Vec::new(),
            NewValue::Text(text) => vec![text],
            NewValue::List(items) => items.iter().flat_map(NewValue::texts).collect(),
            NewValue::Map(fields) => fields.iter().flat_map(|(_, value)| value.texts()).collect(),
        }
    }

    /// The same value, with `change` made to each string in it.
    pub(crate) fn map_texts<E>(
        &self,
        change: &impl Fn(&str) -> Result<String, E>,
    ) -> Result<NewValue, E> {
        Ok(match self {
            NewValue::Literal(_) => self.clone(),
            NewValue::Text(text) => NewValue::Text(change(text)?),
            NewValue::List(items) => {
                let changed = items.iter().map(|item| item.map_texts(change));
                NewValue::List(changed.collect::<Result<_, E>>()?)
            }
            NewValue::Map(fields) => {
                let mut changed = Vec::new();
                for (name, value) in fields {
                    changed.push((name.clone(), value.map_texts(change)?));
                }
                NewValue::Map(changed)
            }
        })
    }

    /// Whether it takes lines of its own in block style.
    pub(super) fn is_block(&self) -> bool {
        match self {
            NewValue::Literal(_) | NewValue::Text(_) => false,
            NewValue::List(items) => !items.is_empty(),
            NewValue::Map(fields) => !fields.is_empty(),
        }
    }

    /// As YAML on one line.
    pub(crate) fn inline(&self) -> String {
        self.inline_in(Syntax::Yaml)
    }

    pub(super) fn inline_in(&self, syntax: Syntax) -> String {
        match self {
            NewValue::Literal(text) => text.clone(),
            NewValue::Text(text) => syntax.string(text),
            NewValue::List(items) => {
                let items = items.iter().map(|item| item.inline_in(syntax));
                format!("[{}]", Vec::from_iter(items).join(", "))
            }
            NewValue::Map(fields) => {
                let fields = fields.iter();
                let fields = fields.map(|(name, value)| value.inline_field(name, syntax));
                format!("{{{}}}", Vec::from_iter(fields).join(", "))
            }
        }
    }

    pub(super) fn inline_field(&self, name: &str, syntax: Syntax) -> String {
        format!("{}: {}", syntax.string(name), self.inline_in(syntax))
    }

    /// On one line, and a string in the same quotes as the `old` spelling.
    pub(super) fn inline_like(&self, old: &str, syntax: Syntax) -> String {
        match (self, old.chars().next()) {
            (NewValue::Text(text), Some('\'')) if write::fits_single_quotes(text) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            (NewValue::Text(text), Some('"')) => write::quoted(text),
            _ => self.inline_in(syntax),
        }
    }

    /// As lines. The first starts with `lead`, such as `  - `, and the others with as many spaces.
    pub(super) fn block(&self, lead: &str) -> String {
        let indent = " ".repeat(lead.len());
        let mut leads = [lead].into_iter().chain(std::iter::repeat(indent.as_str()));
        let mut next_lead = || leads.next().unwrap_or_default();
        match self {
            NewValue::List(items) if self.is_block() => {
                let lines = items
                    .iter()
                    .map(|item| item.block(&format!("{}- ", next_lead())));
                lines.collect()
            }
            NewValue::Map(fields) if self.is_block() => {
                let lines = fields
                    .iter()
                    .map(|(name, value)| value.block_field(next_lead(), name));
                lines.collect()
            }
            _ => format!("{lead}{}\n", self.inline()),
        }
    }

    /// As lines, under the key `name`, which follows `lead`.
    pub(super) fn block_field(&self, lead: &str, name: &str) -> String {
        if !self.is_block() {
            return format!("{lead}{}\n", self.inline_field(name, Syntax::Yaml));
        }
        let indent = " ".repeat(lead.len()) + STEP;
        format!("{lead}{}:\n{}", write::string(name), self.block(&indent))
    }
}
