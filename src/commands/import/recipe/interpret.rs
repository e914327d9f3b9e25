//! Follows a Makefile's shell commands far enough to know what they download and where they put it.

use std::cell::RefCell;
use std::collections::HashMap;

use super::expand::Expander;
use super::make::Makefile;
use super::shell::{self, Command, Piece, Pipeline, Script, Word};
use super::{Place, ROOT, Recipe, RecipeFs, absolute, is_pattern, matching, tags};
use crate::base::path;

/// How many commands and words one recipe may come to, with its loops unrolled.
const BUDGET: usize = 20_000;

/// A command, with its words expanded.
pub(super) struct Call {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    pub(super) input: Option<String>,
    pub(super) output: Option<String>,
}

pub(super) struct Interpreter<'a> {
    pub(super) surroundings: &'a dyn RecipeFs,
    pub(super) recipe: Recipe,
    /// The package's folder, and the shell's.
    pub(super) home: String,
    pub(super) folder: String,
    pub(super) place: Place,
    pub(super) aliases: HashMap<String, String>,
    /// For each value that is looked up when the recipe runs: the `track` that its filter amounts to.
    pub(super) lookups: Vec<Option<String>>,
    variables: HashMap<String, String>,
    spent: usize,
}

/// What `make update` does with the Makefile at `file`.
pub(crate) fn read_makefile(file: &str, surroundings: &dyn RecipeFs) -> Recipe {
    let home = path::parent(file).to_owned();
    let (folder, recipe, place) = (home.clone(), Recipe::default(), Place::default());
    let machine = RefCell::new(Interpreter {
        surroundings,
        recipe,
        home,
        folder,
        place,
        aliases: HashMap::new(),
        lookups: Vec::new(),
        variables: HashMap::new(),
        spent: 0,
    });
    // A variable that is set with `=` asks again each time, and must get the same mark.
    let answers = RefCell::new(HashMap::new());
    let shell = |text: &str| {
        answers
            .borrow_mut()
            .entry(text.to_owned())
            .or_insert_with(|| {
                machine
                    .borrow_mut()
                    .output_of(&shell::parse(text).unwrap_or_default())
            })
            .clone()
    };
    let invocations = Makefile::read(
        file,
        Expander::new(path::parent(file), surroundings, &shell),
    )
    .invocations("update");
    let mut machine = machine.into_inner();
    for invocation in invocations {
        (machine.folder, machine.variables, machine.place) = (
            machine.home.clone(),
            invocation.environment.into_iter().collect(),
            invocation.script,
        );
        match shell::parse(&machine.place.text) {
            Some(script) => machine.run(&script),
            None => machine.give_up(),
        }
    }
    machine.recipe.share_fetches();
    machine.recipe
}

/// Expands the first `{a,b}`, and so on, as bash does.
fn braces(word: &str, found: &mut Vec<String>) {
    let parts = word
        .split_once('{')
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        .filter(|(_, (list, _))| list.contains(',') && word.len() < 500 && found.len() < 200);
    match parts {
        Some((before, (list, after))) => list
            .split(',')
            .for_each(|choice| braces(&format!("{before}{choice}{after}"), found)),
        None => found.push(word.to_owned()),
    }
}

/// `${value#pattern}` and its kin.
fn trim(value: &str, operator: &str, pattern: &str) -> String {
    if let Some(bare) =
        tags::bare(value).filter(|_| operator.starts_with('#') && pattern.ends_with('v'))
    {
        return bare;
    }
    let takes = |part: &str| match pattern.split_once('*') {
        Some((before, after)) => part
            .strip_prefix(before)
            .is_some_and(|rest| rest.ends_with(after)),
        None => part == pattern,
    };
    let cuts = (0..=value.len())
        .filter(|at| value.is_char_boundary(*at))
        .map(|at| value.split_at(at));
    let left: Vec<&str> = cuts
        .filter_map(|(head, tail)| {
            if operator.starts_with('#') {
                takes(head).then_some(tail)
            } else {
                takes(tail).then_some(head)
            }
        })
        .collect();
    if operator.len() == 2 {
        left.iter().min_by_key(|left| left.len())
    } else {
        left.iter().max_by_key(|left| left.len())
    }
    .unwrap_or(&value)
    .to_string()
}

