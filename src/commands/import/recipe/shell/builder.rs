//! A recipe while it is being read from shell scripts.

use std::collections::HashMap;

use crate::commands::import::recipe::{
    Fetch, LocatedStep, ROOT, Reach, Recipe, RecipeLine, RecipeStep, tags,
};
use crate::model::source::Source;

pub(super) struct RecipeBuilder {
    /// The folder of the recipe's package, in which each script starts.
    pub(super) package_dir: String,
    /// The command that is being read, which new steps are credited to.
    pub(super) place: RecipeLine,
    /// The URLs that `helm repo add` has given names to.
    pub(super) helm_aliases: HashMap<String, String>,
    /// How many `if`s are around the command.
    pub(super) conditions: usize,
    pub(super) recipe: Recipe,
}

impl RecipeBuilder {
    pub(super) fn new(package_dir: String) -> RecipeBuilder {
        RecipeBuilder {
            package_dir,
            place: RecipeLine::default(),
            helm_aliases: HashMap::new(),
            conditions: 0,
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

    pub(super) fn start_command(&mut self, text: &str) {
        text.clone_into(&mut self.place.text);
        self.place.paths.clear();
        self.place.reach = Reach::Unknown;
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
        // The user knows neither marks nor virtual paths.
        let shown = tags::fill(&text, "$tag")
            .replace(&format!("{}/", self.package_dir), "")
            .replace(&format!("{ROOT}/"), "$ROOT/");
        let place = self.place.with_text(shown);
        if text.contains("helm pull") || text.contains("helm fetch") {
            self.recipe.is_vendoring = true;
            self.recipe.unread_downloads.push(place.clone());
        }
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

    /// Takes back the last step that saves a download to a file which `is_match` accepts, and
    /// returns that download.
    pub(super) fn take_saved(&mut self, is_match: impl Fn(&str) -> bool) -> Option<usize> {
        let steps = &mut self.recipe.steps;
        let index = steps.iter().rposition(
            |located| matches!(&located.step, RecipeStep::Save { file, .. } if is_match(file)),
        )?;
        std::mem::replace(&mut steps[index].step, RecipeStep::Prepare).fetch()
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
