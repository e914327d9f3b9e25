//! The kinds of file that hold a recipe. Each has a module that reads it into a [`Recipe`].

mod chart_vendor;
mod dependencies;
pub(super) mod makefile;
mod vendir;
mod yaml_recipe;

use self::yaml_recipe::YamlRecipe;
use super::{Recipe, RecipeFs};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::path;
use crate::base::yaml::{self, Node};

/// The files that may hold a recipe. Where a folder has several, the first that does is taken.
pub(crate) const FILES: [&str; 8] = [
    "GNUmakefile",
    "makefile",
    "Makefile",
    "vendir.yml",
    "vendir.yaml",
    ".charts.yml",
    "Chart.yaml",
    "requirements.yaml",
];

const MAX_YAML_DOCUMENTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecipeFormat {
    Makefile,
    Vendir,
    ChartVendor,
    /// The `dependencies` of a Helm chart.
    Dependencies,
}

impl RecipeFormat {
    /// The format that the name of `file` tells. Any unknown name is a Makefile's.
    pub(crate) fn of(file: &str) -> RecipeFormat {
        match path::name(file) {
            "vendir.yml" | "vendir.yaml" => RecipeFormat::Vendir,
            ".charts.yml" => RecipeFormat::ChartVendor,
            "Chart.yaml" | "requirements.yaml" => RecipeFormat::Dependencies,
            _ => RecipeFormat::Makefile,
        }
    }
}

/// Reads the recipe in `file`, whose name tells the format.
pub(crate) fn read(file: &str, fs: &dyn RecipeFs, limits: &Limits) -> Result<Recipe> {
    match RecipeFormat::of(file) {
        RecipeFormat::Makefile => Ok(makefile::read(file, fs)),
        RecipeFormat::Vendir => read_yaml(file, fs, limits, vendir::read),
        RecipeFormat::ChartVendor => read_yaml(file, fs, limits, chart_vendor::read),
        RecipeFormat::Dependencies => {
            // Helm cannot read a chart with invalid YAML either, so it is not ours to report.
            Ok(read_yaml(file, fs, limits, dependencies::read).unwrap_or_default())
        }
    }
}

fn read_yaml(
    file: &str,
    fs: &dyn RecipeFs,
    limits: &Limits,
    read_document: fn(&Node, &mut YamlRecipe),
) -> Result<Recipe> {
    let text = fs.read(file).unwrap_or_default();
    let mut recipe = YamlRecipe::new(file, fs);
    for document in yaml::documents(&text, MAX_YAML_DOCUMENTS, limits)? {
        read_document(&document, &mut recipe);
    }
    Ok(recipe.finish())
}
