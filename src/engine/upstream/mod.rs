//! Each chart's upstream files: from its source where that is in reach, or else as the lock's
//! hashes.

mod builds;
mod load;
mod release;
mod verify;

pub(crate) use self::builds::substituted_build;
pub(super) use self::load::load;
pub(crate) use self::release::{fetch_release, require_release, within_track};
use crate::base::error::Error;
use crate::base::finding::{Code, Finding};
use crate::base::tree::{self, Tree};
use crate::effects::source::Fetched;
use crate::model::layout::Layout;
use crate::model::lock::LockedChart;
use crate::model::manifest::Chart;

/// One chart's upstream.
#[derive(Clone)]
pub(crate) struct Upstream {
    /// The entry that the lock should have.
    pub(crate) locked: LockedChart,
    /// The files below `path`.
    pub(crate) files: Tree,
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
    fn from_source(chart: &Chart, fetched: Fetched) -> Upstream {
        let mut findings = Vec::new();
        for link in fetched
            .emptied
            .iter()
            .filter(|link| chart.layout.keeps(link.as_str()))
        {
            let message =
                "the chart's archive has a link here, which Helm unpacks as an empty file";
            let hint =
                "leave it out with `remove`, and if it is needed, add its content with a patch";
            findings.push(
                Finding::new(Code::LinkEmptied, message)
                    .at(chart.layout.dest.join(link))
                    .with_hint(hint),
            );
        }
        Upstream {
            locked: LockedChart::new(chart, fetched.pin, tree::hash_files(&fetched.files)),
            files: tree::from_files(&fetched.files),
            evidence: Evidence::Source,
            findings,
        }
    }

    fn from_lock(chart: &Chart, locked: &LockedChart, fetch_error: Option<Error>) -> Upstream {
        Upstream {
            locked: LockedChart::new(chart, locked.pin.clone(), locked.files.clone()),
            files: tree::from_hashes(&locked.files),
            evidence: Evidence::Lock { fetch_error },
            findings: Vec::new(),
        }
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

/// Each chart's layout with its files, as the pipeline takes them.
pub(crate) fn with_layouts(upstreams: &[Upstream]) -> Vec<(&Layout, &Tree)> {
    upstreams
        .iter()
        .map(|upstream| (&upstream.locked.layout, &upstream.files))
        .collect()
}
