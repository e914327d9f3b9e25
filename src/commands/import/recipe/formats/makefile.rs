//! A Makefile's `update` target. Make says which scripts would run, and the shell what they do.

use std::collections::HashMap;

use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::shell::Interpreter;
use crate::commands::import::recipe::{Recipe, RecipeFs, make};

/// What `make update` does with the Makefile at `file`.
pub(crate) fn read(file: &str, fs: &dyn RecipeFs) -> Recipe {
    let cwd = WorkingDir::of_file(file, fs);
    let mut interpreter = Interpreter::new(&cwd.path, fs);

    // A variable that is set with `=` runs its `$(shell …)` at each use, and must get the same
    // mark each time.
    let mut outputs = HashMap::new();
    let mut shell_output = |script: &str| {
        outputs
            .entry(script.to_owned())
            .or_insert_with(|| interpreter.output_of(script))
            .clone()
    };
    let invocations = make::invocations(file, "update", cwd, &mut shell_output);

    for invocation in invocations {
        interpreter.run(invocation.script, invocation.environment);
    }
    interpreter.finish()
}
