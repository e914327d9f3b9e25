//! A manifest in the making, which can be tried against the package before it is saved.

use std::collections::{BTreeMap, BTreeSet};

use super::distance;
use super::draft::{Draft, OwnFile};
use super::recipe::RecipeLine;
use crate::base::error::{Error, Result};
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::{Files, Tree};
use crate::effects::snapshot::Snapshot;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::Inputs;
use crate::engine::open;
use crate::engine::policy::Policy;
use crate::model::manifest::edit::{EditedManifest, Editor};
use crate::model::manifest::{
    Chart, ListItem, MANIFEST, Manifest, OverlayFolder, PATCHES, Tracking, VersionFrom,
};
use crate::model::series::{self, SERIES_FILE, SeriesEntry};
use crate::model::transform::Transform;

/// Where own files go that lie in no folder which could be their overlay.
const NEW_OVERLAY: &str = "overlay";

#[derive(Clone)]
pub(super) struct Proposal<'a> {
    /// What the package has already, if it has a manifest.
    existing: Option<&'a Inputs>,
    /// The new ones, each at an exact release.
    pub(super) charts: Vec<Chart>,
    pub(super) additions: Vec<Addition>,
    /// The new ones.
    pub(super) patches: Vec<SeriesEntry>,
    /// Those of them that are not saved yet.
    pub(super) generated: Files,
    /// Whether the recipe applies patches in a way that could be read.
    recipe_has_patches: bool,
    pub(super) ignore: Vec<String>,
    tracking: Tracking,
    /// The recipe's commands that this manifest does not stand in for.
    pub(super) untranslated: Vec<RecipeLine>,
}

/// Something for the entry of the chart at `dest`.
#[derive(Clone)]
pub(super) struct Addition {
    pub(super) dest: TreePath,
    pub(super) item: Item,
    /// The command that it stands for, if any.
    pub(super) place: Option<RecipeLine>,
}

impl Addition {
    /// Whether a `manifest` that was written earlier does the same.
    pub(super) fn is_in(&self, manifest: &Manifest) -> bool {
        let mut charts = manifest.charts.iter();
        let Some(chart) = charts.find(|chart| chart.layout.dest == self.dest) else {
            return false;
        };
        match &self.item {
            Item::Transform(transform) => chart.layout.transforms.contains(transform),
            Item::Stamp(stamp) => chart.stamps.contains(stamp),
            Item::OwnFiles(_) => chart.overlay.is_some(),
        }
    }
}

#[derive(Clone)]
pub(super) enum Item {
    Transform(Transform),
    Stamp(Transform),
    OwnFiles(Vec<OwnFile>),
}

/// The package as it would be with a proposed manifest.
pub(super) struct Trial<'a> {
    pub(super) manifest_bytes: Vec<u8>,
    /// The other files that it needs, and that are not saved yet.
    pub(super) new_files: Files,
    pub(super) comparison: Comparison<'a>,
    /// The paths at which the new charts are not as expected.
    pub(super) drift: BTreeSet<TreePath>,
    pub(super) distance: usize,
}

/// Whether a manifest spells out its series.
#[derive(Clone, Copy, PartialEq)]
enum PatchList {
    Omitted,
    Written,
}

impl<'p> Proposal<'p> {
    /// The draft's charts, with none of its changes yet.
    pub(super) fn new(draft: &Draft, existing: Option<&'p Inputs>) -> Proposal<'p> {
        Proposal {
            existing,
            charts: draft.charts.clone(),
            additions: Vec::new(),
            patches: Vec::new(),
            generated: Files::new(),
            recipe_has_patches: draft.has_patches(),
            ignore: draft.ignore.clone(),
            tracking: draft.tracking,
            untranslated: draft.untranslated.clone(),
        }
    }

    pub(super) fn with_item(
        &self,
        dest: &TreePath,
        item: Item,
        place: Option<&RecipeLine>,
    ) -> Proposal<'p> {
        let mut proposal = self.clone();
        proposal.additions.push(Addition {
            dest: dest.clone(),
            item,
            place: place.cloned(),
        });
        proposal
    }

