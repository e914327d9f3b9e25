//! Finds what a patch removes but upstream has moved. To a merge by lines both sides seem to have
//! removed it, so the patch would pass for absorbed while the chart has the line again.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{FileObjection, MergedTrees, text_at};
use crate::base::line_diff::{self, Edit};
use crate::base::path::TreePath;
use crate::base::{text, tree, wording};
use crate::model::chart::role::{self, FileRole};
use crate::model::merge::objection::{LineObjection, Objection};
use crate::model::merge::outline;

/// How often each line occurs, whatever its indentation.
type LineCounts<'a> = HashMap<&'a [u8], usize>;

/// For each run of lines that the patch removes from `path`, the place where it is now.
pub(super) fn moved(trees: MergedTrees<'_>, path: &TreePath) -> Vec<FileObjection> {
    let runs = removed_by_both(trees, path);
    if runs.is_empty() {
        return Vec::new();
    }
    let mut objections = Vec::new();
    let chart = role::chart_folder(trees.sides.theirs, path);
    for (other, entry) in tree::inside(trees.sides.theirs, chart) {
        if trees.sides.base.get(other) == Some(entry) || !may_take_lines(path, other) {
            continue;
        }
        let mut kept = counts(text_at(trees.sides.base, other));
        if other == path {
            for line in runs.iter().flatten() {
                kept.entry(line).and_modify(|count| *count -= 1);
            }
        }
        let arrived = arrived_lines(trees, other, &kept);
        let mut runs = runs.iter();
        let found = runs.find_map(|run| arrival(trees, run, &arrived, path, other));
        objections.extend(found);
    }
    objections
}

/// A README that quotes the line does not bring it back.
fn may_take_lines(from: &TreePath, to: &TreePath) -> bool {
    let extension = |path: &TreePath| Some(path.name().rsplit_once('.')?.1.to_owned());
    let is_rendered =
        |path: &TreePath| FileRole::of(path).is_template() || path.name() == "values.yaml";
    if is_rendered(from) {
        is_rendered(to)
    } else {
        extension(from) == extension(to)
    }
}

/// The telling lines of `path` that both sides remove outright, for each of our edits that has any.
fn removed_by_both<'a>(trees: MergedTrees<'a>, path: &TreePath) -> Vec<Vec<&'a [u8]>> {
    let lines = trees.sides.map(|tree| text::lines(text_at(tree, path)));
    let our_edits = line_diff::between(&lines.base, &lines.ours);
    if our_edits.iter().all(|edit| edit.old.is_empty()) {
        return Vec::new();
    }
    let mut removed_by_them = HashSet::new();
    for edit in line_diff::between(&lines.base, &lines.theirs) {
        removed_by_them.extend(removed_outright(&edit, &lines.base, &lines.theirs));
    }
    let remaining: HashSet<&[u8]> = lines.ours.iter().map(|line| subject(line)).collect();
    let role = FileRole::of(path);
    let mut runs = Vec::new();
    for edit in our_edits {
        let mut run = Vec::new();
        for index in removed_outright(&edit, &lines.base, &lines.ours) {
            let line = lines.base[index].trim_ascii();
            if removed_by_them.contains(&index) && is_telling(line, role, &remaining) {
                run.push(line);
            }
        }
        if !run.is_empty() {
            runs.push(run);
        }
    }
    runs
}

/// Whether finding `line` elsewhere says that it has moved. Values are full of keys such as
/// `enabled`, so there a key tells only if it is not among the `remaining` ones.
fn is_telling(line: &[u8], role: FileRole, remaining: &HashSet<&[u8]>) -> bool {
    if line.is_empty() || line.starts_with(b"#") {
        false
    } else if role == FileRole::PlainYaml {
        !remaining.contains(subject(line))
    } else {
        outline::is_distinctive(line)
    }
}

/// The indexes of the lines that `edit` removes, and whose key it gives no other value.
fn removed_outright(edit: &Edit, old: &[&[u8]], new: &[&[u8]]) -> Vec<usize> {
    let replacements = new[edit.new.clone()].iter().map(|line| subject(line));
    let replacements: HashSet<&[u8]> = replacements.collect();
    let mut removed: Vec<usize> = edit.old.clone().collect();
    removed.retain(|index| !replacements.contains(subject(old[*index])));
    removed
}

/// A line's key, or else the line.
fn subject(line: &[u8]) -> &[u8] {
    outline::key_and_value(line).map_or(line.trim_ascii(), |(key, _)| key)
}

fn counts(bytes: &[u8]) -> LineCounts<'_> {
    let mut counts = LineCounts::new();
    for line in text::lines(bytes) {
        *counts.entry(line.trim_ascii()).or_default() += 1;
    }
    counts
}

/// The lines that upstream has more often in `path` than it `kept` from the base, and that the
/// result has more often than the patch left them.
fn arrived_lines<'a>(
    trees: MergedTrees<'a>,
    path: &TreePath,
    kept: &LineCounts<'_>,
) -> BTreeSet<&'a [u8]> {
    let ours = counts(text_at(trees.sides.ours, path));
    let merged = counts(text_at(trees.merged, path));
    let mut arrived = BTreeSet::new();
    for (line, count) in counts(text_at(trees.sides.theirs, path)) {
        let count_in = |counts: &LineCounts<'_>| counts.get(line).copied().unwrap_or(0);
        if count > count_in(kept) && count_in(&merged) > count_in(&ours) {
            arrived.insert(line);
        }
    }
    arrived
}

/// Any two templates have some lines in common, so a run has moved only if half of it has.
fn arrival(
    trees: MergedTrees<'_>,
    run: &[&[u8]],
    arrived: &BTreeSet<&[u8]>,
    from: &TreePath,
    to: &TreePath,
) -> Option<FileObjection> {
    let back: Vec<_> = run.iter().filter(|line| arrived.contains(*line)).collect();
    if back.len() * 2 < run.len() {
        return None;
    }
    let first = **back.first()?;
    let ours = text::lines(text_at(trees.sides.ours, to));
    let merged = text::lines(text_at(trees.merged, to));
    let edits = line_diff::between(&ours, &merged);
    let mut new_lines = edits.into_iter().flat_map(|edit| edit.new);
    let index = new_lines.find(|index| merged[*index].trim_ascii() == first)?;
    Some(FileObjection {
        path: to.clone(),
        at: LineObjection {
            line: index + 1,
            objection: Objection::RemovalMoved {
                quoted: wording::quote_line(first),
                from: from.clone(),
            },
        },
    })
}
