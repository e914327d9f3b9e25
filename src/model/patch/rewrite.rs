//! Rewrites a patch to make a given change exactly, keeping all that can be kept: its header, its
//! prose, its path prefix, and the bytes of each section that is still right.

use std::collections::{BTreeSet, HashMap};

use super::apply::{self, AppliedSection};
use super::place::Placement;
use super::section::{Action, LineEnds, Section};
use super::strip::{Scope, SectionPaths};
use super::write::{self, FileAt, Style};
use super::{Patch, change};
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, Mode};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};

/// New text for `patch`, so that it turns `before` into `after` with no offset or fuzz. `None` if
/// it does so as it is. `applied` is what its sections did. It fails if it has to write out content
/// that is out of reach.
pub(crate) fn rewrite(
    patch: &Patch,
    applied: &[AppliedSection],
    scope: &Scope<'_>,
    before: &Tree,
    after: &Tree,
    limits: &Limits,
) -> Result<Option<Vec<u8>>> {
    let goal = TreeChange { before, after };
    if goal.is_made_by(patch, scope) {
        return Ok(None);
    }
    let text = Rewriter::new(patch, applied, goal).rewrite()?;
    if goal.is_made_by_text(&text, scope, limits) {
        return Ok(Some(text));
    }
    // The old prefix may have no way to name a file, such as one in another chart.
    let mut text = patch.header().to_vec();
    let style = Style::git("", None);
    for path in tree::differing(before, after) {
        text.extend(goal.write_section(&path, &path, &style)?);
    }
    if goal.is_made_by_text(&text, scope, limits) {
        return Ok(Some(text));
    }
    let message = "the patch cannot be rewritten to make this change";
    let hint = hint!(
        "its `chart` or `strip` in the manifest keeps it from reaching the files; record them \
         with {}",
        Run::PatchNew
    );
    Err(Error::invalid(message, hint))
}

/// The change that the patch has to make.
#[derive(Clone, Copy)]
struct TreeChange<'a> {
    before: &'a Tree,
    after: &'a Tree,
}

impl TreeChange<'_> {
    fn is_made_by(self, patch: &Patch, scope: &Scope<'_>) -> bool {
        apply::trial(patch, scope, self.before)
            .is_ok_and(|applied| applied.is_exact() && applied.tree == *self.after)
    }

    fn is_made_by_text(self, text: &[u8], scope: &Scope<'_>, limits: &Limits) -> bool {
        Patch::parse(text, limits).is_ok_and(|patch| self.is_made_by(&patch, scope))
    }

    /// Whether the files of `paths` come, go and stay as a section with those paths has them do.
    fn has_the_shape_of(self, paths: &SectionPaths) -> bool {
        paths.iter().all(|path| {
            let is_read = paths.from.as_ref() == Some(path);
            let is_written = paths.to.as_ref() == Some(path);
            self.before.contains_key(path) == is_read && self.after.contains_key(path) == is_written
        })
    }

    /// Whether `section` makes exactly the right file. The change must have the shape of `paths`.
    fn file_is_made_by(self, section: &Section, paths: &SectionPaths) -> bool {
        let old = self.before.get(paths.first());
        let new = self.after.get(paths.last());
        change::file(section, paths.last(), old).is_ok_and(|changed| {
            changed.entry.as_ref() == new && changed.placements.iter().all(Placement::is_exact)
        })
    }

    /// The section from the file that was at `from`, if any, to the one that is to be at `to`.
    fn write_section(self, from: &TreePath, to: &TreePath, style: &Style) -> Result<Vec<u8>> {
        let old = self.before.get(from);
        let new = self.after.get(to);
        if let Some((old, new)) = old.zip(new)
            && needs_only_a_header(old, new)
        {
            // No content is written, so it need not be known. Any two equal files give this header.
            let old = FileAt {
                path: from,
                file: &File::new([], old.mode()),
            };
            let new = FileAt {
                path: to,
                file: &File::new([], new.mode()),
            };
            return Ok(write::section(Some(old), Some(new), style));
        }
        let old = FileAt::require(from, old)?;
        let new = FileAt::require(to, new)?;
        Ok(write::section(old, new, style))
    }
}

/// Whether the files differ at most in being executable.
fn needs_only_a_header(old: &Entry, new: &Entry) -> bool {
    let changes_kind = (old.mode() == Mode::Symlink) != (new.mode() == Mode::Symlink);
    !changes_kind && old.same_content(new)
}

/// Rewrites a patch section by section, with the prose between the sections left in place.
struct Rewriter<'a> {
    patch: &'a Patch,
    applied: &'a [AppliedSection],
    goal: TreeChange<'a>,
    /// The files that have to change, and for which no section has been written yet.
    pending: BTreeSet<TreePath>,
    /// How many of the old sections name each path.
    mentions: HashMap<&'a TreePath, usize>,
    /// New sections have LF line ends, and a file with both kinds would not survive git's
    /// conversions. So if the patch has CRLF, all of it is converted.
    converts_to_lf: bool,
    out: Vec<u8>,
}

