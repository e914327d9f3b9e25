//! What each command says of a package in text.

use super::text::{Summarise, Summary, table};
use crate::base::finding::Status;
use crate::base::outcome::{Outcome, Verified};
use crate::base::path;
use crate::base::wording::count;
use crate::commands::check::Checked;
use crate::commands::list::{Listed, ListedChart, ListedPatch};
use crate::commands::patch::Edited;
use crate::commands::update::{ChartVersion, Updated};
use crate::commands::upgrade::{Outdated, PatchFate, Upgraded};
use crate::engine::{FileChange, Written};
use crate::model::series::carry::Fate;

/// How many changed files are named, unless it is a dry run.
const NAMED: usize = 12;

/// A report's path, from the package.
pub(super) fn local<'a, D>(outcome: &Outcome<D>, path: &'a str) -> &'a str {
    path::below(path, &outcome.path).unwrap_or(path)
}

impl Written {
    pub(super) fn headline(&self) -> String {
        let of = |change: &str| {
            Some(
                self.changes
                    .iter()
                    .filter(|file| file.change == change)
                    .count(),
            )
            .filter(|number| *number > 0)
            .map(|number| format!("{number} {change}"))
        };
        let kinds = ["added", "modified", "removed"]
            .into_iter()
            .filter_map(of)
            .collect::<Vec<_>>()
            .join(", ");
        match self.changes.len() {
            0 => "nothing to change".into(),
            number => format!(
                "{} {} ({kinds})",
                if self.dry_run {
                    "would change"
                } else {
                    "changed"
                },
                count(number, "file")
            ),
        }
    }

    pub(super) fn lines<D>(&self, outcome: &Outcome<D>) -> Vec<String> {
        let line = |file: &FileChange| format!("{:8} {}", file.change, local(outcome, &file.path));
        self.changes
            .iter()
            .filter(|_| self.dry_run || self.changes.len() <= NAMED)
            .map(line)
            .collect()
    }
}

impl Summarise for Checked {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let patches = if self.patch_count > 0 {
            format!(" plus {}", count(self.patch_count, "patch"))
        } else {
            String::new()
        };
        let against = if outcome.verified == Some(Verified::Lock) {
            "the lock's upstream"
        } else {
            "upstream"
        };
        let verb = if self.file_count == 1 {
            "matches"
        } else {
            "match"
        };
        let headline = format!(
            "{} {verb} {against}{patches}",
            count(self.file_count, "file")
        );
        Summary {
            headline: if outcome.status == Status::Ok {
                headline
            } else {
                String::new()
            },
            lines: Vec::new(),
        }
    }
}

impl Summarise for Updated {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let version = |chart: &ChartVersion| {
            format!(
                "{} {}{}",
                chart.name,
                chart
                    .previous
                    .as_ref()
                    .map(|previous| format!("{previous} -> "))
                    .unwrap_or_default(),
                chart.version
            )
        };
        let mut charts: Vec<_> = self.charts.iter().map(version).collect();
        charts.dedup();
        let charts = if charts.is_empty() {
            "no charts".into()
        } else {
            charts.join(", ")
        };
        Summary {
            headline: format!("{charts}; {}", self.written.headline()),
            lines: self.written.lines(outcome),
        }
    }
}

impl Summarise for Edited {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let recorded = self
            .recorded
            .iter()
            .map(|path| format!("recorded {}", local(outcome, path)));
        Summary {
            headline: self.written.headline(),
            lines: recorded.chain(self.written.lines(outcome)).collect(),
        }
    }
}

