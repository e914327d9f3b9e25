//! What the programs that recipes call do to files. Each family of programs has a module.

mod archive;
mod arguments;
mod awk;
mod download;
mod editors;
mod files;
mod find;
mod git;
mod helm;
mod patch;
mod posix_regex;
mod reach;
mod sed;
mod yq;

use std::collections::HashMap;

use super::Call;
use super::builder::RecipeBuilder;
use super::lookups::Lookups;
use crate::base::{address, path};
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{Fetch, RecipeStep, Untranslatable};

/// Commands that change no file, unless their output is redirected.
const HARMLESS: [&str; 20] = [
    "true", ":", "echo", "printf", "set", "export", "local", "readonly", "unset", "exit", "test",
    "[", "[[", "command", "which", "ls", "pwd", "sleep", "continue", "break",
];

/// Other commands that change no file, but whose failure a recipe may count on.
const READERS: [&str; 5] = ["grep", "cat", "diff", "cmp", "head"];

/// The lock's digests take the place of these.
const VERIFIERS: [&str; 3] = ["sha256sum", "sha512sum", "shasum"];

const DOWNLOADERS: [&str; 2] = ["curl", "wget"];
const DECOMPRESSORS: [&str; 3] = ["gunzip", "gzip", "zcat"];
const TARS: [&str; 3] = ["tar", "gtar", "bsdtar"];

/// What a call can see and change.
pub(super) struct CallContext<'a, 'fs> {
    pub(super) cwd: &'a mut WorkingDir<'fs>,
    pub(super) variables: &'a HashMap<String, String>,
    pub(super) lookups: &'a Lookups,
    pub(super) recipe: &'a mut RecipeBuilder,
}

impl CallContext<'_, '_> {
    /// Adds a download, with the `track` of the lookup that it depends on.
    fn add_fetch(&mut self, mut fetch: Fetch) -> usize {
        fetch.track = self.lookups.track_for(&fetch);
        self.recipe.add_fetch(fetch)
    }

    /// A URL as it is, and a path as the manifest would give it.
    fn source_address(&self, given: &str) -> String {
        let is_remote = address::scheme(given).is_some() || given.contains(':');
        if is_remote {
            return given.to_owned();
        }
        path::relative(&self.recipe.package_dir, &self.cwd.resolve(given))
    }
}

/// Adds what one pipeline does to the recipe.
pub(super) fn translate(pipeline: &[Call], cx: &mut CallContext) -> Result<(), Untranslatable> {
    for call in pipeline {
        for path in reach::named_paths(call) {
            cx.recipe.place.paths.push(cx.cwd.resolve(&path));
        }
    }
    cx.recipe.place.reach = reach::of(pipeline);
    if pipeline.iter().any(is_generator) {
        let place = cx.recipe.place.clone();
        cx.recipe.recipe.generator.get_or_insert(place);
        return Err(Untranslatable);
    }
    let mut calls: Vec<&Call> = pipeline.iter().collect();
    // `curl | gunzip | tar` does the same as `curl | tar`.
    if let [_, _, _] = pipeline {
        calls.retain(|call| !call.runs_any(&DECOMPRESSORS));
    }
    match calls[..] {
        [] => Err(Untranslatable),
        [.., last] if last.runs_any(&VERIFIERS) && last.output.is_none() => prepare(cx),
        [call] => translate_call(call, cx),
        [search, xargs] if search.program == "find" && xargs.program == "xargs" => {
            find::into_xargs(search, xargs, cx)
        }
        [download, tar] if download.runs_any(&DOWNLOADERS) && tar.runs_any(&TARS) => {
            archive::tar_from_pipe(download, tar, cx)
        }
        [cat, apply] if cat.program == "cat" && apply.runs_any(&["patch", "git"]) => {
            patch::apply_from_pipe(cat, apply, cx)
        }
        [download, ref filters @ ..] if download.runs_any(&DOWNLOADERS) => {
            editors::filter_download(download, filters, cx)
        }
        _ if calls.iter().all(|call| is_harmless_in_pipeline(call)) => Ok(()),
        _ => Err(Untranslatable),
    }
}

fn translate_call(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    match call.program.as_str() {
        "helm" | "helm3" => helm::helm(call, cx),
        "trap" => prepare(cx),
        // Its own file has been read already.
        "vendir" if cx.recipe.recipe.is_vendoring => Ok(()),
        "find" => find::find(call, cx),
        _ if editors::is_editor(call) => editors::edit_in_place(call, cx),
        "git" if call.has_any_argument(&["apply", "am"]) => patch::apply(call, cx),
        "git" => git::git(call, cx),
        "patch" | "gpatch" => patch::apply(call, cx),
        "unzip" => archive::unzip(call, cx),
        _ if call.runs_any(&TARS) => archive::tar(call, cx),
        _ if call.runs_any(&DOWNLOADERS) => download::save(call, cx),
        _ if call.runs_any(&HARMLESS) && call.output.is_none() => Ok(()),
        _ => files::file_command(call, cx),
    }
}

fn prepare(cx: &mut CallContext) -> Result<(), Untranslatable> {
    cx.recipe.add_step(RecipeStep::Prepare);
    Ok(())
}

/// Whether `call` builds manifests from sources of its own.
fn is_generator(call: &Call) -> bool {
    match call.program.as_str() {
        "kubectl" | "oc" => call.has_any_argument(&["kustomize"]),
        "kustomize" => call.has_any_argument(&["build"]),
        "timoni" => true,
        _ => false,
    }
}

/// Also allows for a check such as `helm repo list | grep name`.
fn is_harmless_in_pipeline(call: &Call) -> bool {
    let is_repo_command = call.arguments.first().is_some_and(|word| word == "repo");
    let only_prints = call.runs_any(&HARMLESS) || call.program == "grep" || is_repo_command;
    only_prints && call.output.is_none()
}
