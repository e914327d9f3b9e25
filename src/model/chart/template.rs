//! The block structure of a Go template: what `if`, `range`, `with` and `define` enclose.
//!
//! The expressions in an action are not read. The crates that parse Go templates do read them, and
//! fail on each function of Helm's that they were not told of.

use std::fmt;
use std::ops::Range;

use memchr::memmem;

pub(crate) const OPENING: &[u8] = b"{{";
const CLOSING: &[u8] = b"}}";

/// What an action does to the nesting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// `if`, `with`, `range` or `block`.
    Open,
    Define,
    /// `else if` or `else with`, which more branches may follow.
    ElseIf,
    Else,
    End,
    Comment,
    Other,
}

impl Keyword {
    /// Of the action in which `inside` follows the `{{`.
    pub(crate) fn of(inside: &[u8]) -> Keyword {
        let content = content(inside);
        let word = leading_word(content);
        let next_word = leading_word(content[word.len()..].trim_ascii_start());
        match word {
            b"if" | b"with" | b"range" | b"block" => Keyword::Open,
            b"define" => Keyword::Define,
            b"else" if next_word.is_empty() => Keyword::Else,
            b"else" => Keyword::ElseIf,
            b"end" => Keyword::End,
            _ if content.starts_with(b"/*") => Keyword::Comment,
            _ => Keyword::Other,
        }
    }
}

/// `inside` without the `-` that trims, and without white space.
fn content(inside: &[u8]) -> &[u8] {
    let untrimmed = inside.strip_prefix(b"-").unwrap_or(inside);
    untrimmed.trim_ascii_start()
}

fn leading_word(text: &[u8]) -> &[u8] {
    let letters = text.iter().take_while(|byte| byte.is_ascii_alphanumeric());
    &text[..letters.count()]
}

/// Why Helm cannot parse a template.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Imbalance {
    /// Where the action at fault starts.
    pub(crate) offset: usize,
    kind: ImbalanceKind,
}

#[derive(Debug, PartialEq, Eq)]
enum ImbalanceKind {
    UnclosedAction,
    UnclosedBlock,
    StrayEnd,
    StrayElse,
    NestedDefine,
}

impl fmt::Display for Imbalance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ImbalanceKind::UnclosedAction => "an action or comment is not closed",
            ImbalanceKind::UnclosedBlock => "a block has no `end`",
            ImbalanceKind::StrayEnd => "an `end` closes nothing",
            ImbalanceKind::StrayElse => "an `else` has no branch to follow",
            ImbalanceKind::NestedDefine => "a `define` lies inside a block that has no `end`",
        })
    }
}

/// A named template.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Define<'a> {
    pub(crate) name: &'a [u8],
    /// From the `define` action through its `end`.
    pub(crate) span: Range<usize>,
}

/// A template whose blocks balance.
#[derive(Debug, Default)]
pub(crate) struct Template<'a> {
    pub(crate) defines: Vec<Define<'a>>,
    /// The comments outside any block.
    comments: Vec<Range<usize>>,
    text: &'a [u8],
}

struct OpenBlock {
    start: usize,
    opened_by: Keyword,
    has_final_else: bool,
}

