//! `cd`, `mkdir`, `rm`, `cp` and the like.

use super::CallContext;
use super::arguments::Arguments;
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{CopyTarget, RecipeStep, Transfer, Untranslatable, tags};

/// The options of these programs, and of `unzip`, that take a value.
pub(super) const OPTIONS_WITH_VALUE: &[&str] = &["t", "target-directory", "m", "d"];

#[derive(Clone, Copy, PartialEq)]
enum CopyProgram {
    Cp,
    Mv,
    Rsync,
}

pub(super) fn file_command(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let arguments = Arguments::parse(&call.arguments, OPTIONS_WITH_VALUE);
    match (call.program.as_str(), &arguments.operands[..]) {
        ("cd" | "pushd", [folder]) => cx.cwd.path = cx.cwd.resolve(folder),
        ("popd", _) => cx.cwd.path.clone_from(&cx.recipe.package_dir),
        ("rmdir", _) => {}
        ("mkdir", folders) => make_folders(folders, cx),
        ("rm", patterns) => remove(patterns, cx)?,
        ("cp", _) => copy(CopyProgram::Cp, &arguments, cx)?,
        ("mv", _) => copy(CopyProgram::Mv, &arguments, cx)?,
        ("rsync", _) => copy(CopyProgram::Rsync, &arguments, cx)?,
        _ => return Err(Untranslatable),
    }
    Ok(())
}

fn make_folders(folders: &[&str], cx: &mut CallContext) {
    for folder in folders {
        cx.recipe
            .add_step(RecipeStep::MakeFolder(cx.cwd.resolve(folder)));
    }
}

fn remove(patterns: &[&str], cx: &mut CallContext) -> Result<(), Untranslatable> {
    // What a command such as `$(find …)` would have listed is not known.
    if patterns.iter().any(|pattern| tags::is_mark(pattern)) {
        return Err(Untranslatable);
    }
    for pattern in patterns {
        cx.recipe.add_step(removal(cx.cwd.resolve(pattern)));
    }
    Ok(())
}

/// No release will ever have what `patch` or `sed` leave behind, nor a clone's `.git`.
pub(super) fn removal(pattern: String) -> RecipeStep {
    if [".orig", ".rej", ".bak", "~", "/.git"]
        .iter()
        .any(|end| pattern.ends_with(end))
    {
        RecipeStep::Exclude(pattern)
    } else {
        RecipeStep::Remove(pattern)
    }
}

fn copy(
    program: CopyProgram,
    arguments: &Arguments,
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    let mut sources = arguments.operands.clone();
    let to = match arguments.value(&["t", "target-directory"]) {
        Some(folder) => folder,
        None => sources.pop().ok_or(Untranslatable)?,
    };
    for from in &sources {
        let transfer = Transfer {
            from: cx.cwd.resolve(from),
            to: cx.cwd.resolve(to),
            target: copy_target(program, arguments, from, sources.len()),
        };
        cx.recipe.add_step(match program {
            CopyProgram::Mv => RecipeStep::Move(transfer),
            CopyProgram::Cp | CopyProgram::Rsync => RecipeStep::Copy(transfer),
        });
    }
    Ok(())
}

fn copy_target(
    program: CopyProgram,
    arguments: &Arguments,
    from: &str,
    source_count: usize,
) -> CopyTarget {
    let is_rsync = program == CopyProgram::Rsync;
    let copies_contents = from.ends_with("/.") || (is_rsync && from.ends_with('/'));
    if copies_contents || arguments.has(&["T", "no-target-directory"]) {
        CopyTarget::Itself
    } else if is_rsync || source_count > 1 || arguments.has(&["t", "target-directory"]) {
        CopyTarget::Folder
    } else {
        CopyTarget::Either
    }
}
