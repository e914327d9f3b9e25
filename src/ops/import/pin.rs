//! Finds the release of each download that is vendored now. Chart.yaml gives the first guess, but can
//! mislead, so each guess is held against the tree, and the closest one wins.

use std::collections::BTreeMap;

use super::{Around, Draft, Found, has, rooted, virtual_path};
use crate::archive::{self, Identity};
use crate::error::{Error, Result};
use crate::forge::Forge;
use crate::glob::Rule;
use crate::import::simulate::{self, Contents, Mount};
use crate::import::{Fetch, Recipe, Step, Surroundings, tags};
use crate::layout::{self, Layout};
use crate::limits::Limit;
use crate::manifest::{Chart, MANIFEST, Track};
use crate::ops::Context;
use crate::origin::{Kind, Origin, Source};
use crate::patch::{self, Dest, Patch, Scope};
use crate::path::{self, TreePath};
use crate::snapshot::{At, Snapshot};
use crate::source::{Fetched, Wanted};
use crate::tree::{self, Entry, Tree};
use crate::version::{self, Version};
use crate::workspace::Package;
use crate::{address, digest, edits, text};

/// How many releases or commits of one source are tried.
const TRIES: usize = 20;

struct Pinned {
    origin: Origin,
    contents: Contents,
    /// The lines by which the vendored files differ from it.
    distance: usize,
}

struct Search<'a> {
    cx: &'a Context,
    snapshot: &'a Snapshot<'a>,
    found: &'a Found,
    recipe: &'a Recipe,
    index: usize,
    best: Option<Pinned>,
    first_error: Option<Error>,
    tried: Vec<Origin>,
}

/// The drafts that one recipe gives: for its own package, and for any sibling that it moves files to.
pub(super) fn drafts(cx: &Context, found: &Found) -> Vec<(Package, Draft)> {
    let blank = || Draft { recipe: found.file.clone(), ..Draft::default() };
    let mut drafts = BTreeMap::from([(found.package.dir.clone(), blank())]);
    let mut own = blank();
    if !has(&found.package, MANIFEST) {
        let placed = |dir: String, chart: Chart| drafts.entry(dir).or_insert_with(blank).charts.push(chart);
        own.failure =
            found.recipe.clone().and_then(|recipe| translate(cx, found, &recipe, &mut own, placed)).err();
    }
    own.charts = drafts.remove(&found.package.dir).map(|draft| draft.charts).unwrap_or_default();
    drafts.insert(found.package.dir.clone(), own);
    drafts.into_iter().map(|(dir, draft)| (Package { dir, ..found.package.clone() }, draft)).collect()
}

