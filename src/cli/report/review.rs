//! A review as Markdown: our changes in the open, upstream's folded away.

use super::escape::{code, fenced, prose};
use super::markdown::{Block, Rank, assemble, finding_blocks, heading};
use super::render as objects;
use super::summary::local;
use super::text::totals;
use crate::base::file::Entry;
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count};
use crate::commands::render::ChartRendering;
use crate::commands::review::{
    ChangedKey, ChartChange, FileDiff, PackageChange, PatchChange, PatchChangeKind, Reviewed,
};
use crate::model::patch;

/// How many lines of one diff are shown.
const MAX_DIFF_LINES: usize = 400;

/// How many characters of a line of a diff are shown.
const MAX_LINE_CHARS: usize = 400;

/// How many characters of a manifest's value are shown.
const MAX_VALUE_CHARS: usize = 300;

pub(crate) fn render(outcomes: &[Outcome<Reviewed>]) -> String {
    let summary = if outcomes.is_empty() {
        "No package changed.".to_owned()
    } else {
        format!("Changed: {}", totals(outcomes))
    };
    let title = format!("## chartpatch review\n\n{summary}\n");
    let mut blocks = vec![Block::new(Rank::Structure, "", title)];
    for outcome in outcomes {
        blocks.push(heading(outcome));
        blocks.extend(finding_blocks(&outcome.findings));
        for note in &outcome.notes {
            let text = format!("Note: {}\n", prose(note.as_str()));
            blocks.push(Block::new(Rank::Explanation, &outcome.path, text));
        }
        if let Some(reviewed) = &outcome.details {
            blocks.extend(package_blocks(outcome, reviewed));
        }
    }
    assemble(&blocks, "`chartpatch review --format json` has all of it.")
}

fn package_blocks(outcome: &Outcome<Reviewed>, reviewed: &Reviewed) -> Vec<Block> {
    let package = &outcome.path;
    let mut blocks = Vec::new();
    if let Some(folder) = &reviewed.moved_from {
        let text = format!("**Moved** from {}.\n", code(folder));
        blocks.push(Block::new(Rank::Headline, package, text));
    }
    if !reviewed.charts.is_empty() {
        let list: String = reviewed.charts.iter().map(chart_line).collect();
        blocks.push(Block::new(Rank::Headline, package, list));
        blocks.extend(reviewed.charts.iter().filter_map(long_value_block));
    }
    for path in &reviewed.undone {
        blocks.push(undone_block(outcome, path));
    }
    if !reviewed.own_files.is_empty() {
        let changed = count(reviewed.own_files.len(), "file");
        let text = format!("**Transforms or overlays changed {changed}.**\n");
        blocks.push(Block::new(Rank::Explanation, package, text));
        let files = reviewed.own_files.iter();
        blocks.extend(files.map(|file| diff_block(Rank::PatchDiff, file)));
    }
    for patch in &reviewed.patches {
        let text = patch_text(outcome, patch);
        blocks.push(Block::new(Rank::Explanation, &patch.path, text));
        blocks.extend(
            patch
                .files
                .iter()
                .map(|file| diff_block(Rank::PatchDiff, file)),
        );
    }
    for rendering in reviewed.renders.iter().flatten() {
        blocks.extend(rendering_blocks(package, rendering));
    }
    if !reviewed.upstream.is_empty() {
        blocks.extend(upstream_blocks(package, &reviewed.upstream));
    }
    let has_only_moved = reviewed.change == PackageChange::Moved && blocks.len() == 1;
    if has_only_moved || (blocks.is_empty() && reviewed.change == PackageChange::Changed) {
        let text = "No version, source or patch changed.\n";
        blocks.push(Block::new(Rank::Explanation, package, text));
    }
    blocks
}

fn chart_line(change: &ChartChange) -> String {
    let name = code(&change.name);
    let before = shown_value(change.before.as_deref());
    let after = shown_value(change.after.as_deref());
    match change.key {
        ChangedKey::WholeChart if change.before.is_none() => {
            format!("- {name}: **added**, {after}\n")
        }
        ChangedKey::WholeChart => format!("- {name}: **removed**, was {before}\n"),
        key => format!("- {name}: **{}** {before} → {after}\n", key.name()),
    }
}

