//! Runs other programs: git, gpgv, helm and credential helpers. Always by argument list, never by shell.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

use crate::base::error::{Error, Result};
use crate::base::wording;

/// Runs `command` with `input` and collects its output. `missing` is the advice if it is not installed.
pub(crate) fn run(command: &mut Command, input: &[u8], missing: &str) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    let output = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .and_then(|mut child| {
            std::thread::scope(|scope| {
                // Written beside the reading, or both pipes could fill. A program may stop reading early.
                if let Some(mut stdin) = child.stdin.take() {
                    scope.spawn(move || stdin.write_all(input));
                }
                child.wait_with_output()
            })
        });
    output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            Error::unavailable(format!("`{program}` was not found"), missing)
        }
        _ => Error::io(format!("run `{program}`"), &error),
    })
}

/// What a failed program said, on one line.
pub(crate) fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if said.is_empty() {
        output.status.to_string()
    } else {
        wording::clip(&said, 800)
    }
}
