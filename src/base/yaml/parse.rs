//! Builds trees from the parser's events, within the limits on depth, size and aliases.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Options, Parser, ScalarStyle, StructureStyle};

use super::node::{Node, Value};
use super::syntax_error;
use crate::base::error::{Error, Result};
use crate::base::limits::{Limit, Limits};

/// The anchor ID that the parser gives a node without an anchor.
const NO_ANCHOR: usize = 0;

/// Text counts as one more value for each this many bytes, so that aliases cannot multiply long
/// text either.
const BYTES_PER_VALUE: u64 = 256;

/// The first document of `text`; null if there is none.
pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Node> {
    let first = documents(text, 1, limits)?.pop();
    Ok(first.unwrap_or_else(Node::empty_document))
}

/// Up to `most` documents of `text`.
pub(crate) fn documents(text: &str, most: usize, limits: &Limits) -> Result<Vec<Node>> {
    build(text, most, Aliases::Resolved, limits)
}

/// All documents of `text`, in which an alias is the scalar `*name` and `<<` a key like any other.
pub(crate) fn documents_as_written(text: &str, limits: &Limits) -> Result<Vec<Node>> {
    build(text, usize::MAX, Aliases::AsWritten, limits)
}

#[derive(Clone, Copy, PartialEq)]
enum Aliases {
    Resolved,
    AsWritten,
}

fn build(text: &str, most: usize, aliases: Aliases, limits: &Limits) -> Result<Vec<Node>> {
    let mut parser = Parser::new_from_str_with_options(text, parser_options(limits));
    let mut builder = TreeBuilder::new(text, aliases, limits);
    while let Some(next) = parser.next_event() {
        let (event, span) = next.map_err(|error| syntax_error::explain(&error, text, limits))?;
        if matches!(event, Event::DocumentEnd { .. }) && builder.documents.len() >= most {
            break;
        }
        let line = span.start.line();
        let position = EventPosition {
            line,
            span: span.byte_range().unwrap_or_default(),
        };
        builder
            .handle(event, position)
            .map_err(|error| error.on_line(line))?;
    }
    Ok(builder.documents)
}

fn parser_options(limits: &Limits) -> Options {
    let nesting_limit = limits.get(Limit::YamlDepth).saturating_add(1) as usize;
    let mut options = Options::default();
    options.flow_nesting_limit = nesting_limit;
    options.block_nesting_limit = nesting_limit;
    options
}

struct EventPosition {
    line: usize,
    span: Range<usize>,
}

/// A node, with what an alias to it counts against the limits.
#[derive(Clone)]
struct MeasuredNode {
    node: Node,
    /// How many values it holds, itself included.
    size: u64,
    /// How many levels lie below it.
    depth: u64,
}

impl MeasuredNode {
    /// A node that has no children so far.
    fn new(node: Node) -> MeasuredNode {
        let size = 1 + node.span.len() as u64 / BYTES_PER_VALUE;
        MeasuredNode {
            node,
            size,
            depth: 0,
        }
    }
}

enum CollectionKind {
    List,
    Map,
}

/// A list or map whose end has not come yet.
struct OpenCollection {
    kind: CollectionKind,
    /// Its value and the end of its span are filled in by [`OpenCollection::close`].
    measured: MeasuredNode,
    anchor_id: usize,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
}

impl OpenCollection {
    fn push(&mut self, child: MeasuredNode) {
        self.measured.size += child.size;
        self.measured.depth = self.measured.depth.max(child.depth + 1);
        self.children.push(child.node);
    }

    /// `end` is the offset at which the closing event ends.
    fn close(mut self, end: usize, aliases: Aliases) -> MeasuredNode {
        let node = &mut self.measured.node;
        if node.delimited {
            node.span.end = end;
        } else if let Some(last) = self.children.last() {
            // A block has no closing bracket, so it ends with its last child.
            node.span.end = last.span.end;
        }
        node.value = match self.kind {
            CollectionKind::List => Value::List(self.children.into()),
            CollectionKind::Map => Value::Map(map_pairs(self.children, aliases).into()),
        };
        self.measured
    }
}

