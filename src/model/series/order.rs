//! Chooses the patches of the series from a package's files, and puts them in order.

use std::collections::BTreeSet;

use super::quilt::SeriesFile;
use super::{SeriesEntry, has_patch_extension};
use crate::base::error::{Error, Result};
use crate::base::glob::Rule;
use crate::base::input_path::InputPath;
use crate::base::path;
use crate::base::{text, wording};
use crate::model::manifest::{MANIFEST, Manifest, PATCHES, PatchRule};

/// The series, given the files that exist in `patches/` and wherever the manifest's list points.
/// The manifest's list decides, or else `series_file`, or else the files' names.
pub(crate) fn order(
    manifest: &Manifest,
    files: &BTreeSet<InputPath>,
    series_file: Option<&SeriesFile>,
) -> Result<Vec<SeriesEntry>> {
    let candidates = Candidates { manifest, files };
    match (&manifest.patches, series_file) {
        (Some(rules), _) => candidates.listed_order(rules),
        (None, Some(series_file)) => candidates.quilt_order(series_file),
        (None, None) => Ok(candidates.default_order()),
    }
}

/// Whether an item of the manifest's list finds one of `files`, as each has to.
pub(crate) fn has_match(manifest: &Manifest, files: &BTreeSet<InputPath>, item: &Rule) -> bool {
    let candidates = Candidates { manifest, files };
    files.contains(item.as_str()) || !candidates.matching(|file| item.names(file)).is_empty()
}

struct Candidates<'a> {
    manifest: &'a Manifest,
    files: &'a BTreeSet<InputPath>,
}

impl Candidates<'_> {
    /// `patches/*.diff` and `patches/*.patch`, then `patches/<name>/*` for each chart.
    fn default_order(&self) -> Vec<SeriesEntry> {
        let shared =
            self.matching(|file| path::parent(file) == PATCHES && has_patch_extension(file));
        let mut entries: Vec<SeriesEntry> = shared
            .into_iter()
            .cloned()
            .map(SeriesEntry::plain)
            .collect();
        let mut names = BTreeSet::new();
        for chart in &self.manifest.charts {
            let name = &chart.request.name;
            if !names.insert(name) {
                continue;
            }
            let folder = path::join(PATCHES, name);
            for file in self.matching(|file| path::parent(file) == folder) {
                entries.push(SeriesEntry {
                    chart: Some(name.clone()),
                    ..SeriesEntry::plain(file.clone())
                });
            }
        }
        entries
    }

    /// The patches that `series_file` names. As in the default order, one in a chart's own folder
    /// is for that chart.
    fn quilt_order(&self, series_file: &SeriesFile) -> Result<Vec<SeriesEntry>> {
        let mut entries = series_file.entries()?;
        let mut seen = BTreeSet::new();
        for entry in &mut entries {
            let file = &entry.file;
            let index = entry.rule.unwrap_or_default();
            if !self.files.contains(file) {
                return Err(series_file.blame(self.missing(file.as_str()), index));
            }
            if !seen.insert(file.clone()) {
                return Err(series_file.blame(listed_twice(file), index));
            }
            let folder = path::below(path::parent(file.as_str()), PATCHES);
            let mut names = self.manifest.charts.iter().map(|chart| &chart.request.name);
            entry.chart = names.find(|name| Some(name.as_str()) == folder).cloned();
        }
        Ok(entries)
    }

    fn listed_order(&self, rules: &[PatchRule]) -> Result<Vec<SeriesEntry>> {
        let mut entries = Vec::new();
        let mut seen = BTreeSet::new();
        for (index, rule) in rules.iter().enumerate() {
            for file in self.files_of(rule, rules)? {
                let own = file.in_package();
                if own.is_some_and(|file| self.manifest.is_in_a_dest(&file)) {
                    let message = format!("the patch `{file}` is inside a dest");
                    let hint = format!("move it to `{PATCHES}/`");
                    return Err(Error::invalid(message, hint).at_line(MANIFEST, rule.line));
                }
                if seen.insert(file) {
                    entries.extend(entries_for(file, rule, index));
                } else if file.as_str() == rule.file.as_str() {
                    return Err(listed_twice(file).at_line(MANIFEST, rule.line));
                }
            }
        }
        Ok(entries)
    }

    /// The files that `rule`, which is one of `rules`, puts into the series.
    fn files_of(&self, rule: &PatchRule, rules: &[PatchRule]) -> Result<Vec<&InputPath>> {
        if let Some(file) = self.files.get(rule.file.as_str()) {
            return Ok(vec![file]);
        }
        let mut found = self.matching(|file| rule.file.names(file));
        if found.is_empty() {
            return Err(self
                .missing(rule.file.as_str())
                .at_line(MANIFEST, rule.line));
        }
        // A file that is listed by its name goes there, and not where a glob would put it.
        found.retain(|file| {
            !rules
                .iter()
                .any(|other| other.file.as_str() == file.as_str())
        });
        Ok(found)
    }

    fn missing(&self, name: &str) -> Error {
        let mut hint = "restore it, or remove it from the list".to_owned();
        if let Some(nearest) = wording::nearest(name, self.files.iter().map(InputPath::as_str)) {
            hint += &format!("; the nearest is `{nearest}`");
        }
        Error::invalid(format!("the listed patch `{name}` is missing"), hint)
    }

    /// The files that pass `test`, in natural order. As in a shell, hidden files are skipped,
    /// since editors and file managers leave them about.
    fn matching(&self, test: impl Fn(&str) -> bool) -> Vec<&InputPath> {
        let mut found: Vec<&InputPath> = self
            .files
            .iter()
            .filter(|file| !file.name().starts_with('.') && !self.manifest.ignores(file.as_str()))
            .filter(|file| test(file.as_str()))
            .collect();
        found.sort_by(|a, b| text::natural_order(a.as_str(), b.as_str()));
        found
    }
}

/// The places that `rule`, which has this `index`, gives to `file`.
fn entries_for(file: &InputPath, rule: &PatchRule, index: usize) -> Vec<SeriesEntry> {
    let entry = |chart: Option<&String>| SeriesEntry {
        file: file.clone(),
        chart: chart.cloned(),
        strip: rule.strip,
        rule: Some(index),
    };
    if rule.charts.is_empty() {
        return vec![entry(None)];
    }
    rule.charts.iter().map(Some).map(entry).collect()
}

fn listed_twice(file: &InputPath) -> Error {
    let hint = "a patch is never applied twice; remove one of the two";
    Error::invalid(format!("`{file}` is listed twice"), hint)
}
