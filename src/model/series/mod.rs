//! The series: which patch files a package has, in what order, and what they make of its base.

pub(crate) mod base;
pub(crate) mod build;
pub(crate) mod carry;
mod order;
mod quilt;
pub(crate) mod rebase;
pub(crate) mod repair;
pub(crate) mod safety;
pub(crate) mod strays;

use std::collections::HashSet;

pub(crate) use self::order::{has_match, order};
pub(crate) use self::quilt::{SERIES_FILE, SeriesFile, with_start};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::tree::Tree;
use crate::base::{snippet, text, wording};
use crate::model::manifest::ListItem;
use crate::model::patch::{self, Applied, Dest, Patch, Scope};

/// A place in the series.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SeriesEntry {
    pub(crate) file: InputPath,
    pub(crate) chart: Option<String>,
    pub(crate) strip: Option<usize>,
    /// The index of what put it there: an item of the manifest's `patches` list, or else a line of
    /// the series file.
    pub(crate) rule: Option<usize>,
}

impl SeriesEntry {
    /// An entry with no options, which no list names.
    pub(crate) fn plain(file: InputPath) -> SeriesEntry {
        SeriesEntry {
            file,
            chart: None,
            strip: None,
            rule: None,
        }
    }

    /// Whether the two are the same file with the same options, whatever put them in the series.
    pub(crate) fn is_like(&self, other: &SeriesEntry) -> bool {
        self.file == other.file && self.chart == other.chart && self.strip == other.strip
    }
}

/// The items that put `entries` in the manifest's `patches` list.
pub(crate) fn list_items<'a>(entries: impl IntoIterator<Item = &'a SeriesEntry>) -> Vec<ListItem> {
    let entries = Vec::from_iter(entries);
    let mut items = Vec::new();
    for uses in entries.chunk_by(|one, next| one.file == next.file) {
        let charts: Vec<&str> = uses
            .iter()
            .filter_map(|entry| entry.chart.as_deref())
            .collect();
        items.push(ListItem::patch(
            uses[0].file.as_str(),
            &charts,
            uses[0].strip,
        ));
    }
    items
}

/// A patch in its place.
#[derive(Clone, Debug)]
pub(crate) struct SeriesPatch {
    pub(crate) entry: SeriesEntry,
    pub(crate) bytes: Vec<u8>,
    pub(crate) patch: Patch,
}

impl SeriesPatch {
    pub(crate) fn parse(
        entry: SeriesEntry,
        bytes: Vec<u8>,
        limits: &Limits,
    ) -> Result<SeriesPatch> {
        let patch = Patch::parse(&bytes, limits)
            .map_err(|error| snippet::attach(error.at(&entry.file), &bytes))?;
        Ok(SeriesPatch {
            entry,
            bytes,
            patch,
        })
    }

    pub(crate) fn file(&self) -> &InputPath {
        &self.entry.file
    }

    pub(crate) fn scope<'a>(&'a self, dests: &'a [Dest]) -> Scope<'a> {
        Scope {
            dests,
            chart: self.entry.chart.as_deref(),
            strip: self.entry.strip,
        }
    }

    /// What it makes of `before`, if it applies. Nothing is logged.
    pub(crate) fn try_on(&self, dests: &[Dest], before: &Tree) -> Option<Applied> {
        patch::trial(&self.patch, &self.scope(dests), before).ok()
    }

    /// The same, if each hunk finds all its context.
    pub(crate) fn apply_without_fuzz(&self, dests: &[Dest], before: &Tree) -> Option<Applied> {
        let applied = self.try_on(dests, before)?;
        let is_seen = applied
            .sections
            .iter()
            .all(|section| !section.content_unknown);
        let has_fuzz = applied.placements().any(|placement| placement.fuzz > 0);
        (is_seen && !has_fuzz).then_some(applied)
    }

    pub(crate) fn digest(&self) -> Digest {
        digest(&self.bytes)
    }
}

/// A patch file's digest, which is the same whatever line ends a checkout gave it.
pub(crate) fn digest(bytes: &[u8]) -> Digest {
    if text::has_crlf(bytes) {
        Digest::of(&text::to_lf(bytes))
    } else {
        Digest::of(bytes)
    }
}

/// The lines that the text of a patch adds, for `+`, or removes. It need not be well-formed.
pub(crate) fn signed_lines(patch: &[u8], sign: u8) -> HashSet<&[u8]> {
    let header = [sign, sign, sign, b' '];
    text::lines(patch)
        .into_iter()
        .filter(|line| !line.starts_with(&header))
        .filter_map(|line| text::chomp(line).strip_prefix(&[sign]))
        .collect()
}

pub(crate) fn has_patch_extension(name: &str) -> bool {
    name.ends_with(".diff") || name.ends_with(".patch")
}

/// A file's name without its extension.
pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The ways to name a patch, from the most exact to the least.
const SPELLINGS: [fn(&InputPath) -> &str; 4] = [
    InputPath::as_str,
    InputPath::name,
    |file| stem(file.name()),
    bare_name,
];

/// A patch's name without its number and extension.
pub(crate) fn bare_name(file: &InputPath) -> &str {
    stem(file.name())
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .trim_start_matches(['-', '_'])
}

/// The patch that `name` means: by its path, its file name, or that without its extension or
/// number.
pub(crate) fn find<'a>(series: &'a [SeriesEntry], name: &str) -> Result<&'a InputPath> {
    const LISTED: usize = 12;
    let mut files: Vec<&InputPath> = series.iter().map(|entry| &entry.file).collect();
    files.dedup();
    for spelling in SPELLINGS {
        let mut found = files.clone();
        found.retain(|file| spelling(file) == name);
        match found[..] {
            [] => {}
            [file] => return Ok(file),
            _ => {
                let message = format!("`{name}` could mean {}", wording::list_some(found, LISTED));
                return Err(Error::invalid(
                    message,
                    "give the patch's path from the package",
                ));
            }
        }
    }
    let hint = if series.is_empty() {
        hint!(
            "this package has no patches; record one with {}",
            Run::PatchNew.arg("NAME")
        )
    } else {
        hint!("the series is {}", wording::list_some(files, LISTED))
    };
    Err(Error::invalid(
        format!("no patch of the series is called `{name}`"),
        hint,
    ))
}

#[cfg(test)]
mod tests;
