//! What each command says of a package in text.

use super::text::{Summarise, Summary, table};
use crate::base::finding::Status;
use crate::base::outcome::{Outcome, Verified};
use crate::base::path;
use crate::base::wording::{clip, count, list_some};
use crate::commands::cache::{Keep, Pruned};
use crate::commands::check::Checked;
use crate::commands::hook::Hook;
use crate::commands::list::{Listed, ListedChart, ListedPatch, ListedSubchart};
use crate::commands::patch::Edited;
use crate::commands::remove::RemovedChart;
use crate::commands::update::Updated;
use crate::commands::upgrade::{Move, PatchFate, Upgraded};
use crate::engine::written::{ChangeKind, ChartVersion, Written};
use crate::model::series::carry::Fate;

/// How many changed files are named, unless it is a dry run.
const MOST_NAMED: usize = 12;
const SHORT_COMMIT: usize = 12;
const LONGEST_SUBJECT: usize = 72;

/// A report's path, from the package.
pub(super) fn local<'a, D>(outcome: &Outcome<D>, path: &'a str) -> &'a str {
    path::below(path, &outcome.path).unwrap_or(path)
}

fn change_word(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Added => "added",
        ChangeKind::Modified => "modified",
        ChangeKind::Removed => "removed",
    }
}

/// "changed 3 files (2 modified, 1 removed)".
fn changes_headline(written: &Written) -> String {
    if written.changes.is_empty() {
        return "nothing to change".into();
    }
    let mut kinds = Vec::new();
    for kind in [ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed] {
        let number = written
            .changes
            .iter()
            .filter(|file| file.change == kind)
            .count();
        if number > 0 {
            kinds.push(format!("{number} {}", change_word(kind)));
        }
    }
    let verb = if written.dry_run {
        "would change"
    } else {
        "changed"
    };
    format!(
        "{verb} {} ({})",
        count(written.changes.len(), "file"),
        kinds.join(", ")
    )
}

fn change_lines<D>(outcome: &Outcome<D>, written: &Written) -> Vec<String> {
    let mut lines = Vec::new();
    if written.changes.len() <= MOST_NAMED || written.dry_run {
        for file in &written.changes {
            lines.push(format!(
                "{:8} {}",
                change_word(file.change),
                local(outcome, &file.path)
            ));
        }
    }
    lines.extend(saved_line(written));
    lines
}

fn saved_line(written: &Written) -> Option<String> {
    let saved = written.saved.as_ref()?;
    let files = list_some(&saved.files, MOST_NAMED);
    Some(format!("saved a copy of {files} in {}", saved.folder))
}

impl Summarise for Checked {
    fn written(&self) -> Option<&Written> {
        None
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        if outcome.status != Status::Ok {
            return Summary::default();
        }
        let verb = if self.file_count == 1 {
            "matches"
        } else {
            "match"
        };
        let upstream = if outcome.verified == Some(Verified::Lock) {
            "the lock's upstream"
        } else {
            "upstream"
        };
        let mut headline = format!("{} {verb} {upstream}", count(self.file_count, "file"));
        if self.patch_count > 0 {
            headline += &format!(" plus {}", count(self.patch_count, "patch"));
        }
        Summary {
            headline,
            lines: Vec::new(),
        }
    }
}

impl Summarise for Updated {
    fn written(&self) -> Option<&Written> {
        Some(&self.written)
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let mut charts: Vec<String> = self.charts.iter().map(chart_version).collect();
        charts.dedup();
        let charts = if charts.is_empty() {
            "no charts".into()
        } else {
            charts.join(", ")
        };
        Summary {
            headline: format!("{charts}; {}", changes_headline(&self.written)),
            lines: change_lines(outcome, &self.written),
        }
    }
}

fn chart_version(chart: &ChartVersion) -> String {
    match &chart.previous {
        Some(previous) => format!("{} {previous} -> {}", chart.name, chart.version),
        None => format!("{} {}", chart.name, chart.version),
    }
}

impl Summarise for RemovedChart {
    fn written(&self) -> Option<&Written> {
        Some(&self.written)
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let mut charts: Vec<String> = self.charts.iter().map(chart_version).collect();
        charts.dedup();
        let verb = if self.written.dry_run {
            "would remove"
        } else {
            "removed"
        };
        let changes = changes_headline(&self.written);
        Summary {
            headline: format!("{verb} {}; {changes}", charts.join(", ")),
            lines: change_lines(outcome, &self.written),
        }
    }
}

