//! Recognises download URLs of GitHub and GitLab, whose versions are a git repository's tags.

/// The git repository behind a download URL, and the tag, branch or commit in it.
#[derive(Debug, PartialEq)]
pub(crate) struct GitHostUrl {
    pub(crate) repository: String,
    /// As the URL spells it, perhaps with `{version}`.
    pub(crate) revision: String,
    /// The URL gives the whole tree at that revision, so a commit can stand in its place.
    pub(crate) is_snapshot: bool,
}

impl GitHostUrl {
    pub(crate) fn of(url: &str) -> Option<GitHostUrl> {
        let (scheme, rest) = url.split('?').next()?.split_once("://")?;
        let parts: Vec<&str> = rest.split('/').collect();
        let unpacked = |parts: &[&str]| {
            let name = parts.join("/");
            [".tar.gz", ".tgz", ".zip"]
                .iter()
                .find_map(|ending| name.strip_suffix(ending))
                .unwrap_or(&name)
                .to_owned()
        };
        let (repository, revision, is_snapshot) = match parts[..] {
            [
                "raw.githubusercontent.com",
                owner,
                name,
                "refs",
                _,
                revision,
                ..,
            ]
            | ["raw.githubusercontent.com", owner, name, revision, _, ..] => (
                ["github.com", owner, name].join("/"),
                revision.to_owned(),
                false,
            ),
            ["codeload.github.com", owner, name, _, ref revision @ ..]
            | [
                "api.github.com",
                "repos",
                owner,
                name,
                "tarball" | "zipball",
                ref revision @ ..,
            ] => (
                ["github.com", owner, name].join("/"),
                revision.join("/"),
                true,
            ),
            [
                _,
                _,
                _,
                "archive" | "tarball" | "zipball",
                ref revision @ ..,
            ] => (parts[..3].join("/"), unpacked(revision), true),
            [_, _, _, "releases", "download", ref revision @ .., _] => {
                (parts[..3].join("/"), revision.join("/"), false)
            }
            _ => {
                let (repository, rest) = rest.split_once("/-/archive/")?;
                (
                    repository.to_owned(),
                    rest.rsplit_once('/')?.0.to_owned(),
                    true,
                )
            }
        };
        let revision = ["refs/tags/", "refs/heads/"]
            .iter()
            .find_map(|prefix| revision.strip_prefix(prefix))
            .unwrap_or(&revision)
            .replace("%2F", "/");
        Some(GitHostUrl {
            repository: format!("{scheme}://{repository}"),
            revision,
            is_snapshot,
        })
    }

    /// What `{version}` would have to be for the URL to name `tag`.
    pub(crate) fn version_in<'t>(&self, tag: &'t str) -> Option<&'t str> {
        let (before, after) = self.revision.split_once("{version}")?;
        tag.strip_prefix(before)?.strip_suffix(after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_urls_lead_to_their_tags() {
        for url in [
            "https://github.com/o/r/archive/refs/tags/v{version}.tar.gz",
            "https://github.com/o/r/archive/v{version}.zip",
            "https://github.com/o/r/releases/download/v{version}/crds.yaml",
            "https://codeload.github.com/o/r/tar.gz/refs/tags/v{version}",
            "https://raw.githubusercontent.com/o/r/v{version}/deploy/crds.yaml",
            "https://github.com/o/r/-/archive/v{version}/r-v{version}.tar.gz",
        ] {
            let forge = GitHostUrl::of(url).unwrap();
            assert_eq!(
                (forge.repository.as_str(), forge.version_in("v1.2")),
                ("https://github.com/o/r", Some("1.2")),
                "{url}"
            );
        }
        assert_eq!(GitHostUrl::of("https://example.com/a-{version}.tgz"), None);
    }
}
