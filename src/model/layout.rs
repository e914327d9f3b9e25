//! How upstream files get their places in a package: `path`, then `only` and `remove`, then `dest`.

use std::collections::BTreeMap;

use crate::base::glob::{self, Rule};
use crate::base::path::TreePath;

/// The name that a `file` source's one file has in listings.
pub(crate) const SINGLE_FILE: &str = "file";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) path: Option<TreePath>,
    pub(crate) only: Vec<Rule>,
    pub(crate) remove: Vec<Rule>,
    pub(crate) dest: TreePath,
    /// `dest` is one file, not a folder.
    pub(crate) is_file: bool,
}

impl Layout {
    pub(crate) fn at(dest: TreePath) -> Layout {
        Layout {
            path: None,
            only: Vec::new(),
            remove: Vec::new(),
            dest,
            is_file: false,
        }
    }

    pub(crate) fn keeps(&self, file: &str) -> bool {
        (self.only.is_empty() || glob::any_covers(&self.only, file))
            && !glob::any_covers(&self.remove, file)
    }

    /// The rules that match none of `files`, each with its key.
    pub(crate) fn unused_rules<V>(
        &self,
        files: &BTreeMap<TreePath, V>,
    ) -> Vec<(&'static str, &Rule)> {
        let rules = self
            .only
            .iter()
            .map(|rule| ("only", rule))
            .chain(self.remove.iter().map(|rule| ("remove", rule)));
        rules
            .filter(|(_, rule)| !files.keys().any(|file| rule.covers(file.as_str())))
            .collect()
    }
}

/// Puts each chart's files, given from its `path`, at its `dest`. An inner dest replaces that part of an
/// outer one.
pub(crate) fn place<'a, V: Clone + 'a>(
    charts: impl Iterator<Item = (&'a Layout, &'a BTreeMap<TreePath, V>)>,
) -> BTreeMap<TreePath, V> {
    let mut charts: Vec<_> = charts.collect();
    charts.sort_by_key(|(layout, _)| &layout.dest);
    let mut placed = BTreeMap::new();
    for (index, (layout, files)) in charts.iter().enumerate() {
        let inner: Vec<_> = charts[index + 1..]
            .iter()
            .map(|(other, _)| &other.dest)
            .filter(|dest| dest.is_within(&layout.dest))
            .collect();
        let kept = files.iter().filter(|(file, _)| layout.keeps(file.as_str()));
        let moved = kept.map(|(file, value)| {
            (
                if layout.is_file {
                    layout.dest.clone()
                } else {
                    layout.dest.join(file)
                },
                value.clone(),
            )
        });
        placed.extend(moved.filter(|(path, _)| {
            !inner
                .iter()
                .any(|dest| path.is_within(dest) || dest.is_within(path))
        }));
    }
    placed
}

/// The innermost of `dests` that holds `path`.
pub(crate) fn owner<'a>(
    dests: impl IntoIterator<Item = &'a TreePath>,
    path: &TreePath,
) -> Option<&'a TreePath> {
    dests.into_iter().filter(|dest| path.is_within(dest)).max()
}