/// The change to a list that is too long for [`chart_line`], whose cut could hide it.
fn long_value_block(change: &ChartChange) -> Option<Block> {
    let before = change.before.as_deref();
    let after = change.after.as_deref();
    if !before.is_some_and(is_long) && !after.is_some_and(is_long) {
        return None;
    }
    let old = before.map(one_item_a_line);
    let new = after.map(one_item_a_line);
    let excerpt = patch::excerpt(old.as_ref(), new.as_ref(), usize::MAX)?;
    let lines: Vec<&str> = excerpt.diff.lines().collect();
    let key = change.key.name();
    let text = format!("**{key}** of {}:\n\n", code(&change.name)) + &clipped_diff(&lines);
    let name = format!("{key} of {}", change.name);
    Some(Block::new(Rank::PatchDiff, name, text))
}

fn is_long(value: &str) -> bool {
    value.chars().count() > MAX_VALUE_CHARS
}

fn one_item_a_line(list: &str) -> Entry {
    let items = list
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    Entry::plain(items.unwrap_or(list).replace(", ", "\n") + "\n")
}

fn shown_value(value: Option<&str>) -> String {
    match value {
        Some(value) => code(&clip(value, MAX_VALUE_CHARS)),
        None => "none".to_owned(),
    }
}

fn undone_block(outcome: &Outcome<Reviewed>, path: &str) -> Block {
    let text = format!(
        "**A hand edit to {} is gone.** No patch recorded it, so check that this is intended.\n",
        code(local(outcome, path))
    );
    Block::new(Rank::Headline, path, text)
}

fn patch_text(outcome: &Outcome<Reviewed>, patch: &PatchChange) -> String {
    let name = code(local(outcome, &patch.path));
    let reason = match &patch.reason {
        Some(reason) => reason.lines().map(quoted_line).collect(),
        None => "> *No reason is given in the patch.*\n".to_owned(),
    };
    match patch.change {
        PatchChangeKind::Added => format!("**Patch added:** {name}\n\n{reason}"),
        PatchChangeKind::Changed => format!(
            "**Patch changed:** {name}. The diff is what it now does differently.\n\n{reason}"
        ),
        PatchChangeKind::Reworked => format!(
            "**Patch reworked:** {name}. Its old form does not fit any more; the diff is all that \
             it now does.\n\n{reason}"
        ),
        PatchChangeKind::Dropped => format!("**Patch dropped:** {name}\n\n{reason}"),
        PatchChangeKind::Absorbed => {
            format!("- {name} is dropped, because upstream now has its change.\n")
        }
        PatchChangeKind::Moved => format!("- {name} only moved with the lines around it.\n"),
        PatchChangeKind::Reworded => {
            format!("- {name} has a new name or description, and does the same.\n\n{reason}")
        }
    }
}

/// A line of a block quote. A zero-width space keeps `::` from being read as a workflow command in
/// the log of a CI job.
fn quoted_line(line: &str) -> String {
    let text = prose(line.trim_start()).replacen("::", ":\u{200b}:", 1);
    format!("> {text}\n")
}

fn rendering_blocks(package: &str, rendering: &ChartRendering) -> Vec<Block> {
    let headline = format!(
        "**Rendered objects of {}:** {}\n",
        code(&rendering.chart),
        objects::headline(&rendering.objects)
    );
    let mut blocks = vec![Block::new(Rank::Explanation, package, headline)];
    let lines = objects::lines(rendering);
    if !lines.is_empty() {
        let name = format!("the rendered objects of {package}");
        blocks.push(Block::new(Rank::DetailDiff, name, clipped_diff(&lines)));
    }
    blocks
}

fn upstream_blocks(package: &str, files: &[FileDiff]) -> Vec<Block> {
    let changed = count(files.len(), "file");
    let opening = format!("<details><summary>Upstream changed {changed}</summary>\n");
    let mut blocks = vec![Block::new(Rank::Structure, package, opening)];
    blocks.extend(
        files
            .iter()
            .map(|file| diff_block(Rank::UpstreamDiff, file)),
    );
    blocks.push(Block::new(Rank::Structure, package, "</details>\n"));
    blocks
}

fn diff_block(rank: Rank, file: &FileDiff) -> Block {
    let lines: Vec<&str> = file.diff.split_terminator('\n').collect();
    Block::new(rank, &file.path, clipped_diff(&lines))
}

/// A fenced diff, cut short where it is too long or too wide.
fn clipped_diff(lines: &[impl AsRef<str>]) -> String {
    let mut shown: Vec<String> = lines
        .iter()
        .take(MAX_DIFF_LINES)
        .map(|line| clip(line.as_ref(), MAX_LINE_CHARS))
        .collect();
    if lines.len() > MAX_DIFF_LINES {
        let rest = count(lines.len() - MAX_DIFF_LINES, "line");
        shown.push(format!("… {rest} left out"));
    }
    fenced("diff", &shown.join("\n"))
}
