//! vendir's `vendir.yml`, whose `directory` contents may be a second stage of its downloads.

use super::yaml_recipe::YamlRecipe;
use crate::base::digest::Digest;
use crate::base::path;
use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::{absolute, is_pattern};
use crate::commands::import::recipe::shell::Interpreter;
use crate::commands::import::recipe::{
    CopyTarget, Extraction, Fetch, Recipe, RecipeFs, RecipeStep, Transfer,
};
use crate::model::source::{Source, SourceKind};

/// What vendir keeps beside `includePaths`, unless `legalPaths` says otherwise.
const DEFAULT_LEGAL_PATHS: &str = "{LICENSE,NOTICE,COPYRIGHT}{,.md,.txt,.rst}";

const ARCHIVE_EXTENSIONS: [&str; 4] = [".tar.gz", ".tgz", ".tar", ".zip"];

/// The script that runs vendir and then changes what it has synced, from vendir.yml.
const SYNC_SCRIPT: &str = "sync/sync.sh";

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    let lock = recipe
        .read_other("vendir.lock.yml")
        .unwrap_or_else(Node::empty_document);
    let mut synced: Vec<String> = Vec::new();
    let mut first_stages = Vec::new();
    for directory in document.field_items("directories") {
        let folder = recipe.cwd.resolve(path_of(directory));
        let locked = namesake(directory, lock.field_items("directories"));
        for content in directory.field_items("contents") {
            let dest = absolute(&folder, path_of(content));
            let locked =
                locked.and_then(|locked| namesake(content, locked.field_items("contents")));
            if let Some(source) = content.field("directory") {
                let source = recipe.cwd.resolve(path_of(source));
                let stages = synced
                    .iter()
                    .filter(|it| path::is_within(&source, it) || path::is_within(it, &source));
                let count = first_stages.len();
                first_stages.extend(stages.map(|stage| (content, stage.clone())));
                if first_stages.len() == count {
                    recipe.add_step(content, RecipeStep::Copy(whole(source, dest)));
                    continue;
                }
                let staging = recipe.new_staging_folder();
                recipe.add_step(content, RecipeStep::Copy(whole(source, staging.clone())));
                move_into_place(content, &staging, &dest, recipe);
            } else if content.field("manual").is_none() {
                read_download(content, locked, &dest, recipe);
            }
            synced.push(dest);
        }
    }
    for (content, stage) in first_stages {
        if !recipe.cwd.fs.presence(&stage).is_kept() {
            recipe.add_step(content, RecipeStep::Exclude(stage));
        }
    }
}

/// Adds what the sync script beside `file` does after vendir, if there is one.
pub(super) fn with_sync_script(recipe: Recipe, file: &str, fs: &dyn RecipeFs) -> Recipe {
    let folder = path::parent(file);
    let script = absolute(folder, SYNC_SCRIPT);
    let Some(text) = fs.read(&script) else {
        return recipe;
    };
    let own_steps = recipe.steps.len();
    let mut interpreter = Interpreter::continuing(recipe, folder, fs);
    interpreter.run_with_helpers(&script);
    let mut recipe = interpreter.finish();
    // What the script clears away first, vendir brings back.
    let is_sync = |line: &str| {
        !line.trim_start().starts_with('#')
            && line.contains(" sync")
            && line.to_lowercase().contains("vendir")
    };
    let sync_line = text.lines().position(is_sync).unwrap_or_default();
    let mut later = recipe.steps.split_off(own_steps);
    later.retain(|located| located.place.file != script || located.place.line > sync_line);
    recipe.steps.append(&mut later);
    recipe
}

fn path_of(entry: &Node) -> &str {
    entry.field_text("path").unwrap_or(".")
}

/// The one of `others` that has the `path` of `entry`.
fn namesake<'n>(entry: &Node, others: &'n [Node]) -> Option<&'n Node> {
    others.iter().find(|other| path_of(other) == path_of(entry))
}

fn whole(from: String, to: String) -> Transfer {
    Transfer {
        from,
        to,
        target: CopyTarget::Itself,
    }
}

/// `locked` is the content's entry in the lock file.
fn read_download(content: &Node, locked: Option<&Node>, dest: &str, recipe: &mut YamlRecipe) {
    let staging = recipe.new_staging_folder();
    let Some(downloads) = download_steps(content, locked, &staging, recipe) else {
        recipe.add_untranslated(content, &format!("the source of `{}`", path_of(content)));
        return;
    };
    for download in downloads {
        recipe.add_step(content, download);
    }
    move_into_place(content, &staging, dest, recipe);
}

/// vendir filters in a temporary folder, and puts the new root in place of what was at `dest`.
fn move_into_place(content: &Node, staging: &str, dest: &str, recipe: &mut YamlRecipe) {
    add_filters(content, staging, recipe);
    let root = absolute(staging, content.field_text("newRootPath").unwrap_or("."));
    recipe.add_step(content, RecipeStep::Exclude(dest.to_owned()));
    recipe.add_step(content, RecipeStep::Move(whole(root, dest.to_owned())));
    for pattern in patterns(content, "ignorePaths") {
        recipe.add_step(content, RecipeStep::Ignore(absolute(dest, &pattern)));
    }
}

