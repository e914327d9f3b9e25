//! `upgrade --abort`: takes back what the paused upgrade wrote, and forgets it.
//!
//! It takes back nothing else. What git has brought since stays, and what the user has done
//! about the conflicts is saved first.

use std::path::PathBuf;

use super::Upgraded;
use super::git_work::GitWork;
use super::paused_package::{self, VendoredNow};
use super::state::{self, PausedUpgrade};
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::wording;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::OnHandEdit;
use crate::engine::paused::{self, Presence};
use crate::engine::plan;

const FORGOTTEN: &str = "the upgrade is forgotten, and no vendored file was touched";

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
    let is_forced = on_hand_edit == OnHandEdit::Force;
    let presence = files.presence(package)?;
    if let Presence::OnOtherBranch(branch) = &presence
        && !is_forced
    {
        return Err(paused::on_other_branch(branch));
    }
    let paused = match PausedUpgrade::open(package, &files) {
        Ok(paused) => Some(paused),
        Err(_) if is_forced => None,
        Err(error) => return Err(error),
    };

    let mut plan = Plan::default();
    let abort = paused.as_ref().map(|paused| Abort::new(package, paused));
    match (abort.transpose()?, presence) {
        (Some(abort), Presence::InTree) => {
            abort.plan_restoring(&mut plan, on_hand_edit, diagnostics)?;
        }
        (Some(abort), Presence::Gone) => {
            abort.plan_tidying(&mut plan);
            abort.keep_originals(&mut plan);
            diagnostics.note(
                "git has already replaced the upgrade's files, so they were left as they are; \
                 a stash or a commit of the conflict can no longer be continued",
            );
        }
        (Some(abort), Presence::OnOtherBranch(_)) => {
            abort.keep_originals(&mut plan);
            diagnostics.note(FORGOTTEN);
        }
        (None, _) => diagnostics.note(FORGOTTEN),
    }
    if let Some(paused) = &paused {
        plan.keep_copies(paused.upgrade.resolutions());
        plan.keep_copies(paused.work_of_changed_patches(package)?);
    }
    state::plan_removing(&mut plan, &files);
    Ok(Upgraded {
        aborted: true,
        written: guard.commit(&plan)?,
        ..Upgraded::default()
    })
}

struct Abort<'a> {
    package: &'a Package,
    paused: &'a PausedUpgrade,
    now: VendoredNow,
    git_work: GitWork,
}

impl<'a> Abort<'a> {
    fn new(package: &'a Package, paused: &'a PausedUpgrade) -> Result<Abort<'a>> {
        let now = VendoredNow::read(&Snapshot::new(package, At::Disk)?, paused)?;
        Ok(Abort {
            git_work: GitWork::find(package, paused, &now)?,
            package,
            paused,
            now,
        })
    }

    /// The vendored files as they were before the upgrade, or as git has made them since.
    fn restored_tree(&self) -> Tree {
        let on_disk = |path: &TreePath| self.now.on_disk.get(path).cloned().map(Entry::from);
        let mut restored = tree::from_files(&self.paused.upgrade.original);
        for path in &self.git_work.committed {
            let committed = self.git_work.in_head.get(path);
            // A checkout may have given the file other line ends, which are to stay.
            let file = if committed == self.now.actual.get(path) {
                on_disk(path)
            } else {
                committed.cloned()
            };
            tree::set(&mut restored, path, file);
        }
        for path in &self.git_work.being_merged {
            tree::set(&mut restored, path, on_disk(path));
        }
        restored
    }

    fn plan_restoring(
        &self,
        plan: &mut Plan,
        on_hand_edit: OnHandEdit,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let restored = self.restored_tree();
        let paths = tree::differing(&tree::from_files(&self.now.on_disk), &restored);
        let mut refusals = Vec::new();
        for path in paths.iter().filter(|path| self.is_edited(path)) {
            plan.keep_copy(path, &self.now.on_disk[path]);
            if on_hand_edit == OnHandEdit::Refuse && !self.paused.paused_at.is_in_conflict(path) {
                refusals.push(edited_outside_conflict(path));
            }
        }
        diagnostics.refuse(refusals)?;
        plan.keep_copies(self.paused.originals_missing_from(&restored));

        let original = tree::from_files(&self.paused.upgrade.original);
        let kept = tree::differing(&original, &restored);
        if !kept.is_empty() {
            let files = wording::list_some(&kept, 10);
            diagnostics.note(format!(
                "changed through git since the upgrade began, so not restored: {files}"
            ));
        }
        if kept.iter().any(|path| self.is_committed_conflict(path)) {
            diagnostics.note(
                "the conflict itself is committed; `chartpatch check` says how to put the locked \
                 release back",
            );
        }
        plan::vendored_files(plan, self.package, &self.now.on_disk, &restored, &paths)
    }

    /// Removes the files that the upgrade added, which a reset or a stash leaves behind.
    fn plan_tidying(&self, plan: &mut Plan) {
        for (path, file) in &self.now.on_disk {
            let is_added = !self.paused.upgrade.original.contains_key(path)
                && !self.git_work.in_head.contains_key(path);
            if is_added && !self.is_edited(path) {
                plan.put(path, Some(file), None);
            }
        }
    }

    /// For an abort that restores nothing.
    fn keep_originals(&self, plan: &mut Plan) {
        let on_disk = tree::from_files(&self.now.on_disk);
        plan.keep_copies(self.paused.originals_missing_from(&on_disk));
    }

    /// Whether HEAD has a file with the conflict in it, as the upgrade left it.
    fn is_committed_conflict(&self, path: &TreePath) -> bool {
        let paused_at = &self.paused.paused_at;
        let in_head = self.git_work.in_head.get(path);
        paused_at.is_in_conflict(path) && in_head.is_some() && in_head == paused_at.tree.get(path)
    }

    /// Whether the file has other content than the upgrade left there. A deleted file does not
    /// count, as restoring it loses nothing.
    fn is_edited(&self, path: &TreePath) -> bool {
        self.now.actual.contains_key(path) && !self.now.is_as_left(path, self.paused)
    }
}

fn edited_outside_conflict(path: &TreePath) -> Finding {
    let message = "this file was not in conflict, and has been edited since the upgrade stopped";
    let hint = hint!(
        "run {}, which saves a copy of it unless it is committed",
        Run::UpgradeAbort.arg("--force")
    );
    Finding::new(Code::HandEdit, message)
        .at(path)
        .with_hint(hint)
}
