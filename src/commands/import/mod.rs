//! `import`: writes a manifest and a lock for what recipes have vendored, and changes nothing else.

mod draft;
mod pin;
pub(crate) mod recipe;
mod save;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::recipe::simulate::{self, Mount};
use self::recipe::{Place, ROOT, Recipe, RecipeFs, Step, formats};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::commands::update::ChartVersion;
use crate::effects::parallel;
use crate::effects::snapshot::{self, At, EntryKind, Snapshot};
use crate::effects::source::Local;
use crate::effects::workspace::Package;
use crate::engine::select::or_here;
use crate::engine::{Context, THREADS, Written};
use crate::model::layout::Layout;
use crate::model::manifest::{Chart, MANIFEST};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) capture: bool,
    pub(crate) dry_run: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ImportResult {
    Clean,
    Drifted,
    /// It had drifted, and a new patch records that.
    Captured,
    /// It has a manifest already.
    Skipped,
    #[default]
    NotImported,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Imported {
    pub(crate) result: ImportResult,
    /// The file that the recipe is in.
    pub(crate) recipe: String,
    pub(crate) charts: Vec<ChartVersion>,
    pub(crate) drifted: Vec<String>,
    /// What went into `ignore`.
    pub(crate) ignored: Vec<String>,
    pub(crate) untranslated: Vec<Untranslated>,
    /// The Makefile target to use from now on.
    pub(crate) target: Option<String>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

#[derive(Debug, Serialize)]
pub(crate) struct Untranslated {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) text: String,
}

/// A recipe, and the package that it is for.
struct FoundRecipe {
    package: Package,
    /// From the workspace's root.
    file: String,
    recipe: Result<Recipe>,
    /// Where its files would go, before anything is downloaded.
    sketch: Vec<Mount>,
}

/// What one package's manifest is to say.
#[derive(Default)]
struct Draft {
    recipe: String,
    charts: Vec<Chart>,
    /// Each patch step, with its place.
    patches: Vec<(Place, Step)>,
    untranslated: Vec<Place>,
    notes: Vec<String>,
    failure: Option<Error>,
}

/// The working tree, as a recipe in one package sees it.
struct Around<'a>(&'a Context, &'a Snapshot);

fn virtual_path(rooted: &str) -> String {
    path::join(ROOT, rooted)
}

/// A virtual path from the workspace's root, unless it is temporary.
fn rooted(virtual_path: &str) -> Option<&str> {
    if virtual_path == ROOT {
        Some("")
    } else {
        path::below(virtual_path, ROOT)
    }
}

impl RecipeFs for Around<'_> {
    fn read(&self, file: &str) -> Option<String> {
        let bytes = Local::read(
            self.1,
            &path::relative(&self.1.package.dir, rooted(file)?),
            Limit::Patch,
        )
        .ok()?;
        Some(text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn names(&self, folder: &str) -> Option<Vec<String>> {
        let (real, kind) = self
            .1
            .follow(&path::relative(&self.1.package.dir, rooted(folder)?))
            .ok()?;
        let entries = std::fs::read_dir(self.1.package.workspace.root.join(real))
            .ok()
            .filter(|_| kind == Some(EntryKind::Folder))?;
        Some(
            entries
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok())
                .collect(),
        )
    }

    fn alias(&self, name: &str) -> Option<String> {
        self.0.sources.alias(name)
    }
}

fn has(package: &Package, file: &str) -> bool {
    package.on_disk().join(file).symlink_metadata().is_ok()
}

pub(crate) fn import(
    cx: &Context,
    paths: &[PathBuf],
    options: Options,
) -> Result<Vec<Outcome<Imported>>> {
    let mut found = Vec::new();
    for given in or_here(paths) {
        found.extend(find(cx, given)?);
    }
    found.sort_by_key(|found| found.package.on_disk());
    found.dedup_by_key(|found| found.package.on_disk());

    // A recipe may fill a sibling package too, so the drafts are gathered before any is saved.
    let mut drafts: BTreeMap<PathBuf, (Package, Draft)> = BTreeMap::new();
    for (package, mut draft) in with_siblings(cx, found) {
        let (_, all) = drafts.entry(package.on_disk()).or_insert_with(|| {
            (
                package.clone(),
                Draft {
                    recipe: draft.recipe.clone(),
                    ..Draft::default()
                },
            )
        });
        if path::parent(&draft.recipe) == package.dir {
            all.recipe = draft.recipe;
        }
        all.charts.append(&mut draft.charts);
        all.patches.append(&mut draft.patches);
        all.untranslated.append(&mut draft.untranslated);
        all.notes.append(&mut draft.notes);
        all.failure = all.failure.take().or(draft.failure);
    }
    let packages: Vec<Package> = drafts
        .values()
        .map(|(package, _)| package.clone())
        .collect();
    Ok(cx.each(&packages, false, |package, diagnostics| {
        Ok(save::save(
            cx,
            package,
            &drafts[&package.on_disk()].1,
            options,
            diagnostics,
        ))
    }))
}

/// The drafts of `found`, and of the own recipe of each sibling that they fill. Without those, a sibling's
/// manifest would take its vendored charts for its own files.
fn with_siblings(cx: &Context, mut found: Vec<FoundRecipe>) -> Vec<(Package, Draft)> {
    let (mut drafts, mut seen) = (
        Vec::new(),
        found
            .iter()
            .map(|found| found.package.on_disk())
            .collect::<BTreeSet<_>>(),
    );
    while !found.is_empty() {
        drafts.extend(
            parallel::map(&found, THREADS, |found| draft::drafts(cx, found))
                .into_iter()
                .flatten(),
        );
        let siblings = drafts
            .iter()
            .map(|(package, _): &(Package, Draft)| package.on_disk())
            .filter(|folder| seen.insert(folder.clone()));
        found = siblings
            .filter_map(|folder| {
                find(cx, &folder)
                    .ok()?
                    .into_iter()
                    .find(|found| found.package.on_disk() == folder)
            })
            .collect();
    }
    drafts
}

/// The recipes in or below `given`, without those that came with a vendored chart.
fn find(cx: &Context, given: &Path) -> Result<Vec<FoundRecipe>> {
    let (workspace, top) = cx.locate(given)?;
    let is_file = workspace.root.join(&top).is_file();
    let names: Vec<&str> = if is_file {
        vec![path::name(&top)]
    } else {
        formats::FILES.into()
    };
    let folders = if is_file {
        BTreeSet::from([path::parent(&top).to_owned()])
    } else {
        snapshot::find_named(&workspace, &At::Disk, &top, &names)?
    };
    let mut found: Vec<FoundRecipe> = Vec::new();
    for dir in folders {
        let package = Package {
            workspace: workspace.clone(),
            dir,
        };
        let above = |folder: &str| Package {
            dir: folder.to_owned(),
            ..package.clone()
        };
        let is_subchart = path::folders(&package.dir).any(|folder| {
            path::name(folder) == "charts" && has(&above(path::parent(folder)), "Chart.yaml")
        });
        let is_vendored = found
            .iter()
            .flat_map(|outer| &outer.sketch)
            .any(|mount| path::is_within(&virtual_path(&package.dir), &mount.dest))
            || crate::engine::select::is_vendored(&package, &At::Disk);
        if package.dir != top && !is_file && (is_subchart || is_vendored) {
            continue;
        }
        let snapshot = Snapshot::new(&package, At::Disk)?;
        let around = Around(cx, &snapshot);
        let read = |name: &&str| {
            (
                package.rooted(name),
                formats::read(
                    &virtual_path(&package.rooted(name)),
                    &around,
                    snapshot.limits(),
                )
                .map_err(|error| error.at(name)),
            )
        };
        let sketch =
            |recipe: &Recipe| simulate::play(recipe, &vec![None; recipe.fetches.len()], &around).0;
        let mut recipes = names.iter().filter(|name| has(&package, name)).map(read);
        if let Some((file, recipe)) =
            recipes.find(|(_, recipe)| recipe.as_ref().map_or(true, |recipe| recipe.vendors))
        {
            found.push(FoundRecipe {
                sketch: recipe.as_ref().map(sketch).unwrap_or_default(),
                package: package.clone(),
                file,
                recipe,
            });
        }
    }
    let has_manifests = || {
        snapshot::find_named(&workspace, &At::Disk, &top, &[MANIFEST])
            .is_ok_and(|packages| !packages.is_empty())
    };
    if found.is_empty() && !has_manifests() {
        let hint = hint!(
            "a recipe is a Makefile's `update` target that downloads a chart, vendored `dependencies`, a vendir.yml or a .charts.yml; otherwise use {}",
            Run::Add.arg("SOURCE")
        );
        return Err(Error::invalid(
            format!("found no recipe in or below `{}`", given.display()),
            hint,
        ));
    }
    Ok(found)
}

/// A mount as the layout of a chart in the package at `dir`, if it lies there.
fn layout_of(mount: &Mount, dir: &str) -> Option<Layout> {
    let dest = TreePath::parse(path::below(rooted(&mount.dest)?, dir)?).ok()?;
    Some(Layout {
        path: TreePath::parse(&mount.path).ok(),
        only: simulate::rules(&mount.only),
        remove: simulate::rules(&mount.remove),
        dest,
        is_file: mount.is_file,
    })
}
