//! The ways in which people name a chart to `helm pull`.

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::{address, path};
use crate::model::source::{ChartRequest, Source, SourceKind};

/// Splits `oci://host/path[:tag][@digest]`.
pub(crate) fn split_oci(reference: &str) -> (&str, Option<&str>, Option<Digest>) {
    let pinned = reference
        .rsplit_once('@')
        .and_then(|(rest, digest)| Some((rest, Digest::parse(digest)?)));
    let rest = pinned.map_or(reference, |(rest, _)| rest);
    let (name, tag) = rest
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .map_or((rest, None), |(name, tag)| (name, Some(tag)));
    (name, tag, pinned.map(|(_, digest)| digest))
}

/// Reads `chart` as `helm pull` does. `alias` gives the URL of a named repository. An archive has no name yet.
pub(crate) fn of_helm(
    chart: &str,
    repo: Option<&str>,
    version: Option<&str>,
    alias: &dyn Fn(&str) -> Option<String>,
) -> Result<ChartRequest> {
    if let Some(repo) = repo {
        return Ok(ChartRequest::new(
            chart,
            Source::new(SourceKind::Repo, repo),
            version,
        ));
    }
    if chart.starts_with("oci://") {
        let (repository, tag, digest) = split_oci(chart.trim_end_matches('/'));
        if tag
            .zip(version)
            .is_some_and(|(tag, version)| tag != version)
        {
            return Err(Error::invalid(
                "the reference's tag and `--version` differ",
                "give one of them",
            ));
        }
        return Ok(ChartRequest {
            digest,
            ..ChartRequest::new(
                path::name(repository),
                Source::new(SourceKind::Repo, path::parent(repository)),
                tag.or(version),
            )
        });
    }
    if address::scheme(chart).is_some() {
        return Ok(ChartRequest::new(
            "",
            Source::new(SourceKind::Archive, chart),
            version,
        ));
    }
    let hint = "give the repository with `--repo URL`, or add it with `helm repo add`";
    let (name, chart) = chart
        .split_once('/')
        .ok_or_else(|| Error::invalid(format!("`{chart}` names no repository"), hint))?;
    let url = alias(name).ok_or_else(|| {
        Error::invalid(
            format!("Helm's configuration has no repository `{name}`"),
            hint,
        )
    })?;
    Ok(ChartRequest::new(
        chart,
        Source::new(SourceKind::Repo, &url),
        version,
    ))
}
