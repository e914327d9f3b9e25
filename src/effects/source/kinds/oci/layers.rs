//! Finds a chart's archive and provenance file among the layers of an OCI manifest.

use std::collections::BTreeSet;

use super::manifest::{Descriptor, OciManifest, not_a_chart};
use super::registry::Registry;
use crate::base::digest::Digest;
use crate::base::error::Result;

const CONFIG_TYPE: &str = "application/vnd.cncf.helm.config.v1+json";
/// The present media type, then the legacy one.
const ARCHIVE_TYPES: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];
const PROVENANCE_TYPE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

/// Each manifest of an image index costs a request.
const MAX_MANIFESTS_IN_INDEX: usize = 64;

pub(super) struct ChartLayers<'a> {
    registry: &'a Registry<'a>,
    layers: Vec<Descriptor>,
}

impl<'a> ChartLayers<'a> {
    /// The layers of a chart's manifest, or of the one chart in an image index.
    pub(super) fn find(registry: &'a Registry<'a>, manifest: &[u8]) -> Result<ChartLayers<'a>> {
        let mut manifest = OciManifest::parse(manifest)?;
        if let Some(listed) = &manifest.manifests {
            manifest = only_chart_among(registry, listed)?;
        }
        let config_type = manifest.config_type();
        if config_type != CONFIG_TYPE {
            return Err(not_a_chart(format!(
                "this is not a Helm chart: its config has the type `{config_type}`"
            )));
        }
        Ok(ChartLayers {
            registry,
            layers: manifest.layers.unwrap_or_default(),
        })
    }

    /// `url` is for the error.
    pub(super) fn download_archive(&self, url: &str) -> Result<Vec<u8>> {
        let archives = self.of_types(&ARCHIVE_TYPES);
        let [archive] = archives.as_slice() else {
            let count = archives.len();
            return Err(not_a_chart(format!(
                "{url} has {count} chart layers, not one"
            )));
        };
        self.registry.blob(archive.digest()?)
    }

    pub(super) fn download_provenance(&self) -> Result<Vec<u8>> {
        match self.of_types(&[PROVENANCE_TYPE]).first() {
            Some(layer) => self.registry.blob(layer.digest()?),
            None => Err(not_a_chart("it has no provenance layer")),
        }
    }

    fn of_types(&self, media_types: &[&str]) -> Vec<&Descriptor> {
        self.layers
            .iter()
            .filter(|layer| media_types.contains(&layer.media_type.as_str()))
            .collect()
    }
}

/// The one chart among the manifests that an image index lists.
fn only_chart_among(registry: &Registry<'_>, listed: &[Descriptor]) -> Result<OciManifest> {
    if listed.len() > MAX_MANIFESTS_IN_INDEX {
        return Err(not_a_chart(format!(
            "the image index has more than {MAX_MANIFESTS_IN_INDEX} members"
        )));
    }
    let digests: BTreeSet<Digest> = listed
        .iter()
        .map(Descriptor::digest)
        .collect::<Result<_>>()?;
    let mut charts = Vec::new();
    for digest in digests {
        let Some(bytes) = registry.manifest(&digest.to_string())? else {
            return Err(not_a_chart(format!(
                "the image index lists {digest}, which is missing"
            )));
        };
        let manifest = OciManifest::parse(&bytes)?;
        if manifest.config_type() == CONFIG_TYPE {
            charts.push(manifest);
        }
    }
    if charts.len() != 1 {
        let message = format!("the image index holds {} charts, not one", charts.len());
        let hint = "set `digest` to that of the chart's own manifest, and leave `version` out";
        return Err(not_a_chart(message).with_hint(hint));
    }
    Ok(charts.remove(0))
}
