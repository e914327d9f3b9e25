//! Classic Helm repositories: an index.yaml and the archives that it points to.

mod urls;

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use tracing::info;

use super::{Downloader, oci};
use crate::base::address::{for_log, redact, without_query};
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{path, version, wording};
use crate::effects::parallel::Memo;
use crate::effects::source::download::{Download, VouchedBy, no_such_version};
use crate::effects::source::provenance::Provenance;
use crate::effects::source::transport::FileRequest;
use crate::effects::source::{DISTRUST_HINT, FetchMode, FetchRequest, LocalFiles};
use crate::model::chart::archive::{self, ChartMetadata};
use crate::model::chart::repo_index::{self, IndexLookup, Release};
use crate::model::source::{ChartRequest, Pin};

/// Helm's own `Accept`. Without it, GitHub's API describes a release asset instead of sending it.
const ARCHIVE_TYPES: &str = "application/gzip,application/octet-stream";

/// The indexes that this run has read, by URL.
pub(super) type Indexes = Memo<String, Result<Arc<Vec<u8>>>>;

pub(super) fn download(downloader: &Downloader, fetch: FetchRequest<'_>) -> Result<Download> {
    let chart = RepositoryChart::new(downloader, fetch.chart, fetch.local)?;
    if fetch.fetch_mode != FetchMode::Fresh
        && let Some(pin) = fetch.locked
        && let Some(download) = chart.download_from_locked_url(pin)
    {
        return Ok(download);
    }

    let releases = chart.releases(fetch.fetch_mode)?;
    let release = choose_release(&releases, fetch)?;
    let url = chart.url_of(release)?;
    let mut download = if url.starts_with("oci://") {
        download_from_registry(downloader, fetch.chart, &url, &release.version)?
    } else {
        chart.download_archive(&url, &release.version)?
    };
    if let Some(listed) = release.digest {
        weigh_listed_digest(&mut download, listed, fetch)?;
    }
    chart.add_provenance(&mut download, &url);
    Ok(download)
}

pub(super) fn versions(
    downloader: &Downloader,
    request: &ChartRequest,
    local: &dyn LocalFiles,
) -> Result<Vec<String>> {
    let chart = RepositoryChart::new(downloader, request, local)?;
    let releases = chart.releases(FetchMode::Cached)?.into_iter();
    Ok(releases.map(|release| release.version).collect())
}

/// One chart of one repository.
struct RepositoryChart<'a> {
    downloader: &'a Downloader,
    request: &'a ChartRequest,
    local: &'a dyn LocalFiles,
    index_url: String,
}

impl<'a> RepositoryChart<'a> {
    fn new(
        downloader: &'a Downloader,
        request: &'a ChartRequest,
        local: &'a dyn LocalFiles,
    ) -> Result<RepositoryChart<'a>> {
        Ok(RepositoryChart {
            downloader,
            request,
            local,
            index_url: urls::resolve(request.source.address(), "index.yaml")?,
        })
    }

    fn releases(&self, fetch_mode: FetchMode) -> Result<Vec<Release>> {
        let index = self.index(fetch_mode)?;
        let limits = self.downloader.transport.limits();
        let lookup = repo_index::find(&index, self.request.chart_name(), limits)
            .map_err(|error| error.about(redact(&self.index_url)))?;
        match lookup {
            IndexLookup::Releases(releases) => Ok(releases),
            IndexLookup::OtherCharts(others) => Err(no_such_chart(self.request, &others)),
        }
    }

    /// A server's index is read once in a run.
    fn index(&self, fetch_mode: FetchMode) -> Result<Arc<Vec<u8>>> {
        let transport = &self.downloader.transport;
        let file = FileRequest::new(&self.index_url, self.local);
        let read = || transport.get_index(file, fetch_mode).map(Arc::new);
        // A local path means another file in each package and each commit.
        if self.request.source.is_local() {
            return read();
        }
        self.downloader.indexes.get(self.index_url.clone(), read)
    }

    fn url_of(&self, release: &Release) -> Result<String> {
        let Some(listed) = &release.url else {
            let chart = describe(self.request);
            return Err(Error::invalid(
                format!("{chart} has no URL for version {}", release.version),
                "choose another `version`",
            ));
        };
        let url = urls::resolve(self.request.source.address(), listed)?;
        // A mirror's index may name the mirror, which must not reach the lock.
        let mirrors = &self.downloader.transport.settings().mirrors;
        if mirrors.redirect(&url).is_none()
            && let Some(original) = mirrors.undo(&url, &self.index_url)
        {
            return Ok(original);
        }
        Ok(url)
    }

    /// Gets a file on behalf of the repository, with the credentials that go with it.
    fn get(&self, url: &str, accept: Option<&str>) -> Result<Vec<u8>> {
        self.downloader.transport.get(FileRequest {
            address: url,
            source_address: &self.index_url,
            accept,
            wanted: None,
            local: self.local,
        })
    }

    fn download_archive(&self, url: &str, version: &str) -> Result<Download> {
        let bytes = self.get(url, Some(ARCHIVE_TYPES))?;
        let pin = Pin {
            version: Some(version.to_owned()),
            // Servers put signatures in the query, and a locked URL is never asked with its own.
            url: redact(without_query(url)),
            digest: Some(Digest::of(&bytes)),
            commit: None,
        };
        Ok(Download::new(pin, bytes))
    }

    /// Skips the index, if the locked URL lies under the repository and serves that chart and
    /// version. Any failure only means that the index has to be read after all.
    fn download_from_locked_url(&self, pin: &Pin) -> Option<Download> {
        let url = urls::below_repository(self.request.source.address(), &pin.url)?;
        let version = pin.version.as_deref()?;
        let name = self.request.chart_name();
        let Some(mut download) = self.download_if_release(&url, version) else {
            info!("the locked URL does not serve {name} {version}, so the index is needed");
            return None;
        };
        info!(
            "skipping the index: the locked URL {} serves {name} {version}",
            for_log(&url)
        );
        download.vouched_by = VouchedBy::Pin;
        self.add_provenance(&mut download, &url);
        Some(download)
    }

    /// The archive at `url`, if its Chart.yaml has this chart's name and `version`.
    fn download_if_release(&self, url: &str, version: &str) -> Option<Download> {
        let limits = self.downloader.transport.limits();
        let mut download = self.download_archive(url, version).ok()?;
        let chart = archive::unpack_chart(&download.bytes, limits).ok()?;
        if !is_release(&chart.identity(limits), self.request.chart_name(), version) {
            return None;
        }
        download.chart = Some(chart);
        Some(download)
    }

    /// Adds the provenance file beside `url`, if one is needed and no registry has supplied it.
    fn add_provenance(&self, download: &mut Download, url: &str) {
        if self.request.keyring.is_none() || download.provenance.is_some() {
            return;
        }
        let archive_url = without_query(url);
        let query = &url[archive_url.len()..];
        let mut file = self.get(&format!("{archive_url}.prov{query}"), None);
        if file.is_err() && !query.is_empty() {
            // Helm appends `.prov` after any query, where few servers would look for it.
            file = self.get(&format!("{url}.prov"), None);
        }
        let archive_name = percent_decode_str(path::name(archive_url)).decode_utf8_lossy();
        download.provenance = Some(Provenance {
            archive_name: archive_name.into_owned(),
            file,
        });
    }
}

