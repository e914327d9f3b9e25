//! `patch` and `git apply`.

use super::CallContext;
use super::arguments::Arguments;
use crate::commands::import::recipe::paths::{WorkingDir, absolute};
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{RecipeStep, Untranslatable};

const GIT_OPTIONS_WITH_VALUE: &[&str] = &["p", "C", "directory", "whitespace"];

const PATCH_OPTIONS_WITH_VALUE: &[&str] = &[
    "p",
    "strip",
    "i",
    "input",
    "d",
    "directory",
    "F",
    "fuzz",
    "r",
    "reject-file",
    "V",
    "B",
    "z",
    "o",
    "output",
];

/// `git apply` strips `a/` and `b/` unless it is told otherwise.
const GIT_DEFAULT_STRIP: usize = 1;

/// What either program was asked to do. Its paths are absolute.
struct PatchCall<'a> {
    arguments: Arguments<'a>,
    /// The patch files or globs among the arguments. Without any, the program reads stdin.
    files: Vec<String>,
    strip: Option<usize>,
    /// The folder that the paths in a patch start from.
    folder: String,
}

impl<'a> PatchCall<'a> {
    fn of_git(call: &'a Call, cwd: &WorkingDir) -> PatchCall<'a> {
        let arguments = Arguments::parse(&call.arguments, GIT_OPTIONS_WITH_VALUE);
        let start = cwd.resolve(arguments.folder(&["C"]));
        let after_subcommand = arguments.operands.iter().skip(1);
        let files = after_subcommand
            .filter(|file| **file != "-")
            .map(|file| absolute(&start, file))
            .collect();
        PatchCall {
            files,
            strip: strip_level(&arguments).or(Some(GIT_DEFAULT_STRIP)),
            folder: absolute(&start, arguments.folder(&["directory"])),
            arguments,
        }
    }

    fn of_patch(call: &'a Call, cwd: &WorkingDir) -> PatchCall<'a> {
        let arguments = Arguments::parse(&call.arguments, PATCH_OPTIONS_WITH_VALUE);
        let folder = cwd.resolve(arguments.folder(&["d", "directory"]));
        // The first operand is the file to change, and the second the patch.
        let operand = arguments.operands.get(1).copied();
        let file = arguments.value(&["i", "input"]).or(operand);
        PatchCall {
            files: Vec::from_iter(file.map(|file| absolute(&folder, file))),
            strip: strip_level(&arguments),
            folder,
            arguments,
        }
    }
}

fn strip_level(arguments: &Arguments) -> Option<usize> {
    arguments.value(&["p", "strip"])?.parse().ok()
}

pub(super) fn apply(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    apply_with_stdin(call, call.input.as_deref(), cx)
}

/// Translates `cat … | patch …`, as one call for each file.
pub(super) fn apply_from_pipe(
    cat: &Call,
    call: &Call,
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    for file in cx.cwd.expand_globs(&cat.arguments) {
        apply_with_stdin(call, Some(&file), cx)?;
    }
    Ok(())
}

fn apply_with_stdin(
    call: &Call,
    stdin: Option<&str>,
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    let mut patch = match call.program.as_str() {
        "git" => PatchCall::of_git(call, cx.cwd),
        _ => PatchCall::of_patch(call, cx.cwd),
    };
    if patch.arguments.has(&["dry-run", "check"]) {
        return Ok(());
    }
    if patch.arguments.has(&["R", "reverse", "o", "output"]) {
        return Err(Untranslatable);
    }
    if patch.files.is_empty() {
        let file = stdin.ok_or(Untranslatable)?;
        patch.files.push(cx.cwd.resolve(file));
    }
    for file in cx.cwd.expand_globs(&patch.files) {
        cx.recipe.add_step(RecipeStep::Patch {
            file,
            strip: patch.strip,
            folder: patch.folder.clone(),
        });
    }
    Ok(())
}
