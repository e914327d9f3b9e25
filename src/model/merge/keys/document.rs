//! A plain YAML file cut into its keys, each with the lines that spell it. Put together again, the
//! pieces are the file.

use std::collections::HashMap;
use std::ops::Range;

use crate::base::limits::Limits;
use crate::base::yaml::{self, Node, Spans};
use crate::model::merge::outline;

/// A file whose top level is a map in block style, or is empty.
pub(super) struct Document {
    pub(super) root: Node,
    pub(super) body: Body,
}

/// The lines under a key, or those of the whole file.
#[derive(Clone, Default)]
pub(super) struct Body(pub(super) Vec<Part>);

#[derive(Clone)]
pub(super) enum Part {
    /// One line that holds no data: a comment, a blank line or `---`.
    Note(String),
    Key(KeyBlock),
}

/// Tells a key from its siblings. Charts do repeat keys, and Helm takes the last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct KeyId {
    pub(super) name: String,
    /// How often the name occurs further down in the map.
    pub(super) later_repeats: usize,
}

/// A key with all its lines.
#[derive(Clone)]
pub(super) struct KeyBlock {
    pub(super) id: KeyId,
    pub(super) value: Node,
    /// The key's line. Unless the value is a map in block style, the value's lines too.
    pub(super) head: String,
    /// The keys under it, and the comments that are indented under it.
    pub(super) body: Body,
    /// The indexes of its lines in the file.
    pub(super) lines: Range<usize>,
    /// If `head` is one line, how many bytes at its end are the comment and the line end.
    comment_length: Option<usize>,
}

/// A head of one line, in two parts.
#[derive(Clone, Copy)]
pub(super) struct KeyLine<'a> {
    /// The indentation, the key and the value.
    pub(super) statement: &'a str,
    /// All after that, with the line end.
    pub(super) comment: &'a str,
}

impl Document {
    /// `text` has to end with a line end. `None` if it is no such file, or spells a key in a way
    /// that does not start a line.
    pub(super) fn read(text: &str) -> Option<Document> {
        let documents = yaml::documents_as_written(text, &Limits::default()).ok()?;
        let root = match documents.as_slice() {
            [] => Node::empty_document(),
            [only] if only.is_null() || is_block_map(only) => only.clone(),
            _ => return None,
        };
        let mut reader = BodyReader::new(text);
        let line_count = reader.lines.len();
        let mut body = reader.read_keys(&root, line_count)?;
        reader.read_notes(&mut body, line_count);
        Some(Document { root, body })
    }
}

impl Body {
    pub(super) fn keys(&self) -> impl Iterator<Item = &KeyBlock> {
        self.0.iter().filter_map(|part| match part {
            Part::Key(key) => Some(key),
            Part::Note(_) => None,
        })
    }

    /// The indentation of its keys, if it has any.
    pub(super) fn column(&self) -> Option<usize> {
        let first = self.keys().next()?;
        Some(outline::indent(first.head.as_bytes()))
    }

    /// The same lines, moved so that the keys are at `column`.
    pub(super) fn indented_to(&self, column: Option<usize>) -> Body {
        let mut moved = self.clone();
        if let Some(from) = self.column()
            && let Some(to) = column
            && from != to
        {
            moved.shift(from, to);
        }
        moved
    }

    fn shift(&mut self, from: usize, to: usize) {
        for part in &mut self.0 {
            match part {
                Part::Note(line) => *line = shifted(line, from, to),
                Part::Key(key) => {
                    key.head = shifted(&key.head, from, to);
                    key.body.shift(from, to);
                }
            }
        }
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Part::Note(line) => text += line,
                Part::Key(key) => text += &key.text(),
            }
        }
        text
    }
}

/// `lines`, each with `to` spaces in place of its first `from`. A line with fewer stays.
fn shifted(lines: &str, from: usize, to: usize) -> String {
    let mut moved = String::new();
    for line in lines.split_inclusive('\n') {
        if line != "\n" && outline::indent(line.as_bytes()) >= from {
            moved += &" ".repeat(to);
            moved += &line[from..];
        } else {
            moved += line;
        }
    }
    moved
}

impl KeyBlock {
    pub(super) fn text(&self) -> String {
        self.head.clone() + &self.body.text()
    }

    pub(super) fn has_keys(&self) -> bool {
        is_block_map(&self.value)
    }

