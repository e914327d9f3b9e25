//! `sed`: substitutions, and lines that are deleted, added or changed where a pattern is found.

use super::arguments::Arguments;
use super::posix_regex::{Dialect, LinePattern};
use crate::commands::import::recipe::edit::{EditAction, Fidelity};
use crate::commands::import::recipe::tags;
use crate::model::transform::{Action, Replacement};

/// The options that change what is printed, or where the script is.
const UNSUPPORTED: &[&str] = &["n", "quiet", "silent", "z", "null-data", "f", "file"];

/// Gives the changes, and the files that they are made to in place.
pub(super) fn read(words: &[String]) -> Option<(Vec<EditAction>, Vec<String>)> {
    let words = without_backup_suffix(words);
    let arguments = Arguments::parse(&words, &["e", "expression", "f", "file"]);
    if arguments.has(UNSUPPORTED) {
        return None;
    }
    let mut files = arguments.operands.clone();
    let mut scripts = Vec::from_iter(
        arguments
            .all_values("e")
            .chain(arguments.all_values("expression")),
    );
    if scripts.is_empty() && !files.is_empty() {
        scripts.push(files.remove(0));
    }
    if !arguments.has(&["i", "in-place"]) && !files.is_empty() {
        return None;
    }
    let is_extended = arguments.has(&["E", "r", "regexp-extended"]);
    let dialect = if is_extended {
        Dialect::Extended
    } else {
        Dialect::Basic
    };
    let mut changes = Vec::new();
    for script in scripts {
        let mut reader = ScriptReader {
            rest: script,
            dialect,
        };
        while reader.skip_separators() {
            changes.push(reader.command()?);
        }
    }
    Some((changes, files.into_iter().map(str::to_owned).collect()))
}

/// Makes a plain `-i` of GNU's `-i.bak` and of BSD's `-i ''`.
fn without_backup_suffix(words: &[String]) -> Vec<String> {
    let mut plain: Vec<String> = Vec::new();
    for word in words {
        let follows_option = plain.last().is_some_and(|last| last == "-i");
        if word.starts_with("-i.") || word == "-i~" {
            plain.push("-i".to_owned());
        } else if !(follows_option && ["", ".bak"].contains(&word.as_str())) {
            plain.push(word.clone());
        }
    }
    plain
}

/// The lines that a command is for.
enum Address {
    All,
    First,
    Matching(LinePattern),
    /// From a line that matches one pattern to the next that matches the other.
    Between(LinePattern, LinePattern),
    /// A matching line, and this many after it.
    AndNext(LinePattern, usize),
}

/// A piece of what a substitution writes.
enum Written {
    Text(char),
    /// Number 0 is the whole match.
    Group(usize),
}

/// A method returns `None` for what cannot be read or translated.
struct ScriptReader<'a> {
    rest: &'a str,
    dialect: Dialect,
}

impl ScriptReader<'_> {
    /// Says whether a command follows.
    fn skip_separators(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches([';', '\n', ' ', '\t']);
        !self.rest.is_empty()
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &str {
        let end = self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// Reads up to and including `delimiter`, which is itself after a backslash.
    fn delimited(&mut self, delimiter: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next_char()? {
                c if c == delimiter => return Some(text),
                '\\' if self.rest.starts_with(delimiter) => text.push(self.next_char()?),
                '\\' => text.extend(['\\', self.next_char()?]),
                c => text.push(c),
            }
        }
    }

    /// An empty pattern stands for an earlier one, and a mark for a value that is not known.
    fn pattern(&mut self, delimiter: char) -> Option<LinePattern> {
        let text = self.delimited(delimiter)?;
        if text.is_empty() || tags::lookup_in(&text).is_some() {
            return None;
        }
        LinePattern::parse(&text, self.dialect)
    }

    fn address(&mut self) -> Option<Address> {
        if self.eat("1") {
            return Some(Address::First);
        }
        let delimiter = match self.rest.chars().next()? {
            '/' => self.next_char()?,
            '\\' => self.next_char().and(self.next_char())?,
            _ => return Some(Address::All),
        };
        let first = self.pattern(delimiter)?;
        if self.eat(",/") {
            return Some(Address::Between(first, self.pattern('/')?));
        }
        if self.eat(",+") {
            let count = self.take_while(|c| c.is_ascii_digit()).parse().ok()?;
            return Some(Address::AndNext(first, count));
        }
        Some(Address::Matching(first))
    }

    fn command(&mut self) -> Option<EditAction> {
        let address = self.address()?;
        self.take_while(|c| c == ' ');
        match self.next_char()? {
            's' => self.substitution(&address),
            'd' => deletion(&address),
            verb @ ('a' | 'i' | 'c') => new_line(verb, &address, &self.line_text()?),
            _ => None,
        }
    }

    /// The text of `a`, `i` or `c`, in GNU's form on one line.
    fn line_text(&mut self) -> Option<String> {
        self.take_while(|c| c == ' ');
        _ = self.eat("\\\n") || self.eat("\\");
        let mut text = String::new();
        while let Some(c) = self.next_char().filter(|c| *c != '\n') {
            text.push(if c == '\\' {
                unescaped(self.next_char()?)?
            } else {
                c
            });
        }
        Some(text)
    }

    fn substitution(&mut self, address: &Address) -> Option<EditAction> {
        let delimiter = self.next_char()?;
        let pattern = self.pattern(delimiter)?;
        let written = written(&self.delimited(delimiter)?)?;
        let is_global = match self.take_while(char::is_alphanumeric) {
            "" => false,
            "g" => true,
            _ => return None,
        };
        let is_for_each_match = is_global || !pattern.may_match_twice();
        let is_once_a_line = !is_global || !pattern.may_match_twice();
        match address {
            Address::All if is_for_each_match => every_match(&pattern, &written),
            Address::All => first_match(".*?", &pattern, &written, Fidelity::Exact),
            Address::Matching(wanted)
                if is_for_each_match && pattern.body.contains(&wanted.with_anchors()) =>
            {
                every_match(&pattern, &written)
            }
            // With no way to look ahead, the address is taken to come before the match.
            Address::Matching(wanted) if !wanted.has_groups && is_once_a_line => {
                let lead = if wanted.starts_line { "" } else { ".*?" };
                let before = format!("{lead}{}.*?", wanted.body);
                first_match(&before, &pattern, &written, Fidelity::Approximate)
            }
            _ => None,
        }
    }
}

