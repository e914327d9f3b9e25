//! The vendored files as git sees them: what it tracks or would track, after its conversions.

use std::collections::{BTreeMap, BTreeSet};

use super::{At, Snapshot};
use crate::base::error::Result;
use crate::base::file::{Entry, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::base::tree::{self, Files, HashTree, Tree};
use crate::effects::git::{Blob, Conversion};
use crate::model::series::SeriesPatch;

pub(crate) struct Vendored {
    /// The files as they are stored, strays aside.
    pub(crate) on_disk: Files,
    /// Files that git ignores and does not track, and that are not ours.
    pub(crate) strays: Vec<TreePath>,
    /// Files of ours that git ignores and does not track.
    pub(crate) ignored: BTreeSet<TreePath>,
    /// For working files with CRLF that `git add` would convert: what it would store.
    converted: Tree,
}

impl Snapshot {
    fn staged(&self, path: &TreePath) -> Result<Option<Blob>> {
        let Some(repo) = self.package.repo() else {
            return Ok(None);
        };
        Ok(repo
            .index()?
            .get(&self.package.rooted(path.as_str()))
            .cloned())
    }

    /// Asks git about `paths`, which it wants from the root.
    fn ask<T>(
        &self,
        paths: &[&TreePath],
        ask: impl FnOnce(&crate::effects::git::Repo, &[&str]) -> Result<Vec<T>>,
    ) -> Result<Vec<(TreePath, T)>> {
        let Some(repo) = self
            .package
            .repo()
            .filter(|_| !paths.is_empty() && !matches!(self.at, At::Commit(_)))
        else {
            return Ok(Vec::new());
        };
        let rooted: Vec<String> = paths
            .iter()
            .map(|path| self.package.rooted(path.as_str()))
            .collect();
        Ok(paths
            .iter()
            .copied()
            .cloned()
            .zip(ask(
                repo,
                &rooted.iter().map(String::as_str).collect::<Vec<_>>(),
            )?)
            .collect())
    }

    /// Those of `paths` that git ignores and does not track.
    pub(crate) fn ignored<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<BTreeSet<TreePath>> {
        let Some(index) = self.package.repo().map(|repo| repo.index()).transpose()? else {
            return Ok(BTreeSet::new());
        };
        let untracked: Vec<_> = paths
            .into_iter()
            .filter(|path| !index.contains_key(&self.package.rooted(path.as_str())))
            .collect();
        let answers = self.ask(&untracked, |repo, rooted| {
            repo.ignored(rooted)
                .map(|ignored| rooted.iter().map(|path| ignored.contains(*path)).collect())
        })?;
        Ok(answers
            .into_iter()
            .filter(|(_, is_ignored)| *is_ignored)
            .map(|(path, _)| path)
            .collect())
    }

    /// Those of `files` in which `git add` would turn CRLF into LF.
    fn would_convert<'p>(
        &self,
        files: impl IntoIterator<Item = (&'p TreePath, &'p [u8])>,
    ) -> Result<Vec<TreePath>> {
        let with_crlf: BTreeMap<_, _> = files
            .into_iter()
            .filter(|(_, bytes)| self.package.repo().is_some() && text::has_crlf(bytes))
            .collect();
        let mut converted = Vec::new();
        for (path, conversion) in self.ask(
            &with_crlf.keys().copied().collect::<Vec<_>>(),
            |repo, rooted| repo.conversions(rooted),
        )? {
            let staged_with_crlf = || {
                let Some((blob, repo)) = self
                    .staged(&path)?
                    .filter(|blob| blob.mode.is_some())
                    .zip(self.package.repo())
                else {
                    return Ok(false);
                };
                repo.read(&[&blob.id])
                    .map(|contents| text::has_crlf(&contents[0]))
            };
            if conversion == Conversion::Text
                || conversion == Conversion::Auto
                    && looks_like_text(with_crlf[&path])
                    && !staged_with_crlf()?
            {
                converted.push(path);
            }
        }
        Ok(converted)
    }
}

/// Git's test for `text=auto`.
fn looks_like_text(bytes: &[u8]) -> bool {
    let odd = bytes
        .iter()
        .filter(|byte| **byte == 127 || **byte < 32 && !b"\x08\t\n\x0c\r\x1b".contains(byte))
        .count();
    !bytes.contains(&0) && !text::to_lf(bytes).contains(&b'\r') && (bytes.len() - odd) >> 7 >= odd
}