    pub(super) fn with_patch(&self, entry: SeriesEntry) -> Proposal<'p> {
        let mut proposal = self.clone();
        proposal.patches.push(entry);
        proposal
    }

    pub(super) fn with_chart_changed(
        &self,
        dest: &TreePath,
        change: impl FnOnce(&mut Chart),
    ) -> Proposal<'p> {
        let mut proposal = self.clone();
        if let Some(chart) = proposal
            .charts
            .iter_mut()
            .find(|it| it.layout.dest == *dest)
        {
            change(chart);
        }
        proposal
    }

    /// The command of a transform, and the version that it spells out, if a placeholder stands for
    /// that.
    pub(super) fn spelled_version<'s>(
        &'s self,
        addition: &'s Addition,
    ) -> Option<(&'s RecipeLine, &'s str)> {
        let Item::Transform(transform) = &addition.item else {
            return None;
        };
        let place = addition.place.as_ref()?;
        let mut charts = self.charts.iter();
        let chart = charts.find(|chart| chart.layout.dest == addition.dest)?;
        let version = chart.request.version.as_deref()?.trim_start_matches('v');
        let is_kept = transform
            .action
            .texts()
            .iter()
            .any(|it| it.contains(version));
        (place.text.contains(version) && !is_kept).then_some((place, version))
    }

    /// The existing patches, and then the new ones.
    pub(super) fn series(&self) -> Vec<SeriesEntry> {
        let existing = self.existing.iter().flat_map(|inputs| &inputs.entries);
        existing.chain(&self.patches).cloned().collect()
    }

    pub(super) fn trial<'a>(&self, cx: &'a Context, snapshot: &Snapshot) -> Result<Trial<'a>> {
        self.best_trial(cx, snapshot).map_err(without_manifest_line)
    }

    /// The manifest has a `patches` list only if it would not get the right series without one.
    fn best_trial<'a>(&self, cx: &'a Context, snapshot: &Snapshot) -> Result<Trial<'a>> {
        let mut new_files = self.generated.clone();
        let charts = self.full_charts(snapshot, &mut new_files)?;
        let snapshot = &snapshot.with_unsaved(&new_files);
        let spell = |list| self.spell(&charts, list, snapshot.limits());
        let try_out = |proposed| self.try_out(cx, snapshot, proposed, &new_files);

        let plain = spell(PatchList::Omitted)?;
        let patch_files = patch_files(snapshot)?;
        let has_series_file = patch_files.contains(SERIES_FILE);
        let is_decided =
            plain.manifest.patches.is_some() || (has_series_file && self.existing.is_some());
        if is_decided
            || (!has_series_file
                && series::order(&plain.manifest, &patch_files, None)? == self.series())
        {
            return try_out(plain);
        }
        let by_recipe = try_out(spell(PatchList::Written)?)?;
        if !has_series_file {
            return Ok(by_recipe);
        }
        // The series file is followed, unless the vendored files show that the recipe does not.
        match try_out(plain) {
            Ok(by_file) if by_file.distance <= by_recipe.distance => Ok(by_file),
            Err(error) if !self.recipe_has_patches => Err(error),
            Ok(_) | Err(_) => Ok(by_recipe),
        }
    }

    /// The charts with their additions. The files of a new overlay are added to `new_files`.
    fn full_charts(&self, snapshot: &Snapshot, new_files: &mut Files) -> Result<Vec<Chart>> {
        let mut charts = self.charts.clone();
        let has_several = charts.len() > 1;
        for chart in &mut charts {
            let mut own_files = BTreeMap::new();
            for addition in self
                .additions
                .iter()
                .filter(|it| it.dest == chart.layout.dest)
            {
                match &addition.item {
                    Item::Transform(transform) => chart.layout.transforms.push(transform.clone()),
                    Item::Stamp(stamp) => chart.stamps.push(stamp.clone()),
                    Item::OwnFiles(files) => {
                        own_files.extend(files.iter().map(|own| (&own.name, own)))
                    }
                }
            }
            if own_files.is_empty() {
                continue;
            }
            let own_files = Vec::from_iter(own_files.into_values());
            let path = match folder_of_just(&own_files, snapshot)? {
                Some(folder) => folder,
                None => {
                    let name = if has_several {
                        chart.layout.dest.name()
                    } else {
                        ""
                    };
                    let folder = free_folder(&path::join(NEW_OVERLAY, name), snapshot, new_files)?;
                    new_files.extend(
                        own_files
                            .iter()
                            .map(|own| (folder.join(&own.name), own.file.clone())),
                    );
                    folder
                }
            };
            chart.overlay = Some(OverlayFolder { path, line: 1 });
        }
        Ok(charts)
    }

    fn spell(
        &self,
        charts: &[Chart],
        patch_list: PatchList,
        limits: &Limits,
    ) -> Result<EditedManifest> {
        let mut editor = match self.existing {
            Some(inputs) => inputs.editor(limits)?,
            None if self.tracking == Tracking::Untracked => {
                Editor::new(b"tracked: false\n", limits)?
            }
            None => Editor::new(b"", limits)?,
        };
        for chart in charts {
            editor.push("charts", &ListItem::chart(chart))?;
        }
        if self
            .existing
            .is_some_and(|inputs| inputs.manifest.patches.is_some())
        {
            for item in series::list_items(&self.patches) {
                editor.push("patches", &item)?;
            }
        } else if patch_list == PatchList::Written {
            editor.set_list("patches", &series::list_items(&self.series()))?;
        }
        // An earlier import may have put there what now gets an entry.
        let rules = self
            .existing
            .iter()
            .flat_map(|inputs| inputs.manifest.ignore.iter().enumerate().rev());
        for (index, rule) in rules {
            if charts.iter().any(|chart| is_place_of(chart, rule.as_str())) {
                editor.remove("ignore", index)?;
            }
        }
        for path in &self.ignore {
            editor.push("ignore", &ListItem::text(path))?;
        }
        editor.finish()
    }

    fn try_out<'a>(
        &self,
        cx: &'a Context,
        snapshot: &Snapshot,
        proposed: EditedManifest,
        new_files: &Files,
    ) -> Result<Trial<'a>> {
        let mut inputs = match self.existing {
            Some(existing) => existing.with_edited_manifest(snapshot, proposed.manifest)?,
            None => Inputs::unlocked(snapshot, proposed.manifest)?,
        };
        self.hold_to_vendored_releases(&mut inputs)?;
        let comparison = open::compare_inputs(cx, snapshot, inputs, Policy::Update)?;
        let mut drift = comparison.differences_where_built();
        drift.retain(|path| {
            self.charts
                .iter()
                .any(|chart| path.is_within(&chart.layout.dest))
        });
        let part = |tree: &Tree| {
            Tree::from_iter(
                drift
                    .iter()
                    .filter_map(|path| Some((path.clone(), tree.get(path)?.clone()))),
            )
        };
        Ok(Trial {
            manifest_bytes: proposed.bytes,
            new_files: new_files.clone(),
            distance: distance::between(&part(comparison.expected()), &part(&comparison.actual)),
            drift,
            comparison,
        })
    }

    /// A range in the parent's Chart.yaml would lead to the newest release, not the vendored one.
    fn hold_to_vendored_releases(&self, inputs: &mut Inputs) -> Result<()> {
        for Chart {
            request,
            layout,
            from,
            ..
        } in &mut inputs.manifest.charts
        {
            let proposed = self
                .charts
                .iter()
                .find(|chart| chart.layout.dest == layout.dest);
            let Some(pinned) = proposed.filter(|_| *from == Some(VersionFrom::Parent)) else {
                continue;
            };
            if !request.allows(pinned.request.version.as_deref()) {
                return Err(Error::invalid(
                    "the parent declares another version",
                    "give the entry a source",
                ));
            }
            request.version.clone_from(&pinned.request.version);
        }
        Ok(())
    }
}

