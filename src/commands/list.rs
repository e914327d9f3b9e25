//! `list`: a package's charts and patches.

use serde::Serialize;

use crate::base::error::Result;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchMode;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics};
use crate::model::manifest::Chart;
use crate::model::patch::{About, Applied};
use crate::model::series::SeriesPatch;
use crate::model::series::build::Build;
use crate::model::source::SourceKind;

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub(crate) charts: Vec<ListedChart>,
    pub(crate) patches: Vec<ListedPatch>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ListedChart {
    pub(crate) name: String,
    /// The locked version.
    pub(crate) version: Option<String>,
    /// The manifest's `version` or `ref`.
    pub(crate) requested: Option<String>,
    /// Whether the lock fits the manifest.
    pub(crate) locked: bool,
    pub(crate) kind: SourceKind,
    pub(crate) source: String,
    pub(crate) dest: String,
    pub(crate) url: Option<String>,
    pub(crate) digest: Option<String>,
    pub(crate) commit: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ListedPatch {
    pub(crate) order: usize,
    pub(crate) path: String,
    pub(crate) subject: Option<String>,
    /// `None`, like `fuzz`, where the patch could not be applied.
    pub(crate) files: Option<Vec<String>>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// The most that any hunk needs.
    pub(crate) fuzz: Option<usize>,
    /// `forwarded`, `not-forwarded`, `not-needed` or `unknown`.
    pub(crate) upstream: &'static str,
    pub(crate) forwarded: Option<String>,
    pub(crate) bug: Option<String>,
}

pub(crate) fn list(
    cx: &Context,
    package: &Package,
    diagnostics: &mut Diagnostics,
) -> Result<Listed> {
    let _guard = PackageGuard::for_reading(package)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let inputs = Inputs::load(&snapshot, Conflicted::Refuse)?;
    // A Makefile may ask for the version on every run, so the network comes last.
    let apply = |fetch_mode: FetchMode| {
        Comparison::new(cx, &snapshot, inputs.clone(), Policy::lenient(fetch_mode))
            .map(|comparison| comparison.build)
    };
    let build = (!inputs.series.is_empty()).then(|| {
        apply(FetchMode::Offline)
            .ok()
            .filter(|build| build.patched_unseen().is_empty())
            .map_or_else(|| apply(cx.fetch_mode()), Ok)
    });
    let build: Option<Build> = build.and_then(|build| {
        build
            .map_err(|error| diagnostics.note(format!("the patches were not tried: {error}")))
            .ok()
    });

    let charts: Vec<&Chart> = inputs
        .manifest
        .charts
        .iter()
        .filter(|chart| {
            cx.chart
                .as_ref()
                .is_none_or(|name| chart.request.name == *name)
        })
        .collect();
    let concerns = |stage: &Applied| {
        stage.paths().iter().any(|path| {
            charts
                .iter()
                .any(|chart| path.is_within(&chart.layout.dest))
        })
    };
    let patches = inputs.series.iter().enumerate().map(|(index, member)| {
        (
            index,
            member,
            build.as_ref().map(|build| &build.applied[index]),
        )
    });
    Ok(Listed {
        patches: patches
            .filter(|(_, _, stage)| stage.is_none_or(concerns))
            .map(|(index, member, stage)| describe_patch(package, index, member, stage))
            .collect(),
        charts: charts
            .iter()
            .map(|chart| describe_chart(package, &inputs, chart))
            .collect(),
    })
}

fn describe_chart(package: &Package, inputs: &Inputs, chart: &Chart) -> ListedChart {
    let (request, fitting) = (
        &chart.request,
        inputs
            .lock
            .as_ref()
            .and_then(|lock| lock.pin_for(&inputs.manifest, chart)),
    );
    let pin = fitting
        .or(inputs
            .lock
            .as_ref()
            .and_then(|lock| lock.predecessor(chart)))
        .map(|locked| &locked.pin);
    ListedChart {
        name: request.name.clone(),
        version: pin.and_then(|pin| pin.version.clone()),
        requested: request.version.clone().or(request.git_ref.clone()),
        locked: fitting.is_some(),
        kind: request.source.kind(),
        source: request.source.shown(),
        dest: package.shown(&chart.layout.dest),
        url: pin.map(|pin| pin.url.clone()),
        digest: pin
            .and_then(|pin| pin.digest)
            .map(|digest| digest.to_string()),
        commit: pin.and_then(|pin| pin.commit.clone()),
    }
}

fn describe_patch(
    package: &Package,
    index: usize,
    member: &SeriesPatch,
    stage: Option<&Applied>,
) -> ListedPatch {
    let (
        About {
            subject,
            forwarded,
            bug,
            ..
        },
        (added, removed),
    ) = (member.patch.about(), member.patch.line_counts());
    // By DEP-3, any other value of `Forwarded` means yes, and so does a `Bug` where there is none.
    let upstream = match forwarded
        .as_deref()
        .and_then(|value| value.split([' ', ',']).next())
        .map(str::to_lowercase)
        .as_deref()
    {
        Some("no") => "not-forwarded",
        Some("not-needed") => "not-needed",
        None if bug.is_none() => "unknown",
        _ => "forwarded",
    };
    ListedPatch {
        order: index + 1,
        path: package.shown(&member.entry.file),
        files: stage.map(|stage| {
            stage
                .paths()
                .into_iter()
                .map(|path| package.shown(path))
                .collect()
        }),
        fuzz: stage
            .filter(|stage| !stage.steps.iter().any(|step| step.blind))
            .map(|stage| {
                stage
                    .placements()
                    .map(|placement| placement.fuzz)
                    .max()
                    .unwrap_or(0)
            }),
        subject,
        added,
        removed,
        upstream,
        forwarded,
        bug,
    }
}
