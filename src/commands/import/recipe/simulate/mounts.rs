//! The downloaded files at one point in a recipe, held as mounts that a manifest could express.

use std::collections::BTreeSet;

use super::mount::{
    EditedFiles, OwnFile, PatchedFromAbove, Removal, WhenUnused, depth, only_below,
};
use super::{DownloadContents, Mount, rules};
use crate::base::glob::{self, Rule};
use crate::base::path;
use crate::commands::import::recipe::paths::{
    absolute, first_part, matching, pattern_below, takes_whole,
};
use crate::commands::import::recipe::{ROOT, Untranslatable};
use crate::model::layout::Shape;

const MAX_MOUNTS: usize = 500;

/// A shell's `*` as a manifest's rule. The shell's passes over hidden files, and a manifest's `*`
/// does not.
const VISIBLE_FILES: &str = "[!.]*";

/// In a download whose contents are not known, these tell a file from a folder.
const FILE_EXTENSIONS: [&str; 5] = [".yaml", ".yml", ".json", ".md", ".tpl"];

pub(super) struct MountTable<'a> {
    /// For each download, what is known of it.
    contents: &'a [Option<DownloadContents>],
    mounts: Vec<Mount>,
}

impl<'a> MountTable<'a> {
    pub(super) fn new(contents: &'a [Option<DownloadContents>]) -> MountTable<'a> {
        MountTable {
            contents,
            mounts: Vec::new(),
        }
    }

    /// The mounts that leave something in the workspace.
    pub(super) fn in_workspace(&self) -> Vec<Mount> {
        self.mounts
            .iter()
            .filter(|mount| path::below(&mount.dest, ROOT).is_some())
            .filter(|mount| !self.is_known(mount) || !self.files(mount).is_empty())
            .map(|mount| self.without_unused_rules(mount))
            .collect()
    }

    /// A rule that matches nothing is a warning, which only an `rm` of the user's is worth.
    fn without_unused_rules(&self, mount: &Mount) -> Mount {
        let files: Vec<&str> = self.unfiltered_files(mount).collect();
        let mut mount = mount.clone();
        if !files.is_empty() {
            mount.only.retain(|rule| covers_any(rule, &files));
        }
        let takes_all = mount.only.is_empty();
        mount.remove.retain(|removal| {
            (takes_all && removal.when_unused == WhenUnused::Keep)
                || covers_any(&removal.rule, &files)
        });
        if self.is_known(&mount) && !mount.is_file() {
            let kept = self.files(&mount);
            mount
                .edits
                .retain(|edit| edit.rule.is_empty() || covers_any(&edit.rule, &kept));
        }
        mount
    }

    fn is_known(&self, mount: &Mount) -> bool {
        self.contents[mount.fetch].is_some()
    }

    /// A mount's files before `only` and `remove`, from its dest.
    fn unfiltered_files(&self, mount: &Mount) -> impl Iterator<Item = &'a str> {
        self.contents[mount.fetch]
            .iter()
            .flat_map(|contents| &contents.files)
            .filter_map(|file| path::below(file, &mount.path))
    }

