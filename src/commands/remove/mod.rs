//! `remove`: takes a chart out of its package, with its files and its patches.

mod set_aside;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::parent::{BuiltCharts, ParentChange, ParentUpdate};
use crate::engine::policy::Policy;
use crate::engine::revision::Revision;
use crate::engine::written::{ChartVersion, Written};
use crate::engine::{findings, followers, open, plan, select, upstream};
use crate::model::layout;
use crate::model::lock::Lock;
use crate::model::manifest::{Chart, Manifest};
use crate::model::series::{SeriesPatch, carry};

const LISTED: usize = 20;

pub(crate) struct RemoveChart {
    pub(crate) name: String,
    pub(crate) on_hand_edit: OnHandEdit,
    pub(crate) mode: WriteMode,
}

#[derive(Debug, Serialize)]
pub(crate) struct RemovedChart {
    /// One for each entry of that name.
    pub(crate) charts: Vec<ChartVersion>,
    #[serde(flatten)]
    pub(crate) written: Written,
}

pub(crate) fn remove(cx: &Context, options: &RemoveChart) -> Result<Vec<Outcome<RemovedChart>>> {
    if cx
        .focus
        .chart_name()
        .is_some_and(|name| name != options.name)
    {
        let message = "`--chart` names another chart than the one to remove";
        return Err(Error::invalid(message, "leave out `--chart`"));
    }
    let package = package_with(cx, &options.name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        remove_from(cx, &package, options, diagnostics)
    });
    Ok(vec![outcome])
}

/// The package that has the chart `name`: the one in the current folder, or else the only one.
fn package_with(cx: &Context, name: &str) -> Result<Package> {
    let mut packages = select::packages(cx, &[], &At::Disk)?;
    let mut all_names = Vec::new();
    packages.retain(|package| {
        // A manifest that cannot be read may have the chart, and its error is worth showing.
        let Some(manifest) = select::manifest_of(package, &At::Disk) else {
            return true;
        };
        let names = manifest.charts.into_iter().map(|chart| chart.request.name);
        let names = Vec::from_iter(names);
        all_names.extend(names.clone());
        names.iter().any(|other| other == name)
    });
    if let Some(here) = packages.iter().find(|package| package.on_disk() == cx.cwd) {
        return Ok(here.clone());
    }
    match &packages[..] {
        [package] => Ok(package.clone()),
        [] => Err(Error::invalid(
            format!("no manifest here has a chart `{name}`"),
            format!("the charts are {}", wording::list_some(all_names, LISTED)),
        )),
        several => {
            let folders = several.iter().map(|package| package.shown(""));
            Err(Error::invalid(
                format!("`{name}` may be in {}", wording::list_some(folders, LISTED)),
                "run it in the package's folder, or name that with `-C DIR`",
            ))
        }
    }
}

fn remove_from(
    cx: &Context,
    package: &Package,
    options: &RemoveChart,
    diagnostics: &mut Diagnostics,
) -> Result<RemovedChart> {
    let name = &options.name;
    let (guard, snapshot) = open::snapshot(package, &options.mode)?;
    let (inputs, whole) = load_and_compare(cx, &snapshot, name)?;
    let (comparison, mut revision) = match whole {
        Ok(comparison) => {
            let revision = Removal::new(&comparison, name)?.revision()?;
            (comparison, revision)
        }
        Err(error) => {
            let comparison = compare_rest(cx, &snapshot, &inputs, options, error)?;
            let revision = without_locked_files(&comparison, name);
            (comparison, revision)
        }
    };
    diagnostics.verified = Some(comparison.verified());
    unlist_chart(&mut revision, &comparison, &inputs.manifest, name)?;
    let drift = Drift::of(&comparison, cx.fetch_mode());
    if options.on_hand_edit == OnHandEdit::Refuse {
        let mut present = revision.write.clone();
        present.retain(|path| comparison.actual.contains_key(path));
        diagnostics.refuse(findings::overwritten_edits(&comparison, &drift, &present))?;
    }
    let mut plan = revision.plan(&comparison, &drift)?;
    plan::keep_copies_of_rewritten(&mut plan, &comparison.inputs, &revision.series);
    let undeclaring = ParentUpdate {
        snapshot: &snapshot,
        built: BuiltCharts {
            manifest: &inputs.manifest,
            releases: inputs.locked_charts(),
            tree: &with_locked_files(&comparison),
            limits: snapshot.limits(),
        },
        before: &comparison.actual,
        change: ParentChange::Removed(name),
    };
    undeclaring.plan(&mut plan, diagnostics)?;
    let written = guard.commit(&plan)?;
    followers::note_orphans(cx, package, name, diagnostics);
    let mut charts = Vec::new();
    for chart in &inputs.manifest.charts {
        if chart.request.name == *name {
            charts.push(removed_version(&comparison, chart));
            note_files_left(&comparison, chart, diagnostics);
        }
    }
    Ok(RemovedChart { charts, written })
}

