//! YAML as a tree that remembers where each value stood and how it was spelled.
//!
//! The parser is granit-parser, the one under serde-saphyr. Building the tree here gives what typed
//! deserialisation cannot: scalars stay text (`1.10` is never 1.1), a manifest can be edited in place,
//! and one odd index entry can be skipped. [`read`] turns a tree into a type.

mod de;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, StructureStyle};

pub(crate) use self::de::read;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};
use crate::base::text;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) line: usize,
    /// Where it stands in the text; for an alias, where the alias stands.
    pub(crate) span: Range<usize>,
    /// A collection in brackets, or a scalar in quotes or a block.
    pub(crate) delimited: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar(Arc<str>),
    List(Arc<[Node]>),
    /// With `<<` merges resolved.
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar(text) if !self.delimited && matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A scalar's text, unless it is null.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    pub(crate) fn pairs(&self) -> &[(Node, Node)] {
        if let Value::Map(pairs) = &self.value {
            pairs
        } else {
            &[]
        }
    }

    /// The key and the value of a field. Of repeated keys, the last counts.
    pub(crate) fn pair(&self, key: &str) -> Option<&(Node, Node)> {
        self.pairs()
            .iter()
            .rfind(|(name, _)| name.text() == Some(key))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.pair(key).map(|(_, value)| value)
    }

    /// A field, whatever the letter case of its key, as Helm finds it.
    pub(crate) fn field(&self, key: &str) -> Option<&Node> {
        let named = |name: &Node| {
            name.text()
                .is_some_and(|name| name.eq_ignore_ascii_case(key))
        };
        self.pairs()
            .iter()
            .rfind(|(name, _)| named(name))
            .map(|(_, value)| value)
    }

    pub(crate) fn field_text(&self, key: &str) -> Option<&str> {
        self.field(key)?.text().filter(|text| !text.is_empty())
    }

    pub(crate) fn field_items(&self, key: &str) -> &[Node] {
        self.field(key).map_or(&[], Node::items)
    }
}

/// The first document of `text`; null if there is none.
pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Node> {
    let null = || Node {
        value: Value::Scalar("".into()),
        line: 1,
        span: 0..0,
        delimited: false,
    };
    Ok(documents(text, 1, limits)?.pop().unwrap_or_else(null))
}

/// Up to `most` documents of `text`.
pub(crate) fn documents(text: &str, most: usize, limits: &Limits) -> Result<Vec<Node>> {
    let mut builder = Builder {
        limits,
        open: Vec::new(),
        anchors: HashMap::new(),
        nodes: 0,
        copied: 0,
    };
    let mut options = granit_parser::Options::default();
    options.flow_nesting_limit = limits.get(Limit::YamlDepth).saturating_add(1) as usize;
    options.block_nesting_limit = options.flow_nesting_limit;
    let mut parser = Parser::new_from_str_with_options(text, options);
    let mut documents = Vec::new();
    while let Some(next) = parser.next_event() {
        let (event, span) = next.map_err(|error| explain(&error, text, limits))?;
        if matches!(event, Event::DocumentEnd { .. }) && documents.len() >= most {
            break;
        }
        let line = span.start.line();
        let built = builder.take(event, line, span.byte_range().unwrap_or_default());
        documents.extend(built.map_err(|error| error.on_line(line))?);
    }
    Ok(documents)
}

/// A node with what an alias to it would cost.
#[derive(Clone)]
struct Weighed {
    node: Node,
    size: u64,
    depth: u64,
}

struct Open {
    head: Weighed,
    is_map: bool,
    anchor: usize,
    children: Vec<Node>,
}

struct Builder<'a> {
    limits: &'a Limits,
    open: Vec<Open>,
    anchors: HashMap<usize, Weighed>,
    nodes: u64,
    copied: u64,
}

impl Builder<'_> {
    /// Takes one event, and returns the document that it completes.
    fn take(&mut self, event: Event<'_>, line: usize, span: Range<usize>) -> Result<Option<Node>> {
        let leaf = |value: Value, delimited: bool| {
            // Long text weighs more, so that aliases cannot multiply it either.
            let size = 1 + span.len() as u64 / 256;
            Weighed {
                node: Node {
                    value,
                    line,
                    span: span.clone(),
                    delimited,
                },
                size,
                depth: 0,
            }
        };
        let is_map = matches!(event, Event::MappingStart { .. });
        let (done, anchor) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => (
                leaf(
                    Value::Scalar(value.into()),
                    !matches!(style, ScalarStyle::Plain { .. }),
                ),
                anchor_id,
            ),
            Event::SequenceStart {
                style, anchor_id, ..
            }
            | Event::MappingStart {
                style, anchor_id, ..
            } => {
                let head = leaf(Value::List(Arc::default()), style == StructureStyle::Flow);
                self.open.push(Open {
                    head,
                    is_map,
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                self.limits
                    .check(Limit::YamlDepth, self.open.len() as u64, "the nesting")?;
                return Ok(None);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open {
                    mut head,
                    is_map,
                    anchor,
                    children,
                }) = self.open.pop()
                else {
                    return Ok(None);
                };
                let last = children
                    .last()
                    .map_or(head.node.span.end, |child| child.span.end);
                head.node.span.end = if head.node.delimited { span.end } else { last };
                head.node.value = if is_map {
                    Value::Map(pair_up(children))
                } else {
                    Value::List(children.into())
                };
                (head, anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(mut copy) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(Error::invalid(
                        "an alias lies inside its own anchor",
                        "write the value out",
                    ));
                };
                self.copied += copy.size;
                self.limits.check(
                    Limit::YamlAliases,
                    self.copied,
                    "what the aliases expand to",
                )?;
                self.limits.check(
                    Limit::YamlDepth,
                    self.open.len() as u64 + copy.depth,
                    "the nesting",
                )?;
                (copy.node.line, copy.node.span) = (line, span);
                (copy, 0)
            }
            _ => return Ok(None),
        };
        self.nodes += 1;
        self.limits
            .check(Limit::YamlNodes, self.nodes, "the document")?;
        if anchor != 0 {
            self.anchors.insert(anchor, done.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            return Ok(Some(done.node));
        };
        parent.head.size += done.size;
        parent.head.depth = parent.head.depth.max(done.depth + 1);
        parent.children.push(done.node);
        Ok(None)
    }
}

