//! Keeps names and contents from a stranger's pull request as text, wherever they are shown.

/// Characters that a terminal obeys, or that reorder what a reader sees.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// `text` on one line of a terminal or a CI log. CI runners obey `##[` and `##vso[` anywhere in a line.
pub(crate) fn line(text: &str) -> String {
    let show = |c: char| {
        if is_active(c) && c != '\t' {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars()
        .map(show)
        .collect::<String>()
        .replace("##[", "##\\[")
        .replace("##vso[", "##vso\\[")
}

/// Several lines, each made safe.
pub(crate) fn lines(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("reports hold only text and numbers");
    let show = |c: char| {
        if is_active(c) && c != '\n' {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    text.chars()
        .map(show)
        .collect::<String>()
        .replace("##[", "##\\u005b")
        + "\n"
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as inline Markdown code.
pub(super) fn code(text: &str) -> String {
    let (text, fence) = (line(text), "`".repeat(longest_run_of_backticks(text) + 1));
    let pad = if fence.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `text` as a Markdown block that nothing in it can close. Every line gets a mark before it, or has one
/// from its diff, so that none is a workflow command either.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat((longest_run_of_backticks(text) + 1).max(3));
    let guard = |text: &str| {
        if text.trim_start().starts_with("::") {
            line(text).replacen("::", ":\u{200b}:", 1)
        } else {
            line(text)
        }
    };
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        text.lines().map(guard).collect::<Vec<_>>().join("\n")
    )
}

/// A sentence as Markdown. What stands in a pair of backticks stays code, and all else is plain text:
/// no HTML, link, image, emphasis or mention.
pub(super) fn prose(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let plain = |text: &str| {
        let escape = |c: char| match c {
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            '&' => "&amp;".to_owned(),
            '@' => "@\u{200b}".to_owned(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => format!("\\{c}"),
            _ => c.to_string(),
        };
        line(text).chars().map(escape).collect::<String>()
    };
    if parts.len().is_multiple_of(2)
        || parts
            .iter()
            .skip(1)
            .take(parts.len().saturating_sub(2))
            .any(|part| part.is_empty())
    {
        return plain(text);
    }
    parts
        .iter()
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 1 {
                code(part)
            } else {
                plain(part)
            }
        })
        .collect()
}

/// `text` as the message of a GitHub workflow command.
pub(super) fn command_data(text: &str) -> String {
    lines(text).replace('%', "%25").replace('\n', "%0A")
}

/// `text` as one of its properties.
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
