//! A recipe while it is being read from shell scripts.

use std::collections::HashMap;

use crate::commands::import::recipe::{Fetch, LocatedStep, Recipe, RecipeLine, RecipeStep, tags};
use crate::model::source::Source;

pub(super) struct RecipeBuilder {
    /// The folder of the recipe's package, in which each script starts.
    pub(super) package_dir: String,
    /// The command that is being read, which new steps are credited to.
    pub(super) place: RecipeLine,
    /// The URLs that `helm repo add` has given names to.
    pub(super) helm_aliases: HashMap<String, String>,
    recipe: Recipe,
}

impl RecipeBuilder {
    pub(super) fn new(package_dir: String) -> RecipeBuilder {
        RecipeBuilder {
            package_dir,
            place: RecipeLine::default(),
            helm_aliases: HashMap::new(),
            recipe: Recipe::default(),
        }
    }

    pub(super) fn finish(mut self) -> Recipe {
        self.recipe.share_fetches();
        self.recipe
    }

    pub(super) fn add_fetch(&mut self, fetch: Fetch) -> usize {
        self.recipe.add_fetch(fetch)
    }

    pub(super) fn add_step(&mut self, step: RecipeStep) {
        self.recipe.steps.push(LocatedStep {
            place: self.place.clone(),
            step,
        });
    }

    /// Reports the current command as not understood.
    pub(super) fn add_untranslated(&mut self) {
        let text = self.place.text.replace("\\\n", " ");
        if text.contains("helm pull") || text.contains("helm fetch") {
            self.recipe.is_vendoring = true;
        }
        // The user knows neither marks nor virtual paths.
        let shown = tags::fill(&text, "$tag").replace(&format!("{}/", self.package_dir), "");
        let place = self.place.with_text(shown);
        // A loop would otherwise report its command once for each item.
        if self.recipe.untranslated.last() != Some(&place) {
            self.recipe.untranslated.push(place);
        }
    }

    /// Records that a download which was taken for a plain file is an archive.
    pub(super) fn treat_as_archive(&mut self, fetch: usize) {
        let source = &mut self.recipe.fetches[fetch].source;
        if let Source::File(address) = source {
            *source = Source::Archive(address.clone());
        }
    }

    /// Removes the last step that saves a download to a file which `is_match` accepts, and returns
    /// that download.
    pub(super) fn take_saved(&mut self, is_match: impl Fn(&str) -> bool) -> Option<usize> {
        let steps = &mut self.recipe.steps;
        let index = steps.iter().rposition(
            |located| matches!(&located.step, RecipeStep::Save { file, .. } if is_match(file)),
        )?;
        steps.remove(index).step.fetch()
    }

    /// The download that was last cloned to `folder`.
    pub(super) fn clone_at(&mut self, folder: &str) -> Option<&mut Fetch> {
        for LocatedStep { step, .. } in self.recipe.steps.iter().rev() {
            if let RecipeStep::Checkout { fetch, dest } = step
                && dest == folder
            {
                return Some(&mut self.recipe.fetches[*fetch]);
            }
        }
        None
    }
}
