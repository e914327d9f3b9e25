//! Turns a draft into a manifest and a lock, and checks the package against them.

use std::collections::BTreeSet;

use super::recipe::{Place, Step};
use super::{Draft, Imported, Options, Untranslated, Verdict, has, rooted};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::{self, TreePath};
use crate::base::tree;
use crate::commands::patch::{self, Revision};
use crate::commands::update::ChartVersion;
use crate::commands::{check, diff};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Hold;
use crate::effects::workspace::Package;
use crate::engine::comparison::Survey;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Log, helmignore, write};
use crate::model::manifest::edit::{Editor, Item};
use crate::model::manifest::{Chart, MANIFEST};
use crate::model::series::{self, Slot};

const CAPTURED: &str = "Keep what differed from upstream when this package was imported\n\nThese are hand edits, or the work of recipe steps that a manifest cannot express.";

pub(super) fn save(
    cx: &Context,
    package: &Package,
    draft: &Draft,
    options: Options,
    log: &mut Log,
) -> Imported {
    let mut imported = Imported {
        recipe: package.workspace.shown(&draft.recipe),
        ..Imported::default()
    };
    imported.written.dry_run = options.dry_run;
    if has(package, MANIFEST) {
        log.notes.extend(draft.charts.iter().map(|chart| {
            format!(
                "{} puts files at `{}`; add that to the manifest by hand",
                imported.recipe, chart.layout.dest
            )
        }));
        log.notes.extend(
            options.capture.then(|| {
                "to record what differs in it, run `chartpatch patch new captured`".into()
            }),
        );
        return Imported {
            result: Verdict::Skipped,
            ..imported
        };
    }
    log.notes.extend(draft.notes.iter().cloned());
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
                log,
            )
        },
        Err,
    ) {
        (log.findings, imported.result) = (vec![error.into()], Verdict::NotImported);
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
    patches: Vec<Slot>,
    ignore: Vec<String>,
    untranslated: Vec<Place>,
}

impl Proposal {
    /// The manifest's text, and the package as it would be with that manifest and no lock.
    fn survey<'a>(
        &self,
        cx: &'a Context,
        snapshot: &'a Snapshot<'a>,
    ) -> Result<(Vec<u8>, Survey<'a>)> {
        let text = |listed: bool| {
            let mut editor = Editor::new(b"", snapshot.limits())?;
            self.charts
                .iter()
                .try_for_each(|chart| editor.push("charts", &Item::chart(chart)))?;
            if listed {
                editor.start_list("patches");
                self.patches.iter().try_for_each(|slot| {
                    editor.push(
                        "patches",
                        &Item::patch(slot.file.as_str(), slot.chart.as_deref(), slot.strip),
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
            records: Vec::new(),
            ..Inputs::with_manifest(snapshot, manifest, Conflicted::Reconcile)?
        };
        Ok((
            bytes,
            Survey::new(
                cx,
                snapshot,
                inputs,
                Policy {
                    choose: true,
                    narrow: false,
                    ..Policy::verifying(cx.reach())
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
            .map(|chart| chart.origin.name.clone());
        let add = |base: &Proposal, chart: Option<String>, strip: Option<usize>| Proposal {
            patches: base
                .patches
                .iter()
                .cloned()
                .chain([Slot {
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
    log: &mut Log,
) -> Result<()> {
    let hold = if options.dry_run {
        Hold::for_reading(package)?
    } else {
        Hold::for_writing(package)?
    };
    let snapshot = Snapshot::new(package, At::Disk)?;
    // There is no manifest yet for a line number to point into.
    let survey = |proposal: &Proposal| {
        proposal.survey(cx, &snapshot).map_err(|error| {
            if error.finding().path() == Some(MANIFEST) {
                error.without_line()
            } else {
                error
            }
        })
    };
    survey(proposal)?;
    for (place, step) in &draft.patches {
        let mut first_error = None;
        let mut ways = proposal.with_patch(package, place, step).into_iter();
        match ways.find(|way| {
            survey(way)
                .map_err(|error| _ = first_error.get_or_insert(error))
                .is_ok()
        }) {
            Some(way) => *proposal = way,
            None => {
                proposal.untranslated.push(place.clone());
                log.notes.push(format!(
                    "a patch was left out of the series: {}",
                    first_error.map_or("it lies outside the package".into(), |error: Error| error
                        .to_string())
                ));
            }
        }
    }
    let plain = survey(proposal)?;
    proposal.ignore = foreign_items(&plain.1)?;
    let (manifest, survey) = if proposal.ignore.is_empty() {
        plain
    } else {
        survey(proposal)?
    };
    log.verified = Some(survey.verified());

    let (causes, drift) = (survey.causes(cx.reach()), survey.drift());
    let unchanged = Revision {
        series: survey.inputs.series.clone(),
        manifest: None,
        tree: survey.expected().clone(),
        write: BTreeSet::new(),
    };
    let captures = options.capture && !drift.is_empty();
    let mut revision = if captures {
        patch::append(
            &survey,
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
        .get_or_insert((manifest, survey.inputs.manifest.clone()));
    let mut plan = survey.plan_revision(&revision, &causes)?;
    helmignore::plan(&mut plan, &snapshot)?;
    imported.written = write::commit(package, &hold, &plan, options.dry_run)?;

    log.findings = survey.verdict()?;
    log.findings.retain(|finding| {
        let is_deleted = finding
            .path()
            .is_some_and(|path| drift.contains(path) && !survey.current.contains_key(path));
        finding.code != Code::Unlocked
            && !(captures && (is_deleted || diff::DRIFT.contains(&finding.code)))
    });
    imported.result = if captures {
        Verdict::Captured
    } else if drift.is_empty() {
        Verdict::Clean
    } else {
        Verdict::Drifted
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
    imported.charts = survey.charts.iter().map(version).collect();
    Ok(())
}

/// The package's own things that lie among the vendored ones: other subcharts, and the neighbours of
/// files that a recipe moved into a folder.
fn foreign_items(survey: &Survey<'_>) -> Result<Vec<String>> {
    let unmanaged = check::unmanaged(survey.snapshot, &survey.inputs, &survey.inputs.all_dests())?;
    let mut items: BTreeSet<String> = unmanaged
        .into_iter()
        .filter_map(|finding| finding.path)
        .collect();
    let is_shared = |chart: &&Chart| {
        !survey
            .expected()
            .contains_key(format!("{}/Chart.yaml", chart.layout.dest).as_str())
            && (!chart.layout.only.is_empty() || chart.layout.dest.as_str() == "charts")
    };
    for dest in survey
        .inputs
        .manifest
        .charts
        .iter()
        .filter(is_shared)
        .map(|chart| &chart.layout.dest)
    {
        let children = survey.current.keys().filter_map(|path| {
            Some(format!(
                "{dest}/{}",
                path.below(dest)?.as_str().split('/').next()?
            ))
        });
        items.extend(children.filter(|child| {
            !survey.expected().contains_key(child.as_str())
                && tree::inside(survey.expected(), child).next().is_none()
        }));
    }
    Ok(items.into_iter().collect())
}
