//! Measures how far the vendored files are from what the recipe makes of one release.

use super::Pinned;
use super::download::RecipeDownload;
use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, Files, Tree};
use crate::base::{line_diff, text, wording};
use crate::commands::import::recipe::simulate::{self, DownloadContents};
use crate::commands::import::recipe::{RecipeFs, RecipeStep};
use crate::commands::import::working_tree::layout_in;
use crate::effects::snapshot::Snapshot;
use crate::effects::source::Fetched;
use crate::model::chart::archive;
use crate::model::layout::{self, Layout};
use crate::model::patch::{self, Dest, Patch, Scope};
use crate::model::source::ChartRequest;

/// Gets the release that `request` asks for, and compares it with the vendored files.
pub(super) fn release(download: &RecipeDownload<'_>, mut request: ChartRequest) -> Result<Pinned> {
    let snapshot = download.working_tree.snapshot;
    let fetched = download.get(&request)?;
    let contents = contents_of(&fetched, &request, snapshot.limits());
    let layouts = Layouts::of(download, &contents);
    let expected = apply_patches(download, &layouts, layouts.place(&fetched.files));
    let vendored = layouts.read_vendored(snapshot, &expected)?;
    if vendored.is_empty() && !expected.is_empty() {
        return Err(nothing_vendored(&layouts));
    }
    if request.version.is_some() {
        request.version = fetched.pin.version;
    }
    Ok(Pinned {
        request,
        contents,
        distance: distance(&expected, &vendored),
    })
}

fn contents_of(fetched: &Fetched, request: &ChartRequest, limits: &Limits) -> DownloadContents {
    // A packaged chart unpacks into a folder of its name.
    let top = if request.source.serves_packaged_charts() {
        let chart_yaml = fetched.files.get("Chart.yaml");
        let name = chart_yaml.and_then(|file| archive::read_metadata(file.bytes(), limits).name);
        Some(name.unwrap_or_else(|| request.name.clone()))
    } else {
        fetched.top.clone()
    };
    DownloadContents {
        files: fetched.files.keys().map(TreePath::to_string).collect(),
        top,
        revision: fetched.pin.version.clone().unwrap_or_default(),
    }
}

/// Where the recipe puts its downloads in its own package.
struct Layouts(Vec<MountedLayout>);

struct MountedLayout {
    layout: Layout,
    /// Whether it is of the download that is measured. The others matter for the dests they claim.
    is_measured: bool,
}

impl Layouts {
    /// Plays the recipe, with `contents` for the download that is measured.
    fn of(download: &RecipeDownload<'_>, contents: &DownloadContents) -> Layouts {
        let package = &download.working_tree.snapshot.package;
        let mut known = vec![None; download.recipe.fetches.len()];
        known[download.index] = Some(contents.clone());
        let mounts = simulate::play(download.recipe, &known, &download.working_tree).mounts;
        let mut layouts = Vec::new();
        for mount in &mounts {
            if let Some(layout) = layout_in(package, mount) {
                layouts.push(MountedLayout {
                    layout,
                    is_measured: mount.fetch == download.index,
                });
            }
        }
        Layouts(layouts)
    }

    fn all(&self) -> impl Iterator<Item = &Layout> {
        self.0.iter().map(|mounted| &mounted.layout)
    }

    fn measured(&self) -> impl Iterator<Item = &Layout> {
        self.0
            .iter()
            .filter(|mounted| mounted.is_measured)
            .map(|mounted| &mounted.layout)
    }

    /// Puts the release's `files` into their dests.
    fn place(&self, files: &Files) -> Tree {
        let mut parts = Vec::new();
        for MountedLayout {
            layout,
            is_measured,
        } in &self.0
        {
            let part = if *is_measured {
                tree::from_files(&archive::subtree(files.clone(), layout.path.as_ref()))
            } else {
                Tree::new()
            };
            parts.push(part);
        }
        layout::place(self.all().zip(&parts))
    }

    /// The vendored files that the measured download has to answer for.
    fn read_vendored(&self, snapshot: &Snapshot, expected: &Tree) -> Result<Tree> {
        let mut vendored = Tree::new();
        for layout in self.measured() {
            let mut paths = snapshot.list(layout.dest.as_str(), &|_| false)?;
            paths.retain(|path| expected.contains_key(path) || self.belongs_to(layout, path));
            vendored.extend(tree::from_files(&snapshot.read(paths)?));
        }
        Ok(vendored)
    }

    /// Whether any file at `path` would be from `layout`. With `only`, a dest may be shared.
    fn belongs_to(&self, layout: &Layout, path: &TreePath) -> bool {
        let dests = self.all().map(|other| &other.dest);
        layout.only.is_empty() && layout::owner(dests, path) == Some(&layout.dest)
    }
}

/// Applies those of the recipe's patches that fit. The others may be for another download.
fn apply_patches(download: &RecipeDownload<'_>, layouts: &Layouts, mut tree: Tree) -> Tree {
    let working_tree = download.working_tree;
    let dests: Vec<Dest> = layouts
        .all()
        .map(|layout| Dest {
            chart: String::new(),
            path: layout.dest.clone(),
            source_folder: layout.path.clone(),
        })
        .collect();
    let scope = Scope {
        dests: &dests,
        chart: None,
        strip: None,
    };
    for located in &download.recipe.steps {
        if let RecipeStep::Patch { file, .. } = &located.step
            && let Some(text) = working_tree.read(file)
            && let Ok(patch) = Patch::parse(text.as_bytes(), working_tree.snapshot.limits())
            && let Ok(applied) = patch::apply(&patch, &scope, &tree)
        {
            tree = applied.tree;
        }
    }
    tree
}

fn nothing_vendored(layouts: &Layouts) -> Error {
    const LISTED: usize = 3;
    let dests = wording::list_some(layouts.measured().map(|layout| &layout.dest), LISTED);
    Error::invalid(
        format!("nothing is vendored at `{dests}`, so there is no version to pin"),
        hint!(
            "run the recipe once, or start anew with {}",
            Run::Add.arg("SOURCE")
        ),
    )
}

/// The lines that differ, and one more for each file that does, so that a mode counts too.
fn distance(expected: &Tree, vendored: &Tree) -> usize {
    let mut distance = 0;
    for path in tree::differing(expected, vendored) {
        let old = lines_to_compare(expected.get(&path));
        let new = lines_to_compare(vendored.get(&path));
        distance += 1;
        for edit in line_diff::between(&old, &new) {
            distance += edit.old.len() + edit.new.len();
        }
    }
    distance
}

/// Unknown content can match no line of the other side, just as a missing file cannot.
fn lines_to_compare(entry: Option<&Entry>) -> Vec<&[u8]> {
    match entry.and_then(Entry::known) {
        Some(file) => text::lines(file.bytes()),
        None => Vec::new(),
    }
}
