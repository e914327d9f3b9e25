//! Finds the release of each download that is vendored now.
//!
//! Chart.yaml gives the first guess, but can mislead. So [`candidates`] names several releases,
//! [`ranking`] and [`survey`] put the likely ones first, [`measure`] compares each with the
//! vendored files, and [`search`] keeps the closest.

mod candidates;
mod download;
mod measure;
pub(super) mod moving;
mod ranking;
mod search;
mod survey;

use self::download::RecipeDownload;
use self::search::ReleaseSearch;
use super::recipe::simulate::{DownloadContents, Mount};
use super::recipe::tags::{self, UrlTemplate};
use super::recipe::{Fetch, Recipe};
use super::working_tree::WorkingTree;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::version;
use crate::model::chart::archive::ChartMetadata;
use crate::model::source::{ChartRequest, Versioning};

/// What stands for the version in an address.
const VERSION_PLACEHOLDER: &str = "{version}";

/// One release of a download.
pub(super) struct Pinned {
    pub(super) request: ChartRequest,
    pub(super) contents: DownloadContents,
    /// How far the vendored files are from it, apart from the chart's name and version.
    distance: usize,
    /// Whether they have little in common with it.
    pub(super) is_unrelated: bool,
    /// What its Chart.yaml says, once the recipe's patches are applied.
    identity: ChartMetadata,
    /// Why it may not be the release that was vendored.
    pub(super) doubt: Option<Doubt>,
}

impl Pinned {
    pub(super) fn describe(&self, doubt: &Doubt) -> String {
        let taken = self
            .request
            .version
            .as_ref()
            .or(self.request.git_ref.as_ref());
        let taken = taken.map_or("what it serves now", String::as_str);
        match doubt {
            Doubt::UnknownVersion(version) => format!(
                "the copy says {version}, but {} has no such release; the closest is {taken}",
                self.request.source.shown()
            ),
            Doubt::Unreachable(error) => {
                format!("the closest release is {taken}, but one could not be compared: {error}")
            }
        }
    }
}

pub(super) enum Doubt {
    /// The vendored Chart.yaml has this version, and nothing shows that it is the user's own.
    UnknownVersion(String),
    /// A less likely release could not be compared.
    Unreachable(Error),
}

/// How far the search may go from a version that is given exactly.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Latitude {
    /// A recipe may have been changed without being run.
    AnyRelease,
    AsGiven,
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
    latitude: Latitude,
) -> Result<Pinned> {
    let download = RecipeDownload::new(working_tree, recipe, predicted_mounts, index);
    let asked = RecipeRequest::of(download.fetch())?;
    let mut search = ReleaseSearch::new(&download);
    candidates::try_all(&mut search, &asked, latitude);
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
                "the source is only known when the recipe runs",
                hint!(
                    "adopt the copy with {}",
                    Run::Add.arg("SOURCE").arg("--capture")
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
