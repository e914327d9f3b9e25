//! What git's attributes make `git add` do to a file's content.

use std::path::Path;

use git2::{AttrCheckFlags, AttrValue, Repository};

use super::command;
use super::config::{self, Config};
use super::libgit2::{self, Libgit2, NeedsGit};
use super::program::GitProgram;
use crate::base::error::Result;

/// What `git add` does to a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conversion {
    None,
    /// CRLF becomes LF.
    Text,
    /// CRLF becomes LF, unless the file looks binary or the index has it with CRLF.
    Auto,
    /// The content is rewritten in a way that we do not reproduce.
    Rewritten(Rewriter),
}

/// An attribute that changes more than line ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rewriter {
    Lfs,
    /// Any other.
    Filter,
    Ident,
    WorkingTreeEncoding,
}

impl Rewriter {
    /// The name in `.gitattributes`.
    pub(crate) const fn attribute(self) -> &'static str {
        match self {
            Rewriter::Lfs | Rewriter::Filter => "filter",
            Rewriter::Ident => "ident",
            Rewriter::WorkingTreeEncoding => "working-tree-encoding",
        }
    }
}

/// The attributes that are looked up for each path, in the order that [`conversion`] takes them.
const NAMES: [&str; 6] = [
    "text",
    "crlf",
    "eol",
    Rewriter::Filter.attribute(),
    Rewriter::Ident.attribute(),
    Rewriter::WorkingTreeEncoding.attribute(),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum AttributeValue {
    Unspecified,
    Unset,
    Set,
    Input,
    Auto,
    Lfs,
    Other,
}

impl AttributeValue {
    /// Reads a value as `git check-attr` prints it.
    fn parse(text: &str) -> AttributeValue {
        match text {
            "unspecified" => AttributeValue::Unspecified,
            "unset" => AttributeValue::Unset,
            "set" => AttributeValue::Set,
            "input" => AttributeValue::Input,
            "auto" => AttributeValue::Auto,
            "lfs" => AttributeValue::Lfs,
            _ => AttributeValue::Other,
        }
    }

    fn from_libgit2(value: AttrValue<'_>) -> AttributeValue {
        match value {
            AttrValue::True => AttributeValue::Set,
            AttrValue::False => AttributeValue::Unset,
            AttrValue::String(text) => AttributeValue::parse(text),
            _ => AttributeValue::Unspecified,
        }
    }

    fn is_in_effect(self) -> bool {
        !matches!(self, AttributeValue::Unspecified | AttributeValue::Unset)
    }
}

/// The conversion of each of `paths`.
pub(super) fn conversions(
    libgit2: &Libgit2,
    program: &GitProgram,
    config: &Config,
    paths: &[&str],
) -> Result<Vec<Conversion>> {
    const ACTION: &str = "read the attributes";
    let answer = if config::misleads_libgit2(libgit2, program) {
        Err(libgit2::fall_back(
            ACTION,
            "a GIT_CONFIG variable changes them",
        ))
    } else {
        libgit2.ask(ACTION, |repo| values_by_libgit2(repo, paths))
    };
    let values = answer.or_else(|NeedsGit| values_by_git(program, paths))?;
    let (by_path, _) = values.as_chunks();
    Ok(by_path
        .iter()
        .map(|values| conversion(*values, config))
        .collect())
}

/// The values of [`NAMES`], for one path after the other.
fn values_by_libgit2(
    repo: &Repository,
    paths: &[&str],
) -> Result<Vec<AttributeValue>, git2::Error> {
    let mut values = Vec::new();
    for path in paths {
        for name in NAMES {
            let raw =
                repo.get_attr_bytes(Path::new(path), name, AttrCheckFlags::FILE_THEN_INDEX)?;
            values.push(AttributeValue::from_libgit2(AttrValue::from_bytes(raw)));
        }
    }
    Ok(values)
}

/// The values of [`NAMES`], for one path after the other.
fn values_by_git(program: &GitProgram, paths: &[&str]) -> Result<Vec<AttributeValue>> {
    let mut git = program.git(&["check-attr", "--stdin", "-z"]);
    git.args(NAMES);
    let output = command::output(&mut git, &command::nul_terminated(paths))?;
    let fields: Vec<String> = command::fields(&output).collect();
    let (answers, _) = fields.as_chunks();
    Ok(answers
        .iter()
        .map(|[_path, _name, value]| AttributeValue::parse(value))
        .collect())
}

fn conversion(values: [AttributeValue; NAMES.len()], config: &Config) -> Conversion {
    let [text, crlf, eol, filter, ident, encoding] = values;
    if filter == AttributeValue::Lfs {
        return Conversion::Rewritten(Rewriter::Lfs);
    }
    if filter.is_in_effect() {
        return Conversion::Rewritten(Rewriter::Filter);
    }
    if ident.is_in_effect() {
        return Conversion::Rewritten(Rewriter::Ident);
    }
    if encoding.is_in_effect() {
        return Conversion::Rewritten(Rewriter::WorkingTreeEncoding);
    }
    // `crlf` is the old name of `text`.
    let text = match text {
        AttributeValue::Unspecified => crlf,
        specified => specified,
    };
    match text {
        AttributeValue::Unset => Conversion::None,
        AttributeValue::Set | AttributeValue::Input => Conversion::Text,
        AttributeValue::Auto => Conversion::Auto,
        _ if eol.is_in_effect() => Conversion::Text,
        _ if config.autocrlf => Conversion::Auto,
        _ => Conversion::None,
    }
}
