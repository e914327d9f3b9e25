//! vendir's `vendir.yml`.

use super::yaml_recipe::YamlRecipe;
use crate::base::digest::Digest;
use crate::base::path;
use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::absolute;
use crate::commands::import::recipe::{CopyTarget, Extraction, Fetch, RecipeStep, Transfer};
use crate::model::source::{Source, SourceKind};

/// What vendir keeps beside `includePaths`, unless `legalPaths` says otherwise.
const DEFAULT_LEGAL_PATHS: &str = "{LICENSE,NOTICE,COPYRIGHT}{,.md,.txt,.rst}";

const ARCHIVE_EXTENSIONS: [&str; 4] = [".tar.gz", ".tgz", ".tar", ".zip"];

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    for directory in document.field_items("directories") {
        let folder = directory.field_text("path").unwrap_or(".");
        let folder = recipe.cwd.resolve(folder);
        for content in directory.field_items("contents") {
            if content.field("manual").is_none() {
                read_content(content, &folder, recipe);
            }
        }
    }
}

/// vendir downloads into a temporary folder, filters there, and moves the new root into place.
fn read_content(content: &Node, folder: &str, recipe: &mut YamlRecipe) {
    let staging = format!("/tmp/{}", recipe.fetch_count());
    let Some(download) = download_step(content, &staging, recipe) else {
        let path = content.field_text("path").unwrap_or_default();
        recipe.add_untranslated(content, &format!("the source of `{path}`"));
        return;
    };
    recipe.add_step(content, download);
    add_filters(content, &staging, recipe);
    let transfer = Transfer {
        from: absolute(&staging, content.field_text("newRootPath").unwrap_or(".")),
        to: absolute(folder, content.field_text("path").unwrap_or(".")),
        target: CopyTarget::Itself,
    };
    recipe.add_step(content, RecipeStep::Move(transfer));
}

/// Adds the download of `content`, and returns the step that puts it in `staging`. `None` if the
/// source is not understood.
fn download_step(content: &Node, staging: &str, recipe: &mut YamlRecipe) -> Option<RecipeStep> {
    let fetch = if let Some(chart) = content.field("helmChart") {
        recipe.chart_of(chart)?
    } else if let Some(git) = content.field("git") {
        git_fetch(git)?
    } else {
        return http_step(content.field("http")?, staging, recipe);
    };
    Some(RecipeStep::Checkout {
        fetch: recipe.add_fetch(fetch),
        dest: staging.to_owned(),
    })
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

fn http_step(http: &Node, staging: &str, recipe: &mut YamlRecipe) -> Option<RecipeStep> {
    let url = http.field_text("url")?;
    let is_archive = ARCHIVE_EXTENSIONS.iter().any(|end| url.ends_with(end));
    let is_unpacked = is_archive && http.field_text("disableUnpack") != Some("true");
    let kind = if is_unpacked {
        SourceKind::Archive
    } else {
        SourceKind::File
    };
    let fetch = recipe.add_fetch(Fetch {
        digest: http.field_text("sha256").and_then(Digest::parse),
        ..Fetch::new(Source::new(kind, url), None)
    });
    if is_unpacked {
        return Some(RecipeStep::Extract(Extraction::whole(
            fetch,
            staging.to_owned(),
        )));
    }
    let file = format!("{staging}/{}", path::name(url));
    Some(RecipeStep::Save { fetch, file })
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
