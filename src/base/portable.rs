//! Paths that are fine on Linux, but collide or cannot exist on macOS or Windows.

use std::collections::HashMap;

use crate::base::error::{Error, Result};
use crate::base::path::TreePath;

/// What the file system under a package cannot hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quirks {
    pub(crate) folds_case: bool,
    pub(crate) windows_names: bool,
}

pub(crate) fn check<'a>(paths: impl Iterator<Item = &'a TreePath>, quirks: Quirks) -> Result<()> {
    let hint = "leave it out with the chart's `remove`, or work on a file system that can hold it";
    let mut seen: HashMap<String, &str> = HashMap::new();
    for path in paths.filter(|_| quirks.folds_case || quirks.windows_names) {
        if let Some(part) = path
            .as_str()
            .split('/')
            .find(|part| quirks.windows_names && is_reserved(part))
        {
            return Err(Error::invalid(
                format!("Windows cannot have a file called `{part}`"),
                hint,
            )
            .at(path));
        }
        for spelling in path
            .folders()
            .chain([path.as_str()])
            .filter(|_| quirks.folds_case)
        {
            let first = *seen.entry(spelling.to_lowercase()).or_insert(spelling);
            if first != spelling {
                return Err(Error::invalid(
                    format!("`{first}` and `{spelling}` are one name here, where letter case does not count"),
                    hint,
                )
                .at(path));
            }
        }
    }
    Ok(())
}

fn is_reserved(name: &str) -> bool {
    let stem = name
        .split('.')
        .next()
        .unwrap_or(name)
        .trim_end()
        .to_ascii_uppercase();
    let is_port = matches!(
        stem.as_bytes(),
        [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    is_port
        || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || name.ends_with(['.', ' '])
        || name.contains(|c: char| c < ' ' || "<>:\"|?*\\".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(paths: &[&'static str], quirks: Quirks) -> bool {
        check(
            paths
                .iter()
                .map(|path| TreePath::fixed(path))
                .collect::<Vec<_>>()
                .iter(),
            quirks,
        )
        .is_ok()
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
            assert!(
                !passes(paths, windows) && passes(paths, Quirks::default()),
                "{paths:?}"
            );
        }
        assert!(passes(&["a/x", "a/y", "auxiliary.yaml", "com10"], windows));
    }
}
