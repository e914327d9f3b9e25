//! Finds the recipes that a path on the command line stands for.

use std::path::Path;

use super::recipe::Recipe;
use super::recipe::formats::{self, RecipeFormat};
use super::recipe::simulate::{self, Mount};
use super::working_tree::{WorkingTree, has_entry, virtual_path};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path;
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::select::{self, SkipReason, Skipped};
use crate::model::manifest::MANIFEST;

/// A recipe, and the package that it is for.
pub(super) struct FoundRecipe {
    pub(super) package: Package,
    /// From the workspace's root.
    pub(super) file: String,
    pub(super) format: RecipeFormat,
    pub(super) recipe: Result<Recipe>,
    /// Where its files would go, as far as can be told before anything is downloaded.
    pub(super) predicted_mounts: Vec<Mount>,
}

/// The recipes in or below `given`. Finding none is an error, unless there are manifests. The
/// folders that could not be searched are added to `skipped`.
pub(super) fn recipes(
    cx: &Context,
    given: &Path,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<FoundRecipe>> {
    let (workspace, rooted) = cx.locate(given)?;
    let top = Package::new(&workspace, &rooted);
    let mut unsearched = Vec::new();
    let found = if top.on_disk().is_file() {
        let package = Package::new(&workspace, path::parent(&top.dir));
        Vec::from_iter(first_recipe(cx, package, &[path::name(&top.dir)])?)
    } else {
        recipes_below(cx, &top, &mut unsearched)?
    };
    if found.is_empty() && !has_manifests(&top) {
        return Err(match unsearched.first() {
            Some(folder) => folder.error(),
            None => no_recipe(given),
        });
    }
    skipped.extend(unsearched);
    Ok(found)
}

/// The recipe of the package at `folder`, if it has one.
pub(super) fn own_recipe(cx: &Context, folder: &Path) -> Option<FoundRecipe> {
    let all = recipes(cx, folder, &mut Vec::new()).ok()?;
    all.into_iter()
        .find(|found| found.package.on_disk() == folder)
}

/// The recipes in or below `top`, without those that came with a vendored chart.
fn recipes_below(
    cx: &Context,
    top: &Package,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<FoundRecipe>> {
    let discovered = snapshot::find_named(&top.workspace, &At::Disk, &top.dir, &formats::FILES)?;
    for (dir, error) in &discovered.unreadable {
        skipped.push(Skipped {
            folder: Package::new(&top.workspace, dir),
            reason: SkipReason::Unreadable(error.to_string()),
        });
    }
    let mut found = Vec::new();
    for dir in discovered.found {
        let package = Package::new(&top.workspace, &dir);
        if dir != top.dir && (is_subchart(&package) || is_vendored(&package, &found)) {
            continue;
        }
        found.extend(first_recipe(cx, package, &formats::FILES)?);
    }
    Ok(found)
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

/// Whether one of the `outer` recipes, or a manifest, put the folder there.
fn is_vendored(package: &Package, outer: &[FoundRecipe]) -> bool {
    let folder = virtual_path(&package.dir);
    let mut mounts = outer.iter().flat_map(|found| &found.predicted_mounts);
    mounts.any(|mount| path::is_within(&folder, &mount.dest))
        || select::is_vendored(package, &At::Disk)
}

/// The first of the package's files called `names` that vendors something or cannot be read.
fn first_recipe(cx: &Context, package: Package, names: &[&str]) -> Result<Option<FoundRecipe>> {
    let snapshot = Snapshot::new(&package, At::Disk)?;
    let working_tree = WorkingTree {
        cx,
        snapshot: &snapshot,
    };
    for name in names {
        if !has_entry(&package, name) {
            continue;
        }
        let file = package.rooted(name);
        let recipe = formats::read(&virtual_path(&file), &working_tree, snapshot.limits())
            .map_err(|error| error.at(name));
        let predicted_mounts = match &recipe {
            Ok(recipe) if !recipe.is_vendoring => continue,
            Ok(recipe) => predict_mounts(recipe, &working_tree),
            Err(_) => Vec::new(),
        };
        return Ok(Some(FoundRecipe {
            package,
            file,
            format: RecipeFormat::of(name),
            recipe,
            predicted_mounts,
        }));
    }
    Ok(None)
}

fn predict_mounts(recipe: &Recipe, working_tree: &WorkingTree<'_>) -> Vec<Mount> {
    let unknown_contents = vec![None; recipe.fetches.len()];
    simulate::play(recipe, &unknown_contents, working_tree).mounts
}

fn has_manifests(top: &Package) -> bool {
    snapshot::find_named(&top.workspace, &At::Disk, &top.dir, &[MANIFEST])
        .is_ok_and(|discovered| !discovered.found.is_empty())
}

fn no_recipe(given: &Path) -> Error {
    let message = format!("found no recipe in or below `{}`", given.display());
    let hint = hint!(
        "a recipe is a Makefile's `update` target that downloads a chart, vendored \
         `dependencies`, a vendir.yml or a .charts.yml; otherwise use {}",
        Run::Add.arg("SOURCE")
    );
    Error::invalid(message, hint)
}
