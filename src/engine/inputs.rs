//! Loads what a package's expected tree is made from: the manifest, the lock and the patches.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::glob::Rule;
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{Files, Tree};
use crate::base::{snippet, text};
use crate::effects::snapshot::{EntryKind, Snapshot, Vendored};
use crate::effects::workspace::Package;
use crate::engine::last_written::LastWritten;
use crate::model::lock::{self, Lock, LockedChart, Reconciled};
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{Chart, LOCK, MANIFEST, Manifest, PATCHES};
use crate::model::series::{self, SeriesPatch};

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) manifest: Manifest,
    pub(crate) lock: Option<Lock>,
    pub(crate) last_written: LastWritten,
    pub(crate) series: Vec<SeriesPatch>,
    /// The files from which the series was chosen.
    pub(crate) patch_files: BTreeSet<TreePath>,
    /// The manifest, the lock and the patches, as they were read.
    pub(crate) files: Files,
}

/// What to do with a lock that a merge left in conflict.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ConflictedLock {
    Refuse,
    Reconcile,
}

/// The manifest's file, and what it says.
pub(crate) fn read_manifest(snapshot: &Snapshot) -> Result<(File, Manifest)> {
    let Some(file) = snapshot.file(&TreePath::fixed(MANIFEST), Limit::Patch)? else {
        let hint =
            format!("restore {MANIFEST}; or, if nothing is to be vendored here, delete the lock");
        return Err(Error::invalid("this lock has no manifest beside it", hint).at(LOCK));
    };
    let manifest = Manifest::parse(file.bytes(), snapshot.limits())?;
    Ok((file, manifest))
}

/// Shows the line in `manifest` that `error` is about, if it is about one.
pub(super) fn quote_manifest(error: Error, manifest: Option<&File>) -> Error {
    match manifest {
        Some(file) if error.finding().path() == Some(MANIFEST) => {
            snippet::attach(error, file.bytes())
        }
        _ => error,
    }
}

impl Inputs {
    pub(crate) fn load(snapshot: &Snapshot, conflicted: ConflictedLock) -> Result<Inputs> {
        let (file, manifest) = read_manifest(snapshot)?;
        let mut inputs = Inputs::with_manifest(snapshot, manifest, conflicted)
            .map_err(|error| quote_manifest(error, Some(&file)))?;
        inputs.files.insert(TreePath::fixed(MANIFEST), file);
        Ok(inputs)
    }

    /// Loads the rest, for a manifest that may not be saved yet.
    pub(crate) fn with_manifest(
        snapshot: &Snapshot,
        manifest: Manifest,
        conflicted: ConflictedLock,
    ) -> Result<Inputs> {
        let mut inputs = Inputs {
            manifest,
            lock: None,
            last_written: LastWritten::Unknown,
            series: Vec::new(),
            patch_files: BTreeSet::new(),
            files: Files::new(),
        };
        inputs.load_lock(snapshot, conflicted)?;
        inputs.load_series(snapshot)?;
        Ok(inputs)
    }

    fn load_lock(&mut self, snapshot: &Snapshot, conflicted: ConflictedLock) -> Result<()> {
        let path = TreePath::fixed(LOCK);
        let Some(file) = snapshot.file(&path, Limit::Index)? else {
            return Ok(());
        };
        let bytes = file.bytes();
        if conflicted == ConflictedLock::Reconcile && text::merge_marker(bytes).is_some() {
            let Reconciled { lock, last_written } = lock::reconcile(bytes, snapshot.limits())?;
            self.last_written = LastWritten::Conflicted(last_written);
            self.lock = Some(lock);
        } else {
            let lock = Lock::parse(bytes, snapshot.limits())?;
            self.last_written = LastWritten::Recorded(lock.last_written());
            self.lock = Some(lock);
        }
        self.files.insert(path, file);
        Ok(())
    }

