//! Turns the pattern by which a recipe filters tags into a manifest's `track`.

/// A track names a major version, and perhaps a minor one.
const MAX_VERSION_PARTS: usize = 2;

/// Anything shorter is part of a version or of the pattern's syntax, such as `v` or `\d`.
const MIN_WORD_LETTERS: usize = 3;

/// The `track` that keeps to the tags which a `grep` or `awk` pattern lets through, if any does.
pub(super) fn track_of(pattern: &str) -> Option<String> {
    let pattern = TagPattern::new(pattern);
    pattern.version_track().or_else(|| pattern.word_track())
}

/// The part of a regular expression or glob that applies to a tag's name.
struct TagPattern {
    /// Without the anchor at its start, and without the escapes of `.` and `-`.
    text: String,
    /// It matches only from the start of the name.
    is_anchored: bool,
}

impl TagPattern {
    fn new(pattern: &str) -> TagPattern {
        let after_folder = pattern
            .rsplit_once("tags/")
            .or(pattern.rsplit_once("tags\\/"))
            .map(|(_, name)| name);
        let name = after_folder.unwrap_or(pattern);
        TagPattern {
            text: name
                .trim_start_matches(['^', '/'])
                .replace("\\.", ".")
                .replace("[.]", ".")
                .replace("\\-", "-"),
            is_anchored: after_folder.is_some() || name.starts_with('^'),
        }
    }

    /// The numbers that the pattern starts with, such as `1.15` for `v1.15.*`.
    fn version_track(&self) -> Option<String> {
        let numbers: Vec<&str> = self
            .text
            .trim_start_matches(['v', '?'])
            .split('.')
            .take_while(|part| is_number(part))
            .take(MAX_VERSION_PARTS)
            .collect();
        if numbers.is_empty() {
            return None;
        }
        Some(numbers.join("."))
    }

    /// A glob for the pattern's only word, such as `*-edge` for `-edge$`.
    fn word_track(&self) -> Option<String> {
        let text = &self.text;
        let literal = without_character_classes(text);
        let words: Vec<&str> = literal
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            .filter(|word| is_word(word))
            .collect();
        let [word] = words[..] else { return None };

        let starts_name = self.is_anchored && text.starts_with(word);
        let ends_regex = text.ends_with(&format!("{word}$"));
        let ends_glob = text.starts_with('*') && text.ends_with(word);
        let before = if starts_name { "" } else { "*" };
        let after = if ends_regex || ends_glob { "" } else { "*" };
        Some(format!("{before}{word}{after}"))
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    text.chars().filter(char::is_ascii_alphabetic).count() >= MIN_WORD_LETTERS
}

/// `pattern` with a space in place of each `[…]`.
fn without_character_classes(pattern: &str) -> String {
    let mut pieces = pattern.split('[');
    let mut literal = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        literal.push(' ');
        if let Some((_, after_class)) = piece.split_once(']') {
            literal.push_str(after_class);
        }
    }
    literal
}
