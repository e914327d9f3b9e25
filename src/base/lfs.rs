//! The pointers that Git LFS keeps in place of large files.

use crate::base::digest::Digest;

const FIRST_LINE: &str = "version https://git-lfs.github.com/spec/v1";
/// The specification allows no larger pointer.
const MAX_BYTES: usize = 1024;

/// The digest of the file that `bytes` stand for, if they are a pointer.
pub(crate) fn pointed_to(bytes: &[u8]) -> Option<Digest> {
    if bytes.len() > MAX_BYTES || !bytes.starts_with(FIRST_LINE.as_bytes()) {
        return None;
    }
    let mut lines = str::from_utf8(bytes).ok()?.lines();
    Digest::parse(lines.find_map(|line| line.strip_prefix("oid "))?)
}
