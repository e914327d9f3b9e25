//! Merges one text file, line by line.
//!
//! It goes past git in one way: edits on neighbouring lines are both kept. It stops short of git
//! in another: a merge that would repeat what upstream has just added is a conflict. No merge crate
//! lets its caller see the edits, which both of these need.

use super::author::{Author, AuthoredLine};
use super::conflict::{ConflictReason, DoubtReason, LineConflict, LineDoubt};
use super::markers::Markers;
use super::regions::{self, MergeSide, Region, RegionOutcome, TextVersions};
use super::repeats::{self, Repeat};
use super::{Relation, Sides};

/// A merged text, with markers around its conflicts.
pub(super) struct TextMerge {
    pub(super) bytes: Vec<u8>,
    pub(super) conflicts: Vec<LineConflict>,
    pub(super) doubts: Vec<LineDoubt>,
    /// Whether `theirs` already had some of our change.
    pub(super) shared: bool,
    pub(super) marker_length: usize,
}

pub(super) fn merge(base: &[u8], ours: &[u8], theirs: &[u8], sides: Sides<'_>) -> TextMerge {
    let versions = TextVersions::split(base, ours, theirs);
    let line_end = line_end(&versions);
    let all_lines = versions
        .base
        .iter()
        .chain(&versions.ours)
        .chain(&versions.theirs);
    let markers = Markers::new(all_lines.copied(), sides.labels, line_end);
    let mut regions = regions::find(&versions, sides);
    let mut assembly = Assembly::new(&versions.base, &regions, &markers);

    // A repeat shows only in the result, which has to be put together again if one is a conflict.
    if sides.relation == Relation::AcrossReleases {
        let mut repeats = repeats::find(&assembly.lines);
        if repeats.iter().any(Repeat::is_certain) {
            mark_certain_repeats(&mut regions, repeats);
            assembly = Assembly::new(&versions.base, &regions, &markers);
            repeats = repeats::find(&assembly.lines);
        }
        assembly.doubt_repeats(repeats);
    }
    TextMerge {
        bytes: join(&assembly.lines, line_end),
        conflicts: assembly.conflicts,
        doubts: assembly.doubts,
        shared: assembly.shared,
        marker_length: markers.length,
    }
}

/// The line end for what the merge itself adds: that of their first line, or else of ours.
fn line_end(versions: &TextVersions<'_>) -> &'static str {
    match versions.theirs.first().or(versions.ours.first()) {
        Some(line) if line.ends_with(b"\r\n") => "\r\n",
        _ => "\n",
    }
}

fn mark_certain_repeats(regions: &mut [Region<'_>], repeats: Vec<Repeat>) {
    for repeat in repeats {
        if repeat.is_certain() {
            let reason = ConflictReason::Repeats(repeat.quoted);
            regions[repeat.region].outcome = RegionOutcome::Conflict(reason);
        }
    }
}

fn join(lines: &[AuthoredLine<'_>], line_end: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        // A side's last line may have no end, and yet be followed by a marker.
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.extend(line_end.bytes());
        }
        bytes.extend(line.text);
    }
    bytes
}

/// The lines that the regions' outcomes add up to, and what there is to report about them.
#[derive(Default)]
struct Assembly<'a> {
    lines: Vec<AuthoredLine<'a>>,
    conflicts: Vec<LineConflict>,
    doubts: Vec<LineDoubt>,
    shared: bool,
}

impl<'a> Assembly<'a> {
    fn new(base: &[&'a [u8]], regions: &[Region<'a>], markers: &'a Markers) -> Assembly<'a> {
        let mut assembly = Assembly::default();
        let mut copied = 0;
        for (index, region) in regions.iter().enumerate() {
            assembly.push(&base[copied..region.base.start], Author::Neither);
            match &region.outcome {
                RegionOutcome::OneSided => assembly.push_edits(region, index),
                RegionOutcome::Adjacent => {
                    assembly.doubts.push(LineDoubt {
                        line: assembly.next_line_number(),
                        reason: DoubtReason::Adjacent,
                    });
                    assembly.push_edits(region, index);
                }
                RegionOutcome::Shared => {
                    assembly.shared = true;
                    assembly.push(region.theirs, Author::Neither);
                }
                RegionOutcome::Conflict(reason) => {
                    assembly.conflicts.push(LineConflict {
                        line: assembly.next_line_number(),
                        reason: reason.clone(),
                    });
                    assembly.push_between_markers(region, base, markers);
                }
            }
            copied = region.base.end;
        }
        assembly.push(&base[copied..], Author::Neither);
        assembly
    }

    fn next_line_number(&self) -> usize {
        self.lines.len() + 1
    }

    fn push(&mut self, lines: &[&'a [u8]], author: Author) {
        let authored = lines.iter().map(|text| AuthoredLine { text, author });
        self.lines.extend(authored);
    }

    /// A region's edits touch one another, so no line of the base lies between them.
    fn push_edits(&mut self, region: &Region<'a>, index: usize) {
        for edit in &region.edits {
            let author = match edit.side {
                MergeSide::Ours => Author::Ours { region: index },
                MergeSide::Theirs => Author::Theirs,
            };
            self.push(edit.lines, author);
        }
    }

    fn push_between_markers(
        &mut self,
        region: &Region<'a>,
        base: &[&'a [u8]],
        markers: &'a Markers,
    ) {
        self.push(&[markers.before_ours.as_bytes()], Author::Neither);
        self.push(region.ours, Author::Neither);
        self.push(&[markers.before_base.as_bytes()], Author::Neither);
        self.push(&base[region.base.clone()], Author::Neither);
        self.push(&[markers.before_theirs.as_bytes()], Author::Neither);
        self.push(region.theirs, Author::Neither);
        self.push(&[markers.after_theirs.as_bytes()], Author::Neither);
    }

    /// Reports the repeated names that were left in the result.
    fn doubt_repeats(&mut self, repeats: Vec<Repeat>) {
        for repeat in repeats {
            if let Some(line) = repeat.line_of_name() {
                let reason = DoubtReason::MayRepeat(repeat.quoted);
                self.doubts.push(LineDoubt { line, reason });
            }
        }
    }
}
