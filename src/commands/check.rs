//! `check`: compares the tracked tree with upstream plus patches. It writes nothing in the repository.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::file::Mode;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::wording;
use crate::commands::upgrade;
use crate::effects::snapshot::{At, EntryKind, Snapshot};
use crate::effects::source::FetchMode;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::drift::{Cause, code_for, with_excerpt};
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics};
use crate::model::manifest::{LOCK, MANIFEST};
use crate::model::series;

#[derive(Debug, Serialize)]
pub(crate) struct Checked {
    /// How many files were compared.
    pub(crate) file_count: usize,
    pub(crate) patch_count: usize,
}

pub(crate) fn check(
    cx: &Context,
    package: &Package,
    at: &At,
    fresh: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Checked> {
    let _guard = hold_still(package, at)?;
    let snapshot = Snapshot::new(package, at.clone())?;
    let inputs = Inputs::load(&snapshot, Conflicted::Refuse)?;
    let comparison = Comparison::new(
        cx,
        &snapshot,
        inputs,
        Policy::verifying(if fresh {
            FetchMode::Fresh
        } else {
            cx.fetch_mode()
        }),
    )?;
    diagnostics.verified = Some(comparison.verified());
    diagnostics.findings.extend(comparison.verdict()?);
    Ok(Checked {
        file_count: comparison
            .expected()
            .keys()
            .filter(|path| comparison.in_focus(path))
            .count(),
        patch_count: comparison.inputs.series.len(),
    })
}

/// Keeps writers out while the working tree is read, and refuses one that is in between states.
pub(crate) fn hold_still(package: &Package, at: &At) -> Result<Option<PackageGuard>> {
    if matches!(at, At::Commit(_)) {
        return Ok(None);
    }
    let guard = PackageGuard::for_reading(package)?;
    upgrade::require_no_upgrade(package, &guard).map(|()| Some(guard))
}

impl Comparison<'_> {
    /// Everything that `check` has to say.
    pub(crate) fn verdict(&self) -> Result<Vec<Finding>> {
        let untrackable = self.untrackable()?;
        // Git's doing explains the drift of such a file, unless it is one that git ignores and that was edited.
        let blamed_on_git: BTreeSet<_> = untrackable.iter().filter_map(Finding::path).collect();
        let is_explained = |path: &TreePath| {
            blamed_on_git.contains(path.as_str()) && !self.vendored.ignored.contains(path)
        };
        let mut findings = self.lock_findings();
        let causes = self.causes(FetchMode::Offline);
        for (path, cause) in causes
            .iter()
            .filter(|(path, _)| self.inputs.manifest.manages(path) && !is_explained(path))
        {
            findings.push(self.drifted(path, *cause));
        }
        // A patch that deletes a file leaves nothing to compare, but still has to be shown to apply.
        findings.extend(
            self.build
                .patched_unseen()
                .into_iter()
                .filter(|path| self.in_focus(path) && !causes.contains_key(*path))
                .map(|path| self.out_of_reach(path).into()),
        );
        findings.extend(untrackable);
        if self.cx.chart.is_none() {
            findings.extend(unmanaged(
                self.snapshot,
                &self.inputs,
                &self
                    .inputs
                    .manifest
                    .charts
                    .iter()
                    .map(|chart| chart.layout.dest.clone())
                    .collect(),
            )?);
        }
        findings.extend(self.input_warnings()?);
        let strays = self
            .vendored
            .strays
            .iter()
            .filter(|path| self.inputs.manifest.manages(path) && self.in_focus(path));
        let stray = |path| {
            Finding::new(Code::Stray, "git ignores this file, but Helm may load it")
                .at(path)
                .with_hint("delete it, or list it under `ignore` in chartpatch.yaml")
        };
        findings.extend(strays.map(stray));
        Ok(findings)
    }

    pub(crate) fn untrackable(&self) -> Result<Vec<Finding>> {
        let own: Vec<_> = [MANIFEST, LOCK]
            .into_iter()
            .filter(|name| self.inputs.files.contains_key(*name))
            .map(TreePath::fixed)
            .collect();
        let mut findings =
            self.vendored
                .untrackable(self.snapshot, self.expected(), &self.actual)?;
        findings.retain(|finding| {
            finding
                .path()
                .and_then(|path| TreePath::parse(path).ok())
                .is_some_and(|path| self.in_focus(&path))
        });
        findings.extend(
            self.snapshot
                .untrackable_inputs(&own, &self.inputs.series)?,
        );
        Ok(findings)
    }

    fn lock_findings(&self) -> Vec<Finding> {
        let (manifest, hint) = (&self.inputs.manifest, hint!("run {}", Run::Update));
        let Some(lock) = &self.inputs.lock else {
            return vec![
                Finding::new(
                    Code::Unlocked,
                    "there is no lock yet, so nothing pins the upstream files",
                )
                .at(MANIFEST)
                .with_hint(hint!("run {}, and commit the lock", Run::Update)),
            ];
        };
        let in_use = |entry: &&crate::model::lock::LockedChart| {
            let has_leftovers = self
                .actual
                .keys()
                .any(|path| path.is_within(&entry.layout.dest) && !manifest.manages(path));
            !has_leftovers
                && manifest.charts.iter().any(|chart| {
                    entry.mismatch(&chart.request).is_none()
                        && lock
                            .pin_for(manifest, chart)
                            .is_some_and(|used| used.pin == entry.pin)
                })
        };
        let unused = lock
            .charts
            .iter()
            .filter(|entry| self.cx.chart.is_none() && !in_use(entry));
        unused
            .map(|entry| {
                Finding::new(
                    Code::LockStale,
                    format!(
                        "the lock has `{}` at `{}`, and the manifest no longer does",
                        entry.name, entry.layout.dest
                    ),
                )
                .at(LOCK)
                .with_hint(hint.clone())
            })
            .collect()
    }

    /// The patches that are not as `update` last saw them.
    fn edited_patches(&self) -> Vec<&TreePath> {
        let Some(notes) = self.inputs.lock.as_ref().map(|lock| &lock.patches) else {
            return Vec::new();
        };
        let series = &self.inputs.series;
        let changed = series.iter().enumerate().filter(|(index, member)| {
            notes
                .get(*index)
                .is_none_or(|note| note.file != member.entry.file || note.digest != member.digest())
        });
        let gone = notes
            .iter()
            .map(|note| &note.file)
            .filter(|file| !series.iter().any(|member| member.entry.file == **file));
        changed
            .map(|(_, member)| &member.entry.file)
            .chain(gone)
            .collect()
    }

    /// Whether the working tree has this patch as the staged lock knows it, which may be not at all.
    fn is_left_unstaged(&self, patch: &TreePath) -> bool {
        let mut notes = self.inputs.lock.iter().flat_map(|lock| &lock.patches);
        let known = notes
            .find(|note| note.file == *patch)
            .map(|note| note.digest);
        let on_disk = || Snapshot::new(&self.snapshot.package, At::Disk)?.file(patch, Limit::Patch);
        let is_staged = self
            .inputs
            .series
            .iter()
            .any(|member| member.entry.file == *patch && Some(member.digest()) == known);
        self.snapshot.at == At::Index
            && !is_staged
            && on_disk().is_ok_and(|file| file.map(|file| series::digest(file.bytes())) == known)
    }

    fn drifted(&self, path: &TreePath, cause: Cause) -> Finding {
        let (expected, found) = (self.expected().get(path), self.actual.get(path));
        let code = code_for(expected, found);
        let edited = self.edited_patches();
        if found.is_some() && expected.is_some_and(|file| file.hash().is_none()) {
            // No original was found. That proves drift only if the search was complete, or if the record,
            // made with these very patches, says otherwise.
            let record_objects = edited.is_empty() && cause != Cause::OutOfDate;
            if !record_objects && (edited.is_empty() || self.gave_up.contains(path)) {
                return self.out_of_reach(path).into();
            }
        }
        let package = &self.snapshot.package;
        if let Some(mode) = expected.map(|file| file.mode()).filter(|_| {
            code == Code::Mode
                && package
                    .repo()
                    .is_some_and(|repo| repo.config().is_ok_and(|config| !config.tracks_modes))
        }) {
            let chmod = if mode == Mode::Executable {
                "--chmod=+x"
            } else {
                "--chmod=-x"
            };
            let command = Run::Git.arg("update-index").arg(chmod).path(path);
            return Finding::new(
                code,
                format!(
                    "this file should be {}, and in git's index it is not",
                    mode.describe()
                ),
            )
            .at(path)
            .with_hint(hint!("git ignores modes here, so run {}", command));
        }
        let stage = if self.snapshot.at == At::Index {
            ", then `git add` the result"
        } else {
            ""
        };
        if cause != Cause::OutOfDate
            && (found.is_some()
                || !self.inputs.last_written.is_empty()
                    && !self.absent_dests().iter().any(|dest| path.is_within(dest)))
        {
            let hint = hint!(
                "keep it with {}, or discard it with {}{}",
                Run::PatchNew.arg("NAME"),
                Run::UpdateForce,
                stage.to_string()
            );
            let finding = self
                .describe_edit(&self.actual, path, code, "")
                .with_hint(hint);
            return if cause == Cause::Both {
                finding.with_cause("it is also behind a change to the patches or the manifest")
            } else {
                finding
            };
        }
        let touching: Vec<_> = self
            .build
            .touching(path)
            .into_iter()
            .map(|index| &self.inputs.series[index].entry.file)
            .filter(|file| edited.contains(file))
            .collect();
        if let Some(patch) = edited
            .iter()
            .find(|patch| cause == Cause::OutOfDate && self.is_left_unstaged(patch))
        {
            let finding = Finding::new(
                code,
                format!("the lock is staged, and {patch}, which goes with it, is not"),
            );
            let hint = hint!("run {}", Run::Git.arg("add").path(patch));
            return with_excerpt(finding.at(path).with_hint(hint), expected, found);
        }
        let message = match (
            cause,
            if touching.is_empty() {
                &edited
            } else {
                &touching
            }
            .as_slice(),
        ) {
            (Cause::OutOfDate, []) => "this file is behind a change to the manifest".to_owned(),
            (Cause::OutOfDate, patches) => {
                format!(
                    "this file is behind a change to {}",
                    wording::list_some(patches, 3)
                )
            }
            _ => "this file is missing".to_owned(),
        };
        with_excerpt(
            Finding::new(code, message).at(path).with_hint(hint!(
                "run {}{}",
                Run::Update,
                stage.to_string()
            )),
            expected,
            found,
        )
    }
}

