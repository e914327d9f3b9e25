//! Git sources: from a version or a ref to a commit, and from that to its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Downloader;
use crate::base::address::{self, Mirrors, is_scp_like, local_path, redact};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::{digest, version, wording};
use crate::effects::git::access::AccessSettings;
use crate::effects::git::remote::{Remote, ShallowClone};
use crate::effects::git::tag_survey::{self, TaggedFolder};
use crate::effects::parallel::Memo;
use crate::effects::source::download::{Download, no_such_version};
use crate::effects::source::transport::{self, Transport};
use crate::effects::source::{Extent, FetchRequest, LocalFiles};
use crate::model::chart::{archive, links};
use crate::model::source::{ChartRequest, Pin};

const BRANCH_PREFIX: &str = "refs/heads/";
const TAG_PREFIX: &str = "refs/tags/";

/// The commit of each full ref name.
type Refs = BTreeMap<String, String>;

/// The refs of each repository that this run has asked.
pub(super) type RefsByUrl = Memo<String, Result<Arc<Refs>>>;

/// The settings of each repository that this run works in.
pub(super) type AccessByRoot = Memo<PathBuf, Arc<AccessSettings>>;

/// A branch or a tag of a remote repository.
struct RemoteRef<'a> {
    full_name: &'a str,
    tip: &'a str,
}

pub(super) fn download(downloader: &Downloader, fetch: FetchRequest<'_>) -> Result<Download> {
    let source = &fetch.chart.source;
    let remote = open_remote(downloader, source.address(), fetch.local)?;
    let mut version = None;
    let clone = match fetch.chart.git_ref.as_deref() {
        Some(commit) if digest::is_commit(commit) => remote.fetch_commit(&commit.to_lowercase())?,
        Some(branch) => {
            let refs = list_refs(downloader, &remote)?;
            fetch_branch(&remote, &refs, branch, fetch)?
        }
        None => {
            let refs = list_refs(downloader, &remote)?;
            let tag = choose_tag(&refs, fetch)?;
            let clone = fetch_tag(&remote, &refs, &tag, fetch)?;
            version = Some(tag);
            clone
        }
    };
    let pin = Pin {
        version,
        url: source.shown(),
        digest: None,
        commit: Some(clone.commit().to_owned()),
    };
    let files = match (fetch.path, fetch.extent) {
        (None, _) => clone.files(&[])?,
        (Some(folder), Extent::Folder) => clone.files(&[folder.as_str()])?,
        (Some(folder), Extent::WithLinkTargets) => {
            let mut files = clone.links()?;
            let places = links::reach(&files, folder);
            files.extend(clone.files(&Vec::from_iter(places.iter().map(String::as_str)))?);
            files
        }
    };
    Ok(Download::new(pin, archive::pack(&files)))
}

/// The repository's tags. A request that gives a `ref` has no versions to choose among.
pub(super) fn versions(
    downloader: &Downloader,
    request: &ChartRequest,
    local: &dyn LocalFiles,
) -> Result<Option<Vec<String>>> {
    if request.git_ref.is_some() {
        return Ok(None);
    }
    tags(downloader, request.source.address(), local).map(Some)
}

/// Only the files below `path` are downloaded, so it is a part of the key.
pub(super) fn cache_key_detail(fetch: FetchRequest<'_>) -> String {
    let path = fetch.path.map(TreePath::as_str);
    let extent = match fetch.extent {
        Extent::Folder => "",
        Extent::WithLinkTargets => " and its links",
    };
    format!("{:?} {path:?}{extent}", fetch.chart.git_ref)
}

pub(in crate::effects::source) fn tags(
    downloader: &Downloader,
    address: &str,
    local: &dyn LocalFiles,
) -> Result<Vec<String>> {
    let remote = open_remote(downloader, address, local)?;
    let refs = list_refs(downloader, &remote)?;
    Ok(short_names(&refs, TAG_PREFIX).map(str::to_owned).collect())
}

pub(in crate::effects::source) fn history(
    downloader: &Downloader,
    address: &str,
    branch: &str,
    path: Option<&TreePath>,
    max_commits: usize,
    local: &dyn LocalFiles,
) -> Result<Vec<String>> {
    let remote = open_remote(downloader, address, local)?;
    let refs = list_refs(downloader, &remote)?;
    let branch = find_ref(&refs, branch, &redact(address))?;
    remote.history(branch.full_name, branch.tip, path, max_commits)
}

pub(in crate::effects::source) fn survey(
    downloader: &Downloader,
    address: &str,
    tags: &[String],
    folder: Option<&TreePath>,
    local: &dyn LocalFiles,
) -> Result<BTreeMap<String, TaggedFolder>> {
    let remote = open_remote(downloader, address, local)?;
    let refs = list_refs(downloader, &remote)?;
    let any_commit = refs.values().next().map_or("", String::as_str);
    tag_survey::survey(&remote.empty_clone(any_commit)?, tags, folder)
}

fn open_remote<'a>(
    downloader: &'a Downloader,
    address: &str,
    local: &dyn LocalFiles,
) -> Result<Remote<'a>> {
    if !is_plain_address(address) {
        return Err(Error::invalid(
            format!("`{}` is not a plain git URL", redact(address)),
            "use an https://, ssh:// or git:// URL, or `user@host:path`",
        ));
    }
    let transport = &downloader.transport;
    let url = remote_url(transport, address, local)?;
    let root = local.root();
    let read_access = || Arc::new(AccessSettings::of(root));
    let access = downloader.git_access.get(root.to_owned(), read_access);
    Ok(Remote::new(url, transport.settings(), access))
}

