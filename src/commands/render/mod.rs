//! `render`: what the patches, or the changes since a commit, do to the rendered objects.

pub(crate) mod object_diff;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use self::object_diff::{ObjectChange, Rendered, Side};
use crate::base::error::{Error, Result};
use crate::base::file::Mode;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::{text, wording, yaml};
use crate::commands::check;
use crate::effects::helm::HelmSandbox;
pub(crate) use crate::effects::helm::Values;
use crate::effects::parallel;
use crate::effects::snapshot::{At, EntryKind, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::drift::Cause;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics};

#[derive(Debug, Serialize)]
pub(crate) struct Rendering {
    pub(crate) renders: Vec<ChartRendering>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ChartRendering {
    /// The chart's folder.
    pub(crate) chart: String,
    pub(crate) objects: Vec<ObjectChange>,
    /// The fields that the other side renders differently each time, and this side does not.
    pub(crate) steadied: Vec<String>,
}

pub(crate) fn render(
    cx: &Context,
    paths: &[PathBuf],
    base: Option<&str>,
    values: &Values,
    strict: bool,
) -> Result<Vec<Outcome<Rendering>>> {
    check_values(values)?;
    let base = base
        .map(|revision| {
            At::revision(
                &cx.locate(std::path::Path::new("."))?.0,
                revision,
                "`--base`",
            )
        })
        .transpose()?;
    Ok(cx.each(
        &cx.packages(paths, &At::Disk)?,
        strict,
        |package, diagnostics| {
            let _guard = check::hold_still(package, &At::Disk)?;
            let snapshot = Snapshot::new(package, At::Disk)?;
            let comparison = Comparison::new(
                cx,
                &snapshot,
                Inputs::load(&snapshot, Conflicted::Refuse)?,
                Policy::lenient(cx.fetch_mode()),
            )?;
            diagnostics.verified = Some(comparison.verified());
            comparison.render(base.as_ref(), values, diagnostics)
        },
    ))
}

pub(crate) fn check_values(values: &Values) -> Result<()> {
    let missing = values.files.iter().find(|file| !file.is_file());
    missing.map_or(Ok(()), |file| {
        Err(Error::invalid(
            format!("there is no values file `{}`", file.display()),
            "give a regular file, as helm reads it several times",
        ))
    })
}

/// The files at or below `folder`, with each symlink replaced by what it leads to in the repository.
fn gather(
    snapshot: &Snapshot,
    folder: &str,
    skip: &dyn Fn(&str) -> bool,
    depth: usize,
) -> Result<Tree> {
    let mut files = Tree::new();
    for (path, file) in snapshot.read(snapshot.list(folder, skip)?)? {
        if file.mode != Mode::Symlink {
            files.insert(path, file.into());
            continue;
        }
        let (target, kind) = snapshot
            .follow(path.as_str())
            .map_err(|error| error.at(&path))?;
        if kind.is_none() || depth > 8 {
            return Err(Error::invalid(
                "this symlink leads nowhere, or in a circle",
                "mend it, as Helm cannot load the chart otherwise",
            )
            .at(path));
        }
        let there = Package {
            dir: if kind == Some(EntryKind::Folder) {
                target.clone()
            } else {
                path::parent(&target).to_owned()
            },
            ..snapshot.package.clone()
        };
        let linked = gather(
            &Snapshot::new(&there, snapshot.at.clone())?,
            if kind == Some(EntryKind::Folder) {
                ""
            } else {
                path::name(&target)
            },
            &|file| path::name(file) == ".git",
            depth + 1,
        )?;
        files.extend(linked.into_iter().map(|(inner, file)| {
            (
                if kind == Some(EntryKind::Folder) {
                    path.join(&inner)
                } else {
                    path.clone()
                },
                file,
            )
        }));
    }
    Ok(files)
}

/// The charts among `files` that lie in no other, library charts aside.
fn chart_folders(files: &Tree, limits: &crate::base::limits::Limits) -> Vec<String> {
    let is_library = |folder: &str| {
        let root = text::decode(files[path::join(folder, "Chart.yaml").as_str()].bytes_or_empty())
            .and_then(|text| yaml::parse(&text, limits));
        root.is_ok_and(|root| root.field_text("type") == Some("library"))
    };
    tree::outermost_charts(&tree::known_files(files))
        .into_iter()
        .filter(|folder| !is_library(folder))
        .map(str::to_owned)
        .collect()
}

impl Comparison<'_> {
    /// The package's own files in `snapshot`, and with `vendored` those in the dests too.
    fn own_files(&self, snapshot: &Snapshot, vendored: bool) -> Result<Tree> {
        let (manifest, package) = (&self.inputs.manifest, &snapshot.package);
        let (is_chart, dests) = (
            snapshot.kind("Chart.yaml")?.is_some(),
            self.inputs.all_dests(),
        );
        let index = package
            .repo()
            .filter(|_| snapshot.at == At::Disk)
            .map(|repo| repo.index().map(|index| (repo, index)))
            .transpose()?;
        let skip = |file: &str| {
            let near_a_dest = dests.iter().any(|dest| {
                path::is_within(file, dest.as_str()) || path::is_within(dest.as_str(), file)
            });
            // Build output is no part of a chart, but packed dependencies are, and git often ignores them.
            let is_litter = |(repo, index): &(&crate::effects::git::Repo, _)| {
                let (rooted, index): (_, &std::sync::Arc<crate::effects::git::GitFiles>) =
                    (package.rooted(file), index);
                !file.contains('/')
                    && file != "charts"
                    && !index.contains_key(&rooted)
                    && tree::inside(index, &rooted).next().is_none()
                    && repo.seems_ignored(&format!("{rooted}/"))
            };
            path::name(file) == ".git"
                || !near_a_dest && (!is_chart || index.as_ref().is_some_and(is_litter))
        };
        let is_vendored = |file: &str| {
            !vendored
                && manifest.ignore.is_empty()
                && dests
                    .iter()
                    .any(|dest| path::is_within(file, dest.as_str()))
        };
        let mut files = gather(snapshot, "", &|file| skip(file) || is_vendored(file), 0)?;
        files.retain(|path, _| {
            vendored
                || manifest.ignores(path.as_str())
                || !dests.iter().any(|dest| path.is_within(dest))
        });
        Ok(files)
    }

