//! Imports one package, and fills in its report.

use super::adoption::{self, OnDrift};
use super::capture::{self, FrozenStep};
use super::draft::Draft;
use super::fit::{self, Fitted, Goal};
use super::proposal::{Addition, Item, Proposal};
use super::recipe::RecipeLine;
use super::recipe::make::rewrite::NotRewritten;
use super::rewrite::MakefileRewrite;
use super::working_tree::{WorkingTree, has_entry, rooted};
use super::{Frozen, ImportOptions, ImportResult, Imported, Makefiles, Untranslated};
use crate::base::error::Result;
use crate::base::hint::{Run, hint};
use crate::base::{address, path, wording};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::{WriteGuard, WriteMode};
use crate::engine::policy::Policy;
use crate::engine::written::ChartVersion;
use crate::engine::{open, select};
use crate::model::manifest::{MANIFEST, Manifest, PATCHES};

const CAPTURED_NAME: &str = "captured";

/// Imports the draft's package. A failure becomes a finding, as the report still has a row for it.
pub(super) fn save(
    cx: &Context,
    draft: &Draft,
    options: &ImportOptions,
    diagnostics: &mut Diagnostics,
) -> Imported {
    let package = &draft.package;
    let mut imported = Imported {
        recipe: package.workspace.shown(&draft.recipe),
        found: draft.unclaimed.clone(),
        ..Imported::default()
    };
    imported.written.dry_run = options.mode == WriteMode::DryRun;
    let mut import = PackageImport {
        cx,
        draft,
        options,
        diagnostics,
        imported,
    };
    let outcome = if has_entry(package, MANIFEST) {
        import.skip()
    } else {
        import.run()
    };
    if let Err(error) = outcome {
        import.diagnostics.report(error);
    }
    import.imported
}

/// The import of one package. What it has found out is reported even if it then fails.
struct PackageImport<'a> {
    cx: &'a Context,
    draft: &'a Draft,
    options: &'a ImportOptions,
    diagnostics: &'a mut Diagnostics,
    imported: Imported,
}

