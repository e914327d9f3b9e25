//! `update --migrate`: moves a lock to the latest format, and leaves the expected tree as it
//! is. It needs no source, and neither reads nor writes a vendored file.

use std::path::PathBuf;

use super::Updated;
use crate::base::error::Result;
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::WriteMode;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::select::Selection;
use crate::engine::written::ChartVersion;
use crate::engine::{open, plan};
use crate::model::lock::LockFormat;
use crate::model::manifest::MANIFEST;
use crate::model::series::SERIES_FILE;

pub(crate) fn migrate(
    cx: &Context,
    paths: &[PathBuf],
    mode: WriteMode,
) -> Result<Vec<Outcome<Updated>>> {
    let selection = Selection::of(cx, paths, &At::Disk)?;
    Ok(selection.run(cx, |package, diagnostics| {
        migrate_package(package, mode, diagnostics)
    }))
}

fn migrate_package(
    package: &Package,
    mode: WriteMode,
    diagnostics: &mut Diagnostics,
) -> Result<Updated> {
    let (guard, snapshot) = open::snapshot(package, &mode)?;
    let mut inputs = Inputs::load(&snapshot, ConflictedLock::Refuse)?;
    let mut plan = Plan::default();
    match &inputs.lock {
        None => diagnostics.note(hint!(
            "there is no lock to migrate; {} writes one",
            Run::Update
        )),
        Some(lock) if lock.format < LockFormat::LATEST => {
            // Each step keeps one newer rule from changing the expected tree.
            keep_order(&mut plan, &snapshot, &inputs, diagnostics)?;
            inputs.format = LockFormat::LATEST;
            let mut record = lock.record().unwrap_or_default();
            record.kept.clone_from(&inputs.last_written.kept);
            plan::lock(&mut plan, &inputs, lock.charts.clone(), record);
        }
        Some(_) => {}
    }
    let mut charts = Vec::new();
    for locked in inputs.locked_charts() {
        charts.push(ChartVersion::new(package, locked, None));
    }
    Ok(Updated {
        charts,
        written: guard.commit(&plan)?,
    })
}

/// Plans to write the series as a list, if a series file would otherwise change it.
fn keep_order(
    plan: &mut Plan,
    snapshot: &Snapshot,
    inputs: &Inputs,
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    if !inputs.ignores_series_file(snapshot) {
        return Ok(());
    }
    let mut editor = inputs.editor(snapshot.limits())?;
    inputs.list_series(&mut editor)?;
    let edited = editor.finish()?;
    plan::manifest(plan, inputs, &edited.bytes);
    diagnostics.note(hint!(
        "the new `patches` list in {} keeps the order as it was; to follow {} instead, delete \
         the list and run {}",
        MANIFEST,
        SERIES_FILE,
        Run::Update,
    ));
    Ok(())
}
