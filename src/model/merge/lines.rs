//! Merges one text file.
//!
//! It goes past git in one way: edits on neighbouring lines are both kept. It stops short of git in
//! another: a merge that would repeat what upstream has just added is a conflict. No merge crate lets
//! its caller see the edits, which both of these need.

use std::ops::Range;

use super::{Sides, repeats};
use crate::base::line_diff::{self, Edit};
use crate::base::{text, wording};

pub(super) struct Text {
    pub(super) bytes: Vec<u8>,
    /// The line of each opening marker, and the reason for it.
    pub(super) conflicts: Vec<(usize, String)>,
    /// Lines that were merged but should be read, and why.
    pub(super) doubts: Vec<(usize, String)>,
    pub(super) shared: bool,
    pub(super) marker_length: usize,
}

/// Who wrote a line of the result. Ours carry the index of their region.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Base,
    Ours(usize),
    Theirs,
}

type Lines<'a> = [&'a [u8]];

/// A run of base lines in which edits overlap or touch.
struct Region<'e> {
    base: Range<usize>,
    ours: &'e [Edit],
    theirs: &'e [Edit],
    verdict: Verdict,
}

#[derive(PartialEq)]
enum Verdict {
    /// Every edit is applied.
    Apart,
    /// Theirs has all of our change.
    Shared,
    Conflict(String),
}

/// One side's lines for a region.
fn side<'l, 'a>(
    base: &'l Lines<'a>,
    range: &Range<usize>,
    lines: &'l Lines<'a>,
    edits: &[Edit],
) -> &'l Lines<'a> {
    match edits.first().zip(edits.last()) {
        Some((first, last)) => {
            &lines[first.new.start - (first.old.start - range.start)
                ..last.new.end + (range.end - last.old.end)]
        }
        None => &base[range.clone()],
    }
}

fn regions<'e>(mut ours: &'e [Edit], mut theirs: &'e [Edit]) -> Vec<Region<'e>> {
    let mut regions = Vec::new();
    while let Some(start) = ours
        .first()
        .into_iter()
        .chain(theirs.first())
        .map(|edit| edit.old.start)
        .min()
    {
        let (mut end, mut mine, mut other) = (start, 0, 0);
        loop {
            if let Some(edit) = ours.get(mine).filter(|edit| edit.old.start <= end) {
                (end, mine) = (end.max(edit.old.end), mine + 1);
            } else if let Some(edit) = theirs.get(other).filter(|edit| edit.old.start <= end) {
                (end, other) = (end.max(edit.old.end), other + 1);
            } else {
                break;
            }
        }
        regions.push(Region {
            base: start..end,
            ours: &ours[..mine],
            theirs: &theirs[..other],
            verdict: Verdict::Apart,
        });
        (ours, theirs) = (&ours[mine..], &theirs[other..]);
    }
    regions
}

impl Region<'_> {
    /// The edits of both sides in the order of the base, each with whether it is ours.
    fn edits(&self) -> Vec<(&Edit, bool)> {
        let mut edits: Vec<_> = self
            .ours
            .iter()
            .map(|edit| (edit, true))
            .chain(self.theirs.iter().map(|edit| (edit, false)))
            .collect();
        edits.sort_by_key(|(edit, _)| (edit.old.start, edit.old.end));
        edits
    }

    fn classify(
        &self,
        base: &Lines<'_>,
        ours: &Lines<'_>,
        theirs: &Lines<'_>,
        independent: bool,
    ) -> Verdict {
        if self.ours.is_empty() || self.theirs.is_empty() {
            return Verdict::Apart;
        }
        if side(base, &self.base, ours, self.ours) == side(base, &self.base, theirs, self.theirs) {
            return Verdict::Shared;
        }
        let written = |(edit, is_ours): (&Edit, bool)| {
            if is_ours {
                &ours[edit.new.clone()]
            } else {
                &theirs[edit.new.clone()]
            }
        };
        for pair in self.edits().windows(2) {
            let ((first, _), (second, _)) = (pair[0], pair[1]);
            let why = if first.old.is_empty() && first.old == second.old {
                "upstream and the patch both add lines here"
            } else if first.old.end > second.old.start {
                "upstream and the patch both change these lines"
            } else if written(pair[0])
                .last()
                .is_some_and(|line| !line.ends_with(b"\n"))
            {
                "upstream and the patch both change the end of the file"
            } else {
                continue;
            };
            return Verdict::Conflict(why.into());
        }
        let added = |is_ours: bool| {
            self.edits()
                .into_iter()
                .filter(|edit| edit.1 == is_ours)
                .flat_map(written)
                .copied()
                .collect::<Vec<_>>()
        };
        match repeats::shared_line(&added(true), &added(false)).filter(|_| independent) {
            Some(line) => {
                Verdict::Conflict(repeats::reason(&wording::quote_line(line.trim_ascii())))
            }
            None => Verdict::Apart,
        }
    }
}

