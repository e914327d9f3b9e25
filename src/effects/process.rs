//! Runs other programs: git, gpgv, helm and credential helpers. They always get a list of
//! arguments, never a shell.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{Command, ExitStatus, Output, Stdio};

use crate::base::error::{Error, Result};
use crate::base::{address, wording};

/// How much of a program's stderr a message quotes.
const MAX_COMPLAINT_CHARS: usize = 800;

/// The option by which helm is given chart values, which are often passwords.
pub(crate) const HELM_SET: &str = "--set=";

/// The same, for a value whose type helm must not guess.
pub(crate) const HELM_SET_JSON: &str = "--set-json=";

/// Runs `command` with `input` and collects its output. `install_hint` is the advice for when the
/// program is not installed.
///
/// Only the command line and the exit status are logged. The input, the output and the environment
/// may all hold credentials.
pub(crate) fn run(command: &mut Command, input: &[u8], install_hint: &str) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    tracing::info!("running {}", loggable_command_line(command));
    match spawn_and_wait(command, input) {
        Ok(output) => {
            tracing::debug!("{program} finished with {}", output.status);
            Ok(output)
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::unavailable(
            format!("`{program}` was not found"),
            install_hint,
        )),
        Err(error) => Err(Error::io(format!("run `{program}`"), &error)),
    }
}

/// Runs `command`, which may ask the user questions, and collects no output.
pub(crate) fn run_for_user(command: &mut Command) -> Result<ExitStatus> {
    let program = command.get_program().to_string_lossy().into_owned();
    tracing::info!("running {program} on the terminal");
    let status = command.status();
    status.map_err(|error| Error::io(format!("run `{program}`"), &error))
}

fn spawn_and_wait(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    std::thread::scope(|scope| {
        // The input is written while the output is read, or both pipes could fill. A failed write
        // is not an error, because a program may stop reading early.
        if let Some(mut stdin) = child.stdin.take() {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })
}

fn loggable_command_line(command: &Command) -> String {
    let mut words = vec![loggable_word(command.get_program())];
    words.extend(command.get_args().map(loggable_word));
    words.join(" ")
}

fn loggable_word(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    for option in [HELM_SET, HELM_SET_JSON] {
        if word.starts_with(option) {
            return format!("{option}REDACTED");
        }
    }
    wording::shell_word(&address::for_log(word))
}

/// What a failed program said, on one line.
pub(crate) fn complaint(output: &Output) -> String {
    let stderr = one_line(&String::from_utf8_lossy(&output.stderr));
    if stderr.is_empty() {
        output.status.to_string()
    } else {
        wording::clip(&stderr, MAX_COMPLAINT_CHARS)
    }
}

/// `text` with one space for each run of white space.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(program: &str, arguments: &[&str]) -> String {
        let mut command = Command::new(program);
        command.args(arguments).env("TOKEN", "secret");
        loggable_command_line(&command)
    }

    #[test]
    fn the_log_has_no_credentials_from_urls() {
        assert_eq!(
            logged("git", &["fetch", "https://me:top secret@example.com/a"]),
            "git fetch https://example.com/a"
        );
        assert_eq!(
            logged("helm", &["--values=https://example.com/a?token=secret"]),
            "helm --values=https://example.com/a"
        );
    }

    #[test]
    fn the_log_has_no_chart_values() {
        assert_eq!(
            logged("helm", &["--set=a=top secret,b=2", "--namespace=apps"]),
            "helm --set=REDACTED --namespace=apps"
        );
    }
}
