//! The verbs of a transform.

use std::convert::Infallible;

use super::Replacement;
use crate::base::yaml::{KeyPath, NewValue};

/// Keys, each with a value.
pub(crate) type Assignments = Vec<(KeyPath, NewValue)>;

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Text(Replacement),
    Keys {
        /// What a document must have to be changed: the `where`.
        selector: Assignments,
        change: KeyChange,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum KeyChange {
    Set(Assignments),
    Delete(Vec<KeyPath>),
    /// Removes the whole document.
    Drop,
}

impl Action {
    pub(crate) fn verb(&self) -> &'static str {
        match self {
            Action::Text(replacement) => replacement.sought().0,
            Action::Keys { change, .. } => match change {
                KeyChange::Set(_) => "set",
                KeyChange::Delete(_) => "delete",
                KeyChange::Drop => "drop",
            },
        }
    }

    /// The texts in which placeholders are filled.
    pub(crate) fn texts(&self) -> Vec<&str> {
        match self {
            Action::Text(replacement) => replacement.texts(),
            Action::Keys { change, .. } => match change {
                KeyChange::Set(pairs) => pairs.iter().flat_map(|(_, new)| new.texts()).collect(),
                KeyChange::Delete(_) | KeyChange::Drop => Vec::new(),
            },
        }
    }

    /// The same action, with `change` made to each text that it writes.
    pub(crate) fn map_new_texts(&self, change: &dyn Fn(&str) -> String) -> Action {
        let mut changed = self.clone();
        match &mut changed {
            Action::Text(replacement) => replacement.with = change(&replacement.with),
            Action::Keys {
                change: KeyChange::Set(pairs),
                ..
            } => {
                for (_, value) in pairs {
                    let Ok(new) = value.map_texts(&|text| Ok::<_, Infallible>(change(text)));
                    *value = new;
                }
            }
            Action::Keys { .. } => {}
        }
        changed
    }

    /// Its keys in the manifest.
    pub(super) fn fields(&self) -> Vec<(&'static str, NewValue)> {
        let map = |pairs: &Assignments| {
            let fields = pairs
                .iter()
                .map(|(key, value)| (key.to_string(), value.clone()));
            NewValue::Map(fields.collect())
        };
        let (selector, change) = match self {
            Action::Text(replacement) => {
                let (verb, sought) = replacement.sought();
                let with = NewValue::Text(replacement.with.clone());
                return vec![(verb, NewValue::Text(sought.to_owned())), ("with", with)];
            }
            Action::Keys { selector, change } => (selector, change),
        };
        let value = match change {
            KeyChange::Set(pairs) => map(pairs),
            KeyChange::Delete(keys) => NewValue::List(
                keys.iter()
                    .map(|key| NewValue::Text(key.to_string()))
                    .collect(),
            ),
            KeyChange::Drop => NewValue::Literal("true".into()),
        };
        let mut fields = Vec::new();
        if !selector.is_empty() {
            fields.push(("where", map(selector)));
        }
        fields.push((self.verb(), value));
        fields
    }
}
