//! Parses the POSIX shell that recipes are written in. `while` and `case` are passed over whole.
//!
//! brush-parser parses all of bash, but does not limit nesting: a long run of `(` makes it
//! backtrack for exponential time or overflow the stack. `import` reads every Makefile that it
//! finds, so reading must always end. Here nothing backtracks, and the depth is limited.

use std::ops::Range;

use super::syntax::TrimExtent::{Longest, Shortest};
use super::syntax::TrimSide::{End, Start};
use super::syntax::{
    Block, Parameter, ParameterOperator, Pipeline, Quoting, Script, ShellCommand, SimpleCommand,
    Word, WordPiece, is_name_char,
};

/// How deeply commands and substitutions may nest.
const MAX_DEPTH: usize = 40;

/// The keywords that end a list of commands.
const CLOSING_KEYWORDS: [&str; 7] = ["}", "then", "elif", "else", "fi", "do", "done"];

/// Each comes before those that it starts with.
const PARAMETER_OPERATORS: [(&str, ParameterOperator); 11] = [
    (":-", ParameterOperator::Default),
    (":=", ParameterOperator::Default),
    (":?", ParameterOperator::Plain),
    ("##", ParameterOperator::Trim(Start, Longest)),
    ("%%", ParameterOperator::Trim(End, Longest)),
    ("//", ParameterOperator::Replace),
    ("#", ParameterOperator::Trim(Start, Shortest)),
    ("%", ParameterOperator::Trim(End, Shortest)),
    ("/", ParameterOperator::Replace),
    ("-", ParameterOperator::Default),
    (":", ParameterOperator::Substring),
];

#[derive(Clone, Copy)]
enum Redirection {
    Input,
    Output,
    /// Its body is not parsed, so neither is the script that has one.
    HereDocument,
    /// It names no file for stdin or stdout.
    Other,
}

/// Each comes before those that it starts with.
const REDIRECTIONS: [(&str, Redirection); 7] = [
    ("<<<", Redirection::Other),
    ("<<", Redirection::HereDocument),
    (">&", Redirection::Other),
    (">>", Redirection::Output),
    (">|", Redirection::Output),
    ("<", Redirection::Input),
    (">", Redirection::Output),
];

/// `None` if `text` is not shell that we can read.
pub(super) fn parse(text: &str) -> Option<Script> {
    parse_at_depth(text, 0)
}

/// Where each of the commands is that `&&` or `;` join in `text`, with what follows its `||`.
pub(crate) fn parts(text: &str) -> Option<Vec<Range<usize>>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    for pipeline in parse(text)? {
        match parts.last_mut() {
            Some(last) if pipeline.is_fallback => last.end = pipeline.span.end,
            _ => parts.push(pipeline.span),
        }
    }
    Some(parts)
}

fn parse_at_depth(text: &str, depth: usize) -> Option<Script> {
    let mut parser = ShellParser {
        rest: text,
        length: text.len(),
        depth,
    };
    let script = parser.script()?;
    parser.rest.is_empty().then_some(script)
}

fn ends_word(c: char) -> bool {
    c.is_ascii_whitespace() || ";&|<>()".contains(c)
}

fn on_one_line(source: &str) -> String {
    let joined = source.replace("\\\n", " ");
    joined.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A method that reads part of the grammar returns `None` for a syntax error, which ends the parse.
struct ShellParser<'a> {
    rest: &'a str,
    /// Of the whole text.
    length: usize,
    depth: usize,
}

