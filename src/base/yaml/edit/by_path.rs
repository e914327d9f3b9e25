//! Sets and deletes keys of one YAML document, by their path.
//!
//! After each change the text is parsed again, and has to hold the old data with just that change.
//! So an anchor or a layout that would make an edit mean something else is refused.

use std::fmt;

use super::check::{final_text_block, is_edit_of, member_count};
use super::folds::Folds;
use super::{Editor, Member, OddLayout};
use crate::base::error::Error;
use crate::base::limits::Limits;
use crate::base::yaml::key_path::{KeyPath, KeyStep};
use crate::base::yaml::new_value::NewValue;
use crate::base::yaml::node::{Node, Value};
use crate::base::yaml::parse;
use crate::base::yaml::write::Syntax;

pub(crate) struct KeyEditor<'l> {
    editor: Editor,
    root: Node,
    folds: Folds,
    limits: &'l Limits,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SetOutcome {
    /// The key was there, perhaps with this value already.
    Replaced,
    Created,
}

#[derive(Debug, PartialEq)]
pub(crate) enum KeyError {
    /// The path leads on from this value, which is a scalar or the other kind of collection.
    Blocked { at: KeyPath, found: &'static str },
    /// The list at this path has fewer items than the path skips.
    ListTooShort { at: KeyPath, length: usize },
    /// The edit would not have its effect, or would have others too.
    Entangled,
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked { at, found } if at.is_root() => write!(f, "the document is {found}"),
            Self::Blocked { at, found } => write!(f, "`{at}` is {found}"),
            Self::ListTooShort { at, length } => {
                write!(f, "the list `{at}` has the length {length}")
            }
            Self::Entangled => f.write_str(
                "an anchor, an alias, a tag or the lines around it would change with it",
            ),
        }
    }
}

impl From<OddLayout> for KeyError {
    fn from(_: OddLayout) -> KeyError {
        KeyError::Entangled
    }
}

