//! Walks a script's lists, groups, loops and conditionals, and decides which commands would run.

use std::collections::HashMap;

use super::Call;
use super::builder::RecipeBuilder;
use super::expand::Expander;
use super::parse::parse;
use super::programs::{self, CallContext};
use super::syntax::{Block, Pipeline, Script, ShellCommand, Word};
use crate::base::path;
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{Recipe, RecipeFs, RecipeLine, Untranslatable};

/// How deeply script files may call one another.
const MAX_OPEN_FILES: usize = 4;
/// How many lines of a script file one command may take.
const MAX_COMMAND_LINES: usize = 60;
/// The variable in which bash has the name of the file that it is reading.
const OWN_FILE: &str = "BASH_SOURCE";

/// Reads a package's scripts, one after another, into one recipe.
pub(crate) struct Interpreter<'a> {
    expander: Expander<'a>,
    recipe: RecipeBuilder,
    /// The only folder whose scripts are followed when they are called.
    script_folder: Option<String>,
    /// The script files that are being followed, outermost first.
    open_files: Vec<String>,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn new(package_dir: &str, fs: &'a dyn RecipeFs) -> Interpreter<'a> {
        let path = package_dir.to_owned();
        Interpreter {
            expander: Expander::new(WorkingDir { fs, path }),
            recipe: RecipeBuilder::new(package_dir.to_owned()),
            script_folder: None,
            open_files: Vec::new(),
        }
    }

    /// What `script` would print, or a mark for it.
    pub(crate) fn output_of(&mut self, script: &str) -> String {
        match parse(script) {
            Some(script) => self.expander.output_of(&script),
            None => String::new(),
        }
    }

    /// Goes on with a recipe that another format has begun.
    pub(crate) fn continuing(
        recipe: Recipe,
        package_dir: &str,
        fs: &'a dyn RecipeFs,
    ) -> Interpreter<'a> {
        let mut interpreter = Interpreter::new(package_dir, fs);
        interpreter.recipe.recipe = recipe;
        interpreter
    }

    /// The URLs that `helm repo add` has given names to.
    pub(crate) fn helm_aliases(&mut self) -> &mut HashMap<String, String> {
        &mut self.recipe.helm_aliases
    }

    /// Follows `script` in a new shell, which starts in the package's folder.
    pub(crate) fn run(&mut self, script: RecipeLine, environment: HashMap<String, String>) {
        let scope = &mut self.expander.scope;
        scope.cwd.path.clone_from(&self.recipe.package_dir);
        scope.variables = environment;
        self.recipe.place = script;
        let Some(script) = parse(&self.recipe.place.text) else {
            return self.recipe.add_untranslated();
        };
        for (part, pipelines) in script.chunk_by(|_, next| next.is_fallback).enumerate() {
            self.recipe.place.id.part = part;
            self.run_script(pipelines);
        }
    }

    /// Follows the script `file`, and those in or below its folder that it calls.
    pub(crate) fn run_with_helpers(&mut self, file: &str) {
        self.script_folder = Some(path::parent(file).to_owned());
        self.expander.set("0", file.to_owned());
        self.run_file(file);
    }

    pub(crate) fn finish(self) -> Recipe {
        Recipe {
            lookups: self.expander.lookups.texts,
            ..self.recipe.finish()
        }
    }

    /// Takes the file a command at a time, so that one which cannot be read hides no other.
    fn run_file(&mut self, file: &str) {
        let text = self.expander.scope.cwd.fs.read(file).unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        let caller = self.expander.scope.variables.get(OWN_FILE).cloned();
        let outer_place = self.recipe.place.clone();
        self.expander.set(OWN_FILE, file.to_owned());
        self.open_files.push(file.to_owned());
        let mut index = 0;
        while index < lines.len() && self.expander.afford(1) {
            self.recipe.place = RecipeLine {
                file: file.to_owned(),
                line: index + 1,
                text: lines[index].trim().to_owned(),
                ..RecipeLine::default()
            };
            match first_command(&lines[index..]) {
                Some((script, length)) => {
                    self.run_script(&script);
                    index += length;
                }
                None => {
                    self.recipe.add_untranslated();
                    index += 1;
                }
            }
        }
        self.open_files.pop();
        self.expander.set(OWN_FILE, caller.unwrap_or_default());
        self.recipe.place = outer_place;
    }

    /// Follows `call` if it runs or sources a helper script, and says whether it does.
    fn run_helper(&mut self, call: &Call) -> bool {
        let is_sourced = call.runs_any(&["source", "."]);
        let name = match call.arguments.first() {
            Some(first) if is_sourced || call.runs_any(&["bash", "sh"]) => first,
            _ => &call.program_path,
        };
        let cwd = &self.expander.scope.cwd;
        let file = cwd.resolve(name);
        let folder = self.script_folder.as_deref();
        let is_helper = folder.is_some_and(|folder| path::is_within(&file, folder));
        let is_too_deep = self.open_files.len() >= MAX_OPEN_FILES;
        if !is_helper || is_too_deep || !file.ends_with(".sh") || cwd.fs.read(&file).is_none() {
            return false;
        }
        if is_sourced {
            self.run_file(&file);
            return true;
        }
        let saved = self.expander.scope.clone();
        self.expander.set("0", file.clone());
        self.run_file(&file);
        self.expander.scope = saved;
        true
    }

    fn run_script(&mut self, script: &[Pipeline]) {
        let mut follows_test = false;
        for pipeline in script {
            if !self.expander.afford(1) {
                self.recipe.add_untranslated();
                return;
            }
            // Commands are taken to succeed, so what follows `||` runs only after a test.
            if !pipeline.is_fallback {
                self.run_pipeline(pipeline);
            } else if follows_test {
                self.run_after_failed_test(pipeline);
            }
            follows_test = pipeline.is_test();
        }
    }

    /// Such a command usually makes what the test found missing, so it is taken to run. Whether a
    /// deletion ran cannot be known.
    fn run_after_failed_test(&mut self, pipeline: &Pipeline) {
        if pipeline.is_removal() {
            self.report(pipeline);
        } else {
            self.run_pipeline(pipeline);
        }
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) {
        self.recipe.start_command(&pipeline.text);
        match &pipeline.commands[..] {
            [ShellCommand::Group(block)] => self.run_block(block, None),
            [ShellCommand::Subshell(block)] => self.run_subshell(block, None),
            [
                ShellCommand::Simple(cat),
                ShellCommand::Subshell(block) | ShellCommand::Group(block),
            ] if pipeline.text.starts_with("cat ") && cat.words.len() == 2 => {
                self.run_subshell(block, cat.words.last());
            }
            [
                ShellCommand::For {
                    variable,
                    items,
                    body,
                },
            ] => self.run_loop(variable, items, body),
            [
                ShellCommand::If {
                    condition,
                    then,
                    otherwise,
                },
            ] => {
                self.run_conditional(condition, then, otherwise);
            }
            _ => {
                if self.run_calls(pipeline).is_err() {
                    self.recipe.add_untranslated();
                }
            }
        }
    }

    /// `piped` is the file that `cat` feeds to it.
    fn run_block(&mut self, block: &Block, piped: Option<&Word>) {
        let outer = self.expander.scope.input.clone();
        if let Some(file) = self
            .expander
            .redirected_file(block.input.as_ref().or(piped))
        {
            self.expander.scope.input = Some(self.expander.scope.cwd.resolve(&file));
        }
        self.run_script(&block.body);
        self.expander.scope.input = outer;
    }

    fn run_subshell(&mut self, block: &Block, piped: Option<&Word>) {
        let saved = self.expander.scope.clone();
        self.run_block(block, piped);
        self.expander.scope = saved;
    }

    fn run_loop(&mut self, variable: &str, items: &[Word], body: &Script) {
        let mut fields = Vec::new();
        for item in items {
            fields.extend(self.expander.fields(item));
        }
        for value in self.expander.scope.cwd.expand_globs(&fields) {
            self.expander.set(variable, value);
            self.run_script(body);
        }
    }

    /// No condition is evaluated. The first branch is the usual one, and a guard's `exit` does
    /// nothing here. What the other branch would change is reported.
    fn run_conditional(&mut self, condition: &Script, then: &Script, otherwise: &Script) {
        self.run_script(condition);
        self.recipe.conditions += 1;
        self.run_script(then);
        self.recipe.conditions -= 1;
        for skipped in otherwise {
            if !skipped.is_echo_or_exit() {
                self.report(skipped);
            }
        }
    }

    fn run_calls(&mut self, pipeline: &Pipeline) -> Result<(), Untranslatable> {
        let calls = self.expander.calls(pipeline).ok_or(Untranslatable)?;
        if let [call] = &calls[..]
            && self.run_helper(call)
        {
            return Ok(());
        }
        let mut cx = CallContext {
            cwd: &mut self.expander.scope.cwd,
            variables: &self.expander.scope.variables,
            lookups: &self.expander.lookups,
            recipe: &mut self.recipe,
        };
        programs::translate(&calls, &mut cx)
    }

    /// Lists `pipeline` as untranslated, without following it.
    fn report(&mut self, pipeline: &Pipeline) {
        self.recipe.start_command(&pipeline.text);
        self.recipe.add_untranslated();
    }
}

/// The command that `lines` start with, and how many of them it takes.
fn first_command(lines: &[&str]) -> Option<(Script, usize)> {
    let mut text = String::new();
    for (line, length) in lines.iter().zip(1..=MAX_COMMAND_LINES) {
        text += line;
        text.push('\n');
        let goes_on = ["\\", "|", "&&"]
            .iter()
            .any(|end| line.trim_end().ends_with(end));
        if !goes_on && let Some(script) = parse(&text) {
            return Some((script, length));
        }
    }
    None
}
