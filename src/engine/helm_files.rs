//! Reads the files in which a chart of the user's own names its dependencies.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::file::File;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Files};
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::model::dependency::HELM_FILES;

/// For the chart in `folder`. There are none if that is no chart.
pub(crate) fn read(snapshot: &Snapshot, folder: &str) -> Result<Files> {
    let mut files = Files::new();
    for path in paths(snapshot, folder)? {
        if let Some(file) = snapshot.file(&path, Limit::Patch)? {
            files.insert(path, file);
        }
    }
    Ok(files)
}

/// A parent's files for Helm, which reads through symlinks.
pub(crate) struct ParentFiles {
    /// Each link has its target's content.
    pub(crate) files: Files,
    /// Other charts may share what these lead to, so they are not ours to edit.
    pub(crate) links: BTreeSet<TreePath>,
}

pub(crate) fn read_through_links(snapshot: &Snapshot, folder: &str) -> Result<ParentFiles> {
    let mut parent = ParentFiles {
        files: Files::new(),
        links: BTreeSet::new(),
    };
    for path in paths(snapshot, folder)? {
        let file = if snapshot.kind(path.as_str())? == Some(EntryKind::Link) {
            parent.links.insert(path.clone());
            link_target(snapshot, &path).map_err(|error| error.at(&path))?
        } else {
            snapshot.file(&path, Limit::Patch)?
        };
        parent.files.extend(file.map(|file| (path, file)));
    }
    Ok(parent)
}

fn link_target(snapshot: &Snapshot, link: &TreePath) -> Result<Option<File>> {
    let end = snapshot.follow(link.as_str())?;
    match TreePath::parse(&end.rooted) {
        Ok(target) => snapshot.of_folder("").file(&target, Limit::Patch),
        Err(_) => Ok(None),
    }
}

fn paths(snapshot: &Snapshot, folder: &str) -> Result<Vec<TreePath>> {
    if snapshot.kind(&path::join(folder, CHART_FILE))?.is_none() {
        return Ok(Vec::new());
    }
    let paths = HELM_FILES.map(|name| TreePath::parse(&path::join(folder, name)));
    Ok(paths.into_iter().flatten().collect())
}
