//! Makes the base for new releases, and reports what the transforms and overlays meet there.

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::base::wording;
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::Inputs;
use crate::engine::upstream::{self, Upstream};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::patch;
use crate::model::series::build::Build;
use crate::model::transform::{Transform, TransformEffect};

/// How many lines of a hidden change are shown.
const SHOWN_LINES: usize = 40;

/// The pipeline with no patches. `upstreams` has one for each chart of `old`.
pub(crate) fn build(
    old: &Comparison<'_>,
    upstreams: &mut [Upstream],
    diagnostics: &mut Diagnostics,
) -> Result<Build> {
    let inputs = &old.inputs;
    let new = upstream::build(
        &inputs.manifest,
        upstreams,
        &inputs.overlay.files,
        &[],
        old.limits(),
    )?;
    report(old, inputs, &new, diagnostics);
    Ok(new)
}

/// Compares `new`, which is built from `inputs`, with the base of `old`.
pub(crate) fn report(
    old: &Comparison<'_>,
    inputs: &Inputs,
    new: &Build,
    diagnostics: &mut Diagnostics,
) {
    for chart in &inputs.manifest.charts {
        let mut layouts = old.upstreams.iter().map(|upstream| &upstream.locked.layout);
        if let Some(layout) = layouts.find(|layout| layout.dest == chart.layout.dest) {
            report_transforms(chart, &layout.transforms, [&old.build, new], diagnostics);
        }
    }
    for (path, source) in &inputs.overlay.sources {
        if old.inputs.manifest.manages(path) {
            let warning = hidden_change(path, source, &old.build, new);
            diagnostics.findings.extend(warning);
        }
    }
}

/// There is nothing to compare with for a new transform, or where the old release is out of reach.
fn report_transforms(
    chart: &Chart,
    old_transforms: &[Transform],
    builds: [&Build; 2],
    diagnostics: &mut Diagnostics,
) {
    let [Some(old), Some(new)] =
        builds.map(|build| build.history.transformed.get(&chart.layout.dest))
    else {
        return;
    };
    let mut unpaired: Vec<_> = old_transforms.iter().zip(&old.effects).collect();
    for (transform, after) in chart.layout.transforms.iter().zip(&new.effects) {
        let warnings = created_keys(transform, &old.effects, after);
        diagnostics.findings.extend(warnings);
        let Some(index) = unpaired.iter().position(|(old, _)| *old == transform) else {
            continue;
        };
        let (_, before) = unpaired.remove(index);
        if before.count != after.count {
            diagnostics.note(format!(
                "the `{}` on line {} of {MANIFEST} had {}, and now has {}",
                transform.action.verb(),
                transform.line,
                wording::count(before.count, "match"),
                after.count,
            ));
        }
    }
}

/// Upstream has probably renamed such a key, so that the chart no longer reads it.
fn created_keys(
    transform: &Transform,
    before: &[TransformEffect],
    after: &TransformEffect,
) -> Vec<Finding> {
    let mut warnings = Vec::new();
    for place @ (path, key) in &after.created {
        let was_replaced = before.iter().any(|old| old.replaced.contains(place));
        if was_replaced && !before.iter().any(|old| old.created.contains(place)) {
            let message =
                format!("`set` now creates `{key}` in {path}, where it used to replace it");
            let warning = Finding::new(Code::KeyCreated, message)
                .at(MANIFEST)
                .on_line(transform.line);
            warnings.push(warning.with_hint("see whether upstream has renamed or removed the key"));
        }
    }
    warnings
}

/// `source` is the overlay's file that is laid over `path`.
fn hidden_change(path: &TreePath, source: &TreePath, old: &Build, new: &Build) -> Option<Finding> {
    let before = old.history.pristine.get(path);
    let after = new.history.pristine.get(path);
    let verb = match (before, after) {
        _ if before == after => return None,
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    let message = format!("upstream has {verb} {path}, which this file hides");
    let mut warning = Finding::new(Code::OverlayHidesChange, message).at(source);
    warning.diff = patch::excerpt(before, after, SHOWN_LINES).map(|excerpt| excerpt.diff);
    Some(warning.with_hint("see whether your file needs the same change"))
}
