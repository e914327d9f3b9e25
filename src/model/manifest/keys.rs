//! A chart's keys: their order, their spelling, and the sources that they go with.
//!
//! Code that writes or compares whole entries goes through this list. The readers of the manifest
//! and of the lock name the keys again as serde fields, and a test holds each of them to it.

use crate::base::glob::Rule;
use crate::base::yaml;
use crate::model::source::Source;
use crate::model::transform::Transform;

/// A key of an item in `charts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChartKey {
    Name,
    From,
    /// Whichever of `repo`, `archive` and so on the chart has.
    Source,
    Version,
    Ref,
    Track,
    Digest,
    Keyring,
    Path,
    Only,
    Remove,
    Dest,
    Packed,
    Subcharts,
    Transforms,
    Overlay,
    Stamps,
}

impl ChartKey {
    /// In the order in which they are written.
    pub(crate) const ALL: [ChartKey; 17] = [
        ChartKey::Name,
        ChartKey::From,
        ChartKey::Source,
        ChartKey::Version,
        ChartKey::Ref,
        ChartKey::Track,
        ChartKey::Digest,
        ChartKey::Keyring,
        ChartKey::Path,
        ChartKey::Only,
        ChartKey::Remove,
        ChartKey::Dest,
        ChartKey::Packed,
        ChartKey::Subcharts,
        ChartKey::Transforms,
        ChartKey::Overlay,
        ChartKey::Stamps,
    ];

    /// What reports call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            ChartKey::Name => "name",
            ChartKey::From => "from",
            ChartKey::Source => "source",
            ChartKey::Version => "version",
            ChartKey::Ref => "ref",
            ChartKey::Track => "track",
            ChartKey::Digest => "digest",
            ChartKey::Keyring => "keyring",
            ChartKey::Path => "path",
            ChartKey::Only => "only",
            ChartKey::Remove => "remove",
            ChartKey::Dest => "dest",
            ChartKey::Packed => "packed",
            ChartKey::Subcharts => "subcharts",
            ChartKey::Transforms => "transforms",
            ChartKey::Overlay => "overlay",
            ChartKey::Stamps => "stamps",
        }
    }

    /// How it is spelled in the entry of a chart from `source`.
    pub(crate) fn spelling(self, source: &Source) -> &'static str {
        match self {
            ChartKey::Source => source.kind().key(),
            other => other.name(),
        }
    }

    /// Whether a chart from `source` may have this key.
    pub(crate) fn goes_with(self, source: &Source) -> bool {
        match self {
            ChartKey::Name
            | ChartKey::From
            | ChartKey::Source
            | ChartKey::Version
            | ChartKey::Track
            | ChartKey::Dest
            | ChartKey::Transforms
            | ChartKey::Stamps => true,
            ChartKey::Ref => source.has_git_refs(),
            ChartKey::Digest => !source.is_pinned_by_commit(),
            ChartKey::Keyring => source.serves_packaged_charts(),
            ChartKey::Subcharts => source.serves_source_code(),
            ChartKey::Path
            | ChartKey::Only
            | ChartKey::Remove
            | ChartKey::Packed
            | ChartKey::Overlay => !source.is_single_file(),
        }
    }

    /// Whether `from` stands in for it.
    pub(crate) fn is_given_by_from(self) -> bool {
        use ChartKey::{Ref, Source, Version};
        matches!(self, Source | Version | Ref)
    }

    /// Whether the lock keeps a copy of it. Of the others it has only what they led to.
    pub(crate) fn is_copied_to_lock(self) -> bool {
        match self {
            ChartKey::Name
            | ChartKey::Source
            | ChartKey::Ref
            | ChartKey::Path
            | ChartKey::Only
            | ChartKey::Remove
            | ChartKey::Dest
            | ChartKey::Packed
            | ChartKey::Subcharts
            | ChartKey::Transforms => true,
            ChartKey::From
            | ChartKey::Overlay
            | ChartKey::Stamps
            | ChartKey::Version
            | ChartKey::Track
            | ChartKey::Digest
            | ChartKey::Keyring => false,
        }
    }
}

/// The value of a chart's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum KeyValue {
    Text(String),
    /// Always written in quotes, so that no tool reads `1.10` as a number.
    Version(String),
    List(Vec<String>),
    /// A list of maps, each spelled as YAML on one line.
    Maps(Vec<String>),
    /// `true`. A switch that is off is the same as no key.
    On,
}

impl KeyValue {
    pub(super) fn text(text: impl ToString) -> KeyValue {
        KeyValue::Text(text.to_string())
    }

    /// An empty list is the same as no key.
    pub(crate) fn rules(rules: &[Rule]) -> Option<KeyValue> {
        if rules.is_empty() {
            return None;
        }
        Some(KeyValue::List(
            rules.iter().map(|rule| rule.as_str().to_owned()).collect(),
        ))
    }

    pub(super) fn transforms(transforms: &[Transform]) -> Option<KeyValue> {
        let maps: Vec<String> = transforms.iter().map(Transform::to_yaml).collect();
        (!maps.is_empty()).then_some(KeyValue::Maps(maps))
    }

    pub(crate) fn to_yaml(&self) -> String {
        match self {
            KeyValue::Text(text) => yaml::scalar(text),
            KeyValue::Version(version) => yaml::quoted(version),
            KeyValue::List(items) => yaml::inline_list(items),
            KeyValue::Maps(maps) => format!("[{}]", maps.join(", ")),
            KeyValue::On => "true".to_owned(),
        }
    }

    /// As a report shows it.
    pub(crate) fn into_text(self) -> String {
        match self {
            KeyValue::Text(text) | KeyValue::Version(text) => text,
            KeyValue::List(_) | KeyValue::Maps(_) | KeyValue::On => self.to_yaml(),
        }
    }
}
