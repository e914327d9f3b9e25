//! Reads the blobs that git keeps in files of their own, as it does with all that is newly staged.
//!
//! libgit2 is much slower: it looks for each file several times, inflates with the system's
//! zlib, and lends the result, which then has to be copied. Whatever is not plainly a sound blob is
//! left to it.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use flate2::bufread::ZlibDecoder;

use crate::base::limits;
use crate::effects::walk;

/// Enough for `blob `, any size, and a NUL.
const MAX_HEADER_BYTES: usize = 32;

pub(super) struct LooseObjects {
    folder: PathBuf,
    /// Each holds the objects whose ids start with its name. A packed repository has few of them.
    subfolders: HashSet<OsString>,
}

/// A blob whose header has been read.
struct OpenBlob {
    size: u64,
    content: BufReader<ZlibDecoder<BufReader<File>>>,
}

impl LooseObjects {
    /// `folder` is git's `objects`.
    pub(super) fn new(folder: PathBuf) -> LooseObjects {
        LooseObjects {
            subfolders: HashSet::from_iter(walk::names(&folder).unwrap_or_default()),
            folder,
        }
    }

    pub(super) fn size(&self, id: &str) -> Option<u64> {
        Some(self.open(id)?.size)
    }

    pub(super) fn content(&self, id: &str) -> Option<Vec<u8>> {
        let OpenBlob { size, content } = self.open(id)?;
        let bytes = limits::read_at_most(content, size, size).ok()??;
        (bytes.len() as u64 == size).then_some(bytes)
    }

    fn open(&self, id: &str) -> Option<OpenBlob> {
        let (subfolder, name) = id.split_at_checked(2)?;
        if !self.subfolders.contains(OsStr::new(subfolder)) {
            return None;
        }
        let file = File::open(self.folder.join(subfolder).join(name)).ok()?;
        let inflated = ZlibDecoder::new(BufReader::new(file));
        let mut content = BufReader::with_capacity(MAX_HEADER_BYTES, inflated);
        let mut header = Vec::new();
        let mut start = content.by_ref().take(MAX_HEADER_BYTES as u64);
        start.read_until(b'\0', &mut header).ok()?;
        let digits = header.strip_prefix(b"blob ")?.strip_suffix(b"\0")?;
        let size = str::from_utf8(digits).ok()?.parse().ok()?;
        Some(OpenBlob { size, content })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::ZlibEncoder;
    use git2::Repository;

    use super::*;

    #[test]
    fn a_blob_reads_as_libgit2_wrote_it_and_other_objects_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::init(folder.path()).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let blobs = [0, 1, 24, 25, 26, 8192, 300_000].map(|size| {
            let bytes = Vec::from_iter((0..size).map(|_| random.u8(..16)));
            (repo.blob(&bytes).unwrap().to_string(), bytes)
        });
        let tree = repo.treebuilder(None).unwrap().write().unwrap();
        let loose = LooseObjects::new(repo.path().join("objects"));
        for (id, bytes) in blobs {
            assert_eq!(loose.size(&id), Some(bytes.len() as u64));
            assert!(loose.content(&id) == Some(bytes));
        }
        assert_eq!(loose.content(&tree.to_string()), None);
    }

    #[test]
    fn a_damaged_blob_is_not_read() {
        let deflate = |object: &str| {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
            encoder.write_all(object.as_bytes()).unwrap();
            encoder.finish().unwrap()
        };
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("ab")).unwrap();
        let loose = LooseObjects::new(folder.path().to_owned());
        let read = |stored: &[u8]| {
            fs::write(folder.path().join("ab/cd"), stored).unwrap();
            loose.content("abcd")
        };
        let text = "x".repeat(100);
        let sound = deflate(&format!("blob 100\0{text}"));
        assert_eq!(read(&sound), Some(text.clone().into_bytes()));
        for size in ["99", "101", "", "99999999999999"] {
            assert_eq!(read(&deflate(&format!("blob {size}\0{text}"))), None);
        }
        for length in 0..sound.len() {
            assert_eq!(read(&sound[..length]), None, "cut to {length}");
        }
        let mut altered = sound;
        altered[80] = b'y';
        assert_eq!(read(&altered), None);
    }
}
