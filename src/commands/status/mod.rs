//! `status`: what an offline `check` finds, as one state and one next step for each package.

mod state;

use std::path::PathBuf;

use serde::Serialize;

pub(crate) use self::state::PackageState;
use self::state::StateReader;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::Hint;
use crate::base::outcome::Outcome;
use crate::commands::check;
use crate::commands::upgrade::{self, StoppedUpgrade};
use crate::effects::settings::Settings;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::policy::Policy;
use crate::engine::select::Selection;

/// The package's findings are sorted, so that the first one is the reason for `state`.
#[derive(Debug, Serialize)]
pub(crate) struct PackageStatus {
    pub(crate) state: PackageState,
    /// The hint of the first finding.
    pub(crate) next: Option<Hint>,
    pub(crate) upgrade: Option<StoppedUpgrade>,
}

impl PackageStatus {
    fn new(state: PackageState) -> PackageStatus {
        PackageStatus {
            state,
            next: None,
            upgrade: None,
        }
    }
}

/// Every outcome has its details, whatever went wrong in the package.
pub(crate) fn status(cx: &Context, paths: &[PathBuf]) -> Result<Vec<Outcome<PackageStatus>>> {
    let cx = &offline(cx);
    let selection = Selection::to_check(cx, paths, &At::Disk, None)?;
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        package_status(cx, package, diagnostics)
    });
    for outcome in &mut outcomes {
        add_next_step(outcome);
    }
    Ok(outcomes)
}

fn offline(cx: &Context) -> Context {
    let mut settings = Settings::clone(&cx.settings);
    settings.offline = true;
    Context::new(settings, cx.cwd.clone(), cx.focus.clone())
}

fn package_status(
    cx: &Context,
    package: &Package,
    diagnostics: &mut Diagnostics,
) -> Result<PackageStatus> {
    let snapshot = Snapshot::new(package, At::Disk)?;
    let examined = match check::examine(cx, package, &At::Disk, Policy::Check, diagnostics) {
        Ok(examined) => Some(examined),
        Err(error) if error.code() == Code::UpgradeUnfinished => {
            return Ok(stopped_upgrade(&snapshot, error.into(), diagnostics));
        }
        Err(error) => {
            diagnostics.report(error);
            None
        }
    };
    let comparison = examined.as_ref().map(|(_guard, comparison)| comparison);
    let states = StateReader::new(&snapshot, comparison);
    let findings = &mut diagnostics.findings;
    findings.sort_by_cached_key(|finding| states.of(finding));
    Ok(PackageStatus::new(match findings.first() {
        Some(finding) => states.of(finding),
        None => PackageState::Clean,
    }))
}

/// `unfinished` is what `check` says of the upgrade. A saved state that is damaged, or a file that
/// needs a choice, comes before it, since `--continue` would fail on those.
fn stopped_upgrade(
    snapshot: &Snapshot,
    unfinished: Finding,
    diagnostics: &mut Diagnostics,
) -> PackageStatus {
    let mut status = PackageStatus::new(PackageState::UpgradeStopped);
    match upgrade::describe_stopped(snapshot, diagnostics) {
        Ok(upgrade) => status.upgrade = upgrade,
        Err(error) => diagnostics.report(error),
    }
    diagnostics.report(unfinished);
    status
}

/// Hints are spelled for the user only once they are in an outcome. A package that was skipped or
/// removed gets its state here too.
fn add_next_step(outcome: &mut Outcome<PackageStatus>) {
    let first = outcome.findings.first();
    let state = first.map_or(PackageState::Clean, |finding| finding.code.into());
    let status = outcome
        .details
        .get_or_insert_with(|| PackageStatus::new(state));
    status.next = first.and_then(|finding| finding.hint.clone());
}
