//! The last step of every command that writes: from the state it wants to a plan, and then to the disk.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, HashTree, Tree};
use crate::base::{portable, text};
use crate::effects::transaction::{PackageGuard, Plan};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::model::lock::{Lock, LockedChart, PatchNote};
use crate::model::manifest::{self, LOCK, MANIFEST};
use crate::model::series::SeriesPatch;

#[derive(Debug, Serialize)]
pub(crate) struct FileChange {
    pub(crate) path: String,
    /// `added`, `modified` or `removed`.
    pub(crate) change: &'static str,
}

/// What a command wrote, or with `dry_run` would write.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Written {
    pub(crate) dry_run: bool,
    pub(crate) changes: Vec<FileChange>,
}

pub(crate) fn commit(
    package: &Package,
    guard: &PackageGuard,
    plan: &Plan,
    dry_run: bool,
) -> Result<Written> {
    if !dry_run {
        guard.commit(plan)?;
    }
    let visible = plan
        .changes()
        .iter()
        .filter(|(path, _)| !manifest::is_state(path.as_str()));
    let changes = visible.map(|(path, change)| FileChange {
        path: package.shown(path),
        change: if change.before.is_none() {
            "added"
        } else if change.after.is_none() {
            "removed"
        } else {
            "modified"
        },
    });
    Ok(Written {
        dry_run,
        changes: changes.collect(),
    })
}

/// Plans to make `paths` as `wanted` has them, where the disk has `raw`.
pub(crate) fn plan_files(
    plan: &mut Plan,
    package: &Package,
    on_disk: &Files,
    wanted: &Tree,
    paths: &BTreeSet<TreePath>,
) -> Result<()> {
    if !paths.is_empty() {
        portable::check(wanted.keys(), package.workspace.quirks()?)?;
    }
    for path in paths {
        let file = wanted
            .get(path)
            .map(|entry| entry.require(path))
            .transpose()?;
        plan.put(path, on_disk.get(path), file);
    }
    Ok(())
}

/// Plans to save the lock, unless it already says that, perhaps with other line ends.
pub(crate) fn plan_lock(
    plan: &mut Plan,
    inputs: &Files,
    charts: Vec<LockedChart>,
    notes: Vec<PatchNote>,
    written: &HashTree,
) {
    let (text, old) = (
        Lock::new(charts, notes, written).to_text(),
        inputs.get(LOCK),
    );
    if old.is_none_or(|old| {
        old.bytes() != text.as_bytes() && text::to_lf(old.bytes()) != text.as_bytes()
    }) {
        plan.put_text(&TreePath::fixed(LOCK), old, text.as_bytes());
    }
}

/// Plans to save `series` in place of `old`, deleting the patches that it lacks, and the manifest if it is given.
pub(crate) fn plan_inputs(
    plan: &mut Plan,
    inputs: &Files,
    old: &[SeriesPatch],
    series: &[SeriesPatch],
    manifest: Option<&[u8]>,
) {
    for gone in old
        .iter()
        .map(|member| &member.entry.file)
        .filter(|file| !series.iter().any(|member| member.entry.file == **file))
    {
        plan.put(gone, inputs.get(gone), None);
    }
    for member in series {
        plan.put_text(
            &member.entry.file,
            inputs.get(&member.entry.file),
            &member.bytes,
        );
    }
    if let Some(manifest) = manifest {
        plan.put_text(&TreePath::fixed(MANIFEST), inputs.get(MANIFEST), manifest);
    }
}

impl Comparison<'_> {
    pub(crate) fn lock_entries(&self) -> Vec<LockedChart> {
        self.charts
            .iter()
            .map(|chart| chart.locked.clone())
            .collect()
    }

    /// The new record of what was written: `expected`, except at `unwritten`, where the old record stays,
    /// so that those files are still known to be behind.
    pub(crate) fn record<'p>(
        &self,
        expected: &Tree,
        unwritten: impl IntoIterator<Item = &'p TreePath>,
    ) -> HashTree {
        let mut record = tree::hashes(expected);
        for (path, old) in unwritten
            .into_iter()
            .filter_map(|path| Some((path, self.inputs.last_written.first()?)))
        {
            tree::set(&mut record, path, old.get(path).copied());
        }
        record
    }
}
