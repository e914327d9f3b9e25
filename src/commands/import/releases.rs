//! Which releases a recipe would take, if it ran again.

use super::draft::ReleaseChoice;
use super::pin::moving;
use super::recipe::{Fetch, Recipe, tags};
use crate::base::digest;
use crate::base::version::{self, Version};
use crate::model::manifest::Track;
use crate::model::source::ChartRequest;

/// A lookup with one of these asks a server for the newest release.
const ASKING_WORDS: [&str; 8] = [
    "ls-remote",
    "curl ",
    "wget ",
    "helm ",
    "gh ",
    "crane ",
    "skopeo ",
    "oras ",
];

/// `pinned` is what `fetch`, which is one of the recipe's, gives today.
pub(super) fn choice(recipe: &Recipe, fetch: &Fetch, pinned: &ChartRequest) -> ReleaseChoice {
    let source = &fetch.source;
    let revision = fetch.revision.as_deref();
    if let Some(lookup) = tags::lookup_in(revision.unwrap_or(source.address())) {
        return looked_up(recipe, lookup);
    }
    if moving::is_moving(&pinned.source) {
        return ReleaseChoice::Moving("latest".to_owned());
    }
    match revision {
        _ if moving::is_moving(source) => ReleaseChoice::Latest,
        _ if source.has_version_in_address() || fetch.digest.is_some() => ReleaseChoice::Fixed,
        Some(exact) if version::is_exact(exact) || digest::is_commit(exact) => ReleaseChoice::Fixed,
        Some(tag) if pinned.version.as_deref() == Some(tag) => ReleaseChoice::Fixed,
        branch if pinned.git_ref.is_some() => {
            ReleaseChoice::Moving(branch.unwrap_or("HEAD").to_owned())
        }
        _ => ReleaseChoice::Latest,
    }
}

/// A version that is only worked out from another is as fixed as that one.
fn looked_up(recipe: &Recipe, lookup: usize) -> ReleaseChoice {
    let text = recipe.lookups.get(lookup).map_or("", String::as_str);
    if ASKING_WORDS.iter().any(|word| text.contains(word)) {
        return ReleaseChoice::Latest;
    }
    match tags::lookup_in(text) {
        Some(earlier) if earlier < lookup => looked_up(recipe, earlier),
        _ => ReleaseChoice::Fixed,
    }
}

/// The exact version that the recipe asks for, if the vendored files are those of another.
pub(super) fn other_version<'f>(fetch: &'f Fetch, pinned: &ChartRequest) -> Option<&'f str> {
    let asked = fetch.revision.as_deref()?;
    let vendored = pinned.version.as_deref()?;
    let (_, numbers) = version::split_prefix(asked)?;
    let is_same = asked == vendored || version::is_same_release(asked, vendored);
    (version::is_exact(numbers) && !is_same).then_some(asked)
}

/// The recipe's tag filter or range, if the pinned release keeps to it.
pub(super) fn track_for(fetch: &Fetch, pinned: &ChartRequest) -> Option<Track> {
    let tag = pinned.version.as_deref()?;
    let track = Track::parse(fetch.track.as_deref().or(range_of(fetch, tag))?)?;
    let (_, version) = version::split_prefix(tag)?;
    track
        .allows(tag, &Version::parse(version)?)
        .then_some(track)
}

/// The range in which the recipe asks for a packaged chart, if it limits the choice to some
/// releases and is not just the pinned one.
fn range_of<'a>(fetch: &'a Fetch, pinned_tag: &str) -> Option<&'a str> {
    if !fetch.source.serves_packaged_charts() {
        return None;
    }
    let range = fetch.revision.as_deref()?;
    if version::is_exact(range) || range == "*" || range == pinned_tag {
        return None;
    }
    Some(range)
}
