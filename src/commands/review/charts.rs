//! What changed in the manifest, and in the releases that it leads to.

use serde::{Serialize, Serializer};

use crate::base::address;
use crate::effects::snapshot::Snapshot;
use crate::engine::comparison::Comparison;
use crate::engine::inputs;
use crate::model::manifest::{
    self, Assignment, Chart, ChartKey, KeyValue, MANIFEST, Manifest, RenderSettings, Tracking,
};
use crate::model::series::SeriesEntry;
use crate::model::source::{Pin, Source};

/// What stands for the login or token in a URL.
const HIDDEN: &str = "(secret)";

/// What stands for one that replaced another.
const HIDDEN_OTHER: &str = "(another secret)";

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
    /// `version` is the release that the chart is at.
    OfChart(ChartKey),
    /// `version` as the manifest has it, which may be a range.
    RequestedVersion,
    /// The login or token in the source's URL.
    Credentials,
    /// The order of the `charts` list.
    ChartOrder,
    /// The package's `ignore` list.
    Ignore,
    /// The package's `tracked` key.
    Tracked,
    /// The package's `patches` list.
    Patches,
    /// The order or the options of the patches, where no change to the list explains them.
    Series,
    /// A key below `render`, by its full name.
    Render(&'static str),
}

impl ChangedKey {
    pub(crate) fn name(self) -> &'static str {
        match self {
            ChangedKey::WholeChart => "chart",
            ChangedKey::OfChart(key) => key.name(),
            ChangedKey::RequestedVersion => "requested-version",
            ChangedKey::Credentials => "credentials",
            ChangedKey::ChartOrder => "charts",
            ChangedKey::Ignore => "ignore",
            ChangedKey::Tracked => "tracked",
            ChangedKey::Patches => "patches",
            ChangedKey::Series => "series",
            ChangedKey::Render(name) => name,
        }
    }
}

impl Serialize for ChangedKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One entry of a manifest.
#[derive(Clone, Copy)]
struct ListedChart<'a> {
    chart: &'a Chart,
    /// `None` where the package cannot be built.
    pin: Option<&'a Pin>,
}

#[derive(Default)]
struct ChangeList(Vec<ChartChange>);

/// `old` is the package at `base`, if it can be built. The manifests are compared even if not.
pub(super) fn changes(
    base: &Snapshot,
    old: Option<&Comparison<'_>>,
    new: &Comparison<'_>,
) -> Vec<ChartChange> {
    let old_manifest = match old {
        Some(old) => Some(old.inputs.manifest.clone()),
        None => inputs::read_manifest(base).ok().map(|(_, parsed)| parsed),
    };
    let old_manifest = old_manifest.as_ref();
    let new_manifest = &new.inputs.manifest;
    let mut unmatched = match (old, old_manifest) {
        (Some(old), _) => built_charts(old),
        (None, Some(manifest)) => unbuilt_charts(manifest, new),
        (None, None) => Vec::new(),
    };

    let mut changes = ChangeList::default();
    let new_charts = built_charts(new);
    for &chart in &new_charts {
        let predecessor = take_predecessor(chart, &new_charts, &mut unmatched);
        changes.compare_chart(predecessor, chart);
    }
    for removed in unmatched {
        let name = &removed.chart.request.name;
        changes.compare(name, ChangedKey::WholeChart, Some(summary(removed)), None);
    }
    changes.compare_lists(old_manifest, new_manifest);
    changes.compare_render(old_manifest, new_manifest);
    if let Some(old) = old
        && patch_list(&old.inputs.manifest) == patch_list(new_manifest)
    {
        let before = shared_series(old, new);
        let after = shared_series(new, old);
        changes.compare(MANIFEST, ChangedKey::Series, Some(before), Some(after));
    }
    changes.0
}

/// The charts in focus, with their releases.
fn built_charts<'a>(comparison: &'a Comparison<'_>) -> Vec<ListedChart<'a>> {
    let charts = &comparison.inputs.manifest.charts;
    let mut listed = Vec::new();
    for (chart, upstream) in charts.iter().zip(&comparison.upstreams) {
        if comparison.in_focus(&chart.layout.dest) {
            let pin = Some(&upstream.locked.pin);
            listed.push(ListedChart { chart, pin });
        }
    }
    listed
}

fn unbuilt_charts<'a>(manifest: &'a Manifest, new: &Comparison<'_>) -> Vec<ListedChart<'a>> {
    manifest
        .charts
        .iter()
        .filter(|chart| new.cx.focus.has_chart(manifest, chart))
        .map(|chart| ListedChart { chart, pin: None })
        .collect()
}

