//! Paths that are fine on Linux, but collide or cannot exist on macOS or Windows.

use std::collections::HashMap;

use crate::base::error::{Error, Result};
use crate::base::path::TreePath;

const HINT: &str =
    "leave it out with the chart's `remove`, or work on a file system that can hold it";

/// The device names besides the numbered ports.
const WINDOWS_DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];

/// What the file system under a package cannot hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quirks {
    /// Names that differ only in letter case are the same file.
    pub(crate) folds_case: bool,
    /// Device names and some characters are forbidden, as on Windows.
    pub(crate) windows_names: bool,
}

/// Fails at the first of `paths` that a file system with these quirks cannot hold.
pub(crate) fn check<'a>(paths: impl Iterator<Item = &'a TreePath>, quirks: Quirks) -> Result<()> {
    let mut spellings = Spellings::default();
    for path in paths {
        if quirks.windows_names {
            check_windows_names(path)?;
        }
        if quirks.folds_case {
            spellings.add(path)?;
        }
    }
    Ok(())
}

/// The first spelling of each file and folder so far, by its path in lower case.
#[derive(Default)]
struct Spellings<'a>(HashMap<String, &'a str>);

impl<'a> Spellings<'a> {
    /// Fails if `path`, or a folder that leads to it, was seen in another letter case.
    fn add(&mut self, path: &'a TreePath) -> Result<()> {
        for spelling in path.folders().chain([path.as_str()]) {
            let first = *self.0.entry(spelling.to_lowercase()).or_insert(spelling);
            if first != spelling {
                let message = format!(
                    "`{first}` and `{spelling}` are the same name on this file system, which \
                     ignores case"
                );
                return Err(Error::invalid(message, HINT).at(path));
            }
        }
        Ok(())
    }
}

fn check_windows_names(path: &TreePath) -> Result<()> {
    for part in path.as_str().split('/') {
        if is_forbidden_on_windows(part) {
            let message = format!("Windows cannot have a file called `{part}`");
            return Err(Error::invalid(message, HINT).at(path));
        }
    }
    Ok(())
}

fn is_forbidden_on_windows(name: &str) -> bool {
    let is_forbidden_char = |c: char| c < ' ' || "<>:\"|?*\\".contains(c);
    is_device_name(name) || name.ends_with(['.', ' ']) || name.contains(is_forbidden_char)
}

/// Whether Windows takes `name` for a device, which it does whatever the extension.
fn is_device_name(name: &str) -> bool {
    let (stem, _extension) = name.split_once('.').unwrap_or((name, ""));
    let stem = stem.trim_end().to_ascii_uppercase();
    let is_port = matches!(
        stem.as_bytes(),
        [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    is_port || WINDOWS_DEVICES.contains(&stem.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(paths: &[&'static str], quirks: Quirks) -> bool {
        let paths: Vec<TreePath> = paths.iter().map(|path| TreePath::fixed(path)).collect();
        check(paths.iter(), quirks).is_ok()
    }

    #[test]
    fn collisions_are_caught_only_where_they_happen() {
        let windows = Quirks {
            folds_case: true,
            windows_names: true,
        };
        for paths in [
            &["README.md", "readme.md"][..],
            &["A/x", "a/y"],
            &["t/aux.yaml"],
            &["com1"],
            &["a:b"],
            &["dot./x"],
        ] {
            assert!(!passes(paths, windows), "{paths:?}");
            assert!(passes(paths, Quirks::default()), "{paths:?}");
        }
        assert!(passes(&["a/x", "a/y", "auxiliary.yaml", "com10"], windows));
    }
}
