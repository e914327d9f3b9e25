//! Edits a manifest's text in place, so that comments, layout, encoding and line ends stay.

use std::ops::Range;

use super::item::ListItem;
use super::{MANIFEST, Manifest};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, Encoding};
use crate::base::yaml::{self, Node};

/// What leads up to an item in a list that we start.
const DEFAULT_LEAD: &str = "  - ";

pub(crate) struct Editor<'a> {
    text: String,
    encoding: Encoding,
    limits: &'a Limits,
}

/// A manifest's new text, which is known to be valid, and what it says.
#[derive(Clone)]
pub(crate) struct EditedManifest {
    pub(crate) bytes: Vec<u8>,
    pub(crate) manifest: Manifest,
}

/// The `-` of an item in a block list.
struct Dash {
    /// Where its line starts.
    line_start: usize,
    /// What leads up to the item, such as `  - `.
    lead: String,
}

fn cannot_edit() -> Error {
    Error::invalid(
        "the manifest's layout keeps it from being edited safely",
        "write its lists and values out without aliases, or make the change by hand",
    )
    .at(MANIFEST)
}

impl<'a> Editor<'a> {
    /// Opens a valid manifest, or starts one from no bytes.
    pub(crate) fn new(bytes: &[u8], limits: &'a Limits) -> Result<Editor<'a>> {
        Ok(Editor {
            text: text::decode(bytes)?,
            encoding: Encoding::of(bytes),
            limits,
        })
    }

    pub(crate) fn finish(self) -> Result<EditedManifest> {
        let bytes = self.encoding.encode(&self.text);
        // A line number would point into a file that was never saved.
        let manifest = Manifest::parse(&bytes, self.limits).map_err(Error::without_line)?;
        Ok(EditedManifest { bytes, manifest })
    }

    /// Gives `key` a new value in some charts, by index. Charts that share it by an alias keep
    /// theirs.
    pub(crate) fn set(&mut self, key: &str, changes: &[(usize, String)]) -> Result<()> {
        let root = self.root()?;
        let charts = root.field_items("charts");
        let mut wanted: Vec<Option<&str>> =
            charts.iter().map(|chart| value_of(chart, key)).collect();
        for (index, value) in changes {
            wanted[*index] = Some(value);
        }
        // Editing an anchor changes the charts that alias it, which then need an edit too.
        for _ in 0..=wanted.len() {
            let root = self.root()?;
            let mut charts = root.field_items("charts").iter().zip(&wanted);
            match charts.find(|(chart, value)| value_of(chart, key) != **value) {
                Some((chart, value)) => self.set_in_chart(chart, key, value.unwrap_or_default())?,
                None => return Ok(()),
            }
        }
        Err(cannot_edit())
    }

    fn set_in_chart(&mut self, chart: &Node, key: &str, value: &str) -> Result<()> {
        if let Some(pair @ (_, old)) = chart.pair(key)
            && is_own_scalar(chart, pair)
        {
            let spelled = spell_like(&self.text[old.span.clone()], value);
            self.splice(old.span.clone(), &spelled);
            return Ok(());
        }
        let last_own = chart
            .pairs()
            .iter()
            .rfind(|pair| is_own_scalar(chart, pair));
        let (last_key, last_value) = last_own.ok_or_else(cannot_edit)?;
        let field = format!("{key}: {}", yaml::quoted(value));
        if chart.delimited {
            self.push_inline(chart, Some(last_value), &field);
        } else {
            let line = format!("{}{field}\n", self.indent_of(last_key));
            self.insert(self.line_after(last_value), &line);
        }
        Ok(())
    }

    /// Gives a manifest that has no list `key` one with `items`, which may be none.
    pub(crate) fn set_list(&mut self, key: &str, items: &[ListItem]) -> Result<()> {
        if items.is_empty() {
            // These two know every layout, and leave `[]`.
            self.push(key, &ListItem::text("placeholder"))?;
            return self.remove(key, 0);
        }
        for item in items {
            self.push(key, item)?;
        }
        Ok(())
    }

    /// Adds `item` to the top-level list `key`, making the list if need be.
    pub(crate) fn push(&mut self, key: &str, item: &ListItem) -> Result<()> {
        let root = self.root()?;
        let items = root.field_items(key);
        match (root.pair(key), items.last()) {
            (Some((_, list)), last) if list.delimited && (last.is_some() || root.delimited) => {
                self.push_inline(list, last, &item.inline());
            }
            (Some(_), Some(last)) => {
                let lead = self.dash(last)?.lead;
                self.insert(self.line_after(last), &item.block(&lead));
            }
            (Some((name, empty)), None) => {
                let block = item.block(&self.usual_lead(&root));
                self.fill_empty_list(name, empty, &block);
            }
            (None, _) => self.add_list(&root, key, item),
        }
        self.require_length(key, items.len() + 1)
    }

    /// Puts `block` below the key `name`, whose value `empty` is `[]`, null or nothing at all.
    fn fill_empty_list(&mut self, name: &Node, empty: &Node, block: &str) {
        if empty.span.is_empty() {
            self.insert(self.line_after(name), block);
            return;
        }
        self.insert(self.line_after(empty), block);
        let colon_end = self.text[..empty.span.start].trim_end_matches(' ').len();
        self.splice(colon_end..empty.span.end, "");
    }

    fn add_list(&mut self, root: &Node, key: &str, item: &ListItem) {
        if root.delimited {
            let last = root.pairs().last().map(|(_, value)| value);
            self.push_inline(root, last, &format!("{key}: [{}]", item.inline()));
            return;
        }
        let indent = match root.pairs().first() {
            Some((first, _)) => self.indent_of(first),
            None => String::new(),
        };
        let end = if root.is_null() {
            self.text.len()
        } else {
            self.line_after(root)
        };
        let block = item.block(&self.usual_lead(root));
        self.insert(end, &format!("{indent}{key}:\n{block}"));
    }

    /// Removes an item from the top-level list `key`. The last one leaves `[]`, which is not the
    /// default.
    pub(crate) fn remove(&mut self, key: &str, index: usize) -> Result<()> {
        let root = self.root()?;
        let (name, list) = root.pair(key).ok_or_else(cannot_edit)?;
        let items = list.items();
        let item = items.get(index).ok_or_else(cannot_edit)?;
        if list.delimited {
            self.splice(self.span_with_comma(item, items[..index].last()), "");
        } else {
            self.splice(self.dash(item)?.line_start..self.line_after(item), "");
            if items.len() == 1 {
                let colon = self.text[name.span.end..]
                    .find(':')
                    .ok_or_else(cannot_edit)?;
                self.insert(name.span.end + colon + 1, " []");
            }
        }
        self.require_length(key, items.len() - 1)
    }

    /// Puts `new`, which may be no items, in place of one item of the top-level list `key`.
    pub(crate) fn replace(&mut self, key: &str, index: usize, new: &[ListItem]) -> Result<()> {
        if new.is_empty() {
            return self.remove(key, index);
        }
        let root = self.root()?;
        let (_, list) = root.pair(key).ok_or_else(cannot_edit)?;
        let items = list.items();
        let item = items.get(index).ok_or_else(cannot_edit)?;
        if list.delimited {
            let inline: Vec<String> = new.iter().map(ListItem::inline).collect();
            self.splice(item.span.clone(), &inline.join(", "));
        } else {
            let Dash { line_start, lead } = self.dash(item)?;
            let lines: String = new.iter().map(|item| item.block(&lead)).collect();
            self.splice(line_start..self.line_after(item), &lines);
        }
        self.require_length(key, items.len() - 1 + new.len())
    }

    /// Where `item` of a list in brackets stands, with the comma after it, or else the one before.
    fn span_with_comma(&self, item: &Node, previous: Option<&Node>) -> Range<usize> {
        if let Some(rest) = self.text[item.span.end..].trim_start().strip_prefix(',') {
            return item.span.start..self.text.len() - rest.trim_start_matches(' ').len();
        }
        if let Some(previous) = previous
            && self.text[previous.span.end..item.span.start].trim() == ","
        {
            return previous.span.end..item.span.end;
        }
        item.span.clone()
    }

    /// Catches an edit that an alias or an odd layout kept from having its effect.
    fn require_length(&self, key: &str, length: usize) -> Result<()> {
        if self.root()?.field_items(key).len() != length {
            return Err(cannot_edit());
        }
        Ok(())
    }

    fn root(&self) -> Result<Node> {
        yaml::parse(&self.text, self.limits).map_err(|_| cannot_edit())
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Where the line after `node` starts.
    fn line_after(&self, node: &Node) -> usize {
        let end = self.text[..node.span.end].trim_end().len();
        self.text[end..]
            .find('\n')
            .map_or(self.text.len(), |length| end + length + 1)
    }

    /// The spaces that put a new key in the column of `key`.
    fn indent_of(&self, key: &Node) -> String {
        " ".repeat(key.span.start - self.line_start(key.span.start))
    }

    /// How this manifest starts the items of its lists.
    fn usual_lead(&self, root: &Node) -> String {
        let first_chart = root.field_items("charts").first();
        match first_chart.and_then(|chart| self.dash(chart).ok()) {
            Some(dash) => dash.lead,
            None => DEFAULT_LEAD.to_owned(),
        }
    }

    /// Finds the `-` of a block list's `item`, which may be on an earlier line.
    fn dash(&self, item: &Node) -> Result<Dash> {
        let mut end = item.span.start;
        loop {
            let line_start = self.line_start(end);
            let line = &self.text[line_start..end];
            if let Some(after_dash) = line.trim_start().strip_prefix('-') {
                let only_spaces_follow = !after_dash.is_empty() && after_dash.trim().is_empty();
                let gap = if end == item.span.start && only_spaces_follow {
                    after_dash
                } else {
                    " "
                };
                let through_dash = &line[..line.len() - after_dash.len()];
                return Ok(Dash {
                    line_start,
                    lead: format!("{through_dash}{gap}"),
                });
            }
            end = line_start.checked_sub(1).ok_or_else(cannot_edit)?;
        }
    }

    /// Adds `entry` at the end of a collection in brackets, whose last value is `last`.
    fn push_inline(&mut self, collection: &Node, last: Option<&Node>, entry: &str) {
        match last {
            Some(last) => self.insert(last.span.end, &format!(", {entry}")),
            None => self.insert(collection.span.end - 1, entry),
        }
    }

    fn insert(&mut self, at: usize, new: &str) {
        self.splice(at..at, new);
    }

    /// Replaces `range` with `new`, which gets the file's line ends.
    fn splice(&mut self, range: Range<usize>, new: &str) {
        let mut new = new.to_owned();
        let appends_lines = range.start == self.text.len() && new.ends_with('\n');
        let last_line_is_open = !self.text.is_empty() && !self.text.ends_with('\n');
        if appends_lines && last_line_is_open {
            new.insert(0, '\n');
        }
        if self.text.contains("\r\n") {
            new = new.replace('\n', "\r\n");
        }
        self.text.replace_range(range, &new);
    }
}

fn value_of<'n>(chart: &'n Node, key: &str) -> Option<&'n str> {
    chart.get(key)?.text()
}

/// Whether the pair is a scalar that stands in `chart` itself, and did not come by a `<<` merge.
fn is_own_scalar(chart: &Node, (key, value): &(Node, Node)) -> bool {
    chart.span.contains(&key.span.start) && value.text().is_some()
}

/// `value`, in the same quotes as the `old` spelling.
fn spell_like(old: &str, value: &str) -> String {
    // With two dots, no parser takes it for a number.
    let is_safe_bare = value.matches('.').count() > 1
        && value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".+-_".contains(c));
    match old.chars().next() {
        Some('\'') => format!("'{}'", value.replace('\'', "''")),
        Some('"') => yaml::quoted(value),
        _ if is_safe_bare => value.to_owned(),
        _ => yaml::scalar(value),
    }
}
