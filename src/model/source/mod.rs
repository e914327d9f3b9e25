//! Where a chart comes from, what is asked of that source, and the answer that the lock pins.

use serde::Serialize;

use crate::base::address;
use crate::base::digest::{self, Digest};
use crate::base::version::{self, Range, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SourceKind {
    Repo,
    Archive,
    Git,
    File,
}

impl SourceKind {
    /// Its key in the manifest and the lock.
    pub(crate) fn key(self) -> &'static str {
        match self {
            SourceKind::Repo => "repo",
            SourceKind::Archive => "archive",
            SourceKind::Git => "git",
            SourceKind::File => "file",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) kind: SourceKind,
    /// A URL, which may hold a login, or a path from the package.
    pub(crate) address: String,
}

impl Source {
    /// Takes an address as typed. A trailing slash makes no difference to a repository.
    pub(crate) fn new(kind: SourceKind, address: &str) -> Source {
        let address = address.trim();
        let bare = address.trim_end_matches('/');
        let address = if matches!(kind, SourceKind::Repo | SourceKind::Git) && !bare.is_empty() {
            bare
        } else {
            address
        };
        Source {
            kind,
            address: address.to_owned(),
        }
    }

    /// The one source among the four keys of a manifest or lock entry.
    pub(crate) fn one_of(keys: [&Option<String>; 4]) -> Option<Source> {
        let kinds = [
            SourceKind::Repo,
            SourceKind::Archive,
            SourceKind::Git,
            SourceKind::File,
        ];
        let mut given = kinds
            .into_iter()
            .zip(keys)
            .filter_map(|(kind, address)| Some(Source::new(kind, address.as_deref()?)));
        given
            .next()
            .filter(|source| given.next().is_none() && !source.address.is_empty())
    }

    pub(crate) fn is_oci(&self) -> bool {
        self.kind == SourceKind::Repo && self.address.starts_with("oci://")
    }

    /// The address as it may be shown and stored.
    pub(crate) fn shown(&self) -> String {
        address::redact(&self.address)
    }
}

/// What a manifest entry asks for. Entries with equal origins share one pin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChartRequest {
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) version: Option<String>,
    pub(crate) git_ref: Option<String>,
    pub(crate) digest: Option<Digest>,
    pub(crate) keyring: Option<String>,
}

/// The answer: one release of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
pub(crate) struct Pin {
    pub(crate) version: Option<String>,
    pub(crate) url: String,
    /// Of the download; for a registry, of the manifest.
    pub(crate) digest: Option<Digest>,
    pub(crate) commit: Option<String>,
}

impl Pin {
    /// The digest or the commit.
    pub(crate) fn id(&self) -> String {
        self.commit
            .clone()
            .or(self.digest.map(|digest| digest.to_string()))
            .unwrap_or_default()
    }

    /// The version, or else the start of the commit or digest.
    pub(crate) fn label(&self) -> String {
        self.version.clone().unwrap_or_else(|| {
            self.id()
                .trim_start_matches("sha256:")
                .chars()
                .take(12)
                .collect()
        })
    }
}

impl ChartRequest {
    pub(crate) fn new(name: &str, source: Source, version: Option<&str>) -> ChartRequest {
        ChartRequest {
            name: name.into(),
            source,
            version: version.map(Into::into),
            git_ref: None,
            digest: None,
            keyring: None,
        }
    }

    /// The same source at another version, for which a `digest` no longer holds.
    pub(crate) fn at_version(&self, version: &str) -> ChartRequest {
        ChartRequest {
            version: Some(version.into()),
            digest: None,
            ..self.clone()
        }
    }

    /// Whether two entries get their files from one release.
    pub(crate) fn moves_with(&self, other: &ChartRequest) -> bool {
        (self.source == other.source
            && self.version == other.version
            && self.git_ref == other.git_ref)
            && (self.source.kind != SourceKind::Repo || self.name == other.name)
            && (self.version.is_some() || self.digest == other.digest)
    }

    /// Whether the request has one possible answer, so that no choice is made by resolving it.
    pub(crate) fn is_exact(&self) -> bool {
        match (self.source.kind, self.version.as_deref()) {
            (SourceKind::Archive | SourceKind::File, _) => true,
            (SourceKind::Git, None) => self.git_ref.as_deref().is_some_and(digest::is_commit),
            (SourceKind::Git, Some(tag)) => {
                version::split_prefix(tag).is_none_or(|(_, rest)| version::is_exact(rest))
            }
            // As in Helm, whatever reads as a version is a registry's tag, even `1.2`.
            (SourceKind::Repo, Some(tag)) if self.source.is_oci() => {
                self.digest.is_some()
                    || Version::parse(tag).is_some()
                    || Range::parse(tag).is_none()
            }
            (SourceKind::Repo, None) => self.source.is_oci() && self.digest.is_some(),
            (SourceKind::Repo, Some(version)) => version::is_exact(version),
        }
    }

    /// Whether `version` is an answer to the request.
    pub(crate) fn allows(&self, version: Option<&str>) -> bool {
        let requested = self.version.as_deref();
        match (self.source.kind, version) {
            (SourceKind::Archive | SourceKind::File, _) | (_, None) => requested == version,
            // With no version given, `track` may have led to any release.
            _ if requested.is_none() => true,
            (SourceKind::Repo, Some(tag)) if self.source.is_oci() && self.is_exact() => {
                let requested = requested.unwrap_or_default();
                requested.replace('_', "+") == tag.replace('_', "+")
                    || self.digest.is_some() && version::satisfies(tag, requested)
            }
            (SourceKind::Repo, Some(version)) => {
                version::satisfies(&version.replace('_', "+"), requested.unwrap_or_default())
            }
            (SourceKind::Git, Some(tag)) => {
                let in_range = |(prefix, range): (&str, &str)| {
                    tag.strip_prefix(prefix)
                        .is_some_and(|rest| version::satisfies(rest, range))
                };
                requested == Some(tag)
                    || requested
                        .and_then(version::split_prefix)
                        .is_some_and(in_range)
            }
        }
    }

    /// The address of an `archive` or `file`, with its version filled in.
    pub(crate) fn filled_address(&self) -> String {
        self.source
            .address
            .replace("{version}", self.version.as_deref().unwrap_or_default())
    }
}
