//! Chooses and fetches the release that each chart is to move to.

use std::collections::BTreeMap;

use super::parent_range;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::input_path::InputPath;
use crate::base::version::{self, Version};
use crate::base::{digest, wording};
use crate::effects::source::{DISTRUST_HINT, Extent, FetchMode, FetchRequest};
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::upstream::{self, Upstream};
use crate::model::chart::newest::{self, Newest};
use crate::model::dependency::Identity;
use crate::model::manifest::{Chart, MANIFEST, VersionFrom};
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

/// The choices so far, by the index of their chart.
type Decided = BTreeMap<usize, Option<UpgradeTarget>>;

/// For each chart of the manifest, where it moves to, if it moves. `old` has the locked releases.
pub(super) fn choose(
    old: &Comparison<'_>,
    to: UpgradeTo<'_>,
    digest: Option<Digest>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Option<UpgradeTarget>>> {
    let manifest = &old.inputs.manifest;
    if to.is_version() {
        require_one_release(old, "--to")?;
    } else if digest.is_some() {
        require_one_release(old, "--digest")?;
    }
    // An outer chart comes first, as it has a say in the version of an inner one.
    let mut order = Vec::from_iter(0..manifest.charts.len());
    order.sort_by_key(|index| {
        let dest = &manifest.charts[*index].layout.dest;
        manifest
            .dest_paths()
            .filter(|outer| dest.is_within(outer))
            .count()
    });
    let mut decided = Decided::new();
    for index in order {
        let chart = &manifest.charts[index];
        if !old.cx.focus.has_chart(manifest, chart) {
            continue;
        }
        let moved = Vec::from_iter(decided.values().flatten().map(|target| &target.upstream));
        let parents_range = parent_range::of(old, chart, &moved);
        let choice = ReleaseChoice {
            old,
            chart: &parent_range::limited(chart, parents_range.clone()),
            current: &old.upstreams[index],
            parents_range,
            to,
            digest,
        };
        let target = choice
            .target(&decided, diagnostics)
            .map_err(|error| error.at_line(MANIFEST, chart.line))?;
        decided.insert(index, target);
    }
    let indexes = 0..manifest.charts.len();
    Ok(indexes
        .map(|index| decided.remove(&index).flatten())
        .collect())
}

/// Fails unless the charts that `--chart` takes in all move together.
fn require_one_release(old: &Comparison<'_>, flag: &str) -> Result<()> {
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
        format!("`{flag}` is for one chart, and this package has several"),
        hint,
    ))
}

/// The choice of a release for one chart.
struct ReleaseChoice<'a> {
    old: &'a Comparison<'a>,
    chart: &'a Chart,
    /// The chart's locked release.
    current: &'a Upstream,
    /// What a vendored chart around it declares.
    parents_range: Option<String>,
    to: UpgradeTo<'a>,
    /// The download that the user wants, whatever an index says.
    digest: Option<Digest>,
}

