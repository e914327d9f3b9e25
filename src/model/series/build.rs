//! The one function behind every command: upstream files, placed, then patched in order.

use std::collections::BTreeSet;

use super::SeriesPatch;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{Mode, Tree};
use crate::base::wording;
use crate::model::lock::PatchNote;
use crate::model::manifest::{self, MANIFEST, Manifest};
use crate::model::patch::{self, Applied};

/// The placed upstream files, and the tree after each patch.
#[derive(Clone, Debug)]
pub(crate) struct Build {
    pub(crate) base: Tree,
    pub(crate) stages: Vec<Applied>,
}

impl Build {
    /// Applies `series` to `base`, and refuses a result that is not safe to write.
    pub(crate) fn new(manifest: &Manifest, base: Tree, series: &[SeriesPatch]) -> Result<Build> {
        let build = Build::replay(manifest, base, series)?;
        for (path, entry) in build.tree() {
            if let Some(rule) = manifest
                .ignore
                .iter()
                .find(|rule| rule.covers(path.as_str()))
            {
                let message = format!(
                    "`ignore` lists `{}`, which covers the vendored file `{path}`",
                    rule.as_str()
                );
                return Err(Error::invalid(
                    message,
                    "narrow the rule, or leave that file out with the chart's `remove` first",
                )
                .at(MANIFEST));
            }
            if manifest::is_state(path.as_str()) {
                return Err(Error::invalid(
                    "chartpatch needs this place for its own files",
                    "leave it out with the chart's `remove`",
                )
                .at(path));
            }
            if entry.mode == Mode::Symlink && entry.is_known() && !stays_inside(build.tree(), path)
            {
                let message = format!(
                    "this symlink to {} leaves the package or enters `.git`",
                    wording::quote_line(entry.bytes())
                );
                return Err(Error::invalid(
                    message,
                    "leave it out with the chart's `remove`; a link of your own belongs under `ignore`",
                )
                .at(path));
            }
        }
        Ok(build)
    }

    /// Applies `series` to `base`, and no more.
    pub(crate) fn replay(manifest: &Manifest, base: Tree, series: &[SeriesPatch]) -> Result<Build> {
        let (dests, mut build) = (
            manifest.dests(),
            Build {
                base,
                stages: Vec::new(),
            },
        );
        for member in series {
            let applied = patch::apply(&member.patch, &member.scope(&dests), build.tree());
            build
                .stages
                .push(applied.map_err(|error| error.at(&member.entry.file))?);
        }
        Ok(build)
    }

    /// The expected tree.
    pub(crate) fn tree(&self) -> &Tree {
        self.before(self.stages.len())
    }

    /// The tree to which patch number `index`, from 0, is applied.
    pub(crate) fn before(&self, index: usize) -> &Tree {
        index
            .checked_sub(1)
            .map_or(&self.base, |last| &self.stages[last].tree)
    }

    /// The indexes of the patches that touch `path`.
    pub(crate) fn touching(&self, path: &TreePath) -> Vec<usize> {
        (0..self.stages.len())
            .filter(|index| self.stages[*index].paths().contains(path))
            .collect()
    }

    /// The files that a patch changes without their content being known.
    pub(crate) fn blind(&self) -> BTreeSet<&TreePath> {
        self.stages
            .iter()
            .flat_map(|stage| &stage.steps)
            .filter(|step| step.blind)
            .map(|step| step.path())
            .collect()
    }

    /// A warning for each hunk that needed fuzz, with the file that it went into.
    pub(crate) fn fuzz(&self, series: &[SeriesPatch]) -> Vec<(&TreePath, Finding)> {
        let steps = self
            .stages
            .iter()
            .zip(series)
            .flat_map(|(stage, member)| stage.steps.iter().map(move |step| (step, member)));
        let warnings = steps.flat_map(|(step, member)| {
            step.placements
                .iter()
                .zip(1..)
                .filter(|(placement, _)| placement.fuzz > 0)
                .map(move |(placement, number)| {
                    let message = format!(
                        "hunk {number} fits `{}` only with fuzz {}",
                        step.path(),
                        placement.fuzz
                    );
                    let warning = Finding::new(Code::PatchFuzz, message)
                        .at(&member.entry.file)
                        .on_line(placement.line);
                    (
                        step.path(),
                        warning.with_hint(hint!(
                            "check that it landed well, then make it exact with {}",
                            Run::PatchRefresh
                        )),
                    )
                })
        });
        warnings.collect()
    }

    /// What the lock records of each patch.
    pub(crate) fn notes(&self, series: &[SeriesPatch]) -> Vec<PatchNote> {
        let note = |(stage, member): (&Applied, &SeriesPatch)| {
            let moved = stage.placements().any(|placement| placement.offset != 0);
            let offsets = stage
                .placements()
                .filter(|_| moved)
                .map(|placement| placement.offset)
                .collect();
            PatchNote {
                file: member.entry.file.clone(),
                digest: member.digest(),
                offsets,
            }
        };
        self.stages.iter().zip(series).map(note).collect()
    }
}

/// Whether following the symlink at `link`, and any others of the tree on the way, stays in the package.
fn stays_inside(tree: &Tree, link: &TreePath) -> bool {
    let parts_of = |path: &str| {
        path.rsplit(['/', '\\'])
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (mut here, mut ahead, mut hops) = (Vec::<String>::new(), parts_of(link.as_str()), 0);
    while let Some(part) = ahead.pop() {
        match part.as_str() {
            "" | "." => continue,
            ".." if here.pop().is_some() => continue,
            _ if TreePath::parse(&part).is_err() => return false,
            _ => here.push(part),
        }
        if let Some(next) = tree
            .get(here.join("/").as_str())
            .filter(|entry| entry.mode == Mode::Symlink)
        {
            let target = String::from_utf8_lossy(next.bytes());
            hops += 1;
            if target.starts_with(['/', '\\'])
                || target.get(1..2) == Some(":")
                || target.len() > 4096
            {
                return false;
            } else if hops > 40 {
                // A loop leads nowhere.
                return true;
            }
            here.pop();
            ahead.extend(parts_of(&target));
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::tree::Entry;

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
