//! What is wrong with the archives of packed charts, apart from the files in them.

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::hint;
use crate::base::path::TreePath;
use crate::base::tree;
use crate::engine::comparison::Comparison;
use crate::engine::packing;
use crate::model::dependency::Identity;
use crate::model::layout::Layout;
use crate::model::manifest::Chart;

/// The charts that are not kept in the shape, or under the name, that they should have.
pub(super) fn wrong_shapes(comparison: &Comparison<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for chart in &comparison.inputs.manifest.charts {
        if comparison.in_focus(&chart.layout.dest) {
            let finding = wrong_shape(comparison, &chart.layout);
            let hint = hint!("run {}", comparison.update_command());
            findings.extend(finding.map(|finding| finding.with_hint(hint)));
        }
    }
    findings
}

fn wrong_shape(comparison: &Comparison<'_>, layout: &Layout) -> Option<Finding> {
    let dest = &layout.dest;
    let Some(archive) = comparison.vendored.archives.by_dest.get(dest) else {
        let is_unpacked = tree::inside(&comparison.actual, dest.as_str())
            .next()
            .is_some();
        let message = "the chart has `packed`, but is a folder and not an archive";
        return (layout.is_packed() && is_unpacked)
            .then(|| Finding::new(Code::Extra, message).at(dest));
    };
    if !layout.is_packed() {
        let message = "the chart no longer has `packed`, but is still this archive";
        return Some(Finding::new(Code::Extra, message).at(&archive.path));
    }
    let chart = Identity::in_tree(comparison.expected(), dest.as_str(), comparison.limits())?;
    let path = packing::archive_path(dest, &chart, Some(archive))?;
    let message = format!("this archive should be called {}", path.name());
    (path != archive.path).then(|| Finding::new(Code::Extra, message).at(&archive.path))
}

/// The user's own files in the dest of a packed chart. They are in no archive, and Helm takes their
/// folder for a broken chart.
pub(crate) fn stranded_files(comparison: &Comparison<'_>) -> Result<Vec<Finding>> {
    let manifest = &comparison.inputs.manifest;
    let mut findings = Vec::new();
    for Chart { layout, .. } in &manifest.charts {
        if !layout.is_packed() || manifest.ignore.is_empty() || !comparison.in_focus(&layout.dest) {
            continue;
        }
        for path in comparison.snapshot.list(layout.dest.as_str(), &|_| false)? {
            if manifest.ignores(path.as_str()) {
                let message = "this file of your own would not be part of the packed chart";
                let hint = "move it into a folder that the chart names as its `overlay`, and \
                    remove it from `ignore`";
                findings.push(
                    Finding::new(Code::Unmanaged, message)
                        .at(path)
                        .with_hint(hint),
                );
            }
        }
    }
    Ok(findings)
}

pub(super) fn second_archives(comparison: &Comparison<'_>) -> Vec<Finding> {
    let archives = &comparison.vendored.archives;
    let finding = |path: &TreePath, dest: &TreePath| {
        let first = &archives.by_dest[dest].path;
        let message = format!("this is a second archive beside {first}, and Helm may load either");
        let hint = "delete it; or, if an alias needs it, give that an entry in the manifest";
        Finding::new(Code::Unmanaged, message)
            .at(path)
            .with_hint(hint)
    };
    let surplus = archives.surplus.iter();
    let in_focus = surplus.filter(|(_, (dest, _))| comparison.in_focus(dest));
    in_focus
        .map(|(path, (dest, _))| finding(path, dest))
        .collect()
}
