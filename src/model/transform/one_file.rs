//! What a transform does to one file.

use super::action::{Action, Assignments, KeyChange};
use super::replacement::{Replacer, TooLong};
use super::{Placeholders, Transform};
use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::limits::{Limit, Limits};
use crate::base::path::TreePath;
use crate::base::text::{self, Encoding};
use crate::base::yaml::edit::{KeyEditor, KeyError, SetOutcome};
use crate::base::yaml::{self, KeyPath, Node};
use crate::model::role::FileRole;

/// What a transform has made of one file.
#[derive(Default)]
pub(super) struct FileEffect {
    pub(super) bytes: Vec<u8>,
    /// How many matches, keys or documents it has acted on.
    pub(super) count: usize,
    /// What `set` did, once for each key in each document.
    pub(super) set: Vec<(KeyPath, SetOutcome)>,
    /// The keys that `delete` found.
    pub(super) deleted: Vec<KeyPath>,
}

/// A transform whose placeholders are filled.
pub(super) struct Prepared<'a> {
    transform: &'a Transform,
    work: Work<'a>,
    limits: &'a Limits,
}

enum Work<'a> {
    Text(Replacer),
    Keys(&'a Assignments, KeyChange),
}

/// Whether a transform acts on `file`. A glob may take in others, which it passes over.
pub(super) fn is_text(file: &File) -> bool {
    let is_wide = matches!(Encoding::of(file.bytes()), Encoding::Utf16 { .. });
    file.mode != Mode::Symlink && !file.is_binary() && !is_wide
}

impl<'a> Prepared<'a> {
    pub(super) fn new(
        transform: &'a Transform,
        placeholders: &Placeholders,
        limits: &'a Limits,
    ) -> Result<Prepared<'a>> {
        let work = match &transform.action {
            Action::Text(replacement) => replacement.prepare(placeholders).map(Work::Text),
            Action::Keys { selector, change } => {
                filled(change, placeholders).map(|change| Work::Keys(selector, change))
            }
        };
        let work = work.map_err(|why| transform.failure(why, "write the value out instead"))?;
        Ok(Prepared {
            transform,
            work,
            limits,
        })
    }

    /// `room` is how many bytes the result may have.
    pub(super) fn run(&self, path: &TreePath, bytes: &[u8], room: u64) -> Result<FileEffect> {
        match &self.work {
            Work::Text(replacer) => {
                let (bytes, count) = replacer
                    .run(bytes, room)
                    .map_err(|TooLong| self.too_long())?;
                Ok(FileEffect {
                    bytes,
                    count,
                    ..FileEffect::default()
                })
            }
            Work::Keys(selector, change) => self.change_keys(path, bytes, selector, change, room),
        }
    }

    fn too_long(&self) -> Error {
        let error = self
            .limits
            .exceeded(Limit::Unpacked, "what the transforms make");
        error.on_line(self.transform.line)
    }

    fn change_keys(
        &self,
        path: &TreePath,
        bytes: &[u8],
        selector: &Assignments,
        change: &KeyChange,
        room: u64,
    ) -> Result<FileEffect> {
        let text = text::decode(bytes).map_err(|error| self.not_plain_yaml(path, error, 0))?;
        if FileRole::of(path).is_template() && text.contains("{{") {
            return Err(self.on_template(path));
        }
        let mut effect = FileEffect::default();
        let mut edited = String::new();
        let documents = yaml::split_documents(&text);
        let mut lines_before = 0;
        for (index, document) in documents.iter().enumerate() {
            let first_line = lines_before;
            lines_before += document.matches('\n').count();
            if lacks_a_word_of(document, selector) {
                append_document(&mut edited, document);
                continue;
            }
            let opened = KeyEditor::open(document, self.limits);
            let mut editor =
                opened.map_err(|error| self.not_plain_yaml(path, error, first_line))?;
            if document.contains("{{") && editor.root().has_any(&Node::is_template_action) {
                return Err(self.on_template(path));
            }
            // A header of comments is no document, but a file with nothing else is.
            let is_document = !editor.root().is_null() || documents.len() == 1;
            if !is_document || !is_selected(editor.root(), selector) {
                append_document(&mut edited, document);
                continue;
            }
            self.change_document(path, &mut editor, change, &mut effect)?;
            match change {
                KeyChange::Drop if index == 0 => edited += header_of(document),
                KeyChange::Drop => {}
                KeyChange::Set(_) | KeyChange::Delete(_) => edited += &editor.finish(),
            }
            if edited.len() as u64 > room {
                return Err(self.too_long());
            }
        }
        effect.bytes = Encoding::of(bytes).encode(&edited);
        Ok(effect)
    }

    fn change_document(
        &self,
        path: &TreePath,
        editor: &mut KeyEditor<'_>,
        change: &KeyChange,
        effect: &mut FileEffect,
    ) -> Result<()> {
        match change {
            KeyChange::Drop => effect.count += 1,
            KeyChange::Set(pairs) => {
                editor.narrow_to(&Vec::from_iter(pairs.iter().map(|(key, _)| key)));
                for (key, value) in pairs {
                    let outcome = editor.set(key, value);
                    let outcome = outcome.map_err(|why| self.refused(path, key, &why))?;
                    effect.set.push((key.clone(), outcome));
                    effect.count += 1;
                }
            }
            KeyChange::Delete(keys) => {
                editor.narrow_to(&Vec::from_iter(keys));
                for key in keys {
                    let was_there = editor.delete(key);
                    if was_there.map_err(|why| self.refused(path, key, &why))? {
                        effect.deleted.push(key.clone());
                        effect.count += 1;
                    }
                }
            }
        }
        Ok(())
    }

    fn on_template(&self, path: &TreePath) -> Error {
        let verb = self.transform.action.verb();
        let message = format!("`{verb}` needs plain YAML, and {path} is a template");
        let hint = "use `replace` or `regex` for that file, or leave it out of `files`";
        self.transform.failure(message, hint)
    }

    /// `error` is about a document that starts after `lines_before` lines.
    fn not_plain_yaml(&self, path: &TreePath, error: Error, lines_before: usize) -> Error {
        if error.code() != Code::Invalid {
            return error;
        }
        let Finding { line, message, .. } = error.into();
        let line = lines_before + line.unwrap_or(1);
        let verb = self.transform.action.verb();
        let hint = "use `replace` or `regex` for that file, or leave it out of `files`";
        let failure = self.transform.failure(
            format!("`{verb}` needs plain YAML, and {path} does not parse"),
            hint,
        );
        failure.with_cause(format!("line {line}: {message}"))
    }

    fn refused(&self, path: &TreePath, key: &KeyPath, why: &KeyError) -> Error {
        let verb = self.transform.action.verb();
        let hint = match why {
            KeyError::Entangled => "use `replace`, `regex` or a patch for this key",
            KeyError::Blocked { .. } | KeyError::ListTooShort { .. } => {
                "correct the key, in which `\\.` is a dot and `[0]` an item; or choose the \
                 documents with `where`"
            }
        };
        self.transform
            .failure(format!("cannot {verb} `{key}` in {path}: {why}"), hint)
    }
}