impl PackageImport<'_> {
    fn run(&mut self) -> Result<()> {
        let draft = self.draft;
        let package = &draft.package;
        self.diagnostics
            .notes
            .extend(draft.notes.iter().cloned().map(Into::into));
        self.imported.untranslated = untranslated(package, &draft.untranslated);
        if let Some(error) = &draft.failure {
            return Err(error.clone());
        }
        if draft.charts.is_empty() {
            return draft.no_charts.clone().map_or(Ok(()), Err);
        }
        let guard = WriteGuard::even_mid_upgrade(package, self.options.mode)?;
        let snapshot = Snapshot::new(package, At::Disk)?;
        let goal = match self.options.on_drift {
            OnDrift::Report => Goal::WholePackage,
            OnDrift::Capture => Goal::CapturedPackage,
        };
        let fitted = fit::fit(self.cx, &snapshot, draft, Proposal::new(draft, None), goal)?;
        self.diagnostics
            .notes
            .extend(fitted.notes.iter().cloned().map(Into::into));
        self.imported.untranslated = untranslated(package, &fitted.proposal.untranslated);
        self.diagnostics.verified = Some(fitted.trial.comparison.verified());

        let mut adoption = adoption::plan(&fitted, draft, self.options.on_drift, CAPTURED_NAME)?;
        let result = match self.options.on_drift {
            _ if fitted.unexplained.is_empty() => ImportResult::Clean,
            OnDrift::Report => ImportResult::Drifted,
            OnDrift::Capture => ImportResult::Captured,
        };
        if self.options.makefiles == Makefiles::Rewrite && result == ImportResult::Drifted {
            self.note_not_rewritten(&NotRewritten::Drifted);
        } else if self.options.makefiles == Makefiles::Rewrite {
            let patch = adoption.patch.as_deref().unwrap_or(MANIFEST);
            self.rewrite(&fitted, patch, &snapshot, &mut adoption.plan);
        }
        self.imported.written = guard.commit(&adoption.plan)?;
        self.diagnostics.findings = adoption.findings;
        self.describe(&fitted, result);
        if self.imported.rewritten.is_none() {
            self.imported.target = self.suggested_target();
        }
        Ok(())
    }

    /// Says what is left to do by hand in a package that has a manifest already.
    fn skip(&mut self) -> Result<()> {
        self.imported.result = ImportResult::Skipped;
        let manifest = select::manifest_of(&self.draft.package, &At::Disk);
        let mut missing = Vec::from_iter(self.draft.charts.iter().map(|chart| &chart.layout.dest));
        missing.retain(|dest| !manifest.as_ref().is_some_and(|it| it.is_in_a_dest(dest)));
        for dest in &missing {
            let recipe = &self.imported.recipe;
            self.diagnostics.note(format!(
                "{recipe} puts files at `{dest}`; add that to the manifest by hand"
            ));
        }
        if self.options.on_drift == OnDrift::Capture {
            let record = Run::PatchNew.arg(CAPTURED_NAME);
            self.diagnostics
                .note(hint!("to record what differs in it, run {}", record));
        }
        if self.options.makefiles == Makefiles::Leave || !missing.is_empty() {
            return Ok(());
        }
        if let Some(error) = &self.draft.failure {
            return Err(error.clone());
        }
        match manifest {
            Some(manifest) if !self.draft.targets.is_empty() => self.rewrite_later(&manifest),
            _ => Ok(()),
        }
    }

    /// For a package that was imported earlier. The recipe is translated again, only to see which
    /// of its commands `manifest` covers.
    fn rewrite_later(&mut self, manifest: &Manifest) -> Result<()> {
        let draft = self.draft;
        let guard = WriteGuard::even_mid_upgrade(&draft.package, self.options.mode)?;
        let snapshot = Snapshot::new(&draft.package, At::Disk)?;
        let comparison = open::compare(self.cx, &snapshot, Policy::Diff)?;
        if !comparison.differences_where_built().is_empty() {
            self.note_not_rewritten(&NotRewritten::Unrecorded);
            return Ok(());
        }
        let start = Proposal::new(draft, None);
        let mut fitted = fit::fit(self.cx, &snapshot, draft, start, Goal::RecipeAlone)?;
        let proposal = &mut fitted.proposal;
        let lacking = proposal.additions.extract_if(.., |it| !it.is_in(manifest));
        for Addition { item, place, .. } in lacking {
            match (item, place) {
                (_, None) => {}
                (Item::Stamp(_), Some(place)) => proposal.untranslated.push(place),
                (Item::Transform(_) | Item::OwnFiles(_), Some(place)) => {
                    self.note_not_rewritten(&NotRewritten::NotInManifest(place.line));
                    return Ok(());
                }
            }
        }
        let mut plan = Plan::default();
        self.rewrite(&fitted, &format!("{PATCHES}/"), &snapshot, &mut plan);
        self.imported.untranslated = untranslated(&draft.package, &fitted.proposal.untranslated);
        self.imported.written = guard.commit(&plan)?;
        Ok(())
    }

    fn rewrite(
        &mut self,
        fitted: &Fitted<'_, '_>,
        patch: &str,
        snapshot: &Snapshot,
        plan: &mut Plan,
    ) {
        let draft = self.draft;
        let Some(target) = draft.targets.first() else {
            return;
        };
        let cx = self.cx;
        let rewrite = MakefileRewrite {
            working_tree: WorkingTree { cx, snapshot },
            draft,
            fitted,
            patch,
        };
        match rewrite.plan(&target.file, plan) {
            Ok(notes) => {
                self.diagnostics
                    .notes
                    .extend(notes.into_iter().map(Into::into));
                self.imported.rewritten = Some(draft.package.workspace.shown(&target.file));
            }
            Err(why) => self.note_not_rewritten(&why),
        }
    }

    fn note_not_rewritten(&mut self, why: &NotRewritten) {
        if let Some(target) = self.draft.targets.first() {
            let name = path::name(&target.file);
            let note = format!("{name} was not rewritten: {why}");
            self.diagnostics.note(note);
        }
    }

    fn suggested_target(&self) -> Option<String> {
        let target = self.draft.targets.first()?.recipe.target.as_ref()?;
        Some(format!("{}:\n\tchartpatch update\n", target.name))
    }

    /// Fills in the report of a package that was imported.
    fn describe(&mut self, fitted: &Fitted<'_, '_>, result: ImportResult) {
        let package = &self.draft.package;
        let imported = &mut self.imported;
        imported.result = result;
        imported.drifted = fitted
            .unexplained
            .iter()
            .map(|path| package.shown(path))
            .collect();
        imported.ignored = fitted
            .proposal
            .ignore
            .iter()
            .map(|path| package.shown(path))
            .collect();
        for upstream in &fitted.trial.comparison.upstreams {
            imported
                .charts
                .push(ChartVersion::new(package, &upstream.locked, None));
        }
        if result == ImportResult::Captured {
            for FrozenStep { place, files } in capture::frozen_steps(fitted) {
                let files = files.iter().map(|path| package.shown(path)).collect();
                imported.frozen.push(Frozen {
                    step: shown(package, &place),
                    files,
                });
            }
        }
        self.note_translations(fitted);
    }

    /// Says where the manifest may do more, or other, than its reader expects.
    fn note_translations(&mut self, fitted: &Fitted<'_, '_>) {
        for FrozenStep { place, files } in capture::reformatting_steps(fitted) {
            self.diagnostics.note(format!(
                "line {} also reformats {}, which a transform does not do",
                place.line,
                wording::list_some(files, 3)
            ));
        }
        for addition in &fitted.proposal.additions {
            if let Some((place, version)) = fitted.proposal.spelled_version(addition) {
                self.diagnostics.note(format!(
                    "the {version} on line {} is assumed to be the chart's, and will follow \
                     upgrades",
                    place.line
                ));
            }
        }
        let mut copies = Vec::from_iter(fitted.trial.new_files.keys());
        copies.retain(|path| !fitted.proposal.generated.contains_key(*path));
        if !copies.is_empty() {
            self.diagnostics.note(format!(
                "the files that the recipe copied in are now an overlay; \
                 from now on, edit them there: {}",
                wording::list_some(copies, 3)
            ));
        }
    }
}

/// `places` as the report gives them: in order, and each once.
fn untranslated(package: &Package, places: &[RecipeLine]) -> Vec<Untranslated> {
    let mut lines = Vec::from_iter(places.iter().map(|place| shown(package, place)));
    lines.sort_by(|a, b| a.path.cmp(&b.path).then(a.line.cmp(&b.line)));
    let mut distinct = Vec::new();
    for line in lines {
        if !distinct.contains(&line) {
            distinct.push(line);
        }
    }
    distinct
}

fn shown(package: &Package, place: &RecipeLine) -> Untranslated {
    Untranslated {
        path: package
            .workspace
            .shown(rooted(&place.file).unwrap_or_default()),
        line: place.line,
        text: address::redact_all(&place.text),
    }
}
