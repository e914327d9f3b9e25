//! Plays a recipe's steps on the names of the downloaded files, and gives the result in the
//! manifest's own terms: `path`, `only`, `remove` and `dest`.

mod mount;
mod mounts;
mod steps;

pub(crate) use self::mount::{Mount, rules};
use self::steps::Simulation;
use super::{LocatedStep, Presence, Recipe, RecipeFs, RecipeLine};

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

/// The result of playing a recipe.
pub(crate) struct PlayedRecipe {
    /// What is in the workspace at the end.
    pub(crate) mounts: Vec<Mount>,
    /// The steps that a manifest cannot express.
    pub(crate) untranslated: Vec<RecipeLine>,
    /// The edits of the user's own files: each step's number, and a path or glob.
    pub(crate) own_edits: Vec<(usize, String)>,
    /// The paths and globs at which the user's own files lie among the downloaded ones.
    pub(crate) ignored: Vec<String>,
}

/// Plays `recipe`. A download with no `contents` is taken to have whatever folder a step asks for.
pub(crate) fn play(
    recipe: &Recipe,
    contents: &[Option<DownloadContents>],
    fs: &dyn RecipeFs,
) -> PlayedRecipe {
    let mut simulation = Simulation::new(&recipe.fetches, contents, fs);
    let mut untranslated = Vec::new();
    for (number, LocatedStep { place, step }) in recipe.steps.iter().enumerate() {
        let is_played = number < MAX_STEPS && simulation.play(number, step).is_ok();
        // One command may be several steps.
        if !is_played && untranslated.last() != Some(place) {
            untranslated.push(place.clone());
        }
    }
    let (mounts, own_edits, ignored) = simulation.finish();
    PlayedRecipe {
        mounts: without_staging(mounts, fs),
        untranslated,
        own_edits,
        ignored,
    }
}

/// Where the files of `recipe` would go, as far as can be told before anything is downloaded.
pub(crate) fn predict(recipe: &Recipe, fs: &dyn RecipeFs) -> Vec<Mount> {
    play(recipe, &vec![None; recipe.fetches.len()], fs).mounts
}

/// Leaves out the folders that a download only passes through on its way to those that git has.
fn without_staging(mut mounts: Vec<Mount>, fs: &dyn RecipeFs) -> Vec<Mount> {
    if mounts.len() < 2 {
        return mounts;
    }
    let kept = mounts.iter().filter(|mount| mount.presence(fs).is_kept());
    let delivered = Vec::from_iter(kept.map(|mount| mount.fetch));
    mounts.retain(|mount| match mount.presence(fs) {
        _ if !delivered.contains(&mount.fetch) => true,
        Presence::Tracked | Presence::Untracked => true,
        Presence::Absent => !mount.path.is_empty(),
        Presence::Ignored => false,
    });
    mounts
}
