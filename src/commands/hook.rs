//! `hook install`: a pre-commit hook that checks what is about to be committed.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::Code;
use crate::effects::disk;
use crate::engine::Context;

const COMMAND: &str = "chartpatch check --staged --offline";

/// Installs the hook, and says what was done.
pub(crate) fn install(cx: &Context) -> Result<String> {
    let (workspace, _) = cx.locate(Path::new("."))?;
    let file = workspace
        .require_repo("a hook")?
        .hooks_folder()?
        .join("pre-commit");
    let shown = file
        .strip_prefix(&workspace.root)
        .unwrap_or(&file)
        .display()
        .to_string();
    let failed = |error: std::io::Error| Error::io(format!("install {shown}"), &error);
    if disk::metadata(&file).map_err(failed)?.is_none() {
        // A branch from before chartpatch has no package, which `check` would call an error.
        let script = format!(
            "#!/bin/sh\n# Stops a commit in which a vendored chart is not upstream plus its patches.\n\
             [ -n \"$(git ls-files -- ':(top,glob)**/chartpatch.yaml' ':(top,glob)**/chartpatch.lock')\" ] || exit 0\nexec {COMMAND}\n"
        );
        disk::create_all(&file, &File::new(script, Mode::Executable)).map_err(failed)?;
        return Ok(format!("installed {shown}"));
    }
    let existing = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
    if existing
        .lines()
        .any(|line| !line.trim_start().starts_with('#') && line.contains("chartpatch check"))
    {
        return Ok(format!("{shown} already runs chartpatch"));
    }
    let hint = match existing.contains("pre-commit.com") {
        true => format!(
            "it belongs to the pre-commit program: add the `chartpatch` hook to .pre-commit-config.yaml, which runs `{COMMAND}`"
        ),
        false => format!("add this line to it: `{COMMAND} || exit $?`"),
    };
    Err(Error::new(
        Code::Conflict,
        format!("another hook is at {shown}, and was left alone"),
        hint,
    ))
}
