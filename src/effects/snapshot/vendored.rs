//! The vendored tree as git sees it: what it tracks or would track, after its conversions.

use std::collections::BTreeSet;

use super::untrackable::{self, ComparedTrees};
use super::{Archives, PackedDest, Snapshot, git_rules, lfs};
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Files, Tree};
use crate::model::record::Record;

/// What a snapshot has in the dests.
pub(crate) struct Vendored {
    /// The files as they are stored, apart from the strays. Those in an archive are at its dest.
    pub(crate) on_disk: Files,
    pub(crate) archives: Archives,
    /// The dests whose files git never sees by themselves.
    packed: Vec<TreePath>,
    /// Files that git ignores and does not track, and that are not ours.
    pub(crate) strays: Vec<TreePath>,
    /// Files of ours that git ignores and does not track.
    pub(crate) ignored: BTreeSet<TreePath>,
    /// For working files with CRLF that `git add` would convert: what it would store.
    converted: Files,
}

impl Vendored {
    /// Reads `dests`, except where `skip` says. `is_ours` tells which paths are or were expected.
    pub(crate) fn read(
        snapshot: &Snapshot,
        dests: &BTreeSet<TreePath>,
        expected: &Tree,
        skip: &dyn Fn(&str) -> bool,
        is_ours: &dyn Fn(&TreePath) -> bool,
    ) -> Result<Vendored> {
        let paths = list_dests(snapshot, dests, skip)?;
        if !snapshot.is_working_tree() {
            // These files are in git already, so its rules have done what they do.
            return Ok(Vendored {
                on_disk: snapshot.read(paths)?,
                archives: Archives::default(),
                packed: Vec::new(),
                strays: Vec::new(),
                ignored: BTreeSet::new(),
                converted: Files::new(),
            });
        }
        let (ignored, strays): (BTreeSet<_>, BTreeSet<_>) =
            snapshot.ignored(&paths)?.into_iter().partition(is_ours);
        let paths = paths.into_iter().filter(|path| !strays.contains(path));
        let on_disk = snapshot.read_like(paths, expected)?;
        Ok(Vendored {
            converted: convert_line_ends(snapshot, &on_disk)?,
            on_disk,
            archives: Archives::default(),
            packed: Vec::new(),
            strays: strays.into_iter().collect(),
            ignored,
        })
    }

