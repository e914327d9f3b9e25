//! Writes git-style patches. The same trees always give the same bytes.

use std::ops::Range;

use super::{binary, names};
use crate::base::file::{Entry, Mode};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};
use crate::base::{line_diff, text, wording};

const CONTEXT: usize = 3;

/// How a patch spells its paths.
#[derive(Clone, Debug)]
pub(crate) struct Style {
    pub(super) old_prefix: String,
    pub(super) new_prefix: String,
    /// The folder at which paths start; `None` is the package.
    pub(super) base: Option<TreePath>,
    /// Leave out the `diff --git` line where nothing needs it.
    pub(super) plain: bool,
}

impl Style {
    /// Paths as `a/<folder>/…`, starting at `base`.
    pub(crate) fn git(folder: &str, base: Option<&TreePath>) -> Style {
        let prefix = |side: &str| path::join(side, folder) + "/";
        Style {
            old_prefix: prefix("a"),
            new_prefix: prefix("b"),
            base: base.cloned(),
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

    fn name(&self, prefix: &str, path: &TreePath) -> String {
        format!(
            "{prefix}{}",
            self.base
                .as_ref()
                .and_then(|base| path.below(base))
                .as_ref()
                .unwrap_or(path)
        )
    }
}

/// One side of a change: a file and where it is.
pub(super) type Side<'a> = Option<(&'a TreePath, &'a Entry)>;

/// The patch from `old` to `new`, with the files in order.
pub(crate) fn diff(old: &Tree, new: &Tree, style: &Style) -> Vec<u8> {
    tree::differing(old, new)
        .iter()
        .flat_map(|path| diff_file(path, old.get(path), new.get(path), style))
        .collect()
}

pub(crate) fn diff_file(
    path: &TreePath,
    old: Option<&Entry>,
    new: Option<&Entry>,
    style: &Style,
) -> Vec<u8> {
    section(
        old.map(|entry| (path, entry)),
        new.map(|entry| (path, entry)),
        style,
    )
}

/// The section that turns `old` into `new`: a rename, if their paths differ.
pub(super) fn section(old: Side<'_>, new: Side<'_>, style: &Style) -> Vec<u8> {
    let Some((first, last)) = old.or(new).zip(new.or(old)).filter(|_| old != new) else {
        return Vec::new();
    };
    if (first.1.mode() == Mode::Symlink) != (last.1.mode() == Mode::Symlink) {
        return [section(old, None, style), section(None, new, style)].concat();
    }
    let (old_name, new_name) = (
        style.name(&style.old_prefix, first.0),
        style.name(&style.new_prefix, last.0),
    );
    let (old_bytes, new_bytes) = (
        old.map(|(_, file)| file.bytes_or_empty()),
        new.map(|(_, file)| file.bytes_or_empty()),
    );
    let (is_binary, same_mode) = (
        first.1.bytes_or_empty().contains(&0) || last.1.bytes_or_empty().contains(&0),
        first.1.mode() == last.1.mode(),
    );
    let has_body = old_bytes.unwrap_or_default() != new_bytes.unwrap_or_default();

    let mut head = match (old, new) {
        (None, _) => format!("new file mode {}\n", last.1.mode().octal()),
        (_, None) => format!("deleted file mode {}\n", first.1.mode().octal()),
        _ if !same_mode => format!(
            "old mode {}\nnew mode {}\n",
            first.1.mode().octal(),
            last.1.mode().octal()
        ),
        _ => String::new(),
    };
    if first.0 != last.0 {
        let bare = |name: &str, prefix: &str| {
            names::quote(
                name.split_once('/')
                    .filter(|_| !prefix.is_empty())
                    .map_or(name, |(_, rest)| rest),
            )
        };
        head += &format!(
            "rename from {}\nrename to {}\n",
            bare(&old_name, &style.old_prefix),
            bare(&new_name, &style.new_prefix)
        );
    }
    // Hashes would change with every upstream release, so they are written only where git or GNU patch needs them.
    if old_bytes != new_bytes && (is_binary || !has_body || last.1.mode() == Mode::Symlink) {
        let mode = if old.is_some() && new.is_some() && same_mode {
            format!(" {}", last.1.mode().octal())
        } else {
            String::new()
        };
        head += &format!(
            "index {}..{}{mode}\n",
            binary::object_name(old_bytes),
            binary::object_name(new_bytes)
        );
    }
    let (old_name, new_name) = (names::quote(&old_name), names::quote(&new_name));
    if !style.plain || !head.is_empty() {
        head.insert_str(0, &format!("diff --git {old_name} {new_name}\n"));
    }

    let mut out = head.into_bytes();
    if has_body && is_binary {
        out.extend(b"GIT binary patch\n");
        [new_bytes, old_bytes]
            .iter()
            .for_each(|bytes| binary::write(&mut out, bytes.unwrap_or_default()));
    } else if has_body {
        let (old_name, new_name) = (
            old.map_or("/dev/null", |_| &old_name),
            new.map_or("/dev/null", |_| &new_name),
        );
        out.extend(format!("--- {old_name}\n+++ {new_name}\n").bytes());
        out.extend(hunks(old_bytes.unwrap_or_default(), new_bytes.unwrap_or_default()).0);
    }
    out
}

/// Unified hunks, and the number of the first line of `new` that differs.
fn hunks(old: &[u8], new: &[u8]) -> (Vec<u8>, usize) {
    let (old, new) = (text::lines(old), text::lines(new));
    let (edits, mut out) = (line_diff::between(&old, &new), Vec::new());
    for group in edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (before, after) = (
            first.old.start.min(CONTEXT),
            (old.len() - last.old.end).min(CONTEXT),
        );
        let range = |lines: Range<usize>| match lines.len() {
            1 => lines.end.to_string(),
            length => format!("{},{length}", lines.start + usize::from(length > 0)),
        };
        let (old_range, new_range) = (
            first.old.start - before..last.old.end + after,
            first.new.start - before..last.new.end + after,
        );
        out.extend(
            format!(
                "@@ -{} +{} @@\n",
                range(old_range.clone()),
                range(new_range)
            )
            .bytes(),
        );
        let mut put = |mark: u8, lines: &[&[u8]]| {
            for line in lines {
                let end: &[u8] = if line.ends_with(b"\n") {
                    b""
                } else {
                    b"\n\\ No newline at end of file\n"
                };
                out.extend([mark].iter().chain(*line).chain(end));
            }
        };
        let mut at = old_range.start;
        for edit in group {
            put(b' ', &old[at..edit.old.start]);
            put(b'-', &old[edit.old.clone()]);
            put(b'+', &new[edit.new.clone()]);
            at = edit.old.end;
        }
        put(b' ', &old[at..old_range.end]);
    }
    (
        out,
        edits
            .first()
            .map_or(1, |edit| (edit.new.start + 1).min(new.len()).max(1)),
    )
}

/// At most `most` lines of the hunks between two text files, and the first line of `new` that differs.
pub(crate) fn excerpt(
    old: Option<&Entry>,
    new: Option<&Entry>,
    most: usize,
) -> Option<(String, usize)> {
    if old
        .iter()
        .chain(&new)
        .any(|file| !file.is_known() || file.bytes_or_empty().contains(&0))
    {
        return None;
    }
    let (hunks, line) = hunks(
        old.map_or(&[], Entry::bytes_or_empty),
        new.map_or(&[], Entry::bytes_or_empty),
    );
    let lines = text::lines(&hunks);
    let show = |line: &&[u8]| {
        wording::clip(String::from_utf8_lossy(line).trim_end_matches('\n'), 200) + "\n"
    };
    let mut shown: String = lines.iter().take(most).map(show).collect();
    if lines.len() > most {
        shown += &format!("… {}\n", wording::count(lines.len() - most, "more line"));
    }
    (!shown.is_empty()).then_some((shown, line))
}
