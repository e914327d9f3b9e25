//! What a manifest's entry asks of its source, and which releases are an answer.

use super::{Pin, Source, Versioning};
use crate::base::digest::{self, Digest};
use crate::base::path;
use crate::base::version::{self, Range, Version};

/// What a manifest's entry asks for. Entries that [move together](Self::moves_with) share a pin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChartRequest {
    pub(crate) name: String,
    /// The chart's name in its repository, where the entry is named by an alias, or where that
    /// is a path such as `org/demo`.
    pub(crate) upstream_name: Option<String>,
    pub(crate) source: Source,
    pub(crate) version: Option<String>,
    pub(crate) git_ref: Option<String>,
    pub(crate) digest: Option<Digest>,
    pub(crate) keyring: Option<String>,
    /// With `from` another package: the release that this has locked.
    pub(crate) leaders_pin: Option<Pin>,
}

/// How many releases a request could mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// One, so that resolving it makes no choice.
    Exact,
    /// A git version such as `1.2`. Only the repository can say whether a tag has that name.
    TagOrRange,
    /// A range, a branch, or any release.
    Open,
}

/// Whether a registry takes `version` for a tag and not for a range. As in Helm, whatever reads as
/// a version is a tag, even `1.2`.
pub(crate) fn is_registry_tag(version: &str) -> bool {
    Version::parse(version).is_some() || Range::parse(version).is_none()
}

impl ChartRequest {
    pub(crate) fn new(name: &str, source: Source, version: Option<&str>) -> ChartRequest {
        ChartRequest {
            name: path::name(name).into(),
            upstream_name: name.contains('/').then(|| name.into()),
            source,
            version: version.map(Into::into),
            git_ref: None,
            digest: None,
            keyring: None,
            leaders_pin: None,
        }
    }

    /// The name to ask a repository or a registry for.
    pub(crate) fn chart_name(&self) -> &str {
        self.upstream_name.as_deref().unwrap_or(&self.name)
    }

    /// The name that a manifest gives.
    pub(crate) fn written_name(&self) -> &str {
        if self.chart_name().ends_with(&format!("/{}", self.name)) {
            self.chart_name()
        } else {
            &self.name
        }
    }

    /// The same source at another version, for which a `digest` no longer holds.
    pub(crate) fn at_version(&self, version: &str) -> ChartRequest {
        ChartRequest {
            version: Some(version.into()),
            digest: None,
            leaders_pin: None,
            ..self.clone()
        }
    }

    /// Whether two entries get their files from one release.
    pub(crate) fn moves_with(&self, other: &ChartRequest) -> bool {
        let same_chart =
            !self.source.serves_packaged_charts() || self.written_name() == other.written_name();
        let same_version = self.version == other.version && self.git_ref == other.git_ref;
        // With no version, the digest is all that tells two releases apart.
        let same_digest = self.version.is_some() || self.digest == other.digest;
        self.source == other.source && same_chart && same_version && same_digest
    }

    /// The one place that decides whether a request is exact.
    pub(crate) fn precision(&self) -> Precision {
        let version = self.version.as_deref();
        let is_exact = match self.source.versioning() {
            Versioning::InAddress => true,
            Versioning::Index => version.is_some_and(version::is_exact),
            Versioning::RegistryTags => {
                self.digest.is_some() || version.is_some_and(is_registry_tag)
            }
            Versioning::GitRefs => match version {
                Some(tag) => return precision_of_git_tag(tag),
                None => self.git_ref.as_deref().is_some_and(digest::is_commit),
            },
        };
        if is_exact {
            Precision::Exact
        } else {
            Precision::Open
        }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.precision() == Precision::Exact
    }

    /// Whether `version` names one release and is no range, given that it resolved to `resolved`.
    pub(crate) fn has_exact_version(&self, resolved: Option<&str>) -> bool {
        let Some(version) = self.version.as_deref() else {
            return false;
        };
        // A git version that turned out to be a tag's own name is exact, whatever it looks like.
        let is_own_tag = self.source.has_git_refs() && resolved == Some(version);
        self.is_exact() || is_own_tag
    }

    /// Whether `ref` names a branch, whose tip moves.
    pub(crate) fn follows_branch(&self) -> bool {
        self.git_ref.is_some() && !self.is_exact()
    }

    /// Whether the release `version` is an answer to the request.
    pub(crate) fn allows(&self, version: Option<&str>) -> bool {
        let Some(version) = version else {
            return self.version.is_none();
        };
        let Some(requested) = self.version.as_deref() else {
            // With no version given, `track` may have led to any release.
            return !self.source.has_version_in_address();
        };
        if self.names_other_build_than(version) {
            return false;
        }
        // A registry's tag cannot hold `+`, so Helm writes `_` for it.
        let with_plus = version.replace('_', "+");
        match self.source.versioning() {
            Versioning::InAddress => requested == version,
            Versioning::RegistryTags if self.is_exact() => {
                let is_pinned_in_range =
                    self.digest.is_some() && version::satisfies(version, requested);
                requested.replace('_', "+") == with_plus || is_pinned_in_range
            }
            Versioning::RegistryTags | Versioning::Index => {
                version::satisfies(&with_plus, requested)
            }
            Versioning::GitRefs => requested == version || is_tag_in_range(version, requested),
        }
    }

