//! Make's syntax: lines, comments, assignments and references. Nothing is expanded here.

pub(super) struct LogicalLine {
    /// The number of its first line in the file.
    pub(super) number: usize,
    /// A continued line keeps its backslash and line end.
    pub(super) text: String,
}

pub(super) fn logical_lines(text: &str) -> Vec<LogicalLine> {
    let mut lines: Vec<LogicalLine> = Vec::new();
    let mut is_continuation = false;
    for (line, number) in text.lines().zip(1..) {
        if is_continuation && let Some(open) = lines.last_mut() {
            open.text.push('\n');
            open.text.push_str(line.strip_prefix('\t').unwrap_or(line));
        } else {
            let text = line.to_owned();
            lines.push(LogicalLine { number, text });
        }
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        is_continuation = backslashes % 2 == 1;
    }
    lines
}

/// A logical line that is not a rule's command, on one line and without its comment.
pub(super) fn join_and_strip_comment(line: &str) -> String {
    let pieces: Vec<&str> = line.split("\\\n").map(str::trim).collect();
    let joined = pieces.join(" ");
    let comment = outside_references(&joined)
        .find(|&(at, c)| c == '#' && !joined[..at].ends_with('\\'))
        .map_or(joined.len(), |(at, _)| at);
    joined[..comment].replace("\\#", "#").trim().to_owned()
}

/// The first word of `line`, and the rest.
pub(super) fn split_first_word(line: &str) -> (&str, &str) {
    match line.split_once([' ', '\t']) {
        Some((word, rest)) => (word, rest.trim()),
        None => (line, ""),
    }
}

/// The brackets of the references that are open at some point in a text.
#[derive(Default)]
struct OpenBrackets {
    brackets: Vec<char>,
    after_dollar: bool,
}

impl OpenBrackets {
    /// Takes the next character, and says whether it is outside every reference.
    fn advance(&mut self, c: char) -> bool {
        let was_outside = self.brackets.is_empty();
        let innermost = self.brackets.last().copied();
        match c {
            // Inside a reference, Make counts only the kind of bracket that opened it.
            '(' | '{' if self.after_dollar || innermost == Some(c) => self.brackets.push(c),
            ')' if innermost == Some('(') => _ = self.brackets.pop(),
            '}' if innermost == Some('{') => _ = self.brackets.pop(),
            _ => {}
        }
        // `$$` is a plain dollar sign.
        self.after_dollar = c == '$' && !self.after_dollar;
        was_outside && self.brackets.is_empty()
    }
}

/// The characters of `text` outside the brackets of every reference, with their offsets.
fn outside_references(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut open = OpenBrackets::default();
    text.char_indices().filter(move |&(_, c)| open.advance(c))
}

/// Splits `text` at the first `separator` that is not inside a reference.
pub(super) fn split_outside(text: &str, separator: char) -> Option<(&str, &str)> {
    let (at, _) = outside_references(text).find(|&(_, c)| c == separator)?;
    Some((&text[..at], &text[at + separator.len_utf8()..]))
}

/// A function's arguments. There is always at least one.
pub(super) fn split_arguments(text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut rest = text;
    while let Some((argument, after)) = split_outside(rest, ',') {
        arguments.push(argument);
        rest = after;
    }
    arguments.push(rest);
    arguments
}

/// What follows a `$`.
pub(super) enum Reference<'a> {
    /// `$$`.
    Dollar,
    /// A variable whose name is one character, as in `$@`.
    Short(&'a str),
    /// The text inside `$(…)` or `${…}`.
    Bracketed(&'a str),
}

/// The reference at the start of `text`, which is a `$`, and the text after it. `None` if nothing
/// follows the `$`.
pub(super) fn split_reference(text: &str) -> Option<(Reference<'_>, &str)> {
    let after_dollar = text.strip_prefix('$')?;
    match after_dollar.chars().next()? {
        '$' => Some((Reference::Dollar, &after_dollar[1..])),
        '(' | '{' => {
            // The first character outside is the `$` itself.
            let end = outside_references(text)
                .nth(1)
                .map_or(text.len(), |(at, _)| at);
            let inner = text["$(".len()..end].strip_suffix([')', '}']);
            let reference = Reference::Bracketed(inner.unwrap_or_default());
            Some((reference, &text[end..]))
        }
        first => {
            let (name, rest) = after_dollar.split_at(first.len_utf8());
            Some((Reference::Short(name), rest))
        }
    }
}

/// The name and the unsplit arguments, if the text inside a reference calls a function.
pub(super) fn split_function_call(inner: &str) -> Option<(&str, &str)> {
    let (name, arguments) = inner.split_once([' ', '\t'])?;
    let is_function = name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    is_function.then_some((name, arguments.trim_start()))
}

#[derive(Clone, Copy)]
pub(super) enum AssignOperator {
    /// The value is expanded at each use.
    Recursive,
    /// The value is expanded now.
    Simple,
    IfUnset,
    Append,
    /// The value is what a shell command prints.
    Shell,
}

const ASSIGN_OPERATORS: [(&str, AssignOperator); 7] = [
    ("=", AssignOperator::Recursive),
    (":=", AssignOperator::Simple),
    ("::=", AssignOperator::Simple),
    (":::=", AssignOperator::Simple),
    ("?=", AssignOperator::IfUnset),
    ("+=", AssignOperator::Append),
    ("!=", AssignOperator::Shell),
];

#[derive(Clone, Copy)]
pub(super) struct Assignment<'a> {
    pub(super) name: &'a str,
    pub(super) operator: AssignOperator,
    pub(super) value: &'a str,
}

impl<'a> Assignment<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Assignment<'a>> {
        let (at, sign) = outside_references(line).find(|(_, c)| matches!(c, '=' | ':'))?;
        let starts_earlier = sign == '=' && line[..at].ends_with(['?', '+', '!']);
        let operator_start = if starts_earlier { at - 1 } else { at };
        let (name, rest) = line.split_at(operator_start);
        let (spelling, operator) = ASSIGN_OPERATORS
            .into_iter()
            .find(|(spelling, _)| rest.starts_with(spelling))?;
        Some(Assignment {
            name: name.trim(),
            operator,
            value: rest[spelling.len()..].trim(),
        })
    }

    /// The assignment that `define <header>` makes.
    pub(super) fn of_define(header: &'a str, body: &'a str) -> Assignment<'a> {
        match Assignment::parse(header) {
            Some(assignment) => Assignment {
                value: body,
                ..assignment
            },
            None => Assignment {
                name: header,
                operator: AssignOperator::Recursive,
                value: body,
            },
        }
    }
}

/// `line` without the keywords that may come before an assignment.
pub(super) fn strip_modifiers(line: &str) -> &str {
    let mut rest = line;
    while let Some(("export" | "override" | "private", after)) = rest.split_once(' ') {
        rest = after.trim_start();
    }
    rest
}

/// The two sides of `ifeq (a,b)` or `ifeq "a" "b"`, given what follows the keyword.
pub(super) fn comparison_sides(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('(')
        .and_then(|inner| inner.strip_suffix(')'))
        .and_then(|inner| split_outside(inner, ','))
        .or(text.split_once(' '))
}

/// What `%` stands for, if `pattern` matches `word`.
pub(super) fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    match pattern.split_once('%') {
        Some((before, after)) => word.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == word).then_some(""),
    }
}
