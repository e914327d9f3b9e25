//! Walks a script's lists, groups, loops and conditionals, and decides which commands would run.

use std::collections::HashMap;

use super::builder::RecipeBuilder;
use super::expand::Expander;
use super::parse::parse;
use super::programs::{self, CallContext};
use super::syntax::{Pipeline, Script, ShellCommand, Word};
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{Recipe, RecipeFs, RecipeLine, Untranslatable};

/// Reads a package's scripts, one after another, into one recipe.
pub(crate) struct Interpreter<'a> {
    expander: Expander<'a>,
    recipe: RecipeBuilder,
}

impl<'a> Interpreter<'a> {
    pub(crate) fn new(package_dir: &str, fs: &'a dyn RecipeFs) -> Interpreter<'a> {
        let path = package_dir.to_owned();
        Interpreter {
            expander: Expander::new(WorkingDir { fs, path }),
            recipe: RecipeBuilder::new(package_dir.to_owned()),
        }
    }

    /// What `script` would print, or a mark for it.
    pub(crate) fn output_of(&mut self, script: &str) -> String {
        match parse(script) {
            Some(script) => self.expander.output_of(&script),
            None => String::new(),
        }
    }

    /// Follows `script` in a new shell, which starts in the package's folder.
    pub(crate) fn run(&mut self, script: RecipeLine, environment: HashMap<String, String>) {
        let scope = &mut self.expander.scope;
        scope.cwd.path.clone_from(&self.recipe.package_dir);
        scope.variables = environment;
        self.recipe.place = script;
        match parse(&self.recipe.place.text) {
            Some(script) => self.run_script(&script),
            None => self.recipe.add_untranslated(),
        }
    }

    pub(crate) fn finish(self) -> Recipe {
        self.recipe.finish()
    }

    fn run_script(&mut self, script: &Script) {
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
        self.recipe.place.text.clone_from(&pipeline.text);
        match &pipeline.commands[..] {
            [ShellCommand::Group(body)] => self.run_script(body),
            [ShellCommand::Subshell(body)] => self.run_subshell(body),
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

    fn run_subshell(&mut self, body: &Script) {
        let saved = self.expander.scope.clone();
        self.run_script(body);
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
        self.run_script(then);
        for skipped in otherwise {
            if !skipped.is_echo_or_exit() {
                self.report(skipped);
            }
        }
    }

    fn run_calls(&mut self, pipeline: &Pipeline) -> Result<(), Untranslatable> {
        let calls = self.expander.calls(pipeline).ok_or(Untranslatable)?;
        let mut cx = CallContext {
            cwd: &mut self.expander.scope.cwd,
            lookups: &self.expander.lookups,
            recipe: &mut self.recipe,
        };
        programs::translate(&calls, &mut cx)
    }

    /// Lists `pipeline` as untranslated, without following it.
    fn report(&mut self, pipeline: &Pipeline) {
        self.recipe.place.text.clone_from(&pipeline.text);
        self.recipe.add_untranslated();
    }
}
