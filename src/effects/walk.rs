//! Walks folders on disk. Symlinks inside a folder are never followed.
//!
//! A walk does not judge what it meets. A folder that it cannot read and a name that it cannot
//! spell go to the caller as data, because only the caller knows whether they matter.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::effects::read_log;

/// Many threads walk at once, and a deep tree must not use up the process's file descriptors.
const MAX_OPEN_FOLDERS: usize = 8;

/// What a [`Walk`] meets. Paths are `/`-separated and start at the walk's base.
#[derive(Debug)]
pub(crate) enum Walked {
    /// A folder. Its content comes next, unless [`Walk::skip_folder`] is called.
    Folder(String),
    FileOrLink(String),
    /// A pipe, socket or device.
    Special(String),
    /// An entry whose name is not UTF-8, with the bad bytes replaced. It is not entered.
    NotUtf8(String),
    /// A folder whose content could not be read, or not all of it.
    Unreadable {
        folder: String,
        error: io::Error,
    },
}

/// Everything below one folder, depth first and otherwise in no particular order.
pub(crate) struct Walk {
    top: String,
    top_on_disk: PathBuf,
    entries: walkdir::IntoIter,
    takes_any_name: bool,
}

impl Walk {
    /// Walks the folder `top`, which is a path from `base`. `top` itself is not yielded.
    pub(crate) fn new(base: &Path, top: &str) -> Walk {
        let top_on_disk = base.join(top);
        Walk {
            top: top.to_owned(),
            entries: walker(&top_on_disk).min_depth(1).into_iter(),
            top_on_disk,
            takes_any_name: false,
        }
    }

    /// Treats a name that is not UTF-8 like any other, with the bad bytes replaced. The paths that
    /// hold such a name lead nowhere.
    pub(crate) fn with_any_name(mut self) -> Walk {
        self.takes_any_name = true;
        self
    }

    /// Leaves out the content of a folder. Call it only directly after a [`Walked::Folder`].
    pub(crate) fn skip_folder(&mut self) {
        self.entries.skip_current_dir();
    }

    fn path_from_base(&self, from_top: &Path) -> String {
        let mut path = self.top.clone();
        for part in from_top {
            if !path.is_empty() {
                path.push('/');
            }
            path.push_str(&part.to_string_lossy());
        }
        path
    }

    fn describe(&mut self, entry: &DirEntry) -> Walked {
        let path = self.path_from_base(entry.relative_path());
        let file_type = entry.file_type();
        if !self.takes_any_name && entry.file_name().to_str().is_none() {
            if file_type.is_dir() {
                self.skip_folder();
            }
            Walked::NotUtf8(path)
        } else if file_type.is_dir() {
            Walked::Folder(path)
        } else if file_type.is_file() || file_type.is_symlink() {
            Walked::FileOrLink(path)
        } else {
            Walked::Special(path)
        }
    }

    fn describe_failure(&self, error: walkdir::Error) -> Walked {
        let from_top = error
            .path()
            .and_then(|folder| folder.strip_prefix(&self.top_on_disk).ok())
            .unwrap_or(Path::new(""));
        Walked::Unreadable {
            folder: self.path_from_base(from_top),
            error: system_error(error),
        }
    }
}

impl Iterator for Walk {
    type Item = Walked;

    fn next(&mut self) -> Option<Walked> {
        Some(match self.entries.next()? {
            Ok(entry) => self.describe(&entry),
            Err(error) => self.describe_failure(error),
        })
    }
}

/// The names directly in `folder`, in no particular order.
pub(crate) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in walker(folder).min_depth(1).max_depth(1) {
        let entry = entry.map_err(system_error)?;
        names.push(entry.file_name().to_owned());
    }
    Ok(names)
}

/// The folders below `top`, each before the folder that holds it.
pub(crate) fn folders_innermost_first(top: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for entry in walker(top).min_depth(1).contents_first(true) {
        let entry = entry.map_err(system_error)?;
        if entry.file_type().is_dir() {
            folders.push(entry.into_path());
        }
    }
    Ok(folders)
}

