//! `upgrade --tool`: opens git's merge tool on each text file that is still in conflict.

use std::path::PathBuf;

use super::Upgraded;
use super::paused_package::{self, VendoredNow};
use super::resolve::{self, Choices};
use super::state::PausedUpgrade;
use crate::base::error::Result;
use crate::base::file::{Entry, File};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::effects::git::merge_tool::{MergeTool, ToolEnding, ToolOutput};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::model::merge::{self, Conflict, ConflictKind, Versions};

pub(crate) fn open_tool(
    cx: &Context,
    paths: &[PathBuf],
    output: ToolOutput,
) -> Result<Vec<Outcome<Upgraded>>> {
    // There is one terminal, so the packages take turns.
    let mut outcomes = Vec::new();
    for package in paused_package::packages(cx, paths)? {
        let open = |diagnostics: &mut Diagnostics| open_in_package(&package, output, diagnostics);
        outcomes.push(cx.run_package(&package, open));
    }
    Ok(outcomes)
}

fn open_in_package(
    package: &Package,
    output: ToolOutput,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    // The user may run other commands while the tool is open.
    let (guard, files) = paused_package::guard(package)?;
    paused_package::require_in_tree(package, &files)?;
    let paused = PausedUpgrade::open(package, &files)?;
    drop(guard);
    let tool = MergeTool::configured_in(&package.workspace.root, output)?;
    let read_now = || VendoredNow::read(&Snapshot::new(package, At::Disk)?, &paused);

    let now = read_now()?;
    let mut opened = Vec::new();
    for path in paused.paused_at.paths_in_conflict() {
        let Some(versions) = versions_to_show(&paused, path, &now) else {
            continue;
        };
        let texts = versions.as_ref().map(Vec::as_slice);
        if tool.open(&package.rooted(path.as_str()), texts)? == ToolEnding::GaveUp {
            return Err(gave_up(path).into());
        }
        opened.push(package.shown(path));
    }
    let actual = read_now()?.actual;
    resolve::require_settled(
        package,
        &Choices::NONE,
        &paused.paused_at,
        &actual,
        diagnostics,
    )?;
    diagnostics.note(hint!("go on with {}", Run::UpgradeContinue));
    Ok(Upgraded {
        charts: paused.upgrade.moves.clone(),
        opened_in_tool: Some(opened),
        ..Upgraded::default()
    })
}

/// `None` if the file is no text, or the user has dealt with it.
///
/// Where it has markers, the three versions differ only there. So a tool that merges them anew
/// keeps what has been decided elsewhere in the file.
fn versions_to_show(
    paused: &PausedUpgrade,
    path: &TreePath,
    now: &VendoredNow,
) -> Option<Versions<Vec<u8>>> {
    let Conflict {
        kind,
        marker_length,
        choices,
        ..
    } = paused.paused_at.main_conflict(path)?;
    let bytes = now.on_disk.get(path)?.bytes();
    let content = |entry: Option<&Entry>| {
        let file = entry.and_then(Entry::known);
        file.map(File::bytes).unwrap_or_default().to_vec()
    };
    match kind {
        ConflictKind::Lines => {
            let versions = merge::unmarked_versions(bytes, *marker_length)?;
            (versions.ours != bytes).then_some(versions)
        }
        ConflictKind::Unmarked if now.actual.get(path) == choices.ours.as_ref() => Some(Versions {
            base: content(paused.upgrade.old_base.get(path)),
            ours: bytes.to_vec(),
            theirs: content(choices.theirs.as_ref()),
        }),
        ConflictKind::Unmarked | ConflictKind::Whole => None,
    }
}

fn gave_up(path: &TreePath) -> Finding {
    let hint = hint!(
        "try again with {}, or edit the file and run {}",
        Run::Upgrade.arg("--tool"),
        Run::UpgradeContinue,
    );
    let finding = Finding::new(Code::Conflict, "the merge tool did not resolve this file");
    finding.at(path).with_hint(hint)
}