    /// A mount's files, from its dest.
    fn files(&self, mount: &Mount) -> Vec<&'a str> {
        let only = rules(&mount.only);
        let remove = mount.remove_rules();
        self.unfiltered_files(mount)
            .filter(|file| mount.only.is_empty() || glob::any_covers(&only, file))
            .filter(|file| !glob::any_covers(&remove, file))
            .collect()
    }

    /// The downloaded files and folders directly in `folder`. `None` if there are none.
    fn names(&self, folder: &str) -> Option<Vec<String>> {
        let mut names = BTreeSet::new();
        for mount in &self.mounts {
            names.extend(name_in(folder, &mount.dest));
            if mount.encloses(folder) {
                for file in self.files(mount) {
                    names.extend(name_in(folder, &path::join(&mount.dest, file)));
                }
            }
        }
        if names.is_empty() {
            return None;
        }
        Some(Vec::from_iter(names))
    }

    /// Whether `path` is a folder with something downloaded in it.
    pub(super) fn has_folder(&self, path: &str) -> bool {
        self.names(path).is_some()
    }

    /// Whether `folder` is a downloaded chart, or may be one.
    pub(super) fn has_chart(&self, folder: &str) -> bool {
        match self.part_at(folder) {
            Some(part) if self.is_known(&part) => self.files(&part).contains(&"Chart.yaml"),
            Some(_) => !FILE_EXTENSIONS.iter().any(|end| folder.ends_with(end)),
            None => false,
        }
    }

    /// The downloaded files and folders that `pattern` matches.
    pub(super) fn glob(&self, pattern: &str) -> Vec<String> {
        matching(pattern, &|folder| self.names(folder))
    }

    /// The part of the innermost mount that lies in `folder`, as a mount of its own.
    pub(super) fn part_at(&self, folder: &str) -> Option<Mount> {
        let around = self.mounts.iter().filter(|mount| mount.encloses(folder));
        Some(around.max_by_key(|mount| mount.dest.len())?.part_at(folder))
    }

    /// The index of the mount that has what is at `path`.
    fn innermost(&self, path: &str) -> Option<usize> {
        let mounts = self.mounts.iter().enumerate();
        let around = mounts.filter(|(_, mount)| mount.encloses(path) || mount.is_file_at(path));
        Some(around.max_by_key(|(_, mount)| mount.dest.len())?.0)
    }

    /// Whether `path` is, holds, or lies among what was downloaded.
    pub(super) fn has_to_do_with(&self, path: &str) -> bool {
        let is_in_one = self
            .innermost(path)
            .is_some_and(|at| self.mounts[at].only.is_empty());
        is_in_one || self.has_entry(path)
    }

    /// Notes that `step` edits what `pattern` matches, and says whether any of that was downloaded.
    pub(super) fn edit(&mut self, step: usize, pattern: &str) -> bool {
        let mut is_found = false;
        for index in 0..self.mounts.len() {
            let mount = &self.mounts[index];
            let Some(rule) = pattern_below(pattern, &mount.dest) else {
                continue;
            };
            let is_hidden = self
                .innermost(pattern)
                .is_some_and(|at| self.mounts[at].dest.len() > mount.dest.len());
            let matches = match mount.shape {
                Shape::Packed => false,
                Shape::File => rule.is_empty() || takes_last_name(&rule, &mount.dest),
                Shape::Folder => {
                    rule.is_empty()
                        || !self.is_known(mount)
                        || covers_any(&rule, &self.files(mount))
                }
            };
            if matches && !is_hidden {
                self.mounts[index].edits.push(EditedFiles { step, rule });
                is_found = true;
            }
        }
        is_found
    }

    /// Notes that `step` applies a patch in `folder`.
    pub(super) fn patch(&mut self, step: usize, folder: &str) {
        for mount in &mut self.mounts {
            if mount.shape == Shape::Folder && path::is_within(&mount.dest, folder) {
                let levels = depth(path::below(&mount.dest, folder).unwrap_or_default());
                mount.patches.push(PatchedFromAbove { step, levels });
            }
        }
    }

    /// Notes that `step` copies the user's file `source` to `copy`, which has to be in a chart.
    pub(super) fn lay_over(
        &mut self,
        step: usize,
        source: String,
        copy: &str,
    ) -> Result<(), Untranslatable> {
        let index = self.innermost(copy).ok_or(Untranslatable)?;
        let mount = &mut self.mounts[index];
        let name = path::below(copy, &mount.dest)
            .ok_or(Untranslatable)?
            .to_owned();
        mount.own_files.retain(|own| own.name != name);
        mount.own_files.push(OwnFile { step, name, source });
        Ok(())
    }

    /// Adds a mount, unless a manifest could not have it beside the others: a chart owns its dest
    /// wholly.
    pub(super) fn add(&mut self, mount: Mount) -> Result<(), Untranslatable> {
        if let Some(other) = self.mounts.iter_mut().find(|other| can_join(other, &mount)) {
            other.only.extend(mount.only);
            other.edits.extend(mount.edits);
            return Ok(());
        }
        let is_dest_taken = self.mounts.iter().any(|other| other.dest == mount.dest);
        let mixes_with_others = !mount.only.is_empty() && self.has_folder(&mount.dest);
        if is_dest_taken || mixes_with_others || self.hides_others(&mount) {
            return Err(Untranslatable);
        }
        if self.mounts.len() >= MAX_MOUNTS {
            return Err(Untranslatable);
        }
        self.mounts.push(mount);
        Ok(())
    }

    /// Whether the dest of `mount` already holds a file that `mount` would not replace.
    fn hides_others(&self, mount: &Mount) -> bool {
        if mount.is_file() {
            return false;
        }
        let Some(existing) = self.part_at(&mount.dest) else {
            return false;
        };
        let added = self.files(mount);
        self.files(&existing)
            .iter()
            .any(|file| !added.contains(file))
    }

    /// Adds a mount that will be gone before the end, so a manifest need not be able to express it.
    pub(super) fn add_temporary(&mut self, mount: Mount) {
        self.mounts.push(mount);
    }

    /// Drops the mounts in and below `folder`.
    pub(super) fn unmount(&mut self, folder: &str) {
        self.mounts
            .retain(|mount| !path::is_within(&mount.dest, folder));
    }

    /// What `rm -r pattern` does.
    pub(super) fn remove(&mut self, step: usize, pattern: &str, when_unused: WhenUnused) {
        self.mounts.retain_mut(|mount| {
            let Some(rest) = pattern_below(pattern, &mount.dest) else {
                return true;
            };
            let rule = match rest.as_str() {
                "" => return false,
                "*" => VISIBLE_FILES.to_owned(),
                _ => rest,
            };
            mount.own_files.retain(|own| !takes_whole(&rule, &own.name));
            if !mount.is_file() && mount.remove.iter().all(|other| other.rule != rule) {
                mount.remove.push(Removal {
                    step,
                    rule,
                    when_unused,
                });
            }
            true
        });
    }

    /// Narrows the mounts in `folder` to `patterns`, which start from that folder.
    pub(super) fn keep_only(&mut self, folder: &str, patterns: &[String]) {
        let patterns: Vec<String> = patterns
            .iter()
            .map(|pattern| absolute(folder, pattern))
            .collect();
        for mount in &mut self.mounts {
            if !mount.is_file() && path::is_within(&mount.dest, folder) {
                mount.only = only_below(&patterns, &mount.dest);
            }
        }
    }

    /// Copies what the glob `pattern` matches at the top of `source` into the folder `to`. The glob
    /// becomes a rule, so that it also takes the files of later versions.
    pub(super) fn copy_matches(
        &mut self,
        source: Mount,
        pattern: &str,
        to: &str,
    ) -> Result<(), Untranslatable> {
        let has_hidden_files = self.files(&source).iter().any(|file| file.starts_with('.'));
        let only = match pattern {
            "*" if has_hidden_files => vec![VISIBLE_FILES.to_owned()],
            "*" if source.only.is_empty() && !self.has_folder(to) => Vec::new(),
            _ => vec![pattern.to_owned()],
        };
        self.add(Mount {
            only,
            dest: to.to_owned(),
            own_files: Vec::new(),
            ..source
        })
    }

    /// Copies the file or folder `from`, and calls the copy `to`.
    pub(super) fn copy(&mut self, from: &str, to: &str) -> Result<(), Untranslatable> {
        let part = self.part_at(from);
        let is_guess = part.as_ref().is_some_and(|part| !self.is_known(part));
        if is_guess {
            if FILE_EXTENSIONS.iter().any(|end| from.ends_with(end)) {
                return self.copy_file(from, to);
            }
            return self.copy_mounts(part, from, to);
        }
        if self.has_folder(from) || self.mounts.iter().any(|mount| mount.is_file_at(from)) {
            return self.copy_mounts(part, from, to);
        }
        if !self.has_entry(from) {
            return Err(Untranslatable);
        }
        self.copy_file(from, to)
    }

    fn has_entry(&self, path: &str) -> bool {
        let siblings = self.names(path::parent(path)).unwrap_or_default();
        siblings.iter().any(|name| name == path::name(path))
    }

    /// Copies one file out of a larger download.
    fn copy_file(&mut self, from: &str, to: &str) -> Result<(), Untranslatable> {
        let name = path::name(from);
        // `only` can move a file, but not rename it.
        if name != path::name(to) {
            return Err(Untranslatable);
        }
        let source = self.part_at(path::parent(from)).ok_or(Untranslatable)?;
        self.add(Mount {
            only: vec![name.to_owned()],
            remove: Vec::new(),
            own_files: Vec::new(),
            dest: path::parent(to).to_owned(),
            ..source
        })
    }

    /// Copies the `part` of a mount that is at `from`, and each mount that `from` holds or is.
    fn copy_mounts(
        &mut self,
        part: Option<Mount>,
        from: &str,
        to: &str,
    ) -> Result<(), Untranslatable> {
        let held = self
            .mounts
            .iter()
            .filter(|mount| path::below(&mount.dest, from).is_some() || mount.is_file_at(from));
        let originals: Vec<Mount> = part.into_iter().chain(held.cloned()).collect();
        for original in originals {
            let dest = path::join(to, path::below(&original.dest, from).unwrap_or_default());
            self.add(Mount { dest, ..original })?;
        }
        Ok(())
    }
}

/// The name of the file or folder in `folder` that leads to `path`.
fn name_in(folder: &str, path: &str) -> Option<String> {
    Some(first_part(path::below(path, folder)?).to_owned())
}

/// Whether both take some files from the same folder to the same dest.
fn can_join(one: &Mount, other: &Mount) -> bool {
    let is_same_route =
        one.fetch == other.fetch && one.path == other.path && one.dest == other.dest;
    is_same_route && !one.only.is_empty() && !other.only.is_empty()
}

fn covers_any(rule: &str, files: &[&str]) -> bool {
    Rule::parse(rule).is_ok_and(|rule| files.iter().any(|file| rule.covers(file)))
}

/// Whether `rule`, which starts with `**`, matches the name of the file `path`.
fn takes_last_name(rule: &str, path: &str) -> bool {
    rule.strip_prefix("**/")
        .is_some_and(|name| takes_whole(name, path::name(path)))
}
