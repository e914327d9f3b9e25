//! Finds the release of each download that is vendored now. Chart.yaml gives the first guess, but can
//! mislead, so each guess is held against the tree, and the closest one wins.

use super::recipe::simulate::{self, Contents, Mount};
use super::recipe::{Fetch, Recipe, RecipeFs, Step, tags};
use super::{Around, FoundRecipe, layout_of};
use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::version::{self, Version};
use crate::base::{digest, line_diff, text, wording};
use crate::effects::snapshot::Snapshot;
use crate::effects::source::{FetchRequest, Fetched};
use crate::engine::Context;
use crate::model::chart::archive::{self, Identity};
use crate::model::chart::git_host::GitHostUrl;
use crate::model::layout;
use crate::model::manifest::Track;
use crate::model::patch::{self, Dest, Patch, Scope};
use crate::model::source::{ChartRequest, Source, SourceKind};

/// How many releases or commits of one source are tried.
const TRIES: usize = 20;

pub(super) struct Pinned {
    pub(super) request: ChartRequest,
    pub(super) contents: Contents,
    /// The lines by which the vendored files differ from it.
    distance: usize,
}

struct Search<'a> {
    cx: &'a Context,
    snapshot: &'a Snapshot,
    found: &'a FoundRecipe,
    recipe: &'a Recipe,
    index: usize,
    best: Option<Pinned>,
    first_error: Option<Error>,
    tried: Vec<ChartRequest>,
}

/// The release of the recipe's download number `index` that is closest to what is vendored.
pub(super) fn closest(
    cx: &Context,
    snapshot: &Snapshot,
    found: &FoundRecipe,
    recipe: &Recipe,
    index: usize,
) -> Result<Pinned> {
    Search {
        cx,
        snapshot,
        found,
        recipe,
        index,
        best: None,
        first_error: None,
        tried: Vec::new(),
    }
    .run(&recipe.fetches[index])
}

