//! A review as Markdown: our changes in the open, upstream's folded away.

use super::escape::{code, fenced, prose};
use super::markdown::{Block, assemble, finding_blocks, heading};
use super::summary::local;
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count};
use crate::commands::review::{ChartChange, FileDiff, PatchChange, Reviewed};

/// How many lines of one file's diff are shown.
const MOST_LINES: usize = 400;

fn block(rank: u8, name: &str, text: String) -> Block {
    Block {
        rank,
        name: name.to_owned(),
        text,
    }
}

fn bounded(lines: &[String]) -> String {
    let shown: Vec<_> = lines
        .iter()
        .take(MOST_LINES)
        .map(|line| clip(line, 400))
        .collect();
    let rest = lines
        .len()
        .checked_sub(MOST_LINES)
        .filter(|rest| *rest > 0)
        .map(|rest| format!("\n… {} left out", count(rest, "line")));
    fenced("diff", &(shown.join("\n") + &rest.unwrap_or_default()))
}

fn diff_block(rank: u8, file: &FileDiff) -> Block {
    block(
        rank,
        &file.path,
        bounded(
            &file
                .diff
                .split_terminator('\n')
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        ),
    )
}

fn chart_line(change: &ChartChange) -> String {
    let (name, value) = (code(&change.name), |value: &Option<String>| {
        value
            .as_deref()
            .map_or("none".into(), |value| code(&clip(value, 300)))
    });
    match (change.key, &change.before) {
        ("chart", None) => format!("- {name}: **added**, {}\n", value(&change.after)),
        ("chart", Some(_)) => format!("- {name}: **removed**, was {}\n", value(&change.before)),
        (key, _) => format!(
            "- {name}: **{key}** {} → {}\n",
            value(&change.before),
            value(&change.after)
        ),
    }
}

fn patch_blocks(outcome: &Outcome<Reviewed>, patch: &PatchChange) -> Vec<Block> {
    let (name, what) = (code(local(outcome, &patch.path)), patch.change);
    let reason = match &patch.reason {
        Some(reason) => reason
            .lines()
            .map(|line| {
                format!(
                    "> {}\n",
                    prose(line.trim_start()).replacen("::", ":\u{200b}:", 1)
                )
            })
            .collect(),
        None => "> *No reason is given in the patch.*\n".to_owned(),
    };
    let text = match what {
        "moved" => format!("- {name} only moved with the lines around it.\n"),
        "absorbed" => format!("- {name} is dropped, because upstream now has its change.\n"),
        "reworded" => {
            format!("- {name} has a new name or description, and does the same.\n\n{reason}")
        }
        "changed" => {
            format!(
                "**Patch changed:** {name}. The diff is what it now does differently.\n\n{reason}"
            )
        }
        "reworked" => format!(
            "**Patch reworked:** {name}. Its old form does not fit any more; the diff is all that it now does.\n\n{reason}"
        ),
        _ => format!("**Patch {what}:** {name}\n\n{reason}"),
    };
    [block(2, &patch.path, text)]
        .into_iter()
        .chain(patch.files.iter().map(|file| diff_block(3, file)))
        .collect()
}

fn package_blocks(outcome: &Outcome<Reviewed>, reviewed: &Reviewed) -> Vec<Block> {
    let (name, mut blocks) = (&outcome.path, Vec::new());
    blocks.extend(
        (!reviewed.charts.is_empty())
            .then(|| block(1, name, reviewed.charts.iter().map(chart_line).collect())),
    );
    let undone = |path: &String| {
        block(
            1,
            path,
            format!(
                "**A hand edit to {} is gone.** No patch recorded it, so check that this is meant.\n",
                code(local(outcome, path))
            ),
        )
    };
    blocks.extend(reviewed.undone.iter().map(undone));
    blocks.extend(
        reviewed
            .patches
            .iter()
            .flat_map(|patch| patch_blocks(outcome, patch)),
    );
    for rendering in reviewed.renders.iter().flatten() {
        let lines = super::render::lines(rendering);
        let text = format!(
            "**Rendered objects of {}:** {}\n",
            code(&rendering.chart),
            super::render::headline(&rendering.objects)
        );
        blocks.push(block(2, name, text));
        blocks.extend((!lines.is_empty()).then(|| {
            block(
                4,
                &format!("the rendered objects of {name}"),
                bounded(&lines),
            )
        }));
    }
    if blocks.is_empty() && reviewed.upstream.is_empty() && reviewed.change == "changed" {
        blocks.push(block(
            2,
            name,
            "No version, source or patch changed.\n".into(),
        ));
    }
    if !reviewed.upstream.is_empty() {
        blocks.push(block(
            0,
            name,
            format!(
                "<details><summary>Upstream changed {}</summary>\n",
                count(reviewed.upstream.len(), "file")
            ),
        ));
        blocks.extend(reviewed.upstream.iter().map(|file| diff_block(5, file)));
        blocks.push(block(0, name, "</details>\n".into()));
    }
    blocks
}

pub(crate) fn render(outcomes: &[Outcome<Reviewed>]) -> String {
    let summary = if outcomes.is_empty() {
        "No package changed.".into()
    } else {
        format!("Changed: {}", super::text::totals(outcomes))
    };
    let mut blocks = vec![block(0, "", format!("## chartpatch review\n\n{summary}\n"))];
    for outcome in outcomes {
        blocks.push(heading(outcome));
        blocks.extend(finding_blocks(&outcome.findings));
        blocks.extend(outcome.notes.iter().map(|note| {
            block(
                2,
                &outcome.path,
                format!("Note: {}\n", prose(note.as_str())),
            )
        }));
        blocks.extend(
            outcome
                .details
                .iter()
                .flat_map(|reviewed| package_blocks(outcome, reviewed)),
        );
    }
    assemble(&blocks, "`chartpatch review --format json` has all of it.")
}
