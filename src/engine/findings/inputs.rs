//! What is amiss with the manifest, the lock or the patches, whatever the tree looks like.

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::Snapshot;
use crate::engine::comparison::Comparison;
use crate::engine::focus::Focus;
use crate::model::lock::LockedChart;
use crate::model::manifest::{LOCK, MANIFEST, PATCHES};
use crate::model::patch::Patch;
use crate::model::series::{self, SERIES_FILE};

/// A missing lock, or its entries that the manifest no longer has.
pub(super) fn lock_findings(comparison: &Comparison<'_>) -> Vec<Finding> {
    let Some(lock) = &comparison.inputs.lock else {
        let message = "there is no lock yet, so nothing pins the upstream files";
        let hint = hint!("run {}, and commit the lock", Run::Update);
        return vec![
            Finding::new(Code::Unlocked, message)
                .at(MANIFEST)
                .with_hint(hint),
        ];
    };
    if comparison.focus != Focus::AllCharts {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for entry in lock
        .charts
        .iter()
        .filter(|entry| !is_in_use(comparison, entry))
    {
        let message = format!(
            "the lock has `{}` at `{}`, and the manifest no longer does",
            entry.name, entry.layout.dest,
        );
        findings.push(
            Finding::new(Code::LockStale, message)
                .at(LOCK)
                .with_hint(hint!("run {}", Run::Update)),
        );
    }
    findings
}

/// Whether some chart has its pin from `entry`, and no files are left where only `entry` had them.
fn is_in_use(comparison: &Comparison<'_>, entry: &LockedChart) -> bool {
    let inputs = &comparison.inputs;
    let has_leftovers = comparison
        .actual
        .keys()
        .any(|path| path.is_within(&entry.layout.dest) && !inputs.manifest.manages(path));
    let pins_a_chart = inputs.manifest.charts.iter().any(|chart| {
        entry.answers(&chart.request)
            && inputs
                .pin_for(chart)
                .is_some_and(|used| used.pin == entry.pin)
    });
    pins_a_chart && !has_leftovers
}

/// The warnings about sources, rules and patches.
pub(crate) fn input_warnings(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for upstream in &comparison.upstreams {
        findings.extend_from_slice(&upstream.findings);
    }
    for hunk in comparison.build.fuzzy_hunks(&comparison.inputs.series) {
        if comparison.in_focus(hunk.target) {
            findings.push(hunk.warning());
        }
    }
    findings.extend(series_file_findings(comparison)?);
    findings.extend(comparison.build.patch_warnings(&comparison.inputs.series));
    findings.extend(unlisted_patches(comparison)?);
    Ok(findings)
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
    let mut unused: Vec<&TreePath> = inputs
        .patch_files
        .iter()
        .filter(|file| path::is_within(file.as_str(), PATCHES))
        .filter(|file| !inputs.files.contains_key(*file) && !inputs.manifest.ignores(file.as_str()))
        .collect();
    if let Some(series_file) = &inputs.series_file {
        let commented_out = series_file.commented_out();
        unused.retain(|file| !commented_out.contains(*file));
    }
    let ignored_by_git = snapshot.ignored(unused.iter().copied())?;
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
    for file in unused {
        if !ignored_by_git.contains(file) && is_patch(snapshot, file) {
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
