//! Keeps a chart that lies inside another vendored one to the versions that this declares.

use crate::base::path;
use crate::base::tree::Tree;
use crate::engine::comparison::Comparison;
use crate::engine::upstream::Upstream;
use crate::model::chart::subcharts;
use crate::model::dependency::{self, Identity};
use crate::model::manifest::Chart;

/// The range at which a vendored parent declares `chart`. `moved` are the new releases of the
/// charts that are being upgraded with it.
pub(super) fn of(old: &Comparison<'_>, chart: &Chart, moved: &[&Upstream]) -> Option<String> {
    let dest = chart.layout.dest.as_str();
    let parent = dependency::parent_of(dest)?;
    let dests = old.inputs.manifest.dest_paths();
    let outer = dests
        .filter(|outer| path::is_within(parent, outer.as_str()))
        .max()?;
    let identity = Identity::in_tree(old.expected(), dest, old.limits())?;
    let (tree, folder): (&Tree, &str) =
        match moved.iter().find(|it| it.locked.layout.dest == *outer) {
            Some(new) => (
                &new.files,
                path::below(parent, outer.as_str()).unwrap_or_default(),
            ),
            None => (old.expected(), parent),
        };
    subcharts::declared_range(tree, folder, &identity, old.limits())
}

/// `chart`, held to that range if its releases are named by their charts' versions.
pub(super) fn limited(chart: &Chart, range: Option<String>) -> Chart {
    let mut limited = chart.clone();
    if range.is_some() && chart.request.source.serves_packaged_charts() {
        limited.declared_range = range;
    }
    limited
}
