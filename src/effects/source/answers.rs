//! Decides when the cache may stand in for a source.
//!
//! A *question* is what was asked of a source, and an *answer* is the release that it served. A key
//! in the cache is a question, either alone or with the digest or commit of the release that is
//! pinned. The keys are a stored format, so changing them empties every user's cache.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tracing::info;

use super::cache::Cache;
use super::download::{Download, VouchedBy};
use super::{FetchMode, FetchRequest, kinds};
use crate::base::address;
use crate::base::digest::Digest;
use crate::effects::parallel::{self, Memo};
use crate::effects::read_log;
use crate::model::source::{ChartRequest, Pin};

/// The release that a source served, and where the cache has its bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pin: Pin,
    blob: Digest,
    /// The keyring that its provenance was verified with.
    keyring: Option<Digest>,
}

impl Answer {
    /// Whether it passed the checks that the manifest asks for now.
    fn satisfies(&self, request: &ChartRequest, keyring: Option<Digest>) -> bool {
        let is_verified = keyring.is_none() || self.keyring == keyring;
        let has_digest = request.digest.is_none() || self.pin.digest == request.digest;
        is_verified && has_digest
    }
}

/// What the source answered to one question in this run. Its lock lets one thread ask at a time.
pub(super) type SharedAnswer = Arc<Mutex<Option<Answer>>>;

pub(super) struct Answers {
    cache: Cache,
    this_run: Memo<String, SharedAnswer>,
    /// The blobs that this run downloaded, which the log does not call cache hits.
    downloaded: Mutex<HashSet<Digest>>,
}

impl Answers {
    pub(super) fn new(cache: Cache) -> Answers {
        Answers {
            cache,
            this_run: Memo::default(),
            downloaded: Mutex::default(),
        }
    }

    pub(super) fn of_this_run(&self, fetch: FetchRequest<'_>) -> SharedAnswer {
        // Only using the answer is a read.
        let question = question(fetch, fetch.version());
        read_log::accounted_for(|| self.this_run.get(question, Arc::default))
    }

    /// The cached download that answers `fetch`. `keyring` is the digest of the manifest's keyring.
    pub(super) fn recall(
        &self,
        fetch: FetchRequest<'_>,
        this_run: Option<&Answer>,
        keyring: Option<Digest>,
    ) -> Option<Download> {
        if !is_cacheable(fetch) {
            return None;
        }
        if let Some(cached) = self.find(fetch, this_run, keyring) {
            return Some(cached);
        }
        let release = describe(fetch.chart, fetch.version());
        if fetch.fetch_mode == FetchMode::Fresh {
            info!("skipping the cache for {release}");
        } else {
            info!("cache miss for {release}");
        }
        None
    }

    /// Caches a verified download. Returns the answer that the rest of this run may reuse.
    pub(super) fn remember(
        &self,
        fetch: FetchRequest<'_>,
        download: &Download,
        keyring: Option<Digest>,
    ) -> Option<Answer> {
        if !is_cacheable(fetch) {
            return None;
        }
        let answer = Answer {
            pin: download.pin.clone(),
            blob: Digest::of(&download.bytes),
            keyring,
        };
        self.cache.put_blob(answer.blob, &download.bytes);
        parallel::lock(&self.downloaded).insert(answer.blob);

        let asked = question(fetch, fetch.version());
        let resolved = question(fetch, answer.pin.version.as_deref());
        let id = answer.pin.id();
        self.cache.put_note(&pinned_key(&resolved, &id), &answer);
        if asked != resolved && fetch.chart.digest.is_some() {
            self.cache.put_note(&pinned_key(&asked, &id), &answer);
        }
        if download.vouched_by == VouchedBy::Pin {
            return None;
        }
        // A range may resolve to another release tomorrow, so it is never a key on its own.
        let key = if fetch.chart.is_exact() {
            &asked
        } else {
            &resolved
        };
        self.cache.put_note(key, &answer);
        Some(answer)
    }

    fn find(
        &self,
        fetch: FetchRequest<'_>,
        this_run: Option<&Answer>,
        keyring: Option<Digest>,
    ) -> Option<Download> {
        let request = fetch.chart;
        if let Some(stored) = self.stored_answer(fetch)
            && let Some(download) = self.load(&stored, request, keyring)
        {
            return Some(download);
        }
        let answer = this_run?;
        read_log::add_unknown("another package's download");
        // A branch moves on, so its tip is no answer for another, locked commit.
        let is_other_commit =
            request.git_ref.is_some() && pinned_id(fetch).is_some_and(|id| id != answer.pin.id());
        if is_other_commit {
            return None;
        }
        self.load(answer, request, keyring)
    }

