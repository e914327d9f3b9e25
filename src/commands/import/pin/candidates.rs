//! Which releases to try, for each way in which a recipe can ask for one.

use super::ranking::{self, Clues};
use super::search::{ReleaseSearch, Standing};
use super::{Latitude, RecipeRequest, VERSION_PLACEHOLDER, moving, survey};
use crate::base::digest;
use crate::base::version::{self, Range};
use crate::commands::import::recipe::Fetch;
use crate::commands::import::working_tree::WorkingTree;
use crate::model::chart::archive::ChartMetadata;
use crate::model::manifest::Track;
use crate::model::source::{ChartRequest, Source, Versioning};

/// How many of a source's releases are tried in the order of their likelihood.
const LIKELIEST: usize = 10;
/// Into how many stretches the others are cut, to find the one that is worth a closer look.
const STRETCHES: usize = 8;

/// Tries the releases that `asked` could have given, the most likely first.
pub(super) fn try_all(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest, latitude: Latitude) {
    let source = &asked.unversioned.source;
    match source.versioning() {
        Versioning::GitRefs => try_git(search, asked, latitude),
        Versioning::InAddress if !source.address().contains(VERSION_PLACEHOLDER) => {
            try_fixed_address(search, &asked.unversioned);
        }
        Versioning::InAddress | Versioning::Index | Versioning::RegistryTags => {
            try_versions(search, asked, latitude);
        }
    }
}

fn try_git(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest, latitude: Latitude) {
    let repository = asked.unversioned.source.address();
    let at_commit = |commit: &str| ChartRequest {
        git_ref: Some(commit.to_owned()),
        ..asked.unversioned.clone()
    };
    let WorkingTree { cx, snapshot } = search.download.working_tree;
    let is_tag = |name: &str| {
        let tags = cx.sources.tags(repository, snapshot);
        tags.is_ok_and(|tags| tags.iter().any(|tag| tag == name))
    };
    let locked = search.download.fetch().locked.as_deref();
    let branch = match (asked.revision.as_deref(), locked) {
        (Some(name), _) if !digest::is_commit(name) && is_tag(name) => {
            return try_versions(search, asked, latitude);
        }
        (Some(commit), _) | (_, Some(commit)) if digest::is_commit(commit) => {
            search.attempt(at_commit(commit), Standing::Named);
            return search.confirm();
        }
        // Whatever is neither a tag nor a range is taken for a branch.
        (Some(name), _) if Range::parse(name).is_none() => name,
        _ => {
            try_versions(search, asked, latitude);
            if search.best().is_some() || asked.revision.is_some() {
                return;
            }
            "HEAD"
        }
    };
    let folder = search.download.used_folder();
    for commit in moving::recent_commits(search, repository, branch, folder.as_ref()) {
        search.attempt(at_commit(&commit), Standing::Listed);
    }
}

/// An address with no version in it. If it moves, a fixed one that gives the same is better.
fn try_fixed_address(search: &mut ReleaseSearch<'_>, unversioned: &ChartRequest) {
    let request = ChartRequest {
        digest: search.download.fetch().digest,
        ..unversioned.clone()
    };
    if request.digest.is_none() && moving::is_moving(&request.source) {
        match moving::by_release(&request) {
            Some(unversioned) => {
                let asked = RecipeRequest {
                    unversioned,
                    revision: None,
                };
                try_versions(search, &asked, Latitude::AnyRelease);
            }
            None => moving::try_commits(search, &request),
        }
    }
    search.attempt(request, Standing::Listed);
    search.confirm();
}

/// Tries the release that the recipe names, then those that Chart.yaml suggests, then the others.
fn try_versions(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest, latitude: Latitude) {
    let download = search.download;
    let unversioned = &asked.unversioned;
    let as_written = request_as_written(asked, download.fetch());
    let has_named_release = as_written
        .as_ref()
        .is_some_and(|request| try_as_written(search, request));
    if has_named_release && (latitude == Latitude::AsGiven || download.is_unbuilt()) {
        return search.confirm();
    }
    if download.is_unbuilt() && !unversioned.source.has_version_in_address() {
        return search.attempt(as_written.unwrap_or(unversioned.clone()), Standing::Named);
    }

    let named_release = search.best().map(|best| best.request.clone());
    let guesses = guessed_versions(&download.identity, &unversioned.source);
    for guess in &guesses {
        for spelling in spellings(guess) {
            search.attempt(unversioned.at_version(&spelling), Standing::Guessed);
        }
    }
    if search.is_done() && search.has_vendored_version() {
        return;
    }
    // Where the recipe changes the files, no release will match them exactly.
    let is_as_written =
        named_release.is_some_and(|named| search.best().is_some_and(|best| best.request == named));
    let is_settled = (is_as_written && download.recipe.may_edit())
        || has_own_identity(search, &unversioned.source);
    if is_as_written || is_settled {
        search.confirm();
    }

    let WorkingTree { cx, snapshot } = download.working_tree;
    let listed = search.listed(cx.sources.versions(unversioned, snapshot));
    let listed = listed.flatten().unwrap_or_default();
    for version in &listed {
        search.raise(&unversioned.at_version(version), Standing::Named);
    }
    if !is_settled {
        let clues = Clues::gather(
            snapshot,
            &guesses,
            track_of(download.fetch(), as_written.as_ref()),
        );
        try_listed(search, unversioned, &listed, &clues);
    }
}

