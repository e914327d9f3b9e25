//! A package's expected tree beside its vendored one.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File};
use crate::base::finding::Code;
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::{Limit, Limits};
use crate::base::outcome::Verified;
use crate::base::path::TreePath;
use crate::base::tree::{self, Tree};
use crate::effects::rescue::SoleCopy;
use crate::effects::snapshot::{At, Snapshot, Vendored};
use crate::effects::source::FetchMode;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::focus::Focus;
use crate::engine::inputs::{Inputs, LockState, quote_manifest};
use crate::engine::lost_patches::{self, PatchHistory};
use crate::engine::packing::StoredTree;
use crate::engine::policy::Policy;
use crate::engine::reconstruct;
use crate::engine::sharing::Sharing;
use crate::engine::upstream::{self, Evidence, Upstream};
use crate::model::layout;
use crate::model::lock::LockedChart;
use crate::model::manifest::MANIFEST;
use crate::model::record::Record;
use crate::model::series::build::Build;
use crate::model::series::strays::Surroundings;

pub(crate) struct Comparison<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) snapshot: Snapshot,
    pub(crate) inputs: Inputs,
    /// One for each chart of the manifest.
    pub(crate) upstreams: Vec<Upstream>,
    pub(crate) build: Build,
    pub(crate) vendored: Vendored,
    /// The vendored files as git sees them, in the manifest's dests and in any that only the lock
    /// still has.
    pub(crate) actual: Tree,
    /// Patched files whose original was not found, though it may exist.
    pub(crate) gave_up: BTreeSet<TreePath>,
    /// The charts that are compared.
    pub(crate) focus: Focus,
    pub(crate) pending: Pending,
    patch_history: PatchHistory,
}

/// What a comparison has made of a release that the manifest asks for and the lock lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pending {
    None,
    /// The expected tree is at that release.
    Followed,
    /// The expected tree is at the locked one.
    Ignored,
}

