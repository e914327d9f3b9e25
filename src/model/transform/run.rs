//! Runs a list of transforms on a set of files.

use std::collections::BTreeSet;

use super::one_file::{self, FileEffect, Prepared};
use super::{Action, KeyChange, Placeholders, Transform};
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::base::wording;
use crate::base::yaml::KeyPath;
use crate::base::yaml::edit::SetOutcome;

/// What one transform did.
#[derive(Clone, Debug, Default)]
pub(crate) struct TransformEffect {
    /// How many matches, keys or documents it acted on.
    pub(crate) count: usize,
    /// The text files that it looked at, by the names that its `files` match.
    seen: Vec<String>,
    /// The files that it changed, as they were before.
    pub(crate) changed: Tree,
    /// The keys that `set` found, by file.
    pub(crate) replaced: BTreeSet<(TreePath, KeyPath)>,
    /// The keys that it had to make, by file.
    pub(crate) created: BTreeSet<(TreePath, KeyPath)>,
    /// The keys that `delete` found.
    deleted: BTreeSet<KeyPath>,
}

impl TransformEffect {
    fn add(&mut self, path: &TreePath, done: &FileEffect) {
        self.count += done.count;
        self.deleted.extend(done.deleted.iter().cloned());
        for (key, outcome) in &done.set {
            let keys = match outcome {
                SetOutcome::Replaced => &mut self.replaced,
                SetOutcome::Created => &mut self.created,
            };
            keys.insert((path.clone(), key.clone()));
        }
    }

    /// Fails if `transform`, whose effect this is, had to act and did not.
    pub(super) fn require_match(&self, transform: &Transform) -> Result<()> {
        if self.count > 0 || transform.optional {
            return Ok(());
        }
        let verb = transform.action.verb();
        let message = if self.seen.is_empty() {
            let files = wording::list_some(transform.files.iter().map(|rule| rule.as_str()), 3);
            format!("`{verb}` finds nothing to act on: the chart has no text file at `{files}`")
        } else {
            let files = wording::list_some(&self.seen, 3);
            format!("`{verb}` finds nothing to act on in {files}")
        };
        let hint = "correct it; remove it if it is no longer needed; or give it `optional: true`";
        Err(transform.failure(message, hint))
    }

    /// Warnings for the items of its lists that led to nothing, which the others would cover up.
    pub(crate) fn unused_items(&self, transform: &Transform) -> Vec<Finding> {
        if transform.optional {
            return Vec::new();
        }
        let mut messages = Vec::new();
        for rule in &transform.files {
            if !self.seen.iter().any(|name| rule.covers(name)) {
                let rule = rule.as_str();
                messages.push(format!(
                    "`files` lists `{rule}`, which matches no text file"
                ));
            }
        }
        if let Action::Keys { change, .. } = &transform.action
            && let KeyChange::Delete(keys) = change
        {
            for key in keys.iter().filter(|key| !self.deleted.contains(key)) {
                messages.push(format!("`delete` lists `{key}`, which no document has"));
            }
        }
        let warning = |message| Finding::new(Code::RuleUnused, message).on_line(transform.line);
        let warnings = messages.into_iter().map(warning);
        Vec::from_iter(warnings.map(|warning| warning.with_hint("correct it, or remove it")))
    }
}

/// Files on which transforms are run one after another.
pub(super) struct Runner<'a> {
    files: &'a mut Tree,
    /// The folder at which each transform's `files` start.
    top: &'a str,
    limits: &'a Limits,
    /// How many more bytes the transforms may make. Each result counts, as each is kept.
    room: u64,
}

impl<'a> Runner<'a> {
    pub(super) fn new(files: &'a mut Tree, top: &'a str, limits: &'a Limits) -> Runner<'a> {
        Runner {
            files,
            top,
            limits,
            room: limits.get(Limit::Unpacked),
        }
    }

    pub(super) fn run(
        &mut self,
        transform: &Transform,
        placeholders: &Placeholders,
    ) -> Result<TransformEffect> {
        let prepared = Prepared::new(transform, placeholders, self.limits)?;
        let mut effect = TransformEffect::default();
        for (path, entry) in self.files.iter_mut() {
            let name = path::below(path.as_str(), self.top).unwrap_or(path.name());
            if !transform.covers(name) {
                continue;
            }
            let file = entry.require(path)?;
            if !one_file::is_text(file) {
                continue;
            }
            let done = prepared.run(path, file.bytes(), self.room)?;
            effect.seen.push(name.to_owned());
            effect.add(path, &done);
            if done.bytes != file.bytes() {
                self.room = self.room.saturating_sub(done.bytes.len() as u64);
                effect.changed.insert(path.clone(), file.clone().into());
                *entry = Entry::new(done.bytes, file.mode);
            }
        }
        Ok(effect)
    }
}

/// Changes `files`, which are those of the chart in `dest`, at their paths in the package.
pub(crate) fn run_on_chart(
    transforms: &[Transform],
    dest: &TreePath,
    files: &mut Tree,
    placeholders: &Placeholders,
    limits: &Limits,
) -> Result<Vec<TransformEffect>> {
    let mut runner = Runner::new(files, dest.as_str(), limits);
    let mut effects = Vec::new();
    for transform in transforms {
        let effect = runner.run(transform, placeholders)?;
        effect.require_match(transform)?;
        effects.push(effect);
    }
    Ok(effects)
}
