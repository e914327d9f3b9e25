//! Edits a YAML text in place: only the lines concerned change, and comments, order, quoting and
//! line ends stay.
//!
//! An [`Editor`] makes one change to a node of its text, after which that has to be parsed again. A
//! [`KeyEditor`] finds the nodes by a path of keys, and checks the result.

mod by_path;
mod check;
mod folds;
mod member;

use std::ops::Range;

pub(crate) use self::by_path::{KeyEditor, KeyError, SetOutcome};
pub(crate) use self::member::Member;
use super::new_value::{NewValue, STEP};
use super::node::{Node, Value};
use super::spans::{Dash, Spans};
use super::write::Syntax;

pub(crate) struct Editor {
    /// Its last line always has an end.
    text: String,
    line_end: &'static str,
    syntax: Syntax,
    /// Whether that end is only there for editing.
    was_open: bool,
}

/// The layout of a list is one that cannot be edited, as when an alias stands for it.
pub(crate) struct OddLayout;

impl Editor {
    pub(crate) fn new(mut text: String) -> Editor {
        let is_mostly_crlf = text.matches("\r\n").count() * 2 > text.matches('\n').count();
        let line_end = if is_mostly_crlf { "\r\n" } else { "\n" };
        let was_open = !text.is_empty() && !text.ends_with('\n');
        if was_open {
            text += line_end;
        }
        Editor {
            syntax: Syntax::of(&text),
            text,
            line_end,
            was_open,
        }
    }

    /// The edited text. Its last line has an end only if the first text's had.
    pub(crate) fn finished(&self) -> &str {
        match self.text.strip_suffix(self.line_end) {
            Some(open) if self.was_open => open,
            _ => &self.text,
        }
    }

