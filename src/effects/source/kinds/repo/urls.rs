//! Relates the URLs in an index or a lock to the address of their repository.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::address::{self, local_path, redact, without_query};
use crate::base::error::{Error, Result};
use crate::base::path;
use crate::effects::source::transport::parse_url;

/// Resolves an index's `url` against the repository, as Helm does.
pub(super) fn resolve(repository: &str, url: &str) -> Result<String> {
    let is_local = local_path(repository).is_some();
    match address::scheme(url) {
        Some("file") if !is_local => Err(Error::invalid(
            format!("the index of {} points to a local file", redact(repository)),
            "report it to the repository's owner",
        )),
        Some(_) => Ok(url.to_owned()),
        None if is_local => {
            let path = percent_decode_str(url).decode_utf8_lossy();
            Ok(format!("{repository}/{path}"))
        }
        None => resolve_on_server(repository, url),
    }
}

/// A relative URL loses its own query, and gets the repository's.
fn resolve_on_server(repository: &str, relative: &str) -> Result<String> {
    let mut base = parse_url(repository)?;
    base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
    match base.join(relative) {
        Ok(mut resolved) if resolved.scheme() == base.scheme() => {
            resolved.set_query(base.query());
            Ok(resolved.into())
        }
        _ => Err(Error::invalid(
            format!("the index has the invalid URL `{}`", redact(relative)),
            "report it to the repository's owner",
        )),
    }
}

/// `locked_url` with the repository's login and query, if it is sure to lie under the repository.
pub(super) fn below_repository(repository: &str, locked_url: &str) -> Option<String> {
    let normalized = match Url::parse(repository) {
        Ok(url) if url.has_host() => url.into(),
        _ => repository.to_owned(),
    };
    let folder = comparable(&normalized);
    let file = comparable(locked_url);
    let relative = path::below(&file, &folder)?;
    if !is_plain_path(relative) {
        return None;
    }
    resolve(repository, relative).ok()
}

/// `url` without its login, its query and trailing slashes.
fn comparable(url: &str) -> String {
    let url = address::without_login(url);
    without_query(&url).trim_end_matches('/').to_owned()
}

/// Servers decode and tidy paths in their own ways, so only a plain one is sure to stay below.
fn is_plain_path(encoded: &str) -> bool {
    let Ok(path) = percent_decode_str(encoded).decode_utf8() else {
        return false;
    };
    let has_special_character =
        path.contains(['\\', '%', ';', ':', '#', '?']) || path.contains(char::is_control);
    let has_empty_or_dot_part = path
        .split('/')
        .any(|part| part.trim().trim_matches('.').is_empty());
    !has_special_character && !has_empty_or_dot_part
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_resolve_as_in_helm() {
        for (repo, url, want) in [
            ("http://h/x/y", "a.tgz", "http://h/x/y/a.tgz"),
            ("http://h/x/y", "../a.tgz", "http://h/x/a.tgz"),
            ("http://h/x/y", "/a.tgz", "http://h/a.tgz"),
            ("http://h/x?k=1", "a.tgz?s=2", "http://h/x/a.tgz?k=1"),
            ("http://h/x", "a.tgz?s=2", "http://h/x/a.tgz"),
            ("http://h/x?k=1", "http://h/a.tgz?s=2", "http://h/a.tgz?s=2"),
            ("http://h/x", "//other/a.tgz", "http://other/a.tgz"),
            ("http://h/x", "a b+c.tgz", "http://h/x/a%20b+c.tgz"),
            ("http://h/x%2Fy", "a.tgz", "http://h/x%2Fy/a.tgz"),
            ("../repo", "a%20b.tgz", "../repo/a b.tgz"),
        ] {
            assert_eq!(resolve(repo, url).unwrap(), want);
        }
        assert!(resolve("http://h", "file:///etc/passwd").is_err());
        assert!(resolve("http://h", "file:/etc/passwd").is_err());
    }
}