    /// `None` if the head has several lines.
    pub(super) fn key_line(&self) -> Option<KeyLine<'_>> {
        let (statement, comment) = self.head.split_at(self.head.len() - self.comment_length?);
        Some(KeyLine { statement, comment })
    }
}

fn is_block_map(node: &Node) -> bool {
    node.is_map() && !node.delimited
}

struct BodyReader<'a> {
    text: &'a str,
    lines: Vec<&'a str>,
    /// The offset of each line.
    starts: Vec<usize>,
    /// The index of the first line that no part has yet.
    next: usize,
}

impl<'a> BodyReader<'a> {
    fn new(text: &'a str) -> BodyReader<'a> {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let mut starts = Vec::with_capacity(lines.len());
        let mut offset = 0;
        for line in &lines {
            starts.push(offset);
            offset += line.len();
        }
        BodyReader {
            text,
            lines,
            starts,
            next: 0,
        }
    }

    /// Reads the keys of `map` and the notes between them. They end before the line `limit`.
    fn read_keys(&mut self, map: &Node, limit: usize) -> Option<Body> {
        let pairs = map.pairs();
        let mut unread: HashMap<&str, usize> = HashMap::new();
        for (key, _) in pairs {
            *unread.entry(key.spelling()).or_default() += 1;
        }
        let mut body = Body::default();
        for (index, (key, value)) in pairs.iter().enumerate() {
            let key_limit = match pairs.get(index + 1) {
                Some((next_key, _)) => self.line_started_by(next_key)?,
                None => limit,
            };
            self.read_notes(&mut body, self.line_started_by(key)?);
            let later_repeats = unread.get_mut(key.spelling())?;
            *later_repeats -= 1;
            let id = KeyId {
                name: key.spelling().to_owned(),
                later_repeats: *later_repeats,
            };
            let block = self.read_key(id, key, value, key_limit)?;
            body.0.push(Part::Key(block));
        }
        Some(body)
    }

    fn read_key(&mut self, id: KeyId, key: &Node, value: &Node, limit: usize) -> Option<KeyBlock> {
        let start = self.next;
        let head_end = if is_block_map(value) {
            start + 1
        } else {
            self.end_of_value(value, limit)
        };
        let head = self.lines.get(start..head_end)?.concat();
        let comment_length = (head_end == start + 1).then(|| self.comment_length(key, value));
        self.next = head_end;
        let mut body = Body::default();
        if is_block_map(value) {
            body = self.read_keys(value, limit)?;
        }
        let end = self.end_of_deeper_notes(outline::indent(head.as_bytes()), limit);
        self.read_notes(&mut body, end);
        Some(KeyBlock {
            id,
            value: value.clone(),
            head,
            body,
            lines: start..end,
            comment_length,
        })
    }

    fn read_notes(&mut self, body: &mut Body, end: usize) {
        while self.next < end {
            body.0.push(Part::Note(self.lines[self.next].to_owned()));
            self.next += 1;
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        let lines_begun = self.starts.partition_point(|start| *start <= offset);
        lines_begun.saturating_sub(1)
    }

    /// The line of `key`, if that is unread and has nothing but indentation before it.
    fn line_started_by(&self, key: &Node) -> Option<usize> {
        let line = self.line_at(key.span.start);
        (Spans(self.text).starts_line(key) && line >= self.next).then_some(line)
    }

    /// The line after the last one of `value`.
    fn end_of_value(&self, value: &Node, limit: usize) -> usize {
        let last = self.line_at(Spans(self.text).end(value));
        limit.min(last.max(self.next) + 1)
    }

    /// For the next line, which holds both `key` and all of `value` that is not a map.
    fn comment_length(&self, key: &Node, value: &Node) -> usize {
        let line_end = self.starts[self.next] + self.lines[self.next].len();
        let value_end = Some(Spans(self.text).end(value)).filter(|end| *end < line_end);
        let data_end = value_end.unwrap_or(0).max(key.span.end);
        let rest = self.text.get(data_end..line_end).unwrap_or_default();
        let before_comment = rest.split('#').next().unwrap_or_default();
        rest.len() - before_comment.trim_ascii_end().len()
    }

    /// The line after the last of the coming notes that lie to the right of `column`.
    fn end_of_deeper_notes(&self, column: usize, limit: usize) -> usize {
        let mut end = self.next;
        for index in self.next..limit {
            let line = self.lines[index];
            if line.trim_ascii().is_empty() {
                continue;
            }
            if outline::indent(line.as_bytes()) <= column {
                break;
            }
            end = index + 1;
        }
        end
    }
}
