//! Records what still differs as a patch, and says which of the recipe's steps that stands for.

use std::collections::BTreeSet;

use super::fit::Fitted;
use super::recipe::{Reach, RecipeLine};
use super::working_tree::{rooted, virtual_path};
use crate::base::error::Result;
use crate::base::path::{self, TreePath};
use crate::base::wording;
use crate::commands::patch;
use crate::engine::revision::Revision;
use crate::model::manifest::edit::Editor;

/// How many files the patch's header names for one step.
const LISTED_FILES: usize = 5;

/// A command whose work is now in a patch, and will not be done again at an upgrade.
pub(super) struct FrozenStep {
    pub(super) place: RecipeLine,
    pub(super) files: Vec<TreePath>,
}

/// The commands that were not translated, and that write a file which still differs.
pub(super) fn frozen_steps(fitted: &Fitted<'_, '_>) -> Vec<FrozenStep> {
    let untranslated = fitted.proposal.untranslated.iter();
    let writers = untranslated.filter(|place| place.reach == Reach::NamedPaths);
    with_files(writers, &fitted.unexplained, fitted)
}

/// The translated commands that also lay a file out anew, as yq does, where that file differs.
pub(super) fn reformatting_steps(fitted: &Fitted<'_, '_>) -> Vec<FrozenStep> {
    let files = not_frozen(fitted);
    with_files(fitted.reformatting.iter(), &files, fitted)
}

/// The commands of which nothing is known, if the patch has work that no other explains.
pub(super) fn suspects<'f>(fitted: &'f Fitted<'_, '_>) -> Vec<&'f RecipeLine> {
    if unattributed(fitted).is_empty() {
        return Vec::new();
    }
    let mut places = Vec::from_iter(&fitted.proposal.untranslated);
    places.retain(|place| place.reach == Reach::Unknown);
    places.dedup();
    places
}

/// Those of `places` that name any of `files`, each once.
fn with_files<'p>(
    places: impl Iterator<Item = &'p RecipeLine>,
    files: &[TreePath],
    fitted: &Fitted<'_, '_>,
) -> Vec<FrozenStep> {
    let package = fitted.trial.comparison.package();
    let mut steps: Vec<FrozenStep> = Vec::new();
    for place in places {
        let mut files = files.to_vec();
        files.retain(|file| place.reaches(&virtual_path(&package.rooted(file.as_str()))));
        if !files.is_empty() && steps.iter().all(|step| step.place != *place) {
            let place = place.clone();
            steps.push(FrozenStep { place, files });
        }
    }
    steps
}

fn not_frozen(fitted: &Fitted<'_, '_>) -> Vec<TreePath> {
    without_files_of(&frozen_steps(fitted), fitted.trial.drift.iter())
}

fn unattributed(fitted: &Fitted<'_, '_>) -> Vec<TreePath> {
    without_files_of(&reformatting_steps(fitted), not_frozen(fitted).iter())
}

fn without_files_of<'f>(
    steps: &[FrozenStep],
    files: impl Iterator<Item = &'f TreePath>,
) -> Vec<TreePath> {
    let named = BTreeSet::from_iter(steps.iter().flat_map(|step| &step.files));
    files.filter(|it| !named.contains(it)).cloned().collect()
}

/// The package with one more patch, called `name` or nearly so, which makes its drift expected.
pub(super) fn revision(fitted: &Fitted<'_, '_>, name: &str) -> Result<Revision> {
    let trial = &fitted.trial;
    let comparison = &trial.comparison;
    let is_taken = |name: &str| {
        let mut files = comparison.inputs.patch_files.iter();
        files.any(|file| file.name().contains(&format!("{name}.")))
    };
    let mut names = [name.to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!("{name}-{number}")));
    let name = names.find(|name| !is_taken(name)).unwrap_or_default();
    let editor = Editor::new(&trial.manifest_bytes, comparison.limits())?;
    let edited = comparison.with_edits(&trial.drift);
    patch::append(comparison, editor, &name, &message(fitted), edited)
}

fn message(fitted: &Fitted<'_, '_>) -> String {
    let package = fitted.trial.comparison.package();
    let quote = |place: &RecipeLine| {
        let file = path::relative(&package.dir, rooted(&place.file).unwrap_or_default());
        format!("line {} of {file}:\n    $ {}\n", place.line, place.shown())
    };
    let list = |files: &[TreePath]| wording::list_some(files, LISTED_FILES);

    let mut message = "Keep what differed from upstream when the chart was adopted\n".to_owned();
    for FrozenStep { place, files } in frozen_steps(fitted) {
        message += &format!("\nIn {}, it stands for {}", list(&files), quote(&place));
    }
    for FrozenStep { place, files } in reformatting_steps(fitted) {
        let files = list(&files);
        message += &format!("\nIn {files}, it has any hand edits, and the layout from ");
        message += &quote(&place);
    }
    let files = unattributed(fitted);
    if !files.is_empty() {
        let files = list(&files);
        message += &format!("\nIn {files}, it has hand edits, or the work of a script.\n");
    }
    for place in suspects(fitted) {
        message += &format!("That may be {}", quote(place));
    }
    message
}