/// Takes from the `unmatched` old charts the one that became `listed`: the one at its dest, or else
/// one of its name whose dest is no longer used.
fn take_predecessor<'a>(
    listed: ListedChart<'_>,
    new_charts: &[ListedChart<'_>],
    unmatched: &mut Vec<ListedChart<'a>>,
) -> Option<ListedChart<'a>> {
    let at_same_dest = unmatched.iter().position(|&old| same_dest(old, listed));
    let index = at_same_dest.or_else(|| {
        unmatched.iter().position(|&old| {
            old.chart.request.name == listed.chart.request.name
                && !new_charts.iter().any(|&new| same_dest(old, new))
        })
    })?;
    Some(unmatched.remove(index))
}

fn same_dest(a: ListedChart<'_>, b: ListedChart<'_>) -> bool {
    a.chart.layout.dest == b.chart.layout.dest
}

impl ChangeList {
    /// Adds a change, if the values differ.
    fn compare(
        &mut self,
        name: &str,
        key: ChangedKey,
        before: Option<String>,
        after: Option<String>,
    ) {
        if before != after {
            self.0.push(ChartChange {
                name: name.to_owned(),
                key,
                before,
                after,
            });
        }
    }

    fn compare_chart(&mut self, old: Option<ListedChart<'_>>, new: ListedChart<'_>) {
        let name = &new.chart.request.name;
        let old_pin = old.and_then(|old| old.pin);
        if old_pin.is_some() {
            let key = ChangedKey::OfChart(ChartKey::Version);
            self.compare(name, key, old_pin.map(Pin::label), new.pin.map(Pin::label));
        } else {
            self.compare(name, ChangedKey::WholeChart, None, Some(summary(new)));
        }
        self.compare_sources(old, new);
        for key in ChartKey::ALL {
            self.compare_key(key, old, new);
        }
        // A new version has a new digest anyway. Under the same version, it is news. Where the
        // manifest gives both digests, it has been shown already.
        let both_require_digest =
            new.chart.request.digest.is_some() && old.is_some_and(requires_digest);
        if old_pin.map(Pin::label) == new.pin.map(Pin::label) && !both_require_digest {
            let key = ChangedKey::OfChart(ChartKey::Digest);
            self.compare(name, key, old_pin.map(Pin::id), new.pin.map(Pin::id));
        }
    }

    /// The source comes first, as it matters most to a reviewer.
    fn compare_sources(&mut self, old: Option<ListedChart<'_>>, new: ListedChart<'_>) {
        let Some(old) = old else {
            return;
        };
        let name = &new.chart.request.name;
        let old = &old.chart.request.source;
        let new = &new.chart.request.source;
        let key = ChangedKey::OfChart(ChartKey::Source);
        if old.shown() != new.shown() {
            self.compare(name, key, Some(old.shown()), Some(new.shown()));
        } else if old.kind() != new.kind() {
            self.compare(name, key, Some(with_kind(old)), Some(with_kind(new)));
        } else if old != new {
            let before = has_secret(old).then_some(HIDDEN);
            let stand_in = before.map_or(HIDDEN, |_| HIDDEN_OTHER);
            let after = has_secret(new).then(|| stand_in.to_owned());
            let before = before.map(str::to_owned);
            self.compare(name, ChangedKey::Credentials, before, after);
        }
    }

    /// Compares `key` as the two manifests have it.
    fn compare_key(&mut self, key: ChartKey, old: Option<ListedChart<'_>>, new: ListedChart<'_>) {
        let name = &new.chart.request.name;
        let before = old.and_then(|old| shown_value(old.chart, key));
        let after = shown_value(new.chart, key);
        let is_shown_elsewhere = match key {
            ChartKey::Source => true,
            ChartKey::Name => old.is_none(),
            ChartKey::Dest => old.is_none() && after == Some(manifest::default_dest(name)),
            ChartKey::Version => old.is_none_or(names_its_release) && names_its_release(new),
            _ => false,
        };
        if is_shown_elsewhere {
            return;
        }
        let key = match key {
            ChartKey::Version => ChangedKey::RequestedVersion,
            other => ChangedKey::OfChart(other),
        };
        self.compare(name, key, before, after);
    }

