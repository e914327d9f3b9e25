//! Reads the structure of a YAML file or a template: which keys and list items it has, under which
//! parent, and in which branch of the template.
//!
//! Templates are not YAML until they are rendered, so structure is read from indentation alone.

use memchr::memmem;

/// Words that only close or continue a block, in a template or a shell script.
const BLOCK_WORDS: [&[u8]; 4] = [b"end", b"else", b"fi", b"done"];

/// What a key may hold besides letters and digits.
const KEY_PUNCTUATION: &[u8] = b"_-./\"'";

/// A key, or a list item that can be told from its siblings by its first line.
pub(super) struct NamedNode<'a> {
    /// The index of its line.
    pub(super) index: usize,
    pub(super) kind: NodeKind,
    /// A key with its colon, or an item's whole line without the indentation.
    pub(super) name: &'a [u8],
    pub(super) parent: ParentNode,
    pub(super) branch: TemplateBranch,
}

/// In one column an item is deeper than a key, since it may belong to that key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum NodeKind {
    Key,
    Item,
}

/// What a node lies in, identified by the index of the line that opened it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum ParentNode {
    /// The top of a file, before any `---`.
    #[default]
    FirstDocument,
    Document(usize),
    Node(usize, NodeKind),
}

/// One arm of an `if`, `with`, `range`, `define` or `block`. The default is outside all of them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct TemplateBranch(usize);

/// The named nodes among `lines`, in order.
pub(super) fn named_nodes<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<NamedNode<'a>> {
    let mut reader = OutlineReader::default();
    for (index, line) in lines.enumerate() {
        reader.read_line(index, line);
        reader.branches.read_actions(line);
    }
    reader.named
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

/// A node under which later lines may still come.
struct OpenNode {
    index: usize,
    column: usize,
    kind: NodeKind,
}

impl OpenNode {
    fn is_shallower_than(&self, other: &OpenNode) -> bool {
        (self.column, self.kind) < (other.column, other.kind)
    }
}

#[derive(Default)]
struct OutlineReader<'a> {
    document: ParentNode,
    /// Outermost first.
    open: Vec<OpenNode>,
    branches: Branches,
    named: Vec<NamedNode<'a>>,
}

impl<'a> OutlineReader<'a> {
    fn read_line(&mut self, index: usize, line: &'a [u8]) {
        let text = line.trim_ascii();
        let column = indent(line);
        if column == 0 && text.starts_with(b"---") {
            self.open.clear();
            self.document = ParentNode::Document(index);
        } else if let Some(content) = text.strip_prefix(b"- ") {
            let content = content.trim_ascii_start();
            let item = OpenNode {
                index,
                column,
                kind: NodeKind::Item,
            };
            self.enter(item, item_name(text, leading_key(content)));
            let content_column = column + text.len() - content.len();
            self.enter_key(index, content_column, content);
        } else if is_structure(text) {
            self.enter_key(index, column, text);
        }
    }

    /// Text that starts with no key still takes the place of one, as a node without a name.
    fn enter_key(&mut self, index: usize, column: usize, text: &'a [u8]) {
        let key = OpenNode {
            index,
            column,
            kind: NodeKind::Key,
        };
        self.enter(key, leading_key(text));
    }

    /// Closes the nodes that `node` cannot be inside, and opens it.
    fn enter(&mut self, node: OpenNode, name: Option<&'a [u8]>) {
        let ancestors = self
            .open
            .partition_point(|outer| outer.is_shallower_than(&node));
        self.open.truncate(ancestors);
        if let Some(name) = name {
            self.named.push(NamedNode {
                index: node.index,
                kind: node.kind,
                name,
                parent: self.innermost(),
                branch: self.branches.current(),
            });
        }
        self.open.push(node);
    }

    fn innermost(&self) -> ParentNode {
        match self.open.last() {
            Some(node) => ParentNode::Node(node.index, node.kind),
            None => self.document,
        }
    }
}

/// Follows a template's blocks, to tell which branch a line starts in.
#[derive(Default)]
struct Branches {
    open: Vec<TemplateBranch>,
    count: usize,
}

impl Branches {
    fn current(&self) -> TemplateBranch {
        self.open.last().copied().unwrap_or_default()
    }

    fn read_actions(&mut self, line: &[u8]) {
        const OPENING: &[u8] = b"{{";
        for at in memmem::find_iter(line, OPENING) {
            match action_keyword(&line[at + OPENING.len()..]) {
                b"if" | b"with" | b"range" | b"define" | b"block" => self.open_branch(),
                b"else" => {
                    self.open.pop();
                    self.open_branch();
                }
                b"end" => {
                    self.open.pop();
                }
                _ => {}
            }
        }
    }

    fn open_branch(&mut self) {
        self.count += 1;
        self.open.push(TemplateBranch(self.count));
    }
}

/// The first word of a template action, given what follows its `{{`.
fn action_keyword(action: &[u8]) -> &[u8] {
    let untrimmed = action.strip_prefix(b"-").unwrap_or(action);
    let action = untrimmed.trim_ascii_start();
    let letters = action.iter().take_while(|byte| byte.is_ascii_alphabetic());
    &action[..letters.count()]
}
