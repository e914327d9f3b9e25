//! The syntax tree of a shell script, with only the distinctions that a recipe needs.

use std::ops::Range;

pub(super) type Script = Vec<Pipeline>;

#[derive(Debug)]
pub(super) struct Pipeline {
    pub(super) commands: Vec<ShellCommand>,
    /// It follows `||`.
    pub(super) is_fallback: bool,
    /// Its source, on one line.
    pub(super) text: String,
    /// Where that is in the script.
    pub(super) span: Range<usize>,
}

impl Pipeline {
    pub(super) fn is_test(&self) -> bool {
        self.text.starts_with("[ ") || self.text.starts_with("test ")
    }

    pub(super) fn is_removal(&self) -> bool {
        self.text.starts_with("rm ")
    }

    pub(super) fn is_echo_or_exit(&self) -> bool {
        self.text.starts_with("echo") || self.text.starts_with("exit")
    }
}

#[derive(Debug)]
pub(super) enum ShellCommand {
    Simple(SimpleCommand),
    /// `{ …; }`
    Group(Block),
    /// `( … )`
    Subshell(Block),
    For {
        variable: String,
        items: Vec<Word>,
        body: Script,
    },
    If {
        condition: Script,
        then: Script,
        otherwise: Script,
    },
    /// A `while`, `until` or `case`, which is not followed.
    Opaque,
}

#[derive(Debug)]
pub(super) struct Block {
    pub(super) body: Script,
    /// What stdin is redirected from.
    pub(super) input: Option<Word>,
}

#[derive(Debug, Default)]
pub(super) struct SimpleCommand {
    pub(super) words: Vec<Word>,
    /// What stdin is redirected from.
    pub(super) input: Option<Word>,
    /// What stdout is redirected to.
    pub(super) output: Option<Word>,
}

#[derive(Debug, Default)]
pub(super) struct Word {
    pub(super) parts: Vec<WordPart>,
}

impl Word {
    /// Adds a piece. Text joins the text before it if both are quoted alike.
    pub(super) fn push(&mut self, piece: WordPiece, quoting: Quoting) {
        if let WordPiece::Text(more) = &piece
            && let Some(last) = self.parts.last_mut()
            && last.quoting == quoting
            && let WordPiece::Text(text) = &mut last.piece
        {
            text.push_str(more);
        } else {
            self.parts.push(WordPart { piece, quoting });
        }
    }

    pub(super) fn has_quotes(&self) -> bool {
        self.parts
            .iter()
            .any(|part| part.quoting == Quoting::Quoted)
    }

    /// Whether it may hold a list in braces, such as `{a,b}`.
    pub(super) fn has_unquoted_comma(&self) -> bool {
        self.parts
            .iter()
            .filter(|part| part.quoting == Quoting::Unquoted)
            .any(|part| matches!(&part.piece, WordPiece::Text(text) if text.contains(',')))
    }

    /// The name, if the word starts with `name=`.
    pub(super) fn assigned_name(&self) -> Option<&str> {
        let WordPiece::Text(text) = &self.parts.first()?.piece else {
            return None;
        };
        let (name, _) = text.split_once('=')?;
        let is_name = !name.is_empty() && name.chars().all(is_name_char);
        is_name.then_some(name)
    }
}

/// Whether a variable's name may hold `c`.
pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[derive(Debug)]
pub(super) struct WordPart {
    pub(super) piece: WordPiece,
    pub(super) quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Quoting {
    Unquoted,
    Quoted,
}

#[derive(Debug)]
pub(super) enum WordPiece {
    Text(String),
    Parameter(Parameter),
    /// `$(…)`, or the same in backquotes.
    Substitution(Script),
}

/// `$name`, or `${name<operator><operand>}`.
#[derive(Debug)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) operator: ParameterOperator,
    pub(super) operand: Word,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ParameterOperator {
    /// There is none, or it leaves the value as it is.
    Plain,
    /// The operand stands in for an empty value.
    Default,
    /// What the operand matches is cut off.
    Trim(TrimSide, TrimExtent),
    Substring,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TrimSide {
    Start,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum TrimExtent {
    Shortest,
    Longest,
}
