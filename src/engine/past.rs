//! A package as its inputs had it in other states: at a commit, in the index, or by its lock.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use crate::base::error::Result;
use crate::base::file::Entry;
use crate::base::path::{self, TreePath};
use crate::base::tree::Tree;
use crate::effects::git::LoggedCommit;
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::{ConflictedLock, InputHashes, Inputs};
use crate::engine::policy::Policy;
use crate::model::manifest::{LOCK, MANIFEST, PATCHES};
use crate::model::series::build::Build;

/// How far back history is searched.
const MOST_COMMITS: usize = 50;

/// What one set of inputs gives.
pub(crate) struct Built {
    pub(crate) inputs: Inputs,
    pub(crate) build: Build,
}

impl Built {
    pub(crate) fn file(&self, path: &TreePath) -> Option<&Entry> {
        self.build.tree().get(path)
    }
}

/// The commits that changed a package, newest first.
pub(crate) struct History {
    pub(crate) commits: Vec<LoggedCommit>,
    /// Whether there were no earlier ones.
    pub(crate) is_complete: bool,
}

/// Builds each set of inputs once, and only when asked.
pub(crate) struct Past<'a> {
    cx: &'a Context,
    snapshot: &'a Snapshot,
    present: &'a Inputs,
    fetch_mode: FetchMode,
    by_state: RefCell<Vec<(At, Option<Rc<Built>>)>>,
    by_inputs: RefCell<Vec<(InputHashes, Option<Rc<Built>>)>>,
    /// The vendored trees of a package that has archives.
    unpacked: RefCell<HashMap<At, Tree>>,
    locked: OnceCell<Option<Rc<Built>>>,
    history: OnceCell<History>,
}

