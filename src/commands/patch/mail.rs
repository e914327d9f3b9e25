//! Writes a patch as a mail that `git am` takes.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::base::text;
use crate::model::series::{self, SeriesPatch};

/// The line that `git format-patch` starts a mail with, for no particular commit.
const FIRST_LINE: &str = "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001";

const FALLBACK_AUTHOR: &str = "chartpatch <chartpatch@localhost>";

/// This many bytes fill the 76 columns that MIME allows a line of base64.
const BYTES_PER_LINE: usize = 57;

/// A mail with the description of `patch`, and `diff`. `git_user` is asked for the author only if
/// the patch names none with an address.
pub(super) fn compose(
    patch: &SeriesPatch,
    git_user: impl FnOnce() -> Option<String>,
    diff: &[u8],
) -> Vec<u8> {
    let about = patch.patch.about();
    let author = about
        .author
        .filter(|author| author.contains('@'))
        .or_else(git_user);
    let author = author.as_deref().unwrap_or(FALLBACK_AUTHOR);
    let subject = about
        .subject
        .as_deref()
        .unwrap_or(series::stem(patch.file().name()));

    let mut body = Vec::new();
    if !about.body.is_empty() {
        body.extend_from_slice(about.body.as_bytes());
        body.push(b'\n');
    }
    body.extend_from_slice(b"---\n");
    body.extend_from_slice(diff);
    let mut encoding = "8bit";
    // `git am` strips CRs from a mail unless they are encoded.
    if text::has_crlf(&body) {
        encoding = "base64";
        body = base64_lines(&body);
    }

    let mut head = format!("{FIRST_LINE}\nFrom: {author}\n");
    // Only a date that came from a mail is sure to be in a form that git reads.
    if let Some(date) = about.date
        && date.contains(':')
    {
        head.push_str(&format!("Date: {date}\n"));
    }
    head.push_str(&format!(
        "Subject: [PATCH] {subject}\n\
         MIME-Version: 1.0\n\
         Content-Type: text/plain; charset=UTF-8\n\
         Content-Transfer-Encoding: {encoding}\n\n"
    ));
    [head.into_bytes(), body].concat()
}

fn base64_lines(bytes: &[u8]) -> Vec<u8> {
    let mut lines = String::new();
    for chunk in bytes.chunks(BYTES_PER_LINE) {
        BASE64_STANDARD.encode_string(chunk, &mut lines);
        lines.push('\n');
    }
    lines.into_bytes()
}
