//! The part of a package that `--chart` narrows a command to.

use crate::base::path::TreePath;
use crate::model::manifest::{Chart, Manifest};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Focus {
    #[default]
    AllCharts,
    /// The charts of this name, and those that move with one of them.
    Chart(String),
}

impl Focus {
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

    pub(crate) fn has_path(&self, manifest: &Manifest, path: &TreePath) -> bool {
        match self {
            Focus::AllCharts => true,
            Focus::Chart(_) => manifest
                .owner(path)
                .is_some_and(|chart| self.has_chart(manifest, chart)),
        }
    }
}
