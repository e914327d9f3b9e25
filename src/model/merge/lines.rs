//! Merges one text, line by line.
//!
//! It goes past git in one way: edits on neighbouring lines are both kept. It stops short of git
//! in another: a merge that would repeat what upstream has just added is a conflict. No merge crate
//! lets its caller see the edits, which both of these need.

use super::author::{Author, AuthoredLine, MergeSide, Origin};
use super::conflict::{ConflictReason, LineConflict};
use super::doubt::{DoubtReason, LineDoubt};
use super::markers::Markers;
use super::merged_text::{Contested, MergedText};
use super::regions::{self, Region, RegionOutcome, TextVersions};
use super::repeats::{self, Repeat};
use super::versions::Versions;
use super::{Relation, defines, describe, displaced};
use crate::base::text;
use crate::base::yaml::KeyPath;
use crate::model::role::FileRole;

/// How a text is merged.
#[derive(Clone, Copy)]
pub(super) struct LineRules<'a> {
    pub(super) relation: Relation,
    /// What the merge may assume of the text's structure.
    pub(super) role: FileRole,
    /// Where the text lies in its YAML document.
    pub(super) top: &'a KeyPath,
    pub(super) markers: &'a Markers,
}

pub(super) fn merge(texts: Versions<&[u8]>, rules: LineRules<'_>) -> MergedText {
    let versions = texts.map(text::lines);
    let mut regions = regions::find(&versions, rules.relation);
    if rules.role.is_template() {
        defines::keep_both(&mut regions, &versions);
    }
    let follows_repeats = rules.relation != Relation::SameSeries;
    if follows_repeats {
        let draft = Assembly::new(&versions, &regions, rules.markers);
        mark_certain_repeats(&mut regions, repeats::find(&draft.lines));
    }
    if rules.role.has_keys() {
        describe::name_keys(&mut regions, &versions, rules.top);
    }

    let Assembly { lines, mut merged } = Assembly::new(&versions, &regions, rules.markers);
    if follows_repeats {
        merged.doubts.extend(doubtful_repeats(&lines));
    }
    if rules.role.has_keys() {
        let displaced = displaced::first(&versions, &lines, rules.top);
        merged.objections.extend(displaced);
    }
    for line in lines {
        // A side's last line may have no end, and yet be followed by more.
        if merged.bytes.last().is_some_and(|last| *last != b'\n') {
            merged.push(rules.markers.line_end);
        }
        merged.push(line.text);
    }
    merged
}

fn mark_certain_repeats(regions: &mut [Region<'_>], repeats: Vec<Repeat>) {
    for repeat in repeats {
        if repeat.is_certain() {
            let reason = ConflictReason::Repeats(repeat.quoted);
            regions[repeat.region].outcome = RegionOutcome::Conflict(reason);
        }
    }
}

/// The repeated names that were left in the result.
fn doubtful_repeats(lines: &[AuthoredLine<'_>]) -> Vec<LineDoubt> {
    let mut doubts = Vec::new();
    for repeat in repeats::find(lines) {
        if let Some(line) = repeat.line_of_name() {
            let quoted = repeat.quoted;
            let reason = DoubtReason::MayRepeat { quoted };
            doubts.push(LineDoubt { line, reason });
        }
    }
    doubts
}

/// The lines that the regions' outcomes add up to.
#[derive(Default)]
struct Assembly<'a> {
    lines: Vec<AuthoredLine<'a>>,
    /// What there is to report about them. It has no text yet.
    merged: MergedText,
}

impl<'a> Assembly<'a> {
    fn new(
        versions: &TextVersions<'a>,
        regions: &[Region<'a>],
        markers: &'a Markers,
    ) -> Assembly<'a> {
        let base = &versions.base;
        let mut assembly = Assembly::default();
        let mut copied = 0;
        for (index, region) in regions.iter().enumerate() {
            assembly.push(&base[copied..region.base.start], Origin::Common);
            match &region.outcome {
                RegionOutcome::OneSided => assembly.push_edits(region, index),
                RegionOutcome::Adjacent => {
                    assembly.contest(region);
                    assembly.doubt(DoubtReason::Adjacent);
                    assembly.push_edits(region, index);
                }
                RegionOutcome::Shared => {
                    assembly.merged.shared = true;
                    assembly.push(region.theirs, Origin::Common);
                }
                RegionOutcome::BothDefine {
                    our_addition,
                    quoted,
                } => {
                    assembly.push(region.theirs, Origin::Common);
                    let quoted = quoted.clone();
                    assembly.doubt(DoubtReason::BothDefine { quoted });
                    assembly.push(our_addition, Origin::Common);
                }
                RegionOutcome::Conflict(reason) => {
                    assembly.contest(region);
                    assembly.merged.conflicts.push(LineConflict {
                        line: assembly.next_line_number(),
                        reason: reason.clone(),
                    });
                    assembly.push_between_markers(region, base, markers);
                }
            }
            copied = region.base.end;
        }
        assembly.push(&base[copied..], Origin::Common);
        assembly
    }

    fn next_line_number(&self) -> usize {
        self.lines.len() + 1
    }

    fn doubt(&mut self, reason: DoubtReason) {
        let line = self.next_line_number();
        self.merged.doubts.push(LineDoubt { line, reason });
    }

    fn contest(&mut self, region: &Region<'a>) {
        self.merged.contested.push(Contested {
            base: region.base.clone(),
            ours: region.our_lines.clone(),
        });
    }

    fn push(&mut self, lines: &[&'a [u8]], origin: Origin) {
        self.lines.extend(lines.iter().map(|text| AuthoredLine {
            text,
            author: Author::Neither,
            origin,
        }));
    }

    /// A region's edits touch one another, so no line of the base lies between them.
    fn push_edits(&mut self, region: &Region<'a>, index: usize) {
        for edit in &region.edits {
            let author = match edit.side {
                MergeSide::Ours => Author::Ours { region: index },
                MergeSide::Theirs => Author::Theirs,
            };
            for (text, own_index) in edit.lines.iter().zip(edit.new.clone()) {
                self.lines.push(AuthoredLine {
                    text,
                    author,
                    origin: Origin::Edit(edit.side, own_index),
                });
            }
        }
    }

    fn push_between_markers(
        &mut self,
        region: &Region<'a>,
        base: &[&'a [u8]],
        markers: &'a Markers,
    ) {
        self.push(&[markers.before_ours.as_bytes()], Origin::ConflictFrame);
        self.push(region.ours, Origin::ConflictSide(MergeSide::Ours));
        self.push(&[markers.before_base.as_bytes()], Origin::ConflictFrame);
        self.push(&base[region.base.clone()], Origin::ConflictFrame);
        self.push(&[markers.before_theirs.as_bytes()], Origin::ConflictFrame);
        self.push(region.theirs, Origin::ConflictSide(MergeSide::Theirs));
        self.push(&[markers.after_theirs.as_bytes()], Origin::ConflictFrame);
    }
}
