//! Reads the structure of a YAML file or a template: which keys and list items it has, and under
//! which parent.
//!
//! Templates are not YAML until they are rendered, so structure is read from indentation alone.

use std::iter;
use std::ops::Range;

use memchr::memmem;

use crate::base::yaml::KeyPath;
use crate::model::chart::template::{self, Keyword};

/// Words that only close or continue a block, in a template or a shell script.
const BLOCK_WORDS: [&[u8]; 4] = [b"end", b"else", b"fi", b"done"];

/// What a key may hold besides letters and digits.
const KEY_PUNCTUATION: &[u8] = b"_-./\"'";

/// A key, a list item, or other text that takes the place of a key.
pub(super) struct OutlineNode<'a> {
    /// The index of its line.
    pub(super) line: usize,
    pub(super) kind: NodeKind,
    /// A key with its colon. For an item that its first line tells from its siblings, that line
    /// without the indentation.
    pub(super) name: Option<&'a [u8]>,
    pub(super) parent: ParentNode,
    column: usize,
    /// For an item, how many come before it in its list.
    position: usize,
}

/// In one column an item is deeper than a key, since it may belong to that key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum NodeKind {
    Key,
    Item,
}

/// What a node lies in.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum ParentNode {
    /// The top of a file.
    #[default]
    FirstDocument,
    /// The document or `define` that starts on the line with this index.
    Document(usize),
    /// The node with this index in the outline.
    Node(usize),
}

/// The nodes of a text, in order.
pub(super) struct Outline<'a> {
    pub(super) nodes: Vec<OutlineNode<'a>>,
    /// The index of each `---`.
    markers: Vec<usize>,
    line_count: usize,
}

impl<'a> Outline<'a> {
    pub(super) fn read(lines: &[&'a [u8]]) -> Outline<'a> {
        let mut reader = OutlineReader::default();
        for (index, line) in lines.iter().enumerate() {
            reader.read_line(index, line);
        }
        Outline {
            nodes: reader.nodes,
            markers: reader.markers,
            line_count: lines.len(),
        }
    }

    /// The lines of each YAML document.
    pub(super) fn documents(&self) -> Vec<Range<usize>> {
        let starts = iter::once(&0).chain(&self.markers);
        let ends = self.markers.iter().chain([&self.line_count]);
        starts.zip(ends).map(|(start, end)| *start..*end).collect()
    }

    /// The lines of each item in the list that has `item`.
    pub(super) fn items_beside(&self, item: &OutlineNode<'a>) -> Vec<Range<usize>> {
        let first = match item.parent {
            ParentNode::Node(parent) => parent + 1,
            ParentNode::FirstDocument | ParentNode::Document(_) => 0,
        };
        let mut items: Vec<Range<usize>> = Vec::new();
        let mut is_in_item = false;
        for node in &self.nodes[first..] {
            let is_outer = node.column <= item.column && node.name.is_some();
            if node.parent == item.parent && node.kind == NodeKind::Item {
                items.push(node.line..node.line + 1);
                is_in_item = true;
            } else if is_outer && node.line > item.line {
                break;
            } else if is_outer {
                is_in_item = false;
            } else if let Some(last) = items.last_mut().filter(|_| is_in_item) {
                last.end = node.line + 1;
            }
        }
        items
    }

    /// The nodes that start on the line with this index: none, a key, or an item and its first key.
    pub(super) fn on_line(&self, line: usize) -> &[OutlineNode<'a>] {
        let start = self.nodes.partition_point(|node| node.line < line);
        let end = self.nodes.partition_point(|node| node.line <= line);
        &self.nodes[start..end]
    }

    /// The nodes that `node` lies in, outermost first.
    pub(super) fn ancestors(&self, node: &OutlineNode<'a>) -> Vec<&OutlineNode<'a>> {
        let parents = iter::successors(self.parent(node), |inner| self.parent(inner));
        let mut ancestors: Vec<_> = parents.collect();
        ancestors.reverse();
        ancestors
    }

    fn parent(&self, node: &OutlineNode<'a>) -> Option<&OutlineNode<'a>> {
        match node.parent {
            ParentNode::Node(index) => Some(&self.nodes[index]),
            ParentNode::FirstDocument | ParentNode::Document(_) => None,
        }
    }

    /// The path of what `node` lies in, where the text as a whole lies at `top`.
    pub(super) fn path_above(&self, node: &OutlineNode<'a>, top: &KeyPath) -> KeyPath {
        let mut path = top.clone();
        for ancestor in self.ancestors(node) {
            path = ancestor.path_from(&path);
        }
        path
    }
}

impl OutlineNode<'_> {
    /// This node's path, given that of its parent.
    pub(super) fn path_from(&self, parent: &KeyPath) -> KeyPath {
        match (self.kind, self.name) {
            (NodeKind::Item, _) => parent.item(self.position),
            (NodeKind::Key, None) => parent.clone(),
            (NodeKind::Key, Some(name)) => {
                let name = String::from_utf8_lossy(name);
                parent.key(name.trim_matches([':', '"', '\'']))
            }
        }
    }
}

pub(super) fn indent(line: &[u8]) -> usize {
    line.iter().take_while(|byte| **byte == b' ').count()
}

/// Whether a line's indentation means something, unlike that of a blank line, a comment or a
/// template action.
pub(super) fn is_structure(line: &[u8]) -> bool {
    !matches!(line.trim_ascii(), [] | [b'#', ..] | [b'{', b'{', ..])
}

/// Whether a line says something of its own, unlike `{{- end }}`, `---` or a bare `metadata:`.
pub(super) fn is_distinctive(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    if line.ends_with(b":") {
        return false;
    }
    line.split(|byte| !byte.is_ascii_alphanumeric())
        .any(|word| !word.is_empty() && !BLOCK_WORDS.contains(&word))
}

/// The key on `line` with its colon, and the value after it. The line may start a list item.
pub(super) fn key_and_value(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = line.trim_ascii();
    let text = text.strip_prefix(b"- ").unwrap_or(text).trim_ascii_start();
    let key = leading_key(text)?;
    Some((key, text[key.len()..].trim_ascii_start()))
}

/// The key that `text` starts with, and its colon.
fn leading_key(text: &[u8]) -> Option<&[u8]> {
    let length = text.iter().take_while(|byte| is_key_byte(**byte)).count();
    let has_colon = matches!(text[length..], [b':'] | [b':', b' ', ..]);
    if length > 0 && has_colon {
        Some(&text[..=length])
    } else {
        None
    }
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || KEY_PUNCTUATION.contains(&byte)
}

/// The name of the list item on the line `text`, whose first key is `key`. Only a plain value or
/// a `name:` identifies an item.
fn item_name<'a>(text: &'a [u8], key: Option<&[u8]>) -> Option<&'a [u8]> {
    let is_identified = matches!(key, None | Some(b"name:"));
    if is_identified && is_distinctive(text) {
        Some(text)
    } else {
        None
    }
}

/// The column at which an action such as `{{- toYaml . | nindent 8 }}` puts its output.
fn output_column(action: &[u8]) -> Option<usize> {
    const FUNCTION: &[u8] = b"indent ";
    let argument = &action[memmem::rfind(action, FUNCTION)? + FUNCTION.len()..];
    let digits = argument.iter().take_while(|byte| byte.is_ascii_digit());
    str::from_utf8(&argument[..digits.count()])
        .ok()?
        .parse()
        .ok()
}

#[derive(Default)]
struct OutlineReader<'a> {
    document: ParentNode,
    /// The indexes of the nodes under which later lines may still come, outermost first.
    open: Vec<usize>,
    /// The index of each `---`.
    markers: Vec<usize>,
    nodes: Vec<OutlineNode<'a>>,
}

