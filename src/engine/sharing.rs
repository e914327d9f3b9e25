//! What other packages use of this one. A patch that serves more than one place may not be
//! rewritten or deleted for one of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::glob::Rule;
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::effects::read_log::{self, Read};
use crate::effects::snapshot::{self, At, EntryKind, Snapshot};
use crate::effects::walk;
use crate::engine::context::{Context, PatchList, References};
use crate::model::manifest::{LOCK, MANIFEST, Manifest, PATCHES};
use crate::model::series::SeriesEntry;

/// Who else a patch is for.
pub(crate) enum SharedWith {
    /// It lies outside the package.
    Anyone,
    /// The manifest in this folder, as reports give it, lists it too.
    Package(String),
    /// This manifest, as reports give it, cannot be read and may list it.
    UnreadManifest(String),
    /// The search for other packages failed.
    UnfoundPackages(Error),
    /// Its item names several charts of this package.
    Charts,
}

impl SharedWith {
    /// What to say of the patch, after its name.
    pub(crate) fn describe(&self) -> String {
        match self {
            SharedWith::Anyone => "is outside the package".to_owned(),
            SharedWith::Package(other) => format!("is listed by the package `{other}` too"),
            SharedWith::UnreadManifest(manifest) => {
                format!("may be listed in `{manifest}`, which cannot be read")
            }
            SharedWith::UnfoundPackages(error) => {
                format!("may be listed by other packages, which cannot be searched for ({error})")
            }
            SharedWith::Charts => "is for several charts".to_owned(),
        }
    }

    /// How to get a patch that may be rewritten, in place of `file`.
    pub(crate) fn remedy(&self, file: &InputPath) -> String {
        let name = file.name();
        match self {
            SharedWith::Anyone => {
                format!("copy it to {PATCHES}/{name}, and put that in its place in {MANIFEST}")
            }
            SharedWith::Package(other) => {
                format!("copy it into `{other}`, and list the copy in the manifest there")
            }
            SharedWith::UnreadManifest(manifest) => format!("fix `{manifest}`"),
            SharedWith::UnfoundPackages(_) => "fix what stops the search".to_owned(),
            SharedWith::Charts => {
                format!("give each chart a copy of it, with an item of its own in {MANIFEST}")
            }
        }
    }

    /// The refusal to rewrite `file`. `why` says what calls for that.
    pub(crate) fn refusal(&self, file: &InputPath, why: &str) -> Error {
        let remedy = self.remedy(file);
        let state = self.describe();
        let message = format!("nothing was written: {why}, and this patch {state}");
        let hint = format!("{remedy}; then run the command again");
        Error::new(Code::Conflict, message, hint).at(file)
    }
}

/// Looks at the other packages only when it is asked.
#[derive(Clone, Copy)]
pub(crate) struct Sharing<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) entries: &'a [SeriesEntry],
}

