//! Measures how far the vendored files are from what the recipe makes of one release.

use super::Pinned;
use super::download::RecipeDownload;
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, Mode};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, CHART_FILE, Files, Tree};
use crate::base::{text, wording};
use crate::commands::import::distance;
use crate::commands::import::recipe::simulate::{self, DownloadContents, Mount};
use crate::commands::import::recipe::{RecipeFs, RecipeStep};
use crate::commands::import::working_tree::layout_in;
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
    let vendored = layouts.read_vendored(download, &expected)?;
    let is_unbuilt = download.is_unbuilt();
    if vendored.is_empty() && !expected.is_empty() && !is_unbuilt {
        return Err(nothing_vendored(&layouts));
    }
    if request.git_ref.is_none() && fetched.pin.version.is_some() {
        request.version = fetched.pin.version;
    }
    let chart_files = expected
        .iter()
        .filter(|(path, _)| path.name() == CHART_FILE);
    let outermost = chart_files.min_by_key(|(path, _)| path.folders().count());
    let chart_file = outermost.and_then(|(_, entry)| entry.known());
    let identity = chart_file.map(|file| archive::read_metadata(file.bytes(), snapshot.limits()));
    let is_packed = layouts.measured().any(Layout::is_packed);
    let expected = comparable(&expected, is_packed);
    let vendored = comparable(&vendored, is_packed);
    let distance = distance::between(&expected, &vendored);
    Ok(Pinned {
        request,
        contents,
        distance: if is_unbuilt { 0 } else { distance },
        is_unrelated: distance::are_unrelated(&expected, &vendored, distance),
        identity: identity.unwrap_or_default(),
        doubt: None,
    })
}

/// `tree` without the name and version of each chart, which may be the user's own. An archive has
/// no modes.
fn comparable(tree: &Tree, is_packed: bool) -> Tree {
    let mut tree = tree.clone();
    for (path, entry) in &mut tree {
        if let Some(file) = entry.known().filter(|_| path.name() == CHART_FILE) {
            let mut lines = text::lines(file.bytes());
            lines.retain(|line| !line.starts_with(b"name:") && !line.starts_with(b"version:"));
            *entry = Entry::new(lines.concat(), file.mode);
        }
        if is_packed {
            *entry = entry.with_mode(Mode::File);
        }
    }
    tree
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
    mount: Mount,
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
        for mount in mounts {
            if let Some(layout) = layout_in(package, &mount, &download.recipe.fetches[mount.fetch])
            {
                layouts.push(MountedLayout {
                    layout,
                    is_measured: mount.fetch == download.index,
                    mount,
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
            ..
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
    fn read_vendored(&self, download: &RecipeDownload<'_>, expected: &Tree) -> Result<Tree> {
        let snapshot = download.working_tree.snapshot;
        let mut vendored = Tree::new();
        for MountedLayout { layout, mount, .. } in self.0.iter().filter(|it| it.is_measured) {
            if layout.is_packed() {
                vendored.extend(tree::from_files(
                    &download.unpack_copy(mount, &layout.dest)?,
                ));
                continue;
            }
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
            "run the recipe once, or start again with {}",
            Run::Add.arg("SOURCE")
        ),
    )
}
