//! Gives an error about a manifest or a patch the text of the line that it points at.

use crate::base::error::Error;
use crate::base::finding::Code;
use crate::base::{address, text, wording};

/// How many characters of the line are kept.
const MOST_CHARS: usize = 200;

/// `error`, with the line of `file` that it names. `file` is the content of the error's path.
///
/// Only an error that blames the line gets it: one about the network names a chart's line just to
/// say which chart it was.
pub(crate) fn attach(error: Error, file: &[u8]) -> Error {
    if !matches!(error.code(), Code::Invalid | Code::PatchFailed) {
        return error;
    }
    let Some(index) = error.finding().line().and_then(|line| line.checked_sub(1)) else {
        return error;
    };
    let content = text::decode(file).unwrap_or_else(|_| String::from_utf8_lossy(file).into_owned());
    match content.lines().nth(index) {
        Some(line) if !line.trim().is_empty() => {
            error.with_snippet(wording::clip(&address::redact_all(line), MOST_CHARS))
        }
        _ => error,
    }
}
