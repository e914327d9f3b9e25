//! Lists of paths and globs, as `only`, `remove` and `ignore` give them.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer, de};

use crate::base::input_path::{self, InputPath};
use crate::base::path::{self, TreePath};

/// The characters that make a path a glob.
const GLOB_CHARS: [char; 4] = ['*', '?', '[', '{'];

const MAX_GLOB_BYTES: usize = 1024;

/// A path or a glob. `*` stays within a folder, and `**` crosses folders.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    text: InputPath,
    glob: Option<GlobMatcher>,
}

impl Rule {
    pub(crate) fn parse(text: &str) -> Result<Rule, String> {
        Rule::new(TreePath::parse(text)?.into())
    }

    fn new(text: InputPath) -> Result<Rule, String> {
        let glob = if text.as_str().contains(GLOB_CHARS) {
            Some(matcher(text.as_str())?)
        } else {
            None
        };
        Ok(Rule { text, glob })
    }

    /// For a field that may start with `../`.
    pub(crate) fn deserialize_outward<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Rule, D::Error> {
        Rule::new(InputPath::deserialize(from)?).map_err(de::Error::custom)
    }

    /// How many `../` it starts with.
    pub(crate) fn levels_up(&self) -> usize {
        input_path::split_levels(self.as_str()).0
    }

    /// The same rule, from the folder to which its `../` lead.
    pub(crate) fn without_levels(&self) -> Rule {
        let (_, rest) = self.text.split();
        Rule::new(rest.into()).unwrap_or_else(|_| self.clone())
    }

    pub(crate) fn as_str(&self) -> &str {
        self.text.as_str()
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// Whether the rule names exactly `path`.
    pub(crate) fn names(&self, path: &str) -> bool {
        let Some(glob) = &self.glob else {
            return path == self.as_str();
        };
        // No wildcard stands for `..`.
        let starts_alike = input_path::split_levels(path).0 == self.levels_up();
        path == self.as_str() || (starts_alike && glob.is_match(path))
    }

    /// Whether the rule names `path` or a folder around it.
    pub(crate) fn covers(&self, path: &str) -> bool {
        path::folders(path).any(|folder| self.names(folder)) || self.names(path)
    }

    /// The folder in which all matches lie.
    pub(crate) fn folder(&self) -> &str {
        let literal = match self.as_str().split_once(GLOB_CHARS) {
            Some((before_glob, _)) => before_glob,
            None => self.as_str(),
        };
        path::parent(literal)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Rule) -> bool {
        self.text == other.text
    }
}

impl AsRef<str> for Rule {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Rule::parse(&text).map_err(de::Error::custom)
    }
}

/// Compiles a glob in which `*` does not match `/`.
pub(crate) fn matcher(text: &str) -> Result<GlobMatcher, String> {
    if text.len() > MAX_GLOB_BYTES {
        return Err(format!("a glob may be {MAX_GLOB_BYTES} bytes long at most"));
    }
    match GlobBuilder::new(text).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(format!("`{text}` is not a valid glob: {}", error.kind())),
    }
}

/// Whether one of `rules` names `path` or a folder around it.
pub(crate) fn any_covers(rules: &[Rule], path: &str) -> bool {
    rules.iter().any(|rule| rule.covers(path))
}
