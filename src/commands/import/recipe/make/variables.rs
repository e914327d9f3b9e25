//! Make's variables: setting, exporting and expanding them, within a budget.

use std::collections::{BTreeSet, HashMap};

use super::functions;
use super::syntax::{self, AssignOperator, Assignment, Reference};
use crate::commands::import::recipe::paths::WorkingDir;

/// How much work one Makefile may cause, roughly in bytes, so that no recursion can run away.
const BUDGET: usize = 4 << 20;

/// What any piece of work costs beside its size, so that work on empty text also ends.
const BASE_COST: usize = 16;

/// How many bytes cost one unit when they are searched for references.
const SCANNED_BYTES_PER_UNIT: usize = 8;

/// How many bytes cost one unit when they are only copied.
const COPIED_BYTES_PER_UNIT: usize = 16;

/// How deeply expansions may nest.
const MAX_DEPTH: usize = 50;

#[derive(Clone)]
struct Variable {
    text: String,
    /// It was expanded when it was set, as by `:=`.
    is_expanded: bool,
}

impl Variable {
    fn expanded(text: impl Into<String>) -> Variable {
        Variable {
            text: text.into(),
            is_expanded: true,
        }
    }

    fn recursive(text: impl Into<String>) -> Variable {
        Variable {
            text: text.into(),
            is_expanded: false,
        }
    }
}

/// The values of all variables at some point.
pub(super) struct SavedValues(HashMap<String, Variable>);

pub(super) struct Variables<'a> {
    values: HashMap<String, Variable>,
    exported: BTreeSet<String>,
    exports_all: bool,
    cwd: WorkingDir<'a>,
    /// What `$(shell …)` would print.
    shell_output: &'a mut dyn FnMut(&str) -> String,
    spent: usize,
    depth: usize,
}

