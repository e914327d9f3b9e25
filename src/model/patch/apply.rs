//! Applies a patch to a tree: all of it or none, never backwards, never twice.

use std::collections::BTreeSet;

use super::Patch;
use super::change::{self, already_applied, failed};
use super::place::Placement;
use super::section::{Action, Section};
use super::strip::{self, Elsewhere, Resolved, Scope, SectionPaths, doubt};
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, Mode};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

/// What one section of a patch did.
#[derive(Clone, Debug)]
pub(crate) struct AppliedSection {
    pub(super) paths: SectionPaths,
    pub(crate) placements: Vec<Placement>,
    /// The file's content was not known, so nothing shows that the section would apply.
    pub(crate) content_unknown: bool,
}

impl AppliedSection {
    /// The file that it left, or the one that it deleted.
    pub(crate) fn path(&self) -> &TreePath {
        self.paths.last()
    }
}

/// A tree with one more patch in it.
#[derive(Clone, Debug)]
pub(crate) struct Applied {
    pub(crate) tree: Tree,
    /// One for each section of the patch.
    pub(crate) sections: Vec<AppliedSection>,
}

impl Applied {
    /// A change that no patch has made yet, and so has no sections.
    pub(crate) fn as_a_whole(tree: Tree) -> Applied {
        Applied {
            tree,
            sections: Vec::new(),
        }
    }

    pub(crate) fn placements(&self) -> impl Iterator<Item = &Placement> {
        self.sections
            .iter()
            .flat_map(|applied_section| &applied_section.placements)
    }

    /// Whether every hunk landed where it said, with all its context.
    pub(crate) fn is_exact(&self) -> bool {
        self.placements().all(Placement::is_exact)
    }

    pub(crate) fn paths(&self) -> BTreeSet<&TreePath> {
        self.sections
            .iter()
            .flat_map(|applied_section| applied_section.paths.iter())
            .collect()
    }
}

/// Applies `patch` to `before`, and logs how its paths were read and which hunks had moved.
pub(crate) fn apply(patch: &Patch, scope: &Scope<'_>, before: &Tree) -> Result<Applied> {
    let resolved = strip::resolve(&patch.sections, scope, before)?;
    tracing::info!("{}", strip::describe(&resolved));
    doubt::require_none(&resolved, scope, before)?;
    let applied = apply_resolved(&resolved, before)?;
    log_inexact_hunks(&applied);
    Ok(applied)
}

/// As [`apply`], but silent: for trying out a patch that the user may never see.
pub(crate) fn trial(patch: &Patch, scope: &Scope<'_>, before: &Tree) -> Result<Applied> {
    let resolved = strip::resolve(&patch.sections, scope, before)?;
    doubt::require_none(&resolved, scope, before)?;
    apply_resolved(&resolved, before)
}

/// Fails if `patch`, which gave `applied`, names files at `place`, and found namesakes in a chart.
pub(crate) fn require_not_for(
    place: Elsewhere<'_>,
    patch: &Patch,
    scope: &Scope<'_>,
    applied: &Applied,
) -> Result<()> {
    for (section, applied_section) in patch.sections.iter().zip(&applied.sections) {
        place.require_not_meant(section, &applied_section.paths, scope)?;
    }
    Ok(())
}

fn log_inexact_hunks(applied: &Applied) {
    for applied_section in &applied.sections {
        for (placement, number) in applied_section.placements.iter().zip(1..) {
            if !placement.is_exact() {
                let Placement { line, offset, fuzz } = *placement;
                let path = applied_section.path();
                tracing::debug!(line, offset, fuzz, "hunk {number} fits `{path}` inexactly");
            }
        }
    }
}

fn apply_resolved(sections: &[Resolved<'_>], before: &Tree) -> Result<Applied> {
    let mut editor = TreeEditor::new(sections, before);
    let mut applied = Vec::new();
    for resolved in sections {
        applied.push(editor.apply(resolved.section, &resolved.paths)?);
    }
    // Only now, because a later section may delete the file that stands in the way.
    for resolved in sections {
        if let Some(path) = &resolved.paths.to {
            require_no_obstacle(&editor.tree, resolved.section, path)?;
        }
    }
    Ok(Applied {
        tree: editor.tree,
        sections: applied,
    })
}

/// A tree to which the sections of one patch are being applied.
struct TreeEditor<'a> {
    tree: Tree,
    /// In a git diff, renames and copies read the files as they were before that commit. `None` if
    /// the patch has neither, which saves a copy of the tree for each commit.
    commit_start: Option<Tree>,
    written_in_commit: BTreeSet<&'a TreePath>,
    /// The sources of all the patch's renames. Another section may take such a name.
    renamed_away: BTreeSet<&'a TreePath>,
}

