//! Runs git and reads the output of its plumbing commands.

use std::path::Path;
use std::process::{Command, Output};

use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::effects::process;

pub(super) const INSTALL_HINT: &str = "install git, which this repository or source needs";

/// The exit code by which many plumbing commands say that there is no answer.
const EXIT_NO_ANSWER: i32 = 1;

/// Hooks export these for their own repository. They must not reach git by accident.
const LOCATION_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

/// `git` in `folder`, set up to ask no questions, take no optional locks and speak English.
pub(super) fn git(folder: &Path) -> Command {
    let mut command = git_for_user(folder);
    command
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("LC_ALL", "C");
    command
}

/// `git` in `folder`, as the user would run it there.
pub(super) fn git_for_user(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Runs a command and leaves its exit status to the caller.
pub(super) fn run(git: &mut Command, input: &[u8]) -> Result<Output> {
    process::run(git, input, INSTALL_HINT)
}

/// The output of a command that has to succeed.
pub(super) fn output(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    stdout_if_successful(run(git, input)?)
}

/// The output of a command that may say that there is no answer.
pub(super) fn optional_output(git: &mut Command, input: &[u8]) -> Result<Option<Vec<u8>>> {
    let output = run(git, input)?;
    if output.status.code() == Some(EXIT_NO_ANSWER) {
        return Ok(None);
    }
    stdout_if_successful(output).map(Some)
}

fn stdout_if_successful(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::unavailable(
        format!("git failed: {}", process::complaint(&output)),
        "fix what git reports, then run the command again",
    ))
}

/// `output` without its last line end.
pub(super) fn text(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .trim_end_matches(['\n', '\r'])
        .to_owned()
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split_inclusive(|byte| *byte == 0)
        .filter_map(|field| field.strip_suffix(b"\0"))
        .map(|field| String::from_utf8_lossy(field).into_owned())
}

/// The keys and values in the output of `git config -z`. A key with no value is true.
pub(super) fn config_entries(output: &[u8]) -> impl Iterator<Item = (String, String)> {
    fields(output).map(|field| {
        let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
        (key.to_owned(), value.to_owned())
    })
}

/// Input for `-z --stdin`.
pub(super) fn nul_terminated(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let mut input = Vec::new();
    for path in paths {
        input.extend_from_slice(path.as_ref().as_bytes());
        input.push(0);
    }
    input
}

/// One file in the output of `ls-tree -z` or `ls-files -z`.
pub(super) struct FileRecord {
    /// What stands before the path. It depends on the command and its options.
    pub(super) words: Vec<String>,
    pub(super) path: String,
}

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = FileRecord> {
    fields(output).filter_map(|field| {
        let (words, path) = field.split_once('\t')?;
        Some(FileRecord {
            words: words.split_whitespace().map(str::to_owned).collect(),
            path: path.to_owned(),
        })
    })
}

/// `None` for a submodule.
pub(super) fn parse_mode(octal: &str) -> Option<Mode> {
    Mode::from_octal(u32::from_str_radix(octal, 8).ok()?)
}

/// The size of each object, through one `cat-file`.
pub(super) fn blob_sizes(mut git: Command, ids: &[&str]) -> Result<Vec<u64>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    git.args(["cat-file", "--batch-check=%(objectsize)"]);
    let input = ids.join("\n") + "\n";
    let batch = text(&output(&mut git, input.as_bytes())?);
    let mut sizes = batch.lines().map(|line| line.parse().ok());
    ids.iter()
        .map(|id| sizes.next().flatten().ok_or_else(|| missing_object(id)))
        .collect()
}

/// The content of each object, through one `cat-file`.
pub(super) fn read_blobs(mut git: Command, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    git.args(["cat-file", "--batch"]);
    let input = ids.join("\n") + "\n";
    let batch = output(&mut git, input.as_bytes())?;
    let mut rest = batch.as_slice();
    ids.iter()
        .map(|id| take_object(&mut rest).ok_or_else(|| missing_object(id)))
        .collect()
}

/// Takes `ID TYPE SIZE\nCONTENT\n` off the front of `batch`. A missing object has no size.
fn take_object(batch: &mut &[u8]) -> Option<Vec<u8>> {
    let header_end = memchr::memchr(b'\n', batch)?;
    let header = text(batch.split_off(..=header_end)?);
    let size: usize = header.rsplit(' ').next()?.parse().ok()?;
    let content_and_newline = batch.split_off(..=size)?;
    Some(content_and_newline[..size].to_vec())
}

fn missing_object(id: &str) -> Error {
    Error::unavailable(
        format!("git does not have the object {id}"),
        "in a partial clone, run the command once without `--offline`; otherwise run `git fsck`",
    )
}
