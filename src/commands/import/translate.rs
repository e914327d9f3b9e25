//! Turns a recipe into the charts of a manifest: which package each download lands in, and under
//! what name.

use std::collections::BTreeMap;

use super::draft::{Draft, PatchStep};
use super::find::FoundRecipe;
use super::pin::{self, Pinned};
use super::recipe::simulate::{self, DownloadContents, Mount};
use super::recipe::{Fetch, LocatedStep, Recipe, RecipeLine, RecipeStep};
use super::working_tree::{WorkingTree, has_entry, layout_in, rooted, virtual_path};
use crate::base::digest;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::version::{self, Version};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::layout::{Layout, Shape};
use crate::model::manifest::{Chart, MANIFEST, Track};
use crate::model::source::{ChartRequest, Source};

/// A folder with one of these files is taken for a package.
const PACKAGE_MARKERS: [&str; 3] = ["Chart.yaml", "Makefile", MANIFEST];

/// The drafts that one recipe gives: for its own package, and for any sibling that it moves files
/// to.
pub(super) fn drafts(cx: &Context, found: &FoundRecipe) -> Vec<Draft> {
    let mut translation = Translation {
        found,
        own: Draft::new(found.package.clone(), &found.file, found.format),
        siblings: BTreeMap::new(),
    };
    if !has_entry(&found.package, MANIFEST) {
        translation.own.failure = translation.run(cx).err();
    }
    let mut drafts = vec![translation.own];
    drafts.extend(translation.siblings.into_values());
    drafts
}

struct Translation<'a> {
    found: &'a FoundRecipe,
    /// For the recipe's own package, which also gets all that there is to say about the recipe.
    own: Draft,
    /// By their folders.
    siblings: BTreeMap<String, Draft>,
}

impl Translation<'_> {
    fn run(&mut self, cx: &Context) -> Result<()> {
        let found = self.found;
        let recipe = found.recipe.as_ref().map_err(Error::clone)?;
        let snapshot = Snapshot::new(&found.package, At::Disk)?;
        let working_tree = WorkingTree {
            cx,
            snapshot: &snapshot,
        };
        self.own.untranslated.clone_from(&recipe.untranslated);
        self.own.patches = patch_steps(recipe);

        let mut pins = Vec::new();
        for index in 0..recipe.fetches.len() {
            pins.push(self.pin(working_tree, recipe, index)?);
        }
        let played = simulate::play(recipe, &contents_of(&pins), &working_tree);
        self.own.untranslated.extend(played.untranslated);
        for mount in &played.mounts {
            if let Some(pinned) = &pins[mount.fetch] {
                self.add_chart(mount, &recipe.fetches[mount.fetch], pinned);
            }
        }
        if self.own.charts.is_empty() && self.siblings.is_empty() {
            return Err(nothing_unpacked().at(path::name(&found.file)));
        }
        Ok(())
    }

    /// The release of the download number `index`. `None` if no step uses it, or it is left out.
    fn pin(
        &mut self,
        working_tree: WorkingTree<'_>,
        recipe: &Recipe,
        index: usize,
    ) -> Result<Option<Pinned>> {
        let first_use = recipe
            .steps
            .iter()
            .find(|located| located.step.fetch() == Some(index));
        let Some(LocatedStep { place, .. }) = first_use else {
            return Ok(None);
        };
        // A plain file beside the charts, such as a dashboard, should not keep them from being
        // imported.
        let is_optional = recipe.fetches[index].source.is_single_file() && recipe.fetches.len() > 1;
        match pin::closest(working_tree, recipe, &self.found.predicted_mounts, index) {
            Ok(pinned) => Ok(Some(pinned)),
            Err(error) if is_optional => {
                self.own.untranslated.push(place.clone());
                self.own.notes.push(format!("a file was left out: {error}"));
                Ok(None)
            }
            Err(error) => Err(self.locate(error, place)),
        }
    }

    /// Points `error` at the recipe's file: at `place`, or at the top if that is in another file.
    fn locate(&self, error: Error, place: &RecipeLine) -> Error {
        let file = &self.found.file;
        let line = if place.file == virtual_path(file) {
            place.line
        } else {
            1
        };
        error.at_line(path::name(file), line)
    }

    /// Adds the chart for `mount` to the draft of the package that it lands in, if there is one.
    fn add_chart(&mut self, mount: &Mount, fetch: &Fetch, pinned: &Pinned) {
        let Some(package) = owner(&self.found.package, mount) else {
            return;
        };
        let Some(layout) = layout_in(&package, mount) else {
            return;
        };
        let mut request = pinned.request.clone();
        request.source = seen_from(&package, &request.source, &self.found.package);
        if request.name.is_empty() {
            request.name = name_for(&layout, &pinned.contents, &request.source);
        }
        if is_archive_of_branch(&request) {
            self.own.notes.push(format!(
                "the commit of {} was not found, so the lock pins its files, and `check --fresh` \
                 fails when the branch moves",
                request.source.shown()
            ));
        }
        let track = track_for(fetch, &request);
        self.draft_for(package).charts.push(Chart {
            track,
            ..Chart::new(request, layout)
        });
    }

    fn draft_for(&mut self, package: Package) -> &mut Draft {
        if package.dir == self.found.package.dir {
            return &mut self.own;
        }
        self.siblings
            .entry(package.dir.clone())
            .or_insert_with(|| Draft::new(package, &self.found.file, self.found.format))
    }
}

