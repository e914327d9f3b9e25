//! Refuses a tree that is not safe to write into a package.

use crate::base::error::{Error, Result};
use crate::base::file::{File, Mode};
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::base::wording;
use crate::model::manifest::{self, MANIFEST, Manifest};

/// How many links Linux follows before it gives up.
const MOST_HOPS: usize = 40;
const LONGEST_TARGET: usize = 4096;

/// Fails if a file of `tree` would land on the user's files or ours, or links out of the package.
pub(crate) fn check(manifest: &Manifest, tree: &Tree) -> Result<()> {
    for path in tree.keys() {
        if let Some(rule) = manifest
            .ignore
            .iter()
            .find(|rule| rule.covers(path.as_str()))
        {
            let message = format!(
                "`ignore` lists `{}`, which covers the vendored file `{path}`",
                rule.as_str()
            );
            let hint = "narrow the rule, or leave that file out with the chart's `remove` first";
            return Err(Error::invalid(message, hint).at(MANIFEST));
        }
        if manifest::is_state(path.as_str()) {
            let message = "chartpatch needs this place for its own files";
            return Err(Error::invalid(message, "leave it out with the chart's `remove`").at(path));
        }
        if tree[path].mode() == Mode::Symlink && manifest.is_packed(path) {
            let message = "an archive cannot hold this symlink, as Helm would load an empty file";
            let hint = "leave it out with the chart's `remove`, or remove `packed` from the chart";
            return Err(Error::invalid(message, hint).at(path));
        }
        if let Some(link) = link_at(tree, path.as_str())
            && !stays_inside(tree, path)
        {
            let target = wording::quote_line(link.bytes());
            let message = format!("this symlink to {target} leaves the package or enters `.git`");
            let hint = "leave it out with the chart's `remove`; a link of your own belongs under \
                        `ignore`";
            return Err(Error::invalid(message, hint).at(path));
        }
    }
    Ok(())
}

/// The symlink at `path`, if there is one whose target is known.
fn link_at<'a>(tree: &'a Tree, path: &str) -> Option<&'a File> {
    tree.get(path)?
        .known()
        .filter(|file| file.mode == Mode::Symlink)
}

/// Whether following the symlink at `link`, and any others on the way, stays in the package.
fn stays_inside(tree: &Tree, link: &TreePath) -> bool {
    let mut here: Vec<String> = Vec::new();
    let mut ahead = parts_in_reverse(link.as_str());
    let mut hops = 0;
    while let Some(part) = ahead.pop() {
        match part.as_str() {
            "" | "." => continue,
            ".." => {
                if here.is_empty() {
                    return false;
                }
                here.pop();
                continue;
            }
            _ if TreePath::parse(&part).is_err() => return false,
            _ => here.push(part),
        }
        let Some(next) = link_at(tree, &here.join("/")) else {
            continue;
        };
        let target = String::from_utf8_lossy(next.bytes());
        let is_absolute = target.starts_with(['/', '\\']) || target.get(1..2) == Some(":");
        if is_absolute || target.len() > LONGEST_TARGET {
            return false;
        }
        hops += 1;
        if hops > MOST_HOPS {
            // A loop leads nowhere.
            return true;
        }
        here.pop();
        ahead.extend(parts_in_reverse(&target));
    }
    true
}

fn parts_in_reverse(path: &str) -> Vec<String> {
    path.rsplit(['/', '\\']).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::file::Entry;

    #[test]
    fn links_are_followed_through_each_other() {
        let links = [
            ("c/up", ".."),
            ("c/in", "up/c/x"),
            ("c/out", "up/.."),
            ("c/git", "up/.git"),
            ("c/abs", "/etc"),
            ("c/loop", "loop"),
        ];
        let tree: Tree = links
            .iter()
            .map(|(path, target)| (TreePath::fixed(path), Entry::new(*target, Mode::Symlink)))
            .collect();
        let safe: Vec<_> = tree
            .keys()
            .filter(|link| stays_inside(&tree, link))
            .map(TreePath::as_str)
            .collect();
        assert_eq!(safe, ["c/in", "c/loop", "c/up"]);
    }
}
