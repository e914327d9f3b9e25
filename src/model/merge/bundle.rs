//! Cuts a large file of Kubernetes objects into its documents, so that a merge and its guards look
//! only at those which a patch changes. Their tables for a whole file take many times its size.

use std::collections::HashMap;
use std::iter;

use memchr::memmem;

use super::lines::{self, LineRules};
use super::merged_text::MergedText;
use super::versions::Versions;
use crate::model::chart::template::Template;

/// A smaller file is merged whole, which lets the guards see more of it.
const MIN_BYTES: usize = 2 << 20;

pub(super) struct Bundle<'a> {
    pub(super) documents: Vec<Document<'a>>,
    /// The index of each object's document. `None` for an object that is there twice.
    by_object: HashMap<ObjectName<'a>, Option<usize>>,
}

#[derive(Clone)]
pub(super) struct Document<'a> {
    /// With the `---` before it, if it has one.
    pub(super) text: &'a [u8],
    pub(super) lines_before: usize,
    object: ObjectName<'a>,
}

/// The lines that give an object's kind, name and namespace.
type ObjectName<'a> = [Option<&'a [u8]>; 3];

impl<'a> Bundle<'a> {
    /// `None` if `text` is small, or has only one document.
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
        (bundle.documents.len() > 1).then_some(bundle)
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

    /// How `edited` differs. `None` if it reorders objects, or adds one at the start.
    fn changes_in(&self, edited: &Bundle<'a>) -> Option<Vec<Change<'_, 'a>>> {
        let mut remaining = edited.documents.iter().cloned().peekable();
        let is_new = |document: &Document<'a>| !self.has_object_of(document);
        let is_gone = |document: &Document<'a>| !edited.has_object_of(document);
        let mut changes = Vec::new();
        for (index, old) in self.documents.iter().enumerate() {
            // A new object in the place of one that is gone is that one, renamed.
            let is_renamed = |document: &Document<'a>| is_gone(old) && is_new(document);
            let new = remaining.next_if(|it| it.object == old.object || is_renamed(it));
            let mut added = Vec::new();
            if !self.documents.get(index + 1).is_some_and(is_gone) {
                added.extend(iter::from_fn(|| remaining.next_if(is_new)));
            }
            let change = Change { old, new, added };
            if change.new_text() != old.text || !change.added.is_empty() {
                changes.push(change);
            }
        }
        remaining.next().is_none().then_some(changes)
    }

    fn has_object_of(&self, other: &Document<'a>) -> bool {
        self.by_object.contains_key(&other.object)
    }
}

/// What a patch does to one document.
struct Change<'b, 'a> {
    old: &'b Document<'a>,
    /// `None` if it removes the document.
    new: Option<Document<'a>>,
    /// The documents that it puts after this one.
    added: Vec<Document<'a>>,
}

impl<'a> Change<'_, 'a> {
    fn new_text(&self) -> &'a [u8] {
        self.new.as_ref().map_or(&[], |document| document.text)
    }

    /// A template's block that reaches into another document would take along whatever upstream
    /// has put between the two.
    fn keeps_blocks_within_documents(&self) -> bool {
        let added = self.added.iter().map(|document| document.text);
        let mut texts = added.chain([self.old.text, self.new_text()]);
        texts.all(|text| Template::parse(text).is_ok())
    }
}

/// Merges each document that we change with theirs for the same object. `None` if the file has to
/// be merged whole.
pub(super) fn merge(texts: Versions<&[u8]>, rules: LineRules<'_>) -> Option<MergedText> {
    let Versions { base, ours, theirs } = texts.map(Bundle::of).complete()?;
    let mut changes = HashMap::new();
    for change in base.changes_in(&ours)? {
        let mut written = change.new.iter().chain(&change.added);
        let is_added_by_both =
            written.any(|it| !base.has_object_of(it) && theirs.has_object_of(it));
        let may_span = rules.role.is_template() && !change.keeps_blocks_within_documents();
        if is_added_by_both || may_span || base.index_of(change.old).is_none() {
            return None;
        }
        changes.insert(theirs.index_of(change.old)?, change);
    }
    let mut merged = MergedText::default();
    merged.bytes.reserve(texts.theirs.len());
    for (index, document) in theirs.documents.iter().enumerate() {
        let Some(change) = changes.get(&index) else {
            require_room_for(document.text, &merged)?;
            merged.push(document.text);
            continue;
        };
        let versions = Versions {
            base: change.old.text,
            ours: change.new_text(),
            theirs: document.text,
        };
        let part = lines::merge(versions, rules);
        require_room_for(&part.bytes, &merged)?;
        merged.append(part);
        for added in &change.added {
            require_room_for(added.text, &merged)?;
            merged.push(added.text);
        }
    }
    Some(merged)
}

/// `None` unless `document` stays one of its own after `before`. Upstream may have moved an object
/// from the start or the end of the file, where it needs no `---` or no last line end.
fn require_room_for(document: &[u8], before: &MergedText) -> Option<()> {
    let is_set_apart = before.bytes.ends_with(b"\n") && document.starts_with(b"---");
    (is_set_apart || document.is_empty() || before.bytes.is_empty()).then_some(())
}
