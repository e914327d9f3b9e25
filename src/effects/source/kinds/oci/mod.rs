//! Charts in OCI registries: from a version to a tag, a manifest, and its chart layer.

mod challenge;
mod folder;
mod layers;
mod manifest;
mod registry;
mod server;
mod token;

use self::layers::ChartLayers;
use self::registry::Registry;
pub(super) use self::server::RegistryMemory;
use super::Downloader;
use crate::base::address::redact;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::path;
use crate::base::version::{self, Version};
use crate::effects::source::FetchRequest;
use crate::effects::source::download::{Download, digest_differs, no_such_version};
use crate::effects::source::provenance::Provenance;
use crate::model::chart::{archive, reference};
use crate::model::source::{ChartRequest, Pin, is_registry_tag};

/// The version of a chart that has neither a tag nor a version in its Chart.yaml.
const UNKNOWN_VERSION: &str = "0.0.0";

pub(super) fn download(downloader: &Downloader, fetch: FetchRequest<'_>) -> Result<Download> {
    download_reference(
        downloader,
        fetch.chart,
        fetch.version(),
        &repository_of(fetch.chart),
    )
}

/// Downloads `oci://host/path[:tag][@digest]`. Its own tag outranks `asked_version`, and its own
/// digest that of `request`.
pub(super) fn download_reference(
    downloader: &Downloader,
    request: &ChartRequest,
    asked_version: Option<&str>,
    reference: &str,
) -> Result<Download> {
    let written = reference::split_oci(reference);
    let chart = RegistryChart::open(downloader, written.repository)?;
    let digest = written.digest.or(request.digest);
    let version = match written.tag {
        Some(tag) => Some(tag.to_owned()),
        None => chart.choose_version(request, asked_version, digest)?,
    };
    let url = chart.url_of(version.as_deref());
    let manifest = chart.find_manifest(version.as_deref(), digest)?;
    let layers =
        ChartLayers::find(&chart.registry, &manifest).map_err(|error| error.about(&url))?;
    let bytes = layers.download_archive(&url)?;

    let limits = downloader.transport.limits();
    let unpacked = archive::unpack_chart(&bytes, limits).map_err(|error| error.about(&url))?;
    let own_version = unpacked.identity(limits).version;
    let mut provenance = None;
    if request.keyring.is_some() {
        provenance = Some(Provenance {
            archive_name: signed_name(
                written.repository,
                version.as_deref(),
                own_version.as_deref(),
            ),
            file: layers.download_provenance(),
        });
    }
    let version = version.or(own_version);
    let pin = Pin {
        version: Some(version.unwrap_or_else(|| UNKNOWN_VERSION.to_owned())),
        url,
        digest: Some(Digest::of(&manifest)),
        commit: None,
    };
    Ok(Download {
        provenance,
        chart: Some(unpacked),
        ..Download::new(pin, bytes)
    })
}

/// The versions to upgrade among: the strict ones, unless the request shows that this chart uses
/// others.
pub(super) fn versions(downloader: &Downloader, request: &ChartRequest) -> Result<Vec<String>> {
    let mut versions = RegistryChart::open(downloader, &repository_of(request))?.versions()?;
    let is_at_loose_version = request
        .version
        .as_deref()
        .is_some_and(|current| !is_strict(current) && Version::parse(current).is_some());
    if !is_at_loose_version && versions.iter().any(|version| is_strict(version)) {
        versions.retain(|version| is_strict(version));
    }
    Ok(versions)
}

/// The repository that holds the releases of one chart.
struct RegistryChart<'a> {
    registry: Registry<'a>,
    /// The repository's address, as it may be shown and stored.
    shown: String,
}

