//! `remove`: takes a chart out of its package, with its files and its patches.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::new_series::NewSeries;
use crate::engine::policy::Policy;
use crate::engine::revision::Revision;
use crate::engine::written::{ChartVersion, Written};
use crate::engine::{findings, open, plan, select, upstream};
use crate::model::layout;
use crate::model::manifest::Chart;
use crate::model::series::{SeriesPatch, carry};

const LISTED: usize = 20;

pub(crate) struct RemoveChart {
    pub(crate) name: String,
    pub(crate) on_hand_edit: OnHandEdit,
    pub(crate) mode: WriteMode,
}

#[derive(Debug, Serialize)]
pub(crate) struct RemovedChart {
    /// One for each entry of that name.
    pub(crate) charts: Vec<ChartVersion>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

pub(crate) fn remove(cx: &Context, options: &RemoveChart) -> Result<Vec<Outcome<RemovedChart>>> {
    if cx
        .focus
        .chart_name()
        .is_some_and(|name| name != options.name)
    {
        let message = "`--chart` names another chart than the one to remove";
        return Err(Error::invalid(message, "leave out `--chart`"));
    }
    let package = package_with(cx, &options.name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        remove_from(cx, &package, options, diagnostics)
    });
    Ok(vec![outcome])
}

/// The package that has the chart `name`: the one in the current folder, or else the only one.
fn package_with(cx: &Context, name: &str) -> Result<Package> {
    let mut packages = select::packages(cx, &[], &At::Disk)?;
    let mut all_names = Vec::new();
    packages.retain(|package| {
        // A manifest that cannot be read may have the chart, and its error is worth showing.
        let Some(manifest) = select::manifest_of(package, &At::Disk) else {
            return true;
        };
        let names = manifest.charts.into_iter().map(|chart| chart.request.name);
        let names = Vec::from_iter(names);
        all_names.extend(names.clone());
        names.iter().any(|other| other == name)
    });
    if let Some(here) = packages.iter().find(|package| package.on_disk() == cx.cwd) {
        return Ok(here.clone());
    }
    match &packages[..] {
        [package] => Ok(package.clone()),
        [] => Err(Error::invalid(
            format!("no manifest here has a chart `{name}`"),
            format!("the charts are {}", wording::list_some(all_names, LISTED)),
        )),
        several => {
            let folders = several.iter().map(|package| package.shown(""));
            Err(Error::invalid(
                format!("`{name}` may be in {}", wording::list_some(folders, LISTED)),
                "run it in the package's folder, or name that with `-C DIR`",
            ))
        }
    }
}

fn remove_from(
    cx: &Context,
    package: &Package,
    options: &RemoveChart,
    diagnostics: &mut Diagnostics,
) -> Result<RemovedChart> {
    let (guard, comparison) = open::open(cx, package, &options.mode, Policy::ReviseLocked)?;
    diagnostics.verified = Some(comparison.verified());
    comparison.require_patches_applied()?;
    let removal = Removal::new(&comparison, &options.name);
    let revision = removal.revision()?;
    let drift = Drift::of(&comparison, cx.fetch_mode());
    if options.on_hand_edit == OnHandEdit::Refuse {
        let mut present = revision.write.clone();
        present.retain(|path| comparison.actual.contains_key(path));
        diagnostics.refuse(findings::overwritten_edits(&comparison, &drift, &present))?;
    }
    let mut charts = Vec::new();
    for upstream in &comparison.upstreams {
        if upstream.locked.name == options.name {
            charts.push(ChartVersion::new(package, &upstream.locked, None));
        }
    }
    let mut plan = revision.plan(&comparison, &drift)?;
    plan::keep_copies_of_rewritten(&mut plan, &comparison.inputs, &revision.series);
    Ok(RemovedChart {
        charts,
        written: guard.commit(&plan)?,
    })
}

struct Removal<'a> {
    comparison: &'a Comparison<'a>,
    name: &'a str,
    /// The base without the chart. An outer chart gets back the part that it had replaced.
    base: Tree,
}

impl<'a> Removal<'a> {
    fn new(comparison: &'a Comparison<'a>, name: &'a str) -> Removal<'a> {
        let mut upstreams = comparison.upstreams.clone();
        upstreams.retain(|upstream| upstream.locked.name != name);
        Removal {
            comparison,
            name,
            base: layout::place(upstream::with_layouts(&upstreams).into_iter()),
        }
    }

    fn is_removed(&self, chart: &Chart) -> bool {
        chart.request.name == self.name
    }

    fn owns(&self, path: &TreePath) -> bool {
        let owner = self.comparison.inputs.manifest.owner(path);
        owner.is_some_and(|chart| self.is_removed(chart))
    }

    /// `tree`, with the new base in the place of the chart.
    fn without_chart(&self, tree: &Tree) -> Tree {
        let mut tree = tree.clone();
        tree.retain(|path, _| !self.owns(path));
        for (path, file) in self.base.iter().filter(|(path, _)| self.owns(path)) {
            tree.insert(path.clone(), file.clone());
        }
        tree
    }

    fn revision(&self) -> Result<Revision> {
        let comparison = self.comparison;
        let inputs = &comparison.inputs;
        let series = self.remaining_series()?;
        let mut editor = inputs.editor(comparison.limits())?;
        NewSeries::new(inputs, comparison.sharing(), &series).unlist_dropped(&mut editor)?;
        for (index, chart) in inputs.manifest.charts.iter().enumerate().rev() {
            if self.is_removed(chart) {
                editor.remove("charts", index)?;
            }
        }
        let tree = self.without_chart(comparison.expected());
        let mut write = tree::differing(&comparison.actual, &tree);
        write.retain(|path| self.owns(path));
        let mut revision = Revision {
            series,
            manifest: Some(editor.finish()?),
            base: self.base.clone(),
            tree,
            write,
            ..Revision::unchanged(comparison)
        };
        revision.pins.retain(|locked| locked.name != self.name);
        Ok(revision)
    }

    /// The patches that change other charts, without what they do to this one.
    fn remaining_series(&self) -> Result<Vec<SeriesPatch>> {
        let Comparison { inputs, build, .. } = self.comparison;
        let mut dests = inputs.manifest.dests();
        dests.retain(|dest| dest.chart != self.name);
        let mut series = Vec::new();
        for (index, patch) in inputs.series.iter().enumerate() {
            let applied = &build.applied[index];
            let paths = applied.paths();
            if paths.iter().all(|path| self.owns(path)) {
                continue;
            }
            let mut remade = None;
            if paths.iter().any(|path| self.owns(path)) {
                let before = self.without_chart(build.before(index));
                let after = self.without_chart(build.after(index));
                let limits = self.comparison.limits();
                remade = carry::remake(patch, &applied.sections, &dests, &before, &after, limits)?;
            }
            series.push(remade.unwrap_or_else(|| patch.clone()));
        }
        Ok(series)
    }
}
