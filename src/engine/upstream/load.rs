//! Gets the upstream of each chart of a manifest, as the lock pins it and the policy allows.

use std::borrow::Cow;

use super::builds::{require_no_closer_build, substituted_build};
use super::release::within_track;
use super::verify::verify_against_lock;
use super::{Upstream, assemble, cannot_transform};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{Extent, FetchMode, FetchRequest};
use crate::engine::context::Context;
use crate::engine::inputs::Inputs;
use crate::engine::policy::Policy;
use crate::model::lock::LockedChart;
use crate::model::manifest::{Chart, MANIFEST, Manifest};
use crate::model::source::{Pin, Precision};

/// One upstream for each chart of the manifest.
pub(crate) fn load(
    cx: &Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    policy: Policy,
    fetch_mode: FetchMode,
) -> Result<Vec<Upstream>> {
    let manifest = if policy.starts_from_lock() {
        Cow::Owned(at_locked_releases(inputs))
    } else {
        Cow::Borrowed(&inputs.manifest)
    };
    let loader = Loader {
        cx,
        snapshot,
        inputs,
        manifest: &manifest,
        policy,
        fetch_mode,
    };
    let mut upstreams: Vec<Upstream> = Vec::new();
    for chart in &manifest.charts {
        let leader = manifest
            .charts
            .iter()
            .zip(&upstreams)
            .find(|(earlier, _)| earlier.request.moves_with(&chart.request));
        let leaders_pin = leader.map(|(_, upstream)| &upstream.locked.pin);
        let mut upstream = loader
            .load(chart, leaders_pin)
            .map_err(|error| blame_from(error, chart).at_line(MANIFEST, chart.line))?;
        if cx.focus.has_chart(&manifest, chart) {
            upstream.findings.extend(unused_rules(chart, &upstream));
            let release = upstream.locked.pin.version.as_deref();
            if let Some(warning) = substituted_build(&chart.request, release) {
                upstream.findings.push(warning.on_line(chart.line));
            }
        } else {
            upstream.findings.clear();
        }
        upstreams.push(upstream);
    }
    Ok(upstreams)
}

/// The manifest, with each chart that it has moved on put back to the release and the
/// transforms that the lock has.
fn at_locked_releases(inputs: &Inputs) -> Manifest {
    let mut manifest = inputs.manifest.clone();
    for chart in &mut manifest.charts {
        if inputs.has_other_transforms(chart)
            && let Some(locked) = inputs.predecessor(chart)
        {
            chart.layout.only.clone_from(&locked.layout.only);
            chart.layout.remove.clone_from(&locked.layout.remove);
            chart
                .layout
                .transforms
                .clone_from(&locked.layout.transforms);
        }
        if inputs.is_pending(chart)
            && let Some(locked) = inputs.predecessor(chart)
        {
            chart.request = locked.request(&chart.request);
            chart.layout.path.clone_from(&locked.layout.path);
            chart.layout.subcharts = locked.layout.subcharts;
            chart.track = None;
        }
    }
    manifest
}

pub(crate) fn stale_transforms(chart: &Chart) -> Error {
    let name = &chart.request.name;
    let message = format!("{name}: the lock was not written for these transforms and stamps");
    let error = Error::new(Code::LockStale, message, hint!("run {}", Run::Update));
    error.at_line(MANIFEST, chart.line)
}

fn outdated_digest(chart: &Chart) -> Error {
    let name = &chart.request.name;
    let message = format!("{name}: `version` has changed, but `digest` is that of the old release");
    let hint = hint!("move both with {}", Run::UpgradePending);
    Error::new(Code::LockStale, message, hint)
}

fn unused_rules(chart: &Chart, upstream: &Upstream) -> Vec<Finding> {
    let mut warnings = Vec::new();
    for unused in chart.layout.unused_rules(&upstream.files) {
        let message = format!(
            "`{}` lists `{}`, which matches no upstream file",
            unused.key,
            unused.rule.as_str()
        );
        warnings.push(
            Finding::new(Code::RuleUnused, message)
                .at(MANIFEST)
                .on_line(chart.line)
                .with_hint("correct the rule, or remove it"),
        );
    }
    warnings
}

struct Loader<'a> {
    cx: &'a Context,
    snapshot: &'a Snapshot,
    inputs: &'a Inputs,
    manifest: &'a Manifest,
    policy: Policy,
    fetch_mode: FetchMode,
}

