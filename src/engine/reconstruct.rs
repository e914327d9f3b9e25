//! Fills in upstream files that are known only by their locked hash, from what the repository has.
//!
//! Unpatched files are found by that hash; patched ones by undoing the patches. The index and HEAD, each
//! with its own patches, are asked for whatever is still missing.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::digest::Digest;
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::read_vendored;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Upstream;
use crate::model::layout;
use crate::model::patch::{self, Undone};
use crate::model::series::build::Build;

struct Pool {
    found: HashMap<Digest, Entry>,
    wanted: HashSet<Digest>,
}

impl Pool {
    /// Takes what `files` hold or, with the patches of `inputs` undone, once held. `outline` is an
    /// application of those patches, which need not have known any content.
    fn draw(
        &mut self,
        inputs: &Inputs,
        outline: Option<&Build>,
        files: &Tree,
    ) -> HashSet<TreePath> {
        self.found.extend(
            files
                .values()
                .filter_map(|file| Some((file.digest()?, file.clone())))
                .filter(|(digest, _)| self.wanted.remove(digest)),
        );
        let Some(outline) = outline.filter(|_| !self.wanted.is_empty()) else {
            return HashSet::new();
        };
        let notes = inputs.lock.as_ref().map_or(&[][..], |lock| &lock.patches);
        let offsets = |file: &TreePath| {
            notes
                .iter()
                .find(|note| note.file == *file)
                .map_or(&[][..], |note| &note.offsets)
        };
        let series: Vec<_> = inputs
            .series
            .iter()
            .zip(&outline.applied)
            .map(|(member, stage)| (&member.patch, stage, offsets(&member.entry.file)))
            .collect();
        let Undone { found, gave_up } = patch::undo(&series, files, &self.wanted);
        self.wanted.retain(|digest| !found.contains_key(digest));
        self.found.extend(found);
        gave_up
    }

    fn draw_from(&mut self, snapshot: &Snapshot) -> Option<()> {
        let inputs = Inputs::load(snapshot, Conflicted::Refuse).ok()?;
        let listed = inputs.lock.as_ref().map(|lock| {
            layout::place(
                lock.charts
                    .iter()
                    .map(|chart| (&chart.layout, &chart.files)),
            )
        });
        let base = listed
            .unwrap_or_default()
            .into_iter()
            .map(|(path, hash)| (path, Entry::HashOnly(hash)))
            .collect();
        let outline = Build::replay(&inputs.manifest, base, &inputs.series).ok();
        self.draw(
            &inputs,
            outline.as_ref(),
            &crate::base::tree::from_files(
                &read_vendored(snapshot, &inputs, &Tree::new()).ok()?.on_disk,
            ),
        );
        Some(())
    }
}

/// Gives content to the files of `charts` that `outline` places. `candidates` are the ways to see the
/// snapshot's own files. Returns the files for which the search was cut short.
pub(crate) fn fill(
    snapshot: &Snapshot,
    inputs: &Inputs,
    outline: &Build,
    candidates: &[&Tree],
    charts: &mut [Upstream],
) -> BTreeSet<TreePath> {
    let wanted = outline
        .base
        .values()
        .filter(|file| !file.is_known())
        .filter_map(Entry::digest)
        .collect();
    let (mut pool, mut gave_up) = (
        Pool {
            found: HashMap::new(),
            wanted,
        },
        BTreeSet::new(),
    );
    pool.draw(
        inputs,
        None,
        &Tree::from([(TreePath::fixed("empty"), Entry::plain(""))]),
    );
    for files in candidates {
        gave_up.extend(pool.draw(inputs, Some(outline), files));
    }
    let index = || {
        Snapshot::new(&snapshot.package, At::Index)
            .ok()
            .filter(|_| snapshot.at == At::Disk)
    };
    for other in [&index as &dyn Fn() -> _, &|| {
        Snapshot::head(&snapshot.package)
    }] {
        if let Some(other) = (!pool.wanted.is_empty()).then(other).flatten() {
            pool.draw_from(&other);
        }
    }
    for file in charts
        .iter_mut()
        .flat_map(|chart| chart.files.values_mut())
        .filter(|file| !file.is_known())
    {
        if let Some(found) = file.digest().and_then(|digest| pool.found.get(&digest)) {
            *file = found.with_mode(file.mode());
        }
    }
    gave_up
}
