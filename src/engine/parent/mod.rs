//! The user's own charts that have vendored ones as their subcharts.
//!
//! Helm drops the alias of a dependency that its parent declares at another version, and with it
//! the condition. So `check` reports that, and each command that moves a version prevents it.

mod check;
mod follow;

use std::collections::BTreeSet;

pub(crate) use self::check::findings;
pub(crate) use self::follow::{ParentChange, ParentUpdate, follow, follow_revision};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Tree};
use crate::base::version;
use crate::engine::comparison::Comparison;
use crate::model::dependency::{self, Identity, VendoredSubchart};
use crate::model::lock::LockedChart;
use crate::model::manifest::{Chart, MANIFEST, Manifest, VersionFrom};

/// The vendored charts in one state.
#[derive(Clone, Copy)]
pub(crate) struct BuiltCharts<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) releases: &'a [LockedChart],
    pub(crate) tree: &'a Tree,
    pub(crate) limits: &'a Limits,
}

impl<'a> BuiltCharts<'a> {
    /// The expected ones. `releases` are the entries that the lock should have.
    pub(crate) fn of(
        comparison: &'a Comparison<'_>,
        releases: &'a [LockedChart],
    ) -> BuiltCharts<'a> {
        BuiltCharts {
            manifest: &comparison.inputs.manifest,
            releases,
            tree: comparison.expected(),
            limits: comparison.limits(),
        }
    }

    /// The folders, outside every dest, that may declare a vendored chart.
    fn parent_folders(&self) -> BTreeSet<&str> {
        let dests = self.manifest.dest_paths();
        let mut folders =
            BTreeSet::from_iter(dests.filter_map(|it| dependency::parent_of(it.as_str())));
        folders.retain(|folder| {
            let mut dests = self.manifest.dest_paths();
            !dests.any(|dest| path::is_within(folder, dest.as_str()))
        });
        let mut charts = self.manifest.charts.iter();
        if charts.any(|chart| chart.from == Some(VersionFrom::Parent)) {
            folders.insert("");
        }
        folders
    }

    /// The charts in the `charts/` of `parent`, and those that take their version from it.
    /// `earlier` has them as they were, if that is known.
    fn subcharts_of(&self, parent: &str, earlier: &Tree) -> Vec<VendoredSubchart> {
        let mut subcharts = Vec::new();
        for chart in &self.manifest.charts {
            let dest = &chart.layout.dest;
            let takes_version_here = parent.is_empty() && chart.from == Some(VersionFrom::Parent);
            let built = self
                .identity(chart)
                .filter(|_| self.is_loaded_by(parent, dest));
            let (identity, earlier) = match (built, self.requested(chart)) {
                (Some(built), _) => (
                    built,
                    Identity::in_tree(earlier, dest.as_str(), self.limits),
                ),
                (None, Some(release)) if takes_version_here => (release, None),
                (None, _) => continue,
            };
            subcharts.push(VendoredSubchart {
                dest: dest.clone(),
                entry_name: chart.request.name.clone(),
                earlier: earlier
                    .or(self.published(chart))
                    .unwrap_or(identity.clone()),
                identity,
            });
        }
        subcharts
    }

    /// Whether Helm takes what is at `dest` for a subchart of `parent`.
    fn is_loaded_by(&self, parent: &str, dest: &TreePath) -> bool {
        let chart_file = dest.join(&TreePath::fixed(CHART_FILE));
        dependency::parent_of(dest.as_str()) == Some(parent) && self.tree.contains_key(&chart_file)
    }

    /// Offline, an unchanged Chart.yaml may be known only by its hash.
    fn identity(&self, chart: &Chart) -> Option<Identity> {
        let built = Identity::in_tree(self.tree, chart.layout.dest.as_str(), self.limits);
        built.or_else(|| self.published(chart).filter(|_| self.is_unchanged(chart)))
    }

    fn release(&self, chart: &Chart) -> Option<&LockedChart> {
        let mut releases = self.releases.iter();
        releases.find(|release| release.layout.dest == chart.layout.dest)
    }

    /// Only a repository or a registry says that without the files.
    fn published(&self, chart: &Chart) -> Option<Identity> {
        if chart.layout.path.is_some() {
            return None;
        }
        self.requested(chart)
    }

    /// The chart that was asked of a repository or a registry, whatever part of it is vendored.
    fn requested(&self, chart: &Chart) -> Option<Identity> {
        if !chart.request.source.serves_packaged_charts() {
            return None;
        }
        Some(Identity {
            name: path::name(chart.request.chart_name()).to_owned(),
            version: self.release(chart)?.pin.version.as_ref()?.replace('_', "+"),
        })
    }

    /// Whether the Chart.yaml of `chart` is upstream's.
    fn is_unchanged(&self, chart: &Chart) -> bool {
        let built = self.tree.get(&chart_file(chart));
        let published = self.release(chart).and_then(|it| it.files.get(CHART_FILE));
        published.is_some() && built.and_then(|entry| entry.hash()).as_ref() == published
    }

    /// With `from: Chart.yaml`, one declaration names both what is fetched and what Helm loads.
    pub(crate) fn require_identities_as_declared(&self) -> Result<()> {
        for chart in &self.manifest.charts {
            if chart.from != Some(VersionFrom::Parent) || self.is_unchanged(chart) {
                continue;
            }
            let Some((built, published)) = self.identity(chart).zip(self.published(chart)) else {
                continue;
            };
            let is_same_version = version::is_same_release(&built.version, &published.version);
            if built.name != published.name || !is_same_version {
                return Err(changed_identity(chart, &built));
            }
        }
        Ok(())
    }
}

fn chart_file(chart: &Chart) -> TreePath {
    chart.layout.dest.join(&TreePath::fixed(CHART_FILE))
}

fn changed_identity(chart: &Chart, built: &Identity) -> Error {
    let message = format!(
        "{}: `from: {CHART_FILE}` does not go with a change of the chart's name or version, and it \
         is built as `{}` {}",
        chart.request.name, built.name, built.version
    );
    let hint = "give the entry its `repo` and `version` in place of `from`";
    Error::invalid(message, hint).at_line(MANIFEST, chart.line)
}
