//! Finds the release of each download that is vendored now.
//!
//! Chart.yaml gives the first guess, but can mislead. So [`candidates`] names several releases,
//! [`ranking`] puts the likely ones first, [`measure`] compares each with the vendored files, and
//! [`search`] keeps the closest.

mod candidates;
mod download;
mod measure;
mod ranking;
mod search;

use self::download::RecipeDownload;
use self::search::ReleaseSearch;
use super::recipe::simulate::{DownloadContents, Mount};
use super::recipe::tags::{self, UrlTemplate};
use super::recipe::{Fetch, Recipe};
use super::working_tree::WorkingTree;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::version;
use crate::model::source::{ChartRequest, Versioning};

/// What stands for the version in an address.
const VERSION_PLACEHOLDER: &str = "{version}";

/// One release of a download.
pub(super) struct Pinned {
    pub(super) request: ChartRequest,
    pub(super) contents: DownloadContents,
    /// The lines by which the vendored files differ from it.
    distance: usize,
}

/// What a recipe asks for, as far as that is known without running it.
struct RecipeRequest {
    /// The source, at no version.
    unversioned: ChartRequest,
    /// A version, range, tag, branch or commit.
    revision: Option<String>,
}

/// The release of the recipe's download number `index` that is closest to what is vendored.
pub(super) fn closest(
    working_tree: WorkingTree<'_>,
    recipe: &Recipe,
    predicted_mounts: &[Mount],
    index: usize,
) -> Result<Pinned> {
    let download = RecipeDownload::new(working_tree, recipe, predicted_mounts, index);
    let asked = RecipeRequest::of(download.fetch())?;
    let mut search = ReleaseSearch::new(&download);
    candidates::try_all(&mut search, &asked);
    let mut pinned = search.finish(asked.unversioned.source.address())?;
    move_prefix_into_address(&mut pinned.request);
    Ok(pinned)
}

impl RecipeRequest {
    fn of(fetch: &Fetch) -> Result<RecipeRequest> {
        let UrlTemplate {
            address,
            version: version_in_address,
        } = match fetch.source.versioning() {
            Versioning::InAddress => tags::template(fetch.source.address()),
            Versioning::Index | Versioning::RegistryTags | Versioning::GitRefs => UrlTemplate {
                address: fetch.source.address().to_owned(),
                version: None,
            },
        };
        let is_unknown = is_looked_up(&address)
            || is_looked_up(&fetch.name)
            || address.starts_with(VERSION_PLACEHOLDER);
        if is_unknown {
            return Err(Error::invalid(
                "the source is worked out only when the recipe runs",
                hint!(
                    "write the manifest with {}, or by hand",
                    Run::Add.arg("SOURCE")
                ),
            ));
        }
        let revision = fetch
            .revision
            .clone()
            .filter(|revision| !is_looked_up(revision));
        Ok(RecipeRequest {
            unversioned: ChartRequest::new(&fetch.name, fetch.source.with_address(&address), None),
            revision: version_in_address.or(revision),
        })
    }
}

/// Whether part of `text` is looked up only when the recipe runs.
fn is_looked_up(text: &str) -> bool {
    tags::lookup_in(text).is_some()
}

/// Moves what leads a tag, such as `v` or `chart-`, into the address, so that `version` is a plain
/// version.
fn move_prefix_into_address(request: &mut ChartRequest) {
    let address = request.source.address();
    if !address.contains(VERSION_PLACEHOLDER) {
        return;
    }
    let Some(tag) = request.version.as_deref() else {
        return;
    };
    let Some((_, version)) = version::split_prefix(tag) else {
        return;
    };
    let bare = version.trim_start_matches('v');
    let prefix = &tag[..tag.len() - bare.len()];
    let address = address.replace(
        VERSION_PLACEHOLDER,
        &format!("{prefix}{VERSION_PLACEHOLDER}"),
    );
    request.source = request.source.with_address(&address);
    request.version = Some(bare.to_owned());
}
