//! Reports for people. The colours are ANSI codes, which are stripped where they are not wanted.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::escape;
use crate::base::finding::{Finding, Severity, Status};
use crate::base::outcome::Outcome;
use crate::base::wording::count;
use crate::engine::written::Written;

/// How many findings of a package show their difference.
const MOST_DIFFS: usize = 5;

const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
pub(super) const BOLD: Style = Style::new().bold();

/// What a command says of a package besides its findings. None of it is escaped yet.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) headline: String,
    /// Lines that start with `+`, `-` or `@` are coloured as in a diff.
    pub(crate) lines: Vec<String>,
}

pub(crate) trait Summarise: Sized {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary;

    /// What the command wrote, if it is one that writes.
    fn written(&self) -> Option<&Written>;

    /// The word to use in place of "ok", where the command succeeded and yet all is not well.
    fn caveat(&self) -> Option<&'static str> {
        None
    }
}

/// How much a report for people says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verbosity {
    Normal,
    /// `-q`: only what needs attention.
    Quiet,
}

pub(crate) fn render<D: Summarise>(outcomes: &[Outcome<D>], verbosity: Verbosity) -> String {
    let mut out = String::new();
    for outcome in outcomes {
        if verbosity == Verbosity::Normal || needs_attention(outcome) {
            out += &package(outcome);
        }
    }
    if outcomes.len() != 1 && verbosity == Verbosity::Normal {
        let words = outcomes
            .iter()
            .map(|outcome| caveat(outcome).unwrap_or(status_word(outcome.status)));
        out += &format!("{}\n", totals_of(words.collect()));
    }
    out
}

/// Saved copies count, as nothing else says where they are. So does the plan of a dry run, which is
/// what was asked for.
fn needs_attention<D: Summarise>(outcome: &Outcome<D>) -> bool {
    if outcome.status != Status::Ok || !outcome.findings.is_empty() || !outcome.notes.is_empty() {
        return true;
    }
    let Some(written) = outcome.details.as_ref().and_then(D::written) else {
        return false;
    };
    written.saved.is_some() || (written.dry_run && !written.changes.is_empty())
}

fn caveat<D: Summarise>(outcome: &Outcome<D>) -> Option<&'static str> {
    if outcome.status != Status::Ok {
        return None;
    }
    outcome.details.as_ref()?.caveat()
}

fn package<D: Summarise>(outcome: &Outcome<D>) -> String {
    let summary = match &outcome.details {
        Some(details) => details.summarise(outcome),
        None => Summary::default(),
    };
    let mut out = findings(&outcome.findings);
    out += &status_line(outcome, caveat(outcome), summary.headline);
    for line in &summary.lines {
        out += &format!("  {}\n", diff_line(&without_workflow_command(line)));
    }
    for note in &outcome.notes {
        out += &labelled("note", note.as_str());
    }
    out
}

pub(super) fn status_line<D>(
    outcome: &Outcome<D>,
    caveat: Option<&str>,
    headline: String,
) -> String {
    let mut parts = vec![headline, tally(&outcome.findings)];
    parts.retain(|part| !part.is_empty());
    let word = match (caveat, outcome.status) {
        (Some(word), _) => paint(YELLOW.bold(), word),
        (None, Status::Ok) => paint(GREEN.bold(), status_word(Status::Ok)),
        (None, status) => paint(RED.bold(), status_word(status)),
    };
    let summary = parts.join("; ");
    match outcome.path.as_str() {
        "." => format!("{word}: {}\n", escape::line(&summary)),
        path => format!(
            "{word} {}: {}\n",
            escape::line(path),
            escape::line(&summary)
        ),
    }
}

/// A CI runner would obey a line that starts with `::`, however far it is indented.
pub(super) fn without_workflow_command(line: &str) -> String {
    if line.trim_start().starts_with("::") {
        line.replacen("::", ":\u{200b}:", 1)
    } else {
        line.to_owned()
    }
}

/// Findings as text. A hint that the next finding has too is given once, after the last of them.
pub(crate) fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut findings = findings.into_iter().peekable();
    let mut out = String::new();
    let mut diffs_shown = 0;
    while let Some(finding) = findings.next() {
        out += &format!("{}\n", heading(finding));
        if let (Some(text), Some(number)) = (&finding.snippet, finding.line) {
            out += &snippet(text, number);
        }
        if let Some(diff) = finding.diff()
            && diffs_shown < MOST_DIFFS
        {
            diffs_shown += 1;
            for line in diff.split_terminator('\n') {
                out += &format!("  | {}\n", diff_line(line));
            }
        }
        if let Some(cause) = finding.cause() {
            out += &labelled("cause", cause);
        }
        if let Some(hint) = finding.hint()
            && findings.peek().and_then(|next| next.hint()) != Some(hint)
        {
            out += &labelled("hint", hint);
        }
    }
    out
}

/// `error[code]: path:line: message`.
pub(super) fn heading(finding: &Finding) -> String {
    let (colour, word) = match finding.severity {
        Severity::Error => (RED, "error"),
        Severity::Warning => (YELLOW, "warning"),
    };
    let mut parts = vec![paint(
        colour.bold(),
        &format!("{word}[{}]", finding.code.name()),
    )];
    if let Some(place) = place(finding) {
        parts.push(paint(BOLD, &escape::line(&place)));
    }
    parts.push(escape::line(&finding.message));
    parts.join(": ")
}

/// The offending line under its number, underlined.
fn snippet(text: &str, number: usize) -> String {
    let text = escape::line(text);
    let start = text.len() - text.trim_start().len();
    let end = text.trim_end().len().max(start);
    let line = Snippet::source(&text)
        .line_start(number)
        .annotation(AnnotationKind::Primary.span(start..end));
    let report = [Group::with_level(Level::ERROR).element(line)];
    Renderer::styled().render(&report) + "\n"
}

pub(super) fn labelled(label: &str, text: &str) -> String {
    format!("  {}: {}\n", paint(CYAN, label), escape::line(text))
}

pub(super) fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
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
    let path = finding.path()?;
    match finding.line {
        Some(line) => Some(format!("{path}:{line}")),
        None => Some(path.to_owned()),
    }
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
    let mut parts = Vec::new();
    for (severity, noun) in [(Severity::Error, "error"), (Severity::Warning, "warning")] {
        let number = findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count();
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    parts.join(", ")
}

/// "21 packages: 19 ok, 2 failed".
pub(super) fn totals<D>(outcomes: &[Outcome<D>]) -> String {
    let words = outcomes.iter().map(|outcome| status_word(outcome.status));
    totals_of(words.collect())
}

/// The same, from the word for each package. Caveats come last.
fn totals_of(mut words: Vec<&str>) -> String {
    let packages = count(words.len(), "package");
    let usual = [Status::Ok, Status::Failed, Status::Error].map(status_word);
    words.sort_by_key(|&word| {
        let place = usual.iter().position(|&other| other == word);
        (place.unwrap_or(usual.len()), word)
    });
    let parts: Vec<String> = words
        .chunk_by(|a, b| a == b)
        .map(|same| format!("{} {}", same.len(), same[0]))
        .collect();
    if parts.is_empty() {
        packages
    } else {
        format!("{packages}: {}", parts.join(", "))
    }
}

/// Rows with their columns lined up.
pub(crate) fn table(rows: &[Vec<String>]) -> Vec<String> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        // Nothing follows a row's last cell, so it widens no column.
        let padded_cells = &row[..row.len().saturating_sub(1)];
        for (width, cell) in widths.iter_mut().zip(padded_cells) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let cells: Vec<String> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines
}