struct TreeBuilder<'a> {
    text: &'a str,
    aliases: Aliases,
    limits: &'a Limits,
    documents: Vec<Node>,
    /// Outermost first.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, MeasuredNode>,
    node_count: u64,
    /// How many values the aliases so far stand for.
    aliased_size: u64,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str, aliases: Aliases, limits: &'a Limits) -> TreeBuilder<'a> {
        TreeBuilder {
            text,
            aliases,
            limits,
            documents: Vec::new(),
            open: Vec::new(),
            anchors: HashMap::new(),
            node_count: 0,
            aliased_size: 0,
        }
    }

    fn handle(&mut self, event: Event<'_>, position: EventPosition) -> Result<()> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let node = Node {
                    value: Value::Scalar(value.into()),
                    line: position.line,
                    span: position.span,
                    delimited: !matches!(style, ScalarStyle::Plain { .. }),
                    is_text_block: matches!(
                        style,
                        ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }
                    ),
                    has_tag: tag.is_some(),
                };
                self.add(MeasuredNode::new(node), anchor_id)
            }
            Event::SequenceStart {
                style, anchor_id, ..
            } => self.open_collection(CollectionKind::List, style, anchor_id, position),
            Event::MappingStart {
                style, anchor_id, ..
            } => self.open_collection(CollectionKind::Map, style, anchor_id, position),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close_collection(position),
            Event::Alias { anchor_id, .. } => self.add_alias(anchor_id, position),
            _ => Ok(()),
        }
    }

    fn open_collection(
        &mut self,
        kind: CollectionKind,
        style: StructureStyle,
        anchor_id: usize,
        position: EventPosition,
    ) -> Result<()> {
        let node = Node {
            value: Value::List(Arc::default()),
            line: position.line,
            span: position.span,
            delimited: style == StructureStyle::Flow,
            is_text_block: false,
            has_tag: false,
        };
        self.open.push(OpenCollection {
            kind,
            measured: MeasuredNode::new(node),
            anchor_id,
            children: Vec::new(),
        });
        self.check_depth(self.open.len() as u64)
    }

    fn close_collection(&mut self, position: EventPosition) -> Result<()> {
        let Some(collection) = self.open.pop() else {
            return Ok(());
        };
        let anchor_id = collection.anchor_id;
        self.add(collection.close(position.span.end, self.aliases), anchor_id)
    }

    fn add_alias(&mut self, anchor_id: usize, position: EventPosition) -> Result<()> {
        if self.aliases == Aliases::AsWritten {
            let spelling = self.text.get(position.span.clone()).unwrap_or_default();
            let node = Node {
                value: Value::Scalar(spelling.into()),
                line: position.line,
                span: position.span,
                delimited: false,
                is_text_block: false,
                has_tag: false,
            };
            return self.add(MeasuredNode::new(node), NO_ANCHOR);
        }
        // The parser refuses unknown anchors, so a missing one belongs to an open collection.
        let Some(mut copy) = self.anchors.get(&anchor_id).cloned() else {
            return Err(Error::invalid(
                "an alias is inside its own anchor",
                "write the value out",
            ));
        };
        self.aliased_size += copy.size;
        self.limits.check(
            Limit::YamlAliases,
            self.aliased_size,
            "what the aliases expand to",
        )?;
        self.check_depth(self.open.len() as u64 + copy.depth)?;
        copy.node.line = position.line;
        copy.node.span = position.span;
        copy.node.is_text_block = false;
        copy.node.has_tag = false;
        self.add(copy, NO_ANCHOR)
    }

    /// Puts a finished node into the innermost open collection. Outside any, it is a document.
    fn add(&mut self, measured: MeasuredNode, anchor_id: usize) -> Result<()> {
        self.node_count += 1;
        self.limits
            .check(Limit::YamlNodes, self.node_count, "the document")?;
        if anchor_id != NO_ANCHOR {
            self.anchors.insert(anchor_id, measured.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.push(measured),
            None => self.documents.push(measured.node),
        }
        Ok(())
    }

    fn check_depth(&self, depth: u64) -> Result<()> {
        self.limits.check(Limit::YamlDepth, depth, "the nesting")
    }
}

/// Pairs a map's keys with their values, and resolves `<<` merges.
fn map_pairs(children: Vec<Node>, aliases: Aliases) -> Vec<(Node, Node)> {
    let mut own = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let Some(key) = children.next()
        && let Some(value) = children.next()
    {
        let is_merge = key.text() == Some("<<") && !key.delimited;
        if !is_merge || aliases == Aliases::AsWritten {
            own.push((key, value));
            continue;
        }
        // The value is one map, or a list of maps.
        merged.extend_from_slice(value.pairs());
        for map in value.items() {
            merged.extend_from_slice(map.pairs());
        }
    }
    if merged.is_empty() {
        return own;
    }
    // A map's own keys win over merged ones, and an earlier merge over a later one.
    let mut seen: HashSet<_> = own.iter().map(|(key, _)| owned_text(key)).collect();
    merged.retain(|(key, _)| seen.insert(owned_text(key)));
    merged.append(&mut own);
    merged
}

fn owned_text(node: &Node) -> Option<String> {
    node.text().map(str::to_owned)
}
