//! Where upstream files go in a package: `path`, then `only` and `remove`, then `dest`, where
//! the `transforms` change them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::glob::{self, Rule};
use crate::base::path::TreePath;
use crate::model::source::Source;
use crate::model::transform::Transform;

/// The name that a `file` source's one file has in its upstream tree.
pub(crate) const SINGLE_FILE: &str = "file";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) path: Option<TreePath>,
    pub(crate) only: Vec<Rule>,
    pub(crate) remove: Vec<Rule>,
    pub(crate) dest: TreePath,
    pub(crate) shape: Shape,
    pub(crate) subcharts: Subcharts,
    pub(crate) transforms: Vec<Transform>,
}

/// What is kept at a dest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Folder,
    File,
    /// An archive beside it, whose files count as if they lay in that folder.
    Packed,
}

/// Whether the dependencies that a chart declares are fetched into its `charts/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subcharts {
    AsPublished,
    Fetched,
}

impl Shape {
    /// From the value of the key `packed`.
    pub(crate) fn of(source: &Source, packed: Option<bool>) -> Shape {
        match packed {
            _ if source.is_single_file() => Shape::File,
            Some(true) => Shape::Packed,
            Some(false) | None => Shape::Folder,
        }
    }
}

impl Subcharts {
    /// From the value of the key `subcharts`.
    pub(crate) fn of(key: Option<bool>) -> Subcharts {
        match key {
            Some(true) => Subcharts::Fetched,
            Some(false) | None => Subcharts::AsPublished,
        }
    }
}

/// A rule that matches no upstream file.
pub(crate) struct UnusedRule<'a> {
    /// The manifest key that lists it.
    pub(crate) key: &'static str,
    pub(crate) rule: &'a Rule,
}

impl Layout {
    /// The whole upstream, in the folder `dest`.
    pub(crate) fn at(dest: TreePath) -> Layout {
        Layout {
            path: None,
            only: Vec::new(),
            remove: Vec::new(),
            dest,
            shape: Shape::Folder,
            subcharts: Subcharts::AsPublished,
            transforms: Vec::new(),
        }
    }

    /// Whether `only` and `remove` let `file` through.
    pub(crate) fn keeps(&self, file: &str) -> bool {
        let is_selected = self.only.is_empty() || glob::any_covers(&self.only, file);
        is_selected && !glob::any_covers(&self.remove, file)
    }

    /// The rules that match none of `files`.
    pub(crate) fn unused_rules<V>(&self, files: &BTreeMap<TreePath, V>) -> Vec<UnusedRule<'_>> {
        let mut unused = Vec::new();
        for (key, rules) in [("only", &self.only), ("remove", &self.remove)] {
            for rule in rules {
                let is_used = files.keys().any(|file| rule.covers(file.as_str()));
                // A subchart that a rule leaves out is not even fetched.
                let spares_a_subchart =
                    self.subcharts == Subcharts::Fetched && rule.as_str().starts_with("charts/");
                if !is_used && !spares_a_subchart {
                    unused.push(UnusedRule { key, rule });
                }
            }
        }
        unused
    }

    pub(crate) fn is_packed(&self) -> bool {
        self.shape == Shape::Packed
    }

    /// Whether one release gives the same upstream files under both layouts.
    pub(crate) fn fetches_like(&self, other: &Layout) -> bool {
        let keeps_the_same = self.only == other.only && self.remove == other.remove;
        self.path == other.path
            && self.subcharts == other.subcharts
            && (keeps_the_same || self.subcharts == Subcharts::AsPublished)
    }

    /// Whether the same transforms meet the same files under both layouts.
    pub(crate) fn transforms_like(&self, other: &Layout) -> bool {
        let keeps_the_same = self.only == other.only && self.remove == other.remove;
        self.transforms == other.transforms && (keeps_the_same || self.transforms.is_empty())
    }

    /// The name in upstream of the file at `path` in the package.
    pub(crate) fn upstream_name(&self, path: &TreePath) -> TreePath {
        let in_folder = path.below(&self.dest);
        in_folder.unwrap_or_else(|| TreePath::fixed(SINGLE_FILE))
    }

    /// The path in the package of an upstream file.
    pub(crate) fn destination(&self, file: &TreePath) -> TreePath {
        if self.shape == Shape::File {
            self.dest.clone()
        } else {
            self.dest.join(file)
        }
    }
}

/// Puts each chart's files, given from its `path`, at its `dest`. An inner dest replaces that part
/// of an outer one.
pub(crate) fn place<'a, V: Clone + 'a>(
    charts: impl Iterator<Item = (&'a Layout, &'a BTreeMap<TreePath, V>)>,
) -> BTreeMap<TreePath, V> {
    let mut charts: Vec<_> = charts.collect();
    // This puts every dest before the dests inside it.
    charts.sort_by_key(|(layout, _)| &layout.dest);
    let mut placed = BTreeMap::new();
    for (index, &(layout, files)) in charts.iter().enumerate() {
        let inner_dests: Vec<&TreePath> = charts[index + 1..]
            .iter()
            .map(|(later, _)| &later.dest)
            .filter(|dest| dest.is_within(&layout.dest))
            .collect();
        for (file, value) in files {
            if !layout.keeps(file.as_str()) {
                continue;
            }
            let path = layout.destination(file);
            if !inner_dests.iter().any(|dest| overlap(&path, dest)) {
                placed.insert(path, value.clone());
            }
        }
    }
    placed
}

/// Whether two paths are the same, or one lies inside the other.
fn overlap(a: &TreePath, b: &TreePath) -> bool {
    a.is_within(b) || b.is_within(a)
}

/// The innermost of `dests` that holds `path`.
pub(crate) fn owner<'a>(
    dests: impl IntoIterator<Item = &'a TreePath>,
    path: &TreePath,
) -> Option<&'a TreePath> {
    dests.into_iter().filter(|dest| path.is_within(dest)).max()
}