    fn compare_lists(&mut self, old: Option<&Manifest>, new: &Manifest) {
        if let Some(old) = old {
            let before = shared_dests(old, new);
            let after = shared_dests(new, old);
            self.compare(MANIFEST, ChangedKey::ChartOrder, Some(before), Some(after));
        }
        let before = old.and_then(ignore_list);
        self.compare(MANIFEST, ChangedKey::Ignore, before, ignore_list(new));
        let tracked = |manifest: &Manifest| {
            (manifest.tracking == Tracking::Untracked).then(|| false.to_string())
        };
        self.compare(
            MANIFEST,
            ChangedKey::Tracked,
            old.and_then(tracked),
            tracked(new),
        );
        let before = old.and_then(patch_list);
        self.compare(MANIFEST, ChangedKey::Patches, before, patch_list(new));
    }

    fn compare_render(&mut self, old: Option<&Manifest>, new: &Manifest) {
        let old = render_keys(old.and_then(|old| old.render.clone()).unwrap_or_default());
        let new = render_keys(new.render.clone().unwrap_or_default());
        for ((key, before), (_, after)) in old.into_iter().zip(new) {
            self.compare(MANIFEST, ChangedKey::Render(key), before, after);
        }
    }
}

/// Each key below `render`, with its value as a review shows it.
fn render_keys(settings: RenderSettings) -> [(&'static str, Option<String>); 4] {
    let RenderSettings {
        values,
        set,
        release,
        namespace,
    } = settings;
    let values = values.into_iter().map(|file| file.path).collect();
    let set = set.iter().map(Assignment::spelled).collect();
    [
        ("render.values", shown_list(values)),
        ("render.set", shown_list(set)),
        ("render.release", release),
        ("render.namespace", namespace),
    ]
}

/// An empty list is the same as no key.
fn shown_list(items: Vec<String>) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    Some(address::redact_all(&bracketed(items)))
}

/// The chart's release and source.
fn summary(listed: ListedChart<'_>) -> String {
    let request = &listed.chart.request;
    let source = request.source.shown();
    match listed.pin.map(Pin::label).or(request.version.clone()) {
        Some(release) => format!("{release} from {source}"),
        None => source,
    }
}

fn requires_digest(listed: ListedChart<'_>) -> bool {
    listed.chart.request.digest.is_some()
}

/// Whether `version` in the manifest is spelled just like the release.
fn names_its_release(listed: ListedChart<'_>) -> bool {
    listed
        .pin
        .is_some_and(|pin| pin.version == listed.chart.request.version)
}

fn with_kind(source: &Source) -> String {
    format!("{}: {}", source.kind().key(), source.shown())
}

fn has_secret(source: &Source) -> bool {
    source.shown() != source.address()
}

fn shown_value(chart: &Chart, key: ChartKey) -> Option<String> {
    Some(address::redact_all(&chart.value(key)?.into_text()))
}

fn ignore_list(manifest: &Manifest) -> Option<String> {
    KeyValue::rules(&manifest.ignore).map(KeyValue::into_text)
}

fn patch_list(manifest: &Manifest) -> Option<String> {
    let rules = manifest.patches.as_ref()?.iter();
    Some(bracketed(rules.map(|rule| {
        let charts = match &rule.charts[..] {
            [] => None,
            [chart] => Some(chart.clone()),
            several => Some(bracketed(several.iter().cloned())),
        };
        patch_item(rule.file.as_str(), charts.as_deref(), rule.strip)
    })))
}

/// The dests of `manifest` that `other` has too, in their order.
fn shared_dests(manifest: &Manifest, other: &Manifest) -> String {
    let shared = manifest
        .dest_paths()
        .filter(|&dest| other.dest_paths().any(|others| others == dest));
    bracketed(shared.map(ToString::to_string))
}

/// The patches of `comparison` that `other` has too, in their order and with their options.
fn shared_series(comparison: &Comparison<'_>, other: &Comparison<'_>) -> String {
    let others = &other.inputs.series;
    let mut items = Vec::new();
    for patch in &comparison.inputs.series {
        if others.iter().any(|other| other.file() == patch.file()) {
            let SeriesEntry { chart, strip, .. } = &patch.entry;
            items.push(patch_item(patch.file().as_str(), chart.as_deref(), *strip));
        }
    }
    bracketed(items)
}

fn patch_item(file: &str, chart: Option<&str>, strip: Option<usize>) -> String {
    let mut item = file.to_owned();
    if let Some(chart) = chart {
        item.push_str(&format!(" (chart: {chart})"));
    }
    if let Some(strip) = strip {
        item.push_str(&format!(" (strip: {strip})"));
    }
    item
}

fn bracketed(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}
