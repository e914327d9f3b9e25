//! Edits that are run and not stored as a diff: a chart's `transforms`, and its `stamps` on the
//! user's own files.
//!
//! An error from here has the line of its item in the manifest, and no path.

mod action;
mod equivalent;
mod one_file;
mod placeholders;
mod replacement;
mod run;
mod stamp;

pub(crate) use self::action::{Action, KeyChange};
pub(crate) use self::equivalent::{for_key, for_whole_change};
pub(crate) use self::placeholders::{ChartVersions, Placeholders};
pub(crate) use self::replacement::Replacement;
pub(crate) use self::run::{TransformEffect, run_on_chart};
pub(crate) use self::stamp::{StampResult, Stamping, run_stamps};
use crate::base::error::Error;
use crate::base::finding::Code;
use crate::base::glob::{self, Rule};
use crate::base::hint::Hint;
use crate::base::yaml::NewValue;

/// One item of `transforms` or `stamps`.
#[derive(Clone, Debug)]
pub(crate) struct Transform {
    /// Empty for the one file of a `file` source.
    pub(crate) files: Vec<Rule>,
    pub(crate) action: Action,
    /// Whether it may find nothing to act on.
    pub(crate) optional: bool,
    /// Its line in the manifest.
    pub(crate) line: usize,
}

impl Transform {
    /// One that has to act, and is in no manifest yet.
    pub(crate) fn new(files: Vec<Rule>, action: Action) -> Transform {
        Transform {
            files,
            action,
            optional: false,
            line: 1,
        }
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        self.files.is_empty() || glob::any_covers(&self.files, path)
    }

    /// On one line, as a manifest may have it. Two that do the same are spelled alike.
    pub(crate) fn to_yaml(&self) -> String {
        let text = |rule: &Rule| NewValue::Text(rule.as_str().to_owned());
        let mut fields = match self.files.as_slice() {
            [] => Vec::new(),
            [only] => vec![("files", text(only))],
            all => vec![("files", NewValue::List(all.iter().map(text).collect()))],
        };
        fields.extend(self.action.fields());
        if self.optional {
            fields.push(("optional", NewValue::Literal("true".into())));
        }
        let fields = fields
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value));
        NewValue::Map(fields.collect()).inline()
    }

    fn failure(&self, message: impl Into<String>, hint: impl Into<Hint>) -> Error {
        Error::new(Code::TransformFailed, message, hint).on_line(self.line)
    }
}

impl PartialEq for Transform {
    fn eq(&self, other: &Transform) -> bool {
        self.to_yaml() == other.to_yaml()
    }
}

#[cfg(test)]
mod tests;
