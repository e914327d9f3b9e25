//! `render`: what the patches, or the changes since a commit, do to the rendered objects.

mod chart;
pub(crate) mod object_diff;
mod package_files;
mod values;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::chart::ChartRendering;
use self::chart::{BeforeAndAfter, ChartRenderer};
pub(crate) use self::values::{have_files_changed, require_usable};
use crate::base::error::Result;
use crate::base::file::File;
use crate::base::limits::Limits;
use crate::base::outcome::{self, Outcome, Warnings};
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;
use crate::base::tree::{self, Files, Tree};
use crate::base::{text, wording, yaml};
pub(crate) use crate::effects::helm::Values;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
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
    require_usable(values)?;
    let base = match base {
        Some(revision) => Some(At::revision(&*cx.workspace()?, revision, "`--base`")?),
        None => None,
    };
    let selection = Selection::of(cx, paths, &At::Disk)?;
    let package_done = cx
        .settings
        .start_packages("rendering", selection.packages.len());
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        let rendering = open_and_render(cx, package, base.as_ref(), values, diagnostics);
        package_done();
        rendering
    });
    outcome::weigh_warnings(&mut outcomes, warnings);
    Ok(outcomes)
}

fn open_and_render(
    cx: &Context,
    package: &Package,
    base: Option<&At>,
    values: &Values,
    diagnostics: &mut Diagnostics,
) -> Result<Rendering> {
    let (_guard, comparison) = open::open(cx, package, &At::Disk, Policy::Inspect)?;
    diagnostics.verified = Some(comparison.verified());
    let base = match base {
        Some(at) => Some(Snapshot::new(package, at.clone())?),
        None => None,
    };
    render_package(&comparison, base.as_ref(), values, diagnostics)
}

/// Compares the patched charts, hand edits included, with the package as `base` has it, or else
/// with upstream as it was published.
pub(crate) fn render_package(
    comparison: &Comparison<'_>,
    base: Option<&Snapshot>,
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
        Some(base) => package_files::all_in(comparison, base)?,
        None => overlay(
            &own,
            fit_for_helm(comparison, &comparison.build.history.pristine)?,
        ),
    };
    let after = overlay(&own, patched);

    let present_values = values::present(comparison, values)?;
    let base_values = base.and_then(|base| values::at_base(comparison, base, values, diagnostics));
    let own_values = BeforeAndAfter {
        before: base_values.unwrap_or_else(|| present_values.clone()),
        after: present_values,
    };

    let renderer = ChartRenderer::new(comparison, &before, &after, own_values, values)?;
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
