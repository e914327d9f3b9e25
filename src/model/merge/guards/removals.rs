//! Finds what a patch removes but upstream has moved. To a merge by lines both sides seem to have
//! removed it, so the patch would pass for absorbed while the chart has the line again.

use std::collections::{HashMap, HashSet};

use super::{FileObjection, MergedTrees, text_at};
use crate::base::line_diff::{self, Edit};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};
use crate::model::merge::objection::{LineObjection, Objection};
use crate::model::merge::outline;
use crate::model::role::{self, FileRole};

/// What a line is known by once it has moved.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Trait {
    /// Its text without indentation, quotes or a comment.
    Text(Vec<u8>),
    Key(Vec<u8>),
}

/// A line that both sides remove from where it stood.
struct RemovedLine<'a> {
    line: &'a [u8],
    /// Whether the patch leaves the file with no line that has its key, or else its text.
    is_distinct: bool,
}

/// The lines that one edit of the patch removes from `path`, as upstream does.
struct Removal<'a> {
    path: &'a TreePath,
    lines: Vec<RemovedLine<'a>>,
}

/// The places to which upstream has moved lines that the patch removes.
pub(super) fn moved(trees: MergedTrees<'_>) -> Vec<FileObjection> {
    let patched = tree::differing(trees.sides.base, trees.sides.ours);
    let removals: Vec<Removal<'_>> = patched
        .iter()
        .flat_map(|path| removals(trees, path))
        .collect();
    if removals.is_empty() {
        return Vec::new();
    }
    let mut objections = Vec::new();
    for path in tree::differing(trees.sides.base, trees.sides.theirs) {
        let mut candidates = removals
            .iter()
            .filter(|removal| may_move(trees, removal.path, &path))
            .peekable();
        if candidates.peek().is_some() {
            let arrivals = Arrivals::find(trees, &path, &removals);
            objections.extend(candidates.find_map(|removal| arrivals.objection(trees, removal)));
        }
    }
    objections
}

/// A README that quotes the line does not bring it back.
fn may_move(trees: MergedTrees<'_>, from: &TreePath, to: &TreePath) -> bool {
    let extension = |path: &TreePath| Some(path.name().rsplit_once('.')?.1.to_owned());
    let is_rendered =
        |path: &TreePath| FileRole::of(path).is_template() || path.name() == "values.yaml";
    let is_of_a_kind = if is_rendered(from) {
        is_rendered(to)
    } else {
        extension(from) == extension(to)
    };
    is_of_a_kind && path::is_within(to.as_str(), role::chart_folder(trees.sides.theirs, from))
}

fn removals<'a>(trees: MergedTrees<'a>, path: &'a TreePath) -> Vec<Removal<'a>> {
    let lines = trees.sides.map(|tree| text::lines(text_at(tree, path)));
    let our_edits = line_diff::between(&lines.base, &lines.ours);
    if our_edits.iter().all(|edit| edit.old.is_empty()) {
        return Vec::new();
    }
    let mut removed_by_them = HashSet::new();
    for edit in line_diff::between(&lines.base, &lines.theirs) {
        removed_by_them.extend(removed_outright(&edit, &lines.base, &lines.theirs));
    }
    let mut removed_by_us = our_edits.iter().flat_map(|edit| edit.old.clone());
    if !removed_by_us.any(|index| removed_by_them.contains(&index)) {
        return Vec::new();
    }
    let remaining: HashSet<Trait> = lines.ours.iter().map(|line| subject(line)).collect();
    let role = FileRole::of(path);
    let mut removals = Vec::new();
    for edit in our_edits {
        let mut removed = Vec::new();
        for index in removed_outright(&edit, &lines.base, &lines.ours) {
            let line = RemovedLine {
                line: lines.base[index].trim_ascii(),
                is_distinct: !remaining.contains(&subject(lines.base[index])),
            };
            if removed_by_them.contains(&index) && line.is_telling(role) {
                removed.push(line);
            }
        }
        if !removed.is_empty() {
            removals.push(Removal {
                path,
                lines: removed,
            });
        }
    }
    removals
}

impl RemovedLine<'_> {
    /// Whether finding it elsewhere says anything. Values are full of keys such as `enabled`.
    fn is_telling(&self, role: FileRole) -> bool {
        if self.line.is_empty() || self.line.starts_with(b"#") {
            false
        } else if role == FileRole::PlainYaml {
            self.is_distinct
        } else {
            outline::is_distinctive(self.line)
        }
    }
}

