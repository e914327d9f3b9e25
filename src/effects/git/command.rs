//! Runs git and reads its plumbing output.

use std::path::Path;
use std::process::Command;

use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::effects::process;

pub(super) const MISSING: &str = "install git, which this repository or source needs";

/// Hooks export these for their own repository. They must not reach git by accident.
const LOCATION: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("LC_ALL", "C");
    for name in LOCATION {
        command.env_remove(name);
    }
    command
}

/// The output of a command that has to succeed.
pub(super) fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let done = process::run(command, input, MISSING)?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    Err(Error::unavailable(
        format!("git failed: {}", process::complaint(&done)),
        "mend what git reports, then run the command again",
    ))
}

/// The output of a command that exits with 1 to say "none".
pub(super) fn answer(command: &mut Command, input: &[u8]) -> Result<Option<Vec<u8>>> {
    match process::run(command, input, MISSING)? {
        done if done.status.success() => Ok(Some(done.stdout)),
        done if done.status.code() == Some(1) => Ok(None),
        done => Err(Error::unavailable(
            format!("git failed: {}", process::complaint(&done)),
            "mend what git reports, then run the command again",
        )),
    }
}

pub(super) fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .trim_end_matches(['\n', '\r'])
        .to_owned()
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .strip_suffix(b"\0")
        .into_iter()
        .flat_map(|all| all.split(|byte| *byte == 0))
        .map(|field| String::from_utf8_lossy(field).into_owned())
}

/// Input for `-z --stdin`.
pub(super) fn joined(paths: &[&str]) -> Vec<u8> {
    paths
        .iter()
        .flat_map(|path| path.bytes().chain([0]))
        .collect()
}

/// The records of `ls-tree -z` and `ls-files -z`: the words before the tab, and the path.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = (Vec<String>, String)> {
    fields(output).filter_map(|record| {
        record.split_once('\t').map(|(words, path)| {
            (
                words.split_whitespace().map(str::to_owned).collect(),
                path.to_owned(),
            )
        })
    })
}

/// `None` for a submodule.
pub(super) fn mode(octal: &str) -> Option<Mode> {
    Mode::from_octal(u32::from_str_radix(octal, 8).ok()?)
}

/// The content of each object, through one `cat-file`.
pub(super) fn blobs(mut git: Command, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let all = output(
        git.args(["cat-file", "--batch"]),
        (ids.join("\n") + "\n").as_bytes(),
    )?;
    let mut rest = all.as_slice();
    let mut next = || {
        let header = rest.split_off(..=memchr::memchr(b'\n', rest)?)?;
        let size: usize = line(header).rsplit(' ').next()?.parse().ok()?;
        rest.split_off(..=size).map(|body| body[..size].to_vec())
    };
    let missing = |id: &str| {
        Error::unavailable(
            format!("git does not have the object {id}"),
            "in a partial clone, run the command once without `--offline`; otherwise run `git fsck`",
        )
    };
    ids.iter()
        .map(|id| next().ok_or_else(|| missing(id)))
        .collect()
}
