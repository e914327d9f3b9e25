//! Part of a download at one place, with all that a recipe has done to it.

use crate::base::glob::Rule;
use crate::base::path;
use crate::commands::import::recipe::paths::pattern_below;
use crate::commands::import::recipe::{Presence, RecipeFs};
use crate::model::chart::archive;
use crate::model::layout::Shape;

/// Its rules and names start at its dest. A `step` is an index into the recipe's steps.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mount {
    /// An index into the recipe's fetches.
    pub(crate) fetch: usize,
    /// The folder of the download that appears at `dest`.
    pub(crate) path: String,
    pub(crate) only: Vec<String>,
    pub(crate) remove: Vec<Removal>,
    /// Unless it is a folder, this is the file that the download was saved as.
    pub(crate) dest: String,
    pub(crate) shape: Shape,
    pub(crate) edits: Vec<EditedFiles>,
    pub(crate) own_files: Vec<OwnFile>,
    pub(crate) patches: Vec<PatchedFromAbove>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Removal {
    pub(crate) step: usize,
    pub(crate) rule: String,
    pub(super) when_unused: WhenUnused,
}

/// What becomes of a rule that matches no file of this release.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WhenUnused {
    Keep,
    Forget,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EditedFiles {
    pub(crate) step: usize,
    /// Empty for all files.
    pub(crate) rule: String,
}

/// A file of the user's that is copied in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OwnFile {
    pub(crate) step: usize,
    pub(crate) name: String,
    pub(crate) source: String,
}

/// A patch that was applied in the mount's folder, or in one above it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PatchedFromAbove {
    pub(crate) step: usize,
    pub(crate) levels: usize,
}

impl Mount {
    pub(super) fn whole(fetch: usize, dest: String) -> Mount {
        Mount {
            fetch,
            path: String::new(),
            only: Vec::new(),
            remove: Vec::new(),
            dest,
            shape: Shape::Folder,
            edits: Vec::new(),
            own_files: Vec::new(),
            patches: Vec::new(),
        }
    }

    pub(super) fn is_file(&self) -> bool {
        self.shape != Shape::Folder
    }

    /// Whether its dest is `path` or a folder above it.
    pub(super) fn encloses(&self, path: &str) -> bool {
        !self.is_file() && path::is_within(path, &self.dest)
    }

    pub(super) fn is_file_at(&self, path: &str) -> bool {
        self.is_file() && self.dest == path
    }

    /// For a packed chart: the name that stands before the version in its file's.
    pub(crate) fn archive_stem(&self) -> Option<&str> {
        archive::split_name(&self.dest).map(|(stem, _)| stem)
    }

    /// The file or folder that holds it today. An archive may be there at another version.
    pub(crate) fn place_on_disk(&self, fs: &dyn RecipeFs) -> String {
        let folder = path::parent(&self.dest);
        let Some(stem) = self.archive_stem().filter(|_| self.shape == Shape::Packed) else {
            return self.dest.clone();
        };
        let mut names = fs.names(folder).unwrap_or_default();
        names.retain(|name| archive::split_name(name).is_some_and(|(other, _)| other == stem));
        match names.last() {
            Some(name) if !names.iter().any(|name| name == path::name(&self.dest)) => {
                path::join(folder, name)
            }
            _ => self.dest.clone(),
        }
    }

    pub(crate) fn presence(&self, fs: &dyn RecipeFs) -> Presence {
        fs.presence(&self.place_on_disk(fs))
    }

    /// How many things the recipe does to it.
    pub(crate) fn change_count(&self) -> usize {
        self.remove.len() + self.edits.len() + self.own_files.len() + self.patches.len()
    }

    pub(crate) fn remove_rules(&self) -> Vec<Rule> {
        rules(self.remove.iter().map(|removal| &removal.rule))
    }

    /// What lies in `folder`, which it encloses, as a mount of its own.
    pub(super) fn part_at(&self, folder: &str) -> Mount {
        let inner = path::below(folder, &self.dest).unwrap_or_default();
        let mut part = Mount {
            path: path::join(&self.path, inner),
            only: only_below(&self.only, inner),
            ..Mount::whole(self.fetch, folder.to_owned())
        };
        for removal in &self.remove {
            let rule = pattern_below(&removal.rule, inner);
            part.remove
                .extend(rule.map(|rule| Removal { rule, ..*removal }));
        }
        for edit in &self.edits {
            let rule = pattern_below(&edit.rule, inner);
            part.edits
                .extend(rule.map(|rule| EditedFiles { rule, ..*edit }));
        }
        for own in &self.own_files {
            let name = path::below(&own.name, inner).map(str::to_owned);
            part.own_files.extend(name.map(|name| OwnFile {
                name,
                ..own.clone()
            }));
        }
        for patch in &self.patches {
            part.patches.push(PatchedFromAbove {
                levels: patch.levels + depth(inner),
                ..*patch
            });
        }
        part
    }
}

/// How many parts a relative path has.
pub(super) fn depth(relative: &str) -> usize {
    relative.split_terminator('/').count()
}

/// Texts such as a mount's `only`, as a manifest has them.
pub(crate) fn rules<'t>(texts: impl IntoIterator<Item = &'t String>) -> Vec<Rule> {
    texts
        .into_iter()
        .filter_map(|text| Rule::parse(text).ok())
        .collect()
}

/// The rules of an `only` that apply within `folder`, rewritten to start from it. If one takes the
/// whole folder, none is needed.
pub(super) fn only_below(rules: &[String], folder: &str) -> Vec<String> {
    let only = Vec::from_iter(rules.iter().filter_map(|rule| pattern_below(rule, folder)));
    if only.iter().any(String::is_empty) {
        return Vec::new();
    }
    only
}