impl<'a> RegistryChart<'a> {
    fn open(downloader: &'a Downloader, repository: &str) -> Result<RegistryChart<'a>> {
        Ok(RegistryChart {
            registry: Registry::open(&downloader.transport, &downloader.registries, repository)?,
            shown: redact(repository),
        })
    }

    fn versions(&self) -> Result<Vec<String>> {
        let tags = self.registry.tags()?;
        Ok(tags.iter().map(|tag| version_of_tag(tag)).collect())
    }

    fn url_of(&self, version: Option<&str>) -> String {
        match version {
            Some(version) => format!("{}:{}", self.shown, tag_of_version(version)),
            None => self.shown.clone(),
        }
    }

    /// The version whose tag to pull. `None` if `digest` alone names the chart, which then has the
    /// version of its Chart.yaml. That need not be a tag.
    fn choose_version(
        &self,
        request: &ChartRequest,
        asked_version: Option<&str>,
        digest: Option<Digest>,
    ) -> Result<Option<String>> {
        let manifest_version = request.version.as_deref();
        if digest.is_some() && !manifest_version.is_some_and(is_registry_tag) {
            return Ok(None);
        }
        match asked_version {
            Some(tag) if is_registry_tag(tag) => Ok(Some(tag.to_owned())),
            range => self.newest_version_in(range).map(Some),
        }
    }

    fn newest_version_in(&self, range: Option<&str>) -> Result<String> {
        let versions = self.versions()?;
        // Where Helm would find nothing, a `v` tag is better than a failure.
        for is_candidate in [is_strict, version::is_exact] {
            let all = versions.iter().map(String::as_str);
            let candidates = all.filter(|version| is_candidate(version));
            if let Some(newest) = version::pick(candidates, range.unwrap_or_default()) {
                return Ok(newest.to_owned());
            }
        }
        Err(no_such_version(&self.shown, range, &versions))
    }

    /// The OCI manifest for `version`, which must have the digest `required` if there is one.
    fn find_manifest(&self, version: Option<&str>, required: Option<Digest>) -> Result<Vec<u8>> {
        if let Some(version) = version
            && let Some(manifest) = self.registry.manifest(&tag_of_version(version))?
        {
            let served = Digest::of(&manifest);
            if let Some(required) = required
                && served != required
            {
                let url = self.url_of(Some(version));
                return Err(digest_differs(&url, &served.to_string(), required));
            }
            return Ok(manifest);
        }
        // Only a required digest can stand in for a deleted tag. The lock's could name any push.
        if let Some(required) = required
            && let Some(manifest) = self.registry.manifest(&required.to_string())?
        {
            return Ok(manifest);
        }
        Err(self.no_such_manifest(version, required))
    }

    fn no_such_manifest(&self, version: Option<&str>, digest: Option<Digest>) -> Error {
        if version.is_none()
            && let Some(digest) = digest
        {
            return Error::unavailable(
                format!("{} has no manifest {digest}", self.shown),
                "check `digest`: it is the manifest's, as `helm push` prints it",
            );
        }
        // The versions are only for the hint, so a failure to list them is not reported.
        let available = self.versions().unwrap_or_default();
        no_such_version(&self.shown, version, &available)
    }
}

fn repository_of(request: &ChartRequest) -> String {
    format!("{}/{}", request.source.address(), request.chart_name())
}

/// A tag cannot hold `+`, so Helm writes `_` for it.
fn tag_of_version(version: &str) -> String {
    version.replace('+', "_")
}

fn version_of_tag(tag: &str) -> String {
    tag.replace('_', "+")
}

/// Whether `version` is strict SemVer. Helm's ranges see only such tags.
fn is_strict(version: &str) -> bool {
    version::is_exact(version) && !version.starts_with('v')
}

/// The name under which the provenance file must list the chart. The tag's version outranks the
/// one in Chart.yaml, or a signed old release could be tagged as a new one.
fn signed_name(repository: &str, tag: Option<&str>, own_version: Option<&str>) -> String {
    let tag_version = tag
        .map(version_of_tag)
        .filter(|version| Version::parse(version).is_some());
    let version = tag_version.as_deref().or(own_version).unwrap_or_default();
    format!("{}-{version}.tgz", path::name(repository))
}
