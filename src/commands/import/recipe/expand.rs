//! Make's variables and functions.

use std::collections::HashMap;

use super::{RecipeFs, absolute, matching, tags};
use crate::base::path;

/// How much expanding one Makefile may cost, in bytes, so that no recursion can run away.
const BUDGET: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) text: String,
    /// It was expanded when it was set, as by `:=`.
    pub(super) is_final: bool,
}

pub(super) struct Expander<'a> {
    pub(super) variables: HashMap<String, Variable>,
    pub(super) folder: String,
    pub(super) surroundings: &'a dyn RecipeFs,
    /// What `$(shell …)` would print.
    shell: &'a dyn Fn(&str) -> String,
    spent: usize,
    depth: usize,
}

/// The offsets of the characters of `text` that stand outside every `$(…)` and `${…}`.
pub(super) fn outside(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut last) = (Vec::new(), ' ');
    text.char_indices().filter(move |(_, c)| {
        let was_inside = !open.is_empty();
        match *c {
            '(' | '{' if last == '$' || open.last() == Some(c) => open.push(*c),
            ')' | '}' => _ = open.pop_if(|opener| (*opener == '(') == (*c == ')')),
            _ => {}
        }
        last = if last == '$' && *c == '$' { ' ' } else { *c };
        !was_inside && open.is_empty()
    })
}

/// What `%` stands for if `pattern` takes `word`.
pub(super) fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    match pattern.split_once('%') {
        Some((before, after)) => word.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == word).then_some(""),
    }
}

