//! Turns a draft into a manifest and a lock, and checks the package against them.

use std::collections::BTreeSet;

use super::draft::{Draft, PatchStep};
use super::proposal::{Proposal, Trial};
use super::recipe::RecipeLine;
use super::recipe::formats::RecipeFormat;
use super::working_tree::{has_entry, rooted};
use super::{ImportOptions, ImportResult, Imported, OnDrift, Untranslated};
use crate::base::address;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::commands::patch;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::drift::Drift;
use crate::engine::findings::{self, DRIFT_CODES};
use crate::engine::guard::{WriteGuard, WriteMode};
use crate::engine::helmignore;
use crate::engine::revision::Revision;
use crate::engine::written::ChartVersion;
use crate::model::manifest::MANIFEST;
use crate::model::manifest::edit::{EditedManifest, Editor};

const CAPTURED_NAME: &str = "captured";
const CAPTURED_MESSAGE: &str = "Keep what differed from upstream when this package was imported\n\n\
    These are hand edits, or the work of recipe steps that a manifest cannot express.";

/// What replaces a Makefile's recipe.
const UPDATE_TARGET: &str = "update:\n\tchartpatch update\n";

/// Imports the draft's package. A failure becomes a finding, as the report still has a row for it.
pub(super) fn save(
    cx: &Context,
    draft: &Draft,
    options: ImportOptions,
    diagnostics: &mut Diagnostics,
) -> Imported {
    let package = &draft.package;
    let mut imported = Imported {
        recipe: package.workspace.shown(&draft.recipe),
        ..Imported::default()
    };
    imported.written.dry_run = options.mode == WriteMode::DryRun;
    if has_entry(package, MANIFEST) {
        explain_skip(draft, &imported.recipe, options.on_drift, diagnostics);
        imported.result = ImportResult::Skipped;
        return imported;
    }
    for note in &draft.notes {
        diagnostics.note(note.clone());
    }
    let mut import = PackageImport {
        cx,
        draft,
        options,
        diagnostics,
        proposal: Proposal::new(draft),
        imported,
    };
    if let Err(error) = import.run() {
        import.diagnostics.report(error);
    }
    Imported {
        untranslated: untranslated(package, import.proposal.untranslated),
        ..import.imported
    }
}

/// Says what is left to do by hand in a package that has a manifest already.
fn explain_skip(draft: &Draft, recipe: &str, on_drift: OnDrift, diagnostics: &mut Diagnostics) {
    for chart in &draft.charts {
        let dest = &chart.layout.dest;
        diagnostics.note(format!(
            "{recipe} puts files at `{dest}`; add that to the manifest by hand"
        ));
    }
    if on_drift == OnDrift::Capture {
        let record = Run::PatchNew.arg(CAPTURED_NAME);
        diagnostics.note(hint!("to record what differs in it, run {}", record));
    }
}

/// The import of one package. What it has found out is reported even if it then fails.
struct PackageImport<'a> {
    cx: &'a Context,
    draft: &'a Draft,
    options: ImportOptions,
    diagnostics: &'a mut Diagnostics,
    proposal: Proposal,
    imported: Imported,
}

impl<'a> PackageImport<'a> {
    fn run(&mut self) -> Result<()> {
        if let Some(error) = &self.draft.failure {
            return Err(error.clone());
        }
        let guard = WriteGuard::even_mid_upgrade(&self.draft.package, self.options.mode)?;
        let snapshot = Snapshot::new(&self.draft.package, At::Disk)?;
        let trial = self.complete_proposal(&snapshot)?;
        let comparison = &trial.comparison;
        self.diagnostics.verified = Some(comparison.verified());

        let drift = comparison.differences_where_built();
        let result = match self.options.on_drift {
            _ if drift.is_empty() => ImportResult::Clean,
            OnDrift::Report => ImportResult::Drifted,
            OnDrift::Capture => ImportResult::Captured,
        };
        self.imported.written = guard.commit(&plan(&trial, &drift, result)?)?;
        self.diagnostics.findings = findings_once_saved(comparison, &drift, result)?;
        self.describe(comparison, &drift, result);
        Ok(())
    }

