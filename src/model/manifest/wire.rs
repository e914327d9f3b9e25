//! The manifest as it is typed. The JSON Schema is generated from these types and their comments.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::keys::ChartKey;
use super::one_or_more::OneOrMore;
use super::transform::TransformWire;
use crate::base::digest::Digest;
use crate::base::glob::Rule;
use crate::model::source::{Source, SourceKind};

/// Upstream charts to vendor, and the patches to apply to them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "chartpatch.yaml")]
pub(super) struct ManifestWire {
    /// The charts of this package.
    pub(super) charts: Vec<ChartWire>,
    /// The patches, in order. Default: patches/*.diff and patches/*.patch, then patches/<name>/*.
    pub(super) patches: Option<Vec<PatchWire>>,
    /// Paths or globs, from the package, of your own files. They are not checked and never written.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) ignore: Vec<Rule>,
    /// What `render` and `review --render` give to Helm. The command line wins over it.
    pub(super) render: Option<RenderWire>,
    /// With false, git ignores the vendored files, and they are built when needed. Default: true.
    pub(super) tracked: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Render")]
pub(super) struct RenderWire {
    /// Values files, by their path from the package. They have to lie in the repository.
    #[serde(default)]
    pub(super) values: Vec<String>,
    /// Single values: a list of KEY=VALUE as for `helm --set`, or a map from such keys to values.
    // It is read from the YAML tree, which knows whether a value is in quotes.
    #[serde(rename = "set")]
    #[schemars(with = "Option<SetSchema>")]
    _set: Option<de::IgnoredAny>,
    /// The release's name.
    pub(super) release: Option<String>,
    /// The release's namespace.
    pub(super) namespace: Option<String>,
}

struct SetSchema;

impl JsonSchema for SetSchema {
    fn schema_name() -> Cow<'static, str> {
        "Set".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [
            { "type": "array", "items": { "type": "string", "pattern": "^[^=]+=" } },
            { "type": "object", "additionalProperties": { "not": { "type": "array" } } },
        ] })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Chart", extend("oneOf" = one_source()))]
pub(super) struct ChartWire {
    /// The chart's name.
    pub(super) name: String,
    /// In place of a source and `version`: Chart.yaml, or the chartpatch.yaml of another package.
    pub(super) from: Option<String>,
    /// A Helm repository (URL or local folder), or an oci:// path to which /name is added.
    pub(super) repo: Option<String>,
    /// A tar.gz or zip, by URL or local path.
    pub(super) archive: Option<String>,
    /// A git URL.
    pub(super) git: Option<String>,
    /// The URL of one plain file.
    pub(super) file: Option<String>,
    /// An exact version, a tag or a Helm range. It fills {version} in `archive` and `file`.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub(super) version: Option<String>,
    /// For `git`: a branch or a full commit, instead of `version`.
    #[serde(rename = "ref")]
    pub(super) git_ref: Option<String>,
    /// A range or a tag glob that `upgrade` and `outdated` keep to.
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub(super) track: Option<String>,
    /// The digest that the download (for a registry, the manifest) must have.
    #[schemars(with = "Option<String>", extend("pattern" = "^(sha256:)?[0-9a-fA-F]{64}$"))]
    pub(super) digest: Option<Digest>,
    /// A file of OpenPGP keys, one of which must have signed the chart's provenance.
    pub(super) keyring: Option<String>,
    /// The folder inside the source to take.
    pub(super) path: Option<String>,
    /// Paths or globs below `path` to keep.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) only: Vec<Rule>,
    /// Paths or globs below `path` to leave out.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) remove: Vec<Rule>,
    /// Where the files go, below the package. Default: charts/<name>.
    pub(super) dest: Option<String>,
    /// Keep the chart as <dest>-<version>.tgz.
    pub(super) packed: Option<bool>,
    /// For `git` and `archive`: vendor the chart's dependencies into its charts/.
    pub(super) subcharts: Option<bool>,
    /// Edits that are run on upstream's files, in order and before the patches.
    #[serde(default)]
    #[schemars(with = "Vec<TransformWire>")]
    transforms: Vec<de::IgnoredAny>,
    /// A folder of the package whose files are laid over the chart.
    pub(super) overlay: Option<String>,
    /// Edits by `regex` or `set` that write the version into your own files.
    #[serde(default)]
    #[schemars(with = "Vec<TransformWire>")]
    stamps: Vec<de::IgnoredAny>,
}