fn filled(change: &KeyChange, placeholders: &Placeholders) -> Result<KeyChange, String> {
    let KeyChange::Set(pairs) = change else {
        return Ok(change.clone());
    };
    let mut filled = Vec::new();
    for (key, value) in pairs {
        filled.push((
            key.clone(),
            value.map_texts(&|text| placeholders.fill(text))?,
        ));
    }
    Ok(KeyChange::Set(filled))
}

/// A quick way to pass over most documents that are not selected.
fn lacks_a_word_of(document: &str, selector: &Assignments) -> bool {
    let mut texts = selector.iter().flat_map(|(_, value)| value.texts());
    texts.any(|text| text.chars().all(char::is_alphanumeric) && !document.contains(text))
}

fn is_selected(root: &Node, selector: &Assignments) -> bool {
    let mut wanted = selector.iter();
    wanted.all(|(key, value)| key.find_in(root).is_some_and(|node| value.resembles(node)))
}

/// The comments at the top of a file's first `document`, which are often its licence.
fn header_of(document: &str) -> &str {
    let lines = document.split_inclusive('\n');
    let header = lines.take_while(|line| line.starts_with('#') || line.trim().is_empty());
    &document[..header.map(str::len).sum()]
}

/// A `document` with no `---` followed a `...`, which may have been dropped with its own.
fn append_document(text: &mut String, document: &str) {
    let has_data = |text: &str| header_of(text).len() < text.len();
    let is_apart = text
        .lines()
        .next_back()
        .is_some_and(|line| line.starts_with("..."));
    let is_marked = document.starts_with("---") || document.starts_with("%YAML");
    if !is_marked && !is_apart && has_data(text) && has_data(document) {
        *text += if document.contains("\r\n") {
            "---\r\n"
        } else {
            "---\n"
        };
    }
    *text += document;
}