/// The locked release, or else the newest that the manifest allows.
fn choose_release<'a>(releases: &'a [Release], fetch: FetchRequest<'_>) -> Result<&'a Release> {
    let versions: Vec<&str> = releases
        .iter()
        .map(|release| release.version.as_str())
        .collect();
    let requested = fetch.version();
    let chosen = match fetch.locked {
        Some(_) => requested,
        None => version::pick(versions.iter().copied(), requested.unwrap_or_default()),
    };
    releases
        .iter()
        .find(|release| Some(release.version.as_str()) == chosen)
        .ok_or_else(|| no_such_version(&describe(fetch.chart), requested, &versions))
}

/// Follows an index that points into a registry. The release keeps the index's `version`.
fn download_from_registry(
    downloader: &Downloader,
    request: &ChartRequest,
    reference: &str,
    version: &str,
) -> Result<Download> {
    let mut download = oci::download_reference(downloader, request, Some(version), reference)?;
    download.pin.version = Some(version.to_owned());
    Ok(download)
}

/// Publishers do rebuild an index with wrong digests, so the manifest's and the lock's outrank it.
fn weigh_listed_digest(
    download: &mut Download,
    listed: Digest,
    fetch: FetchRequest<'_>,
) -> Result<()> {
    // For a chart in a registry, an index may list the manifest's digest or the archive's.
    if download.pin.digest == Some(listed) || Digest::of(&download.bytes) == listed {
        return Ok(());
    }
    download.vouched_by = VouchedBy::Pin;
    let served = download.pin.id();
    let is_served = |pin: &Pin| pin.id() == served;
    let is_leaders = fetch.chart.leaders_pin.as_ref().is_some_and(is_served);
    if fetch.chart.digest.is_some() || is_leaders {
        return Ok(());
    }
    if fetch.locked.is_some_and(is_served) {
        download.wrong_index_digest = Some(listed);
        return Ok(());
    }
    let url = &download.pin.url;
    let error = Error::invalid(
        format!("{url} has the digest {served}, but the index says {listed}"),
        format!("{DISTRUST_HINT}, give the chart `digest: {served}`"),
    );
    Err(match download.pin.digest {
        Some(served) => error.with_kind(ErrorKind::WrongIndexDigest { served }),
        None => error,
    })
}

fn is_release(identity: &ChartMetadata, name: &str, version: &str) -> bool {
    let Some(own_version) = &identity.version else {
        return false;
    };
    let own_name = identity.name.as_deref().map(path::name);
    own_name == Some(path::name(name)) && version::is_same_release(own_version, version)
}

fn describe(request: &ChartRequest) -> String {
    format!("`{}` in {}", request.chart_name(), request.source.shown())
}

fn no_such_chart(request: &ChartRequest, others: &[String]) -> Error {
    let name = request.chart_name();
    let suggestion = match wording::nearest(name, others.iter().map(String::as_str)) {
        Some(other) => format!("did you mean `{other}`? "),
        None => String::new(),
    };
    Error::unavailable(
        format!("{} has no chart `{name}`", request.source.shown()),
        format!("{suggestion}Check `name` and `repo`"),
    )
}