/// The request with the version and the digest that the recipe or its lock gives, if any.
fn request_as_written(asked: &RecipeRequest, fetch: &Fetch) -> Option<ChartRequest> {
    let locked = fetch
        .locked
        .as_ref()
        .filter(|_| fetch.source.serves_packaged_charts());
    let version = locked.or(asked.revision.as_ref());
    if version.is_none() && fetch.digest.is_none() {
        return None;
    }
    Some(ChartRequest {
        version: version.cloned(),
        digest: fetch.digest,
        ..asked.unversioned.clone()
    })
}

/// Says whether `request` names one release. Other tools take `v1.2.3` and `1.2.3` for the same.
fn try_as_written(search: &mut ReleaseSearch<'_>, request: &ChartRequest) -> bool {
    // In git, what looks like a range may be a tag's name.
    if !request.is_exact() && !request.source.has_git_refs() {
        return false;
    }
    search.attempt(request.clone(), Standing::Guessed);
    if let Some(version) = request
        .version
        .as_deref()
        .filter(|_| search.best().is_none() && request.digest.is_none())
    {
        for spelling in spellings(version) {
            search.attempt(request.at_version(&spelling), Standing::Guessed);
        }
    }
    if search.best().is_none() {
        search.raise(request, Standing::Named);
    }
    let resolved = search
        .best()
        .and_then(|best| best.request.version.as_deref());
    request.is_exact() || request.has_exact_version(resolved)
}

/// `version` as it is, and with or without a leading `v`.
fn spellings(version: &str) -> [String; 2] {
    let other = match version.strip_prefix('v') {
        Some(bare) => bare.to_owned(),
        None => format!("v{version}"),
    };
    [version.to_owned(), other]
}

/// The versions that Chart.yaml suggests: its own, and that without each suffix that the user may
/// have added. A chart in an application's repository is often tagged with the application's.
fn guessed_versions(identity: &ChartMetadata, source: &Source) -> Vec<String> {
    let mut versions = Vec::new();
    if let Some(own) = &identity.version {
        let ends = own.rmatch_indices(['-', '+', '_']).map(|(at, _)| at);
        versions.push(own.clone());
        versions.extend(
            ends.map(|end| own[..end].to_owned())
                .filter(|it| version::is_exact(it)),
        );
    }
    if !source.serves_packaged_charts() {
        versions.extend(identity.app_version.clone());
    }
    versions
}

/// Whether the vendored Chart.yaml says just what that of the best release does. A packaged
/// chart's version is that of its release, so what differs then is drift.
fn has_own_identity(search: &ReleaseSearch<'_>, source: &Source) -> bool {
    source.serves_packaged_charts()
        && search
            .best()
            .is_some_and(|best| best.identity == search.download.identity)
}

/// The releases that the recipe keeps to: by its tag filter, or else by its range.
fn track_of(fetch: &Fetch, as_written: Option<&ChartRequest>) -> Option<Track> {
    if let Some(filter) = &fetch.track {
        return Track::parse(filter);
    }
    let open_request = as_written.filter(|request| !request.is_exact())?;
    Track::parse(open_request.version.as_deref()?)
}

fn try_listed(
    search: &mut ReleaseSearch<'_>,
    unversioned: &ChartRequest,
    listed: &[String],
    clues: &Clues,
) {
    let by_name = ranking::most_likely_first(listed, clues);
    let mut by_content = None;
    if by_name.len() > 1 && !search.download.is_unbuilt() {
        by_content = survey::closest_first(search.download, &unversioned.source, &by_name);
    }
    for version in by_content
        .as_ref()
        .unwrap_or(&by_name)
        .iter()
        .take(LIKELIEST)
    {
        search.attempt(unversioned.at_version(version), Standing::Listed);
    }
    if by_content.is_none() {
        close_in(search, unversioned, &ranking::newest_first(listed));
    }
}

/// A release is the less like the vendored one the further it lies from it. So this samples all of
/// `releases`, which are in order, and then ever fewer around the closest so far.
fn close_in(search: &mut ReleaseSearch<'_>, unversioned: &ChartRequest, releases: &[&str]) {
    let mut step = releases.len().div_ceil(STRETCHES).max(1);
    for version in releases.iter().step_by(step) {
        search.attempt(unversioned.at_version(version), Standing::Listed);
    }
    let position = |search: &ReleaseSearch<'_>| {
        let best = search.best()?.request.version.as_deref()?;
        releases.iter().position(|version| *version == best)
    };
    while let Some(closest) = position(search) {
        step = step.div_ceil(2);
        let neighbours = [closest.checked_sub(step), Some(closest + step)];
        for version in neighbours
            .into_iter()
            .flatten()
            .filter_map(|index| releases.get(index))
        {
            search.attempt(unversioned.at_version(version), Standing::Listed);
        }
        if step == 1 && position(search) == Some(closest) {
            return;
        }
    }
}
