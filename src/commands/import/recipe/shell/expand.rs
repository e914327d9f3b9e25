//! The shell's variables and working folder, and the expansion of words, within a budget.

use std::collections::HashMap;

use super::Call;
use super::lookups::Lookups;
use super::syntax::{
    Parameter, ParameterOperator, Pipeline, Script, ShellCommand, SimpleCommand, Word, WordPiece,
};
use super::trim::{trim, without_v};
use crate::base::path;
use crate::commands::import::recipe::ROOT;
use crate::commands::import::recipe::paths::WorkingDir;

/// How many commands and words one recipe may come to, with its loops unrolled.
const BUDGET: usize = 20_000;

/// How many bytes of a long word cost as much as another word.
const BYTES_PER_WORD: usize = 64;

/// Braces are not expanded in a field of this length, or once a word has this many fields.
const MAX_BRACED_LENGTH: usize = 500;
const MAX_BRACED_FIELDS: usize = 200;

/// The words after which `name=value` is still an assignment.
const DECLARING_WORDS: [&str; 4] = ["export", "local", "readonly", "env"];

/// The programs that only run the command after them.
const WRAPPERS: [&str; 4] = ["env", "exec", "sudo", "time"];

/// The operands with which `${tag:1}`, `${tag/v}` and `${tag/v/}` drop a leading `v`.
const OPERANDS_THAT_STRIP_V: [&str; 3] = ["1", "v", "v/"];

/// The arguments with which `sed`, `tr` and `cut` drop a leading `v`.
const ARGUMENTS_THAT_STRIP_V: [&str; 6] = ["s/^v//", "s/v//", "s|^v||", "v", "-c2-", "2-"];

/// What a subshell gets its own copy of.
#[derive(Clone)]
pub(super) struct ShellScope<'a> {
    pub(super) cwd: WorkingDir<'a>,
    pub(super) variables: HashMap<String, String>,
    /// The file that the block around the command reads from.
    pub(super) input: Option<String>,
}

pub(super) struct Expander<'a> {
    pub(super) scope: ShellScope<'a>,
    pub(super) lookups: Lookups,
    spent: usize,
}

