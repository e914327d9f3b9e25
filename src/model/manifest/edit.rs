//! Edits a manifest's text in place, so that comments, layout, encoding and line ends stay.

use std::ops::Range;

use super::{Chart, MANIFEST, Manifest};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, Encoding};
use crate::base::yaml::{self, Node};

/// An item for a list: a scalar, or a map's keys with their values. All are spelled as YAML already.
pub(crate) enum Item {
    Scalar(String),
    Map(Vec<(&'static str, String)>),
}

impl Item {
    pub(crate) fn text(text: &str) -> Item {
        Item::Scalar(yaml::scalar(text))
    }

    pub(crate) fn patch(file: &str, chart: Option<&str>, strip: Option<usize>) -> Item {
        let options = [
            chart.map(|chart| ("chart", yaml::scalar(chart))),
            strip.map(|strip| ("strip", strip.to_string())),
        ];
        match options {
            [None, None] => Item::text(file),
            _ => Item::Scalar(
                Item::Map(
                    [("file", yaml::scalar(file))]
                        .into_iter()
                        .chain(options.into_iter().flatten())
                        .collect(),
                )
                .inline(),
            ),
        }
    }

    pub(crate) fn chart(chart: &Chart) -> Item {
        let (request, layout) = (&chart.request, &chart.layout);
        let list = |rules: &[_]| (!rules.is_empty()).then(|| yaml::inline_list(rules));
        let address = request.source.address();
        let fields = [
            ("name", Some(yaml::scalar(&request.name))),
            (request.source.kind().key(), Some(yaml::scalar(address))),
            ("version", request.version.as_deref().map(yaml::quoted)),
            ("ref", request.git_ref.as_deref().map(yaml::scalar)),
            (
                "track",
                chart.track.as_ref().map(|track| yaml::quoted(&track.text)),
            ),
            ("digest", request.digest.map(|digest| digest.to_string())),
            ("keyring", request.keyring.as_deref().map(yaml::scalar)),
            (
                "path",
                layout.path.as_ref().map(|path| yaml::scalar(path.as_str())),
            ),
            ("only", list(&layout.only)),
            ("remove", list(&layout.remove)),
            (
                "dest",
                (layout.dest.as_str() != format!("charts/{}", request.name))
                    .then(|| yaml::scalar(layout.dest.as_str())),
            ),
        ];
        Item::Map(
            fields
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?)))
                .collect(),
        )
    }

    fn inline(&self) -> String {
        match self {
            Item::Scalar(text) => text.clone(),
            Item::Map(fields) => format!(
                "{{{}}}",
                fields
                    .iter()
                    .map(|(key, value)| format!("{key}: {value}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }
    }

    /// As lines, the first of which starts with `lead`, such as `  - `.
    fn block(&self, lead: &str) -> String {
        match self {
            Item::Scalar(text) => format!("{lead}{text}\n"),
            Item::Map(fields) => {
                let lines: Vec<_> = fields
                    .iter()
                    .map(|(key, value)| format!("{key}: {value}\n"))
                    .collect();
                format!("{lead}{}", lines.join(&" ".repeat(lead.len())))
            }
        }
    }
}

pub(crate) struct Editor<'a> {
    text: String,
    encoding: Encoding,
    limits: &'a Limits,
}

fn beyond_us() -> Error {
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

    /// The new file, which is known to be valid, and what it says.
    pub(crate) fn finish(self) -> Result<(Vec<u8>, Manifest)> {
        let bytes = self.encoding.encode(&self.text);
        // A line number would point into a file that was never saved.
        let manifest = Manifest::parse(&bytes, self.limits).map_err(Error::without_line)?;
        Ok((bytes, manifest))
    }

    fn root(&self) -> Result<Node> {
        yaml::parse(&self.text, self.limits).map_err(|_| beyond_us())
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Where the line after `node` starts.
    fn after(&self, node: &Node) -> usize {
        let end = self.text[..node.span.end].trim_end().len();
        self.text[end..]
            .find('\n')
            .map_or(self.text.len(), |length| end + length + 1)
    }

    fn splice(&mut self, range: Range<usize>, new: &str) {
        let open_line = range.start == self.text.len()
            && new.ends_with('\n')
            && !self.text.is_empty()
            && !self.text.ends_with('\n');
        let new = format!("{}{new}", if open_line { "\n" } else { "" });
        let new = if self.text.contains("\r\n") {
            new.replace('\n', "\r\n")
        } else {
            new
        };
        self.text.replace_range(range, &new);
    }

    /// Adds `entry` at the end of a collection in brackets, whose last value is `last`.
    fn push_inline(&mut self, collection: &Node, last: Option<&Node>, entry: &str) {
        let (at, comma) = last.map_or((collection.span.end - 1, ""), |last| (last.span.end, ", "));
        self.splice(at..at, &format!("{comma}{entry}"));
    }

    /// Gives `key` a new value in some charts, by index. Charts that share it by an alias keep theirs.
    pub(crate) fn set(&mut self, key: &str, changes: &[(usize, String)]) -> Result<()> {
        let value_of = |chart: &Node| chart.get(key).and_then(Node::text).map(str::to_owned);
        let mut wanted: Vec<_> = self
            .root()?
            .field_items("charts")
            .iter()
            .map(value_of)
            .collect();
        changes
            .iter()
            .for_each(|(index, value)| wanted[*index] = Some(value.clone()));
        for _ in 0..=wanted.len() {
            let root = self.root()?;
            let Some((chart, value)) = root
                .field_items("charts")
                .iter()
                .zip(&wanted)
                .find(|(chart, value)| value_of(chart) != **value)
            else {
                return Ok(());
            };
            self.set_one(chart, key, value.as_deref().unwrap_or_default())?;
        }
        Err(beyond_us())
    }

    fn set_one(&mut self, chart: &Node, key: &str, value: &str) -> Result<()> {
        let own = |pair: &&(Node, Node)| {
            chart.span.contains(&pair.0.span.start) && pair.1.text().is_some()
        };
        if let Some((_, old)) = chart.pair(key).filter(own) {
            let bare_is_safe = value.matches('.').count() > 1
                && value
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || ".+-_".contains(c));
            let spelled = match self.text[old.span.clone()].chars().next() {
                Some('\'') => format!("'{}'", value.replace('\'', "''")),
                Some('"') => yaml::quoted(value),
                _ if bare_is_safe => value.to_owned(),
                _ => yaml::scalar(value),
            };
            self.splice(old.span.clone(), &spelled);
            return Ok(());
        }
        let (last_key, last) = chart.pairs().iter().rfind(own).ok_or_else(beyond_us)?;
        let field = format!("{key}: {}", yaml::quoted(value));
        if chart.delimited {
            self.push_inline(chart, Some(last), &field);
        } else {
            let (at, indent) = (
                self.after(last),
                last_key.span.start - self.line_start(last_key.span.start),
            );
            self.splice(at..at, &format!("{}{field}\n", " ".repeat(indent)));
        }
        Ok(())
    }

    /// Where the line with the `-` of a block list's `item` starts, and what leads up to the item.
    fn dash(&self, item: &Node) -> Result<(usize, String)> {
        let mut end = item.span.start;
        loop {
            let start = self.line_start(end);
            let line = &self.text[start..end];
            if let Some(rest) = line.trim_start().strip_prefix('-') {
                let gap = if end == item.span.start && rest.trim().is_empty() && !rest.is_empty() {
                    rest
                } else {
                    " "
                };
                return Ok((start, format!("{}{gap}", &line[..line.len() - rest.len()])));
            }
            end = start.checked_sub(1).ok_or_else(beyond_us)?;
        }
    }

    /// Gives a new manifest an empty list `key`.
    pub(crate) fn start_list(&mut self, key: &str) {
        self.splice(self.text.len()..self.text.len(), &format!("{key}: []\n"));
    }

    /// Adds `item` to the top-level list `key`, making the list if need be.
    pub(crate) fn push(&mut self, key: &str, item: &Item) -> Result<()> {
        let root = self.root()?;
        let before = root.field_items(key).len();
        let usual = root
            .field_items("charts")
            .first()
            .and_then(|chart| self.dash(chart).ok())
            .map_or("  - ".into(), |(_, lead)| lead);
        match root.pair(key) {
            Some((_, list)) if list.delimited && (before > 0 || root.delimited) => {
                self.push_inline(list, list.items().last(), &item.inline())
            }
            Some((_, list)) if before > 0 => {
                let last = &list.items()[before - 1];
                let (at, (_, lead)) = (self.after(last), self.dash(last)?);
                self.splice(at..at, &item.block(&lead));
            }
            Some((name, empty)) => {
                let at = self.after(if empty.span.is_empty() { name } else { empty });
                self.splice(at..at, &item.block(&usual));
                if !empty.span.is_empty() {
                    self.splice(
                        self.text[..empty.span.start].trim_end_matches(' ').len()..empty.span.end,
                        "",
                    );
                }
            }
            None if root.delimited => self.push_inline(
                &root,
                root.pairs().last().map(|pair| &pair.1),
                &format!("{key}: [{}]", item.inline()),
            ),
            None => {
                let indent = root.pairs().first().map_or(0, |(first, _)| {
                    first.span.start - self.line_start(first.span.start)
                });
                let at = if root.is_null() {
                    self.text.len()
                } else {
                    self.after(&root)
                };
                self.splice(
                    at..at,
                    &format!("{}{key}:\n{}", " ".repeat(indent), item.block(&usual)),
                );
            }
        }
        self.expect_length(key, before + 1)
    }

    /// Removes an item from the top-level list `key`. The last one leaves `[]`, which is not the default.
    pub(crate) fn remove(&mut self, key: &str, index: usize) -> Result<()> {
        let root = self.root()?;
        let (name, list) = root.pair(key).ok_or_else(beyond_us)?;
        let (items, item) = (list.items(), list.items().get(index).ok_or_else(beyond_us)?);
        if list.delimited {
            let rest = &self.text[item.span.end..];
            let range = match rest.trim_start().strip_prefix(',') {
                Some(after) => {
                    item.span.start..self.text.len() - after.trim_start_matches(' ').len()
                }
                None if index > 0
                    && self.text[items[index - 1].span.end..item.span.start].trim() == "," =>
                {
                    items[index - 1].span.end..item.span.end
                }
                None => item.span.clone(),
            };
            self.splice(range, "");
        } else {
            self.splice(self.dash(item)?.0..self.after(item), "");
            if items.len() == 1 {
                let at =
                    name.span.end + self.text[name.span.end..].find(':').ok_or_else(beyond_us)? + 1;
                self.splice(at..at, " []");
            }
        }
        self.expect_length(key, items.len() - 1)
    }

    fn expect_length(&self, key: &str, length: usize) -> Result<()> {
        if self.root()?.field_items(key).len() == length {
            Ok(())
        } else {
            Err(beyond_us())
        }
    }
}
