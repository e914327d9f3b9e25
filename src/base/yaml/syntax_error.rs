//! Explains why a text is not YAML. The parser's own message rarely names the usual causes.

use granit_parser::{ErrorKind as ScanErrorKind, ScanError};

use crate::base::error::Error;
use crate::base::limits::{Limit, Limits};
use crate::base::text;

const NO_BREAK_SPACE: char = '\u{a0}';

/// How many lines are searched for a cause, starting one before the line that the parser names.
const NEARBY_LINES: usize = 3;

/// Turns the parser's error about `source` into ours.
pub(super) fn explain(error: &ScanError, source: &str, limits: &Limits) -> Error {
    if let Some(conflict) = conflict_in(source) {
        return conflict;
    }
    let line = error.marker().line();
    if *error.kind() == ScanErrorKind::RecursionLimitExceeded {
        return limits
            .exceeded(Limit::YamlDepth, "the nesting")
            .on_line(line);
    }
    if let Some(mistake) = mistake_near(source, line) {
        return mistake;
    }
    Error::invalid(
        format!("this is not valid YAML: {}", error.info()),
        "check the indentation, and quote values that start with `*`, `>`, `{` or `!`, or \
         hold `: `",
    )
    .on_line(line)
}

/// The error for a file in which a merge left its markers.
pub(crate) fn conflict_in(source: &str) -> Option<Error> {
    let line = text::merge_marker(source.as_bytes())?;
    let error = Error::invalid(
        "a merge left conflict markers here",
        "resolve the conflict and remove the `<<<<<<<`, `=======` and `>>>>>>>` lines",
    );
    Some(error.on_line(line))
}

/// The error for a common mistake on or next to the line with this number.
fn mistake_near(source: &str, line: usize) -> Option<Error> {
    let first_line = line.saturating_sub(1).max(1);
    let nearby: Vec<&str> = source
        .lines()
        .skip(first_line - 1)
        .take(NEARBY_LINES)
        .collect();
    for mistake in CommonMistake::ALL {
        if let Some(offset) = nearby.iter().position(|text| mistake.is_in(text)) {
            return Some(mistake.error().on_line(first_line + offset));
        }
    }
    None
}

/// What an editor or a paste from a web page tends to leave in a file.
#[derive(Clone, Copy)]
enum CommonMistake {
    TabIndent,
    NoBreakSpaceIndent,
    NoBreakSpaceAfterColon,
    MarkdownFence,
}

impl CommonMistake {
    /// In the order in which they are looked for.
    const ALL: [CommonMistake; 4] = [
        CommonMistake::TabIndent,
        CommonMistake::NoBreakSpaceIndent,
        CommonMistake::NoBreakSpaceAfterColon,
        CommonMistake::MarkdownFence,
    ];

    fn is_in(self, line: &str) -> bool {
        let indentation = &line[..line.len() - line.trim_start().len()];
        match self {
            CommonMistake::TabIndent => indentation.contains('\t'),
            CommonMistake::NoBreakSpaceIndent => indentation.contains(NO_BREAK_SPACE),
            CommonMistake::NoBreakSpaceAfterColon => line.contains(&format!(":{NO_BREAK_SPACE}")),
            CommonMistake::MarkdownFence => line.contains("```"),
        }
    }

    fn error(self) -> Error {
        match self {
            CommonMistake::TabIndent => Error::invalid(
                "this line is indented with a tab, which YAML forbids",
                "indent with plain spaces",
            ),
            CommonMistake::NoBreakSpaceIndent => Error::invalid(
                "this line is indented with a no-break space, which YAML forbids",
                "indent with plain spaces",
            ),
            CommonMistake::NoBreakSpaceAfterColon => Error::invalid(
                "a no-break space follows the colon",
                "replace it with a plain space",
            ),
            CommonMistake::MarkdownFence => Error::invalid(
                "this is a Markdown fence, not YAML",
                "delete the line, and the one that closes it",
            ),
        }
    }
}
