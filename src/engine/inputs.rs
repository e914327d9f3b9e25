//! Loads what a package's expected tree is made from: the manifest, the lock and the patches.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::base::tree::{Files, HashTree};
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::model::lock::Lock;
use crate::model::manifest::{LOCK, MANIFEST, Manifest};
use crate::model::patch::Patch;
use crate::model::series::{self, SeriesPatch};

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) manifest: Manifest,
    pub(crate) lock: Option<Lock>,
    /// What `update` last wrote: none without a lock, and one for each side of a lock that is in conflict.
    pub(crate) last_written: Vec<HashTree>,
    pub(crate) series: Vec<SeriesPatch>,
    /// The files from which the series was chosen.
    pub(crate) patch_files: BTreeSet<TreePath>,
    /// The manifest, the lock and the patches, as they were read.
    pub(crate) files: Files,
}

/// What to do with a lock that a merge left in conflict.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Conflicted {
    Refuse,
    Reconcile,
}

pub(crate) fn read_manifest(snapshot: &Snapshot) -> Result<(crate::base::file::File, Manifest)> {
    let file = snapshot
        .file(&TreePath::fixed(MANIFEST), Limit::Patch)?
        .ok_or_else(|| {
            Error::invalid(
                "this lock has no manifest beside it",
                format!(
                    "restore {MANIFEST}; or, if nothing is to be vendored here, delete the lock"
                ),
            )
            .at(LOCK)
        })?;
    Manifest::parse(file.bytes(), snapshot.limits()).map(|manifest| (file, manifest))
}

impl Inputs {
    /// Whether the manifest asks for another release of `chart` than the lock has.
    pub(crate) fn is_pending(&self, chart: &crate::model::manifest::Chart) -> bool {
        self.lock.as_ref().is_some_and(|lock| {
            lock.pin_for(&self.manifest, chart).is_none() && lock.predecessor(chart).is_some()
        })
    }

    pub(crate) fn load(snapshot: &Snapshot, conflicted: Conflicted) -> Result<Inputs> {
        let (file, manifest) = read_manifest(snapshot)?;
        let mut inputs = Inputs::with_manifest(snapshot, manifest, conflicted)?;
        inputs.files.insert(TreePath::fixed(MANIFEST), file);
        Ok(inputs)
    }

    /// Loads the rest, for a manifest that may not be saved yet.
    pub(crate) fn with_manifest(
        snapshot: &Snapshot,
        manifest: Manifest,
        conflicted: Conflicted,
    ) -> Result<Inputs> {
        let (limits, mut files) = (snapshot.limits(), Files::new());
        let lock_file = snapshot.file(&TreePath::fixed(LOCK), Limit::Index)?;
        let (lock, last_written) = match lock_file.as_ref().map(|file| file.bytes()) {
            Some(bytes)
                if conflicted == Conflicted::Reconcile && text::merge_marker(bytes).is_some() =>
            {
                Lock::reconcile(bytes, limits)
                    .map(|(lock, sides)| (Some(lock), sides.iter().map(Lock::written).collect()))?
            }
            Some(bytes) => {
                Lock::parse(bytes, limits).map(|lock| (Some(lock.clone()), vec![lock.written()]))?
            }
            None => (None, Vec::new()),
        };
        files.extend(lock_file.map(|file| (TreePath::fixed(LOCK), file)));

        let patch_files = candidates(snapshot, &manifest)?;
        let mut series = Vec::new();
        for entry in series::order(&manifest, &patch_files)? {
            let vanished = || {
                Error::unavailable(
                    "the patch vanished while it was being read",
                    "run the command again",
                )
                .at(&entry.file)
            };
            let file = snapshot
                .file(&entry.file, Limit::Patch)?
                .ok_or_else(vanished)?;
            files.insert(entry.file.clone(), file.clone());
            series.push(SeriesPatch::parse(entry, file.bytes().to_vec(), limits)?);
        }
        Ok(Inputs {
            manifest,
            lock,
            last_written,
            series,
            patch_files,
            files,
        })
    }

    /// Warnings for files in `patches/` that are patches, whatever they are called, but are never applied.
    pub(crate) fn unlisted(&self, snapshot: &Snapshot) -> Result<Vec<Finding>> {
        let idle: Vec<_> = (self.patch_files.iter())
            .filter(|file| {
                path::is_within(file.as_str(), series::FOLDER)
                    && !self.files.contains_key(*file)
                    && !self.manifest.ignores(file.as_str())
            })
            .collect();
        let ignored = snapshot.ignored(idle.iter().copied())?;
        let is_patch = |file: &&TreePath| {
            let parses = || {
                snapshot
                    .file(file, Limit::Patch)
                    .ok()
                    .flatten()
                    .is_some_and(|file| Patch::parse(file.bytes(), snapshot.limits()).is_ok())
            };
            !ignored.contains(*file) && (series::has_patch_extension(file.name()) || parses())
        };
        let hint = match self.manifest.patches {
            Some(_) => {
                "add it to `patches` in chartpatch.yaml, delete it, or list it under `ignore`"
            }
            None => {
                "only patches/*.diff, patches/*.patch and patches/<chart>/* are applied; rename it, delete it, or list it under `ignore`"
            }
        };
        Ok(idle
            .into_iter()
            .filter(is_patch)
            .map(|file| {
                Finding::new(Code::PatchUnlisted, "this patch is not in the series")
                    .at(file)
                    .with_hint(hint)
            })
            .collect())
    }
}

/// The files in `patches/`, and those that the manifest's list could mean.
fn candidates(snapshot: &Snapshot, manifest: &Manifest) -> Result<BTreeSet<TreePath>> {
    let skip = |path: &str| {
        path::name(path) == ".git"
            || manifest
                .charts
                .iter()
                .any(|chart| chart.layout.dest.as_str() == path)
    };
    let mut files = snapshot.list(series::FOLDER, &skip)?;
    for rule in manifest
        .patches
        .iter()
        .flatten()
        .map(|rule| &rule.file)
        .filter(|rule| !path::is_within(rule.as_str(), series::FOLDER))
    {
        if rule.is_glob() {
            let depth = |path: &str| path.matches('/').count();
            let too_deep =
                |path: &str| !rule.as_str().contains("**") && depth(path) > depth(rule.as_str());
            files.append(&mut snapshot.list(rule.base(), &|path| skip(path) || too_deep(path))?);
        } else if snapshot
            .kind(rule.as_str())?
            .is_some_and(|kind| kind != EntryKind::Folder)
        {
            files.extend(TreePath::parse(rule.as_str()));
        }
    }
    Ok(files)
}
