//! Follows shell scripts far enough to know what they download and where they put it.
//!
//! [`parse`] gives a [`syntax`] tree, which [`interpret`] walks. [`expand`] turns each command into
//! a [`Call`], and [`programs`] adds what the call does to the recipe in [`builder`].

mod builder;
mod expand;
mod interpret;
mod lookups;
mod parse;
mod programs;
mod syntax;
mod trim;

pub(super) use self::interpret::Interpreter;
pub(super) use self::parse::parts;

use crate::base::path;
use crate::base::version::Version;

/// A simple command, with its words expanded.
#[derive(Clone)]
struct Call {
    /// Without its folder.
    program: String,
    /// The same as it was written.
    program_path: String,
    arguments: Vec<String>,
    /// The file after `<`.
    input: Option<String>,
    /// The file after `>`.
    output: Option<String>,
}

impl Call {
    /// The call of the program and arguments in `words`. With none, it does no more than `true`.
    fn of(words: impl IntoIterator<Item = String>) -> Call {
        let mut words = words.into_iter();
        let program_path = words.next().unwrap_or_else(|| "true".into());
        Call {
            program: without_version(path::name(&program_path)).to_owned(),
            program_path,
            arguments: words.collect(),
            input: None,
            output: None,
        }
    }

    fn runs_any(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    fn has_any_argument(&self, words: &[&str]) -> bool {
        self.arguments
            .iter()
            .any(|argument| words.contains(&argument.as_str()))
    }
}

/// Makefiles keep their tools under names such as `helm-v3.14.0`.
fn without_version(program: &str) -> &str {
    match program.split_once(['-', '_']) {
        Some((name, version)) if Version::parse(version).is_some() => name,
        _ => program,
    }
}
