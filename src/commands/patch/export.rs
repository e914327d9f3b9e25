//! `patch export`: one patch, rebased on pristine upstream, with the paths that upstream has.

use serde::Serialize;

use super::{mail, package_of_patch};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::open;
use crate::engine::policy::Policy;
use crate::model::manifest::Chart;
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
        export_from(&comparison, name, prefix)
    });
    Ok(vec![outcome])
}

fn export_from(comparison: &Comparison<'_>, name: &str, prefix: Option<&str>) -> Result<Exported> {
    let package = comparison.package();
    let file = comparison.inputs.patch_called(package, name)?;
    // A patch for several charts does the same to each.
    let index = comparison.inputs.places_of(file)[0];
    let exported = &comparison.inputs.series[index];
    let patched = apply_alone(comparison, index)?;
    let changed = changed_files(comparison, &patched);
    require_one_upstream(&changed).map_err(|error| error.at(exported.file()))?;
    let prefix = prefix.map(resolve_prefix).transpose()?;

    let mut diff = Vec::new();
    for file in &changed {
        let folder = prefix.as_deref().unwrap_or(file.upstream_folder());
        let style = Style::git(folder, None);
        let old = comparison.build.base.get(&file.path);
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
            "this patch depends on {}, in `{path}`, so it does not fit pristine upstream",
            series[patch].file(),
        );
        let hint = "send that patch upstream first, or merge the two";
        Error::new(Code::Conflict, message, hint).at(series[index].file())
    })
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

/// The files within `--chart` in which `patched` differs from the base.
fn changed_files<'a>(comparison: &'a Comparison<'_>, patched: &Tree) -> Vec<ChangedFile<'a>> {
    let mut changed = Vec::new();
    for path in tree::differing(&comparison.build.base, patched) {
        if comparison.in_focus(&path)
            && let Some(chart) = comparison.inputs.manifest.owner(&path)
        {
            changed.push(ChangedFile { path, chart });
        }
    }
    changed
}

fn require_one_upstream(changed: &[ChangedFile<'_>]) -> Result<()> {
    let Some(first) = changed.first() else {
        return Err(Error::invalid(
            "this patch changes nothing in pristine upstream",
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