/// The indexes of the lines that `edit` removes, and whose key it gives no other value.
fn removed_outright(edit: &Edit, old: &[&[u8]], new: &[&[u8]]) -> Vec<usize> {
    let replacements = new[edit.new.clone()].iter().map(|line| subject(line));
    let replacements: HashSet<Trait> = replacements.collect();
    let mut removed: Vec<usize> = edit.old.clone().collect();
    removed.retain(|index| !replacements.contains(&subject(old[*index])));
    removed
}

fn text_of(line: &[u8]) -> Trait {
    let line = line.trim_ascii();
    let comment = memchr::memmem::find(line, b" #").unwrap_or(line.len());
    let mut text = line[..comment].trim_ascii_end().to_vec();
    text.retain(|byte| !b"\"'".contains(byte));
    Trait::Text(text)
}

fn key_of(line: &[u8]) -> Option<Trait> {
    outline::key_and_value(line).map(|(key, _)| Trait::Key(key.to_vec()))
}

fn subject(line: &[u8]) -> Trait {
    key_of(line).unwrap_or_else(|| text_of(line))
}

fn traits(line: &[u8]) -> impl Iterator<Item = Trait> {
    key_of(line).into_iter().chain([text_of(line)])
}

fn counts(tree: &Tree, path: &TreePath) -> HashMap<Trait, usize> {
    let mut counts = HashMap::new();
    for found in text::lines(text_at(tree, path))
        .into_iter()
        .flat_map(traits)
    {
        *counts.entry(found).or_default() += 1;
    }
    counts
}

/// What upstream has brought into the file `path`.
struct Arrivals<'a> {
    path: &'a TreePath,
    traits: HashSet<Trait>,
}

impl<'a> Arrivals<'a> {
    /// Upstream has more lines with such a trait than it kept from the base, and the result more
    /// than the patch left.
    fn find(trees: MergedTrees<'_>, path: &'a TreePath, removals: &[Removal<'_>]) -> Arrivals<'a> {
        let mut kept = counts(trees.sides.base, path);
        let own = removals.iter().filter(|removal| removal.path == path);
        for gone in own
            .flat_map(|removal| &removal.lines)
            .flat_map(|removed| traits(removed.line))
        {
            kept.entry(gone).and_modify(|count| *count -= 1);
        }
        let ours = counts(trees.sides.ours, path);
        let merged = counts(trees.merged, path);
        let mut traits = HashSet::new();
        for (found, count) in counts(trees.sides.theirs, path) {
            let count_in =
                |counts: &HashMap<Trait, usize>| counts.get(&found).copied().unwrap_or(0);
            if count > count_in(&kept) && count_in(&merged) > count_in(&ours) {
                traits.insert(found);
            }
        }
        Arrivals { path, traits }
    }

    /// The line of `removal` that has come here, with what shows it.
    ///
    /// One distinct line is enough, and in its own file or a helper even its key. But any two
    /// templates have some lines in common, so of the others, and of a whole file, half have to
    /// come.
    fn line_from<'r>(
        &self,
        trees: MergedTrees<'_>,
        removal: &Removal<'r>,
    ) -> Option<(&'r [u8], Trait)> {
        let is_file_gone = !trees.sides.ours.contains_key(removal.path);
        let is_close = self.path == removal.path || self.path.name().starts_with('_');
        let mut back = Vec::new();
        for removed in &removal.lines {
            let text = Some(text_of(removed.line)).filter(|text| self.traits.contains(text));
            let key = key_of(removed.line).filter(|key| is_close && self.traits.contains(key));
            if removed.is_distinct
                && !is_file_gone
                && let Some(sign) = text.clone().or(key)
            {
                return Some((removed.line, sign));
            }
            back.extend(text.map(|sign| (removed.line, sign)));
        }
        let has_half = back.len() * 2 >= removal.lines.len();
        back.into_iter().next().filter(|_| has_half)
    }

    fn objection(&self, trees: MergedTrees<'_>, removal: &Removal<'_>) -> Option<FileObjection> {
        let (removed, sign) = self.line_from(trees, removal)?;
        let ours = text::lines(text_at(trees.sides.ours, self.path));
        let merged = text::lines(text_at(trees.merged, self.path));
        let edits = line_diff::between(&ours, &merged);
        let mut new_lines = edits.into_iter().flat_map(|edit| edit.new);
        let index = new_lines.find(|index| traits(merged[*index]).any(|found| found == sign))?;
        let objection = Objection::RemovalMoved {
            quoted: wording::quote_line(removed),
            from: removal.path.clone(),
        };
        Some(FileObjection {
            path: self.path.clone(),
            at: LineObjection {
                line: index + 1,
                objection,
            },
        })
    }
}
