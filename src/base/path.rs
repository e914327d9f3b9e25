//! Relative paths that are safe to write below a folder.
//!
//! Archives, patches, manifests, locks and journals all pass this one gate, so no later step has to
//! ask whether a path climbs out of the package or enters `.git`.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

/// A non-empty, `/`-separated, relative path with no `.`, `..` or `.git` part.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TreePath(Arc<str>);

impl TreePath {
    /// Validates `text`, dropping `.` parts and doubled or trailing slashes.
    pub(crate) fn parse(text: &str) -> Result<TreePath, String> {
        let refuse = |why: &str| Err(format!("the path `{text}` {why}"));
        if text.starts_with('/') || has_drive(text) {
            return refuse("is absolute");
        }
        if text.contains('\0') {
            return refuse("holds a NUL byte");
        }
        // Windows splits at a backslash too, and a repository may be checked out there.
        for part in text.split(['/', '\\']) {
            if part == ".." {
                return refuse("leaves its folder through `..`");
            }
            if names_git_folder(part) {
                return refuse("enters `.git`");
            }
        }
        let kept = |part: &&str| !matches!(*part, "" | ".");
        if text.split('/').all(|part| kept(&part)) {
            return Ok(TreePath(text.into()));
        }
        let tidy = text.split('/').filter(kept).collect::<Vec<_>>().join("/");
        if tidy.is_empty() {
            refuse("names no file")
        } else {
            TreePath::parse(&tidy)
        }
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

fn has_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Whether some file system takes `part` for `.git`. NTFS drops trailing dots and spaces, has short
/// names and streams; HFS+ skips zero-width characters.
fn names_git_folder(part: &str) -> bool {
    if !part.is_ascii() {
        let skipped = |c: &char| matches!(*c as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff);
        let plain: String = part.chars().filter(|c| !skipped(c)).collect();
        return plain.is_ascii() && names_git_folder(&plain);
    }
    let stem = part
        .split(':')
        .next()
        .unwrap_or(part)
        .trim_end_matches(['.', ' ']);
    stem.eq_ignore_ascii_case(".git") || stem.eq_ignore_ascii_case("git~1")
}

// The functions below work on plain text, where the empty string is the top folder.

pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(folder)?.strip_prefix('/')
    }
}

pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path == folder || below(path, folder).is_some()
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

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

/// Follows `relative` from `folder` without asking the disk. `None` when it climbs above the top.
pub(crate) fn resolve(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The way from the folder `from` to `to`.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let (from, to): (Vec<_>, Vec<_>) = (
        from.split_terminator('/').collect(),
        to.split_terminator('/').collect(),
    );
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let parts: Vec<_> = from[shared..]
        .iter()
        .map(|_| "..")
        .chain(to[shared..].iter().copied())
        .collect();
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

impl serde::Serialize for TreePath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> serde::Deserialize<'de> for TreePath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TreePath::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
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
        let git = [
            ".git/x",
            "a/.GIT/x",
            "a/.git./x",
            "GIT~1/x",
            ".git::$INDEX_ALLOCATION/x",
            ".g\u{200c}it/x",
        ];
        for text in [
            "", ".", "/a", "../a", "a/../b", "a\\..\\b", "C:/a", "./C:/a", "a\0",
        ]
        .into_iter()
        .chain(git)
        {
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
