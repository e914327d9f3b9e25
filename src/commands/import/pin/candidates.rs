//! Which releases to try, for each way in which a recipe can ask for one.

use super::ranking::{self, Clues};
use super::search::{MAX_TRIES, ReleaseSearch};
use super::{RecipeRequest, VERSION_PLACEHOLDER};
use crate::base::digest;
use crate::base::version::Range;
use crate::commands::import::recipe::Fetch;
use crate::commands::import::working_tree::WorkingTree;
use crate::model::chart::archive::ChartMetadata;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::manifest::Track;
use crate::model::source::{ChartRequest, Source, SourceKind, Versioning};

/// Tries the releases that `asked` could have given, the most likely first.
pub(super) fn try_all(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest) {
    let source = &asked.unversioned.source;
    match source.versioning() {
        Versioning::GitRefs => try_git(search, asked),
        Versioning::InAddress if !source.address().contains(VERSION_PLACEHOLDER) => {
            try_fixed_address(search, &asked.unversioned);
        }
        Versioning::InAddress | Versioning::Index | Versioning::RegistryTags => {
            try_versions(search, asked);
        }
    }
}

fn try_git(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest) {
    let repository = asked.unversioned.source.address();
    let commits = match asked.revision.as_deref() {
        Some(commit) if digest::is_commit(commit) => vec![commit.to_owned()],
        Some(name) if is_branch(search.download.working_tree, repository, name) => {
            recent_commits(search, repository, name)
        }
        Some(_) | None => return try_versions(search, asked),
    };
    for commit in commits {
        search.attempt(ChartRequest {
            git_ref: Some(commit),
            ..asked.unversioned.clone()
        });
    }
}

/// Whatever is neither a tag nor a range is taken for a branch.
fn is_branch(working_tree: WorkingTree<'_>, repository: &str, name: &str) -> bool {
    let tags = working_tree
        .cx
        .sources
        .tags(repository, working_tree.snapshot);
    let is_tag = tags.is_ok_and(|tags| tags.iter().any(|tag| tag == name));
    !is_tag && Range::parse(name).is_none()
}

/// The newest commits of `branch` that change what the recipe takes.
fn recent_commits(search: &mut ReleaseSearch<'_>, repository: &str, branch: &str) -> Vec<String> {
    let WorkingTree { cx, snapshot } = search.download.working_tree;
    let folder = search.download.used_folder();
    let commits = cx
        .sources
        .history(repository, branch, folder.as_ref(), MAX_TRIES, snapshot);
    search.ok_or_remember(commits).unwrap_or_default()
}

/// An address with no version in it. If it is a branch's archive, a commit's is better.
fn try_fixed_address(search: &mut ReleaseSearch<'_>, unversioned: &ChartRequest) {
    let request = ChartRequest {
        digest: search.download.fetch().digest,
        ..unversioned.clone()
    };
    if request.digest.is_none()
        && let Some(url) = GitHostUrl::of(request.source.address())
        && url.is_snapshot
        && !digest::is_commit(&url.revision)
    {
        try_commit_archives(search, &request, &url);
    }
    search.attempt(request);
}

fn try_commit_archives(
    search: &mut ReleaseSearch<'_>,
    branch_archive: &ChartRequest,
    url: &GitHostUrl,
) {
    /// One try goes to the tip, and one is kept for the branch's own archive.
    const OTHER_TRIES: usize = 2;

    if let Ok(fetched) = search.download.get(branch_archive)
        && let Some(tip) = fetched.commit
    {
        search.attempt(commit_archive(url, &tip));
    }
    if search.is_done() {
        return;
    }
    let commits = recent_commits(search, &url.repository, &url.revision);
    for commit in commits.iter().take(MAX_TRIES - OTHER_TRIES) {
        search.attempt(commit_archive(url, commit));
    }
}

fn commit_archive(url: &GitHostUrl, commit: &str) -> ChartRequest {
    let address = format!("{}/archive/{commit}.tar.gz", url.repository);
    ChartRequest::new("", Source::new(SourceKind::Archive, &address), None)
}

/// Tries the release that the recipe names, then those that Chart.yaml suggests, then the others.
fn try_versions(search: &mut ReleaseSearch<'_>, asked: &RecipeRequest) {
    let unversioned = &asked.unversioned;
    let source = &unversioned.source;
    let fetch = search.download.fetch();
    let as_written = request_as_written(asked, fetch);
    // In git, what looks like a range may be a tag's name.
    if let Some(request) = &as_written
        && (request.is_exact() || source.has_git_refs())
    {
        search.attempt(request.clone());
    }

    let identity = search.download.vendored_identity();
    let guesses = guessed_versions(&identity, source);
    if source.serves_packaged_charts()
        && let Some(version) = &identity.version
    {
        search.attempt(unversioned.at_version(version));
    }
    for guess in &guesses {
        search.attempt(unversioned.at_version(guess));
        search.attempt(unversioned.at_version(&format!("v{guess}")));
    }

    // A packaged chart's version is that of its release, so what differs then is drift.
    let is_settled = source.serves_packaged_charts() && best_is_among(search, &guesses);
    if !search.is_done() && !is_settled {
        try_listed_versions(
            search,
            unversioned,
            &guesses,
            track_of(fetch, as_written.as_ref()),
        );
    }
}

/// The request with the version and the digest that the recipe gives, if it gives either.
fn request_as_written(asked: &RecipeRequest, fetch: &Fetch) -> Option<ChartRequest> {
    if asked.revision.is_none() && fetch.digest.is_none() {
        return None;
    }
    Some(ChartRequest {
        version: asked.revision.clone(),
        digest: fetch.digest,
        ..asked.unversioned.clone()
    })
}

/// The versions that Chart.yaml suggests, with no leading `v`. A chart in an application's
/// repository is often tagged with the application's version.
fn guessed_versions(identity: &ChartMetadata, source: &Source) -> Vec<String> {
    let mut versions = Vec::from_iter(&identity.version);
    if !source.serves_packaged_charts() {
        versions.extend(&identity.app_version);
    }
    versions
        .iter()
        .map(|version| version.trim_start_matches('v').to_owned())
        .collect()
}

fn best_is_among(search: &ReleaseSearch<'_>, guesses: &[String]) -> bool {
    let Some(best) = search.best() else {
        return false;
    };
    let version = best.contents.revision.trim_start_matches('v');
    guesses.iter().any(|guess| guess == version)
}

/// The releases that the recipe keeps to: by its tag filter, or else by its range.
fn track_of(fetch: &Fetch, as_written: Option<&ChartRequest>) -> Option<Track> {
    if let Some(filter) = &fetch.track {
        return Track::parse(filter);
    }
    let open_request = as_written.filter(|request| !request.is_exact())?;
    Track::parse(open_request.version.as_deref()?)
}

fn try_listed_versions(
    search: &mut ReleaseSearch<'_>,
    unversioned: &ChartRequest,
    guesses: &[String],
    track: Option<Track>,
) {
    let WorkingTree { cx, snapshot } = search.download.working_tree;
    let listed = cx.sources.versions(unversioned, snapshot);
    let Some(tags) = search.ok_or_remember(listed).flatten() else {
        return;
    };
    let clues = Clues::gather(snapshot, guesses, track);
    for tag in ranking::most_likely_first(&tags, &clues) {
        search.attempt(unversioned.at_version(tag));
    }
}
