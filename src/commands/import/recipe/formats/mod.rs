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

/// Reads the recipe in `file`, whose name tells the format. Any other name is a Makefile's.
pub(crate) fn read(file: &str, fs: &dyn RecipeFs, limits: &Limits) -> Result<Recipe> {
    match path::name(file) {
        "vendir.yml" | "vendir.yaml" => read_yaml(file, fs, limits, vendir::read),
        ".charts.yml" => read_yaml(file, fs, limits, chart_vendor::read),
        "Chart.yaml" | "requirements.yaml" => {
            // Helm cannot read a chart with invalid YAML either, so it is not ours to report.
            Ok(read_yaml(file, fs, limits, dependencies::read).unwrap_or_default())
        }
        _ => Ok(makefile::read(file, fs)),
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