/// Adds the downloads of `content`, and returns the steps that put them in `staging`. `None` if the
/// source is not understood.
fn download_steps(
    content: &Node,
    locked: Option<&Node>,
    staging: &str,
    recipe: &mut YamlRecipe,
) -> Option<Vec<RecipeStep>> {
    let resolved = |kind: &str, key: &str| locked?.field(kind)?.field_text(key).map(str::to_owned);
    let fetch = if let Some(chart) = content.field("helmChart") {
        Fetch {
            locked: resolved("helmChart", "version"),
            ..recipe.chart_of(chart)?
        }
    } else if let Some(git) = content.field("git") {
        Fetch {
            locked: resolved("git", "sha"),
            ..git_fetch(git)?
        }
    } else if let Some(release) = content.field("githubRelease") {
        return release_steps(release, resolved("githubRelease", "tag"), staging, recipe);
    } else {
        let http = content.field("http")?;
        let url = http.field_text("url")?;
        let is_archive = ARCHIVE_EXTENSIONS.iter().any(|end| url.ends_with(end));
        let is_unpacked = is_archive && http.field_text("disableUnpack") != Some("true");
        let kind = if is_unpacked {
            SourceKind::Archive
        } else {
            SourceKind::File
        };
        let fetch = Fetch {
            digest: http.field_text("sha256").and_then(Digest::parse),
            ..Fetch::new(Source::new(kind, url), None)
        };
        return Some(vec![url_step(fetch, staging, recipe)]);
    };
    Some(vec![RecipeStep::Checkout {
        fetch: recipe.add_fetch(fetch),
        dest: staging.to_owned(),
    }])
}

fn git_fetch(git: &Node) -> Option<Fetch> {
    let source = Source::new(SourceKind::Git, git.field_text("url")?);
    let revision = match git.field_text("ref") {
        Some(name) => Some(name.trim_start_matches("origin/")),
        None => semver_range(git),
    };
    Some(Fetch::new(source, revision))
}

fn semver_range(git: &Node) -> Option<&str> {
    git.field("refSelection")?
        .field("semver")?
        .field_text("constraints")
}

/// Only GitHub's API could say which assets a glob matches.
fn release_steps(
    release: &Node,
    locked_tag: Option<String>,
    staging: &str,
    recipe: &mut YamlRecipe,
) -> Option<Vec<RecipeStep>> {
    let slug = release.field_text("slug")?;
    let tag = release.field_text("tag").or(locked_tag.as_deref())?;
    let (kind, assets) = match release.field("unpackArchive") {
        Some(archive) => (SourceKind::Archive, vec![path_of(archive)]),
        None => (
            SourceKind::File,
            release
                .field_items("assetNames")
                .iter()
                .filter_map(Node::text)
                .collect(),
        ),
    };
    if assets.is_empty() || assets.iter().any(|asset| is_pattern(asset)) {
        return None;
    }
    let mut steps = Vec::new();
    for asset in assets {
        let url = format!("https://github.com/{slug}/releases/download/{tag}/{asset}");
        steps.push(url_step(
            Fetch::new(Source::new(kind, &url), None),
            staging,
            recipe,
        ));
    }
    Some(steps)
}

/// Adds `fetch`, and returns the step that saves or unpacks it in `staging`.
fn url_step(fetch: Fetch, staging: &str, recipe: &mut YamlRecipe) -> RecipeStep {
    let file = format!("{staging}/{}", path::name(fetch.source.address()));
    let is_one_file = fetch.source.is_single_file();
    let fetch = recipe.add_fetch(fetch);
    if is_one_file {
        RecipeStep::Save { fetch, file }
    } else {
        RecipeStep::Extract(Extraction::whole(fetch, staging.to_owned()))
    }
}

fn add_filters(content: &Node, staging: &str, recipe: &mut YamlRecipe) {
    let mut only = patterns(content, "includePaths");
    if !only.is_empty() {
        if content.field("legalPaths").is_some() {
            only.extend(patterns(content, "legalPaths"));
        } else {
            only.push(DEFAULT_LEGAL_PATHS.to_owned());
        }
        let folder = staging.to_owned();
        recipe.add_step(content, RecipeStep::Keep { folder, only });
    }
    for pattern in patterns(content, "excludePaths") {
        recipe.add_step(content, RecipeStep::Remove(absolute(staging, &pattern)));
    }
}

/// The globs under `key`. One that takes everything in a folder becomes that folder.
fn patterns(content: &Node, key: &str) -> Vec<String> {
    content
        .field_items(key)
        .iter()
        .filter_map(Node::text)
        .map(|pattern| pattern.trim_end_matches("/**/*").trim_end_matches("/**"))
        .map(str::to_owned)
        .collect()
}
