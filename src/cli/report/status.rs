//! The result of `status`: each package that needs attention, then how many there are.

use super::escape;
use super::summary::moves;
use super::text::{self, Verbosity};
use crate::base::finding::Finding;
use crate::base::outcome::Outcome;
use crate::base::wording::{count, list_some};
use crate::commands::status::{PackageState, PackageStatus};
use crate::commands::upgrade::{ConflictedFile, StoppedUpgrade};

/// How many findings of a package are named.
const MOST_FINDINGS: usize = 3;

/// How many lines in conflict are named for one file.
const MOST_LINES: usize = 10;

pub(crate) fn render(outcomes: &[Outcome<PackageStatus>], verbosity: Verbosity) -> String {
    let mut out = String::new();
    let mut in_need = 0;
    for outcome in outcomes {
        if let Some(status) = &outcome.details
            && status.state != PackageState::Clean
        {
            in_need += 1;
            out += &package(outcome, status);
            out.push('\n');
        }
    }
    if in_need > 0 || verbosity == Verbosity::Normal {
        let packages = count(outcomes.len(), "package");
        out += &match in_need {
            0 => format!("{packages}: nothing needs attention\n"),
            1 => format!("1 of {packages} needs attention\n"),
            _ => format!("{in_need} of {packages} need attention\n"),
        };
    }
    out
}

fn package(outcome: &Outcome<PackageStatus>, status: &PackageStatus) -> String {
    let mut out = format!(
        "{}: {}\n",
        text::paint(text::BOLD, &escape::line(&outcome.path)),
        text::paint(text::YELLOW.bold(), state_words(status.state)),
    );
    let lines = match &status.upgrade {
        Some(upgrade) => upgrade_lines(upgrade),
        None => finding_lines(&outcome.findings),
    };
    for line in lines {
        out += &format!("  {line}\n");
    }
    if let Some(next) = &status.next {
        out += &text::labelled("next", next.as_str());
    }
    out
}

fn state_words(state: PackageState) -> &'static str {
    match state {
        PackageState::Interrupted => "interrupted write",
        PackageState::UpgradeStopped => "upgrade stopped",
        PackageState::Conflicted => "merge conflicts",
        PackageState::Invalid => "invalid input",
        PackageState::PendingVersion => "pending version",
        PackageState::TransformFailed => "a transform or stamp fails",
        PackageState::PatchFailed => "a patch does not apply",
        PackageState::UpstreamChanged => "upstream changed",
        PackageState::HandEdits => "hand edits",
        PackageState::OutOfDate => "out of date",
        PackageState::Failed => "check fails",
        PackageState::Unverified => "unverified offline",
        PackageState::NotChecked => "not checked",
        PackageState::Warnings => "warnings",
        PackageState::Clean => "clean",
    }
}

fn finding_lines(findings: &[Finding]) -> Vec<String> {
    let shown = findings.iter().take(MOST_FINDINGS);
    let mut lines: Vec<String> = shown.map(text::heading).collect();
    if findings.len() > MOST_FINDINGS {
        let more = count(findings.len() - MOST_FINDINGS, "more finding");
        lines.push(format!("… and {more}"));
    }
    lines
}

fn upgrade_lines(upgrade: &StoppedUpgrade) -> Vec<String> {
    let mut headline = format!("upgrading {}", moves(&upgrade.charts));
    if let Some(patch) = &upgrade.patch {
        headline += &format!(", at {patch}");
    }
    let mut lines = vec![escape::line(&headline)];
    for file in &upgrade.conflicts {
        lines.push(escape::line(&conflict_line(file)));
        if let Some(diff) = &file.upstream_diff {
            lines.push("  upstream changed:".to_owned());
            for line in diff.split_terminator('\n') {
                lines.push(format!("  | {}", text::diff_line(line)));
            }
        }
    }
    lines
}

fn conflict_line(file: &ConflictedFile) -> String {
    let word = if file.resolved {
        "resolved"
    } else {
        "unresolved"
    };
    let mut place = file.path.clone();
    if !file.lines.is_empty() {
        place += &format!(":{}", list_some(&file.lines, MOST_LINES));
    }
    let reasons = Vec::from_iter(file.reasons.iter().map(String::as_str)).join("; ");
    format!("{word}: {place}: {reasons}")
}
