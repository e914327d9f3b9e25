//! Turns a draft into a manifest and a lock, and checks the package against them.

use std::collections::BTreeSet;

use super::recipe::{Place, Step};
use super::{Draft, ImportResult, Imported, Options, Untranslated, has, rooted};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree;
use crate::commands::patch::{self, Revision};
use crate::commands::update::ChartVersion;
use crate::commands::{check, diff};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics, helmignore, write};
use crate::model::manifest::edit::{Editor, Item};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::series::{self, SeriesEntry};

const CAPTURED: &str = "Keep what differed from upstream when this package was imported\n\nThese are hand edits, or the work of recipe steps that a manifest cannot express.";

pub(super) fn save(
    cx: &Context,
    package: &Package,
    draft: &Draft,
    options: Options,
    diagnostics: &mut Diagnostics,
) -> Imported {
    let mut imported = Imported {
        recipe: package.workspace.shown(&draft.recipe),
        ..Imported::default()
    };
    imported.written.dry_run = options.dry_run;
    if has(package, MANIFEST) {
        diagnostics.notes.extend(
            draft
                .charts
                .iter()
                .map(|chart| {
                    format!(
                        "{} puts files at `{}`; add that to the manifest by hand",
                        imported.recipe, chart.layout.dest
                    )
                })
                .map(Hint::from),
        );
        diagnostics.notes.extend(
            options
                .capture
                .then(|| {
                    hint!(
                        "to record what differs in it, run {}",
                        Run::PatchNew.arg("captured")
                    )
                })
                .map(Hint::from),
        );
        return Imported {
            result: ImportResult::Skipped,
            ..imported
        };
    }
    diagnostics
        .notes
        .extend(draft.notes.iter().cloned().map(Hint::from));
    let mut proposal = Proposal {
        charts: draft.charts.clone(),
        patches: Vec::new(),
        ignore: Vec::new(),
        untranslated: draft.untranslated.clone(),
    };
    if let Err(error) = draft.failure.clone().map_or_else(
        || {
            write(
                cx,
                package,
                draft,
                &mut proposal,
                options,
                &mut imported,
                diagnostics,
            )
        },
        Err,
    ) {
        (diagnostics.findings, imported.result) = (vec![error.into()], ImportResult::NotImported);
    } else if path::parent(&draft.recipe) == package.dir && !draft.recipe.ends_with("ml") {
        imported.target = Some("update:\n\tchartpatch update\n".into());
    }
    proposal
        .untranslated
        .sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    proposal.untranslated.dedup();
    let line = |place: Place| Untranslated {
        path: package
            .workspace
            .shown(rooted(&place.file).unwrap_or_default()),
        line: place.line,
        text: crate::base::address::redact_all(&place.text),
    };
    Imported {
        untranslated: proposal.untranslated.into_iter().map(line).collect(),
        ..imported
    }
}

/// A manifest in the making.
#[derive(Clone)]
struct Proposal {
    charts: Vec<Chart>,
    patches: Vec<SeriesEntry>,
    ignore: Vec<String>,
    untranslated: Vec<Place>,
}

impl Proposal {
    /// The manifest's text, and the package as it would be with that manifest and no lock.
    fn comparison<'a>(
        &self,
        cx: &'a Context,
        snapshot: &'a Snapshot,
    ) -> Result<(Vec<u8>, Comparison<'a>)> {
        let text = |listed: bool| {
            let mut editor = Editor::new(b"", snapshot.limits())?;
            self.charts
                .iter()
                .try_for_each(|chart| editor.push("charts", &Item::chart(chart)))?;
            if listed {
                editor.start_list("patches");
                self.patches.iter().try_for_each(|entry| {
                    editor.push(
                        "patches",
                        &Item::patch(entry.file.as_str(), entry.chart.as_deref(), entry.strip),
                    )
                })?;
            }
            self.ignore
                .iter()
                .try_for_each(|path| editor.push("ignore", &Item::text(path)))?;
            editor.finish()
        };
        let (plain, files) = (text(false)?, snapshot.list(series::FOLDER, &|_| false)?);
        let (bytes, manifest) = if series::order(&plain.1, &files)? == self.patches {
            plain
        } else {
            text(true)?
        };
        let inputs = Inputs {
            lock: None,
            last_written: Vec::new(),
            ..Inputs::with_manifest(snapshot, manifest, Conflicted::Reconcile)?
        };
        Ok((
            bytes,
            Comparison::new(
                cx,
                snapshot,
                inputs,
                Policy {
                    choose: true,
                    narrow: false,
                    ..Policy::verifying(cx.fetch_mode())
                },
            )?,
        ))
    }

    /// The ways to add a patch, plainest first: by itself; read as the recipe says; and with one `remove`
    /// rule less, as a recipe may delete a file after patching it.
    fn with_patch(&self, package: &Package, place: &Place, step: &Step) -> Vec<Proposal> {
        let Step::Patch {
            file,
            strip,
            folder,
        } = step
        else {
            return Vec::new();
        };
        let local = |place: &str| {
            path::below(rooted(place)?, &package.dir).and_then(|path| TreePath::parse(path).ok())
        };
        let Some(file) = local(file) else {
            return Vec::new();
        };
        let chart = self
            .charts
            .iter()
            .find(|chart| Some(&chart.layout.dest) == local(folder).as_ref())
            .map(|chart| chart.request.name.clone());
        let add = |base: &Proposal, chart: Option<String>, strip: Option<usize>| Proposal {
            patches: base
                .patches
                .iter()
                .cloned()
                .chain([SeriesEntry {
                    file: file.clone(),
                    chart,
                    strip,
                    rule: None,
                }])
                .collect(),
            ..base.clone()
        };
        let mut ways = vec![
            add(self, chart.clone(), strip.filter(|_| chart.is_some())),
            add(self, chart, *strip),
        ];
        for (index, rule) in self.charts.iter().enumerate().flat_map(|(index, chart)| {
            (0..chart.layout.remove.len()).map(move |rule| (index, rule))
        }) {
            let mut less = ways[0].clone();
            let rule = less.charts[index].layout.remove.remove(rule);
            less.untranslated.push(Place {
                text: format!(
                    "the removal of {}/{}, which {file} changes first",
                    self.charts[index].layout.dest,
                    rule.as_str()
                ),
                ..place.clone()
            });
            ways.push(less);
        }
        ways
    }
}