    /// Adds the files in the archives of `dests`.
    pub(crate) fn with_archives(
        mut self,
        snapshot: &Snapshot,
        dests: &[PackedDest],
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<Vendored> {
        self.archives = Archives::read(snapshot, dests, skip)?;
        for PackedDest { dest, .. } in dests {
            if tree::inside(&self.on_disk, dest.as_str()).next().is_none() {
                self.packed.push(dest.clone());
            } else if let Some(archive) = self.archives.by_dest.get(dest) {
                return Err(packed_and_unpacked(dest, &archive.path));
            }
        }
        self.on_disk.append(&mut self.archives.content());
        Ok(self)
    }

    /// The files that are in no archive.
    pub(crate) fn loose(&self) -> Files {
        let mut files = self.on_disk.clone();
        files.retain(|path, _| self.archives.dest_around(path).is_none());
        files
    }

    /// The vendored tree, to compare with `expected`.
    ///
    /// A file that is meant to have CRLF keeps it, so that git's settings are blamed and not the
    /// file.
    pub(crate) fn as_git_sees_it(
        &self,
        snapshot: &Snapshot,
        expected: &Tree,
        last_written: &[Record],
    ) -> Result<Tree> {
        let mut vendored = tree::from_files(&self.on_disk);
        for (path, converted) in &self.converted {
            if !is_crlf_meant(path, &self.on_disk[path], expected, last_written) {
                vendored.insert(path.clone(), Entry::Known(converted.clone()));
            }
        }
        self.look_through_pointers(snapshot, expected, &mut vendored)?;
        if snapshot.is_working_tree() {
            replace_unreliable_modes(snapshot, expected, &mut vendored)?;
        }
        vendored.append(&mut self.archives.content_like(expected));
        Ok(vendored)
    }

    /// Puts in place of each LFS pointer the file that it stands for, unless upstream has that very
    /// pointer.
    fn look_through_pointers(
        &self,
        snapshot: &Snapshot,
        expected: &Tree,
        vendored: &mut Tree,
    ) -> Result<()> {
        for (path, file) in &self.on_disk {
            let Some(mut real) = lfs::resolve(snapshot, path, file)? else {
                continue;
            };
            let wanted = expected.get(path);
            let is_upstreams_pointer = wanted.and_then(Entry::digest) == Some(file.digest());
            if is_upstreams_pointer || self.archives.dest_around(path).is_some() {
                continue;
            }
            if let Some(known @ Entry::Known(_)) = wanted
                && known.digest() == real.digest()
            {
                real = known.with_mode(file.mode);
            }
            vendored.insert(path.clone(), real);
        }
        Ok(())
    }

    /// Findings for the expected files that git would ignore or alter. `vendored` is from
    /// [`Vendored::as_git_sees_it`].
    pub(crate) fn untrackable(
        &self,
        snapshot: &Snapshot,
        expected: &Tree,
        vendored: &Tree,
    ) -> Result<Vec<Finding>> {
        let is_loose = |path: &TreePath| !self.packed.iter().any(|dest| path.is_within(dest));
        let mut expected = expected.clone();
        expected.retain(|path, _| is_loose(path));
        let trees = ComparedTrees {
            expected: &expected,
            vendored,
            ignored: &self.ignored,
            converted: &self.converted,
        };
        let mut findings = untrackable::expected_files(snapshot, &trees)?;
        findings.extend(self.untrackable_archives(snapshot)?);
        Ok(findings)
    }

    fn untrackable_archives(&self, snapshot: &Snapshot) -> Result<Vec<Finding>> {
        if self.archives.by_dest.is_empty() || !snapshot.is_working_tree() {
            return Ok(Vec::new());
        }
        let stored = self.archives.by_dest.values();
        let files = Files::from_iter(stored.map(|it| (it.path.clone(), it.file.clone())));
        let archives = tree::from_files(&files);
        let trees = ComparedTrees {
            expected: &archives,
            vendored: &archives,
            ignored: &snapshot.ignored(files.keys())?,
            converted: &convert_line_ends(snapshot, &files)?,
        };
        untrackable::expected_files(snapshot, &trees)
    }
}

fn packed_and_unpacked(dest: &TreePath, archive: &TreePath) -> Error {
    let message = format!("the chart is both this archive and the folder {dest}");
    let hint = "delete the archive if the folder has edits to keep, or else the folder";
    Error::new(Code::Unmanaged, message, hint).at(archive)
}

fn list_dests(
    snapshot: &Snapshot,
    dests: &BTreeSet<TreePath>,
    skip: &dyn Fn(&str) -> bool,
) -> Result<BTreeSet<TreePath>> {
    let mut paths = BTreeSet::new();
    for dest in dests {
        let is_inside_another = dest.folders().any(|folder| dests.contains(folder));
        if !is_inside_another && !skip(dest.as_str()) {
            paths.append(&mut snapshot.list(dest.as_str(), skip)?);
        }
    }
    Ok(paths)
}

/// Those of `files` whose CRLF `git add` would turn into LF, as it would store them.
fn convert_line_ends(snapshot: &Snapshot, files: &Files) -> Result<Files> {
    let regular_files = files
        .iter()
        .filter(|(_, file)| file.mode != Mode::Symlink)
        .map(|(path, file)| (path, file.bytes()));
    let mut converted = Files::new();
    for path in git_rules::losing_crlf(snapshot, regular_files)? {
        let file = &files[path];
        let with_lf = File::new(text::to_lf(file.bytes()), file.mode);
        converted.insert(path.clone(), with_lf);
    }
    Ok(converted)
}

/// Whether the CRLF in `on_disk` comes from the chart, and not from a checkout or an editor.
fn is_crlf_meant(
    path: &TreePath,
    on_disk: &File,
    expected: &Tree,
    last_written: &[Record],
) -> bool {
    if let Some(entry) = expected.get(path) {
        let is_as_expected = entry.digest() == Some(on_disk.digest());
        if is_as_expected
            || entry
                .known()
                .is_some_and(|file| text::has_crlf(file.bytes()))
        {
            return true;
        }
    }
    last_written
        .iter()
        .filter_map(|record| record.files.get(path))
        .any(|written| written.digest == on_disk.digest())
}

/// Which modes the working tree can be trusted to show.
struct ReliableModes {
    executable_bit: bool,
    symlinks: bool,
}

impl ReliableModes {
    fn of(snapshot: &Snapshot) -> Result<ReliableModes> {
        let Some(repo) = snapshot.package.repo() else {
            return Ok(ReliableModes {
                executable_bit: cfg!(unix),
                symlinks: cfg!(unix),
            });
        };
        let config = repo.config()?;
        Ok(ReliableModes {
            executable_bit: config.tracks_modes,
            symlinks: config.has_symlinks,
        })
    }

    fn includes(&self, mode: Mode) -> bool {
        match mode {
            Mode::Symlink => self.symlinks,
            Mode::File | Mode::Executable => self.executable_bit,
        }
    }
}

/// Where the working tree cannot show a mode, takes it from the index, as git does. A file that is
/// not in the index gets the expected mode, since nothing says that it has another.
fn replace_unreliable_modes(
    snapshot: &Snapshot,
    expected: &Tree,
    vendored: &mut Tree,
) -> Result<()> {
    let reliable = ReliableModes::of(snapshot)?;
    if reliable.executable_bit && reliable.symlinks {
        return Ok(());
    }
    for (path, entry) in vendored {
        if entry.mode() == Mode::Symlink {
            continue;
        }
        let staged_mode = git_rules::staged(snapshot, path)?.and_then(|blob| blob.mode);
        let expected_mode = expected.get(path).map(Entry::mode);
        let mode = staged_mode.or(expected_mode).unwrap_or(Mode::File);
        if !reliable.includes(mode) {
            *entry = entry.with_mode(mode);
        }
    }
    Ok(())
}
