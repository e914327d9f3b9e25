//! Writes results, and passes their verdict on. A reader that stops early never changes it.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::args::Format;
use super::report::text::{self, Summarise, Verbosity};
use super::report::{self, escape};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding, Status};
use crate::base::outcome::{self, Outcome};
use crate::commands::status::PackageStatus;

/// A command's report, or the error that kept it from finding its packages.
pub(super) type Outcomes<D> = Result<Vec<Outcome<D>>>;

/// Writes `bytes` and gives `status`, unless they were lost for another reason than a closed pipe.
fn deliver(mut out: impl Write, bytes: &[u8], status: Status) -> Status {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            failure(Error::io("write the output", &error))
        }
        _ => status,
    }
}

/// Prints bytes as they are.
pub(super) fn plain(bytes: impl AsRef<[u8]>, status: Status) -> Status {
    deliver(io::stdout().lock(), bytes.as_ref(), status)
}

/// Prints text with colours, where they are wanted.
fn styled(text: &str, status: Status) -> Status {
    deliver(anstream::stdout().lock(), text.as_bytes(), status)
}

fn complain<'a>(findings: impl IntoIterator<Item = &'a Finding>) {
    _ = anstream::stderr().write_all(text::findings(findings).as_bytes());
}

pub(super) fn failure(error: Error) -> Status {
    complain([error.finding()]);
    error.code().status()
}

/// Prints one line, for a command that has no report.
pub(super) fn line(line: Result<String>) -> Status {
    match line {
        Ok(line) => plain(escape::line(&line) + "\n", Status::Ok),
        Err(error) => failure(error),
    }
}

/// Prints a line that only says that all went well.
pub(super) fn confirmation(verbosity: Verbosity, text: Result<String>) -> Status {
    if verbosity == Verbosity::Quiet && text.is_ok() {
        return Status::Ok;
    }
    line(text)
}

/// Prints a report for a program. Even a command that could not start gets one.
pub(super) fn for_programs<D>(
    outcomes: Outcomes<D>,
    render: impl FnOnce(&[Outcome<D>]) -> String,
) -> Status {
    let outcomes = outcomes.unwrap_or_else(|error| {
        complain([error.finding()]);
        vec![Outcome::of_error(error)]
    });
    plain(render(&outcomes), outcome::worst(&outcomes))
}

/// Prints a report as JSON, or as the text that `render` makes of it.
pub(super) fn report_with<D: Serialize>(
    format: Format,
    verbosity: Verbosity,
    outcomes: Outcomes<D>,
    render: fn(&[Outcome<D>], Verbosity) -> String,
) -> Status {
    match (format, outcomes) {
        (Format::Json, outcomes) => for_programs(outcomes, report::json),
        (Format::Text, Ok(outcomes)) => {
            styled(&render(&outcomes, verbosity), outcome::worst(&outcomes))
        }
        (Format::Text, Err(error)) => failure(error),
    }
}

pub(super) fn report<D: Serialize + Summarise>(
    format: Format,
    verbosity: Verbosity,
    outcomes: Outcomes<D>,
) -> Status {
    report_with(format, verbosity, outcomes, text::render)
}

/// Prints the report of `status`, which succeeds whatever the verdicts on its packages are.
pub(super) fn status(
    format: Format,
    verbosity: Verbosity,
    outcomes: Outcomes<PackageStatus>,
) -> Status {
    match (format, outcomes) {
        (Format::Json, Ok(outcomes)) => plain(report::json(&outcomes), Status::Ok),
        (Format::Text, Ok(outcomes)) => {
            styled(&report::status::render(&outcomes, verbosity), Status::Ok)
        }
        (_, error) => report_with(format, verbosity, error, report::status::render),
    }
}

/// Prints patches: byte for byte into a pipe or a file, but made safe and coloured on a terminal.
/// Notes and findings go to stderr, except a finding whose code is `shown_by_patch`.
pub(super) fn patches<D: Serialize>(
    format: Format,
    outcomes: Outcomes<D>,
    patch_of: fn(&D) -> &[u8],
    shown_by_patch: &[Code],
) -> Status {
    let outcomes = match (format, outcomes) {
        (Format::Json, outcomes) => return for_programs(outcomes, report::json),
        (Format::Text, Err(error)) => return failure(error),
        (Format::Text, Ok(outcomes)) => outcomes,
    };
    let mut bytes = Vec::new();
    for outcome in &outcomes {
        let Some(details) = &outcome.details else {
            complain(&outcome.findings);
            continue;
        };
        complain(
            outcome
                .findings
                .iter()
                .filter(|finding| !shown_by_patch.contains(&finding.code)),
        );
        for note in &outcome.notes {
            _ = writeln!(io::stderr(), "note: {}", escape::line(note.as_str()));
        }
        bytes.extend_from_slice(patch_of(details));
    }
    let status = outcome::worst(&outcomes);
    let colour_is_forced = anstream::ColorChoice::global() == anstream::ColorChoice::Always;
    if !io::stdout().is_terminal() && !colour_is_forced {
        return plain(bytes, status);
    }
    let coloured: String = String::from_utf8_lossy(&bytes)
        .split_terminator('\n')
        .map(|line| text::diff_line(line) + "\n")
        .collect();
    styled(&coloured, status)
}
