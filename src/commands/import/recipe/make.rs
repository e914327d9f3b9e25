//! Reads a Makefile, and lists the shell commands that `make update` would run.

use std::collections::{BTreeSet, HashSet};

use super::expand::{Expander, Variable, outside, stem};
use super::{Place, absolute, matching};

#[derive(Clone, Default)]
struct Rule {
    targets: Vec<String>,
    /// For a static pattern rule, the pattern that gives `$*`.
    pattern: Option<String>,
    needs: Vec<String>,
    commands: Vec<Place>,
    /// An assignment that holds for these targets only.
    setting: Option<String>,
}

pub(super) struct Makefile<'a> {
    expander: Expander<'a>,
    rules: Vec<Rule>,
    exported: BTreeSet<String>,
    exports_all: bool,
    included: usize,
}

/// One call of the shell.
pub(super) struct Invocation {
    pub(super) script: Place,
    pub(super) environment: Vec<(String, String)>,
}

/// The lines of `text` with their numbers. A continued line keeps its backslash and line end.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut continued): (Vec<(usize, String)>, _) = (Vec::new(), false);
    for (line, number) in text.lines().zip(1..) {
        match lines.last_mut().filter(|_| continued) {
            Some((_, whole)) => *whole += &format!("\n{}", line.strip_prefix('\t').unwrap_or(line)),
            None => lines.push((number, line.to_owned())),
        }
        continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
    }
    lines
}

/// A line outside recipes, joined and without its comment.
fn tidy(line: &str) -> String {
    let joined = line
        .split("\\\n")
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ");
    let comment = outside(&joined)
        .find(|(at, c)| *c == '#' && !joined[..*at].ends_with('\\'))
        .map_or(joined.len(), |(at, _)| at);
    joined[..comment].replace("\\#", "#").trim().to_owned()
}

/// The name, operator and value, if `line` is an assignment.
fn assignment(line: &str) -> Option<(&str, &str, &str)> {
    let (at, _) = outside(line).find(|(_, c)| matches!(c, '=' | ':'))?;
    let start = if line[at..].starts_with('=') && line[..at].ends_with(['?', '+', '!']) {
        at - 1
    } else {
        at
    };
    let operator = ["=", ":=", "::=", ":::=", "?=", "+=", "!="]
        .into_iter()
        .find(|operator| line[start..].starts_with(operator))?;
    Some((
        line[..start].trim(),
        operator,
        line[start + operator.len()..].trim(),
    ))
}

impl<'a> Makefile<'a> {
    pub(super) fn read(file: &str, expander: Expander<'a>) -> Makefile<'a> {
        let mut makefile = Makefile {
            expander,
            rules: Vec::new(),
            exported: BTreeSet::new(),
            exports_all: false,
            included: 0,
        };
        makefile.include(file);
        makefile
    }

    fn include(&mut self, file: &str) {
        self.included += 1;
        let Some(text) = (self.included < 100)
            .then(|| self.expander.surroundings.read(file))
            .flatten()
            .filter(|text| self.expander.afford(text.len()))
        else {
            return;
        };
        self.assign("MAKEFILE_LIST", "+=", file);
        // For each open conditional: whether its present branch is taken, and whether any was.
        let (mut branches, mut lines, mut in_rule) = (
            Vec::<(bool, bool)>::new(),
            logical_lines(&text).into_iter(),
            false,
        );
        while let Some((number, on_disk)) = lines.next() {
            let place = |text: &str| Place {
                file: file.to_owned(),
                line: number,
                text: text.to_owned(),
            };
            let is_live = branches.iter().all(|(taken, _)| *taken);
            if let Some(command) = on_disk.strip_prefix('\t').filter(|_| in_rule) {
                self.rules
                    .last_mut()
                    .filter(|_| is_live)
                    .into_iter()
                    .for_each(|rule| rule.commands.push(place(command)));
                continue;
            }
            let line = tidy(&on_disk);
            let (word, rest) = line
                .split_once([' ', '\t'])
                .map_or((line.as_str(), ""), |(word, rest)| (word, rest.trim()));
            match word {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    branches.push([is_live && self.holds(&line); 2].into())
                }
                "else" => {
                    let was_taken = branches.pop().is_some_and(|(_, any)| any);
                    let taken = !was_taken && (rest.is_empty() || self.holds(rest));
                    branches.push((taken, taken || was_taken));
                }
                "endif" => _ = branches.pop(),
                "define" => {
                    let body: Vec<String> = lines
                        .by_ref()
                        .map(|(_, line)| line)
                        .take_while(|line| line.trim() != "endef")
                        .collect();
                    let (name, operator, _) = assignment(rest).unwrap_or((rest, "=", ""));
                    is_live.then(|| self.assign(name, operator, &body.join("\n")));
                }
                _ if !is_live || line.is_empty() => {}
                "include" | "-include" | "sinclude" => {
                    let patterns: Vec<_> = self
                        .expander
                        .expand(rest)
                        .split_whitespace()
                        .map(|name| absolute(&self.expander.folder, name))
                        .collect();
                    let surroundings = self.expander.surroundings;
                    patterns
                        .iter()
                        .flat_map(|pattern| matching(pattern, &|folder| surroundings.names(folder)))
                        .for_each(|file| self.include(&file));
                    in_rule = false;
                }
                _ => in_rule = !self.declare(&line) && self.add_rule(&line, &place("")),
            }
        }
    }

