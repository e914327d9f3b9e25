//! The programs that edit text, in place or on its way from a download to a file.

use super::{CallContext, awk, download, sed, yq};
use crate::commands::import::recipe::edit::{Edit, EditAction, Fidelity};
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{RecipeStep, Untranslatable, tags};

const SEDS: [&str; 2] = ["sed", "gsed"];
const AWKS: [&str; 2] = ["awk", "gawk"];

pub(super) fn is_editor(call: &Call) -> bool {
    call.runs_any(&SEDS) || call.runs_any(&AWKS) || call.program == "yq"
}

/// Gives the changes that `call` makes, and the files that it makes them to in place.
fn read(call: &Call, cx: &CallContext) -> Option<(Vec<EditAction>, Vec<String>)> {
    if call.runs_any(&SEDS) {
        sed::read(&call.arguments)
    } else if call.runs_any(&AWKS) {
        awk::read(&call.arguments)
    } else if call.program == "yq" {
        yq::read(&call.arguments, cx.variables)
    } else {
        None
    }
}

pub(super) fn edit_in_place(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let (changes, files) = read(call, cx).ok_or(Untranslatable)?;
    // What a command such as `$(grep -l …)` would have listed is not known.
    if files.is_empty() || files.iter().any(|file| tags::is_mark(file)) {
        return Err(Untranslatable);
    }
    let files = Vec::from_iter(files.iter().map(|file| cx.cwd.resolve(file)));
    add_edits(changes, &files, cx);
    Ok(())
}

/// Translates `curl … | sed … > file`.
pub(super) fn filter_download(
    downloader: &Call,
    filters: &[&Call],
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    let output = filters.last().and_then(|last| last.output.as_ref());
    let file = cx.cwd.resolve(output.ok_or(Untranslatable)?);
    let fetch = download::add_download(downloader, cx)?.fetch;
    cx.recipe.add_step(RecipeStep::Save {
        fetch,
        file: file.clone(),
    });
    for filter in filters {
        let (changes, _) = read(filter, cx).ok_or(Untranslatable)?;
        add_edits(changes, std::slice::from_ref(&file), cx);
    }
    Ok(())
}

fn add_edits(changes: Vec<EditAction>, files: &[String], cx: &mut CallContext) {
    for mut change in changes {
        // Its condition may be false, so it counts only if the files show its work.
        if cx.recipe.conditions > 0 && change.fidelity == Fidelity::Exact {
            change.fidelity = Fidelity::Approximate;
        }
        let files = files.to_vec();
        cx.recipe.add_step(RecipeStep::Edit(Edit { files, change }));
    }
}
