//! A vendored file beside the name that a patch has for it, and what the rest of that name says.

use super::scope::{Dest, Scope};
use super::{Resolved, stripped};
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Tree};
use crate::model::patch::section::Section;

/// The folders that Helm reads at the top of a chart.
pub(super) const HELM_FOLDERS: [&str; 2] = ["templates", "crds"];

/// Other folders that charts have at their top by custom.
const CUSTOMARY_FOLDERS: [&str; 3] = ["files", "ci", "tests"];

/// Words that a folder's name may have because it is a chart, or holds charts.
const CHART_WORDS: [&str; 3] = ["helm", "chart", "charts"];

/// How surely the folders before a file's place in the chart are the chart's own. Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RootKind {
    Unknown,
    /// They end in a name of the chart.
    ChartName,
    /// They end in the chart's `path` in its source.
    SourceFolder,
    /// They end in the chart's `dest`.
    Dest,
}

/// One file that a section reads or writes, as the patch spells it.
pub(super) struct Spelling<'a> {
    pub(super) section: &'a Section,
    pub(super) name: &'a str,
    pub(super) path: &'a TreePath,
    pub(super) dest: &'a Dest,
    /// How many parts of `name` the reading strips.
    pub(super) strip: usize,
    /// The parts of `path` below the dest.
    pub(super) rest: Vec<&'a str>,
    pub(super) is_new: bool,
    pub(super) kind: RootKind,
    /// The folders before `rest` in the old name, without git's `a/`, if that names the file.
    old_root: Option<Vec<&'a str>>,
    new_root: Option<Vec<&'a str>>,
}

impl<'a> Spelling<'a> {
    /// One for each file of each section. `tree` is what the patch is applied to.
    pub(super) fn all(
        sections: &'a [Resolved<'_>],
        scope: &'a Scope<'_>,
        tree: &Tree,
    ) -> Vec<Spelling<'a>> {
        let mut all = Vec::new();
        for resolved in sections {
            for path in resolved.paths.iter() {
                all.extend(Spelling::new(resolved, path, scope, tree));
            }
        }
        all
    }

    fn new(
        resolved: &'a Resolved<'_>,
        path: &'a TreePath,
        scope: &'a Scope<'_>,
        tree: &Tree,
    ) -> Option<Spelling<'a>> {
        let Resolved { section, paths, .. } = resolved;
        let reading = &paths.reading;
        let dest = scope.dest_around(reading.start.as_ref().unwrap_or(path))?;
        let rest = parts(path::below(path.as_str(), dest.path.as_str()).unwrap_or_default());
        let names_path = |name: &&str| reading.path(name).as_ref() == Some(path);
        let old_name = section.old_name.as_deref().filter(names_path);
        let new_name = section.new_name.as_deref().filter(names_path);
        let name = new_name.or(old_name)?;
        let kind = match reading.start {
            None => RootKind::Dest,
            Some(_) => root_kind(&prefix(name, &rest), dest, tree),
        };
        Some(Spelling {
            section,
            name,
            path,
            dest,
            strip: reading.strip,
            is_new: paths.from.as_ref() != Some(path),
            kind,
            old_root: old_name.map(|name| root(name, &rest)),
            new_root: new_name.map(|name| root(name, &rest)),
            rest,
        })
    }

    /// The folders at which the name has the chart, without git's `a/` or `b/`.
    pub(super) fn root(&self) -> &[&'a str] {
        let root = self.new_root.as_deref().or(self.old_root.as_deref());
        root.unwrap_or_default()
    }

    /// Whether the name has nothing before the file's place in the chart but the mark of a side,
    /// such as `b/` or `new/`.
    pub(super) fn is_bare(&self) -> bool {
        let may_mark_a_side = self.strip == 1 && self.old_root != self.new_root;
        self.root().is_empty() || (may_mark_a_side && self.kind != RootKind::Dest)
    }

    /// How many parts of the name come before the file's place in the chart.
    pub(super) fn strip_to_chart(&self) -> usize {
        match self.kind {
            RootKind::Dest => self.strip + parts(self.dest.path.as_str()).len(),
            RootKind::Unknown | RootKind::ChartName | RootKind::SourceFolder => self.strip,
        }
    }

    /// The likeliest other number of parts to strip, and the path in the chart that it leaves.
    pub(super) fn other_strip(&self) -> Option<(usize, &'a str)> {
        let all: Vec<&str> = self
            .name
            .split('/')
            .filter(|part| !part.is_empty())
            .collect();
        let folders = &all[..all.len().saturating_sub(1)];
        let usual = folders.iter().position(|part| is_usual_folder(part));
        let named = folders
            .iter()
            .rposition(|part| is_name_of(part, self.dest) || speaks_of_charts(part));
        let candidates = [usual, named.map(|index| index + 1), Some(1)];
        let mut candidates = candidates.into_iter().flatten();
        let strip = candidates.find(|strip| *strip != self.strip_to_chart())?;
        Some((strip, stripped(self.name, strip)?))
    }

    /// Whether the diff was made between two copies of the chart, whose names mean nothing.
    pub(super) fn compares_two_copies(&self) -> bool {
        match (&self.old_root, &self.new_root) {
            (Some(old), Some(new)) => old.last() != new.last(),
            _ => false,
        }
    }

    /// Whether the file is there, and of a kind that little but a chart has.
    pub(super) fn is_typical_of_a_chart(&self) -> bool {
        let is_typical = matches!(
            self.rest[..],
            [CHART_FILE | "values.yaml"] | ["templates", _, ..]
        );
        is_typical && !self.is_new
    }

    /// Whether both names can have the chart in the same folder.
    pub(super) fn agrees_with(&self, other: &Spelling<'_>) -> bool {
        if self.kind >= RootKind::SourceFolder && other.kind >= RootKind::SourceFolder {
            return true;
        }
        if self.is_bare() && other.is_bare() {
            return true;
        }
        let shares_a_side = (self.old_root.is_some() && other.old_root.is_some())
            || (self.new_root.is_some() && other.new_root.is_some());
        if !shares_a_side && other.kind < RootKind::SourceFolder {
            // A deleted file and a new one may come from two copies of the chart.
            return self.root().len() == other.root().len();
        }
        self.roots()
            .any(|root| other.roots().any(|other| is_same_folder(root, other)))
    }

    fn roots(&self) -> impl Iterator<Item = &Vec<&'a str>> {
        self.old_root.iter().chain(&self.new_root)
    }
}