pub(super) fn patch_files(snapshot: &Snapshot) -> Result<BTreeSet<InputPath>> {
    Ok(snapshot
        .list(PATCHES, &|_| false)?
        .into_iter()
        .map(Into::into)
        .collect())
}

/// Whether `path` is the dest of `chart`, or an archive of it.
fn is_place_of(chart: &Chart, path: &str) -> bool {
    let dest = chart.layout.dest.as_str();
    path == dest
        || (chart.layout.is_packed()
            && path.starts_with(&format!("{dest}-"))
            && path.ends_with(".tgz"))
}

/// The folder of the package that holds `files` as the chart does, and no others.
fn folder_of_just(files: &[&OwnFile], snapshot: &Snapshot) -> Result<Option<TreePath>> {
    let folder = files[0]
        .source
        .as_str()
        .strip_suffix(&format!("/{}", files[0].name));
    let Some(Ok(folder)) = folder.map(TreePath::parse) else {
        return Ok(None);
    };
    let is_there = |own: &&OwnFile| own.source.as_str() == folder.join(&own.name).as_str();
    let all = snapshot.list(folder.as_str(), &|_| false)?;
    let count = all.len() - snapshot.ignored(&all)?.len();
    let is_apart = !path::is_within(folder.as_str(), PATCHES);
    Ok((is_apart && count == files.len() && files.iter().all(is_there)).then_some(folder))
}

/// `wanted`, or that with a number if something is there.
fn free_folder(wanted: &str, snapshot: &Snapshot, new_files: &Files) -> Result<TreePath> {
    let snapshot = snapshot.with_unsaved(new_files);
    let mut name = wanted.to_owned();
    let mut number = 1;
    while snapshot.kind(&name)?.is_some() {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    TreePath::parse(&name).map_err(|why| Error::invalid(why, "write the `overlay` key by hand"))
}

/// There is no manifest yet for a line number to point into.
fn without_manifest_line(error: Error) -> Error {
    if error.finding().path() == Some(MANIFEST) {
        error.without_line()
    } else {
        error
    }
}
