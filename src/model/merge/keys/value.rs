//! Merges a key whose value stands on the key's own line.

use super::document::{KeyBlock, KeyLine};
use super::follow::Followed;
use crate::base::wording;
use crate::base::yaml::KeyPath;
use crate::model::merge::doubt::{DoubtReason, KeyDecision};
use crate::model::merge::merged_text::MergedText;
use crate::model::merge::versions::Versions;

/// Merges the value and the comment apart from each other. `None` if either collides.
pub(super) fn merge_line(blocks: Versions<&KeyBlock>, path: &KeyPath) -> Option<MergedText> {
    let lines = blocks.map(KeyBlock::key_line).complete()?;
    let statements = lines.map(|line| line.statement);
    let Some(statement) = statements.merged() else {
        return follow_version(blocks, path);
    };
    let comment = merged_comment(lines)?;
    let mut merged = MergedText::default();
    merged.shared = statements.ours != statements.base && statements.ours == statements.theirs;
    let decision = if merged.shared {
        KeyDecision::Agreed
    } else {
        KeyDecision::PatchOnly
    };
    merged.doubt(DoubtReason::ByKey(path.clone(), decision));
    merged.push(format!("{statement}{comment}"));
    Some(merged)
}

/// Our line, with the version in its value moved as upstream has moved it.
pub(super) fn follow_version(blocks: Versions<&KeyBlock>, path: &KeyPath) -> Option<MergedText> {
    let lines = blocks.map(KeyBlock::key_line).complete()?;
    let values = blocks.map(|block| block.value.text()).complete()?;
    let followed = Followed::find(values)?;
    let (before, after) = lines.ours.statement.rsplit_once(values.ours)?;
    let value = followed.apply(values.ours);
    let comment = merged_comment(lines)?;

    let mut merged = MergedText::default();
    let decision = KeyDecision::FollowsVersion {
        old: followed.old,
        new: followed.new,
        value: wording::quote_line(value.as_bytes()),
    };
    merged.doubt(DoubtReason::ByKey(path.clone(), decision));
    merged.push(format!("{before}{value}{after}{comment}"));
    Some(merged)
}

fn merged_comment(lines: Versions<KeyLine<'_>>) -> Option<&str> {
    lines.map(|line| line.comment).merged()
}
