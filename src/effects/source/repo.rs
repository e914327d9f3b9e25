//! Classic Helm repositories: an index.yaml and the archives that it points to.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::Url;

use super::transport::parse_url;
use super::{Download, FetchMode, FetchRequest, Local, Sources, no_such_version, oci};
use crate::base::address::{self, local_path, redact};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::version::{self, Version};
use crate::base::{path, wording};
use crate::model::chart::archive;
use crate::model::chart::repo_index::{self, IndexLookup, Release};
use crate::model::source::{ChartRequest, Pin};

/// Helm's own `Accept`, without which GitHub's API describes a release asset instead of sending it.
const ARCHIVE_TYPES: &str = "application/gzip,application/octet-stream";

/// Resolves an index's `url` against the repository as Helm does: a relative one loses its own query,
/// and gets the repository's.
fn resolve(repo: &str, url: &str) -> Result<String> {
    let is_local = local_path(repo).is_some();
    match address::scheme(url) {
        Some("file") if !is_local => {
            return Err(Error::invalid(
                format!("the index of {} points to a local file", redact(repo)),
                "report it to the repository's owner",
            ));
        }
        Some(_) => return Ok(url.to_owned()),
        None if is_local => {
            return Ok(format!(
                "{repo}/{}",
                percent_decode_str(url).decode_utf8_lossy()
            ));
        }
        None => {}
    }
    let mut base = parse_url(repo)?;
    base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
    let mut resolved = base
        .join(url)
        .ok()
        .filter(|resolved| resolved.scheme() == base.scheme());
    resolved
        .iter_mut()
        .for_each(|resolved| resolved.set_query(base.query()));
    resolved.map(String::from).ok_or_else(|| {
        Error::invalid(
            format!("the index has the odd URL `{}`", redact(url)),
            "report it to the repository's owner",
        )
    })
}

pub(super) fn releases(
    sources: &Sources,
    request: &ChartRequest,
    fetch_mode: FetchMode,
    local: &dyn Local,
) -> Result<Vec<Release>> {
    let (repo, name) = (request.source.address(), &request.name);
    let url = resolve(repo, "index.yaml")?;
    let get = || {
        sources
            .get_index(&url, &url, fetch_mode == FetchMode::Fresh, local)
            .map(Arc::new)
    };
    // A local path means another file in each package and each commit.
    let index = if local_path(repo).is_some() {
        get()
    } else {
        sources.indexes.get(url.clone(), get)
    }?;
    match repo_index::find(&index, name, &sources.settings.limits)
        .map_err(|error| error.about(redact(&url)))?
    {
        IndexLookup::Releases(releases) => Ok(releases),
        IndexLookup::OtherCharts(others) => {
            let nearest = wording::nearest(name, others.iter().map(String::as_str))
                .map(|other| format!("did you mean `{other}`? "));
            Err(Error::unavailable(
                format!("{} has no chart `{name}`", request.source.shown()),
                format!("{}Check `name` and `repo`", nearest.unwrap_or_default()),
            ))
        }
    }
}

pub(super) fn download(sources: &Sources, wanted: FetchRequest<'_>) -> Result<Download> {
    if let Some(download) = wanted
        .locked
        .filter(|_| wanted.fetch_mode != FetchMode::Fresh)
        .and_then(|pin| at_locked_url(sources, wanted, pin))
    {
        return Ok(download);
    }
    let (request, releases) = (
        wanted.request,
        releases(sources, wanted.request, wanted.fetch_mode, wanted.local)?,
    );
    let versions: Vec<&str> = releases
        .iter()
        .map(|release| release.version.as_str())
        .collect();
    let picked = match wanted.locked {
        Some(_) => wanted
            .version()
            .filter(|version| versions.contains(version)),
        None => version::pick(
            versions.iter().copied(),
            wanted.version().unwrap_or_default(),
        ),
    };
    let subject = format!("`{}` in {}", request.name, request.source.shown());
    let release = releases
        .iter()
        .find(|release| Some(release.version.as_str()) == picked)
        .ok_or_else(|| no_such_version(&subject, wanted.version(), &versions))?;
    let listed = release.url.as_deref().ok_or_else(|| {
        Error::invalid(
            format!("{subject} has no URL for version {}", release.version),
            "choose another `version`",
        )
    })?;
    let (repo, home) = (
        request.source.address(),
        resolve(request.source.address(), "index.yaml")?,
    );
    // A mirror's index may name the mirror, which must not reach the lock.
    let url = resolve(repo, listed)?;
    let url = sources
        .settings
        .mirrors
        .undo(&url, &home)
        .filter(|_| sources.settings.mirrors.redirect(&url).is_none())
        .unwrap_or(url);

    let mut download = if url.starts_with("oci://") {
        let pin = Pin {
            version: Some(release.version.clone()),
            ..Pin::default()
        };
        let mut download = oci::download(
            sources,
            FetchRequest {
                locked: Some(&pin),
                ..wanted
            },
            &url,
        )?;
        download.pin.version = pin.version;
        download
    } else {
        archive_at(sources, wanted, &url, &release.version)?
    };
    let (served, of_archive) = (download.pin.digest, || Some(Digest::of(&download.bytes)));
    if let Some(listed) = release.digest.filter(|listed| {
        request.digest.is_none() && served != Some(*listed) && of_archive() != Some(*listed)
    }) {
        let message = format!(
            "{} has the digest {}, but the index says {listed}",
            redact(&url),
            download.pin.id()
        );
        return Err(Error::invalid(
            message,
            "the archive or the index was altered, so ask the repository's owner; if you trust this download, give its digest as the chart's `digest`",
        ));
    }
    add_provenance(sources, wanted, &url, &mut download);
    Ok(download)
}