impl<'a> Template<'a> {
    pub(crate) fn parse(text: &'a [u8]) -> Result<Template<'a>, Imbalance> {
        let mut template = Template {
            text,
            ..Template::default()
        };
        let mut open = Vec::new();
        let mut searched = 0;
        while let Some(found) = memmem::find(&text[searched..], OPENING) {
            let offset = searched + found;
            let action = template.read_action(offset, &mut open);
            searched = action.map_err(|kind| Imbalance { offset, kind })?;
        }
        match open.last() {
            None => Ok(template),
            Some(block) => Err(Imbalance {
                offset: block.start,
                kind: ImbalanceKind::UnclosedBlock,
            }),
        }
    }

    /// Returns where the action at `start` ends.
    fn read_action(
        &mut self,
        start: usize,
        open: &mut Vec<OpenBlock>,
    ) -> Result<usize, ImbalanceKind> {
        let inside = &self.text[start + OPENING.len()..];
        let keyword = Keyword::of(inside);
        let length = action_length(inside, keyword).ok_or(ImbalanceKind::UnclosedAction)?;
        let end = start + OPENING.len() + length;
        match keyword {
            Keyword::Define if !open.is_empty() => return Err(ImbalanceKind::NestedDefine),
            Keyword::Open | Keyword::Define => open.push(OpenBlock {
                start,
                opened_by: keyword,
                has_final_else: false,
            }),
            Keyword::Else | Keyword::ElseIf => match open.last_mut() {
                Some(block) if block.opened_by == Keyword::Open && !block.has_final_else => {
                    block.has_final_else = keyword == Keyword::Else;
                }
                _ => return Err(ImbalanceKind::StrayElse),
            },
            Keyword::End => {
                let block = open.pop().ok_or(ImbalanceKind::StrayEnd)?;
                if block.opened_by == Keyword::Define {
                    let span = block.start..end;
                    let name = first_quoted(&self.text[span.clone()]);
                    self.defines.push(Define { name, span });
                }
            }
            Keyword::Comment if open.is_empty() => self.comments.push(start..end),
            Keyword::Comment | Keyword::Other => {}
        }
        Ok(end)
    }

    pub(crate) fn text_of(&self, define: &Define<'_>) -> &'a [u8] {
        &self.text[define.span.clone()]
    }

    /// All that is no define, comment or white space.
    pub(crate) fn outside_defines(&self) -> Vec<u8> {
        let mut rest = self.text.to_vec();
        let defines = self.defines.iter().map(|define| &define.span);
        for span in defines.chain(&self.comments) {
            rest[span.clone()].fill(b' ');
        }
        rest.retain(|byte| !byte.is_ascii_whitespace());
        rest
    }
}

/// How much of `inside` belongs to the action, with its `}}`. A string or a comment may hold those
/// two characters too.
fn action_length(inside: &[u8], keyword: Keyword) -> Option<usize> {
    let mut at = 0;
    if keyword == Keyword::Comment {
        at = memmem::find(inside, b"*/")?;
    }
    while !inside[at..].starts_with(CLOSING) {
        at += match inside.get(at)? {
            b'"' | b'\'' | b'`' => string_length(&inside[at..])?,
            _ => 1,
        };
    }
    Some(at + CLOSING.len())
}

/// The length of the string that `text` starts with, with its quotes.
fn string_length(text: &[u8]) -> Option<usize> {
    let quote = *text.first()?;
    let has_escapes = quote != b'`';
    let mut at = 1;
    while *text.get(at)? != quote {
        let is_escape = has_escapes && text[at] == b'\\';
        at += if is_escape { 2 } else { 1 };
    }
    Some(at + 1)
}

fn first_quoted(text: &[u8]) -> &[u8] {
    let mut pieces = text.split(|byte| matches!(byte, b'"' | b'`'));
    pieces.nth(1).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> Option<ImbalanceKind> {
        Some(Template::parse(text.as_bytes()).err()?.kind)
    }

    #[test]
    fn strings_and_comments_hide_actions() {
        for text in [
            "{{- if .a }}{{ else if .b }}{{ else -}}{{end}}",
            r#"{{ "{{ end }} \" }}" }} {{ `{{ if \` }}"#,
            "{{- /* it's {{ if }} */ -}} {{ endless }} {{ '}' }}",
        ] {
            assert_eq!(fault(text), None, "{text}");
        }
    }

    #[test]
    fn each_imbalance_is_found() {
        for (text, kind) in [
            (
                "{{ if .a }}{{ with .b }}{{ end }}",
                ImbalanceKind::UnclosedBlock,
            ),
            ("{{ end }}{{ if .a }}", ImbalanceKind::StrayEnd),
            (
                "{{ if .a }}{{ else }}{{ else }}{{ end }}",
                ImbalanceKind::StrayElse,
            ),
            (
                r#"{{ if .a }}{{ define "x" }}"#,
                ImbalanceKind::NestedDefine,
            ),
            ("{{/* open }}", ImbalanceKind::UnclosedAction),
            (r#"{{ "a\"#, ImbalanceKind::UnclosedAction),
        ] {
            assert_eq!(fault(text), Some(kind), "{text}");
        }
    }

    #[test]
    fn defines_are_listed_with_their_text() {
        let define = r#"{{- define "a.b" -}}{{ if . }}x{{ end }}{{- end }}"#;
        let text = format!("{{{{/* note */}}}}\n{define}\nrest\n");
        let template = Template::parse(text.as_bytes()).unwrap();
        assert_eq!(template.defines[0].name, b"a.b");
        assert_eq!(template.text_of(&template.defines[0]), define.as_bytes());
        assert_eq!(template.outside_defines(), b"rest");
    }
}