fn write(
    cx: &Context,
    package: &Package,
    draft: &Draft,
    proposal: &mut Proposal,
    options: Options,
    imported: &mut Imported,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let guard = if options.dry_run {
        PackageGuard::for_reading(package)?
    } else {
        PackageGuard::for_writing(package)?
    };
    let snapshot = Snapshot::new(package, At::Disk)?;
    // There is no manifest yet for a line number to point into.
    let comparison = |proposal: &Proposal| {
        proposal.comparison(cx, &snapshot).map_err(|error| {
            if error.finding().path() == Some(MANIFEST) {
                error.without_line()
            } else {
                error
            }
        })
    };
    comparison(proposal)?;
    for (place, step) in &draft.patches {
        let mut first_error = None;
        let mut ways = proposal.with_patch(package, place, step).into_iter();
        match ways.find(|way| {
            comparison(way)
                .map_err(|error| _ = first_error.get_or_insert(error))
                .is_ok()
        }) {
            Some(way) => *proposal = way,
            None => {
                proposal.untranslated.push(place.clone());
                diagnostics.note(format!(
                    "a patch was left out of the series: {}",
                    first_error.map_or("it lies outside the package".into(), |error: Error| error
                        .to_string())
                ));
            }
        }
    }
    let plain = comparison(proposal)?;
    proposal.ignore = foreign_items(&plain.1)?;
    let (manifest, comparison) = if proposal.ignore.is_empty() {
        plain
    } else {
        comparison(proposal)?
    };
    diagnostics.verified = Some(comparison.verified());

    let (causes, drift) = (comparison.causes(cx.fetch_mode()), comparison.drift());
    let unchanged = Revision {
        series: comparison.inputs.series.clone(),
        manifest: None,
        tree: comparison.expected().clone(),
        write: BTreeSet::new(),
    };
    let captures = options.capture && !drift.is_empty();
    let mut revision = if captures {
        patch::append(
            &comparison,
            Editor::new(&manifest, snapshot.limits())?,
            "captured",
            Some(CAPTURED),
            &drift,
        )?
    } else {
        unchanged
    };
    revision
        .manifest
        .get_or_insert((manifest, comparison.inputs.manifest.clone()));
    let mut plan = comparison.plan_revision(&revision, &causes)?;
    helmignore::plan(&mut plan, &snapshot)?;
    imported.written = write::commit(package, &guard, &plan, options.dry_run)?;

    diagnostics.findings = comparison.verdict()?;
    diagnostics.findings.retain(|finding| {
        let is_deleted = finding
            .path()
            .is_some_and(|path| drift.contains(path) && !comparison.actual.contains_key(path));
        finding.code != Code::Unlocked
            && !(captures && (is_deleted || diff::DRIFT.contains(&finding.code)))
    });
    imported.result = if captures {
        ImportResult::Captured
    } else if drift.is_empty() {
        ImportResult::Clean
    } else {
        ImportResult::Drifted
    };
    imported.drifted = drift.iter().map(|path| package.shown(path)).collect();
    imported.ignored = proposal
        .ignore
        .iter()
        .map(|path| package.shown(path))
        .collect();
    let version = |chart: &crate::engine::upstream::Upstream| {
        let locked = &chart.locked;
        ChartVersion {
            name: locked.name.clone(),
            dest: package.shown(&locked.layout.dest),
            version: locked.pin.label(),
            previous: None,
        }
    };
    imported.charts = comparison.charts.iter().map(version).collect();
    Ok(())
}

/// The package's own things that lie among the vendored ones: other subcharts, and the neighbours of
/// files that a recipe moved into a folder.
fn foreign_items(comparison: &Comparison<'_>) -> Result<Vec<String>> {
    let unmanaged = check::unmanaged(
        comparison.snapshot,
        &comparison.inputs,
        &comparison.inputs.all_dests(),
    )?;
    let mut items: BTreeSet<String> = unmanaged
        .into_iter()
        .filter_map(|finding| finding.path)
        .collect();
    let is_shared = |chart: &&Chart| {
        !comparison
            .expected()
            .contains_key(format!("{}/Chart.yaml", chart.layout.dest).as_str())
            && (!chart.layout.only.is_empty() || chart.layout.dest.as_str() == "charts")
    };
    for dest in comparison
        .inputs
        .manifest
        .charts
        .iter()
        .filter(is_shared)
        .map(|chart| &chart.layout.dest)
    {
        let children = comparison.actual.keys().filter_map(|path| {
            Some(format!(
                "{dest}/{}",
                path.below(dest)?.as_str().split('/').next()?
            ))
        });
        items.extend(children.filter(|child| {
            !comparison.expected().contains_key(child.as_str())
                && tree::inside(comparison.expected(), child).next().is_none()
        }));
    }
    Ok(items.into_iter().collect())
}
