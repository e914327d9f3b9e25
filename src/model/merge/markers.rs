//! Conflict markers: making ones that nothing in a file looks like, and finding them again.

use super::MarkerLabels;
use super::versions::Versions;
use crate::base::text;

/// The length that git uses, which editors and merge tools know.
const USUAL_LENGTH: usize = 7;

/// How much longer than a look-alike a marker is, so that a reader can tell them apart.
const EXTRA_LENGTH: usize = 4;

/// The four marker lines of a file's conflicts, each with its line end.
pub(super) struct Markers {
    pub(super) length: usize,
    pub(super) line_end: &'static str,
    pub(super) before_ours: String,
    pub(super) before_base: String,
    pub(super) before_theirs: String,
    pub(super) after_theirs: String,
}

impl Markers {
    /// Markers that are longer than any look-alike in `texts`. They end as their first line does,
    /// or else as ours.
    pub(super) fn new(texts: Versions<&[u8]>, labels: MarkerLabels<'_>) -> Markers {
        let lines = texts.map(text::lines);
        let line_end = match lines.theirs.first().or(lines.ours.first()) {
            Some(line) if line.ends_with(b"\r\n") => "\r\n",
            _ => "\n",
        };
        let lines = lines.all().flatten();
        let length = match lines.filter_map(labelled_marker_length).max() {
            Some(longest) if longest >= USUAL_LENGTH => longest + EXTRA_LENGTH,
            _ => USUAL_LENGTH,
        };
        Markers {
            length,
            line_end,
            before_ours: labelled("<", length, labels.ours) + line_end,
            before_base: labelled("|", length, labels.base) + line_end,
            before_theirs: "=".repeat(length) + line_end,
            after_theirs: labelled(">", length, labels.theirs) + line_end,
        }
    }

    pub(super) fn ending_in_lf(&self) -> Markers {
        let with_lf = |marker: &str| marker.replace('\r', "");
        Markers {
            length: self.length,
            line_end: "\n",
            before_ours: with_lf(&self.before_ours),
            before_base: with_lf(&self.before_base),
            before_theirs: with_lf(&self.before_theirs),
            after_theirs: with_lf(&self.after_theirs),
        }
    }
}

fn labelled(sign: &str, length: usize, label: &str) -> String {
    // A marker has to stay on one line.
    let label = label.replace(char::is_control, " ");
    format!("{} {label}", sign.repeat(length))
}

/// If `line` starts with the sign of a labelled marker, how often the sign repeats.
fn labelled_marker_length(line: &[u8]) -> Option<usize> {
    let [sign @ (b'<' | b'>' | b'|'), ..] = line else {
        return None;
    };
    Some(line.iter().take_while(|byte| *byte == sign).count())
}

/// Whether `line` is a separator: exactly `length` equals signs.
fn is_separator(line: &[u8], length: usize) -> bool {
    let line = text::chomp(line);
    line.starts_with(b"=") && line.len() == length && line.iter().all(|byte| *byte == b'=')
}

/// What a separator by itself is taken for. It may be text, as headings are underlined so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoneSeparator {
    /// Neither side has such a line.
    Marker,
    Text,
}

/// The number of the first line that is one of our markers.
pub(crate) fn marker_line(
    bytes: &[u8],
    marker_length: usize,
    lone_separator: LoneSeparator,
) -> Option<usize> {
    for (line, number) in text::lines(bytes).into_iter().zip(1..) {
        let is_labelled_marker = labelled_marker_length(line) == Some(marker_length);
        let is_separator_marker =
            lone_separator == LoneSeparator::Marker && is_separator(line, marker_length);
        if is_labelled_marker || is_separator_marker {
            return Some(number);
        }
    }
    None
}

/// The part of a file with markers that a line lies in.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Outside,
    Ours,
    Base,
    Theirs,
}

/// The file three times, with one version's lines in place of each conflict. `None` if its markers
/// do not come in whole sets.
pub(crate) fn unmarked_versions(bytes: &[u8], marker_length: usize) -> Option<Versions<Vec<u8>>> {
    let mut versions = Versions {
        base: Vec::new(),
        ours: Vec::new(),
        theirs: Vec::new(),
    };
    let mut section = Section::Outside;
    for line in text::lines(bytes) {
        if labelled_marker_length(line) == Some(marker_length) {
            section = match (section, line[0]) {
                (Section::Outside, b'<') => Section::Ours,
                (Section::Ours, b'|') => Section::Base,
                (Section::Theirs, b'>') => Section::Outside,
                _ => return None,
            };
            continue;
        }
        match section {
            Section::Base if is_separator(line, marker_length) => section = Section::Theirs,
            Section::Base => versions.base.extend_from_slice(line),
            Section::Ours => versions.ours.extend_from_slice(line),
            Section::Theirs => versions.theirs.extend_from_slice(line),
            Section::Outside => {
                versions.base.extend_from_slice(line);
                versions.ours.extend_from_slice(line);
                versions.theirs.extend_from_slice(line);
            }
        }
    }
    (section == Section::Outside).then_some(versions)
}
