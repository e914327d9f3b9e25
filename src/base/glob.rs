//! Lists of paths and globs, as `only`, `remove` and `ignore` give them.

use globset::{GlobBuilder, GlobMatcher};

use crate::base::path::{self, TreePath};

/// A path or a glob. `*` stays within a folder, and `**` crosses folders.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    text: TreePath,
    glob: Option<GlobMatcher>,
}

impl Rule {
    pub(crate) fn parse(text: &str) -> Result<Rule, String> {
        let text = TreePath::parse(text)?;
        let glob = text
            .as_str()
            .contains(['*', '?', '[', '{'])
            .then(|| matcher(text.as_str()))
            .transpose()?;
        Ok(Rule { text, glob })
    }

    pub(crate) fn as_str(&self) -> &str {
        self.text.as_str()
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// Whether the rule names exactly `path`.
    pub(crate) fn names(&self, path: &str) -> bool {
        path == self.as_str() || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }

    /// Whether the rule names `path` or a folder around it.
    pub(crate) fn covers(&self, path: &str) -> bool {
        path::folders(path)
            .chain([path])
            .any(|part| self.names(part))
    }

    /// The folder in which all matches lie.
    pub(crate) fn base(&self) -> &str {
        let literal = self
            .as_str()
            .split(['*', '?', '[', '{'])
            .next()
            .unwrap_or_default();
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

impl<'de> serde::Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Rule::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

pub(crate) fn matcher(text: &str) -> Result<GlobMatcher, String> {
    if text.len() > 1024 {
        return Err("a glob may be 1024 bytes long at most".into());
    }
    let glob = GlobBuilder::new(text).literal_separator(true).build();
    glob.map(|glob| glob.compile_matcher())
        .map_err(|error| format!("`{text}` is no valid glob: {}", error.kind()))
}

pub(crate) fn any_covers(rules: &[Rule], path: &str) -> bool {
    rules.iter().any(|rule| rule.covers(path))
}
