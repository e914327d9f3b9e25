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
        let Some(repo) = package.repo() else {
            return Ok(GitWork::default());
        };
        let Some(head) = repo.head()? else {
            return Ok(GitWork::default());
        };
        let history = History::new(package, repo, paused, now);
        let in_head = history.files_at(&head)?;
        Ok(GitWork {
            committed: history.committed(&head, &in_head)?,
            being_merged: history.being_merged(&head)?,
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
    let Some(repo) = package.repo() else {
        return Ok(Tree::new());
    };
    let history = History::new(package, repo, paused, now);
    match history.starting_commit() {
        Some(start) => history.files_at(start),
        None => Ok(Tree::new()),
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
    fn new(
        package: &'a Package,
        repo: &'a Repo,
        paused: &'a PausedUpgrade,
        now: &'a VendoredNow,
    ) -> History<'a> {
        let before = paused.upgrade.original.keys();
        History {
            package,
            repo,
            paused,
            now,
            paths: before.chain(now.on_disk.keys()).collect(),
        }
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
    fn committed(&self, head: &str, in_head: &Tree) -> Result<BTreeSet<TreePath>> {
        let is_as_in_head = |path: &TreePath| in_head.get(path) == self.now.actual.get(path);
        let Some(start) = self.starting_commit() else {
            // With nothing to compare, any file that is as HEAD has it may be a commit's.
            let paths = in_head.keys().filter(|path| is_as_in_head(path));
            return Ok(paths.cloned().collect());
        };
        let mut paths = tree::differing(&self.files_at(start)?, in_head);
        // `git reset --soft` goes back to an older commit, but leaves the patches and the files.
        if !self.have_inputs_changed()?
            && let Some(fork) = self.repo.merge_base(head, start)?
        {
            let since_fork = tree::differing(&self.files_at(&fork)?, in_head);
            paths.retain(|path| {
                since_fork.contains(path) || (is_as_in_head(path) && !self.is_as_left(path))
            });
        }
        // A commit and its revert cancel out, but may have replaced the upgrade's file with HEAD's.
        let touched = self.repo.touched_between(start, head, &self.package.dir)?;
        let mut replaced = self.paths_where(|rooted| touched.contains(rooted));
        replaced.retain(|path| is_as_in_head(path) && !self.is_as_left(path));
        paths.append(&mut replaced);
        Ok(paths)
    }

    /// The paths that git has changed on the disk and in the index, and not committed. A squash and
    /// `cherry-pick -n` leave no sign of a merge, but they bring patches along.
    fn being_merged(&self, head: &str) -> Result<BTreeSet<TreePath>> {
        if !self.repo.is_merging() && !self.have_inputs_changed()? {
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

    /// Whether the manifest, the lock or a patch has changed, come or gone.
    fn have_inputs_changed(&self) -> Result<bool> {
        let snapshot = Snapshot::new(self.package, At::Disk)?;
        Ok(match Inputs::load(&snapshot, ConflictedLock::Reconcile) {
            Ok(inputs) => inputs.hashes() != self.paused.inputs,
            // They could be read when the upgrade began.
            Err(_) => true,
        })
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
