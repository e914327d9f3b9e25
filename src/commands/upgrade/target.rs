//! Chooses and fetches the release that each chart is to move to.

use crate::base::error::{Error, Result};
use crate::base::{digest, text};
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{Reach, Wanted};
use crate::engine::inputs::Inputs;
use crate::engine::upstream::Upstream;
use crate::engine::{Context, Log};
use crate::model::chart::newest;
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{Chart, MANIFEST, Manifest};
use crate::model::source::{Kind, Origin, Pin};

#[derive(Clone, Copy)]
pub(crate) enum Aim<'a> {
    Newest,
    To(&'a str),
    /// What the manifest already asks for.
    Pending,
}

pub(super) struct Target {
    pub(super) upstream: Upstream,
    /// What was asked of the source, which the manifest then has to allow.
    origin: Origin,
    /// The manifest names this very version, and not a range around it.
    exact: bool,
}

/// What to ask a source for: a request, and for a branch, a commit on it.
type Request = (Origin, Option<Pin>);

/// For each chart of the manifest, where it moves to, if it moves. `old` has the locked releases.
pub(super) fn choose(
    cx: &Context,
    snapshot: &Snapshot<'_>,
    inputs: &Inputs,
    old: &[Upstream],
    aim: Aim<'_>,
    log: &mut Log,
) -> Result<Vec<Option<Target>>> {
    let (manifest, mut targets) = (&inputs.manifest, Vec::<Option<Target>>::new());
    let selected: Vec<&Chart> = manifest
        .charts
        .iter()
        .filter(|chart| cx.selects(inputs, chart))
        .collect();
    if matches!(aim, Aim::To(_))
        && selected
            .iter()
            .any(|chart| !chart.origin.moves_with(&selected[0].origin))
    {
        let hint = format!(
            "choose one with `--chart NAME`, or set `version` and run `chartpatch upgrade --pending`: {}",
            text::some(selected.iter().map(|chart| &chart.origin.name), 10)
        );
        return Err(Error::invalid(
            "`--to` is for one chart, and this package has several",
            hint,
        ));
    }
    for (chart, old) in manifest.charts.iter().zip(old) {
        let (origin, locked) = (&chart.origin, &old.locked.pin);
        let is_pending = inputs.is_pending(chart);
        let leader = manifest
            .charts
            .iter()
            .zip(&targets)
            .find(|(other, _)| other.origin.moves_with(origin));
        let mut request = || match aim {
            _ if !cx.selects(inputs, chart) => Ok(None),
            _ if leader.is_some() => {
                Ok(leader
                    .and_then(|(_, target)| target.as_ref())
                    .map(|target| {
                        (
                            Origin {
                                name: origin.name.clone(),
                                ..target.origin.clone()
                            },
                            Some(target.upstream.locked.pin.clone()),
                        )
                    }))
            }
            Aim::Pending => is_pending
                .then(|| {
                    cx.within_track(snapshot, chart)
                        .map(|tracked| (tracked.unwrap_or_else(|| origin.clone()), None))
                })
                .transpose(),
            Aim::To(version) => named(origin, locked, version).map(Some),
            Aim::Newest => newest(cx, snapshot, chart, locked, is_pending, log),
        };
        let fetch = |(asked, pin): Request| {
            // The cache may hold the very files that a republished release replaces.
            let reach = if cx.settings.offline {
                Reach::Offline
            } else {
                Reach::Fresh
            };
            let upstream = cx.release(
                chart,
                Wanted {
                    origin: &asked,
                    locked: pin.as_ref(),
                    path: chart.layout.path.as_ref(),
                    reach,
                    local: snapshot,
                },
            )?;
            let exact = origin.version.is_some()
                && (origin.is_exact()
                    || origin.source.kind == Kind::Git && origin.version == locked.version);
            let version = upstream.locked.pin.version.as_deref();
            if !exact
                && !matches!(origin.source.kind, Kind::Archive | Kind::File)
                && !origin.allows(version)
            {
                let message = format!(
                    "{} is outside the manifest's range `{}`",
                    version.unwrap_or_default(),
                    origin.version.as_deref().unwrap_or_default()
                );
                return Err(Error::invalid(
                    message,
                    "change `version`, then run `chartpatch upgrade --pending`",
                ));
            }
            Ok(Target {
                upstream,
                origin: asked,
                exact,
            })
        };
        let target = request()
            .and_then(|request| request.map(fetch).transpose())
            .map_err(|error| error.at_line(MANIFEST, chart.line))?;
        let is_news = |target: &Target| {
            is_pending
                || target.upstream.locked.pin != *locked
                || target.upstream.locked.files != old.locked.files
                || old.trouble.is_some() && matches!(aim, Aim::To(_))
        };
        targets.push(target.filter(is_news));
    }
    Ok(targets)
}

