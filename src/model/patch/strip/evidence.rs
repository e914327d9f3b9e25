//! What speaks for a reading of one file by itself.
//!
//! A new file fits almost any reading, so fitting is not enough. The kinds of evidence are tried in
//! order, each at every strip level, and the first that holds decides.

use std::fmt;

use super::reading::{ExistingFiles, SectionPaths};
use super::scope::Scope;
use super::spelling::is_usual_folder;
use crate::base::path::{self, TreePath};
use crate::model::patch::section::Section;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// The section changes, moves or deletes a file that is there.
    FileExists,
    /// What is stripped is the chart's `path` in its source.
    FollowsSourceFolder,
    /// The path spells out a dest, and the file's folder is there.
    NamesDestAndFolder,
    /// The path spells out a dest.
    NamesDest,
    /// What is left of the path starts with a folder that the chart has.
    ChartHasFolder,
    /// The last part that is stripped is the chart's name.
    FollowsChartName,
    /// One part, such as `b/`, is stripped; or none, from a name that starts like a chart's file.
    UsualPrefix,
}

impl Evidence {
    pub(super) const STRONGEST_FIRST: [Evidence; 7] = [
        Evidence::FileExists,
        Evidence::FollowsSourceFolder,
        Evidence::NamesDestAndFolder,
        Evidence::NamesDest,
        Evidence::ChartHasFolder,
        Evidence::FollowsChartName,
        Evidence::UsualPrefix,
    ];

    /// Whether there is this evidence that `section` means `paths`.
    pub(super) fn holds(
        self,
        section: &Section,
        paths: &SectionPaths,
        scope: &Scope<'_>,
        files: &ExistingFiles<'_>,
    ) -> bool {
        let name = section.names().last().unwrap_or_default();
        let parts: Vec<&str> = name.split('/').filter(|part| !part.is_empty()).collect();
        let strip = paths.reading.strip;
        let start = paths.reading.start.as_ref();
        match self {
            Evidence::FileExists => paths.from.is_some(),
            Evidence::FollowsSourceFolder => {
                paths.reading.source_level(name, scope, files) == Some(strip)
            }
            Evidence::NamesDestAndFolder => {
                start.is_none() && files.had_folder(path::parent(paths.last().as_str()))
            }
            Evidence::NamesDest => start.is_none(),
            Evidence::ChartHasFolder => start.is_some_and(|dest| {
                let (prefix, rest) = parts.split_at(strip.min(parts.len()));
                let folder = path::join(dest.as_str(), rest.first().unwrap_or(&""));
                files.had_folder(&folder) && !names_another_chart(prefix, dest, scope)
            }),
            Evidence::FollowsChartName => {
                let last_stripped = strip.checked_sub(1).and_then(|last| parts.get(last));
                last_stripped
                    .zip(start)
                    .is_some_and(|(word, dest)| scope.is_name_of_dest(word, dest))
            }
            Evidence::UsualPrefix => strip == usual_strip(&parts),
        }
    }
}

/// How many of a name's `parts` are likely to mark a side of the diff.
fn usual_strip(parts: &[&str]) -> usize {
    match parts {
        [] | [_] => 0,
        [first, ..] if is_usual_folder(first) => 0,
        [".", "a" | "b", _, ..] => 2,
        _ => 1,
    }
}

/// Whether the last `charts/NAME` in `prefix` is some other chart than the one at `dest`.
fn names_another_chart(prefix: &[&str], dest: &TreePath, scope: &Scope<'_>) -> bool {
    prefix
        .windows(2)
        .rfind(|pair| pair[0] == "charts")
        .is_some_and(|pair| !scope.is_name_of_dest(pair[1], dest))
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Evidence::FileExists => "the path leads to a file that exists",
            Evidence::FollowsSourceFolder => "the path starts with the chart's `path`",
            Evidence::NamesDestAndFolder => "the path names a dest and a folder that exists",
            Evidence::NamesDest => "the path names a dest",
            Evidence::ChartHasFolder => "the path leads into a folder that the chart has",
            Evidence::FollowsChartName => "the stripped part ends in the chart's name",
            Evidence::UsualPrefix => "there is no evidence, so the usual prefix is assumed",
        })
    }
}
