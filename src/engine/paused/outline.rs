//! The part of a stopped upgrade's state that says what it did to the tree.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::file::{File, FileHash};
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree};
use crate::effects::disk;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::inputs::{InputHashes, input_hash};
use crate::model::merge::{self, Conflict, ConflictKind, LoneSeparator};

/// These fields are part of the stored format of `upgrade.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct UpgradeOutline {
    /// The branch, or else the commit, that was checked out.
    pub(crate) position: Option<String>,
    /// The commit on which the upgrade began. Older states lack it.
    #[serde(default)]
    pub(crate) head: Option<String>,
    /// The hashes of the manifest, the lock and the patches.
    pub(crate) inputs: InputHashes,
    /// The vendored files before the upgrade.
    pub(crate) original: HashTree,
    /// The vendored files as the upgrade left them.
    pub(crate) stopped: HashTree,
    /// Each conflict, with the hashes of our and their side if no markers show them.
    pub(crate) conflicts: Vec<(Conflict, [Option<FileHash>; 2])>,
}

/// Whether the vendored files still show a stopped upgrade.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    InTree,
    /// Git has put other files in their place. A stash may bring them back.
    Gone,
    /// They are gone, and another branch is checked out than this one, on which it stopped.
    OnOtherBranch(String),
}

/// What one file that the upgrade changed says of it.
#[derive(PartialEq)]
enum Sign {
    /// It is as the upgrade left it.
    Written,
    /// It is as before, or as a commit has it.
    Replaced,
    /// It could be either.
    Unclear,
}

impl UpgradeOutline {
    pub(super) fn added_files(&self) -> HashTree {
        let mut added = self.stopped.clone();
        added.retain(|path, _| !self.original.contains_key(path));
        added
    }

    /// A conflict marker shows that it is there. Otherwise the files that it changed decide, by
    /// majority, since a later edit may happen to match one of them. It is gone only on evidence,
    /// as the user may have edited them all.
    pub(super) fn presence(&self, package: &Package) -> Result<Presence> {
        let signs = SignReader {
            outline: self,
            head: Snapshot::head(package),
            first_head: self
                .head
                .clone()
                .and_then(|commit| Snapshot::new(package, At::Commit(commit)).ok()),
            inputs_changed: have_changed(&self.inputs, package)?,
        };
        let mut written = 0;
        let mut replaced = 0;
        // Keeping the old file is one way to resolve its conflict, so alone these show nothing.
        let mut replaced_conflicts = 0;
        for path in tree::differing(&self.original, &self.stopped) {
            let file = read(package, path.as_str())?;
            if self.has_markers(&path, file.as_ref()) {
                return Ok(Presence::InTree);
            }
            match signs.of(&path, file.as_ref()) {
                Sign::Written => written += 1,
                Sign::Replaced if self.is_in_conflict(&path) && !signs.inputs_changed => {
                    replaced_conflicts += 1;
                }
                Sign::Replaced => replaced += 1,
                Sign::Unclear => {}
            }
        }
        if replaced == 0 || written >= replaced + replaced_conflicts {
            return Ok(Presence::InTree);
        }
        let now = package.repo().map(|repo| repo.position()).transpose()?;
        match &self.position {
            Some(then) if now.is_some_and(|now| now != *then) => {
                Ok(Presence::OnOtherBranch(then.clone()))
            }
            _ => Ok(Presence::Gone),
        }
    }

    fn is_in_conflict(&self, path: &TreePath) -> bool {
        self.conflicts
            .iter()
            .any(|(conflict, _)| conflict.path == *path)
    }

    fn has_markers(&self, path: &TreePath, file: Option<&File>) -> bool {
        let Some(file) = file else {
            return false;
        };
        self.conflicts
            .iter()
            .filter(|(conflict, _)| conflict.path == *path && conflict.kind == ConflictKind::Lines)
            .any(|(conflict, _)| {
                merge::marker_line(file.bytes(), conflict.marker_length, LoneSeparator::Text)
                    .is_some()
            })
    }
}

/// Whether a file on disk is no longer as `inputs` has it.
pub(crate) fn have_changed(inputs: &InputHashes, package: &Package) -> Result<bool> {
    for (path, hash) in inputs {
        let now = read(package, path.as_str())?.as_ref().map(input_hash);
        if now.map(|now| now.digest) != Some(hash.digest) {
            return Ok(true);
        }
    }
    Ok(false)
}

struct SignReader<'a> {
    outline: &'a UpgradeOutline,
    head: Option<Snapshot>,
    /// The commit on which the upgrade began.
    first_head: Option<Snapshot>,
    inputs_changed: bool,
}

impl SignReader<'_> {
    fn of(&self, path: &TreePath, file: Option<&File>) -> Sign {
        let before = self.outline.original.get(path).map(|hash| hash.digest);
        let written = self.outline.stopped.get(path).map(|hash| hash.digest);
        // Git leaves a file alone that it does not track, and a mode may not survive a checkout.
        if before.is_none() || before == written {
            return Sign::Unclear;
        }
        let is_as_in_head = is_committed_in(self.head.as_ref(), path, file);
        if !has_digest(file, written) {
            return if is_as_in_head || has_digest(file, before) {
                Sign::Replaced
            } else {
                Sign::Unclear
            };
        }
        if !is_as_in_head {
            Sign::Written
        } else if self.inputs_changed {
            // Someone else has made the same upgrade.
            Sign::Replaced
        } else if is_committed_in(self.first_head.as_ref(), path, file) {
            Sign::Unclear
        } else {
            // The user has committed the unfinished upgrade.
            Sign::Written
        }
    }
}

fn read(package: &Package, path: &str) -> Result<Option<File>> {
    let most_bytes = package.workspace.settings.limits.get(Limit::Unpacked);
    // Conflict markers bring three versions of the file.
    let most_bytes = most_bytes.saturating_mul(3);
    disk::read(&package.on_disk().join(path), most_bytes)
        .map_err(|error| Error::io("read this file", &error).at(path))
}

/// Whether `file` has this content, perhaps with the CRLF of a checkout. `None` is no file.
fn has_digest(file: Option<&File>, digest: Option<Digest>) -> bool {
    match file {
        Some(file) => digest == Some(file.digest()) || digest == Some(input_hash(file).digest),
        None => digest.is_none(),
    }
}

fn is_committed_in(commit: Option<&Snapshot>, path: &TreePath, file: Option<&File>) -> bool {
    match commit.map(|commit| commit.file(path, Limit::Unpacked)) {
        Some(Ok(committed)) => has_digest(file, committed.as_ref().map(File::digest)),
        _ => false,
    }
}
