//! Markdown for a pull request comment or a step summary, kept under the size that those allow.

use super::escape::{code, fenced, prose};
use super::text::{place, status_word, tally, totals};
use crate::base::finding::Finding;
use crate::base::outcome::Outcome;
use crate::base::wording;

/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 65_000;

/// Kept free for the footer, which says what was left out.
const FOOTER_BYTES: usize = 3_000;

/// How much of the footer goes to its fixed text. The rest is for names.
const FOOTER_TEXT_BYTES: usize = 300;

/// How many characters of one name the footer shows.
const MAX_NAME_CHARS: usize = 150;

/// How much a block matters, from most to least. Where not all fit, room goes in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// The title, and the tags that open and close a folded section.
    Structure,
    /// A package's heading, and what no reviewer should miss.
    Headline,
    /// Findings, notes, and what happened to each patch.
    Explanation,
    PatchDiff,
    /// Diffs of drift and of rendered objects.
    DetailDiff,
    UpstreamDiff,
}

/// A piece of Markdown that is shown whole or not at all.
pub(super) struct Block {
    rank: Rank,
    /// What to call it if it is left out.
    name: String,
    text: String,
}

impl Block {
    pub(super) fn new(rank: Rank, name: impl Into<String>, text: impl Into<String>) -> Block {
        Block {
            rank,
            name: name.into(),
            text: text.into(),
        }
    }
}

/// Joins the blocks that fit, in their order. `see_also` says where to find any that do not.
pub(super) fn assemble(blocks: &[Block], see_also: &str) -> String {
    let mut parts = Vec::new();
    let mut left_out = Vec::new();
    for (block, fits) in blocks.iter().zip(which_fit(blocks)) {
        if fits {
            parts.push(block.text.clone());
        } else {
            left_out.push(block.name.as_str());
        }
    }
    left_out.dedup();
    if !left_out.is_empty() {
        parts.push(footer(&left_out, see_also));
    }
    parts.join("\n")
}

/// For each block, whether there is room for it.
fn which_fit(blocks: &[Block]) -> Vec<bool> {
    let mut by_rank: Vec<usize> = (0..blocks.len()).collect();
    by_rank.sort_by_key(|index| blocks[*index].rank);
    let mut fits = vec![false; blocks.len()];
    let mut room = MAX_BYTES - FOOTER_BYTES;
    for index in by_rank {
        let size = blocks[index].text.len() + "\n".len();
        if size <= room {
            fits[index] = true;
            room -= size;
        }
    }
    fits
}

fn footer(left_out: &[&str], see_also: &str) -> String {
    let names: Vec<String> = left_out
        .iter()
        .map(|name| prose(&wording::clip(name, MAX_NAME_CHARS)))
        .collect();
    let mut room = FOOTER_BYTES - FOOTER_TEXT_BYTES;
    let mut fitting = 0;
    for name in &names {
        let size = name.len() + ", ".len();
        if size > room {
            break;
        }
        room -= size;
        fitting += 1;
    }
    let list = wording::list_some(names, fitting);
    format!("**Left out, to fit GitHub's size limit:** {list}. {see_also}\n")
}

/// A hint that the next finding has too is given once, after the last of them.
pub(super) fn finding_blocks(findings: &[Finding]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        let name = finding.path().unwrap_or("a finding");
        let next_hint = findings.get(index + 1).and_then(Finding::hint);
        let mut text = finding_line(finding);
        if let Some(cause) = finding.cause() {
            text += &format!("  - Cause: {}\n", prose(cause));
        }
        if let Some(hint) = finding.hint()
            && next_hint != Some(hint)
        {
            text += &format!("  - Hint: {}\n", prose(hint));
        }
        blocks.push(Block::new(Rank::Explanation, name, text));
        if let Some(diff) = finding.diff() {
            let name = format!("the drift in {name}");
            blocks.push(Block::new(Rank::DetailDiff, name, fenced("diff", diff)));
        }
    }
    blocks
}

fn finding_line(finding: &Finding) -> String {
    let kind = finding.code.name();
    let message = prose(&finding.message);
    match place(finding) {
        Some(place) => format!("- **{kind}** {}: {message}\n", code(&place)),
        None => format!("- **{kind}**: {message}\n"),
    }
}

/// The heading of a package.
pub(super) fn heading<D>(outcome: &Outcome<D>) -> Block {
    let mut text = format!(
        "### {}: {}",
        code(&outcome.path),
        status_word(outcome.status)
    );
    let tally = tally(&outcome.findings);
    if !tally.is_empty() {
        text += &format!(" ({tally})");
    }
    text.push('\n');
    Block::new(Rank::Headline, &outcome.path, text)
}

pub(crate) fn check<D>(outcomes: &[Outcome<D>]) -> String {
    let title = format!("## chartpatch check\n\n{}\n", totals(outcomes));
    let mut blocks = vec![Block::new(Rank::Structure, "", title)];
    for outcome in outcomes {
        if !outcome.findings.is_empty() {
            blocks.push(heading(outcome));
            blocks.extend(finding_blocks(&outcome.findings));
        }
    }
    assemble(
        &blocks,
        "`chartpatch check` and `chartpatch diff` show all.",
    )
}
