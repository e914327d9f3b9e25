//! Addresses that serve other files as time goes by, and the fixed ones that may stand in for them.

use super::VERSION_PLACEHOLDER;
use super::search::{ReleaseSearch, Standing};
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::base::{digest, version};
use crate::commands::import::working_tree::WorkingTree;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::source::{ChartRequest, Source, SourceKind};

/// How many commits of a branch are tried.
const MAX_COMMITS: usize = 20;
const LATEST_RELEASE: &str = "/releases/latest/download/";
/// As a part of a URL's path, these name whatever is newest.
const MOVING_NAMES: [&str; 6] = ["latest", "stable", "main", "master", "trunk", "HEAD"];

/// Whether the address of `source` names a branch, or the latest release.
pub(crate) fn is_moving(source: &Source) -> bool {
    let address = source.address();
    if !source.has_version_in_address()
        || source.is_local()
        || address.contains(VERSION_PLACEHOLDER)
    {
        return false;
    }
    let names_branch = GitHostUrl::of(address).is_some_and(|url| {
        let is_tag = address.contains("/tags/") || address.contains("/releases/download/");
        !is_tag
            && !digest::is_commit(&url.revision)
            && version::split_prefix(&url.revision).is_none()
    });
    names_branch
        || address
            .split('/')
            .skip(3)
            .any(|part| MOVING_NAMES.contains(&part))
}

/// For a `request` that is to stay at a moving address.
pub(crate) fn warning(request: &ChartRequest) -> Option<Finding> {
    let source = &request.source;
    let message = format!(
        "{} will serve different files when upstream changes, and `check --fresh` will then fail",
        source.shown()
    );
    let hint = "give the entry the address of one release or commit";
    is_moving(source).then(|| Finding::new(Code::MovingSource, message).with_hint(hint))
}

/// The same asset by its release's tag, if `request` is for that of the latest release.
pub(super) fn by_release(request: &ChartRequest) -> Option<ChartRequest> {
    let (repository, asset) = request.source.address().split_once(LATEST_RELEASE)?;
    let address = format!("{repository}/releases/download/{VERSION_PLACEHOLDER}/{asset}");
    Some(ChartRequest::new(
        "",
        request.source.with_address(&address),
        None,
    ))
}

/// The newest commits of `branch` that change `place`.
pub(super) fn recent_commits(
    search: &mut ReleaseSearch<'_>,
    repository: &str,
    branch: &str,
    place: Option<&TreePath>,
) -> Vec<String> {
    let WorkingTree { cx, snapshot } = search.download.working_tree;
    let commits = cx
        .sources
        .history(repository, branch, place, MAX_COMMITS, snapshot);
    search.listed(commits).unwrap_or_default()
}

/// Tries the same download at recent commits, if `request` is for a git host's branch.
pub(super) fn try_commits(search: &mut ReleaseSearch<'_>, request: &ChartRequest) {
    let address = request.source.address();
    let Some(url) = GitHostUrl::of(address) else {
        return;
    };
    if url.is_snapshot {
        return try_commit_archives(search, request, &url);
    }
    let address = address.replace("/refs/heads/", "/");
    let Some((front, file)) = address.split_once(&format!("/{}/", url.revision)) else {
        return;
    };
    for commit in recent_commits(
        search,
        &url.repository,
        &url.revision,
        TreePath::parse(file).ok().as_ref(),
    ) {
        let source = request
            .source
            .with_address(&format!("{front}/{commit}/{file}"));
        search.attempt(ChartRequest::new("", source, None), Standing::Guessed);
    }
}

fn try_commit_archives(
    search: &mut ReleaseSearch<'_>,
    branch_archive: &ChartRequest,
    url: &GitHostUrl,
) {
    if let Ok(fetched) = search.download.get(branch_archive)
        && let Some(tip) = fetched.commit
    {
        search.attempt(commit_archive(url, &tip), Standing::Guessed);
    }
    if search.is_done() {
        return;
    }
    let folder = search.download.used_folder();
    for commit in recent_commits(search, &url.repository, &url.revision, folder.as_ref()) {
        search.attempt(commit_archive(url, &commit), Standing::Guessed);
    }
}

fn commit_archive(url: &GitHostUrl, commit: &str) -> ChartRequest {
    let address = format!("{}/archive/{commit}.tar.gz", url.repository);
    ChartRequest::new("", Source::new(SourceKind::Archive, &address), None)
}
