//! Each chart's upstream files: from its source where that is in reach, or else as the lock's
//! hashes.

mod assemble;
mod builds;
mod load;
mod release;
mod remarks;
mod verify;

use std::collections::BTreeSet;

pub(crate) use self::builds::substituted_build;
pub(super) use self::load::{load, stale_transforms};
pub(crate) use self::release::{fetch_release, require_release, within_track};
use crate::base::error::Error;
use crate::base::file::{Entry, File};
use crate::base::finding::{Code, Finding};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::source::Fetched;
use crate::model::chart::links::{self, LinkEnd};
use crate::model::lock::LockedChart;
use crate::model::manifest::{Chart, Manifest};
use crate::model::series::SeriesPatch;
use crate::model::series::base::{BaseInputs, ChartInput};
use crate::model::series::build::Build;
use crate::model::transform::ChartVersions;

/// One chart's upstream.
#[derive(Clone)]
pub(crate) struct Upstream {
    /// The entry that the lock should have.
    pub(crate) locked: LockedChart,
    /// The files below `path`.
    pub(crate) files: Tree,
    /// Those that the transforms change, as the lock has them. `None` where the transforms can run.
    pub(super) locked_results: Option<Tree>,
    /// For a packed chart: the download, which may serve as its archive.
    pub(crate) archive: Option<File>,
    /// The files that came through a link or as a dependency, as far as that is known.
    pub(crate) gathered: BTreeSet<TreePath>,
    pub(crate) evidence: Evidence,
    pub(crate) findings: Vec<Finding>,
}

/// Where an upstream's files came from.
#[derive(Clone)]
pub(crate) enum Evidence {
    Source,
    /// The source. It served the download that the lock pins, but the lock has other hashes for
    /// its files. So the lock's record of what was last written is not trusted either.
    LockHashesWrong,
    /// The lock. The files have no content until it is reconstructed.
    Lock {
        /// Why the source was of no use, if it was asked.
        fetch_error: Option<Error>,
    },
}

impl Upstream {
    fn from_source(chart: &Chart, fetched: Fetched, limits: &Limits) -> Upstream {
        let findings = remarks::lasting(chart, &fetched);
        let files = tree::from_files(&fetched.files);
        let mut locked = LockedChart::new(chart, fetched.pin, tree::hash_files(&fetched.files));
        if !chart.stamps.is_empty() {
            locked.versions = ChartVersions::of(&files, limits).used_by(&chart.stamps);
        }
        Upstream {
            locked,
            files,
            locked_results: None,
            archive: fetched.archive.filter(|_| chart.layout.is_packed()),
            gathered: BTreeSet::new(),
            evidence: Evidence::Source,
            findings,
        }
    }

    fn from_lock(chart: &Chart, locked: &LockedChart, fetch_error: Option<Error>) -> Upstream {
        let mut transformed = locked.transformed.clone();
        if chart.layout.transforms.is_empty() {
            transformed.clear();
        }
        Upstream {
            locked: LockedChart {
                transformed,
                subcharts: locked.subcharts.clone(),
                versions: locked.versions.clone().used_by(&chart.stamps),
                ..LockedChart::new(chart, locked.pin.clone(), locked.files.clone())
            },
            files: tree::from_hashes(&locked.files),
            locked_results: Some(tree::from_hashes(&locked.transformed)),
            archive: None,
            gathered: BTreeSet::new(),
            evidence: Evidence::Lock { fetch_error },
            findings: Vec::new(),
        }
    }

    /// The same release, under the rules that `chart` has now.
    pub(crate) fn under(&self, chart: &Chart) -> Result<Upstream, Error> {
        let mut changed = self.clone();
        changed.locked.layout = chart.layout.clone();
        if !self.is_from_lock() || chart.layout.transforms.is_empty() {
            changed.locked.transformed.clear();
            return Ok(changed);
        }
        Err(self
            .fetch_error()
            .cloned()
            .unwrap_or_else(|| cannot_transform(chart)))
    }

    /// Whether the vendored `link` is one of its own that leaves `path`.
    pub(crate) fn has_leaving_link(&self, link: &TreePath) -> bool {
        let layout = &self.locked.layout;
        let Some(name) = link.below(&layout.dest).filter(|_| layout.path.is_some()) else {
            return false;
        };
        let file_at = |path: &str| self.files.get(path).and_then(Entry::known);
        links::follow(name.as_str(), file_at) == LinkEnd::Outside
    }

    pub(crate) fn is_from_lock(&self) -> bool {
        matches!(self.evidence, Evidence::Lock { .. })
    }

    /// Why the source was of no use, if it was asked and the lock stood in for it.
    pub(crate) fn fetch_error(&self) -> Option<&Error> {
        match &self.evidence {
            Evidence::Lock { fetch_error } => fetch_error.as_ref(),
            Evidence::Source | Evidence::LockHashesWrong => None,
        }
    }

    /// Fails if the source was reached and serves other files than the locked ones.
    pub(crate) fn require_unchanged(&self) -> Result<(), Error> {
        match self.fetch_error() {
            Some(error) if error.code() == Code::UpstreamChanged => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

fn cannot_transform(chart: &Chart) -> Error {
    let message = format!(
        "{}: its changed transforms or stamps need upstream's files, which are not in the cache",
        chart.request.name
    );
    Error::new(
        Code::Unverified,
        message,
        "run the command without `--offline`",
    )
}

/// Runs the pipeline, and notes in each upstream's entry for the lock what its transforms gave.
pub(crate) fn build(
    manifest: &Manifest,
    upstreams: &mut [Upstream],
    overlay: &Tree,
    series: &[SeriesPatch],
    limits: &Limits,
) -> Result<Build, Error> {
    let charts = upstreams.iter().map(|upstream| ChartInput {
        locked: &upstream.locked,
        files: &upstream.files,
        locked_results: upstream.locked_results.as_ref(),
    });
    let inputs = BaseInputs {
        charts: charts.collect(),
        overlay,
        limits,
    };
    let build = Build::new(manifest, &inputs, series)?;
    for Upstream { locked, .. } in upstreams {
        if let Some(done) = build.history.transformed.get(&locked.layout.dest) {
            locked.transformed.clone_from(&done.hashes);
        }
    }
    Ok(build)
}