    /// Whether the request names a build, and `release` is that version but not that build. It is
    /// no answer, but Helm takes it from a source that lacks the named build.
    pub(crate) fn names_other_build_than(&self, release: &str) -> bool {
        let names_build = self
            .version
            .as_deref()
            .and_then(|requested| self.exact_version_in(requested))
            .is_some_and(|requested| version::build_of(&requested).is_some());
        names_build && self.differs_only_in_build(release)
    }

    /// Whether `release` is the requested exact version, but for the build that either may have.
    pub(crate) fn differs_only_in_build(&self, release: &str) -> bool {
        let Some(requested) = self.version.as_deref() else {
            return false;
        };
        let Some(requested) = self.exact_version_in(requested) else {
            return false;
        };
        let Some(release) = self.exact_version_in(release) else {
            return false;
        };
        Version::parse(&requested) == Version::parse(&release)
            && version::build_of(&requested) != version::build_of(&release)
    }

    /// The version with all three numbers that this source's `tag` stands for.
    fn exact_version_in(&self, tag: &str) -> Option<String> {
        let version = match self.source.versioning() {
            Versioning::Index => tag.to_owned(),
            Versioning::RegistryTags => tag.replace('_', "+"),
            Versioning::GitRefs => version::split_prefix(tag)?.1.to_owned(),
            Versioning::InAddress => return None,
        };
        version::is_exact(&version).then_some(version)
    }

    /// The source's address, with `{version}` filled in.
    pub(crate) fn filled_address(&self) -> String {
        let version = self.version.as_deref().unwrap_or_default();
        self.source.address().replace("{version}", version)
    }
}

fn precision_of_git_tag(tag: &str) -> Precision {
    match version::split_prefix(tag) {
        None => Precision::Exact,
        Some((_, version)) if version::is_exact(version) => Precision::Exact,
        Some(_) if tag.contains(|c| "*^~<>=| ,".contains(c)) => Precision::Open,
        Some(_) => Precision::TagOrRange,
    }
}

/// Whether `tag` has the prefix of a request such as `mychart-^1.2`, and a version in its range.
fn is_tag_in_range(tag: &str, requested: &str) -> bool {
    let Some((prefix, range)) = version::split_prefix(requested) else {
        return false;
    };
    tag.strip_prefix(prefix)
        .is_some_and(|version| version::satisfies(version, range))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::source::SourceKind::Archive;
    use crate::model::source::SourceKind::Git;
    use crate::model::source::SourceKind::Repo;

    #[test]
    fn precision_follows_the_source() {
        for (kind, address, version, precision) in [
            (Repo, "https://r.test", Some("1.2.3"), Precision::Exact),
            (Repo, "https://r.test", Some("1.2"), Precision::Open),
            (Repo, "https://r.test", None, Precision::Open),
            (Repo, "oci://r.test", Some("1.2"), Precision::Exact),
            (Repo, "oci://r.test", Some("nightly"), Precision::Exact),
            (Repo, "oci://r.test", Some("^1.2"), Precision::Open),
            (Git, "https://g.test", Some("app-1.2.3"), Precision::Exact),
            (Git, "https://g.test", Some("stable"), Precision::Exact),
            (
                Git,
                "https://g.test",
                Some("app-1.2"),
                Precision::TagOrRange,
            ),
            (Git, "https://g.test", Some("app-^1.2"), Precision::Open),
            (Archive, "https://a.test/a.tgz", None, Precision::Exact),
        ] {
            let request = ChartRequest::new("a", Source::new(kind, address), version);
            assert_eq!(request.precision(), precision, "{address} {version:?}");
        }
    }

    #[test]
    fn a_named_build_is_part_of_an_exact_version_only() {
        for (kind, address, requested, release, is_answer) in [
            (Repo, "r", "1.0.0+b", "v1.0.0+b", true),
            (Repo, "r", "1.0.0+b", "1.0.0+a", false),
            (Repo, "r", "1.0.0+b", "1.0.0", false),
            (Repo, "r", "1.0.0", "1.0.0+a", true),
            (Repo, "r", "^1.0.0+b", "1.0.0+a", true),
            (Repo, "oci://r.test", "1.0.0_b", "1.0.0+b", true),
            (Repo, "oci://r.test", "1.0.0_b", "1.0.0+a", false),
            (Git, "g", "c++-1.0.0+b", "c++-v1.0.0+b", true),
            (Git, "g", "c++-1.0.0+b", "c++-1.0.0+a", false),
        ] {
            let request = ChartRequest::new("a", Source::new(kind, address), Some(requested));
            let story = format!("{release} for {requested}");
            assert_eq!(request.allows(Some(release)), is_answer, "{story}");
        }
    }

    #[test]
    fn a_git_range_keeps_to_its_prefix() {
        let request = ChartRequest::new("a", Source::new(Git, "g"), Some("app-^1.2"));
        assert!(request.allows(Some("app-1.5.0")));
        assert!(!request.allows(Some("app-2.0.0")));
        assert!(!request.allows(Some("other-1.5.0")));
    }
}
