//! The ways in which people name a chart to `helm pull`.

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::{address, path};
use crate::model::source::{ChartRequest, Source, SourceKind};

const REPOSITORY_HINT: &str =
    "give the repository with `--repo URL`, or add it with `helm repo add`";

/// The parts of `oci://host/path[:tag][@digest]`.
pub(crate) struct OciReference<'a> {
    pub(crate) repository: &'a str,
    pub(crate) tag: Option<&'a str>,
    pub(crate) digest: Option<Digest>,
}

pub(crate) fn split_oci(reference: &str) -> OciReference<'_> {
    let (tagged, digest) = split_digest(reference);
    match tagged.rsplit_once(':') {
        // A colon with a slash after it belongs to the scheme or the port.
        Some((repository, tag)) if !tag.contains('/') => OciReference {
            repository,
            tag: Some(tag),
            digest,
        },
        _ => OciReference {
            repository: tagged,
            tag: None,
            digest,
        },
    }
}

fn split_digest(reference: &str) -> (&str, Option<Digest>) {
    if let Some((before, after)) = reference.rsplit_once('@')
        && let Some(digest) = Digest::parse(after)
    {
        return (before, Some(digest));
    }
    (reference, None)
}

/// Reads `chart` as `helm pull` does. `alias` gives the URL of a named repository. The request for
/// an archive has an empty name, because only its content can tell.
pub(crate) fn parse_helm_reference(
    chart: &str,
    repo: Option<&str>,
    version: Option<&str>,
    alias: &dyn Fn(&str) -> Option<String>,
) -> Result<ChartRequest> {
    if let Some(repo) = repo {
        return Ok(repository_request(chart, repo, version));
    }
    if chart.starts_with("oci://") {
        return registry_request(chart, version);
    }
    if address::scheme(chart).is_some() {
        let source = Source::new(SourceKind::Archive, chart);
        return Ok(ChartRequest::new("", source, version));
    }
    let Some((repository, name)) = chart.split_once('/') else {
        let message = format!("`{chart}` names no repository");
        return Err(Error::invalid(message, REPOSITORY_HINT));
    };
    let Some(url) = alias(repository) else {
        let message = format!("Helm's configuration has no repository `{repository}`");
        return Err(Error::invalid(message, REPOSITORY_HINT));
    };
    Ok(repository_request(name, &url, version))
}

fn repository_request(name: &str, url: &str, version: Option<&str>) -> ChartRequest {
    ChartRequest::new(name, Source::new(SourceKind::Repo, url), version)
}

fn registry_request(reference: &str, version: Option<&str>) -> Result<ChartRequest> {
    let OciReference {
        repository,
        tag,
        digest,
    } = split_oci(reference.trim_end_matches('/'));
    if tag.is_some() && version.is_some() && tag != version {
        return Err(Error::invalid(
            "the reference's tag and `--version` differ",
            "give one of them",
        ));
    }
    let name = path::name(repository);
    let request = repository_request(name, path::parent(repository), tag.or(version));
    Ok(ChartRequest { digest, ..request })
}
