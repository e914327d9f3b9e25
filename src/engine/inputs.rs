//! Loads what a package's expected tree is made from: the manifest, the lock and the patches.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::file::{File, FileHash};
use crate::base::finding::{Code, Finding};
use crate::base::glob::Rule;
use crate::base::hint::{Run, hint};
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{Files, HashTree, Tree};
use crate::base::{snippet, text};
use crate::effects::snapshot::{EntryKind, Snapshot, Vendored};
use crate::effects::workspace::Package;
use crate::engine::last_written::LastWritten;
use crate::model::lock::{self, Generation, Lock, LockedChart, Reconciled};
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{Chart, LOCK, MANIFEST, Manifest, PATCHES};
use crate::model::series::{self, SERIES_FILE, SeriesEntry, SeriesFile, SeriesPatch};

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) manifest: Manifest,
    pub(crate) lock: Option<Lock>,
    /// The rules that the package is under: those of its lock, or the latest if it has none.
    pub(crate) generation: Generation,
    pub(crate) last_written: LastWritten,
    pub(crate) series: Vec<SeriesPatch>,
    /// `patches/series`, if it decides the series.
    pub(crate) series_file: Option<SeriesFile>,
    /// The files from which the series was chosen.
    pub(crate) patch_files: BTreeSet<TreePath>,
    /// The manifest, the lock, the patches and a series file that is followed, as they were read.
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

