//! What a hint about git's index or a commit needs of the working tree, on which commands act.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::hint::{CommandLine, Run};
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::tree;
use crate::effects::snapshot::{At, Snapshot};
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{ConflictedLock, Inputs};
use crate::engine::paused;
use crate::model::layout;

/// How many vendored files a `git add` names before it names their dests.
const MOST_FILES: usize = 5;

/// How the working tree stands to the state that was checked.
pub(super) enum WorkingTree {
    Same,
    /// The files that differ.
    Differs {
        inputs: BTreeSet<InputPath>,
        vendored: BTreeSet<TreePath>,
    },
    /// It cannot be loaded, or an upgrade has stopped in it.
    Unknown,
}

impl WorkingTree {
    pub(super) fn beside(comparison: &Comparison<'_>) -> WorkingTree {
        if comparison.snapshot.at == At::Disk {
            return WorkingTree::Same;
        }
        WorkingTree::read(comparison).unwrap_or(WorkingTree::Unknown)
    }

    fn read(comparison: &Comparison<'_>) -> Result<WorkingTree> {
        if paused::is_in_progress(comparison.package())? {
            return Ok(WorkingTree::Unknown);
        }
        let disk = Snapshot::new(comparison.package(), At::Disk)?;
        let loaded = Inputs::load(&disk, ConflictedLock::Refuse)?;
        let expected = comparison.expected();
        let on_disk = loaded.read_vendored(&disk, expected)?;
        let actual = on_disk.as_git_sees_it(&disk, expected, &loaded.last_written.records)?;
        let inputs = tree::differing(&loaded.hashes(), &comparison.inputs.hashes());
        let vendored = tree::differing(&actual, &comparison.actual);
        if inputs.is_empty() && vendored.is_empty() {
            return Ok(WorkingTree::Same);
        }
        Ok(WorkingTree::Differs { inputs, vendored })
    }
}

/// `git add` for `inputs` and the `vendored` files, and for nothing else.
pub(super) fn git_add(
    comparison: &Comparison<'_>,
    inputs: impl IntoIterator<Item = impl ToString>,
    vendored: &BTreeSet<TreePath>,
) -> CommandLine {
    let mut command = Run::Git.arg("add");
    for input in inputs {
        command = command.path(input);
    }
    let dests = comparison.inputs.all_dests();
    // A whole dest would bring the user's own files in it along.
    let names_dests = vendored.len() > MOST_FILES && comparison.inputs.manifest.ignore.is_empty();
    let mut places = BTreeSet::new();
    for path in vendored {
        match layout::owner(&dests, path) {
            Some(dest) if names_dests => places.insert(comparison.inputs.pathspec(dest)),
            _ => places.insert(comparison.inputs.pathspec(path)),
        };
    }
    places.into_iter().fold(command, CommandLine::path)
}