impl<'a> Rewriter<'a> {
    fn new(patch: &'a Patch, applied: &'a [AppliedSection], goal: TreeChange<'a>) -> Rewriter<'a> {
        let mut mentions = HashMap::new();
        for path in applied
            .iter()
            .flat_map(|applied_section| applied_section.paths.iter())
        {
            *mentions.entry(path).or_default() += 1;
        }
        let converts_to_lf = patch
            .sections
            .iter()
            .any(|section| section.line_ends == LineEnds::Crlf);
        Rewriter {
            patch,
            applied,
            goal,
            pending: tree::differing(goal.before, goal.after),
            mentions,
            converts_to_lf,
            out: Vec::new(),
        }
    }

    fn rewrite(mut self) -> Result<Vec<u8>> {
        let patch = self.patch;
        let mut copied = 0;
        for (section, applied_section) in patch.sections.iter().zip(self.applied) {
            self.push_prose(&patch.text[copied..section.span.start]);
            self.push_section(section, &applied_section.paths)?;
            copied = section.span.end;
        }
        // Files that the patch did not touch before follow, spelled like its first section.
        if let Some((section, applied_section)) = patch.sections.first().zip(self.applied.first()) {
            let style = style_of(section, &applied_section.paths);
            for path in &self.pending {
                self.out
                    .extend(self.goal.write_section(path, path, &style)?);
            }
        }
        self.push_prose(without_leading_context(&patch.text[copied..]));
        Ok(self.out)
    }

    fn push_prose(&mut self, prose: &[u8]) {
        if self.converts_to_lf {
            self.out.extend(text::to_lf(prose));
        } else {
            self.out.extend(prose);
        }
    }

    /// Writes what takes the place of `section`.
    fn push_section(&mut self, section: &Section, paths: &SectionPaths) -> Result<()> {
        let style = style_of(section, paths);
        if !self.stays_one_section(section, paths) {
            for path in paths.iter().filter(|path| self.pending.contains(*path)) {
                self.out
                    .extend(self.goal.write_section(path, path, &style)?);
            }
        } else if self.can_keep_text(section, paths) {
            self.out.extend(&self.patch.text[section.span.clone()]);
        } else {
            let text = self
                .goal
                .write_section(paths.first(), paths.last(), &style)?;
            self.out.extend(text);
        }
        for path in paths.iter() {
            self.pending.remove(path);
        }
        Ok(())
    }

    /// Whether one section of the same kind still says all that happens to the files of `section`.
    fn stays_one_section(&self, section: &Section, paths: &SectionPaths) -> bool {
        let alone_changes_them = paths
            .iter()
            .all(|path| self.pending.contains(path) && self.mentions[path] == 1);
        section.action != Action::Copy && alone_changes_them && self.goal.has_the_shape_of(paths)
    }

    fn can_keep_text(&self, section: &Section, paths: &SectionPaths) -> bool {
        !self.converts_to_lf && !section.is_cut_short && self.goal.file_is_made_by(section, paths)
    }
}

/// Context that a miscounted last hunk left behind would read as the end of the new one.
fn without_leading_context(prose: &[u8]) -> &[u8] {
    let context: usize = text::lines(prose)
        .iter()
        .take_while(|line| line.starts_with(b" "))
        .map(|line| line.len())
        .sum();
    &prose[context..]
}

/// The style in which `section` spells its paths.
fn style_of(section: &Section, paths: &SectionPaths) -> Style {
    let old = prefix_of(section.old_name.as_deref(), paths);
    let new = prefix_of(section.new_name.as_deref(), paths);
    Style {
        old_prefix: match old {
            Some(prefix) => prefix.to_owned(),
            None => replace_start(new.unwrap_or_default(), "b/", "a/"),
        },
        new_prefix: match new {
            Some(prefix) => prefix.to_owned(),
            None => replace_start(old.unwrap_or_default(), "a/", "b/"),
        },
        start: paths.reading.start.clone(),
        plain: !section.is_git,
    }
}

/// The stripped part of `name`, if it names one of `paths` and not, say, a backup of it.
fn prefix_of<'a>(name: Option<&'a str>, paths: &SectionPaths) -> Option<&'a str> {
    let name = name?;
    let named = paths.reading.path(name)?;
    if !paths.iter().any(|path| *path == named) {
        return None;
    }
    paths.reading.prefix(name)
}

fn replace_start(prefix: &str, from: &str, to: &str) -> String {
    match prefix.strip_prefix(from) {
        Some(rest) => format!("{to}{rest}"),
        None => prefix.to_owned(),
    }
}
