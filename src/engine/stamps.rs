//! Finds the user's files that stamps name, and says or plans what the stamps would change.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::glob::Rule;
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files, Tree};
use crate::effects::snapshot::{At, EntryKind, Snapshot};
use crate::effects::transaction::Plan;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{self, Inputs};
use crate::model::lock::LockedChart;
use crate::model::manifest::MANIFEST;
use crate::model::patch;
use crate::model::transform::{self, StampResult, Stamping, Transform};

/// How many lines of a stamp's change a finding shows.
const SHOWN_LINES: usize = 12;

/// What the stamps of some charts make of the user's files.
pub(crate) struct Stamped {
    before: Files,
    after: Tree,
    result: StampResult,
}

impl Stamped {
    /// For the charts that `comparison` has in focus.
    pub(crate) fn of(comparison: &Comparison<'_>) -> Result<Stamped> {
        let mut releases = comparison.lock_entries();
        releases.retain(|release| comparison.in_focus(&release.layout.dest));
        Stamped::at(&releases, &comparison.snapshot, &comparison.inputs)
    }

    /// For the charts that have one of `releases`.
    pub(crate) fn at(
        releases: &[LockedChart],
        snapshot: &Snapshot,
        inputs: &Inputs,
    ) -> Result<Stamped> {
        let mut stampings = Vec::new();
        let mut paths = BTreeSet::new();
        for chart in &inputs.manifest.charts {
            let mut releases = releases.iter();
            let Some(release) = releases.find(|release| release.layout.dest == chart.layout.dest)
            else {
                continue;
            };
            for stamp in &chart.stamps {
                paths.extend(files_of(stamp, snapshot, inputs)?);
                let placeholders = release.placeholders();
                stampings.push(Stamping {
                    stamp,
                    placeholders,
                });
            }
        }
        let before = snapshot.read(paths)?;
        let mut after = tree::from_files(&before);
        let result = transform::run_stamps(&stampings, &mut after, snapshot.limits())
            .map_err(|error| error.at(MANIFEST))?;
        Ok(Stamped {
            before,
            after,
            result,
        })
    }

    /// Whether each stamp finds its place, and none would change a file.
    pub(crate) fn is_current(&self) -> bool {
        self.result.changed.is_empty() && self.result.warnings.is_empty()
    }

    pub(crate) fn plan(&self, plan: &mut Plan) {
        for path in self.result.changed.keys() {
            if let Some(file) = self.after[path].known() {
                plan.put_text(path, self.before.get(path), file.bytes());
            }
        }
    }

    /// A finding for each file of the state `at` that would change.
    pub(super) fn findings(&self, at: &At) -> Vec<Finding> {
        let then = match at {
            At::Disk => "",
            At::Index => ", and stage this file",
            At::Commit(_) => " with that commit checked out",
        };
        let warnings = self.result.warnings.iter().cloned();
        let mut findings = Vec::from_iter(warnings.map(|warning| warning.at(MANIFEST)));
        for (path, line) in &self.result.changed {
            let message = format!("the stamp on line {line} of {MANIFEST} would change this file");
            let mut finding = Finding::new(Code::StampStale, message).at(path);
            let found = Entry::from(self.before[path].clone());
            if let Some(excerpt) = patch::excerpt(self.after.get(path), Some(&found), SHOWN_LINES) {
                finding.line = Some(excerpt.first_changed_line);
                finding.diff = Some(excerpt.diff);
            }
            findings.push(finding.with_hint(hint!("run {}{}", Run::Update, then)));
        }
        findings
    }
}

fn files_of(stamp: &Transform, snapshot: &Snapshot, inputs: &Inputs) -> Result<BTreeSet<TreePath>> {
    let mut paths = BTreeSet::new();
    for rule in &stamp.files {
        let found = matching(rule, snapshot, inputs);
        paths.extend(found.map_err(|error| at_stamp(error, stamp))?);
    }
    Ok(paths)
}

fn at_stamp(error: Error, stamp: &Transform) -> Error {
    let error = match error.finding().path() {
        Some(path) => error
            .clone()
            .about(format!("a stamp cannot write `{path}`")),
        None => error,
    };
    Finding::from(error).at(MANIFEST).on_line(stamp.line).into()
}

/// A glob passes over the files that are not the user's own, that belong to a package further
/// down, or that git ignores.
fn matching(rule: &Rule, snapshot: &Snapshot, inputs: &Inputs) -> Result<BTreeSet<TreePath>> {
    let is_vendored = |path: &TreePath| {
        let rooted = snapshot.package.rooted(path.as_str());
        inputs::is_in_a_dest(snapshot, &rooted) && !inputs.manifest.ignores(path.as_str())
    };
    let is_own = |path: &TreePath| !inputs.files.contains_key(path.as_str()) && !is_vendored(path);
    let top = if rule.is_glob() {
        rule.folder()
    } else {
        rule.as_str()
    };
    let is_git = |path: &str| path::name(path) == ".git";
    let is_a_file = snapshot.kind(top)? == Some(EntryKind::File);
    let mut paths = snapshot.list(top, &is_git)?;
    paths.retain(|path| rule.covers(path.as_str()));
    if !is_a_file {
        paths.retain(|path| is_own(path) && !is_in_another_package(snapshot, path, top));
        return Ok(&paths - &snapshot.ignored(&paths)?);
    }
    match paths.iter().find(|path| !is_own(path)) {
        None => Ok(paths),
        Some(path) => {
            let message = "it is vendored, or is one of chartpatch's inputs";
            Err(Error::invalid(message, "stamp only files of your own").at(path))
        }
    }
}

fn is_in_another_package(snapshot: &Snapshot, file: &TreePath, top: &str) -> bool {
    let mut below_top = file.folders().filter(|folder| folder.len() > top.len());
    below_top.any(|folder| matches!(snapshot.kind(&path::join(folder, MANIFEST)), Ok(Some(_))))
}
