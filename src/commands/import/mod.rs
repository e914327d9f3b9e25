//! `import`: writes a manifest and a lock for what recipes have vendored, and changes nothing else.
//!
//! [`find`] looks for recipes, and [`recipe`] reads them. [`translate`] turns each into the charts
//! of a manifest, at the releases that [`pin`] finds, and [`changes`] its later steps. A [`draft`]
//! gathers those by package. [`fit`] builds a [`proposal`] of what the vendored files bear out,
//! [`adoption`] plans to write it, and [`save`] does that. [`one_copy`] takes the same way for
//! `add --capture`.

mod adoption;
mod capture;
mod changes;
mod distance;
mod draft;
mod find;
mod fit;
pub(crate) mod one_copy;
mod pin;
mod placement;
mod proposal;
pub(crate) mod recipe;
mod releases;
mod rewrite;
mod save;
mod translate;
mod unclaimed;
mod working_tree;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::adoption::OnDrift;
use self::draft::Draft;
pub(crate) use self::draft::UnclaimedChart;
use self::find::{FoundRecipe, RecipeSearch};
pub(crate) use self::pin::moving::warning as moving_source;
use self::unclaimed::Suspicion;
use self::working_tree::{has_entry, rooted};
use crate::base::error::{Error, Result};
use crate::base::outcome::Outcome;
use crate::base::path;
use crate::base::wording;
use crate::effects::parallel;
use crate::effects::settings::Settings;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::context::{Context, THREADS};
use crate::engine::focus::Focus;
use crate::engine::guard::WriteMode;
use crate::engine::select::{self, Selection};
use crate::engine::written::{ChartVersion, Written};
use crate::model::manifest::MANIFEST;

