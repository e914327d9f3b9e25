//! Gives an error about a manifest or a patch the text of the line that it points at.

use crate::base::error::Error;
use crate::base::finding::Code;
use crate::base::{text, wording};

/// How many characters of the line are kept.
const MOST_CHARS: usize = 200;

/// A key whose name ends in one of these is taken to hold a secret.
const SECRET_KEY_ENDINGS: [&str; 3] = ["password", "token", "secret"];

/// `error`, with the line of `file` that it names. `file` is the content of the error's path.
///
/// Only an error that blames the line gets it: one about the network names a chart's line just to
/// say which chart it was. A line that may hold a secret is withheld whole, because there is no
/// telling where the secret ends in text that failed to parse.
pub(crate) fn attach(error: Error, file: &[u8]) -> Error {
    if !matches!(error.code(), Code::Invalid | Code::PatchFailed) {
        return error;
    }
    let Some(index) = error.finding().line().and_then(|line| line.checked_sub(1)) else {
        return error;
    };
    let content = text::decode(file).unwrap_or_else(|_| String::from_utf8_lossy(file).into_owned());
    match content.lines().nth(index) {
        Some(line) if !line.trim().is_empty() && !may_hold_secret(line) => {
            error.with_snippet(wording::clip(line, MOST_CHARS))
        }
        _ => error,
    }
}

fn may_hold_secret(line: &str) -> bool {
    has_url_with_login_or_query(line) || has_secret_key(line)
}

/// A password may hold a space, so the URL is taken to run to the end of the line.
fn has_url_with_login_or_query(line: &str) -> bool {
    line.split_once("://")
        .is_some_and(|(_, rest)| rest.contains(['@', '?']))
}

fn has_secret_key(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    line.match_indices([':', '=']).any(|(key_end, _)| {
        let key = line[..key_end].trim_end_matches([' ', '\t', '"', '\'']);
        SECRET_KEY_ENDINGS
            .iter()
            .any(|ending| key.ends_with(ending))
    })
}
