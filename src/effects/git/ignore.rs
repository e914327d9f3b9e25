//! Which paths git's ignore rules cover.

use std::collections::HashSet;

use git2::Repository;

use super::command;
use super::libgit2::{Libgit2, NeedsGit};
use super::program::GitProgram;
use crate::base::error::Result;

const ACTION: &str = "read the ignore rules";

/// Takes libgit2's word where it has one, although it may call too much ignored.
pub(super) fn seems_ignored(libgit2: &Libgit2, program: &GitProgram, path: &str) -> bool {
    match libgit2.ask(ACTION, |repo| repo.is_path_ignored(path)) {
        Ok(is_ignored) => is_ignored,
        Err(NeedsGit) => ignored(libgit2, program, &[path]).is_ok_and(|paths| !paths.is_empty()),
    }
}

/// Those of `paths` that a rule covers.
///
/// libgit2 drops some `!` rules, so it is trusted only when it finds nothing. Otherwise git has the
/// last word wherever it is installed.
pub(super) fn ignored(
    libgit2: &Libgit2,
    program: &GitProgram,
    paths: &[&str],
) -> Result<HashSet<String>> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    let Ok(by_libgit2) = libgit2.ask(ACTION, |repo| ignored_by_libgit2(repo, paths)) else {
        return ignored_by_git(program, paths);
    };
    if by_libgit2.is_empty() && !program.has_config_overrides() {
        return Ok(by_libgit2);
    }
    tracing::debug!("libgit2 may be wrong about which files are ignored; falling back to git");
    Ok(ignored_by_git(program, paths).unwrap_or(by_libgit2))
}

fn ignored_by_libgit2(repo: &Repository, paths: &[&str]) -> Result<HashSet<String>, git2::Error> {
    let mut ignored = HashSet::new();
    for &path in paths {
        if repo.is_path_ignored(path)? {
            ignored.insert(path.to_owned());
        }
    }
    Ok(ignored)
}

fn ignored_by_git(program: &GitProgram, paths: &[&str]) -> Result<HashSet<String>> {
    // A leading `./` keeps a name from being read as pathspec magic.
    let input = command::nul_terminated(paths.iter().map(|path| format!("./{path}")));
    let mut git = program.git(&["check-ignore", "--no-index", "--stdin", "-z"]);
    let output = command::optional_output(&mut git, &input)?.unwrap_or_default();
    let ignored =
        command::fields(&output).map(|path| path.strip_prefix("./").unwrap_or(&path).to_owned());
    Ok(ignored.collect())
}
