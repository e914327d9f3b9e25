//! What a command means to write, gathered before anything is written.

use std::collections::BTreeMap;

use crate::base::file::{File, FileHash, Mode};
use crate::base::path::TreePath;
use crate::effects::disk::{self, Durability};
use crate::effects::rescue::SoleCopy;
use crate::model::manifest::LOCK;
use crate::model::record::Record;

/// The changes to one package. A dry run prints them instead of committing them.
#[derive(Default)]
pub(crate) struct Plan {
    changes: BTreeMap<TreePath, Change>,
    /// What the changes would destroy, and has to be saved first.
    sole_copies: Vec<SoleCopy>,
    /// The local record to leave once the changes are made.
    pub(crate) record: Option<Record>,
}

/// What happens to one file.
pub(crate) struct Change {
    /// What the command saw there. If that is no longer so, nothing is written.
    pub(crate) before: Option<FileHash>,
    /// `None` removes the file.
    pub(crate) after: Option<File>,
    pub(super) old_content: OldContent,
}

/// What would be lost if the machine failed just after a file was replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OldContent {
    /// Nothing: there was no file, or chartpatch can make it again.
    Replaceable,
    /// Text that the user wrote and cannot get again. The new file is flushed to the disk, and
    /// gets the permissions of the old one.
    WrittenByUser,
}

impl Change {
    pub(super) fn durability(&self) -> Durability {
        match self.old_content {
            OldContent::Replaceable => Durability::Buffered,
            OldContent::WrittenByUser => Durability::Flushed,
        }
    }
}

impl Plan {
    /// Plans to turn `before` into `after`, where `None` means that there is no file. This
    /// replaces what was planned for `path`, with nothing if the two would be equal on disk.
    pub(crate) fn put(&mut self, path: &TreePath, before: Option<&File>, after: Option<&File>) {
        let after = after.map(|file| file.with_mode(disk::stored_mode(file.mode)));
        if before == after.as_ref() {
            self.changes.remove(path);
            return;
        }
        let change = Change {
            before: before.map(File::hash),
            after,
            old_content: OldContent::Replaceable,
        };
        self.changes.insert(path.clone(), change);
    }

    /// Replaces the content of a manifest, a patch or another file of the user's, keeping its mode.
    pub(crate) fn put_text(&mut self, path: &TreePath, before: Option<&File>, after: &[u8]) {
        let mode = before.map_or(Mode::File, |file| file.mode);
        self.put(path, before, Some(&File::new(after, mode)));
        if let Some(change) = self.changes.get_mut(path) {
            change.old_content = if before.is_some() && path.as_str() != LOCK {
                OldContent::WrittenByUser
            } else {
                OldContent::Replaceable
            };
        }
    }

    /// Has `file`, a version of `path` that may exist nowhere else, saved before the first write.
    pub(crate) fn keep_copy(&mut self, path: &TreePath, file: &File) {
        let is_kept = |copy: &SoleCopy| copy.path == *path && copy.file.same_content(file);
        if !self.sole_copies.iter().any(is_kept) {
            self.sole_copies.push(SoleCopy {
                path: path.clone(),
                file: file.clone(),
            });
        }
    }

    pub(crate) fn keep_copies(&mut self, copies: impl IntoIterator<Item = SoleCopy>) {
        for copy in copies {
            self.keep_copy(&copy.path, &copy.file);
        }
    }

    /// The file that is to be written at `path`, if any.
    pub(crate) fn planned(&self, path: &TreePath) -> Option<&File> {
        self.changes.get(path)?.after.as_ref()
    }

    pub(crate) fn sole_copies(&self) -> &[SoleCopy] {
        &self.sole_copies
    }

