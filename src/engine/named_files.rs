//! The vendored files that a patch names, for a command that cannot apply it.

use std::collections::BTreeSet;

use crate::base::path::TreePath;
use crate::base::tree::HashTree;
use crate::effects::snapshot::Snapshot;
use crate::engine::inputs::Inputs;
use crate::model::lock::Lock;
use crate::model::patch::{self, Dest, Scope};
use crate::model::series::SeriesEntry;

/// Knows a package's files by its lock and its dests, and so needs no upstream.
pub(crate) struct NamedFiles<'a> {
    snapshot: &'a Snapshot,
    dests: Vec<Dest>,
    locked: HashTree,
}

impl<'a> NamedFiles<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, inputs: &Inputs) -> NamedFiles<'a> {
        let locked = inputs.lock.as_ref().map(Lock::placed_upstream);
        NamedFiles {
            snapshot,
            dests: inputs.manifest.dests(),
            locked: locked.unwrap_or_default(),
        }
    }

    /// The files that `text`, which is all or part of the patch of `entry`, may mean.
    pub(crate) fn in_text(&self, entry: &SeriesEntry, text: &[u8]) -> BTreeSet<TreePath> {
        let scope = Scope {
            dests: &self.dests,
            chart: entry.chart.as_deref(),
            strip: entry.strip,
        };
        patch::guess_files(text, &scope, &|path| self.exists(path))
    }

    fn exists(&self, path: &TreePath) -> bool {
        self.locked.contains_key(path) || matches!(self.snapshot.kind(path.as_str()), Ok(Some(_)))
    }
}
