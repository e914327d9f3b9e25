//! Gets upstream files. A source ends at a tree, and no later step asks which kind it was.
//!
//! The lock's pin says which release to get, but is never trusted: bytes count only if the
//! manifest's source served them for that name and version, now or when they were cached.
//!
//! [`kinds`] has all that depends on the kind of source, [`answers`] decides when the cache may
//! stand in for a source, and [`transport`] gets the bytes at an address.

mod answers;
pub(crate) mod cache;
mod decoy;
mod download;
mod index_cache;
mod kinds;
mod provenance;
mod transport;
mod unpack;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::answers::Answers;
use self::cache::Cache;
use self::download::Download;
use self::kinds::Downloader;
use self::transport::Transport;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::file::File;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::effects::git::tag_survey::TaggedFolder;
use crate::effects::parallel;
use crate::effects::read_log;
use crate::effects::settings::Settings;
use crate::model::source::{ChartRequest, Pin};

/// How each hint for a download that its index does not vouch for starts.
pub(crate) const DISTRUST_HINT: &str = "the archive or the index was altered, so ask the \
    repository's owner; if you trust the download";

/// Files that a manifest names by a path. They come from the same snapshot as the manifest.
pub(crate) trait LocalFiles {
    fn read(&self, address: &str, limit: Limit) -> Result<Vec<u8>>;

    /// Where a local git repository is on disk.
    fn locate(&self, address: &str) -> Result<PathBuf>;

    /// The top folder of the user's own repository.
    fn root(&self) -> &Path;
}

/// Where upstream files may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FetchMode {
    /// Only the cache and local files.
    Offline,
    /// The cache, or else the source.
    Cached,
    /// The source, looking the version up again.
    Fresh,
}

/// How much of a source is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// The files below the request's `path`, by their paths from there.
    Folder,
    /// At least those and all that their symlinks lead to, by their paths from the top.
    WithLinkTargets,
}

/// Which files to get, and how.
#[derive(Clone, Copy)]
pub(crate) struct FetchRequest<'a> {
    pub(crate) chart: &'a ChartRequest,
    pub(crate) locked: Option<&'a Pin>,
    /// The folder of the download to keep, if not all of it.
    pub(crate) path: Option<&'a TreePath>,
    pub(crate) extent: Extent,
    pub(crate) fetch_mode: FetchMode,
    pub(crate) local: &'a dyn LocalFiles,
}

impl FetchRequest<'_> {
    /// The locked version if there is a lock, or else the one that the manifest asks for.
    fn version(&self) -> Option<&str> {
        match self.locked {
            Some(pin) => pin.version.as_deref(),
            None => self.chart.version.as_deref(),
        }
    }

    fn read_keyring(&self) -> Result<Option<Vec<u8>>> {
        match &self.chart.keyring {
            Some(file) => self.local.read(file, Limit::Download).map(Some),
            None => Ok(None),
        }
    }
}

/// One release's files.
pub(crate) struct Fetched {
    pub(crate) pin: Pin,
    /// The files below the request's `path`.
    pub(crate) files: Files,
    /// Links that became empty files, as in Helm.
    pub(crate) emptied: Vec<TreePath>,
    /// The first of an archive's entries that were left out for being in a `.git`.
    pub(crate) git_entry: Option<String>,
    /// What the index says of a download that is the locked one, if that is another digest.
    pub(crate) wrong_index_digest: Option<Digest>,
    /// A source archive's single top folder.
    pub(crate) top: Option<String>,
    /// The commit that `git archive` recorded in a source archive.
    pub(crate) commit: Option<String>,
    /// The download itself, unless it came from git.
    pub(crate) archive: Option<File>,
}

/// The way to every source, for one run. Threads share it, and what it has learnt.
pub(crate) struct Sources {
    downloader: Downloader,
    answers: Answers,
}

impl Sources {
    pub(crate) fn new(settings: Arc<Settings>) -> Sources {
        let cache = Cache::new(settings.cache_dir.clone());
        Sources {
            downloader: Downloader::new(Transport::new(settings, cache.clone())),
            answers: Answers::new(cache),
        }
    }

