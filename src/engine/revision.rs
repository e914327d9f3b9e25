//! Changes to the series. Nothing is saved until the whole new series has been replayed, and gives
//! the tree that it should.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree, Tree};
use crate::effects::transaction::Plan;
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, Causes};
use crate::engine::inputs::Inputs;
use crate::engine::last_written::LastWritten;
use crate::engine::plan;
use crate::model::lock::{Lock, LockedChart};
use crate::model::manifest::Manifest;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::series::build::Build;
use crate::model::series::{self, SeriesPatch, safety};

/// What a command wants the package to become.
pub(crate) struct Revision {
    pub(crate) series: Vec<SeriesPatch>,
    /// The new manifest, if it changes.
    pub(crate) manifest: Option<EditedManifest>,
    /// What the series has to give.
    pub(crate) tree: Tree,
    /// The vendored files to write.
    pub(crate) write: BTreeSet<TreePath>,
}

impl Revision {
    /// The package as it is.
    pub(crate) fn unchanged(comparison: &Comparison<'_>) -> Revision {
        Revision {
            series: comparison.inputs.series.clone(),
            manifest: None,
            tree: comparison.expected().clone(),
            write: BTreeSet::new(),
        }
    }

    /// All that has to be written. `causes` are those of the drift before the revision.
    pub(crate) fn plan(&self, comparison: &Comparison<'_>, causes: &Causes) -> Result<Plan> {
        let inputs = &comparison.inputs;
        let build = self.replay(comparison)?;
        let mut plan = Plan::default();
        plan.keep_copies(comparison.sole_copies());
        for dropped in plan::lacking(&inputs.series, &self.series) {
            plan.keep_copy(dropped.file(), &inputs.files[dropped.file()]);
        }
        plan::vendored_files(
            &mut plan,
            comparison.package(),
            &comparison.vendored.on_disk,
            build.tree(),
            &self.write,
        )?;
        plan::series(&mut plan, inputs, self.new_manifest(inputs), &self.series)?;
        if let Some(manifest) = &self.manifest {
            plan::manifest(&mut plan, inputs, &manifest.bytes);
        }
        let written = self.last_written(comparison, causes);
        let lock = Lock::new(
            unmoved_pins(comparison),
            build.notes(&self.series),
            &written,
        );
        plan::lock(&mut plan, inputs, &lock);
        Ok(plan)
    }

    fn new_manifest<'a>(&'a self, inputs: &'a Inputs) -> &'a Manifest {
        match &self.manifest {
            Some(edited) => &edited.manifest,
            None => &inputs.manifest,
        }
    }

    fn replay(&self, comparison: &Comparison<'_>) -> Result<Build> {
        let manifest = self.new_manifest(&comparison.inputs);
        let unsaved = |error: Error| error.about("nothing was saved").without_line();
        let build = Build::replay(manifest, comparison.build.base.clone(), &self.series)
            .map_err(unsaved)?;
        safety::check(manifest, build.tree()).map_err(unsaved)?;
        if let Some(path) = tree::differing(build.tree(), &self.tree).first() {
            let message = "nothing was saved, because the new series would not give this file back";
            let hint = "if the message holds a diff, take that out; otherwise please report it";
            return Err(Error::invalid(message, hint).at(path));
        }
        Ok(build)
    }

    /// The new record of what was written. It is the new tree, except where a file stays out of
    /// date: that has to be known as such afterwards too.
    fn last_written(&self, comparison: &Comparison<'_>, causes: &Causes) -> HashTree {
        let mut written = tree::hashes(&self.tree);
        for path in tree::differing(&self.tree, &comparison.actual) {
            let is_compared = comparison.in_focus(&path);
            if is_compared && self.write.contains(&path) {
                continue;
            }
            let cause = causes.get(&path).copied();
            if cause == Some(Cause::OutOfDate) {
                let as_it_is = comparison.actual.get(&path).and_then(Entry::hash);
                tree::set(&mut written, &path, as_it_is);
            } else if (cause == Some(Cause::EditedAndOutOfDate) || !is_compared)
                && let Some(old) = comparison.inputs.last_written.ours()
            {
                tree::set(&mut written, &path, old.get(&path).copied());
            }
        }
        written
    }
}

/// The lock's entries as they are, since only `update` and `upgrade` move a pin. A lock that is
/// missing, wrong or in conflict gets new ones.
fn unmoved_pins(comparison: &Comparison<'_>) -> Vec<LockedChart> {
    let inputs = &comparison.inputs;
    match inputs.last_written {
        LastWritten::Recorded(_) => inputs.locked_charts().to_vec(),
        LastWritten::Unknown | LastWritten::Conflicted(_) => comparison.lock_entries(),
    }
}

/// Takes the items off the manifest's `patches` list that name a deleted patch, and the globs that
/// match nothing once only the `kept` patches are left.
pub(crate) fn unlist(editor: &mut Editor<'_>, inputs: &Inputs, kept: &[SeriesPatch]) -> Result<()> {
    let Some(rules) = &inputs.manifest.patches else {
        return Ok(());
    };
    let files = inputs.patch_files_with(kept);
    // From the end, so that the earlier indexes stay right.
    for (index, rule) in rules.iter().enumerate().rev() {
        // A name such as `[1].diff` would turn into a glob once its file is gone.
        let names_deleted_patch = plan::lacking(&inputs.series, kept)
            .any(|deleted| deleted.file().as_str() == rule.file.as_str());
        if names_deleted_patch || !series::has_match(&inputs.manifest, &files, &rule.file) {
            editor.remove("patches", index)?;
        }
    }
    Ok(())
}
