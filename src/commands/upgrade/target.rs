//! Chooses and fetches the release that each chart is to move to.

use crate::base::error::{Error, Result};
use crate::base::hint::{Hint, Run, hint};
use crate::base::version::{self, Version};
use crate::base::{digest, wording};
use crate::effects::source::{FetchMode, FetchRequest};
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::upstream::{self, Upstream};
use crate::model::chart::newest;
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::source::{ChartRequest, Pin, Versioning};

/// The word for whatever a branch, or a URL with no version, serves now.
const LATEST: &str = "latest";
/// How many charts a hint names.
const LISTED_CHARTS: usize = 10;

#[derive(Clone, Copy)]
pub(crate) enum UpgradeTo<'a> {
    Newest,
    Version(&'a str),
    /// What the manifest already asks for.
    Pending,
}

impl UpgradeTo<'_> {
    pub(super) fn is_version(self) -> bool {
        matches!(self, UpgradeTo::Version(_))
    }
}

/// The release that a chart moves to.
pub(super) struct UpgradeTarget {
    pub(super) upstream: Upstream,
    /// What was asked of the source, which the manifest then has to allow.
    pub(super) request: ChartRequest,
    /// The manifest names one version, and not a range that takes in the new one too.
    pub(super) replaces_exact_version: bool,
}

/// What to ask a source for.
struct ReleaseQuery {
    request: ChartRequest,
    /// The very release, where the request leaves it open: a commit on a branch, for example.
    pin: Option<Pin>,
}

impl From<ChartRequest> for ReleaseQuery {
    fn from(request: ChartRequest) -> ReleaseQuery {
        ReleaseQuery { request, pin: None }
    }
}

/// For each chart of the manifest, where it moves to, if it moves. `old` has the locked releases.
pub(super) fn choose(
    old: &Comparison<'_>,
    to: UpgradeTo<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Option<UpgradeTarget>>> {
    let manifest = &old.inputs.manifest;
    if to.is_version() {
        require_one_release(old)?;
    }
    let mut targets = Vec::new();
    for (chart, current) in manifest.charts.iter().zip(&old.upstreams) {
        if !old.cx.focus.has_chart(manifest, chart) {
            targets.push(None);
            continue;
        }
        let choice = ReleaseChoice {
            old,
            chart,
            current,
            to,
        };
        let target = choice
            .target(&targets, diagnostics)
            .map_err(|error| error.at_line(MANIFEST, chart.line))?;
        targets.push(target);
    }
    Ok(targets)
}

/// Fails unless the charts that `--chart` takes in all move together.
fn require_one_release(old: &Comparison<'_>) -> Result<()> {
    let manifest = &old.inputs.manifest;
    let requests: Vec<&ChartRequest> = manifest
        .charts
        .iter()
        .filter(|chart| old.cx.focus.has_chart(manifest, chart))
        .map(|chart| &chart.request)
        .collect();
    if requests
        .iter()
        .all(|request| request.moves_with(requests[0]))
    {
        return Ok(());
    }
    let hint = hint!(
        "choose one with `--chart NAME`, or set `version` and run {}: {}",
        Run::UpgradePending,
        wording::list_some(requests.iter().map(|request| &request.name), LISTED_CHARTS),
    );
    Err(Error::invalid(
        "`--to` is for one chart, and this package has several",
        hint,
    ))
}

/// The choice of a release for one chart.
struct ReleaseChoice<'a> {
    old: &'a Comparison<'a>,
    chart: &'a Chart,
    /// The chart's locked release.
    current: &'a Upstream,
    to: UpgradeTo<'a>,
}

