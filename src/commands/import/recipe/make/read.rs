//! Make's first phase: reads a Makefile and those it includes, sets variables and collects rules.

use super::MakeRule;
use super::syntax::{self, AssignOperator, Assignment, LogicalLine};
use super::variables::Variables;
use crate::commands::import::recipe::RecipeLine;
use crate::commands::import::recipe::paths::WorkingDir;

/// How many files are read at most, since a Makefile may include itself.
const MAX_FILES: usize = 99;

/// The rules of the Makefile at `file`. Its assignments are made in `variables`.
pub(super) fn rules(file: &str, cwd: &WorkingDir, variables: &mut Variables) -> Vec<MakeRule> {
    let mut reader = MakefileReader {
        cwd,
        variables,
        rules: Vec::new(),
        files_read: 0,
    };
    reader.read_file(file);
    reader.rules
}

/// An `ifeq` or the like whose `endif` is still to come.
struct Conditional {
    /// Its current branch is taken.
    is_taken: bool,
    /// Its current branch or an earlier one is taken.
    any_taken: bool,
}

/// What the earlier lines of one file mean for the next.
#[derive(Default)]
struct LineContext {
    conditionals: Vec<Conditional>,
    /// A line that starts with a tab is a command of the last rule.
    in_rule: bool,
}

impl LineContext {
    fn is_active(&self) -> bool {
        self.conditionals.iter().all(|open| open.is_taken)
    }
}

struct MakefileReader<'a, 'v> {
    cwd: &'a WorkingDir<'a>,
    variables: &'a mut Variables<'v>,
    rules: Vec<MakeRule>,
    files_read: usize,
}

impl MakefileReader<'_, '_> {
    fn read_file(&mut self, file: &str) {
        let Some(text) = self.load(file) else {
            return;
        };
        self.variables.assign(Assignment {
            name: "MAKEFILE_LIST",
            operator: AssignOperator::Append,
            value: file,
        });
        let mut context = LineContext::default();
        let mut lines = syntax::logical_lines(&text).into_iter();
        while let Some(line) = lines.next() {
            let place = RecipeLine {
                file: file.to_owned(),
                line: line.number,
                text: line.text,
                ..RecipeLine::default()
            };
            self.read_line(&place, &mut lines, &mut context);
        }
    }

    /// The text of `file`, if it exists and the limits allow reading it.
    fn load(&mut self, file: &str) -> Option<String> {
        if self.files_read == MAX_FILES {
            return None;
        }
        self.files_read += 1;
        let text = self.cwd.fs.read(file)?;
        self.variables.afford(text.len()).then_some(text)
    }

    /// Reads the line at `place`. A `define` also takes its body from `later_lines`.
    fn read_line(
        &mut self,
        place: &RecipeLine,
        later_lines: &mut impl Iterator<Item = LogicalLine>,
        context: &mut LineContext,
    ) {
        let is_active = context.is_active();
        if context.in_rule
            && let Some(command) = place.text.strip_prefix('\t')
        {
            if is_active && let Some(rule) = self.rules.last_mut() {
                rule.commands.push(place.with_text(command));
            }
            return;
        }
        let line = syntax::join_and_strip_comment(&place.text);
        let (keyword, rest) = syntax::split_first_word(&line);
        match keyword {
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => self.read_if(&line, context),
            "else" => self.read_else(rest, context),
            "endif" => _ = context.conditionals.pop(),
            "define" => {
                let body = define_body(later_lines);
                if is_active {
                    self.variables.assign(Assignment::of_define(rest, &body));
                }
            }
            _ if !is_active || line.is_empty() => {}
            "include" | "-include" | "sinclude" => {
                self.read_includes(rest);
                context.in_rule = false;
            }
            _ => context.in_rule = self.read_declaration_or_rule(&line, place),
        }
    }

    fn read_if(&mut self, condition: &str, context: &mut LineContext) {
        let is_taken = context.is_active() && self.holds(condition);
        context.conditionals.push(Conditional {
            is_taken,
            any_taken: is_taken,
        });
    }

    /// `condition` is empty for a plain `else`.
    fn read_else(&mut self, condition: &str, context: &mut LineContext) {
        let earlier = context.conditionals.pop();
        let was_taken = earlier.is_some_and(|earlier| earlier.any_taken);
        let is_taken = !was_taken && (condition.is_empty() || self.holds(condition));
        context.conditionals.push(Conditional {
            is_taken,
            any_taken: is_taken || was_taken,
        });
    }

    fn holds(&mut self, condition: &str) -> bool {
        let (keyword, operands) = syntax::split_first_word(condition);
        if keyword.ends_with("def") {
            let name = self.variables.expand(operands);
            let wants_defined = keyword == "ifdef";
            return self.variables.is_defined(name.trim()) == wants_defined;
        }
        let Some((left, right)) = syntax::comparison_sides(operands) else {
            return false;
        };
        let is_equal = self.expand_unquoted(left) == self.expand_unquoted(right);
        let wants_equal = keyword == "ifeq";
        is_equal == wants_equal
    }

    fn expand_unquoted(&mut self, text: &str) -> String {
        let expanded = self.variables.expand(text);
        expanded.trim().trim_matches(['"', '\'']).to_owned()
    }

    fn read_includes(&mut self, patterns: &str) {
        for pattern in self.variables.expand_words(patterns) {
            for file in self.cwd.glob(&pattern) {
                self.read_file(&file);
            }
        }
    }

    /// Says whether `line` starts a rule.
    fn read_declaration_or_rule(&mut self, line: &str, place: &RecipeLine) -> bool {
        if self.variables.declare(line) {
            return false;
        }
        let Some(rule) = self.parse_rule(line, place) else {
            return false;
        };
        self.rules.push(rule);
        true
    }

    /// Reads `targets: assignment`, or `targets: [pattern:] prerequisites [; command]`.
    fn parse_rule(&mut self, line: &str, place: &RecipeLine) -> Option<MakeRule> {
        let (targets, rest) = syntax::split_outside(line, ':')?;
        let rest = rest.trim_start_matches(':');
        let mut rule = MakeRule {
            head: place.clone(),
            targets: self.expand_names(targets),
            ..MakeRule::default()
        };
        let (head, command) = match syntax::split_outside(rest, ';') {
            Some((head, command)) => (head, Some(command)),
            None => (rest, None),
        };
        if Assignment::parse(head).is_some() {
            rule.assignment = Some(rest.trim().to_owned());
            return Some(rule);
        }
        if let Some((pattern, prerequisites)) = syntax::split_outside(head, ':') {
            rule.static_pattern = self.expand_names(pattern).pop();
            rule.prerequisites = self.expand_names(prerequisites);
        } else {
            rule.prerequisites = self.expand_names(head);
        }
        if let Some(command) = command {
            rule.commands.push(place.with_text(command));
        }
        Some(rule)
    }

    /// The targets in `text`. The order-only ones, after a `|`, count like any others.
    fn expand_names(&mut self, text: &str) -> Vec<String> {
        let mut names = self.variables.expand_words(text);
        names.retain(|name| name != "|");
        names
    }
}

/// Takes the lines up to and including `endef`.
fn define_body(lines: &mut impl Iterator<Item = LogicalLine>) -> String {
    let body: Vec<String> = lines
        .map(|line| line.text)
        .take_while(|text| text.trim() != "endef")
        .collect();
    body.join("\n")
}