impl Sharing<'_> {
    pub(crate) fn of(&self, file: &InputPath) -> Option<SharedWith> {
        let uses = self.entries.iter().filter(|entry| entry.file == *file);
        self.beyond_package(file)
            .or((uses.count() > 1).then_some(SharedWith::Charts))
    }

    /// The same, without regard to the package's own charts.
    pub(crate) fn beyond_package(&self, file: &InputPath) -> Option<SharedWith> {
        if file.in_package().is_none() {
            return Some(SharedWith::Anyone);
        }
        let package = &self.snapshot.package;
        let rooted = package.rooted(file.as_str());
        let lists = match self.references() {
            Ok(lists) => lists,
            Err(error) => return Some(SharedWith::UnfoundPackages(error)),
        };
        let mut doubt = None;
        for (folder, list) in lists
            .patches
            .iter()
            .filter(|(folder, _)| *folder != package.dir)
        {
            match list {
                PatchList::Items(rules) => {
                    if rules.iter().any(|rule| names(rule, folder, &rooted)) {
                        return Some(SharedWith::Package(package.workspace.shown(folder)));
                    }
                }
                PatchList::UnknownWithinFolder if !path::is_within(&rooted, folder) => {}
                PatchList::UnknownWithinFolder | PatchList::Unknown => {
                    let manifest = package.workspace.shown(&path::join(folder, MANIFEST));
                    doubt = Some(SharedWith::UnreadManifest(manifest));
                }
            }
        }
        doubt
    }

    /// The folders of the packages whose lists may name a patch at or below `rooted` from outside.
    pub(super) fn users_of(&self, rooted: &str) -> Result<Vec<String>> {
        let reaches = |folder: &str, rule: &Rule| {
            let place = path::resolve(folder, rule.as_str()).unwrap_or_default();
            rule.levels_up() > 0
                && (path::is_within(&place, rooted) || may_match(rule, folder, rooted))
        };
        let mut users = Vec::new();
        for (folder, list) in &self.references()?.patches {
            if let PatchList::Items(rules) = list
                && rules.iter().any(|rule| reaches(folder, rule))
            {
                users.push(folder.clone());
            }
        }
        Ok(users)
    }

    /// The folders of the packages that follow a manifest or a lock at or below `rooted`.
    pub(super) fn followers_of(&self, rooted: &str) -> Result<Vec<String>> {
        let mut followers = Vec::new();
        for (folder, leader) in &self.references()?.leaders {
            let manifest = path::resolve(folder, leader.as_str()).unwrap_or_default();
            let is_its_lock = path::join(path::parent(&manifest), LOCK) == rooted;
            if (is_its_lock || path::is_within(&manifest, rooted)) && !followers.contains(folder) {
                followers.push(folder.clone());
            }
        }
        Ok(followers)
    }

    fn references(&self) -> Result<Arc<References>> {
        let package = &self.snapshot.package;
        if package.repo().is_none() {
            return Ok(self.read_lists(self.neighbours()));
        }
        let key = (package.workspace.root.clone(), self.snapshot.at.clone());
        let read = || Ok(self.read_lists(self.packages_in_repository()?));
        read_log::add(|| Read::StagedNamed(MANIFEST.to_owned()));
        read_log::accounted_for(|| self.cx.references.get(key, read))
    }

    fn packages_in_repository(&self) -> Result<BTreeSet<String>> {
        let workspace = &self.snapshot.package.workspace;
        let discovered = snapshot::find_named(workspace, &self.snapshot.at, "", &[MANIFEST])?;
        let mut folders = &discovered.found | &discovered.sparse;
        // Git still knows the packages in a folder that cannot be listed.
        for folder in discovered.unreadable.keys() {
            let tracked = snapshot::find_named(workspace, &At::Index, folder, &[MANIFEST])?;
            folders.extend(tracked.found);
        }
        Ok(folders)
    }

    /// Outside git there is no top to search from, so only the packages above this one and beside
    /// it count. A folder that cannot be looked into is taken for somebody else's.
    fn neighbours(&self) -> BTreeSet<String> {
        let package = &self.snapshot.package;
        let parent = path::parent(&package.dir);
        let mut folders: BTreeSet<String> = path::folders(&package.dir).map(Into::into).collect();
        for name in walk::names(&package.workspace.root.join(parent)).unwrap_or_default() {
            folders.insert(path::join(parent, &name.to_string_lossy()));
        }
        let root = self.snapshot.of_folder("");
        folders.retain(|folder| matches!(root.kind(folder), Ok(Some(EntryKind::Folder))));
        folders.retain(|folder| matches!(root.kind(&path::join(folder, MANIFEST)), Ok(Some(_))));
        folders
    }

    fn read_lists(&self, folders: BTreeSet<String>) -> Arc<References> {
        let mut references = References::default();
        for folder in folders {
            add_references(&self.snapshot.of_folder(&folder), &mut references);
        }
        Arc::new(references)
    }
}

/// Adds those of the package of `snapshot`.
fn add_references(snapshot: &Snapshot, references: &mut References) {
    let folder = &snapshot.package.dir;
    let list = match snapshot.file(&TreePath::fixed(MANIFEST), Limit::Patch) {
        Ok(None) => None,
        Err(_) => Some(PatchList::Unknown),
        Ok(Some(file)) => match Manifest::parse(file.bytes(), snapshot.limits()) {
            Err(_) => list_of_invalid_manifest(file.bytes()),
            Ok(manifest) => {
                let leaders = manifest.leaders().map(|it| (folder.clone(), it.clone()));
                references.leaders.extend(leaders);
                let rules = manifest
                    .patches
                    .map(|rules| rules.into_iter().map(|rule| rule.file));
                rules.map(|rules| PatchList::Items(rules.collect()))
            }
        },
    };
    references
        .patches
        .extend(list.map(|list| (folder.clone(), list)));
}

fn list_of_invalid_manifest(bytes: &[u8]) -> Option<PatchList> {
    let Ok(text) = text::decode(bytes) else {
        return Some(PatchList::Unknown);
    };
    if !text.contains("patches") {
        return None;
    }
    if text.contains("..") {
        Some(PatchList::Unknown)
    } else {
        Some(PatchList::UnknownWithinFolder)
    }
}

/// Whether `rule`, of the package in `folder`, names the file `rooted`.
fn names(rule: &Rule, folder: &str, rooted: &str) -> bool {
    let Some(start) = path::resolve(folder, &"../".repeat(rule.levels_up())) else {
        return false;
    };
    path::below(rooted, &start).is_some_and(|rest| rule.without_levels().names(rest))
}

/// Whether `rule`, of the package in `folder`, is a glob that may match at or below `rooted`.
fn may_match(rule: &Rule, folder: &str, rooted: &str) -> bool {
    let start = path::resolve(folder, rule.folder());
    rule.is_glob() && start.is_some_and(|start| path::is_within(rooted, &start))
}
