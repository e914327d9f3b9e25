//! Git's names for a file's content, as the `index` line of a patch gives them.

use sha1::Digest as _;

use crate::base::digest::{self, Digest};

/// What an `index` line has for a file that does not exist.
pub(super) const ABSENT: &str = "0000000000000000000000000000000000000000";

/// The two names on an `index` line, perhaps abbreviated.
#[derive(Clone, Debug)]
pub(super) struct ObjectNames {
    old: String,
    new: String,
}

impl ObjectNames {
    /// Reads what follows `index `.
    pub(super) fn parse(text: &[u8]) -> Option<ObjectNames> {
        let text = String::from_utf8_lossy(text);
        let (old, new) = text.split(' ').next()?.split_once("..")?;
        Some(ObjectNames {
            old: old.to_owned(),
            new: new.to_owned(),
        })
    }

    /// Whether the two sides have different content. An absent file counts as an empty one.
    pub(super) fn differ(&self) -> bool {
        let was_absent = self.old.bytes().all(|digit| digit == b'0');
        self.old != self.new && !(was_absent && self.new_is(b""))
    }

    pub(super) fn old_is(&self, content: &[u8]) -> bool {
        is_name_of(&self.old, content)
    }

    pub(super) fn new_is(&self, content: &[u8]) -> bool {
        is_name_of(&self.new, content)
    }
}

/// The name of `content` in a SHA-1 repository.
pub(crate) fn of(content: &[u8]) -> String {
    digest::hex(&sha1::Sha1::digest(as_blob(content)))
}

/// Whether `name`, perhaps abbreviated, is that of `content` in a SHA-1 or SHA-256 repository.
fn is_name_of(name: &str, content: &[u8]) -> bool {
    if name.is_empty() {
        return false;
    }
    of(content).starts_with(name) || Digest::of(&as_blob(content)).hex().starts_with(name)
}

fn as_blob(content: &[u8]) -> Vec<u8> {
    let header = format!("blob {}\0", content.len());
    [header.as_bytes(), content].concat()
}