    pub(crate) fn changes(&self) -> &BTreeMap<TreePath, Change> {
        &self.changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::manifest::MANIFEST;

    fn path() -> TreePath {
        TreePath::fixed("charts/a/values.yaml")
    }

    fn only_change(plan: &Plan) -> &Change {
        assert_eq!(plan.changes().len(), 1);
        plan.changes().values().next().unwrap()
    }

    fn after_put(before: Option<&File>, after: Option<&File>) -> Plan {
        let mut plan = Plan::default();
        plan.put(&path(), before, after);
        plan
    }

    fn after_put_text(path: &'static str, before: Option<&File>, after: &str) -> Plan {
        let mut plan = Plan::default();
        plan.put_text(&TreePath::fixed(path), before, after.as_bytes());
        plan
    }

    #[test]
    fn a_new_file_expects_nothing_in_its_place() {
        let new = File::plain("new");
        let plan = after_put(None, Some(&new));
        assert_eq!(plan.changes()[&path()].before, None);
        assert_eq!(plan.changes()[&path()].after, Some(new));
    }

    #[test]
    fn a_changed_file_records_the_hash_that_was_seen() {
        let old = File::plain("old");
        let new = File::plain("new");
        let plan = after_put(Some(&old), Some(&new));
        assert_eq!(only_change(&plan).before, Some(old.hash()));
        assert_eq!(only_change(&plan).after, Some(new));
    }

    #[test]
    fn a_deletion_records_the_hash_that_was_seen() {
        let old = File::plain("old");
        let plan = after_put(Some(&old), None);
        assert_eq!(only_change(&plan).before, Some(old.hash()));
        assert_eq!(only_change(&plan).after, None);
    }

    #[test]
    fn what_changes_nothing_is_not_planned() {
        let old = File::plain("same");
        let plans = [
            after_put(None, None),
            after_put(Some(&old), Some(&File::plain("same"))),
            after_put_text(MANIFEST, Some(&old), "same"),
        ];
        for (index, plan) in plans.iter().enumerate() {
            assert!(plan.changes().is_empty(), "plan {index}");
        }
    }

    #[test]
    fn a_later_change_to_a_path_replaces_an_earlier_one() {
        let old = File::plain("old");
        let new = File::plain("new");
        let mut plan = after_put(Some(&old), None);
        plan.put(&path(), Some(&old), Some(&new));
        assert_eq!(only_change(&plan).after, Some(new));
    }

    #[test]
    fn putting_the_old_file_back_cancels_its_deletion() {
        let old = File::plain("old");
        let mut plan = after_put(Some(&old), None);
        plan.put(&path(), Some(&old), Some(&old));
        assert!(plan.changes().is_empty());
    }

    #[test]
    fn a_mode_alone_is_a_change_where_the_disk_can_store_it() {
        let old = File::plain("same");
        for mode in [Mode::Executable, Mode::Symlink] {
            let new = old.with_mode(mode);
            let plan = after_put(Some(&old), Some(&new));
            if cfg!(unix) {
                assert_eq!(only_change(&plan).after, Some(new));
            } else {
                assert!(plan.changes().is_empty());
            }
        }
    }

    #[test]
    fn new_text_keeps_the_mode_of_the_old_file() {
        let old = File::new("old", Mode::Executable);
        let plan = after_put_text(MANIFEST, Some(&old), "new");
        let expected = File::new("new", disk::stored_mode(Mode::Executable));
        assert_eq!(only_change(&plan).before, Some(old.hash()));
        assert_eq!(only_change(&plan).after, Some(expected));
    }

    #[test]
    fn text_with_no_old_file_is_a_plain_file() {
        let plan = after_put_text(MANIFEST, None, "new");
        assert_eq!(only_change(&plan).after, Some(File::plain("new")));
    }

    #[test]
    fn only_text_that_replaces_a_file_of_the_user_is_flushed() {
        let old = File::plain("old");
        let durability = |plan: Plan| only_change(&plan).durability();

        let edited_manifest = after_put_text(MANIFEST, Some(&old), "new");
        assert_eq!(durability(edited_manifest), Durability::Flushed);

        let edited_patch = after_put_text("patches/a.patch", Some(&old), "new");
        assert_eq!(durability(edited_patch), Durability::Flushed);

        let new_manifest = after_put_text(MANIFEST, None, "new");
        assert_eq!(durability(new_manifest), Durability::Buffered);

        let lock = after_put_text(LOCK, Some(&old), "new");
        assert_eq!(durability(lock), Durability::Buffered);

        let vendored_file = after_put(Some(&old), Some(&File::plain("new")));
        assert_eq!(durability(vendored_file), Durability::Buffered);
    }
}
