//! Opens a package without one of its charts, as that chart cannot be fetched or patched.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::effects::snapshot::Snapshot;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::Inputs;
use crate::engine::named_files::NamedFiles;
use crate::engine::open;
use crate::engine::policy::Policy;
use crate::model::series::{SeriesEntry, SeriesPatch};

/// The package as if its manifest had no chart `name`, and its patches nothing for that chart.
/// `inputs` have no series yet.
pub(super) fn compare_without<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: &Inputs,
    name: &str,
) -> Result<Comparison<'a>> {
    let sorter = PatchSorter {
        snapshot,
        inputs,
        name,
        named: NamedFiles::new(snapshot, inputs),
    };
    let mut rest = inputs.clone();
    let charts = &mut rest.manifest.charts;
    charts.retain(|chart| chart.request.name != name);
    for entry in &inputs.entries {
        rest.series.extend(sorter.remainder(entry)?);
    }
    let comparison = open::compare_inputs(cx, snapshot, rest, Policy::ReviseLocked)?;
    comparison.require_patches_applied()?;
    Ok(comparison)
}

/// Whose files a patch, or one section of it, names.
enum Owner {
    RemovedChart,
    OtherCharts,
    Both,
    Unknown,
}

/// Tells the patches of the removed chart from the others by their headers.
struct PatchSorter<'a> {
    snapshot: &'a Snapshot,
    inputs: &'a Inputs,
    name: &'a str,
    named: NamedFiles<'a>,
}

impl PatchSorter<'_> {
    /// What the patch of `entry` has for the other charts, if anything.
    fn remainder(&self, entry: &SeriesEntry) -> Result<Option<SeriesPatch>> {
        let mut charts = self.inputs.manifest.charts.iter();
        let is_last_chart = charts.all(|chart| chart.request.name == self.name);
        if is_last_chart || entry.chart.as_deref() == Some(self.name) {
            return Ok(None);
        }
        let parse = || self.inputs.parse(entry, self.snapshot.limits());
        let remainder = match self.owner(entry, self.inputs.files[&entry.file].bytes()) {
            Owner::RemovedChart => return Ok(None),
            Owner::OtherCharts | Owner::Unknown => parse()?,
            Owner::Both => self.without_own_sections(&parse()?)?,
        };
        Ok(Some(remainder))
    }

    fn without_own_sections(&self, whole: &SeriesPatch) -> Result<SeriesPatch> {
        let mut text = whole.patch.header().to_vec();
        for section in whole.patch.section_texts() {
            match self.owner(&whole.entry, section) {
                Owner::RemovedChart => {}
                Owner::OtherCharts => text.extend(section),
                Owner::Both | Owner::Unknown => return Err(self.inseparable(whole)),
            }
        }
        SeriesPatch::parse(whole.entry.clone(), text, self.snapshot.limits())
    }

    fn owner(&self, entry: &SeriesEntry, text: &[u8]) -> Owner {
        let files: BTreeSet<TreePath> = self.named.in_text(entry, text);
        let is_removed = |path: &TreePath| {
            let chart = self.inputs.manifest.owner(path);
            chart.is_some_and(|chart| chart.request.name == self.name)
        };
        if files.is_empty() {
            Owner::Unknown
        } else if files.iter().all(is_removed) {
            Owner::RemovedChart
        } else if files.iter().any(is_removed) {
            Owner::Both
        } else {
            Owner::OtherCharts
        }
    }

    fn inseparable(&self, patch: &SeriesPatch) -> Error {
        let message = format!(
            "the paths in this patch do not show which part of it is for `{}`",
            self.name
        );
        let hint = hint!(
            "give it a `chart` in the manifest's `patches` list, or drop it with {}",
            Run::PatchDrop.arg(patch.file().name()).arg("--force"),
        );
        Error::invalid(message, hint).at(patch.file())
    }
}
