//! Paths and globs as a shell reads them.

use super::RecipeFs;
use crate::base::{glob, path};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// How many folders a glob looks into at each level.
const MAX_GLOB_FOLDERS: usize = 1000;

/// The folder that Make or a shell is in.
#[derive(Clone)]
pub(super) struct WorkingDir<'a> {
    pub(super) fs: &'a dyn RecipeFs,
    pub(super) path: String,
}

impl<'a> WorkingDir<'a> {
    /// The folder that holds `file`.
    pub(super) fn of_file(file: &str, fs: &'a dyn RecipeFs) -> WorkingDir<'a> {
        WorkingDir {
            fs,
            path: path::parent(file).to_owned(),
        }
    }

    pub(super) fn resolve(&self, given: &str) -> String {
        absolute(&self.path, given)
    }

    /// The existing paths that `pattern` matches, in order.
    pub(super) fn glob(&self, pattern: &str) -> Vec<String> {
        matching(&self.resolve(pattern), &|folder| self.fs.names(folder))
    }

    /// Replaces each word that is a glob by its matches. As in a shell, one without any stays.
    pub(super) fn expand_globs(&self, words: &[impl AsRef<str>]) -> Vec<String> {
        let mut expanded = Vec::new();
        for word in words {
            let word = word.as_ref();
            let matches = if is_pattern(word) {
                self.glob(word)
            } else {
                Vec::new()
            };
            if matches.is_empty() {
                expanded.push(word.to_owned());
            } else {
                expanded.extend(matches);
            }
        }
        expanded
    }
}

/// `given`, as a shell in `folder` would find it. A path that climbs above `/` becomes one outside
/// the workspace.
pub(super) fn absolute(folder: &str, given: &str) -> String {
    let start = if given.starts_with('/') { "" } else { folder };
    match path::resolve(start, given) {
        Some(resolved) => format!("/{resolved}"),
        None => "/outside".to_owned(),
    }
}

/// The first part of a relative path.
pub(super) fn first_part(relative: &str) -> &str {
    relative.split('/').next().unwrap_or(relative)
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

/// Whether a shell would expand `text`.
pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(WILDCARDS)
}

/// Whether a shell's `pattern` matches the file name `name`.
pub(super) fn name_matches(pattern: &str, name: &str) -> bool {
    if pattern == name {
        return true;
    }
    let is_hidden = name.starts_with('.') && !pattern.starts_with('.');
    if is_hidden || !is_pattern(pattern) {
        return false;
    }
    glob::matcher(pattern).is_ok_and(|glob| glob.is_match(name))
}

/// The existing paths that an absolute `pattern` matches, in order. `names` lists a folder.
pub(super) fn matching(pattern: &str, names: &dyn Fn(&str) -> Option<Vec<String>>) -> Vec<String> {
    let before_wildcard = pattern.split(WILDCARDS).next().unwrap_or_default();
    let start = path::parent(before_wildcard);
    let mut matches = vec![start.to_owned()];
    for part in parts(&pattern[start.len()..]) {
        let folders = std::mem::take(&mut matches);
        for folder in folders.iter().take(MAX_GLOB_FOLDERS) {
            for name in names(folder).unwrap_or_default() {
                if name_matches(part, &name) {
                    matches.push(format!("{folder}/{name}"));
                }
            }
        }
        matches.sort();
    }
    matches
}

/// What is left of `pattern` below `folder`. It is empty if the pattern takes the whole folder,
/// and `None` if the pattern lies elsewhere.
pub(super) fn pattern_below(pattern: &str, folder: &str) -> Option<String> {
    let mut rest = parts(pattern).peekable();
    for name in parts(folder) {
        // `**` matches at any depth, so it also holds below the folder.
        let Some(part) = rest.next_if(|part| *part != "**") else {
            break;
        };
        if !name_matches(part, name) {
            return None;
        }
    }
    Some(rest.collect::<Vec<_>>().join("/"))
}

/// Whether `pattern` matches `folder` or a folder above it.
pub(super) fn takes_whole(pattern: &str, folder: &str) -> bool {
    pattern_below(pattern, folder).is_some_and(|rest| rest.is_empty())
}
