//! Make's second phase: chooses the rules for a target and expands their commands, like `make -n`.

use std::collections::HashSet;

use super::syntax::{self, stem};
use super::variables::Variables;
use super::{Invocation, MakeRule, Origin};
use crate::commands::import::recipe::RecipeLine;

/// How deeply prerequisites and calls of `$(MAKE)` may nest.
const MAX_DEPTH: usize = 20;

/// How many targets of one Makefile are looked at.
const MAX_TARGETS: usize = 1000;

/// What Make takes off the start of a command.
pub(super) const COMMAND_PREFIXES: [char; 5] = ['@', '-', '+', ' ', '\t'];

/// What making `target` would run, in order. It is nothing unless a rule names the target.
pub(super) fn invocations(
    target: &str,
    rules: &[MakeRule],
    variables: Variables,
) -> Vec<Invocation> {
    if !rules.iter().any(|rule| names(rule, target)) {
        return Vec::new();
    }
    let mut run = DryRun::new(rules, variables);
    run.make(target, &mut HashSet::new(), 0);
    run.invocations
}

/// Those of `targets` that would run a script which passes `test`.
pub(super) fn targets_that_run(
    mut targets: Vec<String>,
    rules: &[MakeRule],
    variables: Variables,
    test: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let mut run = DryRun::new(rules, variables);
    targets.truncate(MAX_TARGETS);
    targets.retain(|target| {
        run.variables.renew_budget();
        run.make(target, &mut HashSet::new(), 0);
        let invocations = std::mem::take(&mut run.invocations);
        invocations.iter().any(|it| test(&it.script.text))
    });
    targets
}

pub(super) fn is_one_shell(rules: &[MakeRule]) -> bool {
    rules.iter().any(|rule| rule.targets == [".ONESHELL"])
}

struct DryRun<'r, 'v> {
    rules: &'r [MakeRule],
    variables: Variables<'v>,
    /// All commands of a rule run in one shell.
    is_one_shell: bool,
    /// What the target that was asked for is at.
    origin: Origin,
    invocations: Vec<Invocation>,
}

impl<'r, 'v> DryRun<'r, 'v> {
    fn new(rules: &'r [MakeRule], variables: Variables<'v>) -> DryRun<'r, 'v> {
        DryRun {
            rules,
            variables,
            is_one_shell: is_one_shell(rules),
            origin: Origin::Command(0),
            invocations: Vec::new(),
        }
    }

    /// Makes `target` after its prerequisites, unless it is among those already `made`.
    fn make(&mut self, target: &str, made: &mut HashSet<String>, depth: usize) {
        let cost = self.rules.len() + self.variables.cost_of_saving();
        if depth > MAX_DEPTH || !self.variables.afford(cost) {
            return;
        }
        if !made.insert(target.to_owned()) {
            return;
        }
        let rules = rules_for(target, self.rules);
        let saved = self.variables.save();
        for assignment in rules.iter().filter_map(|rule| rule.assignment.as_ref()) {
            self.variables.declare(assignment);
        }
        let prerequisites = prerequisites_of(target, &rules);
        for prerequisite in &prerequisites {
            if depth == 0 {
                self.origin = Origin::Prerequisite(prerequisite.clone());
            }
            self.make(prerequisite, made, depth + 1);
        }
        for rule in rules {
            self.set_automatic_variables(target, rule, &prerequisites);
            self.run_commands(rule, depth);
        }
        self.variables.restore(saved);
    }

    fn set_automatic_variables(&mut self, target: &str, rule: &MakeRule, prerequisites: &[String]) {
        let first_prerequisite = prerequisites.first().map_or("", String::as_str);
        self.variables.set("@", target);
        self.variables.set("*", stem_for(rule, target));
        self.variables.set("<", first_prerequisite);
        self.variables.set("^", &prerequisites.join(" "));
    }

