//! One way to read a patch's paths, and the files that it makes a section mean.

use std::collections::HashMap;
use std::fmt;

use super::scope::Scope;
use super::stripped;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::model::patch::section::{Action, Section};

#[derive(Clone, Debug)]
pub(crate) struct Reading {
    /// How many leading parts are dropped, as by `patch -p`.
    pub(super) strip: usize,
    /// The dest at which the rest starts; `None` is the package.
    pub(crate) start: Option<TreePath>,
}

impl Reading {
    /// The path that `name` spells, whether or not a patch may reach it.
    pub(crate) fn path(&self, name: &str) -> Option<TreePath> {
        let rest = TreePath::parse(stripped(name, self.strip)?).ok()?;
        match &self.start {
            Some(dest) => Some(dest.join(&rest)),
            None => Some(rest),
        }
    }

    /// The part of `name` that is stripped.
    pub(crate) fn prefix<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_suffix(stripped(name, self.strip)?)
    }

    /// The files that `section` means. `None` if a file that it needs is not there.
    pub(super) fn fit(
        &self,
        section: &Section,
        scope: &Scope<'_>,
        files: &ExistingFiles<'_>,
    ) -> Option<SectionPaths> {
        let old = self.allowed_path(section.old_name.as_deref(), scope, files);
        let new = self.allowed_path(section.new_name.as_deref(), scope, files);
        let existing = files.shortest(old.iter().chain(&new));
        let mut paths = SectionPaths {
            from: None,
            to: None,
            reading: self.clone(),
        };
        match section.action {
            Action::Rename | Action::Copy => {
                paths.from = Some(old.filter(|old| files.has_or_had(old))?);
                paths.to = Some(new?);
            }
            Action::Delete => paths.from = Some(existing?),
            Action::Change if existing.is_some() => {
                paths.from = existing.clone();
                paths.to = existing;
            }
            Action::Change if !section.starts_empty() => return None,
            Action::Change | Action::Create => paths.to = Some(new.or(old)?),
        }
        Some(paths)
    }

    /// The path that `name` spells, if the rules allow this reading of it.
    fn allowed_path(
        &self,
        name: Option<&str>,
        scope: &Scope<'_>,
        files: &ExistingFiles<'_>,
    ) -> Option<TreePath> {
        let name = name?;
        scope.check_name(name).ok()?;
        let path = self.path(name)?;
        let is_allowed = match self.start {
            None => scope.is_inside_a_dest(path.as_str()),
            Some(_) if scope.strip.is_some() => true,
            Some(_) => match self.source_level(name, scope, files) {
                Some(level) => self.strip == level,
                None => !self.strips_too_much(name, scope),
            },
        };
        is_allowed.then_some(path)
    }

    /// The strip level at which `name` leaves the `path` of the chart where this reading starts.
    pub(super) fn source_level(
        &self,
        name: &str,
        scope: &Scope<'_>,
        files: &ExistingFiles<'_>,
    ) -> Option<usize> {
        scope.source_level(name, self.start.as_ref()?, |folder| {
            files.had_folder(folder)
        })
    }

    /// A path that spells out a dest, or its templates, means the file there and no namesake
    /// further up.
    fn strips_too_much(&self, name: &str, scope: &Scope<'_>) -> bool {
        (0..self.strip)
            .filter_map(|less| stripped(name, less))
            .any(|rest| scope.is_inside_a_dest(rest) || rest.starts_with("templates/"))
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.start {
            Some(dest) => write!(f, "strip {}, starting at `{dest}`", self.strip),
            None => write!(f, "strip {}, starting at the package", self.strip),
        }
    }
}

/// The files that one section reads and writes, and the reading that found them.
#[derive(Clone, Debug)]
pub(crate) struct SectionPaths {
    /// `None` if it creates a file.
    pub(crate) from: Option<TreePath>,
    /// `None` if it deletes one.
    pub(crate) to: Option<TreePath>,
    pub(crate) reading: Reading,
}

impl SectionPaths {
    /// Its one or two paths.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &TreePath> {
        self.from.iter().chain(self.new_name())
    }

    /// The path that it writes, unless that is the one that it reads.
    pub(crate) fn new_name(&self) -> Option<&TreePath> {
        if self.to == self.from {
            return None;
        }
        self.to.as_ref()
    }

    /// The file that it reads, or the one that it creates.
    pub(crate) fn first(&self) -> &TreePath {
        self.from.as_ref().unwrap_or_else(|| self.last())
    }

    /// The file that it leaves, or the one that it deletes.
    pub(crate) fn last(&self) -> &TreePath {
        let path = self.to.as_ref().or(self.from.as_ref());
        path.expect("a section names a file")
    }
}

/// Which files exist, as the sections read so far leave them.
pub(super) struct ExistingFiles<'a> {
    before: &'a Tree,
    /// Whether each path that a section touched exists now.
    exists: HashMap<TreePath, bool>,
}

impl<'a> ExistingFiles<'a> {
    pub(super) fn new(before: &'a Tree) -> ExistingFiles<'a> {
        ExistingFiles {
            before,
            exists: HashMap::new(),
        }
    }

    pub(super) fn record(&mut self, section: &Section, paths: &SectionPaths) {
        if let Some(from) = &paths.from
            && section.action != Action::Copy
        {
            self.exists.insert(from.clone(), false);
        }
        if let Some(to) = &paths.to {
            self.exists.insert(to.clone(), true);
        }
    }

    /// Whether `folder` was there before the patch.
    pub(super) fn had_folder(&self, folder: &str) -> bool {
        tree::inside(self.before, folder).next().is_some()
    }

    fn has(&self, path: &TreePath) -> bool {
        match self.exists.get(path) {
            Some(&exists) => exists,
            None => self.before.contains_key(path),
        }
    }

    /// A rename or a copy may read a file that an earlier section took away.
    fn has_or_had(&self, path: &TreePath) -> bool {
        self.has(path) || self.before.contains_key(path)
    }

    /// Of two names that both exist, GNU patch takes the shorter.
    fn shortest<'p>(&self, paths: impl Iterator<Item = &'p TreePath>) -> Option<TreePath> {
        paths
            .filter(|path| self.has(path))
            .min_by_key(|path| {
                let depth = path.folders().count();
                (depth, path.name().len(), path.as_str().len())
            })
            .cloned()
    }
}
