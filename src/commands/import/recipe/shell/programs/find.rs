//! `find`, when it picks files by name to delete or to edit them.

use super::{CallContext, editors, files};
use crate::commands::import::recipe::Untranslatable;
use crate::commands::import::recipe::shell::Call;

/// What a call of `find` looks for, and does with it.
struct FindCall<'a> {
    /// A glob for each folder that is searched.
    patterns: Vec<String>,
    /// The words after its tests.
    action: &'a [String],
}

impl<'a> FindCall<'a> {
    /// `None` unless it looks for all files, or for the files or folders of one name.
    fn parse(arguments: &'a [String]) -> Option<FindCall<'a>> {
        let folder_count = arguments
            .iter()
            .take_while(|word| !word.starts_with('-'))
            .count();
        let (folders, mut rest) = arguments.split_at(folder_count);
        let mut below = String::new();
        let mut wanted_type = None;
        loop {
            match rest {
                [test, name, ..] if test == "-name" && below.is_empty() => {
                    below = format!("/**/{name}")
                }
                [test, kind, ..] if test == "-type" => wanted_type = Some(kind.as_str()),
                _ => break,
            }
            rest = &rest[2..];
        }
        let is_understood = match wanted_type {
            None | Some("f") => true,
            // `-delete` takes only empty folders.
            Some("d") => !below.is_empty() && rest != ["-delete"],
            Some(_) => false,
        };
        if !is_understood {
            return None;
        }
        let is_plain = |folder: &String| folder != "(" && folder != "!";
        (!folders.is_empty() && folders.iter().all(is_plain)).then(|| FindCall {
            patterns: folders
                .iter()
                .map(|folder| format!("{folder}{below}"))
                .collect(),
            action: rest,
        })
    }

    /// Translates the command `words`, with the files that were found as its last arguments.
    fn run(&self, words: &[String], cx: &mut CallContext) -> Result<(), Untranslatable> {
        let call = Call::of(words.iter().chain(&self.patterns).cloned());
        if call.program == "rm" {
            files::file_command(&call, cx)
        } else {
            editors::edit_in_place(&call, cx)
        }
    }
}

pub(super) fn find(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let search = FindCall::parse(&call.arguments).ok_or(Untranslatable)?;
    match search.action {
        [action] if action == "-delete" => search.run(&["rm".to_owned()], cx),
        [action, command @ .., files, _] if action == "-exec" && files == "{}" => {
            search.run(command, cx)
        }
        _ => Err(Untranslatable),
    }
}

/// Translates `find … | xargs …`.
pub(super) fn into_xargs(
    find: &Call,
    xargs: &Call,
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    let search = FindCall::parse(&find.arguments).ok_or(Untranslatable)?;
    if search.action.iter().any(|word| !word.starts_with("-print")) {
        return Err(Untranslatable);
    }
    let options = xargs
        .arguments
        .iter()
        .take_while(|word| ["-0", "-r"].contains(&word.as_str()));
    search.run(&xargs.arguments[options.count()..], cx)
}
