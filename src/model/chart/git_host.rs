//! Recognises download URLs of GitHub and GitLab, whose versions are a git repository's tags.

const ARCHIVE_EXTENSIONS: [&str; 3] = [".tar.gz", ".tgz", ".zip"];
const REF_PREFIXES: [&str; 2] = ["refs/tags/", "refs/heads/"];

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
        let (url, _query) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, location) = url.split_once("://")?;
        let download = github_service_download(location)
            .or_else(|| github_repository_download(location))
            .or_else(|| gitlab_download(location))?;
        Some(GitHostUrl {
            repository: format!("{scheme}://{}", download.repository),
            revision: without_ref_prefix(&download.revision).replace("%2F", "/"),
            is_snapshot: download.content == DownloadContent::WholeTree,
        })
    }

    /// What `{version}` would have to be for the URL to name `tag`.
    pub(crate) fn version_in<'t>(&self, tag: &'t str) -> Option<&'t str> {
        let (before, after) = self.revision.split_once("{version}")?;
        tag.strip_prefix(before)?.strip_suffix(after)
    }
}

/// What the host and path of a download URL say.
struct HostedDownload {
    /// Without a scheme.
    repository: String,
    revision: String,
    content: DownloadContent,
}

#[derive(PartialEq)]
enum DownloadContent {
    WholeTree,
    OneFile,
}

/// A download from one of the hosts that serve the repositories of github.com.
fn github_service_download(location: &str) -> Option<HostedDownload> {
    let (host, path) = location.split_once('/')?;
    let path = match host {
        "api.github.com" => path.strip_prefix("repos/")?,
        _ => path,
    };
    let parts: Vec<&str> = path.split('/').collect();
    let [owner, name, rest @ ..] = parts.as_slice() else {
        return None;
    };
    let (revision, content) = match (host, rest) {
        ("raw.githubusercontent.com", ["refs", _, revision, ..] | [revision, _, ..]) => {
            (revision.to_string(), DownloadContent::OneFile)
        }
        ("codeload.github.com", [_, revision @ ..])
        | ("api.github.com", ["tarball" | "zipball", revision @ ..]) => {
            (revision.join("/"), DownloadContent::WholeTree)
        }
        _ => return None,
    };
    Some(HostedDownload {
        repository: format!("github.com/{owner}/{name}"),
        revision,
        content,
    })
}

/// An archive or a release asset below a repository's own URL, on any host with GitHub's paths.
fn github_repository_download(location: &str) -> Option<HostedDownload> {
    let parts: Vec<&str> = location.split('/').collect();
    let [host, owner, name, rest @ ..] = parts.as_slice() else {
        return None;
    };
    let (revision, content) = match rest {
        ["archive" | "tarball" | "zipball", file @ ..] => {
            let revision = without_archive_extension(&file.join("/")).to_owned();
            (revision, DownloadContent::WholeTree)
        }
        ["releases", "download", tag @ .., _asset] => (tag.join("/"), DownloadContent::OneFile),
        _ => return None,
    };
    Some(HostedDownload {
        repository: format!("{host}/{owner}/{name}"),
        revision,
        content,
    })
}

/// GitLab's `REPOSITORY/-/archive/REVISION/FILE`.
fn gitlab_download(location: &str) -> Option<HostedDownload> {
    let (repository, rest) = location.split_once("/-/archive/")?;
    let (revision, _file) = rest.rsplit_once('/')?;
    Some(HostedDownload {
        repository: repository.to_owned(),
        revision: revision.to_owned(),
        content: DownloadContent::WholeTree,
    })
}

fn without_archive_extension(file: &str) -> &str {
    ARCHIVE_EXTENSIONS
        .iter()
        .find_map(|extension| file.strip_suffix(extension))
        .unwrap_or(file)
}

fn without_ref_prefix(revision: &str) -> &str {
    REF_PREFIXES
        .iter()
        .find_map(|prefix| revision.strip_prefix(prefix))
        .unwrap_or(revision)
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
            "https://api.github.com/repos/o/r/tarball/v{version}",
            "https://raw.githubusercontent.com/o/r/refs/tags/v{version}/crds.yaml",
            "https://raw.githubusercontent.com/o/r/v{version}/deploy/crds.yaml",
            "https://github.com/o/r/-/archive/v{version}/r-v{version}.tar.gz",
        ] {
            let parsed = GitHostUrl::of(url).unwrap();
            assert_eq!(parsed.repository, "https://github.com/o/r", "{url}");
            assert_eq!(parsed.version_in("v1.2"), Some("1.2"), "{url}");
        }
        assert_eq!(GitHostUrl::of("https://example.com/a-{version}.tgz"), None);
    }
}
