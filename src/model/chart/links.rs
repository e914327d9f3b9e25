//! Follows symlinks among the files of a source, and puts their targets in their place as
//! `helm package` does.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::file::{File, Mode};
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files};

/// How many links Linux follows before it gives up.
const MOST_HOPS: usize = 40;

/// Where a path leads.
#[derive(Debug, PartialEq)]
pub(crate) enum LinkEnd {
    /// To this path, which has no link on its way. There may be nothing at it.
    Inside(String),
    /// Above the top, or to an absolute path.
    Outside,
    Loop,
}

/// Follows `start`. `file_at` gives the file at a path, of which only links matter.
pub(crate) fn follow<'f>(start: &str, file_at: impl Fn(&str) -> Option<&'f File>) -> LinkEnd {
    let mut here: Vec<String> = Vec::new();
    let mut ahead = Vec::from_iter(start.rsplit('/').map(str::to_owned));
    let mut hops = 0;
    while let Some(part) = ahead.pop() {
        match part.as_str() {
            "" | "." => continue,
            ".." if here.pop().is_none() => return LinkEnd::Outside,
            ".." => continue,
            _ => here.push(part),
        }
        let Some(link) = file_at(&here.join("/")).filter(|file| is_link(file)) else {
            continue;
        };
        let target = String::from_utf8_lossy(link.bytes());
        if target.starts_with('/') {
            return LinkEnd::Outside;
        }
        hops += 1;
        if hops > MOST_HOPS {
            return LinkEnd::Loop;
        }
        here.pop();
        ahead.extend(target.rsplit('/').map(str::to_owned));
    }
    LinkEnd::Inside(here.join("/"))
}

fn is_link(file: &File) -> bool {
    file.mode == Mode::Symlink
}

/// The links among `files` that lead out of them.
pub(crate) fn leaving(files: &Files) -> Vec<TreePath> {
    let links = files.iter().filter(|(_, file)| is_link(file));
    let mut paths = Vec::from_iter(links.map(|(path, _)| path.clone()));
    paths.retain(|link| follow(link.as_str(), |path| files.get(path)) == LinkEnd::Outside);
    paths
}

/// `folder`, and each file or folder that can be reached from it through the `links` of a source.
pub(crate) fn reach(links: &Files, folder: &TreePath) -> BTreeSet<String> {
    let mut places = BTreeSet::from([folder.to_string()]);
    let mut unvisited = vec![folder.to_string()];
    while let Some(place) = unvisited.pop() {
        for (link, _) in tree::inside(links, &place) {
            if let Some(end) = end_without_loop(links, link)
                && places.insert(end.clone())
            {
                unvisited.push(end);
            }
        }
    }
    places
}

/// A link to a folder around itself has no end to its content.
fn end_without_loop(source: &Files, link: &TreePath) -> Option<String> {
    match follow(link.as_str(), |path| source.get(path)) {
        LinkEnd::Inside(end) if !path::is_within(link.as_str(), &end) => Some(end),
        LinkEnd::Inside(_) | LinkEnd::Outside | LinkEnd::Loop => None,
    }
}

/// Copies what links lead to. The copies count against the limits.
pub(crate) struct LinkCopier<'a> {
    source: &'a Files,
    limits: &'a Limits,
    bytes: u64,
    entries: u64,
    /// The folders that are being copied, outermost first.
    open_folders: Vec<String>,
}

impl<'a> LinkCopier<'a> {
    pub(crate) fn new(source: &'a Files, limits: &'a Limits) -> LinkCopier<'a> {
        LinkCopier {
            source,
            limits,
            bytes: 0,
            entries: 0,
            open_folders: Vec::new(),
        }
    }

    /// What `link` leads to, placed at `place`. `None` if it, or a link in there, leads nowhere.
    pub(crate) fn copy(&mut self, link: &TreePath, place: &TreePath) -> Result<Option<Files>> {
        let Some(Ok(end)) = end_without_loop(self.source, link).map(|end| TreePath::parse(&end))
        else {
            return Ok(None);
        };
        if let Some(file) = self.source.get(&end) {
            self.count(file)?;
            return Ok(Some(Files::from([(place.clone(), file.clone())])));
        }
        let is_open = self.open_folders.iter().any(|open| open == end.as_str());
        if is_open || self.open_folders.len() > MOST_HOPS {
            return Ok(None);
        }
        self.open_folders.push(end.to_string());
        let copied = self.copy_folder(&end, place);
        self.open_folders.pop();
        Ok(copied?.filter(|files| !files.is_empty()))
    }

    fn copy_folder(&mut self, folder: &TreePath, place: &TreePath) -> Result<Option<Files>> {
        let mut files = Files::new();
        for (path, file) in tree::inside(self.source, folder.as_str()) {
            let Some(name) = path.below(folder) else {
                continue;
            };
            if !is_link(file) {
                self.count(file)?;
                files.insert(place.join(&name), file.clone());
                continue;
            }
            match self.copy(path, &place.join(&name))? {
                Some(copied) => files.extend(copied),
                None => return Ok(None),
            }
        }
        Ok(Some(files))
    }

    fn count(&mut self, file: &File) -> Result<()> {
        self.bytes += file.bytes().len() as u64;
        self.entries += 1;
        let what = "what the symlinks lead to";
        self.limits.check(Limit::Unpacked, self.bytes, what)?;
        self.limits.check(Limit::Entries, self.entries, what)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source() -> Files {
        let mut files = tree::files_of(&[("c/own", ""), ("crd/a", "a"), ("LICENSE", "l")]);
        for (path, target) in [
            ("c/inside", "own"),
            ("c/crds", "../via"),
            ("via", "crd"),
            ("crd/licence", "../LICENSE"),
            ("c/nowhere", "../nothing"),
            ("c/around", ".."),
            ("c/away", "../../x"),
            ("c/circle", "../one"),
            ("one/two", "../two"),
            ("two/one", "../one"),
        ] {
            files.insert(TreePath::fixed(path), File::new(target, Mode::Symlink));
        }
        files
    }

    #[test]
    fn a_link_is_copied_through_other_links_unless_it_leads_nowhere() {
        let (source, limits) = (source(), Limits::default());
        let mut copier = LinkCopier::new(&source, &limits);
        let mut copy = |link| {
            copier
                .copy(&TreePath::fixed(link), &TreePath::fixed("p"))
                .unwrap()
        };
        assert_eq!(
            copy("c/crds"),
            Some(tree::files_of(&[("p/a", "a"), ("p/licence", "l")]))
        );
        for link in ["c/nowhere", "c/around", "c/away", "c/circle"] {
            assert_eq!(copy(link), None, "{link}");
        }
    }

    #[test]
    fn only_what_the_links_reach_is_needed() {
        let places = reach(&source(), &TreePath::fixed("c"));
        let expected = ["LICENSE", "c", "c/own", "crd", "nothing", "one", "two"];
        assert_eq!(Vec::from_iter(places), expected);
    }
}
