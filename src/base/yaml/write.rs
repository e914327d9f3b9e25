//! Writes text as YAML scalars, for the lock and for edits to a manifest.

/// The words that some parser reads as a boolean or as null, in any letter case.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// `text` as a YAML scalar that every parser reads back as that text.
pub(crate) fn scalar(text: &str) -> String {
    if is_safe_without_quotes(text) {
        text.to_owned()
    } else {
        quoted(text)
    }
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
