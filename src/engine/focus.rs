//! The part of a package that `--chart` narrows a command to.

use crate::base::path::{self, TreePath};
use crate::model::lock::LockedChart;
use crate::model::manifest::{Chart, Manifest};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Focus {
    #[default]
    AllCharts,
    /// The charts of this name, and those that move with one of them.
    Chart(String),
}

impl Focus {
    /// A chart `org/demo` goes by the last part of its name.
    pub(crate) fn on(chart: &str) -> Focus {
        Focus::Chart(path::name(chart).to_owned())
    }

    pub(crate) fn chart_name(&self) -> Option<&str> {
        match self {
            Focus::AllCharts => None,
            Focus::Chart(name) => Some(name),
        }
    }

    pub(crate) fn has_chart(&self, manifest: &Manifest, chart: &Chart) -> bool {
        match self {
            Focus::AllCharts => true,
            Focus::Chart(name) => manifest
                .moving_with(chart)
                .any(|other| other.request.name == *name),
        }
    }

    /// A path that the manifest no longer has goes by the chart that `locked` has there.
    pub(crate) fn has_path(
        &self,
        manifest: &Manifest,
        locked: &[LockedChart],
        path: &TreePath,
    ) -> bool {
        let Focus::Chart(name) = self else {
            return true;
        };
        if let Some(chart) = manifest.owner(path) {
            return self.has_chart(manifest, chart);
        }
        locked
            .iter()
            .filter(|entry| path.is_within(&entry.layout.dest))
            .max_by_key(|entry| entry.layout.dest.as_str().len())
            .is_some_and(|entry| entry.name == *name || self.has_namesake(manifest, entry))
    }

    /// Whether it takes in a chart of the manifest that is called like `entry`.
    fn has_namesake(&self, manifest: &Manifest, entry: &LockedChart) -> bool {
        let mut charts = manifest.charts.iter();
        charts.any(|chart| chart.request.name == entry.name && self.has_chart(manifest, chart))
    }
}
