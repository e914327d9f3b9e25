//! Keeps a repository's index in the cache, so that it is downloaded again only if it changed.

use serde::{Deserialize, Serialize};
use tracing::debug;
use url::Url;

use super::cache::Cache;
use crate::base::address::{self, for_log, redact};
use crate::base::digest::Digest;
use crate::effects::http::{Request, Response};

/// How far to look to each side of an `@` or a `?` for the ends of its URL.
const MAX_URL_HALF_BYTES: usize = 2048;

/// The cache's note on an index: where its bytes are, and how to ask whether they changed.
#[derive(Serialize, Deserialize)]
pub(super) struct CachedIndex {
    etag: Option<String>,
    last_modified: Option<String>,
    blob: Digest,
}

impl CachedIndex {
    pub(super) fn find(cache: &Cache, url: &Url) -> Option<CachedIndex> {
        cache.note(&key(url))
    }

    /// Makes `request` ask for the index only if it changed.
    pub(super) fn add_condition(&self, request: &mut Request<'_>) {
        // A date has only whole seconds, so it is the second choice.
        if let Some(etag) = &self.etag {
            request.add_header("if-none-match", etag);
        } else if let Some(date) = &self.last_modified {
            request.add_header("if-modified-since", date);
        }
    }

    pub(super) fn read(&self, cache: &Cache) -> Option<Vec<u8>> {
        cache.blob(self.blob)
    }
}

/// Caches the index that a request for `url` got, if that is both useful and safe.
pub(super) fn store(cache: &Cache, url: &Url, response: &Response) {
    let etag = response.header("etag");
    let last_modified = reliable_last_modified(response);
    if etag.is_none() && last_modified.is_none() {
        debug!("not caching {}: no usable ETag or date", for_log(url));
        return;
    }
    if holds_a_secret(&response.body) {
        debug!("not caching {}: it holds a secret", for_log(url));
        return;
    }
    let note = CachedIndex {
        etag: etag.map(str::to_owned),
        last_modified: last_modified.map(str::to_owned),
        blob: cache.hash_and_put_blob(&response.body),
    };
    cache.put_note(&key(url), &note);
}

fn key(url: &Url) -> String {
    format!("index\n{}", address::without_login(url.as_str()))
}

/// An index that was written in the second of the response may change again under the same date.
fn reliable_last_modified(response: &Response) -> Option<&str> {
    let last_modified = response.header("last-modified")?;
    if response.header("date") == Some(last_modified) {
        return None;
    }
    Some(last_modified)
}

/// Whether some URL in `index` has a login or a token, which must not reach the cache.
fn holds_a_secret(index: &[u8]) -> bool {
    memchr::memchr2_iter(b'@', b'?', index)
        .filter_map(|position| std::str::from_utf8(word_around(index, position)).ok())
        .any(|word| redact(word) != word)
}

fn word_around(text: &[u8], position: usize) -> &[u8] {
    let before = word_length(text[..position].iter().rev());
    let after = word_length(text[position..].iter());
    &text[position - before..position + after]
}

/// How many of `bytes` come before the first space or quote.
fn word_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes
        .take(MAX_URL_HALF_BYTES)
        .take_while(|byte| !byte.is_ascii_whitespace() && !b"\"'".contains(byte))
        .count()
}
