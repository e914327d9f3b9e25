//! Cuts a large file of Kubernetes objects into its documents, so that a merge and its guards look
//! only at those which a patch changes. Their tables for a whole file take many times its size.

use std::collections::HashMap;
use std::iter;

use memchr::memmem;

use super::lines::{self, LineRules};
use super::merged_text::MergedText;
use super::versions::Versions;

/// A smaller file is merged whole, which lets the guards see more of it.
const MIN_BYTES: usize = 2 << 20;

pub(super) struct Bundle<'a> {
    pub(super) documents: Vec<Document<'a>>,
    /// The index of each object's document. `None` for an object that is there twice.
    by_object: HashMap<ObjectName<'a>, Option<usize>>,
}

pub(super) struct Document<'a> {
    /// With the `---` before it, if it has one.
    pub(super) text: &'a [u8],
    pub(super) lines_before: usize,
    object: ObjectName<'a>,
}

/// The lines that give an object's kind, name and namespace.
type ObjectName<'a> = [Option<&'a [u8]>; 3];

impl<'a> Bundle<'a> {
    /// `None` if `text` is small.
    pub(super) fn of(text: &'a [u8]) -> Option<Bundle<'a>> {
        if text.len() < MIN_BYTES {
            return None;
        }
        let markers = memmem::find_iter(text, b"\n---").map(|line_end| line_end + 1);
        let ends = markers.filter(|at| text.get(at + 3).is_none_or(u8::is_ascii_whitespace));
        let mut bundle = Bundle {
            documents: Vec::new(),
            by_object: HashMap::new(),
        };
        let mut start = 0;
        let mut lines_before = 0;
        for end in ends.chain(iter::once(text.len())) {
            bundle.push(&text[start..end], lines_before);
            lines_before += memchr::memchr_iter(b'\n', &text[start..end]).count();
            start = end;
        }
        Some(bundle)
    }

    fn push(&mut self, text: &'a [u8], lines_before: usize) {
        let object = ["kind:", "  name:", "  namespace:"].map(|key| {
            let mut lines = text.split(|byte| *byte == b'\n');
            lines.find(|line| line.starts_with(key.as_bytes()))
        });
        self.by_object
            .entry(object)
            .and_modify(|index| *index = None)
            .or_insert(Some(self.documents.len()));
        self.documents.push(Document {
            text,
            lines_before,
            object,
        });
    }

    /// The index of the only document that has the object of `other`.
    fn index_of(&self, other: &Document<'a>) -> Option<usize> {
        *self.by_object.get(&other.object)?
    }

    pub(super) fn counterpart(&self, other: &Document<'a>) -> Option<&Document<'a>> {
        self.documents.get(self.index_of(other)?)
    }

    /// Each document that `edited` changes or removes, with what it has in its place. `None` if it
    /// adds, renames or reorders objects.
    fn changes_in(&self, edited: &Bundle<'a>) -> Option<Vec<(&Document<'a>, &'a [u8])>> {
        let mut remaining = edited.documents.iter().peekable();
        let mut changes = Vec::new();
        for document in &self.documents {
            let kept = remaining.next_if(|kept| kept.object == document.object);
            let new_text = kept.map_or(&[][..], |kept| kept.text);
            if new_text != document.text {
                changes.push((document, new_text));
            }
        }
        remaining.next().is_none().then_some(changes)
    }
}

/// Merges each document that we change with theirs for the same object. `None` if the file is
/// small, or one of those objects cannot be told by its name.
pub(super) fn merge(texts: Versions<&[u8]>, rules: LineRules<'_>) -> Option<MergedText> {
    let Versions { base, ours, theirs } = texts.map(Bundle::of).complete()?;
    let mut changed = HashMap::new();
    for (old, new_text) in base.changes_in(&ours)? {
        base.index_of(old)?;
        changed.insert(theirs.index_of(old)?, (old.text, new_text));
    }
    let mut merged = MergedText::default();
    merged.bytes.reserve(texts.theirs.len());
    for (index, document) in theirs.documents.iter().enumerate() {
        let Some(&(base, ours)) = changed.get(&index) else {
            merged.push(document.text);
            continue;
        };
        let theirs = document.text;
        let part = lines::merge(Versions { base, ours, theirs }, rules);
        if !stays_a_document(&part.bytes, document, &merged) {
            return None;
        }
        merged.append(part);
    }
    Some(merged)
}

/// Upstream may have moved an object from the start or the end of the file, where a document needs
/// no `---` or no last line end.
fn stays_a_document(part: &[u8], theirs: &Document<'_>, before: &MergedText) -> bool {
    let has_start = part.starts_with(b"---") || before.bytes.is_empty();
    let has_end = part.ends_with(b"\n") || !theirs.text.ends_with(b"\n");
    part.is_empty() || (has_start && has_end)
}
