//! A missing lock, and the entries of a lock that no longer fit the manifest.

use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::engine::comparison::Comparison;
use crate::engine::upstream;
use crate::model::lock::LockedChart;
use crate::model::manifest::{LOCK, MANIFEST};

pub(super) fn findings(comparison: &Comparison<'_>) -> Vec<Finding> {
    let Some(lock) = &comparison.inputs.lock else {
        let message = "there is no lock yet, so nothing pins the upstream files";
        let hint = hint!("run {}, and commit the lock", Run::Update);
        return vec![
            Finding::new(Code::Unlocked, message)
                .at(MANIFEST)
                .with_hint(hint),
        ];
    };
    let mut findings = Vec::new();
    let charts = &comparison.inputs.manifest.charts;
    for (chart, upstream) in charts.iter().zip(&comparison.upstreams) {
        let entry = comparison.inputs.pin_for(chart);
        let is_stale = entry.is_some_and(|entry| !entry.transforms_like(&upstream.locked));
        if is_stale && comparison.in_focus(&chart.layout.dest) {
            findings.push(upstream::stale_transforms(chart).into());
        }
    }
    for entry in &lock.charts {
        if !comparison.in_focus(&entry.layout.dest) || is_in_use(comparison, entry) {
            continue;
        }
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
    findings.extend(left_behind(comparison));
    findings
}

/// The untracked charts that a pull or a change of branch has taken out of both manifest and lock.
fn left_behind(comparison: &Comparison<'_>) -> Vec<Finding> {
    let inputs = &comparison.inputs;
    let mut findings = Vec::new();
    for dest in inputs.last_written.untracked_dests.keys() {
        let is_locked = inputs
            .locked_charts()
            .iter()
            .any(|it| it.layout.dest == *dest);
        if !is_locked && comparison.in_focus(dest) && has_leftovers(comparison, dest) {
            let message = "the manifest no longer has this chart, but Helm may still load it";
            let finding = Finding::new(Code::Extra, message).at(dest);
            findings.push(finding.with_hint(hint!("run {}", Run::Update)));
        }
    }
    findings
}

/// Whether `dest` has files that the manifest does not account for.
fn has_leftovers(comparison: &Comparison<'_>, dest: &TreePath) -> bool {
    let mut paths = comparison.actual.keys();
    paths.any(|path| path.is_within(dest) && !comparison.inputs.manifest.manages(path))
}

/// Whether some chart has its pin from `entry`, and no files are left where only `entry` had them.
fn is_in_use(comparison: &Comparison<'_>, entry: &LockedChart) -> bool {
    let inputs = &comparison.inputs;
    let pins_a_chart = inputs.manifest.charts.iter().any(|chart| {
        entry.answers(&chart.request)
            && inputs
                .pin_for(chart)
                .is_some_and(|used| used.pin == entry.pin)
    });
    pins_a_chart && !has_leftovers(comparison, &entry.layout.dest)
}
