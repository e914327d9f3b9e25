//! Finds the lines that a patch adds which pin a version that upstream has just left behind.

use std::collections::HashMap;

use memchr::memmem;

use super::doubt::{Doubt, DoubtReason, LineDoubt};
use super::guards::text_at;
use super::outline;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::version::{self, Mention};
use crate::base::{line_diff, text, wording};
use crate::model::role::{self, FileRole};

/// The two releases of an upgrade, with no patch applied.
pub(crate) struct VersionMoves<'a> {
    old: &'a Tree,
    new: &'a Tree,
    /// The moves in each file that has been looked at.
    by_file: HashMap<&'a TreePath, Vec<VersionMove>>,
}

/// A version that upstream has replaced by another on one line.
#[derive(Clone)]
struct VersionMove {
    old_numbers: String,
    old_suffix: String,
    new_numbers: String,
    new_suffix: String,
}

impl VersionMove {
    /// Where only the suffix has moved, a pin with another suffix is as good as it was.
    fn leaves_behind(&self, pin: &Mention<'_>) -> bool {
        let numbers_moved = self.old_numbers != self.new_numbers;
        pin.numbers == self.old_numbers && (numbers_moved || pin.suffix == self.old_suffix)
    }
}

impl<'a> VersionMoves<'a> {
    pub(crate) fn new(old: &'a Tree, new: &'a Tree) -> VersionMoves<'a> {
        VersionMoves {
            old,
            new,
            by_file: HashMap::new(),
        }
    }

    /// The stale pins that a patch adds to the file `path`, in going from `before` to `after`.
    pub(crate) fn stale_pins(
        &mut self,
        before: &Tree,
        after: &Tree,
        path: &TreePath,
    ) -> Vec<Doubt> {
        let old_lines = text::lines(text_at(before, path));
        let new_lines = text::lines(text_at(after, path));
        let edits = line_diff::between(&old_lines, &new_lines);
        let mut doubts = Vec::new();
        for index in edits.into_iter().flat_map(|edit| edit.new) {
            if let Some(reason) = self.stale_pin(new_lines[index], path) {
                let line = index + 1;
                doubts.push(Doubt::new(path, &LineDoubt { line, reason }));
            }
        }
        doubts
    }

    fn stale_pin(&mut self, line: &[u8], path: &TreePath) -> Option<DoubtReason> {
        let pins = version::mentions(code(line));
        let (file, moved) = pins.iter().find_map(|pin| self.move_from(pin, path))?;
        Some(DoubtReason::StaleVersion {
            quoted: wording::quote_line(line.trim_ascii()),
            old: moved.old_numbers + &moved.old_suffix,
            new: moved.new_numbers + &moved.new_suffix,
            file: file.clone(),
        })
    }

    /// Looks in the file `path` first, and then in the rest of its chart.
    fn move_from(
        &mut self,
        pin: &Mention<'_>,
        path: &TreePath,
    ) -> Option<(&'a TreePath, VersionMove)> {
        let own = self.old.get_key_value(path);
        let chart = tree::inside(self.old, role::chart_folder(self.old, path));
        let rest = chart.filter(|(file, _)| FileRole::of(file) != FileRole::Other);
        for (file, entry) in own.into_iter().chain(rest) {
            let old = text_at(self.old, file);
            if self.new.get(file) == Some(entry)
                || memmem::find(old, pin.numbers.as_bytes()).is_none()
            {
                continue;
            }
            let moves = self.by_file.entry(file);
            let moves = moves.or_insert_with(|| moves_between(old, text_at(self.new, file)));
            if let Some(moved) = moves.iter().find(|moved| moved.leaves_behind(pin)) {
                return Some((file, moved.clone()));
            }
        }
        None
    }
}

/// A line as text, unless it is a comment.
fn code(line: &[u8]) -> &str {
    match str::from_utf8(line.trim_ascii()) {
        Ok(text) if !text.starts_with('#') => text,
        _ => "",
    }
}

fn moves_between(old: &[u8], new: &[u8]) -> Vec<VersionMove> {
    let old = text::lines(old);
    let new = text::lines(new);
    let mut moves = Vec::new();
    for edit in line_diff::between(&old, &new) {
        let mut successors: HashMap<Vec<u8>, Vec<&[u8]>> = HashMap::new();
        for line in new[edit.new].iter().rev() {
            successors.entry(shape(line)).or_default().push(line);
        }
        for line in &old[edit.old] {
            if let Some(successor) = successors.get_mut(&shape(line)).and_then(Vec::pop) {
                moves.extend(moves_on_line(code(line), code(successor)));
            }
        }
    }
    moves
}

/// What a line has in common with the one that replaces it: its key, or else its letters.
fn shape(line: &[u8]) -> Vec<u8> {
    match outline::key_and_value(line) {
        Some((key, _)) => key.to_vec(),
        None => line
            .iter()
            .copied()
            .filter(u8::is_ascii_alphabetic)
            .collect(),
    }
}

fn moves_on_line(old: &str, new: &str) -> Vec<VersionMove> {
    let mut moves = Vec::new();
    for (old, new) in version::mentions(old).iter().zip(version::mentions(new)) {
        if (old.numbers, old.suffix) != (new.numbers, new.suffix) {
            moves.push(VersionMove {
                old_numbers: old.numbers.to_owned(),
                old_suffix: old.suffix.to_owned(),
                new_numbers: new.numbers.to_owned(),
                new_suffix: new.suffix.to_owned(),
            });
        }
    }
    moves
}
