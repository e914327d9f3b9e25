//! The three things that a pull needs of a registry: manifests, blobs and tags.

use std::sync::Arc;

use super::folder::RegistryFolder;
use super::manifest::parse_digest;
use super::server::{RegistryMemory, RegistryServer};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::effects::source::transport::Transport;

/// One repository of a registry. What it serves is verified against its digest.
pub(super) enum Registry<'a> {
    Server(RegistryServer<'a>),
    /// A mirror on disk.
    Folder(RegistryFolder<'a>),
}

impl<'a> Registry<'a> {
    pub(super) fn open(
        transport: &'a Transport,
        memory: &'a RegistryMemory,
        repository: &str,
    ) -> Result<Registry<'a>> {
        if let Some(root) = transport.apply_disk_mirror(repository) {
            let folder = RegistryFolder::new(root, transport.limits());
            return Ok(Registry::Folder(folder));
        }
        transport.require_network(repository)?;
        let address = transport.apply_mirror(repository);
        RegistryServer::new(transport, memory, &address).map(Registry::Server)
    }

    /// The manifest for a tag or a digest. `None` if there is none.
    pub(super) fn manifest(&self, reference: &str) -> Result<Option<Vec<u8>>> {
        if parse_digest(reference).is_none() && !is_valid_tag(reference) {
            return Err(Error::invalid(
                format!("`{reference}` is not a valid tag"),
                "correct `version`",
            ));
        }
        match self {
            Registry::Server(server) => server.manifest(reference),
            Registry::Folder(folder) => folder.manifest(reference),
        }
    }

    pub(super) fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        match self {
            Registry::Server(server) => server.blob(digest),
            Registry::Folder(folder) => folder.blob(digest),
        }
    }

    pub(super) fn tags(&self) -> Result<Arc<Vec<String>>> {
        match self {
            Registry::Server(server) => server.tags(),
            Registry::Folder(folder) => folder.tags().map(Arc::new),
        }
    }
}

fn is_valid_tag(tag: &str) -> bool {
    !tag.starts_with(['.', '-'])
        && tag
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