fn archive_at(
    sources: &Sources,
    wanted: FetchRequest<'_>,
    url: &str,
    version: &str,
) -> Result<Download> {
    let bytes = sources.get(
        url,
        &resolve(wanted.request.source.address(), "index.yaml")?,
        Some(ARCHIVE_TYPES),
        wanted.local,
    )?;
    // A query is where servers put signatures, and a locked URL is never asked with its own.
    let url = url.split('?').next().unwrap_or(url);
    Ok(Download::new(
        Pin {
            version: Some(version.into()),
            url: redact(url),
            digest: Some(Digest::of(&bytes)),
            commit: None,
        },
        bytes,
    ))
}

fn add_provenance(sources: &Sources, wanted: FetchRequest<'_>, url: &str, download: &mut Download) {
    if wanted.request.keyring.is_some() && download.provenance.is_none() {
        let (plain, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let get = |url: String| {
            sources.get(
                &url,
                &resolve(wanted.request.source.address(), "index.yaml")?,
                None,
                wanted.local,
            )
        };
        // Helm appends `.prov` after any query, where few servers would look for it.
        let signed = get(format!("{plain}.prov{query}")).or_else(|error| {
            if query.is_empty() {
                Err(error)
            } else {
                get(format!("{url}.prov"))
            }
        });
        download.provenance = Some((
            percent_decode_str(path::name(plain))
                .decode_utf8_lossy()
                .into_owned(),
            signed,
        ));
    }
}

/// Skips the index where the locked URL lies under the repository and serves that chart and version.
fn at_locked_url(sources: &Sources, wanted: FetchRequest<'_>, pin: &Pin) -> Option<Download> {
    let (repo, limits) = (wanted.request.source.address(), &sources.settings.limits);
    let without_query = |url: &str| {
        address::without_login(url)
            .split('?')
            .next()
            .unwrap_or_default()
            .trim_end_matches('/')
            .to_owned()
    };
    let normal = Url::parse(repo)
        .ok()
        .filter(Url::has_host)
        .map_or(repo.to_owned(), String::from);
    let rest = path::below(&without_query(&pin.url), &without_query(&normal))?.to_owned();
    // Servers decode and tidy paths in their own ways, so only a plain one is sure to stay below.
    let decoded = percent_decode_str(&rest).decode_utf8().ok()?;
    if decoded.contains(['\\', '%', ';', ':', '#', '?'])
        || decoded.contains(char::is_control)
        || decoded
            .split('/')
            .any(|part| part.trim().trim_matches('.').is_empty())
    {
        return None;
    }
    let url = resolve(repo, &rest).ok()?;
    let mut download = archive_at(sources, wanted, &url, pin.version.as_deref()?).ok()?;
    let chart = archive::unpack_chart(&download.bytes, limits).ok()?;
    let identity = archive::identity(chart.0.get("Chart.yaml")?.bytes(), limits);
    let parsed = |version: Option<&str>| version.and_then(Version::parse);
    (identity.name.as_ref() == Some(&wanted.request.name)
        && parsed(identity.version.as_deref())? == parsed(pin.version.as_deref())?)
    .then_some(())?;
    (download.chart, download.led_by_lock) = (Some(chart), true);
    add_provenance(sources, wanted, &url, &mut download);
    Some(download)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_resolve_as_in_helm() {
        for (repo, url, want) in [
            ("http://h/x/y", "a.tgz", "http://h/x/y/a.tgz"),
            ("http://h/x/y", "../a.tgz", "http://h/x/a.tgz"),
            ("http://h/x/y", "/a.tgz", "http://h/a.tgz"),
            ("http://h/x?k=1", "a.tgz?s=2", "http://h/x/a.tgz?k=1"),
            ("http://h/x", "a.tgz?s=2", "http://h/x/a.tgz"),
            ("http://h/x?k=1", "http://h/a.tgz?s=2", "http://h/a.tgz?s=2"),
            ("http://h/x", "//other/a.tgz", "http://other/a.tgz"),
            ("http://h/x", "a b+c.tgz", "http://h/x/a%20b+c.tgz"),
            ("http://h/x%2Fy", "a.tgz", "http://h/x%2Fy/a.tgz"),
            ("../repo", "a%20b.tgz", "../repo/a b.tgz"),
        ] {
            assert_eq!(resolve(repo, url).unwrap(), want);
        }
        assert!(
            resolve("http://h", "file:///etc/passwd").is_err()
                && resolve("http://h", "file:/etc/passwd").is_err()
        );
    }
}
