//! Reads a clone's commits and index, without starting a process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use git2::{ObjectType, Oid, Repository, TreeWalkMode, TreeWalkResult};

pub(super) type Commits = BTreeSet<Oid>;

/// A file as a commit left it.
pub(super) struct BroughtFile {
    pub(super) path: String,
    /// `None` if the commit deleted it.
    pub(super) text: Option<String>,
    pub(super) was_pulled: bool,
}

pub(super) struct History(Repository);

impl History {
    /// `None` outside git.
    pub(super) fn open(clone: &Path) -> Option<History> {
        Repository::open(clone).ok().map(History)
    }

    pub(super) fn commits_on_branches(&self) -> Commits {
        self.ancestors(self.targets("refs/heads/*"))
    }

    /// The text of each blob that the index, a ref or a stash reaches.
    pub(super) fn kept_texts(&self) -> Vec<String> {
        let mut tips = self.targets("refs/*");
        let stashes = self.0.reflog("refs/stash").unwrap();
        tips.extend(stashes.iter().map(|stash| stash.id_new()));
        let index = self.0.index().unwrap();
        let mut blobs: BTreeSet<Oid> = index.iter().map(|entry| entry.id).collect();
        for commit in self.ancestors(tips) {
            blobs.extend(self.blobs(commit).into_values());
        }
        blobs.into_iter().map(|blob| self.text(blob)).collect()
    }

    /// The files that are in HEAD as a commit other than the `old` ones left them.
    pub(super) fn brought_since(&self, old: &Commits) -> Vec<BroughtFile> {
        let pulled = self.ancestors(self.targets("refs/remotes/*"));
        let head = self.0.head().unwrap().target().unwrap();
        let at_head = self.blobs(head);
        let mut brought = Vec::new();
        for &commit in self.ancestors(vec![head]).difference(old) {
            let parent = self.0.find_commit(commit).unwrap().parent_id(0).unwrap();
            let before = self.blobs(parent);
            let after = self.blobs(commit);
            for path in before.keys().chain(after.keys()) {
                let blob = after.get(path);
                if blob != before.get(path) && blob == at_head.get(path) {
                    brought.push(BroughtFile {
                        path: path.clone(),
                        text: blob.map(|blob| self.text(*blob)),
                        was_pulled: pulled.contains(&commit),
                    });
                }
            }
        }
        // The order of commit ids differs from run to run.
        brought.sort_by_key(|file| (!file.was_pulled, file.path.clone()));
        brought
    }

    pub(super) fn unmerged_paths(&self) -> BTreeSet<String> {
        const STAGE_BITS: u16 = 0x3000;
        let index = self.0.index().unwrap();
        let unmerged = index.iter().filter(|entry| entry.flags & STAGE_BITS != 0);
        unmerged
            .map(|entry| String::from_utf8(entry.path).unwrap())
            .collect()
    }

    pub(super) fn tracked_paths(&self) -> Vec<String> {
        let index = self.0.index().unwrap();
        let paths = index.iter().map(|entry| String::from_utf8(entry.path));
        paths.map(Result::unwrap).collect()
    }

    /// How many commits lie between HEAD and the first one.
    pub(super) fn first_parent_depth(&self) -> usize {
        let mut walk = self.0.revwalk().unwrap();
        walk.push_head().unwrap();
        walk.simplify_first_parent().unwrap();
        walk.count() - 1
    }

    pub(super) fn has_stash(&self) -> bool {
        self.0.find_reference("refs/stash").is_ok()
    }

    /// The branches that are not checked out.
    pub(super) fn other_branches(&self) -> BTreeSet<String> {
        let head = self.0.head().unwrap();
        let mut names = BTreeSet::new();
        for branch in self.0.references_glob("refs/heads/*").unwrap() {
            let branch = branch.unwrap();
            if branch.name_bytes() != head.name_bytes() {
                names.insert(String::from_utf8_lossy(branch.shorthand_bytes()).into_owned());
            }
        }
        names
    }

    fn targets(&self, glob: &str) -> Vec<Oid> {
        let references = self.0.references_glob(glob).unwrap();
        references
            .filter_map(|reference| reference.unwrap().target())
            .collect()
    }

    fn ancestors(&self, tips: Vec<Oid>) -> Commits {
        let mut walk = self.0.revwalk().unwrap();
        for tip in tips {
            walk.push(tip).unwrap();
        }
        walk.map(Result::unwrap).collect()
    }

    fn blobs(&self, commit: Oid) -> BTreeMap<String, Oid> {
        let tree = self.0.find_commit(commit).unwrap().tree().unwrap();
        let mut blobs = BTreeMap::new();
        tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
            if entry.kind() == Some(ObjectType::Blob) {
                blobs.insert(format!("{folder}{}", entry.name().unwrap()), entry.id());
            }
            TreeWalkResult::Ok
        })
        .unwrap();
        blobs
    }

    fn text(&self, blob: Oid) -> String {
        String::from_utf8_lossy(self.0.find_blob(blob).unwrap().content()).into_owned()
    }
}
