//! `add`: vendors a chart at an exact version, starting a manifest if there is none.

mod copy;
mod resolve;

use std::path::Path;

pub(crate) use self::resolve::AddOptions;
use crate::base::address;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::commands::import::one_copy::{self, ExistingCopy};
use crate::commands::import::{self, OnDrift};
use crate::commands::update::{self, Updated};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::parent::{self, ParentChange};
use crate::engine::policy::Policy;
use crate::engine::{helmignore, open, select, upstream};
use crate::model::layout::Subcharts;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::manifest::{Chart, ListItem, MANIFEST, Manifest};

/// The package is the current folder, even inside another package.
pub(crate) fn add(cx: &Context, options: &AddOptions) -> Result<Vec<Outcome<Updated>>> {
    let (workspace, dir) = cx.locate(Path::new("."))?;
    let package = Package { workspace, dir };
    if select::is_vendored(&package, &At::Disk) {
        return Err(Error::invalid(
            "the current folder is part of a vendored chart",
            "run it in the package's own folder",
        ));
    }
    Ok(vec![cx.run_package(&package, |diagnostics| {
        add_to(cx, &package, options, diagnostics)
    })])
}

fn add_to(
    cx: &Context,
    package: &Package,
    options: &AddOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Updated> {
    let (guard, snapshot) = open::snapshot(package, &WriteMode::Write)?;
    let limits = snapshot.limits();
    let manifest_path = TreePath::fixed(MANIFEST);
    let old_file = snapshot.file(&manifest_path, Limit::Patch)?;
    let old = old_file
        .as_ref()
        .map(|file| Manifest::parse(file.bytes(), limits))
        .transpose()?;
    let mut chart = resolve::chart(cx, &snapshot, options)?;
    let place = match options.on_existing {
        OnDrift::Capture => Some(copy::locate(
            &snapshot,
            &mut chart,
            options.dest.as_deref(),
        )?),
        OnDrift::Report => None,
    };
    if let Some(old) = &old {
        require_free_dest(old, &chart)?;
        // The chart around it has a say at each upgrade, and a `track` would soon contradict it.
        if options.version.is_none() && old.is_in_a_dest(&chart.layout.dest) {
            chart.track = None;
        }
    }
    note_token(&chart, diagnostics);
    note_login(options, diagnostics);
    require_in_focus(cx, &chart)?;
    if let Some(place) = &place {
        let in_address = chart
            .request
            .version
            .as_ref()
            .filter(|_| chart.request.source.has_version_in_address());
        let revision = options
            .version
            .as_ref()
            .or(options.git_ref.as_ref())
            .or(in_address);
        let copy = ExistingCopy {
            chart: &chart,
            place,
            revision: revision.map(String::as_str),
        };
        let (plan, added) = one_copy::adopt(cx, &snapshot, &copy, diagnostics)?;
        return Ok(Updated {
            charts: vec![added],
            written: guard.commit(&plan)?,
        });
    }
    let old_text = old_file.as_ref().map_or(&[][..], File::bytes);
    let mut compared = compare_with(cx, &snapshot, old_text, &chart);
    if let Err(error) = &compared
        && chart.layout.subcharts == Subcharts::Fetched
    {
        let note = format!(
            "its dependencies are left out: {}",
            error.finding().message()
        );
        chart.layout.subcharts = Subcharts::AsPublished;
        compared =
            compare_with(cx, &snapshot, old_text, &chart).inspect(|_| diagnostics.note(note));
    }
    let (bytes, comparison) = compared?;
    require_no_other_copy(&comparison, old.as_ref(), &chart)?;
    diagnostics
        .findings
        .extend(import::moving_source(&chart.request));
    let mut plan = update::plan_update(&comparison, OnHandEdit::Refuse, diagnostics)
        .map_err(|error| explain_occupied_dest(error, &chart, diagnostics))?;
    plan.put_text(&manifest_path, old_file.as_ref(), &bytes);
    parent::follow(
        &comparison,
        ParentChange::Added(&chart),
        &mut plan,
        diagnostics,
    )?;
    helmignore::plan(&mut plan, &snapshot, &comparison.inputs.manifest)?;

    if let Some(typed) = &options.version {
        let asked = chart.request.at_version(typed);
        let warning = upstream::substituted_build(&asked, chart.request.version.as_deref());
        diagnostics.findings.extend(warning);
    }
    Ok(Updated {
        charts: update::chart_versions(&comparison),
        written: guard.commit(&plan)?,
    })
}

fn note_token(chart: &Chart, diagnostics: &mut Diagnostics) {
    let source = &chart.request.source;
    if source.redacted() != *source {
        diagnostics.note(format!(
            "the URL in {MANIFEST} seems to contain a token; remove it before you commit, unless \
             it may be public"
        ));
    }
}

fn note_login(options: &AddOptions, diagnostics: &mut Diagnostics) {
    let typed = options.repo.as_ref().unwrap_or(&options.source);
    if address::without_login(typed) != *typed {
        diagnostics.note(format!(
            "the URL's login stays out of {MANIFEST}; later downloads need it from `helm repo \
             add`, .netrc or the CHARTPATCH_AUTH_* variables"
        ));
    }
}

/// The text of the `manifest` with `chart` added, and the package under that.
fn compare_with<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    manifest: &[u8],
    chart: &Chart,
) -> Result<(Vec<u8>, Comparison<'a>)> {
    let mut editor = Editor::new(manifest, snapshot.limits())?;
    editor.push("charts", &ListItem::chart(chart))?;
    let EditedManifest { bytes, manifest } = editor.finish()?;
    let inputs = Inputs::with_manifest(snapshot, manifest, ConflictedLock::Reconcile)?;
    Ok((
        bytes,
        open::compare_inputs(cx, snapshot, inputs, Policy::Update)?,
    ))
}