impl<'a> Comparison<'a> {
    /// Gets the upstream files for `inputs`, builds the expected tree, and reads the vendored one.
    pub(super) fn new(
        cx: &'a Context,
        snapshot: &Snapshot,
        inputs: Inputs,
        policy: Policy,
        fetch_mode: FetchMode,
    ) -> Result<Comparison<'a>> {
        let focus = if policy.compares_all_charts() {
            Focus::AllCharts
        } else {
            cx.focus.clone()
        };
        let manifest = &inputs.manifest;
        let is_pending = manifest.charts.iter().any(|chart| {
            inputs.is_pending(chart)
                && (policy.fetches_other_charts() || focus.has_chart(manifest, chart))
        });
        let manifest_file = inputs.files.get(MANIFEST).cloned();
        let mut comparison = upstream::load(cx, snapshot, &inputs, policy, fetch_mode)
            .and_then(|upstreams| Comparison::of(cx, snapshot, inputs, upstreams, focus))
            .map_err(|error| policy.explain(error, is_pending))
            .map_err(|error| quote_manifest(error, manifest_file.as_ref()))?;
        if !policy.replaces_damaged_archives() {
            comparison.require_readable_archives()?;
        }
        if is_pending && policy.starts_from_lock() {
            comparison.pending = Pending::Ignored;
        } else if is_pending {
            comparison.pending = Pending::Followed;
        }
        Ok(comparison)
    }

    fn of(
        cx: &'a Context,
        snapshot: &Snapshot,
        mut inputs: Inputs,
        mut upstreams: Vec<Upstream>,
        focus: Focus,
    ) -> Result<Comparison<'a>> {
        if upstreams
            .iter()
            .any(|upstream| matches!(upstream.evidence, Evidence::LockHashesWrong))
        {
            inputs.lock_state = LockState::WrongHashes;
            inputs.last_written.records.clear();
        }
        let build = build(&inputs, &mut upstreams, snapshot.limits())?;
        let surroundings = Surroundings {
            locked: inputs.locked_charts(),
            package_folder: &snapshot.package.dir,
        };
        surroundings.require_no_stray_patch(&inputs.manifest, &inputs.series, &build)?;
        check_depth(build.tree(), snapshot.limits())?;
        let vendored = inputs.read_vendored(snapshot, build.tree())?;
        let actual =
            vendored.as_git_sees_it(snapshot, build.tree(), &inputs.last_written.records)?;
        let mut comparison = Comparison {
            patch_history: lost_patches::assess(snapshot, &inputs),
            cx,
            snapshot: snapshot.clone(),
            inputs,
            upstreams,
            build,
            vendored,
            actual,
            gave_up: BTreeSet::new(),
            focus,
            pending: Pending::None,
        };
        if comparison.upstreams.iter().any(Upstream::is_from_lock) {
            comparison.reconstruct_upstreams()?;
        }
        if comparison.patch_history == PatchHistory::NeverCommitted {
            comparison.distrust_lost_work();
        }
        Ok(comparison)
    }

    /// Turns what a patch did that is gone, and was never committed, back into hand edits.
    fn distrust_lost_work(&mut self) {
        let mut records = self.inputs.last_written.records.clone();
        for Record { files, .. } in &mut records {
            *files =
                lost_patches::without_lost_work(&self.inputs, files, &self.build, &self.actual);
        }
        self.inputs.last_written.records = records;
    }

    /// The out-of-date files that no patch can give again. Once the record is rewritten nothing
    /// knows that any more, so each command that does so has to save them.
    pub(crate) fn sole_copies(&self) -> Vec<SoleCopy> {
        let (Some(lock), PatchHistory::VersionLost) = (&self.inputs.lock, self.patch_history)
        else {
            return Vec::new();
        };
        let upstream = lock.placed_upstream();
        let mut copies = Vec::new();
        for path in tree::differing(self.expected(), &self.actual) {
            let hash = self.actual.get(&path).and_then(Entry::hash);
            let is_patched = hash != upstream.get(&path).copied();
            if is_patched
                && self.inputs.last_written.has_as(&path, hash)
                && let Some(file) = self.vendored.on_disk.get(&path)
            {
                copies.push(SoleCopy {
                    file: file.clone(),
                    path,
                });
            }
        }
        copies
    }

    /// Finds content for the upstream files that came from the lock, and builds again with it.
    fn reconstruct_upstreams(&mut self) -> Result<()> {
        let inputs = &self.inputs;
        let on_disk = tree::from_files(&self.vendored.on_disk);
        let mut views = vec![&self.actual];
        if on_disk != self.actual {
            views.push(&on_disk);
        }
        self.gave_up = reconstruct::fill(
            &self.snapshot,
            inputs,
            &self.build,
            &views,
            &mut self.upstreams,
        );
        self.build = build(inputs, &mut self.upstreams, self.snapshot.limits())?;
        self.actual = self.vendored.as_git_sees_it(
            &self.snapshot,
            self.build.tree(),
            &inputs.last_written.records,
        )?;
        Ok(())
    }

    pub(crate) fn package(&self) -> &Package {
        &self.snapshot.package
    }

    pub(crate) fn sharing(&self) -> Sharing<'_> {
        Sharing {
            cx: self.cx,
            snapshot: &self.snapshot,
            entries: &self.inputs.entries,
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.snapshot.limits()
    }

    pub(crate) fn expected(&self) -> &Tree {
        self.build.tree()
    }

    pub(crate) fn verified(&self) -> Verified {
        let manifest = &self.inputs.manifest;
        for (chart, upstream) in manifest.charts.iter().zip(&self.upstreams) {
            if upstream.is_from_lock() && self.focus.has_chart(manifest, chart) {
                return Verified::Lock;
            }
        }
        Verified::Upstream
    }

    /// Whether `--chart` takes in the chart that `path` belongs to.
    pub(crate) fn in_focus(&self, path: &TreePath) -> bool {
        let Inputs { manifest, .. } = &self.inputs;
        self.focus
            .has_path(manifest, self.inputs.locked_charts(), path)
    }

    /// The paths at which the vendored tree is not the expected one.
    pub(crate) fn differences(&self) -> BTreeSet<TreePath> {
        let mut paths = tree::differing(self.expected(), &self.actual);
        paths.retain(|path| self.in_focus(path));
        paths
    }

    /// The same, without the files of an untracked chart that has not been built.
    pub(crate) fn differences_where_built(&self) -> BTreeSet<TreePath> {
        let unbuilt = self.unbuilt_dests();
        let mut paths = self.differences();
        paths.retain(|path| !unbuilt.iter().any(|dest| path.is_within(dest)));
        paths
    }

    /// The dests that need not be there, and have no files, not even in a dest inside them.
    pub(crate) fn unbuilt_dests(&self) -> BTreeSet<TreePath> {
        if !self.inputs.is_untracked() {
            return BTreeSet::new();
        }
        let mut dests = self.inputs.all_dests();
        dests.retain(|dest| !self.actual.keys().any(|path| path.is_within(dest)));
        dests
    }

    pub(crate) fn require_readable_archives(&self) -> Result<()> {
        for (dest, archive) in &self.vendored.archives.by_dest {
            if let Err(error) = &archive.content
                && self.in_focus(dest)
            {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    /// Whether the dest of `upstream` has an archive of just its files, as Helm and bots leave it.
    pub(crate) fn has_archive_of(&self, upstream: &Upstream) -> bool {
        let dest = &upstream.locked.layout.dest;
        let archive = self.vendored.archives.by_dest.get(dest);
        let Some(Ok(held)) = archive.map(|archive| &archive.content) else {
            return false;
        };
        let published = upstream.locked.files.iter();
        let held = held
            .iter()
            .map(|(path, file)| (path.clone(), file.digest()));
        held.eq(published.map(|(path, hash)| (dest.join(path), hash.digest)))
    }

    /// The dests that have upstream's own archive, which holds no edit.
    pub(crate) fn dests_with_published_archives(&self) -> BTreeSet<&TreePath> {
        let published = self.upstreams.iter().filter(|it| self.has_archive_of(it));
        published.map(|it| &it.locked.layout.dest).collect()
    }

    /// `update`, with what else it takes to change the compared state.
    pub(crate) fn update_command(&self) -> Hint {
        match self.snapshot.at {
            At::Disk => hint!("{}", Run::Update),
            At::Index => hint!("{}, and stage what it changes", Run::Update),
            At::Commit(_) => hint!("{} with that commit checked out", Run::Update),
        }
    }

    pub(crate) fn stored_tree(&self) -> StoredTree<'_> {
        StoredTree {
            package: self.package(),
            loose: self.vendored.loose(),
            archives: &self.vendored.archives,
            actual: &self.actual,
        }
    }

    /// The downloads of the packed charts.
    pub(crate) fn published_archives(&self) -> Vec<File> {
        let upstreams = self.upstreams.iter();
        upstreams.filter_map(|it| it.archive.clone()).collect()
    }

    /// The dests that should have files, or had some, and have none.
    pub(crate) fn absent_dests(&self) -> BTreeSet<TreePath> {
        let dests = self.inputs.all_dests();
        let present: BTreeSet<&TreePath> = self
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

    /// The expected tree, with the vendored files at `paths`.
    pub(crate) fn with_edits(&self, paths: &BTreeSet<TreePath>) -> Tree {
        let mut tree = self.expected().clone();
        for path in paths {
            tree::set(&mut tree, path, self.actual.get(path).cloned());
        }
        tree
    }

    /// The overlay's file in which an edit to the vendored file `path` is recorded, if any.
    pub(crate) fn overlay_source(&self, path: &TreePath) -> Option<&TreePath> {
        let source = self.inputs.overlay.sources.get(path)?;
        let is_copy = self.actual.contains_key(path) && self.build.touching(path).is_empty();
        is_copy.then_some(source)
    }

    /// The entries that the lock should have.
    pub(crate) fn lock_entries(&self) -> Vec<LockedChart> {
        self.upstreams
            .iter()
            .map(|upstream| upstream.locked.clone())
            .collect()
    }

    /// Fails unless each patch was really applied, to content that is known.
    pub(crate) fn require_patches_applied(&self) -> Result<()> {
        match self
            .build
            .patched_unseen()
            .into_iter()
            .find(|path| self.in_focus(path))
        {
            Some(path) => Err(self.out_of_reach(path)),
            None => Ok(()),
        }
    }

    /// Fails unless the expected content of `paths` is known, and each patch was really applied.
    pub(crate) fn require_content<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<()> {
        for path in paths {
            if self
                .expected()
                .get(path)
                .is_some_and(|file| !file.is_known())
            {
                return Err(self.out_of_reach(path));
            }
        }
        self.require_patches_applied()
    }

    /// The error for an upstream file that neither the source, the cache nor the repository gave.
    pub(crate) fn out_of_reach(&self, path: &TreePath) -> Error {
        for upstream in &self.upstreams {
            if path.is_within(&upstream.locked.layout.dest)
                && let Some(error) = upstream.fetch_error()
            {
                return error.clone();
            }
        }
        let message = "the upstream copy of this file is not in the cache, and cannot be \
                       recovered from the repository";
        Error::new(
            Code::Unverified,
            message,
            "run the command without `--offline`",
        )
        .at(path)
    }
}

fn build(inputs: &Inputs, upstreams: &mut [Upstream], limits: &Limits) -> Result<Build> {
    let overlay = inputs
        .earlier_overlay
        .as_ref()
        .unwrap_or(&inputs.overlay.files);
    upstream::build(&inputs.manifest, upstreams, overlay, &inputs.series, limits)
}

fn check_depth(tree: &Tree, limits: &Limits) -> Result<()> {
    for path in tree.keys() {
        let parts = path.folders().count() as u64 + 1;
        limits
            .check(Limit::Depth, parts, "this path")
            .map_err(|error| error.at(path))?;
    }
    Ok(())
}
