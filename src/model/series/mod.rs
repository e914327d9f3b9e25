//! Which patch files make up a package's series, and in what order.

pub(crate) mod build;
pub(crate) mod carry;
pub(crate) mod rebase;
pub(crate) mod safety;

use std::collections::BTreeSet;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::{text, wording};
use crate::model::manifest::{MANIFEST, Manifest};
use crate::model::patch::{Dest, Patch, Scope};

pub(crate) const FOLDER: &str = "patches";

/// A place in the series.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SeriesEntry {
    pub(crate) file: TreePath,
    pub(crate) chart: Option<String>,
    pub(crate) strip: Option<usize>,
    /// The item of the manifest's `patches` list that put it there.
    pub(crate) rule: Option<usize>,
}

/// A patch in its place.
#[derive(Clone, Debug)]
pub(crate) struct SeriesPatch {
    pub(crate) entry: SeriesEntry,
    pub(crate) bytes: Vec<u8>,
    pub(crate) patch: Patch,
}

/// A patch file's digest, which is the same whatever line ends a checkout gave it.
pub(crate) fn digest(bytes: &[u8]) -> Digest {
    if text::has_crlf(bytes) {
        Digest::of(&text::to_lf(bytes))
    } else {
        Digest::of(bytes)
    }
}

impl SeriesPatch {
    pub(crate) fn parse(
        entry: SeriesEntry,
        bytes: Vec<u8>,
        limits: &Limits,
    ) -> Result<SeriesPatch> {
        let patch = Patch::parse(&bytes, limits).map_err(|error| error.at(&entry.file))?;
        Ok(SeriesPatch {
            entry,
            bytes,
            patch,
        })
    }

    pub(crate) fn scope<'a>(&'a self, dests: &'a [Dest]) -> Scope<'a> {
        Scope {
            dests,
            chart: self.entry.chart.as_deref(),
            strip: self.entry.strip,
        }
    }

    /// A hash that a checkout with other line ends does not change.
    pub(crate) fn digest(&self) -> Digest {
        digest(&self.bytes)
    }
}

pub(crate) fn has_patch_extension(name: &str) -> bool {
    name.ends_with(".diff") || name.ends_with(".patch")
}

/// The series, given the files that exist in `patches/` and wherever the manifest's list points.
pub(crate) fn order(manifest: &Manifest, files: &BTreeSet<TreePath>) -> Result<Vec<SeriesEntry>> {
    // As in a shell, a glob skips hidden files, which editors and file managers leave about.
    let matching = |test: &dyn Fn(&str) -> bool| {
        let mut found: Vec<_> = files
            .iter()
            .filter(|file| {
                !file.name().starts_with('.')
                    && !manifest.ignores(file.as_str())
                    && test(file.as_str())
            })
            .collect();
        found.sort_by(|a, b| text::natural_order(a.as_str(), b.as_str()));
        found
    };
    let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
    let Some(rules) = &manifest.patches else {
        let shared = matching(&|file| path::parent(file) == FOLDER && has_patch_extension(file))
            .into_iter()
            .map(|file| (file, None));
        let own = manifest
            .charts
            .iter()
            .map(|chart| &chart.request.name)
            .flat_map(|name| {
                matching(&|file| path::parent(file) == path::join(FOLDER, name))
                    .into_iter()
                    .map(|file| (file, Some(name.clone())))
            });
        let once = shared.chain(own).filter(|(file, _)| seen.insert(*file));
        return Ok(once
            .map(|(file, chart)| SeriesEntry {
                file: file.clone(),
                chart,
                strip: None,
                rule: None,
            })
            .collect());
    };
    for (index, rule) in rules.iter().enumerate() {
        let name = rule.file.as_str();
        let refuse = |message: String, hint: String| {
            Err(Error::invalid(message, hint).at_line(MANIFEST, rule.line))
        };
        let found = files.get(name).map_or_else(
            || matching(&|file| rule.file.names(file)),
            |file| vec![file],
        );
        if found.is_empty() {
            let nearest = wording::nearest(name, files.iter().map(TreePath::as_str))
                .map(|file| format!("; the nearest is `{file}`"));
            return refuse(
                format!("the listed patch `{name}` is missing"),
                format!(
                    "restore it, or take it off the list{}",
                    nearest.unwrap_or_default()
                ),
            );
        }
        for file in found {
            // A file that is listed by its name goes there, and not where a glob would put it.
            let by_name = file.as_str() == name;
            if !by_name && rules.iter().any(|rule| rule.file.as_str() == file.as_str()) {
                continue;
            }
            if manifest
                .charts
                .iter()
                .any(|chart| file.is_within(&chart.layout.dest))
            {
                return refuse(
                    format!("the patch `{file}` lies inside a dest"),
                    format!("move it to `{FOLDER}/`"),
                );
            }
            if seen.insert(file) {
                entries.push(SeriesEntry {
                    file: file.clone(),
                    chart: rule.chart.clone(),
                    strip: rule.strip,
                    rule: Some(index),
                });
            } else if by_name {
                return refuse(
                    format!("`{file}` is listed twice"),
                    "a patch is never applied twice; remove one of the two".into(),
                );
            }
        }
    }
    Ok(entries)
}

/// The member that `name` means: its path, its file name, or that without extension or number.
pub(crate) fn find(series: &[SeriesPatch], name: &str) -> Result<usize> {
    fn stem(file: &TreePath) -> &str {
        file.name()
            .rsplit_once('.')
            .map_or(file.name(), |(stem, _)| stem)
    }
    let spellings: [fn(&TreePath) -> &str; 4] = [TreePath::as_str, TreePath::name, stem, |file| {
        stem(file)
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .trim_start_matches(['-', '_'])
    }];
    let files = |indexes: &[usize]| {
        wording::list_some(indexes.iter().map(|index| &series[*index].entry.file), 12)
    };
    for spelling in spellings {
        let found: Vec<_> = (0..series.len())
            .filter(|index| spelling(&series[*index].entry.file) == name)
            .collect();
        match found[..] {
            [] => {}
            [index] => return Ok(index),
            _ => {
                return Err(Error::invalid(
                    format!("`{name}` could mean {}", files(&found)),
                    "give the patch's path from the package",
                ));
            }
        }
    }
    let hint = match series {
        [] => hint!(
            "this package has no patches; record one with {}",
            Run::PatchNew.arg("NAME")
        ),
        _ => hint!(
            "the series is {}",
            files(&(0..series.len()).collect::<Vec<_>>())
        ),
    };
    Err(Error::invalid(
        format!("no patch of the series is called `{name}`"),
        hint,
    ))
}
