//! Sets aside the long parts of a document that no edit is for, so that they need not be parsed
//! again after each edit. The schema of a CRD is such a part.

use super::check::final_text_block;
use crate::base::yaml::key_path::KeyPath;
use crate::base::yaml::node::Node;
use crate::base::yaml::spans::Spans;

/// Shorter entries are not worth it.
const LEAST_BYTES: usize = 1000;
/// A character for private use, which makes a line that stands in for an entry unlike all others.
const MARK: char = '\u{e000}';

/// The lines that stand in for entries, each with the entry's text, in their order.
#[derive(Default)]
pub(super) struct Folds(Vec<(String, String)>);

impl Folds {
    /// Gives `text` with one line for each long entry of `root` that none of `paths` leads into.
    pub(super) fn fold(text: &str, root: &Node, paths: &[&KeyPath]) -> (String, Folds) {
        let spans = Spans(text);
        let mut folded = String::new();
        let mut folds = Folds::default();
        let mut copied = 0;
        let has_alias = root.has_any(&|node| text[node.span.start..].starts_with('*'));
        let is_foldable = !root.delimited && !has_alias && !text.contains(MARK);
        for (key, value) in root.pairs().iter().filter(|_| is_foldable) {
            let lines = key.span.start..spans.line_after(value);
            let entry_path = KeyPath::default().key(key.spelling());
            let is_edited = paths.iter().any(|path| path.is_within(&entry_path));
            // The lines after a text block can change its value.
            let ends_plainly = final_text_block(value, entry_path).is_none();
            let is_whole = lines.start >= copied
                && spans.line_start(lines.start) == lines.start
                && text[..lines.end].ends_with('\n');
            if lines.len() < LEAST_BYTES || is_edited || !ends_plainly || !is_whole {
                continue;
            }
            let entry = text[lines.clone()].trim_end_matches(['\r', '\n']);
            let stand_in = format!("{MARK}{}: {MARK}", folds.0.len());
            folded += &text[copied..lines.start];
            folded += &stand_in;
            copied = lines.start + entry.len();
            folds.0.push((stand_in, entry.to_owned()));
        }
        folded += &text[copied..];
        (folded, folds)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts the entries back into the edited `text`.
    pub(super) fn unfold(&self, mut text: &str) -> String {
        let mut whole = String::new();
        for (stand_in, entry) in &self.0 {
            let (before, after) = text.split_once(stand_in).expect("no edit is for this key");
            whole += before;
            whole += entry;
            text = after;
        }
        whole + text
    }
}