impl Summarise for Edited {
    fn written(&self) -> Option<&Written> {
        Some(&self.written)
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let mut lines: Vec<String> = self
            .recorded
            .iter()
            .map(|path| format!("recorded {}", local(outcome, path)))
            .collect();
        lines.extend(change_lines(outcome, &self.written));
        Summary {
            headline: changes_headline(&self.written),
            lines,
        }
    }
}

impl Summarise for Listed {
    fn written(&self) -> Option<&Written> {
        None
    }

    fn caveat(&self) -> Option<&'static str> {
        self.upgrade_stopped.then_some("stopped")
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let charts: Vec<_> = self
            .charts
            .iter()
            .map(|chart| chart_row(outcome, chart))
            .collect();
        let edits: Vec<_> = self
            .charts
            .iter()
            .flat_map(|chart| edit_rows(outcome, chart))
            .collect();
        let mut patches = Vec::new();
        let mut patch_count = 0;
        for uses in self.patches.chunk_by(|one, next| one.path == next.path) {
            patch_count += 1;
            for patch in uses {
                let mut name = local(outcome, &patch.path).to_owned();
                if uses.len() > 1
                    && let Some(chart) = &patch.chart
                {
                    name += &format!(" (for {chart})");
                }
                patches.push(patch_row(name, patch));
            }
        }
        let mut headline = format!(
            "{}, {}",
            count(charts.len(), "chart"),
            count(patch_count, "patch")
        );
        if self.upgrade_stopped {
            headline += "; in the middle of an upgrade";
        }
        Summary {
            headline,
            lines: [table(&charts), table(&edits), table(&patches)].concat(),
        }
    }
}

fn chart_row(outcome: &Outcome<Listed>, chart: &ListedChart) -> Vec<String> {
    let mut version = match (&chart.version, &chart.commit) {
        (Some(version), _) => version.clone(),
        (None, Some(commit)) => commit.chars().take(SHORT_COMMIT).collect(),
        (None, None) => "-".into(),
    };
    if let Some(target) = &chart.upgrading_to {
        version += &format!(" -> {target} (stopped)");
    } else if !chart.locked {
        version += &format!(
            " (not locked: {})",
            chart.requested.as_deref().unwrap_or("any")
        );
    }
    vec![
        chart.name.clone(),
        version,
        chart.source.clone(),
        local(outcome, &chart.dest).to_owned(),
    ]
}

/// What the chart has besides a source and patches.
fn edit_rows(outcome: &Outcome<Listed>, chart: &ListedChart) -> Vec<Vec<String>> {
    let row = |kind: &str, text: &str| vec![kind.to_owned(), chart.name.clone(), text.to_owned()];
    let transforms = chart.transforms.iter().map(|text| row("transform", text));
    let overlay = chart
        .overlay
        .iter()
        .map(|path| row("overlay", local(outcome, path)));
    let stamps = chart.stamps.iter().map(|text| row("stamp", text));
    let from = chart.from.iter().map(|file| row("from", file));
    let subcharts = chart.subcharts.iter().map(|subchart| {
        let ListedSubchart {
            dest,
            version,
            source,
        } = subchart;
        row(
            "subchart",
            &format!("{} {version} from {source}", local(outcome, dest)),
        )
    });
    let rows = from.chain(subcharts).chain(transforms);
    rows.chain(overlay).chain(stamps).collect()
}

fn patch_row(name: String, patch: &ListedPatch) -> Vec<String> {
    let files = match &patch.files {
        Some(files) => count(files.len(), "file"),
        None => "? files".into(),
    };
    let fuzz = match patch.fuzz {
        Some(fuzz) => format!("fuzz {fuzz}"),
        None => "fuzz ?".into(),
    };
    let mut upstream = format!("upstream: {}", <&str>::from(patch.upstream));
    let mut headers = patch.forwarded.iter().chain(&patch.bug);
    if let Some(link) = headers.find(|value| value.contains("://")) {
        upstream += &format!(" {link}");
    }
    vec![
        format!("{}.", patch.order),
        name,
        files,
        format!("+{} -{}", patch.added, patch.removed),
        fuzz,
        upstream,
        clip(
            patch.subject.as_deref().unwrap_or_default(),
            LONGEST_SUBJECT,
        ),
    ]
}

