//! Compares what a source served with what the lock pins.

use super::{Evidence, Upstream};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::tree::{self, HashTree};
use crate::base::wording;
use crate::effects::source::FetchRequest;
use crate::engine::context::Context;
use crate::model::lock::LockedChart;
use crate::model::manifest::LOCK;

/// The files are what is pinned: other files are an error, and the same ones packed anew a warning.
pub(super) fn verify_against_lock(
    cx: &Context,
    fetch: FetchRequest<'_>,
    upstream: &mut Upstream,
    locked: &LockedChart,
) -> Result<()> {
    let served = &upstream.locked;
    let is_same_download = served.pin.id() == locked.pin.id();
    let differing = if served.layout.path == locked.layout.path {
        tree::differing(&locked.files, &served.files)
    } else if is_same_download {
        return Ok(());
    } else {
        tree::differing(&locked.files, &files_at_locked_path(cx, fetch, locked)?)
    };
    if differing.is_empty() {
        if !is_same_download {
            upstream.findings.push(repacked(served, locked));
        }
        return Ok(());
    }
    let cause = format!("these files differ: {}", wording::list_some(&differing, 20));
    if !is_same_download {
        return Err(upstream_changed(served, locked).with_cause(cause));
    }
    upstream
        .findings
        .push(wrong_hashes(served).with_cause(cause));
    upstream.evidence = Evidence::LockHashesWrong;
    Ok(())
}

/// What the source now has below the `path` that the lock was written for.
fn files_at_locked_path(
    cx: &Context,
    fetch: FetchRequest<'_>,
    locked: &LockedChart,
) -> Result<HashTree> {
    let path = locked.layout.path.as_ref();
    let fetched = cx.sources.fetch(FetchRequest { path, ..fetch })?;
    Ok(fetched
        .map(|fetched| tree::hash_files(&fetched.files))
        .unwrap_or_default())
}

fn repacked(served: &LockedChart, locked: &LockedChart) -> Finding {
    let message = format!(
        "`{}` has the locked files, but comes as {} instead of {}",
        served.name,
        served.pin.id(),
        locked.pin.id(),
    );
    Finding::new(Code::Repacked, message)
        .at(LOCK)
        .with_hint(hint!("run {} to record that", Run::Update))
}

fn wrong_hashes(served: &LockedChart) -> Finding {
    let message = format!(
        "the lock's listing of `{}` is not that of the download that it pins",
        served.name
    );
    Finding::new(Code::LockStale, message)
        .at(LOCK)
        .with_hint(hint!("run {} to write the lock again", Run::Update))
}

fn upstream_changed(served: &LockedChart, locked: &LockedChart) -> Error {
    let message = format!(
        "{} serves other files than the locked ones: {}, where the lock has {}",
        served.pin.url,
        served.pin.id(),
        locked.pin.id(),
    );
    let version = served.pin.version.as_deref().unwrap_or("latest");
    let accept = Run::Upgrade
        .arg("--chart")
        .arg(&served.name)
        .arg("--to")
        .arg(version);
    Error::new(
        Code::UpstreamChanged,
        message,
        hint!("find out why; to accept it, run {}", accept),
    )
}
