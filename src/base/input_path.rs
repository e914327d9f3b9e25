//! The path of a file that a package reads. Unlike one that it writes, it may lie outside.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::path::{self, TreePath};

const UP: &str = "../";

/// A [`TreePath`] from the package, after any number of `../`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct InputPath(Arc<str>);

/// How many `../` `text` starts with, and what follows them.
pub(crate) fn split_levels(text: &str) -> (usize, &str) {
    let text = text.trim_start_matches("./");
    let rest = text.trim_start_matches(UP);
    ((text.len() - rest.len()) / UP.len(), rest)
}

impl InputPath {
    /// `path`, from the folder that is `levels` above the package.
    pub(crate) fn above(levels: usize, path: &TreePath) -> InputPath {
        InputPath(format!("{}{path}", UP.repeat(levels)).into())
    }

    /// For names that are written in this program's source.
    pub(crate) fn fixed(text: &'static str) -> InputPath {
        TreePath::fixed(text).into()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The last part.
    pub(crate) fn name(&self) -> &str {
        path::name(self.as_str())
    }

    /// How many folders above the package it starts, and the path from there.
    pub(crate) fn split(&self) -> (usize, TreePath) {
        let (levels, rest) = split_levels(self.as_str());
        let rest = TreePath::parse(rest).expect("it was made from a valid path");
        (levels, rest)
    }

    /// The same path, if it lies in the package.
    pub(crate) fn in_package(&self) -> Option<TreePath> {
        let (levels, path) = self.split();
        (levels == 0).then_some(path)
    }
}

impl From<TreePath> for InputPath {
    fn from(path: TreePath) -> InputPath {
        InputPath::above(0, &path)
    }
}

impl TryFrom<String> for InputPath {
    type Error = String;

    fn try_from(text: String) -> Result<InputPath, String> {
        let (levels, rest) = split_levels(&text);
        Ok(InputPath::above(levels, &TreePath::parse(rest)?))
    }
}

impl From<InputPath> for String {
    fn from(path: InputPath) -> String {
        path.as_str().to_owned()
    }
}

impl Borrow<str> for InputPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for InputPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for InputPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
