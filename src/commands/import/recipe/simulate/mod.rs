//! Plays a recipe's steps on the names of the downloaded files, and gives the result in the
//! manifest's own terms: `path`, `only`, `remove` and `dest`.

mod mounts;
mod steps;

use self::steps::Simulation;
use super::{LocatedStep, Recipe, RecipeFs, RecipeLine};
use crate::base::glob::Rule;
use crate::base::path;

/// How many steps of a recipe are played.
const MAX_STEPS: usize = 2000;

/// What is known of one download.
#[derive(Clone, Default)]
pub(crate) struct DownloadContents {
    /// Its files, without `top`.
    pub(crate) files: Vec<String>,
    /// The archive's single top folder.
    pub(crate) top: Option<String>,
    /// The tag or version that it was found at.
    pub(crate) revision: String,
}

/// Part of a download, and where it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mount {
    /// An index into [`Recipe::fetches`].
    pub(crate) fetch: usize,
    /// The folder of the download that appears at `dest`.
    pub(crate) path: String,
    pub(crate) only: Vec<String>,
    pub(crate) remove: Vec<String>,
    pub(crate) dest: String,
    /// `dest` is the download itself.
    pub(crate) is_file: bool,
}

impl Mount {
    fn whole(fetch: usize, dest: String) -> Mount {
        Mount {
            fetch,
            dest,
            ..Mount::default()
        }
    }

    /// Whether its dest is `path` or a folder above it.
    fn encloses(&self, path: &str) -> bool {
        !self.is_file && path::is_within(path, &self.dest)
    }

    fn is_file_at(&self, path: &str) -> bool {
        self.is_file && self.dest == path
    }
}

/// The result of playing a recipe.
pub(crate) struct PlayedRecipe {
    /// What is in the workspace at the end.
    pub(crate) mounts: Vec<Mount>,
    /// The steps that a manifest cannot express.
    pub(crate) untranslated: Vec<RecipeLine>,
}

/// Plays `recipe`. A download with no `contents` is taken to have whatever folder a step asks for.
pub(crate) fn play(
    recipe: &Recipe,
    contents: &[Option<DownloadContents>],
    fs: &dyn RecipeFs,
) -> PlayedRecipe {
    let mut simulation = Simulation::new(&recipe.fetches, contents, fs);
    let mut untranslated = Vec::new();
    for LocatedStep { place, step } in recipe.steps.iter().take(MAX_STEPS) {
        if simulation.play(step).is_err() {
            untranslated.push(place.clone());
        }
    }
    PlayedRecipe {
        mounts: simulation.finish(),
        untranslated,
    }
}

/// A mount's `only` or `remove`, as a manifest has them.
pub(crate) fn rules(texts: &[String]) -> Vec<Rule> {
    texts
        .iter()
        .filter_map(|text| Rule::parse(text).ok())
        .collect()
}
