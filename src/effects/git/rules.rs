//! What git would do to a file: ignore it, convert its line ends, or filter it.

use std::collections::HashSet;
use std::path::Path;

use git2::{AttrCheckFlags, AttrValue};

use super::{Repo, command};
use crate::base::error::Result;
use crate::base::portable::Quirks;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Config {
    pub(crate) tracks_modes: bool,
    pub(crate) has_symlinks: bool,
    pub(crate) quirks: Quirks,
    autocrlf: bool,
}

/// What `git add` does to a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    None,
    /// CRLF becomes LF.
    Text,
    /// CRLF becomes LF, unless the file looks binary or the index has it with CRLF.
    Auto,
    /// The named attribute rewrites it in a way that we do not follow.
    Other(&'static str),
}

const KEYS: [&str; 5] = [
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.protectntfs",
    "core.autocrlf",
];
const ATTRIBUTES: [&str; 6] = [
    "text",
    "crlf",
    "eol",
    "filter",
    "ident",
    "working-tree-encoding",
];

impl Repo {
    /// Whether the environment holds settings that only the git command reads.
    fn has_overrides(&self) -> bool {
        self.settings
            .env
            .names()
            .any(|name| name.starts_with("GIT_CONFIG"))
    }

    pub(crate) fn config(&self) -> Result<Config> {
        self.config.get_or_init(|| self.read_config()).clone()
    }

    fn read_config(&self) -> Result<Config> {
        let native = || {
            self.native(|repo| {
                let config = repo.config()?;
                let value = |key: &str| {
                    config
                        .get_bool(key)
                        .map(|is_set| is_set.to_string())
                        .or_else(|_| config.get_string(key))
                        .ok()
                };
                Ok(KEYS.map(value))
            })
        };
        let listed = || {
            let said = command::answer(
                self.git()
                    .args(["config", "-z", "--get-regexp", "^core\\."]),
                b"",
            )?
            .unwrap_or_default();
            let settings: Vec<String> = command::fields(&said).collect();
            let value = |key: &str| {
                settings
                    .iter()
                    .map(|setting| setting.split_once('\n').unwrap_or((setting, "true")))
                    .rfind(|setting| setting.0 == key)
            };
            Ok(KEYS.map(|key| value(key).map(|setting| setting.1.to_lowercase())))
        };
        let values: Result<_> = (!self.has_overrides())
            .then(native)
            .flatten()
            .map_or_else(listed, Ok);
        let [modes, symlinks, folds_case, ntfs, autocrlf] = values?.map(|value| {
            value.map(|value| !["false", "no", "off", "0", ""].contains(&value.as_str()))
        });
        Ok(Config {
            tracks_modes: modes.unwrap_or(true) && cfg!(unix),
            has_symlinks: symlinks.unwrap_or(true),
            quirks: Quirks {
                folds_case: folds_case.unwrap_or(false),
                windows_names: ntfs.unwrap_or(false) || cfg!(windows),
            },
            autocrlf: autocrlf.unwrap_or(false),
        })
    }

    /// A quick answer, good enough to choose where to look for packages. End a folder with `/`.
    pub(crate) fn seems_ignored(&self, path: &str) -> bool {
        self.native(|repo| repo.is_path_ignored(path))
            .unwrap_or_else(|| {
                self.ignored(&[path])
                    .is_ok_and(|ignored| !ignored.is_empty())
            })
    }

    /// Those of `paths` that an ignore rule covers, whether or not they are tracked.
    pub(crate) fn ignored(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let suspects = |repo: &git2::Repository| {
            paths
                .iter()
                .filter_map(|path| {
                    repo.is_path_ignored(path)
                        .map(|is| is.then(|| path.to_string()))
                        .transpose()
                })
                .collect()
        };
        let native: Option<HashSet<String>> = self.native(suspects);
        if paths.is_empty()
            || !self.has_overrides() && native.as_ref().is_some_and(HashSet::is_empty)
        {
            return Ok(HashSet::new());
        }
        // libgit2 drops some `!` rules, so git has the last word wherever it is installed. A leading `./`
        // keeps a name from being read as pathspec magic.
        let literal: Vec<String> = paths.iter().map(|path| format!("./{path}")).collect();
        let input = command::joined(&literal.iter().map(String::as_str).collect::<Vec<_>>());
        match command::answer(
            self.git()
                .args(["check-ignore", "--no-index", "--stdin", "-z"]),
            &input,
        ) {
            Ok(said) => Ok(command::fields(&said.unwrap_or_default())
                .map(|path| path.strip_prefix("./").unwrap_or(&path).to_owned())
                .collect()),
            Err(error) => native.ok_or(error),
        }
    }

    /// The conversion of each of `paths`.
    pub(crate) fn conversions(&self, paths: &[&str]) -> Result<Vec<Conversion>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let native = || {
            self.native(|repo| {
                let value = |(path, name): (&&str, &str)| {
                    Ok(
                        match AttrValue::from_bytes(repo.get_attr_bytes(
                            Path::new(path),
                            name,
                            AttrCheckFlags::FILE_THEN_INDEX,
                        )?) {
                            AttrValue::True => "set".to_owned(),
                            AttrValue::False => "unset".to_owned(),
                            AttrValue::String(text) => text.to_owned(),
                            _ => "unspecified".to_owned(),
                        },
                    )
                };
                paths
                    .iter()
                    .flat_map(|path| ATTRIBUTES.map(|name| (path, name)))
                    .map(value)
                    .collect()
            })
        };
        let listed = || {
            let said = command::output(
                self.git()
                    .args(["check-attr", "--stdin", "-z"])
                    .args(ATTRIBUTES),
                &command::joined(paths),
            )?;
            Ok(command::fields(&said).skip(2).step_by(3).collect())
        };
        let values: Result<Vec<String>> = (!self.has_overrides())
            .then(native)
            .flatten()
            .map_or_else(listed, Ok);
        let autocrlf = self.config()?.autocrlf;
        let conversion = |values: &[String]| {
            let is_given = |at: usize| !["unset", "unspecified"].contains(&values[at].as_str());
            match values[usize::from(values[0] == "unspecified")].as_str() {
                _ if (3..6).any(is_given) => {
                    Conversion::Other(ATTRIBUTES[(3..6).find(|at| is_given(*at)).unwrap_or(3)])
                }
                "unset" => Conversion::None,
                "set" | "input" => Conversion::Text,
                "auto" => Conversion::Auto,
                _ if is_given(2) => Conversion::Text,
                _ if autocrlf => Conversion::Auto,
                _ => Conversion::None,
            }
        };
        Ok(values?
            .chunks_exact(ATTRIBUTES.len())
            .map(conversion)
            .collect())
    }
}
