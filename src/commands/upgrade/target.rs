//! Chooses and fetches the release that each chart is to move to.

use crate::base::error::{Error, Result};
use crate::base::hint::{Hint, Run, hint};
use crate::base::{digest, wording};
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{FetchMode, FetchRequest};
use crate::engine::inputs::Inputs;
use crate::engine::upstream::Upstream;
use crate::engine::{Context, Diagnostics};
use crate::model::chart::newest;
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{Chart, MANIFEST, Manifest};
use crate::model::source::{ChartRequest, Pin, SourceKind};

#[derive(Clone, Copy)]
pub(crate) enum UpgradeTo<'a> {
    Newest,
    To(&'a str),
    /// What the manifest already asks for.
    Pending,
}

pub(super) struct Target {
    pub(super) upstream: Upstream,
    /// What was asked of the source, which the manifest then has to allow.
    request: ChartRequest,
    /// The manifest names this very version, and not a range around it.
    exact: bool,
}

/// What to ask a source for: a request, and for a branch, a commit on it.
type Request = (ChartRequest, Option<Pin>);

/// For each chart of the manifest, where it moves to, if it moves. `old` has the locked releases.
pub(super) fn choose(
    cx: &Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    old: &[Upstream],
    to: UpgradeTo<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Option<Target>>> {
    let (manifest, mut targets) = (&inputs.manifest, Vec::<Option<Target>>::new());
    let selected: Vec<&Chart> = manifest
        .charts
        .iter()
        .filter(|chart| cx.selects(inputs, chart))
        .collect();
    if matches!(to, UpgradeTo::To(_))
        && selected
            .iter()
            .any(|chart| !chart.request.moves_with(&selected[0].request))
    {
        let hint = hint!(
            "choose one with `--chart NAME`, or set `version` and run {}: {}",
            Run::UpgradePending,
            wording::list_some(selected.iter().map(|chart| &chart.request.name), 10)
        );
        return Err(Error::invalid(
            "`--to` is for one chart, and this package has several",
            hint,
        ));
    }
    for (chart, old) in manifest.charts.iter().zip(old) {
        let (request, locked) = (&chart.request, &old.locked.pin);
        let is_pending = inputs.is_pending(chart);
        let leader = manifest
            .charts
            .iter()
            .zip(&targets)
            .find(|(other, _)| other.request.moves_with(request));
        let mut requested = || match to {
            _ if !cx.selects(inputs, chart) => Ok(None),
            _ if leader.is_some() => {
                Ok(leader
                    .and_then(|(_, target)| target.as_ref())
                    .map(|target| {
                        (
                            ChartRequest {
                                name: request.name.clone(),
                                ..target.request.clone()
                            },
                            Some(target.upstream.locked.pin.clone()),
                        )
                    }))
            }
            UpgradeTo::Pending => is_pending
                .then(|| {
                    cx.within_track(snapshot, chart)
                        .map(|tracked| (tracked.unwrap_or_else(|| request.clone()), None))
                })
                .transpose(),
            UpgradeTo::To(version) => named(request, locked, version).map(Some),
            UpgradeTo::Newest => newest(cx, snapshot, chart, locked, is_pending, diagnostics),
        };
        let fetch = |(asked, pin): Request| {
            // The cache may hold the very files that a republished release replaces.
            let fetch_mode = if cx.settings.offline {
                FetchMode::Offline
            } else {
                FetchMode::Fresh
            };
            let upstream = cx.release(
                chart,
                FetchRequest {
                    request: &asked,
                    locked: pin.as_ref(),
                    path: chart.layout.path.as_ref(),
                    fetch_mode,
                    local: snapshot,
                },
            )?;
            let exact = request.version.is_some()
                && (request.is_exact()
                    || request.source.kind() == SourceKind::Git
                        && request.version == locked.version);
            let version = upstream.locked.pin.version.as_deref();
            if !exact
                && !matches!(
                    request.source.kind(),
                    SourceKind::Archive | SourceKind::File
                )
                && !request.allows(version)
            {
                let message = format!(
                    "{} is outside the manifest's range `{}`",
                    version.unwrap_or_default(),
                    request.version.as_deref().unwrap_or_default()
                );
                return Err(Error::invalid(
                    message,
                    hint!("change `version`, then run {}", Run::UpgradePending),
                ));
            }
            Ok(Target {
                upstream,
                request: asked,
                exact,
            })
        };
        let target = requested()
            .and_then(|requested| requested.map(fetch).transpose())
            .map_err(|error| error.at_line(MANIFEST, chart.line))?;
        let is_news = |target: &Target| {
            is_pending
                || target.upstream.locked.pin != *locked
                || target.upstream.locked.files != old.locked.files
                || old.fetch_error.is_some() && matches!(to, UpgradeTo::To(_))
        };
        targets.push(target.filter(is_news));
    }
    Ok(targets)
}

fn named(request: &ChartRequest, locked: &Pin, version: &str) -> Result<Request> {
    let unpinned = ChartRequest {
        digest: None,
        ..request.clone()
    };
    Ok(match (request.source.kind(), request.git_ref.as_deref()) {
        (_, Some(_)) if version == "latest" => (unpinned, None),
        (_, Some(branch)) if digest::is_commit(version) && !digest::is_commit(branch) => (
            unpinned,
            Some(Pin {
                commit: Some(version.to_lowercase()),
                ..Pin::default()
            }),
        ),
        (_, Some(_)) => (
            ChartRequest {
                git_ref: Some(version.into()),
                ..unpinned
            },
            None,
        ),
        // A URL with no version can only be taken as it is now.
        (SourceKind::Archive | SourceKind::File, _) if request.version.is_none() => {
            if version != "latest" && version != locked.label() {
                return Err(Error::invalid(
                    format!("the URL names no version, so it cannot be moved to `{version}`"),
                    hint!(
                        "take what it serves now with {}, or put `{version}` into it",
                        Run::Upgrade.arg("--to").arg("latest")
                    ),
                ));
            }
            (unpinned, None)
        }
        (SourceKind::Archive | SourceKind::File, _)
            if !request.source.address().contains("{version}")
                && request.version.as_deref() != Some(version) =>
        {
            return Err(Error::invalid(
                "the URL has no `{version}` to fill",
                hint!(
                    "put `{version}` into it; or change URL and `version` together, then run {}",
                    Run::UpgradePending
                ),
            ));
        }
        // The `v` of a tag may be in the URL already.
        (SourceKind::Archive | SourceKind::File, _)
            if request.source.address().contains("v{version}") =>
        {
            (
                request.at_version(version.strip_prefix('v').unwrap_or(version)),
                None,
            )
        }
        // The prefix of a git tag may be left out.
        (SourceKind::Git, _) if crate::base::version::Version::parse(version).is_some() => {
            let prefix = request
                .version
                .as_deref()
                .and_then(crate::base::version::split_prefix)
                .map_or("", |(prefix, _)| prefix);
            (request.at_version(&format!("{prefix}{version}")), None)
        }
        _ => (request.at_version(version), None),
    })
}

fn newest(
    cx: &Context,
    snapshot: &Snapshot,
    chart: &Chart,
    locked: &Pin,
    is_pending: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Request>> {
    let request = &chart.request;
    let as_asked = is_pending.then(|| (request.clone(), None));
    if request.git_ref.is_some() && !request.is_exact() {
        return Ok(Some((request.clone(), None)));
    }
    let current = if is_pending {
        request.version.as_deref().filter(|_| request.is_exact())
    } else {
        locked.version.as_deref()
    };
    let Some(available) = cx.sources.versions(request, snapshot)? else {
        let next = match request.version {
            Some(_) => hint!(
                "choose one with {}",
                Run::Upgrade.arg("--to").arg("VERSION")
            ),
            None => hint!(
                "take what it serves now with {}",
                Run::Upgrade.arg("--to").arg("latest")
            ),
        };
        diagnostics.notes.extend(
            (!is_pending)
                .then(|| {
                    format!(
                        "the source of `{}` cannot name its versions; {next}",
                        request.name
                    )
                })
                .map(Hint::from),
        );
        return Ok(as_asked);
    };
    let newer = newest::newest(chart, current, &available)
        .allowed
        .filter(|newest| Some(newest.as_str()) != current);
    Ok(newer
        .map(|version| (request.at_version(&version), None))
        .or(as_asked))
}

/// Makes the manifest ask for the targets. A range stays as it is.
pub(super) fn rewrite(
    editor: &mut Editor<'_>,
    manifest: &Manifest,
    targets: &[Option<Target>],
) -> Result<()> {
    let moving =
        || {
            manifest.charts.iter().zip(targets).enumerate().filter_map(
                |(index, (chart, target))| Some((index, &chart.request, target.as_ref()?)),
            )
        };
    let version = |request: &ChartRequest, target: &Target| {
        let version = target.upstream.locked.pin.version.clone();
        // A digest with no version beside it would hide what was moved to.
        let shows = target.exact
            || request.digest.is_some()
                && request.version.is_none()
                && matches!(request.source, crate::model::source::Source::Registry(_));
        version.filter(|version| {
            shows
                && (request.version.is_none()
                    || !request.allows(Some(version))
                    || request.source.kind() == SourceKind::Git
                        && target.request.version != request.version)
        })
    };
    type NewValue<'a> = &'a dyn Fn(&ChartRequest, &Target) -> Option<String>;
    let fields: [(&str, NewValue); 3] = [
        ("version", &version),
        ("ref", &|_, target| target.request.git_ref.clone()),
        ("digest", &|request, target| {
            request
                .digest
                .and(target.upstream.locked.pin.digest)
                .filter(|new| request.digest != Some(*new))
                .map(|digest| digest.to_string())
        }),
    ];
    fields.into_iter().try_for_each(|(key, value)| {
        editor.set(
            key,
            &moving()
                .filter_map(|(index, request, target)| Some((index, value(request, target)?)))
                .collect::<Vec<_>>(),
        )
    })
}