    /// The requested files. `None` if they are out of reach offline.
    pub(crate) fn fetch(&self, fetch: FetchRequest<'_>) -> Result<Option<Fetched>> {
        let keyring = fetch.read_keyring()?;
        let keyring_digest = keyring.as_deref().map(Digest::of);

        // Threads with the same question wait here, and then find the first one's answer.
        let shared_answer = self.answers.of_this_run(fetch);
        let mut this_run = parallel::lock(&shared_answer);
        if let Some(mut cached) = self
            .answers
            .recall(fetch, this_run.as_ref(), keyring_digest)
        {
            let fetched = self.unpack(fetch, &mut cached)?;
            return Ok(Some(with_archive(fetched, cached)));
        }
        let transport = self.downloader.transport();
        if fetch.fetch_mode == FetchMode::Offline && !transport.is_on_disk(&fetch.chart.source) {
            return Ok(None);
        }

        if !fetch.chart.source.is_local() {
            read_log::add_unknown("a source outside the repository");
        }
        let mut download = self.downloader.download(fetch)?;
        if let Some(required) = fetch.chart.digest {
            download.require_digest(required)?;
        }
        if let Some(keyring) = &keyring {
            download.require_signature(keyring)?;
        }
        let fetched = self.unpack(fetch, &mut download)?;
        *this_run = self.answers.remember(fetch, &download, keyring_digest);
        Ok(Some(with_archive(fetched, download)))
    }

    /// The versions that the source offers, as `version` would spell them. `None` if it has no
    /// way to list them.
    pub(crate) fn versions(
        &self,
        request: &ChartRequest,
        local: &dyn LocalFiles,
    ) -> Result<Option<Vec<String>>> {
        self.downloader.versions(request, local)
    }

    /// The tags of a git repository.
    pub(crate) fn tags(&self, address: &str, local: &dyn LocalFiles) -> Result<Vec<String>> {
        kinds::git::tags(&self.downloader, address, local)
    }

    /// What a git repository has in `folder` at each of `tags`.
    pub(crate) fn survey(
        &self,
        address: &str,
        tags: &[String],
        folder: Option<&TreePath>,
        local: &dyn LocalFiles,
    ) -> Result<BTreeMap<String, TaggedFolder>> {
        kinds::git::survey(&self.downloader, address, tags, folder, local)
    }

    /// The newest commits of a branch that change `path`, the tip first.
    pub(crate) fn history(
        &self,
        address: &str,
        branch: &str,
        path: Option<&TreePath>,
        max_commits: usize,
        local: &dyn LocalFiles,
    ) -> Result<Vec<String>> {
        kinds::git::history(&self.downloader, address, branch, path, max_commits, local)
    }

    fn unpack(&self, fetch: FetchRequest<'_>, download: &mut Download) -> Result<Fetched> {
        let fetched = self
            .downloader
            .unpack(fetch, download)
            .map_err(|error| error.about(&download.pin.url))?;
        if fetched.files.is_empty() {
            return Err(no_files(&fetched.pin.url, fetch.path));
        }
        Ok(fetched)
    }
}

fn with_archive(fetched: Fetched, download: Download) -> Fetched {
    let is_from_git = download.pin.commit.is_some();
    Fetched {
        wrong_index_digest: download.wrong_index_digest,
        archive: (!is_from_git).then(|| File::plain(download.bytes)),
        ..fetched
    }
}

fn no_files(url: &str, folder: Option<&TreePath>) -> Error {
    let message = match folder {
        Some(folder) => format!("{url} has no files below `{folder}`"),
        None => format!("{url} has no files"),
    };
    Error::invalid(
        message,
        "check `path`: it names a folder, and starts below the archive's top folder",
    )
    .with_kind(ErrorKind::NoFiles)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For tests of sources that are not local.
    pub(super) struct NoFiles;

    impl LocalFiles for NoFiles {
        fn read(&self, address: &str, _: Limit) -> Result<Vec<u8>> {
            panic!("{address} was taken for a local file")
        }

        fn locate(&self, address: &str) -> Result<PathBuf> {
            panic!("{address} was taken for a local repository")
        }

        fn root(&self) -> &Path {
            Path::new(".")
        }
    }
}
