//! `hook install`: a pre-commit hook that checks what is about to be committed.

use std::path::Path;
use std::{fs, io};

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::Code;
use crate::effects::disk;
use crate::engine::context::Context;

const COMMAND: &str = "chartpatch check --staged --offline -q";

/// What the hooks of earlier releases run.
const EARLIER_COMMAND: &str = "chartpatch check --staged --offline";

const HEADER: &str = concat!(
    "#!/bin/sh\n",
    "# Stops a commit in which a vendored chart is not upstream plus its patches.\n",
);

const PACKAGE_FILES: &str = "':(top,glob)**/chartpatch.yaml' ':(top,glob)**/chartpatch.lock'";

/// A branch from before chartpatch has no package, which `check` would call an error. The commit
/// that removes the last one is still checked.
///
/// Some editors run git with `--literal-pathspecs`, which a hook inherits, and under which the
/// globs would match nothing.
fn script(command: &str) -> String {
    format!(
        "{HEADER}\
         packages() {{ git --no-literal-pathspecs \"$@\" -- {PACKAGE_FILES}; }}\n\
         [ -n \"$(packages ls-files)\" ] ||\n  \
         [ -n \"$(packages diff --cached --name-only --no-renames)\" ] ||\n  \
         exit 0\n\
         exec {command}\n"
    )
}

/// What earlier releases installed. The first passes the commit that removes the last package, and
/// both print a line for each package.
fn earlier_scripts() -> [String; 2] {
    let first = format!(
        "{HEADER}[ -n \"$(git ls-files -- {PACKAGE_FILES})\" ] || exit 0\nexec {EARLIER_COMMAND}\n"
    );
    [first, script(EARLIER_COMMAND)]
}

/// What `install` did. Each case has the hook's path.
pub(crate) enum Hook {
    Installed(String),
    AlreadyThere(String),
}

pub(crate) fn install(cx: &Context) -> Result<Hook> {
    if cx.focus.chart_name().is_some() {
        let message = "the hook checks every chart, so it cannot be narrowed to one";
        return Err(Error::invalid(message, "leave out `--chart`"));
    }
    let workspace = cx.workspace()?;
    let file = workspace
        .require_repo("a hook")?
        .hooks_folder()?
        .join("pre-commit");
    let shown = file
        .strip_prefix(&workspace.root)
        .unwrap_or(&file)
        .display()
        .to_string();
    let failed = |error: io::Error| Error::io(format!("install {shown}"), &error);
    if fs::read_to_string(&file).is_ok_and(|text| earlier_scripts().contains(&text)) {
        fs::write(&file, script(COMMAND)).map_err(failed)?;
        return Ok(Hook::Installed(shown));
    }
    if disk::metadata(&file).map_err(failed)?.is_some() {
        return examine_existing(&file, shown);
    }
    disk::create_all(&file, &File::new(script(COMMAND), Mode::Executable)).map_err(failed)?;
    Ok(Hook::Installed(shown))
}

/// Another hook is never overwritten.
fn examine_existing(file: &Path, shown: String) -> Result<Hook> {
    let script = fs::read(file).unwrap_or_default();
    let script = String::from_utf8_lossy(&script);
    let mut commands = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    if commands.any(|line| line.contains("chartpatch check")) {
        return Ok(Hook::AlreadyThere(shown));
    }
    let hint = if script.contains("pre-commit.com") {
        format!(
            "it belongs to the pre-commit program: add the `chartpatch` hook to \
             .pre-commit-config.yaml, which runs `{COMMAND}`"
        )
    } else {
        format!("add this line to it: `{COMMAND} || exit $?`")
    };
    Err(Error::new(
        Code::Conflict,
        format!("another hook is at {shown}, and was left alone"),
        hint,
    ))
}