impl ReleaseChoice<'_> {
    /// `earlier` has the targets of the charts before this one.
    fn target(
        &self,
        earlier: &[Option<UpgradeTarget>],
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<UpgradeTarget>> {
        // Of the charts that move together, the first one decides for all.
        let charts = &self.old.inputs.manifest.charts;
        let leader = charts
            .iter()
            .zip(earlier)
            .find(|(other, _)| other.request.moves_with(&self.chart.request));
        let query = match leader {
            Some((_, target)) => target.as_ref().map(|target| self.same_release_as(target)),
            None => self.own_query(diagnostics)?,
        };
        let Some(query) = query else {
            return Ok(None);
        };
        let target = self.fetch(query)?;
        require_allowed(&self.chart.request, &target)?;
        let release = target.upstream.locked.pin.version.as_deref();
        if let Some(warning) = upstream::substituted_build(&target.request, release) {
            diagnostics.report(warning.on_line(self.chart.line));
        }
        Ok(self.is_a_move(&target.upstream).then_some(target))
    }

    fn same_release_as(&self, leader: &UpgradeTarget) -> ReleaseQuery {
        let name = self.chart.request.name.clone();
        ReleaseQuery {
            request: ChartRequest {
                name,
                ..leader.request.clone()
            },
            pin: Some(leader.upstream.locked.pin.clone()),
        }
    }

    /// What to ask for a chart that follows no other. `None` if it stays where it is.
    fn own_query(&self, diagnostics: &mut Diagnostics) -> Result<Option<ReleaseQuery>> {
        let Comparison { cx, snapshot, .. } = self.old;
        match self.to {
            UpgradeTo::Newest => Ok(self.newest(diagnostics)?.map(ReleaseQuery::from)),
            UpgradeTo::Version(version) => Ok(Some(query_for(
                &self.chart.request,
                &self.current.locked.pin,
                version,
            )?)),
            UpgradeTo::Pending if self.is_pending() => Ok(Some(
                upstream::within_track(cx, snapshot, self.chart)?.into(),
            )),
            UpgradeTo::Pending => Ok(None),
        }
    }

    /// The request for the newest allowed release. With none newer, a chart whose manifest entry
    /// has moved on still goes where that asks.
    fn newest(&self, diagnostics: &mut Diagnostics) -> Result<Option<ChartRequest>> {
        let request = &self.chart.request;
        if request.follows_branch() {
            return Ok(Some(request.clone()));
        }
        let available = self.old.cx.sources.versions(request, &self.old.snapshot)?;
        if let Some(available) = &available
            && let Some(newer) = self.newer_among(available)
        {
            return Ok(Some(request.at_version(&newer)));
        }
        if self.is_pending() {
            return Ok(Some(request.clone()));
        }
        if available.is_none() {
            diagnostics.note(no_versions_note(request));
        }
        Ok(None)
    }

    fn newer_among(&self, available: &[String]) -> Option<String> {
        let request = &self.chart.request;
        let starting_point = if !self.is_pending() {
            self.current.locked.pin.version.as_deref()
        } else if request.is_exact() {
            request.version.as_deref()
        } else {
            None
        };
        let allowed = newest::newest(self.chart, starting_point, available).allowed;
        allowed.filter(|version| Some(version.as_str()) != starting_point)
    }

    fn fetch(&self, query: ReleaseQuery) -> Result<UpgradeTarget> {
        let Comparison { cx, snapshot, .. } = self.old;
        // The cache may hold the very files that a republished release replaces.
        let fetch_mode = if cx.settings.offline {
            FetchMode::Offline
        } else {
            FetchMode::Fresh
        };
        let fetch = FetchRequest {
            chart: &query.request,
            locked: query.pin.as_ref(),
            path: self.chart.layout.path.as_ref(),
            fetch_mode,
            local: snapshot,
        };
        let locked_version = self.current.locked.pin.version.as_deref();
        Ok(UpgradeTarget {
            upstream: upstream::fetch_release(cx, self.chart, fetch)?,
            request: query.request,
            replaces_exact_version: self.chart.request.has_exact_version(locked_version),
        })
    }

    /// Whether going to `new` changes anything.
    fn is_a_move(&self, new: &Upstream) -> bool {
        let locked = &self.current.locked;
        let is_another_release = new.locked.pin != locked.pin || new.locked.files != locked.files;
        // Naming the locked version is how the user accepts what the source serves for it now.
        let accepts_source = self.to.is_version() && self.current.fetch_error().is_some();
        self.is_pending() || is_another_release || accepts_source
    }

    fn is_pending(&self) -> bool {
        self.old.inputs.is_pending(self.chart)
    }
}

