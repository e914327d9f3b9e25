//! `hook install`: a pre-commit hook that checks what is about to be committed.

use std::{fs, io};

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::finding::Code;
use crate::base::wording::shell_word;
use crate::effects::disk;
use crate::engine::context::Context;

const COMMAND: &str = "chartpatch check --staged --offline --allow-no-packages -q";

const HEADER: &str = concat!(
    "#!/bin/sh\n",
    "# Stops a commit in which a vendored chart is not upstream plus its patches.\n",
);

/// Ends our line that extends the PATH, to tell it from one of the user's.
const OUR_PATH_LINE: &str = " # Where chartpatch was when it installed this hook.\n";

const PACKAGE_FILES: &str = "':(top,glob)**/chartpatch.yaml' ':(top,glob)**/chartpatch.lock'";

/// A hook that several repositories share may run where chartpatch is not installed. That is no
/// reason to stop a commit that has no package.
fn script(setup: &str) -> String {
    format!(
        "{HEADER}{setup}\
         command -v chartpatch > /dev/null ||\n  \
         [ -n \"$(git --no-literal-pathspecs ls-files -- {PACKAGE_FILES})\" ] ||\n  \
         exit 0\n\
         exec {COMMAND}\n"
    )
}

/// What earlier releases installed. These start git to see whether there is a package.
fn earlier_scripts() -> [String; 3] {
    let first_test = format!("[ -n \"$(git ls-files -- {PACKAGE_FILES})\" ] || exit 0\n");
    let later_test = format!(
        "packages() {{ git --no-literal-pathspecs \"$@\" -- {PACKAGE_FILES}; }}\n\
         [ -n \"$(packages ls-files)\" ] ||\n  \
         [ -n \"$(packages diff --cached --name-only --no-renames)\" ] ||\n  \
         exit 0\n"
    );
    let check = "exec chartpatch check --staged --offline";
    [
        format!("{HEADER}{first_test}{check}\n"),
        format!("{HEADER}{later_test}{check}\n"),
        format!("{HEADER}{later_test}{check} -q\n"),
    ]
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
    let path_setting = path_setting();
    let path_line = path_setting
        .as_ref()
        .map(|it| format!("{it}{OUR_PATH_LINE}"));
    let wanted = script(&path_line.unwrap_or_default());
    if disk::metadata(&file).map_err(failed)?.is_none() {
        disk::create_all(&file, &File::new(wanted, Mode::Executable)).map_err(failed)?;
        return Ok(Hook::Installed(shown));
    }
    let existing = fs::read(&file).unwrap_or_default();
    let existing = String::from_utf8_lossy(&existing);
    let is_renewed = existing != wanted && is_ours(&existing);
    if is_renewed {
        fs::write(&file, wanted).map_err(failed)?;
    } else {
        require_our_command(&existing, &shown, path_setting.as_deref())?;
    }
    // Git passes over a hook that is not executable.
    let is_made_executable = disk::make_executable(&file).map_err(failed)?;
    if is_renewed || is_made_executable {
        return Ok(Hook::Installed(shown));
    }
    Ok(Hook::AlreadyThere(shown))
}

/// What lets a hook find this program, if it is not on the PATH, as a Helm plugin is not.
fn path_setting() -> Option<String> {
    if which::which("chartpatch").is_ok() {
        return None;
    }
    let program = std::env::current_exe().ok()?;
    let folder = program.parent()?.to_string_lossy();
    let folder = shell_word(&folder);
    Some(if cfg!(windows) {
        // The colon of a drive would split the PATH of git's shell.
        format!("PATH=\"$PATH\":\"$(cygpath {folder})\"")
    } else {
        format!("PATH=\"$PATH\":{folder}")
    })
}

/// Whether this or an earlier release wrote `hook`, wherever its program was.
fn is_ours(hook: &str) -> bool {
    let lines = hook.split_inclusive('\n');
    let plain = String::from_iter(lines.filter(|line| !line.ends_with(OUR_PATH_LINE)));
    plain == script("") || earlier_scripts().contains(&plain)
}

/// Another hook is never overwritten.
fn require_our_command(script: &str, shown: &str, path_setting: Option<&str>) -> Result<()> {
    let mut commands = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    if commands.any(|line| line.contains("chartpatch check")) {
        return require_program_in_reach(script, shown, path_setting);
    }
    let setup = path_setting.map_or(String::new(), |setting| format!("{setting} "));
    let hint = if script.contains("pre-commit.com") {
        format!(
            "it belongs to the pre-commit program: add the `chartpatch` hook to \
             .pre-commit-config.yaml, which runs `{COMMAND}`"
        )
    } else {
        format!("add this line to it: `{setup}{COMMAND} || exit $?`")
    };
    Err(Error::new(
        Code::Conflict,
        format!("another hook is at {shown}, and was left alone"),
        hint,
    ))
}

fn require_program_in_reach(script: &str, shown: &str, path_setting: Option<&str>) -> Result<()> {
    let ways_to_find_it = ["PATH=", "/chartpatch check", "helm chartpatch"];
    let has_own_way = ways_to_find_it.iter().any(|way| script.contains(way));
    match path_setting {
        Some(setting) if !has_own_way => Err(Error::new(
            Code::Conflict,
            format!("the hook at {shown} runs chartpatch, which is not on the PATH"),
            format!("add this line before that: `{setting}`"),
        )),
        _ => Ok(()),
    }
}
