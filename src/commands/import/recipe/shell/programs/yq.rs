//! `yq` 4, when it sets keys to fixed values, deletes keys, or leaves documents out.

use std::collections::HashMap;

use super::arguments::Arguments;
use crate::base::limits::Limits;
use crate::base::yaml::{self, KeyPath, NewValue};
use crate::commands::import::recipe::edit::EditAction;
use crate::commands::import::recipe::tags;
use crate::model::transform::KeyChange;

/// yq writes each file anew: with no blank lines, with one space before a comment, and with no
/// `---` where the first document has gone.
const SIDE_EFFECTS: [(&str, &str); 3] = [
    (r"(?m)^\n", ""),
    (r"(\S) {2,}#", "${1} #"),
    (r"\A(?:#.*\n)*---\n", ""),
];

/// What a document must have.
type Selector = Vec<(KeyPath, NewValue)>;

/// Gives the changes, and the files that they are made to in place.
pub(super) fn read(
    words: &[String],
    variables: &HashMap<String, String>,
) -> Option<(Vec<EditAction>, Vec<String>)> {
    let arguments = Arguments::parse(words, &["I", "indent", "o", "output-format"]);
    let (expression, files) = match &arguments.operands[..] {
        ["e" | "eval", expression, files @ ..] | [expression, files @ ..] => (expression, files),
        [] => return None,
    };
    if !arguments.has(&["i", "inplace", "in-place"]) && files.iter().any(|file| *file != "-") {
        return None;
    }
    let mut changes = Vec::new();
    for stage in split(expression, "|") {
        changes.extend(translate(stage, variables)?);
    }
    changes.extend(EditAction::side_effects(&SIDE_EFFECTS));
    Some((
        changes,
        files.iter().map(|file| (*file).to_owned()).collect(),
    ))
}

/// One stage of a pipeline.
fn translate(stage: &str, variables: &HashMap<String, String>) -> Option<Vec<EditAction>> {
    let dropping = |selector| EditAction::of_keys(selector, KeyChange::Drop);
    if let Some(condition) = argument_of("select", stage) {
        let unwanted = comparisons(condition, "!=")?;
        return Some(
            unwanted
                .into_iter()
                .map(|pair| dropping(vec![pair]))
                .collect(),
        );
    }
    if let Some(targets) = argument_of("del", stage) {
        let mut changes = Vec::new();
        for text in split(targets, ",") {
            changes.push(match target(text)? {
                (selector, key) if !key.is_root() => {
                    EditAction::of_keys(selector, KeyChange::Delete(vec![key]))
                }
                (selector, _) if !selector.is_empty() => dropping(selector),
                _ => return None,
            });
        }
        return Some(changes);
    }
    let [left, right] = split(stage, "=")[..] else {
        return None;
    };
    let (selector, key) = target(left.trim_end_matches('|').trim_end())?;
    let assignment = (key, value(right, variables)?);
    (!assignment.0.is_root()).then(|| {
        vec![EditAction::of_keys(
            selector,
            KeyChange::Set(vec![assignment]),
        )]
    })
}

/// Reads `.a.b`, `select(…).a.b` and `(select(…) | .a.b)`.
fn target(text: &str) -> Option<(Selector, KeyPath)> {
    let text = argument_of("", text).unwrap_or(text).trim();
    let Some(rest) = text.strip_prefix("select") else {
        return Some((Selector::new(), key_path(text)?));
    };
    let (condition, rest) = bracketed(rest)?;
    let key = rest.trim_start_matches([' ', '|']);
    Some((comparisons(condition, "==")?, key_path(key)?))
}

/// Reads `.key OPERATOR value`, once or joined by `and`.
fn comparisons(condition: &str, operator: &str) -> Option<Selector> {
    let mut pairs = Selector::new();
    for comparison in split(condition, " and ") {
        let (key, wanted) = comparison.split_once(operator)?;
        // yq takes a `*` for a wildcard.
        if wanted.contains('*') || tags::lookup_in(wanted).is_some() {
            return None;
        }
        pairs.push((
            key_path(key.trim())?,
            value(wanted.trim(), &HashMap::new())?,
        ));
    }
    Some(pairs)
}

/// Reads `.a."b.c"["d"][0]`.
fn key_path(text: &str) -> Option<KeyPath> {
    let mut path = KeyPath::default();
    let mut rest = text;
    while !rest.is_empty() {
        let after_dot = rest.strip_prefix('.');
        if let Some((inside, after)) = bracketed(after_dot.unwrap_or(rest)) {
            path = match inside.parse() {
                Ok(index) => path.item(index),
                Err(_) => path.key(inside.strip_prefix('"')?.strip_suffix('"')?),
            };
            rest = after;
        } else if let Some(quoted) = after_dot?.strip_prefix('"') {
            let (name, after) = quoted.split_once('"')?;
            path = path.key(name);
            rest = after;
        } else {
            let text = after_dot?;
            let end = text.find(|c: char| !c.is_alphanumeric() && !"_-/".contains(c));
            let (name, after) = text.split_at(end.unwrap_or(text.len()));
            if name.is_empty() {
                return None;
            }
            path = path.key(name);
            rest = after;
        }
    }
    Some(path)
}

/// A value as JSON spells it, or a variable of the environment.
fn value(text: &str, variables: &HashMap<String, String>) -> Option<NewValue> {
    if let Some(name) = argument_of("strenv", text).or(argument_of("env", text)) {
        return variables.get(name).cloned().map(NewValue::Text);
    }
    serde_json::from_str::<serde_json::Value>(text).ok()?;
    Some(NewValue::of(&yaml::parse(text, &Limits::default()).ok()?))
}

/// What is in the brackets, if all of `text` is a call of `function`.
fn argument_of<'t>(function: &str, text: &'t str) -> Option<&'t str> {
    let call = text.trim().strip_prefix(function)?.trim_start();
    let (inside, rest) = bracketed(call).filter(|_| call.starts_with('('))?;
    rest.is_empty().then_some(inside)
}

/// What is in the brackets that `text` starts with, and what follows them.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    if !text.starts_with(['(', '[']) {
        return None;
    }
    let end = outside_brackets(text).into_iter().next()?;
    Some((&text[1..end], &text[end + 1..]))
}

/// The offsets of the characters that are in no quotes or brackets, and of the closing ones.
fn outside_brackets(text: &str) -> Vec<usize> {
    let mut offsets = Vec::new();
    let mut depth = 0usize;
    let mut is_quoted = false;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' if is_quoted => _ = chars.next(),
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && !is_quoted {
            offsets.push(at);
        }
    }
    offsets
}

/// The trimmed parts of `text` between each `separator` that is outside brackets and no `|=`.
fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for at in outside_brackets(text) {
        if at >= start && text[at..].starts_with(separator) && !text[at..].starts_with("|=") {
            parts.push(text[start..at].trim());
            start = at + separator.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}