fn walker(folder: &Path) -> WalkDir {
    read_log::add_unknown("the disk");
    // With a trailing slash the system refuses a file, which would otherwise look like an empty
    // folder.
    WalkDir::new(folder.join("")).max_open(MAX_OPEN_FOLDERS)
}

/// The system's own error. Converting with `From` would replace its message with walkdir's.
fn system_error(error: walkdir::Error) -> io::Error {
    // Only a loop of links has none, and links are not followed.
    error
        .into_io_error()
        .unwrap_or_else(|| io::ErrorKind::Other.into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn folder_with(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files {
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        folder
    }

    /// What the walk yields, sorted, when it skips every folder called `skipped`.
    fn walked(base: &Path, top: &str) -> Vec<String> {
        let mut seen = Vec::new();
        let mut walk = Walk::new(base, top);
        while let Some(next) = walk.next() {
            if matches!(&next, Walked::Folder(path) if path.ends_with("skipped")) {
                walk.skip_folder();
            }
            seen.push(format!("{next:?}"));
        }
        seen.sort();
        seen
    }

    #[test]
    fn paths_start_at_the_base_and_a_skipped_folder_is_not_entered() {
        let base = folder_with(&["top/a", "top/skipped/b", "top/z/c", "beside"]);
        assert_eq!(
            walked(base.path(), "top"),
            [
                r#"FileOrLink("top/a")"#,
                r#"FileOrLink("top/z/c")"#,
                r#"Folder("top/skipped")"#,
                r#"Folder("top/z")"#,
            ]
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn links_and_folders_with_bad_names_are_reported_but_not_entered() {
        use std::os::unix::ffi::OsStringExt;

        let base = folder_with(&["real/a"]);
        std::os::unix::fs::symlink("real", base.path().join("link")).unwrap();
        let bad_name = OsString::from_vec(b"bad\xff".to_vec());
        fs::create_dir_all(base.path().join(bad_name).join("inner")).unwrap();
        assert_eq!(
            walked(base.path(), ""),
            [
                r#"FileOrLink("link")"#,
                r#"FileOrLink("real/a")"#,
                r#"Folder("real")"#,
                "NotUtf8(\"bad\u{fffd}\")",
            ]
        );
    }

    #[test]
    fn a_walk_names_the_folder_that_it_cannot_read_and_goes_on() {
        let base = folder_with(&["top/gone/a", "top/kept"]);
        let mut unreadable = Vec::new();
        let mut files = Vec::new();
        for next in Walk::new(base.path(), "top") {
            match next {
                Walked::Folder(path) => fs::remove_dir_all(base.path().join(path)).unwrap(),
                Walked::FileOrLink(path) => files.push(path),
                Walked::Unreadable { folder, error } => unreadable.push((folder, error.kind())),
                other => panic!("{other:?}"),
            }
        }
        assert_eq!(unreadable, [("top/gone".into(), io::ErrorKind::NotFound)]);
        assert_eq!(files, ["top/kept"]);
    }

    #[test]
    fn names_lists_one_level() {
        let base = folder_with(&["a", "b/c"]);
        let mut found = names(base.path()).unwrap();
        found.sort();
        assert_eq!(found, ["a", "b"]);
    }

    #[test]
    #[cfg(unix)]
    fn what_is_not_a_folder_fails_with_the_message_of_the_system() {
        let base = folder_with(&["file"]);
        for name in ["file", "absent"] {
            let path = base.path().join(name);
            assert_eq!(
                names(&path).unwrap_err().to_string(),
                fs::read_dir(&path).unwrap_err().to_string()
            );
        }
    }

    #[test]
    fn inner_folders_come_before_outer_ones() {
        let base = folder_with(&["a/b/file"]);
        assert_eq!(
            folders_innermost_first(base.path()).unwrap(),
            [base.path().join("a/b"), base.path().join("a")]
        );
    }
}
