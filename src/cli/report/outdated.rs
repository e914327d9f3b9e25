//! The result of `outdated`: any findings, then one table of all charts, then the totals.

use super::escape;
use super::text::{self, Verbosity};
use crate::base::outcome::Outcome;
use crate::base::path;
use crate::base::wording::{count, list_some};
use crate::commands::upgrade::{Outdated, OutdatedChart, PatchFate};
use crate::model::series::carry::Fate;

const HEADINGS: [&str; 6] = ["PACKAGE", "CHART", "LOCKED", "ALLOWED", "NEWEST", "PATCHES"];

/// How many patches of one fate a row names.
const MOST_PATCHES: usize = 3;

pub(crate) fn render(outcomes: &[Outcome<Outdated>], verbosity: Verbosity) -> String {
    let mut out = String::new();
    let mut rows = Vec::new();
    for outcome in outcomes {
        if !outcome.findings.is_empty() {
            out += &text::findings(&outcome.findings);
            out += &text::status_line(outcome, None, String::new());
        }
        for note in &outcome.notes {
            let note = format!("{}: {}", outcome.path, note.as_str());
            out += &text::labelled("note", &note);
        }
        for chart in charts(outcome) {
            if chart.outdated || verbosity == Verbosity::Normal {
                rows.push(row(&outcome.path, chart));
            }
        }
    }
    if !rows.is_empty() {
        if !out.is_empty() {
            out.push('\n');
        }
        rows.insert(0, HEADINGS.map(str::to_owned).into());
        for line in text::table(&rows) {
            out += &format!("{}\n", text::without_workflow_command(&line));
        }
    }
    if verbosity == Verbosity::Normal {
        out += &format!("{}\n", totals(outcomes));
    }
    out
}

fn charts(outcome: &Outcome<Outdated>) -> &[OutdatedChart] {
    outcome
        .details
        .as_ref()
        .map_or(&[], |details| &details.charts)
}

fn row(package: &str, chart: &OutdatedChart) -> Vec<String> {
    let cells = [
        package,
        &chart.name,
        &chart.locked,
        chart.allowed.as_deref().unwrap_or("?"),
        chart.newest.as_deref().unwrap_or("?"),
        &forecast(chart),
    ];
    cells.map(escape::line).into()
}

/// "conflict: a.diff; absorbed: b.diff; 2 carried".
fn forecast(chart: &OutdatedChart) -> String {
    let Some(version) = &chart.forecast_for else {
        return "-".to_owned();
    };
    if chart.forecast_failure.is_some() {
        return format!("not tried: {version} failed");
    }
    let mut parts = Vec::new();
    if let Some(failure) = &chart.transform_failure {
        parts.push(format!("a transform would fail, on {failure}"));
    }
    for (fate, words) in [
        (Fate::Conflict, "conflict"),
        (Fate::Absorbed, "absorbed"),
        (Fate::PartlyAbsorbed, "partly absorbed"),
    ] {
        let names = names_with(&chart.patches, &[fate]);
        if !names.is_empty() {
            parts.push(format!("{words}: {}", list_some(names, MOST_PATCHES)));
        }
    }
    let carried = names_with(&chart.patches, &[Fate::Unchanged, Fate::Refreshed]).len();
    if carried > 0 {
        parts.push(format!("{carried} would merge"));
    }
    let waiting = names_with(&chart.patches, &[Fate::Waiting]).len();
    if waiting > 0 {
        parts.push(format!("{waiting} not tried"));
    }
    if parts.is_empty() {
        "none".to_owned()
    } else if chart.outdated {
        parts.join("; ")
    } else {
        format!("at {version}: {}", parts.join("; "))
    }
}

fn names_with<'a>(patches: &'a [PatchFate], fates: &[Fate]) -> Vec<&'a str> {
    patches
        .iter()
        .filter(|patch| fates.contains(&patch.fate))
        .map(|patch| path::name(&patch.path))
        .collect()
}

/// What the last line counts a package as.
#[derive(Clone, Copy, PartialEq)]
enum Tally {
    Outdated,
    NotLookedUp,
    /// There is a newer release, but `version` or `track` rules it out.
    HeldBack,
    NoVersionList,
    UpToDate,
}

fn tally(outcome: &Outcome<Outdated>) -> Tally {
    let charts = charts(outcome);
    if charts.iter().any(|chart| chart.outdated) {
        Tally::Outdated
    } else if !outcome.findings.is_empty() {
        Tally::NotLookedUp
    } else if charts.iter().any(|chart| chart.forecast_for.is_some()) {
        Tally::HeldBack
    } else if charts.iter().any(|chart| chart.newest.is_none()) {
        Tally::NoVersionList
    } else {
        Tally::UpToDate
    }
}

/// "12 of 60 packages are outdated; 1 could not be looked up".
fn totals(outcomes: &[Outcome<Outdated>]) -> String {
    let tallies: Vec<Tally> = outcomes.iter().map(tally).collect();
    let outdated = how_many(&tallies, Tally::Outdated);
    let is_singular = outdated == 1 || outcomes.len() == 1;
    let verb = if is_singular { "is" } else { "are" };
    let packages = count(outcomes.len(), "package");
    let mut line = format!("{outdated} of {packages} {verb} outdated");
    for (kind, words) in [
        (Tally::HeldBack, "held back by a range or `track`"),
        (Tally::NoVersionList, "with a source that lists no versions"),
        (Tally::NotLookedUp, "could not be looked up"),
    ] {
        let number = how_many(&tallies, kind);
        if number > 0 {
            line += &format!("; {number} {words}");
        }
    }
    line
}

fn how_many(tallies: &[Tally], kind: Tally) -> usize {
    tallies.iter().filter(|&&tally| tally == kind).count()
}