impl<'l> KeyEditor<'l> {
    pub(crate) fn open(document: &str, limits: &'l Limits) -> Result<KeyEditor<'l>, Error> {
        let editor = Editor::new(document.to_owned());
        let root = parse(document, limits)?;
        Ok(KeyEditor {
            editor,
            root,
            folds: Folds::default(),
            limits,
        })
    }

    pub(crate) fn root(&self) -> &Node {
        &self.root
    }

    /// Makes edits of a long document quick. Only `paths` may be edited after this.
    pub(crate) fn narrow_to(&mut self, paths: &[&KeyPath]) {
        let (text, folds) = Folds::fold(self.editor.finished(), &self.root, paths);
        if !folds.is_empty()
            && let Ok(narrowed) = KeyEditor::open(&text, self.limits)
        {
            *self = KeyEditor { folds, ..narrowed };
        }
    }

    pub(crate) fn finish(self) -> String {
        self.folds.unfold(self.editor.finished())
    }

    /// Gives the key at `path` the value `new`, and makes what is missing on the way.
    pub(crate) fn set(&mut self, path: &KeyPath, new: &NewValue) -> Result<SetOutcome, KeyError> {
        let before = self.root.clone();
        let found = members_along(&before, path)?;
        let steps = path.steps();
        let outcome = if found.len() == steps.len() {
            SetOutcome::Replaced
        } else {
            SetOutcome::Created
        };
        if path.find_in(&before).is_some_and(|old| new.is_in(old)) {
            return Ok(outcome);
        }
        require_no_gap(&before, path)?;
        require_own(&found[..found.len().min(steps.len() - 1)])?;
        let missing = nested(path, found.len(), new);
        match (found.last(), steps.get(found.len())) {
            (Some(last), None) => self.replace(*last, new)?,
            (Some(last), Some(_)) if member_count(last.value) == 0 => {
                self.replace(*last, &missing)?
            }
            (last, _) => self.extend(last.map_or(&before, |last| last.value), &missing)?,
        }
        self.reread(&before, steps, Some(new))?;
        Ok(outcome)
    }

    /// Returns whether there was such a key.
    pub(crate) fn delete(&mut self, path: &KeyPath) -> Result<bool, KeyError> {
        let before = self.root.clone();
        let steps = path.steps();
        let mut found = members_along(&before, path)?;
        if found.len() < steps.len() {
            return Ok(false);
        }
        require_own(&found)?;
        let target = found.pop().ok_or(KeyError::Entangled)?;
        self.remove(target, found.last().copied())?;
        self.reread(&before, steps, None)?;
        // A `<<` merge may have the key too.
        if target.key.is_some() && path.find_in(&self.root).is_some() {
            return Err(KeyError::Entangled);
        }
        Ok(true)
    }

    /// Removes `target` from the value of `holder`. A key goes as often as the map has it.
    fn remove(&mut self, target: Member<'_>, holder: Option<Member<'_>>) -> Result<(), KeyError> {
        let collection = target.parent;
        let mut doomed = vec![target];
        if let Some(key) = target.key {
            doomed = Member::all_of(collection);
            doomed.retain(|member| member.key.map(Node::spelling) == Some(key.spelling()));
        }
        let emptied = holder.filter(|_| doomed.len() == member_count(collection));
        if let Some(holder) = emptied
            && (holder.key.is_none() || collection.delimited)
        {
            let empty = match collection.value {
                Value::Map(_) => NewValue::Map(Vec::new()),
                Value::List(_) | Value::Scalar(_) => NewValue::List(Vec::new()),
            };
            return Ok(self.editor.replace(holder, &empty)?);
        }
        if doomed.len() > 1 && (collection.delimited || holder.is_some_and(|it| it.key.is_none())) {
            // These share lines, so that removing one moves the others.
            return Err(KeyError::Entangled);
        }
        for member in doomed.into_iter().rev() {
            self.editor.remove(member)?;
        }
        if let Some(key) = emptied.and_then(|holder| holder.key) {
            self.editor.leave_empty(key, collection);
        }
        Ok(())
    }

    fn replace(&mut self, member: Member<'_>, new: &NewValue) -> Result<(), KeyError> {
        match member.key {
            _ if member.is_own() => self.editor.replace(member, new)?,
            // A key of the map's own wins over one from a `<<` merge.
            Some(key) => self.extend(member.parent, &field(key.spelling(), new.clone()))?,
            None => return Err(KeyError::Entangled),
        }
        Ok(())
    }

    /// Adds the one key or item of `addition` to `collection`.
    fn extend(&mut self, collection: &Node, addition: &NewValue) -> Result<(), KeyError> {
        match addition {
            NewValue::Map(fields) => self
                .editor
                .add_key(collection, &fields[0].0, &fields[0].1)?,
            NewValue::List(items) => self.editor.push(collection, &items[0])?,
            NewValue::Literal(_) | NewValue::Text(_) => return Err(KeyError::Entangled),
        }
        Ok(())
    }

    /// Parses the edited text, which has to be `before` with `new` at the end of `steps`.
    fn reread(
        &mut self,
        before: &Node,
        steps: &[KeyStep],
        new: Option<&NewValue>,
    ) -> Result<(), KeyError> {
        let text = self.editor.finished();
        self.root = parse(text, self.limits).map_err(|_| KeyError::Entangled)?;
        let keeps_syntax = self.editor.syntax == Syntax::Yaml || Syntax::of(text) == Syntax::Json;
        if !keeps_syntax || !is_edit_of(before, &self.root, steps, new) {
            return Err(KeyError::Entangled);
        }
        if !self.editor.was_open {
            return Ok(());
        }
        // A text block at the end of the file has a last line end only if the file has.
        match [before, &self.root].map(|root| final_text_block(root, KeyPath::default())) {
            [Some(old), None] if !old.steps().starts_with(steps) => {
                return Err(KeyError::Entangled);
            }
            [Some(old), Some(_)] if old.steps().starts_with(steps) => self.editor.was_open = false,
            [None, Some(_)] => self.editor.was_open = false,
            _ => {}
        }
        Ok(())
    }
}

fn field(name: &str, value: NewValue) -> NewValue {
    NewValue::Map(vec![(name.to_owned(), value)])
}

fn require_own(members: &[Member<'_>]) -> Result<(), KeyError> {
    if members.iter().all(|member| member.is_own()) {
        Ok(())
    } else {
        Err(KeyError::Entangled)
    }
}

/// The members that `path` leads through, as far as they exist.
fn members_along<'n>(root: &'n Node, path: &KeyPath) -> Result<Vec<Member<'n>>, KeyError> {
    let mut members = Vec::new();
    let mut node = root;
    for step in path.steps() {
        let blocked = |found| KeyError::Blocked {
            at: path.first(members.len()),
            found,
        };
        let member = match (step, &node.value) {
            _ if node.is_null() => None,
            (KeyStep::Key(name), Value::Map(_)) => {
                node.spelled_pair(name).map(|pair| Member::pair(node, pair))
            }
            (KeyStep::Item(index), Value::List(items)) => {
                items.get(*index).map(|item| Member::item(node, item))
            }
            (_, Value::Scalar(_)) => return Err(blocked("a scalar")),
            (_, Value::List(_)) => return Err(blocked("a list")),
            (_, Value::Map(_)) => return Err(blocked("a map")),
        };
        let Some(member) = member else {
            break;
        };
        node = member.value;
        members.push(member);
    }
    Ok(members)
}

/// `new`, inside the collections that the steps of `path` after the first `skipped` call for.
fn nested(path: &KeyPath, skipped: usize, new: &NewValue) -> NewValue {
    let mut value = new.clone();
    for step in path.steps()[skipped..].iter().rev() {
        value = match step {
            KeyStep::Key(name) => field(name, value),
            KeyStep::Item(_) => NewValue::List(vec![value]),
        };
    }
    value
}

/// A list can only grow by the item right after its last.
fn require_no_gap(root: &Node, path: &KeyPath) -> Result<(), KeyError> {
    for (depth, step) in path.steps().iter().enumerate() {
        let at = path.first(depth);
        let length = at.find_in(root).map_or(0, |list| list.items().len());
        if matches!(step, KeyStep::Item(index) if *index > length) {
            return Err(KeyError::ListTooShort { at, length });
        }
    }
    Ok(())
}
