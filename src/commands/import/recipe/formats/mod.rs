//! The kinds of file that hold a recipe. Each has a module that reads it into a [`Recipe`].

mod chart_vendor;
mod dependencies;
pub(super) mod makefile;
mod rancher;
mod tanka;
mod vendir;
mod yaml_recipe;

use self::yaml_recipe::YamlRecipe;
use super::{Recipe, RecipeFs};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::path;
use crate::base::yaml::{self, Node};

/// The files that may hold a recipe.
pub(crate) const FILES: [&str; 10] = [
    "GNUmakefile",
    "makefile",
    "Makefile",
    "vendir.yml",
    "vendir.yaml",
    ".charts.yml",
    "chartfile.yaml",
    "package.yaml",
    "Chart.yaml",
    "requirements.yaml",
];

const MAX_YAML_DOCUMENTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecipeFormat {
    Makefile,
    Vendir,
    ChartVendor,
    Tanka,
    Rancher,
    /// The `dependencies` of a Helm chart.
    Dependencies,
}

impl RecipeFormat {
    /// The format that the name of `file` tells. Any unknown name is a Makefile's.
    pub(crate) fn of(file: &str) -> RecipeFormat {
        match path::name(file) {
            "vendir.yml" | "vendir.yaml" => RecipeFormat::Vendir,
            ".charts.yml" => RecipeFormat::ChartVendor,
            "chartfile.yaml" => RecipeFormat::Tanka,
            "package.yaml" => RecipeFormat::Rancher,
            "Chart.yaml" | "requirements.yaml" => RecipeFormat::Dependencies,
            _ => RecipeFormat::Makefile,
        }
    }
}

/// Reads the recipes in `file`, whose name tells the format. A Makefile has one for each target
/// that vendors something, or just that of `target`.
pub(crate) fn read(
    file: &str,
    target: Option<&str>,
    fs: &dyn RecipeFs,
    limits: &Limits,
) -> Result<Vec<Recipe>> {
    let read_with = |read_document: fn(&Node, &mut YamlRecipe)| {
        let text = fs.read(file).unwrap_or_default();
        let mut recipe = YamlRecipe::new(file, fs, limits);
        for document in yaml::documents(&text, MAX_YAML_DOCUMENTS, limits)? {
            read_document(&document, &mut recipe);
        }
        Ok(recipe.finish())
    };
    let recipe: Result<Recipe> = match RecipeFormat::of(file) {
        RecipeFormat::Makefile => return Ok(makefile::read_all(file, target, fs)),
        RecipeFormat::Vendir => {
            read_with(vendir::read).map(|it| vendir::with_sync_script(it, file, fs))
        }
        RecipeFormat::ChartVendor => read_with(chart_vendor::read),
        RecipeFormat::Tanka => read_with(tanka::read),
        RecipeFormat::Rancher if rancher::has_changes(path::parent(file), fs) => {
            read_with(rancher::read)
        }
        // Many tools have a file of this name.
        RecipeFormat::Rancher => Ok(read_with(rancher::read).unwrap_or_default()),
        // Helm cannot read a chart with invalid YAML either, so it is not ours to report.
        RecipeFormat::Dependencies => Ok(read_with(dependencies::read).unwrap_or_default()),
    };
    Ok(Vec::from_iter(
        Some(recipe?).filter(|recipe| recipe.is_vendoring),
    ))
}
