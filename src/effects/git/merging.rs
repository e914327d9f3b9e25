//! The commits whose changes git is bringing in, while it has stopped for the user.

use std::path::Path;

/// For each operation, the name that git keeps while it lasts, and the commit that has the other
/// side's files.
const OPERATIONS: [(&str, &str); 4] = [
    ("MERGE_HEAD", "MERGE_HEAD"),
    ("CHERRY_PICK_HEAD", "CHERRY_PICK_HEAD"),
    ("REBASE_HEAD", "REBASE_HEAD"),
    ("REVERT_HEAD", "REVERT_HEAD^"),
];

/// The revisions that are worth resolving in the working tree whose git folder is `git_dir`.
pub(super) fn incoming_revisions(git_dir: &Path) -> Vec<&'static str> {
    let has = |name: &str| git_dir.join(name).exists();
    let mut revisions = Vec::new();
    for (name, revision) in OPERATIONS {
        // Some releases of git leave this one behind.
        let is_over = name == "REBASE_HEAD" && !has("rebase-merge") && !has("rebase-apply");
        // With reftable, such a name is no file.
        if !is_over && (has(name) || has("reftable")) {
            revisions.push(revision);
        }
    }
    revisions
}
