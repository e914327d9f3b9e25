//! A manifest in the making, which can be tried against the package before it is saved.

use std::collections::BTreeSet;

use super::draft::{Draft, PatchStep};
use super::recipe::RecipeLine;
use super::working_tree::path_in;
use crate::base::error::{Error, Result};
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::Snapshot;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::Inputs;
use crate::engine::policy::Policy;
use crate::engine::{findings, open};
use crate::model::layout::Layout;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::manifest::{Chart, ListItem, MANIFEST, PATCHES};
use crate::model::series::{self, SERIES_FILE, SeriesEntry};

#[derive(Clone)]
pub(super) struct Proposal {
    charts: Vec<Chart>,
    patches: Vec<SeriesEntry>,
    /// Whether the recipe applies patches in a way that could be read.
    recipe_has_patches: bool,
    pub(super) ignore: Vec<String>,
    /// The recipe's commands that this manifest does not stand in for.
    pub(super) untranslated: Vec<RecipeLine>,
}

/// The package as it would be with a proposed manifest and no lock.
pub(super) struct Trial<'a> {
    pub(super) manifest_bytes: Vec<u8>,
    pub(super) comparison: Comparison<'a>,
}

/// Whether a manifest spells out its series.
#[derive(Clone, Copy, PartialEq)]
enum PatchList {
    Omitted,
    Written,
}

impl Proposal {
    /// The draft's charts, with none of its patches yet.
    pub(super) fn new(draft: &Draft) -> Proposal {
        Proposal {
            charts: draft.charts.clone(),
            patches: Vec::new(),
            recipe_has_patches: !draft.patches.is_empty(),
            ignore: Vec::new(),
            untranslated: draft.untranslated.clone(),
        }
    }

    pub(super) fn trial<'a>(&self, cx: &'a Context, snapshot: &Snapshot) -> Result<Trial<'a>> {
        self.best_trial(cx, snapshot).map_err(without_manifest_line)
    }

    /// The manifest has a `patches` list only if it would not get the right series without one.
    fn best_trial<'a>(&self, cx: &'a Context, snapshot: &Snapshot) -> Result<Trial<'a>> {
        let plain = self.spell(PatchList::Omitted, snapshot.limits())?;
        let patch_files = snapshot.list(PATCHES, &|_| false)?;
        let patch_files: BTreeSet<InputPath> = patch_files.into_iter().map(Into::into).collect();
        let has_series_file = patch_files.contains(SERIES_FILE);
        if !has_series_file && series::order(&plain.manifest, &patch_files, None)? == self.patches {
            return Trial::new(cx, snapshot, plain);
        }
        let listed = self.spell(PatchList::Written, snapshot.limits())?;
        let by_recipe = Trial::new(cx, snapshot, listed)?;
        if !has_series_file {
            return Ok(by_recipe);
        }
        // The series file is followed, unless the vendored files show that the recipe does not.
        match Trial::new(cx, snapshot, plain) {
            Ok(by_file) if by_file.mismatch_count() <= by_recipe.mismatch_count() => Ok(by_file),
            Err(error) if !self.recipe_has_patches => Err(error),
            Ok(_) | Err(_) => Ok(by_recipe),
        }
    }

    fn spell(&self, patch_list: PatchList, limits: &Limits) -> Result<EditedManifest> {
        let mut editor = Editor::new(b"", limits)?;
        for chart in &self.charts {
            editor.push("charts", &ListItem::chart(chart))?;
        }
        if patch_list == PatchList::Written {
            editor.set_list("patches", &series::list_items(&self.patches))?;
        }
        for path in &self.ignore {
            editor.push("ignore", &ListItem::text(path))?;
        }
        editor.finish()
    }

    /// The ways to add a patch, plainest first: by itself; read as the recipe says; and with one
    /// `remove` rule less, as a recipe may delete a file after patching it. There are none for a
    /// patch outside the package.
    pub(super) fn ways_to_add(&self, package: &Package, patch: &PatchStep) -> Vec<Proposal> {
        let Some(file) = path_in(package, &patch.file).map(InputPath::from) else {
            return Vec::new();
        };
        let as_in_recipe = SeriesEntry {
            chart: self.chart_at(package, &patch.folder),
            strip: patch.strip,
            ..SeriesEntry::plain(file.clone())
        };
        let plainest = if as_in_recipe.chart.is_some() {
            self.with_patch(as_in_recipe.clone())
        } else {
            self.with_patch(SeriesEntry::plain(file.clone()))
        };
        let mut ways = vec![plainest.clone(), self.with_patch(as_in_recipe)];
        for (chart_index, chart) in self.charts.iter().enumerate() {
            for rule_index in 0..chart.layout.remove.len() {
                let mut way = plainest.clone();
                let rule = way.charts[chart_index].layout.remove.remove(rule_index);
                let text = format!(
                    "the removal of {}/{}, which {file} changes first",
                    chart.layout.dest,
                    rule.as_str()
                );
                way.untranslated.push(RecipeLine {
                    text,
                    ..patch.place.clone()
                });
                ways.push(way);
            }
        }
        ways
    }

    /// The name of the chart whose dest is the virtual path `folder`.
    fn chart_at(&self, package: &Package, folder: &str) -> Option<String> {
        let folder = path_in(package, folder)?;
        let chart = self
            .charts
            .iter()
            .find(|chart| chart.layout.dest == folder)?;
        Some(chart.request.name.clone())
    }

    fn with_patch(&self, entry: SeriesEntry) -> Proposal {
        let mut proposal = self.clone();
        proposal.patches.push(entry);
        proposal
    }
}