    /// Compares the patched chart, hand edits included, with the commit `base`, or else with pristine upstream.
    pub(crate) fn render(
        &self,
        base: Option<&At>,
        values: &Values,
        diagnostics: &mut Diagnostics,
    ) -> Result<Rendering> {
        self.require_content(self.expected().keys())?;
        let (package, absent) = (&self.snapshot.package, self.absent_dests());
        let is_edit = |(path, cause): &(TreePath, Cause)| {
            *cause != Cause::OutOfDate
                && self.inputs.manifest.manages(path)
                && !absent.iter().any(|dest| path.is_within(dest))
        };
        let edits: BTreeSet<_> = self
            .causes(self.cx.fetch_mode())
            .into_iter()
            .filter(is_edit)
            .map(|(path, _)| path)
            .collect();
        diagnostics.notes.extend(
            (!edits.is_empty())
                .then(|| {
                    format!(
                        "this includes hand edits to {}",
                        wording::list_some(&edits, 3)
                    )
                })
                .map(Hint::from),
        );
        let safe = |vendored: Tree| {
            crate::model::series::safety::check(&self.inputs.manifest, &vendored).map(|()| vendored)
        };
        let (patched, own) = (
            safe(self.with_edits(&edits))?,
            self.own_files(self.snapshot, false)?,
        );
        let with_own = |vendored: Tree| own.clone().into_iter().chain(vendored).collect::<Tree>();
        let after = with_own(patched);
        let before = match base {
            Some(at) => self.own_files(&Snapshot::new(package, at.clone())?, true)?,
            None => with_own(safe(self.build.base.clone())?),
        };
        let benches = [
            HelmSandbox::new(&tree::known_files(&before))?,
            HelmSandbox::new(&tree::known_files(&after))?,
        ];
        let mut renders = Vec::new();
        let in_focus =
            |folder: &String| TreePath::parse(folder).map_or(true, |folder| self.in_focus(&folder));
        for folder in chart_folders(&after, self.snapshot.limits())
            .into_iter()
            .filter(in_focus)
        {
            let is_new = !before.contains_key(path::join(&folder, "Chart.yaml").as_str());
            renders.extend(self.render_chart(&benches, &folder, is_new, values, diagnostics)?);
        }
        diagnostics.notes.extend(
            (renders.is_empty() && diagnostics.findings.is_empty())
                .then(|| "there is no chart here that Helm can render".to_owned())
                .map(Hint::from),
        );
        Ok(Rendering { renders })
    }