impl<'a> Past<'a> {
    /// `present` are the inputs of `snapshot`. `fetch_mode` is how far to go for other releases.
    pub(crate) fn new(
        cx: &'a Context,
        snapshot: &'a Snapshot,
        present: &'a Inputs,
        fetch_mode: FetchMode,
    ) -> Past<'a> {
        Past {
            cx,
            snapshot,
            present,
            fetch_mode,
            by_state: RefCell::default(),
            by_inputs: RefCell::default(),
            unpacked: RefCell::default(),
            locked: OnceCell::new(),
            history: OnceCell::new(),
        }
    }

    /// For a package that has been built, so that states with the same inputs need not be.
    pub(crate) fn of(comparison: &'a Comparison<'_>, fetch_mode: FetchMode) -> Past<'a> {
        let Comparison {
            cx,
            snapshot,
            inputs,
            build,
            ..
        } = comparison;
        let past = Past::new(cx, snapshot, inputs, fetch_mode);
        let built = Built {
            inputs: inputs.clone(),
            build: build.clone(),
        };
        let known = (inputs.hashes(), Some(Rc::new(built)));
        past.by_inputs.borrow_mut().push(known);
        past
    }

    pub(crate) fn head(&self) -> Option<At> {
        Snapshot::head(&self.snapshot.package).map(|head| head.at)
    }

    /// The commit that git is bringing in, if it has stopped for that, and HEAD.
    pub(crate) fn sides(&self) -> Vec<At> {
        let repo = self.snapshot.package.repo();
        let incoming = repo.map_or(&[][..], |repo| repo.incoming_commits());
        let incoming = incoming.iter().cloned().map(At::Commit);
        incoming.chain(self.head()).collect()
    }

    /// The commits that git is joining, or has joined in the last commit to change the package.
    pub(crate) fn joined_commits(&self) -> Vec<At> {
        let sides = self.sides();
        match self.history().commits.first() {
            Some(last) if sides.len() < 2 && last.is_merge() => {
                last.parents.iter().cloned().map(At::Commit).collect()
            }
            _ => sides,
        }
    }

    /// `None` if the package is not there, or cannot be built.
    pub(crate) fn at(&self, at: &At) -> Option<Rc<Built>> {
        if let Some((_, built)) = self.by_state.borrow().iter().find(|(known, _)| known == at) {
            return built.clone();
        }
        let built = self.load_and_build(at);
        self.by_state.borrow_mut().push((at.clone(), built.clone()));
        built
    }

    fn load_and_build(&self, at: &At) -> Option<Rc<Built>> {
        let snapshot = Snapshot::new(&self.snapshot.package, at.clone()).ok()?;
        let inputs = Inputs::load(&snapshot, ConflictedLock::Reconcile).ok()?;
        let hashes = inputs.hashes();
        let mut by_inputs = self.by_inputs.borrow_mut();
        if let Some((_, built)) = by_inputs.iter().find(|(known, _)| *known == hashes) {
            return built.clone();
        }
        let built = self.build(&snapshot, inputs);
        by_inputs.push((hashes, built.clone()));
        built
    }

    /// The present series on the lock's base, if the manifest has changed since.
    pub(crate) fn by_lock(&self) -> Option<Rc<Built>> {
        let build = || self.build(self.snapshot, self.present.as_locked()?);
        self.locked.get_or_init(build).clone()
    }

    fn build(&self, snapshot: &Snapshot, inputs: Inputs) -> Option<Rc<Built>> {
        let Comparison { inputs, build, .. } =
            Comparison::new(self.cx, snapshot, inputs, Policy::Rebuild, self.fetch_mode).ok()?;
        Some(Rc::new(Built { inputs, build }))
    }

    /// The vendored file at `path` in the state `at`.
    pub(crate) fn vendored_file(&self, at: &At, path: &TreePath) -> Result<Option<Entry>> {
        let snapshot = Snapshot::new(&self.snapshot.package, at.clone())?;
        if self.present.packed_dest_around(path).is_none() {
            return Ok(snapshot.file_or_link(path)?.map(Entry::from));
        }
        let mut unpacked = self.unpacked.borrow_mut();
        if !unpacked.contains_key(at) {
            let built = self.at(at);
            let inputs = built.as_ref().map_or(self.present, |built| &built.inputs);
            let expected = built.as_ref().map(|built| built.build.tree().clone());
            let expected = expected.unwrap_or_default();
            let vendored = inputs.read_vendored(&snapshot, &expected)?;
            unpacked.insert(
                at.clone(),
                vendored.as_git_sees_it(&snapshot, &expected, &[])?,
            );
        }
        Ok(unpacked[at].get(path).cloned())
    }

    /// The commits that led to the snapshot, and changed the package's inputs or dests.
    pub(crate) fn history(&self) -> &History {
        self.history.get_or_init(|| {
            let tip = match &self.snapshot.at {
                At::Commit(commit) => commit,
                At::Disk | At::Index => "HEAD",
            };
            let commits = self.commits_up_to(tip);
            let is_whole = self
                .snapshot
                .package
                .repo()
                .is_some_and(|repo| !repo.is_shallow());
            let was_moved = commits
                .last()
                .is_some_and(|first| self.removes_a_package(first));
            History {
                is_complete: is_whole && commits.len() < MOST_COMMITS && !was_moved,
                commits,
            }
        })
    }

    /// The commits that led to `tip`, and changed the package's inputs or dests, newest first.
    pub(crate) fn commits_up_to(&self, tip: &str) -> Vec<LoggedCommit> {
        let mut places = self.input_places();
        for dest in self.present.all_dests() {
            // An archive's name changes with its version.
            let place = match self.present.packed_dest_around(&dest) {
                Some(packed) => path::parent(packed.as_str()),
                None => dest.as_str(),
            };
            places.push(place.to_owned());
        }
        self.log(tip, &places)
    }

    /// If a package's first commit does, its earlier history may lie under that other name.
    fn removes_a_package(&self, commit: &LoggedCommit) -> bool {
        let package = &self.snapshot.package;
        let packages_at = |revision: &str| {
            let at = At::Commit(package.repo()?.resolve(revision).ok()??);
            snapshot::find_named(&package.workspace, &at, "", &[MANIFEST]).ok()
        };
        match (
            packages_at(&format!("{}^", commit.id)),
            packages_at(&commit.id),
        ) {
            (Some(before), Some(after)) => !before.found.is_subset(&after.found),
            _ => false,
        }
    }

    /// The commits of any branch that changed the package's inputs, newest first.
    pub(crate) fn changes_to_inputs(&self) -> Vec<LoggedCommit> {
        self.log("--all", &self.input_places())
    }

    fn input_places(&self) -> Vec<String> {
        let mut places = Vec::from([MANIFEST, LOCK, PATCHES].map(str::to_owned));
        let overlays = self.present.manifest.overlays();
        places.extend(overlays.map(|overlay| overlay.path.to_string()));
        places.extend(self.present.from_files.keys().map(ToString::to_string));
        for entry in &self.present.entries {
            if !path::is_within(entry.file.as_str(), PATCHES) {
                places.push(entry.file.to_string());
            }
        }
        places
    }

    /// Where git cannot say, there are no commits.
    fn log(&self, tip: &str, places: &[String]) -> Vec<LoggedCommit> {
        let package = &self.snapshot.package;
        let Some(repo) = package.repo() else {
            return Vec::new();
        };
        let rooted: Vec<String> = places.iter().map(|place| package.rooted(place)).collect();
        repo.log(tip, &rooted, MOST_COMMITS).unwrap_or_default()
    }
}
