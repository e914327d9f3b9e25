//! What is to be dropped: a patch, or its use for one chart.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::hint::{CommandLine, Run, hint};
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::effects::snapshot::Snapshot;
use crate::engine::focus::Focus;
use crate::engine::inputs::Inputs;
use crate::engine::named_files::NamedFiles;
use crate::model::series::{SeriesEntry, SeriesPatch};

pub(super) struct Target<'a> {
    pub(super) file: &'a InputPath,
    focus: &'a Focus,
    /// The chart to take it off, if `--chart` names one that the series gives it to.
    chart: Option<&'a str>,
}

impl<'a> Target<'a> {
    pub(super) fn new(inputs: &Inputs, file: &'a InputPath, focus: &'a Focus) -> Target<'a> {
        let is_given_to = |chart: &&str| {
            let mut entries = inputs.entries.iter();
            entries.any(|entry| entry.file == *file && entry.chart.as_deref() == Some(chart))
        };
        Target {
            file,
            focus,
            chart: focus.chart_name().filter(is_given_to),
        }
    }

    pub(super) fn includes(&self, entry: &SeriesEntry) -> bool {
        let is_for_chart = self.chart.is_none() || self.chart == entry.chart.as_deref();
        entry.file == *self.file && is_for_chart
    }

    pub(super) fn places_in(&self, series: &[SeriesPatch]) -> Vec<usize> {
        let places = 0..series.len();
        places
            .filter(|place| self.includes(&series[*place].entry))
            .collect()
    }

    /// The command that drops just this.
    pub(super) fn command(&self) -> CommandLine {
        let command = Run::PatchDrop.arg(self.file.name());
        match self.chart {
            Some(chart) => command.arg("--chart").arg(chart),
            None => command,
        }
    }

    /// The vendored files that the patch's headers name.
    pub(super) fn named_files(&self, snapshot: &Snapshot, inputs: &Inputs) -> BTreeSet<TreePath> {
        let named = NamedFiles::new(snapshot, inputs);
        let text = inputs.files[self.file].bytes();
        let entries = inputs.entries.iter().filter(|entry| self.includes(entry));
        entries
            .flat_map(|entry| named.in_text(entry, text))
            .collect()
    }

    /// Fails if one of the patch's `files` lies outside `--chart`.
    pub(super) fn require_in_focus(
        &self,
        inputs: &Inputs,
        files: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let locked = inputs.locked_charts();
        for path in files {
            if !self.focus.has_path(&inputs.manifest, locked, path) {
                let message = format!("this patch changes `{path}`, which `--chart` leaves out");
                let hint = hint!(
                    "to drop it for every chart, run {}",
                    Run::PatchDrop.arg(self.file.name())
                );
                return Err(Error::invalid(message, hint).at(self.file));
            }
        }
        Ok(())
    }
}
