//! Charts in OCI registries: from a version to a tag, a manifest, and its chart layer.

mod registry;
mod token;

use serde::Deserialize;

use self::registry::Registry;
pub(super) use self::registry::Sessions;
use super::{Download, FetchRequest, Sources, digest_differs, no_such_version};
use crate::base::address::redact;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::path;
use crate::base::version::{self, Version};
use crate::model::chart::{archive, reference};
use crate::model::source::Pin;

const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
/// The present media type, then the legacy one.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];
const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

/// An image manifest, or an image index.
#[derive(Deserialize)]
struct Manifest {
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    #[serde(default)]
    media_type: String,
    digest: String,
    annotations: Option<std::collections::BTreeMap<String, String>>,
}

impl Descriptor {
    fn digest(&self) -> Result<Digest> {
        let digest = Digest::parse(&self.digest).filter(|_| self.digest.starts_with("sha256:"));
        digest.ok_or_else(|| {
            not_a_chart(format!(
                "its manifest has the digest `{}`, and only SHA-256 is supported",
                self.digest
            ))
        })
    }
}

fn not_a_chart(why: impl Into<String>) -> Error {
    Error::invalid(
        why,
        "check that `repo` and `name` lead to a Helm chart, as pushed by `helm push`",
    )
}

fn parse_manifest(bytes: &[u8]) -> Result<Manifest> {
    serde_json::from_slice(bytes)
        .map_err(|error| not_a_chart(format!("the answer is no OCI manifest: {error}")))
}

/// A tag cannot hold `+`, so Helm writes `_` for it.
fn tags_as_versions(registry: &Registry<'_>) -> Result<Vec<String>> {
    Ok(registry
        .tags()?
        .iter()
        .map(|tag| tag.replace('_', "+"))
        .collect())
}

/// Helm's ranges see only strict SemVer tags.
fn is_strict(tag: &str) -> bool {
    version::is_exact(tag) && !tag.starts_with('v')
}

/// The versions to upgrade among: the strict ones, unless `current` shows that this chart has others.
pub(super) fn versions(
    sources: &Sources,
    repository: &str,
    current: Option<&str>,
) -> Result<Vec<String>> {
    let mut tags = tags_as_versions(&Registry::new(sources, repository)?)?;
    if tags.iter().any(|tag| is_strict(tag))
        && current.is_none_or(|current| is_strict(current) || Version::parse(current).is_none())
    {
        tags.retain(|tag| is_strict(tag));
    }
    Ok(tags)
}