/// `base` is `None` for a file that both sides create.
pub(super) fn merge(base: Option<&[u8]>, ours: &[u8], theirs: &[u8], sides: Sides<'_>) -> Text {
    let [base, ours, theirs] = [base.unwrap_or_default(), ours, theirs].map(text::lines);
    let (our_edits, their_edits) = (
        line_diff::between(&base, &ours),
        line_diff::between(&base, &theirs),
    );
    let mut regions = regions(&our_edits, &their_edits);
    for region in &mut regions {
        region.verdict = region.classify(&base, &ours, &theirs, sides.independent);
    }
    let longest_look_alike = base
        .iter()
        .chain(&ours)
        .chain(&theirs)
        .filter(|line| matches!(line[0], b'<' | b'>' | b'|'))
        .map(|line| run_length(line))
        .max();
    let marker_length = longest_look_alike
        .filter(|length| *length >= 7)
        .map_or(7, |length| length + 4);
    let end = if theirs
        .first()
        .or(ours.first())
        .is_some_and(|line| line.ends_with(b"\r\n"))
    {
        "\r\n"
    } else {
        "\n"
    };
    let [our_label, base_label, their_label] = sides
        .labels
        .map(|label| format!(" {}", label.replace(char::is_control, " ")));
    let markers = [
        ("<", our_label),
        ("|", base_label),
        ("=", String::new()),
        (">", their_label),
    ]
    .map(|(mark, label)| format!("{}{label}{end}", mark.repeat(marker_length)));

    let assemble = |regions: &[Region<'_>]| {
        let mut text = Text {
            bytes: Vec::new(),
            conflicts: Vec::new(),
            doubts: Vec::new(),
            shared: false,
            marker_length,
        };
        let (mut lines, mut at): (Vec<(&[u8], Author)>, usize) = (Vec::new(), 0);
        fn put<'a>(lines: &mut Vec<(&'a [u8], Author)>, more: &Lines<'a>, author: Author) {
            lines.extend(more.iter().map(|line| (*line, author)));
        }
        for (index, region) in regions.iter().enumerate() {
            put(&mut lines, &base[at..region.base.start], Author::Base);
            let (mine, other) = (
                side(&base, &region.base, &ours, region.ours),
                side(&base, &region.base, &theirs, region.theirs),
            );
            match &region.verdict {
                Verdict::Shared => put(&mut lines, other, Author::Base),
                Verdict::Conflict(why) => {
                    text.conflicts.push((lines.len() + 1, why.clone()));
                    for (marker, part) in
                        markers
                            .iter()
                            .zip([mine, &base[region.base.clone()], other, &[]])
                    {
                        put(&mut lines, &[marker.as_bytes()], Author::Base);
                        put(&mut lines, part, Author::Base);
                    }
                }
                Verdict::Apart => {
                    let is_adjacent = !region.ours.is_empty() && !region.theirs.is_empty();
                    text.doubts.extend(is_adjacent.then(|| {
                        (
                            lines.len() + 1,
                            "upstream changed a neighbouring line, and both changes were kept"
                                .into(),
                        )
                    }));
                    for (edit, is_ours) in region.edits() {
                        let (side, author) = if is_ours {
                            (&ours, Author::Ours(index))
                        } else {
                            (&theirs, Author::Theirs)
                        };
                        put(&mut lines, &side[edit.new.clone()], author);
                    }
                }
            }
            text.shared |= region.verdict == Verdict::Shared;
            at = region.base.end;
        }
        put(&mut lines, &base[at..], Author::Base);
        for (line, _) in &lines {
            if text.bytes.last().is_some_and(|last| *last != b'\n') {
                text.bytes.extend(end.bytes());
            }
            text.bytes.extend(*line);
        }
        (
            text,
            if sides.independent {
                repeats::find(&lines)
            } else {
                Vec::new()
            },
        )
    };

    let (mut text, mut repeated) = assemble(&regions);
    if repeated.iter().any(|repeat| repeat.is_certain) {
        for repeat in repeated.iter().filter(|repeat| repeat.is_certain) {
            regions[repeat.region].verdict = Verdict::Conflict(repeats::reason(&repeat.text));
        }
        (text, repeated) = assemble(&regions);
    }
    let doubt = |repeat: repeats::Repeat| {
        (
            repeat.line,
            format!(
                "upstream has added {} too, under another condition, and both were kept",
                repeat.text
            ),
        )
    };
    text.doubts.extend(
        repeated
            .into_iter()
            .filter(|repeat| repeat.line > 0)
            .map(doubt),
    );
    text
}

fn run_length(line: &[u8]) -> usize {
    line.iter().take_while(|byte| **byte == line[0]).count()
}

/// The number of the first line that is one of our markers. A line of `=` alone is not enough to
/// tell, as headings are underlined so; it counts when neither side has one.
pub(crate) fn marker_line(
    bytes: &[u8],
    marker_length: usize,
    sides_have_rule: bool,
) -> Option<usize> {
    let is_marker = |line: &[u8]| match line[0] {
        b'<' | b'>' | b'|' => run_length(line) == marker_length,
        b'=' => !sides_have_rule && text::chomp(line) == vec![b'='; marker_length],
        _ => false,
    };
    text::lines(bytes)
        .into_iter()
        .position(is_marker)
        .map(|index| index + 1)
}
