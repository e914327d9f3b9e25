//! Writes git-style patches. The same trees always give the same bytes.
//!
//! diffy writes neither git's extended headers nor binary data. [`hunks`] says why it does not
//! write the hunks either.

mod hunks;

use self::hunks::TextDiff;
use super::names::{self, DEV_NULL};
use super::{binary, object_name};
use crate::base::error::Result;
use crate::base::file::{Entry, File, Mode};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::{text, wording};

/// How many characters of a line an excerpt shows.
const EXCERPT_WIDTH: usize = 200;

/// How a patch spells its paths.
#[derive(Clone, Debug)]
pub(crate) struct Style {
    pub(super) old_prefix: String,
    pub(super) new_prefix: String,
    /// The folder at which paths start; `None` is the package.
    pub(super) start: Option<TreePath>,
    /// Leave out the `diff --git` line where nothing needs it.
    pub(super) plain: bool,
}

impl Style {
    /// Paths as `a/<folder>/…`, starting at `start`.
    pub(crate) fn git(folder: &str, start: Option<&TreePath>) -> Style {
        Style {
            old_prefix: path::join("a", folder) + "/",
            new_prefix: path::join("b", folder) + "/",
            start: start.cloned(),
            plain: false,
        }
    }

    /// The same, with a `diff --git` line only where it says something.
    pub(crate) fn plain(self) -> Style {
        Style {
            plain: true,
            ..self
        }
    }

    /// `path` as the `diff --git`, `---` and `+++` lines spell it.
    fn name(&self, prefix: &str, path: &TreePath) -> String {
        names::quote(&format!("{prefix}{}", self.relative(path)))
    }

    /// `path` as a `rename` line spells it: without the first part of the prefix.
    fn rename_name(&self, prefix: &str, path: &TreePath) -> String {
        let prefix = prefix.split_once('/').map_or(prefix, |(_, rest)| rest);
        self.name(prefix, path)
    }

    fn relative(&self, path: &TreePath) -> TreePath {
        let below = self.start.as_ref().and_then(|start| path.below(start));
        below.unwrap_or_else(|| path.clone())
    }
}

/// One side of a change: a file and where it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileAt<'a> {
    pub(super) path: &'a TreePath,
    pub(super) file: &'a File,
}

impl<'a> FileAt<'a> {
    /// `None` if there is no `entry`. It fails if the content is out of reach.
    pub(super) fn require(
        path: &'a TreePath,
        entry: Option<&'a Entry>,
    ) -> Result<Option<FileAt<'a>>> {
        let Some(entry) = entry else {
            return Ok(None);
        };
        let file = entry.require(path)?;
        Ok(Some(FileAt { path, file }))
    }

    fn is_symlink(self) -> bool {
        self.file.mode == Mode::Symlink
    }
}

/// The patch from `old` to `new`, with the files in order. It fails if the content of a file that
/// differs is out of reach.
pub(crate) fn diff(old: &Tree, new: &Tree, style: &Style) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for path in tree::differing(old, new) {
        out.extend(diff_file(&path, old.get(&path), new.get(&path), style)?);
    }
    Ok(out)
}

/// The patch for one file. It fails if the content of a side is out of reach, unless only the mode
/// changes.
pub(crate) fn diff_file(
    path: &TreePath,
    old: Option<&Entry>,
    new: Option<&Entry>,
    style: &Style,
) -> Result<Vec<u8>> {
    if let Some(old) = old
        && let Some(new) = new
        && differ_only_in_execute_bit(old, new)
    {
        // Such a section shows no content, so any content serves that both sides share.
        let old = FileAt {
            path,
            file: &File::new([], old.mode()),
        };
        let new = FileAt {
            path,
            file: &File::new([], new.mode()),
        };
        return Ok(section(Some(old), Some(new), style));
    }
    let old = FileAt::require(path, old)?;
    let new = FileAt::require(path, new)?;
    Ok(section(old, new, style))
}

fn differ_only_in_execute_bit(old: &Entry, new: &Entry) -> bool {
    let flips_bit = matches!(
        (old.mode(), new.mode()),
        (Mode::File, Mode::Executable) | (Mode::Executable, Mode::File)
    );
    flips_bit && old.same_content(new)
}

/// The section that turns `old` into `new`: a rename, if their paths differ.
pub(super) fn section(old: Option<FileAt<'_>>, new: Option<FileAt<'_>>, style: &Style) -> Vec<u8> {
    match (old, new) {
        (None, None) => Vec::new(),
        (None, Some(new)) => FileChange::Create(new).write(style),
        (Some(old), None) => FileChange::Delete(old).write(style),
        (Some(old), Some(new)) if old == new => Vec::new(),
        // One section cannot turn a file into a link, or a link into a file.
        (Some(old), Some(new)) if old.is_symlink() != new.is_symlink() => {
            let deletion = FileChange::Delete(old).write(style);
            let creation = FileChange::Create(new).write(style);
            [deletion, creation].concat()
        }
        (Some(old), Some(new)) => FileChange::Modify { old, new }.write(style),
    }
}

