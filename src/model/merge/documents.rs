//! Merges a large file of Kubernetes objects, one document at a time.

use std::collections::{HashMap, HashSet};
use std::iter;

use super::bundle::{Bundle, Document, ObjectName};
use super::lines::{self, LineRules};
use super::merged_text::MergedText;
use super::versions::Versions;
use crate::model::chart::template::Template;

/// Merges each document that we change with theirs for the same object. `None` if the file has to
/// be merged whole.
pub(super) fn merge(texts: Versions<&[u8]>, rules: LineRules<'_>) -> Option<MergedText> {
    let bundles = texts.map(Bundle::if_large).complete()?;
    let Versions { base, ours, theirs } = &bundles;
    let changes = Changes::between(base, ours)?;
    let is_added_by_both = |it: &Document<'_>| !base.has_object_of(it) && theirs.has_object_of(it);
    let is_reordered_by_both = !changes.moved.is_empty() && !base.moved_in(theirs).is_empty();
    let may_span = rules.role.is_template() && !changes.keep_blocks_within_documents();
    if changes.written().any(is_added_by_both) || is_reordered_by_both || may_span {
        return None;
    }
    let mut by_their_index = HashMap::new();
    for change in &changes.of_documents {
        let is_repeated = base.index_of(change.old).is_none();
        if is_repeated {
            return None;
        }
        by_their_index.insert(theirs.index_of(change.old)?, change);
    }

    let mut output = Output {
        bundles: &bundles,
        rules,
        merged: MergedText::default(),
    };
    output.merged.bytes.reserve(texts.theirs.len());
    output.insert(&changes.at_start)?;
    for (index, document) in theirs.documents.iter().enumerate() {
        let Some(change) = by_their_index.get(&index) else {
            output.copy(document.text)?;
            continue;
        };
        if !changes.moved.contains(&document.object) {
            output.merge(Versions {
                base: change.old.text,
                ours: change.new_text(),
                theirs: document.text,
            })?;
        }
        output.insert(&change.followers)?;
    }
    Some(output.merged)
}

/// What a patch does to a bundle.
struct Changes<'a> {
    /// The documents that it adds or moves before the first one.
    at_start: Vec<&'a Document<'a>>,
    of_documents: Vec<Change<'a>>,
    moved: HashSet<ObjectName<'a>>,
}

/// What a patch does to one document.
struct Change<'a> {
    old: &'a Document<'a>,
    /// `None` if it removes the document, or moves it away.
    new: Option<&'a Document<'a>>,
    /// The documents that it adds or moves after this one.
    followers: Vec<&'a Document<'a>>,
}

impl<'a> Change<'a> {
    fn new_text(&self) -> &'a [u8] {
        self.new.map_or(&[], |document| document.text)
    }
}

impl<'a> Changes<'a> {
    /// `None` if some document cannot be placed, as when an object is repeated.
    fn between(base: &'a Bundle<'a>, edited: &'a Bundle<'a>) -> Option<Changes<'a>> {
        let moved = base.moved_in(edited);
        let is_new = |document: &Document<'a>| !base.has_object_of(document);
        let is_gone = |document: &Document<'a>| !edited.has_object_of(document);
        let is_inserted = |it: &&Document<'a>| is_new(it) || moved.contains(&it.object);

        let mut remaining = edited.documents.iter().peekable();
        let mut at_start = Vec::new();
        let mut all: Vec<Change<'a>> = Vec::new();
        for old in &base.documents {
            if !is_gone(old) {
                let inserted = iter::from_fn(|| remaining.next_if(is_inserted));
                followers_of_last(&mut all, &mut at_start).extend(inserted);
            }
            let is_renamed =
                |it: &Document<'a>| is_gone(old) && is_new(it) && old.is_renamed_to(it);
            all.push(Change {
                old,
                new: remaining.next_if(|it| it.object == old.object || is_renamed(it)),
                followers: Vec::new(),
            });
        }
        let inserted = iter::from_fn(|| remaining.next_if(is_inserted));
        followers_of_last(&mut all, &mut at_start).extend(inserted);
        if remaining.next().is_some() {
            return None;
        }
        all.retain(|change| change.new_text() != change.old.text || !change.followers.is_empty());
        Some(Changes {
            at_start,
            of_documents: all,
            moved,
        })
    }

    /// Our version of each document that is changed, added or moved.
    fn written(&self) -> impl Iterator<Item = &'a Document<'a>> {
        let changes = self.of_documents.iter();
        let later = changes.flat_map(|change| change.new.iter().chain(&change.followers));
        self.at_start.iter().chain(later).copied()
    }

    /// A template's block that reaches into another document would take along whatever upstream
    /// has put between the two.
    fn keep_blocks_within_documents(&self) -> bool {
        let replaced = self.of_documents.iter().map(|change| change.old);
        let mut documents = self.written().chain(replaced);
        documents.all(|document| Template::parse(document.text).is_ok())
    }
}

fn followers_of_last<'l, 'a>(
    changes: &'l mut [Change<'a>],
    at_start: &'l mut Vec<&'a Document<'a>>,
) -> &'l mut Vec<&'a Document<'a>> {
    match changes.last_mut() {
        Some(change) => &mut change.followers,
        None => at_start,
    }
}

/// The merged file so far. Each step gives `None` if the file has to be merged whole after all.
struct Output<'a> {
    bundles: &'a Versions<Bundle<'a>>,
    rules: LineRules<'a>,
    merged: MergedText,
}

impl<'a> Output<'a> {
    /// A document that we move brings their changes along.
    fn insert(&mut self, documents: &[&'a Document<'a>]) -> Option<()> {
        let Versions { base, theirs, .. } = self.bundles;
        for document in documents {
            if base.has_object_of(document) {
                self.merge(Versions {
                    base: base.counterpart(document)?.text,
                    ours: document.text,
                    theirs: theirs.counterpart(document)?.text,
                })?;
            } else {
                self.copy(document.text)?;
            }
        }
        Some(())
    }

    fn copy(&mut self, document: &[u8]) -> Option<()> {
        self.require_separator(document)?;
        self.merged.push(document);
        Some(())
    }

    fn merge(&mut self, document: Versions<&[u8]>) -> Option<()> {
        let part = lines::merge(document, self.rules);
        if part.conflicts.is_empty() {
            self.require_separator(&part.bytes)?;
        } else {
            // Either side may win.
            self.require_separator(document.ours)?;
            self.require_separator(document.theirs)?;
        }
        self.merged.append(part);
        Some(())
    }

    /// `None` unless `document` would stay one of its own. An object may have moved from the start
    /// or the end of the file, where it needs no `---` or no last line end.
    fn require_separator(&self, document: &[u8]) -> Option<()> {
        let before = &self.merged.bytes;
        let is_set_apart = before.ends_with(b"\n") && document.starts_with(b"---");
        (is_set_apart || document.is_empty() || before.is_empty()).then_some(())
    }
}
