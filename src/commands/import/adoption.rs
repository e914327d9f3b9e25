//! From a fitted proposal to all that has to be written, and what `check` will then say.

use super::capture;
use super::draft::Draft;
use super::fit::Fitted;
use super::recipe::RecipeLine;
use super::working_tree::virtual_path;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::effects::transaction::Plan;
use crate::engine::drift::Drift;
use crate::engine::findings::{self, DRIFT_CODES};
use crate::engine::helmignore;
use crate::engine::revision::Revision;
use crate::model::manifest::edit::EditedManifest;

/// What to do where the vendored files are not what the new manifest gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnDrift {
    Report,
    /// `--capture`: record the difference.
    Capture,
}

pub(super) struct Adoption {
    pub(super) plan: Plan,
    pub(super) findings: Vec<Finding>,
    /// The patch that records the drift, if there is one.
    pub(super) patch: Option<String>,
}

/// Plans the manifest, the lock, the ignore files, and any patch called `patch_name`.
pub(super) fn plan(
    fitted: &Fitted<'_, '_>,
    draft: &Draft,
    on_drift: OnDrift,
    patch_name: &str,
) -> Result<Adoption> {
    require_tree_for_untranslated(fitted)?;
    let trial = &fitted.trial;
    let comparison = &trial.comparison;
    let inputs = &comparison.inputs;
    let mut revision = match on_drift {
        OnDrift::Capture if !trial.drift.is_empty() => capture::revision(fitted, patch_name)?,
        OnDrift::Capture | OnDrift::Report => Revision::unchanged(comparison),
    };
    // The manifest is new, so it is saved even if the revision does not edit it.
    revision.manifest.get_or_insert_with(|| EditedManifest {
        bytes: trial.manifest_bytes.clone(),
        manifest: inputs.manifest.clone(),
    });
    for entry in comparison.lock_entries() {
        if draft
            .charts
            .iter()
            .any(|chart| chart.layout.dest == entry.layout.dest)
        {
            revision
                .pins
                .retain(|pin| pin.layout.dest != entry.layout.dest);
            revision.pins.push(entry);
        }
    }
    let mut plan = revision.plan(
        comparison,
        &Drift::of(comparison, comparison.cx.fetch_mode()),
    )?;
    for (path, file) in &trial.new_files {
        plan.put(path, None, Some(file));
    }
    helmignore::plan(&mut plan, &comparison.snapshot, &inputs.manifest)?;
    let rules = Vec::from_iter(draft.unignored.iter().map(|dest| format!("/{dest}/")));
    helmignore::plan_lines(
        &mut plan,
        &comparison.snapshot,
        &TreePath::fixed(".gitignore"),
        &rules,
    )?;

    let mut patches = revision.series.iter().map(|patch| patch.file());
    let mut findings = findings_once_saved(fitted, on_drift)?;
    findings.extend(draft.warnings.iter().cloned());
    findings.extend(draft.unread_downloads.iter().map(not_covered));
    Ok(Adoption {
        patch: patches
            .find(|file| !inputs.files.contains_key(*file))
            .map(ToString::to_string),
        plan,
        findings,
    })
}

fn not_covered(download: &RecipeLine) -> Finding {
    let message = format!(
        "`check` will not cover a chart whose source is not known: {}",
        download.shown()
    );
    let add = Run::Add
        .arg("SOURCE")
        .arg("--dest")
        .arg("DIR")
        .arg("--capture");
    Finding::new(Code::Unmanaged, message)
        .at(path::name(&download.file))
        .on_line(download.line)
        .with_hint(hint!("adopt its copy with {}", add))
}

/// Where a chart is not built, nothing would show that a step of its recipe is missing.
fn require_tree_for_untranslated(fitted: &Fitted<'_, '_>) -> Result<()> {
    let comparison = &fitted.trial.comparison;
    for dest in comparison.unbuilt_dests() {
        let folder = virtual_path(&comparison.package().rooted(dest.as_str()));
        if let Some(place) = fitted
            .proposal
            .untranslated
            .iter()
            .find(|it| it.touches(&folder))
        {
            let command = place.shown();
            let message =
                format!("{dest} is not built, and a step for it cannot be translated: {command}");
            let hint = hint!(
                "run the recipe once, and then {}",
                Run::Import.arg("--capture")
            );
            return Err(Error::invalid(message, hint));
        }
    }
    Ok(())
}

/// What `check` says of the trial, without what the new lock and a captured patch put right.
fn findings_once_saved(fitted: &Fitted<'_, '_>, on_drift: OnDrift) -> Result<Vec<Finding>> {
    let trial = &fitted.trial;
    let mut findings = findings::check(&trial.comparison)?;
    findings.retain(|finding| finding.code != Code::Unlocked);
    if on_drift == OnDrift::Capture {
        findings.retain(|finding| {
            let Some(path) = finding.path().filter(|path| trial.drift.contains(*path)) else {
                return true;
            };
            trial.comparison.actual.contains_key(path) && !DRIFT_CODES.contains(&finding.code)
        });
    }
    Ok(findings)
}
