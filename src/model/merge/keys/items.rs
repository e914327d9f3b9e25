//! Cuts a list of maps into its items, and pairs those of three versions, so that the keys within
//! one item can be merged.
//!
//! Order matters in a list, and nothing says which order is right where both sides add, remove or
//! move items. So items are paired only if one side leaves them all in place.

use std::collections::{HashMap, HashSet};

use super::document::{Document, KeyBlock};
use crate::base::yaml::Node;
use crate::model::merge::outline;
use crate::model::merge::versions::Versions;

const DASH: &str = "- ";

/// What tells an item from the others: a key of it, with its value.
type ItemId<'a> = (&'a str, &'a str);

/// A list in block style.
struct List<'a> {
    /// The lines before the first item.
    start: String,
    ids: Vec<ItemId<'a>>,
    texts: HashMap<ItemId<'a>, String>,
}

/// The items of the merged list.
pub(super) struct PairedItems {
    pub(super) start: String,
    /// An item's text is empty in a version that lacks it.
    pub(super) items: Vec<Versions<String>>,
}

/// `None` unless the three `blocks` are lists whose items pair up.
pub(super) fn pair(blocks: Versions<&KeyBlock>) -> Option<PairedItems> {
    let lists = blocks.map(List::read).complete()?;
    let lists = lists.as_ref();
    let order = lists.map(|list| &list.ids).merged()?;
    let texts_of = |id| lists.map(|list| list.texts.get(id).cloned().unwrap_or_default());
    let kept: HashSet<&ItemId<'_>> = order.iter().collect();
    for removed in lists.base.ids.iter().filter(|id| !kept.contains(id)) {
        // The other side may have changed it.
        texts_of(removed).merged()?;
    }
    Some(PairedItems {
        start: lists.map(|list| &list.start).merged()?.clone(),
        items: order.iter().map(texts_of).collect(),
    })
}

impl<'a> List<'a> {
    fn read(block: &'a KeyBlock) -> Option<List<'a>> {
        let mut lines = block.head.split_inclusive('\n');
        let first_item = lines.find(|line| line.trim_ascii_start().starts_with(DASH))?;
        let item_start = " ".repeat(outline::indent(first_item.as_bytes())) + DASH;
        let mut pieces = vec![String::new()];
        for line in block.head.split_inclusive('\n') {
            if line.starts_with(&item_start) {
                pieces.push(String::new());
            }
            pieces.last_mut()?.push_str(line);
        }
        let start = pieces.remove(0);
        let ids: Option<Vec<ItemId<'a>>> = block.value.items().iter().map(identify).collect();
        let ids = ids.filter(|ids| ids.len() == pieces.len())?;
        let texts: HashMap<_, _> = ids.iter().copied().zip(pieces).collect();
        (texts.len() == ids.len()).then_some(List { start, ids, texts })
    }
}

/// An item's `name`, or else its first key.
fn identify(item: &Node) -> Option<ItemId<'_>> {
    let (key, value) = item.pair("name").or(item.pairs().first())?;
    Some((key.text()?, value.text()?))
}

/// An item's lines as a map of their own, with a space in place of the dash.
pub(super) fn as_map(item: &str) -> Option<Document> {
    Document::read(&item.replacen(DASH, "  ", 1))
}

/// The reverse, with the dash where the item `like` has it. `None` unless `map` starts with a key.
pub(super) fn restore_dash(map: &mut [u8], like: &str) -> Option<()> {
    let column = outline::indent(like.as_bytes());
    let first_line = map.split(|byte| *byte == b'\n').next()?;
    if outline::indent(first_line) < column + DASH.len() || !outline::is_structure(first_line) {
        return None;
    }
    map[column] = b'-';
    Some(())
}
