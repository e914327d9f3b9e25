//! `render`: what the patches, or the changes since a commit, do to the rendered objects.

mod chart;
pub(crate) mod object_diff;
mod package_files;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use self::chart::ChartRenderer;
pub(crate) use self::chart::ChartRendering;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::limits::Limits;
use crate::base::outcome::{self, Outcome, Warnings};
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;
use crate::base::tree::{self, Files, Tree};
use crate::base::{text, wording, yaml};
pub(crate) use crate::effects::helm::Values;
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::engine::{drift, open};
use crate::model::series::safety;

/// How many files the note about hand edits names.
const MAX_NAMED_EDITS: usize = 3;

#[derive(Debug, Serialize)]
pub(crate) struct Rendering {
    pub(crate) renders: Vec<ChartRendering>,
}

pub(crate) fn render(
    cx: &Context,
    paths: &[PathBuf],
    base: Option<&str>,
    values: &Values,
    warnings: Warnings,
) -> Result<Vec<Outcome<Rendering>>> {
    require_values_files(values)?;
    let base = match base {
        Some(revision) => Some(At::revision(&*cx.workspace()?, revision, "`--base`")?),
        None => None,
    };
    let selection = Selection::of(cx, paths, &At::Disk)?;
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        let (_guard, comparison) = open::open(cx, package, &At::Disk, Policy::Inspect)?;
        diagnostics.verified = Some(comparison.verified());
        render_package(&comparison, base.as_ref(), values, diagnostics)
    });
    outcome::weigh_warnings(&mut outcomes, warnings);
    Ok(outcomes)
}

pub(crate) fn require_values_files(values: &Values) -> Result<()> {
    for file in &values.files {
        if !file.is_file() {
            return Err(Error::invalid(
                format!("there is no values file `{}`", file.display()),
                "give a regular file, as helm reads it several times",
            ));
        }
    }
    Ok(())
}

/// Compares the patched charts, hand edits included, with the commit `base`, or else with unpatched
/// upstream.
pub(crate) fn render_package(
    comparison: &Comparison<'_>,
    base: Option<&At>,
    values: &Values,
    diagnostics: &mut Diagnostics,
) -> Result<Rendering> {
    comparison.require_content(comparison.expected().keys())?;
    let edits = hand_edits(comparison);
    if !edits.is_empty() {
        let names = wording::list_some(&edits, MAX_NAMED_EDITS);
        diagnostics.note(format!("this includes hand edits to {names}"));
    }

    let patched = fit_for_helm(comparison, &comparison.with_edits(&edits))?;
    let own = package_files::own(comparison)?;
    let before = match base {
        Some(at) => package_files::all_at(comparison, at)?,
        None => overlay(&own, fit_for_helm(comparison, &comparison.build.base)?),
    };
    let after = overlay(&own, patched);

    let renderer = ChartRenderer::new(comparison, &before, &after, values)?;
    let renders = renderer.render_charts(&charts_to_render(comparison, &after), diagnostics)?;
    if renders.is_empty() && diagnostics.findings.is_empty() {
        diagnostics.note("there is no chart here that Helm can render");
    }
    Ok(Rendering { renders })
}

/// The vendored files that were edited by hand. A dest that is missing altogether is not an edit.
fn hand_edits(comparison: &Comparison<'_>) -> BTreeSet<TreePath> {
    let absent_dests = comparison.absent_dests();
    let mut edits = BTreeSet::new();
    for (path, cause) in drift::causes(comparison, comparison.cx.fetch_mode()) {
        let is_absent = absent_dests.iter().any(|dest| path.is_within(dest));
        if cause.has_hand_edit() && comparison.inputs.manifest.manages(&path) && !is_absent {
            edits.insert(path);
        }
    }
    edits
}

/// The files of `vendored`, provided that they are safe to write and all have content. Helm would
/// render another chart than the real one if any were left out.
fn fit_for_helm(comparison: &Comparison<'_>, vendored: &Tree) -> Result<Files> {
    safety::check(&comparison.inputs.manifest, vendored)?;
    let mut files = Files::new();
    for (path, entry) in vendored {
        files.insert(path.clone(), entry.require(path)?.clone());
    }
    Ok(files)
}

fn overlay(own: &Files, vendored: Files) -> Files {
    let mut files = own.clone();
    files.extend(vendored);
    files
}

/// The folders of the charts in focus that lie in no other chart. Helm cannot render a library.
fn charts_to_render<'f>(comparison: &Comparison<'_>, files: &'f Files) -> Vec<&'f str> {
    let mut folders = tree::outermost_charts(files);
    folders.retain(|folder| {
        let chart_file = &files[path::join(folder, CHART_FILE).as_str()];
        is_in_focus(comparison, folder) && !is_library(chart_file, comparison.limits())
    });
    folders
}

fn is_in_focus(comparison: &Comparison<'_>, folder: &str) -> bool {
    match TreePath::parse(folder) {
        Ok(folder) => comparison.in_focus(&folder),
        // The empty path: the package is itself a chart, which holds all the others.
        Err(_) => true,
    }
}

fn is_library(chart_file: &File, limits: &Limits) -> bool {
    text::decode(chart_file.bytes())
        .and_then(|text| yaml::parse(&text, limits))
        .is_ok_and(|root| root.field_text("type") == Some("library"))
}
