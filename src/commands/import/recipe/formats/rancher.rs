//! The `package.yaml` and `generated-changes` of Rancher's charts-build-scripts.

use super::yaml_recipe::YamlRecipe;
use crate::base::path;
use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::absolute;
use crate::commands::import::recipe::{
    CopyTarget, Fetch, Presence, RecipeFs, RecipeStep, Transfer,
};
use crate::model::chart::reference;
use crate::model::source::{Source, SourceKind};

const CHANGES: &str = "generated-changes";
/// The paths in the patches start with `charts-original/` and `charts/`.
const PATCH_STRIP: usize = 1;
/// How many files and folders of one kind of change are looked at.
const MAX_ENTRIES: usize = 5000;

pub(super) fn has_changes(folder: &str, fs: &dyn RecipeFs) -> bool {
    fs.names(&absolute(folder, CHANGES)).is_some()
}

pub(super) fn read(package: &Node, recipe: &mut YamlRecipe) {
    let Some(url) = package.field_text("url") else {
        return;
    };
    let has_own_keys = [
        "packageVersion",
        "workingDir",
        "subdirectory",
        "additionalCharts",
    ]
    .iter()
    .any(|key| package.field(key).is_some());
    let is_among_packages = recipe.cwd.path.contains("/packages/");
    let changes = recipe.cwd.resolve(CHANGES);
    if !has_own_keys && !is_among_packages && recipe.cwd.fs.names(&changes).is_none() {
        return;
    }
    let folder = package.field_text("workingDir").unwrap_or("charts");
    let chart = WorkingChart {
        entry: package,
        dest: recipe.cwd.resolve(folder),
        changes: changes.clone(),
    };
    if url == "local" {
        chart.add_dependencies(recipe);
    } else {
        chart.add(package, recipe);
    }
    for additional in package.field_items("additionalCharts") {
        let folder = additional.field_text("workingDir").unwrap_or_default();
        let chart = WorkingChart {
            entry: additional,
            dest: recipe.cwd.resolve(folder),
            changes: absolute(&changes, &format!("additional-charts/{folder}/{CHANGES}")),
        };
        match additional.field("upstreamOptions") {
            Some(upstream) if upstream.field_text("url") == Some("local") => {}
            Some(upstream) => chart.add(upstream, recipe),
            None if recipe.recipe.is_vendoring => {
                recipe.add_untranslated(additional, &format!("generating the CRD chart `{folder}`"))
            }
            None => {}
        }
    }
    if recipe.recipe.is_vendoring
        && let Some(version) = package.field("packageVersion").or(package.field("version"))
    {
        recipe.add_untranslated(
            version,
            "the version that the chart gets when it is exported",
        );
    }
}

/// A chart that `prepare` builds.
struct WorkingChart<'a> {
    /// What messages point at.
    entry: &'a Node,
    dest: String,
    /// The folder with its patches, overlay and so on.
    changes: String,
}