/// Fails if `target` lies outside a range in the manifest, since an upgrade never edits a range.
fn require_allowed(request: &ChartRequest, target: &UpgradeTarget) -> Result<()> {
    let may_be_a_range = match request.source.versioning() {
        Versioning::Index | Versioning::RegistryTags | Versioning::GitRefs => {
            !target.replaces_exact_version
        }
        Versioning::InAddress => false,
    };
    let version = target.upstream.locked.pin.version.as_deref();
    if !may_be_a_range || request.allows(version) {
        return Ok(());
    }
    let message = format!(
        "{} is outside the manifest's range `{}`",
        version.unwrap_or_default(),
        request.version.as_deref().unwrap_or_default(),
    );
    let hint = hint!("change `version`, then run {}", Run::UpgradePending);
    Err(Error::invalid(message, hint))
}

fn no_versions_note(request: &ChartRequest) -> Hint {
    let upgrade_to = Run::Upgrade.arg("--to");
    let next = match request.version {
        Some(_) => hint!("choose one with {}", upgrade_to.arg("VERSION")),
        None => hint!("take what it serves now with {}", upgrade_to.arg(LATEST)),
    };
    let name = request.name.as_str();
    hint!(
        "the source of `{}` cannot name its versions; {}",
        name,
        next
    )
}

/// What `--to version` means for a chart that is at `locked`.
fn query_for(request: &ChartRequest, locked: &Pin, version: &str) -> Result<ReleaseQuery> {
    if let Some(git_ref) = &request.git_ref {
        return Ok(query_for_ref(request, git_ref, version));
    }
    let request = match request.source.versioning() {
        Versioning::Index | Versioning::RegistryTags => request.at_version(version),
        Versioning::GitRefs => request.at_version(&git_tag_for(request, version)),
        Versioning::InAddress => request_for_address(request, locked, version)?,
    };
    Ok(request.into())
}

/// A branch stays in the manifest when `version` is its tip or a commit. Anything else is the new
/// `ref`.
fn query_for_ref(request: &ChartRequest, git_ref: &str, version: &str) -> ReleaseQuery {
    let mut query = ReleaseQuery::from(without_digest(request));
    if digest::is_commit(version) && !digest::is_commit(git_ref) {
        query.pin = Some(Pin {
            commit: Some(version.to_lowercase()),
            ..Pin::default()
        });
    } else if version != LATEST {
        query.request.git_ref = Some(version.into());
    }
    query
}

/// The user may leave out the prefix of a git tag.
fn git_tag_for(request: &ChartRequest, version: &str) -> String {
    if Version::parse(version).is_some()
        && let Some(tag) = &request.version
        && let Some((prefix, _)) = version::split_prefix(tag)
    {
        return format!("{prefix}{version}");
    }
    version.to_owned()
}

fn request_for_address(
    request: &ChartRequest,
    locked: &Pin,
    version: &str,
) -> Result<ChartRequest> {
    let Some(current) = &request.version else {
        // A URL with no version can only be taken as it is now.
        if version == LATEST || version == locked.label() {
            return Ok(without_digest(request));
        }
        let message = format!("the URL names no version, so it cannot be moved to `{version}`");
        let hint = hint!(
            "take what it serves now with {}, or put `{version}` into it",
            Run::Upgrade.arg("--to").arg(LATEST),
        );
        return Err(Error::invalid(message, hint));
    };
    let address = request.source.address();
    if !address.contains("{version}") && current != version {
        let hint = hint!(
            "put `{version}` into it; or change URL and `version` together, then run {}",
            Run::UpgradePending,
        );
        return Err(Error::invalid("the URL has no `{version}` to fill", hint));
    }
    // The `v` of a tag may be in the URL already.
    if address.contains("v{version}")
        && let Some(bare) = version.strip_prefix('v')
    {
        return Ok(request.at_version(bare));
    }
    Ok(request.at_version(version))
}

fn without_digest(request: &ChartRequest) -> ChartRequest {
    ChartRequest {
        digest: None,
        ..request.clone()
    }
}
