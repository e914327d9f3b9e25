//! Finds the recipes that a path on the command line stands for.

use std::path::Path;

use super::recipe::formats::{self, RecipeFormat};
use super::recipe::simulate::{self, Mount};
use super::recipe::{self, Presence, Recipe};
use super::unclaimed;
use super::working_tree::{WorkingTree, has_entry, virtual_path};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path;
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::select::{self, SkipReason, Skipped};
use crate::model::dependency::CHARTS;
use crate::model::layout::Shape;
use crate::model::manifest::MANIFEST;

/// A recipe, and the package that it is for.
pub(super) struct FoundRecipe {
    pub(super) package: Package,
    /// From the workspace's root.
    pub(super) file: String,
    pub(super) recipe: Result<Recipe>,
    /// Where its files would go, as far as can be told before anything is downloaded.
    pub(super) predicted_mounts: Vec<Mount>,
}

/// A search for recipes.
#[derive(Clone, Copy)]
pub(super) struct RecipeSearch<'a> {
    pub(super) cx: &'a Context,
    /// The only target of each Makefile to read. With one, no other kind of recipe is read.
    pub(super) target: Option<&'a str>,
}

impl RecipeSearch<'_> {
    /// The recipes in the file `top`, or in or below that folder. The folders that could not be
    /// searched are added to `skipped`.
    pub(super) fn recipes(
        self,
        top: &Package,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Vec<FoundRecipe>> {
        if top.on_disk().is_file() {
            let package = Package::new(&top.workspace, path::parent(&top.dir));
            return self.recipes_in(&package, &[path::name(&top.dir)]);
        }
        let discovered =
            snapshot::find_named(&top.workspace, &At::Disk, &top.dir, &formats::FILES)?;
        for (dir, error) in &discovered.unreadable {
            skipped.push(Skipped {
                folder: Package::new(&top.workspace, dir),
                reason: SkipReason::Unreadable(error.to_string()),
            });
        }
        let mut found = Vec::new();
        for dir in discovered.found {
            let package = Package::new(&top.workspace, &dir);
            if dir == top.dir {
                found.extend(self.recipes_in(&package, &formats::FILES)?);
            } else if !is_subchart(&package)
                && !is_filled_by(&found, &package)
                && !select::is_vendored(&package, &At::Disk)
            {
                let recipes = self.recipes_in(&package, &formats::FILES)?;
                found.extend(recipes.into_iter().map(doubt_wrapper));
            }
        }
        // The recipe that puts a folder there may have come later.
        let is_own = Vec::from_iter(
            found
                .iter()
                .map(|it| it.package.dir == top.dir || !is_filled_by(&found, &it.package)),
        );
        Ok(found
            .into_iter()
            .zip(is_own)
            .filter(|(_, is_own)| *is_own)
            .map(|(it, _)| it)
            .collect())
    }

    /// The recipes of `package` itself.
    pub(super) fn own_recipes(self, package: &Package) -> Vec<FoundRecipe> {
        self.recipes_in(package, &formats::FILES)
            .unwrap_or_default()
    }

    /// What the package's files with these `names` vendor, or why they cannot be read.
    fn recipes_in(self, package: &Package, names: &[&str]) -> Result<Vec<FoundRecipe>> {
        let snapshot = Snapshot::new(package, At::Disk)?;
        let working_tree = WorkingTree {
            cx: self.cx,
            snapshot: &snapshot,
        };
        let mut found: Vec<FoundRecipe> = Vec::new();
        for name in names.iter().filter(|name| has_entry(package, name)) {
            let format = RecipeFormat::of(name);
            // A tool that fills `charts/` knows more of it than Chart.yaml does.
            let is_superseded = found.iter().any(|earlier| {
                RecipeFormat::of(&earlier.file) == format
                    || (format == RecipeFormat::Dependencies
                        && earlier.fills(&package.rooted(CHARTS)))
            });
            if is_superseded || (self.target.is_some() && format != RecipeFormat::Makefile) {
                continue;
            }
            let file = package.rooted(name);
            let recipes = match formats::read(
                &virtual_path(&file),
                self.target,
                &working_tree,
                snapshot.limits(),
            ) {
                Ok(recipes) => recipes.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error.at(name))],
            };
            for recipe in recipes {
                let mounts = recipe
                    .as_ref()
                    .map(|it| simulate::predict(it, &working_tree));
                let predicted_mounts = mounts.unwrap_or_default();
                found.push(FoundRecipe {
                    package: package.clone(),
                    file: file.clone(),
                    recipe,
                    predicted_mounts,
                });
            }
        }
        leave_out_ignored(&mut found, &working_tree);
        Ok(found)
    }
}