/// The vendored files, and for those that are not there, the best that is known of them.
fn with_locked_files(comparison: &Comparison<'_>) -> Tree {
    let lock = comparison.inputs.lock.as_ref();
    let mut tree = tree::from_hashes(&lock.map(Lock::placed_upstream).unwrap_or_default());
    tree.extend(comparison.expected().clone());
    tree.extend(comparison.actual.clone());
    tree
}

/// The inputs with no series, and the package compared with the chart `name` if it can be. That the
/// chart's `from` leads nowhere by now does not keep it from being removed.
fn load_and_compare<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    name: &str,
) -> Result<(Inputs, Result<Comparison<'a>>)> {
    let (inputs, whole) = match Inputs::load_unparsed(snapshot, ConflictedLock::Reconcile) {
        Ok(inputs) => (inputs, open::compare(cx, snapshot, Policy::ReviseLocked)),
        Err(error) => {
            let inputs = Inputs::load_without_from(snapshot, name).map_err(|_| error)?;
            let mut parsed = inputs.clone();
            let whole = parsed.parse_series(snapshot.limits());
            let whole = whole
                .and_then(|()| open::compare_inputs(cx, snapshot, parsed, Policy::ReviseLocked));
            (inputs, whole)
        }
    };
    let whole = whole.and_then(|whole| whole.require_patches_applied().map(|()| whole));
    Ok((inputs, whole))
}

/// The package without the chart, since with it there is `error`. Nothing then shows whether the
/// chart's files have hand edits, so it takes `--force` if any were ever written.
fn compare_rest<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    options: &RemoveChart,
    error: Error,
) -> Result<Comparison<'a>> {
    let name = &options.name;
    let rest = set_aside::compare_without(cx, snapshot, inputs, name);
    let mut locked = inputs.locked_charts().iter();
    let is_locked = locked.any(|locked| locked.name == *name);
    if !is_locked || options.on_hand_edit == OnHandEdit::Force {
        return rest;
    }
    if rest.is_err() {
        return Err(error);
    }
    let mut command = Run::Remove.arg(name).arg("--force");
    if options.mode == WriteMode::DryRun {
        command = command.arg("--dry-run");
    }
    Err(error.with_hint(hint!("to remove the chart anyway, run {}", command)))
}

/// Clears the dests that the lock has for the chart `name`, which `comparison` leaves out.
fn without_locked_files(comparison: &Comparison<'_>, name: &str) -> Revision {
    let inputs = &comparison.inputs;
    let dests = inputs.all_dests();
    let is_removed_dest = |dest: &TreePath| {
        let mut locked = inputs.locked_charts().iter();
        let was_its_own = locked.any(|locked| locked.name == name && locked.layout.dest == *dest);
        was_its_own && inputs.manifest.dest_paths().all(|other| other != dest)
    };
    let mut write = tree::differing(&comparison.actual, comparison.expected());
    write.retain(|path| layout::owner(&dests, path).is_some_and(is_removed_dest));
    Revision {
        write,
        ..Revision::unchanged(comparison)
    }
}

/// Takes the chart `name` and its patches out of `manifest`, which is the stored one, and out of
/// the lock.
fn unlist_chart(
    revision: &mut Revision,
    comparison: &Comparison<'_>,
    manifest: &Manifest,
    name: &str,
) -> Result<()> {
    let mut editor = revision.editor_without_dropped(comparison)?;
    for (index, chart) in manifest.charts.iter().enumerate().rev() {
        if chart.request.name == name {
            editor.remove("charts", index)?;
        }
    }
    revision.manifest = Some(editor.finish()?);
    revision.pins.retain(|locked| locked.name != name);
    Ok(())
}

