//! The block structure of a Go template: what `if`, `range`, `with` and `define` enclose.
//!
//! Of the expressions in an action, only the variables are read.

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

/// What the action says, as far as `inside` has it.
pub(crate) fn expression(inside: &[u8]) -> &[u8] {
    let content = content(inside);
    let said = &content[..memmem::find(content, CLOSING).unwrap_or(content.len())];
    said.strip_suffix(b"-").unwrap_or(said).trim_ascii_end()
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
            ImbalanceKind::NestedDefine => "a `define` is inside a block that has no `end`",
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
    /// The first variable that is used where none of that name is declared, by its place.
    pub(crate) undeclared: Option<Range<usize>>,
    /// The variables in scope, while it is read.
    declared: Vec<&'a [u8]>,
    text: &'a [u8],
}

struct OpenBlock {
    start: usize,
    opened_by: Keyword,
    has_final_else: bool,
    /// How many variables were in scope before it.
    outer_variables: usize,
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
                outer_variables: self.declared.len(),
            }),
            Keyword::Else | Keyword::ElseIf => match open.last_mut() {
                Some(block) if block.opened_by == Keyword::Open && !block.has_final_else => {
                    block.has_final_else = keyword == Keyword::Else;
                }
                _ => return Err(ImbalanceKind::StrayElse),
            },
            Keyword::End => {
                let block = open.pop().ok_or(ImbalanceKind::StrayEnd)?;
                self.declared.truncate(block.outer_variables);
                if block.opened_by == Keyword::Define {
                    let span = block.start..end;
                    let name = first_quoted(&self.text[span.clone()]);
                    self.defines.push(Define { name, span });
                }
            }
            Keyword::Comment if open.is_empty() => self.comments.push(start..end),
            Keyword::Comment | Keyword::Other => {}
        }
        if keyword != Keyword::Comment {
            // A define sees no variable from outside.
            let define = open
                .first()
                .filter(|block| block.opened_by == Keyword::Define);
            self.read_variables(start..end, define.map_or(0, |block| block.outer_variables));
        }
        Ok(end)
    }

    /// The first `hidden` variables are out of the `action`'s reach.
    fn read_variables(&mut self, action: Range<usize>, hidden: usize) {
        let text = &self.text[..action.end];
        let mut named = Vec::new();
        let mut at = action.start;
        while at < text.len() {
            let rest = &text[at..];
            if rest.starts_with(b":=") {
                self.declared
                    .extend(named.drain(..).map(|name: Range<usize>| &text[name]));
            }
            let length = match rest[0] {
                b'"' | b'\'' | b'`' => string_length(rest).unwrap_or(1),
                b'$' => {
                    1 + rest[1..]
                        .iter()
                        .take_while(|byte| is_name_byte(**byte))
                        .count()
                }
                _ => 1,
            };
            if rest[0] == b'$' && length > 1 {
                named.push(at..at + length);
            }
            at += length;
        }
        named.retain(|name| !self.declared[hidden..].contains(&&text[name.clone()]));
        if self.undeclared.is_none() {
            self.undeclared = named.into_iter().next();
        }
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

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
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
    fn a_variable_lasts_until_the_end_of_its_block() {
        for (text, undeclared) in [
            (
                r#"{{ $a := 1 }}{{ range $i, $v := $.l }}{{ $a }}{{ $v.x "$b" }}{{ end }}"#,
                None,
            ),
            ("{{ if . }}{{ $a := 1 }}{{ end }}{{ $a = 2 }}", Some("$a")),
            (
                r#"{{ $a_1 := 1 }}{{ define "x" }}{{ $a_1 }}{{ end }}"#,
                Some("$a_1"),
            ),
        ] {
            let found = Template::parse(text.as_bytes()).unwrap().undeclared;
            assert_eq!(found.map(|name| &text[name]), undeclared, "{text}");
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
