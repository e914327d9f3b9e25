//! Turns a recipe into the charts of a manifest: which package each download lands in, and under
//! what name.

use std::collections::BTreeMap;

use super::changes::{ChangeReader, PlacedChart};
use super::draft::{Change, Draft, ImportedTarget, TargetChart, VersionLink};
use super::find::FoundRecipe;
use super::pin::{self, Doubt, Latitude, Pinned, moving};
use super::placement::{name_for, owner, seen_from};
use super::recipe::simulate::{self, DownloadContents, Mount, PlayedRecipe};
use super::recipe::{Fetch, LocatedStep, Presence, Recipe, RecipeLine};
use super::releases;
use super::working_tree::{WorkingTree, dest_of, input_path, layout_in, path_in, virtual_path};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::model::manifest::{Chart, MANIFEST, Tracking, VersionFrom};

/// The drafts that one recipe gives: for its own package, and for any sibling that it moves files
/// to.
pub(super) fn drafts(cx: &Context, found: &FoundRecipe) -> Vec<Draft> {
    let mut drafts = BTreeMap::new();
    let mut own = Draft::new(found.package.clone(), &found.file);
    own.failure = translate(cx, found, &mut own, &mut drafts).err();
    let mut drafts = Vec::from_iter(drafts.into_values());
    match drafts.first_mut() {
        // A recipe that only fills other folders needs no manifest of its own.
        Some(sibling) if own.charts.is_empty() && own.failure.is_none() => sibling.merge(own),
        _ => drafts.insert(0, own),
    }
    drafts
}

/// `own` also gets all that there is to say about the recipe. `siblings` go by their folders.
fn translate(
    cx: &Context,
    found: &FoundRecipe,
    own: &mut Draft,
    siblings: &mut BTreeMap<String, Draft>,
) -> Result<()> {
    let recipe = found.recipe.as_ref().map_err(Error::clone)?;
    let snapshot = Snapshot::new(&found.package, At::Disk)?;
    let mut builder = DraftBuilder {
        working_tree: WorkingTree {
            cx,
            snapshot: &snapshot,
        },
        found,
        recipe,
        own,
        siblings,
    };
    builder.run()
}

struct DraftBuilder<'a> {
    working_tree: WorkingTree<'a>,
    found: &'a FoundRecipe,
    recipe: &'a Recipe,
    own: &'a mut Draft,
    siblings: &'a mut BTreeMap<String, Draft>,
}

