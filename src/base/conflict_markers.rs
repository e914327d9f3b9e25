//! Takes apart a text in which git has left conflict markers.

use crate::base::text;

/// Which part of such a text a line is in.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Shared,
    Ours,
    Ancestor,
    Theirs,
}

const MARKERS: [(&[u8], Region); 4] = [
    (b"<<<<<<<", Region::Ours),
    (b"|||||||", Region::Ancestor),
    (b"=======", Region::Theirs),
    (b">>>>>>>", Region::Shared),
];

/// The text with each conflict settled for our side, and the same for theirs.
pub(crate) fn sides(bytes: &[u8]) -> [Vec<u8>; 2] {
    [Region::Ours, Region::Theirs].map(|side| one_side(bytes, side))
}

fn one_side(bytes: &[u8], side: Region) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut region = Region::Shared;
    for line in text::lines(bytes) {
        if let Some((_, next)) = MARKERS.iter().find(|(marker, _)| line.starts_with(marker)) {
            region = *next;
        } else if region == side || region == Region::Shared {
            kept.extend_from_slice(line);
        }
    }
    kept
}
