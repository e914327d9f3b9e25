//! The vendored files after a merge, as the repair of a series is to follow them.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::At;
use crate::engine::comparison::Comparison;
use crate::engine::git_merge;
use crate::engine::last_match::CaughtUp;
use crate::engine::past::Past;

pub(super) struct Resolution {
    /// The resolved files, with the changes that either side had made to its patches alone.
    pub(super) files: Tree,
    pub(super) notes: Vec<Hint>,
}

impl Resolution {
    /// `unpatched` compares the vendored files with the base.
    pub(super) fn read(past: &Past<'_>, unpatched: &Comparison<'_>) -> Resolution {
        let mut files = unpatched.actual.clone();
        let mut notes = Vec::new();
        let sides = past.joined_commits();
        for path in patched_paths(past, &sides, unpatched) {
            match CaughtUp::with(past, &sides, &path, files.get(&path)) {
                CaughtUp::Already => {}
                CaughtUp::Merged(file) => {
                    tree::set(&mut files, &path, file);
                    notes.push(hint!(
                        "one side changed a patch without updating {}; that is kept, so run {}",
                        path.as_str(),
                        Run::Update,
                    ));
                }
                CaughtUp::Collides => notes.push(hint!(
                    "one side changed a patch without updating {}, which has other lines there; \
                     that change is left out",
                    path.as_str(),
                )),
            }
        }
        files.retain(|path, _| unpatched.inputs.manifest.manages(path));
        Resolution { files, notes }
    }
}

/// The files that differ from upstream's, here or by the patches of one of the `sides`.
fn patched_paths(past: &Past<'_>, sides: &[At], unpatched: &Comparison<'_>) -> BTreeSet<TreePath> {
    let mut paths = tree::differing(unpatched.expected(), &unpatched.actual);
    for built in sides.iter().filter_map(|side| past.at(side)) {
        paths.extend(tree::differing(&built.build.base, built.build.tree()));
    }
    paths
}

/// Fails if git is still waiting for the user to resolve a vendored file.
pub(super) fn require_resolved(past: &Past<'_>, unpatched: &Comparison<'_>) -> Result<()> {
    for path in patched_paths(past, &past.sides(), unpatched) {
        let markers = git_merge::unresolved(unpatched, &path);
        if let Some(finding) = markers.or_else(|| undecided_deletion(past, unpatched, &path)) {
            return Err(finding.into());
        }
    }
    Ok(())
}

/// Where one side deletes a file that the other changes, git leaves it in place with no markers.
fn undecided_deletion(
    past: &Past<'_>,
    unpatched: &Comparison<'_>,
    path: &TreePath,
) -> Option<Finding> {
    let staged = past.vendored_file(&At::Index, path);
    let is_unmerged = staged.is_err_and(|error| error.code() == Code::Conflict);
    if !is_unmerged || !unpatched.actual.contains_key(path) {
        return None;
    }
    let lacks_it = |side: &At| {
        past.vendored_file(side, path)
            .is_ok_and(|file| file.is_none())
    };
    if !past.sides().iter().any(lacks_it) {
        return None;
    }
    let hint = hint!(
        "delete it with {} or keep it with {}, then run {}",
        Run::Git.arg("rm").path(path),
        Run::Git.arg("add").path(path),
        Run::PatchRefresh,
    );
    let finding = Finding::new(
        Code::Conflict,
        "one side deletes this file, and the other changes it",
    );
    Some(finding.at(path).with_hint(hint))
}
