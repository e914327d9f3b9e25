//! Fetches a release that no lock pins yet.

use super::{Upstream, assemble};
use crate::base::error::{Error, Result};
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{FetchRequest, Fetched};
use crate::engine::context::Context;
use crate::model::chart::newest;
use crate::model::manifest::Chart;
use crate::model::source::ChartRequest;

/// Fetches what no lock can stand in for, and what therefore has to be within reach.
pub(crate) fn require_release(cx: &Context, fetch: FetchRequest<'_>) -> Result<Fetched> {
    cx.sources.fetch(fetch)?.ok_or_else(|| not_cached(fetch))
}

fn not_cached(fetch: FetchRequest<'_>) -> Error {
    let message = format!(
        "that release of {} is not in the cache",
        fetch.chart.source.shown()
    );
    Error::unavailable(message, "run the command without `--offline`")
}

/// The upstream of `chart` at another release.
pub(crate) fn fetch_release(
    cx: &Context,
    chart: &Chart,
    fetch: FetchRequest<'_>,
) -> Result<Upstream> {
    let mut upstream =
        assemble::upstream(cx, chart, fetch, None)?.ok_or_else(|| not_cached(fetch))?;
    // The entry is for a manifest that asks for this release.
    upstream.locked.git_ref.clone_from(&fetch.chart.git_ref);
    upstream.locked.stands_in_for = None;
    Ok(upstream)
}

/// The request of `chart`, narrowed to the newest release within its `track`. A first choice has
/// to keep to `track` too, or the next upgrade would have nowhere to go.
pub(crate) fn within_track(
    cx: &Context,
    snapshot: &Snapshot,
    chart: &Chart,
) -> Result<ChartRequest> {
    let request = &chart.request;
    let Some(track) = &chart.track else {
        return Ok(request.clone());
    };
    if request.is_exact() {
        return Ok(request.clone());
    }
    let Some(available) = cx.sources.versions(request, snapshot)? else {
        return Ok(request.clone());
    };
    let Some(version) = newest::newest(chart, None, &available).allowed else {
        let message = format!(
            "no release of `{}` matches `track: {}`",
            request.name, track.text
        );
        return Err(Error::unavailable(message, "correct `track` or `version`"));
    };
    Ok(ChartRequest {
        digest: request.digest,
        ..request.at_version(&version)
    })
}
