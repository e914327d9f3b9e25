//! Archives and single files at a URL or a path, in which the version only fills `{version}`.

use super::{Downloader, git};
use crate::base::address::redact;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::effects::source::download::Download;
use crate::effects::source::transport::FileRequest;
use crate::effects::source::{FetchRequest, LocalFiles};
use crate::model::chart::git_host::GitHostUrl;
use crate::model::source::{ChartRequest, Pin};

pub(super) fn download(downloader: &Downloader, fetch: FetchRequest<'_>) -> Result<Download> {
    let address = fetch.chart.filled_address();
    let file = FileRequest {
        wanted: fetch.chart.digest,
        ..FileRequest::new(&address, fetch.local)
    };
    let bytes = downloader.transport.get(file)?;
    let pin = Pin {
        version: fetch.chart.version.clone(),
        url: redact(&address),
        digest: Some(Digest::of(&bytes)),
        commit: None,
    };
    Ok(Download::new(pin, bytes))
}

/// A URL lists no versions. But where it names a tag on a git host, the repository's tags do.
pub(super) fn versions(
    downloader: &Downloader,
    request: &ChartRequest,
    local: &dyn LocalFiles,
) -> Result<Option<Vec<String>>> {
    let Some(url) = GitHostUrl::of(request.source.address()) else {
        return Ok(None);
    };
    if !url.revision.contains("{version}") {
        return Ok(None);
    }
    let tags = git::tags(downloader, &url.repository, local)?;
    let versions = tags.iter().filter_map(|tag| url.version_in(tag));
    Ok(Some(versions.map(str::to_owned).collect()))
}