impl Loader<'_> {
    /// `leaders_pin` is the release of an earlier chart that this one moves with.
    fn load(&self, chart: &Chart, leaders_pin: Option<&Pin>) -> Result<Upstream> {
        let locked_with_hashes = self
            .pinned(chart)
            .filter(|locked| locked.layout.fetches_like(&chart.layout));
        let is_skipped =
            !self.policy.fetches_other_charts() && !self.cx.focus.has_chart(self.manifest, chart);
        if is_skipped && let Some(locked) = locked_with_hashes.or(self.inputs.predecessor(chart)) {
            return Ok(Upstream::from_lock(chart, locked, None));
        }
        if let Some(locked) = locked_with_hashes {
            return self.load_locked(chart, locked);
        }
        if self.inputs.has_outdated_digest(chart) {
            return Err(outdated_digest(chart));
        }
        if is_skipped || self.policy.may_choose_versions(self.inputs) {
            return self.require(chart, leaders_pin);
        }
        self.load_without_choosing(chart, leaders_pin)
    }

    /// The lock's entry for `chart`. Unlike [`Inputs::pin_for`], this deliberately uses the
    /// loader's manifest, which for an upgrade is put back to the locked releases.
    fn pinned(&self, chart: &Chart) -> Option<&LockedChart> {
        self.inputs.lock.as_ref()?.pin_for(self.manifest, chart)
    }

    /// A chart whose hashes the lock has, so that they can stand in for the source.
    fn load_locked(&self, chart: &Chart, locked: &LockedChart) -> Result<Upstream> {
        let can_stand_in = self.can_stand_in(locked, chart);
        let error = match self.fetch(chart, None) {
            Ok(Some(upstream)) => return Ok(upstream),
            Ok(None) if can_stand_in => return Ok(Upstream::from_lock(chart, locked, None)),
            Ok(None) if self.policy == Policy::Check => return Err(stale_transforms(chart)),
            Ok(None) => return Err(cannot_transform(chart)),
            Err(error) => error,
        };
        let is_sources_fault = matches!(error.code(), Code::Unavailable | Code::UpstreamChanged);
        if !is_sources_fault || !self.policy.falls_back_on_lock() || !can_stand_in {
            return Err(error);
        }
        let error = error.at_line(MANIFEST, chart.line);
        Ok(Upstream::from_lock(chart, locked, Some(error)))
    }

    /// A transform cannot be undone, so the lock's hashes are good only for the ones that it has.
    fn can_stand_in(&self, locked: &LockedChart, chart: &Chart) -> bool {
        let has_hashes = chart.layout.transforms_like(&locked.layout);
        let has_versions =
            self.policy.starts_from_lock() || locked.versions.suffice_for(&chart.stamps);
        has_hashes && has_versions
    }

    /// With no lock at all, an exact request will do. A lock that lacks the chart is stale.
    fn load_without_choosing(&self, chart: &Chart, leaders_pin: Option<&Pin>) -> Result<Upstream> {
        let request = &chart.request;
        if self.inputs.lock.is_some() || request.precision() == Precision::Open {
            return Err(self.stale(chart));
        }
        let upstream = self.require(chart, leaders_pin)?;
        let resolved = upstream.locked.pin.version.as_deref();
        if !request.is_exact() && !request.has_exact_version(resolved) {
            return Err(self.stale(chart));
        }
        Ok(upstream)
    }

    fn require(&self, chart: &Chart, leaders_pin: Option<&Pin>) -> Result<Upstream> {
        self.fetch(chart, leaders_pin)?.ok_or_else(|| {
            let message = format!(
                "`{}` is in neither the cache nor the lock",
                chart.request.name
            );
            Error::new(
                Code::Unverified,
                message,
                hint!("run {} once with a network", Run::Update),
            )
        })
    }

    /// The chart's files from its source or the cache. `None` if they are out of reach offline.
    fn fetch(&self, chart: &Chart, leaders_pin: Option<&Pin>) -> Result<Option<Upstream>> {
        let locked = self.pinned(chart);
        if self.fetch_mode == FetchMode::Fresh
            && let Some(locked) = locked
        {
            let version = locked.pin.version.as_deref();
            require_no_closer_build(self.cx, self.snapshot, &chart.request, version)?;
        }
        let mut request = chart.request.clone();
        let mut pin = locked.map(|locked| &locked.pin);
        if pin.is_none() && leaders_pin.is_none() {
            request = within_track(self.cx, self.snapshot, chart)?;
        } else if pin.is_none() && !request.is_exact() {
            pin = leaders_pin;
        }
        let fetch = FetchRequest {
            chart: &request,
            locked: pin,
            path: chart.layout.path.as_ref(),
            extent: Extent::Folder,
            fetch_mode: self.fetch_mode,
            local: self.snapshot,
        };
        let Some(mut upstream) = assemble::upstream(self.cx, chart, fetch, locked)? else {
            return Ok(None);
        };
        if let Some(locked) = locked {
            verify_against_lock(self.cx, fetch, &mut upstream, locked)?;
        }
        Ok(Some(upstream))
    }

    /// Says why the lock has no pin, or no hashes, for `chart`.
    fn stale(&self, chart: &Chart) -> Error {
        let why = if self.inputs.lock.is_none() {
            "there is no lock, and the version is not exact".to_owned()
        } else if self.pinned(chart).is_some() {
            "the lock lists the files of another `path`, or other subcharts".to_owned()
        } else {
            let previous = self.inputs.predecessor(chart);
            let mismatch = previous.and_then(|previous| previous.mismatch(&chart.request));
            mismatch.unwrap_or_else(|| "the lock has no entry for it".to_owned())
        };
        let message = format!("{}: {why}", chart.request.name);
        let hint = if self.inputs.is_pending(chart) && !self.inputs.series.is_empty() {
            hint!(
                "run {}, or {} if the patches have to be merged into that version",
                Run::Update,
                Run::UpgradePending
            )
        } else {
            hint!("run {}", Run::Update)
        };
        Error::new(Code::LockStale, message, hint)
    }
}

/// The manifest's line is not where the version of a chart with `from` can be changed.
fn blame_from(error: Error, chart: &Chart) -> Error {
    match &chart.from {
        Some(from) if error.finding().cause().is_none() => {
            error.with_cause(format!("it takes its version from {}", from.as_str()))
        }
        _ => error,
    }
}
