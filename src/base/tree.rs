//! Files in memory: what sources yield, patches change and snapshots read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use crate::base::digest::Digest;
use crate::base::path::{self, TreePath};

/// Files by path. Folders exist only as parts of paths.
pub(crate) type Tree = BTreeMap<TreePath, Entry>;

/// A tree with hashes in place of content.
pub(crate) type HashTree = BTreeMap<TreePath, FileHash>;

/// The three kinds of file that git tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    File,
    Executable,
    /// The content is the link's target.
    Symlink,
}

impl Mode {
    pub(crate) fn from_octal(mode: u32) -> Option<Mode> {
        match mode & 0o170000 {
            0o120000 => Some(Mode::Symlink),
            0o100000 | 0 if mode & 0o100 != 0 => Some(Mode::Executable),
            0o100000 | 0 => Some(Mode::File),
            _ => None,
        }
    }

    pub(crate) fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
        }
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Mode::File => "a plain file",
            Mode::Executable => "executable",
            Mode::Symlink => "a symlink",
        }
    }
}

/// A file's hash and mode. It is stored as `<hex>`, `<hex> executable` or `<hex> symlink`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileHash {
    pub(crate) digest: Digest,
    pub(crate) mode: Mode,
}

impl fmt::Display for FileHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = match self.mode {
            Mode::File => "",
            Mode::Executable => " executable",
            Mode::Symlink => " symlink",
        };
        write!(f, "{}{mode}", self.digest.hex())
    }
}

impl serde::Serialize for FileHash {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for FileHash {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let (hash, mode) = match text.split_once(' ') {
            Some((hash, "executable")) => (hash, Mode::Executable),
            Some((hash, "symlink")) => (hash, Mode::Symlink),
            _ => (text.as_str(), Mode::File),
        };
        let digest = Digest::parse(hash)
            .ok_or_else(|| serde::de::Error::custom(format!("`{text}` is no file hash")))?;
        Ok(FileHash { digest, mode })
    }
}

/// One file. Clones share the content, which is hashed at most once.
///
/// Offline, an upstream file may be known by its hash alone, and what a patch makes of such a file is
/// not known at all. Those entries keep their place in a tree but have no bytes, and are never written.
#[derive(Clone)]
pub(crate) struct Entry {
    content: Arc<Content>,
    pub(crate) mode: Mode,
}

struct Content {
    bytes: Option<Vec<u8>>,
    digest: OnceLock<Digest>,
}

impl Entry {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>, mode: Mode) -> Entry {
        Entry {
            content: Arc::new(Content {
                bytes: Some(bytes.into()),
                digest: OnceLock::new(),
            }),
            mode,
        }
    }

    pub(crate) fn file(bytes: impl Into<Vec<u8>>) -> Entry {
        Entry::new(bytes, Mode::File)
    }

    pub(crate) fn from_hash(hash: FileHash) -> Entry {
        Entry {
            content: Arc::new(Content {
                bytes: None,
                digest: OnceLock::from(hash.digest),
            }),
            mode: hash.mode,
        }
    }

    /// A file of which not even the hash is known. It equals no other.
    pub(crate) fn opaque(mode: Mode) -> Entry {
        Entry::from_hash(FileHash {
            digest: Digest::UNKNOWN,
            mode,
        })
    }

    pub(crate) fn with_mode(&self, mode: Mode) -> Entry {
        Entry {
            content: self.content.clone(),
            mode,
        }
    }

    /// The content; empty unless [`Entry::is_known`].
    pub(crate) fn bytes(&self) -> &[u8] {
        self.content.bytes.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_known(&self) -> bool {
        self.content.bytes.is_some()
    }

    pub(crate) fn is_opaque(&self) -> bool {
        !self.is_known() && self.digest() == Digest::UNKNOWN
    }

    /// Whether the file is not made of lines: it holds a NUL byte, as git judges it, but anywhere.
    pub(crate) fn is_binary(&self) -> bool {
        memchr::memchr(0, self.bytes()).is_some()
    }

    pub(crate) fn digest(&self) -> Digest {
        *self.content.digest.get_or_init(|| Digest::of(self.bytes()))
    }

    pub(crate) fn hash(&self) -> FileHash {
        FileHash {
            digest: self.digest(),
            mode: self.mode,
        }
    }

    pub(crate) fn same_content(&self, other: &Entry) -> bool {
        Arc::ptr_eq(&self.content, &other.content)
            || match (&self.content.bytes, &other.content.bytes) {
                (Some(ours), Some(theirs)) => ours == theirs,
                _ => self.digest() == other.digest() && self.digest() != Digest::UNKNOWN,
            }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.mode == other.mode && self.same_content(other)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} {:?}",
            self.mode,
            String::from_utf8_lossy(self.bytes())
        )
    }
}

pub(crate) fn hashes(tree: &Tree) -> HashTree {
    tree.iter()
        .map(|(path, entry)| (path.clone(), entry.hash()))
        .collect()
}

/// The entries strictly inside `folder`.
pub(crate) fn inside<'a, K, V>(
    map: &'a BTreeMap<K, V>,
    folder: &str,
) -> impl Iterator<Item = (&'a K, &'a V)> + use<'a, K, V>
where
    K: Ord + std::borrow::Borrow<str>,
{
    // `0` is the character after `/`.
    let (first, end) = (format!("{folder}/"), format!("{folder}0"));
    let bounds = match folder {
        "" => (Bound::Unbounded, Bound::Unbounded),
        _ => (
            Bound::Included(first.as_str()),
            Bound::Excluded(end.as_str()),
        ),
    };
    map.range::<str, _>(bounds)
}

/// A file that would have to be a folder, or the other way round, for `path` to exist.
pub(crate) fn obstacle<'a, V>(
    map: &'a BTreeMap<TreePath, V>,
    path: &TreePath,
) -> Option<&'a TreePath> {
    let above = path.folders().find_map(|folder| map.get_key_value(folder));
    above
        .or_else(|| inside(map, path.as_str()).next())
        .map(|(found, _)| found)
}

/// The paths at which two trees or listings differ, in order.
pub(crate) fn differing<V: PartialEq>(
    a: &BTreeMap<TreePath, V>,
    b: &BTreeMap<TreePath, V>,
) -> BTreeSet<TreePath> {
    let changed = a
        .iter()
        .filter(|(path, value)| b.get(*path) != Some(value))
        .map(|(path, _)| path);
    changed
        .chain(b.keys().filter(|path| !a.contains_key(*path)))
        .cloned()
        .collect()
}

/// Stores `value` at `path`, or removes the path when there is none.
pub(crate) fn set<V>(map: &mut BTreeMap<TreePath, V>, path: &TreePath, value: Option<V>) {
    match value {
        Some(value) => map.insert(path.clone(), value),
        None => map.remove(path),
    };
}

/// The folders of the charts among `files` that lie in no other chart.
pub(crate) fn outermost_charts(files: &Tree) -> Vec<&str> {
    let folders: Vec<&str> = files
        .keys()
        .filter(|file| file.name() == "Chart.yaml")
        .map(|file| path::parent(file.as_str()))
        .collect();
    let is_inner = |folder: &str| {
        folders
            .iter()
            .any(|outer| *outer != folder && path::is_within(folder, outer))
    };
    folders
        .iter()
        .copied()
        .filter(|folder| !is_inner(folder))
        .collect()
}

#[cfg(test)]
pub(crate) fn of(files: &[(&str, &str)]) -> Tree {
    files
        .iter()
        .map(|(path, text)| (TreePath::parse(path).unwrap(), Entry::file(*text)))
        .collect()
}
