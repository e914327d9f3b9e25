//! The YAML tree, and the ways to look into it. A lookup in a node of another shape finds nothing.

use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) line: usize,
    /// Where it stands in the text; for an alias, where the alias stands. It is empty for a null
    /// that is not spelled out.
    pub(crate) span: Range<usize>,
    /// A collection in brackets, or a scalar in quotes or a block.
    pub(crate) delimited: bool,
    /// A scalar after `|` or `>`.
    pub(super) is_text_block: bool,
    /// Whether a tag such as `!!str` gives it its type.
    pub(crate) has_tag: bool,
}

/// Clones share their content, so that an alias copies nothing.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar(Arc<str>),
    List(Arc<[Node]>),
    /// Keys and values, with `<<` merges resolved.
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    /// The null that an empty text stands for.
    pub(crate) fn empty_document() -> Node {
        Node {
            value: Value::Scalar("".into()),
            line: 1,
            span: 0..0,
            delimited: false,
            is_text_block: false,
            has_tag: false,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        let Value::Scalar(text) = &self.value else {
            return false;
        };
        !self.delimited && matches!(&**text, "" | "~" | "null" | "Null" | "NULL")
    }

    /// A scalar's text, unless it is null.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// A scalar's text, even if it spells null. It is empty for a list or a map.
    pub(crate) fn spelling(&self) -> &str {
        match &self.value {
            Value::Scalar(text) => text,
            Value::List(_) | Value::Map(_) => "",
        }
    }

    /// Whether it is a scalar that no parser takes for a number, a boolean or null.
    pub(crate) fn is_string(&self) -> bool {
        let text = self.text();
        text.is_some_and(|text| self.delimited || !super::write::may_have_other_type(text))
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Whether `test` holds for this node or for one inside it.
    pub(crate) fn has_any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        let mut pairs = self.pairs().iter();
        test(self)
            || self.items().iter().any(|item| item.has_any(test))
            || pairs.any(|(key, value)| key.has_any(test) || value.has_any(test))
    }

    /// Whether it is what YAML makes of a template's `{{ … }}`: a map whose key is a map.
    pub(crate) fn is_template_action(&self) -> bool {
        self.delimited && self.pairs().iter().any(|(key, _)| key.is_map())
    }

    /// A list's items.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Scalar(_) | Value::Map(_) => &[],
        }
    }

    /// A map's keys and values.
    pub(crate) fn pairs(&self) -> &[(Node, Node)] {
        match &self.value {
            Value::Map(pairs) => pairs,
            Value::Scalar(_) | Value::List(_) => &[],
        }
    }

    /// The key and the value of a field. Of repeated keys, the last counts.
    pub(crate) fn pair(&self, key: &str) -> Option<&(Node, Node)> {
        self.pairs()
            .iter()
            .rfind(|(name, _)| name.text() == Some(key))
    }

    /// The same, where a key may also be spelled as null is.
    pub(crate) fn spelled_pair(&self, key: &str) -> Option<&(Node, Node)> {
        self.pairs()
            .iter()
            .rfind(|(name, _)| name.spelling() == key)
    }

    /// The value under exactly this key.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.pair(key)?;
        Some(value)
    }

    /// The value under this key in any letter case, as Helm finds it.
    pub(crate) fn field(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.pairs().iter().rfind(|(name, _)| {
            name.text()
                .is_some_and(|name| name.eq_ignore_ascii_case(key))
        })?;
        Some(value)
    }

    /// The text of a [field](Node::field), unless it is empty.
    pub(crate) fn field_text(&self, key: &str) -> Option<&str> {
        self.field(key)?.text().filter(|text| !text.is_empty())
    }

    /// The items of a [field](Node::field).
    pub(crate) fn field_items(&self, key: &str) -> &[Node] {
        self.field(key).map_or(&[], Node::items)
    }
}