fn choose(registry: &Registry<'_>, subject: &str, requested: Option<&str>) -> Result<String> {
    let tags = tags_as_versions(registry)?;
    let among = |test: fn(&str) -> bool| {
        version::pick(
            tags.iter().map(String::as_str).filter(|tag| test(tag)),
            requested.unwrap_or_default(),
        )
    };
    // Where Helm would find nothing, a `v` tag is better than a failure.
    let picked = among(is_strict)
        .or_else(|| among(version::is_exact))
        .map(str::to_owned);
    picked.ok_or_else(|| {
        no_such_version(
            subject,
            requested,
            &tags.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    })
}

pub(super) fn download(
    sources: &Sources,
    wanted: FetchRequest<'_>,
    reference: &str,
) -> Result<Download> {
    let (repository, written_tag, written_digest) = reference::split_oci(reference);
    let (registry, subject, request) = (
        Registry::new(sources, repository)?,
        redact(repository),
        wanted.request,
    );
    let required = written_digest.or(request.digest);
    let is_tag = |requested: &&str| {
        Version::parse(requested).is_some() || version::Range::parse(requested).is_none()
    };
    let version = match written_tag.or(wanted.version().filter(is_tag)) {
        // A chart pinned by its digest alone has the version of its Chart.yaml, which need be no tag.
        _ if required.is_some()
            && written_tag.is_none()
            && request.version.as_deref().filter(is_tag).is_none() =>
        {
            None
        }
        Some(tag) => Some(tag.to_owned()),
        None => Some(choose(&registry, &subject, wanted.version())?),
    };
    let tag = version.as_ref().map(|version| version.replace('+', "_"));
    let by_tag = tag
        .as_deref()
        .map(|tag| registry.manifest(tag))
        .transpose()?
        .flatten();
    if let Some((served, required)) = by_tag
        .as_deref()
        .map(Digest::of)
        .zip(required)
        .filter(|(served, required)| served != required)
    {
        return Err(digest_differs(
            &format!("{subject}:{}", tag.unwrap_or_default()),
            &served.to_string(),
            required,
        ));
    }
    let missing = || match required.filter(|_| version.is_none()) {
        Some(digest) => Error::unavailable(
            format!("{subject} has no manifest {digest}"),
            "check `digest`: it is the manifest's, as `helm push` prints it",
        ),
        None => no_such_version(
            &subject,
            version.as_deref(),
            &tags_as_versions(&registry)
                .unwrap_or_default()
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        ),
    };
    // Only the manifest's own digest can stand in for a deleted tag. The lock's could name any push.
    let bytes = match (by_tag, required) {
        (Some(bytes), _) => bytes,
        (None, Some(digest)) => registry
            .manifest(&digest.to_string())?
            .ok_or_else(missing)?,
        (None, None) => return Err(missing()),
    };
    let url = tag.map_or(subject.clone(), |tag| format!("{subject}:{tag}"));
    let layers = chart_layers(&registry, &bytes).map_err(|error| error.about(&url))?;
    let of_type = |types: &[&str]| {
        layers
            .iter()
            .filter(|layer| types.contains(&layer.media_type.as_str()))
            .collect::<Vec<_>>()
    };
    let [layer] = of_type(&CHART_LAYERS)[..] else {
        return Err(not_a_chart(format!(
            "{url} has {} chart layers, not one",
            of_type(&CHART_LAYERS).len()
        )));
    };

    let mut download = Download::new(
        Pin {
            version: version.clone(),
            url,
            digest: Some(Digest::of(&bytes)),
            commit: None,
        },
        registry.blob(layer.digest()?)?,
    );
    let limits = &sources.settings.limits;
    let chart = archive::unpack_chart(&download.bytes, limits)
        .map_err(|error| error.about(&download.pin.url))?;
    let own = archive::identity(chart.0["Chart.yaml"].bytes(), limits).version;
    download.chart = Some(chart);
    // The tag's version counts, or a signed old release could be tagged as a new one.
    let signed_as = version
        .as_ref()
        .map(|tag| tag.replace('_', "+"))
        .filter(|tag| Version::parse(tag).is_some())
        .or(own.clone());
    download.pin.version = version.or(own).or_else(|| Some("0.0.0".into()));
    if request.keyring.is_some() {
        let signed = of_type(&[PROVENANCE])
            .first()
            .ok_or_else(|| not_a_chart("it has no provenance layer"))
            .and_then(|layer| registry.blob(layer.digest()?));
        download.provenance = Some((
            format!(
                "{}-{}.tgz",
                path::name(repository),
                signed_as.unwrap_or_default()
            ),
            signed,
        ));
    }
    Ok(download)
}

/// The layers of a chart's manifest, or of the one chart in an image index.
fn chart_layers(registry: &Registry<'_>, bytes: &[u8]) -> Result<Vec<Descriptor>> {
    let is_chart = |manifest: &Manifest| {
        manifest
            .config
            .as_ref()
            .is_some_and(|config| config.media_type == CONFIG)
    };
    let manifest = parse_manifest(bytes)?;
    let Some(members) = &manifest.manifests else {
        let kind = manifest
            .config
            .as_ref()
            .map_or("", |config| &config.media_type);
        return if is_chart(&manifest) {
            Ok(manifest.layers.unwrap_or_default())
        } else {
            Err(not_a_chart(format!(
                "this is no Helm chart: its config has the type `{kind}`"
            )))
        };
    };
    if members.len() > 64 {
        return Err(not_a_chart("the image index has more than 64 members"));
    }
    let mut charts = Vec::new();
    for digest in members
        .iter()
        .map(Descriptor::digest)
        .collect::<Result<std::collections::BTreeSet<_>>>()?
    {
        let bytes = registry.manifest(&digest.to_string())?.ok_or_else(|| {
            not_a_chart(format!("the image index lists {digest}, which is missing"))
        })?;
        charts.extend(Some(parse_manifest(&bytes)?).filter(is_chart));
    }
    match charts.len() {
        1 => Ok(charts.remove(0).layers.unwrap_or_default()),
        count => Err(
            not_a_chart(format!("the image index holds {count} charts, not one")).with_hint(
                "set `digest` to that of the chart's own manifest, and leave `version` out",
            ),
        ),
    }
}