    fn load_series(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.patch_files = patch_candidates(snapshot, &self.manifest)?;
        for entry in series::order(&self.manifest, &self.patch_files)? {
            let Some(file) = snapshot.file(&entry.file, Limit::Patch)? else {
                let message = "the patch vanished while it was being read";
                return Err(Error::unavailable(message, "run the command again").at(&entry.file));
            };
            let patch = SeriesPatch::parse(entry, file.bytes().to_vec(), snapshot.limits())?;
            self.files.insert(patch.file().clone(), file);
            self.series.push(patch);
        }
        Ok(())
    }

    /// The lock's entries; none if there is no lock.
    pub(crate) fn locked_charts(&self) -> &[LockedChart] {
        self.lock.as_ref().map_or(&[], |lock| &lock.charts)
    }

    /// The lock's entry that answers `chart`.
    pub(crate) fn pin_for(&self, chart: &Chart) -> Option<&LockedChart> {
        self.lock.as_ref()?.pin_for(&self.manifest, chart)
    }

    /// The lock's entry that `chart` had before the manifest changed.
    pub(crate) fn predecessor(&self, chart: &Chart) -> Option<&LockedChart> {
        self.lock.as_ref()?.predecessor(chart)
    }

    /// Whether the manifest asks for another release of `chart` than the lock has.
    pub(crate) fn is_pending(&self, chart: &Chart) -> bool {
        self.pin_for(chart).is_none() && self.predecessor(chart).is_some()
    }

    /// The manifest's dests, and those that the lock was written for.
    pub(crate) fn all_dests(&self) -> BTreeSet<TreePath> {
        let locked = self.locked_charts().iter().map(|chart| &chart.layout.dest);
        self.manifest.dest_paths().chain(locked).cloned().collect()
    }

    /// Reads the files in this package's dests from `snapshot`.
    pub(crate) fn read_vendored(&self, snapshot: &Snapshot, expected: &Tree) -> Result<Vendored> {
        let is_users = |path: &str| self.manifest.ignores(path) || self.files.contains_key(path);
        let is_ours = |path: &TreePath| expected.contains_key(path) || self.last_written.has(path);
        Vendored::read(snapshot, &self.all_dests(), &is_users, &is_ours)
    }

    /// Opens the manifest for editing.
    pub(crate) fn editor<'l>(&self, limits: &'l Limits) -> Result<Editor<'l>> {
        Editor::new(self.files.get(MANIFEST).map_or(&[], File::bytes), limits)
    }

    /// The index of the patch that the user means, by a name or by a path from the current folder.
    pub(crate) fn patch_called(&self, package: &Package, name: &str) -> Result<usize> {
        if let Some(path) = package.locate(Path::new(name))
            && let Some(index) = self
                .series
                .iter()
                .position(|patch| patch.file().as_str() == path)
        {
            return Ok(index);
        }
        series::find(&self.series, name)
    }
}

/// The files in `patches/`, and those that the manifest's list could mean.
fn patch_candidates(snapshot: &Snapshot, manifest: &Manifest) -> Result<BTreeSet<TreePath>> {
    let is_off_limits = |path: &str| {
        path::name(path) == ".git" || manifest.dest_paths().any(|dest| dest.as_str() == path)
    };
    let mut files = snapshot.list(PATCHES, &is_off_limits)?;
    for rule in manifest.patches.iter().flatten() {
        let rule = &rule.file;
        if path::is_within(rule.as_str(), PATCHES) {
            continue;
        }
        if rule.is_glob() {
            let skip = |path: &str| is_off_limits(path) || is_too_deep(path, rule);
            files.append(&mut snapshot.list(rule.folder(), &skip)?);
        } else if matches!(
            snapshot.kind(rule.as_str())?,
            Some(EntryKind::File | EntryKind::Link)
        ) {
            files.extend(TreePath::parse(rule.as_str()));
        }
    }
    Ok(files)
}

/// Whether `path` has more parts than anything that `glob` can match.
fn is_too_deep(path: &str, glob: &Rule) -> bool {
    let glob = glob.as_str();
    !glob.contains("**") && path.matches('/').count() > glob.matches('/').count()
}