/// The parts of a path, without those that add nothing.
pub(super) fn parts(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect()
}

/// The parts of `name` before `rest`, in which it ends.
fn prefix<'a>(name: &'a str, rest: &[&str]) -> Vec<&'a str> {
    let mut parts = parts(name);
    parts.truncate(parts.len().saturating_sub(rest.len()));
    parts
}

/// As [`prefix`], but without the letter by which git marks a side.
fn root<'a>(name: &'a str, rest: &[&str]) -> Vec<&'a str> {
    let mut root = prefix(name, rest);
    if root.first().is_some_and(|first| first.len() == 1) {
        root.remove(0);
    }
    root
}

/// Whether the two can be one folder, seen from different places above it.
fn is_same_folder(one: &[&str], other: &[&str]) -> bool {
    if one.is_empty() || other.is_empty() {
        return one == other;
    }
    one.ends_with(other) || other.ends_with(one)
}

fn root_kind(prefix: &[&str], dest: &Dest, tree: &Tree) -> RootKind {
    let Some(last) = prefix.last() else {
        return RootKind::Unknown;
    };
    if let Some(folder) = &dest.source_folder {
        let folder = parts(folder.as_str());
        if prefix.ends_with(&folder) {
            return RootKind::SourceFolder;
        }
        // The diff was made in a folder between the top of the source and the chart.
        if folder.ends_with(prefix.get(1..).unwrap_or_default()) && folder.last() == Some(last) {
            return RootKind::ChartName;
        }
    }
    if is_name_of(last, dest) || upstream_name(dest, tree).is_some_and(|name| name == *last) {
        return RootKind::ChartName;
    }
    RootKind::Unknown
}

/// Whether the folder `word` is called after the chart or its dest, as `app`, `app.orig`,
/// `app-1.2.3` and `helm-app` are after `app`.
pub(super) fn is_name_of(word: &str, dest: &Dest) -> bool {
    [dest.chart.as_str(), dest.path.name()]
        .iter()
        .filter(|name| !name.is_empty())
        .any(|name| is_copy_of(word, name) || plain_words(word) == plain_words(name))
}

fn is_copy_of(word: &str, name: &str) -> bool {
    let Some(suffix) = word.strip_prefix(name) else {
        return false;
    };
    suffix.is_empty() || suffix.starts_with('.') || is_version_suffix(suffix)
}

/// The words of a folder's name, without those that any chart's may have.
fn plain_words(name: &str) -> Vec<&str> {
    let words = name.split('-');
    words.filter(|word| !CHART_WORDS.contains(word)).collect()
}

/// Whether `folder` has a name such as `helm-chart`, which could be that of any chart.
pub(super) fn says_only_chart(folder: &str) -> bool {
    plain_words(folder).is_empty()
}

pub(super) fn speaks_of_charts(folder: &str) -> bool {
    folder.split('-').any(|word| CHART_WORDS.contains(&word))
}

pub(super) fn is_usual_folder(name: &str) -> bool {
    HELM_FOLDERS.contains(&name) || CUSTOMARY_FOLDERS.contains(&name)
}

fn is_version_suffix(suffix: &str) -> bool {
    let Some(version) = suffix.strip_prefix('-') else {
        return false;
    };
    let version = version.strip_prefix('v').unwrap_or(version);
    version.starts_with(|c: char| c.is_ascii_digit()) && version.contains('.')
}

/// The name in the chart's own Chart.yaml, which the manifest does not have to use.
fn upstream_name<'t>(dest: &Dest, tree: &'t Tree) -> Option<&'t str> {
    let file = tree.get(chart_file(dest).as_str())?.known()?;
    let text = std::str::from_utf8(file.bytes()).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix("name:"))?;
    Some(value.split_whitespace().next()?.trim_matches(['"', '\'']))
}

/// Whether the chart has a Chart.yaml whose content is out of reach.
pub(super) fn hides_its_name(dest: &Dest, tree: &Tree) -> bool {
    tree.get(chart_file(dest).as_str())
        .is_some_and(|entry| !entry.is_known())
}

fn chart_file(dest: &Dest) -> String {
    path::join(dest.path.as_str(), CHART_FILE)
}
