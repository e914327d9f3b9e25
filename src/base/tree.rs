//! Files by path: what sources yield, patches change and snapshots read. Folders exist only as
//! parts of paths.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use crate::base::file::{Entry, File, FileHash};
use crate::base::path::{self, TreePath};

/// The file that makes a folder a chart.
pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// Files that were read or downloaded, so that all their content is at hand.
pub(crate) type Files = BTreeMap<TreePath, File>;

/// Files of which some may be known only by their hash, or not at all.
pub(crate) type Tree = BTreeMap<TreePath, Entry>;

/// A tree with hashes in place of content.
pub(crate) type HashTree = BTreeMap<TreePath, FileHash>;

pub(crate) fn from_files(files: &Files) -> Tree {
    files
        .iter()
        .map(|(path, file)| (path.clone(), Entry::Known(file.clone())))
        .collect()
}

pub(crate) fn from_hashes(hashes: &HashTree) -> Tree {
    hashes
        .iter()
        .map(|(path, hash)| (path.clone(), Entry::HashOnly(*hash)))
        .collect()
}

/// The hashes of the files in `tree`. A file whose hash is not known is left out.
pub(crate) fn hashes(tree: &Tree) -> HashTree {
    tree.iter()
        .filter_map(|(path, entry)| Some((path.clone(), entry.hash()?)))
        .collect()
}

pub(crate) fn hash_files(files: &Files) -> HashTree {
    files
        .iter()
        .map(|(path, file)| (path.clone(), file.hash()))
        .collect()
}

/// A tree with nothing but `file`.
pub(crate) fn single(path: &TreePath, file: Option<&Entry>) -> Tree {
    Tree::from_iter(file.map(|file| (path.clone(), file.clone())))
}

/// The entries strictly inside `folder`.
pub(crate) fn inside<'a, K, V>(
    map: &'a BTreeMap<K, V>,
    folder: &str,
) -> impl Iterator<Item = (&'a K, &'a V)> + use<'a, K, V>
where
    K: Ord + std::borrow::Borrow<str>,
{
    // `0` is the character after `/`.
    let (first, end) = (format!("{folder}/"), format!("{folder}0"));
    let bounds = match folder {
        "" => (Bound::Unbounded, Bound::Unbounded),
        _ => (
            Bound::Included(first.as_str()),
            Bound::Excluded(end.as_str()),
        ),
    };
    map.range::<str, _>(bounds)
}

/// A file that would have to be a folder, or the other way round, for `path` to exist.
pub(crate) fn obstacle<'a, V>(
    map: &'a BTreeMap<TreePath, V>,
    path: &TreePath,
) -> Option<&'a TreePath> {
    let above = path.folders().find_map(|folder| map.get_key_value(folder));
    above
        .or_else(|| inside(map, path.as_str()).next())
        .map(|(found, _)| found)
}

/// The paths at which two trees, of files or of hashes, differ, in order.
pub(crate) fn differing<K: Ord + Clone, V: PartialEq>(
    a: &BTreeMap<K, V>,
    b: &BTreeMap<K, V>,
) -> BTreeSet<K> {
    let changed = a
        .iter()
        .filter(|(path, value)| b.get(*path) != Some(value))
        .map(|(path, _)| path);
    changed
        .chain(b.keys().filter(|path| !a.contains_key(*path)))
        .cloned()
        .collect()
}

/// Stores `value` at `path`, or removes the path when there is none.
pub(crate) fn set<V>(map: &mut BTreeMap<TreePath, V>, path: &TreePath, value: Option<V>) {
    match value {
        Some(value) => map.insert(path.clone(), value),
        None => map.remove(path),
    };
}

/// The folders of the charts among `files` that lie in no other chart.
pub(crate) fn outermost_charts(files: &Files) -> Vec<&str> {
    let folders: Vec<&str> = files
        .keys()
        .filter(|file| file.name() == CHART_FILE)
        .map(|file| path::parent(file.as_str()))
        .collect();
    let is_inner = |folder: &str| {
        folders
            .iter()
            .any(|outer| *outer != folder && path::is_within(folder, outer))
    };
    folders
        .iter()
        .copied()
        .filter(|folder| !is_inner(folder))
        .collect()
}

#[cfg(test)]
pub(crate) fn of(files: &[(&str, &str)]) -> Tree {
    files
        .iter()
        .map(|(path, text)| (TreePath::parse(path).unwrap(), Entry::plain(*text)))
        .collect()
}

#[cfg(test)]
pub(crate) fn files_of(files: &[(&str, &str)]) -> Files {
    known_files(&of(files))
}

#[cfg(test)]
pub(crate) fn known_files(tree: &Tree) -> Files {
    tree.iter()
        .map(|(path, entry)| (path.clone(), entry.known().unwrap().clone()))
        .collect()
}