impl DraftBuilder<'_> {
    fn run(&mut self) -> Result<()> {
        let recipe = self.recipe;
        self.own.untranslated.clone_from(&recipe.untranslated);
        self.own
            .unread_downloads
            .clone_from(&recipe.unread_downloads);
        if !recipe.working_folders.is_empty()
            && let Some(generator) = &recipe.generator
        {
            // Without the tree, nothing could make up for the missing part.
            return Err(self.locate(inexpressible(generator), generator));
        }
        let mut pins = Vec::new();
        for index in 0..recipe.fetches.len() {
            pins.push(self.pin(index)?);
        }
        let mut played = simulate::play(recipe, &contents_of(&pins), &self.working_tree);
        self.own.untranslated.append(&mut played.untranslated);
        // The recipe's own charts come first, as the others take their versions from them.
        played
            .mounts
            .sort_by_key(|mount| path_in(&self.found.package, &mount.dest).is_none());
        let mut placed: BTreeMap<String, Vec<PlacedChart<'_>>> = BTreeMap::new();
        for mount in &played.mounts {
            let Some(pinned) = &pins[mount.fetch] else {
                continue;
            };
            match self.add_chart(mount, pinned) {
                Some((package, dest)) => {
                    let version = pinned.request.version.clone();
                    placed.entry(package).or_default().push(PlacedChart {
                        mount,
                        dest,
                        version,
                    });
                }
                None => self
                    .own
                    .untranslated
                    .extend(self.first_use(mount.fetch).cloned()),
            }
        }
        if placed.is_empty() {
            self.own.no_charts = Some(match &recipe.generator {
                Some(generator) => self.locate(inexpressible(generator), generator),
                None => nothing_unpacked().at(path::name(&self.found.file)),
            });
            return Ok(());
        }
        self.add_changes(&placed, &played);
        self.add_target(&placed);
        Ok(())
    }

    fn first_use(&self, fetch: usize) -> Option<&RecipeLine> {
        let mut steps = self.recipe.steps.iter();
        steps
            .find(|located| located.step.fetch() == Some(fetch))
            .map(|located| &located.place)
    }

    /// The release of the download number `index`. `None` if no step uses it, or it is left out.
    fn pin(&mut self, index: usize) -> Result<Option<Pinned>> {
        let Some(place) = self.first_use(index).cloned() else {
            return Ok(None);
        };
        let recipe = self.recipe;
        let mounts = &self.found.predicted_mounts;
        let closest = pin::closest(
            self.working_tree,
            recipe,
            mounts,
            index,
            Latitude::AnyRelease,
        );
        let pinned = match closest.and_then(|pinned| self.weigh_doubt(pinned, index)) {
            Ok(pinned) => pinned,
            Err(error) if self.is_optional(index, &error) => {
                let warning =
                    Finding::new(Code::NotChecked, format!("a file was left out: {error}"));
                let warning = warning.at(path::name(&place.file)).on_line(place.line);
                self.own.warnings.push(warning.with_hint(adopt_hint()));
                self.own.untranslated.push(place);
                return Ok(None);
            }
            Err(error) => return Err(self.locate(error, &place)),
        };
        if let Some(asked) = releases::other_version(&recipe.fetches[index], &pinned.request) {
            let vendored = pinned.request.version.as_deref().unwrap_or_default();
            self.own.notes.push(format!(
                "line {} of {} asks for {asked}, but the vendored files are those of {vendored}",
                place.line,
                path::name(&place.file),
            ));
        }
        Ok(Some(pinned))
    }

    /// A plain file beside the charts, such as a dashboard, should not keep them from being
    /// imported. One in a chart would pass for a hand edit, only because its server is down.
    fn is_optional(&self, fetch: usize, error: &Error) -> bool {
        let fetches = &self.recipe.fetches;
        let all = &self.found.predicted_mounts;
        let is_in_a_chart = self.mounts_of(fetch).any(|file| {
            let mut others = all.iter().filter(|other| other.fetch != fetch);
            others.any(|other| path::is_within(&file.dest, &other.dest))
        });
        let would_be_frozen = is_in_a_chart && error.code() == Code::Unavailable;
        fetches[fetch].source.is_single_file() && fetches.len() > 1 && !would_be_frozen
    }

    fn mounts_of(&self, fetch: usize) -> impl Iterator<Item = &Mount> {
        let mounts = self.found.predicted_mounts.iter();
        mounts.filter(move |mount| mount.fetch == fetch)
    }

    /// A copy of a release that its source no longer has must not pass for an edited older one.
    fn weigh_doubt(&mut self, pinned: Pinned, fetch: usize) -> Result<Pinned> {
        let Some(doubt) = &pinned.doubt else {
            return Ok(pinned);
        };
        let sets_version = self.mounts_of(fetch).any(|mount| {
            let chart_file = path::join(&mount.dest, CHART_FILE);
            self.recipe.may_set_version_in(&chart_file)
        });
        if matches!(doubt, Doubt::UnknownVersion(_))
            && pinned.request.source.serves_packaged_charts()
            && !sets_version
        {
            let add = Run::Add.arg("SOURCE").arg("--capture");
            let hint = hint!("if that version is your own, adopt the copy with {}", add);
            return Err(Error::unavailable(pinned.describe(doubt), hint));
        }
        self.own.notes.push(pinned.describe(doubt));
        Ok(pinned)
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

    /// Adds the chart for `mount` to the draft of the package that it lands in. Gives that
    /// package's folder, and the dest in it.
    fn add_chart(&mut self, mount: &Mount, pinned: &Pinned) -> Option<(String, TreePath)> {
        let fetch = &self.recipe.fetches[mount.fetch];
        let package = owner(&self.found.package, mount)?;
        let layout = layout_in(&package, mount, fetch)?;
        let dest = layout.dest.clone();
        let mut request = pinned.request.clone();
        request.source = seen_from(&package, &request.source, &self.found.package);
        if request.name.is_empty() {
            request.name = name_for(&package, &layout, &pinned.contents, &request.source);
        }
        let link = self.link(&package, &dest, fetch, pinned);
        let is_ignored = mount.presence(&self.working_tree) == Presence::Ignored;
        let is_working_folder = self.recipe.working_folders.contains(&mount.dest);

        let draft = self.draft_for(&package);
        draft.links.extend(link);
        draft.warnings.extend(moving::warning(&request));
        if is_working_folder
            && !is_ignored
            && !draft.unignored.iter().any(|outer| dest.is_within(outer))
        {
            draft.unignored.push(dest.clone());
        }
        let track = releases::track_for(fetch, &request);
        let tracking = if is_ignored || is_working_folder {
            Tracking::Untracked
        } else {
            Tracking::Tracked
        };
        draft.add_chart(
            Chart {
                track,
                ..Chart::new(request, layout)
            },
            tracking,
        );
        Some((package.dir, dest))
    }

    /// Where else the version of the chart at `dest` in `package` is written, if anywhere.
    fn link(
        &self,
        package: &Package,
        dest: &TreePath,
        fetch: &Fetch,
        pinned: &Pinned,
    ) -> Option<VersionLink> {
        let dest = dest.clone();
        if package.dir == self.found.package.dir {
            let name = fetch
                .declared_as
                .clone()
                .filter(|_| !fetch.has_named_repository)?;
            return Some(VersionLink {
                dest,
                from: VersionFrom::Parent,
                name,
            });
        }
        let mut charts = self.own.charts.iter().map(|chart| &chart.request);
        let leader = charts.find(|request| {
            let is_same_chart =
                pinned.request.name.is_empty() || pinned.request.name == request.name;
            is_same_chart
                && request.source == pinned.request.source
                && request.version == pinned.request.version
        })?;
        let manifest = input_path(package, &virtual_path(&self.found.package.rooted(MANIFEST)))?;
        Some(VersionLink {
            dest,
            from: VersionFrom::Package(manifest),
            name: leader.name.clone(),
        })
    }

    fn draft_for(&mut self, package: &Package) -> &mut Draft {
        if package.dir == self.found.package.dir {
            return self.own;
        }
        self.siblings
            .entry(package.dir.clone())
            .or_insert_with(|| Draft::new(package.clone(), &self.found.file))
    }

    /// `placed` has the charts of each package. The patches and stamps go to the recipe's own, or
    /// if that has no charts, to the first.
    fn add_changes(
        &mut self,
        placed: &BTreeMap<String, Vec<PlacedChart<'_>>>,
        played: &PlayedRecipe,
    ) {
        let own = &self.found.package;
        let main = placed.get_key_value(&own.dir).or(placed.first_key_value());
        for (dir, charts) in placed {
            let package = Package::new(&own.workspace, dir);
            let reader = ChangeReader {
                working_tree: self.working_tree,
                recipe: self.recipe,
                package: &package,
                charts,
            };
            let mut changes = Vec::new();
            if main.is_some_and(|(main, _)| main == dir) {
                let (all, untranslated) = reader.all_changes(&played.own_edits);
                changes = all;
                self.own.untranslated.extend(untranslated);
            } else {
                for (number, LocatedStep { place, .. }) in self.recipe.steps.iter().enumerate() {
                    let works = reader.chart_changes(number).into_iter();
                    changes.extend(works.map(|work| Change {
                        place: place.clone(),
                        work,
                    }));
                }
            }
            let mut ignore = Vec::new();
            for pattern in &played.ignored {
                ignore.extend(path_in(&package, pattern).map(|path| path.to_string()));
            }
            let draft = self.draft_for(&package);
            draft.changes = changes;
            draft.ignore = ignore;
        }
    }

    fn add_target(&mut self, placed: &BTreeMap<String, Vec<PlacedChart<'_>>>) {
        let own = &self.found.package.dir;
        let Some(own_charts) = placed.get(own).filter(|_| self.recipe.target.is_some()) else {
            return;
        };
        let fetch_of = |chart: &PlacedChart<'_>| &self.recipe.fetches[chart.mount.fetch];
        let mut charts = Vec::new();
        for (placed, chart) in own_charts.iter().zip(&self.own.charts) {
            charts.push(TargetChart {
                name: chart.request.name.clone(),
                choice: releases::choice(self.recipe, fetch_of(placed), &chart.request),
            });
        }
        let dests = placed
            .values()
            .flatten()
            .flat_map(|it| [dest_of(it.mount, fetch_of(it)), Some(it.mount.dest.clone())]);
        let siblings = placed.keys().filter(|dir| *dir != own);
        self.own.targets.push(ImportedTarget {
            file: self.found.file.clone(),
            recipe: self.recipe.clone(),
            dests: dests.flatten().collect(),
            charts,
            siblings: siblings.map(|dir| path::relative(own, dir)).collect(),
        });
    }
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
    let message = "the recipe unpacks no download into a folder in a way that can be followed";
    Error::invalid(message, adopt_hint())
}

fn inexpressible(generator: &RecipeLine) -> Error {
    let message = format!("a manifest cannot express this: {}", generator.shown());
    Error::invalid(
        message,
        hint!(
            "keep that recipe; or, for a copy of a published chart or file, {}",
            adopt_hint()
        ),
    )
}

fn adopt_hint() -> Hint {
    hint!(
        "adopt each copy with {}",
        Run::Add.arg("SOURCE").arg("--capture")
    )
}
