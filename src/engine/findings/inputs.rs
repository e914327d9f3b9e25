//! What is amiss with the sources, the rules or the patches, whatever the tree looks like.

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::Snapshot;
use crate::engine::comparison::Comparison;
use crate::model::manifest::{MANIFEST, PATCHES};
use crate::model::patch::Patch;
use crate::model::series::{self, SERIES_FILE, SeriesFile};

/// The warnings about sources, rules and patches.
pub(crate) fn input_warnings(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for upstream in &comparison.upstreams {
        findings.extend_from_slice(&upstream.findings);
    }
    let overlay = &comparison.inputs.overlay.files;
    findings.retain(|finding| {
        let is_replaced = finding
            .path()
            .is_some_and(|path| overlay.contains_key(path));
        !(finding.code == Code::LfsPointer && is_replaced)
    });
    for hunk in comparison.build.fuzzy_hunks(&comparison.inputs.series) {
        if comparison.in_focus(hunk.target) {
            findings.push(hunk.warning());
        }
    }
    findings.extend(idle_transforms(comparison));
    findings.extend(series_file_findings(comparison)?);
    findings.extend(comparison.build.patch_warnings(&comparison.inputs.series));
    findings.extend(unlisted_patches(comparison)?);
    Ok(findings)
}

/// The parts of transforms that do nothing. Nothing is known of those for which the lock stands in.
fn idle_transforms(comparison: &Comparison<'_>) -> Vec<Finding> {
    let overlay = &comparison.inputs.overlay.files;
    let mut warnings = Vec::new();
    for upstream in &comparison.upstreams {
        let layout = &upstream.locked.layout;
        let done = comparison.build.history.transformed.get(&layout.dest);
        let Some(done) = done.filter(|_| comparison.in_focus(&layout.dest)) else {
            continue;
        };
        for (transform, effect) in layout.transforms.iter().zip(&done.effects) {
            warnings.extend(effect.unused_items(transform));
            let is_hidden = effect.changed.keys().all(|path| overlay.contains_key(path));
            if is_hidden && !effect.changed.is_empty() && !transform.optional {
                let message = "the overlay hides every file that this transform changes";
                let warning = Finding::new(Code::RuleUnused, message).on_line(transform.line);
                warnings.push(warning.with_hint("make the change in the overlay, and remove it"));
            }
        }
    }
    Vec::from_iter(warnings.into_iter().map(|warning| warning.at(MANIFEST)))
}

/// A series file that git would not keep, or that an old lock keeps from counting.
fn series_file_findings(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let Comparison {
        snapshot, inputs, ..
    } = comparison;
    if inputs.series_file.is_some() {
        return snapshot.untrackable_inputs(&[TreePath::fixed(SERIES_FILE)], &[]);
    }
    Ok(Vec::from_iter(inputs.ignored_series_warning(snapshot)))
}

/// Warnings for the files in `patches/` that are patches, whatever they are called, but are never
/// applied.
fn unlisted_patches(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let Comparison {
        snapshot, inputs, ..
    } = comparison;
    let commented_out = inputs.series_file.as_ref().map(SeriesFile::commented_out);
    let commented_out = commented_out.unwrap_or_default();
    let unused: Vec<TreePath> = inputs
        .patch_files
        .iter()
        .filter(|file| path::is_within(file.as_str(), PATCHES))
        .filter(|file| !inputs.files.contains_key(*file) && !inputs.manifest.ignores(file.as_str()))
        .filter(|file| !commented_out.contains(*file))
        .filter_map(InputPath::in_package)
        .collect();
    let ignored_by_git = snapshot.ignored(&unused)?;
    let hint = if inputs.manifest.patches.is_some() {
        "add it to `patches` in chartpatch.yaml, delete it, or list it under `ignore`"
    } else if inputs.series_file.is_some() {
        "add it to patches/series, where it may be commented out; or delete it, or list it under \
         `ignore`"
    } else {
        "only patches/*.diff, patches/*.patch and patches/<chart>/* are applied; rename it, \
         delete it, or list it under `ignore`"
    };
    let mut findings = Vec::new();
    for file in &unused {
        let is_for_another_package = || {
            comparison
                .sharing()
                .beyond_package(&file.clone().into())
                .is_some()
        };
        if !ignored_by_git.contains(file) && is_patch(snapshot, file) && !is_for_another_package() {
            let warning = Finding::new(Code::PatchUnlisted, "this patch is not in the series");
            findings.push(warning.at(file).with_hint(hint));
        }
    }
    Ok(findings)
}

fn is_patch(snapshot: &Snapshot, path: &TreePath) -> bool {
    if series::has_patch_extension(path.name()) {
        return true;
    }
    match snapshot.file(path, Limit::Patch) {
        Ok(Some(file)) => Patch::parse(file.bytes(), snapshot.limits()).is_ok(),
        _ => false,
    }
}
