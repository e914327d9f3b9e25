//! Finds the vendored files that git has changed since an upgrade began, which are not the
//! upgrade's to take back.

use std::collections::BTreeSet;

use super::paused_package::VendoredNow;
use super::state::PausedUpgrade;
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::git::{GitFiles, IndexState, Repo};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::inputs::{ConflictedLock, Inputs};

#[derive(Default)]
pub(super) struct GitWork {
    /// All the vendored files that HEAD has.
    pub(super) in_head: Tree,
    /// Where git has brought HEAD's file, or removed one. The disk may have another by now.
    pub(super) committed: BTreeSet<TreePath>,
    /// What an unfinished merge has changed, which only the disk and the index have.
    pub(super) being_merged: BTreeSet<TreePath>,
}

impl GitWork {
    pub(super) fn find(
        package: &Package,
        paused: &PausedUpgrade,
        now: &VendoredNow,
    ) -> Result<GitWork> {
        let Some(history) = History::of(package, paused, now) else {
            return Ok(GitWork::default());
        };
        let Some(head) = history.repo.head()? else {
            return Ok(GitWork::default());
        };
        let in_head = history.files_at(&head)?;
        let inputs = InputState::of(package, paused)?;
        Ok(GitWork {
            committed: history.committed(&head, &in_head, inputs)?,
            being_merged: history.being_merged(&head, inputs)?,
            in_head,
        })
    }
}

/// The vendored files of the commit on which the upgrade began. Empty if that is not known.
pub(super) fn in_starting_commit(
    package: &Package,
    paused: &PausedUpgrade,
    now: &VendoredNow,
) -> Result<Tree> {
    if let Some(history) = History::of(package, paused, now)
        && let Some(start) = history.starting_commit()
    {
        return history.files_at(start);
    }
    Ok(Tree::new())
}

/// The manifest, the lock and the patches on disk, beside those with which the upgrade stopped.
#[derive(Clone, Copy, PartialEq)]
enum InputState {
    Same,
    /// One has changed, come or gone.
    Changed,
}

impl InputState {
    fn of(package: &Package, paused: &PausedUpgrade) -> Result<InputState> {
        let snapshot = Snapshot::new(package, At::Disk)?;
        Ok(match Inputs::load(&snapshot, ConflictedLock::Reconcile) {
            Ok(inputs) if inputs.hashes() == paused.inputs => InputState::Same,
            // They could be read when the upgrade began, so an error shows a change too.
            Ok(_) | Err(_) => InputState::Changed,
        })
    }
}

/// Asks git about the vendored files of one package.
struct History<'a> {
    package: &'a Package,
    repo: &'a Repo,
    paused: &'a PausedUpgrade,
    now: &'a VendoredNow,
    /// Those that were there before the upgrade, and those that are there now.
    paths: BTreeSet<&'a TreePath>,
}