impl<'a> Variables<'a> {
    pub(super) fn new(
        cwd: WorkingDir<'a>,
        shell_output: &'a mut dyn FnMut(&str) -> String,
    ) -> Variables<'a> {
        let built_in = [
            ("CURDIR", cwd.path.as_str()),
            ("PWD", cwd.path.as_str()),
            ("MAKE", "make"),
            ("RM", "rm -f"),
        ];
        let values = built_in
            .into_iter()
            .map(|(name, text)| (name.to_owned(), Variable::expanded(text)))
            .collect();
        Variables {
            values,
            exported: BTreeSet::new(),
            exports_all: false,
            cwd,
            shell_output,
            spent: 0,
            depth: 0,
        }
    }

    /// Counts work, and says whether there is budget left for it.
    pub(super) fn afford(&mut self, cost: usize) -> bool {
        self.spent = self.spent.saturating_add(cost).saturating_add(BASE_COST);
        self.spent < BUDGET
    }

    /// For one of a bounded number of targets, each of which starts afresh.
    pub(super) fn renew_budget(&mut self) {
        self.spent = 0;
    }

    /// What [`Variables::save`] costs.
    pub(super) fn cost_of_saving(&self) -> usize {
        self.values
            .values()
            .map(|variable| cost_of_copying(variable.text.len()))
            .sum()
    }

    pub(super) fn save(&self) -> SavedValues {
        SavedValues(self.values.clone())
    }

    pub(super) fn restore(&mut self, saved: SavedValues) {
        self.values = saved.0;
    }

    /// What `ifdef` tests.
    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.values
            .get(name)
            .is_some_and(|variable| !variable.text.is_empty())
    }

    /// Sets a variable to text that needs no expanding.
    pub(super) fn set(&mut self, name: &str, text: &str) {
        self.values
            .insert(name.to_owned(), Variable::expanded(text));
    }

    /// Carries out `line` if it sets or exports variables, and says whether it does.
    pub(super) fn declare(&mut self, line: &str) -> bool {
        if line == "export" || line.starts_with(".EXPORT_ALL_VARIABLES") {
            self.exports_all = true;
        }
        let declaration = syntax::strip_modifiers(line);
        let assignment = Assignment::parse(declaration);
        // One other modifier may come first.
        let exports = line.split_whitespace().take(2).any(|word| word == "export");
        if exports {
            let names = assignment.map_or(declaration, |assignment| assignment.name);
            let names = self.expand_words(names);
            self.exported.extend(names);
        }
        if let Some(assignment) = assignment {
            self.assign(assignment);
        }
        exports || assignment.is_some()
    }

    pub(super) fn assign(&mut self, assignment: Assignment) {
        let name = self.expand(assignment.name).trim().to_owned();
        let value = assignment.value;
        let old = self.values.get(&name).cloned();
        let new = match (assignment.operator, old) {
            (AssignOperator::Simple, _) => Variable::expanded(self.expand(value)),
            (AssignOperator::Shell, _) => Variable::expanded(self.shell(value)),
            (AssignOperator::IfUnset, Some(old)) => old,
            (AssignOperator::Append, Some(old)) => self.appended(old, value),
            (AssignOperator::Recursive, _)
            | (AssignOperator::IfUnset | AssignOperator::Append, None) => {
                Variable::recursive(value)
            }
        };
        self.values.insert(name, new);
    }

    fn appended(&mut self, mut variable: Variable, value: &str) -> Variable {
        if !self.afford(variable.text.len()) {
            return variable;
        }
        variable.text.push(' ');
        if variable.is_expanded {
            variable.text += &self.expand(value);
        } else {
            variable.text += value;
        }
        variable
    }

    /// The variables that a shell would inherit now.
    pub(super) fn environment(&mut self) -> HashMap<String, String> {
        let mut names = self.exported.clone();
        if self.exports_all {
            names.extend(self.values.keys().cloned());
        }
        let mut environment = HashMap::new();
        if self.afford(names.len() * BASE_COST) {
            for name in names {
                let value = self.value(&name);
                environment.insert(name, value);
            }
        }
        environment
    }

    pub(super) fn expand_words(&mut self, text: &str) -> Vec<String> {
        let expanded = self.expand(text);
        expanded.split_whitespace().map(str::to_owned).collect()
    }

    /// Replaces the references in `text`. Past the budget or the depth, the result is cut short.
    pub(super) fn expand(&mut self, text: &str) -> String {
        self.depth += 1;
        let expanded = self.replace_references(text);
        self.depth -= 1;
        expanded
    }

    fn replace_references(&mut self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(dollar) = rest.find('$') {
            if self.depth >= MAX_DEPTH || !self.afford(rest.len() / SCANNED_BYTES_PER_UNIT) {
                return expanded;
            }
            expanded += &rest[..dollar];
            let Some((reference, after)) = syntax::split_reference(&rest[dollar..]) else {
                return expanded;
            };
            let value = match reference {
                Reference::Dollar => "$".to_owned(),
                Reference::Short(name) => self.value(name),
                Reference::Bracketed(inner) => self.bracketed(inner),
            };
            if self.afford(value.len()) {
                expanded += &value;
            }
            rest = after;
        }
        expanded + rest
    }

    fn value(&mut self, name: &str) -> String {
        match self.values.get(name).cloned() {
            Some(variable) if variable.is_expanded => variable.text,
            Some(variable) => self.expand(&variable.text),
            None => String::new(),
        }
    }

    /// The value of `$(inner)`.
    fn bracketed(&mut self, inner: &str) -> String {
        if let Some((function, arguments)) = syntax::split_function_call(inner) {
            return self.function(function, arguments);
        }
        let inner = self.expand(inner);
        if let Some((name, substitution)) = inner.split_once(':')
            && let Some((from, to)) = substitution.split_once('=')
        {
            return self.substituted(name, from, to);
        }
        self.value(&inner)
    }

    /// The value of `$(name:from=to)`.
    fn substituted(&mut self, name: &str, from: &str, to: &str) -> String {
        let value = self.value(name);
        if !self.afford(value.len().saturating_mul(to.len())) {
            return String::new();
        }
        if from.contains('%') {
            functions::patsubst(from, to, &value)
        } else {
            functions::patsubst(&format!("%{from}"), &format!("%{to}"), &value)
        }
    }

    /// The value of `$(name text)`.
    fn function(&mut self, name: &str, text: &str) -> String {
        let arguments = syntax::split_arguments(text);
        match (name, &arguments[..]) {
            ("shell", _) => self.shell(text),
            ("eval", _) => {
                self.eval(text);
                String::new()
            }
            ("foreach", [variable, list, body]) => self.foreach(variable, list, body),
            _ => self.eager_function(name, &arguments),
        }
    }

    /// The value of a function whose arguments are all expanded first.
    fn eager_function(&mut self, name: &str, arguments: &[&str]) -> String {
        let values: Vec<String> = arguments.iter().map(|text| self.expand(text)).collect();
        let values: Vec<&str> = values.iter().map(String::as_str).collect();
        if !self.afford(cost_of_function(&values)) {
            return String::new();
        }
        match (name, &values[..]) {
            ("call", [variable, parameters @ ..]) => self.call(variable.trim(), parameters),
            _ => functions::apply(name, &values, &self.cwd),
        }
    }

    fn shell(&mut self, script: &str) -> String {
        let script = self.expand(script);
        (self.shell_output)(&script)
    }

    /// Follows only a plain assignment, which is how a rule's command sets a variable.
    fn eval(&mut self, text: &str) {
        let line = self.expand(text);
        if line.contains('\n') {
            return;
        }
        let Some((name, value)) = line.split_once('=') else {
            return;
        };
        let name = name.trim_end_matches(':').trim();
        if !name.contains([' ', ':', '+', '?']) {
            self.set(name, value.trim());
        }
    }

    fn foreach(&mut self, variable: &str, list: &str, body: &str) -> String {
        let variable = self.expand(variable).trim().to_owned();
        let list = self.expand(list);
        functions::map_words(&list, |word| {
            if !self.afford(body.len()) {
                return String::new();
            }
            self.expand_with(vec![(variable.clone(), word)], body)
        })
    }

    fn call(&mut self, variable: &str, parameters: &[&str]) -> String {
        let Some(body) = self.values.get(variable).cloned() else {
            return String::new();
        };
        let numbered = (1_usize..)
            .map(|number| number.to_string())
            .zip(parameters.iter().copied());
        self.expand_with(numbered.collect(), &body.text)
    }

    /// Expands `text` while some variables, given by name and value, are set.
    fn expand_with(&mut self, locals: Vec<(String, &str)>, text: &str) -> String {
        let mut shadowed = Vec::new();
        for (name, value) in locals {
            let old = self.values.insert(name.clone(), Variable::expanded(value));
            shadowed.push((name, old));
        }
        let expanded = self.expand(text);
        for (name, old) in shadowed {
            match old {
                Some(old) => self.values.insert(name, old),
                None => self.values.remove(&name),
            };
        }
        expanded
    }
}

fn cost_of_copying(bytes: usize) -> usize {
    bytes / COPIED_BYTES_PER_UNIT + 1
}

/// A function may repeat its other arguments for every byte of its last one.
fn cost_of_function(arguments: &[&str]) -> usize {
    let Some((last, others)) = arguments.split_last() else {
        return 0;
    };
    let repeated_bytes = others.iter().map(|argument| argument.len()).sum();
    last.len().saturating_mul(cost_of_copying(repeated_bytes))
}
