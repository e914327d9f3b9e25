//! Turns a recipe into the charts of a manifest: which package each download lands in, and under what name.

use std::collections::BTreeMap;

use super::recipe::simulate::{self, Contents, Mount};
use super::recipe::{Fetch, Recipe, Step};
use super::{Around, Draft, FoundRecipe, has, layout_of, pin, rooted, virtual_path};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::version::{self, Version};
use crate::base::{address, digest};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::Context;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::layout::Layout;
use crate::model::manifest::{Chart, MANIFEST, Track};
use crate::model::source::{ChartRequest, Source, SourceKind};

/// The drafts that one recipe gives: for its own package, and for any sibling that it moves files to.
pub(super) fn drafts(cx: &Context, found: &FoundRecipe) -> Vec<(Package, Draft)> {
    let blank = || Draft {
        recipe: found.file.clone(),
        ..Draft::default()
    };
    let mut drafts = BTreeMap::from([(found.package.dir.clone(), blank())]);
    let mut own = blank();
    if !has(&found.package, MANIFEST) {
        let placed =
            |dir: String, chart: Chart| drafts.entry(dir).or_insert_with(blank).charts.push(chart);
        own.failure = found
            .recipe
            .clone()
            .and_then(|recipe| translate(cx, found, &recipe, &mut own, placed))
            .err();
    }
    own.charts = drafts
        .remove(&found.package.dir)
        .map(|draft| draft.charts)
        .unwrap_or_default();
    drafts.insert(found.package.dir.clone(), own);
    drafts
        .into_iter()
        .map(|(dir, draft)| {
            (
                Package {
                    dir,
                    ..found.package.clone()
                },
                draft,
            )
        })
        .collect()
}

fn translate(
    cx: &Context,
    found: &FoundRecipe,
    recipe: &Recipe,
    own: &mut Draft,
    mut placed: impl FnMut(String, Chart),
) -> Result<()> {
    let (snapshot, name) = (
        Snapshot::new(&found.package, At::Disk)?,
        path::name(&found.file),
    );
    own.untranslated.clone_from(&recipe.untranslated);
    own.patches = recipe
        .steps
        .iter()
        .filter(|(_, step)| matches!(step, Step::Patch { .. }))
        .cloned()
        .collect();
    let mut pins = Vec::new();
    for (index, fetch) in recipe.fetches.iter().enumerate() {
        let place = recipe
            .steps
            .iter()
            .find(|(_, step)| step.fetch() == Some(index))
            .map(|(place, _)| place);
        pins.push(
            match place.map(|_| pin::closest(cx, &snapshot, found, recipe, index)) {
                // A plain file beside the charts, such as a dashboard, should not keep them from being imported.
                Some(Err(error))
                    if fetch.source.kind() == SourceKind::File && recipe.fetches.len() > 1 =>
                {
                    own.untranslated.extend(place.cloned());
                    own.notes.push(format!("a file was left out: {error}"));
                    None
                }
                pinned => pinned.transpose().map_err(|error| {
                    error.at_line(
                        name,
                        place
                            .filter(|place| place.file == virtual_path(&found.file))
                            .map_or(1, |place| place.line),
                    )
                })?,
            },
        );
    }
    let contents: Vec<_> = pins
        .iter()
        .map(|pinned| {
            Some(
                pinned
                    .as_ref()
                    .map(|pinned| pinned.contents.clone())
                    .unwrap_or_default(),
            )
        })
        .collect();
    let (mounts, failed) = simulate::play(recipe, &contents, &Around(cx, &snapshot));
    own.untranslated.extend(failed);
    let mut any = false;
    for (mount, pinned) in mounts
        .iter()
        .filter_map(|mount| Some((mount, pins[mount.fetch].as_ref()?)))
    {
        let Some((dir, layout)) = owner(&found.package, mount)
            .and_then(|dir| Some((dir.clone(), layout_of(mount, &dir)?)))
        else {
            continue;
        };
        let (fetch, mut request) = (&recipe.fetches[mount.fetch], pinned.request.clone());
        if address::scheme(request.source.address()).is_none()
            && !request.source.address().contains(':')
        {
            request.source = request.source.with_address(&path::relative(
                &dir,
                &path::resolve(&found.package.dir, request.source.address()).unwrap_or_default(),
            ));
        }
        if request.name.is_empty() {
            request.name = name_for(&layout, &pinned.contents, &request.source);
        }
        if GitHostUrl::of(request.source.address()).is_some_and(|forge| {
            forge.is_snapshot && request.version.is_none() && !digest::is_commit(&forge.revision)
        }) {
            own.notes.push(format!("the commit of {} was not found, so the lock pins its files, and `check --fresh` fails when the branch moves", request.source.shown()));
        }
        placed(
            dir,
            Chart {
                track: track_for(fetch, &request),
                request,
                layout,
                line: 1,
            },
        );
        any = true;
    }
    if any {
        Ok(())
    } else {
        Err(nothing_unpacked(name))
    }
}

