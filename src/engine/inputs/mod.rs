//! Loads what a package's expected tree is made from: the manifest, the lock, the overlays and the
//! patches.

mod from;
mod overlay;
pub(super) mod packed;
mod patch_files;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub(crate) use self::overlay::Overlay;
pub(super) use self::patch_files::is_in_a_dest;
use crate::base::error::{Error, Result};
use crate::base::file::{File, FileHash};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::input_path::InputPath;
use crate::base::limits::{Limit, Limits};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::base::{snippet, text};
use crate::effects::local_record;
use crate::effects::read_log;
use crate::effects::snapshot::{At, PackedDest, Snapshot, Vendored};
use crate::effects::workspace::Package;
use crate::engine::last_written::LastWritten;
use crate::model::layout::Shape;
use crate::model::lock::{self, Lock, LockFormat, LockedChart, Reconciled};
use crate::model::manifest::edit::Editor;
use crate::model::manifest::{Chart, LOCK, MANIFEST, Manifest, Tracking};
use crate::model::record::Record;
use crate::model::series::{self, SERIES_FILE, SeriesEntry, SeriesFile, SeriesPatch};

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) manifest: Manifest,
    pub(crate) lock: Option<Lock>,
    pub(crate) lock_state: LockState,
    /// The rules that the package is under, and the format in which its lock is saved.
    pub(crate) format: LockFormat,
    pub(crate) last_written: LastWritten,
    /// The series as it is stored.
    pub(crate) entries: Vec<SeriesEntry>,
    /// The patches to apply. They are those of `entries`, unless a command has had to leave one
    /// out or to repair it.
    pub(crate) series: Vec<SeriesPatch>,
    /// `patches/series`, if it decides the series.
    pub(crate) series_file: Option<SeriesFile>,
    /// The files from which the series was chosen.
    pub(crate) patch_files: BTreeSet<InputPath>,
    pub(crate) overlay: Overlay,
    /// The files to build on in place of the overlay's, where an upgrade has to start from those.
    pub(crate) earlier_overlay: Option<Tree>,
    /// The manifest, the lock, the overlays' files, the patches and a series file that is followed,
    /// as they were read.
    pub(crate) files: BTreeMap<InputPath, File>,
    /// The files that `from` has led to.
    pub(crate) from_files: BTreeMap<InputPath, File>,
}

