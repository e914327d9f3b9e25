//! Markdown for a pull request comment or a step summary, kept under the size that those allow.

use super::escape::{code, fenced, prose};
use super::text::{place, status_word, tally, totals};
use crate::base::finding::Finding;
use crate::base::outcome::Outcome;
use crate::base::wording;

/// GitHub takes 65,536 characters in a comment.
const MOST_BYTES: usize = 65_000;
/// Kept free for saying what was left out.
const RESERVE: usize = 3_000;

/// A whole piece of Markdown. When there is not room for all, those of the lowest rank stay.
pub(super) struct Block {
    pub(super) rank: u8,
    /// What to call it if it is left out.
    pub(super) name: String,
    pub(super) text: String,
}

pub(super) fn assemble(blocks: &[Block], see: &str) -> String {
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    order.sort_by_key(|index| blocks[*index].rank);
    let (mut kept, mut room) = (vec![false; blocks.len()], MOST_BYTES - RESERVE);
    for index in order {
        if let Some(left) = room.checked_sub(blocks[index].text.len() + 1) {
            (kept[index], room) = (true, left);
        }
    }
    let with = |wanted: bool| {
        blocks
            .iter()
            .zip(&kept)
            .filter(move |(_, kept)| **kept == wanted)
            .map(|(block, _)| block)
    };
    let mut parts: Vec<String> = with(true).map(|block| block.text.clone()).collect();
    let mut left_out: Vec<&str> = with(false).map(|block| block.name.as_str()).collect();
    left_out.dedup();
    if !left_out.is_empty() {
        let mut budget = RESERVE - 300;
        let names: Vec<String> = left_out
            .iter()
            .map(|name| prose(&wording::clip(name, 150)))
            .collect();
        let fitting = names
            .iter()
            .take_while(|name| {
                budget
                    .checked_sub(name.len() + 2)
                    .map(|left| budget = left)
                    .is_some()
            })
            .count();
        parts.push(format!(
            "**Left out, to fit GitHub's size limit:** {}. {see}\n",
            wording::list_some(names, fitting)
        ));
    }
    parts.join("\n")
}

pub(super) fn finding_blocks(findings: &[Finding]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        let (place, name) = (
            place(finding)
                .map(|place| format!(" {}", code(&place)))
                .unwrap_or_default(),
            finding.path().unwrap_or("a finding"),
        );
        let hint = finding.hint().filter(|_| {
            findings
                .get(index + 1)
                .is_none_or(|next| next.hint() != finding.hint())
        });
        let more: String = [("Cause", finding.cause()), ("Hint", hint)]
            .into_iter()
            .filter_map(|(label, text)| Some(format!("  - {label}: {}\n", prose(text?))))
            .collect();
        blocks.push(Block {
            rank: 2,
            name: name.to_owned(),
            text: format!(
                "- **{}**{place}: {}\n{more}",
                finding.code.name(),
                prose(&finding.message)
            ),
        });
        blocks.extend(finding.diff.iter().map(|diff| Block {
            rank: 4,
            name: format!("the drift in {name}"),
            text: fenced("diff", diff),
        }));
    }
    blocks
}

/// The heading of a package.
pub(super) fn heading<D>(outcome: &Outcome<D>) -> Block {
    let tally = Some(tally(&outcome.findings))
        .filter(|tally| !tally.is_empty())
        .map(|tally| format!(" ({tally})"))
        .unwrap_or_default();
    Block {
        rank: 1,
        name: outcome.path.clone(),
        text: format!(
            "### {}: {}{tally}\n",
            code(&outcome.path),
            status_word(outcome.status)
        ),
    }
}

pub(crate) fn check<D>(outcomes: &[Outcome<D>]) -> String {
    let mut blocks = vec![Block {
        rank: 0,
        name: String::new(),
        text: format!("## chartpatch check\n\n{}\n", totals(outcomes)),
    }];
    for outcome in outcomes
        .iter()
        .filter(|outcome| !outcome.findings.is_empty())
    {
        blocks.push(heading(outcome));
        blocks.extend(finding_blocks(&outcome.findings));
    }
    assemble(
        &blocks,
        "`chartpatch check` and `chartpatch diff` show all.",
    )
}