/// Whether the fates of patches have come about, or are only foreseen.
#[derive(Clone, Copy)]
enum Tense {
    Done,
    Forecast,
}

fn fate_rows<D>(outcome: &Outcome<D>, patches: &[PatchFate], tense: Tense) -> Vec<String> {
    let mut rows = Vec::new();
    for patch in patches {
        let remark = match (patch.fate, tense) {
            (Fate::Unchanged | Fate::Refreshed | Fate::Waiting, _) => String::new(),
            (Fate::PartlyAbsorbed, _) => "(upstream has some of it)".into(),
            (Fate::Absorbed, Tense::Done) => "(upstream has all of it, so it is deleted)".into(),
            (Fate::Absorbed, Tense::Forecast) => {
                "(upstream has all of it, so it would be deleted)".into()
            }
            (Fate::Dropped, _) => "(you gave it up)".into(),
            (Fate::Conflict, _) => {
                let files = patch.conflicts.iter().map(|path| local(outcome, path));
                format!("(in {})", list_some(files, 3))
            }
        };
        rows.push(vec![
            fate_word(patch.fate).to_owned(),
            format!("{} {remark}", local(outcome, &patch.path)),
        ]);
    }
    table(&rows)
}

fn fate_word(fate: Fate) -> &'static str {
    match fate {
        Fate::Unchanged => "unchanged",
        Fate::Refreshed => "refreshed",
        Fate::PartlyAbsorbed => "partly absorbed",
        Fate::Absorbed => "absorbed",
        Fate::Dropped => "dropped",
        Fate::Conflict => "conflict",
        Fate::Waiting => "waiting",
    }
}

/// "app 1.0.0 -> 2.0.0, db 3.1.0 -> 3.2.0".
pub(super) fn moves(charts: &[Move]) -> String {
    let mut moves: Vec<String> = charts
        .iter()
        .map(|chart| format!("{} {} -> {}", chart.name, chart.from, chart.to))
        .collect();
    moves.dedup();
    moves.join(", ")
}

impl Summarise for Upgraded {
    fn written(&self) -> Option<&Written> {
        Some(&self.written)
    }

    fn summarise(&self, outcome: &Outcome<Self>) -> Summary {
        let moves = moves(&self.charts);
        let has_conflict = self
            .patches
            .iter()
            .any(|patch| patch.fate == Fate::Conflict);
        let is_dry_run = self.written.dry_run;
        let headline = if self.aborted {
            format!("upgrade aborted; {}", changes_headline(&self.written))
        } else if let Some(files) = &self.opened_in_tool {
            format!(
                "{moves}; resolved {} in the merge tool",
                count(files.len(), "file")
            )
        } else if moves.is_empty() {
            "nothing to upgrade".into()
        } else if has_conflict && is_dry_run {
            format!("{moves} would stop at a conflict")
        } else if has_conflict {
            format!("{moves} stopped at a conflict")
        } else {
            format!("{moves}; {}", changes_headline(&self.written))
        };
        let tense = if is_dry_run || has_conflict {
            Tense::Forecast
        } else {
            Tense::Done
        };
        let mut lines = fate_rows(outcome, &self.patches, tense);
        lines.extend(saved_line(&self.written));
        Summary { headline, lines }
    }
}

pub(crate) fn hook(hook: Hook) -> String {
    match hook {
        Hook::Installed(path) => format!("installed {path}"),
        Hook::AlreadyThere(path) => format!("{path} already runs chartpatch"),
    }
}

pub(crate) fn pruned(pruned: Pruned) -> String {
    let size = indicatif::HumanBytes(pruned.freed.bytes);
    let removed = format!("removed {} ({size})", count(pruned.freed.files, "file"));
    match pruned.kept {
        Keep::Nothing => removed,
        Keep::UsedWithinDays(days) => {
            format!(
                "{removed}; kept what was used in the last {}",
                count(days as usize, "day")
            )
        }
    }
}
