//! What differs between the systems that the tests run on.

use std::path::Path;

pub use self::system::*;

/// Without these, no program starts or opens a socket on Windows.
pub const SYSTEM_VARIABLES: [&str; 3] = ["SYSTEMROOT", "PATHEXT", "COMSPEC"];

/// `path`, which is a value of the variable PATH, with `folder` first.
pub fn prepend_to_path(folder: &Path, path: &str) -> String {
    let folders = std::iter::once(folder.to_owned()).chain(std::env::split_paths(path));
    let joined = std::env::join_paths(folders).unwrap();
    joined.into_string().unwrap()
}

#[cfg(unix)]
mod system {
    use std::fs::{self, Metadata};
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode()
    }

    /// What tells a file from another that has taken its place.
    pub fn file_id(metadata: &Metadata) -> u64 {
        metadata.ino()
    }
}

#[cfg(windows)]
mod system {
    use std::fs::Metadata;
    use std::os::windows::fs::MetadataExt;
    pub use std::os::windows::fs::symlink_file as symlink;
    use std::path::Path;

    pub fn set_mode(_path: &Path, _mode: u32) {}

    pub fn mode(_metadata: &Metadata) -> u32 {
        0o644
    }

    pub fn file_id(metadata: &Metadata) -> u64 {
        metadata.creation_time()
    }
}
