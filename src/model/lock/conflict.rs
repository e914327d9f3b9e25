//! Reads a lock in which a merge left conflict markers.

use super::{Lock, LockedChart};
use crate::base::error::Result;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::text;
use crate::model::manifest::LOCK;
use crate::model::record::Record;

pub(crate) struct Reconciled {
    /// The pins on which the two sides do not disagree.
    pub(crate) lock: Lock,
    /// What was last written on each side, if the format holds that.
    pub(crate) records: Vec<Record>,
}

/// Which part of a file with conflict markers a line is in.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Shared,
    Ours,
    Ancestor,
    Theirs,
}

const MARKERS: [(&[u8], Region); 4] = [
    (b"<<<<<<<", Region::Ours),
    (b"|||||||", Region::Ancestor),
    (b"=======", Region::Theirs),
    (b">>>>>>>", Region::Shared),
];

pub(crate) fn reconcile(bytes: &[u8], limits: &Limits) -> Result<Reconciled> {
    let ours = read_side(bytes, Region::Ours, limits)?;
    let theirs = read_side(bytes, Region::Theirs, limits)?;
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

fn read_side(bytes: &[u8], side: Region, limits: &Limits) -> Result<Lock> {
    let mut kept = Vec::new();
    let mut region = Region::Shared;
    for line in text::lines(bytes) {
        if let Some((_, next)) = MARKERS.iter().find(|(marker, _)| line.starts_with(marker)) {
            region = *next;
        } else if region == side || region == Region::Shared {
            kept.extend_from_slice(line);
        }
    }
    Lock::parse(&kept, limits).map_err(|error| {
        let hint = hint!(
            "take one side with {}, then run {}",
            Run::Git.arg("checkout").arg("--ours").path(LOCK),
            Run::Update
        );
        error.without_line().with_hint(hint)
    })
}
