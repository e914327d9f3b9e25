//! Applies a patch to a tree: all of it or none, never backwards, never twice.

use std::collections::BTreeSet;

use super::place::{self, HunkFailure, Placement};
use super::strip::{self, Scope, Target};
use super::{Action, Body, Hunk, Patch, Section, binary};
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, Mode};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};

/// What one section of a patch did.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(super) target: Target,
    pub(crate) placements: Vec<Placement>,
    /// The file's content was not known, so nothing shows that the section would apply.
    pub(crate) blind: bool,
}

impl Step {
    /// The file that it left, or the one that it deleted.
    pub(crate) fn path(&self) -> &TreePath {
        self.target
            .to
            .as_ref()
            .or(self.target.from.as_ref())
            .expect("a section names a file")
    }
}

/// A tree with one more patch in it.
#[derive(Clone, Debug)]
pub(crate) struct Applied {
    pub(crate) tree: Tree,
    pub(crate) steps: Vec<Step>,
}

impl Applied {
    pub(crate) fn placements(&self) -> impl Iterator<Item = &Placement> {
        self.steps.iter().flat_map(|step| &step.placements)
    }

    /// Whether every hunk landed where it said, with all its context.
    pub(crate) fn is_exact(&self) -> bool {
        self.placements()
            .all(|placement| placement.offset == 0 && placement.fuzz == 0)
    }

    pub(crate) fn paths(&self) -> BTreeSet<&TreePath> {
        self.steps
            .iter()
            .flat_map(|step| step.target.paths())
            .collect()
    }
}

pub(crate) fn apply(patch: &Patch, scope: &Scope<'_>, before: &Tree) -> Result<Applied> {
    let targets = strip::resolve(patch, scope, before)?;
    let (mut tree, mut steps) = (before.clone(), Vec::new());
    // In a git diff, renames and copies read the files as they were before that commit.
    let (mut commit_start, mut written) = (Tree::new(), BTreeSet::new());
    let moved_away: BTreeSet<_> = patch
        .sections
        .iter()
        .zip(&targets)
        .filter(|(section, _)| section.action == Action::Rename)
        .flat_map(|(_, target)| &target.from)
        .collect();
    let moves_files = patch
        .sections
        .iter()
        .any(|section| matches!(section.action, Action::Rename | Action::Copy));
    for (section, target) in patch.sections.iter().zip(&targets) {
        if section.starts_commit && moves_files {
            (commit_start, written) = (tree.clone(), BTreeSet::new());
        }
        let is_move = matches!(section.action, Action::Rename | Action::Copy);
        let old = target.from.as_ref().and_then(|from| {
            commit_start
                .get(from)
                .filter(|_| is_move)
                .or(tree.get(from))
        });
        let reads = section.action == Action::Delete
            || !matches!(&section.body, Body::Hunks(hunks) if hunks.is_empty());
        let mut step = Step {
            target: target.clone(),
            placements: Vec::new(),
            blind: reads && old.is_some_and(|old| !old.is_known()),
        };
        let (new, placements) = change(section, step.path(), old)?;
        step.placements = placements;
        if let Some(to) = target
            .to
            .as_ref()
            .filter(|to| target.from.as_ref() != Some(to) && !moved_away.contains(to))
        {
            require_vacant(section, to, tree.get(to), new.as_ref())?;
        }
        if let Some(from) = target
            .from
            .as_ref()
            .filter(|from| section.action != Action::Copy && !(is_move && written.contains(from)))
        {
            tree.remove(from);
        }
        tree.extend(target.to.clone().zip(new));
        written.extend(&target.to);
        steps.push(step);
    }
    for (section, target) in patch.sections.iter().zip(&targets) {
        let Some((to, other)) = target
            .to
            .as_ref()
            .filter(|to| tree.contains_key(*to))
            .and_then(|to| Some((to, tree::obstacle(&tree, to)?)))
        else {
            continue;
        };
        if tree[other].mode() == Mode::Symlink || tree[to].mode() == Mode::Symlink {
            let message = format!(
                "`{to}` and `{other}` cannot both exist: one would be written through a symlink"
            );
            return Err(
                Error::invalid(message, "patch the file that the link points to")
                    .on_line(section.line),
            );
        }
        return Err(failed(
            section.line,
            format!("`{to}` and `{other}` cannot both exist"),
        ));
    }
    Ok(Applied { tree, steps })
}

