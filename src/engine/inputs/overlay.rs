//! Reads the folders whose files are laid over the charts.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::{Error, Result};
use crate::base::path::TreePath;
use crate::base::tree::{Files, Tree};
use crate::effects::snapshot::{EntryKind, Snapshot, Vendored};
use crate::model::manifest::{MANIFEST, Manifest, OverlayFolder};

/// The overlays of all charts.
#[derive(Clone, Default)]
pub(crate) struct Overlay {
    /// Each file as git sees it, at its path in a dest.
    pub(crate) files: Tree,
    /// For each of those paths, where the file is in its overlay.
    pub(crate) sources: BTreeMap<TreePath, TreePath>,
    /// The files as they are stored, by those sources.
    pub(super) stored: Files,
}

impl Overlay {
    /// A file that git ignores, such as an editor's backup, is no part of an overlay.
    pub(crate) fn read(snapshot: &Snapshot, manifest: &Manifest) -> Result<Overlay> {
        let mut overlay = Overlay::default();
        for chart in &manifest.charts {
            let Some(folder) = &chart.overlay else {
                continue;
            };
            let mut found = read_folder(snapshot, folder)?;
            for (source, file) in found.as_git_sees_it(snapshot, &Tree::new(), &[])? {
                if let Some(name) = source.below(&folder.path) {
                    let path = chart.layout.dest.join(&name);
                    overlay.files.insert(path.clone(), file);
                    overlay.sources.insert(path, source);
                }
            }
            overlay.stored.append(&mut found.on_disk);
        }
        Ok(overlay)
    }
}

fn read_folder(snapshot: &Snapshot, folder: &OverlayFolder) -> Result<Vendored> {
    let OverlayFolder { path, line } = folder;
    let refuse = |why: &str, hint: &str| {
        Error::invalid(format!("the overlay `{path}` {why}"), hint).at_line(MANIFEST, *line)
    };
    for step in path.folders().chain([path.as_str()]) {
        match snapshot.kind(step)? {
            Some(EntryKind::Link) => {
                let hint = "put a real folder of the package in its place";
                return Err(refuse(
                    &format!("is reached through the symlink `{step}`"),
                    hint,
                ));
            }
            Some(EntryKind::File) => {
                return Err(refuse(
                    "is not a folder",
                    "name the folder that holds your files",
                ));
            }
            Some(EntryKind::Folder) | None => {}
        }
    }
    let found = Vendored::read(
        snapshot,
        &BTreeSet::from([path.clone()]),
        &Tree::new(),
        &|_| false,
        &|_| false,
    )?;
    if found.on_disk.is_empty() {
        let hint = "put your files there, laid out as in the chart, and add them to git; or remove \
                    `overlay`";
        return Err(refuse("has no files that git would keep", hint));
    }
    Ok(found)
}