impl Vendored {
    /// Reads `dests`, except where `skip` says. `is_ours` tells the paths that are or were expected.
    pub(crate) fn read(
        snapshot: &Snapshot,
        dests: &BTreeSet<TreePath>,
        skip: &dyn Fn(&str) -> bool,
        is_ours: &dyn Fn(&TreePath) -> bool,
    ) -> Result<Vendored> {
        let mut paths = BTreeSet::new();
        for dest in dests.iter().filter(|dest| {
            !dest.folders().any(|folder| dests.contains(folder)) && !skip(dest.as_str())
        }) {
            paths.append(&mut snapshot.list(dest.as_str(), skip)?);
        }
        let is_working_tree = snapshot.at == At::Disk;
        let (ignored, strays): (BTreeSet<_>, _) = snapshot
            .ignored(paths.iter().filter(|_| is_working_tree))?
            .into_iter()
            .partition(is_ours);
        let on_disk = snapshot.read(paths.into_iter().filter(|path| !strays.contains(path)))?;
        let regular = on_disk
            .iter()
            .filter(|(_, file)| is_working_tree && file.mode != Mode::Symlink)
            .map(|(path, file)| (path, file.bytes()));
        let convert = |path: TreePath| {
            (
                path.clone(),
                Entry::new(text::to_lf(on_disk[&path].bytes()), on_disk[&path].mode),
            )
        };
        let converted = snapshot
            .would_convert(regular)?
            .into_iter()
            .map(convert)
            .collect();
        Ok(Vendored {
            on_disk,
            strays: strays.into_iter().collect(),
            ignored,
            converted,
        })
    }

    /// The files to hold against `expected`. A file that is meant to have CRLF is left as it is, so that
    /// the fault is laid at git's settings and not at the file.
    pub(crate) fn view(
        &self,
        snapshot: &Snapshot,
        expected: &Tree,
        written: &[HashTree],
    ) -> Result<Tree> {
        let mut view = tree::from_files(&self.on_disk);
        for (path, converted) in &self.converted {
            let on_disk = &self.on_disk[path];
            let is_meant = expected.get(path).is_some_and(|file| {
                file.digest() == Some(on_disk.digest()) || text::has_crlf(file.bytes_or_empty())
            }) || written.iter().any(|record| {
                record
                    .get(path)
                    .is_some_and(|hash| hash.digest == on_disk.digest())
            });
            view.extend((!is_meant).then(|| (path.clone(), converted.clone())));
        }
        let config = snapshot
            .package
            .repo()
            .filter(|_| snapshot.at == At::Disk)
            .map(|repo| repo.config())
            .transpose()?;
        let (modes, links) = config.map_or((cfg!(unix), cfg!(unix)), |config| {
            (config.tracks_modes, config.has_symlinks)
        });
        for (path, file) in view.iter_mut().filter(|(_, file)| {
            snapshot.at == At::Disk && !(modes && links) && file.mode() != Mode::Symlink
        }) {
            // Git goes by its index here. For a new file, nothing says that the mode is wrong.
            let known = snapshot
                .staged(path)?
                .and_then(|blob| blob.mode)
                .or(expected.get(path).map(|file| file.mode()))
                .unwrap_or(Mode::File);
            if if known == Mode::Symlink {
                !links
            } else {
                !modes
            } {
                *file = file.with_mode(known);
            }
        }
        Ok(view)
    }

    /// The expected files that git would ignore or alter, and the findings that say so. `view` is from
    /// [`Vendored::view`].
    pub(crate) fn untrackable(
        &self,
        snapshot: &Snapshot,
        expected: &Tree,
        view: &Tree,
    ) -> Result<Vec<Finding>> {
        let on_disk = snapshot.at == At::Disk;
        let absent = snapshot.ignored(expected.keys().filter(|path| !view.contains_key(*path)))?;
        let mut findings = ignored_files(
            snapshot,
            absent.iter().chain(
                self.ignored
                    .iter()
                    .filter(|path| expected.contains_key(*path)),
            ),
        )?;
        // Offline, the index's copy of a converted file may be all that there is of it.
        let meant = |path: &TreePath, file: &Entry| match view.get(path) {
            Some(seen) if !file.is_known() => Some(Entry::plain(
                String::from_utf8_lossy(seen.bytes_or_empty()).replace('\n', "\r\n"),
            ))
            .filter(|guess| guess.same_content(file)),
            Some(seen)
                if on_disk && seen.same_content(file) && !self.converted.contains_key(path) =>
            {
                None
            }
            Some(seen) if !on_disk && seen.same_content(file) => None,
            _ => Some(file.clone()),
        };
        let suspects: Tree = expected
            .iter()
            .filter_map(|(path, file)| Some((path.clone(), meant(path, file)?)))
            .collect();
        for path in snapshot.would_convert(
            suspects
                .iter()
                .map(|(path, file)| (path, file.bytes_or_empty())),
        )? {
            if view.get(&path).is_none_or(|seen| {
                text::to_lf(seen.bytes_or_empty()) == text::to_lf(suspects[&path].bytes_or_empty())
            }) {
                findings.push(altered(
                    snapshot,
                    &path,
                    "turn this file's CRLF line ends into LF",
                    "-text",
                ));
            }
        }
        let differing: Vec<_> = expected
            .iter()
            .filter(|(path, file)| view.get(*path).is_some_and(|seen| !seen.same_content(file)))
            .map(|(path, _)| path)
            .collect();
        for (path, conversion) in
            snapshot.ask(&differing, |repo, rooted| repo.conversions(rooted))?
        {
            // A filter gives the working tree its true content back, so only the index's copy is in doubt.
            if let Conversion::Other(attribute) = conversion
                && (!on_disk
                    || attribute == "ident"
                        && view[&path]
                            .bytes_or_empty()
                            .windows(4)
                            .any(|word| word == b"$Id:"))
            {
                findings.push(altered(
                    snapshot,
                    &path,
                    &format!("rewrite this file, by its `{attribute}` attribute"),
                    &format!("-{attribute}"),
                ));
            }
        }
        Ok(findings)
    }
}