impl FoundRecipe {
    /// Whether it puts anything in, at or around the folder `rooted`.
    fn fills(&self, rooted: &str) -> bool {
        let folder = virtual_path(rooted);
        self.predicted_mounts
            .iter()
            .any(|mount| recipe::overlaps(&mount.dest, &folder))
    }
}

/// A package is tracked or untracked as a whole. So if git keeps any of its charts, the downloads
/// that it ignores are not imported.
fn leave_out_ignored(found: &mut Vec<FoundRecipe>, working_tree: &WorkingTree<'_>) {
    let mut mounts = found.iter().flat_map(|it| &it.predicted_mounts);
    if !mounts.any(|mount| mount.presence(working_tree).is_kept()) {
        return;
    }
    for FoundRecipe {
        recipe,
        predicted_mounts,
        ..
    } in found
    {
        let mut ignored = predicted_mounts.clone();
        ignored.retain(|mount| mount.presence(working_tree) == Presence::Ignored);
        if let Ok(recipe) = recipe
            && recipe.working_folders.is_empty()
        {
            recipe.retain_fetches(|fetch| ignored.iter().all(|mount| mount.fetch != fetch));
            predicted_mounts.retain(|mount| !ignored.contains(mount));
        }
    }
}

/// A vendored upstream chart with subcharts looks just like a wrapper. Helm's own layout in
/// Chart.yaml and templates of its own speak for the one, and archives in `charts/` for the other.
fn doubt_wrapper(found: FoundRecipe) -> FoundRecipe {
    let has_archives = found
        .predicted_mounts
        .iter()
        .any(|mount| mount.shape == Shape::Packed);
    let is_wrapper = RecipeFormat::of(&found.file) == RecipeFormat::Dependencies;
    if !is_wrapper || has_archives || !unclaimed::looks_published(&found.package) {
        return found;
    }
    let message =
        "this looks like a vendored chart with its subcharts, and not like a wrapper of your own";
    let hint = hint!(
        "adopt it with the `add --capture` command below; if it is your own, run {}",
        Run::Import.scope("")
    );
    FoundRecipe {
        recipe: Err(Error::invalid(message, hint).at(path::name(&found.file))),
        predicted_mounts: Vec::new(),
        ..found
    }
}

/// Whether the folder lies below the `charts/` of a chart.
fn is_subchart(package: &Package) -> bool {
    path::folders(&package.dir)
        .filter(|folder| path::name(folder) == "charts")
        .any(|charts| {
            has_entry(
                &Package::new(&package.workspace, path::parent(charts)),
                "Chart.yaml",
            )
        })
}

/// Whether one of `recipes` puts the folder there.
fn is_filled_by(recipes: &[FoundRecipe], package: &Package) -> bool {
    let folder = virtual_path(&package.dir);
    let others = recipes
        .iter()
        .filter(|found| found.package.dir != package.dir);
    let mut mounts = others.flat_map(|found| &found.predicted_mounts);
    mounts.any(|mount| mount.only.is_empty() && path::is_within(&folder, &mount.dest))
}

pub(super) fn has_manifests(top: &Package) -> bool {
    snapshot::find_named(&top.workspace, &At::Disk, &top.dir, &[MANIFEST])
        .is_ok_and(|discovered| !discovered.found.is_empty())
}

pub(super) fn no_recipe(given: &Path, target: Option<&str>) -> Error {
    let mut message = format!("found no recipe in or below `{}`", given.display());
    if let Some(target) = target {
        message += &format!(": no Makefile has a target `{target}` that downloads anything");
    }
    let hint = hint!(
        "import reads Makefiles, vendored `dependencies`, and the files of vendir, chart-vendor, \
         Tanka and Rancher; adopt any other copy with {}",
        Run::Add.arg("SOURCE").arg("--capture")
    );
    Error::invalid(message, hint)
}
