//! Adopts one copy of a chart for `add --capture`, as if a recipe had only downloaded it.

use super::adoption::{self, OnDrift};
use super::draft::Draft;
use super::fit::{self, Goal};
use super::pin::{self, Latitude, moving};
use super::proposal::Proposal;
use super::recipe::{Fetch, Recipe, simulate};
use super::working_tree::{WorkingTree, has_entry, virtual_path};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::TreePath;
use crate::base::wording;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::Plan;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::written::ChartVersion;
use crate::model::layout::Shape;
use crate::model::manifest::{Chart, MANIFEST, Tracking};
use crate::model::source::ChartRequest;

/// How many files a note names.
const LISTED_FILES: usize = 5;

/// A copy that is there already.
pub(crate) struct ExistingCopy<'a> {
    /// Its entry, at any release.
    pub(crate) chart: &'a Chart,
    /// The folder, archive or file that holds it.
    pub(crate) place: &'a TreePath,
    /// The version, range or ref that the user gave.
    pub(crate) revision: Option<&'a str>,
}

/// Plans the entry for `copy`, at the release that is closest to it, and a record of what differs.
pub(crate) fn adopt(
    cx: &Context,
    snapshot: &Snapshot,
    copy: &ExistingCopy<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<(Plan, ChartVersion)> {
    let package = &snapshot.package;
    let dest = &copy.chart.layout.dest;
    let chart = Chart {
        request: closest_release(cx, snapshot, copy, diagnostics)?,
        ..copy.chart.clone()
    };
    let mut draft = Draft::new(package.clone(), "");
    draft.warnings.extend(moving::warning(&chart.request));
    let is_ignored = is_all_ignored(snapshot, copy.place)?;
    draft.add_chart(
        chart,
        if is_ignored {
            Tracking::Untracked
        } else {
            Tracking::Tracked
        },
    );

    let mut existing = None;
    if has_entry(package, MANIFEST) {
        existing = Some(Inputs::load(snapshot, ConflictedLock::Reconcile)?);
    }
    let start = Proposal::new(&draft, existing.as_ref());
    let fitted = fit::fit(cx, snapshot, &draft, start, Goal::CapturedChart)?;
    let patch_name = format!("captured-{}", dest.name().replace('.', "-"));
    let adoption = adoption::plan(&fitted, &draft, OnDrift::Capture, &patch_name)?;
    if let Some(patch) = &adoption.patch {
        let files = wording::list_some(&fitted.trial.drift, LISTED_FILES);
        diagnostics.note(format!("{patch} records what differs in {files}"));
    }
    // The other charts in `charts/` may be adopted next.
    let (unmanaged, findings): (Vec<_>, Vec<_>) = adoption
        .findings
        .into_iter()
        .partition(|it| it.code == Code::Unmanaged);
    if !unmanaged.is_empty() {
        let paths = wording::list_some(unmanaged.iter().filter_map(|it| it.path()), LISTED_FILES);
        diagnostics.note(format!(
            "`check` fails until these are adopted too, or ignored: {paths}"
        ));
    }
    diagnostics.findings.extend(findings);
    let comparison = &fitted.trial.comparison;
    diagnostics.verified = Some(comparison.verified());
    let added = &comparison.upstreams[comparison.upstreams.len() - 1];
    Ok((
        adoption.plan,
        ChartVersion::new(package, &added.locked, None),
    ))
}

fn is_all_ignored(snapshot: &Snapshot, place: &TreePath) -> Result<bool> {
    let files = snapshot.list(place.as_str(), &|_| false)?;
    Ok(snapshot.ignored(&files)? == files)
}

fn closest_release(
    cx: &Context,
    snapshot: &Snapshot,
    copy: &ExistingCopy<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<ChartRequest> {
    let Chart {
        request, layout, ..
    } = copy.chart;
    let name = if request.source.serves_packaged_charts() {
        request.chart_name()
    } else {
        ""
    };
    let fetch = Fetch {
        digest: request.digest,
        declared_as: Some(layout.dest.name().to_owned()),
        ..Fetch::chart(name, request.source.clone(), copy.revision)
    };
    let folder = layout.path.as_ref().map_or("", TreePath::as_str);
    let place = virtual_path(&snapshot.package.rooted(copy.place.as_str()));
    let recipe = Recipe::of_download(fetch, folder, place, layout.shape);
    let working_tree = WorkingTree { cx, snapshot };
    let mounts = simulate::predict(&recipe, &working_tree);
    let pinned = pin::closest(working_tree, &recipe, &mounts, 0, Latitude::AsGiven)?;
    if pinned.is_unrelated && copy.revision.is_none() && layout.shape != Shape::File {
        let source = request.source.shown();
        return Err(Error::invalid(
            format!(
                "`{}` has little in common with any `{}` of {source}",
                copy.place, request.name
            ),
            "check the source and `--dest`; if both are right, name the release with `--version`",
        ));
    }
    diagnostics.notes.extend(
        pinned
            .doubt
            .as_ref()
            .map(|doubt| pinned.describe(doubt).into()),
    );
    Ok(ChartRequest {
        name: request.name.clone(),
        ..pinned.request
    })
}
