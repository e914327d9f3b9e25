//! Cuts a file of Kubernetes objects into its documents. In a large file, a merge and its guards
//! look only at those which a patch changes, as their tables take many times the text's size.

use std::collections::{HashMap, HashSet};
use std::iter;

use memchr::memmem;

use crate::base::{line_diff, wording};

/// A smaller file is merged whole, which lets the guards see more of it.
const MIN_BYTES: usize = 2 << 20;

const KIND: &[u8] = b"kind:";
const NAME: &[u8] = b"  name:";
const NAMESPACE: &[u8] = b"  namespace:";

pub(super) struct Bundle<'a> {
    pub(super) documents: Vec<Document<'a>>,
    /// The index of each object's document. `None` for an object that is there twice.
    by_object: HashMap<ObjectName<'a>, Option<usize>>,
}

pub(super) struct Document<'a> {
    /// With the `---` before it, if it has one.
    pub(super) text: &'a [u8],
    pub(super) lines_before: usize,
    pub(super) object: ObjectName<'a>,
}

impl<'a> Document<'a> {
    /// The text without its `---` and its last line end, which depend on its place in the file.
    pub(super) fn body(&self) -> &'a [u8] {
        let text = self.text.strip_prefix(b"---").unwrap_or(self.text);
        text.trim_ascii()
    }

    /// Whether `other` is plainly this object, under another name or in another namespace.
    pub(super) fn is_renamed_to(&self, other: &Document<'a>) -> bool {
        let has_same_rest = || self.lines_but_names().eq(other.lines_but_names());
        self.object.kind == other.object.kind
            && (self.object.name == other.object.name || has_same_rest())
    }

    fn lines_but_names(&self) -> impl Iterator<Item = &'a [u8]> {
        let lines = self.body().split(|byte| *byte == b'\n');
        lines.filter(|line| !line.starts_with(NAME) && !line.starts_with(NAMESPACE))
    }
}

/// What follows each of these keys on its line.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct ObjectName<'a> {
    kind: Option<&'a [u8]>,
    name: Option<&'a [u8]>,
    namespace: Option<&'a [u8]>,
}

impl<'a> ObjectName<'a> {
    fn of(document: &'a [u8]) -> ObjectName<'a> {
        let value = |key: &[u8]| {
            let mut lines = document.split(|byte| *byte == b'\n');
            lines.find_map(|line| Some(line.strip_prefix(key)?.trim_ascii()))
        };
        ObjectName {
            kind: value(KIND),
            name: value(NAME),
            namespace: value(NAMESPACE),
        }
    }

    /// For a message. `None` if the document is no object.
    pub(super) fn describe(&self) -> Option<String> {
        Some(wording::quote_line(&[self.kind?, self.name?].join(&b' ')))
    }
}

impl<'a> Bundle<'a> {
    /// `None` if `text` is small, or has only one document.
    pub(super) fn if_large(text: &'a [u8]) -> Option<Bundle<'a>> {
        if text.len() < MIN_BYTES {
            return None;
        }
        Some(Bundle::of(text)).filter(|bundle| bundle.documents.len() > 1)
    }

    pub(super) fn of(text: &'a [u8]) -> Bundle<'a> {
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
        bundle
    }

    fn push(&mut self, text: &'a [u8], lines_before: usize) {
        let object = ObjectName::of(text);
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
    pub(super) fn index_of(&self, other: &Document<'a>) -> Option<usize> {
        *self.by_object.get(&other.object)?
    }

    pub(super) fn counterpart(&self, other: &Document<'a>) -> Option<&Document<'a>> {
        self.documents.get(self.index_of(other)?)
    }

    pub(super) fn has_object_of(&self, other: &Document<'a>) -> bool {
        self.by_object.contains_key(&other.object)
    }

    /// The fewest objects that have to move for those in both bundles to be in `other`'s order.
    pub(super) fn moved_in(&self, other: &Bundle<'a>) -> HashSet<ObjectName<'a>> {
        let before = self.objects_shared_with(other);
        let after = other.objects_shared_with(self);
        let edits = line_diff::between_items(&before, &after).into_iter();
        edits.flat_map(|edit| &after[edit.new]).copied().collect()
    }

    fn objects_shared_with(&self, other: &Bundle<'a>) -> Vec<ObjectName<'a>> {
        let shared = self.documents.iter().filter(|it| other.has_object_of(it));
        shared.map(|document| document.object).collect()
    }
}
