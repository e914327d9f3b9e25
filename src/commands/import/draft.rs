//! What the recipes say that one package's manifest should hold.

use super::recipe::RecipeLine;
use super::recipe::formats::RecipeFormat;
use crate::base::error::Error;
use crate::base::path;
use crate::effects::workspace::Package;
use crate::model::manifest::Chart;

pub(super) struct Draft {
    pub(super) package: Package,
    /// The recipe's file, from the workspace's root. It is a sibling's if the package has none.
    pub(super) recipe: String,
    pub(super) format: RecipeFormat,
    pub(super) charts: Vec<Chart>,
    pub(super) patches: Vec<PatchStep>,
    pub(super) untranslated: Vec<RecipeLine>,
    pub(super) notes: Vec<String>,
    /// Why the package cannot be imported.
    pub(super) failure: Option<Error>,
}

/// A patch that a recipe applies. Its paths are virtual.
pub(super) struct PatchStep {
    pub(super) place: RecipeLine,
    pub(super) file: String,
    pub(super) strip: Option<usize>,
    /// Where `patch` runs.
    pub(super) folder: String,
}

impl Draft {
    pub(super) fn new(package: Package, recipe: &str, format: RecipeFormat) -> Draft {
        Draft {
            package,
            recipe: recipe.to_owned(),
            format,
            charts: Vec::new(),
            patches: Vec::new(),
            untranslated: Vec::new(),
            notes: Vec::new(),
            failure: None,
        }
    }

    /// Whether the recipe is the package's own, and not a sibling's.
    pub(super) fn has_own_recipe(&self) -> bool {
        path::parent(&self.recipe) == self.package.dir
    }

    /// Adds what another recipe says of the same package.
    pub(super) fn merge(&mut self, other: Draft) {
        if other.has_own_recipe() {
            self.recipe = other.recipe;
            self.format = other.format;
        }
        self.charts.extend(other.charts);
        self.patches.extend(other.patches);
        self.untranslated.extend(other.untranslated);
        self.notes.extend(other.notes);
        if self.failure.is_none() {
            self.failure = other.failure;
        }
    }
}