impl<'a> History<'a> {
    /// `None` outside git.
    fn of(
        package: &'a Package,
        paused: &'a PausedUpgrade,
        now: &'a VendoredNow,
    ) -> Option<History<'a>> {
        let before = paused.upgrade.original.keys();
        Some(History {
            package,
            repo: package.repo()?,
            paused,
            now,
            paths: before.chain(now.on_disk.keys()).collect(),
        })
    }

    /// The commit on which the upgrade began, if it is known and still there.
    fn starting_commit(&self) -> Option<&'a str> {
        let commit = self.paused.upgrade.head.as_deref()?;
        self.repo.files_at(commit).is_ok().then_some(commit)
    }

    fn files_at(&self, commit: &str) -> Result<Tree> {
        let listed = self.repo.files_at(commit)?;
        let existing = self.paths_where(|rooted| listed.contains_key(rooted));
        let snapshot = Snapshot::new(self.package, At::Commit(commit.to_owned()))?;
        Ok(tree::from_files(&snapshot.read(existing)?))
    }

    /// The paths at which HEAD's file is to stay.
    fn committed(
        &self,
        head: &str,
        in_head: &Tree,
        inputs: InputState,
    ) -> Result<BTreeSet<TreePath>> {
        let is_as_in_head = |path: &TreePath| in_head.get(path) == self.now.actual.get(path);
        let Some(start) = self.starting_commit() else {
            // With nothing to compare, any file that is as HEAD has it may be a commit's.
            let paths = in_head.keys().filter(|path| is_as_in_head(path));
            return Ok(paths.cloned().collect());
        };
        let is_replaced_by_git = |path: &TreePath| is_as_in_head(path) && !self.is_as_left(path);
        let mut paths = tree::differing(&self.files_at(start)?, in_head);
        // `git reset --soft` goes back to an older commit, but leaves the patches and the files.
        if inputs == InputState::Same
            && let Some(fork) = self.repo.merge_base(head, start)?
        {
            let since_fork = tree::differing(&self.files_at(&fork)?, in_head);
            paths.retain(|path| since_fork.contains(path) || is_replaced_by_git(path));
        }
        // A commit and its revert cancel out, but may have replaced the upgrade's file with HEAD's.
        let touched = self.repo.touched_between(start, head, &self.package.dir)?;
        let mut replaced = self.paths_where(|rooted| touched.contains(rooted));
        replaced.retain(is_replaced_by_git);
        paths.append(&mut replaced);
        Ok(paths)
    }

    /// The paths that git has changed on the disk and in the index, and not committed. A squash and
    /// `cherry-pick -n` leave no sign of a merge, but they bring patches along.
    fn being_merged(&self, head: &str, inputs: InputState) -> Result<BTreeSet<TreePath>> {
        if !self.repo.is_merging() && inputs == InputState::Same {
            return Ok(BTreeSet::new());
        }
        let index = self.repo.index()?;
        let committed = self.repo.files_at(head)?;
        let mut paths = self.paths_where(|rooted| index.get(rooted) != committed.get(rooted));
        // What the upgrade wrote is staged only by the user.
        paths.retain(|path| !self.is_written_by_upgrade(path) && !self.is_as_left(path));

        let state = |path: &TreePath| Some(index.get(&self.package.rooted(path.as_str()))?.state);
        let readable = paths
            .iter()
            .filter(|path| state(path) == Some(IndexState::Normal));
        let staged = Snapshot::new(self.package, At::Index)?.read(readable.cloned())?;
        let staged = tree::from_files(&staged);
        paths.retain(|path| {
            state(path) == Some(IndexState::Unmerged)
                || staged.get(path) == self.now.actual.get(path)
        });
        paths.append(&mut self.removed_by_merge(&committed, &index)?);
        Ok(paths)
    }

    /// The disk does not show these where the upgrade had removed the file too.
    fn removed_by_merge(&self, head: &GitFiles, index: &GitFiles) -> Result<BTreeSet<TreePath>> {
        let is_staged_removal =
            |rooted: &str| head.contains_key(rooted) && !index.contains_key(rooted);
        let mut paths = BTreeSet::new();
        for commit in self.repo.incoming_commits() {
            let incoming = self.repo.files_at(commit)?;
            let is_removed =
                |rooted: &str| is_staged_removal(rooted) && !incoming.contains_key(rooted);
            paths.append(&mut self.paths_where(is_removed));
        }
        Ok(paths)
    }

    fn is_written_by_upgrade(&self, path: &TreePath) -> bool {
        let before = self.paused.upgrade.original.get(path).cloned();
        before.map(Entry::from).as_ref() != self.paused.paused_at.tree.get(path)
    }

    fn is_as_left(&self, path: &TreePath) -> bool {
        self.now.is_as_left(path, self.paused)
    }

    /// `is_wanted` gets the path from the repository's root.
    fn paths_where(&self, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<TreePath> {
        let paths = self.paths.iter().copied();
        let wanted = paths.filter(|path| is_wanted(&self.package.rooted(path.as_str())));
        wanted.cloned().collect()
    }
}
