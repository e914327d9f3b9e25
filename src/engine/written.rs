//! What a command wrote, as reports give it.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::base::path::TreePath;
use crate::effects::rescue::SoleCopy;
use crate::effects::transaction::Plan;
use crate::effects::workspace::Package;
use crate::model::lock::LockedChart;
use crate::model::manifest;

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The file is new.
    Added,
    /// It has other content, or another mode.
    Modified,
    /// It is gone.
    Removed,
}

/// A file that a command wrote or removed.
#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub(crate) path: String,
    pub(crate) change: ChangeKind,
}

impl FileChange {
    /// The file, from the repository root (outside git, from the current folder).
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What happened to it.
    pub fn kind(&self) -> ChangeKind {
        self.change
    }
}

/// What a command wrote, or in a dry run would write.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Written {
    pub(crate) dry_run: bool,
    pub(crate) changes: Vec<FileChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saved: Option<Saved>,
}

/// The copies that were made of files that existed nowhere else.
#[derive(Debug, Serialize)]
pub(crate) struct Saved {
    pub(crate) folder: String,
    /// From the package, and so from `folder`.
    pub(crate) files: BTreeSet<TreePath>,
}

impl Saved {
    pub(super) fn new(package: &Package, folder: &Path, copies: &[&SoleCopy]) -> Saved {
        let workspace = &package.workspace;
        // A linked worktree has its git folder elsewhere.
        let folder = match workspace.inside(folder) {
            Some(rooted) => workspace.shown(&rooted),
            None => folder.display().to_string(),
        };
        Saved {
            folder,
            files: copies.iter().map(|copy| copy.path.clone()).collect(),
        }
    }
}

/// The changes of `plan`, without those to our own state.
pub(super) fn changes(package: &Package, plan: &Plan) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for (path, change) in plan.changes() {
        if manifest::is_state(path.as_str()) {
            continue;
        }
        let change = match (&change.before, &change.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        changes.push(FileChange {
            path: package.shown(path),
            change,
        });
    }
    changes
}

/// The release at which a chart was vendored.
#[derive(Debug, Serialize)]
pub(crate) struct ChartVersion {
    pub(crate) name: String,
    pub(crate) dest: String,
    /// The version, or else the start of the commit or digest.
    pub(crate) version: String,
    /// What the lock had, if that was another.
    pub(crate) previous: Option<String>,
}

impl ChartVersion {
    pub(crate) fn new(
        package: &Package,
        now: &LockedChart,
        before: Option<&LockedChart>,
    ) -> ChartVersion {
        let version = now.pin.label();
        ChartVersion {
            name: now.name.clone(),
            dest: package.shown(&now.layout.dest),
            previous: before
                .map(|before| before.pin.label())
                .filter(|previous| *previous != version),
            version,
        }
    }
}