impl Interpreter<'_> {
    pub(super) fn give_up(&mut self) {
        let text = self.place.text.replace("\\\n", " ");
        self.recipe.vendors |= ["helm pull", "helm fetch"]
            .iter()
            .any(|words| text.contains(words));
        let place = Place {
            text: tags::fill(&text, "$tag").replace(&format!("{}/", self.home), ""),
            ..self.place.clone()
        };
        if self.recipe.untranslated.last() != Some(&place) {
            self.recipe.untranslated.push(place);
        }
    }

    fn afford(&mut self, cost: usize) -> bool {
        self.spent += cost;
        self.spent < BUDGET
    }

    fn run(&mut self, script: &Script) {
        let mut after_test = false;
        for pipeline in script {
            if !self.afford(1) {
                return self.give_up();
            }
            // Commands are taken to succeed, so what follows `||` runs only where a test comes before it.
            if !pipeline.is_fallback || after_test {
                self.place.text.clone_from(&pipeline.text);
                // To make what a test found missing is the usual way; whether a deletion ran is anyone's guess.
                if pipeline.is_fallback && pipeline.text.starts_with("rm ") {
                    self.give_up()
                } else {
                    self.run_pipeline(pipeline)
                }
            }
            after_test = pipeline.text.starts_with("[ ") || pipeline.text.starts_with("test ");
        }
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) {
        match &pipeline.commands[..] {
            [Command::Group { body, is_subshell }] => {
                let saved = (self.folder.clone(), self.variables.clone());
                self.run(body);
                if *is_subshell {
                    (self.folder, self.variables) = saved;
                }
            }
            [Command::For { name, items, body }] => {
                let items: Vec<String> = items.iter().flat_map(|item| self.fields(item)).collect();
                for item in items
                    .iter()
                    .flat_map(|item| self.existing(item))
                    .collect::<Vec<_>>()
                {
                    self.variables.insert(name.clone(), item);
                    self.run(body);
                }
            }
            // No condition is evaluated. The first branch is the usual way, and a guard's `exit` does nothing here.
            [
                Command::If {
                    condition,
                    then,
                    otherwise,
                },
            ] => {
                self.run(condition);
                self.run(then);
                for skipped in otherwise.iter().filter(|skipped| {
                    !["echo", "exit"]
                        .iter()
                        .any(|word| skipped.text.starts_with(word))
                }) {
                    self.place.text.clone_from(&skipped.text);
                    self.give_up();
                }
            }
            _ => match self.calls(pipeline) {
                Some(calls) if self.perform(&calls).is_some() => {}
                _ => self.give_up(),
            },
        }
    }

    /// What a word with a glob stands for on disk, or else the word.
    pub(super) fn existing(&self, word: &str) -> Vec<String> {
        let found = if is_pattern(word) {
            matching(&absolute(&self.folder, word), &|folder| {
                self.surroundings.names(folder)
            })
        } else {
            Vec::new()
        };
        if found.is_empty() {
            vec![word.to_owned()]
        } else {
            found
        }
    }

    /// Expands a pipeline of simple commands, and makes its assignments.
    fn calls(&mut self, pipeline: &Pipeline) -> Option<Vec<Call>> {
        let call = |command: &Command| {
            let Command::Simple {
                words,
                input,
                output,
            } = command
            else {
                return None;
            };
            let mut fields: Vec<String> = Vec::new();
            for word in words {
                let is_name = |name: &&str| {
                    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                };
                let name = word
                    .first()
                    .and_then(|part| {
                        if let Piece::Text(text) = &part.piece {
                            text.split_once('=')
                        } else {
                            None
                        }
                    })
                    .map(|(name, _)| name)
                    .filter(is_name);
                match name.filter(|_| {
                    fields.iter().all(|field| {
                        ["export", "local", "readonly", "env"].contains(&field.as_str())
                    })
                }) {
                    Some(name) => {
                        let value = self
                            .text(word)
                            .get(name.len() + 1..)
                            .unwrap_or_default()
                            .to_owned();
                        self.variables.insert(name.to_owned(), value);
                    }
                    None => fields.extend(self.fields(word)),
                }
            }
            let mut fields = fields
                .into_iter()
                .skip_while(|field| ["env", "exec", "sudo", "time"].contains(&field.as_str()));
            let program = path::name(&fields.next().unwrap_or_else(|| "true".into())).to_owned();
            let [input, output] = [input, output].map(|word| {
                word.as_ref()
                    .map(|word| self.text(word))
                    .filter(|file| !file.starts_with("/dev/"))
            });
            Some(Call {
                program,
                arguments: fields.collect(),
                input,
                output,
            })
        };
        pipeline.commands.iter().map(call).collect()
    }

    fn piece(&mut self, piece: &Piece) -> String {
        let text = match piece {
            Piece::Text(text) => text.clone(),
            Piece::Output(script) => self.output_of(script),
            Piece::Variable {
                name,
                operator,
                operand,
            } => {
                let value = if name == "PWD" {
                    self.folder.clone()
                } else {
                    self.variables.get(name).cloned().unwrap_or_default()
                };
                let operand = self.text(operand);
                match operator.as_str() {
                    ":-" | ":=" | "-" if value.is_empty() => operand,
                    "#" | "##" | "%" | "%%" => trim(&value, operator, &operand),
                    ":" | "/" | "//" if ["1", "v", "v/"].contains(&operand.as_str()) => {
                        trim(&value, "#", "v")
                    }
                    _ => value,
                }
            }
        };
        if self.afford(1 + text.len() / 64) {
            text
        } else {
            String::new()
        }
    }

    fn text(&mut self, word: &Word) -> String {
        word.iter().map(|part| self.piece(&part.piece)).collect()
    }

    /// A word as arguments. Globs are left for the command, which knows whether the files are there yet.
    fn fields(&mut self, word: &Word) -> Vec<String> {
        let (text, mut found) = (self.text(word), Vec::new());
        let is_quoted = word.iter().any(|part| part.quoted);
        let has_list = word.iter().any(|part| {
            !part.quoted && matches!(&part.piece, Piece::Text(text) if text.contains(','))
        });
        for field in if is_quoted {
            vec![text.as_str()]
        } else {
            text.split_whitespace().collect()
        } {
            if has_list {
                braces(field, &mut found)
            } else {
                found.push(field.to_owned())
            }
        }
        self.spent += found.len();
        found
    }

    /// What a command substitution prints: the value itself where that is plain, and otherwise a mark.
    fn output_of(&mut self, script: &Script) -> String {
        let calls = script
            .iter()
            .rfind(|pipeline| !pipeline.is_fallback)
            .and_then(|pipeline| self.calls(pipeline))
            .unwrap_or_default();
        let Some((first, filters)) = calls.split_first() else {
            return String::new();
        };
        let operands: Vec<&str> = first
            .arguments
            .iter()
            .map(String::as_str)
            .filter(|argument| !argument.starts_with('-'))
            .collect();
        let plain = match (first.program.as_str(), &operands[..]) {
            ("mktemp", _) => Some(format!("/tmp/{}", self.spent)),
            ("pwd", _) => Some(self.folder.clone()),
            ("git", ["rev-parse"]) => Some(ROOT.to_owned()),
            ("echo" | "printf", [.., text]) => Some(text.to_string()),
            ("which" | "command", [program]) => Some(program.to_string()),
            ("basename", [file, ..]) => Some(path::name(file).to_owned()),
            ("dirname", [file]) => Some(path::parent(&absolute(&self.folder, file)).to_owned()),
            ("realpath" | "readlink", [file]) => Some(absolute(&self.folder, file)),
            ("cat", [file]) => self
                .surroundings
                .read(&absolute(&self.folder, file))
                .map(|text| text.trim().to_owned()),
            ("ls", patterns) => Some(
                patterns
                    .iter()
                    .flat_map(|pattern| self.existing(pattern))
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            _ => None,
        };
        let drops_v = |call: &Call| {
            call.arguments.iter().any(|argument| {
                ["s/^v//", "s/v//", "s|^v||", "v", "-c2-", "2-"].contains(&argument.as_str())
            })
        };
        match (plain, filters) {
            (Some(plain), _) if filters.iter().all(|filter| filter.program == "sort") => plain,
            (Some(plain), [filter]) if drops_v(filter) => trim(&plain, "#", "v"),
            _ => {
                self.lookups.push(
                    calls
                        .iter()
                        .flat_map(filter_patterns)
                        .find_map(|pattern| tags::track_of(&pattern)),
                );
                tags::mark(self.lookups.len() - 1).to_string()
            }
        }
    }
}

