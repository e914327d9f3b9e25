//! Parses the POSIX shell that recipes are written in. `while` and `case` are passed over whole.
//!
//! The shell-parsing crates are either unmaintained or whole interpreters, and a recipe needs little.

use std::ops::Range;

/// How deeply commands and substitutions may nest.
const DEEPEST: usize = 40;

pub(super) type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) piece: Piece,
    pub(super) quoted: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text(String),
    /// `${name}`, or `${name<operator><operand>}`.
    Variable {
        name: String,
        operator: String,
        operand: Word,
    },
    Output(Script),
}

pub(super) type Script = Vec<Pipeline>;

#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    pub(super) commands: Vec<Command>,
    /// It follows `||`.
    pub(super) is_fallback: bool,
    pub(super) text: String,
}

#[derive(Clone, Debug)]
pub(super) enum Command {
    Simple {
        words: Vec<Word>,
        input: Option<Word>,
        output: Option<Word>,
    },
    Group {
        body: Script,
        is_subshell: bool,
    },
    For {
        name: String,
        items: Vec<Word>,
        body: Script,
    },
    If {
        condition: Script,
        then: Script,
        otherwise: Script,
    },
    Opaque,
}

/// `None` if `text` is not shell that we can read.
pub(super) fn parse(text: &str) -> Option<Script> {
    Parser {
        text,
        at: 0,
        depth: 0,
    }
    .whole()
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

fn ends_word(c: char) -> bool {
    c.is_ascii_whitespace() || ";&|<>()".contains(c)
}

impl Parser<'_> {
    fn whole(&mut self) -> Option<Script> {
        self.script().filter(|_| self.rest().is_empty())
    }

    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest()
            .chars()
            .next()
            .inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest()
            .starts_with(start)
            .then(|| self.at += start.len())
            .is_some()
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> Range<usize> {
        let start = self.at;
        self.at += self.rest().find(|c| !test(c)).unwrap_or(self.rest().len());
        start..self.at
    }

    /// Skips spaces, continuations and a comment, and with `lines` also line ends.
    fn skip(&mut self, lines: bool) {
        while self.eat(" ")
            || self.eat("\t")
            || self.eat("\r")
            || self.eat("\\\n")
            || lines && self.eat("\n")
            || self
                .eat("#")
                .then(|| self.take_while(|c| c != '\n'))
                .is_some()
        {}
    }

    fn sees(&self, keyword: &str) -> bool {
        self.rest()
            .strip_prefix(keyword)
            .is_some_and(|after| after.chars().next().is_none_or(ends_word))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.skip(true);
        self.sees(keyword) && self.eat(keyword)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let found = (self.depth <= DEEPEST).then(|| read(self)).flatten();
        self.depth -= 1;
        found
    }

    /// Reads up to the end, a `)`, or a keyword that closes something.
    fn script(&mut self) -> Option<Script> {
        let (mut script, mut is_fallback) = (Vec::new(), false);
        loop {
            self.skip(true);
            if self.rest().is_empty()
                || self.rest().starts_with(')')
                || ["}", "then", "elif", "else", "fi", "do", "done"]
                    .iter()
                    .any(|word| self.sees(word))
            {
                return Some(script);
            }
            let (start, mut commands) = (self.at, vec![self.nested(Self::command)?]);
            while !self.rest().starts_with("||") && self.eat("|") {
                commands.push(self.nested(Self::command)?);
            }
            let text = self.text[start..self.at]
                .replace("\\\n", " ")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            script.push(Pipeline {
                commands,
                is_fallback,
                text,
            });
            is_fallback = self.eat("||");
            _ = is_fallback || self.eat("&&") || self.eat(";") || self.eat("&");
        }
    }

    fn until(&mut self, keyword: &str) -> Option<Script> {
        self.script().filter(|_| self.keyword(keyword))
    }

    fn command(&mut self) -> Option<Command> {
        self.keyword("!");
        let compound = if self.eat("(") {
            Command::Group {
                body: self.script().filter(|_| self.eat(")"))?,
                is_subshell: true,
            }
        } else if self.keyword("{") {
            Command::Group {
                body: self.until("}")?,
                is_subshell: false,
            }
        } else if self.keyword("if") {
            self.conditional()?
        } else if self.keyword("for") {
            self.skip(false);
            let name = self.text[self.take_while(|c| !ends_word(c))].to_owned();
            let Command::Simple { words: items, .. } =
                self.keyword("in").then(|| self.simple())??
            else {
                return None;
            };
            self.eat(";");
            Command::For {
                name,
                items,
                body: self.keyword("do").then(|| self.until("done"))??,
            }
        } else if self.keyword("while") || self.keyword("until") {
            self.until("do")
                .and_then(|_| self.until("done"))
                .map(|_| Command::Opaque)?
        } else if self.keyword("case") {
            self.at += self.rest().find("esac")? + "esac".len();
            Command::Opaque
        } else {
            let start = self.at;
            return self.simple().filter(|_| self.at > start);
        };
        // Its redirections.
        self.simple().map(|_| compound)
    }

    fn conditional(&mut self) -> Option<Command> {
        let (condition, then) = (self.until("then")?, self.script()?);
        let otherwise = if self.keyword("elif") {
            vec![Pipeline {
                commands: vec![self.nested(Self::conditional)?],
                is_fallback: false,
                text: "elif …".into(),
            }]
        } else {
            self.keyword("else");
            self.until("fi")?
        };
        Some(Command::If {
            condition,
            then,
            otherwise,
        })
    }

    fn simple(&mut self) -> Option<Command> {
        let (mut words, mut input, mut output) = (Vec::new(), None, None);
        loop {
            self.skip(false);
            let stream = self
                .rest()
                .chars()
                .next()
                .filter(|c| {
                    (c.is_ascii_digit() || *c == '&') && self.rest()[1..].starts_with(['<', '>'])
                })
                .inspect(|_| self.at += 1);
            if let Some(sign) = ["<<<", "<<", ">&", ">>", ">|", "<", ">"]
                .into_iter()
                .find(|sign| self.eat(sign))
            {
                self.skip(false);
                let target = self
                    .word(ends_word, false)
                    .filter(|word| !word.is_empty() && sign != "<<")?;
                match (sign, stream) {
                    ("<", _) => input = Some(target),
                    (">" | ">|" | ">>", None | Some('1')) => output = Some(target),
                    _ => {}
                }
            } else if self.rest().chars().next().is_none_or(ends_word) {
                return Some(Command::Simple {
                    words,
                    input,
                    output,
                });
            } else {
                words.push(self.word(ends_word, false)?);
            }
        }
    }

    /// Reads up to a character that `ends` it. `quoted` is true inside double quotes.
    fn word(&mut self, ends: fn(char) -> bool, quoted: bool) -> Option<Word> {
        let mut word: Word = Vec::new();
        while let Some(c) = self.rest().chars().next().filter(|c| !ends(*c)) {
            self.next();
            let (piece, quoted) = match c {
                '\\' if self.eat("\n") => continue,
                '\\' if !quoted || self.rest().starts_with(['$', '`', '"', '\\']) => {
                    (Piece::Text(self.next()?.into()), true)
                }
                '\'' if !quoted => (
                    Piece::Text(self.text[self.take_while(|c| c != '\'')].to_owned()),
                    self.eat("'").then_some(true)?,
                ),
                '"' => {
                    word.extend(
                        self.nested(|parser| parser.word(|c| c == '"', true))
                            .filter(|_| self.eat("\""))?,
                    );
                    (Piece::Text(String::new()), true)
                }
                '`' => {
                    let inner = &self.text[self.take_while(|c| c != '`')];
                    (
                        Piece::Output(
                            Parser {
                                text: inner,
                                at: 0,
                                depth: self.depth + 1,
                            }
                            .whole()
                            .filter(|_| self.eat("`"))?,
                        ),
                        quoted,
                    )
                }
                '$' => (self.nested(|parser| parser.dollar(quoted))?, quoted),
                _ => (Piece::Text(c.into()), quoted),
            };
            match (word.last_mut(), piece) {
                (
                    Some(Part {
                        piece: Piece::Text(text),
                        quoted: same,
                    }),
                    Piece::Text(more),
                ) if *same == quoted => *text += &more,
                (_, piece) => word.push(Part { piece, quoted }),
            }
        }
        Some(word)
    }

    fn dollar(&mut self, quoted: bool) -> Option<Piece> {
        if self.eat("(") {
            return self.script().filter(|_| self.eat(")")).map(Piece::Output);
        }
        let braced = self.eat("{");
        let name = self.text[self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')].to_owned();
        if !braced {
            return Some(if name.is_empty() {
                Piece::Text("$".into())
            } else {
                Piece::Variable {
                    name,
                    operator: String::new(),
                    operand: Vec::new(),
                }
            });
        }
        let operator = [":-", ":=", ":?", "##", "%%", "//", "#", "%", "/", "-", ":"]
            .into_iter()
            .find(|operator| self.eat(operator))
            .unwrap_or_default()
            .to_owned();
        let operand = self.word(|c| c == '}', quoted).filter(|_| self.eat("}"))?;
        Some(Piece::Variable {
            name,
            operator,
            operand,
        })
    }
}
