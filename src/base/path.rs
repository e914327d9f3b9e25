//! Relative paths that are safe to write below a folder.
//!
//! Paths from archives, patches, manifests, locks and journals are all validated here, so no later
//! step has to ask whether a path climbs out of the package or enters `.git`.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A non-empty, `/`-separated, relative path with no `.`, `..` or `.git` part.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TreePath(Arc<str>);

impl TreePath {
    /// Validates `text`, dropping `.` parts and doubled or trailing slashes.
    pub(crate) fn parse(text: &str) -> Result<TreePath, String> {
        if let Some(reason) = why_unsafe(text) {
            return Err(format!("the path `{text}` {reason}"));
        }
        if !text.split('/').any(is_redundant) {
            return Ok(TreePath(text.into()));
        }
        let parts: Vec<&str> = text.split('/').filter(|part| !is_redundant(part)).collect();
        if parts.is_empty() {
            return Err(format!("the path `{text}` names no file"));
        }
        // Dropping parts can uncover a drive, as in `./C:/a`, so the result is validated again.
        TreePath::parse(&parts.join("/"))
    }

    /// For names that are written in this program's source.
    pub(crate) fn fixed(text: &'static str) -> TreePath {
        debug_assert!(TreePath::parse(text).is_ok());
        TreePath(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn join(&self, rest: &TreePath) -> TreePath {
        TreePath([self.as_str(), rest.as_str()].join("/").into())
    }

    /// The part of this path below `folder`, if it lies strictly inside it.
    pub(crate) fn below(&self, folder: &TreePath) -> Option<TreePath> {
        below(self.as_str(), folder.as_str()).map(|rest| TreePath(rest.into()))
    }

    /// Whether this path is `folder` or lies inside it.
    pub(crate) fn is_within(&self, folder: &TreePath) -> bool {
        is_within(self.as_str(), folder.as_str())
    }

    /// The last part.
    pub(crate) fn name(&self) -> &str {
        name(self.as_str())
    }

    /// The folders that lead to this path, outermost first.
    pub(crate) fn folders(&self) -> impl DoubleEndedIterator<Item = &str> {
        folders(self.as_str())
    }
}

/// Why `text` must not be written below a folder, in words that complete "the path …".
fn why_unsafe(text: &str) -> Option<&'static str> {
    if text.starts_with('/') || has_drive(text) {
        return Some("is absolute");
    }
    if text.contains('\0') {
        return Some("holds a NUL byte");
    }
    // Windows splits at a backslash too, and a repository may be checked out there.
    for part in text.split(['/', '\\']) {
        if part == ".." {
            return Some("leaves its folder through `..`");
        }
        if names_git_folder(part) {
            return Some("enters `.git`");
        }
    }
    None
}

/// Whether `text` is a path in a `.git`, which it does not leave again.
pub(crate) fn is_in_git_folder(text: &str) -> bool {
    let mut parts = text.split(['/', '\\']);
    parts.clone().any(names_git_folder) && parts.all(|part| part != "..")
}

/// Whether a path means the same without `part`.
fn is_redundant(part: &str) -> bool {
    matches!(part, "" | ".")
}

fn has_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Whether some file system takes `part` for `.git`.
fn names_git_folder(part: &str) -> bool {
    if !part.is_ascii() {
        let visible: String = part.chars().filter(|&c| !is_ignored_by_hfs(c)).collect();
        return visible.is_ascii() && names_git_folder(&visible);
    }
    // NTFS reads what follows a colon as a stream, drops trailing dots and spaces, and has short
    // names.
    let (name, _stream) = part.split_once(':').unwrap_or((part, ""));
    let name = name.trim_end_matches(['.', ' ']);
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

/// The zero-width characters that HFS+ skips when it compares names.
fn is_ignored_by_hfs(c: char) -> bool {
    matches!(
        c,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
    )
}

// The functions below work on plain text, where the empty string is the top folder.

/// The part of `path` below `folder`, if it lies inside it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(folder)?.strip_prefix('/')
    }
}

/// Whether `path` is `folder` or lies inside it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path == folder || below(path, folder).is_some()
}

/// The last part of `path`.
pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// All but the last part of `path`.
pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders that lead to `path`, outermost first.
pub(crate) fn folders(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

pub(crate) fn join(folder: &str, rest: &str) -> String {
    if folder.is_empty() || rest.is_empty() {
        [folder, rest].concat()
    } else {
        [folder, rest].join("/")
    }
}

/// Follows `relative` from `folder` without reading the disk. `None` if it climbs above the top.
pub(crate) fn resolve(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The relative path from the folder `from` to `to`.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let from: Vec<&str> = from.split_terminator('/').collect();
    let to: Vec<&str> = to.split_terminator('/').collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let mut parts = vec![".."; from.len() - shared];
    parts.extend(&to[shared..]);
    if parts.is_empty() {
        ".".into()
    } else {
        parts.join("/")
    }
}

impl Borrow<str> for TreePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl Serialize for TreePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for TreePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        TreePath::parse(&text).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmless_spellings_are_tidied() {
        for text in ["a/b", "./a/b", "a//b/", "a/./b"] {
            assert_eq!(TreePath::parse(text).unwrap().as_str(), "a/b");
        }
        for text in [".gitignore", "a/..data", ".github/x", "a:b"] {
            assert_eq!(TreePath::parse(text).unwrap().as_str(), text);
        }
    }

    #[test]
    fn ways_out_and_into_git_are_refused() {
        let ways_out = [
            "", ".", "/a", "../a", "a/../b", "a\\..\\b", "C:/a", "./C:/a", "a\0",
        ];
        let into_git = [
            ".git/x",
            "a/.GIT/x",
            "a/.git./x",
            "GIT~1/x",
            ".git::$INDEX_ALLOCATION/x",
            ".g\u{200c}it/x",
        ];
        for text in ways_out.into_iter().chain(into_git) {
            assert!(TreePath::parse(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn relative_paths_lead_back() {
        assert_eq!(relative("a/b", "a/c/d"), "../c/d");
        assert_eq!(relative("", "a"), "a");
        assert_eq!(relative("a", "a"), ".");
        assert_eq!(resolve("a/b", "../c/d").as_deref(), Some("a/c/d"));
        assert_eq!(resolve("a", "../.."), None);
    }
}
