//! Merges a plain YAML file by its keys, where its lines do not merge or give the wrong data.
//!
//! `document` cuts each version into keys, `order` merges their order and the comments between
//! them, and `blocks` merges each key. The result is made of the versions' own lines, so comments
//! and layout stay. It is then parsed again and held against the `data`.

mod blocks;
mod data;
mod document;
mod follow;
mod items;
mod order;
mod renames;
mod value;

use self::blocks::KeyMerger;
use self::document::Document;
use super::doubt::{DoubtReason, KeyDecision, LineDoubt};
use super::lines::LineRules;
use super::markers::Markers;
use super::merged_text::MergedText;
use super::objection::{LineObjection, Objection};
use super::versions::Versions;
use crate::base::text::{self, BOM};
use crate::base::yaml::KeyPath;

/// Returns `by_lines`, the merge of the lines of `texts`, unless a merge by key does better.
pub(super) fn improve(
    mut by_lines: MergedText,
    texts: Versions<&[u8]>,
    rules: LineRules<'_>,
) -> MergedText {
    let Some(documents) = texts.map(read).complete() else {
        return by_lines;
    };
    let result = if by_lines.conflicts.is_empty() {
        read(&by_lines.bytes)
    } else {
        None
    };
    let wrong_key = match &result {
        Some(result) => wrong_keys(&documents, result).into_iter().next(),
        None => None,
    };
    if result.is_some() && wrong_key.is_none() && by_lines.is_clean() {
        return by_lines;
    }
    let line = by_lines.first_reported_line();
    match merge_by_key(&documents, texts, &by_lines, rules) {
        Some(mut by_key) if by_key.is_clean() => {
            // A merge by key is never silent, even if no key was in the lines that collided.
            if decisions(&by_key).next().is_none() {
                let reason = match wrong_key {
                    Some(key) => DoubtReason::ByKey(key, KeyDecision::PatchOnly),
                    None => DoubtReason::OnlyLayout,
                };
                by_key.doubts.push(LineDoubt { line, reason });
            }
            by_key
        }
        Some(by_key) if result.is_none() => by_key,
        // A file that parses is easier to put right than one with a whole map between markers.
        _ => {
            if by_lines.is_clean()
                && let Some(key) = wrong_key
            {
                let objection = Objection::WrongValue(key);
                by_lines.objections.push(LineObjection { line, objection });
            }
            by_lines
        }
    }
}

/// `None` if the result would not hold the right data, as when an anchor is gone.
fn merge_by_key(
    documents: &Versions<Document>,
    texts: Versions<&[u8]>,
    by_lines: &MergedText,
    rules: LineRules<'_>,
) -> Option<MergedText> {
    let markers = &rules.markers.ending_in_lf();
    let merger = KeyMerger {
        rules: LineRules { markers, ..rules },
        contested: &by_lines.contested,
    };
    let bodies = documents.as_ref().map(|document| &document.body);
    let mut merged = merger.merge_body(bodies, rules.top).text;
    if merged.conflicts.is_empty() {
        let mut wrong = wrong_keys(documents, &read(&merged.bytes)?);
        // To the data, a key that the patch renames is a new one, which upstream cannot change.
        for (key, decision) in decisions(&merged) {
            if matches!(decision, KeyDecision::FollowsVersion { .. }) {
                wrong.retain(|other| other != key);
            }
        }
        if !wrong.is_empty() {
            return None;
        }
    }
    merged.bytes = TextForm::merged(texts).restore(&merged.bytes, markers);
    Some(merged)
}

fn decisions(merged: &MergedText) -> impl Iterator<Item = (&KeyPath, &KeyDecision)> {
    merged
        .doubts
        .iter()
        .filter_map(|doubt| match &doubt.reason {
            DoubtReason::ByKey(key, decision) => Some((key, decision)),
            _ => None,
        })
}

fn wrong_keys(documents: &Versions<Document>, result: &Document) -> Vec<KeyPath> {
    let roots = documents.as_ref().map(|document| Some(&document.root));
    data::wrong_keys(roots, Some(&result.root), &KeyPath::default())
}

fn read(bytes: &[u8]) -> Option<Document> {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    let mut text = String::from_utf8(text::to_lf(bytes)).ok()?;
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    Document::read(&text)
}

/// What [`read`] takes from a text, so that its keys compare alike in every version.
struct TextForm {
    has_bom: bool,
    has_crlf: bool,
    has_final_line_end: bool,
}

impl TextForm {
    fn merged(texts: Versions<&[u8]>) -> TextForm {
        let merged = |test: fn(&[u8]) -> bool| texts.map(test).merged() == Some(true);
        TextForm {
            has_bom: merged(|bytes| bytes.starts_with(BOM)),
            has_crlf: merged(text::has_crlf),
            has_final_line_end: merged(|bytes| bytes.is_empty() || bytes.ends_with(b"\n")),
        }
    }

    fn restore(&self, merged: &[u8], markers: &Markers) -> Vec<u8> {
        let line_end: &[u8] = if self.has_crlf { b"\r\n" } else { b"\n" };
        let mut bytes = Vec::new();
        // A marker has to start its line.
        if self.has_bom && !merged.starts_with(markers.before_ours.as_bytes()) {
            bytes.extend(BOM);
        }
        for line in text::lines(merged) {
            bytes.extend(text::chomp(line));
            bytes.extend(line_end);
        }
        if !self.has_final_line_end && bytes.ends_with(line_end) {
            bytes.truncate(bytes.len() - line_end.len());
        }
        bytes
    }
}