fn failed(line: usize, message: String) -> Error {
    let hint = hint!(
        "correct the patch; if a version changed, carry the patches over with {}",
        Run::UpgradePending
    );
    Error::new(Code::PatchFailed, message, hint).on_line(line)
}

fn already_applied(line: usize, message: String) -> Error {
    failed(line, message)
        .with_hint("if upstream or an earlier patch has this change, take it out of this patch")
}

fn require_vacant(
    section: &Section,
    path: &TreePath,
    existing: Option<&Entry>,
    new: Option<&Entry>,
) -> Result<()> {
    match existing {
        None => Ok(()),
        Some(_) if existing == new => Err(already_applied(
            section.line,
            format!("the patch is already applied: `{path}` exists, with the same content"),
        )),
        // GNU patch lets a patch fill an empty file.
        Some(file)
            if section.action == Action::Create && file.digest() == Entry::plain("").digest() =>
        {
            Ok(())
        }
        Some(_) => Err(failed(
            section.line,
            format!("the patch creates `{path}`, but another file has that name"),
        )),
    }
}

/// What `section` makes of one file; `None` if it deletes it.
pub(super) fn change(
    section: &Section,
    path: &TreePath,
    old: Option<&Entry>,
) -> Result<(Option<Entry>, Vec<Placement>)> {
    let mode = section
        .new_mode
        .or(old.map(|old| old.mode()))
        .unwrap_or(Mode::File);
    let (deletes, bytes) = (
        section.action == Action::Delete,
        old.map_or(&[][..], Entry::bytes_or_empty),
    );
    let hash = |pick: fn(&(String, String)) -> &String| {
        section.hashes.as_ref().map_or("", |hashes| pick(hashes))
    };
    let is_the_old_file =
        || old.is_none() || binary::has_object_name(bytes, hash(|hashes| &hashes.0));
    let other_content = || {
        failed(
            section.line,
            format!("`{path}` is not the file that the patch was made from"),
        )
    };
    let (new, placements) = match (&section.body, old) {
        (Body::Hunks(hunks), Some(old)) if hunks.is_empty() && !deletes => {
            return Ok((Some(old.with_mode(mode)), Vec::new()));
        }
        (_, Some(old)) if !old.is_known() => {
            return Ok(((!deletes).then(|| Entry::unknown(mode)), Vec::new()));
        }
        (Body::Withheld, _) if !deletes => {
            let error = failed(
                section.line,
                format!("the patch says that `{path}` differs, but does not hold the data"),
            );
            return Err(error.with_hint(hint!(
                "make it again with `git diff --binary`, or with {}",
                Run::PatchNew
            )));
        }
        (Body::Binary { forward, .. }, _) => {
            let new = forward.apply(bytes).filter(|new| {
                is_the_old_file()
                    && (deletes || binary::has_object_name(new, hash(|hashes| &hashes.1)))
            });
            (new.ok_or_else(other_content)?, Vec::new())
        }
        _ if deletes && section.hunks().is_empty() && is_the_old_file() => (Vec::new(), Vec::new()),
        _ => apply_text(section, bytes).map_err(|failure| explain(section, path, failure))?,
    };
    if deletes && !new.is_empty() {
        return Err(other_content().with_cause(
            "the patch deletes the file, which has lines that the patch does not list",
        ));
    }
    Ok(((!deletes).then(|| Entry::new(new, mode)), placements))
}

fn apply_text(section: &Section, old: &[u8]) -> Result<(Vec<u8>, Vec<Placement>), HunkFailure> {
    place::apply_hunks(old, section.hunks()).or_else(|failure| {
        // The patch may have CRLF line ends because the file has them.
        let as_saved = || {
            section
                .hunks()
                .iter()
                .map(Hunk::with_crlf)
                .collect::<Vec<_>>()
        };
        section
            .was_crlf
            .then(|| place::apply_hunks(old, &as_saved()).ok())
            .flatten()
            .ok_or(failure)
    })
}

fn explain(section: &Section, path: &TreePath, failure: HunkFailure) -> Error {
    let (number, line) = (failure.hunk, section.hunks()[failure.hunk - 1].line);
    if failure.already_applied {
        return already_applied(
            line,
            format!("hunk {number} seems to be already applied to `{path}`"),
        )
        .with_cause(failure.cause);
    }
    let error =
        failed(line, format!("hunk {number} does not fit `{path}`")).with_cause(&failure.cause);
    if failure.cause.starts_with("the line ends differ") {
        error.with_hint(hint!("give the patch's lines the file's line ends, or make the edit in place and record it with {}", Run::PatchNew))
    } else {
        error
    }
}
