//! `git clone`, and the commands that move a clone to another revision.

use super::CallContext;
use super::arguments::Arguments;
use crate::base::path;
use crate::commands::import::recipe::paths::absolute;
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{Fetch, RecipeStep, Untranslatable};
use crate::model::source::{Source, SourceKind};

const OPTIONS_WITH_VALUE: &[&str] = &[
    "C", "c", "b", "branch", "depth", "filter", "origin", "o", "revision",
];

pub(super) fn git(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let arguments = Arguments::parse(&call.arguments, OPTIONS_WITH_VALUE);
    let folder = cx.cwd.resolve(arguments.folder(&["C"]));
    match arguments.operands[..] {
        ["clone", url] => clone(url, absolute(&folder, default_folder(url)), &arguments, cx),
        ["clone", url, dest, ..] => clone(url, absolute(&folder, dest), &arguments, cx),
        ["checkout" | "switch" | "reset", revision] => check_out(revision, &folder, cx)?,
        ["sparse-checkout" | "fetch", ..] => cx.recipe.add_step(RecipeStep::Prepare),
        ["status" | "diff" | "add", ..] => {}
        _ => return Err(Untranslatable),
    }
    Ok(())
}

fn default_folder(url: &str) -> &str {
    path::name(url.trim_end_matches('/')).trim_end_matches(".git")
}

fn clone(url: &str, dest: String, arguments: &Arguments, cx: &mut CallContext) {
    let source = Source::new(SourceKind::Git, &cx.source_address(url));
    let revision = arguments.value(&["b", "branch", "revision"]);
    let fetch = cx.add_fetch(Fetch::new(source, revision.or(Some("HEAD"))));
    cx.recipe.add_step(RecipeStep::Checkout { fetch, dest });
}

/// Changes the revision of the clone in `folder`.
fn check_out(revision: &str, folder: &str, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let fetch = cx.recipe.clone_at(folder).ok_or(Untranslatable)?;
    let revision = revision
        .trim_start_matches("tags/")
        .trim_start_matches("origin/");
    fetch.revision = Some(revision.to_owned());
    cx.recipe.add_step(RecipeStep::Prepare);
    Ok(())
}
