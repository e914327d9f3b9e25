//! The download cache on disk: blobs, and notes that say where each blob came from.
//!
//! Every entry is hashed on reading and published by a rename, so processes share the cache
//! without locks, and a damaged entry is only a miss. Failing to write it is never an error.

use std::fs;
use std::io::{self, Read as _, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use tracing::debug;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::effects::read_log::{self, Read};
use crate::effects::{interrupt, walk};

/// The folder of downloads, each named by its own hash.
const BLOBS: &str = "blobs-v1";
/// The folder of notes, each named by the hash of its key.
const NOTES: &str = "notes-v1";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub(crate) struct Cache {
    /// Without a folder, every read is a miss.
    root: Option<PathBuf>,
}

/// What shows that an entry is still the same, without reading it.
#[derive(Hash)]
pub(crate) struct Stamp {
    size: u64,
    modified: SystemTime,
    /// Whoever relies on the entry then reads it again, which keeps `prune` away from it.
    is_idle: bool,
}

/// How much a prune removed.
pub(crate) struct Freed {
    pub(crate) files: usize,
    pub(crate) bytes: u64,
}

impl Cache {
    pub(crate) fn new(root: Option<PathBuf>) -> Cache {
        Cache { root }
    }

    pub(super) fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        self.read(BLOBS, digest)
            .filter(|bytes| Digest::of(bytes) == digest)
    }

    pub(super) fn put_blob(&self, digest: Digest, bytes: &[u8]) {
        self.write(BLOBS, || digest, bytes);
    }

    /// The same where the digest is not known yet. A large blob is hashed while it is written.
    pub(super) fn hash_and_put_blob(&self, bytes: &[u8]) -> Digest {
        const BYTES_WORTH_A_THREAD: usize = 1 << 20;
        let known = OnceLock::new();
        let digest = || *known.get_or_init(|| Digest::of(bytes));
        thread::scope(|scope| {
            if bytes.len() >= BYTES_WORTH_A_THREAD {
                _ = thread::Builder::new().spawn_scoped(scope, digest);
            }
            self.write(BLOBS, digest, bytes);
        });
        digest()
    }

    /// A note is stored as a line with its checksum, then a line of JSON.
    pub(crate) fn note<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = self.read(NOTES, Digest::of(key.as_bytes()))?;
        let text = String::from_utf8(bytes).ok()?;
        let (stored_checksum, json) = text.split_once('\n')?;
        if stored_checksum != checksum(key, json) {
            return None;
        }
        serde_json::from_str(json).ok()
    }

    pub(crate) fn put_note(&self, key: &str, note: &impl Serialize) {
        let Ok(json) = serde_json::to_string(note) else {
            return;
        };
        let text = format!("{}\n{json}", checksum(key, &json));
        self.write(NOTES, || Digest::of(key.as_bytes()), text.as_bytes());
    }

    /// That of the entry in a [`Read::CacheEntry`], if it is there.
    pub(crate) fn stamp(&self, entry: &str) -> Option<Stamp> {
        let metadata = fs::metadata(self.root.as_ref()?.join(entry)).ok()?;
        Some(Stamp {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            is_idle: age(&metadata) > 7 * DAY,
        })
    }

    /// Removes the entries not used for `days`.
    pub(crate) fn prune(&self, days: u32) -> Result<Freed> {
        let mut sizes = Vec::new();
        if let Some(root) = &self.root {
            for folder in [BLOBS, NOTES] {
                sizes.extend(remove_unused(&root.join(folder), DAY * days)?);
            }
        }
        Ok(Freed {
            files: sizes.len(),
            bytes: sizes.iter().sum(),
        })
    }

    fn read(&self, folder: &str, name: Digest) -> Option<Vec<u8>> {
        let entry = format!("{folder}/{}", name.hex());
        let file = fs::File::open(self.root.as_ref()?.join(&entry));
        read_log::add(|| Read::CacheEntry {
            file: entry,
            was_there: file.is_ok(),
        });
        let mut file = file.ok()?;
        // The modification time tells `prune` when an entry was last used, to the day.
        if file.metadata().is_ok_and(|metadata| age(&metadata) > DAY) {
            _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    fn write(&self, folder: &str, name: impl FnOnce() -> Digest, bytes: &[u8]) {
        let Some(root) = &self.root else {
            return;
        };
        let folder = root.join(folder);
        // An interrupt must not leave the temporary file behind.
        let _guard = interrupt::CleanupGuard::new();
        if interrupt::check().is_err() {
            return;
        }
        match publish(&folder, name, bytes) {
            Ok(path) => debug!("cached {} bytes in {}", bytes.len(), path.display()),
            Err(error) => debug!("cannot write to the cache in {}: {error}", folder.display()),
        }
    }
}

/// Writes a file in `folder`, so that no reader sees a part of it. Its `name` is asked for last.
fn publish(folder: &Path, name: impl FnOnce() -> Digest, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut file = match temporary_file(folder) {
        Ok(file) => file,
        Err(_) => {
            fs::create_dir_all(folder)?;
            temporary_file(folder)?
        }
    };
    file.write_all(bytes)?;
    let path = folder.join(name().hex());
    file.persist(&path)?;
    Ok(path)
}

/// Users may share a cache, so the umask decides who can read it.
fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))
}

/// Removes the files in `folder` that are at least `min_age` old. Returns the size of each.
fn remove_unused(folder: &Path, min_age: Duration) -> Result<Vec<u64>> {
    let mut sizes = Vec::new();
    if !folder.is_dir() {
        return Ok(sizes);
    }
    let names = walk::names(folder).map_err(|error| cannot_prune(folder, &error))?;
    for name in names {
        let path = folder.join(name);
        let Ok(metadata) = fs::symlink_metadata(&path) else {
            continue;
        };
        if !metadata.is_file() || age(&metadata) < min_age {
            continue;
        }
        // Another process may be pruning too.
        if let Err(error) = fs::remove_file(&path)
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(cannot_prune(&path, &error));
        }
        sizes.push(metadata.len());
    }
    Ok(sizes)
}

fn cannot_prune(path: &Path, error: &io::Error) -> Error {
    Error::io(format!("prune {}", path.display()), error)
}

/// It covers the key too, so that a note is not valid under another name.
fn checksum(key: &str, json: &str) -> String {
    Digest::of(format!("{key}\n{json}").as_bytes()).hex()
}

fn age(metadata: &fs::Metadata) -> Duration {
    metadata
        .modified()
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}
