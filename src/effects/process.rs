//! Runs other programs: git, gpgv, helm and credential helpers. They always get a list of
//! arguments, never a shell.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::{address, wording};
use crate::effects::{parallel, read_log};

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
    let mut child = spawn(command, input, install_hint)?;
    let output = std::thread::scope(|scope| {
        // The input is written while the output is read, or both pipes could fill. A failed write
        // is not an error, because a program may stop reading early.
        if let Some(mut stdin) = child.stdin.take() {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    });
    finished(command, output)
}

/// The same, but ends the program and gives `None` if it prints nothing for `max_silence`.
pub(crate) fn run_watched(
    command: &mut Command,
    input: &[u8],
    install_hint: &str,
    max_silence: Duration,
) -> Result<Option<Output>> {
    let mut child = spawn(command, input, install_hint)?;
    // A child of the program may keep a pipe open, so nothing waits for these threads at a stall.
    if let Some(mut stdin) = child.stdin.take() {
        let input = input.to_vec();
        std::thread::spawn(move || stdin.write_all(&input));
    }
    let (signs_of_life, watcher) = mpsc::channel();
    let stdout = collect(child.stdout.take(), signs_of_life.clone());
    let stderr = collect(child.stderr.take(), signs_of_life);
    loop {
        match watcher.recv_timeout(max_silence) {
            Ok(()) => {}
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                _ = child.kill();
                _ = child.wait();
                return Ok(None);
            }
        }
    }
    let output = child.wait().map(|status| Output {
        status,
        stdout: stdout.join().unwrap_or_default(),
        stderr: stderr.join().unwrap_or_default(),
    });
    finished(command, output).map(Some)
}

/// Reads `pipe` to its end, and sends a sign for each part.
fn collect(pipe: Option<impl Read + Send + 'static>, signs: Sender<()>) -> JoinHandle<Vec<u8>> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let Some(mut pipe) = pipe else {
            return bytes;
        };
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            bytes.extend_from_slice(&buffer[..length]);
            _ = signs.send(());
        }
        bytes
    })
}

/// Runs `command`, which may ask the user questions, and collects no output.
pub(crate) fn run_for_user(command: &mut Command) -> Result<ExitStatus> {
    let program = command.get_program().to_string_lossy().into_owned();
    tracing::info!("running {program} on the terminal");
    let status = command.status();
    status.map_err(|error| Error::io(format!("run `{program}`"), &error))
}

fn spawn(command: &mut Command, input: &[u8], install_hint: &str) -> Result<Child> {
    read_log::add_unknown("another program");
    parallel::expect_to_wait();
    tracing::info!("running {}", loggable_command_line(command));
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    command.stdin(stdin);
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let program = command.get_program().to_string_lossy();
    child.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Error::unavailable(format!("`{program}` was not found"), install_hint)
        }
        _ => Error::io(format!("run `{program}`"), &error),
    })
}

fn finished(command: &Command, output: io::Result<Output>) -> Result<Output> {
    let program = command.get_program().to_string_lossy();
    let output = output.map_err(|error| Error::io(format!("run `{program}`"), &error))?;
    tracing::debug!("{program} finished with {}", output.status);
    Ok(output)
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