    fn holds(&mut self, condition: &str) -> bool {
        let (word, rest) = condition.split_once([' ', '\t']).unwrap_or((condition, ""));
        let rest = rest.trim();
        if word.ends_with("def") {
            let name = self.expander.expand(rest);
            return self
                .expander
                .variables
                .get(name.trim())
                .is_some_and(|variable| !variable.text.is_empty())
                == (word == "ifdef");
        }
        let inner = rest
            .strip_prefix('(')
            .and_then(|inner| inner.strip_suffix(')'));
        let pair = inner
            .and_then(|inner| {
                outside(inner)
                    .find(|(_, c)| *c == ',')
                    .map(|(at, _)| (&inner[..at], &inner[at + 1..]))
            })
            .or(rest.split_once(' '));
        let mut side = |text: &str| {
            self.expander
                .expand(text)
                .trim()
                .trim_matches(['"', '\''])
                .to_owned()
        };
        pair.is_some_and(|(left, right)| (side(left) == side(right)) == (word == "ifeq"))
    }

    /// Takes `line` if it sets or exports variables.
    fn declare(&mut self, line: &str) -> bool {
        let mut rest = line;
        while let Some(after) = ["export ", "override ", "private "]
            .iter()
            .find_map(|word| rest.strip_prefix(word))
        {
            rest = after.trim_start();
        }
        let (found, exports) = (
            assignment(rest),
            line.split_whitespace().take(2).any(|word| word == "export"),
        );
        self.exports_all |= line == "export" || line.starts_with(".EXPORT_ALL_VARIABLES");
        if exports {
            self.exported.extend(
                self.expander
                    .expand(found.map_or(rest, |(name, _, _)| name))
                    .split_whitespace()
                    .map(str::to_owned),
            );
        }
        found
            .map(|(name, operator, value)| self.assign(name, operator, value))
            .is_some()
            || exports
    }

    fn assign(&mut self, name: &str, operator: &str, value: &str) {
        let name = self.expander.expand(name).trim().to_owned();
        let variable = match (operator, self.expander.variables.get(&name).cloned()) {
            ("?=", Some(old)) => old,
            ("+=", Some(old)) if !self.expander.afford(old.text.len()) => old,
            ("+=", Some(old)) => Variable {
                text: format!(
                    "{} {}",
                    old.text,
                    if old.is_final {
                        self.expander.expand(value)
                    } else {
                        value.to_owned()
                    }
                ),
                ..old
            },
            ("!=", _) => Variable {
                text: self.expander.run_shell(value),
                is_final: true,
            },
            _ => Variable {
                text: if operator.starts_with(':') {
                    self.expander.expand(value)
                } else {
                    value.to_owned()
                },
                is_final: operator.starts_with(':'),
            },
        };
        self.expander.variables.insert(name, variable);
    }

