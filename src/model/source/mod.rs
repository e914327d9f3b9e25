//! Where a chart comes from, what is asked of that source, and the answer that the lock pins.
//!
//! [`Source`] answers every question whose answer depends on the kind of source, each with a
//! `match` that names all kinds. Other code asks these questions and does not test the kind, so
//! the compiler finds every rule that a new kind needs.

mod pin;
mod request;

use serde::Serialize;

pub(crate) use self::pin::Pin;
pub(crate) use self::request::{ChartRequest, Precision, is_registry_tag};
use crate::base::address;

/// The key under which a manifest or a lock gives a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SourceKind {
    Repo,
    Archive,
    Git,
    File,
}

impl SourceKind {
    pub(crate) const ALL: [SourceKind; 4] = [
        SourceKind::Repo,
        SourceKind::Archive,
        SourceKind::Git,
        SourceKind::File,
    ];

    pub(crate) fn key(self) -> &'static str {
        match self {
            SourceKind::Repo => "repo",
            SourceKind::Archive => "archive",
            SourceKind::Git => "git",
            SourceKind::File => "file",
        }
    }

    /// All keys, as a message lists them.
    pub(crate) fn keys_in_words() -> String {
        let [others @ .., last] = SourceKind::ALL.map(|kind| format!("`{}`", kind.key()));
        format!("{} and {last}", others.join(", "))
    }
}

/// Where a chart comes from. The address is a URL, which may hold a login, or a path from the
/// package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// A Helm repository with an index.yaml.
    Repository(String),
    /// An `oci://` path, below which each chart has a repository of its name.
    Registry(String),
    /// A tar, tar.gz or zip.
    Archive(String),
    Git(String),
    /// One plain file.
    File(String),
}

/// How a source names its releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Versioning {
    /// An index lists versions, among which a Helm range chooses.
    Index,
    /// A registry has tags, of which a Helm range sees those that are versions.
    RegistryTags,
    /// Git has tags, which may have a prefix, and branches and commits for `ref`.
    GitRefs,
    /// The version only fills `{version}` in the address.
    InAddress,
}

impl Source {
    /// Takes an address as it was typed.
    pub(crate) fn new(kind: SourceKind, address: &str) -> Source {
        let address = address.trim();
        // A trailing slash makes no difference to a repository.
        let folder = match address.trim_end_matches('/') {
            "" => address,
            bare => bare,
        };
        match kind {
            SourceKind::Repo if folder.starts_with("oci://") => Source::Registry(folder.to_owned()),
            SourceKind::Repo => Source::Repository(folder.to_owned()),
            SourceKind::Archive => Source::Archive(address.to_owned()),
            SourceKind::Git => Source::Git(folder.to_owned()),
            SourceKind::File => Source::File(address.to_owned()),
        }
    }

    /// The source of a manifest's or lock's entry, whose value for each key `address_for` gives.
    /// `None` unless there is exactly one.
    pub(crate) fn from_keys<'a>(
        address_for: impl Fn(SourceKind) -> Option<&'a str>,
    ) -> Option<Source> {
        let mut given = SourceKind::ALL
            .into_iter()
            .filter_map(|kind| Some(Source::new(kind, address_for(kind)?)));
        let source = given.next()?;
        if given.next().is_some() || source.address().is_empty() {
            return None;
        }
        Some(source)
    }

    pub(crate) fn kind(&self) -> SourceKind {
        match self {
            Source::Repository(_) | Source::Registry(_) => SourceKind::Repo,
            Source::Archive(_) => SourceKind::Archive,
            Source::Git(_) => SourceKind::Git,
            Source::File(_) => SourceKind::File,
        }
    }

    pub(crate) fn address(&self) -> &str {
        match self {
            Source::Repository(address)
            | Source::Registry(address)
            | Source::Archive(address)
            | Source::Git(address)
            | Source::File(address) => address,
        }
    }

    /// The same kind of source at another address.
    pub(crate) fn with_address(&self, address: &str) -> Source {
        Source::new(self.kind(), address)
    }

    /// The address as it may be shown and stored.
    pub(crate) fn shown(&self) -> String {
        address::redact(self.address())
    }

    /// The source as it may be shown and stored.
    pub(crate) fn redacted(&self) -> Source {
        self.with_address(&self.shown())
    }

    pub(crate) fn versioning(&self) -> Versioning {
        match self {
            Source::Repository(_) => Versioning::Index,
            Source::Registry(_) => Versioning::RegistryTags,
            Source::Git(_) => Versioning::GitRefs,
            Source::Archive(_) | Source::File(_) => Versioning::InAddress,
        }
    }

    /// Whether a version of this source is a git tag, branch or commit.
    pub(crate) fn has_git_refs(&self) -> bool {
        self.git_address().is_some()
    }

    /// Whether a version does no more than fill `{version}` in the address.
    pub(crate) fn has_version_in_address(&self) -> bool {
        match self {
            Source::Archive(_) | Source::File(_) => true,
            Source::Repository(_) | Source::Registry(_) | Source::Git(_) => false,
        }
    }

    /// The address of the git repository, if the source is one.
    pub(crate) fn git_address(&self) -> Option<&str> {
        match self {
            Source::Git(address) => Some(address),
            Source::Repository(_) | Source::Registry(_) | Source::Archive(_) | Source::File(_) => {
                None
            }
        }
    }

    /// Whether it serves packaged charts by name. Those keep their name, have a version, may be
    /// signed, and are unpacked as Helm does it.
    pub(crate) fn serves_packaged_charts(&self) -> bool {
        match self {
            Source::Repository(_) | Source::Registry(_) => true,
            Source::Archive(_) | Source::Git(_) | Source::File(_) => false,
        }
    }

    /// Whether it gives files as their authors keep them: with symlinks, and with no dependencies
    /// built.
    pub(crate) fn serves_source_code(&self) -> bool {
        match self {
            Source::Archive(_) | Source::Git(_) => true,
            Source::Repository(_) | Source::Registry(_) | Source::File(_) => false,
        }
    }

    /// Whether a release is pinned by a commit, and not by the digest of a download.
    pub(crate) fn is_pinned_by_commit(&self) -> bool {
        match self {
            Source::Git(_) => true,
            Source::Repository(_) | Source::Registry(_) | Source::Archive(_) | Source::File(_) => {
                false
            }
        }
    }

    /// Whether it gives one file, and not a folder of files.
    pub(crate) fn is_single_file(&self) -> bool {
        match self {
            Source::File(_) => true,
            Source::Repository(_) | Source::Registry(_) | Source::Archive(_) | Source::Git(_) => {
                false
            }
        }
    }

    /// Whether the address is a path, which means something else in each package.
    pub(crate) fn is_local(&self) -> bool {
        match self {
            Source::Git(address) if address::is_scp_like(address) => false,
            Source::Registry(_) => false,
            Source::Repository(address)
            | Source::Archive(address)
            | Source::Git(address)
            | Source::File(address) => address::local_path(address).is_some(),
        }
    }
}
