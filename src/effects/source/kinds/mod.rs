//! Sends each request to the module for its kind of source.
//!
//! This is the only file in `effects` that matches on [`Source`], and no match has a wildcard arm.
//! A new kind adds a module here, and the compiler points to each arm that it needs.

pub(super) mod git;
mod oci;
mod plain_url;
mod repo;

use super::download::Download;
use super::transport::Transport;
use super::{Extent, FetchRequest, Fetched, LocalFiles, unpack};
use crate::base::error::Result;
use crate::model::source::{ChartRequest, Source};

/// The transport, and what each kind of source has learnt during this run.
pub(super) struct Downloader {
    transport: Transport,
    indexes: repo::Indexes,
    registries: oci::RegistryMemory,
    git_refs: git::RefsByUrl,
    git_access: git::AccessByRoot,
}

impl Downloader {
    pub(super) fn new(transport: Transport) -> Downloader {
        Downloader {
            transport,
            indexes: repo::Indexes::default(),
            registries: oci::RegistryMemory::default(),
            git_refs: git::RefsByUrl::default(),
            git_access: git::AccessByRoot::default(),
        }
    }

    pub(super) fn transport(&self) -> &Transport {
        &self.transport
    }

    /// Asks the source itself for a release.
    pub(super) fn download(&self, fetch: FetchRequest<'_>) -> Result<Download> {
        match fetch.chart.source {
            Source::Repository(_) => repo::download(self, fetch),
            Source::Registry(_) => oci::download(self, fetch),
            Source::Git(_) => git::download(self, fetch),
            Source::Archive(_) | Source::File(_) => plain_url::download(self, fetch),
        }
    }

    /// Turns a download, new or cached, into the requested files.
    pub(super) fn unpack(
        &self,
        fetch: FetchRequest<'_>,
        download: &mut Download,
    ) -> Result<Fetched> {
        let limits = self.transport.limits();
        match fetch.chart.source {
            Source::Repository(_) | Source::Registry(_) => {
                unpack::packaged_chart(download, fetch.path, limits)
            }
            Source::Git(_) | Source::Archive(_) => {
                let folder = fetch.path.filter(|_| fetch.extent == Extent::Folder);
                unpack::source_archive(download, folder, limits)
            }
            Source::File(_) => Ok(unpack::single_file(download)),
        }
    }

    /// The versions that the source offers. `None` if it has no way to list them.
    pub(super) fn versions(
        &self,
        request: &ChartRequest,
        local: &dyn LocalFiles,
    ) -> Result<Option<Vec<String>>> {
        match request.source {
            Source::Repository(_) => repo::versions(self, request, local).map(Some),
            Source::Registry(_) => oci::versions(self, request).map(Some),
            Source::Git(_) => git::versions(self, request, local),
            Source::Archive(_) | Source::File(_) => plain_url::versions(self, request, local),
        }
    }
}

/// What tells one download from another, besides the address and the version. It is a part of the
/// cache's keys.
pub(super) fn cache_key_detail(fetch: FetchRequest<'_>) -> String {
    match fetch.chart.source {
        Source::Repository(_) | Source::Registry(_) => fetch.chart.chart_name().to_owned(),
        Source::Git(_) => git::cache_key_detail(fetch),
        Source::Archive(_) | Source::File(_) => String::new(),
    }
}