    /// Adds the patches that apply and the paths to ignore, and tries the outcome.
    fn complete_proposal(&mut self, snapshot: &Snapshot) -> Result<Trial<'a>> {
        // What is wrong with the charts alone must not be blamed on a patch.
        self.proposal.trial(self.cx, snapshot)?;
        for patch in &self.draft.patches {
            self.add_patch(snapshot, patch);
        }
        let trial = self.proposal.trial(self.cx, snapshot)?;
        self.proposal.ignore = trial.paths_to_ignore()?;
        if self.proposal.ignore.is_empty() {
            return Ok(trial);
        }
        self.proposal.trial(self.cx, snapshot)
    }

    /// Adds `patch` in the first way that works, or else says why it is left out.
    fn add_patch(&mut self, snapshot: &Snapshot, patch: &PatchStep) {
        let mut first_error = None;
        for way in self.proposal.ways_to_add(&self.draft.package, patch) {
            let Err(error) = way.trial(self.cx, snapshot) else {
                self.proposal = way;
                return;
            };
            first_error.get_or_insert(error);
        }
        let reason = match first_error {
            Some(error) => error.to_string(),
            None => "it lies outside the package".to_owned(),
        };
        self.proposal.untranslated.push(patch.place.clone());
        self.diagnostics
            .note(format!("a patch was left out of the series: {reason}"));
    }

    /// Fills in the report of a package that was imported.
    fn describe(
        &mut self,
        comparison: &Comparison<'_>,
        drift: &BTreeSet<TreePath>,
        result: ImportResult,
    ) {
        let package = &self.draft.package;
        let imported = &mut self.imported;
        imported.result = result;
        imported.drifted = drift.iter().map(|path| package.shown(path)).collect();
        imported.ignored = self
            .proposal
            .ignore
            .iter()
            .map(|path| package.shown(path))
            .collect();
        for upstream in &comparison.upstreams {
            imported
                .charts
                .push(ChartVersion::new(package, &upstream.locked, None));
        }
        if self.draft.format == RecipeFormat::Makefile && self.draft.has_own_recipe() {
            imported.target = Some(UPDATE_TARGET.to_owned());
        }
    }
}

/// Plans the manifest, the lock, `.helmignore` and any patch that captures the drift.
fn plan(trial: &Trial<'_>, drift: &BTreeSet<TreePath>, result: ImportResult) -> Result<Plan> {
    let comparison = &trial.comparison;
    let explained = Drift::of(comparison, comparison.cx.fetch_mode());
    let mut revision = if result == ImportResult::Captured {
        let editor = Editor::new(&trial.manifest_bytes, comparison.limits())?;
        let tree = comparison.with_edits(drift);
        patch::append(comparison, editor, CAPTURED_NAME, CAPTURED_MESSAGE, tree)?
    } else {
        Revision::unchanged(comparison)
    };
    // The manifest is new, so it is saved even if the revision does not edit it.
    revision.manifest.get_or_insert_with(|| EditedManifest {
        bytes: trial.manifest_bytes.clone(),
        manifest: comparison.inputs.manifest.clone(),
    });
    let mut plan = revision.plan(comparison, &explained)?;
    helmignore::plan(&mut plan, &comparison.snapshot, &comparison.inputs.manifest)?;
    Ok(plan)
}

/// What `check` says of `comparison`, without what the new lock and a captured patch put right.
fn findings_once_saved(
    comparison: &Comparison<'_>,
    drift: &BTreeSet<TreePath>,
    result: ImportResult,
) -> Result<Vec<Finding>> {
    let mut findings = findings::check(comparison)?;
    findings.retain(|finding| finding.code != Code::Unlocked);
    if result == ImportResult::Captured {
        findings.retain(|finding| {
            let is_about_deleted_file = finding
                .path()
                .is_some_and(|path| drift.contains(path) && !comparison.actual.contains_key(path));
            !is_about_deleted_file && !DRIFT_CODES.contains(&finding.code)
        });
    }
    Ok(findings)
}

/// `places` as the report gives them: in order, each once, and with no logins.
fn untranslated(package: &Package, mut places: Vec<RecipeLine>) -> Vec<Untranslated> {
    places.sort_by(|a, b| a.file.cmp(&b.file).then(a.line.cmp(&b.line)));
    places.dedup();
    places
        .into_iter()
        .map(|place| Untranslated {
            path: package
                .workspace
                .shown(rooted(&place.file).unwrap_or_default()),
            line: place.line,
            text: address::redact_all(&place.text),
        })
        .collect()
}