    fn stored_answer(&self, fetch: FetchRequest<'_>) -> Option<Answer> {
        if fetch.fetch_mode == FetchMode::Fresh {
            return None;
        }
        let question = question(fetch, fetch.version());
        match pinned_id(fetch) {
            Some(id) => self.cache.note(&pinned_key(&question, &id)),
            None if has_lasting_answer(fetch) => self.lasting_answer(fetch, &question),
            None => None,
        }
    }

    fn lasting_answer(&self, fetch: FetchRequest<'_>, question: &str) -> Option<Answer> {
        let answer: Answer = self.cache.note(question)?;
        // The source may have the very build by now. Offline, the other one is all there is.
        let version = answer.pin.version.as_deref();
        let is_other_build = version.is_some_and(|tag| fetch.chart.differs_only_in_build(tag));
        if is_other_build && fetch.fetch_mode != FetchMode::Offline {
            return None;
        }
        Some(answer)
    }

    fn load(
        &self,
        answer: &Answer,
        request: &ChartRequest,
        keyring: Option<Digest>,
    ) -> Option<Download> {
        if !answer.satisfies(request, keyring) {
            return None;
        }
        let bytes = self.cache.blob(answer.blob)?;
        let release = describe(request, Some(&answer.pin.label()));
        if parallel::lock(&self.downloaded).contains(&answer.blob) {
            info!("{release} was downloaded earlier in this run");
        } else {
            info!("cache hit for {release}");
        }
        Some(Download::new(answer.pin.clone(), bytes))
    }
}

/// A local path means another file in each package and each commit.
fn is_cacheable(fetch: FetchRequest<'_>) -> bool {
    !fetch.chart.source.is_local()
}

/// Whether an earlier run's answer holds although nothing pins the release.
fn has_lasting_answer(fetch: FetchRequest<'_>) -> bool {
    let request = fetch.chart;
    // A URL with no version in it may serve something else tomorrow. Offline, it is all there is.
    let names_release = request.version.is_some() || request.git_ref.is_some();
    request.is_exact() && (names_release || fetch.fetch_mode == FetchMode::Offline)
}

/// The digest or commit that the lock, or else the manifest, gives for the release.
fn pinned_id(fetch: FetchRequest<'_>) -> Option<String> {
    match fetch.locked {
        Some(pin) => Some(pin.id()),
        None => fetch.chart.digest.map(|digest| digest.to_string()),
    }
}

/// The cache key for `version` of the source. It leaves out mirrors, which stand in for the source.
fn question(fetch: FetchRequest<'_>, version: Option<&str>) -> String {
    let source = &fetch.chart.source;
    let parts = (
        source.kind().key(),
        address::without_login(source.address()),
        kinds::cache_key_detail(fetch),
        version,
    );
    serde_json::to_string(&parts).expect("text always serialises")
}

fn pinned_key(question: &str, id: &str) -> String {
    format!("{question}\n{id}")
}

/// Names a release in the log. A chart that is only being added may have no name yet.
fn describe(request: &ChartRequest, version: Option<&str>) -> String {
    let name = if request.name.is_empty() {
        address::for_log(request.source.address())
    } else {
        request.name.clone()
    };
    match version {
        Some(version) => format!("{name} {version}"),
        None => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::path::TreePath;
    use crate::effects::source::tests::NoFiles;
    use crate::model::source::Source;

    #[test]
    fn keys_keep_their_stored_form() {
        for (source, key) in [
            (
                Source::Repository("https://me:secret@r.test".into()),
                r#"["repo","https://r.test","app","1.0.0"]"#,
            ),
            (
                Source::Registry("oci://r.test".into()),
                r#"["repo","oci://r.test","app","1.0.0"]"#,
            ),
            (
                Source::Git("https://g.test".into()),
                r#"["git","https://g.test","None Some(\"chart\")","1.0.0"]"#,
            ),
            (
                Source::Archive("https://a.test/{version}".into()),
                r#"["archive","https://a.test/{version}","","1.0.0"]"#,
            ),
            (
                Source::File("https://f.test/f".into()),
                r#"["file","https://f.test/f","","1.0.0"]"#,
            ),
        ] {
            let fetch = FetchRequest {
                chart: &ChartRequest::new("app", source, Some("1.0.0")),
                locked: None,
                path: Some(&TreePath::fixed("chart")),
                extent: crate::effects::source::Extent::Folder,
                fetch_mode: FetchMode::Cached,
                local: &NoFiles,
            };
            assert_eq!(question(fetch, fetch.version()), key);
        }
    }
}
