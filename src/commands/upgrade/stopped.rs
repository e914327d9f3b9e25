//! Describes a stopped upgrade from its saved state, for `status` and `list`. It writes nothing.

use std::collections::BTreeSet;

use serde::Serialize;

use super::paused_package::VendoredNow;
use super::resolve::{still_open, with_choice_hint};
use super::state::{PausedAt, PausedUpgrade};
use super::{Move, upstream_change};
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::hint::Run;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::Tree;
use crate::effects::snapshot::Snapshot;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::paused::PausedFiles;
use crate::model::merge::{Conflict, ConflictKind};

#[derive(Debug, Serialize)]
pub(crate) struct StoppedUpgrade {
    pub(crate) charts: Vec<Move>,
    /// The patch in conflict. `None` if the series has changed since.
    pub(crate) patch: Option<String>,
    pub(crate) conflicts: Vec<ConflictedFile>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ConflictedFile {
    pub(crate) path: String,
    /// Where the conflicts that are still open begin. A file in conflict as a whole has none.
    pub(crate) lines: Vec<usize>,
    /// Whether the user has dealt with it. `--continue` also accepts a file that never had markers.
    pub(crate) resolved: bool,
    pub(crate) reasons: BTreeSet<String>,
    /// What upstream changed at the conflicts. `None` if the file is not text.
    pub(crate) upstream_diff: Option<String>,
}

/// The charts that a stopped upgrade moves. The caller guards the package.
pub(crate) fn stopped_moves(package: &Package) -> Result<Vec<Move>> {
    match PausedFiles::read(package)? {
        Some(files) => Ok(PausedUpgrade::open(package, &files)?.upgrade.moves),
        None => Ok(Vec::new()),
    }
}

/// `None` if there is no saved state. Each file that still needs a choice is reported, with the
/// commands that make it.
pub(crate) fn describe_stopped(
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) -> Result<Option<StoppedUpgrade>> {
    let package = &snapshot.package;
    let _guard = PackageGuard::for_reading(package)?;
    let Some(files) = PausedFiles::read(package)? else {
        return Ok(None);
    };
    let paused = PausedUpgrade::open(package, &files)?;
    let paused_at = &paused.paused_at;
    let actual = VendoredNow::read(snapshot, &paused)?.actual;

    let mut unchosen = Vec::new();
    for conflict in &paused_at.conflicts {
        if conflict.kind == ConflictKind::Whole {
            let missing_choice = still_open(conflict, paused_at, &actual);
            unchosen.extend(missing_choice.map(|finding| (&conflict.path, finding)));
        }
    }
    let findings = with_choice_hint(Run::UpgradeContinue.into(), unchosen);
    diagnostics.findings.extend(findings);
    let conflicts = paused_at
        .paths_in_conflict()
        .into_iter()
        .map(|path| describe_file(package, &paused, path, &actual));
    Ok(Some(StoppedUpgrade {
        charts: paused.upgrade.moves.clone(),
        patch: patch_in_conflict(snapshot, &paused),
        conflicts: conflicts.collect(),
    }))
}

/// The state has only the patch's place in the series.
fn patch_in_conflict(snapshot: &Snapshot, paused: &PausedUpgrade) -> Option<String> {
    let inputs = Inputs::load(snapshot, ConflictedLock::Reconcile).ok()?;
    if !inputs.files.keys().eq(paused.inputs.keys()) {
        return None;
    }
    let patch = inputs.series.get(paused.paused_at.index)?;
    Some(snapshot.package.shown(patch.file()))
}

fn describe_file(
    package: &Package,
    paused: &PausedUpgrade,
    path: &TreePath,
    actual: &Tree,
) -> ConflictedFile {
    let mut file = ConflictedFile {
        path: package.shown(path),
        lines: Vec::new(),
        resolved: true,
        reasons: BTreeSet::new(),
        upstream_diff: upstream_change::at_conflicts(paused, path),
    };
    for conflict in &paused.paused_at.conflicts {
        if conflict.path != *path {
            continue;
        }
        file.reasons.insert(conflict.why.clone());
        if let Some(lines) = open_lines(conflict, &paused.paused_at, actual) {
            file.resolved = false;
            file.lines = lines;
        }
        let is_untouched = actual.get(path) == paused.paused_at.tree.get(path);
        if conflict.kind == ConflictKind::Unmarked && is_untouched {
            file.resolved = false;
            file.lines.extend(conflict.line);
        }
    }
    file
}

/// The opening markers in the conflict's file, or else the first marker of any kind. `None` if the
/// file is resolved.
fn open_lines(conflict: &Conflict, paused_at: &PausedAt, actual: &Tree) -> Option<Vec<usize>> {
    let finding = still_open(conflict, paused_at, actual)?;
    let Some(first_marker) = finding.line else {
        return Some(Vec::new());
    };
    let opening = "<".repeat(conflict.marker_length) + " ";
    let file = actual.get(&conflict.path).and_then(Entry::known)?;
    let mut numbers = Vec::new();
    for (line, number) in text::lines(file.bytes()).into_iter().zip(1..) {
        if line.starts_with(opening.as_bytes()) {
            numbers.push(number);
        }
    }
    if numbers.is_empty() {
        numbers.push(first_marker);
    }
    Some(numbers)
}
