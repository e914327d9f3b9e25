//! Writes text as YAML scalars, for the lock and for edits.

use serde::de::IgnoredAny;

/// The words that some parser reads as a boolean or as null, in any letter case.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// A JSON text is YAML too, and has to stay JSON.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Yaml,
    Json,
}

impl Syntax {
    pub(super) fn of(text: &str) -> Syntax {
        let is_json =
            text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok();
        if is_json { Syntax::Json } else { Syntax::Yaml }
    }

    pub(super) fn string(self, text: &str) -> String {
        match self {
            Syntax::Yaml => string(text),
            Syntax::Json => quoted(text),
        }
    }
}

/// `text` as a YAML scalar that every parser reads back as that text.
pub(crate) fn scalar(text: &str) -> String {
    if is_safe_without_quotes(text) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

/// The same, but also bare where it starts with a digit or a slash, as `1.2.3` and `100m` do.
pub(super) fn string(text: &str) -> String {
    let starts_plainly = text.starts_with(|c: char| c.is_ascii_digit() || c == '/');
    let is_bare = starts_plainly && is_safe_without_quotes(&format!("x{text}"));
    if is_bare && !may_have_other_type(text) {
        text.to_owned()
    } else {
        scalar(text)
    }
}

/// Whether some parser may read `plain`, without quotes, as a number, a date or a boolean.
pub(crate) fn may_have_other_type(plain: &str) -> bool {
    let is_keyword = |word: &&str| plain.eq_ignore_ascii_case(word);
    let digits = plain.trim_start_matches(['+', '-']);
    let is_numeric = |c: char| c.is_ascii_hexdigit() || "_xXoO.:+-TtZ".contains(c);
    let is_number = digits
        .trim_start_matches('.')
        .starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(is_numeric)
        && digits.matches('.').count() < 2;
    let is_special_float = [".inf", ".nan"].contains(&digits.to_ascii_lowercase().as_str());
    KEYWORDS.iter().any(is_keyword) || is_number || is_special_float
}

pub(super) fn fits_single_quotes(text: &str) -> bool {
    !text.chars().any(needs_unicode_escape)
}

fn is_safe_without_quotes(text: &str) -> bool {
    let starts_as_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let has_only_safe_chars = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_./+:@".contains(c));
    let looks_like_key = text.ends_with(':');
    let is_keyword = KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    starts_as_word && has_only_safe_chars && !looks_like_key && !is_keyword
}

/// `text` in double quotes.
pub(crate) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted += r"\n",
            _ if needs_unicode_escape(c) => quoted += &format!("\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}

/// Whether a parser could refuse `c`, drop it, or take it for a line break.
fn needs_unicode_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// `items` as a list on one line.
pub(crate) fn inline_list<T: AsRef<str>>(items: &[T]) -> String {
    let items: Vec<String> = items.iter().map(|item| scalar(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}