fn removed_version(comparison: &Comparison<'_>, chart: &Chart) -> ChartVersion {
    let package = comparison.package();
    let fetched = comparison.upstreams.iter().map(|upstream| &upstream.locked);
    let mut known = fetched.chain(comparison.inputs.locked_charts());
    match known.find(|locked| locked.layout.dest == chart.layout.dest) {
        Some(locked) => ChartVersion::new(package, locked, None),
        None => ChartVersion {
            name: chart.request.name.clone(),
            dest: package.shown(&chart.layout.dest),
            version: "unlocked".to_owned(),
            previous: None,
        },
    }
}

/// Files in a dest that was neither built nor locked may be anybody's, so they stay.
fn note_files_left(comparison: &Comparison<'_>, chart: &Chart, diagnostics: &mut Diagnostics) {
    let dest = &chart.layout.dest;
    let was_compared = comparison.inputs.all_dests().contains(dest);
    if !was_compared && matches!(comparison.snapshot.kind(dest.as_str()), Ok(Some(_))) {
        diagnostics.note(format!(
            "{dest} was left in place, as chartpatch may not have written it; delete it if you \
             do not need it"
        ));
    }
}

/// Takes a chart out of a package that could be built with it.
struct Removal<'a> {
    comparison: &'a Comparison<'a>,
    name: &'a str,
    /// The base without the chart. An outer chart gets back the part that it had replaced.
    base: Tree,
}

impl<'a> Removal<'a> {
    fn new(comparison: &'a Comparison<'a>, name: &'a str) -> Result<Removal<'a>> {
        let mut upstreams = comparison.upstreams.clone();
        upstreams.retain(|upstream| upstream.locked.name != name);
        let manifest = &comparison.inputs.manifest;
        let mut overlay = comparison.inputs.overlay.files.clone();
        overlay.retain(|path, _| {
            manifest
                .owner(path)
                .is_some_and(|chart| chart.request.name != name)
        });
        let rest = upstream::build(manifest, &mut upstreams, &overlay, &[], comparison.limits())?;
        Ok(Removal {
            comparison,
            name,
            base: rest.base,
        })
    }

    fn owns(&self, path: &TreePath) -> bool {
        let owner = self.comparison.inputs.manifest.owner(path);
        owner.is_some_and(|chart| chart.request.name == self.name)
    }

    /// `tree`, with the new base in the place of the chart.
    fn without_chart(&self, tree: &Tree) -> Tree {
        let mut tree = tree.clone();
        tree.retain(|path, _| !self.owns(path));
        for (path, file) in self.base.iter().filter(|(path, _)| self.owns(path)) {
            tree.insert(path.clone(), file.clone());
        }
        tree
    }

    fn revision(&self) -> Result<Revision> {
        let comparison = self.comparison;
        // An outer chart may have the very same files, and then the patches are its own.
        let mut entries = comparison.inputs.entries.iter();
        let is_named = entries.any(|entry| entry.chart.as_deref() == Some(self.name));
        if self.base == comparison.build.base && !is_named {
            return Ok(Revision::unchanged(comparison));
        }
        let tree = self.without_chart(comparison.expected());
        let mut write = tree::differing(&comparison.actual, &tree);
        write.retain(|path| self.owns(path));
        Ok(Revision {
            series: self.remaining_series()?,
            base: self.base.clone(),
            tree,
            write,
            ..Revision::unchanged(comparison)
        })
    }

    /// The patches that change other charts, without what they do to this one.
    fn remaining_series(&self) -> Result<Vec<SeriesPatch>> {
        let Comparison { inputs, build, .. } = self.comparison;
        let mut dests = inputs.manifest.dests();
        dests.retain(|dest| dest.chart != self.name);
        let mut series = Vec::new();
        for (index, patch) in inputs.series.iter().enumerate() {
            let applied = &build.applied[index];
            let paths = applied.paths();
            if paths.iter().all(|path| self.owns(path)) {
                continue;
            }
            let mut remade = None;
            if paths.iter().any(|path| self.owns(path)) {
                let before = self.without_chart(build.before(index));
                let after = self.without_chart(build.after(index));
                let limits = self.comparison.limits();
                remade = carry::remake(patch, &applied.sections, &dests, &before, &after, limits)?;
            }
            series.push(remade.unwrap_or_else(|| patch.clone()));
        }
        Ok(series)
    }
}
