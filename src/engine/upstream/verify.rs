//! Compares what a source served with what the lock pins.

use super::{Evidence, Upstream, assemble};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::tree::{self, HashTree};
use crate::base::wording;
use crate::effects::source::FetchRequest;
use crate::engine::context::Context;
use crate::model::lock::LockedChart;
use crate::model::manifest::LOCK;
use crate::model::source::Pin;

/// The files are what is pinned: other files are an error, and the same ones packed anew a warning.
pub(super) fn verify_against_lock(
    cx: &Context,
    fetch: FetchRequest<'_>,
    upstream: &mut Upstream,
    locked: &LockedChart,
) -> Result<()> {
    let served = &upstream.locked;
    let changed = changed_download(served, locked);
    let differing = if served.layout.fetches_like(&locked.layout) {
        tree::differing(&locked.files, &served.files)
    } else if changed.is_none() {
        return Ok(());
    } else {
        tree::differing(&locked.files, &files_as_locked(cx, fetch, locked)?)
    };
    if differing.is_empty() {
        let warning = changed.map(|pins| repacked(served, pins));
        upstream.findings.extend(warning);
        return Ok(());
    }
    let cause = format!("these files differ: {}", wording::list_some(&differing, 20));
    if let Some(pins) = changed {
        return Err(upstream_changed(served, pins).with_cause(cause));
    }
    upstream
        .findings
        .push(wrong_hashes(served).with_cause(cause));
    upstream.evidence = Evidence::LockHashesWrong;
    Ok(())
}

/// The served and the locked pin of the chart, or of one of its subcharts, if the two differ.
fn changed_download<'a>(served: &'a LockedChart, locked: &'a LockedChart) -> Option<[&'a Pin; 2]> {
    let mut pairs = vec![[&served.pin, &locked.pin]];
    for subchart in &served.subcharts {
        let mut others = locked.subcharts.iter();
        let other = others.find(|other| other.folder == subchart.folder);
        pairs.extend(other.map(|other| [&subchart.pin, &other.pin]));
    }
    pairs
        .into_iter()
        .find(|[served, locked]| served.id() != locked.id())
}

/// What the source now gives for the layout that the lock was written for.
fn files_as_locked(
    cx: &Context,
    fetch: FetchRequest<'_>,
    locked: &LockedChart,
) -> Result<HashTree> {
    let path = locked.layout.path.as_ref();
    let fetch = FetchRequest { path, ..fetch };
    let upstream = assemble::upstream(cx, &locked.as_chart(), fetch, Some(locked))?;
    Ok(upstream
        .map(|upstream| upstream.locked.files)
        .unwrap_or_default())
}

fn repacked(chart: &LockedChart, [served, locked]: [&Pin; 2]) -> Finding {
    let message = format!(
        "`{}` has the locked files, but its digest is now {} instead of {}",
        chart.name,
        served.id(),
        locked.id(),
    );
    Finding::new(Code::Repacked, message)
        .at(LOCK)
        .with_hint(hint!("run {} to record that", Run::Update))
}

fn wrong_hashes(served: &LockedChart) -> Finding {
    let message = format!(
        "the lock's file hashes for `{}` do not match the download",
        served.name
    );
    Finding::new(Code::LockStale, message)
        .at(LOCK)
        .with_hint(hint!("run {} to write the lock again", Run::Update))
}

fn upstream_changed(chart: &LockedChart, [served, locked]: [&Pin; 2]) -> Error {
    let message = format!(
        "{} now serves files that differ from the locked ones: {}, where the lock has {}",
        served.url,
        served.id(),
        locked.id(),
    );
    let version = chart.pin.version.as_deref().unwrap_or("latest");
    let accept = Run::Upgrade
        .arg("--chart")
        .arg(&chart.name)
        .arg("--to")
        .arg(version);
    Error::new(
        Code::UpstreamChanged,
        message,
        hint!("find out why; to accept it, run {}", accept),
    )
}
