//! Tells a hand edit, which only the tree has, from a file that is merely behind its patches or manifest.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::Result;
use crate::base::file::{Entry, Mode};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchMode;
use crate::engine::comparison::{Comparison, read_vendored};
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::model::{layout, patch};

/// How many lines of a difference a finding shows.
pub(crate) const EXCERPT: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    OutOfDate,
    HandEdit,
    /// Edited by hand while it was waiting for another change.
    Both,
}

pub(crate) type Causes = BTreeMap<TreePath, Cause>;

impl Comparison<'_> {
    /// What the inputs of another state of the repository give, and where they have a say.
    fn expected_at(
        &self,
        snapshot: Option<Snapshot>,
        fetch_mode: FetchMode,
    ) -> Option<(Inputs, Tree)> {
        let snapshot = snapshot?;
        let inputs = Inputs::load(&snapshot, Conflicted::Reconcile)
            .ok()
            .filter(|other| other.files != self.inputs.files)?;
        // That state's lock may be behind its own manifest, which `choose` allows for.
        let comparison = Comparison::new(
            self.cx,
            &snapshot,
            inputs,
            Policy {
                choose: true,
                ..Policy::lenient(fetch_mode)
            },
        )
        .ok()?;
        let expected = comparison.expected().clone();
        Some((comparison.inputs, expected))
    }

    /// Why each of `paths` differs from the expected tree in `files`.
    fn classify(
        &self,
        files: &Tree,
        paths: BTreeSet<TreePath>,
        witnesses: &[At],
        fetch_mode: FetchMode,
    ) -> Causes {
        let last_written = &self.inputs.last_written;
        let is_recorded = |path: &TreePath, file: Option<&Entry>| {
            last_written.iter().any(|record| {
                record.get(path).copied() == file.and_then(Entry::hash)
                    && file.is_none_or(|file| file.hash().is_some())
            })
        };
        let mut causes: Causes = paths
            .into_iter()
            .map(|path| {
                (
                    path.clone(),
                    if is_recorded(&path, files.get(&path)) {
                        Cause::OutOfDate
                    } else {
                        Cause::HandEdit
                    },
                )
            })
            .collect();
        for at in witnesses {
            let needed = causes.values().any(|cause| *cause == Cause::HandEdit);
            let Some((inputs, tree)) = needed
                .then(|| {
                    self.expected_at(
                        Snapshot::new(&self.snapshot.package, at.clone()).ok(),
                        fetch_mode,
                    )
                })
                .flatten()
            else {
                continue;
            };
            causes
                .iter_mut()
                .filter(|(path, _)| {
                    inputs.manifest.manages(path) && tree.get(*path) == files.get(*path)
                })
                .for_each(|(_, cause)| *cause = Cause::OutOfDate);
        }
        let is_waiting = |path: &TreePath| {
            !last_written.is_empty()
                && !is_recorded(path, self.expected().get(path))
                && self
                    .expected()
                    .get(path)
                    .is_none_or(|file| !file.hash().is_none())
        };
        let waiting: Vec<_> = causes
            .iter()
            .filter(|(path, cause)| **cause == Cause::HandEdit && is_waiting(path))
            .map(|(path, _)| path.clone())
            .collect();
        // The record may be what is behind: the file has had its change if git holds it as expected.
        let staged = Snapshot::new(&self.snapshot.package, At::Index)
            .ok()
            .filter(|_| !waiting.is_empty());
        let staged =
            staged.and_then(|index| read_vendored(&index, &self.inputs, self.expected()).ok());
        let caught_up = |path: &TreePath| {
            staged.as_ref().is_some_and(|staged| {
                staged.on_disk.contains_key(path)
                    && staged.on_disk.get(path).cloned().map(Entry::from).as_ref()
                        == self.expected().get(path)
            })
        };
        causes.extend(
            waiting
                .into_iter()
                .filter(|path| !caught_up(path))
                .map(|path| (path, Cause::Both)),
        );
        causes
    }

    fn head(&self) -> Vec<At> {
        Snapshot::head(&self.snapshot.package)
            .map(|head| head.at)
            .filter(|head| *head != self.snapshot.at)
            .into_iter()
            .collect()
    }

    /// Why each drifted file differs.
    pub(crate) fn causes(&self, fetch_mode: FetchMode) -> Causes {
        let drift = self.drift();
        let witnesses = if drift.is_empty() {
            Vec::new()
        } else {
            self.head()
        };
        self.classify(&self.actual, drift, &witnesses, fetch_mode)
    }

    /// The dests that should have files, or had some, and have none.
    pub(crate) fn absent_dests(&self) -> BTreeSet<TreePath> {
        let dests = self.inputs.all_dests();
        let present: BTreeSet<_> = self
            .actual
            .keys()
            .filter_map(|path| layout::owner(&dests, path))
            .collect();
        dests
            .iter()
            .filter(|dest| !present.contains(dest) && self.in_focus(dest))
            .cloned()
            .collect()
    }

    /// A refusal for each edit that writing the expected tree would discard.
    pub(crate) fn endangered_edits(&self) -> Result<Vec<Finding>> {
        let (dests, absent, fetch_mode) = (
            self.inputs.all_dests(),
            self.absent_dests(),
            self.cx.fetch_mode(),
        );
        let in_absent =
            |path: &TreePath| layout::owner(&dests, path).is_some_and(|dest| absent.contains(dest));
        // Without a record, a file that is not there has simply not been written yet.
        let counts = |files: &Tree, path: &TreePath| {
            files.contains_key(path) || !self.inputs.last_written.is_empty()
        };
        let refusals = |files: &Tree,
                        paths: BTreeSet<TreePath>,
                        witnesses: &[At],
                        place: &str,
                        hint: &dyn Fn(&TreePath) -> Hint| {
            let edits = self
                .classify(files, paths, witnesses, fetch_mode)
                .into_iter()
                .filter(|(_, cause)| *cause != Cause::OutOfDate);
            edits
                .map(|(path, _)| {
                    self.describe_edit(files, &path, Code::HandEdit, place)
                        .with_hint(hint(&path))
                })
                .collect::<Vec<_>>()
        };
        let drift: BTreeSet<_> = self
            .drift()
            .into_iter()
            .filter(|path| !in_absent(path) && counts(&self.actual, path))
            .collect();
        let witnesses = if drift.is_empty() && absent.is_empty() {
            Vec::new()
        } else {
            self.head()
        };
        let hint = |path: &TreePath| match self.inputs.manifest.manages(path) {
            true => hint!(
                "keep it with {}, or discard it with {}",
                Run::PatchNew.arg("NAME"),
                Run::UpdateForce
            ),
            false => hint!(
                "its chart has left the manifest; keep it by listing it under `ignore`, or discard it with {}",
                Run::UpdateForce
            ),
        };
        let mut findings = refusals(&self.actual, drift, &witnesses, "", &hint);

        // A leftover `rm -rf charts` in a Makefile must not be a way around the refusal.
        let Some(index) = self
            .snapshot
            .package
            .repo()
            .filter(|_| !absent.is_empty())
            .map(|_| Snapshot::new(&self.snapshot.package, At::Index))
            .transpose()?
        else {
            return Ok(findings);
        };
        let staged =
            tree::from_files(&read_vendored(&index, &self.inputs, self.expected())?.on_disk);
        let known: BTreeSet<_> = staged
            .keys()
            .filter_map(|path| layout::owner(&dests, path))
            .collect();
        let in_known =
            |path: &TreePath| layout::owner(&dests, path).is_some_and(|dest| known.contains(dest));
        let drift = tree::differing(self.expected(), &staged)
            .into_iter()
            .filter(|path| in_absent(path) && in_known(path) && counts(&staged, path))
            .collect();
        let restore = |path: &TreePath| {
            let dest = layout::owner(&dests, path).unwrap_or(path);
            hint!(
                "bring it back with {} and keep it with {}, or discard it with {}",
                Run::Git.arg("restore").path(dest),
                Run::PatchNew.arg("NAME"),
                Run::UpdateForce
            )
        };
        findings.extend(refusals(
            &staged,
            drift,
            &[witnesses, vec![At::Index]].concat(),
            " in git's index",
            &restore,
        ));
        Ok(findings)
    }

    /// A finding about the hand edit at `path` in `files`, with the start of its difference.
    pub(crate) fn describe_edit(
        &self,
        files: &Tree,
        path: &TreePath,
        code: Code,
        place: &str,
    ) -> Finding {
        let (expected, found) = (self.expected().get(path), files.get(path));
        let was_written = self
            .inputs
            .last_written
            .iter()
            .any(|record| record.contains_key(path));
        let what = match (expected, found) {
            (None, _) if !was_written => "was added by hand".to_owned(),
            (_, None) => "was deleted by hand".to_owned(),
            (Some(expected), Some(found)) if expected.same_content(found) => {
                format!("was made {} by hand", found.mode().describe())
            }
            _ => "was edited by hand".to_owned(),
        };
        with_excerpt(
            Finding::new(
                code,
                format!("this file{place} {what}, and no patch records that"),
            )
            .at(path),
            expected,
            found,
        )
    }
}

/// The kind of drift between two files that differ.
pub(crate) fn code_for(expected: Option<&Entry>, found: Option<&Entry>) -> Code {
    match (expected, found) {
        (None, _) => Code::Extra,
        (_, None) => Code::Missing,
        (Some(expected), Some(found))
            if expected.same_content(found)
                && expected.mode() != Mode::Symlink
                && found.mode() != Mode::Symlink =>
        {
            Code::Mode
        }
        _ => Code::Modified,
    }
}

/// Adds the first lines of the difference, and points at the first of them.
pub(crate) fn with_excerpt(
    mut finding: Finding,
    expected: Option<&Entry>,
    found: Option<&Entry>,
) -> Finding {
    if let Some((diff, line)) = found.and_then(|_| patch::excerpt(expected, found, EXCERPT)) {
        (finding.diff, finding.line) = (Some(diff), Some(line));
    }
    finding
}