/// What one section has to say.
#[derive(Clone, Copy)]
enum FileChange<'a> {
    Create(FileAt<'a>),
    Delete(FileAt<'a>),
    Modify { old: FileAt<'a>, new: FileAt<'a> },
}

impl<'a> FileChange<'a> {
    /// The old side, or the only one.
    fn first(self) -> FileAt<'a> {
        match self {
            FileChange::Create(only) | FileChange::Delete(only) => only,
            FileChange::Modify { old, .. } => old,
        }
    }

    /// The new side, or the only one.
    fn last(self) -> FileAt<'a> {
        match self {
            FileChange::Create(only) | FileChange::Delete(only) => only,
            FileChange::Modify { new, .. } => new,
        }
    }

    fn old_bytes(self) -> &'a [u8] {
        match self {
            FileChange::Create(_) => &[],
            FileChange::Delete(old) | FileChange::Modify { old, .. } => old.file.bytes(),
        }
    }

    fn new_bytes(self) -> &'a [u8] {
        match self {
            FileChange::Delete(_) => &[],
            FileChange::Create(new) | FileChange::Modify { new, .. } => new.file.bytes(),
        }
    }

    fn body_kind(self) -> BodyKind {
        if self.old_bytes() == self.new_bytes() {
            BodyKind::Empty
        } else if self.first().file.is_binary() || self.last().file.is_binary() {
            BodyKind::Binary
        } else {
            BodyKind::Text
        }
    }

    fn write(self, style: &Style) -> Vec<u8> {
        let old_name = style.name(&style.old_prefix, self.first().path);
        let new_name = style.name(&style.new_prefix, self.last().path);
        let body = self.body_kind();
        let mut extended_header = self.mode_lines() + &self.rename_lines(style);
        if self.needs_index_line(body) {
            extended_header += &self.index_line();
        }

        let mut out = Vec::new();
        if !style.plain || !extended_header.is_empty() {
            out.extend(format!("diff --git {old_name} {new_name}\n{extended_header}").bytes());
        }
        match body {
            BodyKind::Empty => {}
            BodyKind::Binary => {
                out.extend(b"GIT binary patch\n");
                binary::write_literal(&mut out, self.new_bytes());
                binary::write_literal(&mut out, self.old_bytes());
            }
            BodyKind::Text => {
                out.extend(self.name_lines(&old_name, &new_name).bytes());
                TextDiff::between(self.old_bytes(), self.new_bytes()).write(&mut out);
            }
        }
        out
    }

    fn mode_lines(self) -> String {
        let old = self.first().file.mode.octal();
        let new = self.last().file.mode.octal();
        match self {
            FileChange::Create(_) => format!("new file mode {new}\n"),
            FileChange::Delete(_) => format!("deleted file mode {old}\n"),
            FileChange::Modify { .. } if old != new => format!("old mode {old}\nnew mode {new}\n"),
            FileChange::Modify { .. } => String::new(),
        }
    }

    fn rename_lines(self, style: &Style) -> String {
        if self.first().path == self.last().path {
            return String::new();
        }
        let from = style.rename_name(&style.old_prefix, self.first().path);
        let to = style.rename_name(&style.new_prefix, self.last().path);
        format!("rename from {from}\nrename to {to}\n")
    }

    /// Hashes would change with every upstream release, so they are written only where git or GNU
    /// patch needs them: for binary data, for a link, and to create or delete an empty file.
    fn needs_index_line(self, body: BodyKind) -> bool {
        match body {
            BodyKind::Binary => true,
            BodyKind::Text => self.last().is_symlink(),
            BodyKind::Empty => !matches!(self, FileChange::Modify { .. }),
        }
    }

    fn index_line(self) -> String {
        let name = |side: FileAt<'_>| object_name::of(side.file.bytes());
        let absent = object_name::ABSENT;
        match self {
            FileChange::Create(new) => format!("index {absent}..{}\n", name(new)),
            FileChange::Delete(old) => format!("index {}..{absent}\n", name(old)),
            FileChange::Modify { old, new } if old.file.mode == new.file.mode => {
                let mode = new.file.mode.octal();
                format!("index {}..{} {mode}\n", name(old), name(new))
            }
            FileChange::Modify { old, new } => format!("index {}..{}\n", name(old), name(new)),
        }
    }

    fn name_lines(self, old_name: &str, new_name: &str) -> String {
        match self {
            FileChange::Create(_) => format!("--- {DEV_NULL}\n+++ {new_name}\n"),
            FileChange::Delete(_) => format!("--- {old_name}\n+++ {DEV_NULL}\n"),
            FileChange::Modify { .. } => format!("--- {old_name}\n+++ {new_name}\n"),
        }
    }
}

/// What follows a section's header.
#[derive(Clone, Copy)]
enum BodyKind {
    Empty,
    Binary,
    Text,
}

/// The start of the diff between two text files.
pub(crate) struct Excerpt {
    pub(crate) diff: String,
    /// The number of the first line of the new file that differs.
    pub(crate) first_changed_line: usize,
}

/// At most `most` lines of the hunks between two text files. `None` if there are no hunks, or if a
/// file is binary or out of reach.
pub(crate) fn excerpt(old: Option<&Entry>, new: Option<&Entry>, most: usize) -> Option<Excerpt> {
    let diff = TextDiff::between(text_of(old)?, text_of(new)?);
    let mut hunks = Vec::new();
    diff.write(&mut hunks);
    let lines = text::lines(&hunks);
    if lines.is_empty() {
        return None;
    }
    let mut shown = String::new();
    for line in lines.iter().take(most) {
        let line = String::from_utf8_lossy(line);
        shown += &wording::clip(line.trim_end_matches('\n'), EXCERPT_WIDTH);
        shown.push('\n');
    }
    if lines.len() > most {
        shown += &format!("… {}\n", wording::count(lines.len() - most, "more line"));
    }
    Some(Excerpt {
        diff: shown,
        first_changed_line: diff.first_changed_line(),
    })
}

/// The text of one side, which is empty if there is no file. `None` if it is binary or not known.
fn text_of(entry: Option<&Entry>) -> Option<&[u8]> {
    let Some(entry) = entry else {
        return Some(&[]);
    };
    let file = entry.known()?;
    (!file.is_binary()).then_some(file.bytes())
}
