//! The forms that one value of a Secret may take elsewhere in a chart's output.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Shorter text would match all over the output, and is too short to be much of a secret.
const MIN_SECRET_BYTES: usize = 6;

/// How many times a value is unwrapped, from base64 or from a setting in a file.
const MAX_NESTING: usize = 4;

/// In a Secret that holds a whole file, a setting with one of these in its name is a secret too.
const SECRET_WORDS: [&str; 5] = ["pass", "token", "secret", "key", "auth"];

/// What the template function `urlquery` escapes.
const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spelling {
    /// UTF-8, without white space.
    pub(super) bytes: Vec<u8>,
    encoding: SpellingEncoding,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SpellingEncoding {
    Text,
    Base64,
}

impl Spelling {
    fn new(text: &str, encoding: SpellingEncoding) -> Spelling {
        let mut bytes = text.as_bytes().to_vec();
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        Spelling { bytes, encoding }
    }

    /// What to hide of `text`, which has this spelling at `span`. In base64 the characters on
    /// either side hold bits of the secret too, so the whole word goes.
    pub(super) fn reach(&self, text: &str, span: Range<usize>) -> Range<usize> {
        if self.encoding == SpellingEncoding::Text {
            return span;
        }
        let before = text[..span.start].trim_end_matches(is_base64_char);
        let after = text[span.end..].trim_start_matches(is_base64_char);
        before.len()..text.len() - after.trim_start_matches('=').len()
    }
}

fn is_base64_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/-_".contains(c)
}

/// The spellings of a field's `value`, and of the secrets inside it.
pub(super) fn of(value: &str) -> Vec<Spelling> {
    // A number keeps its quotes in a field.
    let unquoted = value
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let mut spellings = Vec::new();
    add_secret(unquoted.unwrap_or(value), MAX_NESTING, &mut spellings);
    spellings
}

fn add_secret(secret: &str, nesting_left: usize, spellings: &mut Vec<Spelling>) {
    let secret = secret.trim();
    if secret.len() < MIN_SECRET_BYTES {
        return;
    }
    let lines = secret.lines().map(str::trim);
    for line in lines.filter(|line| line.len() >= MIN_SECRET_BYTES) {
        spellings.push(Spelling::new(line, SpellingEncoding::Text));
    }
    for text in escaped_forms(secret) {
        spellings.push(Spelling::new(&text, SpellingEncoding::Text));
    }
    for text in base64_forms(secret) {
        spellings.push(Spelling::new(&text, SpellingEncoding::Base64));
    }
    let Some(nesting_left) = nesting_left.checked_sub(1) else {
        return;
    };
    if let Some(decoded) = decode_base64(secret) {
        add_secret(&decoded, nesting_left, spellings);
    }
    for inner in secret.lines().flat_map(inner_secrets) {
        add_secret(inner, nesting_left, spellings);
    }
}

/// `secret` as it is, and as it stands in JSON, in single quotes and in a URL.
fn escaped_forms(secret: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let go_json = json
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    let in_url = utf8_percent_encode(secret, ESCAPED_IN_QUERY).to_string();
    vec![
        secret.to_owned(),
        json.to_owned(),
        go_json,
        secret.replace('\'', "''"),
        in_url.replace("%20", "+"),
        in_url,
    ]
}

/// The characters that depend on `secret` alone in the base64 of any text that holds it. They
/// differ with where it starts in a group of three bytes, and with the alphabet.
fn base64_forms(secret: &str) -> Vec<String> {
    const BITS_PER_CHAR: usize = 6;
    let mut forms = Vec::new();
    for lead in ["", " ", "  "] {
        let bytes = format!("{lead}{secret}");
        let encoded = BASE64_STANDARD_NO_PAD.encode(&bytes);
        let start = (lead.len() * 8).div_ceil(BITS_PER_CHAR);
        let end = bytes.len() * 8 / BITS_PER_CHAR;
        let form = &encoded[start..end];
        forms.push(form.to_owned());
        forms.push(form.replace('+', "-").replace('/', "_"));
    }
    forms
}

fn decode_base64(text: &str) -> Option<String> {
    let unwrapped: String = text.split_ascii_whitespace().collect();
    let bytes = BASE64_STANDARD_NO_PAD.decode(unwrapped.trim_end_matches('='));
    String::from_utf8(bytes.ok()?).ok()
}

/// The passwords of the URLs in `line`, and the values of its settings that are named like secrets.
fn inner_secrets(line: &str) -> Vec<&str> {
    let mut secrets: Vec<&str> = line.split("://").skip(1).filter_map(url_password).collect();
    // A value ends before the next one is looked for, so that the work stays linear.
    let mut rest = line;
    let mut has_taken_rest = false;
    while let Some((name, after_name)) = rest.split_once([':', '=']) {
        rest = after_name;
        if ends_in_secret_name(name) {
            let (value, after_value) = split_value(after_name);
            secrets.push(value);
            // An unquoted value may go on to the end of the line, whatever it holds.
            if !has_taken_rest && !after_value.is_empty() {
                secrets.push(after_name.trim());
                has_taken_rest = true;
            }
            rest = after_value;
        }
    }
    secrets
}

fn url_password(after_scheme: &str) -> Option<&str> {
    let (login, _) = after_scheme.split_whitespace().next()?.rsplit_once('@')?;
    let (_, password) = login.split_once(':')?;
    Some(password)
}

fn ends_in_secret_name(text: &str) -> bool {
    let name = text.split_whitespace().next_back().unwrap_or_default();
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The value that `text` starts with, without its quotes, and what follows it.
fn split_value(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    for quote in ['"', '\''] {
        if let Some(quoted) = text.strip_prefix(quote) {
            return quoted.split_once(quote).unwrap_or((quoted, ""));
        }
    }
    let end = text.find([' ', ',', ';', '&', '{', '[', '}']);
    text.split_at(end.unwrap_or(text.len()))
}
