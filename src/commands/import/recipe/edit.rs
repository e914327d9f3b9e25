//! What `sed`, `yq` and `awk` do to files, as the actions of transforms.

use crate::base::yaml::{KeyPath, NewValue};
use crate::model::transform::{Action, KeyChange, Replacement};

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    /// Paths or globs.
    pub(crate) files: Vec<String>,
    /// Its texts may hold the marks of [`super::tags`].
    pub(crate) change: EditAction,
}

#[derive(Clone, Debug)]
pub(crate) struct EditAction {
    pub(crate) action: Action,
    pub(crate) fidelity: Fidelity,
}

/// How well an action stands for its command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fidelity {
    /// It does the same to any file, and so may be kept where it finds nothing today.
    Exact,
    /// It does the same to the usual files.
    Approximate,
    /// The program may do this to the layout of a file, unasked.
    SideEffect,
}

impl EditAction {
    pub(super) fn of_keys(selector: Vec<(KeyPath, NewValue)>, change: KeyChange) -> EditAction {
        EditAction {
            action: Action::Keys { selector, change },
            fidelity: Fidelity::Exact,
        }
    }

    /// `None` if `pattern` does not compile.
    pub(super) fn of_pattern(pattern: &str, with: &str, fidelity: Fidelity) -> Option<EditAction> {
        let action = Action::Text(Replacement::of_pattern(pattern, with).ok()?);
        Some(EditAction { action, fidelity })
    }

    /// Each of `effects` is a pattern, and what its matches become.
    pub(super) fn side_effects(effects: &[(&str, &str)]) -> Vec<EditAction> {
        let effects = effects.iter();
        effects
            .filter_map(|(pattern, with)| {
                EditAction::of_pattern(pattern, with, Fidelity::SideEffect)
            })
            .collect()
    }
}