impl ReleaseChoice<'_> {
    fn target(
        &self,
        decided: &Decided,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<UpgradeTarget>> {
        // Of the charts that move together, the first one decides for all.
        let charts = &self.old.inputs.manifest.charts;
        let mut decided = decided.iter();
        let leader =
            decided.find(|(index, _)| charts[**index].request.moves_with(&self.chart.request));
        let query = match leader {
            Some((_, target)) => target.as_ref().map(|target| self.same_release_as(target)),
            None => self.own_query(diagnostics)?,
        };
        let Some(query) = query else {
            return Ok(None);
        };
        let target = self.fetch(query)?;
        if leader.is_none() && self.outgrows_parent(&target) {
            diagnostics.note(self.held_back_note(&target.upstream.locked.pin.label()));
            return Ok(None);
        }
        // A range in the parent's Chart.yaml gives way to `--to`.
        if self.chart.from != Some(VersionFrom::Parent) {
            require_allowed(&self.chart.request, &target)?;
        }
        let release = target.upstream.locked.pin.version.as_deref();
        if let Some(warning) = upstream::substituted_build(&target.request, release) {
            diagnostics.report(warning.on_line(self.chart.line));
        }
        Ok(self.is_a_move(&target.upstream).then_some(target))
    }

    /// A git tag need not be its chart's version, so only the fetched release can tell.
    fn outgrows_parent(&self, target: &UpgradeTarget) -> bool {
        let new = Identity::in_tree(&target.upstream.files, "", self.old.limits());
        let Some((range, new)) = self.parents_range.as_ref().zip(new) else {
            return false;
        };
        let is_own_choice = matches!(self.to, UpgradeTo::Newest) && !self.is_pending();
        is_own_choice && !version::satisfies(&new.version, range)
    }

    fn held_back_note(&self, newer: &str) -> String {
        let name = &self.chart.request.name;
        let range = self.parents_range.as_deref().unwrap_or_default();
        format!("`{name}` has a release {newer}, but the chart around it declares {range}")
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
        if let Some(leader) = self.chart.leader() {
            return self.query_of_follower(leader, diagnostics);
        }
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

    /// A chart that takes its version from the manifest `leader` can only catch up with it.
    fn query_of_follower(
        &self,
        leader: &InputPath,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<ReleaseQuery>> {
        let request = &self.chart.request;
        let follows = format!("`{}` takes its version from {leader}", request.name);
        let upgrade = Run::Upgrade.arg("--chart").arg(&request.name);
        let both = |command: CommandLine| command.scope(leader).scope(MANIFEST);
        match self.to {
            UpgradeTo::Version(version) => {
                let asked = query_for(request, &self.current.locked.pin, version)?.request;
                if !request.allows(asked.version.as_deref()) || asked.git_ref != request.git_ref {
                    let hint = hint!("move both with {}", both(upgrade.arg("--to").arg(version)));
                    return Err(Error::invalid(follows, hint));
                }
                return Ok(Some(request.clone().into()));
            }
            _ if self.is_pending() => return Ok(Some(request.clone().into())),
            UpgradeTo::Newest => {
                diagnostics.note(hint!("{}; {} moves both", follows, both(upgrade)))
            }
            UpgradeTo::Pending => {}
        }
        Ok(None)
    }

    /// The request for the newest allowed release. With none newer, a chart whose manifest entry
    /// has moved on still goes where that asks.
    fn newest(&self, diagnostics: &mut Diagnostics) -> Result<Option<ChartRequest>> {
        let request = &self.chart.request;
        if request.follows_branch() {
            return Ok(Some(request.clone()));
        }
        let available = self.old.cx.sources.versions(request, &self.old.snapshot)?;
        if let Some(available) = available.as_ref().filter(|_| self.parents_range.is_some()) {
            let locked = self.current.locked.pin.version.as_deref();
            let Newest { allowed, overall } = newest::newest(self.chart, locked, available);
            let range = self.parents_range.as_deref().unwrap_or_default();
            let held_back = overall.filter(|overall| {
                Some(overall) != allowed.as_ref() && !version::satisfies(overall, range)
            });
            diagnostics
                .notes
                .extend(held_back.map(|it| self.held_back_note(&it).into()));
        }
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

    fn fetch(&self, mut query: ReleaseQuery) -> Result<UpgradeTarget> {
        let Comparison { cx, snapshot, .. } = self.old;
        if self.digest.is_some() && query.request.source.has_git_refs() {
            let hint = "name a tag or a commit with `--to`";
            return Err(Error::invalid("`--digest` is not for a git source", hint));
        }
        if self.digest.is_some() || self.old.inputs.has_outdated_digest(self.chart) {
            query.request.digest = self.digest;
        }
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
            extent: Extent::Folder,
            fetch_mode,
            local: snapshot,
        };
        let locked_version = self.current.locked.pin.version.as_deref();
        Ok(UpgradeTarget {
            upstream: upstream::fetch_release(cx, self.chart, fetch)
                .map_err(|error| offer_digest(error, &query.request))?,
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

/// Gives the command that takes a download which its index does not vouch for.
pub(super) fn offer_digest(error: Error, request: &ChartRequest) -> Error {
    let ErrorKind::WrongIndexDigest { served } = error.kind() else {
        return error;
    };
    let mut upgrade = Run::Upgrade.arg("--chart").arg(&request.name);
    if let Some(version) = request.version.as_ref().filter(|_| request.is_exact()) {
        upgrade = upgrade.arg("--to").arg(version);
    }
    let upgrade = upgrade.arg("--digest").arg(served.to_string());
    error.with_hint(hint!("{}, run {}", DISTRUST_HINT, upgrade))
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
    let upgrade_to = Run::Upgrade.arg("--chart").arg(&request.name).arg("--to");
    let next = match request.version {
        None if request.git_ref.is_some() => {
            hint!("choose a commit or a branch with {}", upgrade_to.arg("REF"))
        }
        Some(_) => hint!("choose one with {}", upgrade_to.arg("VERSION")),
        None => hint!("take its current files with {}", upgrade_to.arg(LATEST)),
    };
    let name = request.name.as_str();
    hint!(
        "the source of `{}` does not list its versions; {}",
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
            "take its current files with {}, or put `{version}` into it",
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
