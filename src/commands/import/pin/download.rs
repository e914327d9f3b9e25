//! One download of a recipe: what the recipe takes from it, and how to get a release of it.

use std::collections::BTreeMap;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::file::File;
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Files};
use crate::commands::import::recipe::simulate::Mount;
use crate::commands::import::recipe::{Fetch, Presence, Recipe, RecipeFs};
use crate::commands::import::working_tree::{WorkingTree, rooted};
use crate::effects::source::{DISTRUST_HINT, Extent, FetchRequest, Fetched};
use crate::engine::upstream;
use crate::model::chart::archive::{self, ChartMetadata};
use crate::model::layout::Shape;
use crate::model::source::ChartRequest;

pub(super) struct RecipeDownload<'a> {
    pub(super) working_tree: WorkingTree<'a>,
    pub(super) recipe: &'a Recipe,
    /// Which of the recipe's downloads it is.
    pub(super) index: usize,
    /// Where its files are predicted to go.
    mounts: Vec<&'a Mount>,
    /// What the vendored Chart.yaml says.
    pub(super) identity: ChartMetadata,
}

impl<'a> RecipeDownload<'a> {
    pub(super) fn new(
        working_tree: WorkingTree<'a>,
        recipe: &'a Recipe,
        predicted_mounts: &'a [Mount],
        index: usize,
    ) -> RecipeDownload<'a> {
        let mounts = predicted_mounts
            .iter()
            .filter(|mount| mount.fetch == index)
            .collect();
        let mut download = RecipeDownload {
            working_tree,
            recipe,
            index,
            mounts,
            identity: ChartMetadata::default(),
        };
        download.identity = download.vendored_identity().unwrap_or_default();
        download
    }

    /// Whether it is built only when it is needed, and is not there now.
    pub(super) fn is_unbuilt(&self) -> bool {
        let is_unbuilt = |mount: &&Mount| {
            let is_untracked = mount.presence(&self.working_tree) == Presence::Ignored
                || self.recipe.working_folders.contains(&mount.dest);
            let names = self.working_tree.names(&mount.dest).unwrap_or_default();
            is_untracked
                && names.is_empty()
                && self
                    .working_tree
                    .file(&mount.place_on_disk(&self.working_tree))
                    .is_none()
        };
        !self.mounts.is_empty() && self.mounts.iter().all(is_unbuilt)
    }

    /// The files of the archive that `mount` is kept as, placed at `dest`.
    pub(super) fn unpack_copy(&self, mount: &Mount, dest: &TreePath) -> Result<Files> {
        let place = mount.place_on_disk(&self.working_tree);
        let Some(file) = self.working_tree.file(&place) else {
            return Ok(Files::new());
        };
        let files = archive::unpack_at(file.bytes(), dest, self.working_tree.snapshot.limits());
        files.map_err(|error| error.about(path::name(&place)))
    }

    /// The vendored files of its first folder, by their paths in the download.
    pub(super) fn copy(&self) -> BTreeMap<String, File> {
        let Some(mount) = self.mounts.first() else {
            return BTreeMap::new();
        };
        let Some(Ok(dest)) = rooted(&mount.dest).map(TreePath::parse) else {
            return BTreeMap::new();
        };
        let top = self.working_tree.snapshot.of_folder("");
        let files = match mount.shape {
            Shape::Packed => self.unpack_copy(mount, &dest),
            Shape::Folder | Shape::File => top
                .list(dest.as_str(), &|_| false)
                .and_then(|paths| top.read(paths)),
        };
        let mut copy = BTreeMap::new();
        for (file, content) in files.unwrap_or_default() {
            if let Some(name) = file.below(&dest) {
                copy.insert(path::join(&mount.path, name.as_str()), content);
            }
        }
        copy
    }

    /// What the recipe says of it.
    pub(super) fn fetch(&self) -> &'a Fetch {
        &self.recipe.fetches[self.index]
    }

    /// The folder of the source that holds all that the recipe takes. `None` means all of it.
    pub(super) fn used_folder(&self) -> Option<TreePath> {
        if self.fetch().source.serves_packaged_charts() {
            return None;
        }
        let first = self.mounts.first()?.path.as_str();
        let common = path::folders(first).chain([first]).rfind(|folder| {
            self.mounts
                .iter()
                .all(|mount| path::is_within(&mount.path, folder))
        })?;
        let is_glob = common.contains(['*', '?', '[']);
        if is_glob {
            return None;
        }
        TreePath::parse(common).ok()
    }

    /// Gets the used folder of one release, with paths that start at the top of the download.
    pub(super) fn get(&self, request: &ChartRequest) -> Result<Fetched> {
        let WorkingTree { cx, snapshot } = self.working_tree;
        let folder = self.used_folder();
        let fetch = FetchRequest {
            chart: request,
            locked: None,
            path: folder.as_ref(),
            extent: Extent::Folder,
            fetch_mode: cx.fetch_mode(),
            local: snapshot,
        };
        let mut fetched =
            upstream::require_release(cx, fetch).map_err(|error| offer_digest(error, request))?;
        if let Some(folder) = folder {
            let files = fetched.files.into_iter();
            fetched.files = files
                .map(|(path, file)| (folder.join(&path), file))
                .collect();
        }
        Ok(fetched)
    }

    fn vendored_identity(&self) -> Option<ChartMetadata> {
        let mount = self.mounts.first()?;
        let text = if mount.shape == Shape::Packed {
            self.copy()
                .get(&path::join(&mount.path, CHART_FILE))?
                .bytes()
                .to_vec()
        } else {
            let mut mounts = self.mounts.iter();
            mounts
                .find_map(|mount| self.chart_yaml_near(&mount.dest))?
                .into_bytes()
        };
        Some(archive::read_metadata(
            &text,
            self.working_tree.snapshot.limits(),
        ))
    }

    /// The text of the Chart.yaml in `dest`, or else of one in a folder directly in it.
    fn chart_yaml_near(&self, dest: &str) -> Option<String> {
        if let Some(text) = self.chart_yaml_in(dest) {
            return Some(text);
        }
        let names = self.working_tree.names(dest)?;
        names
            .iter()
            .find_map(|name| self.chart_yaml_in(&path::join(dest, name)))
    }

    fn chart_yaml_in(&self, folder: &str) -> Option<String> {
        self.working_tree.read(&format!("{folder}/Chart.yaml"))
    }
}

/// There is no manifest yet that could take a `digest`.
fn offer_digest(error: Error, request: &ChartRequest) -> Error {
    let (ErrorKind::WrongIndexDigest { served }, Some(version)) = (error.kind(), &request.version)
    else {
        return error;
    };
    let chart = Run::Add.arg(request.chart_name()).arg("--repo");
    let release = chart
        .arg(request.source.shown())
        .arg("--version")
        .arg(version);
    let add = release.arg("--digest").arg(served).arg("--capture");
    error.with_hint(hint!("{}, run {}", DISTRUST_HINT, add))
}
