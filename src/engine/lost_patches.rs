//! Notices when the vendored files are all that is left of a patch.
//!
//! A file that equals what `update` last wrote may normally be written again, as its patches still
//! say what it had. That is not so once one of them is gone without ever having been committed, as
//! after `git clean`, or a `git commit -a` that missed it.

use crate::base::digest::Digest;
use crate::base::file::Entry;
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::inputs::Inputs;
use crate::model::record::PatchNote;
use crate::model::series;
use crate::model::series::build::Build;

/// What became of the patches that the vendored tree was last built from. Later cases are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PatchHistory {
    /// Each is still there, is in git, or was edited by the user.
    Intact,
    /// The user deleted one, or went back to an older version of it, and git lacks the version
    /// that was applied. That was meant, but the files that it gave are worth a copy.
    VersionLost,
    /// One is gone, and git never had it. What it did to the files is a hand edit again.
    NeverCommitted,
}

pub(super) fn assess(snapshot: &Snapshot, inputs: &Inputs) -> PatchHistory {
    let Some(record) = inputs.last_written.ours() else {
        return PatchHistory::Intact;
    };
    let present: Vec<Digest> = inputs.series.iter().map(|patch| patch.digest()).collect();
    record
        .patches
        .iter()
        .filter(|note| !present.contains(&note.digest))
        .map(|note| assess_patch(snapshot, note))
        .max()
        .unwrap_or(PatchHistory::Intact)
}

/// `note` is for a patch that the series no longer has as it was.
fn assess_patch(snapshot: &Snapshot, note: &PatchNote) -> PatchHistory {
    let package = &snapshot.package;
    let digest_at = |at: At| digest_in(&Snapshot::new(package, at).ok()?, &note.file);
    // A patch that is only left out of the index is not lost.
    let now = match &snapshot.at {
        At::Disk | At::Index => digest_at(At::Disk),
        At::Commit(_) => digest_in(snapshot, &note.file),
    };
    if now == Some(note.digest) {
        return PatchHistory::Intact;
    }
    if package.repo().is_none() {
        return if now.is_some() {
            PatchHistory::Intact
        } else {
            PatchHistory::VersionLost
        };
    }
    let in_head = Snapshot::head(package).and_then(|head| digest_in(&head, &note.file));
    if in_head == Some(note.digest) {
        return PatchHistory::Intact;
    }
    let committed = committed_digests(snapshot, &note.file);
    let is_from_git = |digest| committed.contains(&digest) || Some(digest) == digest_at(At::Index);
    let was_edited = now.is_some_and(|digest| !is_from_git(digest));
    if was_edited || committed.contains(&note.digest) {
        PatchHistory::Intact
    } else if committed.is_empty() && now.is_none() {
        PatchHistory::NeverCommitted
    } else {
        PatchHistory::VersionLost
    }
}

fn digest_in(snapshot: &Snapshot, patch: &InputPath) -> Option<Digest> {
    let file = snapshot.input(patch, Limit::Patch).ok()??;
    Some(series::digest(file.bytes()))
}

/// The digests of the recently committed versions of `patch`. Where git cannot say, there are none.
fn committed_digests(snapshot: &Snapshot, patch: &InputPath) -> Vec<Digest> {
    let package = &snapshot.package;
    let Some(repo) = package.repo() else {
        return Vec::new();
    };
    let max_bytes = snapshot.limits().get(Limit::Patch);
    repo.versions_of(&package.rooted(patch.as_str()), max_bytes, series::digest)
        .unwrap_or_default()
}

/// The record of what was last written, without the word of a patch that was never committed.
///
/// It is not known which files that patch changed, so no patched file that has drifted is taken
/// for one that we wrote.
pub(super) fn without_lost_work(
    inputs: &Inputs,
    written: &HashTree,
    build: &Build,
    actual: &Tree,
) -> HashTree {
    let mut trusted = written.clone();
    let upstream = inputs
        .lock
        .as_ref()
        .map(|lock| lock.placed_upstream())
        .unwrap_or_default();
    for path in tree::differing(&upstream, written) {
        let expected = build.tree().get(&path);
        if expected == actual.get(&path) {
            continue;
        }
        // With the expected hash it is a plain hand edit. With upstream's it is out of date too.
        let hash = if is_touched_by_changed_patch(inputs, build, &path) {
            upstream.get(&path).copied()
        } else {
            expected.and_then(Entry::hash)
        };
        tree::set(&mut trusted, &path, hash);
    }
    trusted
}

fn is_touched_by_changed_patch(inputs: &Inputs, build: &Build, path: &TreePath) -> bool {
    build.touching(path).into_iter().any(|index| {
        let patch = &inputs.series[index];
        let note = inputs.last_written.note_for(patch.file());
        note.is_none_or(|note| note.digest != patch.digest())
    })
}