fn each_word(text: &str, change: impl FnMut(&str) -> String) -> String {
    text.split_whitespace()
        .map(change)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

fn substitute(pattern: &str, replacement: &str, text: &str) -> String {
    let unknown_without_v =
        |word: &str| tags::bare(word).filter(|_| (pattern, replacement) == ("v%", "%"));
    each_word(text, |word| {
        stem(pattern, word)
            .map(|stem| replacement.replacen('%', stem, 1))
            .or(unknown_without_v(word))
            .unwrap_or_else(|| word.to_owned())
    })
}

impl<'a> Expander<'a> {
    pub(super) fn new(
        folder: &str,
        surroundings: &'a dyn RecipeFs,
        shell: &'a dyn Fn(&str) -> String,
    ) -> Expander<'a> {
        let mut expander = Expander {
            variables: HashMap::new(),
            folder: folder.to_owned(),
            surroundings,
            shell,
            spent: 0,
            depth: 0,
        };
        for (name, text) in [
            ("CURDIR", folder),
            ("PWD", folder),
            ("MAKE", "make"),
            ("RM", "rm -f"),
        ] {
            expander.set(name, text);
        }
        expander
    }

    /// Sets a variable to text that needs no expanding, and gives what it was.
    pub(super) fn set(&mut self, name: &str, text: &str) -> Option<Variable> {
        self.variables.insert(
            name.to_owned(),
            Variable {
                text: text.to_owned(),
                is_final: true,
            },
        )
    }

    /// Counts work, and says whether there is budget left for it.
    pub(super) fn afford(&mut self, cost: usize) -> bool {
        self.spent = self.spent.saturating_add(cost).saturating_add(16);
        self.spent < BUDGET
    }

    pub(super) fn value(&mut self, name: &str) -> String {
        match self.variables.get(name).cloned() {
            Some(variable) if !variable.is_final => self.expand(&variable.text),
            variable => variable.map(|variable| variable.text).unwrap_or_default(),
        }
    }

    pub(super) fn run_shell(&mut self, command: &str) -> String {
        (self.shell)(&self.expand(command))
    }

    pub(super) fn expand(&mut self, text: &str) -> String {
        let (mut out, mut rest) = (String::new(), text);
        self.depth += 1;
        while let Some((before, after)) = rest
            .split_once('$')
            .filter(|_| self.depth < 50 && self.afford(rest.len() / 8))
        {
            out += before;
            let Some(first) = after.chars().next() else {
                break;
            };
            let reference = &rest[before.len()..];
            let length = if matches!(first, '(' | '{') {
                outside(reference)
                    .nth(1)
                    .map_or(reference.len(), |(at, _)| at)
            } else {
                1 + first.len_utf8()
            };
            let value = match first {
                '$' => "$".to_owned(),
                '(' | '{' => self.reference(
                    reference[2..length]
                        .strip_suffix([')', '}'])
                        .unwrap_or_default(),
                ),
                _ => self.value(&first.to_string()),
            };
            out.extend(self.afford(value.len()).then_some(value));
            rest = &reference[length..];
        }
        self.depth -= 1;
        if rest.contains('$') { out } else { out + rest }
    }

    fn reference(&mut self, inner: &str) -> String {
        if let Some((function, arguments)) = inner
            .split_once([' ', '\t'])
            .filter(|(function, _)| function.chars().all(|c| c.is_ascii_lowercase() || c == '-'))
        {
            return self.function(function, arguments.trim_start());
        }
        let name = self.expand(inner);
        let Some((name, (from, to))) = name
            .split_once(':')
            .and_then(|(name, change)| Some((name, change.split_once('=')?)))
        else {
            return self.value(&name);
        };
        let (wild, value) = (if from.contains('%') { "" } else { "%" }, self.value(name));
        if self.afford(value.len().saturating_mul(to.len())) {
            substitute(&format!("{wild}{from}"), &format!("{wild}{to}"), &value)
        } else {
            String::new()
        }
    }

    /// Expands `text` with some variables set.
    fn with(&mut self, settings: &[(String, String)], text: &str) -> String {
        let saved: Vec<_> = settings
            .iter()
            .map(|(name, value)| (name, self.set(name, value)))
            .collect();
        let expanded = self.expand(text);
        for (name, old) in saved.into_iter().rev() {
            self.variables.remove(name);
            self.variables.extend(old.map(|old| (name.clone(), old)));
        }
        expanded
    }

    fn function(&mut self, name: &str, text: &str) -> String {
        let cuts: Vec<usize> = outside(text)
            .filter(|(_, c)| *c == ',')
            .map(|(at, _)| at)
            .chain([text.len()])
            .collect();
        let on_disk: Vec<&str> = cuts
            .iter()
            .scan(0, |start, end| {
                Some(&text[std::mem::replace(start, end + 1)..*end])
            })
            .collect();
        match (name, &on_disk[..]) {
            ("shell", _) => return self.run_shell(text),
            // Only an assignment: the way to set a variable from inside a recipe.
            ("eval", _) => {
                let line = self.expand(text);
                if let Some((name, value)) = line.split_once('=').filter(|_| !line.contains('\n')) {
                    let (name, value) = (name.trim_end_matches(':').trim(), value.trim());
                    if !name.contains([' ', ':', '+', '?']) {
                        self.set(name, value);
                    }
                }
                return String::new();
            }
            ("foreach", [variable, list, body]) => {
                let (variable, list) = (self.expand(variable).trim().to_owned(), self.expand(list));
                return each_word(&list, |word| {
                    if self.afford(body.len()) {
                        self.with(&[(variable.clone(), word.to_owned())], body)
                    } else {
                        String::new()
                    }
                });
            }
            _ => {}
        }
        let values: Vec<String> = on_disk
            .iter()
            .map(|argument| self.expand(argument))
            .collect();
        // Each of these may repeat one argument for every byte of another.
        if !self.afford(
            values[values.len() - 1].len().saturating_mul(
                values[..values.len() - 1]
                    .iter()
                    .map(String::len)
                    .sum::<usize>()
                    / 16
                    + 1,
            ),
        ) {
            return String::new();
        }
        let folder = self.folder.clone();
        match (
            name,
            &values.iter().map(String::as_str).collect::<Vec<_>>()[..],
        ) {
            ("call", [name, arguments @ ..]) => {
                let body = self
                    .variables
                    .get(name.trim())
                    .map(|variable| variable.text.clone())
                    .unwrap_or_default();
                self.with(
                    &arguments
                        .iter()
                        .zip(1..)
                        .map(|(value, number): (_, usize)| (number.to_string(), value.to_string()))
                        .collect::<Vec<_>>(),
                    &body,
                )
            }
            ("if", [condition, then, otherwise @ ..]) => if condition.trim().is_empty() {
                otherwise.first().unwrap_or(&"")
            } else {
                then
            }
            .to_string(),
            ("or", all) => all
                .iter()
                .map(|value| value.trim())
                .find(|value| !value.is_empty())
                .unwrap_or_default()
                .to_owned(),
            ("subst", ["v", "", text]) if tags::lookup_in(text).is_some() => {
                substitute("v%", "%", text)
            }
            ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
            ("patsubst", [from, to, text]) => substitute(from.trim(), to.trim(), text),
            ("filter" | "filter-out", [patterns, text]) => each_word(text, |word| {
                if patterns
                    .split_whitespace()
                    .any(|pattern| stem(pattern, word).is_some())
                    == (name == "filter")
                {
                    word.into()
                } else {
                    String::new()
                }
            }),
            ("addprefix", [prefix, text]) => substitute("%", &format!("{}%", prefix.trim()), text),
            ("addsuffix", [suffix, text]) => substitute("%", &format!("%{}", suffix.trim()), text),
            ("word", [number, text]) => number
                .trim()
                .parse::<usize>()
                .ok()
                .and_then(|number| text.split_whitespace().nth(number.checked_sub(1)?))
                .unwrap_or_default()
                .into(),
            ("firstword", [text]) => text.split_whitespace().next().unwrap_or_default().into(),
            ("lastword", [text]) => text.split_whitespace().last().unwrap_or_default().into(),
            ("strip", [text]) => each_word(text, str::to_owned),
            ("sort", [text]) => text
                .split_whitespace()
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(" "),
            ("notdir", [text]) => each_word(text, |word| path::name(word).into()),
            ("dir", [text]) => each_word(text, |word| {
                if word.contains('/') {
                    format!("{}/", path::parent(word))
                } else {
                    "./".into()
                }
            }),
            ("basename", [text]) => each_word(text, |word| {
                word.rsplit_once('.')
                    .filter(|(_, ending)| !ending.contains('/'))
                    .map_or(word, |(base, _)| base)
                    .into()
            }),
            ("abspath" | "realpath", [text]) => each_word(text, |word| absolute(&folder, word)),
            ("wildcard", [text]) => each_word(text, |word| {
                matching(&absolute(&folder, word), &|folder| {
                    self.surroundings.names(folder)
                })
                .join(" ")
            }),
            _ => String::new(),
        }
    }
}
