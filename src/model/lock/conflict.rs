//! Reads a lock in which a merge left conflict markers.

use super::{Lock, LockedChart};
use crate::base::conflict_markers;
use crate::base::error::Result;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::model::manifest::LOCK;
use crate::model::record::Record;

pub(crate) struct Reconciled {
    /// The pins on which the two sides do not disagree.
    pub(crate) lock: Lock,
    /// What was last written on each side, if the format holds that.
    pub(crate) records: Vec<Record>,
}

pub(crate) fn reconcile(bytes: &[u8], limits: &Limits) -> Result<Reconciled> {
    let [ours, theirs] = conflict_markers::sides(bytes);
    let ours = read_side(&ours, limits)?;
    let theirs = read_side(&theirs, limits)?;
    let records = ours.record().into_iter().chain(theirs.record()).collect();
    // The merge brings in whatever else a migration on one side wrote.
    let format = ours.format.max(theirs.format);

    let mut charts: Vec<LockedChart> = Vec::new();
    for chart in &ours.charts {
        if theirs
            .at_dest(&chart.layout.dest)
            .is_none_or(|other| other.pin == chart.pin)
        {
            charts.push(chart.clone());
        }
    }
    for chart in theirs.charts {
        if ours.at_dest(&chart.layout.dest).is_none() {
            charts.push(chart);
        }
    }
    Ok(Reconciled {
        lock: Lock {
            format,
            charts,
            ..ours
        },
        records,
    })
}

fn read_side(bytes: &[u8], limits: &Limits) -> Result<Lock> {
    Lock::parse(bytes, limits).map_err(|error| {
        let hint = hint!(
            "take one side with {}, then run {}",
            Run::Git.arg("checkout").arg("--ours").path(LOCK),
            Run::Update
        );
        error.without_line().with_hint(hint)
    })
}
