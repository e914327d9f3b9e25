//! What each kind of step does to the downloaded files.

use std::collections::BTreeSet;

use super::mounts::MountTable;
use super::{DownloadContents, Mount};
use crate::base::path;
use crate::commands::import::recipe::paths::{absolute, first_part, is_pattern, takes_whole};
use crate::commands::import::recipe::{
    CopyTarget, Extraction, Fetch, RecipeFs, RecipeStep, Transfer, Untranslatable, tags,
};

/// Where an archive lies while its members are copied out.
const ARCHIVE: &str = "/archive";

/// How many folders below a member `--strip-components` is followed.
const MAX_EXTRA_STRIP: usize = 8;

pub(super) struct Simulation<'a> {
    fetches: &'a [Fetch],
    contents: &'a [Option<DownloadContents>],
    fs: &'a dyn RecipeFs,
    mounts: MountTable<'a>,
    made_folders: BTreeSet<String>,
    /// The patterns that were removed, which may hide folders that are on disk.
    removed: Vec<String>,
    /// The revision of the last download, which the marks in later paths stand for.
    revision: &'a str,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(
        fetches: &'a [Fetch],
        contents: &'a [Option<DownloadContents>],
        fs: &'a dyn RecipeFs,
    ) -> Simulation<'a> {
        Simulation {
            fetches,
            contents,
            fs,
            mounts: MountTable::new(contents),
            made_folders: BTreeSet::new(),
            removed: Vec::new(),
            revision: "",
        }
    }

    pub(super) fn finish(self) -> Vec<Mount> {
        self.mounts.in_workspace()
    }

    pub(super) fn play(&mut self, step: &RecipeStep) -> Result<(), Untranslatable> {
        if let Some(fetch) = step.fetch() {
            self.revision = match &self.contents[fetch] {
                Some(contents) => &contents.revision,
                None => tags::UNKNOWN_VERSION,
            };
        }
        match step {
            RecipeStep::Checkout { fetch, dest } => {
                self.mounts.add(Mount::whole(*fetch, self.fill(dest)))?;
            }
            RecipeStep::Save { fetch, file } => self.save(*fetch, file)?,
            RecipeStep::Extract(extraction) => self.extract(extraction)?,
            RecipeStep::MakeFolder(folder) => _ = self.made_folders.insert(self.fill(folder)),
            RecipeStep::Remove(pattern) => self.remove(pattern),
            RecipeStep::Keep { folder, only } => self.mounts.keep_only(folder, only),
            RecipeStep::Copy(transfer) => self.transfer(transfer)?,
            RecipeStep::Move(transfer) => {
                self.transfer(transfer)?;
                self.remove(&transfer.from);
            }
            RecipeStep::Patch { .. } => {}
        }
        Ok(())
    }

    fn fill(&self, path: &str) -> String {
        tags::fill(path, self.revision)
    }

    /// A manifest can keep a plain file as it is, but it unpacks every other source.
    fn save(&mut self, fetch: usize, file: &str) -> Result<(), Untranslatable> {
        if !self.fetches[fetch].source.is_single_file() {
            return Err(Untranslatable);
        }
        self.mounts.add(Mount {
            is_file: true,
            ..Mount::whole(fetch, self.fill(file))
        })
    }

    fn remove(&mut self, pattern: &str) {
        let pattern = self.fill(pattern);
        self.made_folders
            .retain(|folder| !takes_whole(&pattern, folder));
        self.mounts.remove(&pattern);
        self.removed.push(pattern);
    }

    fn extract(&mut self, extraction: &Extraction) -> Result<(), Untranslatable> {
        let top = self.top_folder(extraction);
        let members = self.member_paths(extraction, top.as_deref());
        let into = self.fill(&extraction.into);

        let unpacked = absolute(ARCHIVE, top.as_deref().unwrap_or("."));
        self.mounts
            .add_temporary(Mount::whole(extraction.fetch, unpacked));
        let outcome = members
            .iter()
            .try_for_each(|member| self.extract_member(member, extraction.strip, &into));
        self.mounts.unmount(ARCHIVE);
        outcome
    }

    /// The archive's single top folder. If its contents are not known, it is taken to have one.
    fn top_folder(&self, extraction: &Extraction) -> Option<String> {
        if let Some(contents) = &self.contents[extraction.fetch] {
            return contents.top.clone();
        }
        let guess = match extraction.members.first() {
            Some(member) => self.fill(first_part(member)),
            None => self.fetches[extraction.fetch].name.clone(),
        };
        if guess.is_empty() {
            return Some("*".to_owned());
        }
        Some(guess)
    }

    /// The paths in the archive that are extracted.
    fn member_paths(&self, extraction: &Extraction, top: Option<&str>) -> Vec<String> {
        if extraction.members.is_empty() {
            return vec![top.unwrap_or_default().to_owned()];
        }
        let members = extraction.members.iter().map(|member| self.fill(member));
        match top {
            Some(top) => members.map(|member| with_top(&member, top)).collect(),
            None => members.collect(),
        }
    }

    fn extract_member(
        &mut self,
        member: &str,
        strip: usize,
        into: &str,
    ) -> Result<(), Untranslatable> {
        let from = absolute(ARCHIVE, member);
        let depth = member.split_terminator('/').count();
        if strip > depth {
            return self.extract_subfolders(&from, strip - depth, into);
        }
        let kept_parts: Vec<&str> = member.split('/').skip(strip).collect();
        let to = absolute(into, &kept_parts.join("/"));
        // A glob at the top stands for the one top folder.
        if depth > 1 && is_pattern(path::name(member)) {
            self.copy(&from, path::parent(&to), CopyTarget::Folder)
        } else {
            self.mounts.copy(&from, &to)
        }
    }

    /// Extracts the contents of each folder that lies `levels` below `from`. tar drops the files
    /// above those, as nothing is left of their paths.
    fn extract_subfolders(
        &mut self,
        from: &str,
        levels: usize,
        into: &str,
    ) -> Result<(), Untranslatable> {
        let wildcards = "/*".repeat(levels.min(MAX_EXTRA_STRIP));
        let mut folders = self.mounts.glob(&format!("{from}{wildcards}"));
        folders.retain(|path| self.mounts.has_folder(path));
        for folder in folders {
            self.copy(&folder, into, CopyTarget::Itself)?;
        }
        Ok(())
    }

    fn transfer(&mut self, transfer: &Transfer) -> Result<(), Untranslatable> {
        let from = self.fill(&transfer.from);
        let to = self.fill(&transfer.to);
        self.copy(&from, &to, transfer.target)
    }

    /// Copies what the path or glob `from` matches.
    fn copy(&mut self, from: &str, to: &str, target: CopyTarget) -> Result<(), Untranslatable> {
        let sources = if is_pattern(from) {
            self.mounts.glob(from)
        } else {
            vec![from.to_owned()]
        };
        let goes_into_folder = match target {
            CopyTarget::Itself => false,
            CopyTarget::Folder => true,
            CopyTarget::Either => sources.len() > 1 || self.is_folder(to),
        };
        if goes_into_folder
            && self.is_file_glob(from, &sources)
            && let Some(part) = self.mounts.part_at(path::parent(from))
        {
            return self.mounts.copy_matches(part, path::name(from), to);
        }
        if sources.is_empty() {
            return Err(Untranslatable);
        }
        for source in &sources {
            if goes_into_folder {
                let copy = path::join(to, path::name(source));
                self.mounts.copy(source, &copy)?;
            } else {
                self.mounts.copy(source, to)?;
            }
        }
        Ok(())
    }

    /// Whether `pattern` picks from one folder, and its `matches` are not just folders.
    fn is_file_glob(&self, pattern: &str, matches: &[String]) -> bool {
        if !is_pattern(path::name(pattern)) || is_pattern(path::parent(pattern)) {
            return false;
        }
        matches.is_empty() || matches.iter().any(|path| !self.mounts.has_folder(path))
    }

    /// Whether `path` would be a folder at this point of the recipe.
    fn is_folder(&self, path: &str) -> bool {
        let was_made = self
            .made_folders
            .iter()
            .any(|made| path::is_within(made, path));
        was_made || self.mounts.has_folder(path) || self.remains_on_disk(path)
    }

    fn remains_on_disk(&self, folder: &str) -> bool {
        if self.fs.names(folder).is_none() {
            return false;
        }
        !self.removed.iter().any(|gone| takes_whole(gone, folder))
    }
}

/// `member` with `top` as its first part. Whatever a recipe calls the top folder, it means the
/// archive's own.
fn with_top(member: &str, top: &str) -> String {
    let below_top = member.split_once('/').map_or("", |(_, rest)| rest);
    path::join(top, below_top)
}
