//! Follows GNU Make far enough to list the shell scripts that a target would run.
//!
//! makefile-lossless parses Makefiles, but does not evaluate them. Most of the work here is
//! evaluation: variables, functions, conditionals, includes and the choice of rules. The syntax
//! that this needs is small.

mod dry_run;
mod functions;
mod read;
pub(crate) mod rewrite;
mod syntax;
mod variables;

use std::collections::HashMap;

use self::variables::Variables;
use super::RecipeLine;
use super::paths::WorkingDir;

/// One call of the shell.
pub(super) struct Invocation {
    pub(super) script: RecipeLine,
    pub(super) environment: HashMap<String, String>,
    pub(super) origin: Origin,
}

/// The part of a target's own rules that leads to a call of the shell.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    Prerequisite(String),
    /// The command that starts on this line.
    Command(usize),
}

/// A target as its Makefile spells it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub(crate) name: String,
    /// As in the ids of its commands.
    pub(crate) number: usize,
    scripts: Vec<TargetScript>,
    rules: Vec<MakeRule>,
    is_one_shell: bool,
}

/// One call of the shell, and what leads to it.
#[derive(Clone, Debug)]
struct TargetScript {
    origin: Origin,
    text: String,
}

impl Target {
    /// How many calls of the shell it makes.
    pub(crate) fn script_count(&self) -> usize {
        self.scripts.len()
    }
}

#[derive(Clone, Debug, Default)]
struct MakeRule {
    /// The line that names its targets.
    head: RecipeLine,
    targets: Vec<String>,
    /// For a static pattern rule, the pattern that gives `$*`.
    static_pattern: Option<String>,
    prerequisites: Vec<String>,
    commands: Vec<RecipeLine>,
    /// An assignment that holds for these targets only.
    assignment: Option<String>,
}

/// What making `target` with the Makefile at `file` would run, in order. `shell_output` says what
/// a `$(shell …)` would print.
pub(super) fn invocations<'a>(
    file: &str,
    target: &str,
    cwd: WorkingDir<'a>,
    shell_output: &'a mut dyn FnMut(&str) -> String,
) -> (Target, Vec<Invocation>) {
    let mut variables = Variables::new(cwd.clone(), shell_output);
    let mut rules = read::rules(file, &cwd, &mut variables);
    let invocations = dry_run::invocations(target, &rules, variables);
    let is_one_shell = dry_run::is_one_shell(&rules);
    rules
        .retain(|rule| rule.assignment.is_none() && rule.targets.iter().any(|name| name == target));
    let scripts = invocations.iter().map(|it| TargetScript {
        origin: it.origin.clone(),
        text: it.script.text.clone(),
    });
    let target = Target {
        name: target.to_owned(),
        number: 1,
        scripts: scripts.collect(),
        rules,
        is_one_shell,
    };
    (target, invocations)
}

/// The targets of the Makefile at `file`, in order, whose commands have one of `words`.
pub(super) fn targets_with<'a>(
    words: &[&str],
    file: &str,
    cwd: WorkingDir<'a>,
    shell_output: &'a mut dyn FnMut(&str) -> String,
) -> Vec<String> {
    let mut variables = Variables::new(cwd.clone(), shell_output);
    let rules = read::rules(file, &cwd, &mut variables);
    let mut names: Vec<String> = Vec::new();
    for name in rules.iter().flat_map(|rule| &rule.targets) {
        let is_special = name.starts_with('.') && !name.contains('/');
        if !is_special && !name.contains('%') && !names.contains(name) {
            names.push(name.clone());
        }
    }
    let is_wanted = |text: &str| words.iter().any(|word| text.contains(word));
    dry_run::targets_that_run(names, &rules, variables, &is_wanted)
}