/// What `c` is after a backslash. `None` for GNU's changes of case.
fn unescaped(c: char) -> Option<char> {
    match c {
        'n' => Some('\n'),
        't' => Some('\t'),
        _ if c.is_alphanumeric() => None,
        _ => Some(c),
    }
}

fn written(replacement: &str) -> Option<Vec<Written>> {
    let mut pieces = Vec::new();
    let mut chars = replacement.chars();
    while let Some(c) = chars.next() {
        pieces.push(match c {
            '&' => Written::Group(0),
            '\\' => match chars.next()? {
                digit @ '0'..='9' => Written::Group(digit.to_digit(10)? as usize),
                other => Written::Text(unescaped(other)?),
            },
            _ => Written::Text(c),
        });
    }
    Some(pieces)
}

/// The `with` for `written`. `renumber` gives the number that each group has in the new pattern.
fn spell(written: &[Written], renumber: impl Fn(usize) -> usize) -> String {
    let mut with = String::new();
    for piece in written {
        match piece {
            Written::Text(c) => with.push(*c),
            Written::Group(group) => with += &format!("${{{}}}", renumber(*group)),
        }
    }
    with
}

fn every_match(pattern: &LinePattern, written: &[Written]) -> Option<EditAction> {
    let with = spell(written, |group| group);
    let is_plain = written
        .iter()
        .all(|piece| matches!(piece, Written::Text(_)));
    if let Some(literal) = pattern.literal.as_ref().filter(|_| is_plain) {
        let action = Action::Text(Replacement::of_text(literal, &with).ok()?);
        return Some(EditAction {
            action,
            fidelity: Fidelity::Exact,
        });
    }
    // After the last line end there is no line for sed, but there is a place for `^` and `$`.
    if pattern.body.is_empty() || pattern.body == ".*" {
        return None;
    }
    let regex = pattern.with_anchors();
    let flags = if regex.contains(['^', '$']) {
        "(?m)"
    } else {
        ""
    };
    EditAction::of_pattern(&format!("{flags}{regex}"), &with, Fidelity::Exact)
}

/// For the first match in each line that starts with what `before` matches.
fn first_match(
    before: &str,
    pattern: &LinePattern,
    written: &[Written],
    fidelity: Fidelity,
) -> Option<EditAction> {
    let regex = pattern.with_anchors();
    let uses_whole_match = written
        .iter()
        .any(|piece| matches!(piece, Written::Group(0)));
    let (regex, with) = if uses_whole_match {
        (format!("({regex})"), spell(written, |group| group + 2))
    } else {
        (regex, spell(written, |group| group + 1))
    };
    EditAction::of_pattern(
        &format!("(?m)^({before}){regex}"),
        &format!("${{1}}{with}"),
        fidelity,
    )
}

fn deletion(address: &Address) -> Option<EditAction> {
    let lines = match address {
        Address::All => return None,
        Address::First => r"\A.*".to_owned(),
        Address::Matching(line) => line.whole_line(),
        Address::AndNext(first, count) => format!(r"{}(?:\n.*){{0,{count}}}", first.whole_line()),
        Address::Between(first, last) => {
            format!(r"{}\n(?:.*\n)*?{}", first.whole_line(), last.whole_line())
        }
    };
    // Where the last line of a range is missing, sed deletes up to the end.
    let fidelity = match address {
        Address::Between(..) => Fidelity::Approximate,
        _ => Fidelity::Exact,
    };
    EditAction::of_pattern(&format!(r"(?m){lines}\n?"), "", fidelity)
}

/// For `a`, `i` and `c`.
fn new_line(verb: char, address: &Address, text: &str) -> Option<EditAction> {
    let line = match address {
        Address::First => r"\A.*".to_owned(),
        Address::Matching(line) => line.whole_line(),
        Address::All | Address::Between(..) | Address::AndNext(..) => return None,
    };
    let with = match verb {
        'a' => format!("${{0}}\n{text}"),
        'i' => format!("{text}\n${{0}}"),
        _ => text.to_owned(),
    };
    EditAction::of_pattern(&format!("(?m){line}"), &with, Fidelity::Exact)
}
