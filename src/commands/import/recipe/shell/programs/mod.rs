//! What the programs that recipes call do to files. Each family of programs has a module.

mod archive;
mod arguments;
mod download;
mod files;
mod git;
mod helm;
mod patch;

use super::Call;
use super::builder::RecipeBuilder;
use super::lookups::Lookups;
use crate::base::{address, path};
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{Fetch, Untranslatable};

/// Commands that change no file, unless their output is redirected.
const HARMLESS: [&str; 17] = [
    "true", ":", "echo", "printf", "set", "export", "local", "readonly", "unset", "trap", "exit",
    "test", "[", "[[", "command", "which", "ls",
];

const DOWNLOADERS: [&str; 2] = ["curl", "wget"];
const DECOMPRESSORS: [&str; 3] = ["gunzip", "gzip", "zcat"];
const TARS: [&str; 3] = ["tar", "gtar", "bsdtar"];

/// What a call can see and change.
pub(super) struct CallContext<'a, 'fs> {
    pub(super) cwd: &'a mut WorkingDir<'fs>,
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
    let mut calls: Vec<&Call> = pipeline.iter().collect();
    // `curl | gunzip | tar` does the same as `curl | tar`.
    if let [_, _, _] = pipeline {
        calls.retain(|call| !call.runs_any(&DECOMPRESSORS));
    }
    match calls[..] {
        [] => Err(Untranslatable),
        [call] => translate_call(call, cx),
        [download, tar] if download.runs_any(&DOWNLOADERS) && tar.runs_any(&TARS) => {
            archive::tar_from_pipe(download, tar, cx)
        }
        [cat, apply] if cat.program == "cat" && apply.runs_any(&["patch", "git"]) => {
            patch::apply_from_pipe(cat, apply, cx)
        }
        _ if calls.iter().all(|call| is_harmless_in_pipeline(call)) => Ok(()),
        _ => Err(Untranslatable),
    }
}

fn translate_call(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    match call.program.as_str() {
        "helm" | "helm3" => helm::helm(call, cx),
        "git" if call.has_any_argument(&["apply"]) => patch::apply(call, cx),
        "git" => git::git(call, cx),
        "patch" | "gpatch" => patch::apply(call, cx),
        "unzip" => archive::unzip(call, cx),
        _ if call.runs_any(&TARS) => archive::tar(call, cx),
        _ if call.runs_any(&DOWNLOADERS) => download::save(call, cx),
        _ if call.runs_any(&HARMLESS) && call.output.is_none() => Ok(()),
        _ => files::file_command(call, cx),
    }
}

/// Also allows for a check such as `helm repo list | grep name`.
fn is_harmless_in_pipeline(call: &Call) -> bool {
    let is_repo_command = call.arguments.first().is_some_and(|word| word == "repo");
    let only_prints = call.runs_any(&HARMLESS) || call.program == "grep" || is_repo_command;
    only_prints && call.output.is_none()
}