impl Search<'_> {
    fn run(mut self, fetch: &Fetch) -> Result<Pinned> {
        let kind = fetch.source.kind();
        let (address, spelled) = match kind {
            SourceKind::Git | SourceKind::Repo => (fetch.source.address().to_owned(), None),
            SourceKind::Archive | SourceKind::File => tags::template(fetch.source.address()),
        };
        let revision = fetch
            .revision
            .clone()
            .filter(|revision| tags::lookup_in(revision).is_none());
        if tags::lookup_in(&address).is_some()
            || tags::lookup_in(&fetch.name).is_some()
            || address.starts_with("{version}")
        {
            return Err(Error::invalid(
                "the source is worked out only when the recipe runs",
                hint!(
                    "write the manifest with {}, or by hand",
                    Run::Add.arg("SOURCE")
                ),
            ));
        }
        let base = ChartRequest::new(&fetch.name, Source::new(kind, &address), None);
        let is_tag = |name: &str| {
            self.cx
                .sources
                .tags(&address, self.snapshot)
                .is_ok_and(|tags| tags.iter().any(|tag| tag == name))
        };
        match revision.as_deref() {
            Some(commit) if kind == SourceKind::Git && digest::is_commit(commit) => {
                self.attempt([ChartRequest {
                    git_ref: Some(commit.into()),
                    ..base
                }])
            }
            Some(branch)
                if kind == SourceKind::Git
                    && !is_tag(branch)
                    && version::Range::parse(branch).is_none() =>
            {
                let commits = self.history(&address, branch);
                self.attempt(commits.into_iter().map(|commit| ChartRequest {
                    git_ref: Some(commit),
                    ..base.clone()
                }));
            }
            _ if matches!(kind, SourceKind::Archive | SourceKind::File)
                && !address.contains("{version}") =>
            {
                self.try_unversioned(ChartRequest {
                    digest: fetch.digest,
                    ..base
                })
            }
            _ => self.try_versions(fetch, &base, spelled.or(revision)),
        }
        let error = self.first_error.unwrap_or_else(|| {
            Error::unavailable(
                format!("found no release of {address} to try"),
                hint!(
                    "write the manifest with {}",
                    Run::Add.arg("SOURCE").arg("--version").arg("VERSION")
                ),
            )
        });
        self.best
            .map(|best| Pinned {
                request: with_bare_version(best.request),
                ..best
            })
            .ok_or(error)
    }

    fn is_done(&self) -> bool {
        self.tried.len() >= TRIES || self.best.as_ref().is_some_and(|best| best.distance == 0)
    }

    fn sketch(&self) -> impl Iterator<Item = &Mount> + Clone {
        self.found
            .sketch
            .iter()
            .filter(|mount| mount.fetch == self.index)
    }

    /// The folder of the source that holds all that is wanted.
    fn wanted_path(&self) -> Option<TreePath> {
        let first = &self.sketch().next()?.path;
        let common = path::folders(first)
            .chain([first.as_str()])
            .rfind(|folder| {
                self.sketch()
                    .all(|mount| path::is_within(&mount.path, folder))
            })?;
        TreePath::parse(common).ok().filter(|path| {
            !path.as_str().contains(['*', '?', '['])
                && self.recipe.fetches[self.index].source.kind() != SourceKind::Repo
        })
    }

    fn history(&mut self, repository: &str, branch: &str) -> Vec<String> {
        let commits = self.cx.sources.history(
            repository,
            branch,
            self.wanted_path().as_ref(),
            TRIES,
            self.snapshot,
        );
        commits
            .map_err(|error| _ = self.first_error.get_or_insert(error))
            .unwrap_or_default()
    }

    /// A URL with no version: if it is a branch's archive, a commit's is better.
    fn try_unversioned(&mut self, request: ChartRequest) {
        let Some(forge) = GitHostUrl::of(request.source.address()).filter(|forge| {
            forge.is_snapshot && !digest::is_commit(&forge.revision) && request.digest.is_none()
        }) else {
            return self.attempt([request]);
        };
        let at = |commit: String| {
            ChartRequest::new(
                "",
                Source::new(
                    SourceKind::Archive,
                    &format!("{}/archive/{commit}.tar.gz", forge.repository),
                ),
                None,
            )
        };
        let stamped = self.fetch(&request).ok().and_then(|fetched| fetched.commit);
        self.attempt(stamped.map(at));
        if !self.is_done() {
            let commits = self.history(&forge.repository, &forge.revision);
            self.attempt(commits.into_iter().take(TRIES - 2).map(at).chain([request]));
        }
    }

    fn try_versions(&mut self, fetch: &Fetch, base: &ChartRequest, asked: Option<String>) {
        let (identity, is_repo) = (self.identity(), base.source.kind() == SourceKind::Repo);
        let guesses: Vec<String> = [
            identity.version.clone(),
            identity.app_version.filter(|_| !is_repo),
        ]
        .into_iter()
        .flatten()
        .map(|guess| guess.trim_start_matches('v').to_owned())
        .collect();
        let asked = asked
            .map(|asked| ChartRequest {
                digest: fetch.digest,
                ..base.at_version(&asked)
            })
            .or(fetch.digest.map(|digest| ChartRequest {
                digest: Some(digest),
                ..base.clone()
            }));
        let exact = asked
            .clone()
            .filter(|asked| asked.is_exact() || base.source.kind() == SourceKind::Git);
        let spellings = identity.version.iter().filter(|_| is_repo).cloned().chain(
            guesses
                .iter()
                .flat_map(|guess| [guess.clone(), format!("v{guess}")]),
        );
        self.attempt(
            exact
                .into_iter()
                .chain(spellings.map(|version| base.at_version(&version))),
        );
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
            .find_map(|guess| {
                tags.iter()
                    .position(|(_, version)| version.as_ref() == Some(&guess))
            });
        let rank = |(place, (tag, version)): &(usize, &(&String, Option<Version>))| {
            let is_guessed = guesses
                .iter()
                .any(|guess| Version::parse(guess).is_some() && Version::parse(guess) == *version);
            let is_mentioned = mentions
                .split(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c))
                .any(|word| {
                    word.contains('.')
                        && word.trim_start_matches('v') == tag.trim_start_matches('v')
                });
            let is_tracked = track.as_ref().is_none_or(|track| {
                version
                    .as_ref()
                    .is_some_and(|version| track.allows(tag, version))
            });
            (
                !is_guessed,
                !is_mentioned,
                !is_tracked,
                place.abs_diff(near.unwrap_or(0)),
            )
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
        let chart = folders
            .into_iter()
            .find_map(|folder| around.read(&format!("{folder}/Chart.yaml")));
        chart
            .map(|text| archive::identity(text.as_bytes(), self.snapshot.limits()))
            .unwrap_or_default()
    }

    /// The package's own small files, where an image tag often names the release.
    fn own_text(&self) -> String {
        let skip = |file: &str| {
            file.starts_with('.')
                || file.matches('/').count() > 2
                || path::is_within(file, "charts")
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

    fn fetch(&self, request: &ChartRequest) -> Result<Fetched> {
        let get = |path: Option<&TreePath>| {
            self.cx.require(FetchRequest {
                request,
                locked: None,
                path,
                fetch_mode: self.cx.fetch_mode(),
                local: self.snapshot,
            })
        };
        let Some(folder) = self.wanted_path() else {
            return get(None);
        };
        get(Some(&folder)).map(|fetched| Fetched {
            files: fetched
                .files
                .into_iter()
                .map(|(path, file)| (folder.join(&path), file))
                .collect(),
            ..fetched
        })
    }

    fn attempt(&mut self, origins: impl IntoIterator<Item = ChartRequest>) {
        for request in origins {
            if self.is_done() || self.tried.contains(&request) {
                continue;
            }
            self.tried.push(request.clone());
            match self
                .fetch(&request)
                .and_then(|fetched| self.measure(request, fetched))
            {
                Ok(pinned)
                    if self
                        .best
                        .as_ref()
                        .is_none_or(|best| pinned.distance < best.distance) =>
                {
                    self.best = Some(pinned)
                }
                Ok(_) => {}
                Err(error) => _ = self.first_error.get_or_insert(error),
            }
        }
    }

    fn measure(&self, request: ChartRequest, fetched: Fetched) -> Result<Pinned> {
        let (dir, files) = (&self.found.package.dir, fetched.files);
        let chart_name = || {
            archive::identity(
                files.get("Chart.yaml").map_or(&[], |file| file.bytes()),
                self.snapshot.limits(),
            )
            .name
        };
        let top = if request.source.kind() == SourceKind::Repo {
            chart_name().or(Some(request.name.clone()))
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
        let parts: Vec<Tree> = layouts
            .iter()
            .map(|(is_ours, layout)| {
                if *is_ours {
                    tree::from_files(&archive::subtree(files.clone(), layout.path.as_ref()))
                } else {
                    Tree::new()
                }
            })
            .collect();
        let mut expected = layout::place(layouts.iter().map(|(_, layout)| layout).zip(&parts));

        let dests: Vec<_> = layouts
            .iter()
            .map(|(_, layout)| Dest {
                chart: String::new(),
                path: layout.dest.clone(),
            })
            .collect();
        let patches = self.recipe.steps.iter().filter_map(|(_, step)| {
            if let Step::Patch { file, .. } = step {
                around.read(file)
            } else {
                None
            }
        });
        for patch in
            patches.filter_map(|text| Patch::parse(text.as_bytes(), self.snapshot.limits()).ok())
        {
            expected = patch::apply(
                &patch,
                &Scope {
                    dests: &dests,
                    chart: None,
                    strip: None,
                },
                &expected,
            )
            .map_or(expected, |applied| applied.tree);
        }
        let mut vendored = Tree::new();
        for (_, layout) in layouts.iter().filter(|(is_ours, _)| *is_ours) {
            let counts = |path: &TreePath| {
                expected.contains_key(path)
                    || layout.only.is_empty()
                        && layout::owner(dests.iter().map(|dest| &dest.path), path)
                            == Some(&layout.dest)
            };
            vendored.extend(tree::from_files(
                &self.snapshot.read(
                    self.snapshot
                        .list(layout.dest.as_str(), &|_| false)?
                        .into_iter()
                        .filter(counts),
                )?,
            ));
        }
        if vendored.is_empty() && !expected.is_empty() {
            let message = format!(
                "nothing is vendored at `{}`, so there is no version to pin",
                wording::list_some(
                    layouts
                        .iter()
                        .filter(|(is_ours, _)| *is_ours)
                        .map(|(_, layout)| &layout.dest),
                    3
                )
            );
            return Err(Error::invalid(
                message,
                hint!(
                    "run the recipe once, or start anew with {}",
                    Run::Add.arg("SOURCE")
                ),
            ));
        }
        let lines = |path: &TreePath| {
            let [old, new] = [&expected, &vendored]
                .map(|tree| text::lines(tree.get(path).map_or(&[], Entry::bytes_or_empty)));
            1 + line_diff::between(&old, &new)
                .iter()
                .map(|edit| edit.old.len() + edit.new.len())
                .sum::<usize>()
        };
        let distance = tree::differing(&expected, &vendored)
            .iter()
            .map(lines)
            .sum();
        let version = fetched.pin.version.filter(|_| request.version.is_some());
        Ok(Pinned {
            request: ChartRequest { version, ..request },
            contents,
            distance,
        })
    }
}

/// Moves what leads a tag, such as `v` or `chart-`, into the URL, so that `version` is a plain version.
fn with_bare_version(mut request: ChartRequest) -> ChartRequest {
    let split = request
        .version
        .as_deref()
        .and_then(|tag| Some((tag, version::split_prefix(tag)?.1.trim_start_matches('v'))));
    if let Some((tag, bare)) = split.filter(|_| request.source.address().contains("{version}")) {
        request.source = request
            .source
            .with_address(&request.source.address().replace(
                "{version}",
                &format!("{}{{version}}", &tag[..tag.len() - bare.len()]),
            ));
        request.version = Some(bare.to_owned());
    }
    request
}
