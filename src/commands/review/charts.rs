//! What changed in the charts that a package takes: their releases, sources and layouts.

use serde::{Serialize, Serializer};

use crate::engine::comparison::Comparison;
use crate::model::lock::LockedChart;
use crate::model::manifest::{ChartKey, KeyValue, MANIFEST, Manifest};

#[derive(Debug, Serialize)]
pub(crate) struct ChartChange {
    pub(crate) name: String,
    pub(crate) key: ChangedKey,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

/// The part of the manifest that a [`ChartChange`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangedKey {
    /// The chart was added or removed.
    WholeChart,
    OfChart(ChartKey),
    /// The package's `ignore` list.
    Ignore,
}

impl ChangedKey {
    pub(crate) fn name(self) -> &'static str {
        match self {
            ChangedKey::WholeChart => "chart",
            ChangedKey::OfChart(key) => key.name(),
            ChangedKey::Ignore => "ignore",
        }
    }
}

impl Serialize for ChangedKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

pub(super) fn changes(old: Option<&Comparison<'_>>, new: &Comparison<'_>) -> Vec<ChartChange> {
    let new_charts = charts_in_focus(new);
    let Some(old) = old else {
        return new_charts.iter().map(added).collect();
    };
    let mut unmatched = charts_in_focus(old);
    let mut changes = Vec::new();
    for chart in &new_charts {
        match take_predecessor(chart, &new_charts, &mut unmatched) {
            Some(predecessor) => changes.extend(key_changes(&predecessor, chart)),
            None => changes.push(added(chart)),
        }
    }
    changes.extend(unmatched.iter().map(removed));
    changes.extend(ignore_change(&old.inputs.manifest, &new.inputs.manifest));
    changes
}

fn charts_in_focus(comparison: &Comparison<'_>) -> Vec<LockedChart> {
    let mut charts = comparison.lock_entries();
    charts.retain(|chart| comparison.in_focus(&chart.layout.dest));
    charts
}

/// Takes from the `unmatched` old charts the one that became `chart`: the one at its dest, or else
/// one of its name whose dest is no longer used.
fn take_predecessor(
    chart: &LockedChart,
    new_charts: &[LockedChart],
    unmatched: &mut Vec<LockedChart>,
) -> Option<LockedChart> {
    let at_same_dest = unmatched.iter().position(|old| same_dest(old, chart));
    let index = at_same_dest.or_else(|| {
        unmatched.iter().position(|old| {
            old.name == chart.name && !new_charts.iter().any(|new| same_dest(old, new))
        })
    })?;
    Some(unmatched.remove(index))
}

fn same_dest(a: &LockedChart, b: &LockedChart) -> bool {
    a.layout.dest == b.layout.dest
}

fn added(chart: &LockedChart) -> ChartChange {
    ChartChange {
        name: chart.name.clone(),
        key: ChangedKey::WholeChart,
        before: None,
        after: Some(release_and_source(chart)),
    }
}

fn removed(chart: &LockedChart) -> ChartChange {
    ChartChange {
        name: chart.name.clone(),
        key: ChangedKey::WholeChart,
        before: Some(release_and_source(chart)),
        after: None,
    }
}

fn release_and_source(chart: &LockedChart) -> String {
    format!("{} from {}", chart.pin.label(), chart.source.address())
}

fn key_changes(old: &LockedChart, new: &LockedChart) -> Vec<ChartChange> {
    let mut keys = vec![ChartKey::Version];
    keys.extend(copied_keys());
    // A new version has a new digest anyway. Under the same version, it is news.
    if old.pin.label() == new.pin.label() {
        keys.push(ChartKey::Digest);
    }
    let mut changes = Vec::new();
    for key in keys {
        let before = shown_value(old, key);
        let after = shown_value(new, key);
        if before != after {
            changes.push(ChartChange {
                name: new.name.clone(),
                key: ChangedKey::OfChart(key),
                before,
                after,
            });
        }
    }
    changes
}

/// The keys that the lock has a copy of. The source comes first, as it matters most to a reviewer.
fn copied_keys() -> Vec<ChartKey> {
    let mut keys = ChartKey::ALL.to_vec();
    keys.retain(|key| key.is_copied_to_lock());
    keys.sort_by_key(|key| *key != ChartKey::Source);
    keys
}

/// The version and the digest are those of the pin, whatever the manifest asks for.
fn shown_value(chart: &LockedChart, key: ChartKey) -> Option<String> {
    match key {
        ChartKey::Version => Some(chart.pin.label()),
        ChartKey::Digest => Some(chart.pin.id()),
        _ => chart.as_chart().value(key).map(KeyValue::into_text),
    }
}

fn ignore_change(old: &Manifest, new: &Manifest) -> Option<ChartChange> {
    let before = KeyValue::rules(&old.ignore);
    let after = KeyValue::rules(&new.ignore);
    if before == after {
        return None;
    }
    Some(ChartChange {
        name: MANIFEST.to_owned(),
        key: ChangedKey::Ignore,
        before: before.map(KeyValue::into_text),
        after: after.map(KeyValue::into_text),
    })
}
