//! The result of `import`: what needs a look in each package, then one table.

use super::escape;
use super::summary::local;
use super::text::{self, Verbosity};
use crate::base::finding::Severity;
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count, list_some};
use crate::commands::import::{ImportResult, Imported, UnclaimedChart, Untranslated};
use crate::engine::findings::DRIFT_CODES;

/// How much of an error's message fits in the table.
const MESSAGE_WIDTH: usize = 120;
/// How much of an untranslated command is shown.
const COMMAND_WIDTH: usize = 200;
/// How many drifted files a row names.
const LISTED_FILES: usize = 8;

const TALLY_ORDER: [ImportResult; 5] = [
    ImportResult::Clean,
    ImportResult::Captured,
    ImportResult::Drifted,
    ImportResult::NotImported,
    ImportResult::Skipped,
];

pub(crate) fn render(outcomes: &[Outcome<Imported>], verbosity: Verbosity) -> String {
    // The table of a dry run is what was asked for.
    let mut all = outcomes.iter().flat_map(|outcome| &outcome.details);
    let is_quiet = verbosity == Verbosity::Quiet && !all.any(|imported| imported.written.dry_run);
    let mut out = String::new();
    for outcome in outcomes {
        // The table names the drifted files.
        let others = outcome
            .findings
            .iter()
            .filter(|finding| !DRIFT_CODES.contains(&finding.code));
        out.push_str(&text::findings(others));
    }
    let mut rows = Vec::new();
    for outcome in outcomes {
        if let Some(imported) = &outcome.details {
            push_remarks(&mut out, outcome, imported);
            if !is_quiet || needs_attention(imported.result) {
                rows.push(row(outcome, imported));
            }
        }
    }
    if !out.is_empty() && !is_quiet {
        out.push('\n');
    }
    for line in text::table(&rows) {
        push_line(&mut out, &line);
    }
    if !is_quiet {
        push_summary(&mut out, outcomes);
    }
    push_unclaimed(&mut out, outcomes);
    if out.is_empty() {
        return out;
    }
    out.trim_end().to_owned() + "\n"
}

fn needs_attention(result: ImportResult) -> bool {
    matches!(result, ImportResult::Drifted | ImportResult::NotImported)
}

/// Adds one line. Any line end in it is escaped, so that a recipe's text cannot pass for ours.
fn push_line(out: &mut String, line: &str) {
    out.push_str(&escape::line(line));
    out.push('\n');
}

/// Adds what needs a look in one package.
fn push_remarks(out: &mut String, outcome: &Outcome<Imported>, imported: &Imported) {
    for step in &imported.untranslated {
        let Untranslated { path, line, text } = step;
        push_line(
            out,
            &format!(
                "not translated: {path}:{line}: {}",
                clip(text, COMMAND_WIDTH)
            ),
        );
        if let Some(frozen) = imported.frozen.iter().find(|frozen| frozen.step == *step) {
            let files = list_some(
                frozen.files.iter().map(|path| local(outcome, path)),
                LISTED_FILES,
            );
            push_line(
                out,
                &format!(
                    "  frozen: its result is in a patch, and an upgrade will not repeat it: {files}"
                ),
            );
        }
    }
    if let Some(makefile) = &imported.rewritten {
        if imported.written.dry_run {
            push_line(out, &format!("would be rewritten: {makefile}"));
        } else {
            push_line(out, &format!("rewritten: {makefile}"));
        }
    }
    for path in &imported.ignored {
        push_line(out, &format!("put under `ignore`: {path}"));
    }
    for note in &outcome.notes {
        push_line(out, &format!("note: {}: {note}", outcome.path));
    }
}