/// The patterns by which a command lets only some tags through.
fn filter_patterns(call: &Call) -> Vec<String> {
    let operands = || {
        call.arguments
            .iter()
            .filter(|argument| {
                !argument.starts_with('-') || argument.len() > 4 && !argument.starts_with("--")
            })
            .cloned()
    };
    let inverts = call
        .arguments
        .iter()
        .any(|argument| argument.starts_with('-') && argument.len() <= 4 && argument.contains('v'));
    match call.program.as_str() {
        "grep" | "egrep" if !inverts => operands()
            .take(1)
            .filter(|pattern| !pattern.contains("tag_name"))
            .collect(),
        "git" => operands()
            .skip_while(|argument| !argument.contains("://"))
            .skip(1)
            .collect(),
        "awk" | "gawk" => {
            let programs = operands()
                .filter(|argument| argument.contains('{') || argument.starts_with('/'))
                .map(|program| program.replace("\\/", "\u{0}"));
            let first_regex = |program: String| {
                let (before, rest) = program.split_once('/')?;
                (!before.contains(['!', '{'])).then(|| {
                    rest.split('/')
                        .next()
                        .unwrap_or_default()
                        .replace('\u{0}', "/")
                })
            };
            programs.filter_map(first_regex).collect()
        }
        _ => Vec::new(),
    }
}
