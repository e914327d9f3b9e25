//! One download of a recipe: what the recipe takes from it, and how to get a release of it.

use crate::base::error::Result;
use crate::base::path::{self, TreePath};
use crate::commands::import::recipe::simulate::Mount;
use crate::commands::import::recipe::{Fetch, Recipe, RecipeFs};
use crate::commands::import::working_tree::WorkingTree;
use crate::effects::source::{Extent, FetchRequest, Fetched};
use crate::engine::upstream;
use crate::model::chart::archive::{self, ChartMetadata};
use crate::model::source::ChartRequest;

pub(super) struct RecipeDownload<'a> {
    pub(super) working_tree: WorkingTree<'a>,
    pub(super) recipe: &'a Recipe,
    /// Which of the recipe's downloads it is.
    pub(super) index: usize,
    /// Where its files are predicted to go.
    mounts: Vec<&'a Mount>,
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
        RecipeDownload {
            working_tree,
            recipe,
            index,
            mounts,
        }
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
        let mut fetched = upstream::require_release(cx, fetch)?;
        if let Some(folder) = folder {
            let files = fetched.files.into_iter();
            fetched.files = files
                .map(|(path, file)| (folder.join(&path), file))
                .collect();
        }
        Ok(fetched)
    }

    /// What the vendored Chart.yaml says.
    pub(super) fn vendored_identity(&self) -> ChartMetadata {
        let limits = self.working_tree.snapshot.limits();
        match self
            .mounts
            .iter()
            .find_map(|mount| self.chart_yaml_near(&mount.dest))
        {
            Some(text) => archive::read_metadata(text.as_bytes(), limits),
            None => ChartMetadata::default(),
        }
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