    fn add_rule(&mut self, line: &str, place: &Place) -> bool {
        let Some((colon, _)) = outside(line).find(|(_, c)| *c == ':') else {
            return false;
        };
        let rest = line[colon..].trim_start_matches(':');
        let (head, inline) = rest.split_at(
            outside(rest)
                .find(|(_, c)| *c == ';')
                .map_or(rest.len(), |(at, _)| at),
        );
        let mut words = |text: &str| {
            self.expander
                .expand(text)
                .split_whitespace()
                .filter(|word| *word != "|")
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let mut rule = Rule {
            targets: words(&line[..colon]),
            ..Rule::default()
        };
        if assignment(head).is_some() {
            rule.setting = Some(rest.trim().to_owned());
        } else {
            let second = outside(head).find(|(_, c)| *c == ':').map(|(at, _)| at);
            (rule.pattern, rule.needs) = (
                second.and_then(|at| words(&head[..at]).pop()),
                words(&head[second.map_or(0, |at| at + 1)..]),
            );
            rule.commands
                .extend(inline.strip_prefix(';').map(|command| Place {
                    text: command.to_owned(),
                    ..place.clone()
                }));
        }
        self.rules.push(rule);
        true
    }

    /// What making `target` would run, in order.
    pub(super) fn invocations(&mut self, target: &str) -> Vec<Invocation> {
        let mut found = Vec::new();
        if self
            .rules
            .iter()
            .any(|rule| rule.targets.iter().any(|name| name == target))
        {
            self.make(target, &mut HashSet::new(), 0, &mut found);
        }
        found
    }

    fn make(
        &mut self,
        target: &str,
        done: &mut HashSet<String>,
        depth: usize,
        found: &mut Vec<Invocation>,
    ) {
        let held: usize = self
            .expander
            .variables
            .values()
            .map(|variable| variable.text.len() / 16 + 1)
            .sum();
        if depth > 20
            || !self.expander.afford(self.rules.len() + held)
            || !done.insert(target.to_owned())
        {
            return;
        }
        let stem_in = |rule: &Rule| {
            rule.targets
                .iter()
                .filter_map(|name| stem(name, target))
                .min_by_key(|stem| stem.len())
                .map(str::to_owned)
        };
        let (mut rules, patterns): (Vec<Rule>, Vec<Rule>) = self
            .rules
            .iter()
            .filter(|rule| stem_in(rule).is_some())
            .cloned()
            .partition(|rule| {
                rule.setting.is_some() || rule.targets.iter().any(|name| name == target)
            });
        if rules.iter().all(|rule| rule.commands.is_empty()) {
            rules.extend(
                patterns
                    .into_iter()
                    .filter(|rule| !rule.commands.is_empty())
                    .min_by_key(|rule| stem_in(rule).map(|stem| stem.len())),
            );
        }
        let stem_of = |rule: &Rule| {
            rule.pattern
                .as_ref()
                .map_or_else(
                    || stem_in(rule),
                    |pattern| stem(pattern, target).map(str::to_owned),
                )
                .unwrap_or_default()
        };
        let saved = self.expander.variables.clone();
        rules
            .iter()
            .filter_map(|rule| rule.setting.as_ref())
            .for_each(|setting| _ = self.declare(setting));
        let needs: Vec<String> = rules
            .iter()
            .flat_map(|rule| {
                rule.needs
                    .iter()
                    .map(|need| need.replacen('%', &stem_of(rule), 1))
            })
            .collect();
        needs
            .iter()
            .for_each(|need| self.make(need, done, depth + 1, found));
        let one_shell = self.rules.iter().any(|rule| rule.targets == [".ONESHELL"]);
        for rule in &rules {
            for (name, value) in [
                ("@", target),
                ("*", &stem_of(rule)),
                ("<", needs.first().map_or("", String::as_str)),
                ("^", &needs.join(" ")),
            ] {
                self.expander.set(name, value);
            }
            let first = found.len();
            for command in &rule.commands {
                // A variable from `define` may hold several commands.
                for (_, line) in logical_lines(&self.expander.expand(&command.text)) {
                    let text = line
                        .trim_start_matches(['@', '-', '+', ' ', '\t'])
                        .to_owned();
                    match (
                        text.strip_prefix("make ").filter(|rest| {
                            !rest.contains(['&', ';', '|'])
                                && !rest.contains("-C")
                                && !rest.contains("-f ")
                        }),
                        found.get_mut(first),
                    ) {
                        (Some(arguments), _) => self.make_again(arguments, depth, found),
                        (_, Some(open)) if one_shell => open.script.text += &format!("\n{text}"),
                        _ => found.push(Invocation {
                            script: Place {
                                text,
                                ..command.clone()
                            },
                            environment: self.environment(),
                        }),
                    }
                }
            }
        }
        self.expander.variables = saved;
    }

    /// `$(MAKE) NAME=VALUE target`, in the same folder.
    fn make_again(&mut self, arguments: &str, depth: usize, found: &mut Vec<Invocation>) {
        let saved = self.expander.variables.clone();
        let words = || {
            arguments
                .split_whitespace()
                .filter(|word| !word.starts_with(['-', '\\']))
        };
        words()
            .filter_map(|word| word.split_once('='))
            .for_each(|(name, value)| _ = self.expander.set(name, value.trim_matches(['"', '\''])));
        words()
            .filter(|word| !word.contains('='))
            .for_each(|target| self.make(target, &mut HashSet::new(), depth + 1, found));
        self.expander.variables = saved;
    }

    fn environment(&mut self) -> Vec<(String, String)> {
        let names: BTreeSet<String> = self
            .exported
            .iter()
            .chain(self.expander.variables.keys().filter(|_| self.exports_all))
            .cloned()
            .collect();
        let affordable = self.expander.afford(names.len() * 16);
        names
            .into_iter()
            .filter(|_| affordable)
            .map(|name| (name.clone(), self.expander.value(&name)))
            .collect()
    }
}
