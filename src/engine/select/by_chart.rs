//! Narrows a selection to the packages that have the chart that `--chart` names.

use std::collections::BTreeSet;

use super::{Selection, lock_of, manifest_of};
use crate::base::error::{Error, Result};
use crate::base::wording;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::context::Context;

/// How many charts the error for a wrong name lists.
const MOST_NAMES: usize = 20;

/// Keeps the packages whose manifest or lock has the chart, or whose manifest had it in the commit
/// `since`. Keeping none is an error.
pub(super) fn narrow(
    cx: &Context,
    selection: &mut Selection,
    at: &At,
    since: Option<&str>,
) -> Result<()> {
    let Some(wanted) = cx.focus.chart_name() else {
        return Ok(());
    };
    let mut all_names = BTreeSet::new();
    let mut may_have_chart = |package: &Package, at: &At| {
        // A manifest that cannot be read may have the chart, so its package stays.
        let Some(names) = chart_names(package, at) else {
            return true;
        };
        let has_chart = names.contains(wanted);
        all_names.extend(names);
        has_chart || may_have_had(package, wanted, at, since)
    };
    selection
        .packages
        .retain(|package| may_have_chart(package, at));
    selection
        .skipped
        .retain(|skipped| may_have_chart(&skipped.folder, at));
    selection
        .removed
        .retain(|removed| may_have_chart(&removed.package, &removed.base));
    if selection.has_a_package() {
        return Ok(());
    }
    Err(Error::invalid(
        format!("no manifest here has a chart `{wanted}`"),
        format!(
            "the charts are {}",
            wording::list_some(&all_names, MOST_NAMES)
        ),
    ))
}

/// Whether the chart `name` may have left the package's manifest: the lock still has it or cannot
/// be read, or the manifest had it in the commit `since`.
fn may_have_had(package: &Package, name: &str, at: &At, since: Option<&str>) -> bool {
    let is_in_lock = match lock_of(package, at) {
        Ok(Some(lock)) => lock.charts.iter().any(|chart| chart.name == name),
        Ok(None) => false,
        Err(_) => true,
    };
    if is_in_lock {
        return true;
    }
    let Some(commit) = since else {
        return false;
    };
    chart_names(package, &At::Commit(commit.to_owned())).is_some_and(|names| names.contains(name))
}

fn chart_names(package: &Package, at: &At) -> Option<BTreeSet<String>> {
    let charts = manifest_of(package, at)?.charts.into_iter();
    Some(charts.map(|chart| chart.request.name).collect())
}
