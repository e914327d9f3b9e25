//! Puts into words what one patch met on its way: renames, doubts and conflicts.

use crate::base::finding::{Code, Finding};
use crate::base::hint::{CommandLine, Hint, Run, hint};
use crate::base::path::TreePath;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::WriteMode;
use crate::engine::sharing::Sharing;
use crate::model::merge::{Conflict, ConflictKind, Doubt, DoubtKind, Merged, Rename};
use crate::model::series::SeriesPatch;

pub(super) struct PatchReport<'a> {
    pub(super) patch: &'a SeriesPatch,
    pub(super) merged: &'a Merged,
    pub(super) sharing: Sharing<'a>,
    pub(super) mode: WriteMode,
}

impl PatchReport<'_> {
    pub(super) fn add_to(&self, diagnostics: &mut Diagnostics) {
        let file = self.patch.file();
        for Rename { from, to } in &self.merged.renames {
            diagnostics.note(format!(
                "{file} follows {from}, which upstream moved to {to}"
            ));
        }
        for doubt in &self.merged.doubts {
            diagnostics.report(self.warning(doubt));
        }
        let subject = self.patch.patch.about().subject;
        let purpose = subject.map(|subject| format!("the patch says: {subject}"));
        for conflict in &self.merged.conflicts {
            let message = format!("{file} is in conflict: {}", conflict.why);
            let mut finding = Finding::new(Code::Conflict, message).at(&conflict.path);
            finding.line = conflict.line;
            finding.cause.clone_from(&purpose);
            diagnostics.report(finding.with_hint(self.conflict_hint(conflict)));
        }
    }

    fn warning(&self, doubt: &Doubt) -> Finding {
        let file = self.patch.file();
        let why = &doubt.why;
        let (code, message, hint): (Code, String, Hint) = match doubt.kind {
            DoubtKind::ByKey => (
                Code::MergedByKey,
                format!("{file} was merged by key: {why}"),
                "read the result".into(),
            ),
            DoubtKind::StaleVersion => (
                Code::StaleVersion,
                format!("{file} may pin an old version: {why}"),
                hint!(
                    "to follow upstream, edit that line after the upgrade and run {}",
                    Run::PatchRefresh
                ),
            ),
            DoubtKind::Accepted => (
                Code::ConflictAccepted,
                format!("{file} was accepted as the files stood, after this was found: {why}"),
                "fix this, unless it is what you want".into(),
            ),
            DoubtKind::Adjacent => (
                Code::MergedAdjacent,
                format!("where {file} makes its change, {why}"),
                "read the result".into(),
            ),
        };
        let mut finding = Finding::new(code, message).at(&doubt.path);
        finding.line = doubt.line;
        finding.with_hint(hint)
    }

    fn conflict_hint(&self, conflict: &Conflict) -> Hint {
        if self.mode == WriteMode::DryRun {
            return "run the upgrade without `--dry-run` to resolve it".into();
        }
        let give_up = hint!(
            "give up this patch with {}, or the upgrade with {}",
            Run::Upgrade.arg("--skip"),
            Run::UpgradeAbort,
        );
        let file = self.patch.file();
        if conflict.kind != ConflictKind::Unmarked
            && let Some(shared) = self.sharing.of(file)
        {
            return hint!(
                "this patch {}, and so cannot be rewritten; {}, and then {}",
                shared.describe(),
                give_up,
                shared.remedy(file),
            );
        }
        match conflict.kind {
            ConflictKind::Lines => hint!(
                "resolve the conflict in the file, then run {}; to take one side, add \
                 `--use-patched FILE` or `--use-upstream FILE`; or {}",
                Run::UpgradeContinue,
                give_up,
            ),
            ConflictKind::Unmarked if self.merged.has_sides_in(&conflict.path) => {
                "no markers show this; look at it while you resolve the file".into()
            }
            ConflictKind::Unmarked => hint!(
                "the file has no markers; correct it if needed, then accept it with {}; or {}",
                Run::UpgradeContinue,
                give_up,
            ),
            ConflictKind::Whole => {
                let all = self.merged.conflicts.iter();
                let whole = all.filter(|other| other.kind == ConflictKind::Whole);
                let paths: Vec<&TreePath> = whole.map(|other| &other.path).collect();
                choice_hint(Run::UpgradeContinue.into(), &paths)
            }
        }
    }
}

/// For the files at `paths`, which are in conflict as a whole. One run has to choose for them all,
/// so `command` has the choices that are made already.
pub(super) fn choice_hint(command: CommandLine, paths: &[&TreePath]) -> Hint {
    let with = |flag: &str| {
        let paths = paths.iter();
        paths.fold(command.clone(), |line, path| line.arg(flag).path(path))
    };
    hint!(
        "choose with {} or {}; or replace or delete the file yourself and continue",
        with("--use-upstream"),
        with("--use-patched"),
    )
}
