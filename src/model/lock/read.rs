//! Reads a lock's text. Unknown keys pass, so that a later release can add some to this format.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Lock, LockFormat, LockedChart, LockedSubchart};
use crate::base::digest::{self, Digest};
use crate::base::error::{Error, Result};
use crate::base::file::FileHash;
use crate::base::glob::Rule;
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::HashTree;
use crate::base::yaml::{self, Node, Value};
use crate::model::layout::{Layout, Shape, Subcharts};
use crate::model::manifest;
use crate::model::record::PatchNote;
use crate::model::source::{Pin, Source, SourceKind};
use crate::model::transform::ChartVersions;

#[derive(Deserialize)]
struct LockWire {
    charts: Vec<LockedChartWire>,
    #[serde(default)]
    patches: Vec<PatchNoteWire>,
    #[serde(default)]
    written: BTreeMap<TreePath, Option<FileHash>>,
}

/// All of an entry but its source, whose key varies.
#[derive(Deserialize)]
struct LockedChartWire {
    name: String,
    #[serde(rename = "chart")]
    upstream_name: Option<String>,
    #[serde(rename = "ref")]
    git_ref: Option<String>,
    path: Option<TreePath>,
    #[serde(default)]
    only: Vec<Rule>,
    #[serde(default)]
    remove: Vec<Rule>,
    dest: TreePath,
    packed: Option<bool>,
    subcharts: Option<bool>,
    #[serde(default)]
    dependencies: Vec<SubchartWire>,
    version: Option<String>,
    #[serde(rename = "for")]
    stands_in_for: Option<String>,
    url: String,
    digest: Option<Digest>,
    commit: Option<String>,
    files: HashTree,
    #[serde(default)]
    transformed: HashTree,
    #[serde(default)]
    versions: ChartVersions,
}

#[derive(Deserialize)]
struct SubchartWire {
    folder: TreePath,
    repo: String,
    version: String,
    url: String,
    digest: Digest,
}

#[derive(Deserialize)]
struct PatchNoteWire {
    file: TreePath,
    digest: Digest,
    #[serde(default)]
    offsets: Vec<String>,
}

fn restore_hint() -> Hint {
    hint!("restore it from git, or delete it and run {}", Run::Update)
}

pub(super) fn lock(text: &str, limits: &Limits) -> Result<Lock> {
    let root = yaml::parse(text, limits).map_err(|error| error.with_hint(restore_hint()))?;
    let format = format_of(&root)?;
    let wire: LockWire = yaml::read(&root, restore_hint())?;
    let mut charts = Vec::new();
    for (wire, node) in wire.charts.into_iter().zip(root.field_items("charts")) {
        let chart = locked_chart(wire, node)
            .map_err(|why| Error::invalid(why, restore_hint()).on_line(node.line))?;
        charts.push(chart);
    }
    Ok(Lock {
        format,
        charts,
        patches: wire.patches.into_iter().map(patch_note).collect(),
        written_changes: wire.written,
    })
}

fn format_of(root: &Node) -> Result<LockFormat> {
    let number = root
        .field_text("format")
        .and_then(|text| text.parse::<u64>().ok());
    let latest = LockFormat::LATEST.number();
    if let Some(later) = number.filter(|number| *number > latest) {
        return Err(Error::invalid(
            format!("the lock has format {later}, and this release reads formats up to {latest}"),
            "install a newer chartpatch",
        ));
    }
    number.and_then(LockFormat::from_number).ok_or_else(|| {
        Error::invalid(
            "this is not a chartpatch lock: it has no `format`",
            restore_hint(),
        )
    })
}

fn locked_chart(wire: LockedChartWire, node: &Node) -> Result<LockedChart, String> {
    let source = source_of(node)?;
    if let Some(why) = manifest::forbidden_dest(&wire.dest) {
        return Err(why);
    }
    if !has_whole_pin(&wire, &source) || wire.files.is_empty() {
        return Err("the entry lacks its version, digest, commit or files".into());
    }
    Ok(LockedChart {
        name: path::name(&wire.name).to_owned(),
        upstream_name: wire.upstream_name,
        subcharts: wire.dependencies.into_iter().map(locked_subchart).collect(),
        git_ref: wire.git_ref,
        pin: Pin {
            version: wire.version,
            url: wire.url,
            digest: wire.digest,
            commit: wire.commit,
        },
        stands_in_for: wire.stands_in_for,
        layout: Layout {
            path: wire.path,
            only: wire.only,
            remove: wire.remove,
            dest: wire.dest,
            shape: Shape::of(&source, wire.packed),
            subcharts: Subcharts::of(wire.subcharts),
            transforms: manifest::transform::of_chart(node, &source)
                .map_err(|error| error.to_string())?,
        },
        files: wire.files,
        transformed: wire.transformed,
        versions: wire.versions,
        source,
    })
}

fn locked_subchart(wire: SubchartWire) -> LockedSubchart {
    LockedSubchart {
        folder: wire.folder,
        repo: wire.repo,
        pin: Pin {
            version: Some(wire.version),
            url: wire.url,
            digest: Some(wire.digest),
            commit: None,
        },
    }
}

fn source_of(entry: &Node) -> Result<Source, String> {
    for key in SourceKind::ALL.map(SourceKind::key) {
        if let Some(node) = entry.get(key)
            && matches!(node.value, Value::List(_) | Value::Map(_))
        {
            return Err(format!("`{key}` holds a list or a map, not an address"));
        }
    }
    Source::from_keys(|kind| entry.get(kind.key())?.text())
        .ok_or_else(|| "the entry needs exactly one source".to_owned())
}

fn has_whole_pin(wire: &LockedChartWire, source: &Source) -> bool {
    if source.is_pinned_by_commit() {
        let has_tag_or_ref = wire.version.is_some() != wire.git_ref.is_some();
        return has_tag_or_ref && wire.commit.as_deref().is_some_and(digest::is_commit);
    }
    let lacks_version = source.serves_packaged_charts() && wire.version.is_none();
    wire.digest.is_some() && wire.commit.is_none() && !lacks_version
}

/// An offset only guides a search, so one that makes no sense counts as none.
fn patch_note(wire: PatchNoteWire) -> PatchNote {
    let offsets = wire
        .offsets
        .iter()
        .map(|offset| offset.parse::<i32>().map_or(0, i64::from))
        .collect();
    PatchNote {
        file: wire.file.into(),
        digest: wire.digest,
        offsets,
    }
}