    fn render_chart(
        &self,
        benches: &[HelmSandbox; 2],
        folder: &str,
        is_new: bool,
        values: &Values,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<ChartRendering>> {
        let (settings, chart_file) = (&self.cx.settings, path::join(folder, "Chart.yaml"));
        let run = |side: &usize| match *side == 0 && is_new {
            true => Ok(Ok(Rendered::default())),
            false => benches[*side]
                .template(folder, values, settings)
                .map(|output| {
                    output.and_then(|text| {
                        Rendered::parse(&text, &settings.limits).map_err(|error| error.to_string())
                    })
                }),
        };
        // Both second runs come after both first ones, so a clock that ticks between the sides shows as instability.
        let (first, second) = (
            parallel::map(&[0, 1], 2, run),
            parallel::map(&[0, 1], 2, run),
        );
        let mut sides = first.into_iter().zip(second).map(|(first, second)| {
            Ok::<_, Error>(
                first?
                    .and_then(|first| Ok((first, second.map_err(|error| error.to_string())??)))
                    .map(|(first, second)| Side::new(&first, &second)),
            )
        });
        let (before, after) = (
            sides.next().expect("there are two sides")?,
            sides.next().expect("there are two sides")?,
        );
        let (before, after) = match (before, after) {
            (Ok(before), Err(said)) if !is_new => {
                let finding = Finding::new(
                    Code::PatchFailed,
                    "this chart rendered before the change, and no longer does",
                )
                .at(chart_file)
                .with_cause(before.hide_secrets(&said));
                diagnostics.findings.push(finding.with_hint(hint!(
                    "mend the vendored file, then run {}",
                    Run::PatchRefresh
                )));
                return Ok(None);
            }
            (_, Err(said)) => {
                let finding = Finding::new(
                    Code::Invalid,
                    "this chart does not render with these values, with or without the change",
                )
                .at(chart_file)
                .with_cause(said);
                diagnostics.findings.push(finding.with_hint(
                    "pass what it needs with `-f`, `--set`, `--kube-version` or `--api-versions`",
                ));
                return Ok(None);
            }
            (Err(said), Ok(after)) => {
                diagnostics.note(format!(
                    "{} did not render before the change, so every object is new: {}",
                    self.snapshot.package.shown(folder),
                    after.hide_secrets(&said)
                ));
                (Side::default(), after)
            }
            (Ok(before), Ok(after)) => (before, after),
        };
        for (object, field) in &after.unstable {
            let effect = if object_diff::restarts_pods(object, field) {
                "; it is in a pod template, so every deploy restarts the pods"
            } else {
                ""
            };
            let warning = Finding::new(
                Code::RenderUnstable,
                format!("{object} {field} differs between identical runs{effect}"),
            )
            .at(&chart_file);
            diagnostics.findings.push(
                warning.with_hint("give it a fixed value, or patch the template that generates it"),
            );
        }
        let steadied = before
            .unstable
            .difference(&after.unstable)
            .map(|(object, field)| format!("{object} {field}"))
            .collect();
        Ok(Some(ChartRendering {
            chart: self.snapshot.package.shown(folder),
            objects: object_diff::compare(&before, &after),
            steadied,
        }))
    }
}
