//! Puts a comparison into words: everything that `check` reports, and why a command refuses.

mod drifted;
mod edits;
mod inputs;
mod lock;
mod remedies;
mod staging;
mod unmanaged;

use std::collections::BTreeSet;

use self::drifted::DriftReporter;
pub(crate) use self::edits::{
    DRIFT_CODES, describe_edit, drift_code, endangered_edits, overwritten_edits, with_excerpt,
};
pub(crate) use self::inputs::input_warnings;
pub(crate) use self::remedies::{record_as_it_is, upgrade_marker};
pub(crate) use self::unmanaged::unmanaged;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::drift::Drift;
use crate::engine::stamps::Stamped;
use crate::model::manifest::{LOCK, MANIFEST};

/// Everything that `check` has to say.
pub(crate) fn check(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let untrackable = untrackable(comparison)?;
    let mut findings = lock::findings(comparison);
    findings.extend(drift_findings(comparison, &untrackable));
    match Stamped::of(comparison) {
        Ok(stamped) => findings.extend(stamped.findings(&comparison.snapshot.at)),
        Err(error) => findings.push(error.into()),
    }
    findings.extend(untrackable);
    findings.extend(unmanaged::in_focus(comparison)?);
    findings.extend(input_warnings(comparison)?);
    findings.extend(strays(comparison));
    Ok(findings)
}

fn drift_findings(comparison: &Comparison<'_>, untrackable: &[Finding]) -> Vec<Finding> {
    let untrackable: BTreeSet<&str> = untrackable.iter().filter_map(Finding::path).collect();
    let drift = Drift::of(comparison, FetchMode::Offline);
    let causes = &drift.causes;
    let mut findings = Vec::new();
    if !causes.is_empty() {
        let reporter = DriftReporter::new(comparison, &drift);
        for (path, cause) in causes {
            // What git does to a file explains its drift, unless git ignores it and it was edited.
            let is_gits_doing =
                untrackable.contains(path.as_str()) && !comparison.vendored.ignored.contains(path);
            if comparison.inputs.manifest.manages(path) && !is_gits_doing {
                findings.push(reporter.finding(path, *cause));
            }
        }
    }
    // A patch that deletes a file leaves nothing to compare, but still has to be shown to apply.
    for path in comparison.build.patched_unseen() {
        if comparison.in_focus(path) && !causes.contains_key(path) {
            findings.push(comparison.out_of_reach(path).into());
        }
    }
    findings
}

/// The expected files and the inputs that git would ignore or alter.
pub(crate) fn untrackable(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let Comparison {
        snapshot,
        inputs,
        vendored,
        actual,
        ..
    } = comparison;
    let mut findings = vendored.untrackable(snapshot, comparison.expected(), actual)?;
    findings.retain(|finding| {
        let path = finding.path().and_then(|path| TreePath::parse(path).ok());
        path.is_some_and(|path| comparison.in_focus(&path))
    });
    let mut own_files = vec![TreePath::fixed(MANIFEST), TreePath::fixed(LOCK)];
    own_files.retain(|path| inputs.files.contains_key(path.as_str()));
    findings.extend(snapshot.untrackable_inputs(&own_files, &inputs.series)?);
    Ok(findings)
}

fn strays(comparison: &Comparison<'_>) -> Vec<Finding> {
    comparison
        .vendored
        .strays
        .iter()
        .filter(|path| comparison.inputs.manifest.manages(path) && comparison.in_focus(path))
        .map(|path| {
            Finding::new(Code::Stray, "git ignores this file, but Helm may load it")
                .at(path)
                .with_hint("delete it, or list it under `ignore` in chartpatch.yaml")
        })
        .collect()
}
