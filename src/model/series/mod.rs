//! The series: which patch files a package has, in what order, and what they make of its base.

pub(crate) mod build;
pub(crate) mod carry;
mod order;
mod quilt;
pub(crate) mod rebase;
pub(crate) mod safety;
pub(crate) mod strays;

pub(crate) use self::order::{has_match, order};
pub(crate) use self::quilt::{SERIES_FILE, SeriesFile, with_start};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::{snippet, text, wording};
use crate::model::manifest::ListItem;
use crate::model::patch::{Dest, Patch, Scope};

/// A place in the series.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SeriesEntry {
    pub(crate) file: TreePath,
    pub(crate) chart: Option<String>,
    pub(crate) strip: Option<usize>,
    /// The index of what put it there: an item of the manifest's `patches` list, or else a line of
    /// the series file.
    pub(crate) rule: Option<usize>,
}

impl SeriesEntry {
    /// An entry with no options, which no list names.
    pub(crate) fn plain(file: TreePath) -> SeriesEntry {
        SeriesEntry {
            file,
            chart: None,
            strip: None,
            rule: None,
        }
    }

    /// The item that puts it in the manifest's `patches` list.
    pub(crate) fn list_item(&self) -> ListItem {
        ListItem::patch(self.file.as_str(), self.chart.as_deref(), self.strip)
    }

    /// Whether the two are the same file with the same options, whatever put them in the series.
    pub(crate) fn is_like(&self, other: &SeriesEntry) -> bool {
        self.file == other.file && self.chart == other.chart && self.strip == other.strip
    }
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

    pub(crate) fn file(&self) -> &TreePath {
        &self.entry.file
    }

    pub(crate) fn scope<'a>(&'a self, dests: &'a [Dest]) -> Scope<'a> {
        Scope {
            dests,
            chart: self.entry.chart.as_deref(),
            strip: self.entry.strip,
        }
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

pub(crate) fn has_patch_extension(name: &str) -> bool {
    name.ends_with(".diff") || name.ends_with(".patch")
}

/// A file's name without its extension.
pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The ways to name a patch, from the most exact to the least.
const SPELLINGS: [fn(&TreePath) -> &str; 4] = [
    TreePath::as_str,
    TreePath::name,
    |file| stem(file.name()),
    bare_name,
];

/// A patch's name without its number and extension.
pub(crate) fn bare_name(file: &TreePath) -> &str {
    stem(file.name())
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .trim_start_matches(['-', '_'])
}

/// The index of the patch that `name` means: its path, its file name, or that without its
/// extension or number.
pub(crate) fn find(series: &[SeriesPatch], name: &str) -> Result<usize> {
    const LISTED: usize = 12;
    for spelling in SPELLINGS {
        let found: Vec<usize> = (0..series.len())
            .filter(|index| spelling(series[*index].file()) == name)
            .collect();
        match found[..] {
            [] => {}
            [index] => return Ok(index),
            _ => {
                let files =
                    wording::list_some(found.iter().map(|index| series[*index].file()), LISTED);
                let message = format!("`{name}` could mean {files}");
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
        hint!(
            "the series is {}",
            wording::list_some(series.iter().map(SeriesPatch::file), LISTED)
        )
    };
    Err(Error::invalid(
        format!("no patch of the series is called `{name}`"),
        hint,
    ))
}

#[cfg(test)]
mod tests;
