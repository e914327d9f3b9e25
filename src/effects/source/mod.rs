//! Gets upstream files. A source ends at a tree, and no later step asks which kind it was.
//!
//! The lock's pin says which release is wanted, but is never believed: bytes count only if the manifest's
//! source gave them for that name and version, now or when the cache took its note.

pub(crate) mod cache;
mod git;
mod oci;
mod provenance;
mod repo;
mod transport;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use self::cache::Cache;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::base::{address, version, wording};
use crate::effects::auth::{self, Repository};
use crate::effects::http::Http;
use crate::effects::parallel::{self, Memo};
use crate::effects::settings::Settings;
use crate::model::chart::archive;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::layout::SINGLE_FILE;
use crate::model::source::{ChartRequest, Pin, SourceKind};

/// Files that a manifest names by a path. They come from the same snapshot as the manifest.
pub(crate) trait Local {
    fn read(&self, address: &str, limit: Limit) -> Result<Vec<u8>>;

    /// Where a local git repository is on disk.
    fn locate(&self, address: &str) -> Result<PathBuf>;
}

/// How far to go for upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FetchMode {
    /// Only the cache and local files.
    Offline,
    /// The cache, or else the source.
    Cached,
    /// The source, looking the version up again.
    Fresh,
}

#[derive(Clone, Copy)]
pub(crate) struct FetchRequest<'a> {
    pub(crate) request: &'a ChartRequest,
    pub(crate) locked: Option<&'a Pin>,
    pub(crate) path: Option<&'a TreePath>,
    pub(crate) fetch_mode: FetchMode,
    pub(crate) local: &'a dyn Local,
}

impl FetchRequest<'_> {
    /// The locked version, or else the manifest's request.
    fn version(&self) -> Option<&str> {
        self.locked.map_or(self.request.version.as_deref(), |pin| {
            pin.version.as_deref()
        })
    }
}

pub(crate) struct Fetched {
    pub(crate) pin: Pin,
    /// The files below `path`.
    pub(crate) files: Files,
    /// Links that became empty files, as in Helm.
    pub(crate) emptied: Vec<TreePath>,
    /// A source archive's single top folder.
    pub(crate) top: Option<String>,
    /// The commit that `git archive` stamped it with.
    pub(crate) commit: Option<String>,
}

/// What a source gave.
struct Download {
    pin: Pin,
    bytes: Vec<u8>,
    /// The name that a provenance file would give it, and that file, if the manifest has a keyring.
    provenance: Option<(String, Result<Vec<u8>>)>,
    /// The chart's files, where the source had to look inside.
    chart: Option<(Files, Vec<TreePath>)>,
    /// The lock said where to look, so this is an answer only for those who have the same pin.
    led_by_lock: bool,
}

impl Download {
    fn new(pin: Pin, bytes: Vec<u8>) -> Download {
        Download {
            pin,
            bytes,
            provenance: None,
            chart: None,
            led_by_lock: false,
        }
    }
}

/// The cache's note of where a download came from.
#[derive(Clone, Serialize, Deserialize)]
struct Answer {
    pin: Pin,
    blob: Digest,
    /// The keyring that its provenance was verified with.
    keyring: Option<Digest>,
}

pub(crate) struct Sources {
    settings: Arc<Settings>,
    http: Http,
    cache: Cache,
    repositories: OnceLock<Vec<Repository>>,
    indexes: Memo<String, Result<Arc<Vec<u8>>>>,
    refs: Memo<String, Result<Arc<git::Refs>>>,
    registries: oci::Sessions,
    /// For each question, what the source answered in this run. Its lock lets one thread ask at a time.
    answered: Memo<String, Arc<Mutex<Option<Answer>>>>,
}

impl Sources {
    pub(crate) fn new(settings: Arc<Settings>) -> Sources {
        Sources {
            http: Http::new(settings.clone()),
            cache: Cache::new(settings.cache_dir.clone()),
            repositories: OnceLock::new(),
            indexes: Memo::default(),
            refs: Memo::default(),
            registries: oci::Sessions::default(),
            answered: Memo::default(),
            settings,
        }
    }

    /// The URL that `helm repo add` stored under `name`, without any login.
    pub(crate) fn alias(&self, name: &str) -> Option<String> {
        let repository = self
            .repositories()
            .iter()
            .find(|repository| repository.name == name)?;
        Some(address::without_login(repository.url.as_str()).into_owned())
    }

    fn repositories(&self) -> &[Repository] {
        self.repositories
            .get_or_init(|| auth::repositories(&self.settings))
    }

