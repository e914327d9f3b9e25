//! Edits a manifest's text in place, so that comments, layout, encoding and line ends stay.

use super::item::ListItem;
use super::{MANIFEST, Manifest};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, Encoding};
use crate::base::yaml::edit::{self, Member, OddLayout};
use crate::base::yaml::{self, NewValue, Node};

/// What leads up to an item in a list that we start.
const DEFAULT_LEAD: &str = "  - ";

pub(crate) struct Editor<'a> {
    yaml: edit::Editor,
    encoding: Encoding,
    limits: &'a Limits,
}

/// A manifest's new text, which is known to be valid, and what it says.
#[derive(Clone)]
pub(crate) struct EditedManifest {
    pub(crate) bytes: Vec<u8>,
    pub(crate) manifest: Manifest,
}

fn cannot_edit() -> Error {
    Error::invalid(
        "the manifest's layout keeps it from being edited safely",
        "write its lists and values out without aliases, or make the change by hand",
    )
    .at(MANIFEST)
}

impl From<OddLayout> for Error {
    fn from(_: OddLayout) -> Error {
        cannot_edit()
    }
}

impl<'a> Editor<'a> {
    /// Opens a valid manifest, or starts one from no bytes.
    pub(crate) fn new(bytes: &[u8], limits: &'a Limits) -> Result<Editor<'a>> {
        Ok(Editor {
            yaml: edit::Editor::new(text::decode(bytes)?),
            encoding: Encoding::of(bytes),
            limits,
        })
    }

    pub(crate) fn finish(self) -> Result<EditedManifest> {
        let bytes = self.encoding.encode(self.yaml.finished());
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
        let member = chart.pair(key).map(|pair| Member::pair(chart, pair));
        match member.filter(|member| member.is_own()) {
            Some(own) => self.yaml.replace(own, &NewValue::Text(value.to_owned()))?,
            None => self
                .yaml
                .add_key(chart, key, &NewValue::Literal(yaml::quoted(value)))?,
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
        let length = root.field_items(key).len();
        match root.pair(key) {
            Some((_, list)) if length > 0 || (list.delimited && root.delimited) => {
                self.yaml.push(list, &item.0)?;
            }
            Some(empty) => self
                .yaml
                .start_list(empty, &self.usual_lead(&root), &item.0),
            None => {
                self.yaml.add_key(&root, key, &NewValue::List(Vec::new()))?;
                self.root()?.pair(key).ok_or_else(cannot_edit)?;
                return self.push(key, item);
            }
        }
        self.require_length(key, length + 1)
    }

    /// Removes an item from the top-level list `key`. The last one leaves `[]`, which is not the
    /// default.
    pub(crate) fn remove(&mut self, key: &str, index: usize) -> Result<()> {
        let root = self.root()?;
        let (name, item) = item_of(&root, key, index)?;
        let length = item.parent.items().len();
        self.yaml.remove(item)?;
        if length == 1 && !item.parent.delimited {
            self.yaml.leave_empty(name, item.parent);
        }
        self.require_length(key, length - 1)
    }

    /// Puts `new`, which may be no items, in place of one item of the top-level list `key`.
    pub(crate) fn replace(&mut self, key: &str, index: usize, new: &[ListItem]) -> Result<()> {
        if new.is_empty() {
            return self.remove(key, index);
        }
        let root = self.root()?;
        let (_, item) = item_of(&root, key, index)?;
        let values: Vec<NewValue> = new.iter().map(|item| item.0.clone()).collect();
        self.yaml.replace_item(item, &values)?;
        self.require_length(key, item.parent.items().len() - 1 + new.len())
    }

    /// Catches an edit that an alias or an odd layout kept from having its effect.
    fn require_length(&self, key: &str, length: usize) -> Result<()> {
        if self.root()?.field_items(key).len() != length {
            return Err(cannot_edit());
        }
        Ok(())
    }

    fn root(&self) -> Result<Node> {
        yaml::parse(self.yaml.text(), self.limits).map_err(|_| cannot_edit())
    }

    /// How this manifest starts the items of its lists.
    fn usual_lead(&self, root: &Node) -> String {
        let charts = root.get("charts").filter(|charts| !charts.delimited);
        let first_chart = charts.and_then(|charts| charts.items().first());
        let lead = first_chart.and_then(|chart| self.yaml.lead_of(chart));
        lead.unwrap_or_else(|| DEFAULT_LEAD.to_owned())
    }
}

fn value_of<'n>(chart: &'n Node, key: &str) -> Option<&'n str> {
    chart.get(key)?.text()
}

/// The key of the top-level list `key`, and its item number `index`.
fn item_of<'n>(root: &'n Node, key: &str, index: usize) -> Result<(&'n Node, Member<'n>)> {
    let (name, list) = root.pair(key).ok_or_else(cannot_edit)?;
    let item = list.items().get(index).ok_or_else(cannot_edit)?;
    Ok((name, Member::item(list, item)))
}