fn nothing_unpacked(file: &str) -> Error {
    Error::invalid(
        "the recipe unpacks no download into a folder in a way that can be followed",
        hint!(
            "write the manifest with {}, or by hand",
            Run::Add.arg("SOURCE")
        ),
    )
    .at(file)
}

/// The package that a mount lands in: the recipe's own, or else the nearest chart or Makefile around it.
fn owner(package: &Package, mount: &Mount) -> Option<String> {
    let dest = rooted(&mount.dest)?;
    if path::is_within(dest, &package.dir) {
        return Some(package.dir.clone());
    }
    let candidates = || path::folders(dest).filter(|folder| !path::is_within(&package.dir, folder));
    let is_package = |folder: &&str| {
        ["Chart.yaml", "Makefile", MANIFEST].iter().any(|file| {
            has(
                &Package {
                    dir: folder.to_string(),
                    ..package.clone()
                },
                file,
            )
        })
    };
    candidates()
        .rfind(is_package)
        .or_else(|| candidates().next())
        .map(str::to_owned)
}

/// For a download that is not a chart by name: its folder's, or else its repository's.
fn name_for(layout: &Layout, contents: &Contents, source: &Source) -> String {
    let inside: Vec<&str> = contents
        .files
        .iter()
        .filter_map(|file| path::below(file, layout.path.as_ref().map_or("", TreePath::as_str)))
        .collect();
    let charts: Vec<&str> = inside
        .iter()
        .filter_map(|file| file.strip_suffix("/Chart.yaml"))
        .filter(|folder| !folder.contains('/'))
        .collect();
    let repository = GitHostUrl::of(source.address())
        .map(|forge| forge.repository)
        .or((source.kind() == SourceKind::Git).then(|| source.address().to_owned()));
    match (&charts[..], repository) {
        _ if inside.contains(&"Chart.yaml") || layout.is_file => {
            layout.dest.name().trim_end_matches(".yaml").to_owned()
        }
        ([chart], _) => chart.to_string(),
        (_, Some(repository)) => path::name(&repository).trim_end_matches(".git").to_owned(),
        _ => layout.dest.name().to_owned(),
    }
}

/// The recipe's range or tag filter, if the pinned release keeps to it.
fn track_for(fetch: &Fetch, request: &ChartRequest) -> Option<Track> {
    let range = fetch.revision.as_deref().filter(|range| {
        fetch.source.kind() == SourceKind::Repo
            && !version::is_exact(range)
            && *range != "*"
            && Some(*range) != request.version.as_deref()
    });
    let (tag, track) = (
        request.version.as_deref()?,
        Track::parse(fetch.track.as_deref().or(range)?)?,
    );
    track
        .allows(tag, &Version::parse(version::split_prefix(tag)?.1)?)
        .then_some(track)
}
