//! Guards against a merge that is clean as text but says something twice: a key, a named list item or a
//! block that both the patch and upstream added.
//!
//! Templates are not YAML until they are rendered, so structure is read from indentation alone.

use std::collections::{HashMap, HashSet};

use super::lines::Author;
use crate::text;

/// How many lines apart two equal blocks may be and still be one change made twice.
const NEAR: usize = 6;

pub(super) fn reason(line: &[u8]) -> String {
    format!("upstream has added {} too, so a merge would repeat it", text::quote_line(line.trim_ascii()))
}

/// Whether a line says something of its own, unlike `{{- end }}`, `---` or a bare `metadata:`.
fn is_telling(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let words = line.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    !line.ends_with(b":")
        && words.into_iter().any(|word| ![&b"end"[..], b"else", b"fi", b"done"].contains(&word))
}

/// A telling line that both sides add.
pub(super) fn shared_line<'a>(ours: &[&'a [u8]], theirs: &[&[u8]]) -> Option<&'a [u8]> {
    let theirs: HashSet<_> = theirs.iter().map(|line| line.trim_ascii()).collect();
    ours.iter().copied().find(|line| is_telling(line) && theirs.contains(line.trim_ascii()))
}

/// The regions whose lines repeat something of theirs, with the reason.
pub(super) fn find(lines: &[(&[u8], Author)]) -> Vec<(usize, String)> {
    let mut found = siblings(lines);
    let runs: Vec<_> = lines.chunk_by(|a, b| a.1 == b.1).collect();
    for (index, run) in runs.iter().enumerate() {
        let Author::Ours(region) = run[0].1 else { continue };
        let ours: Vec<_> = run.iter().map(|(line, _)| *line).filter(|line| is_telling(line)).collect();
        let neighbours = [(index.checked_sub(1), index.checked_sub(2)), (Some(index + 1), Some(index + 2))];
        for (gap, other) in
            neighbours.into_iter().filter_map(|(gap, other)| Some((runs[..].get(gap?)?, runs.get(other?)?)))
        {
            let theirs: HashSet<_> = other
                .iter()
                .filter(|line| line.1 == Author::Theirs && gap.len() <= NEAR)
                .map(|line| line.0)
                .collect();
            if !ours.is_empty()
                && ours.iter().all(|line| theirs.contains(line))
                && gap.iter().all(|line| indent(line.0) >= indent(ours[0]) || !is_structure(line.0))
            {
                found.push((region, reason(ours[0])));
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

/// Finds keys of one map, and named or plain items of one list, of which each side added one.
fn siblings(lines: &[(&[u8], Author)]) -> Vec<(usize, String)> {
    // The open scopes: their depth, and the line that opened them. A list item is half a step deeper
    // than a key in the same column, since it may belong to that key.
    let (mut open, mut document): (Vec<(usize, usize)>, usize) = (Vec::new(), usize::MAX);
    let mut added: HashMap<(usize, &[u8]), (Vec<usize>, bool)> = HashMap::new();
    for (number, (line, author)) in lines.iter().enumerate().filter(|(_, (line, _))| is_structure(line)) {
        let (text, column) = (line.trim_ascii(), indent(line));
        if column == 0 && text.starts_with(b"---") {
            (open, document) = (Vec::new(), number * 2);
            continue;
        }
        let mut enter = |depth: usize, id: usize, name| {
            open.truncate(open.partition_point(|(outer, _)| *outer < depth));
            let scope = open.last().map_or(document, |(_, id)| *id);
            open.push((depth, id));
            match (name, author) {
                (Some(name), Author::Ours(region)) => added.entry((scope, name)).or_default().0.push(*region),
                (Some(name), Author::Theirs) => added.entry((scope, name)).or_default().1 = true,
                _ => {}
            }
        };
        match text.strip_prefix(b"- ").map(<[u8]>::trim_ascii_start) {
            Some(item) => {
                enter(
                    column * 2 + 1,
                    number * 2,
                    key_of(item)
                        .is_none_or(|key| key == b"name:")
                        .then_some(text)
                        .filter(|text| is_telling(text)),
                );
                enter((column + text.len() - item.len()) * 2, number * 2 + 1, key_of(item));
            }
            None => enter(column * 2, number * 2, key_of(text)),
        }
    }
    let repeated = added.into_iter().filter(|(_, (_, theirs_too))| *theirs_too);
    let mut found: Vec<_> = repeated
        .flat_map(|((_, name), (regions, _))| regions.into_iter().map(move |region| (region, reason(name))))
        .collect();
    found.sort();
    found
}
