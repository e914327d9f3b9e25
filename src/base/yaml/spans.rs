//! Where the nodes of a YAML text stand among its lines. Every edit in place starts from here.

use super::node::Node;

/// The text that some nodes were parsed from.
#[derive(Clone, Copy)]
pub(crate) struct Spans<'t>(pub(crate) &'t str);

/// The `-` of an item in a block list.
pub(super) struct Dash {
    /// Where its line starts.
    pub(super) line_start: usize,
    /// What leads up to the item, such as `  - `.
    pub(super) lead: String,
}

impl Spans<'_> {
    pub(crate) fn line_start(self, at: usize) -> usize {
        self.0[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    pub(crate) fn column(self, node: &Node) -> usize {
        node.span.start - self.line_start(node.span.start)
    }

    /// Whether only indentation comes before `node` on its line.
    pub(crate) fn starts_line(self, node: &Node) -> bool {
        let before = &self.0[self.line_start(node.span.start)..node.span.start];
        before.bytes().all(|byte| byte == b' ')
    }

    /// Where the last character of `node` ends. A text block's span takes in the blank lines below.
    pub(crate) fn end(self, node: &Node) -> usize {
        self.0[..node.span.end].trim_ascii_end().len()
    }

    /// Where the line after `node` starts.
    pub(crate) fn line_after(self, node: &Node) -> usize {
        self.next_line(self.end(node))
    }

    pub(super) fn next_line(self, at: usize) -> usize {
        let rest = self.0[at..].find('\n');
        rest.map_or(self.0.len(), |length| at + length + 1)
    }

    /// Where the colon after `key` ends.
    pub(super) fn after_colon(self, key: &Node) -> usize {
        let rest = self.0[key.span.end..].find(':');
        rest.map_or(key.span.end, |length| key.span.end + length + 1)
    }

    /// Finds the `-` of a block list's `item`, which may be on an earlier line.
    pub(super) fn dash(self, item: &Node) -> Option<Dash> {
        let mut end = item.span.start;
        loop {
            let line_start = self.line_start(end);
            let line = &self.0[line_start..end];
            if let Some(after_dash) = line.trim_start().strip_prefix('-') {
                let only_spaces_follow = !after_dash.is_empty() && after_dash.trim().is_empty();
                let gap = if end == item.span.start && only_spaces_follow {
                    after_dash
                } else {
                    " "
                };
                let through_dash = &line[..line.len() - after_dash.len()];
                return Some(Dash {
                    line_start,
                    lead: format!("{through_dash}{gap}"),
                });
            }
            end = line_start.checked_sub(1)?;
        }
    }
}

/// Cuts `text` before each `---` that starts a document, and after each `...` that ends one. The
/// pieces add up to it.
pub(crate) fn split_documents(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    let mut previous = "";
    for line in text.split_inclusive('\n') {
        let opens = starts_with_marker(line, "---") && !previous.starts_with("%YAML");
        if offset > 0 && (opens || starts_with_marker(previous, "...")) {
            pieces.push(&text[start..offset]);
            start = offset;
        }
        previous = line;
        offset += line.len();
    }
    pieces.push(&text[start..]);
    pieces
}

fn starts_with_marker(line: &str, marker: &str) -> bool {
    let rest = line.strip_prefix(marker);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}