impl<'a> ShellParser<'a> {
    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Skips `token` if it comes next, and says whether it did.
    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Skips the first of `tokens` that comes next, and returns its meaning.
    fn eat_one_of<T: Copy>(&mut self, tokens: &[(&str, T)]) -> Option<T> {
        let (_, meaning) = tokens.iter().find(|(token, _)| self.eat(token))?;
        Some(*meaning)
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !accepts(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// Skips spaces, continuations and a comment.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
        if self.eat("#") {
            self.take_while(|c| c != '\n');
        }
    }

    fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest
            .strip_prefix(keyword)
            .is_some_and(|after| after.is_empty() || after.starts_with(ends_word))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blank_lines();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Option<()> {
        self.eat_keyword(keyword).then_some(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let parsed = read(self);
        self.depth -= 1;
        parsed
    }

    /// Reads up to the end, a `)`, or a keyword that closes something.
    fn script(&mut self) -> Option<Script> {
        let mut script = Vec::new();
        let mut is_fallback = false;
        loop {
            self.skip_blank_lines();
            if self.at_end_of_script() {
                return Some(script);
            }
            let start = self.rest;
            let commands = self.piped_commands()?;
            let source = &start[..start.len() - self.rest.len()];
            script.push(Pipeline {
                commands,
                is_fallback,
                text: on_one_line(source),
                span: self.length - start.len()..self.length - self.rest.len(),
            });
            is_fallback = self.eat("||");
            if !is_fallback {
                self.skip_separator();
            }
        }
    }

    /// Skips `&&`, `;` or `&`. They are all alike here, as commands are taken to succeed.
    fn skip_separator(&mut self) {
        _ = self.eat("&&") || self.eat(";") || self.eat("&");
    }

    fn at_end_of_script(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with(')')
            || CLOSING_KEYWORDS.iter().any(|word| self.at_keyword(word))
    }

    fn script_until(&mut self, keyword: &str) -> Option<Script> {
        let script = self.script()?;
        self.expect_keyword(keyword)?;
        Some(script)
    }

    fn script_until_parenthesis(&mut self) -> Option<Script> {
        let script = self.script()?;
        self.expect(")")?;
        Some(script)
    }

    fn piped_commands(&mut self) -> Option<Vec<ShellCommand>> {
        let mut commands = vec![self.nested(Self::command)?];
        while !self.rest.starts_with("||") && self.eat("|") {
            commands.push(self.nested(Self::command)?);
        }
        Some(commands)
    }

    fn command(&mut self) -> Option<ShellCommand> {
        self.eat_keyword("!");
        if self.eat("(") {
            let body = self.script_until_parenthesis()?;
            return self.block(body).map(ShellCommand::Subshell);
        }
        if self.eat_keyword("{") {
            let body = self.script_until("}")?;
            return self.block(body).map(ShellCommand::Group);
        }
        let compound = if self.eat_keyword("if") {
            self.conditional()?
        } else if self.eat_keyword("for") {
            self.for_loop()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            self.script_until("do")?;
            self.script_until("done")?;
            ShellCommand::Opaque
        } else if self.eat_keyword("case") {
            let (_, after) = self.rest.split_once("esac")?;
            self.rest = after;
            ShellCommand::Opaque
        } else {
            return self.nonempty_simple_command().map(ShellCommand::Simple);
        };
        // This skips the redirections of the compound command.
        self.simple_command()?;
        Some(compound)
    }

    /// Reads the redirections that follow `body`.
    fn block(&mut self, body: Script) -> Option<Block> {
        let input = self.simple_command()?.input;
        Some(Block { body, input })
    }

    /// Reads what follows `if` or `elif`.
    fn conditional(&mut self) -> Option<ShellCommand> {
        let condition = self.script_until("then")?;
        let then = self.script()?;
        let otherwise = if self.eat_keyword("elif") {
            vec![Pipeline {
                commands: vec![self.nested(Self::conditional)?],
                is_fallback: false,
                text: "elif …".into(),
                span: 0..0,
            }]
        } else {
            self.eat_keyword("else");
            self.script_until("fi")?
        };
        Some(ShellCommand::If {
            condition,
            then,
            otherwise,
        })
    }

    /// Reads what follows `for`.
    fn for_loop(&mut self) -> Option<ShellCommand> {
        self.skip_blanks();
        let variable = self.take_while(|c| !ends_word(c)).to_owned();
        self.expect_keyword("in")?;
        let items = self.simple_command()?.words;
        self.eat(";");
        self.expect_keyword("do")?;
        let body = self.script_until("done")?;
        Some(ShellCommand::For {
            variable,
            items,
            body,
        })
    }

    fn nonempty_simple_command(&mut self) -> Option<SimpleCommand> {
        let length_before = self.rest.len();
        let command = self.simple_command()?;
        (self.rest.len() < length_before).then_some(command)
    }

    fn simple_command(&mut self) -> Option<SimpleCommand> {
        let mut command = SimpleCommand::default();
        loop {
            self.skip_blanks();
            if let Some(redirection) = self.eat_redirection() {
                let target = self.redirection_target()?;
                match redirection {
                    Redirection::Input => command.input = Some(target),
                    Redirection::Output => command.output = Some(target),
                    Redirection::HereDocument => return None,
                    Redirection::Other => {}
                }
            } else if self.rest.is_empty() || self.rest.starts_with(ends_word) {
                return Some(command);
            } else {
                command.words.push(self.word(ends_word, Quoting::Unquoted)?);
            }
        }
    }

    /// Skips an operator such as `>` or `2>>`, if one comes next.
    fn eat_redirection(&mut self) -> Option<Redirection> {
        let stream = match self.rest.as_bytes() {
            [b'0'..=b'9' | b'&', b'<' | b'>', ..] => self.next_char(),
            _ => None,
        };
        let is_stdout = matches!(stream, None | Some('1'));
        match self.eat_one_of(&REDIRECTIONS)? {
            Redirection::Output if !is_stdout => Some(Redirection::Other),
            redirection => Some(redirection),
        }
    }

    fn redirection_target(&mut self) -> Option<Word> {
        self.skip_blanks();
        let target = self.word(ends_word, Quoting::Unquoted)?;
        (!target.parts.is_empty()).then_some(target)
    }

    /// Reads up to a character that `ends` the word. `quoting` says whether the word is inside
    /// double quotes.
    fn word(&mut self, ends: fn(char) -> bool, quoting: Quoting) -> Option<Word> {
        let mut word = Word::default();
        while !self.rest.is_empty() && !self.rest.starts_with(ends) {
            let is_unquoted = quoting == Quoting::Unquoted;
            match self.next_char()? {
                '\\' if self.eat("\n") => {}
                '\\' if is_unquoted || self.rest.starts_with(['$', '`', '"', '\\']) => {
                    let escaped = self.next_char()?;
                    word.push(WordPiece::Text(escaped.into()), Quoting::Quoted);
                }
                '\'' if is_unquoted => word.push(self.single_quoted()?, Quoting::Quoted),
                '"' => {
                    word.parts.extend(self.double_quoted()?.parts);
                    // Even empty quotes make the word a quoted one.
                    word.push(WordPiece::Text(String::new()), Quoting::Quoted);
                }
                '`' => word.push(self.backquoted()?, quoting),
                '$' => word.push(self.nested(|parser| parser.dollar(quoting))?, quoting),
                c => word.push(WordPiece::Text(c.into()), quoting),
            }
        }
        Some(word)
    }

    fn single_quoted(&mut self) -> Option<WordPiece> {
        let text = self.take_while(|c| c != '\'');
        self.expect("'")?;
        Some(WordPiece::Text(text.to_owned()))
    }

    fn double_quoted(&mut self) -> Option<Word> {
        let word = self.nested(|parser| parser.word(|c| c == '"', Quoting::Quoted))?;
        self.expect("\"")?;
        Some(word)
    }

    fn backquoted(&mut self) -> Option<WordPiece> {
        let text = self.take_while(|c| c != '`');
        self.expect("`")?;
        parse_at_depth(text, self.depth + 1).map(WordPiece::Substitution)
    }

    /// Reads what follows a `$`.
    fn dollar(&mut self, quoting: Quoting) -> Option<WordPiece> {
        if self.eat("(") {
            return self.script_until_parenthesis().map(WordPiece::Substitution);
        }
        if self.eat("{") {
            return self.braced_parameter(quoting).map(WordPiece::Parameter);
        }
        let name = self.take_while(is_name_char);
        if name.is_empty() {
            return Some(WordPiece::Text("$".into()));
        }
        Some(WordPiece::Parameter(Parameter {
            name: name.to_owned(),
            operator: ParameterOperator::Plain,
            operand: Word::default(),
        }))
    }

    fn braced_parameter(&mut self, quoting: Quoting) -> Option<Parameter> {
        let name = self.take_while(is_name_char).to_owned();
        let operator = self.eat_one_of(&PARAMETER_OPERATORS);
        let operand = self.word(|c| c == '}', quoting)?;
        self.expect("}")?;
        Some(Parameter {
            name,
            operator: operator.unwrap_or(ParameterOperator::Plain),
            operand,
        })
    }
}
