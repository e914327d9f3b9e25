//! Guesses which files a patch is for from its headers alone, as it is malformed or does not apply.

use std::collections::BTreeSet;

use super::{Scope, stripped};
use crate::base::path::TreePath;
use crate::base::text;
use crate::model::patch::names::{GitNames, HeaderName, MovedNames};

/// How the lines start that go on with one file's name.
const NAME_MARKS: [&[u8]; 5] = [b"--- ", b"+++ ", b"*** ", b"rename from ", b"rename to "];
const GIT_MARK: &[u8] = b"diff --git ";

/// The vendored files that the headers in `patch` may mean. It may be any part of a patch.
pub(crate) fn guess_files(
    patch: &[u8],
    scope: &Scope<'_>,
    exists: &dyn Fn(&TreePath) -> bool,
) -> BTreeSet<TreePath> {
    let mut files = BTreeSet::new();
    for line in text::lines(patch) {
        for name in names_on(text::chomp(line)) {
            files.extend(files_called(&name, scope, exists));
        }
    }
    files
}

fn names_on(line: &[u8]) -> Vec<String> {
    if let Some(rest) = line.strip_prefix(GIT_MARK)
        && let Ok(GitNames { old, new }) = GitNames::parse(rest, MovedNames::default())
    {
        return vec![old, new];
    }
    for mark in NAME_MARKS {
        if let Some(rest) = line.strip_prefix(mark)
            && let Ok(header) = HeaderName::parse(rest)
        {
            return Vec::from_iter(header.name);
        }
    }
    Vec::new()
}

/// Strips `name` until it spells out a dest, or is that of a file in one or more dests.
fn files_called(
    name: &str,
    scope: &Scope<'_>,
    exists: &dyn Fn(&TreePath) -> bool,
) -> Vec<TreePath> {
    for rest in (0..).map_while(|count| stripped(name, count)) {
        let Ok(path) = TreePath::parse(rest) else {
            continue;
        };
        if scope.is_inside_a_dest(rest) {
            return vec![path];
        }
        let in_dests = scope.allowed_dests().map(|dest| dest.path.join(&path));
        let found: Vec<TreePath> = in_dests.filter(exists).collect();
        let is_for_another_chart = scope.dests.iter().any(|dest| path.is_within(&dest.path));
        if !found.is_empty() || is_for_another_chart {
            return found;
        }
    }
    Vec::new()
}
