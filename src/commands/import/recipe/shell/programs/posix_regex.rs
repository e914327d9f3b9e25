//! Translates sed's patterns, which see one line at a time, for the regex crate and a whole file.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Basic,
    /// With `-E`.
    Extended,
}

/// In basic patterns these are operators after a backslash, and in extended ones without it.
const SWITCHED: &str = "(){}|+?";

/// A pattern that never matches a line end.
#[derive(Default)]
pub(super) struct LinePattern {
    /// Without the anchors at its ends.
    pub(super) body: String,
    pub(super) starts_line: bool,
    pub(super) ends_line: bool,
    /// The text that it stands for, if it has no operator.
    pub(super) literal: Option<String>,
    pub(super) has_groups: bool,
}

/// One piece of a pattern.
enum Token {
    Literal(char),
    /// As the regex crate spells it.
    Operator(String),
}

impl LinePattern {
    /// `None` for what the regex crate has no way to say, such as a back-reference.
    pub(super) fn parse(text: &str, dialect: Dialect) -> Option<LinePattern> {
        let mut tokens = tokens(text, dialect)?;
        let is = |token: Option<&Token>, wanted: &str| match token {
            Some(Token::Operator(operator)) => operator == wanted,
            _ => false,
        };
        let has_choices = tokens.iter().any(|token| is(Some(token), "|"));
        let mut pattern = LinePattern {
            has_groups: tokens.iter().any(|token| is(Some(token), "(")),
            starts_line: !has_choices && is(tokens.first(), "^"),
            ends_line: !has_choices && is(tokens.last(), "$"),
            ..LinePattern::default()
        };
        if pattern.ends_line {
            tokens.pop();
        }
        let mut literal =
            Some(String::new()).filter(|_| !pattern.starts_line && !pattern.ends_line);
        for token in tokens.iter().skip(usize::from(pattern.starts_line)) {
            match token {
                Token::Literal(c) => {
                    pattern.body += &escaped(*c);
                    literal.iter_mut().for_each(|text| text.push(*c));
                }
                Token::Operator(operator) => {
                    pattern.body += operator;
                    literal = None;
                }
            }
        }
        if has_choices {
            pattern.body = format!("(?:{})", pattern.body);
        }
        Some(LinePattern { literal, ..pattern })
    }

    pub(super) fn with_anchors(&self) -> String {
        let start = if self.starts_line { "^" } else { "" };
        let end = if self.ends_line { "$" } else { "" };
        format!("{start}{}{end}", self.body)
    }

    /// For the whole of a line in which it is found, without the line end.
    pub(super) fn whole_line(&self) -> String {
        let before = if self.starts_line { "" } else { ".*" };
        let after = if self.ends_line { "$" } else { ".*" };
        format!("^{before}{}{after}", self.body)
    }

    /// Whether a line has room for a second match.
    pub(super) fn may_match_twice(&self) -> bool {
        let takes_the_rest = self.body.ends_with(".*") && !self.body.ends_with(r"\.*");
        !self.starts_line && !self.ends_line && !takes_the_rest
    }
}

fn escaped(c: char) -> String {
    if r"\.+*?()|[]{}^$".contains(c) {
        format!(r"\{c}")
    } else {
        c.to_string()
    }
}

fn tokens(text: &str, dialect: Dialect) -> Option<Vec<Token>> {
    let is_extended = dialect == Dialect::Extended;
    let mut tokens = Vec::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let follows_opening = match tokens.last() {
            Some(Token::Operator(last)) => ["(", "|", "^"].contains(&last.as_str()),
            Some(Token::Literal(_)) => false,
            None => true,
        };
        let rest = String::from_iter(chars.clone().take(2));
        let precedes_closing = ["", r"\)", r"\|"].contains(&rest.as_str());
        let is_operator = match c {
            '\\' => {
                tokens.push(escape(chars.next()?, dialect)?);
                continue;
            }
            '[' => {
                tokens.push(Token::Operator(bracket_expression(&mut chars)?));
                continue;
            }
            '\n' => return None,
            '.' => true,
            '*' => !follows_opening,
            '^' => is_extended || follows_opening,
            '$' => is_extended || precedes_closing,
            _ => is_extended && SWITCHED.contains(c),
        };
        tokens.push(if is_operator {
            Token::Operator(c.to_string())
        } else {
            Token::Literal(c)
        });
    }
    Some(tokens)
}

/// What `c` is after a backslash.
fn escape(c: char, dialect: Dialect) -> Option<Token> {
    Some(match c {
        's' => Token::Operator(r"[^\S\n]".into()),
        'W' => Token::Operator(r"[^\w\n]".into()),
        'S' | 'w' | 'b' | 'B' | '<' | '>' => Token::Operator(format!(r"\{c}")),
        't' => Token::Literal('\t'),
        _ if c.is_alphanumeric() || "`'\n".contains(c) => return None,
        _ if dialect == Dialect::Basic && SWITCHED.contains(c) => Token::Operator(c.to_string()),
        _ => Token::Literal(c),
    })
}

/// Reads what follows `[`. In there a backslash is itself, but for GNU's `\n` and `\t`.
fn bracket_expression(chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    let is_negated = chars.next_if_eq(&'^').is_some();
    let mut members = String::new();
    loop {
        match chars.next()? {
            ']' if !members.is_empty() => break,
            '[' if chars.next_if_eq(&':').is_some() => {
                let name = String::from_iter(chars.by_ref().take_while(|c| *c != ']'));
                members += &match name.as_str() {
                    "space:" => r" \t\r\f\v".to_owned(),
                    _ => format!("[:{name}]"),
                };
            }
            '\\' if chars.next_if_eq(&'t').is_some() => members += r"\t",
            '\\' if chars.peek() == Some(&'n') => return None,
            c @ ('\\' | '[' | ']' | '&' | '~' | '^') => members.extend(['\\', c]),
            c => members.push(c),
        }
    }
    Some(if is_negated {
        format!(r"[^\n{members}]").replace(r"\n-", r"\n\-")
    } else {
        format!("[{members}]")
    })
}