fn named(origin: &Origin, locked: &Pin, version: &str) -> Result<Request> {
    let unpinned = Origin {
        digest: None,
        ..origin.clone()
    };
    Ok(match (origin.source.kind, origin.git_ref.as_deref()) {
        (_, Some(_)) if version == "latest" => (unpinned, None),
        (_, Some(branch)) if digest::is_commit(version) && !digest::is_commit(branch) => (
            unpinned,
            Some(Pin {
                commit: Some(version.to_lowercase()),
                ..Pin::default()
            }),
        ),
        (_, Some(_)) => (
            Origin {
                git_ref: Some(version.into()),
                ..unpinned
            },
            None,
        ),
        // A URL with no version can only be taken as it is now.
        (Kind::Archive | Kind::File, _) if origin.version.is_none() => {
            if version != "latest" && version != locked.label() {
                return Err(Error::invalid(
                    format!("the URL names no version, so it cannot be moved to `{version}`"),
                    "take what it serves now with `chartpatch upgrade --to latest`, or put `{version}` into it",
                ));
            }
            (unpinned, None)
        }
        (Kind::Archive | Kind::File, _)
            if !origin.source.address.contains("{version}")
                && origin.version.as_deref() != Some(version) =>
        {
            return Err(Error::invalid(
                "the URL has no `{version}` to fill",
                "put `{version}` into it; or change URL and `version` together, then run `chartpatch upgrade --pending`",
            ));
        }
        // The `v` of a tag may be in the URL already.
        (Kind::Archive | Kind::File, _) if origin.source.address.contains("v{version}") => (
            origin.at_version(version.strip_prefix('v').unwrap_or(version)),
            None,
        ),
        // The prefix of a git tag may be left out.
        (Kind::Git, _) if crate::base::version::Version::parse(version).is_some() => {
            let prefix = origin
                .version
                .as_deref()
                .and_then(crate::base::version::split_prefix)
                .map_or("", |(prefix, _)| prefix);
            (origin.at_version(&format!("{prefix}{version}")), None)
        }
        _ => (origin.at_version(version), None),
    })
}

fn newest(
    cx: &Context,
    snapshot: &Snapshot<'_>,
    chart: &Chart,
    locked: &Pin,
    is_pending: bool,
    log: &mut Log,
) -> Result<Option<Request>> {
    let origin = &chart.origin;
    let as_asked = is_pending.then(|| (origin.clone(), None));
    if origin.git_ref.is_some() && !origin.is_exact() {
        return Ok(Some((origin.clone(), None)));
    }
    let current = if is_pending {
        origin.version.as_deref().filter(|_| origin.is_exact())
    } else {
        locked.version.as_deref()
    };
    let Some(available) = cx.sources.versions(origin, snapshot)? else {
        let next = match origin.version {
            Some(_) => "choose one with `chartpatch upgrade --to VERSION`",
            None => "take what it serves now with `chartpatch upgrade --to latest`",
        };
        log.notes.extend((!is_pending).then(|| {
            format!(
                "the source of `{}` cannot name its versions; {next}",
                origin.name
            )
        }));
        return Ok(as_asked);
    };
    let newer = newest::newest(chart, current, &available)
        .allowed
        .filter(|newest| Some(newest.as_str()) != current);
    Ok(newer
        .map(|version| (origin.at_version(&version), None))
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
                |(index, (chart, target))| Some((index, &chart.origin, target.as_ref()?)),
            )
        };
    let version = |origin: &Origin, target: &Target| {
        let version = target.upstream.locked.pin.version.clone();
        // A digest with no version beside it would hide what was moved to.
        let shows = target.exact
            || origin.digest.is_some() && origin.version.is_none() && origin.source.is_oci();
        version.filter(|version| {
            shows
                && (origin.version.is_none()
                    || !origin.allows(Some(version))
                    || origin.source.kind == Kind::Git && target.origin.version != origin.version)
        })
    };
    type NewValue<'a> = &'a dyn Fn(&Origin, &Target) -> Option<String>;
    let fields: [(&str, NewValue); 3] = [
        ("version", &version),
        ("ref", &|_, target| target.origin.git_ref.clone()),
        ("digest", &|origin, target| {
            origin
                .digest
                .and(target.upstream.locked.pin.digest)
                .filter(|new| origin.digest != Some(*new))
                .map(|digest| digest.to_string())
        }),
    ];
    fields.into_iter().try_for_each(|(key, value)| {
        editor.set(
            key,
            &moving()
                .filter_map(|(index, origin, target)| Some((index, value(origin, target)?)))
                .collect::<Vec<_>>(),
        )
    })
}
