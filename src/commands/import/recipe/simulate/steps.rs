//! What each kind of step does to the downloaded files.

use std::collections::BTreeSet;

use super::mount::WhenUnused;
use super::mounts::MountTable;
use super::{DownloadContents, Mount};
use crate::base::path;
use crate::commands::import::recipe::paths::{
    absolute, first_part, is_pattern, matching, takes_whole,
};
use crate::commands::import::recipe::{
    CopyTarget, Extraction, Fetch, Presence, RecipeFs, RecipeStep, Transfer, Untranslatable, tags,
};

use crate::model::layout::Shape;

/// How many files of the user's one command may copy.
const MAX_OWN_FILES: usize = 5000;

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
    own_edits: Vec<(usize, String)>,
    ignored: Vec<String>,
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
            own_edits: Vec::new(),
            ignored: Vec::new(),
        }
    }

    /// The mounts, the edits of the user's own files, and the paths to ignore.
    pub(super) fn finish(self) -> (Vec<Mount>, Vec<(usize, String)>, Vec<String>) {
        (self.mounts.in_workspace(), self.own_edits, self.ignored)
    }

    /// `number` is the step's own.
    pub(super) fn play(&mut self, number: usize, step: &RecipeStep) -> Result<(), Untranslatable> {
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
            RecipeStep::Pack { folder, file } => {
                let chart = self.mounts.part_at(folder).ok_or(Untranslatable)?;
                self.mounts.add(Mount {
                    dest: file.clone(),
                    shape: Shape::Packed,
                    ..chart
                })?;
            }
            RecipeStep::Extract(extraction) => self.extract(extraction)?,
            RecipeStep::MakeFolder(folder) => _ = self.made_folders.insert(self.fill(folder)),
            RecipeStep::Remove(pattern) => self.remove(number, pattern, WhenUnused::Keep),
            RecipeStep::Exclude(pattern) => self.remove(number, pattern, WhenUnused::Forget),
            RecipeStep::Ignore(pattern) => {
                self.mounts.remove(number, pattern, WhenUnused::Forget);
                self.ignored.push(pattern.clone());
            }
            RecipeStep::Keep { folder, only } => self.mounts.keep_only(folder, only),
            RecipeStep::Copy(transfer) => match self.own_sources(&transfer.from)[..] {
                [] => self.transfer(transfer)?,
                ref sources => self.copy_own(number, sources, transfer)?,
            },
            RecipeStep::Move(transfer) => {
                self.transfer(transfer)?;
                self.remove(number, &transfer.from, WhenUnused::Forget);
            }
            RecipeStep::Edit(edit) => self.edit(number, &edit.files)?,
            RecipeStep::Patch { folder, .. } => self.mounts.patch(number, &self.fill(folder)),
            RecipeStep::DeclareLocal { .. } | RecipeStep::Prepare => {}
        }
        Ok(())
    }

    fn fill(&self, path: &str) -> String {
        tags::fill(path, self.revision)
    }

    /// A manifest can keep a plain file as it is, and a packaged chart. It unpacks all else.
    fn save(&mut self, fetch: usize, file: &str) -> Result<(), Untranslatable> {
        let source = &self.fetches[fetch].source;
        let shape = if source.is_single_file() {
            Shape::File
        } else if source.serves_packaged_charts() {
            Shape::Packed
        } else {
            return Err(Untranslatable);
        };
        self.mounts.add(Mount {
            shape,
            ..Mount::whole(fetch, self.fill(file))
        })
    }

    fn edit(&mut self, step: usize, patterns: &[String]) -> Result<(), Untranslatable> {
        for pattern in patterns {
            let pattern = self.fill(pattern);
            if self.mounts.edit(step, &pattern) {
                continue;
            }
            if self.own_sources(&pattern).is_empty() {
                return Err(Untranslatable);
            }
            self.own_edits.push((step, pattern));
        }
        Ok(())
    }

    /// The user's own files and folders that `pattern` matches.
    fn own_sources(&self, pattern: &str) -> Vec<String> {
        let mut sources = matching(pattern, &|folder| self.fs.names(folder));
        sources.retain(|source| {
            let was_removed = self.removed.iter().any(|gone| takes_whole(gone, source));
            !was_removed
                && !self.mounts.has_to_do_with(source)
                && self.fs.presence(source) != Presence::Ignored
        });
        sources
    }

    fn copy_own(
        &mut self,
        step: usize,
        sources: &[String],
        transfer: &Transfer,
    ) -> Result<(), Untranslatable> {
        let to = self.fill(&transfer.to);
        let goes_into_folder = self.goes_into_folder(transfer.target, sources, &to);
        let mut pending = Vec::new();
        for source in sources {
            let name = if goes_into_folder {
                path::name(source)
            } else {
                ""
            };
            pending.push((source.clone(), path::join(&to, name)));
        }
        for _ in 0..MAX_OWN_FILES {
            let Some((source, copy)) = pending.pop() else {
                return Ok(());
            };
            match self.fs.names(&source) {
                None => self.mounts.lay_over(step, source, &copy)?,
                Some(names) => {
                    let inside = names.iter();
                    pending.extend(
                        inside.map(|name| (path::join(&source, name), path::join(&copy, name))),
                    );
                }
            }
        }
        Err(Untranslatable)
    }

    fn goes_into_folder(&self, target: CopyTarget, sources: &[String], to: &str) -> bool {
        match target {
            CopyTarget::Itself => false,
            CopyTarget::Folder => true,
            CopyTarget::Either => match sources {
                [source] => self.is_folder(to) && !self.is_earlier_copy(source, to),
                _ => sources.len() > 1 || self.is_folder(to),
            },
        }
    }

    /// Whether the chart on disk at `to` is what copying `source` there gave on the last run. The
    /// step that clears it away may not have been understood.
    fn is_earlier_copy(&self, source: &str, to: &str) -> bool {
        let is_chart = self.fs.read(&path::join(to, "Chart.yaml")).is_some();
        let went_inside = self
            .fs
            .presence(&path::join(to, path::name(source)))
            .is_kept();
        let is_from_this_run = self.mounts.has_folder(to) || self.made_folders.contains(to);
        is_chart && !went_inside && !is_from_this_run && self.mounts.has_chart(source)
    }

    fn remove(&mut self, step: usize, pattern: &str, when_unused: WhenUnused) {
        let pattern = self.fill(pattern);
        self.made_folders
            .retain(|folder| !takes_whole(&pattern, folder));
        self.mounts.remove(step, &pattern, when_unused);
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
        let goes_into_folder = self.goes_into_folder(target, &sources, to);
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