#[derive(Debug)]
pub(crate) struct ImportOptions {
    /// The only Make target to read.
    pub(crate) target: Option<String>,
    pub(crate) on_drift: OnDrift,
    pub(crate) makefiles: Makefiles,
    pub(crate) mode: WriteMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Makefiles {
    Leave,
    /// `--rewrite`: put chartpatch's commands in place of the translated ones.
    Rewrite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ImportResult {
    Clean,
    Drifted,
    /// It had drifted, and the manifest or a new patch records that.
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
    /// Those of them whose work `--capture` has recorded.
    pub(crate) frozen: Vec<Frozen>,
    /// The charts near it that look vendored, and that no recipe accounts for.
    pub(crate) found: Vec<UnclaimedChart>,
    /// The Makefile that `--rewrite` has edited.
    pub(crate) rewritten: Option<String>,
    /// The Makefile target to use from now on.
    pub(crate) target: Option<String>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

/// A command of the recipe that the manifest does not stand in for.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Untranslated {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) text: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Frozen {
    #[serde(flatten)]
    pub(crate) step: Untranslated,
    /// The vendored files that it changed.
    pub(crate) files: Vec<String>,
}

/// Imports the recipes in or below `paths`.
pub(crate) fn import(
    cx: &Context,
    paths: &[PathBuf],
    options: &ImportOptions,
) -> Result<Vec<Outcome<Imported>>> {
    let wanted_chart = cx.focus.chart_name();
    // `--chart` chooses packages. Each is imported whole, so all of its charts are compared.
    let settings = Settings::clone(&cx.settings);
    let cx = &Context::new(settings, cx.cwd.clone(), Focus::AllCharts);

    let search = RecipeSearch {
        cx,
        target: options.target.as_deref(),
    };
    let mut selection = Selection::default();
    let mut recipes: Vec<FoundRecipe> = Vec::new();
    let mut searches = Vec::new();
    for given in select::or_here(paths) {
        let (workspace, rooted) = cx.locate(given)?;
        let top = Package::new(&workspace, &rooted);
        let mut unsearched = Vec::new();
        let mut found = search.recipes(&top, &mut unsearched)?;
        let failure =
            (found.is_empty() && !find::has_manifests(&top)).then(|| match unsearched.first() {
                Some(folder) => folder.error(),
                None => find::no_recipe(given, search.target),
            });
        searches.push(GivenPath { top, failure });
        selection.skipped.append(&mut unsearched);
        found.retain(|new| {
            recipes
                .iter()
                .all(|old| old.package.on_disk() != new.package.on_disk())
        });
        recipes.append(&mut found);
    }
    let claimed = claimed_places(&recipes);

    // A recipe may fill a sibling package too, so the drafts are gathered before any is saved.
    let mut drafts =
        one_for_each_package(translate_with_siblings(search, recipes, options.makefiles));
    for searched in searches {
        searched.add_unclaimed(
            &mut drafts,
            &claimed,
            wanted_chart.is_none() && search.target.is_none(),
        )?;
    }
    if let Some(name) = wanted_chart {
        keep_those_with_chart(&mut drafts, name)?;
    }
    selection.packages = drafts.values().map(|draft| draft.package.clone()).collect();
    selection.sort();
    let (followers, leaders) = selection
        .packages
        .iter()
        .cloned()
        .partition(|package| drafts[&package.on_disk()].follows_another_package());
    Ok(
        selection.run_in_rounds(cx, &[leaders, followers], |package, diagnostics| {
            let draft = &drafts[&package.on_disk()];
            Ok(save::save(cx, draft, options, diagnostics))
        }),
    )
}

/// The paths, from the workspace's root, that `recipes` fill.
fn claimed_places(recipes: &[FoundRecipe]) -> Vec<String> {
    let mounts = recipes.iter().flat_map(|found| &found.predicted_mounts);
    mounts
        .filter_map(|mount| rooted(&mount.dest))
        .map(str::to_owned)
        .collect()
}

/// One path of the command line.
struct GivenPath {
    top: Package,
    /// If it has neither recipes nor manifests.
    failure: Option<Error>,
}

impl GivenPath {
    /// Gives each chart that no recipe accounts for to the nearest draft around it.
    fn add_unclaimed(
        self,
        drafts: &mut BTreeMap<PathBuf, Draft>,
        claimed: &[String],
        is_wanted: bool,
    ) -> Result<()> {
        let mut claimed = claimed.to_vec();
        for draft in drafts.values() {
            for chart in &draft.charts {
                claimed.push(draft.package.rooted(chart.layout.dest.as_str()));
            }
        }
        let suspicion = if self.failure.is_some() {
            Suspicion::Any
        } else {
            Suspicion::Published
        };
        let mut found = Vec::new();
        if is_wanted {
            found = unclaimed::below(&self.top, &claimed, suspicion);
        }
        // A chart that gets a manifest is the user's own.
        let has_charts =
            |draft: &Draft, dir: &str| draft.package.dir == dir && !draft.charts.is_empty();
        found.retain(|(place, _)| !drafts.values().any(|draft| has_charts(draft, place)));
        if found.is_empty() {
            return self.failure.map_or(Ok(()), Err);
        }
        if self.failure.is_some() || drafts.is_empty() {
            let draft = Draft {
                failure: self.failure,
                ..Draft::new(self.top.clone(), &self.top.dir)
            };
            drafts.entry(self.top.on_disk()).or_insert(draft);
        }
        for (place, chart) in found {
            // The innermost package around it reports it, or else any.
            let closeness = |draft: &Draft| {
                let folder = &draft.package.dir;
                path::is_within(&place, folder).then_some(folder.len())
            };
            let nearest = drafts.values_mut().max_by_key(|draft| closeness(draft));
            if let Some(draft) = nearest {
                draft.unclaimed.push(chart);
            }
        }
        Ok(())
    }
}

/// Narrows `drafts` to the packages with a chart called `wanted`. A recipe that could not be
/// translated may have it, so its package stays.
fn keep_those_with_chart(drafts: &mut BTreeMap<PathBuf, Draft>, wanted: &str) -> Result<()> {
    let mut all_names = BTreeSet::new();
    drafts.retain(|_, draft| {
        let manifest = select::manifest_of(&draft.package, &At::Disk);
        let imported = manifest.iter().flat_map(|manifest| &manifest.charts);
        let mut has_chart = false;
        for chart in draft.charts.iter().chain(imported) {
            has_chart |= chart.request.name == wanted;
            all_names.insert(chart.request.name.clone());
        }
        has_chart || draft.failure.is_some() || draft.no_charts.is_some()
    });
    if !drafts.is_empty() {
        return Ok(());
    }
    let hint = if all_names.is_empty() {
        "leave out `--chart`".to_owned()
    } else {
        format!("the charts are {}", wording::list_some(&all_names, 20))
    };
    Err(Error::invalid(
        format!("no recipe here has a chart `{wanted}`"),
        hint,
    ))
}

/// The drafts of `recipes`, and of the own recipe of each sibling that they fill. Without those, a
/// sibling's manifest would take its vendored charts for its own files.
fn translate_with_siblings(
    search: RecipeSearch<'_>,
    mut recipes: Vec<FoundRecipe>,
    makefiles: Makefiles,
) -> Vec<Draft> {
    let mut seen = BTreeSet::from_iter(recipes.iter().map(|found| found.package.on_disk()));
    let drafts_of = |found: &FoundRecipe| {
        let is_to_rewrite = makefiles == Makefiles::Rewrite
            && found.recipe.as_ref().is_ok_and(|it| it.target.is_some());
        if has_entry(&found.package, MANIFEST) && !is_to_rewrite {
            return vec![Draft::new(found.package.clone(), &found.file)];
        }
        translate::drafts(search.cx, found)
    };
    let mut drafts = Vec::new();
    while !recipes.is_empty() {
        let translated = parallel::map(&recipes, THREADS, drafts_of);
        recipes.clear();
        for draft in translated.into_iter().flatten() {
            if seen.insert(draft.package.on_disk()) {
                recipes.extend(search.own_recipes(&draft.package));
            }
            drafts.push(draft);
        }
    }
    drafts
}

/// Merges the drafts that are for the same package. The key is the package's folder.
fn one_for_each_package(drafts: Vec<Draft>) -> BTreeMap<PathBuf, Draft> {
    let mut merged: BTreeMap<PathBuf, Draft> = BTreeMap::new();
    for draft in drafts {
        match merged.entry(draft.package.on_disk()) {
            Entry::Occupied(mut earlier) => earlier.get_mut().merge(draft),
            Entry::Vacant(slot) => {
                slot.insert(draft);
            }
        }
    }
    merged
}
