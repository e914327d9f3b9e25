//! `patch export`: one patch, rebased on pristine upstream, with the paths that upstream has.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{mail, package_of_patch};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::open;
use crate::engine::policy::Policy;
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::merge::{self, Sides};
use crate::model::patch::{self, Style};
use crate::model::series::rebase::{self, Collision};

#[derive(Debug, Serialize)]
pub(crate) struct Exported {
    /// A mail that `git am` takes.
    #[serde(serialize_with = "crate::base::text::serialize_lossy")]
    pub(crate) patch: Vec<u8>,
}

/// Exports the patch called `name`. `prefix` is the chart's folder in upstream's repository; the
/// default is the chart's `path`.
pub(crate) fn export(
    cx: &Context,
    name: &str,
    prefix: Option<&str>,
) -> Result<Vec<Outcome<Exported>>> {
    let package = package_of_patch(cx, name)?;
    let outcome = cx.run_package(&package, |diagnostics| {
        let (_guard, comparison) = open::open(cx, &package, &At::Disk, Policy::Revise)?;
        diagnostics.verified = Some(comparison.verified());
        comparison.require_patches_applied()?;
        export_from(&comparison, name, prefix, diagnostics)
    });
    Ok(vec![outcome])
}

fn export_from(
    comparison: &Comparison<'_>,
    name: &str,
    prefix: Option<&str>,
    diagnostics: &mut Diagnostics,
) -> Result<Exported> {
    let package = comparison.package();
    let file = comparison.inputs.patch_called(package, name)?;
    // A patch for several charts does the same to each.
    let index = comparison.inputs.places_of(file)[0];
    let exported = &comparison.inputs.series[index];
    let on_base = apply_alone(comparison, index)?;
    let patched = onto_pristine(comparison, &on_base).map_err(|error| error.at(exported.file()))?;
    let changed = changed_files(comparison, &patched);
    require_one_upstream(&changed).map_err(|error| error.at(exported.file()))?;
    let prefix = prefix.map(resolve_prefix).transpose()?;
    note_gathered_files(comparison, &changed, diagnostics);

    let mut diff = Vec::new();
    for file in &changed {
        let folder = prefix.as_deref().unwrap_or(file.upstream_folder());
        let style = Style::git(folder, None);
        let old = comparison.build.history.pristine.get(&file.path);
        let new = patched.get(&file.path);
        diff.extend(patch::diff_file(&file.upstream_path(), old, new, &style)?);
    }
    let git_user = || package.repo()?.author();
    Ok(Exported {
        patch: mail::compose(exported, git_user, &diff),
    })
}

/// The base with only patch number `index` applied.
fn apply_alone(comparison: &Comparison<'_>, index: usize) -> Result<Tree> {
    let series = &comparison.inputs.series;
    rebase::alone(&comparison.build, index).map_err(|Collision { patch, path }| {
        let message = format!(
            "this patch depends on {}, in `{path}`, so it does not fit unmodified upstream",
            series[patch].file(),
        );
        let hint = "send that patch upstream first, or merge the two";
        Error::new(Code::Conflict, message, hint).at(series[index].file())
    })
}

/// Upstream as it was published, with the change that leads from the base to `patched`.
fn onto_pristine(comparison: &Comparison<'_>, patched: &Tree) -> Result<Tree> {
    let build = &comparison.build;
    let pristine = &build.history.pristine;
    for path in tree::differing(&build.base, patched) {
        if let Some(source) = comparison.inputs.overlay.sources.get(&path) {
            let message = format!("this patch changes the overlay's {source}, and not upstream");
            let hint = "split it with `patch drop --keep`, and export the other part";
            return Err(Error::new(Code::Conflict, message, hint));
        }
        if pristine.get(&path).is_some_and(|file| !file.is_known()) {
            return Err(comparison.out_of_reach(&path));
        }
    }
    let merged = merge::trees(&build.base, patched, pristine, Sides::OWN);
    match merged.conflicts.first() {
        None => Ok(merged.tree),
        Some(conflict) => Err(transform_in_the_way(comparison, patched, &conflict.path)),
    }
}

