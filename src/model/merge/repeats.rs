//! Guards against a merge that is clean as text but says something twice: a key, a named list item or a
//! block that both the patch and upstream added.
//!
//! Templates are not YAML until they are rendered, so structure is read from indentation alone.

use std::collections::{HashMap, HashSet};

use super::lines::Author;
use crate::base::wording;

/// How many lines apart two equal blocks may be and still be one change made twice.
const NEAR: usize = 6;

/// Something of ours that upstream has added too.
pub(super) struct Repeat {
    pub(super) region: usize,
    pub(super) line: usize,
    /// Quoted for a message.
    pub(super) text: String,
    /// Otherwise the two are under different template conditions, and may never be rendered together.
    pub(super) is_certain: bool,
}

pub(super) fn reason(quoted: &str) -> String {
    format!("upstream has added {quoted} too, so a merge would repeat it")
}

/// Whether a line says something of its own, unlike `{{- end }}`, `---` or a bare `metadata:`.
fn is_telling(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let words = line
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    !line.ends_with(b":")
        && words
            .into_iter()
            .any(|word| ![&b"end"[..], b"else", b"fi", b"done"].contains(&word))
}

/// A telling line that both sides add.
pub(super) fn shared_line<'a>(ours: &[&'a [u8]], theirs: &[&[u8]]) -> Option<&'a [u8]> {
    let theirs: HashSet<_> = theirs.iter().map(|line| line.trim_ascii()).collect();
    ours.iter()
        .copied()
        .find(|line| is_telling(line) && theirs.contains(line.trim_ascii()))
}

pub(super) fn find(lines: &[(&[u8], Author)]) -> Vec<Repeat> {
    let mut found = siblings(lines);
    let runs: Vec<_> = lines.chunk_by(|a, b| a.1 == b.1).collect();
    for (index, run) in runs.iter().enumerate() {
        let Author::Ours(region) = run[0].1 else {
            continue;
        };
        let ours: Vec<_> = run
            .iter()
            .map(|(line, _)| *line)
            .filter(|line| is_telling(line))
            .collect();
        let neighbours = [
            (index.checked_sub(1), index.checked_sub(2)),
            (Some(index + 1), Some(index + 2)),
        ];
        for (gap, other) in neighbours
            .into_iter()
            .filter_map(|(gap, other)| Some((runs[..].get(gap?)?, runs.get(other?)?)))
        {
            let theirs: HashSet<_> = other
                .iter()
                .filter(|line| line.1 == Author::Theirs && gap.len() <= NEAR)
                .map(|line| line.0)
                .collect();
            if !ours.is_empty()
                && ours.iter().all(|line| theirs.contains(line))
                && gap
                    .iter()
                    .all(|line| indent(line.0) >= indent(ours[0]) || !is_structure(line.0))
            {
                found.push(Repeat {
                    region,
                    line: 0,
                    text: wording::quote_line(ours[0].trim_ascii()),
                    is_certain: true,
                });
            }
        }
    }
    found
}

fn indent(line: &[u8]) -> usize {
    line.iter().take_while(|byte| **byte == b' ').count()
}

fn is_structure(line: &[u8]) -> bool {
    !matches!(line.trim_ascii(), [] | [b'#', ..] | [b'{', b'{', ..])
}

fn key_of(text: &[u8]) -> Option<&[u8]> {
    let end = text
        .iter()
        .position(|byte| !byte.is_ascii_alphanumeric() && !b"_-./\"'".contains(byte))
        .filter(|end| *end > 0)?;
    (text[end] == b':' && text.get(end + 1).is_none_or(|next| *next == b' ')).then(|| &text[..=end])
}

/// Follows `if`, `with` and `range` through a template, to tell which branch a line is in.
#[derive(Default)]
struct Branches {
    open: Vec<usize>,
    seen: usize,
}

impl Branches {
    /// The branch in which `line` starts.
    fn enter(&mut self, line: &[u8]) -> usize {
        let branch = self.open.last().copied().unwrap_or(0);
        for at in memchr::memmem::find_iter(line, b"{{") {
            let action = line[at + 2..]
                .strip_prefix(b"-")
                .unwrap_or(&line[at + 2..])
                .trim_ascii_start();
            let word = action
                .split(|byte| !byte.is_ascii_alphabetic())
                .next()
                .unwrap_or_default();
            if matches!(word, b"else" | b"end") {
                self.open.pop();
            }
            if matches!(
                word,
                b"if" | b"with" | b"range" | b"define" | b"block" | b"else"
            ) {
                self.seen += 1;
                self.open.push(self.seen);
            }
        }
        branch
    }
}

/// The lines that each side added under one name.
#[derive(Default)]
struct Namesakes {
    /// Region, line index and branch.
    ours: Vec<(usize, usize, usize)>,
    their_branches: HashSet<usize>,
}

/// Finds keys of one map, and named or plain items of one list, of which each side added one.
fn siblings(lines: &[(&[u8], Author)]) -> Vec<Repeat> {
    // The open scopes: their depth, and the line that opened them. A list item is half a step deeper
    // than a key in the same column, since it may belong to that key.
    let (mut open, mut document): (Vec<(usize, usize)>, usize) = (Vec::new(), usize::MAX);
    let (mut added, mut branches) = (
        HashMap::<(usize, &[u8]), Namesakes>::new(),
        Branches::default(),
    );
    for (number, (line, author)) in lines.iter().enumerate() {
        let (text, column, branch) = (line.trim_ascii(), indent(line), branches.enter(line));
        if column == 0 && text.starts_with(b"---") {
            (open, document) = (Vec::new(), number * 2);
            continue;
        }
        let mut enter = |depth: usize, id: usize, name| {
            open.truncate(open.partition_point(|(outer, _)| *outer < depth));
            let scope = open.last().map_or(document, |(_, id)| *id);
            open.push((depth, id));
            match (name, author) {
                (Some(name), Author::Ours(region)) => added
                    .entry((scope, name))
                    .or_default()
                    .ours
                    .push((*region, number, branch)),
                (Some(name), Author::Theirs) => {
                    _ = added
                        .entry((scope, name))
                        .or_default()
                        .their_branches
                        .insert(branch)
                }
                _ => {}
            }
        };
        match text.strip_prefix(b"- ").map(<[u8]>::trim_ascii_start) {
            Some(item) => {
                let is_named = key_of(item).is_none_or(|key| key == b"name:") && is_telling(text);
                enter(column * 2 + 1, number * 2, is_named.then_some(text));
                enter(
                    (column + text.len() - item.len()) * 2,
                    number * 2 + 1,
                    key_of(item),
                );
            }
            None if is_structure(text) => enter(column * 2, number * 2, key_of(text)),
            None => {}
        }
    }
    let mut found = Vec::new();
    for (
        (_, name),
        Namesakes {
            ours,
            their_branches,
        },
    ) in added
        .iter()
        .filter(|(_, both)| !both.their_branches.is_empty())
    {
        let repeat = |(region, index, branch): &(usize, usize, usize)| {
            // Two items of one name are never meant. Two keys may be, under different conditions.
            let is_certain = their_branches.contains(branch) || name.starts_with(b"- ");
            Repeat {
                region: *region,
                line: index + 1,
                text: wording::quote_line(name),
                is_certain,
            }
        };
        found.extend(ours.iter().map(repeat));
    }
    found.sort_by_key(|repeat| repeat.line);
    found
}