    /// The wanted files. `None` if they are out of reach offline.
    pub(crate) fn fetch(&self, wanted: FetchRequest<'_>) -> Result<Option<Fetched>> {
        let request = wanted.request;
        let keyring = request
            .keyring
            .as_deref()
            .map(|file| wanted.local.read(file, Limit::Download))
            .transpose()?;
        let signed_by = keyring.as_deref().map(Digest::of);
        let is_local = request.source.is_local();
        let asked = self
            .answered
            .get(question(wanted, wanted.version()), Arc::default);
        let mut answered = parallel::lock(&asked);
        if !is_local && let Some((pin, bytes)) = self.recall(wanted, answered.as_ref(), signed_by) {
            return self.unpack(wanted, pin, &bytes, None).map(Some);
        }
        if wanted.fetch_mode == FetchMode::Offline && !self.needs_no_network(request) {
            return Ok(None);
        }
        let Download {
            pin,
            bytes,
            provenance,
            chart,
            led_by_lock,
        } = match request.source.kind() {
            SourceKind::Repo
                if matches!(request.source, crate::model::source::Source::Registry(_)) =>
            {
                oci::download(
                    self,
                    wanted,
                    &format!("{}/{}", request.source.address(), request.name),
                )?
            }
            SourceKind::Repo => repo::download(self, wanted)?,
            SourceKind::Git => git::download(self, wanted)?,
            SourceKind::Archive | SourceKind::File => {
                let url = request.filled_address();
                let bytes = self.get(&url, &url, None, wanted.local)?;
                Download::new(
                    Pin {
                        version: request.version.clone(),
                        url: address::redact(&url),
                        digest: Some(Digest::of(&bytes)),
                        commit: None,
                    },
                    bytes,
                )
            }
        };
        if let Some(required) = request
            .digest
            .filter(|required| Some(*required) != pin.digest)
        {
            return Err(digest_differs(&pin.url, &pin.id(), required));
        }
        if let Some((keyring, (name, signed))) = keyring.zip(provenance) {
            provenance::verify(&keyring, signed, &name, &bytes)?;
        }
        let fetched = self.unpack(wanted, pin, &bytes, chart)?;
        if !is_local {
            let answer = Answer {
                pin: fetched.pin.clone(),
                blob: Digest::of(&bytes),
                keyring: signed_by,
            };
            self.remember(wanted, &answer, &bytes, led_by_lock);
            answered.clone_from(&Some(answer).filter(|_| !led_by_lock));
        }
        Ok(Some(fetched))
    }

    fn recall(
        &self,
        wanted: FetchRequest<'_>,
        this_run: Option<&Answer>,
        signed_by: Option<Digest>,
    ) -> Option<(Pin, Vec<u8>)> {
        let (request, question) = (wanted.request, question(wanted, wanted.version()));
        let id = wanted
            .locked
            .map(Pin::id)
            .or(request.digest.map(|digest| digest.to_string()));
        // A branch moves on, so its tip is no answer for a locked commit.
        let this_run = this_run
            .filter(|answer| {
                request.git_ref.is_none() || id.as_ref().is_none_or(|id| *id == answer.pin.id())
            })
            .cloned();
        // A URL with no version in it may serve something else tomorrow.
        let settled = request.is_exact()
            && (request.version.is_some()
                || request.git_ref.is_some()
                || wanted.fetch_mode == FetchMode::Offline);
        let noted = || match id {
            _ if wanted.fetch_mode == FetchMode::Fresh => None,
            Some(id) => self.cache.note(&format!("{question}\n{id}")),
            None => settled.then(|| self.cache.note(&question)).flatten(),
        };
        let usable = |answer: Answer| {
            let fits = (signed_by.is_none() || answer.keyring == signed_by)
                && request
                    .digest
                    .is_none_or(|digest| answer.pin.digest == Some(digest));
            Some((answer.pin, self.cache.blob(fits.then_some(answer.blob)?)?))
        };
        noted().and_then(usable).or_else(|| usable(this_run?))
    }

    fn remember(&self, wanted: FetchRequest<'_>, answer: &Answer, bytes: &[u8], led_by_lock: bool) {
        self.cache.put_blob(answer.blob, bytes);
        let (asked, resolved) = (
            question(wanted, wanted.version()),
            question(wanted, answer.pin.version.as_deref()),
        );
        self.cache
            .put_note(&format!("{resolved}\n{}", answer.pin.id()), answer);
        if asked != resolved && wanted.request.digest.is_some() {
            self.cache
                .put_note(&format!("{asked}\n{}", answer.pin.id()), answer);
        }
        if !led_by_lock {
            self.cache.put_note(
                if wanted.request.is_exact() {
                    &asked
                } else {
                    &resolved
                },
                answer,
            );
        }
    }