/// The schema's rule that a chart has exactly one source.
fn one_source() -> Vec<serde_json::Value> {
    let keys = SourceKind::ALL
        .map(SourceKind::key)
        .into_iter()
        .chain(["from"]);
    Vec::from_iter(keys.map(|key| serde_json::json!({ "required": [key] })))
}

impl ChartWire {
    /// Whether `key` is given, even if with its default value. An empty list is the same as no key.
    pub(super) fn has(&self, key: ChartKey) -> bool {
        match key {
            ChartKey::Name => true,
            ChartKey::From => self.from.is_some(),
            ChartKey::Source => SourceKind::ALL
                .iter()
                .any(|kind| self.address(*kind).is_some()),
            ChartKey::Version => self.version.is_some(),
            ChartKey::Ref => self.git_ref.is_some(),
            ChartKey::Track => self.track.is_some(),
            ChartKey::Digest => self.digest.is_some(),
            ChartKey::Keyring => self.keyring.is_some(),
            ChartKey::Path => self.path.is_some(),
            ChartKey::Only => !self.only.is_empty(),
            ChartKey::Remove => !self.remove.is_empty(),
            ChartKey::Dest => self.dest.is_some(),
            ChartKey::Packed => self.packed == Some(true),
            ChartKey::Subcharts => self.subcharts == Some(true),
            ChartKey::Transforms => !self.transforms.is_empty(),
            ChartKey::Overlay => self.overlay.is_some(),
            ChartKey::Stamps => !self.stamps.is_empty(),
        }
    }

    /// `None` unless the entry has exactly one source.
    pub(super) fn source(&self) -> Option<Source> {
        Source::from_keys(|kind| self.address(kind))
    }

    /// The value of the key for one kind of source.
    fn address(&self, kind: SourceKind) -> Option<&str> {
        let address = match kind {
            SourceKind::Repo => &self.repo,
            SourceKind::Archive => &self.archive,
            SourceKind::Git => &self.git,
            SourceKind::File => &self.file,
        };
        address.as_deref()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PatchOptions {
    /// The patch's path from the package, or a glob. It may start with ../ for a shared patch.
    #[serde(deserialize_with = "Rule::deserialize_outward")]
    #[schemars(with = "String")]
    pub(super) file: Rule,
    /// Read the patch's paths in this chart's dest. With a list, it is applied to each in turn.
    pub(super) chart: Option<OneOrMore>,
    /// Strip this many leading parts, as `patch -p` does.
    pub(super) strip: Option<u64>,
}

/// A path, or a map with options. An untagged enum would lose the line and the cause of an error.
pub(super) struct PatchWire(pub(super) PatchOptions);

impl<'de> Deserialize<'de> for PatchWire {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = PatchOptions;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a path, or a map with `file`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<PatchOptions, E> {
                Rule::deserialize_outward(text.into_deserializer()).map(|file| PatchOptions {
                    file,
                    chart: None,
                    strip: None,
                })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PatchOptions, A::Error> {
                PatchOptions::deserialize(de::value::MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either).map(PatchWire)
    }
}

impl JsonSchema for PatchWire {
    fn schema_name() -> Cow<'static, str> {
        "Patch".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<PatchOptions>()] })
    }
}

/// The manifest's JSON Schema.
pub(crate) fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!(
        "{:#}\n",
        generator.into_root_schema_for::<ManifestWire>().to_value()
    )
}
