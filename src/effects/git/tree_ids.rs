//! The ids that git would give to the folders of its index. libgit2 gives them only by writing
//! objects to the repository.

use std::collections::HashMap;

use git2::Oid;
use sha1::{Digest as _, Sha1};

use super::files::{GitFiles, IndexState};
use crate::base::file::Mode;
use crate::base::path;

/// By the folder's path. An id is right only where the repository uses SHA-1, and the names are
/// UTF-8. A wrong one equals no tree's.
pub(super) type TreeIds<'a> = HashMap<&'a str, Oid>;

const FOLDER_MODE: &str = "40000";
const SUBMODULE_MODE: &str = "160000";

pub(super) fn of(index: &GitFiles) -> TreeIds<'_> {
    let mut builder = TreeBuilder::default();
    builder.open.push(OpenTree::at(""));
    for (file, blob) in index {
        if blob.state != IndexState::Intended
            && let Ok(id) = blob.id.parse()
        {
            builder.move_to(path::parent(file));
            builder.add(blob.mode.map_or(SUBMODULE_MODE, Mode::octal), file, id);
        }
    }
    while !builder.open.is_empty() {
        builder.close_innermost();
    }
    builder.ids
}

/// Takes files in the order of their paths, which is also their order in git's trees.
#[derive(Default)]
struct TreeBuilder<'a> {
    /// From the root inwards.
    open: Vec<OpenTree<'a>>,
    ids: TreeIds<'a>,
}

struct OpenTree<'a> {
    folder: &'a str,
    /// The entries so far, as git stores them.
    content: Vec<u8>,
}

impl<'a> OpenTree<'a> {
    fn at(folder: &'a str) -> OpenTree<'a> {
        OpenTree {
            folder,
            content: Vec::new(),
        }
    }
}

impl<'a> TreeBuilder<'a> {
    fn innermost(&self) -> &'a str {
        self.open.last().map_or("", |tree| tree.folder)
    }

    fn move_to(&mut self, folder: &'a str) {
        while !path::is_within(folder, self.innermost()) {
            self.close_innermost();
        }
        if folder == self.innermost() {
            return;
        }
        for step in path::folders(folder).chain([folder]) {
            if step.len() > self.innermost().len() {
                self.open.push(OpenTree::at(step));
            }
        }
    }

    fn add(&mut self, mode: &str, entry: &str, id: Oid) {
        let Some(tree) = self.open.last_mut() else {
            return;
        };
        let name = path::name(entry);
        for part in [mode.as_bytes(), b" ", name.as_bytes(), b"\0", id.as_bytes()] {
            tree.content.extend_from_slice(part);
        }
    }

    fn close_innermost(&mut self) {
        let Some(OpenTree { folder, content }) = self.open.pop() else {
            return;
        };
        let header = format!("tree {}\0", content.len());
        let hash = Sha1::new().chain_update(header).chain_update(content);
        if let Ok(id) = Oid::from_bytes(&hash.finalize()) {
            self.ids.insert(folder, id);
            self.add(FOLDER_MODE, folder, id);
        }
    }
}

#[cfg(test)]
mod tests {
    use git2::{FileMode, Repository, build::TreeUpdateBuilder};

    use super::*;
    use crate::effects::git::files::Blob;

    #[test]
    fn the_ids_are_those_of_libgit2() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repository::init(folder.path()).unwrap();
        let empty = repo.treebuilder(None).unwrap().write().unwrap();
        let mut update = TreeUpdateBuilder::new();
        let mut index = GitFiles::new();
        for file in ["a.b", "a/b/c/d", "a/b/e", "a/b-c", "a0/x", "z"] {
            let id = repo.blob(file.as_bytes()).unwrap();
            update.upsert(file, id, FileMode::Blob);
            let blob = Blob {
                id: id.to_string(),
                mode: Some(Mode::File),
                state: IndexState::Normal,
            };
            index.insert(file.to_owned(), blob);
        }
        let root = update.create_updated(&repo, &repo.find_tree(empty).unwrap());
        assert_eq!(of(&index)[""], root.unwrap());
    }
}
