//! `upgrade --abort`: takes back what the paused upgrade wrote, and forgets it.
//!
//! It takes back nothing else. What a commit has brought since stays, and what the user has done
//! about the conflicts is saved first.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Upgraded;
use super::paused_package::{self, VendoredNow};
use super::state::{self, PausedUpgrade};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::outcome::Outcome;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, Tree};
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
                 a stash of the conflict can no longer be continued",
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
    /// The vendored paths that a commit has changed since the upgrade began.
    committed_since: BTreeSet<TreePath>,
    /// What HEAD has at those paths.
    committed: Files,
}

impl<'a> Abort<'a> {
    fn new(package: &'a Package, paused: &'a PausedUpgrade) -> Result<Abort<'a>> {
        let now = VendoredNow::read(&Snapshot::new(package, At::Disk)?, paused)?;
        let mut abort = Abort {
            package,
            paused,
            now,
            committed_since: BTreeSet::new(),
            committed: Files::new(),
        };
        if let Some(head) = Snapshot::head(package) {
            abort.find_commits(&head)?;
        }
        Ok(abort)
    }

    fn find_commits(&mut self, head: &Snapshot) -> Result<()> {
        let mut paths: BTreeSet<TreePath> = self.now.on_disk.keys().cloned().collect();
        paths.extend(self.paused.upgrade.original.keys().cloned());
        let in_head = read_existing(head, &paths)?;
        let head_tree = tree::from_files(&in_head);
        let is_as_in_head = |path: &TreePath| head_tree.get(path) == self.now.actual.get(path);
        self.committed_since = match self.first_head() {
            Some(first) if is_ancestor(head, &first)? => BTreeSet::new(),
            Some(first) => {
                let mut changed = tree::differing(&read_existing(&first, &paths)?, &in_head);
                // A revert leaves no difference between the two commits. It counts where it has
                // replaced the upgrade's file, which a pull of a change and its revert does not do.
                let mut reverted = changed_by_commits(&first, head, &paths)?;
                reverted.retain(|path| is_as_in_head(path) && !self.is_as_left(path));
                changed.extend(reverted);
                changed
            }
            // It is not known where the upgrade began, so whatever is as HEAD has it stays.
            None => {
                paths.retain(|path| in_head.contains_key(path) && is_as_in_head(path));
                paths
            }
        };
        self.committed = in_head;
        Ok(())
    }

    /// The commit on which the upgrade began, if it is known and still there.
    fn first_head(&self) -> Option<Snapshot> {
        let commit = self.paused.upgrade.head.clone()?;
        Snapshot::new(self.package, At::Commit(commit)).ok()
    }

    /// The vendored files as they were before the upgrade, or as a commit has made them since.
    fn restored_tree(&self) -> Tree {
        let mut restored = tree::from_files(&self.paused.upgrade.original);
        for path in &self.committed_since {
            let committed = self.committed.get(path).cloned().map(Into::into);
            // A checkout may have given the file other line ends, which are to stay.
            let file = if committed.as_ref() == self.now.actual.get(path) {
                self.now.on_disk.get(path).cloned().map(Into::into)
            } else {
                committed
            };
            tree::set(&mut restored, path, file);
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
                "committed since the upgrade began, so not restored: {files}"
            ));
        }
        plan::vendored_files(plan, self.package, &self.now.on_disk, &restored, &paths)
    }

    /// Removes the files that the upgrade added, which a reset or a stash leaves behind.
    fn plan_tidying(&self, plan: &mut Plan) {
        for (path, file) in &self.now.on_disk {
            let is_added = !self.paused.upgrade.original.contains_key(path)
                && !self.committed.contains_key(path);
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

    /// Whether the file has other content than the upgrade left there. A deleted file does not
    /// count, as restoring it loses nothing.
    fn is_edited(&self, path: &TreePath) -> bool {
        self.now.actual.contains_key(path) && !self.is_as_left(path)
    }

    /// Whether the file is there, or absent, just as the upgrade left it.
    fn is_as_left(&self, path: &TreePath) -> bool {
        self.now.actual.get(path) == self.paused.paused_at.tree.get(path)
    }
}

/// The files that the commit `snapshot` has among `paths`.
fn read_existing(snapshot: &Snapshot, paths: &BTreeSet<TreePath>) -> Result<Files> {
    let (At::Commit(commit), Some(repo)) = (&snapshot.at, snapshot.package.repo()) else {
        return Ok(Files::new());
    };
    let all = repo.files_at(commit)?;
    let existing = paths
        .iter()
        .filter(|path| all.contains_key(&snapshot.package.rooted(path.as_str())));
    snapshot.read(existing.cloned())
}

/// Those of `paths` that any commit after `first` and up to `head` changed.
fn changed_by_commits(
    first: &Snapshot,
    head: &Snapshot,
    paths: &BTreeSet<TreePath>,
) -> Result<BTreeSet<TreePath>> {
    let package = &head.package;
    let (At::Commit(first), At::Commit(head), Some(repo)) = (&first.at, &head.at, package.repo())
    else {
        return Ok(BTreeSet::new());
    };
    let changed = repo.changed_by_commits(first, head, &package.dir)?;
    let is_changed = |path: &&TreePath| changed.contains(&package.rooted(path.as_str()));
    Ok(paths.iter().filter(is_changed).cloned().collect())
}

/// Whether the commit `head` is `first` or comes before it, so that it has brought nothing new.
fn is_ancestor(head: &Snapshot, first: &Snapshot) -> Result<bool> {
    match (&head.at, &first.at, head.package.repo()) {
        (At::Commit(head), At::Commit(first), Some(repo)) => {
            Ok(repo.merge_base(head, first)?.as_ref() == Some(head))
        }
        _ => Ok(false),
    }
}

fn edited_outside_conflict(path: &TreePath) -> Finding {
    let message = "this file was not in conflict, and has been edited since the upgrade stopped";
    let hint = hint!(
        "run {}, which saves a copy of it and says where",
        Run::UpgradeAbort.arg("--force")
    );
    Finding::new(Code::HandEdit, message)
        .at(path)
        .with_hint(hint)
}
