//! One file in memory: its content and its mode, or as much of them as is known.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::TreePath;

/// The three kinds of file that git tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
            .ok_or_else(|| serde::de::Error::custom(format!("`{text}` is not a file hash")))?;
        Ok(FileHash { digest, mode })
    }
}

/// A file whose content is at hand. Clones share the content, which is hashed at most once.
#[derive(Clone)]
pub(crate) struct File {
    content: Arc<HashedBytes>,
    pub(crate) mode: Mode,
}

struct HashedBytes {
    bytes: Vec<u8>,
    digest: OnceLock<Digest>,
}

impl File {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>, mode: Mode) -> File {
        let content = HashedBytes {
            bytes: bytes.into(),
            digest: OnceLock::new(),
        };
        File {
            content: Arc::new(content),
            mode,
        }
    }

    /// A file that is neither executable nor a link.
    pub(crate) fn plain(bytes: impl Into<Vec<u8>>) -> File {
        File::new(bytes, Mode::File)
    }

    pub(crate) fn with_mode(&self, mode: Mode) -> File {
        File {
            content: self.content.clone(),
            mode,
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.content.bytes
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

    pub(crate) fn same_content(&self, other: &File) -> bool {
        Arc::ptr_eq(&self.content, &other.content) || self.bytes() == other.bytes()
    }
}

impl PartialEq for File {
    fn eq(&self, other: &File) -> bool {
        self.mode == other.mode && self.same_content(other)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} {:?}",
            self.mode,
            String::from_utf8_lossy(self.bytes())
        )
    }
}

/// A file of an expected tree, whose content may be out of reach.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Known(File),
    /// An upstream file that, offline, is known only by its hash in the lock.
    HashOnly(FileHash),
    /// What a patch makes of a file that is not known. It equals only its own clones.
    Unknown {
        mode: Mode,
        identity: Arc<()>,
    },
}

impl Entry {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>, mode: Mode) -> Entry {
        Entry::Known(File::new(bytes, mode))
    }

    /// A file that is neither executable nor a link.
    pub(crate) fn plain(bytes: impl Into<Vec<u8>>) -> Entry {
        Entry::Known(File::plain(bytes))
    }

    pub(crate) fn unknown(mode: Mode) -> Entry {
        Entry::Unknown {
            mode,
            identity: Arc::new(()),
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        match self {
            Entry::Known(file) => file.mode,
            Entry::HashOnly(hash) => hash.mode,
            Entry::Unknown { mode, .. } => *mode,
        }
    }

    pub(crate) fn with_mode(&self, mode: Mode) -> Entry {
        match self {
            Entry::Known(file) => Entry::Known(file.with_mode(mode)),
            Entry::HashOnly(hash) => Entry::HashOnly(FileHash { mode, ..*hash }),
            Entry::Unknown { identity, .. } => Entry::Unknown {
                mode,
                identity: identity.clone(),
            },
        }
    }

    /// The file, if its content is at hand.
    pub(crate) fn known(&self) -> Option<&File> {
        match self {
            Entry::Known(file) => Some(file),
            Entry::HashOnly(_) | Entry::Unknown { .. } => None,
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        self.known().is_some()
    }

    /// The file, for work that cannot do without its content. `path` is for the error.
    pub(crate) fn require(&self, path: &TreePath) -> Result<&File> {
        self.known().ok_or_else(|| {
            Error::new(
                Code::Unverified,
                "this file's content is in neither the cache nor the repository",
                "run the command where the source can be reached",
            )
            .at(path)
        })
    }

    /// `None` if not even the hash is known.
    pub(crate) fn hash(&self) -> Option<FileHash> {
        match self {
            Entry::Known(file) => Some(file.hash()),
            Entry::HashOnly(hash) => Some(*hash),
            Entry::Unknown { .. } => None,
        }
    }

    pub(crate) fn digest(&self) -> Option<Digest> {
        Some(self.hash()?.digest)
    }

    pub(crate) fn same_content(&self, other: &Entry) -> bool {
        match (self, other) {
            (Entry::Known(ours), Entry::Known(theirs)) => ours.same_content(theirs),
            (
                Entry::Unknown { identity: ours, .. },
                Entry::Unknown {
                    identity: theirs, ..
                },
            ) => Arc::ptr_eq(ours, theirs),
            _ => self.digest() == other.digest(),
        }
    }
}

impl From<File> for Entry {
    fn from(file: File) -> Entry {
        Entry::Known(file)
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        self.mode() == other.mode() && self.same_content(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_equals_its_hash_and_unknown_content_equals_only_itself() {
        let file = File::plain("a");
        assert_eq!(Entry::HashOnly(file.hash()), Entry::Known(file));
        let unknown = Entry::unknown(Mode::File);
        assert_eq!(unknown, unknown.clone());
        assert_ne!(unknown, Entry::unknown(Mode::File));
        assert_ne!(unknown, Entry::plain(""));
    }
}
