//! Recognises what a merge, a mail client or an editor did to a patch that does not parse.

use crate::base::error::Error;
use crate::base::{text, yaml};

const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

const PASTE_HINT: &str = "save the original patch as a file instead of pasting it";

/// An error that names the damage, which helps more than the parser's own.
pub(super) fn diagnose(patch: &[u8]) -> Option<Error> {
    if let Some(error) = yaml::conflict_in(&String::from_utf8_lossy(patch)) {
        return Some(error);
    }
    if !patch.contains(&b'\n') && patch.contains(&b'\r') {
        return Some(Error::invalid(
            "the lines end in a bare CR",
            "save the patch with LF line ends",
        ));
    }
    for (line, number) in text::lines(patch).into_iter().zip(1..) {
        if let Some(error) = diagnose_line(line) {
            return Some(error.on_line(number));
        }
    }
    None
}

fn diagnose_line(line: &[u8]) -> Option<Error> {
    if declares_encoded_mail(line) {
        return Some(Error::invalid(
            "a mail client encoded this patch",
            "decode it first: `git mailinfo message patch < MAIL`",
        ));
    }
    if line.starts_with(NO_BREAK_SPACE) {
        return Some(Error::invalid(
            "this line starts with a no-break space, as mail clients and web pages write",
            PASTE_HINT,
        ));
    }
    let margin = line
        .iter()
        .take_while(|byte| b" \t>".contains(byte))
        .count();
    if margin > 0 && line[margin..].starts_with(b"+++ ") {
        return Some(Error::invalid("the diff is indented or quoted", PASTE_HINT));
    }
    None
}

pub(super) fn declares_encoded_mail(line: &[u8]) -> bool {
    let line = text::chomp(line);
    line.eq_ignore_ascii_case(b"Content-Transfer-Encoding: quoted-printable")
        || line.eq_ignore_ascii_case(b"Content-Transfer-Encoding: base64")
}