    /// The text to parse for the next change.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    fn spans(&self) -> Spans<'_> {
        Spans(&self.text)
    }

    /// Gives `member` another value.
    pub(crate) fn replace(&mut self, member: Member<'_>, new: &NewValue) -> Result<(), OddLayout> {
        let old = member.value;
        if old.has_tag {
            return Err(OddLayout);
        }
        let spans = self.spans();
        let old_span = old.span.start.min(spans.end(old))..spans.end(old);
        let old_text = &self.text[old_span.clone()];
        let is_inline = match old.value {
            Value::Scalar(_) => !old.is_text_block,
            Value::List(_) | Value::Map(_) => old.delimited,
        };
        let keeps_brackets = old.delimited && !Member::all_of(old).is_empty();
        let stays_inline = member.parent.delimited || keeps_brackets || !new.is_block();
        if stays_inline && is_inline && !old_text.is_empty() {
            self.splice(old_span, &new.inline_like(old_text, self.syntax));
        } else if member.parent.delimited {
            self.insert(old.span.end, &format!(" {}", new.inline()));
        } else if let Some(key) = member.key {
            self.replace_under_key(key, old, new);
        } else {
            self.replace_item(member, std::slice::from_ref(new))?;
        }
        Ok(())
    }

    /// For a key in block style. A comment on its line stays there.
    fn replace_under_key(&mut self, key: &Node, old: &Node, new: &NewValue) {
        let spans = self.spans();
        let colon_end = spans.after_colon(key);
        let key_line_end = spans.next_line(colon_end);
        let old_end = spans.end(old).max(colon_end);
        let ends_on_key_line = old_end < key_line_end;
        let rest_of_line = if ends_on_key_line {
            &self.text[old_end..key_line_end]
        } else {
            &self.text[colon_end..key_line_end]
        };
        let comment = trailing_comment(rest_of_line);
        let indent = self.indent_under(key, old, new);
        let lines = if new.is_block() {
            format!("{comment}\n{}", new.block(&indent))
        } else {
            format!(" {}{comment}\n", new.inline())
        };
        self.splice(colon_end..spans.next_line(old_end), &lines);
    }

    /// The indentation for a `new` block under `key`: that of the `old` one, if that will do.
    fn indent_under(&self, key: &Node, old: &Node, new: &NewValue) -> String {
        let spans = self.spans();
        let key_column = spans.column(key);
        let old_column = match Member::all_of(old).first() {
            Some(first) if !old.delimited => match first.key {
                Some(first_key) => Some(spans.column(first_key)),
                None => spans.dash(first.value).and_then(|dash| dash.lead.find('-')),
            },
            _ => None,
        };
        // A list may stand in the column of its key.
        let is_list = matches!(new, NewValue::List(_));
        match old_column {
            Some(column) if column > key_column || is_list => " ".repeat(column),
            _ => " ".repeat(key_column) + STEP,
        }
    }

    /// Adds a key at the end of `map`, which may also be the null of an empty document.
    pub(crate) fn add_key(
        &mut self,
        map: &Node,
        name: &str,
        value: &NewValue,
    ) -> Result<(), OddLayout> {
        self.require_no_alias(map)?;
        let own = Member::all_of(map);
        if map.delimited {
            self.push_inline(map, &value.inline_field(name, self.syntax));
        } else if map.is_null() {
            self.splice(
                self.text.len()..self.text.len(),
                &value.block_field("", name),
            );
        } else {
            let column = self
                .spans()
                .column(own.first().map_or(map, |first| first.first_node()));
            let end = self.spans().line_after(map);
            self.splice(end..end, &value.block_field(&" ".repeat(column), name));
        }
        Ok(())
    }

    fn require_no_alias(&self, collection: &Node) -> Result<(), OddLayout> {
        if self.text[collection.span.start..].starts_with('*') {
            return Err(OddLayout);
        }
        Ok(())
    }

    /// Adds an item at the end of `list`, in its style.
    pub(crate) fn push(&mut self, list: &Node, item: &NewValue) -> Result<(), OddLayout> {
        self.require_no_alias(list)?;
        if list.delimited {
            self.push_inline(list, &item.inline_in(self.syntax));
            return Ok(());
        }
        let last = list.items().last().ok_or(OddLayout)?;
        let lead = self.lead_of(last).ok_or(OddLayout)?;
        let end = self.spans().line_after(last);
        self.splice(end..end, &item.block(&lead));
        Ok(())
    }

    /// What leads up to `item` of a block list, such as `  - `.
    pub(crate) fn lead_of(&self, item: &Node) -> Option<String> {
        Some(self.spans().dash(item)?.lead)
    }

    /// Puts a first item, whose line starts with `lead`, under a key that has no items.
    pub(crate) fn start_list(&mut self, (key, empty): &(Node, Node), lead: &str, item: &NewValue) {
        let colon_end = self.spans().after_colon(key);
        let value_end = self.spans().end(empty).max(colon_end);
        let next_line = self.spans().next_line(value_end);
        self.splice(next_line..next_line, &item.block(lead));
        self.splice(colon_end..value_end, "");
    }

    /// Puts one or more `new` items in place of the item `member`.
    pub(crate) fn replace_item(
        &mut self,
        member: Member<'_>,
        new: &[NewValue],
    ) -> Result<(), OddLayout> {
        let item = member.value;
        if member.parent.delimited {
            let inline: Vec<String> = new.iter().map(|item| item.inline_in(self.syntax)).collect();
            self.splice(item.span.clone(), &inline.join(", "));
            return Ok(());
        }
        let Dash { line_start, lead } = self.spans().dash(item).ok_or(OddLayout)?;
        let lines: String = new.iter().map(|item| item.block(&lead)).collect();
        self.splice(line_start..self.spans().line_after(item), &lines);
        Ok(())
    }

    /// Removes `member`. If it is the last of a collection in block style, the caller has to give
    /// that its `[]` or `{}`.
    pub(crate) fn remove(&mut self, member: Member<'_>) -> Result<(), OddLayout> {
        let siblings = Member::all_of(member.parent);
        let start = member.first_node().span.start;
        let previous = siblings
            .iter()
            .rfind(|other| other.first_node().span.start < start);
        let next = siblings
            .iter()
            .find(|other| other.first_node().span.start > start);
        let spans = self.spans();
        let end = spans.line_after(member.value);
        if member.parent.delimited {
            let span = self.span_with_comma(start..member.value.span.end, previous.copied());
            self.splice(span, "");
        } else if member.key.is_none() {
            let dash = spans.dash(member.value).ok_or(OddLayout)?;
            self.splice(dash.line_start..end, "");
        } else if spans.starts_line(member.first_node()) {
            self.splice(spans.line_start(start)..end, "");
        } else {
            // It shares its line with the dash of an item, which the next key takes over.
            let next_start = next.ok_or(OddLayout)?.first_node().span.start;
            let line_start = spans.line_start(start);
            let notes = &self.text[end..spans.line_start(next_start)];
            let moved = format!("{notes}{}", &self.text[line_start..start]);
            self.text.replace_range(line_start..next_start, &moved);
        }
        Ok(())
    }

    /// Gives `key` the brackets of `collection`, whose members have all been removed.
    pub(crate) fn leave_empty(&mut self, key: &Node, collection: &Node) {
        let brackets = if collection.is_map() { " {}" } else { " []" };
        self.insert(self.spans().after_colon(key), brackets);
    }

    /// The `span` of a member in brackets, with the comma after it, or else the one before.
    fn span_with_comma(&self, span: Range<usize>, previous: Option<Member<'_>>) -> Range<usize> {
        if let Some(rest) = self.text[span.end..].trim_start().strip_prefix(',') {
            return span.start..self.text.len() - rest.trim_start_matches(' ').len();
        }
        if let Some(previous) = previous
            && self.text[previous.value.span.end..span.start].trim() == ","
        {
            return previous.value.span.end..span.end;
        }
        span
    }

    /// Adds `entry` at the end of a collection in brackets.
    fn push_inline(&mut self, collection: &Node, entry: &str) {
        match Member::all_of(collection).last() {
            Some(last) => self.insert(last.value.span.end, &format!(", {entry}")),
            None => self.insert(collection.span.end - 1, entry),
        }
    }

    fn insert(&mut self, at: usize, new: &str) {
        self.splice(at..at, new);
    }

    /// Replaces `range` with `new`, which gets the file's line ends.
    fn splice(&mut self, range: Range<usize>, new: &str) {
        let new = new.replace('\n', self.line_end);
        self.text.replace_range(range, &new);
    }
}

/// The comment in `rest`, the end of a line after all its data, with the spaces before it.
fn trailing_comment(rest: &str) -> String {
    let Some(start) = rest.find(" #").or(rest.find("\t#")) else {
        return String::new();
    };
    let spaces_start = rest[..start].trim_end_matches([' ', '\t']).len();
    rest[spaces_start..]
        .trim_end_matches(['\r', '\n'])
        .to_owned()
}

#[cfg(test)]
mod tests;
