//! Writes results, and turns them into a verdict. A reader that stops early never changes the verdict.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::args::Format;
use super::report::text::{self, Summarise};
use super::report::{self, escape};
use crate::base::error::{Error, Result};
use crate::base::finding::{Finding, Status};
use crate::base::outcome::{self, Outcome};

/// `status`, unless the output was lost for another reason than a closed pipe.
fn delivered(written: io::Result<()>, status: Status) -> Status {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            failure(Error::io("write the output", &error))
        }
        _ => status,
    }
}

/// Prints bytes as they are.
pub(super) fn plain(bytes: impl AsRef<[u8]>, status: Status) -> Status {
    let mut out = io::stdout().lock();
    delivered(
        out.write_all(bytes.as_ref()).and_then(|()| out.flush()),
        status,
    )
}

/// Prints text with colours, where they are wanted.
pub(super) fn styled(text: &str, status: Status) -> Status {
    let mut out = anstream::stdout().lock();
    delivered(
        out.write_all(text.as_bytes()).and_then(|()| out.flush()),
        status,
    )
}

pub(super) fn complain<'a>(findings: impl IntoIterator<Item = &'a Finding>) {
    _ = anstream::stderr().write_all(text::findings(findings).as_bytes());
}

pub(super) fn failure(error: Error) -> Status {
    complain([error.finding()]);
    error.code().status()
}

/// Prints one line, for a command that has no report.
pub(super) fn line(outcome: Result<String>) -> Status {
    outcome.map_or_else(failure, |line| {
        plain(escape::line(&line) + "\n", Status::Ok)
    })
}

/// Prints a report for a program. Even a command that could not start gets one.
pub(super) fn machine<D>(
    outcomes: Result<Vec<Outcome<D>>>,
    render: impl FnOnce(&[Outcome<D>]) -> String,
) -> Status {
    let outcomes = outcomes
        .inspect_err(|error| complain([error.finding()]))
        .unwrap_or_else(|error| vec![Outcome::of_error(error)]);
    plain(render(&outcomes), outcome::worst(&outcomes))
}

pub(super) fn report<D: Serialize + Summarise>(
    format: Format,
    outcomes: Result<Vec<Outcome<D>>>,
) -> Status {
    match format {
        Format::Json => machine(outcomes, report::json),
        Format::Text => outcomes.map_or_else(failure, |outcomes| {
            styled(&text::render(&outcomes), outcome::worst(&outcomes))
        }),
    }
}

/// Prints patches: byte for byte into a pipe or a file, but made safe and coloured on a terminal. The
/// findings that `is_shown` does not take for part of the patch go to stderr.
pub(super) fn patches<D: Serialize>(
    format: Format,
    outcomes: Result<Vec<Outcome<D>>>,
    bytes: fn(&D) -> &[u8],
    is_shown: fn(&Finding) -> bool,
) -> Status {
    let outcomes = match (format, outcomes) {
        (Format::Json, outcomes) => return machine(outcomes, report::json),
        (Format::Text, Err(error)) => return failure(error),
        (Format::Text, Ok(outcomes)) => outcomes,
    };
    for outcome in &outcomes {
        complain(
            outcome
                .findings
                .iter()
                .filter(|finding| outcome.details.is_none() || !is_shown(finding)),
        );
    }
    let all: Vec<u8> = outcomes
        .iter()
        .filter_map(|outcome| outcome.details.as_ref())
        .flat_map(bytes)
        .copied()
        .collect();
    if !io::stdout().is_terminal()
        && anstream::ColorChoice::global() != anstream::ColorChoice::Always
    {
        return plain(all, outcome::worst(&outcomes));
    }
    styled(
        &String::from_utf8_lossy(&all)
            .split_terminator('\n')
            .map(|line| text::diff_line(line) + "\n")
            .collect::<String>(),
        outcome::worst(&outcomes),
    )
}
