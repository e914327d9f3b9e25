//! Three-way merges: carries the change from `base` to `ours` onto `theirs`. Conflicts are data.

mod lines;
mod renames;
mod repeats;

use serde::{Deserialize, Serialize};

pub(crate) use self::lines::marker_line;
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

/// Who the two sides are.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    /// The labels of conflict markers: ours, base, theirs.
    pub(crate) labels: [&'a str; 3],
    /// `theirs` is another release, written by people who never saw our change. It may have moved files,
    /// or made the same change in its own way, so renames are followed and repeats are conflicts.
    pub(crate) independent: bool,
}

impl Sides<'_> {
    /// For moving a change between the patches of one series.
    pub(crate) const OWN: Sides<'static> = Sides {
        labels: ["ours", "base", "theirs"],
        independent: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ConflictKind {
    /// The file has conflict markers.
    Lines,
    /// One side deleted the file, or it is not text. No markers can show that, so the user must choose.
    Whole,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Conflict {
    pub(crate) path: TreePath,
    pub(crate) kind: ConflictKind,
    pub(crate) line: Option<usize>,
    pub(crate) why: String,
    /// How long this file's markers are. They are longer than any look-alike in it.
    pub(crate) marker_length: usize,
    /// What there is to choose from, ours then theirs, when the whole file is in conflict.
    #[serde(skip)]
    pub(crate) choices: [Option<Entry>; 2],
}

#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// Where there is a conflict, it has the file with markers, or else our file.
    pub(crate) tree: Tree,
    pub(crate) conflicts: Vec<Conflict>,
    /// Where both sides' edits were kept but should be read: the file, the line and the reason.
    pub(crate) doubts: Vec<(TreePath, usize, String)>,
    /// Whether `theirs` already had some of our change.
    pub(crate) shared: bool,
    pub(crate) renames: Vec<(TreePath, TreePath)>,
}

pub(crate) fn trees(base: &Tree, ours: &Tree, theirs: &Tree, sides: Sides<'_>) -> Merged {
    let mut merged = Merged {
        tree: theirs.clone(),
        ..Merged::default()
    };
    let changed = tree::differing(base, ours);
    let mut moves = renames::Finder::new(base, theirs);
    // A file that we moved takes their edits along.
    let our_moves: Vec<_> = {
        let mut finder = renames::Finder::new(base, ours);
        let contested = changed.iter().filter(|path| {
            sides.independent
                && !ours.contains_key(*path)
                && theirs
                    .get(*path)
                    .is_some_and(|file| Some(file) != base.get(*path))
        });
        contested
            .filter_map(|path| {
                Some((
                    path,
                    finder.find(path).filter(|to| !theirs.contains_key(*to))?,
                ))
            })
            .collect()
    };
    for path in &changed {
        if our_moves.iter().any(|(from, _)| *from == path) {
            merged.tree.remove(path);
            continue;
        }
        let from = our_moves
            .iter()
            .find(|(_, to)| *to == path)
            .map_or(path, |(from, _)| from);
        let lost = sides.independent && base.contains_key(path) && !theirs.contains_key(path);
        let moved = lost
            .then(|| moves.find(path))
            .flatten()
            .filter(|to| !ours.contains_key(*to));
        merged
            .renames
            .extend(moved.map(|to| (path.clone(), to.clone())));
        let file = merged.file(
            moved.unwrap_or(path),
            base.get(from),
            ours.get(path),
            theirs.get(moved.unwrap_or(from)),
            sides,
        );
        tree::set(&mut merged.tree, moved.unwrap_or(path), file);
    }
    for path in &changed {
        if let Some(other) = merged
            .tree
            .contains_key(path)
            .then(|| tree::obstacle(&merged.tree, path))
            .flatten()
            .cloned()
        {
            merged.tree.remove(path);
            merged.whole(
                path,
                format!("it cannot exist beside `{other}`"),
                [None, None],
            );
        }
    }
    merged
}

impl Merged {
    fn whole(&mut self, path: &TreePath, why: String, choices: [Option<&Entry>; 2]) {
        self.conflicts.push(Conflict {
            path: path.clone(),
            kind: ConflictKind::Whole,
            line: None,
            why,
            marker_length: 0,
            choices: choices.map(Option::<&Entry>::cloned),
        });
    }

    fn file(
        &mut self,
        path: &TreePath,
        base: Option<&Entry>,
        ours: Option<&Entry>,
        theirs: Option<&Entry>,
        sides: Sides<'_>,
    ) -> Option<Entry> {
        self.shared |= ours == theirs;
        if ours == theirs || base == theirs {
            return ours.cloned();
        }
        let (Some(ours), Some(theirs)) = (ours, theirs) else {
            let why = if ours.is_some() {
                "upstream deleted this file, which the patch changes"
            } else {
                "upstream changed this file, which the patch deletes"
            };
            self.whole(path, why.into(), [ours, theirs]);
            return ours.or(theirs).cloned();
        };
        let mode = if base.is_some_and(|base| base.mode() == ours.mode()) {
            theirs.mode()
        } else {
            ours.mode()
        };
        let all = || [ours, theirs].into_iter().chain(base);
        let links = all().filter(|file| file.mode() == Mode::Symlink).count();
        for (same, other, taken) in [
            (Some(ours), theirs, ours),
            (base, theirs, ours),
            (base, ours, theirs),
        ] {
            if links == 0 && same.is_some_and(|same| same.same_content(other)) {
                return Some(taken.with_mode(mode));
            }
        }
        if links > 0 || all().any(|file| file.bytes_or_empty().contains(&0)) {
            self.whole(
                path,
                "upstream and the patch both change this file, which is not text".into(),
                [Some(ours), Some(theirs)],
            );
            return Some(ours.clone());
        }
        let text = lines::merge(
            base.map(Entry::bytes_or_empty),
            ours.bytes_or_empty(),
            theirs.bytes_or_empty(),
            sides,
        );
        self.shared |= text.shared;
        self.doubts.extend(
            text.doubts
                .into_iter()
                .map(|(line, why)| (path.clone(), line, why)),
        );
        let conflict = |(line, why): (usize, String)| Conflict {
            path: path.clone(),
            kind: ConflictKind::Lines,
            line: Some(line),
            why,
            marker_length: text.marker_length,
            choices: [None, None],
        };
        self.conflicts
            .extend(text.conflicts.into_iter().map(conflict));
        Some(Entry::new(text.bytes, mode))
    }
}

#[cfg(test)]
mod tests;