    fn unpack(
        &self,
        wanted: FetchRequest<'_>,
        pin: Pin,
        bytes: &[u8],
        chart: Option<(Files, Vec<TreePath>)>,
    ) -> Result<Fetched> {
        let (limits, path) = (&self.settings.limits, wanted.path);
        let (mut top, mut commit) = (None, None);
        let unpacked = match wanted.request.source.kind() {
            SourceKind::Repo => chart
                .map_or_else(|| archive::unpack_chart(bytes, limits), Ok)
                .map(|(files, emptied)| {
                    let emptied = emptied.into_iter().filter_map(|link| {
                        path.map_or(Some(link.clone()), |path| link.below(path))
                    });
                    (archive::subtree(files, path), emptied.collect())
                }),
            SourceKind::Archive | SourceKind::Git => archive::unpack_source(bytes, path, limits)
                .map(|source| {
                    (top, commit) = (source.top, source.commit);
                    (source.files, Vec::new())
                }),
            SourceKind::File => Ok((
                Files::from([(TreePath::fixed(SINGLE_FILE), File::plain(bytes))]),
                Vec::new(),
            )),
        };
        let (files, emptied) = unpacked.map_err(|error| error.about(&pin.url))?;
        if files.is_empty() {
            let place = path
                .map(|path| format!(" below `{path}`"))
                .unwrap_or_default();
            return Err(Error::invalid(
                format!("{} has no files{place}", pin.url),
                "check `path`: it names a folder, and starts below the archive's top folder",
            ));
        }
        Ok(Fetched {
            pin,
            files,
            emptied,
            top,
            commit,
        })
    }

    /// The versions that the source offers, as `version` would spell them. `None` if it cannot name any.
    pub(crate) fn versions(
        &self,
        request: &ChartRequest,
        local: &dyn Local,
    ) -> Result<Option<Vec<String>>> {
        let address = request.source.address();
        Ok(match request.source.kind() {
            SourceKind::Repo
                if matches!(request.source, crate::model::source::Source::Registry(_)) =>
            {
                Some(oci::versions(
                    self,
                    &format!("{address}/{}", request.name),
                    request.version.as_deref(),
                )?)
            }
            SourceKind::Repo => Some(
                repo::releases(self, request, FetchMode::Cached, local)?
                    .into_iter()
                    .map(|release| release.version)
                    .collect(),
            ),
            SourceKind::Git if request.git_ref.is_some() => None,
            SourceKind::Git => Some(self.tags(address, local)?),
            SourceKind::Archive | SourceKind::File => {
                let Some(forge) =
                    GitHostUrl::of(address).filter(|forge| forge.revision.contains("{version}"))
                else {
                    return Ok(None);
                };
                Some(
                    self.tags(&forge.repository, local)?
                        .iter()
                        .filter_map(|tag| forge.version_in(tag))
                        .map(str::to_owned)
                        .collect(),
                )
            }
        })
    }

    /// The tags of a git repository.
    pub(crate) fn tags(&self, address: &str, local: &dyn Local) -> Result<Vec<String>> {
        Ok(git::refs(self, address, local)?
            .keys()
            .filter_map(|name| name.strip_prefix("refs/tags/"))
            .map(str::to_owned)
            .collect())
    }

    /// The newest commits of a branch that change `path`, at most `most`, the tip first.
    pub(crate) fn history(
        &self,
        address: &str,
        branch: &str,
        path: Option<&TreePath>,
        most: usize,
        local: &dyn Local,
    ) -> Result<Vec<String>> {
        git::history(self, address, branch, path, most, local)
    }
}

/// What the cache files an answer under. It leaves out mirrors, which stand in for the source.
fn question(wanted: FetchRequest<'_>, version: Option<&str>) -> String {
    let request = wanted.request;
    let detail = match request.source.kind() {
        SourceKind::Repo => request.name.clone(),
        SourceKind::Git => format!(
            "{:?} {:?}",
            request.git_ref,
            wanted.path.map(TreePath::as_str)
        ),
        SourceKind::Archive | SourceKind::File => String::new(),
    };
    let parts = (
        request.source.kind().key(),
        address::without_login(request.source.address()),
        detail,
        version,
    );
    serde_json::to_string(&parts).expect("text always serialises")
}

fn digest_differs(url: &str, served: &str, required: Digest) -> Error {
    let hint = hint!(
        "find out why it changed; to accept it, run {} with that version, or correct `digest`",
        Run::Upgrade.arg("--to").arg("VERSION")
    );
    Error::new(
        Code::UpstreamChanged,
        format!("{url} has the digest {served}, but the manifest requires {required}"),
        hint,
    )
}

/// The error for a request that none of the `available` versions meets.
fn no_such_version(source: &str, requested: Option<&str>, available: &[&str]) -> Error {
    let nearest = version::nearest(available.iter().copied(), requested.unwrap_or_default());
    let listed = if nearest.is_empty() {
        wording::list_some(available, 6)
    } else {
        nearest.join(", ")
    };
    let hint = match available {
        [] => "check the chart's name and source".to_owned(),
        _ => format!("the nearest versions are {listed}; set `version` to one of them"),
    };
    Error::unavailable(
        requested.map_or_else(
            || format!("{source} has no release"),
            |requested| format!("{source} has no version {requested}"),
        ),
        hint,
    )
}
