//! Git's settings that decide how it sees the files of the working tree.

use git2::Repository;

use super::libgit2::{self, Libgit2, NeedsGit};
use super::program::GitProgram;
use crate::base::error::Result;
use crate::base::portable::Quirks;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Config {
    /// Whether git notices a change of the executable bit.
    pub(crate) tracks_modes: bool,
    /// Whether git checks out a symlink as one, and not as a file that holds the target.
    pub(crate) has_symlinks: bool,
    pub(crate) quirks: Quirks,
    /// Whether git converts line ends where no attribute says to.
    pub(super) autocrlf: bool,
}

impl Config {
    /// `flag` gives the value of a setting, or `None` if it is not set.
    fn from_flags(flag: impl Fn(&str) -> Option<bool>) -> Config {
        Config {
            tracks_modes: flag("core.filemode").unwrap_or(true) && cfg!(unix),
            has_symlinks: flag("core.symlinks").unwrap_or(true),
            quirks: Quirks {
                folds_case: flag("core.ignorecase").unwrap_or(false),
                windows_names: flag("core.protectntfs").unwrap_or(false) || cfg!(windows),
            },
            autocrlf: flag("core.autocrlf").unwrap_or(false),
        }
    }
}

pub(super) fn read(libgit2: &Libgit2, program: &GitProgram) -> Result<Config> {
    const ACTION: &str = "read the configuration";
    let answer = if program.has_config_overrides() {
        Err(libgit2::fall_back(ACTION, "a GIT_CONFIG variable is set"))
    } else {
        libgit2.ask(ACTION, read_with_libgit2)
    };
    answer.or_else(|NeedsGit| read_with_git(program))
}

fn read_with_libgit2(repo: &Repository) -> Result<Config, git2::Error> {
    let config = repo.config()?;
    Ok(Config::from_flags(|key| match config.get_bool(key) {
        Ok(flag) => Some(flag),
        Err(_) => Some(is_on(&config.get_string(key).ok()?)),
    }))
}

fn read_with_git(program: &GitProgram) -> Result<Config> {
    let settings = program.core_settings()?;
    Ok(Config::from_flags(|key| {
        Some(is_on(&settings.get(key)?.to_lowercase()))
    }))
}

/// Whether libgit2 would find other ignore rules or attributes than git. It reads no `GIT_CONFIG`
/// variable, but most of those are about something else.
pub(super) fn misleads_libgit2(libgit2: &Libgit2, program: &GitProgram) -> bool {
    const KEYS: [&str; 4] = [
        "core.attributesfile",
        "core.excludesfile",
        "core.ignorecase",
        "attr.tree",
    ];
    if !program.has_config_overrides() {
        return false;
    }
    let Ok(by_git) = program.core_settings() else {
        return true;
    };
    let agrees = libgit2.ask("read the configuration", |repo| {
        let config = repo.config()?;
        let agrees_on = |key: &&str| config.get_string(key).ok().as_ref() == by_git.get(*key);
        Ok(KEYS.iter().all(agrees_on))
    });
    !agrees.unwrap_or(false)
}

/// Everything but git's words for false counts as on, because `core.autocrlf` may be `input`.
fn is_on(value: &str) -> bool {
    !matches!(value, "false" | "no" | "off" | "0" | "")
}
