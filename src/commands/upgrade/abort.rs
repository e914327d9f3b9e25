//! `upgrade --abort`: puts the vendored files back, and forgets the paused upgrade.

use std::path::PathBuf;

use super::Upgraded;
use super::paused_package::{self, VendoredNow};
use super::state::{self, PausedAt, PausedUpgrade};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::OnHandEdit;
use crate::engine::plan;

pub(crate) fn abort(
    cx: &Context,
    paths: &[PathBuf],
    on_hand_edit: OnHandEdit,
) -> Result<Vec<Outcome<Upgraded>>> {
    let packages = paused_package::packages(cx, paths)?;
    Ok(cx.run_packages(&packages, |package, diagnostics| {
        abort_package(package, on_hand_edit, diagnostics)
    }))
}

fn abort_package(
    package: &Package,
    on_hand_edit: OnHandEdit,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let (guard, files) = paused_package::guard(package)?;
    // Only the state's own faults can be forced, and not a failure to ask git for the branch.
    files.other_branch(package)?;
    let opened = files
        .require_this_branch(package)
        .and_then(|()| PausedUpgrade::open(package, &files));
    let mut plan = match opened {
        Ok(paused) => plan_restoring(package, &paused, on_hand_edit, diagnostics)?,
        Err(_) if on_hand_edit == OnHandEdit::Force => {
            diagnostics.note("the upgrade is forgotten, and no vendored file was touched");
            Plan::default()
        }
        Err(error) => return Err(error),
    };
    state::plan_removing(&mut plan, &files);
    Ok(Upgraded {
        aborted: true,
        written: guard.commit(&plan)?,
        ..Upgraded::default()
    })
}

/// Giving up means giving up the work on the conflicts, but not an edit to any other file.
fn plan_restoring(
    package: &Package,
    paused: &PausedUpgrade,
    on_hand_edit: OnHandEdit,
    diagnostics: &mut Diagnostics,
) -> Result<Plan> {
    let snapshot = Snapshot::new(package, At::Disk)?;
    let now = VendoredNow::read(&snapshot, paused)?;
    let original = &paused.upgrade.original;
    let paths = tree::differing(&now.on_disk, original);
    if on_hand_edit == OnHandEdit::Refuse {
        let edited = paths
            .iter()
            .filter(|path| is_hand_edit(path, &paused.paused_at, &now.actual));
        diagnostics.refuse(edited.map(hand_edit_finding).collect())?;
    }
    let mut plan = Plan::default();
    plan::vendored_files(
        &mut plan,
        package,
        &now.on_disk,
        &tree::from_files(original),
        &paths,
    )?;
    Ok(plan)
}

/// A deleted file does not count, as restoring it loses nothing.
fn is_hand_edit(path: &TreePath, paused_at: &PausedAt, actual: &Tree) -> bool {
    let Some(file) = actual.get(path) else {
        return false;
    };
    paused_at.tree.get(path) != Some(file) && !paused_at.is_in_conflict(path)
}

fn hand_edit_finding(path: &TreePath) -> Finding {
    let message = "this file was not in conflict, and has been edited since the upgrade stopped";
    let hint = hint!(
        "copy what you want to keep out of the chart, then run {}",
        Run::UpgradeAbort.arg("--force"),
    );
    Finding::new(Code::HandEdit, message)
        .at(path)
        .with_hint(hint)
}
