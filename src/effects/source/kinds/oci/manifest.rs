//! OCI manifests as JSON, and the digests by which they name content.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};

/// An image manifest, or an image index.
#[derive(Deserialize)]
#[serde(expecting = "struct Manifest")]
pub(super) struct OciManifest {
    pub(super) config: Option<Descriptor>,
    pub(super) layers: Option<Vec<Descriptor>>,
    /// Only an image index has these.
    pub(super) manifests: Option<Vec<Descriptor>>,
}

impl OciManifest {
    pub(super) fn parse(bytes: &[u8]) -> Result<OciManifest> {
        serde_json::from_slice(bytes)
            .map_err(|error| not_a_chart(format!("the answer is not an OCI manifest: {error}")))
    }

    /// The media type of its config, which says what it is a manifest of.
    pub(super) fn config_type(&self) -> &str {
        self.config.as_ref().map_or("", |config| &config.media_type)
    }
}

/// A pointer to a blob or to another manifest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    #[serde(default)]
    pub(super) media_type: String,
    digest: String,
    annotations: Option<BTreeMap<String, String>>,
}

impl Descriptor {
    pub(super) fn digest(&self) -> Result<Digest> {
        parse_digest(&self.digest).ok_or_else(|| {
            not_a_chart(format!(
                "its manifest has the digest `{}`, and only SHA-256 is supported",
                self.digest
            ))
        })
    }

    pub(super) fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(name).map(String::as_str)
    }
}

/// Reads a digest as OCI spells it, where `sha256:` may not be left out.
pub(super) fn parse_digest(text: &str) -> Option<Digest> {
    if !text.starts_with("sha256:") {
        return None;
    }
    Digest::parse(text)
}

pub(super) fn verify_digest(bytes: &[u8], expected: Digest) -> Result<()> {
    let actual = Digest::of(bytes);
    if actual == expected {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the registry sent {actual} in place of {expected}"),
        "try again; if it keeps failing, the registry or a proxy is altering downloads",
    ))
}

pub(super) fn not_a_chart(message: impl Into<String>) -> Error {
    Error::invalid(
        message,
        "check that `repo` and `name` lead to a Helm chart, as pushed by `helm push`",
    )
}