fn patch_steps(recipe: &Recipe) -> Vec<PatchStep> {
    let mut patches = Vec::new();
    for LocatedStep { place, step } in &recipe.steps {
        if let RecipeStep::Patch {
            file,
            strip,
            folder,
        } = step
        {
            patches.push(PatchStep {
                place: place.clone(),
                file: file.clone(),
                strip: *strip,
                folder: folder.clone(),
            });
        }
    }
    patches
}

/// What each download holds. One with no pin counts as empty, so that it puts nothing anywhere.
fn contents_of(pins: &[Option<Pinned>]) -> Vec<Option<DownloadContents>> {
    pins.iter()
        .map(|pin| match pin {
            Some(pinned) => Some(pinned.contents.clone()),
            None => Some(DownloadContents::default()),
        })
        .collect()
}

fn nothing_unpacked() -> Error {
    Error::invalid(
        "the recipe unpacks no download into a folder in a way that can be followed",
        hint!(
            "write the manifest with {}, or by hand",
            Run::Add.arg("SOURCE")
        ),
    )
}

/// The package that a mount lands in: the recipe's own, or else the nearest chart or Makefile
/// around it.
fn owner(own: &Package, mount: &Mount) -> Option<Package> {
    let dest = rooted(&mount.dest)?;
    if path::is_within(dest, &own.dir) {
        return Some(own.clone());
    }
    let around: Vec<Package> = path::folders(dest)
        .filter(|folder| !path::is_within(&own.dir, folder))
        .map(|folder| Package::new(&own.workspace, folder))
        .collect();
    let nearest = around.iter().rfind(|package| looks_like_package(package));
    nearest.or(around.first()).cloned()
}

fn looks_like_package(package: &Package) -> bool {
    PACKAGE_MARKERS.iter().any(|name| has_entry(package, name))
}

/// `source` as the manifest of `package` has to give it. A path in it starts at `written_in`.
fn seen_from(package: &Package, source: &Source, written_in: &Package) -> Source {
    let address = source.address();
    // A `file://` URL is local too, but is kept as it was written.
    let is_plain_path = source.is_local() && !address.contains(':');
    if !is_plain_path {
        return source.clone();
    }
    let rooted = path::resolve(&written_in.dir, address).unwrap_or_default();
    source.with_address(&path::relative(&package.dir, &rooted))
}

/// Whether `request` is for a git host's archive of a branch, which changes as the branch moves.
fn is_archive_of_branch(request: &ChartRequest) -> bool {
    let Some(url) = GitHostUrl::of(request.source.address()) else {
        return false;
    };
    url.is_snapshot && request.version.is_none() && !digest::is_commit(&url.revision)
}

/// A name for a download that is not a chart by name: its folder's, or else its repository's.
fn name_for(layout: &Layout, contents: &DownloadContents, source: &Source) -> String {
    let folder = layout.path.as_ref().map_or("", TreePath::as_str);
    let files: Vec<&str> = contents
        .files
        .iter()
        .filter_map(|file| path::below(file, folder))
        .collect();
    if files.contains(&"Chart.yaml") || layout.shape == Shape::File {
        return layout.dest.name().trim_end_matches(".yaml").to_owned();
    }
    let charts: Vec<&str> = files
        .iter()
        .filter_map(|file| file.strip_suffix("/Chart.yaml"))
        .filter(|chart| !chart.contains('/'))
        .collect();
    if let [chart] = charts[..] {
        return chart.to_owned();
    }
    match git_repository(source) {
        Some(repository) => path::name(&repository).trim_end_matches(".git").to_owned(),
        None => layout.dest.name().to_owned(),
    }
}

/// The address of the git repository that `source` is, or is a download from.
fn git_repository(source: &Source) -> Option<String> {
    if let Some(url) = GitHostUrl::of(source.address()) {
        return Some(url.repository);
    }
    source.git_address().map(str::to_owned)
}

/// The recipe's tag filter or range, if the pinned release keeps to it.
fn track_for(fetch: &Fetch, pinned: &ChartRequest) -> Option<Track> {
    let tag = pinned.version.as_deref()?;
    let track = Track::parse(fetch.track.as_deref().or(range_of(fetch, tag))?)?;
    let (_, version) = version::split_prefix(tag)?;
    track
        .allows(tag, &Version::parse(version)?)
        .then_some(track)
}

/// The range in which the recipe asks for a packaged chart, if it limits the choice to some
/// releases and is not just the pinned one.
fn range_of<'a>(fetch: &'a Fetch, pinned_tag: &str) -> Option<&'a str> {
    if !fetch.source.serves_packaged_charts() {
        return None;
    }
    let range = fetch.revision.as_deref()?;
    if version::is_exact(range) || range == "*" || range == pinned_tag {
        return None;
    }
    Some(range)
}
