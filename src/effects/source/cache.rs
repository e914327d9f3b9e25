//! The download cache. Everything in it is hashed on reading and published by a rename, so processes
//! share it without locks, and a damaged entry is only a miss. Failing to write it is never an error.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::effects::interrupt;

/// Downloads, by their own hash.
const BLOBS: &str = "blobs-v1";
/// Where each download came from, by the hash of the question that it answers.
const NOTES: &str = "notes-v1";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Cache(Option<PathBuf>);

impl Cache {
    pub(crate) fn new(folder: Option<PathBuf>) -> Cache {
        Cache(folder)
    }

    pub(crate) fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        self.read(BLOBS, digest)
            .filter(|bytes| Digest::of(bytes) == digest)
    }

    pub(crate) fn put_blob(&self, digest: Digest, bytes: &[u8]) {
        self.write(BLOBS, digest, bytes);
    }

    /// A note is a line of JSON after a line with the hash of its key and itself.
    pub(crate) fn note<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let text = String::from_utf8(self.read(NOTES, Digest::of(key.as_bytes()))?).ok()?;
        let (hash, json) = text.split_once('\n')?;
        serde_json::from_str(json)
            .ok()
            .filter(|_| hash == seal(key, json))
    }

    pub(crate) fn put_note(&self, key: &str, note: &impl Serialize) {
        if let Ok(json) = serde_json::to_string(note) {
            self.write(
                NOTES,
                Digest::of(key.as_bytes()),
                format!("{}\n{json}", seal(key, &json)).as_bytes(),
            );
        }
    }

    fn read(&self, bucket: &str, name: Digest) -> Option<Vec<u8>> {
        let mut file = fs::File::open(self.0.as_ref()?.join(bucket).join(name.hex())).ok()?;
        // The modification time says when an entry was last used, to the day, for `prune`.
        if file.metadata().is_ok_and(|metadata| age(&metadata) > DAY) {
            _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        std::io::Read::read_to_end(&mut file, &mut bytes)
            .ok()
            .map(|_| bytes)
    }

    fn write(&self, bucket: &str, name: Digest, bytes: &[u8]) -> Option<()> {
        let (folder, _guard) = (self.0.as_ref()?.join(bucket), interrupt::Guard::new());
        interrupt::check().ok()?;
        let create = || tempfile::NamedTempFile::new_in(&folder).ok();
        let mut file =
            create().or_else(|| fs::create_dir_all(&folder).ok().and_then(|()| create()))?;
        file.write_all(bytes).ok()?;
        file.persist(folder.join(name.hex())).ok().map(drop)
    }

    /// Removes the entries not used for `days`. Gives how many, and their size.
    pub(crate) fn prune(&self, days: u32) -> Result<(usize, u64)> {
        let (mut count, mut size) = (0, 0);
        for folder in self
            .0
            .iter()
            .flat_map(|root| [root.join(BLOBS), root.join(NOTES)])
            .filter(|folder| folder.is_dir())
        {
            let failed = |path: &Path, error: &std::io::Error| {
                Error::io(format!("prune {}", path.display()), error)
            };
            for entry in fs::read_dir(&folder)
                .map_err(|error| failed(&folder, &error))?
                .flatten()
            {
                let Some(metadata) = entry
                    .metadata()
                    .ok()
                    .filter(|metadata| metadata.is_file() && age(metadata) >= DAY * days)
                else {
                    continue;
                };
                match fs::remove_file(entry.path()) {
                    Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                        return Err(failed(&entry.path(), &error));
                    }
                    _ => (count, size) = (count + 1, size + metadata.len()),
                }
            }
        }
        Ok((count, size))
    }
}

fn seal(key: &str, json: &str) -> String {
    Digest::of(format!("{key}\n{json}").as_bytes()).hex()
}

fn age(metadata: &fs::Metadata) -> Duration {
    metadata
        .modified()
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}