fn translate(
    cx: &Context,
    found: &Found,
    recipe: &Recipe,
    own: &mut Draft,
    mut placed: impl FnMut(String, Chart),
) -> Result<()> {
    let (snapshot, name) = (Snapshot::new(&found.package, At::Disk)?, path::name(&found.file));
    own.untranslated.clone_from(&recipe.untranslated);
    own.patches =
        recipe.steps.iter().filter(|(_, step)| matches!(step, Step::Patch { .. })).cloned().collect();
    let mut pins = Vec::new();
    for (index, fetch) in recipe.fetches.iter().enumerate() {
        let place = recipe.steps.iter().find(|(_, step)| matches!(step, Step::Place { fetch, .. } | Step::Extract { fetch, .. } | Step::Save { fetch, .. } if *fetch == index)).map(|(place, _)| place);
        let search = Search {
            cx,
            snapshot: &snapshot,
            found,
            recipe,
            index,
            best: None,
            first_error: None,
            tried: Vec::new(),
        };
        pins.push(match place.map(|_| search.run(fetch)) {
            // A plain file beside the charts, such as a dashboard, should not keep them from being imported.
            Some(Err(error)) if fetch.source.kind == Kind::File && recipe.fetches.len() > 1 => {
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
        });
    }
    let contents: Vec<_> = pins
        .iter()
        .map(|pinned| Some(pinned.as_ref().map(|pinned| pinned.contents.clone()).unwrap_or_default()))
        .collect();
    let (mounts, failed) = simulate::play(recipe, &contents, &Around(cx, &snapshot));
    own.untranslated.extend(failed);
    let mut any = false;
    for (mount, pinned) in mounts.iter().filter_map(|mount| Some((mount, pins[mount.fetch].as_ref()?))) {
        let Some((dir, layout)) =
            owner(&found.package, mount).and_then(|dir| Some((dir.clone(), layout_of(mount, &dir)?)))
        else {
            continue;
        };
        let (fetch, mut origin) = (&recipe.fetches[mount.fetch], pinned.origin.clone());
        if address::scheme(&origin.source.address).is_none() && !origin.source.address.contains(':') {
            origin.source.address = path::relative(
                &dir,
                &path::resolve(&found.package.dir, &origin.source.address).unwrap_or_default(),
            );
        }
        if origin.name.is_empty() {
            origin.name = name_for(&layout, &pinned.contents, &origin.source);
        }
        if Forge::of(&origin.source.address).is_some_and(|forge| {
            forge.is_snapshot && origin.version.is_none() && !digest::is_commit(&forge.revision)
        }) {
            own.notes.push(format!("the commit of {} was not found, so the lock pins its files, and `check --fresh` fails when the branch moves", origin.source.shown()));
        }
        placed(dir, Chart { track: track_for(fetch, &origin), origin, layout, line: 1 });
        any = true;
    }
    if any { Ok(()) } else { Err(nothing_unpacked(name)) }
}

fn nothing_unpacked(file: &str) -> Error {
    Error::invalid(
        "the recipe unpacks no download into a folder in a way that can be followed",
        "write the manifest with `chartpatch add SOURCE`, or by hand",
    )
    .at(file)
}

/// The package that a mount lands in: the recipe's own, or else the nearest chart or Makefile around it.
fn owner(package: &Package, mount: &Mount) -> Option<String> {
    let dest = rooted(&mount.dest)?;
    if path::is_within(dest, &package.dir) {
        return Some(package.dir.clone());
    }
    let mut candidates = path::folders(dest).filter(|folder| !path::is_within(&package.dir, folder));
    let is_package = |folder: &&str| {
        ["Chart.yaml", "Makefile", MANIFEST]
            .iter()
            .any(|file| has(&Package { dir: folder.to_string(), ..package.clone() }, file))
    };
    candidates
        .by_ref()
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .find(is_package)
        .or_else(|| path::folders(dest).find(|folder| !path::is_within(&package.dir, folder)))
        .map(str::to_owned)
}

fn layout_of(mount: &Mount, dir: &str) -> Option<Layout> {
    let rules = |rules: &[String]| rules.iter().filter_map(|rule| Rule::parse(rule).ok()).collect();
    let dest = TreePath::parse(path::below(rooted(&mount.dest)?, dir)?).ok()?;
    Some(Layout {
        path: TreePath::parse(&mount.path).ok(),
        only: rules(&mount.only),
        remove: rules(&mount.remove),
        dest,
        is_file: mount.is_file,
    })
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
    let repository = Forge::of(&source.address)
        .map(|forge| forge.repository)
        .or((source.kind == Kind::Git).then(|| source.address.clone()));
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
fn track_for(fetch: &Fetch, origin: &Origin) -> Option<Track> {
    let range = fetch.revision.as_deref().filter(|range| {
        fetch.source.kind == Kind::Repo
            && !version::is_exact(range)
            && *range != "*"
            && Some(*range) != origin.version.as_deref()
    });
    let (tag, track) = (origin.version.as_deref()?, Track::parse(fetch.track.as_deref().or(range)?)?);
    track.allows(tag, &Version::parse(version::split_prefix(tag)?.1)?).then_some(track)
}

impl Search<'_> {
    fn run(mut self, fetch: &Fetch) -> Result<Pinned> {
        let (address, spelled) = if fetch.source.kind == Kind::Git {
            (fetch.source.address.clone(), None)
        } else {
            tags::template(&fetch.source.address)
        };
        let (kind, revision) = (
            fetch.source.kind,
            fetch.revision.clone().filter(|revision| tags::lookup_in(revision).is_none()),
        );
        let (address, spelled) =
            if kind == Kind::Repo { (fetch.source.address.clone(), None) } else { (address, spelled) };
        if tags::lookup_in(&address).is_some()
            || tags::lookup_in(&fetch.name).is_some()
            || address.starts_with("{version}")
        {
            return Err(Error::invalid(
                "the source is worked out only when the recipe runs",
                "write the manifest with `chartpatch add SOURCE`, or by hand",
            ));
        }
        let base = Origin::new(&fetch.name, Source::new(kind, &address), None);
        let is_tag = |name: &str| {
            self.cx.sources.tags(&address, self.snapshot).is_ok_and(|tags| tags.iter().any(|tag| tag == name))
        };
        match revision.as_deref() {
            Some(commit) if kind == Kind::Git && digest::is_commit(commit) => {
                self.attempt([Origin { git_ref: Some(commit.into()), ..base }])
            }
            Some(branch)
                if kind == Kind::Git && !is_tag(branch) && version::Range::parse(branch).is_none() =>
            {
                let commits = self.history(&address, branch);
                self.attempt(
                    commits.into_iter().map(|commit| Origin { git_ref: Some(commit), ..base.clone() }),
                );
            }
            _ if matches!(kind, Kind::Archive | Kind::File) && !address.contains("{version}") => {
                self.try_unversioned(Origin { digest: fetch.digest, ..base })
            }
            _ => self.try_versions(fetch, &base, spelled.or(revision)),
        }
        let error = self.first_error.unwrap_or_else(|| {
            Error::unavailable(
                format!("found no release of {address} to try"),
                "write the manifest with `chartpatch add SOURCE --version VERSION`",
            )
        });
        self.best.map(|best| Pinned { origin: with_bare_version(best.origin), ..best }).ok_or(error)
    }

    fn is_done(&self) -> bool {
        self.tried.len() >= TRIES || self.best.as_ref().is_some_and(|best| best.distance == 0)
    }

    fn sketch(&self) -> impl Iterator<Item = &Mount> + Clone {
        self.found.sketch.iter().filter(|mount| mount.fetch == self.index)
    }

    /// The folder of the source that holds all that is wanted.
    fn wanted_path(&self) -> Option<TreePath> {
        let first = &self.sketch().next()?.path;
        let common = path::folders(first)
            .chain([first.as_str()])
            .rfind(|folder| self.sketch().all(|mount| path::is_within(&mount.path, folder)))?;
        TreePath::parse(common).ok().filter(|path| {
            !path.as_str().contains(['*', '?', '['])
                && self.recipe.fetches[self.index].source.kind != Kind::Repo
        })
    }

    fn history(&mut self, repository: &str, branch: &str) -> Vec<String> {
        let commits =
            self.cx.sources.history(repository, branch, self.wanted_path().as_ref(), TRIES, self.snapshot);
        commits.map_err(|error| _ = self.first_error.get_or_insert(error)).unwrap_or_default()
    }

    /// A URL with no version: if it is a branch's archive, a commit's is better.
    fn try_unversioned(&mut self, origin: Origin) {
        let Some(forge) = Forge::of(&origin.source.address).filter(|forge| {
            forge.is_snapshot && !digest::is_commit(&forge.revision) && origin.digest.is_none()
        }) else {
            return self.attempt([origin]);
        };
        let at = |commit: String| {
            Origin::new(
                "",
                Source::new(Kind::Archive, &format!("{}/archive/{commit}.tar.gz", forge.repository)),
                None,
            )
        };
        let stamped = self.fetch(&origin).ok().and_then(|fetched| fetched.commit);
        self.attempt(stamped.map(at));
        if !self.is_done() {
            let commits = self.history(&forge.repository, &forge.revision);
            self.attempt(commits.into_iter().take(TRIES - 2).map(at).chain([origin]));
        }
    }

    fn try_versions(&mut self, fetch: &Fetch, base: &Origin, asked: Option<String>) {
        let (identity, is_repo) = (self.identity(), base.source.kind == Kind::Repo);
        let guesses: Vec<String> = [identity.version.clone(), identity.app_version.filter(|_| !is_repo)]
            .into_iter()
            .flatten()
            .map(|guess| guess.trim_start_matches('v').to_owned())
            .collect();
        let asked = asked
            .map(|asked| Origin { digest: fetch.digest, ..base.at_version(&asked) })
            .or(fetch.digest.map(|digest| Origin { digest: Some(digest), ..base.clone() }));
        let exact = asked.clone().filter(|asked| asked.is_exact() || base.source.kind == Kind::Git);
        let spellings = identity
            .version
            .iter()
            .filter(|_| is_repo)
            .cloned()
            .chain(guesses.iter().flat_map(|guess| [guess.clone(), format!("v{guess}")]));
        self.attempt(exact.into_iter().chain(spellings.map(|version| base.at_version(&version))));
        // A packaged chart's version is that of its release, so what differs then is drift.
        if self.is_done()
            || is_repo
                && self.best.as_ref().is_some_and(|best| {
                    guesses.contains(&best.contents.revision.trim_start_matches('v').to_owned())
                })
        {
            return;
        }
        let available = self
            .cx
            .sources
            .versions(base, self.snapshot)
            .map_err(|error| _ = self.first_error.get_or_insert(error))
            .ok()
            .flatten()
            .unwrap_or_default();
        let (track, mentions) = (
            fetch
                .track
                .as_deref()
                .or(asked
                    .as_ref()
                    .filter(|asked| !asked.is_exact())
                    .and_then(|asked| asked.version.as_deref()))
                .and_then(Track::parse),
            self.own_text(),
        );
        let parse = |tag: &str| Version::parse(version::split_prefix(tag)?.1);
        let mut tags: Vec<(&String, Option<Version>)> =
            available.iter().map(|tag| (tag, parse(tag))).collect();
        tags.sort_by(|a, b| b.1.cmp(&a.1));
        let near = guesses
            .iter()
            .filter_map(|guess| Version::parse(guess))
            .find_map(|guess| tags.iter().position(|(_, version)| version.as_ref() == Some(&guess)));
        let rank = |(place, (tag, version)): &(usize, &(&String, Option<Version>))| {
            let is_guessed = guesses
                .iter()
                .any(|guess| Version::parse(guess).is_some() && Version::parse(guess) == *version);
            let is_mentioned =
                mentions.split(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c)).any(|word| {
                    word.contains('.') && word.trim_start_matches('v') == tag.trim_start_matches('v')
                });
            let is_tracked = track
                .as_ref()
                .is_none_or(|track| version.as_ref().is_some_and(|version| track.allows(tag, version)));
            (!is_guessed, !is_mentioned, !is_tracked, place.abs_diff(near.unwrap_or(0)))
        };
        let mut ranked: Vec<_> = tags.iter().enumerate().collect();
        ranked.sort_by_cached_key(rank);
        self.attempt(ranked.into_iter().map(|(_, (tag, _))| base.at_version(tag)));
    }

    /// What the vendored Chart.yaml says.
    fn identity(&self) -> Identity {
        let around = Around(self.cx, self.snapshot);
        let folders = self.sketch().flat_map(|mount| {
            [mount.dest.clone()].into_iter().chain(
                around
                    .names(&mount.dest)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|name| path::join(&mount.dest, &name)),
            )
        });
        let chart = folders.into_iter().find_map(|folder| around.read(&format!("{folder}/Chart.yaml")));
        chart.map(|text| archive::identity(text.as_bytes(), self.snapshot.limits())).unwrap_or_default()
    }

    /// The package's own small files, where an image tag often names the release.
    fn own_text(&self) -> String {
        let skip = |file: &str| {
            file.starts_with('.') || file.matches('/').count() > 2 || path::is_within(file, "charts")
        };
        let files = self
            .snapshot
            .list("", &skip)
            .unwrap_or_default()
            .into_iter()
            .take(200)
            .filter_map(|file| self.snapshot.file(&file, Limit::Patch).ok()?);
        files
            .filter(|file| file.bytes().len() < 20_000)
            .map(|file| String::from_utf8_lossy(file.bytes()).into_owned() + "\n")
            .collect()
    }

    fn fetch(&self, origin: &Origin) -> Result<Fetched> {
        let get = |path: Option<&TreePath>| {
            self.cx.require(Wanted {
                origin,
                locked: None,
                path,
                reach: self.cx.reach(),
                local: self.snapshot,
            })
        };
        let Some(folder) = self.wanted_path() else { return get(None) };
        get(Some(&folder)).map(|fetched| Fetched {
            files: fetched.files.into_iter().map(|(path, file)| (folder.join(&path), file)).collect(),
            ..fetched
        })
    }

    fn attempt(&mut self, origins: impl IntoIterator<Item = Origin>) {
        for origin in origins {
            if self.is_done() || self.tried.contains(&origin) {
                continue;
            }
            self.tried.push(origin.clone());
            match self.fetch(&origin).and_then(|fetched| self.measure(origin, fetched)) {
                Ok(pinned) if self.best.as_ref().is_none_or(|best| pinned.distance < best.distance) => {
                    self.best = Some(pinned)
                }
                Ok(_) => {}
                Err(error) => _ = self.first_error.get_or_insert(error),
            }
        }
    }

    fn measure(&self, origin: Origin, fetched: Fetched) -> Result<Pinned> {
        let (dir, files) = (&self.found.package.dir, fetched.files);
        let chart_name = || {
            archive::identity(files.get("Chart.yaml").map_or(&[], Entry::bytes), self.snapshot.limits()).name
        };
        let top = if origin.source.kind == Kind::Repo {
            chart_name().or(Some(origin.name.clone()))
        } else {
            fetched.top
        };
        let contents = Contents {
            files: files.keys().map(TreePath::to_string).collect(),
            top,
            revision: fetched.pin.version.clone().unwrap_or_default(),
        };
        let mut known = vec![None; self.recipe.fetches.len()];
        known[self.index] = Some(contents.clone());
        let around = Around(self.cx, self.snapshot);
        let layouts: Vec<_> = simulate::play(self.recipe, &known, &around)
            .0
            .iter()
            .filter_map(|mount| Some((mount.fetch == self.index, layout_of(mount, dir)?)))
            .collect();
        let parts: Vec<Tree> =
            layouts
                .iter()
                .map(|(is_ours, layout)| {
                    if *is_ours { archive::subtree(files.clone(), layout.path.as_ref()) } else { Tree::new() }
                })
                .collect();
        let mut expected = layout::place(layouts.iter().map(|(_, layout)| layout).zip(&parts));

        let dests: Vec<_> = layouts
            .iter()
            .map(|(_, layout)| Dest { chart: String::new(), path: layout.dest.clone() })
            .collect();
        let patches = self.recipe.steps.iter().filter_map(|(_, step)| {
            if let Step::Patch { file, .. } = step { around.read(file) } else { None }
        });
        for patch in patches.filter_map(|text| Patch::parse(text.as_bytes(), self.snapshot.limits()).ok()) {
            expected = patch::apply(&patch, &Scope { dests: &dests, chart: None, strip: None }, &expected)
                .map_or(expected, |applied| applied.tree);
        }
        let mut vendored = Tree::new();
        for (_, layout) in layouts.iter().filter(|(is_ours, _)| *is_ours) {
            let counts = |path: &TreePath| {
                expected.contains_key(path)
                    || layout.only.is_empty()
                        && layout::owner(dests.iter().map(|dest| &dest.path), path) == Some(&layout.dest)
            };
            vendored
                .extend(self.snapshot.read(
                    self.snapshot.list(layout.dest.as_str(), &|_| false)?.into_iter().filter(counts),
                )?);
        }
        if vendored.is_empty() && !expected.is_empty() {
            let message = format!(
                "nothing is vendored at `{}`, so there is no version to pin",
                text::some(layouts.iter().filter(|(is_ours, _)| *is_ours).map(|(_, layout)| &layout.dest), 3)
            );
            return Err(Error::invalid(
                message,
                "run the recipe once, or start anew with `chartpatch add SOURCE`",
            ));
        }
        let lines = |path: &TreePath| {
            let [old, new] =
                [&expected, &vendored].map(|tree| text::lines(tree.get(path).map_or(&[], Entry::bytes)));
            1 + edits::between(&old, &new).iter().map(|edit| edit.old.len() + edit.new.len()).sum::<usize>()
        };
        let distance = tree::differing(&expected, &vendored).iter().map(lines).sum();
        let version = fetched.pin.version.filter(|_| origin.version.is_some());
        Ok(Pinned { origin: Origin { version, ..origin }, contents, distance })
    }
}

/// Moves what leads a tag, such as `v` or `chart-`, into the URL, so that `version` is a plain version.
fn with_bare_version(mut origin: Origin) -> Origin {
    let split = origin
        .version
        .as_deref()
        .and_then(|tag| Some((tag, version::split_prefix(tag)?.1.trim_start_matches('v'))));
    if let Some((tag, bare)) = split.filter(|_| origin.source.address.contains("{version}")) {
        origin.source.address = origin
            .source
            .address
            .replace("{version}", &format!("{}{{version}}", &tag[..tag.len() - bare.len()]));
        origin.version = Some(bare.to_owned());
    }
    origin
}
