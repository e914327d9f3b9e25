//! Runs a git command that talks to a server. What a retry can cure is retried, and a stall ends.

use std::process::{Command, Output};
use std::time::Duration;

use super::command;
use crate::base::address::{self, for_log, redact, redact_all};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limit;
use crate::effects::backoff::Backoff;
use crate::effects::process;
use crate::effects::settings::Settings;

/// What git says, in lower case, of a failure that a retry may cure. Its exit code tells nothing.
const TEMPORARY_FAILURES: [&str; 9] = [
    "returned error: 408",
    "returned error: 429",
    "returned error: 500",
    "returned error: 502",
    "returned error: 503",
    "returned error: 504",
    "connection reset",
    "empty reply from server",
    "early eof",
];

/// Runs `git`, which reaches `url`, and gives its output without the lines of progress.
pub(super) fn run(
    git: &mut Command,
    url: &str,
    input: &[u8],
    settings: &Settings,
) -> Result<Output> {
    let stall_seconds = settings.limits.get(Limit::Stall);
    // At a terminal, ssh or a credential helper may be waiting for the user.
    let may_ask = settings.has_terminal && !url.starts_with("git://");
    // Over HTTP git has a timeout of its own, which sees the bytes that come.
    let is_http = matches!(address::scheme(url), Some("http" | "https"));
    let max_silence = if may_ask || is_http {
        Duration::MAX
    } else {
        Duration::from_secs(stall_seconds)
    };
    let mut backoff = Backoff::new(settings, for_log(url));
    loop {
        let watched = process::run_watched(git, input, command::INSTALL_HINT, max_silence)?;
        let Some(mut output) = watched else {
            return Err(stalled(url, stall_seconds));
        };
        output.stderr = without_progress(&output.stderr);
        if output.status.success() || backoff.is_used_up() || !is_temporary(&output) {
            return Ok(output);
        }
        backoff.wait(&redact_all(&process::complaint(&output)), None);
    }
}

fn is_temporary(output: &Output) -> bool {
    let complaint = String::from_utf8_lossy(&output.stderr).to_lowercase();
    let mut failures = TEMPORARY_FAILURES.iter();
    failures.any(|words| complaint.contains(words))
}

fn without_progress(stderr: &[u8]) -> Vec<u8> {
    let is_progress = |line: &str| {
        line.contains("% (") || line.contains(" objects: ") || line.starts_with("remote: Total ")
    };
    let text = String::from_utf8_lossy(stderr);
    let lines = text.split(['\r', '\n']).filter(|line| !is_progress(line));
    Vec::from_iter(lines).join("\n").into_bytes()
}

fn stalled(url: &str, seconds: u64) -> Error {
    let url = redact(url);
    let longer = seconds.saturating_mul(2);
    Error::unavailable(
        format!("cannot fetch from {url}: nothing came for {seconds} s"),
        format!("try again, or wait longer: CHARTPATCH_LIMITS=stall={longer}"),
    )
    .with_kind(ErrorKind::GitUnreachable)
}