/// There is no manifest yet for a line number to point into.
fn without_manifest_line(error: Error) -> Error {
    if error.finding().path() == Some(MANIFEST) {
        error.without_line()
    } else {
        error
    }
}

impl<'a> Trial<'a> {
    fn new(cx: &'a Context, snapshot: &Snapshot, proposed: EditedManifest) -> Result<Trial<'a>> {
        let inputs = Inputs::unlocked(snapshot, proposed.manifest)?;
        Ok(Trial {
            manifest_bytes: proposed.bytes,
            comparison: open::compare_inputs(cx, snapshot, inputs, Policy::Update)?,
        })
    }

    /// How many files differ from the expected ones. A package with nothing vendored has none that
    /// could speak against a manifest.
    fn mismatch_count(&self) -> usize {
        if self.comparison.actual.is_empty() {
            return 0;
        }
        self.comparison.differences_where_built().len()
    }

    /// The package's own things that lie among the vendored ones: other subcharts, and the
    /// neighbours of files that a recipe moved into a folder.
    pub(super) fn paths_to_ignore(&self) -> Result<Vec<String>> {
        let comparison = &self.comparison;
        let unmanaged = findings::unmanaged(comparison, &comparison.inputs.all_dests())?;
        let mut paths: BTreeSet<String> = unmanaged
            .into_iter()
            .filter_map(|finding| finding.path)
            .collect();
        for chart in &comparison.inputs.manifest.charts {
            if shares_its_dest(&chart.layout, comparison.expected()) {
                paths.extend(unexpected_children(comparison, &chart.layout.dest));
            }
        }
        Ok(paths.into_iter().collect())
    }
}

/// Whether the dest is a folder that a recipe adds files to, and does not replace.
fn shares_its_dest(layout: &Layout, expected: &Tree) -> bool {
    let chart_yaml = format!("{}/Chart.yaml", layout.dest);
    let is_a_chart = expected.contains_key(chart_yaml.as_str());
    !is_a_chart && (!layout.only.is_empty() || layout.dest.as_str() == "charts")
}

/// The files and folders directly in `dest` that hold no expected file.
fn unexpected_children(comparison: &Comparison<'_>, dest: &TreePath) -> Vec<String> {
    let expected = comparison.expected();
    let mut children = Vec::new();
    for path in comparison.actual.keys() {
        let Some(inside) = path.below(dest) else {
            continue;
        };
        let name = inside.folders().next().unwrap_or(inside.as_str());
        let child = format!("{dest}/{name}");
        let is_expected = expected.contains_key(child.as_str())
            || tree::inside(expected, &child).next().is_some();
        if !is_expected {
            children.push(child);
        }
    }
    children
}
