//! A package's expected tree beside its tracked one: the first step of nearly every command.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::limits::Limit;
use crate::base::outcome::Verified;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{Snapshot, Vendored};
use crate::engine::inputs::Inputs;
use crate::engine::upstream::{Policy, Upstream};
use crate::engine::{Context, reconstruct};
use crate::model::layout;
use crate::model::series::build::Build;

pub(crate) struct Comparison<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) inputs: Inputs,
    /// One for each chart of the manifest.
    pub(crate) charts: Vec<Upstream>,
    pub(crate) build: Build,
    pub(crate) vendored: Vendored,
    /// The tracked files as git sees them, in the manifest's dests and in any that only the lock still has.
    pub(crate) actual: Tree,
    /// Patched files whose original was not found, though it may exist.
    pub(crate) gave_up: BTreeSet<TreePath>,
    /// Look at every chart, whatever `--chart` says.
    pub(crate) everything: bool,
}

impl Inputs {
    /// The manifest's dests, and those that the lock was written for.
    pub(crate) fn all_dests(&self) -> BTreeSet<TreePath> {
        let locked = self
            .lock
            .iter()
            .flat_map(|lock| &lock.charts)
            .map(|chart| &chart.layout);
        self.manifest
            .charts
            .iter()
            .map(|chart| &chart.layout)
            .chain(locked)
            .map(|layout| layout.dest.clone())
            .collect()
    }
}

pub(crate) fn read_vendored(
    snapshot: &Snapshot,
    inputs: &Inputs,
    expected: &Tree,
) -> Result<Vendored> {
    let skip = |path: &str| inputs.manifest.ignores(path) || inputs.files.contains_key(path);
    let is_ours = |path: &TreePath| {
        expected.contains_key(path)
            || inputs
                .last_written
                .iter()
                .any(|record| record.contains_key(path))
    };
    Vendored::read(snapshot, &inputs.all_dests(), &skip, &is_ours)
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        cx: &'a Context,
        snapshot: &'a Snapshot,
        inputs: Inputs,
        policy: Policy,
    ) -> Result<Comparison<'a>> {
        let charts = cx.upstream(snapshot, &inputs, policy)?;
        Comparison::of(cx, snapshot, inputs, charts)
    }

    /// Surveys with upstream files that are already at hand.
    pub(crate) fn of(
        cx: &'a Context,
        snapshot: &'a Snapshot,
        mut inputs: Inputs,
        mut charts: Vec<Upstream>,
    ) -> Result<Comparison<'a>> {
        if charts.iter().any(|chart| chart.lock_listing_wrong) {
            inputs.last_written.clear();
        }
        let mut build = Build::new(
            &inputs.manifest,
            &charts
                .iter()
                .map(|chart| (&chart.locked.layout, &chart.files))
                .collect::<Vec<_>>(),
            &inputs.series,
        )?;
        for path in build.tree().keys() {
            snapshot
                .limits()
                .check(Limit::Depth, path.folders().count() as u64 + 1, "this path")
                .map_err(|error| error.at(path))?;
        }
        let vendored = read_vendored(snapshot, &inputs, build.tree())?;
        let (mut actual, mut gave_up) = (
            vendored.view(snapshot, build.tree(), &inputs.last_written)?,
            BTreeSet::new(),
        );
        if charts.iter().any(|chart| chart.from_lock) {
            let on_disk = tree::from_files(&vendored.on_disk);
            let candidates: &[&Tree] = if actual == on_disk {
                &[&actual]
            } else {
                &[&actual, &on_disk]
            };
            gave_up = reconstruct::fill(snapshot, &inputs, &build, candidates, &mut charts);
            build = Build::new(
                &inputs.manifest,
                &charts
                    .iter()
                    .map(|chart| (&chart.locked.layout, &chart.files))
                    .collect::<Vec<_>>(),
                &inputs.series,
            )?;
            actual = vendored.view(snapshot, build.tree(), &inputs.last_written)?;
        }
        Ok(Comparison {
            cx,
            snapshot,
            inputs,
            charts,
            build,
            vendored,
            actual,
            gave_up,
            everything: false,
        })
    }

    pub(crate) fn expected(&self) -> &Tree {
        self.build.tree()
    }

    pub(crate) fn verified(&self) -> Verified {
        let mut charts = self.inputs.manifest.charts.iter().zip(&self.charts);
        if charts
            .any(|(chart, upstream)| upstream.from_lock && self.cx.selects(&self.inputs, chart))
        {
            Verified::Lock
        } else {
            Verified::Upstream
        }
    }

    /// Whether `--chart` takes in the chart that `path` belongs to.
    pub(crate) fn in_focus(&self, path: &TreePath) -> bool {
        let charts = &self.inputs.manifest.charts;
        self.cx.chart.is_none() || self.everything || {
            let owner = layout::owner(charts.iter().map(|chart| &chart.layout.dest), path);
            charts.iter().any(|chart| {
                Some(&chart.layout.dest) == owner && self.cx.selects(&self.inputs, chart)
            })
        }
    }

    /// The paths at which the tracked tree is not the expected one.
    pub(crate) fn drift(&self) -> BTreeSet<TreePath> {
        tree::differing(self.expected(), &self.actual)
            .into_iter()
            .filter(|path| self.in_focus(path))
            .collect()
    }

    /// What is amiss with the inputs, whatever the tree looks like.
    pub(crate) fn input_warnings(&self) -> Result<Vec<Finding>> {
        let fuzz = self
            .build
            .fuzzy_hunks(&self.inputs.series)
            .into_iter()
            .map(|hunk| (hunk.target, hunk.warning()))
            .filter(|(path, _)| self.in_focus(path))
            .map(|(_, warning)| warning);
        Ok(self
            .charts
            .iter()
            .flat_map(|chart| chart.findings.clone())
            .chain(fuzz)
            .chain(self.inputs.unlisted(self.snapshot)?)
            .collect())
    }

    /// Fails unless every patch was really applied, and the expected content of `paths` is known.
    pub(crate) fn require_content<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<()> {
        let unknown = paths
            .into_iter()
            .find(|path| {
                self.expected()
                    .get(*path)
                    .is_some_and(|file| !file.is_known())
            })
            .cloned();
        match unknown.or(self
            .build
            .patched_unseen()
            .into_iter()
            .find(|path| self.in_focus(path))
            .cloned())
        {
            Some(path) => Err(self.out_of_reach(&path)),
            None => Ok(()),
        }
    }

    /// Fails if a source was reached and serves other files, which only `upgrade` may pass over.
    pub(crate) fn require_unchanged_upstream(&self) -> Result<()> {
        self.charts
            .iter()
            .filter_map(|chart| chart.fetch_error.clone())
            .find(|error| error.code() == Code::UpstreamChanged)
            .map_or(Ok(()), Err)
    }

    /// The error for an upstream file that neither the source, the cache nor the repository gave.
    pub(crate) fn out_of_reach(&self, path: &TreePath) -> Error {
        let fetch_error = self
            .charts
            .iter()
            .filter(|chart| path.is_within(&chart.locked.layout.dest))
            .find_map(|chart| chart.fetch_error.clone());
        fetch_error.unwrap_or_else(|| {
            let message = "the upstream copy of this file is not in the cache, and cannot be recovered from the repository";
            Error::new(Code::Unverified, message, "run the command without `--offline`").at(path)
        })
    }
}