/// An input's hash, whatever line ends a checkout gave it.
pub(super) fn input_hash(file: &File) -> FileHash {
    File::plain(text::to_lf(file.bytes())).hash()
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
        let mut inputs = Inputs::new(manifest);
        inputs.load_lock(snapshot, conflicted)?;
        inputs.load_series(snapshot)?;
        Ok(inputs)
    }

    /// The same for a new package, whose lock will replace any that lies there.
    pub(crate) fn unlocked(snapshot: &Snapshot, manifest: Manifest) -> Result<Inputs> {
        let mut inputs = Inputs::new(manifest);
        inputs.load_lock(snapshot, ConflictedLock::Reconcile)?;
        inputs.lock = None;
        inputs.generation = Generation::LATEST;
        inputs.last_written = LastWritten::Unknown;
        inputs.load_series(snapshot)?;
        Ok(inputs)
    }

    fn new(manifest: Manifest) -> Inputs {
        Inputs {
            manifest,
            lock: None,
            generation: Generation::LATEST,
            last_written: LastWritten::Unknown,
            series: Vec::new(),
            series_file: None,
            patch_files: BTreeSet::new(),
            files: Files::new(),
        }
    }

    fn load_lock(&mut self, snapshot: &Snapshot, conflicted: ConflictedLock) -> Result<()> {
        let path = TreePath::fixed(LOCK);
        let Some(file) = snapshot.file(&path, Limit::Index)? else {
            return Ok(());
        };
        let bytes = file.bytes();
        let lock = if conflicted == ConflictedLock::Reconcile && text::merge_marker(bytes).is_some()
        {
            let Reconciled { lock, last_written } = lock::reconcile(bytes, snapshot.limits())?;
            self.last_written = LastWritten::Conflicted(last_written);
            lock
        } else {
            let lock = Lock::parse(bytes, snapshot.limits())?;
            self.last_written = LastWritten::Recorded(lock.last_written());
            lock
        };
        self.generation = lock.generation;
        self.lock = Some(lock);
        self.files.insert(path, file);
        Ok(())
    }

    fn load_series(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.patch_files = patch_candidates(snapshot, &self.manifest)?;
        if self.generation.follows_series_file() && self.has_unrivalled_series_file() {
            let path = TreePath::fixed(SERIES_FILE);
            let file = read_listed(snapshot, &path)?;
            self.series_file = Some(SeriesFile::new(file.bytes())?);
            self.files.insert(path, file);
        }
        for entry in series::order(&self.manifest, &self.patch_files, self.series_file.as_ref())? {
            let file = read_listed(snapshot, &entry.file)?;
            let entry = self.settle(entry, file.bytes());
            let patch = SeriesPatch::parse(entry, file.bytes().to_vec(), snapshot.limits())?;
            self.files.insert(patch.file().clone(), file);
            self.series.push(patch);
        }
        Ok(())
    }

    /// Whether there is a series file that the manifest neither overrules nor ignores.
    fn has_unrivalled_series_file(&self) -> bool {
        self.manifest.patches.is_none()
            && self.patch_files.contains(SERIES_FILE)
            && !self.manifest.ignores(SERIES_FILE)
    }

    /// `entry`, with the options by which its `patch` is read.
    pub(super) fn settle(&self, entry: SeriesEntry, patch: &[u8]) -> SeriesEntry {
        if self.series_file.is_none() {
            return entry;
        }
        let locked = self.locked_charts().iter().map(|chart| &chart.layout.dest);
        series::with_start(entry, patch, &self.manifest, &Vec::from_iter(locked))
    }

    /// Whether only the lock's age keeps a series file from changing the series. One that cannot
    /// be read counts as a change.
    pub(crate) fn ignores_series_file(&self, snapshot: &Snapshot) -> bool {
        if self.generation.follows_series_file() || !self.has_unrivalled_series_file() {
            return false;
        }
        let Ok(entries) = self.order_of_series_file(snapshot) else {
            return true;
        };
        let mut pairs = entries.iter().zip(&self.series);
        entries.len() != self.series.len() || pairs.any(|(new, old)| !new.is_like(&old.entry))
    }

    /// The warning for a series file that is [ignored](Inputs::ignores_series_file).
    pub(crate) fn ignored_series_warning(&self, snapshot: &Snapshot) -> Option<Finding> {
        if !self.ignores_series_file(snapshot) {
            return None;
        }
        let message = "this file is not followed, because the lock is from a release that did \
                       not read it";
        let hint = hint!(
            "run {}, which keeps the present order as a `patches` list; to follow this file, \
             then delete that list",
            Run::Update.arg("--migrate"),
        );
        let warning = Finding::new(Code::SeriesIgnored, message).at(SERIES_FILE);
        Some(warning.with_hint(hint))
    }

    fn order_of_series_file(&self, snapshot: &Snapshot) -> Result<Vec<SeriesEntry>> {
        let file = read_listed(snapshot, &TreePath::fixed(SERIES_FILE))?;
        let series_file = SeriesFile::new(file.bytes())?;
        series::order(&self.manifest, &self.patch_files, Some(&series_file))
    }

    /// The files from which the series is chosen once `series` is saved in place of the loaded one.
    pub(super) fn patch_files_with(&self, series: &[SeriesPatch]) -> BTreeSet<TreePath> {
        let mut files = self.patch_files.clone();
        for old in &self.series {
            files.remove(old.file());
        }
        files.extend(series.iter().map(|patch| patch.file().clone()));
        files
    }

    /// Writes the loaded series out as the `patches` list of a manifest that has none.
    pub(crate) fn list_series(&self, editor: &mut Editor<'_>) -> Result<()> {
        let items = self.series.iter().map(|patch| patch.entry.list_item());
        editor.set_list("patches", &Vec::from_iter(items))
    }

    /// The hash of each input's file, line ends aside.
    pub(crate) fn hashes(&self) -> HashTree {
        let files = self.files.iter();
        files
            .map(|(path, file)| (path.clone(), input_hash(file)))
            .collect()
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

/// Reads one of the files that [`patch_candidates`] found.
fn read_listed(snapshot: &Snapshot, path: &TreePath) -> Result<File> {
    snapshot.file(path, Limit::Patch)?.ok_or_else(|| {
        let message = "the file vanished while it was being read";
        Error::unavailable(message, "run the command again").at(path)
    })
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
