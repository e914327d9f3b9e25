//! Quilt's `patches/series`: read as quilt reads it, and edited in place.
//!
//! A line has a patch's path from `patches/`, and then options for `patch`. A `#` at the start of
//! a word begins a comment.

use std::collections::BTreeSet;

use super::SeriesEntry;
use crate::base::error::{Error, Result};
use crate::base::input_path::InputPath;
use crate::base::path::{self, TreePath};
use crate::base::snippet;
use crate::base::text::{self, BOM, Encoding};
use crate::model::manifest::{MANIFEST, Manifest, PATCHES};

pub(crate) const SERIES_FILE: &str = "patches/series";

#[derive(Clone, Debug)]
pub(crate) struct SeriesFile {
    /// With their line ends. They are bytes, because a comment may be in any encoding.
    lines: Vec<Vec<u8>>,
    encoding: Encoding,
}

impl SeriesFile {
    pub(crate) fn new(bytes: &[u8]) -> Result<SeriesFile> {
        let encoding = Encoding::of(bytes);
        let content = match encoding {
            Encoding::Utf16 { .. } => text::decode(bytes)
                .map_err(|error| error.at(SERIES_FILE))?
                .into_bytes(),
            Encoding::Utf8 | Encoding::Utf8Bom => bytes.strip_prefix(BOM).unwrap_or(bytes).to_vec(),
        };
        let has_only_cr = !content.contains(&b'\n');
        let separator = if has_only_cr { b'\r' } else { b'\n' };
        let lines = content
            .split_inclusive(|byte| *byte == separator)
            .map(<[u8]>::to_vec)
            .collect();
        Ok(SeriesFile { lines, encoding })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let content = self.lines.concat();
        match self.encoding {
            Encoding::Utf8 => content,
            Encoding::Utf8Bom => [BOM, &content].concat(),
            Encoding::Utf16 { .. } => self.encoding.encode(&String::from_utf8_lossy(&content)),
        }
    }

    /// What each line that names a patch says. `rule` is the line's index.
    pub(super) fn entries(&self) -> Result<Vec<SeriesEntry>> {
        let content = self.lines.concat();
        if let Some(line) = text::merge_marker(&content) {
            let message = "a merge left conflict markers in the series";
            let hint = "put the patches of both sides in order, and remove the markers";
            return Err(Error::invalid(message, hint).at_line(SERIES_FILE, line));
        }
        let mut entries = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            let line = String::from_utf8_lossy(line);
            let mut words = line
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'));
            if let Some(name) = words.next() {
                let entry = read_entry(name, words).map_err(|error| self.blame(error, index))?;
                entries.push(SeriesEntry {
                    rule: Some(index),
                    ..entry
                });
            }
        }
        Ok(entries)
    }

    /// Points `error` at the line with this `index`.
    pub(super) fn blame(&self, error: Error, index: usize) -> Error {
        snippet::attach(error.at_line(SERIES_FILE, index + 1), &self.to_bytes())
    }

    /// The files that the comment lines name, which were left out on purpose.
    pub(crate) fn commented_out(&self) -> BTreeSet<InputPath> {
        let mut files = BTreeSet::new();
        for line in &self.lines {
            let line = String::from_utf8_lossy(line);
            if !line.trim_start().starts_with('#') {
                continue;
            }
            for word in line.split_whitespace() {
                files.extend(patch_path(word.trim_start_matches('#')));
            }
        }
        files
    }

    /// Removes the lines with these indexes, and no other.
    pub(crate) fn remove(&mut self, indexes: &BTreeSet<usize>) {
        for index in indexes.iter().rev() {
            self.lines.remove(*index);
        }
    }

    /// Adds a last line for `entry`, which lies in `patches/`.
    pub(crate) fn push(&mut self, entry: &SeriesEntry) {
        let line_end = self.line_end();
        if let Some(last) = self.lines.last_mut()
            && !last.ends_with(b"\n")
            && !last.ends_with(b"\r")
        {
            last.extend_from_slice(line_end.as_bytes());
        }
        let file = entry.file.as_str();
        let name = path::below(file, PATCHES).unwrap_or(file);
        let line = match entry.strip {
            Some(strip) => format!("{name} -p{strip}{line_end}"),
            None => format!("{name}{line_end}"),
        };
        self.lines.push(line.into_bytes());
    }

    fn line_end(&self) -> &'static str {
        match self.lines.first().map(Vec::as_slice) {
            Some([.., b'\r', b'\n']) => "\r\n",
            Some([.., b'\r']) => "\r",
            _ => "\n",
        }
    }

    /// Whether a line that starts with `name` is read as that name.
    pub(crate) fn can_name(name: &str) -> bool {
        !name.starts_with('#') && !name.contains(char::is_whitespace)
    }
}

