//! Which patches serve more than one place, and so may not be rewritten or deleted for one of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::error::Error;
use crate::base::finding::Code;
use crate::base::glob::Rule;
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::{self, EntryKind, Snapshot};
use crate::effects::walk;
use crate::engine::context::{Context, PatchLists};
use crate::model::manifest::{MANIFEST, Manifest, PATCHES};
use crate::model::series::SeriesEntry;

/// Who else a patch is for.
pub(crate) enum SharedWith {
    /// It lies outside the package.
    Anyone,
    /// The manifest in this folder, as reports give it, lists it too.
    Package(String),
    /// Its item names several charts of this package.
    Charts,
}

impl SharedWith {
    /// The refusal to rewrite `file`. `why` says what calls for that.
    pub(crate) fn refusal(&self, file: &InputPath, why: &str) -> Error {
        let name = file.name();
        let (state, hint) = match self {
            SharedWith::Anyone => (
                "lies outside the package".to_owned(),
                format!("copy it to {PATCHES}/{name}, and put that in its place in {MANIFEST}"),
            ),
            SharedWith::Package(other) => (
                format!("is listed by the package `{other}` too"),
                format!("copy it into `{other}`, and list the copy in the manifest there"),
            ),
            SharedWith::Charts => (
                "is for several charts".to_owned(),
                format!("give each chart a copy of it, with an item of its own in {MANIFEST}"),
            ),
        };
        let message = format!("nothing was written: {why}, and this patch {state}");
        Error::new(
            Code::Conflict,
            message,
            hint + "; then run the command again",
        )
        .at(file)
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
        let lists = self.patch_lists();
        let (other, _) = lists.iter().find(|(folder, rules)| {
            *folder != package.dir && rules.iter().any(|rule| names(rule, folder, &rooted))
        })?;
        Some(SharedWith::Package(package.workspace.shown(other)))
    }

    /// The folders of the packages whose lists may name a patch at or below `rooted` from outside.
    pub(super) fn users_of(&self, rooted: &str) -> Vec<String> {
        let lists = self.patch_lists();
        let reaches = |folder: &str, rule: &Rule| {
            let place = path::resolve(folder, rule.as_str()).unwrap_or_default();
            rule.levels_up() > 0
                && (path::is_within(&place, rooted) || may_match(rule, folder, rooted))
        };
        let users = lists
            .iter()
            .filter(|(folder, rules)| rules.iter().any(|rule| reaches(folder, rule)));
        users.map(|(folder, _)| folder.clone()).collect()
    }

    /// Outside git there is no top to search from, so only the folders above the package and those
    /// beside it count.
    fn patch_lists(&self) -> Arc<PatchLists> {
        let package = &self.snapshot.package;
        let workspace = &package.workspace;
        if package.repo().is_none() {
            return Arc::new(self.read_lists(self.neighbours()));
        }
        let key = (workspace.root.clone(), self.snapshot.at.clone());
        self.cx.patch_lists.get(key, || {
            let discovered = snapshot::find_named(workspace, &self.snapshot.at, "", &[MANIFEST]);
            let discovered = discovered.unwrap_or_default();
            Arc::new(self.read_lists(&discovered.found | &discovered.sparse))
        })
    }

    fn neighbours(&self) -> BTreeSet<String> {
        let package = &self.snapshot.package;
        let parent = path::parent(&package.dir);
        let mut folders: BTreeSet<String> = path::folders(&package.dir).map(Into::into).collect();
        for name in walk::names(&package.workspace.root.join(parent)).unwrap_or_default() {
            folders.insert(path::join(parent, &name.to_string_lossy()));
        }
        let parent = self.snapshot.of_folder("");
        folders.retain(|folder| matches!(parent.kind(folder), Ok(Some(EntryKind::Folder))));
        folders
    }

    fn read_lists(&self, folders: BTreeSet<String>) -> PatchLists {
        let mut lists = PatchLists::new();
        for folder in folders {
            let other = self.snapshot.of_folder(&folder);
            if let Ok(Some(file)) = other.file(&TreePath::fixed(MANIFEST), Limit::Patch)
                && let Ok(manifest) = Manifest::parse(file.bytes(), other.limits())
                && let Some(rules) = manifest.patches
            {
                lists.push((folder, rules.into_iter().map(|rule| rule.file).collect()));
            }
        }
        lists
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
