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

/// A simple command, with its words expanded.
struct Call {
    /// Without its folder.
    program: String,
    arguments: Vec<String>,
    /// The file after `<`.
    input: Option<String>,
    /// The file after `>`.
    output: Option<String>,
}

impl Call {
    fn runs_any(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    fn has_any_argument(&self, words: &[&str]) -> bool {
        self.arguments
            .iter()
            .any(|argument| words.contains(&argument.as_str()))
    }
}
