//! Conflict markers: making ones that nothing in a file looks like, and finding them again.

use super::MarkerLabels;
use crate::base::text;

/// The length that git uses, which editors and merge tools know.
const USUAL_LENGTH: usize = 7;

/// How much longer than a look-alike a marker is, so that a reader can tell them apart.
const EXTRA_LENGTH: usize = 4;

/// The four marker lines of a file's conflicts, each with its line end.
pub(super) struct Markers {
    pub(super) length: usize,
    pub(super) before_ours: String,
    pub(super) before_base: String,
    pub(super) before_theirs: String,
    pub(super) after_theirs: String,
}

impl Markers {
    /// Markers that are longer than any look-alike among `lines`.
    pub(super) fn new<'a>(
        lines: impl Iterator<Item = &'a [u8]>,
        labels: MarkerLabels<'_>,
        line_end: &str,
    ) -> Markers {
        let length = match lines.filter_map(labelled_marker_length).max() {
            Some(longest) if longest >= USUAL_LENGTH => longest + EXTRA_LENGTH,
            _ => USUAL_LENGTH,
        };
        Markers {
            length,
            before_ours: labelled("<", length, labels.ours) + line_end,
            before_base: labelled("|", length, labels.base) + line_end,
            before_theirs: "=".repeat(length) + line_end,
            after_theirs: labelled(">", length, labels.theirs) + line_end,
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

/// `bytes`, with only our side of each conflict.
pub(super) fn our_side(bytes: &[u8], marker_length: usize) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut is_kept = true;
    for line in text::lines(bytes) {
        if labelled_marker_length(line) == Some(marker_length) {
            // The base and their side lie between the other two labelled markers.
            is_kept = !line.starts_with(b"|");
        } else if is_kept {
            kept.extend_from_slice(line);
        }
    }
    kept
}
