//! Finds content for upstream files that are known only by their locked hash, in the repository.
//!
//! An unpatched file is found by that hash, and a patched one by undoing the patches. The index
//! and HEAD, each with its own patches, are asked for whatever is still missing.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::digest::Digest;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::read_log;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::upstream::Upstream;
use crate::model::patch::{self, AppliedPatch, Undone};
use crate::model::series::build::Build;

/// Gives content to the files of `upstreams`, as far as it can be found.
///
/// `outline` is the build from their hashes alone, which shows which patch touches which file.
/// `views` are the ways to see the snapshot's vendored files. Returns the files for which the
/// search was cut short.
pub(super) fn fill(
    snapshot: &Snapshot,
    inputs: &Inputs,
    outline: &Build,
    views: &[&Tree],
    upstreams: &mut [Upstream],
) -> BTreeSet<TreePath> {
    let unknown = outline.base.values().filter(|file| !file.is_known());
    let mut search = ContentSearch {
        missing: unknown.filter_map(Entry::digest).collect(),
        found: HashMap::new(),
    };
    search.take([&Entry::plain("")]);

    let mut gave_up = BTreeSet::new();
    for files in views {
        search.take(files.values());
        gave_up.extend(search.undo_patches(inputs, outline, files));
    }
    if !search.is_done()
        && snapshot.at == At::Disk
        && let Ok(index) = Snapshot::new(&snapshot.package, At::Index)
    {
        search.look_in(&index);
    }
    if !search.is_done()
        && let Some(head) = Snapshot::head(&snapshot.package)
    {
        search.look_in(&head);
    }

    for upstream in upstreams {
        search.give_content(&mut upstream.files);
        if let Some(results) = &mut upstream.locked_results {
            search.give_content(results);
        }
    }
    gave_up
}

/// The overlays as they were when the tree was last written, as far as that matters to the patches.
/// `None` if there is no record of it, or the patches cannot be undone.
pub(super) fn last_overlay(snapshot: &Snapshot, inputs: &Inputs) -> Option<Tree> {
    let hashes = &inputs.last_written.ours()?.overlay;
    let mut base = inputs.lock.as_ref()?.placed_upstream();
    base.extend(hashes.clone());
    let outline = Build::replay(&inputs.manifest, tree::from_hashes(&base), &inputs.series).ok()?;
    let mut search = ContentSearch {
        missing: hashes.values().map(|hash| hash.digest).collect(),
        found: HashMap::new(),
    };
    let vendored = tree::from_files(&inputs.read_vendored(snapshot, outline.tree()).ok()?.on_disk);
    search.take(inputs.overlay.files.values().chain(vendored.values()));
    search.undo_patches(inputs, &outline, &vendored);
    let mut overlay = tree::from_hashes(hashes);
    search.give_content(&mut overlay);
    search.is_done().then_some(overlay)
}

struct ContentSearch {
    missing: HashSet<Digest>,
    found: HashMap<Digest, Entry>,
}

impl ContentSearch {
    fn is_done(&self) -> bool {
        self.missing.is_empty()
    }

    fn give_content(&self, files: &mut Tree) {
        for file in files.values_mut() {
            if let Entry::HashOnly(hash) = file
                && let Some(found) = self.found.get(&hash.digest)
            {
                *file = found.with_mode(hash.mode);
            }
        }
    }

    /// Keeps those of `files` that have a missing hash.
    fn take<'f>(&mut self, files: impl IntoIterator<Item = &'f Entry>) {
        for file in files {
            if let Some(digest) = file.digest()
                && self.missing.remove(&digest)
            {
                self.found.insert(digest, file.clone());
            }
        }
    }

    /// Keeps what `files` were before the patches of `inputs`. Returns the files for which the
    /// search was cut short.
    fn undo_patches(
        &mut self,
        inputs: &Inputs,
        outline: &Build,
        files: &Tree,
    ) -> HashSet<TreePath> {
        if self.is_done() {
            return HashSet::new();
        }
        let mut series = Vec::new();
        for (patch, applied) in inputs.series.iter().zip(&outline.applied) {
            let note = inputs.last_written.note_for(patch.file());
            let offsets: &[i64] = note.map_or(&[], |note| &note.offsets);
            if !offsets.is_empty() && !inputs.format.holds_record() {
                read_log::add_unknown("the local record of the last write");
            }
            series.push(AppliedPatch {
                patch: &patch.patch,
                applied,
                offsets,
            });
        }
        let Undone { found, gave_up } = patch::undo(&series, files, &self.missing);
        self.missing.retain(|digest| !found.contains_key(digest));
        self.found.extend(found);
        gave_up
    }

    /// Searches another state of the repository. One that does not load has nothing to give.
    fn look_in(&mut self, snapshot: &Snapshot) {
        let Ok(inputs) = Inputs::load(snapshot, ConflictedLock::Refuse) else {
            return;
        };
        let Ok(vendored) = inputs.read_vendored(snapshot, &Tree::new()) else {
            return;
        };
        let files = tree::from_files(&vendored.on_disk);
        self.take(files.values());
        let hashes = inputs.lock.as_ref().map(|lock| lock.placed_upstream());
        let base = tree::from_hashes(&hashes.unwrap_or_default());
        if let Ok(outline) = Build::replay(&inputs.manifest, base, &inputs.series) {
            self.undo_patches(&inputs, &outline, &files);
        }
    }
}