/// Names the last transform without which the change to `path` does not fit.
fn transform_in_the_way(comparison: &Comparison<'_>, patched: &Tree, path: &TreePath) -> Error {
    let build = &comparison.build;
    let base = tree::single(path, build.base.get(path));
    let patched = tree::single(path, patched.get(path));
    let mut culprit = "a transform".to_owned();
    if let Some(chart) = comparison.inputs.manifest.owner(path)
        && let Some(done) = build.history.transformed.get(&chart.layout.dest)
    {
        for (transform, effect) in chart.layout.transforms.iter().zip(&done.effects) {
            let Some(file) = effect.changed.get(path) else {
                continue;
            };
            let before = tree::single(path, Some(file));
            if !merge::trees(&base, &patched, &before, Sides::OWN)
                .conflicts
                .is_empty()
            {
                let verb = transform.action.verb();
                culprit = format!("the `{verb}` on line {} of {MANIFEST}", transform.line);
            }
        }
    }
    let message = format!(
        "this patch changes lines of `{path}` that {culprit} wrote, so it does not fit \
         unmodified upstream"
    );
    let hint = "make that part of the change in the transform, or write upstream's patch by hand";
    Error::new(Code::Conflict, message, hint)
}

/// A vendored file that the exported patch changes.
struct ChangedFile<'a> {
    path: TreePath,
    chart: &'a Chart,
}

impl ChangedFile<'_> {
    /// The chart's folder in upstream's repository, as far as the manifest tells.
    fn upstream_folder(&self) -> &str {
        self.chart.layout.path.as_ref().map_or("", TreePath::as_str)
    }

    /// The file's path from that folder.
    fn upstream_path(&self) -> TreePath {
        if let Some(in_dest) = self.path.below(&self.chart.layout.dest) {
            return in_dest;
        }
        // The dest is a single file, which has its upstream name at the end of its address.
        let address = self.chart.request.filled_address();
        let without_query = address.split('?').next().unwrap_or_default();
        TreePath::parse(path::name(without_query)).unwrap_or_else(|_| self.path.clone())
    }
}

/// The files within `--chart` in which `patched` differs from pristine upstream.
fn changed_files<'a>(comparison: &'a Comparison<'_>, patched: &Tree) -> Vec<ChangedFile<'a>> {
    let mut changed = Vec::new();
    for path in tree::differing(&comparison.build.history.pristine, patched) {
        if comparison.in_focus(&path)
            && let Some(chart) = comparison.inputs.manifest.owner(&path)
        {
            changed.push(ChangedFile { path, chart });
        }
    }
    changed
}

fn note_gathered_files(
    comparison: &Comparison<'_>,
    changed: &[ChangedFile<'_>],
    diagnostics: &mut Diagnostics,
) {
    let mut gathered = BTreeSet::new();
    for upstream in &comparison.upstreams {
        let dest = &upstream.locked.layout.dest;
        gathered.extend(upstream.gathered.iter().map(|file| dest.join(file)));
    }
    gathered.retain(|path| changed.iter().any(|file| file.path == *path));
    if !gathered.is_empty() {
        diagnostics.note(format!(
            "upstream has these files elsewhere, behind a symlink or in a dependency, so correct \
             their paths before you send the patch: {}",
            wording::list_some(gathered, 5)
        ));
    }
}

fn require_one_upstream(changed: &[ChangedFile<'_>]) -> Result<()> {
    let Some(first) = changed.first() else {
        return Err(Error::invalid(
            "this patch changes nothing in unmodified upstream",
            "it only undoes an earlier patch, or is for another chart",
        ));
    };
    for file in changed {
        if !file.chart.request.moves_with(&first.chart.request) {
            return Err(Error::invalid(
                "this patch changes the charts of several upstreams",
                "choose one with `--chart NAME`",
            ));
        }
    }
    Ok(())
}

fn resolve_prefix(prefix: &str) -> Result<String> {
    path::resolve("", prefix).ok_or_else(|| {
        Error::invalid(
            "`--prefix` leaves the repository",
            "give the chart's folder in upstream's repository",
        )
    })
}
