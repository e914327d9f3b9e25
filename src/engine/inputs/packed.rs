//! Says where to look for the archives of a package.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::effects::snapshot::PackedDest;
use crate::model::dependency::Identity;
use crate::model::layout::Shape;
use crate::model::lock::LockedChart;
use crate::model::manifest::Manifest;

/// The dests that `manifest`, `locked` or `written` has as packed.
pub(crate) fn dests(
    manifest: &Manifest,
    locked: &[LockedChart],
    written: &BTreeMap<TreePath, Shape>,
    expected: &Tree,
    limits: &Limits,
) -> Vec<PackedDest> {
    let layouts = manifest.charts.iter().map(|chart| &chart.layout);
    let layouts = layouts.chain(locked.iter().map(|chart| &chart.layout));
    let shapes = layouts
        .map(|layout| (&layout.dest, &layout.shape))
        .chain(written);
    let dests = shapes.filter(|(_, shape)| **shape == Shape::Packed);
    let mut packed = Vec::new();
    for dest in BTreeSet::from_iter(dests.map(|(dest, _)| dest)) {
        let locked = locked.iter().find(|chart| chart.layout.dest == *dest);
        let listed = manifest
            .charts
            .iter()
            .find(|chart| chart.layout.dest == *dest);
        let built = Identity::in_tree(expected, dest.as_str(), limits);
        let versions = [
            locked.and_then(|chart| chart.pin.version.clone()),
            built.as_ref().map(|chart| chart.version.clone()),
            listed.and_then(|chart| chart.request.version.clone()),
        ];
        let locked_name = locked.map(|chart| chart.as_chart().request.chart_name().to_owned());
        packed.push(PackedDest {
            dest: dest.clone(),
            versions: versions.into_iter().flatten().collect(),
            chart_name: built.map(|chart| chart.name).or(locked_name),
        });
    }
    packed
}