/// Where the package is a chart: what Helm would load from its `charts/` that none of `dests` covers.
pub(crate) fn unmanaged(
    snapshot: &Snapshot,
    inputs: &Inputs,
    dests: &BTreeSet<TreePath>,
) -> Result<Vec<Finding>> {
    if snapshot.kind("Chart.yaml")?.is_none()
        || snapshot.kind("charts")? != Some(EntryKind::Folder)
        || dests.contains("charts")
    {
        return Ok(Vec::new());
    }
    let item = |path: &str| path.split('/').take(2).collect::<Vec<_>>().join("/");
    // Helm passes over hidden items, and takes a provenance file for no chart.
    let is_harmless = |path: &str| {
        path::name(&item(path)).starts_with(['.', '_'])
            || item(path).ends_with(".prov")
            || path::name(path) == ".git"
    };
    let skip = |path: &str| {
        is_harmless(path)
            || inputs.manifest.ignores(path)
            || path::folders(path)
                .chain([path])
                .any(|part| dests.contains(part))
    };
    let files = snapshot.list("charts", &skip)?;
    let (ignored, mut places) = (
        snapshot.ignored(files.iter().filter(|_| snapshot.at == At::Disk))?,
        BTreeSet::new(),
    );
    for file in files.difference(&ignored) {
        let shared = dests
            .iter()
            .any(|dest| path::is_within(dest.as_str(), &item(file.as_str())));
        let place = if shared {
            file.to_string()
        } else {
            item(file.as_str())
        };
        if !places.contains(&place) && snapshot.kind(file.as_str())? != Some(EntryKind::Link) {
            places.insert(place);
        }
    }
    let hint = "delete it; or if it belongs here, add it to the manifest's `charts`, or list it under `ignore`";
    Ok(places
        .iter()
        .map(|place| {
            Finding::new(
                Code::Unmanaged,
                "Helm would load this, but it is in no chart's dest",
            )
            .at(place)
            .with_hint(hint)
        })
        .collect())
}
