//! Escapes names and contents, which may come from a stranger's pull request, so that terminals,
//! CI runners and Markdown show them as text and do not act on them.

use serde::Serialize;

/// Breaks up a sequence that a program would act on, without changing what a reader sees.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// The fewest backticks that open a Markdown block.
const MIN_FENCE_LENGTH: usize = 3;

/// Whether a terminal obeys `c`, or `c` reorders or breaks the line that a reader sees.
fn affects_display(c: char) -> bool {
    let sets_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let separates_lines = matches!(c, '\u{2028}' | '\u{2029}');
    c.is_control() || sets_direction || separates_lines
}

/// `text` on one line of a terminal or a CI log.
pub(crate) fn line(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if affects_display(c) && c != '\t' {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    // CI runners obey these anywhere in a line.
    escaped
        .replace("##[", "##\\[")
        .replace("##vso[", "##vso\\[")
}

/// Several lines, each escaped as by [`line()`].
pub(crate) fn lines(text: &str) -> String {
    let lines: Vec<String> = text.split('\n').map(line).collect();
    lines.join("\n")
}

/// `value` as indented JSON for a terminal or a CI log. The escapes do not change its meaning.
pub(super) fn json(value: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("reports hold only text and numbers");
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if affects_display(c) && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.push('\n');
    escaped.replace("##[", "##\\u005b")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as inline Markdown code.
pub(super) fn code(text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text) + 1);
    // Without spaces, the fences could run into the text's own backticks or into each other.
    let needs_padding = text.contains('`') || text.is_empty();
    let padding = if needs_padding { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", line(text))
}

/// `text` as a Markdown block that nothing in it can close, and in which no line is a workflow
/// command.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence_length = (longest_run_of_backticks(text) + 1).max(MIN_FENCE_LENGTH);
    let fence = "`".repeat(fence_length);
    let lines: Vec<String> = text.lines().map(fenced_line).collect();
    format!("{fence}{language}\n{}\n{fence}\n", lines.join("\n"))
}

/// GitHub takes a line that starts with `::` for a workflow command.
fn fenced_line(text: &str) -> String {
    let escaped = line(text);
    if text.trim_start().starts_with("::") {
        return escaped.replacen("::", &format!(":{ZERO_WIDTH_SPACE}:"), 1);
    }
    escaped
}

/// A sentence as Markdown. What stands in a pair of backticks stays code, and all else is plain
/// text: no HTML, link, image, emphasis or mention.
pub(super) fn prose(text: &str) -> String {
    let backticks_pair_up = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    if !backticks_pair_up {
        return plain_markdown(text);
    }
    let mut markdown = String::new();
    for (index, part) in text.split('`').enumerate() {
        let is_code = index % 2 == 1;
        if is_code {
            markdown += &code(part);
        } else {
            markdown += &plain_markdown(part);
        }
    }
    markdown
}

fn plain_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in line(text).chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' => escaped.extend([c, ZERO_WIDTH_SPACE]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// `text` as the message of a GitHub workflow command.
pub(super) fn command_data(text: &str) -> String {
    lines(text).replace('%', "%25").replace('\n', "%0A")
}

/// `text` as a property of a GitHub workflow command.
pub(super) fn command_property(text: &str) -> String {
    command_data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_breaks_out() {
        assert_eq!(
            line("a\u{1b}[31m\n::error::##[x]"),
            "a\\u{1b}[31m\\n::error::##\\[x]"
        );
        assert_eq!(code("a`b"), "`` a`b ``");
        assert_eq!(fenced("diff", " ```\n+<b>"), "````diff\n ```\n+<b>\n````\n");
        assert_eq!(
            prose("see `<a>` ![i](u) <b>"),
            "see `<a>` !\\[i\\](u) &lt;b&gt;"
        );
        assert_eq!(prose("`a``<b>`"), "\\`a\\`\\`&lt;b&gt;\\`");
        assert_eq!(command_property("a,b:%\n"), "a%2Cb%3A%25%0A");
    }
}
