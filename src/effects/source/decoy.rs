//! Tells the answers that come with status 200, and are plainly not the file that was asked for.

use serde_json::Value;
use url::Url;

use crate::base::address::for_log;
use crate::base::error::Error;
use crate::base::text::BOM;
use crate::effects::http::{LOG_IN_HINT, Request, Response};

const PAGE_STARTS: [&[u8]; 4] = [b"<!doctype html", b"<html", b"<head", b"<body"];
const PAGE_ENDINGS: [&str; 3] = [".html", ".htm", ".xhtml"];

/// The keys by which an API's description of a file is known: GitHub's of a release asset and of a
/// repository's file, and GitLab's.
const DESCRIPTION_KEYS: [[&str; 2]; 3] = [
    ["browser_download_url", "content_type"],
    ["download_url", "git_url"],
    ["file_path", "blob_id"],
];
/// No such description is larger.
const MAX_DESCRIPTION_BYTES: usize = 2 << 20;

/// The media type for which GitHub's API sends the file at `url`, and not a description of it.
pub(super) fn media_type_of_file(url: &Url) -> Option<&'static str> {
    let (_, below) = url.path().split_once("/repos/")?;
    match Vec::from_iter(below.split('/'))[..] {
        [_owner, _name, "releases", "assets", _id] => Some("application/octet-stream"),
        [_owner, _name, "contents", _, ..] => Some("application/vnd.github.raw, */*"),
        _ => None,
    }
}

/// Why `response` is no answer to `request`, if it is none.
pub(super) fn objection(request: &Request<'_>, response: &Response) -> Option<Error> {
    let asked = for_log(&request.url);
    if is_unasked_page(request, response) {
        let mut message = format!("{asked} gives a web page, and not the file");
        if response.url != request.url {
            message += &format!(": {}", for_log(&response.url));
        }
        let hint = format!("use the raw file's address; if it is private, {LOG_IN_HINT}");
        let credentials = request.access.search(&request.url).explain_denial();
        return Some(Error::unavailable(message, hint).with_cause(credentials));
    }
    is_description(&response.body).then(|| {
        Error::unavailable(
            format!("{asked} gives an API's description of a file, and not the file"),
            "use the address that downloads it; in GitLab's API, that ends with `/raw`",
        )
    })
}

/// A template may start like a page, but its server does not call it one. Some servers call
/// everything a page.
fn is_unasked_page(request: &Request<'_>, response: &Response) -> bool {
    let path = response.url.path().to_lowercase();
    if PAGE_ENDINGS.iter().any(|ending| path.ends_with(ending)) && response.url == request.url {
        return false;
    }
    let body = response.body.strip_prefix(BOM).unwrap_or(&response.body);
    let body = body.trim_ascii_start();
    let starts_with = |start: &&[u8]| {
        let head = body.get(..start.len());
        head.is_some_and(|head| head.eq_ignore_ascii_case(start))
    };
    match response.header("content-type") {
        Some(media_type) => media_type.contains("html") && body.starts_with(b"<"),
        None => PAGE_STARTS.iter().any(starts_with),
    }
}

fn is_description(body: &[u8]) -> bool {
    if body.len() > MAX_DESCRIPTION_BYTES || !body.trim_ascii_start().starts_with(b"{") {
        return false;
    }
    let Ok(Value::Object(fields)) = serde_json::from_slice(body) else {
        return false;
    };
    let has_all = |keys: &[&str; 2]| keys.iter().all(|key| fields.contains_key(*key));
    DESCRIPTION_KEYS.iter().any(has_all)
}