/// Whether git would take `address` for a repository, and neither for an option nor for a
/// transport helper's command.
fn is_plain_address(address: &str) -> bool {
    let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
    let is_like_option = after_scheme.starts_with('-') || after_scheme.contains("@-");
    // After a `[`, two colons belong to an IPv6 address.
    let start = address.split(['/', '[']).next().unwrap_or_default();
    let names_helper = start.contains("::");
    let has_known_scheme = matches!(
        address::scheme(address),
        None | Some("https" | "http" | "ssh" | "git" | "file")
    );
    has_known_scheme && !is_like_option && !names_helper && !address.contains(char::is_control)
}

/// What to hand to git for `address`: its mirror, its place on disk, or the address itself.
fn remote_url(transport: &Transport, address: &str, local: &dyn LocalFiles) -> Result<String> {
    if let Some(mirror) = mirror_of(&transport.settings().mirrors, address) {
        transport::log_mirror(address, &mirror);
        if !mirror.starts_with("file://") {
            transport.require_network(address)?;
        }
        return Ok(mirror);
    }
    if !is_scp_like(address)
        && let Some(path) = local_path(address)
    {
        return Ok(local.locate(&path)?.to_string_lossy().into_owned());
    }
    transport.require_network(address)?;
    Ok(address.to_owned())
}

/// A rule may name the repository with a trailing slash, which `address` does not have.
fn mirror_of(mirrors: &Mirrors, address: &str) -> Option<String> {
    if let Some(mirror) = mirrors.redirect(address) {
        return Some(mirror);
    }
    let mirror = mirrors.redirect(&format!("{address}/"))?;
    Some(mirror.trim_end_matches('/').to_owned())
}

fn list_refs(downloader: &Downloader, remote: &Remote<'_>) -> Result<Arc<Refs>> {
    let url = remote.url().to_owned();
    downloader.git_refs.get(url, || remote.refs().map(Arc::new))
}

/// The names of the refs that start with `prefix`, without it.
fn short_names<'a>(refs: &'a Refs, prefix: &'static str) -> impl Iterator<Item = &'a str> {
    refs.keys()
        .filter_map(move |name| name.strip_prefix(prefix))
}

/// Reads `name` as a branch, else as a tag, else as a full name. `source` is for the error.
fn find_ref<'a>(refs: &'a Refs, name: &str, source: &str) -> Result<RemoteRef<'a>> {
    for prefix in [BRANCH_PREFIX, TAG_PREFIX, ""] {
        if let Some((full_name, tip)) = refs.get_key_value(&format!("{prefix}{name}")) {
            return Ok(RemoteRef { full_name, tip });
        }
    }
    let suggestion = match wording::nearest(name, short_names(refs, BRANCH_PREFIX)) {
        Some(branch) => format!("did you mean `{branch}`? "),
        None => String::new(),
    };
    Err(Error::unavailable(
        format!("{source} has no branch `{name}`"),
        format!("{suggestion}A commit needs all its digits"),
    ))
}

/// Fetches the locked commit of `branch`, or else its tip.
fn fetch_branch<'a>(
    remote: &'a Remote<'a>,
    refs: &Refs,
    branch: &str,
    fetch: FetchRequest<'_>,
) -> Result<ShallowClone<'a>> {
    let source = fetch.chart.source.shown();
    let RemoteRef { full_name, tip } = find_ref(refs, branch, &source)?;
    let locked_commit = fetch.locked.and_then(|pin| pin.commit.as_deref());
    let commit = locked_commit.unwrap_or(tip);
    // A git host serves the commits of every fork, so a locked commit must be found on the branch.
    remote.fetch_from(full_name, tip, commit)?.ok_or_else(|| {
        Error::new(
            Code::UpstreamChanged,
            format!("the locked commit {commit} is not on `{branch}` of {source}"),
            hint!(
                "the branch was rewritten, or the lock was; {} moves to its tip",
                Run::Upgrade
            ),
        )
    })
}

/// Fetches `tag`, which must be in `refs`.
fn fetch_tag<'a>(
    remote: &'a Remote<'a>,
    refs: &Refs,
    tag: &str,
    fetch: FetchRequest<'_>,
) -> Result<ShallowClone<'a>> {
    let full_name = format!("{TAG_PREFIX}{tag}");
    let commit = &refs[&full_name];
    let clone = remote.fetch_from(&full_name, commit, commit)?;
    clone.ok_or_else(|| {
        let source = fetch.chart.source.shown();
        Error::unavailable(
            format!("the tag `{tag}` of {source} names no commit, or has just moved"),
            "try again",
        )
    })
}

/// The tag that has the requested name, or else the newest in a range such as `app-^1.2`.
fn choose_tag(refs: &Refs, fetch: FetchRequest<'_>) -> Result<String> {
    let requested = fetch.version();
    if let Some(tag) = requested
        && refs.contains_key(&format!("{TAG_PREFIX}{tag}"))
    {
        return Ok(tag.to_owned());
    }
    let (prefix, range) = match requested {
        Some(requested) => version::split_prefix(requested).unwrap_or(("", requested)),
        None => ("", ""),
    };
    let versions: Vec<&str> = short_names(refs, TAG_PREFIX)
        .filter_map(|tag| tag.strip_prefix(prefix))
        .collect();
    // A locked version is a tag's own name, and no other tag may stand in for it.
    if fetch.locked.is_none()
        && let Some(version) = version::pick(versions.iter().copied(), range)
    {
        return Ok(format!("{prefix}{version}"));
    }
    let mut subject = fetch.chart.source.shown();
    if !prefix.is_empty() {
        subject = format!("`{prefix}*` in {subject}");
    }
    Err(no_such_version(
        &subject,
        requested.and(Some(range)),
        &versions,
    ))
}
