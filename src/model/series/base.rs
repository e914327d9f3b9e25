//! The stages of the pipeline that make the base, and what they leave on the way.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree, Tree};
use crate::model::layout;
use crate::model::lock::LockedChart;
use crate::model::manifest::{MANIFEST, Manifest};
use crate::model::transform::{self, ChartVersions, Placeholders, TransformEffect};

/// All that a base is made from.
pub(crate) struct BaseInputs<'a> {
    pub(crate) charts: Vec<ChartInput<'a>>,
    /// The files of all overlays, at their paths in the dests.
    pub(crate) overlay: &'a Tree,
    pub(crate) limits: &'a Limits,
}

/// One chart's upstream.
pub(crate) struct ChartInput<'a> {
    pub(crate) locked: &'a LockedChart,
    /// The files below `path`.
    pub(crate) files: &'a Tree,
    /// Those that the transforms change, as the lock has them, if upstream is out of reach.
    pub(crate) locked_results: Option<&'a Tree>,
}

/// How a base came about.
#[derive(Clone, Debug, Default)]
pub(crate) struct BaseHistory {
    /// The upstream files at their dests, as they were published.
    pub(crate) pristine: Tree,
    /// For each chart whose transforms have run, by its dest.
    pub(crate) transformed: BTreeMap<TreePath, TransformedChart>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TransformedChart {
    /// One for each transform.
    pub(crate) effects: Vec<TransformEffect>,
    /// The files that differ from upstream's, by their names in upstream.
    pub(crate) hashes: HashTree,
}

impl BaseInputs<'_> {
    pub(super) fn place(&self) -> Tree {
        let charts = self.charts.iter();
        layout::place(charts.map(|chart| (&chart.locked.layout, chart.files)))
    }

    /// Changes the files of `chart` in `base`. `None` if the lock has stood in for that.
    pub(super) fn transform(
        &self,
        chart: &ChartInput<'_>,
        base: &mut Tree,
    ) -> Result<Option<TransformedChart>> {
        let layout = &chart.locked.layout;
        let dests = self.charts.iter().map(|other| &other.locked.layout.dest);
        let mut own = base.clone();
        own.retain(|path, _| layout::owner(dests.clone(), path) == Some(&layout.dest));
        if let Some(results) = chart.locked_results {
            let mut placed = layout::place([(layout, results)].into_iter());
            placed.retain(|path, _| own.contains_key(path));
            base.append(&mut placed);
            return Ok(None);
        }
        let placeholders = Placeholders {
            version: chart.locked.pin.version.clone(),
            of_chart: ChartVersions::of(chart.files, self.limits),
        };
        let effects = transform::run_on_chart(
            &layout.transforms,
            &layout.dest,
            &mut own,
            &placeholders,
            self.limits,
        )
        .map_err(|error| error.at(MANIFEST))?;
        let mut hashes = HashTree::new();
        for (path, file) in own {
            if base.get(&path) != Some(&file) {
                tree::set(&mut hashes, &layout.upstream_name(&path), file.hash());
                base.insert(path, file);
            }
        }
        Ok(Some(TransformedChart { effects, hashes }))
    }

    pub(super) fn lay_over(&self, manifest: &Manifest, base: &mut Tree) -> Result<()> {
        for (path, file) in self.overlay {
            if let Some(obstacle) = tree::obstacle(base, path) {
                let message = format!("the overlay's `{path}` cannot exist beside `{obstacle}`");
                let hint = "rename it, or leave the other out with the chart's `remove`";
                let line = manifest.owner(path).map_or(1, |chart| chart.line);
                return Err(Error::invalid(message, hint).at_line(MANIFEST, line));
            }
            base.insert(path.clone(), file.clone());
        }
        Ok(())
    }
}
