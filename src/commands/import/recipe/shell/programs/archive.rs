//! `tar` and `unzip`, when they unpack a download.

use super::arguments::Arguments;
use super::{CallContext, download, files};
use crate::base::path;
use crate::commands::import::recipe::paths::name_matches;
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{Extraction, RecipeStep, Untranslatable, tags};

const TAR_OPTIONS_WITH_VALUE: &[&str] = &[
    "f",
    "file",
    "C",
    "directory",
    "strip",
    "strip-component",
    "strip-components",
    "exclude",
    "transform",
    "xform",
];

/// A call of `tar` that extracts files under their own names.
struct TarCall {
    /// The file that `-f` names, unless that is stdin.
    archive: Option<String>,
    members: Vec<String>,
    strip: usize,
    folder: String,
    /// The last part of each `--exclude` pattern.
    excluded_names: Vec<String>,
}

impl TarCall {
    fn parse(call: &Call) -> Option<TarCall> {
        let words = with_dashed_options(&call.arguments)?;
        let arguments = Arguments::parse(&words, TAR_OPTIONS_WITH_VALUE);
        let extracts = arguments.has(&["x", "extract", "get"]);
        let prints_or_renames = arguments.has(&["O", "to-stdout", "transform", "xform"]);
        if !extracts || prints_or_renames {
            return None;
        }
        let strip = match arguments.value(&["strip", "strip-component", "strip-components"]) {
            Some(number) => number.parse().ok()?,
            None => 0,
        };
        let archive = arguments.value(&["f", "file"]).filter(|file| *file != "-");
        let members = arguments
            .operands
            .iter()
            .map(|member| whole_folder(member.trim_start_matches("./")).to_owned());
        let excluded_names = arguments
            .all_values("exclude")
            .map(|pattern| path::name(whole_folder(pattern)).to_owned());
        Some(TarCall {
            archive: archive.map(str::to_owned),
            members: members.collect(),
            strip,
            folder: arguments.folder(&["C", "directory"]).to_owned(),
            excluded_names: excluded_names.collect(),
        })
    }

    fn add_steps(self, fetch: usize, cx: &mut CallContext) {
        let into = cx.cwd.resolve(&self.folder);
        cx.recipe.add_step(RecipeStep::Extract(Extraction {
            fetch,
            members: self.members,
            strip: self.strip,
            into: into.clone(),
        }));
        for name in self.excluded_names {
            let pattern = format!("{into}/**/{name}");
            cx.recipe.add_step(RecipeStep::Exclude(pattern));
        }
    }
}

/// Translates a `tar` that reads a file which an earlier command downloaded.
pub(super) fn tar(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let tar = TarCall::parse(call).ok_or(Untranslatable)?;
    let file = tar.archive.as_deref().or(call.input.as_deref());
    let fetch = take_saved_archive(file.ok_or(Untranslatable)?, cx)?;
    tar.add_steps(fetch, cx);
    Ok(())
}

/// Translates `curl … | tar …`.
pub(super) fn tar_from_pipe(
    downloader: &Call,
    tar: &Call,
    cx: &mut CallContext,
) -> Result<(), Untranslatable> {
    let tar = TarCall::parse(tar).ok_or(Untranslatable)?;
    let fetch = download::add_download(downloader, cx)?.fetch;
    cx.recipe.treat_as_archive(fetch);
    tar.add_steps(fetch, cx);
    Ok(())
}

pub(super) fn unzip(call: &Call, cx: &mut CallContext) -> Result<(), Untranslatable> {
    let arguments = Arguments::parse(&call.arguments, files::OPTIONS_WITH_VALUE);
    let (file, members) = arguments.operands.split_first().ok_or(Untranslatable)?;
    let members = members
        .iter()
        .map(|member| member.trim_end_matches("/*").to_owned());
    let extraction = Extraction {
        fetch: take_saved_archive(file, cx)?,
        members: members.collect(),
        strip: 0,
        into: cx.cwd.resolve(arguments.folder(&["d"])),
    };
    cx.recipe.add_step(RecipeStep::Extract(extraction));
    Ok(())
}

/// Rewrites tar's old style, in which the letters come first and their values after: `xfC a b`
/// becomes `-x -f a -C b`. `None` if there are no arguments.
fn with_dashed_options(words: &[String]) -> Option<Vec<String>> {
    let (letters, rest) = words.split_first()?;
    if letters.starts_with('-') {
        return Some(words.to_vec());
    }
    let mut rest = rest.iter().cloned();
    let mut rewritten = Vec::new();
    for letter in letters.chars() {
        rewritten.push(format!("-{letter}"));
        if matches!(letter, 'f' | 'C') {
            rewritten.extend(rest.next());
        }
    }
    rewritten.extend(rest);
    Some(rewritten)
}

/// `folder` for `folder/` and `folder/*`, which take the same files.
fn whole_folder(pattern: &str) -> &str {
    pattern.trim_end_matches("/*").trim_end_matches('/')
}

/// The download that was saved as `file`. It is an archive after all, so it is no longer saved.
fn take_saved_archive(file: &str, cx: &mut CallContext) -> Result<usize, Untranslatable> {
    let pattern = cx.cwd.resolve(file);
    let saved = cx.recipe.take_saved(|saved| refers_to(&pattern, saved));
    let fetch = saved.ok_or(Untranslatable)?;
    cx.recipe.treat_as_archive(fetch);
    Ok(fetch)
}

/// Whether `pattern` can mean the file `saved`. A chart that was pulled at an unknown version may
/// be named with any version.
fn refers_to(pattern: &str, saved: &str) -> bool {
    if path::parent(pattern) != path::parent(saved) {
        return false;
    }
    let before_version = saved
        .strip_suffix(".tgz")
        .and_then(|stem| stem.strip_suffix(tags::UNKNOWN_VERSION));
    name_matches(path::name(pattern), path::name(saved))
        || before_version.is_some_and(|start| pattern.starts_with(start))
}
