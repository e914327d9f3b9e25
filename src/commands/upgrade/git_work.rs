//! Finds the vendored files that git has changed since an upgrade began, which are not the
//! upgrade's to take back.

use std::collections::BTreeSet;

use super::paused_package::VendoredNow;
use super::state::PausedUpgrade;
use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::git::Repo;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;

#[derive(Default)]
pub(super) struct GitWork {
    /// All the vendored files that HEAD has.
    pub(super) in_head: Tree,
    /// Where a commit has brought HEAD's file, or removed one. The disk may have another by now.
    pub(super) committed: BTreeSet<TreePath>,
    /// Where the disk has what git put there, in a way that two commits do not show.
    pub(super) checked_out: BTreeSet<TreePath>,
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
        let mut work = GitWork {
            in_head: history.files_at(&head)?,
            ..GitWork::default()
        };
        let is_as_in_head = |path: &TreePath| work.in_head.get(path) == now.actual.get(path);
        let Some(first) = history.first_commit() else {
            // With nothing to compare, any file that is as HEAD has it may be a commit's.
            let unchanged = work.in_head.keys().filter(|path| is_as_in_head(path));
            work.committed = unchanged.cloned().collect();
            return Ok(work);
        };

        // A reset to an older commit may leave the files alone, and so does a pull of a change
        // with its revert. Such a path counts only if git has replaced the upgrade's file there.
        let differing = tree::differing(&history.files_at(first)?, &work.in_head);
        let has_gone_back = repo.merge_base(&head, first)?.as_ref() == Some(&head);
        if has_gone_back {
            work.checked_out = differing;
        } else {
            work.committed = differing;
            work.checked_out = history.touched_between(first, &head)?;
        }
        work.checked_out
            .retain(|path| is_as_in_head(path) && !now.is_as_left(path, paused));
        work.checked_out
            .extend(history.being_merged(&work.in_head)?);
        Ok(work)
    }
}

/// The vendored files of the commit on which the upgrade began. Empty if that is not known.
pub(super) fn in_first_commit(
    package: &Package,
    paused: &PausedUpgrade,
    now: &VendoredNow,
) -> Result<Tree> {
    let Some(repo) = package.repo() else {
        return Ok(Tree::new());
    };
    let history = History::new(package, repo, paused, now);
    match history.first_commit() {
        Some(first) => history.files_at(first),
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
    fn first_commit(&self) -> Option<&'a str> {
        let commit = self.paused.upgrade.head.as_deref()?;
        self.repo.files_at(commit).is_ok().then_some(commit)
    }

    fn files_at(&self, commit: &str) -> Result<Tree> {
        let listed = self.repo.files_at(commit)?;
        let existing = self.paths_where(|rooted| listed.contains_key(rooted));
        let snapshot = Snapshot::new(self.package, At::Commit(commit.to_owned()))?;
        Ok(tree::from_files(&snapshot.read(existing)?))
    }

    fn touched_between(&self, first: &str, head: &str) -> Result<BTreeSet<TreePath>> {
        let touched = self.repo.touched_between(first, head, &self.package.dir)?;
        Ok(self.paths_where(|rooted| touched.contains(rooted)))
    }

    /// What an unfinished merge, rebase, cherry-pick or revert has changed. Git starts none of
    /// those over a file that the upgrade wrote.
    fn being_merged(&self, in_head: &Tree) -> Result<BTreeSet<TreePath>> {
        let mut paths = BTreeSet::new();
        for commit in self.repo.incoming_commits() {
            paths.append(&mut tree::differing(in_head, &self.files_at(commit)?));
        }
        let is_written_by_upgrade = |path: &TreePath| {
            let before = self.paused.upgrade.original.get(path).cloned();
            before.map(Entry::from).as_ref() != self.paused.paused_at.tree.get(path)
        };
        paths
            .retain(|path| !is_written_by_upgrade(path) && !self.now.is_as_left(path, self.paused));
        Ok(paths)
    }

    /// `is_wanted` gets the path from the repository's root.
    fn paths_where(&self, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<TreePath> {
        let paths = self.paths.iter().copied();
        let wanted = paths.filter(|path| is_wanted(&self.package.rooted(path.as_str())));
        wanted.cloned().collect()
    }
}