impl Summarise for Listed {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let chart = |chart: &ListedChart| {
            let version = chart
                .version
                .clone()
                .or(chart
                    .commit
                    .as_ref()
                    .map(|commit| commit.chars().take(12).collect()))
                .unwrap_or_else(|| "-".into());
            let version = if chart.locked {
                version
            } else {
                format!(
                    "{version} (not locked: {})",
                    chart.requested.as_deref().unwrap_or("any")
                )
            };
            vec![
                chart.name.clone(),
                version,
                chart.source.clone(),
                local(outcome, &chart.dest).to_owned(),
            ]
        };
        let patch = |patch: &ListedPatch| {
            let files = patch
                .files
                .as_ref()
                .map_or("? files".into(), |files| count(files.len(), "file"));
            let fuzz = patch
                .fuzz
                .map_or("fuzz ?".into(), |fuzz| format!("fuzz {fuzz}"));
            let link = [&patch.forwarded, &patch.bug]
                .into_iter()
                .flatten()
                .find(|value| value.contains("://"))
                .map(|link| format!(" {link}"));
            let upstream = format!("upstream: {}{}", patch.upstream, link.unwrap_or_default());
            let subject = patch
                .subject
                .as_deref()
                .map(|subject| crate::base::wording::clip(subject, 72))
                .unwrap_or_default();
            vec![
                format!("{}.", patch.order),
                local(outcome, &patch.path).to_owned(),
                files,
                format!("+{} -{}", patch.added, patch.removed),
                fuzz,
                upstream,
                subject,
            ]
        };
        Summary {
            headline: format!(
                "{}, {}",
                count(self.charts.len(), "chart"),
                count(self.patches.len(), "patch")
            ),
            lines: [
                table(&self.charts.iter().map(chart).collect::<Vec<_>>()),
                table(&self.patches.iter().map(patch).collect::<Vec<_>>()),
            ]
            .concat(),
        }
    }
}

fn fate_rows<D>(outcome: &Outcome<D>, patches: &[PatchFate], is_forecast: bool) -> Vec<String> {
    let row = |patch: &PatchFate| {
        let (word, remark) = match patch.fate {
            Fate::Unchanged => ("unchanged", String::new()),
            Fate::Refreshed => ("refreshed", String::new()),
            Fate::PartlyAbsorbed => ("partly absorbed", "(upstream has some of it)".into()),
            Fate::Absorbed => (
                "absorbed",
                format!(
                    "(upstream has all of it, so it {} deleted)",
                    if is_forecast { "would be" } else { "is" }
                ),
            ),
            Fate::Conflict => (
                "conflict",
                format!(
                    "(in {})",
                    crate::base::wording::list_some(
                        patch.conflicts.iter().map(|path| local(outcome, path)),
                        3
                    )
                ),
            ),
            Fate::Waiting => ("waiting", String::new()),
        };
        vec![
            word.to_owned(),
            format!("{} {remark}", local(outcome, &patch.path)),
        ]
    };
    table(&patches.iter().map(row).collect::<Vec<_>>())
}

impl Summarise for Upgraded {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let mut moves: Vec<_> = self
            .charts
            .iter()
            .map(|step| format!("{} {} -> {}", step.name, step.from, step.to))
            .collect();
        moves.dedup();
        let stopped = self
            .patches
            .iter()
            .any(|patch| patch.fate == Fate::Conflict);
        let headline = match (moves.is_empty(), stopped) {
            (true, _) if self.aborted => format!("upgrade aborted; {}", self.written.headline()),
            (true, _) => "nothing to upgrade".into(),
            (_, true) => format!(
                "{} {} at a conflict",
                moves.join(", "),
                if self.written.dry_run {
                    "would stop"
                } else {
                    "stopped"
                }
            ),
            _ => format!("{}; {}", moves.join(", "), self.written.headline()),
        };
        Summary {
            headline,
            lines: fate_rows(outcome, &self.patches, self.written.dry_run || stopped),
        }
    }
}

impl Summarise for Outdated {
    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let mut lines = Vec::new();
        for chart in &self.charts {
            lines.push(match chart.allowed.as_ref().zip(chart.newest.as_ref()) {
                Some((allowed, newest)) => {
                    format!(
                        "{}: locked {}, allowed {allowed}, newest {newest}",
                        chart.name, chart.locked
                    )
                }
                None => {
                    format!(
                        "{}: locked {}; its source cannot name its versions",
                        chart.name, chart.locked
                    )
                }
            });
            let at = chart.forecast_for.as_deref().unwrap_or_default();
            lines.extend(
                fate_rows(outcome, &chart.patches, true)
                    .into_iter()
                    .map(|row| format!("  at {at}: {row}")),
            );
        }
        let outdated = self.charts.iter().filter(|chart| chart.outdated).count();
        Summary {
            headline: if outdated > 0 {
                format!("{} to upgrade", count(outdated, "chart"))
            } else {
                "nothing to upgrade".into()
            },
            lines,
        }
    }
}
