//! Git sources: from a version or a ref to a commit, and from that to its files.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Download, FetchRequest, Local, Sources, no_such_version};
use crate::base::address::{self, is_scp_like, local_path, redact};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::{digest, version, wording};
use crate::effects::git::remote::Remote;
use crate::model::chart::archive;
use crate::model::source::Pin;

/// The commit of each full ref name.
pub(super) type Refs = BTreeMap<String, String>;

/// Vets an address, so that it can be neither an option nor a transport helper's command.
fn remote<'a>(sources: &'a Sources, address: &str, local: &dyn Local) -> Result<Remote<'a>> {
    let host = address.split_once("://").map_or(address, |(_, rest)| rest);
    let helper = address
        .split(['/', '['])
        .next()
        .is_some_and(|start| start.contains("::"));
    let known = matches!(
        address::scheme(address),
        None | Some("https" | "http" | "ssh" | "git" | "file")
    );
    if host.starts_with('-')
        || host.contains("@-")
        || helper
        || !known
        || address.contains(char::is_control)
    {
        return Err(Error::invalid(
            format!("`{}` is no plain git URL", redact(address)),
            "use an https://, ssh:// or git:// URL, or `user@host:path`",
        ));
    }
    let mirrored = sources.settings.mirrors.redirect(address).or_else(|| {
        Some(
            sources
                .settings
                .mirrors
                .redirect(&format!("{address}/"))?
                .trim_end_matches('/')
                .to_owned(),
        )
    });
    let url = match (
        mirrored,
        local_path(address).filter(|_| !is_scp_like(address)),
    ) {
        (Some(mirror), _) if mirror.starts_with("file://") => mirror,
        (None, Some(path)) => local.locate(&path)?.to_string_lossy().into_owned(),
        (mirror, _) => sources
            .require_network(address)
            .map(|()| mirror.unwrap_or_else(|| address.to_owned()))?,
    };
    Ok(Remote::new(url, &sources.settings))
}

pub(super) fn refs(sources: &Sources, address: &str, local: &dyn Local) -> Result<Arc<Refs>> {
    let remote = remote(sources, address, local)?;
    sources
        .refs
        .get(remote.url().to_owned(), || remote.refs().map(Arc::new))
}

fn find_ref<'r>(refs: &'r Refs, name: &str, subject: &str) -> Result<(&'r String, &'r String)> {
    let found = [
        format!("refs/heads/{name}"),
        format!("refs/tags/{name}"),
        name.to_owned(),
    ]
    .iter()
    .find_map(|full| refs.get_key_value(full));
    found.ok_or_else(|| {
        let nearest = wording::nearest(
            name,
            refs.keys()
                .filter_map(|name| name.strip_prefix("refs/heads/")),
        )
        .map(|branch| format!("did you mean `{branch}`? "));
        Error::unavailable(
            format!("{subject} has no branch `{name}`"),
            format!(
                "{}A commit needs all its digits",
                nearest.unwrap_or_default()
            ),
        )
    })
}

pub(super) fn download(sources: &Sources, wanted: FetchRequest<'_>) -> Result<Download> {
    let (request, subject) = (wanted.request, wanted.request.source.shown());
    let remote = remote(sources, request.source.address(), wanted.local)?;
    let (version, clone) = match request.git_ref.as_deref() {
        Some(commit) if digest::is_commit(commit) => {
            (None, remote.fetch_commit(&commit.to_lowercase())?)
        }
        Some(branch) => {
            let refs = refs(sources, request.source.address(), wanted.local)?;
            let (name, tip) = find_ref(&refs, branch, &subject)?;
            // A forge serves the commits of every fork, so a locked commit must be found on the branch.
            let commit = wanted
                .locked
                .and_then(|pin| pin.commit.as_deref())
                .unwrap_or(tip);
            let hint = hint!(
                "the branch was rewritten, or the lock was; {} moves to its tip",
                Run::Upgrade
            );
            let gone = || {
                Error::new(
                    Code::UpstreamChanged,
                    format!("the locked commit {commit} is not on `{branch}` of {subject}"),
                    hint,
                )
            };
            (
                None,
                remote.fetch_from(name, tip, commit)?.ok_or_else(gone)?,
            )
        }
        None => {
            let refs = refs(sources, request.source.address(), wanted.local)?;
            let tag = choose_tag(&refs, wanted, &subject)?;
            let name = format!("refs/tags/{tag}");
            let moved = || {
                Error::unavailable(
                    format!("the tag `{tag}` of {subject} names no commit, or has just moved"),
                    "try again",
                )
            };
            (
                Some(tag.clone()),
                remote
                    .fetch_from(&name, &refs[&name], &refs[&name])?
                    .ok_or_else(moved)?,
            )
        }
    };
    let pin = Pin {
        version,
        url: subject,
        digest: None,
        commit: Some(clone.commit().to_owned()),
    };
    Ok(Download::new(
        pin,
        archive::pack(&clone.files(wanted.path)?),
    ))
}

fn choose_tag(refs: &Refs, wanted: FetchRequest<'_>, subject: &str) -> Result<String> {
    let (tags, requested) = (
        refs.keys()
            .filter_map(|name| name.strip_prefix("refs/tags/")),
        wanted.version(),
    );
    if let Some(tag) = tags.clone().find(|tag| Some(*tag) == requested) {
        return Ok(tag.to_owned());
    }
    let (prefix, range) = requested.map_or(("", ""), |requested| {
        version::split_prefix(requested).unwrap_or(("", requested))
    });
    let versions: Vec<&str> = tags.filter_map(|tag| tag.strip_prefix(prefix)).collect();
    let picked = version::pick(versions.iter().copied(), range).filter(|_| wanted.locked.is_none());
    let subject = if prefix.is_empty() {
        subject.to_owned()
    } else {
        format!("`{prefix}*` in {subject}")
    };
    picked
        .map(|version| format!("{prefix}{version}"))
        .ok_or_else(|| no_such_version(&subject, requested.map(|_| range), &versions))
}

pub(super) fn history(
    sources: &Sources,
    address: &str,
    branch: &str,
    path: Option<&TreePath>,
    most: usize,
    local: &dyn Local,
) -> Result<Vec<String>> {
    let refs = refs(sources, address, local)?;
    let (name, tip) = find_ref(&refs, branch, &redact(address))?;
    remote(sources, address, local)?.history(name, tip, path, most)
}
