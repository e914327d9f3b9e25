//! Puts a comparison into words: everything that `check` reports, and why a command refuses.

mod drifted;
mod edits;
mod inputs;
mod links;
mod lock;
mod packed;
mod remedies;
mod staging;
mod subcharts;
mod unmanaged;

use std::collections::BTreeSet;

use self::drifted::DriftReporter;
pub(crate) use self::edits::{
    DRIFT_CODES, describe_edit, drift_code, endangered_edits, overwritten_edits, with_excerpt,
};
pub(crate) use self::inputs::input_warnings;
pub(crate) use self::packed::stranded_files;
pub(crate) use self::remedies::{record_as_it_is, upgrade_marker};
pub(crate) use self::subcharts::SubchartCheck;
pub(crate) use self::unmanaged::unmanaged;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::drift::Drift;
use crate::engine::parent;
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
    findings.extend(packed::wrong_shapes(comparison));
    findings.extend(stranded_files(comparison)?);
    findings.extend(parent::findings(comparison));
    findings.extend(unloadable(comparison));
    findings.extend(unchecked(comparison));
    findings.extend(untrackable);
    findings.extend(unmanaged::in_focus(comparison)?);
    findings.extend(input_warnings(comparison)?);
    findings.extend(strays(comparison));
    Ok(findings)
}

/// What keeps Helm from loading a vendored chart as it is meant, though its files are the expected
/// ones.
pub(crate) fn unloadable(comparison: &Comparison<'_>) -> Vec<Finding> {
    let subcharts = SubchartCheck {
        manifest: &comparison.inputs.manifest,
        tree: comparison.expected(),
        pristine: &comparison.build.history.pristine,
        in_focus: &|path| comparison.in_focus(path),
        limits: comparison.limits(),
    };
    let mut findings = subcharts.findings();
    findings.extend(links::dangling_links(comparison));
    findings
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
    let unbuilt = comparison.unbuilt_dests();
    for path in comparison.build.patched_unseen() {
        let is_unbuilt = unbuilt.iter().any(|dest| path.is_within(dest));
        if comparison.in_focus(path) && !causes.contains_key(path) && !is_unbuilt {
            findings.push(comparison.out_of_reach(path).into());
        }
    }
    findings
}

/// Offline, an untracked chart that is neither built nor cached leaves nothing to look at.
fn unchecked(comparison: &Comparison<'_>) -> Vec<Finding> {
    let unbuilt = comparison.unbuilt_dests();
    let mut warnings = Vec::new();
    for upstream in comparison.upstreams.iter().filter(|it| it.is_from_lock()) {
        let dest = &upstream.locked.layout.dest;
        if unbuilt.contains(dest) && comparison.in_focus(dest) {
            let message = "this untracked chart is neither built nor in the cache, so its patches \
                           and transforms were not tried";
            let warning = Finding::new(Code::NotChecked, message).at(dest);
            warnings.push(warning.with_hint(hint!("run {} once with a network", Run::Check)));
        }
    }
    warnings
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
    let mut findings = Vec::new();
    if !inputs.is_untracked() {
        findings = vendored.untrackable(snapshot, comparison.expected(), actual)?;
    }
    findings.retain(|finding| {
        let path = finding.path().and_then(|path| TreePath::parse(path).ok());
        path.is_some_and(|path| comparison.in_focus(vendored.archives.dest_of(&path)))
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
