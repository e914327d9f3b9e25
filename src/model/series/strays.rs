//! Refuses a patch that was written for something near the package's charts, and found namesakes in
//! one of them. The manifest alone cannot show that.

use super::SeriesPatch;
use super::build::Build;
use crate::base::error::{Error, Result};
use crate::base::{path, snippet};
use crate::model::lock::LockedChart;
use crate::model::manifest::{Manifest, PATCHES};
use crate::model::patch::{self, Applied, Dest, Elsewhere};

/// What is known of a package beyond its manifest.
pub(crate) struct Surroundings<'a> {
    pub(crate) locked: &'a [LockedChart],
    /// From the repository's root.
    pub(crate) package_folder: &'a str,
}

impl Surroundings<'_> {
    /// Fails if a patch for a chart that is gone, or for the package's files, went into a chart.
    /// `build` is what `series` gave.
    pub(crate) fn require_no_stray_patch(
        &self,
        manifest: &Manifest,
        series: &[SeriesPatch],
        build: &Build,
    ) -> Result<()> {
        let dests = manifest.dests();
        let gone = self.gone_charts(manifest);
        for (patch, applied) in series.iter().zip(&build.applied) {
            if !is_confirmed(patch, manifest) {
                self.require_not_stray(patch, applied, &dests, &gone)
                    .map_err(|error| snippet::attach(error.at(patch.file()), &patch.bytes))?;
            }
        }
        Ok(())
    }

    fn require_not_stray(
        &self,
        patch: &SeriesPatch,
        applied: &Applied,
        dests: &[Dest],
        gone: &[Dest],
    ) -> Result<()> {
        let mut places = vec![Elsewhere::Package(self.package_folder)];
        for chart in gone {
            let has_namesake = dests.iter().any(|dest| dest.chart == chart.chart);
            if is_in_folder_of(patch, &chart.chart) && !has_namesake {
                return Err(in_folder_of_gone_chart(chart));
            }
            places.push(Elsewhere::GoneChart(chart));
        }
        for place in places {
            patch::require_not_for(place, &patch.patch, &patch.scope(dests), applied)?;
        }
        Ok(())
    }

    fn gone_charts(&self, manifest: &Manifest) -> Vec<Dest> {
        self.locked
            .iter()
            .filter(|locked| self.is_gone(locked, manifest))
            .map(|locked| Dest {
                chart: locked.name.clone(),
                path: locked.layout.dest.clone(),
                source_folder: locked.layout.path.clone(),
            })
            .collect()
    }

    /// Whether `manifest` has no chart at the dest of `locked`, and has not moved it to a new one.
    fn is_gone(&self, locked: &LockedChart, manifest: &Manifest) -> bool {
        !manifest.charts.iter().any(|chart| {
            let dest = &chart.layout.dest;
            let is_new_dest = self.locked.iter().all(|other| other.layout.dest != *dest);
            *dest == locked.layout.dest || (is_new_dest && chart.request.name == locked.name)
        })
    }
}

/// Whether the user has said where the patch goes. Options that were worked out for a line of a
/// series file do not count.
fn is_confirmed(patch: &SeriesPatch, manifest: &Manifest) -> bool {
    let entry = &patch.entry;
    if manifest.patches.is_some() {
        return entry.chart.is_some() || entry.strip.is_some();
    }
    let chart = entry.chart.as_deref();
    chart.is_some_and(|chart| is_in_folder_of(patch, chart))
}

fn is_in_folder_of(patch: &SeriesPatch, chart: &str) -> bool {
    path::parent(patch.file().as_str()) == path::join(PATCHES, chart)
}

fn in_folder_of_gone_chart(gone: &Dest) -> Error {
    let message = format!(
        "this patch is in the folder of `{}`, a chart that is gone",
        gone.chart
    );
    let hint = "delete the patch and any line that names it; if it is for another chart, move it";
    Error::invalid(message, hint)
}
