//! `import`: writes a manifest and a lock for what recipes have vendored, and changes nothing else.
//!
//! [`find`] looks for recipes, and [`recipe`] reads them. [`translate`] turns each into the charts
//! of a manifest, at the releases that [`pin`] finds. [`draft`] gathers those by package, and
//! [`save`] checks each package against its [`proposal`] and writes it.

mod draft;
mod find;
mod pin;
mod proposal;
pub(crate) mod recipe;
mod save;
mod translate;
mod working_tree;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use self::draft::Draft;
use self::find::FoundRecipe;
use crate::base::error::{Error, Result};
use crate::base::outcome::Outcome;
use crate::base::wording;
use crate::effects::parallel;
use crate::effects::settings::Settings;
use crate::effects::snapshot::At;
use crate::engine::context::{Context, THREADS};
use crate::engine::focus::Focus;
use crate::engine::guard::WriteMode;
use crate::engine::select::{self, Selection};
use crate::engine::written::{ChartVersion, Written};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImportOptions {
    pub(crate) on_drift: OnDrift,
    pub(crate) mode: WriteMode,
}

/// What to do where the vendored files are not what the new manifest gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnDrift {
    Report,
    /// `--capture`: record the difference as a patch.
    Capture,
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

/// A command of the recipe that the manifest does not stand in for.
#[derive(Debug, Serialize)]
pub(crate) struct Untranslated {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) text: String,
}

/// Imports the recipes in or below `paths`.
pub(crate) fn import(
    cx: &Context,
    paths: &[PathBuf],
    options: ImportOptions,
) -> Result<Vec<Outcome<Imported>>> {
    let wanted_chart = cx.focus.chart_name();
    // `--chart` chooses packages. Each is imported whole, so all of its charts are compared.
    let settings = Settings::clone(&cx.settings);
    let cx = &Context::new(settings, cx.cwd.clone(), Focus::AllCharts);

    let mut selection = Selection::default();
    let mut recipes = Vec::new();
    for given in select::or_here(paths) {
        recipes.extend(find::recipes(cx, given, &mut selection.skipped)?);
    }
    recipes.sort_by_key(|found| found.package.on_disk());
    recipes.dedup_by_key(|found| found.package.on_disk());

    // A recipe may fill a sibling package too, so the drafts are gathered before any is saved.
    let mut drafts = one_for_each_package(translate_with_siblings(cx, recipes));
    if let Some(name) = wanted_chart {
        keep_those_with_chart(&mut drafts, name)?;
    }
    selection.packages = drafts.values().map(|draft| draft.package.clone()).collect();
    selection.sort();
    Ok(selection.run(cx, |package, diagnostics| {
        let draft = &drafts[&package.on_disk()];
        Ok(save::save(cx, draft, options, diagnostics))
    }))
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
        has_chart || draft.failure.is_some()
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
fn translate_with_siblings(cx: &Context, mut recipes: Vec<FoundRecipe>) -> Vec<Draft> {
    let mut seen: BTreeSet<PathBuf> = recipes
        .iter()
        .map(|found| found.package.on_disk())
        .collect();
    let mut drafts = Vec::new();
    while !recipes.is_empty() {
        let translated = parallel::map(&recipes, THREADS, |found| translate::drafts(cx, found));
        recipes.clear();
        for draft in translated.into_iter().flatten() {
            let folder = draft.package.on_disk();
            if seen.insert(folder.clone()) {
                recipes.extend(find::own_recipe(cx, &folder));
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
