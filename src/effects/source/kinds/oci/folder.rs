//! A registry's mirror on disk, in the OCI image layout.

use std::path::PathBuf;

use super::manifest::{OciManifest, parse_digest, verify_digest};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{Limit, Limits};
use crate::effects::source::transport::read_mirror_file;

/// The annotation by which `index.json` gives a manifest its tag.
const TAG_ANNOTATION: &str = "org.opencontainers.image.ref.name";

pub(super) struct RegistryFolder<'a> {
    root: PathBuf,
    limits: &'a Limits,
}

struct TaggedManifest {
    tag: String,
    digest: Digest,
}

impl<'a> RegistryFolder<'a> {
    pub(super) fn new(root: PathBuf, limits: &'a Limits) -> RegistryFolder<'a> {
        RegistryFolder { root, limits }
    }

    pub(super) fn manifest(&self, reference: &str) -> Result<Option<Vec<u8>>> {
        if let Some(digest) = parse_digest(reference) {
            return self.blob(digest).map(Some);
        }
        let manifests = self.tagged_manifests()?;
        match manifests.iter().find(|manifest| manifest.tag == reference) {
            Some(manifest) => self.blob(manifest.digest).map(Some),
            None => Ok(None),
        }
    }

    pub(super) fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        let file = self.root.join("blobs/sha256").join(digest.hex());
        let bytes = read_mirror_file(&file, Limit::Download, self.limits)?;
        verify_digest(&bytes, digest)?;
        Ok(bytes)
    }

    pub(super) fn tags(&self) -> Result<Vec<String>> {
        let manifests = self.tagged_manifests()?.into_iter();
        Ok(manifests.map(|manifest| manifest.tag).collect())
    }

    fn tagged_manifests(&self) -> Result<Vec<TaggedManifest>> {
        let bytes = read_mirror_file(&self.root.join("index.json"), Limit::Index, self.limits)?;
        let index = OciManifest::parse(&bytes)?;
        let mut tagged = Vec::new();
        for descriptor in index.manifests.unwrap_or_default() {
            if let Some(tag) = descriptor.annotation(TAG_ANNOTATION) {
                tagged.push(TaggedManifest {
                    tag: tag.to_owned(),
                    digest: descriptor.digest()?,
                });
            }
        }
        Ok(tagged)
    }
}