/// The hash of each input's file, line ends aside.
pub(crate) type InputHashes = BTreeMap<InputPath, FileHash>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LockState {
    Missing,
    Sound,
    /// A merge left conflict markers in it.
    Conflicted,
    /// It lists other files than the download that it pins has.
    WrongHashes,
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
        let mut inputs = Inputs::load_unparsed(snapshot, conflicted)?;
        inputs.parse_series(snapshot.limits())?;
        Ok(inputs)
    }

    /// Reads every file, but leaves `series` empty, so that a broken patch stops nothing.
    pub(crate) fn load_unparsed(snapshot: &Snapshot, conflicted: ConflictedLock) -> Result<Inputs> {
        let (file, manifest) = read_manifest(snapshot)?;
        let mut inputs = Inputs::new(manifest);
        inputs.load_lock(snapshot, conflicted)?;
        inputs
            .read_named(snapshot)
            .map_err(|error| quote_manifest(error, Some(&file)))?;
        inputs.files.insert(InputPath::fixed(MANIFEST), file);
        Ok(inputs)
    }

    /// The same, with the locked release of the chart `name` in place of what its `from` gives.
    pub(crate) fn load_without_from(snapshot: &Snapshot, name: &str) -> Result<Inputs> {
        let (file, manifest) = read_manifest(snapshot)?;
        let mut inputs = Inputs::new(manifest);
        inputs.load_lock(snapshot, ConflictedLock::Reconcile)?;
        for chart in &mut inputs.manifest.charts {
            if chart.request.name == name && chart.from.take().is_some() {
                let locked = inputs
                    .lock
                    .as_ref()
                    .and_then(|lock| lock.predecessor(chart));
                if let Some(locked) = locked {
                    chart.request = locked.as_chart().request;
                }
            }
        }
        inputs.read_named(snapshot)?;
        inputs.files.insert(InputPath::fixed(MANIFEST), file);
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
        inputs.read_named(snapshot)?;
        inputs.parse_series(snapshot.limits())?;
        Ok(inputs)
    }

    /// These inputs as they would be with `manifest`, which is not saved yet.
    pub(crate) fn with_edited_manifest(
        &self,
        snapshot: &Snapshot,
        manifest: Manifest,
    ) -> Result<Inputs> {
        let mut inputs = Inputs::with_manifest(snapshot, manifest, ConflictedLock::Reconcile)?;
        if let Some((path, stored)) = self.files.get_key_value(MANIFEST) {
            inputs.files.insert(path.clone(), stored.clone());
        }
        Ok(inputs)
    }

    /// Those of a new package, whose lock will replace any that lies there.
    pub(crate) fn unlocked(snapshot: &Snapshot, manifest: Manifest) -> Result<Inputs> {
        let mut with_old_lock = Inputs::new(manifest);
        with_old_lock.load_lock(snapshot, ConflictedLock::Reconcile)?;
        let mut inputs = Inputs::new(with_old_lock.manifest);
        inputs.files = with_old_lock.files;
        inputs.read_named(snapshot)?;
        inputs.parse_series(snapshot.limits())?;
        Ok(inputs)
    }

    fn new(manifest: Manifest) -> Inputs {
        Inputs {
            manifest,
            lock: None,
            lock_state: LockState::Missing,
            format: LockFormat::LATEST,
            last_written: LastWritten::default(),
            entries: Vec::new(),
            series: Vec::new(),
            series_file: None,
            patch_files: BTreeSet::new(),
            overlay: Overlay::default(),
            earlier_overlay: None,
            files: BTreeMap::new(),
            from_files: BTreeMap::new(),
        }
    }

    fn load_lock(&mut self, snapshot: &Snapshot, conflicted: ConflictedLock) -> Result<()> {
        let Some(file) = snapshot.file(&TreePath::fixed(LOCK), Limit::Index)? else {
            return Ok(());
        };
        let bytes = file.bytes();
        let lock = if conflicted == ConflictedLock::Reconcile && text::merge_marker(bytes).is_some()
        {
            let Reconciled { lock, records } = lock::reconcile(bytes, snapshot.limits())?;
            self.lock_state = LockState::Conflicted;
            self.last_written.records = records;
            lock
        } else {
            let lock = Lock::parse(bytes, snapshot.limits())?;
            self.lock_state = LockState::Sound;
            self.last_written.records.extend(lock.record());
            lock
        };
        if !matches!(snapshot.at, At::Commit(_)) {
            // The record only explains drift, except where `reconstruct` uses its offsets.
            let local = read_log::accounted_for(|| local_record::read(&snapshot.package));
            self.last_written.kept = local.kept;
            let record = match self.manifest.tracking {
                Tracking::Tracked => local.current,
                Tracking::Untracked => local.latest,
            };
            if let Some(record) = record.filter(|_| !lock.format.holds_record()) {
                if snapshot.at == At::Disk {
                    self.last_written.untracked_dests = still_untracked(snapshot, &record);
                }
                self.last_written.records = vec![record];
            }
        }
        self.format = lock.format.max(LockFormat::needed_by(&self.manifest));
        self.lock = Some(lock);
        self.files.insert(InputPath::fixed(LOCK), file);
        Ok(())
    }

    /// Reads what the manifest names: the files of `from`, the overlays and the patches.
    fn read_named(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.from_files = from::resolve(snapshot, &mut self.manifest)?;
        self.overlay = Overlay::read(snapshot, &self.manifest)?;
        for (source, file) in &self.overlay.stored {
            self.files.insert(source.clone().into(), file.clone());
        }
        self.read_series(snapshot)
    }

    fn read_series(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.patch_files = patch_files::candidates(snapshot, &self.manifest)?;
        if self.format.follows_series_file() && self.has_unrivalled_series_file() {
            let path = InputPath::fixed(SERIES_FILE);
            let file = read_listed(snapshot, &path)?;
            self.series_file = Some(SeriesFile::new(file.bytes())?);
            self.files.insert(path, file);
        }
        for entry in series::order(&self.manifest, &self.patch_files, self.series_file.as_ref())? {
            let file = read_listed(snapshot, &entry.file)?;
            let entry = self.settle(entry, &self.manifest, file.bytes());
            self.files.insert(entry.file.clone(), file);
            self.entries.push(entry);
        }
        Ok(())
    }

    pub(crate) fn parse_series(&mut self, limits: &Limits) -> Result<()> {
        let patches = self.entries.iter().map(|entry| self.parse(entry, limits));
        self.series = patches.collect::<Result<_>>()?;
        Ok(())
    }

    /// The stored patch of one of the `entries`.
    pub(crate) fn parse(&self, entry: &SeriesEntry, limits: &Limits) -> Result<SeriesPatch> {
        let bytes = self.files[&entry.file].bytes().to_vec();
        SeriesPatch::parse(entry.clone(), bytes, limits)
    }

    /// Whether there is a series file that the manifest neither overrules nor ignores.
    fn has_unrivalled_series_file(&self) -> bool {
        self.manifest.patches.is_none()
            && self.patch_files.contains(SERIES_FILE)
            && !self.manifest.ignores(SERIES_FILE)
    }

    /// `entry`, with the options by which its `patch` is read under `manifest`.
    pub(crate) fn settle(
        &self,
        entry: SeriesEntry,
        manifest: &Manifest,
        patch: &[u8],
    ) -> SeriesEntry {
        if self.series_file.is_none() {
            return entry;
        }
        let locked = self.locked_charts().iter().map(|chart| &chart.layout.dest);
        series::with_start(entry, patch, manifest, &Vec::from_iter(locked))
    }

    /// Whether only the lock's format keeps a series file from changing the series. One that cannot
    /// be read counts as a change.
    pub(crate) fn ignores_series_file(&self, snapshot: &Snapshot) -> bool {
        if self.format.follows_series_file() || !self.has_unrivalled_series_file() {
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
        let message = "this file is not followed, because the lock has format 1";
        let hint = hint!(
            "run {}, which keeps the present order as a `patches` list; to follow this file, \
             then delete that list",
            Run::Update.arg("--migrate"),
        );
        let warning = Finding::new(Code::SeriesIgnored, message).at(SERIES_FILE);
        Some(warning.with_hint(hint))
    }

    fn order_of_series_file(&self, snapshot: &Snapshot) -> Result<Vec<SeriesEntry>> {
        let file = read_listed(snapshot, &InputPath::fixed(SERIES_FILE))?;
        let series_file = SeriesFile::new(file.bytes())?;
        series::order(&self.manifest, &self.patch_files, Some(&series_file))
    }

    /// Writes the loaded series out as the `patches` list of a manifest that has none.
    pub(crate) fn list_series(&self, editor: &mut Editor<'_>) -> Result<()> {
        editor.set_list("patches", &series::list_items(&self.entries))
    }

    /// Whether the lock shows that the dests have been written, so that a missing file was deleted.
    pub(crate) fn was_vendored(&self) -> bool {
        matches!(self.lock_state, LockState::Sound | LockState::Conflicted)
    }

    /// For a command that has repaired the lock: how to keep that from being needed again.
    pub(crate) fn migration_note(&self) -> Option<Hint> {
        let is_due = self.lock_state == LockState::Conflicted && self.format.holds_record();
        is_due.then(|| {
            hint!(
                "a lock of format 1 conflicts whenever two branches change patches; {} ends that",
                Run::Update.arg("--migrate")
            )
        })
    }

    /// These inputs, with the charts as the lock has them. `None` if they are so already.
    pub(super) fn as_locked(&self) -> Option<Inputs> {
        let charts = &self.manifest.charts;
        let is_locked = |chart: &Chart| {
            self.pin_for(chart)
                .is_some_and(|locked| locked.layout == chart.layout)
        };
        let locked = &self.lock.as_ref()?.charts;
        if charts.len() == locked.len() && charts.iter().all(is_locked) {
            return None;
        }
        let mut inputs = self.clone();
        inputs.manifest.charts.clear();
        for entry in locked {
            let mut chart = entry.as_chart();
            if let Some(now) = charts.iter().find(|now| now.request.name == entry.name) {
                chart.request = entry.request(&now.request);
            }
            inputs.manifest.charts.push(chart);
        }
        Some(inputs)
    }

    /// The patches that only one of the two has, or that differ between them.
    pub(super) fn patches_unlike(&self, other: &Inputs) -> BTreeSet<InputPath> {
        let mut files = tree::differing(&self.hashes(), &other.hashes());
        files.retain(|file| ![MANIFEST, LOCK].contains(&file.as_str()));
        files
    }

    pub(crate) fn hashes(&self) -> InputHashes {
        let mut hashes = InputHashes::new();
        for (path, file) in self.files.iter().chain(&self.from_files) {
            let mut hash = input_hash(file);
            if self.overlay.stored.contains_key(path.as_str()) {
                hash.mode = file.mode;
            }
            hashes.insert(path.clone(), hash);
        }
        hashes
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

    /// Whether `version` has been changed, as a bot does it, and `digest` is still the locked one.
    pub(crate) fn has_outdated_digest(&self, chart: &Chart) -> bool {
        let request = &chart.request;
        self.predecessor(chart)
            .is_some_and(|LockedChart { pin, .. }| {
                let is_locked_digest = request.digest.is_some() && request.digest == pin.digest;
                is_locked_digest && !request.allows(pin.version.as_deref())
            })
    }

    /// Whether the lock was written for other transforms than `chart` has.
    pub(crate) fn has_other_transforms(&self, chart: &Chart) -> bool {
        let locked = self.predecessor(chart);
        locked.is_some_and(|locked| !locked.layout.transforms_like(&chart.layout))
    }

    /// The manifest's dests, and those that the lock or an untracked tree was written for.
    pub(crate) fn all_dests(&self) -> BTreeSet<TreePath> {
        let locked = self.locked_charts().iter().map(|chart| &chart.layout.dest);
        let former = locked.chain(self.last_written.untracked_dests.keys());
        self.manifest.dest_paths().chain(former).cloned().collect()
    }

    /// The shape that the manifest gives each dest. One that it no longer has is emptied.
    pub(crate) fn shapes(&self) -> BTreeMap<TreePath, Shape> {
        let mut shapes = BTreeMap::new();
        for dest in self.all_dests() {
            shapes.insert(dest, Shape::Folder);
        }
        for Chart { layout, .. } in &self.manifest.charts {
            shapes.insert(layout.dest.clone(), layout.shape);
        }
        shapes
    }

    /// Reads the files in this package's dests from `snapshot`.
    pub(crate) fn read_vendored(&self, snapshot: &Snapshot, expected: &Tree) -> Result<Vendored> {
        let is_users = |path: &str| self.manifest.ignores(path) || self.files.contains_key(path);
        // Where git ignores the whole tree, that sets no file apart.
        let is_ours = |path: &TreePath| {
            self.is_untracked() || expected.contains_key(path) || self.last_written.has(path)
        };
        let packed = self.packed_dests(expected, snapshot.limits());
        Vendored::read(snapshot, &self.all_dests(), expected, &is_users, &is_ours)?
            .with_archives(snapshot, &packed, &is_users)
    }

    pub(crate) fn is_untracked(&self) -> bool {
        self.manifest.tracking == Tracking::Untracked
    }

    /// The dests that may have an archive, and what is known of that.
    pub(crate) fn packed_dests(&self, expected: &Tree, limits: &Limits) -> Vec<PackedDest> {
        let written = &self.last_written.untracked_dests;
        packed::dests(
            &self.manifest,
            self.locked_charts(),
            written,
            expected,
            limits,
        )
    }

    /// The dest around `path` that is packed, or was.
    pub(crate) fn packed_dest_around(&self, path: &TreePath) -> Option<&TreePath> {
        let layouts = self.manifest.charts.iter().map(|chart| &chart.layout);
        let mut layouts = layouts.chain(self.locked_charts().iter().map(|it| &it.layout));
        let layout = layouts.find(|layout| layout.is_packed() && path.is_within(&layout.dest))?;
        Some(&layout.dest)
    }

    /// What to give git for the vendored file or the dest `path`.
    pub(crate) fn pathspec(&self, path: &TreePath) -> String {
        match self.packed_dest_around(path) {
            Some(dest) => format!("{dest}-*.tgz"),
            None => path.to_string(),
        }
    }

    /// Opens the manifest for editing.
    pub(crate) fn editor<'l>(&self, limits: &'l Limits) -> Result<Editor<'l>> {
        Editor::new(self.files.get(MANIFEST).map_or(&[], File::bytes), limits)
    }

    /// A patch for several charts counts once.
    pub(crate) fn patch_count(&self) -> usize {
        self.entries
            .chunk_by(|one, next| one.file == next.file)
            .count()
    }

    /// Where the patch `file` is in the series: once, or once for each of its charts.
    pub(crate) fn places_of(&self, file: &InputPath) -> Vec<usize> {
        let indexes = 0..self.series.len();
        indexes
            .filter(|index| self.series[*index].file() == file)
            .collect()
    }

    /// Whether `error` is that a patch of the series is malformed or does not apply.
    pub(crate) fn is_about_a_patch(&self, error: &Error) -> bool {
        let mut files = self.entries.iter().map(|entry| entry.file.as_str());
        matches!(error.code(), Code::PatchFailed | Code::Invalid)
            && files.any(|file| Some(file) == error.finding().path())
    }

    /// The patch that the user means, by a name or by a path from the current folder.
    pub(crate) fn patch_called(&self, package: &Package, name: &str) -> Result<&InputPath> {
        let named = package.workspace.locate(Path::new(name));
        let mut files = self.entries.iter().map(|entry| &entry.file);
        match files.find(|file| Some(package.rooted(file.as_str())) == named) {
            Some(file) => Ok(file),
            None => series::find(&self.entries, name),
        }
    }
}

fn still_untracked(snapshot: &Snapshot, record: &Record) -> BTreeMap<TreePath, Shape> {
    let mut dests = record.untracked_dests.clone();
    if !dests.is_empty()
        && let Ok(index) = Snapshot::new(&snapshot.package, At::Index)
    {
        dests.retain(|dest, _| matches!(index.kind(dest.as_str()), Ok(None)));
    }
    dests
}

/// Reads one of the files that [`patch_files::candidates`] found.
fn read_listed(snapshot: &Snapshot, path: &InputPath) -> Result<File> {
    snapshot.input(path, Limit::Patch)?.ok_or_else(|| {
        let message = "the file vanished while it was being read";
        Error::unavailable(message, "run the command again").at(path)
    })
}
