//! `hook install`: a pre-commit hook that checks what is about to be committed.

use std::path::Path;
use std::{fs, io};

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::Code;
use crate::effects::disk;
use crate::engine::context::Context;

const COMMAND: &str = "chartpatch check --staged --offline";

/// A branch from before chartpatch has no package, which `check` would call an error.
const PREAMBLE: &str = concat!(
    "#!/bin/sh\n",
    "# Stops a commit in which a vendored chart is not upstream plus its patches.\n",
    "[ -n \"$(git ls-files -- ':(top,glob)**/chartpatch.yaml' ':(top,glob)**/chartpatch.lock')\" ]",
    " || exit 0\n",
);

/// What `install` did. Each case has the hook's path.
pub(crate) enum Hook {
    Installed(String),
    AlreadyThere(String),
}

pub(crate) fn install(cx: &Context) -> Result<Hook> {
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
    if disk::metadata(&file).map_err(failed)?.is_some() {
        return examine_existing(&file, shown);
    }
    let script = File::new(format!("{PREAMBLE}exec {COMMAND}\n"), Mode::Executable);
    disk::create_all(&file, &script).map_err(failed)?;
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