fn patch_path(name: &str) -> Result<InputPath, String> {
    Ok(TreePath::fixed(PATCHES)
        .join(&TreePath::parse(name)?)
        .into())
}

fn read_entry<'a>(name: &str, mut options: impl Iterator<Item = &'a str>) -> Result<SeriesEntry> {
    let file = patch_path(name).map_err(|why| {
        let hint = format!("move the patch into `{PATCHES}/`, and give its path from there");
        Error::invalid(why, hint)
    })?;
    let mut entry = SeriesEntry::plain(file);
    while let Some(option) = options.next() {
        let level = match option.strip_prefix("-p") {
            Some("") => options.next().unwrap_or_default(),
            Some(level) => level,
            None => return Err(unsupported(option)),
        };
        let Ok(level) = level.parse::<u16>() else {
            let message = format!("`-p{level}` is not a strip level");
            return Err(Error::invalid(message, "give a number, as in `-p1`"));
        };
        if entry.strip.replace(level.into()).is_some() {
            let message = "this line has two strip levels";
            return Err(Error::invalid(message, "remove one of the two"));
        }
    }
    Ok(entry)
}

fn unsupported(word: &str) -> Error {
    if matches!(word, "-R" | "--reverse") {
        return Error::invalid(
            format!("`{word}` asks to reverse the patch, and chartpatch never does that"),
            "replace it with a patch that makes the change forwards, and remove the option",
        );
    }
    if word.starts_with('-') {
        return Error::invalid(
            format!("the option `{word}` is not supported"),
            "remove it; a line may have only `-pN`",
        );
    }
    Error::invalid(
        format!("`{word}` follows the patch's name, and is not an option"),
        format!(
            "give one patch on each line, and start a comment with ` #`; a name with a space has \
             to be changed, or listed under `patches` in {MANIFEST}"
        ),
    )
}

/// Decides where the `-pN` of `entry` starts, by the paths in its `patch`.
///
/// Quilt counts from the folder in which it is run, and the series file does not say which that
/// is. It is the package if the stripped paths spell out a dest, and else a chart's dest.
/// `former_dests` count too, so that a patch for a chart that is gone does not land in another.
pub(crate) fn with_start(
    mut entry: SeriesEntry,
    patch: &[u8],
    manifest: &Manifest,
    former_dests: &[&TreePath],
) -> SeriesEntry {
    let Some(strip) = entry.strip else {
        return entry;
    };
    let mut names = BTreeSet::new();
    let mut dests = Vec::new();
    for chart in &manifest.charts {
        let name = &chart.request.name;
        if entry.chart.as_ref().is_none_or(|own| own == name) {
            names.insert(name);
            dests.push(&chart.layout.dest);
        }
    }
    if entry.chart.is_none() {
        dests.extend(former_dests);
    }
    if spells_a_dest(patch, strip, &dests) {
        entry.chart = None;
    } else if names.len() == 1 {
        entry.chart = names.pop_first().cloned();
    } else {
        // Only the charts' files can tell which chart is meant, and detection looks at those.
        entry.strip = None;
    }
    entry
}

/// Whether a file header of `patch` has a path that lies in one of `dests`, once it is stripped.
fn spells_a_dest(patch: &[u8], strip: usize, dests: &[&TreePath]) -> bool {
    const HEADERS: [&str; 4] = ["diff --git ", "--- ", "+++ ", "*** "];
    let text = text::decode(patch).unwrap_or_else(|_| String::from_utf8_lossy(patch).into_owned());
    text.lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header)))
        .filter_map(|name| {
            name.trim_start_matches('"')
                .splitn(strip + 1, '/')
                .nth(strip)
        })
        .any(|name| dests.iter().any(|dest| starts_with_path(name, dest)))
}

/// Whether `text`, which may go on after its path, starts with `path` or a path inside it.
fn starts_with_path(text: &str, path: &TreePath) -> bool {
    let rest = text.trim_start_matches("./").strip_prefix(path.as_str());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\t', ' ', '"']))
}
