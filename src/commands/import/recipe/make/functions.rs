//! Those of Make's functions that need only their expanded arguments.

use std::collections::BTreeSet;

use super::syntax::stem;
use crate::base::path;
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::tags;

/// The value of `$(name arguments…)`. It is empty for a function that is not known.
pub(super) fn apply(name: &str, arguments: &[&str], cwd: &WorkingDir) -> String {
    match (name, arguments) {
        ("if", [condition, then, ..]) if !condition.trim().is_empty() => (*then).to_owned(),
        ("if", [_, _, otherwise, ..]) => (*otherwise).to_owned(),
        ("or", values) => first_nonempty(values).to_owned(),
        ("subst", ["v", "", text]) if tags::lookup_in(text).is_some() => patsubst("v%", "%", text),
        ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
        ("patsubst", [from, to, text]) => patsubst(from.trim(), to.trim(), text),
        ("filter", [patterns, text]) => keep_words(text, |word| matches_any(patterns, word)),
        ("filter-out", [patterns, text]) => keep_words(text, |word| !matches_any(patterns, word)),
        ("addprefix", [prefix, text]) => patsubst("%", &format!("{}%", prefix.trim()), text),
        ("addsuffix", [suffix, text]) => patsubst("%", &format!("%{}", suffix.trim()), text),
        ("word", [number, text]) => nth_word(number, text).unwrap_or_default().to_owned(),
        ("firstword", [text]) => text.split_whitespace().next().unwrap_or("").to_owned(),
        ("lastword", [text]) => text.split_whitespace().last().unwrap_or("").to_owned(),
        ("strip", [text]) => map_words(text, str::to_owned),
        ("sort", [text]) => sort_words(text),
        ("notdir", [text]) => map_words(text, |word| path::name(word).to_owned()),
        ("dir", [text]) => map_words(text, folder_with_slash),
        ("basename", [text]) => map_words(text, |word| without_extension(word).to_owned()),
        ("abspath" | "realpath", [text]) => map_words(text, |word| cwd.resolve(word)),
        ("wildcard", [text]) => map_words(text, |word| cwd.glob(word).join(" ")),
        _ => String::new(),
    }
}

/// Changes each word of `text`, and drops those that become empty.
pub(super) fn map_words(text: &str, change: impl FnMut(&str) -> String) -> String {
    let words: Vec<String> = text
        .split_whitespace()
        .map(change)
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

pub(super) fn patsubst(pattern: &str, replacement: &str, text: &str) -> String {
    let strips_v = pattern == "v%" && replacement == "%";
    map_words(text, |word| match stem(pattern, word) {
        Some(stem) => replacement.replacen('%', stem, 1),
        None if strips_v => tags::strip_v(word).unwrap_or_else(|| word.to_owned()),
        None => word.to_owned(),
    })
}

fn keep_words(text: &str, keep: impl Fn(&str) -> bool) -> String {
    let words: Vec<&str> = text.split_whitespace().filter(|word| keep(word)).collect();
    words.join(" ")
}

fn matches_any(patterns: &str, word: &str) -> bool {
    patterns
        .split_whitespace()
        .any(|pattern| stem(pattern, word).is_some())
}

fn first_nonempty<'a>(values: &[&'a str]) -> &'a str {
    values
        .iter()
        .map(|value| value.trim())
        .find(|value| !value.is_empty())
        .unwrap_or_default()
}

/// Words are counted from 1.
fn nth_word<'a>(number: &str, text: &'a str) -> Option<&'a str> {
    let number: usize = number.trim().parse().ok()?;
    text.split_whitespace().nth(number.checked_sub(1)?)
}

/// As in Make, duplicates are dropped.
fn sort_words(text: &str) -> String {
    let words: BTreeSet<&str> = text.split_whitespace().collect();
    Vec::from_iter(words).join(" ")
}

fn folder_with_slash(file: &str) -> String {
    if file.contains('/') {
        format!("{}/", path::parent(file))
    } else {
        "./".to_owned()
    }
}

fn without_extension(file: &str) -> &str {
    match file.rsplit_once('.') {
        Some((stem, extension)) if !extension.contains('/') => stem,
        _ => file,
    }
}
