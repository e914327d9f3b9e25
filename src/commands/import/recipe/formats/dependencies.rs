//! A chart's `dependencies`, as far as git has them in its `charts` folder.

use super::yaml_recipe::YamlRecipe;
use crate::base::version;
use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::WorkingDir;
use crate::commands::import::recipe::{Fetch, RecipeStep};
use crate::model::chart::archive;
use crate::model::source::{Source, SourceKind};

/// A copy of a chart, by its name in `charts/`.
#[derive(Clone, PartialEq)]
enum VendoredCopy {
    Folder(String),
    Archive { file: String, version: String },
}

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    let mut dependencies = Vec::from_iter(document.field_items("dependencies"));
    dependencies.retain(|it| {
        it.field_text("repository")
            .is_some_and(|url| !url.is_empty() && !url.starts_with("file:"))
    });
    let copies = assign_copies(&dependencies, &recipe.cwd);
    for (dependency, copy) in dependencies.iter().zip(&copies) {
        let mut namesakes = dependencies
            .iter()
            .zip(&copies)
            .filter(|(other, _)| name_of(other) == name_of(dependency));
        let has_siblings = namesakes.any(|(other, its_copy)| {
            let is_alike = other.field_text("version") == dependency.field_text("version");
            its_copy != copy && (its_copy.is_some() || !is_alike)
        });
        let alias = dependency.field_text("alias").filter(|_| has_siblings);
        if let Some(copy) = copy {
            add_copy(
                dependency,
                alias.unwrap_or(name_of(dependency)),
                copy,
                recipe,
            );
        }
    }
}

/// The copy of each of `dependencies`. One chart may be listed several times, so those that find
/// their version choose first.
fn assign_copies(dependencies: &[&Node], cwd: &WorkingDir) -> Vec<Option<VendoredCopy>> {
    let free_copies = |dependency: &Node, taken: &[Option<VendoredCopy>]| {
        let mut free = copies_of(dependency, cwd);
        free.retain(|copy| !taken.contains(&Some(copy.clone())));
        free.into_iter()
    };
    let mut copies = Vec::new();
    for dependency in dependencies {
        let mut free = free_copies(dependency, &copies);
        copies.push(free.find(|copy| has_declared_version(dependency, copy)));
    }
    for (index, dependency) in dependencies.iter().enumerate() {
        if copies[index].is_none() {
            copies[index] = free_copies(dependency, &copies).next();
        }
    }
    copies
}

/// `label` is what the manifest calls it.
fn add_copy(dependency: &Node, label: &str, copy: &VendoredCopy, recipe: &mut YamlRecipe) {
    let Some(mut fetch) = recipe
        .chart_of(dependency)
        .or_else(|| locked_chart(dependency, recipe))
    else {
        let description = format!("the repository of `{}`", name_of(dependency));
        return recipe.add_unread_download(dependency, &description);
    };
    fetch.declared_as = Some(label.to_owned());
    let repository = dependency.field_text("repository").unwrap_or_default();
    fetch.has_named_repository = repository.starts_with('@') || repository.starts_with("alias:");
    match copy {
        VendoredCopy::Folder(name) => {
            recipe.add_checkout(dependency, fetch, in_charts(name, &recipe.cwd))
        }
        VendoredCopy::Archive { file, version } => {
            fetch.locked = Some(version.clone());
            let step = RecipeStep::Save {
                file: in_charts(file, &recipe.cwd),
                fetch: recipe.add_fetch(fetch),
            };
            recipe.add_step(dependency, step);
        }
    }
}

/// For a repository that is given by a name which this machine lacks. Helm's lock has its URL.
fn locked_chart(dependency: &Node, recipe: &YamlRecipe) -> Option<Fetch> {
    let lock = recipe
        .read_other("Chart.lock")
        .or_else(|| recipe.read_other("requirements.lock"))?;
    let mut items = lock.field_items("dependencies").iter();
    let url = items
        .find(|item| name_of(item) == name_of(dependency))?
        .field_text("repository")?;
    let source = Source::new(SourceKind::Repo, url);
    url.contains("://").then(|| {
        Fetch::chart(
            name_of(dependency),
            source,
            dependency.field_text("version"),
        )
    })
}

fn name_of(dependency: &Node) -> &str {
    dependency.field_text("name").unwrap_or_default()
}

fn in_charts(name: &str, cwd: &WorkingDir) -> String {
    cwd.resolve(&format!("charts/{name}"))
}

/// The folders under its alias or its name, and the archives under its name. What git ignores was
/// left by `helm dependency build`.
fn copies_of(dependency: &Node, cwd: &WorkingDir) -> Vec<VendoredCopy> {
    let is_kept = |name: &str| cwd.fs.presence(&in_charts(name, cwd)).is_kept();
    let mut copies = Vec::new();
    for name in ["alias", "name"]
        .into_iter()
        .filter_map(|key| dependency.field_text(key))
    {
        if is_kept(&format!("{name}/Chart.yaml")) {
            copies.push(VendoredCopy::Folder(name.to_owned()));
        }
    }
    for file in cwd.fs.names(&cwd.resolve("charts")).unwrap_or_default() {
        let version = archive::version_in_name(&file, name_of(dependency));
        if let Some(version) = version.filter(|it| version::is_exact(it) && is_kept(&file)) {
            copies.push(VendoredCopy::Archive {
                version: version.to_owned(),
                file,
            });
        }
    }
    copies
}

fn has_declared_version(dependency: &Node, copy: &VendoredCopy) -> bool {
    match copy {
        VendoredCopy::Folder(name) => dependency.field_text("alias").unwrap_or(name) == name,
        VendoredCopy::Archive { version, .. } => {
            version::satisfies(version, dependency.field_text("version").unwrap_or("*"))
        }
    }
}
