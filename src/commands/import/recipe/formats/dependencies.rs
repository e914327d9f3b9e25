//! A chart's `dependencies`, as far as they are unpacked in its `charts` folder.

use super::yaml_recipe::YamlRecipe;
use crate::base::yaml::Node;
use crate::commands::import::recipe::paths::WorkingDir;

pub(super) fn read(document: &Node, recipe: &mut YamlRecipe) {
    let mut taken = Vec::new();
    for dependency in document.field_items("dependencies") {
        if !is_downloaded(dependency) {
            continue;
        }
        if let Some(dest) = vendored_folder(dependency, &recipe.cwd, &taken) {
            taken.push(dest.clone());
            recipe.add_chart(dependency, dest);
        }
    }
}

fn is_downloaded(dependency: &Node) -> bool {
    dependency
        .field_text("repository")
        .is_some_and(|url| !url.starts_with("file:"))
}

/// The folder that holds `dependency`, under its name or its alias. One chart may be listed several
/// times, so the folders that earlier entries have `taken` are passed over.
fn vendored_folder(dependency: &Node, cwd: &WorkingDir, taken: &[String]) -> Option<String> {
    ["name", "alias"]
        .into_iter()
        .filter_map(|key| dependency.field_text(key))
        .map(|name| cwd.resolve(&format!("charts/{name}")))
        .find(|folder| !taken.contains(folder) && holds_chart(folder, cwd))
}

fn holds_chart(folder: &str, cwd: &WorkingDir) -> bool {
    let names = cwd.fs.names(folder).unwrap_or_default();
    names.iter().any(|name| name == "Chart.yaml")
}