impl WorkingChart<'_> {
    /// The overlay comes after the patches there, which matters only for a file that is in both.
    fn add(&self, upstream: &Node, recipe: &mut YamlRecipe) {
        let failures = recipe.recipe.untranslated.len();
        self.download(upstream, &self.dest, recipe);
        let subcharts = self.add_dependencies(recipe);
        if recipe.recipe.untranslated.len() > failures {
            return;
        }
        let fs = recipe.cwd.fs;
        for file in files_below(&self.part("exclude"), fs) {
            recipe.add_step(self.entry, RecipeStep::Remove(absolute(&self.dest, &file)));
        }
        let overlay = files_below(&self.part("overlay"), fs);
        if !overlay.is_empty() {
            let transfer = Transfer {
                from: self.part("overlay"),
                to: self.dest.clone(),
                target: CopyTarget::Itself,
            };
            recipe.add_step(self.entry, RecipeStep::Copy(transfer));
        }
        let folder = self.dest.clone();
        recipe.add_step(self.entry, RecipeStep::DeclareLocal { folder, subcharts });
        for file in self.patches(&overlay, fs) {
            let step = RecipeStep::Patch {
                file,
                strip: Some(PATCH_STRIP),
                folder: self.dest.clone(),
            };
            recipe.add_step(self.entry, step);
        }
    }

    fn part(&self, name: &str) -> String {
        absolute(&self.changes, name)
    }

    /// One glob, which also takes in later patches, unless the `overlay` hides a patch's file.
    fn patches(&self, overlay: &[String], fs: &dyn RecipeFs) -> Vec<String> {
        let folder = self.part("patch");
        let mut files = files_below(&folder, fs);
        files.retain(|file| file.ends_with(".patch"));
        let count = files.len();
        files.retain(|file| {
            !overlay
                .iter()
                .any(|own| file.strip_suffix(".patch") == Some(own))
        });
        let has_hidden = files.iter().any(|file| path::name(file).starts_with('.'));
        if count > 0 && files.len() == count && !has_hidden {
            return vec![format!("{folder}/**/*.patch")];
        }
        files.iter().map(|file| path::join(&folder, file)).collect()
    }

    /// Gives their names.
    fn add_dependencies(&self, recipe: &mut YamlRecipe) -> Vec<String> {
        let folder = self.part("dependencies");
        let mut names = Vec::new();
        for name in recipe.cwd.fs.names(&folder).unwrap_or_default() {
            if let Some(upstream) = recipe.read_other(&format!("{folder}/{name}/dependency.yaml")) {
                self.download(&upstream, &format!("{}/charts/{name}", self.dest), recipe);
                names.push(name);
            }
        }
        names
    }

    fn download(&self, upstream: &Node, dest: &str, recipe: &mut YamlRecipe) {
        let Some(fetch) = fetch_of(upstream) else {
            let url = upstream.field_text("url").unwrap_or_default();
            recipe.add_untranslated(self.entry, &format!("a chart that is built from `{url}`"));
            recipe.recipe.generator = recipe.recipe.untranslated.last().cloned();
            return;
        };
        if recipe.cwd.fs.presence(dest) != Presence::Tracked {
            recipe.recipe.working_folders.push(dest.to_owned());
        }
        let staging = recipe.new_staging_folder();
        recipe.add_checkout(self.entry, fetch, staging.clone());
        let transfer = Transfer {
            from: absolute(
                &staging,
                upstream
                    .field_text("subdirectory")
                    .unwrap_or(".")
                    .trim_start_matches('/'),
            ),
            to: dest.to_owned(),
            target: CopyTarget::Itself,
        };
        recipe.add_step(self.entry, RecipeStep::Exclude(dest.to_owned()));
        recipe.add_step(self.entry, RecipeStep::Move(transfer));
    }
}

/// `None` for another package of the repository, as no source of ours is that.
fn fetch_of(upstream: &Node) -> Option<Fetch> {
    let url = upstream.field_text("url")?;
    if url == "local" || url.starts_with("packages/") {
        return None;
    }
    if url.starts_with("oci://") {
        let request = reference::parse_helm_reference(url, None, None, &|_| None).ok()?;
        return Some(Fetch::chart(
            &request.name,
            request.source,
            request.version.as_deref(),
        ));
    }
    if !url.ends_with(".git") {
        return Some(Fetch::new(Source::new(SourceKind::Archive, url), None));
    }
    let revision = upstream
        .field_text("commit")
        .or(upstream.field_text("chartRepoBranch"));
    Some(Fetch::new(
        Source::new(SourceKind::Git, url),
        revision.or(Some("HEAD")),
    ))
}

/// The files in and below `folder`, from there and in order.
fn files_below(folder: &str, fs: &dyn RecipeFs) -> Vec<String> {
    let mut files = Vec::new();
    let mut pending = fs.names(folder).unwrap_or_default();
    for _ in 0..MAX_ENTRIES {
        let Some(entry) = pending.pop() else {
            break;
        };
        match fs.names(&path::join(folder, &entry)) {
            Some(names) => pending.extend(names.iter().map(|name| path::join(&entry, name))),
            None => files.push(entry),
        }
    }
    files.sort();
    files
}
