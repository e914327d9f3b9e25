//! Reports for people. The colours are ANSI codes, which the edge strips where they are not wanted.

use anstyle::{AnsiColor, Style};

use super::escape;
use crate::base::finding::{Finding, Severity, Status};
use crate::base::outcome::Outcome;
use crate::base::wording::count;

/// How many findings of a package show their difference.
const DIFFS: usize = 5;

const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// What a command says of a package besides its findings. None of it is escaped yet.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) headline: String,
    /// Lines that start with `+`, `-` or `@` are coloured as in a diff.
    pub(crate) lines: Vec<String>,
}

pub(crate) trait Summarise: Sized {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary;
}

/// A line of a diff, coloured and safe for a terminal.
pub(crate) fn diff_line(line: &str) -> String {
    let style = match line.as_bytes().first() {
        Some(b'+') => GREEN,
        Some(b'-') => RED,
        Some(b'@') => CYAN,
        _ => Style::new(),
    };
    paint(style, &escape::line(line))
}

/// `path:line`, or as much of that as is known.
pub(super) fn place(finding: &Finding) -> Option<String> {
    let line = finding
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    finding.path.as_ref().map(|path| format!("{path}{line}"))
}

/// Findings as text. A hint that the next finding has too is given once, after the last of them.
pub(crate) fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let (mut findings, mut out, mut diffs) = (findings.into_iter().peekable(), String::new(), 0);
    while let Some(finding) = findings.next() {
        let (style, word) = if finding.code.severity() == Severity::Error {
            (RED, "error")
        } else {
            (YELLOW, "warning")
        };
        let place = place(finding)
            .map(|place| format!("{}: ", paint(Style::new().bold(), &escape::line(&place))))
            .unwrap_or_default();
        out += &format!(
            "{}: {place}{}\n",
            paint(style.bold(), &format!("{word}[{}]", finding.code.name())),
            escape::line(&finding.message)
        );
        diffs += usize::from(finding.diff.is_some());
        for line in finding
            .diff
            .iter()
            .filter(|_| diffs <= DIFFS)
            .flat_map(|diff| diff.split_terminator('\n'))
        {
            out += &format!("  | {}\n", diff_line(line));
        }
        let hint = finding.hint().filter(|_| {
            findings
                .peek()
                .is_none_or(|next| next.hint() != finding.hint())
        });
        for (label, text) in [("cause", finding.cause()), ("hint", hint)] {
            out.extend(
                text.map(|text| format!("  {}: {}\n", paint(CYAN, label), escape::line(text))),
            );
        }
    }
    out
}

pub(super) fn status_word(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Failed => "failed",
        Status::Error => "error",
    }
}

/// "2 errors, 1 warning".
pub(super) fn tally(findings: &[Finding]) -> String {
    let of = |severity: Severity, noun: &str| {
        Some(
            findings
                .iter()
                .filter(|finding| finding.code.severity() == severity)
                .count(),
        )
        .filter(|number| *number > 0)
        .map(|number| count(number, noun))
    };
    [
        of(Severity::Error, "error"),
        of(Severity::Warning, "warning"),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(", ")
}

/// "21 packages: 19 ok, 2 failed".
pub(super) fn totals<D>(outcomes: &[Outcome<D>]) -> String {
    let of = |status: Status| {
        Some(
            outcomes
                .iter()
                .filter(|outcome| outcome.status == status)
                .count(),
        )
        .filter(|number| *number > 0)
        .map(|number| format!("{number} {}", status_word(status)))
    };
    let parts: Vec<_> = [Status::Ok, Status::Failed, Status::Error]
        .into_iter()
        .filter_map(of)
        .collect();
    format!(
        "{}{}{}",
        count(outcomes.len(), "package"),
        if parts.is_empty() { "" } else { ": " },
        parts.join(", ")
    )
}

pub(crate) fn render<D: Summarise>(outcomes: &[Outcome<D>]) -> String {
    let mut out = String::new();
    for outcome in outcomes {
        let summary = outcome
            .details
            .as_ref()
            .map(|details| details.summarise(outcome))
            .unwrap_or_default();
        let said: Vec<_> = [summary.headline, tally(&outcome.findings)]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        let style = if outcome.status == Status::Ok {
            GREEN
        } else {
            RED
        };
        out += &findings(&outcome.findings);
        out += &format!(
            "{} {}: {}\n",
            paint(style.bold(), status_word(outcome.status)),
            escape::line(&outcome.path),
            escape::line(&said.join("; "))
        );
        // A runner would obey a line that starts with `::`, however far it is indented.
        out.extend(summary.lines.iter().map(|line| {
            format!(
                "  {}\n",
                diff_line(&line.replacen(
                    "::",
                    ":\u{200b}:",
                    usize::from(line.trim_start().starts_with("::"))
                ))
            )
        }));
        out.extend(outcome.notes.iter().map(|note| {
            format!(
                "  {}: {}\n",
                paint(CYAN, "note"),
                escape::line(note.as_str())
            )
        }));
    }
    if outcomes.len() != 1 {
        out += &format!("{}\n", totals(outcomes));
    }
    out
}

/// Rows with their columns lined up.
pub(crate) fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter()
            .filter(|row| row.len() > column + 1)
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:width$}"))
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
        })
        .collect()
}