fn pair_up(children: Vec<Node>) -> Arc<[(Node, Node)]> {
    let (mut pairs, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if key.text() == Some("<<") && !key.delimited {
            merged.extend(
                value
                    .items()
                    .iter()
                    .chain([&value])
                    .flat_map(Node::pairs)
                    .cloned(),
            );
        } else {
            pairs.push((key, value));
        }
    }
    if !merged.is_empty() {
        let name = |pair: &(Node, Node)| pair.0.text().map(str::to_owned);
        let mut seen: HashSet<_> = pairs.iter().map(name).collect();
        merged.retain(|pair| seen.insert(name(pair)));
        pairs.splice(0..0, merged);
    }
    pairs.into()
}

/// Names the usual causes of a syntax error, which the parser's own words do not.
fn explain(error: &ScanError, source: &str, limits: &Limits) -> Error {
    let (line, info) = (error.marker().line(), error.info());
    if let Some(error) = conflict_in(source) {
        return error;
    }
    if info.contains("recursion limit") || info.contains("nesting") {
        return limits
            .exceeded(Limit::YamlDepth, "the nesting")
            .on_line(line);
    }
    let near = || {
        source
            .lines()
            .enumerate()
            .skip(line.saturating_sub(2))
            .take(3)
    };
    let indented_with = |odd: char| {
        near()
            .find(|(_, text)| text[..text.len() - text.trim_start().len()].contains(odd))
            .map(|(index, _)| index + 1)
    };
    for (odd, name) in [('\t', "a tab"), ('\u{a0}', "a no-break space")] {
        if let Some(line) = indented_with(odd) {
            let message = format!("this line is indented with {name}, which YAML forbids");
            return Error::invalid(message, "indent with plain spaces").on_line(line);
        }
    }
    for (sign, message, hint) in [
        (
            ":\u{a0}",
            "a no-break space follows the colon",
            "replace it with a plain space",
        ),
        (
            "```",
            "this is a Markdown fence, not YAML",
            "delete the line, and the one that closes it",
        ),
    ] {
        if let Some((index, _)) = near().find(|(_, text)| text.contains(sign)) {
            return Error::invalid(message, hint).on_line(index + 1);
        }
    }
    let hint = "check the indentation, and quote values that start with `*`, `>`, `{` or `!`, or hold `: `";
    Error::invalid(format!("this is not valid YAML: {info}"), hint).on_line(line)
}

/// The error for a file in which a merge left its markers.
pub(crate) fn conflict_in(source: &str) -> Option<Error> {
    let hint = "resolve the conflict and remove the `<<<<<<<`, `=======` and `>>>>>>>` lines";
    text::merge_marker(source.as_bytes())
        .map(|line| Error::invalid("a merge left conflict markers here", hint).on_line(line))
}

/// `text` as a YAML scalar that every parser reads back as that text.
pub(crate) fn scalar(text: &str) -> String {
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./+:@".contains(c))
        && !text.ends_with(':')
        && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
            .contains(&text.to_ascii_lowercase().as_str());
    if plain { text.to_owned() } else { quoted(text) }
}

/// `text` in double quotes.
pub(crate) fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ if c.is_control() => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// `items` as a list on one line.
pub(crate) fn inline_list<T: AsRef<str>>(items: &[T]) -> String {
    format!(
        "[{}]",
        items
            .iter()
            .map(|item| scalar(item.as_ref()))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        parse(text, &Limits::default()).unwrap_err().to_string()
    }

    #[test]
    fn scalars_stay_text_and_merges_yield_to_own_keys() {
        let root = parse(
            "a: &a {v: 1.10, w: x}\nb:\n  <<: *a\n  w: y\n",
            &Limits::default(),
        )
        .unwrap();
        let b = root.get("b").unwrap();
        assert_eq!(
            (b.field_text("v"), b.field_text("w"), b.pairs().len()),
            (Some("1.10"), Some("y"), 2)
        );
    }

    #[test]
    fn bombs_name_their_limit() {
        let mut laughs = "a0: &a0 [x, x]\n".to_owned();
        for n in 1..40 {
            laughs += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        }
        assert!(refusal(&laughs).contains("`yaml-aliases`"));
        assert!(refusal(&"[".repeat(100_000)).contains("`yaml-depth`"));
        assert!(refusal(&"- ".repeat(100_000)).contains("`yaml-depth`"));
    }

    #[test]
    fn any_text_survives_as_a_scalar() {
        for text in [
            "plain",
            "1.10",
            "no",
            "",
            "a: b",
            "*x",
            "q\"\\",
            "line\nbreak\u{85}\u{feff}",
            "x:",
            "~",
        ] {
            let root = parse(&format!("k: {}", scalar(text)), &Limits::default()).unwrap();
            assert_eq!(root.get("k").unwrap().text(), Some(text));
        }
    }
}