    fn run_commands(&mut self, rule: &MakeRule, depth: usize) {
        let first_invocation = self.invocations.len();
        for command in &rule.commands {
            if depth == 0 {
                self.origin = Origin::Command(command.line);
            }
            let expanded = self.variables.expand(&command.text);
            // A variable from `define` may hold several commands.
            for line in syntax::logical_lines(&expanded) {
                let text = line.text.trim_start_matches(COMMAND_PREFIXES);
                if let Some(arguments) = sub_make_arguments(text) {
                    self.sub_make(arguments, depth);
                } else if self.is_one_shell
                    && let Some(open) = self.invocations.get_mut(first_invocation)
                {
                    open.script.text.push('\n');
                    open.script.text.push_str(text);
                } else {
                    self.start_shell(command.with_text(text));
                }
            }
        }
    }

    fn start_shell(&mut self, mut script: RecipeLine) {
        script.id.script = self.invocations.len();
        self.invocations.push(Invocation {
            script,
            environment: self.variables.environment(),
            origin: self.origin.clone(),
        });
    }

    /// Follows `$(MAKE) NAME=VALUE target`.
    fn sub_make(&mut self, arguments: &str, depth: usize) {
        let saved = self.variables.save();
        let mut targets = Vec::new();
        for word in arguments.split_whitespace() {
            let is_option_or_continuation = word.starts_with(['-', '\\']);
            if is_option_or_continuation {
                continue;
            }
            match word.split_once('=') {
                Some((name, value)) => self.variables.set(name, value.trim_matches(['"', '\''])),
                None => targets.push(word),
            }
        }
        for target in targets {
            self.make(target, &mut HashSet::new(), depth + 1);
        }
        self.variables.restore(saved);
    }
}

/// The arguments, if `command` only calls Make again on the same Makefile.
fn sub_make_arguments(command: &str) -> Option<&str> {
    let arguments = command.strip_prefix("make ")?;
    let has_more_commands = arguments.contains(['&', ';', '|']);
    let uses_other_makefile = arguments.contains("-C") || arguments.contains("-f ");
    if has_more_commands || uses_other_makefile {
        return None;
    }
    Some(arguments)
}

/// The rules that name `target` or set a variable for it. If none of those has commands, the
/// pattern rule with the shortest stem is added.
fn rules_for<'r>(target: &str, all: &'r [MakeRule]) -> Vec<&'r MakeRule> {
    let (mut rules, pattern_rules): (Vec<_>, Vec<_>) = all
        .iter()
        .filter(|rule| shortest_stem(rule, target).is_some())
        .partition(|rule| rule.assignment.is_some() || names(rule, target));
    if rules.iter().all(|rule| rule.commands.is_empty()) {
        let closest = pattern_rules
            .into_iter()
            .filter(|rule| !rule.commands.is_empty())
            .min_by_key(|rule| shortest_stem(rule, target).map(str::len));
        rules.extend(closest);
    }
    rules
}

fn prerequisites_of(target: &str, rules: &[&MakeRule]) -> Vec<String> {
    let mut prerequisites = Vec::new();
    for rule in rules {
        let stem = stem_for(rule, target);
        for pattern in &rule.prerequisites {
            prerequisites.push(pattern.replacen('%', stem, 1));
        }
    }
    prerequisites
}

/// Whether `rule` lists `target` itself, and not just a pattern for it.
fn names(rule: &MakeRule, target: &str) -> bool {
    rule.targets.iter().any(|name| name == target)
}

/// `None` if none of the rule's targets matches `target`.
fn shortest_stem<'t>(rule: &MakeRule, target: &'t str) -> Option<&'t str> {
    rule.targets
        .iter()
        .filter_map(|pattern| stem(pattern, target))
        .min_by_key(|stem| stem.len())
}

/// The value of `$*` when `rule` makes `target`.
fn stem_for<'t>(rule: &MakeRule, target: &'t str) -> &'t str {
    let stem = match &rule.static_pattern {
        Some(pattern) => stem(pattern, target),
        None => shortest_stem(rule, target),
    };
    stem.unwrap_or_default()
}
