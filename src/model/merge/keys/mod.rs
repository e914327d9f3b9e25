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
use self::data::{WrongKey, WrongKind};
use self::document::Document;
use super::conflict::ConflictReason;
use super::doubt::{DoubtReason, KeyDecision, LineDoubt};
use super::lines::LineRules;
use super::markers::{Markers, unmarked_versions};
use super::merged_text::MergedText;
use super::objection::{LineObjection, Objection};
use super::versions::Versions;
use crate::base::text::{self, BOM};
use crate::base::yaml::KeyPath;

/// What the data says of a merge by lines.
enum Verdict {
    Right,
    /// It has markers, or does not parse.
    Unreadable,
    /// The patch renames a map, and upstream's changes in that have gone along to this key. That is
    /// likely what the patch means, but by key the old map would just stay deleted.
    FollowsRename(KeyPath),
    /// It parses, but has a wrong value at this key, or else an objection of its own.
    Doubtful(Option<KeyPath>),
}

/// Returns `by_lines`, the merge of the lines of `texts`, unless a merge by key does better.
pub(super) fn improve(
    by_lines: MergedText,
    texts: Versions<&[u8]>,
    rules: LineRules<'_>,
) -> MergedText {
    let Some(documents) = texts.map(read).complete() else {
        return by_lines;
    };
    let by_key = || merge_by_key(&documents, texts, &by_lines, rules);
    match judge(&by_lines, &documents) {
        Verdict::Right => by_lines,
        Verdict::FollowsRename(key) => objecting(by_lines, Objection::Renamed(key)),
        Verdict::Unreadable => match by_key() {
            Some(merged) => with_warning(merged, &by_lines, DoubtReason::OnlyLayout),
            None => by_lines,
        },
        // A file that parses is easier to put right than one with a whole map between markers.
        Verdict::Doubtful(key) => match (by_key().filter(MergedText::is_clean), key) {
            (Some(merged), Some(key)) => with_warning(
                merged,
                &by_lines,
                DoubtReason::ByKey(key, KeyDecision::PatchOnly),
            ),
            (Some(merged), None) => with_warning(merged, &by_lines, DoubtReason::OnlyLayout),
            (None, Some(key)) => objecting(by_lines, Objection::WrongValue(key)),
            (None, None) => by_lines,
        },
    }
}

fn judge(by_lines: &MergedText, documents: &Versions<Document>) -> Verdict {
    let Some(result) = read(&by_lines.bytes).filter(|_| by_lines.conflicts.is_empty()) else {
        return Verdict::Unreadable;
    };
    let wrong = wrong_keys(documents, &result);
    let are_all_renamed = wrong
        .iter()
        .all(|key| key.kind == WrongKind::ChangedAddition);
    match wrong.into_iter().next() {
        None if by_lines.is_clean() => Verdict::Right,
        Some(key) if by_lines.is_clean() && are_all_renamed => Verdict::FollowsRename(key.path),
        key => Verdict::Doubtful(key.map(|key| key.path)),
    }
}

/// One objection is enough.
fn objecting(mut merged: MergedText, objection: Objection) -> MergedText {
    if merged.objections.is_empty() {
        let line = merged.first_reported_line();
        merged.objections.push(LineObjection { line, objection });
    }
    merged
}

/// A merge by key is never silent. It gets `reason` if it has nothing else to report.
fn with_warning(mut by_key: MergedText, by_lines: &MergedText, reason: DoubtReason) -> MergedText {
    if by_key.is_clean() && decisions(&by_key).next().is_none() {
        let line = by_lines.first_reported_line();
        by_key.doubts.push(LineDoubt { line, reason });
    }
    by_key
}

/// `None` if the result would not parse, as when an anchor is gone.
fn merge_by_key(
    documents: &Versions<Document>,
    texts: Versions<&[u8]>,
    by_lines: &MergedText,
    rules: LineRules<'_>,
) -> Option<MergedText> {
    let markers = &rules.markers.ending_in_lf();
    let merger = KeyMerger {
        rules: LineRules { markers, ..rules },
        contested: Some(&by_lines.contested),
    };
    let bodies = documents.as_ref().map(|document| &document.body);
    let mut merged = merger.merge_body(bodies, rules.top).text;

    // Where nothing collides, either side of the markers has to give the right data.
    let sides = unmarked_versions(&merged.bytes, markers.length)?;
    let result = read(&sides.ours).or_else(|| read(&sides.theirs))?;
    let mut wrong = wrong_keys(documents, &result);
    wrong.retain(|key| !is_accounted_for(key, &merged));
    if let Some(key) = wrong.into_iter().next() {
        merged = objecting(merged, Objection::WrongValue(key.path));
    }
    merged.bytes = TextForm::merged(texts).restore(&merged.bytes, markers);
    Some(merged)
}

/// Whether `merged` has markers around `wrong`, or lets its version follow upstream. To the data, a
/// key that the patch renames is a new one, which upstream cannot change.
fn is_accounted_for(wrong: &WrongKey, merged: &MergedText) -> bool {
    let is_marked = merged
        .conflicts
        .iter()
        .any(|conflict| match &conflict.reason {
            ConflictReason::Key(clash) => wrong.path.is_within(&clash.key),
            _ => wrong.kind == WrongKind::Clash,
        });
    let mut decided = decisions(merged).filter(|(key, _)| **key == wrong.path);
    is_marked || decided.any(|(_, decision)| matches!(decision, KeyDecision::FollowsVersion { .. }))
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

fn wrong_keys(documents: &Versions<Document>, result: &Document) -> Vec<WrongKey> {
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