/// With `--chart` on another chart, the new one would get an entry and no files.
fn require_in_focus(cx: &Context, chart: &Chart) -> Result<()> {
    let Some(wanted) = cx
        .focus
        .chart_name()
        .filter(|wanted| *wanted != chart.request.name)
    else {
        return Ok(());
    };
    let name = &chart.request.name;
    Err(Error::invalid(
        format!("`--chart` names `{wanted}`, but the chart to add is `{name}`"),
        "leave out `--chart`; a chart from an archive or git gets another name with `--name`",
    ))
}

fn require_free_dest(manifest: &Manifest, chart: &Chart) -> Result<()> {
    let dest = &chart.layout.dest;
    let Some(other) = manifest
        .charts
        .iter()
        .find(|other| other.layout.dest == *dest)
    else {
        return Ok(());
    };
    let message = format!("`{}` is already vendored at `{dest}`", other.request.name);
    let hint = hint!(
        "move it to another version with {}, or give the new one another place with `--dest`",
        Run::Upgrade,
    );
    Err(Error::invalid(message, hint).at_line(MANIFEST, other.line))
}

/// A copy that lacks files has been edited too, and `update` would take them for not yet written.
fn require_no_other_copy(
    comparison: &Comparison<'_>,
    old: Option<&Manifest>,
    chart: &Chart,
) -> Result<()> {
    let dest = &chart.layout.dest;
    let mut locked = comparison.inputs.locked_charts().iter();
    let was_ours =
        old.is_some_and(|old| old.is_in_a_dest(dest)) || locked.any(|it| it.layout.dest == *dest);
    let manifest = &comparison.inputs.manifest;
    let is_its_own = |path: &TreePath| {
        manifest
            .owner(path)
            .is_some_and(|it| it.layout.dest == *dest)
    };
    if was_ours || !comparison.actual.keys().any(is_its_own) {
        return Ok(());
    }
    match comparison.differences().into_iter().find(is_its_own) {
        Some(file) => Err(occupied(dest).at(file)),
        None => Ok(()),
    }
}

fn occupied(dest: &TreePath) -> Error {
    let message = format!("something other than this release is already at `{dest}`");
    let hint = "add `--capture` to adopt that copy with its version and its edits, \
                or give another `--dest`";
    Error::new(Code::HandEdit, message, hint)
}

/// Files that were at the new chart's dest all along are not hand edits to it, so one error
/// replaces the refusals for them.
fn explain_occupied_dest(error: Error, chart: &Chart, diagnostics: &mut Diagnostics) -> Error {
    let dest = &chart.layout.dest;
    let Some(file) = error.finding().path() else {
        return error;
    };
    if error.code() != Code::HandEdit || !path::is_within(file, dest.as_str()) {
        return error;
    }
    diagnostics.findings.clear();
    occupied(dest).at(file)
}