impl Snapshot {
    /// Findings for the manifest, the lock or patches, where git would ignore or spoil them.
    pub(crate) fn untrackable_inputs(
        &self,
        own: &[TreePath],
        series: &[SeriesPatch],
    ) -> Result<Vec<Finding>> {
        if self.at != At::Disk {
            return Ok(Vec::new());
        }
        let files = own
            .iter()
            .chain(series.iter().map(|member| &member.entry.file));
        let mut findings = ignored_files(self, self.ignored(files)?.iter())?;
        let fragile = series
            .iter()
            .filter(|member| member.patch.needs_its_crlf())
            .map(|member| (&member.entry.file, member.bytes.as_slice()));
        findings.extend(self.would_convert(fragile)?.iter().map(|path| {
            altered(
                self,
                path,
                "drop the CRs that this patch's lines need",
                "-text",
            )
        }));
        Ok(findings)
    }
}

/// A path as a pattern for the root's `.gitignore` or `.gitattributes`.
fn pattern(snapshot: &Snapshot, path: &str) -> String {
    let escape = |c: char| match c {
        ' ' => "[[:space:]]".to_owned(),
        '*' | '?' | '[' | '\\' => format!("\\{c}"),
        _ => c.to_string(),
    };
    format!(
        "/{}",
        snapshot
            .package
            .rooted(path)
            .chars()
            .map(escape)
            .collect::<String>()
    )
}

fn altered(snapshot: &Snapshot, path: &TreePath, how: &str, attribute: &str) -> Finding {
    let hint = format!(
        "add the line `{} {attribute}` to the repository's .gitattributes, then `git add` the file again",
        pattern(snapshot, path.as_str())
    );
    Finding::new(Code::Untrackable, format!("git would {how}"))
        .at(path)
        .with_hint(hint)
}

/// A `!` line cannot reach into an ignored folder, so the hint names the outermost one.
fn ignored_files<'p>(
    snapshot: &Snapshot,
    paths: impl Iterator<Item = &'p TreePath>,
) -> Result<Vec<Finding>> {
    let paths: Vec<_> = paths.collect();
    let folders: BTreeSet<String> = paths
        .iter()
        .flat_map(|path| path.folders())
        .map(|folder| snapshot.package.rooted(folder))
        .collect();
    let Some(repo) = snapshot.package.repo().filter(|_| !paths.is_empty()) else {
        return Ok(Vec::new());
    };
    let ignored = repo.ignored(&folders.iter().map(String::as_str).collect::<Vec<_>>())?;
    let finding = |path: &TreePath| {
        let outermost = path
            .folders()
            .find(|folder| ignored.contains(&snapshot.package.rooted(folder)));
        let line = outermost.map_or_else(
            || pattern(snapshot, path.as_str()),
            |folder| pattern(snapshot, folder) + "/",
        );
        let is_absent = snapshot
            .kind(path.as_str())
            .is_ok_and(|kind| kind.is_none());
        let add = Run::Git
            .arg("add")
            .arg("-f")
            .path(outermost.unwrap_or(path.as_str()));
        let force = if is_absent {
            hint!("{} and {}", Run::Update, add)
        } else {
            Hint::from(add)
        };
        // A nearer .gitignore outranks the root's, and may be the chart's own.
        let has_nearer = path::folders(&snapshot.package.rooted(path.as_str())).any(|folder| {
            snapshot
                .package
                .workspace
                .root
                .join(folder)
                .join(".gitignore")
                .exists()
        });
        let hint = match has_nearer {
            true => hint!(
                "run {}; the line `!{}` in the repository's .gitignore does it too, unless the \
                 rule is in a nearer one",
                force,
                line
            ),
            false => hint!(
                "add the line `!{}` to the repository's .gitignore, or run {}",
                line,
                force
            ),
        };
        Finding::new(
            Code::Untrackable,
            "git ignores this file, so a fresh clone would lack it",
        )
        .at(path)
        .with_hint(hint)
    };
    Ok(paths.into_iter().map(finding).collect())
}