fn row(outcome: &Outcome<Imported>, imported: &Imported) -> Vec<String> {
    let detail = match imported.result {
        ImportResult::Skipped => "it has a manifest already".to_owned(),
        ImportResult::NotImported => match outcome.findings.first() {
            Some(finding) => clip(&finding.message, MESSAGE_WIDTH),
            None => "it has no recipe".to_owned(),
        },
        ImportResult::Clean => releases(imported),
        ImportResult::Drifted | ImportResult::Captured => {
            let files = imported.drifted.iter().map(|path| local(outcome, path));
            format!("{}: {}", releases(imported), list_some(files, LISTED_FILES))
        }
    };
    vec![
        word(imported.result).to_owned(),
        outcome.path.clone(),
        detail,
    ]
}

fn releases(imported: &Imported) -> String {
    let mut releases: Vec<String> = imported
        .charts
        .iter()
        .map(|chart| format!("{} {}", chart.name, chart.version))
        .collect();
    releases.dedup();
    releases.join(", ")
}

fn word(result: ImportResult) -> &'static str {
    match result {
        ImportResult::Clean => "clean",
        ImportResult::Drifted => "drifted",
        ImportResult::Captured => "captured",
        ImportResult::Skipped => "skipped",
        ImportResult::NotImported => "not imported",
    }
}

/// Adds the totals, and what to do next.
fn push_summary(out: &mut String, outcomes: &[Outcome<Imported>]) {
    if outcomes.is_empty() {
        push_line(out, "nothing is left to import");
        return;
    }
    let all: Vec<&Imported> = outcomes
        .iter()
        .filter_map(|outcome| outcome.details.as_ref())
        .collect();
    let is_dry_run = all.iter().any(|imported| imported.written.dry_run);

    let mut totals = format!("{}: {}", count(outcomes.len(), "package"), tally(&all));
    let findings = outcomes.iter().flat_map(|outcome| &outcome.findings);
    let to_act_on =
        findings.filter(|it| it.severity() == Severity::Error && !DRIFT_CODES.contains(&it.code));
    if all.iter().all(|it| !needs_attention(it.result)) && to_act_on.count() > 0 {
        totals.push_str("; see the errors above");
    }
    if is_dry_run {
        totals.push_str("; nothing was written");
    }
    out.push('\n');
    push_line(out, &totals);

    if all
        .iter()
        .any(|imported| imported.result == ImportResult::Drifted)
    {
        let advice = if is_dry_run {
            "With `--capture`, what differs is recorded."
        } else {
            "See what differs with `chartpatch diff`, and keep it with \
             `chartpatch -C PACKAGE patch new NAME`."
        };
        push_line(out, advice);
    }
    if let Some(target) = all.iter().find_map(|imported| imported.target.as_ref()) {
        out.push_str(
            "\nRun `chartpatch import --rewrite`, or replace the Makefile's target with this one.\n\
             Keep any untranslated lines that change other files.\n\
             Where the recipe took the latest release, write `upgrade` in place of `update`.\n\n",
        );
        out.push_str(&escape::lines(target));
    }
}

/// Adds the commands that adopt the charts which no recipe accounts for.
fn push_unclaimed(out: &mut String, outcomes: &[Outcome<Imported>]) {
    let all = outcomes.iter().flat_map(|outcome| &outcome.details);
    let charts: Vec<&UnclaimedChart> = all.flat_map(|imported| &imported.found).collect();
    if charts.is_empty() {
        return;
    }
    out.push_str(
        "\nNo recipe was found for these charts. Adopt the vendored ones, and replace URL with \
         the repository that each came from:\n\n",
    );
    for chart in charts {
        push_line(out, &format!("  {}", chart.command));
    }
}

/// How many packages had each result, such as "2 clean, 1 drifted".
fn tally(all: &[&Imported]) -> String {
    let mut parts = Vec::new();
    for result in TALLY_ORDER {
        let packages = all
            .iter()
            .filter(|imported| imported.result == result)
            .count();
        if packages > 0 {
            parts.push(format!("{packages} {}", word(result)));
        }
    }
    parts.join(", ")
}