impl<'a> Expander<'a> {
    pub(super) fn new(cwd: WorkingDir<'a>) -> Expander<'a> {
        Expander {
            scope: ShellScope {
                cwd,
                variables: HashMap::new(),
                input: None,
            },
            lookups: Lookups::default(),
            spent: 0,
        }
    }

    /// Counts work, and says whether there is budget left for it.
    pub(super) fn afford(&mut self, cost: usize) -> bool {
        self.spent += cost;
        self.spent < BUDGET
    }

    /// Expands a pipeline and makes its assignments. `None` if it has a compound command.
    pub(super) fn calls(&mut self, pipeline: &Pipeline) -> Option<Vec<Call>> {
        let mut calls = Vec::new();
        for command in &pipeline.commands {
            let ShellCommand::Simple(command) = command else {
                return None;
            };
            calls.push(self.call(command));
        }
        Some(calls)
    }

    fn call(&mut self, command: &SimpleCommand) -> Call {
        let mut fields: Vec<String> = Vec::new();
        for word in &command.words {
            match word.assigned_name() {
                Some(name) if only_declares(&fields) => self.assign(name, word),
                _ => fields.extend(self.fields(word)),
            }
        }
        let words = fields
            .into_iter()
            .skip_while(|field| WRAPPERS.contains(&field.as_str()));
        let input = self.redirected_file(command.input.as_ref());
        Call {
            input: input.or(self.scope.input.clone()),
            output: self.redirected_file(command.output.as_ref()),
            ..Call::of(words)
        }
    }

    /// Makes the assignment `word`, which starts with `name=`.
    fn assign(&mut self, name: &str, word: &Word) {
        let text = self.text(word);
        let value = text.get(name.len() + "=".len()..).unwrap_or_default();
        self.set(name, value.to_owned());
    }

    pub(super) fn set(&mut self, name: &str, value: String) {
        self.scope.variables.insert(name.to_owned(), value);
    }

    /// A device, such as `/dev/null`, counts as no file.
    pub(super) fn redirected_file(&mut self, target: Option<&Word>) -> Option<String> {
        let file = self.text(target?);
        (!file.starts_with("/dev/")).then_some(file)
    }

    /// A word as arguments. Globs are left for the command, which knows whether the files are
    /// there yet.
    pub(super) fn fields(&mut self, word: &Word) -> Vec<String> {
        let text = self.text(word);
        let split: Vec<&str> = if word.has_quotes() {
            vec![&text]
        } else {
            text.split_whitespace().collect()
        };
        let may_have_braces = word.has_unquoted_comma();
        let mut fields = Vec::new();
        for field in split {
            if may_have_braces {
                expand_braces(field, &mut fields);
            } else {
                fields.push(field.to_owned());
            }
        }
        self.spent += fields.len();
        fields
    }

    /// A word as one string. Past the budget, its pieces are left out.
    fn text(&mut self, word: &Word) -> String {
        let mut text = String::new();
        for part in &word.parts {
            let piece = match &part.piece {
                WordPiece::Text(literal) => literal.clone(),
                WordPiece::Parameter(parameter) => self.parameter(parameter),
                WordPiece::Substitution(script) => self.output_of(script),
            };
            if self.afford(1 + piece.len() / BYTES_PER_WORD) {
                text += &piece;
            }
        }
        text
    }

    fn parameter(&mut self, parameter: &Parameter) -> String {
        let value = self.value(&parameter.name);
        let operand = self.text(&parameter.operand);
        match parameter.operator {
            // In a file that is sourced, this is the script that sources it.
            ParameterOperator::Plain if parameter.name == "BASH_SOURCE" && operand == "[1]" => {
                self.value("0")
            }
            ParameterOperator::Default if value.is_empty() => operand,
            ParameterOperator::Trim(side, extent) => trim(&value, &operand, side, extent),
            ParameterOperator::Substring | ParameterOperator::Replace
                if OPERANDS_THAT_STRIP_V.contains(&operand.as_str()) =>
            {
                without_v(&value)
            }
            _ => value,
        }
    }

    fn value(&self, name: &str) -> String {
        if name == "PWD" {
            return self.scope.cwd.path.clone();
        }
        self.scope.variables.get(name).cloned().unwrap_or_default()
    }

    /// What a command substitution prints: the text itself where that is known without running
    /// anything, and otherwise a mark.
    pub(super) fn output_of(&mut self, script: &Script) -> String {
        let mut pipelines = Vec::from_iter(script.iter().filter(|pipeline| !pipeline.is_fallback));
        let Some(last) = pipelines.pop() else {
            return String::new();
        };
        let start = self.scope.cwd.path.clone();
        for pipeline in pipelines.iter().filter(|it| it.text.starts_with("cd ")) {
            let calls = self.calls(pipeline).unwrap_or_default();
            if let Some(folder) = calls.first().and_then(|cd| cd.arguments.last()) {
                self.scope.cwd.path = self.scope.cwd.resolve(folder);
            }
        }
        let output = self.output_of_pipeline(last);
        self.scope.cwd.path = start;
        output
    }

    fn output_of_pipeline(&mut self, last: &Pipeline) -> String {
        let calls = self.calls(last).unwrap_or_default();
        let Some((first, filters)) = calls.split_first() else {
            return String::new();
        };
        if let Some(output) = self.known_output(first)
            && let Some(filtered) = apply_filters(output, filters)
        {
            return filtered;
        }
        self.lookups.add(&calls).to_string()
    }

    fn known_output(&self, call: &Call) -> Option<String> {
        let cwd = &self.scope.cwd;
        let operands: Vec<&str> = call
            .arguments
            .iter()
            .map(String::as_str)
            .filter(|argument| !argument.starts_with('-'))
            .collect();
        let output = match (call.program.as_str(), &operands[..]) {
            // `spent` grows with every word, so each call gets a name of its own.
            ("mktemp", _) => format!("/tmp/{}", self.spent),
            ("pwd", _) => cwd.path.clone(),
            ("git", ["rev-parse"]) => ROOT.to_owned(),
            ("echo" | "printf", [.., text]) => (*text).to_owned(),
            ("which" | "command", [program]) => (*program).to_owned(),
            ("basename", [file, ..]) => path::name(file).to_owned(),
            ("dirname", [file]) => path::parent(&cwd.resolve(file)).to_owned(),
            ("realpath" | "readlink", [file]) => cwd.resolve(file),
            ("cat", [file]) => cwd.fs.read(&cwd.resolve(file))?.trim().to_owned(),
            ("ls", patterns) => cwd.expand_globs(patterns).join(" "),
            _ => return None,
        };
        Some(output)
    }
}

fn only_declares(fields: &[String]) -> bool {
    fields
        .iter()
        .all(|field| DECLARING_WORDS.contains(&field.as_str()))
}

/// What comes out when `text` is piped through `filters`, if that is known.
fn apply_filters(text: String, filters: &[Call]) -> Option<String> {
    if filters.iter().all(|filter| filter.program == "sort") {
        return Some(text);
    }
    match filters {
        [filter] if filter.has_any_argument(&ARGUMENTS_THAT_STRIP_V) => Some(without_v(&text)),
        _ => None,
    }
}

/// Adds `field` to `fields` once for each choice in its `{a,b}` lists, as bash does.
fn expand_braces(field: &str, fields: &mut Vec<String>) {
    let is_within_limits = field.len() < MAX_BRACED_LENGTH && fields.len() < MAX_BRACED_FIELDS;
    if is_within_limits
        && let Some((before, rest)) = field.split_once('{')
        && let Some((list, after)) = rest.split_once('}')
        && list.contains(',')
    {
        for choice in list.split(',') {
            expand_braces(&format!("{before}{choice}{after}"), fields);
        }
    } else {
        fields.push(field.to_owned());
    }
}
