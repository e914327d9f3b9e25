//! Follows GNU Make far enough to list the shell scripts that a target would run.
//!
//! makefile-lossless parses Makefiles, but does not evaluate them. Most of the work here is
//! evaluation: variables, functions, conditionals, includes and the choice of rules. The syntax
//! that this needs is small.

mod dry_run;
mod functions;
mod read;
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
}

#[derive(Default)]
struct MakeRule {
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
) -> Vec<Invocation> {
    let mut variables = Variables::new(cwd.clone(), shell_output);
    let rules = read::rules(file, &cwd, &mut variables);
    dry_run::invocations(target, &rules, variables)
}