impl<'a> TreeEditor<'a> {
    fn new(sections: &'a [Resolved<'_>], before: &Tree) -> TreeEditor<'a> {
        let renames_or_copies = sections
            .iter()
            .any(|resolved| resolved.section.renames_or_copies());
        let renamed_away = sections
            .iter()
            .filter(|resolved| resolved.section.action == Action::Rename)
            .filter_map(|resolved| resolved.paths.from.as_ref())
            .collect();
        TreeEditor {
            tree: before.clone(),
            commit_start: renames_or_copies.then(Tree::new),
            written_in_commit: BTreeSet::new(),
            renamed_away,
        }
    }

    fn apply(&mut self, section: &Section, paths: &'a SectionPaths) -> Result<AppliedSection> {
        if section.starts_commit
            && let Some(commit_start) = &mut self.commit_start
        {
            commit_start.clone_from(&self.tree);
            self.written_in_commit.clear();
        }
        let old = self.old_file(section, paths);
        let content_unknown = section.reads_content() && old.is_some_and(|old| !old.is_known());
        let changed = change::file(section, paths.last(), old)?;

        if let Some(to) = paths.new_name()
            && !self.renamed_away.contains(to)
            && let Some(existing) = self.tree.get(to)
        {
            require_replaceable(section, to, existing, changed.entry.as_ref())?;
        }
        if let Some(from) = &paths.from
            && !self.keeps_source(section, from)
        {
            self.tree.remove(from);
        }
        if let Some(to) = &paths.to
            && let Some(entry) = changed.entry
        {
            self.tree.insert(to.clone(), entry);
            self.written_in_commit.insert(to);
        }
        Ok(AppliedSection {
            paths: paths.clone(),
            placements: changed.placements,
            content_unknown,
        })
    }

    fn old_file(&self, section: &Section, paths: &SectionPaths) -> Option<&Entry> {
        let from = paths.from.as_ref()?;
        if section.renames_or_copies()
            && let Some(commit_start) = &self.commit_start
            && let Some(entry) = commit_start.get(from)
        {
            return Some(entry);
        }
        self.tree.get(from)
    }

    fn keeps_source(&self, section: &Section, from: &TreePath) -> bool {
        match section.action {
            Action::Copy => true,
            // Another file has taken the name already, as when two files swap names.
            Action::Rename => self.written_in_commit.contains(from),
            Action::Change | Action::Create | Action::Delete => false,
        }
    }
}

/// Refuses to put the file `new` at `path`, where `existing` is.
fn require_replaceable(
    section: &Section,
    path: &TreePath,
    existing: &Entry,
    new: Option<&Entry>,
) -> Result<()> {
    if Some(existing) == new {
        let message =
            format!("the patch is already applied: `{path}` exists, with the same content");
        return Err(already_applied(section.line, message));
    }
    // GNU patch lets a patch fill an empty file.
    if section.action == Action::Create && existing.same_content(&Entry::plain("")) {
        return Ok(());
    }
    let message = format!("the patch creates `{path}`, but another file has that name");
    Err(failed(section.line, message))
}

/// Refuses a file at `path` that lies below another file, or above one.
fn require_no_obstacle(tree: &Tree, section: &Section, path: &TreePath) -> Result<()> {
    let Some(entry) = tree.get(path) else {
        return Ok(());
    };
    let Some(other) = tree::obstacle(tree, path) else {
        return Ok(());
    };
    let message = format!("`{path}` and `{other}` cannot both exist");
    if entry.mode() == Mode::Symlink || tree[other].mode() == Mode::Symlink {
        let message = format!("{message}: one would be written through a symlink");
        let hint = "patch the file that the link points to";
        return Err(Error::invalid(message, hint).on_line(section.line));
    }
    Err(failed(section.line, message))
}