impl<'a> OutlineReader<'a> {
    fn read_line(&mut self, index: usize, line: &'a [u8]) {
        let text = line.trim_ascii();
        let column = indent(line);
        let keyword = text.strip_prefix(template::OPENING).map(Keyword::of);
        let starts_document = column == 0 && text.starts_with(b"---");
        if starts_document {
            self.markers.push(index);
        }
        if starts_document || keyword == Some(Keyword::Define) {
            self.open.clear();
            self.document = ParentNode::Document(index);
        } else if let Some(content) = text.strip_prefix(b"- ") {
            let content = content.trim_ascii_start();
            let key = leading_key(content);
            self.enter(index, column, NodeKind::Item, item_name(text, key));
            let content_column = column + text.len() - content.len();
            self.enter(index, content_column, NodeKind::Key, key);
        } else if is_structure(text) {
            self.enter(index, column, NodeKind::Key, leading_key(text));
        } else if keyword == Some(Keyword::Other)
            && let Some(column) = output_column(text)
        {
            self.add_output(index, column);
        }
    }

    /// Closes the nodes that the new one cannot be inside, and opens it.
    fn enter(&mut self, line: usize, column: usize, kind: NodeKind, name: Option<&'a [u8]>) {
        let depth = self.depth_of(column, kind);
        let previous = self.open.get(depth).map(|index| &self.nodes[*index]);
        let position = match previous {
            Some(sibling) if sibling.kind == NodeKind::Item => sibling.position + 1,
            _ => 0,
        };
        self.nodes.push(OutlineNode {
            line,
            kind,
            name,
            parent: self.parent_at(depth),
            column,
            position,
        });
        self.open.truncate(depth);
        self.open.push(self.nodes.len() - 1);
    }

    /// An action's output may be empty, so it closes no node.
    fn add_output(&mut self, line: usize, column: usize) {
        self.nodes.push(OutlineNode {
            line,
            kind: NodeKind::Key,
            name: None,
            parent: self.parent_at(self.depth_of(column, NodeKind::Key)),
            column,
            position: 0,
        });
    }

    /// How many of the open nodes lie around a new one.
    fn depth_of(&self, column: usize, kind: NodeKind) -> usize {
        self.open.partition_point(|index| {
            let outer = &self.nodes[*index];
            (outer.column, outer.kind) < (column, kind)
        })
    }

    fn parent_at(&self, depth: usize) -> ParentNode {
        match self.open[..depth].last() {
            Some(index) => ParentNode::Node(*index),
            None => self.document,
        }
    }
}
