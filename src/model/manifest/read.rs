//! Turns a manifest's text into a [`Manifest`], and refuses all that later steps could trip over.

use super::keys::ChartKey;
use super::one_or_more::OneOrMore;
use super::track::Track;
use super::transform::{self, Subject};
use super::wire::{ChartWire, ManifestWire, PatchWire};
use super::{
    Chart, Manifest, OverlayFolder, PatchRule, Tracking, VersionFrom, default_dest, forbidden_dest,
    own_files, render,
};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::version::Range;
use crate::base::wording;
use crate::base::yaml::{self, Node};
use crate::model::layout::{Layout, Shape, Subcharts};
use crate::model::source::{ChartRequest, Source, SourceKind, Versioning};

/// No path has this many parts, so a larger `strip` means the same.
const MOST_STRIP: u64 = 4096;
const LONGEST_REGISTRY_TAG: usize = 128;

fn shape_hint() -> String {
    format!(
        "a manifest has a `charts` list, whose items have a `name` and one of {}",
        SourceKind::keys_in_words()
    )
}

pub(super) fn manifest(text: &str, limits: &Limits) -> Result<Manifest> {
    let root = only_document(text, limits)?;
    let wire: ManifestWire = yaml::read(&root, shape_hint())?;

    let mut charts: Vec<Chart> = Vec::new();
    for (wire, node) in wire.charts.iter().zip(root.field_items("charts")) {
        let chart = ChartReader { wire, node }.read()?;
        for earlier in &charts {
            require_separate_dests(earlier, &chart)?;
        }
        charts.push(chart);
    }

    let patches = wire.patches.map(|items| {
        items
            .into_iter()
            .zip(root.field_items("patches"))
            .map(|(item, node)| patch_rule(item, node, &charts))
            .collect()
    });
    let render = match wire.render.zip(root.get("render")) {
        Some((wire, node)) => Some(render::read(wire, node)?),
        None => None,
    };
    let manifest = Manifest {
        patches: patches.transpose()?,
        ignore: wire.ignore,
        render,
        tracking: match wire.tracked {
            Some(false) => Tracking::Untracked,
            Some(true) | None => Tracking::Tracked,
        },
        charts,
    };
    own_files::require_apart_from_dests(&manifest)?;
    Ok(manifest)
}

fn only_document(text: &str, limits: &Limits) -> Result<Node> {
    if let Some(error) = yaml::conflict_in(text) {
        return Err(error);
    }
    let documents = yaml::documents(text, usize::MAX, limits)?;
    let mut documents = documents.into_iter().filter(|document| !document.is_null());
    let Some(root) = documents.next() else {
        return Err(Error::invalid("the manifest is empty", shape_hint()));
    };
    if let Some(second) = documents.next() {
        let message = "a second YAML document starts here";
        return Err(Error::invalid(message, "remove the `---` line before it").on_line(second.line));
    }
    Ok(root)
}

/// Reads one item of `charts`. The node gives errors their line.
struct ChartReader<'a> {
    wire: &'a ChartWire,
    node: &'a Node,
}

impl ChartReader<'_> {
    fn read(&self) -> Result<Chart> {
        let wire = self.wire;
        self.check_name()?;
        let from = self.version_from()?;
        let source = match from {
            Some(_) => Source::Repository(String::new()),
            None => self.source()?,
        };
        let version = wire
            .version
            .as_deref()
            .map(str::trim)
            .filter(|version| !version.is_empty());
        let request = ChartRequest {
            git_ref: wire.git_ref.clone(),
            digest: wire.digest,
            keyring: wire.keyring.clone(),
            ..ChartRequest::new(&wire.name, source, version)
        };
        self.check_version(&request)?;
        Ok(Chart {
            track: self.track()?,
            layout: self.layout(&request.source)?,
            overlay: self.overlay()?,
            stamps: transform::read_list(self.node.field_items("stamps"), Subject::OwnFiles)?,
            request,
            from,
            declared_range: None,
            line: self.node.line,
        })
    }

    /// An error on the line of `key`, or of the entry if there is no such key.
    fn refuse(&self, key: Option<ChartKey>, message: impl AsRef<str>, hint: &str) -> Error {
        let value = key.and_then(|key| self.value_node(key));
        let line = value.unwrap_or(self.node).line;
        Error::invalid(format!("{}: {}", self.wire.name, message.as_ref()), hint).on_line(line)
    }

    fn value_node(&self, key: ChartKey) -> Option<&Node> {
        let spelling = match key {
            ChartKey::Source => self.wire.source()?.kind().key(),
            other => other.name(),
        };
        self.node.get(spelling)
    }

    fn check_name(&self) -> Result<()> {
        let name = &self.wire.name;
        let is_path = TreePath::parse(name).is_ok_and(|path| path.as_str() == name);
        let may_have_slash = self.wire.repo.is_some();
        if !is_path || name.contains('\\') || (name.contains('/') && !may_have_slash) {
            let hint = "give the bare name, and the repository's URL as `repo`";
            return Err(self.refuse(Some(ChartKey::Name), "this is not a chart name", hint));
        }
        Ok(())
    }

    fn version_from(&self) -> Result<Option<VersionFrom>> {
        let Some(text) = &self.wire.from else {
            return Ok(None);
        };
        let Some(from) = VersionFrom::parse(text) else {
            let message = format!("`from` cannot be `{text}`");
            let hint = "give `Chart.yaml`, or the path from here to another `chartpatch.yaml`";
            return Err(self.refuse(Some(ChartKey::From), message, hint));
        };
        for key in ChartKey::ALL {
            let is_leaders =
                matches!(key, ChartKey::Track | ChartKey::Digest) && from != VersionFrom::Parent;
            if (key.is_given_by_from() || is_leaders) && self.wire.has(key) {
                let spelling = self
                    .wire
                    .source()
                    .map_or(key.name(), |it| key.spelling(&it));
                let message = format!("`{spelling}` does not go with `from`");
                return Err(self.refuse(Some(key), message, "remove one of the two"));
            }
        }
        Ok(Some(from))
    }

    fn source(&self) -> Result<Source> {
        let Some(source) = self.wire.source() else {
            let message = format!(
                "a chart needs exactly one of {}",
                SourceKind::keys_in_words()
            );
            let hint = "give one, as in `repo: https://charts.example.com`; or `from: Chart.yaml`";
            return Err(self.refuse(None, message, hint));
        };
        self.check_keys_fit_source(&source)?;
        Ok(source)
    }

    fn check_keys_fit_source(&self, source: &Source) -> Result<()> {
        for key in ChartKey::ALL {
            if !key.goes_with(source) && self.wire.has(key) {
                let message = format!(
                    "`{}` does not go with `{}`",
                    key.name(),
                    source.kind().key()
                );
                return Err(self.refuse(Some(key), message, "remove the key"));
            }
        }
        Ok(())
    }

    fn check_version(&self, request: &ChartRequest) -> Result<()> {
        let source = &request.source;
        let Some(version) = &request.version else {
            if source.address().contains("{version}") {
                let key = Some(ChartKey::Source);
                return Err(self.refuse(
                    key,
                    "the URL contains `{version}`, but no version is given",
                    "add a `version`",
                ));
            }
            return Ok(());
        };
        if request.git_ref.is_some() {
            let hint = "keep `version` for a tag, or `ref` for a branch or commit";
            return Err(self.refuse(
                Some(ChartKey::Ref),
                "`ref` and `version` exclude each other",
                hint,
            ));
        }
        let is_valid = match source.versioning() {
            Versioning::Index => Range::parse(version).is_some(),
            Versioning::RegistryTags => Range::parse(version).is_some() || is_valid_tag(version),
            Versioning::GitRefs | Versioning::InAddress => true,
        };
        if !is_valid {
            let message = format!("`{version}` is neither a version nor a Helm range");
            let hint = "write a version such as \"1.2.3\" or a range such as \"^1.2\"; leave it \
                        out for the newest release";
            return Err(self.refuse(Some(ChartKey::Version), message, hint));
        }
        Ok(())
    }

    fn track(&self) -> Result<Option<Track>> {
        let Some(text) = &self.wire.track else {
            return Ok(None);
        };
        let Some(track) = Track::parse(text) else {
            let message = format!("`{text}` is neither a range nor a glob");
            return Err(self.refuse(
                Some(ChartKey::Track),
                message,
                "write it as in \"1.15\" or \"*-edge\"",
            ));
        };
        Ok(Some(track))
    }

    fn layout(&self, source: &Source) -> Result<Layout> {
        let wire = self.wire;
        let path = match wire.path.as_deref() {
            None | Some("" | "." | "./") => None,
            Some(path) => Some(self.path(ChartKey::Path, path)?),
        };
        let dest = wire
            .dest
            .clone()
            .unwrap_or_else(|| default_dest(&wire.name));
        if dest.contains("{version}") {
            let message = "a `dest` cannot contain `{version}`";
            let hint = "for charts/NAME-VERSION.tgz, give the chart `packed: true` and the dest \
                        charts/NAME";
            return Err(self.refuse(Some(ChartKey::Dest), message, hint));
        }
        let dest = self.path(ChartKey::Dest, &dest)?;
        if let Some(why) = forbidden_dest(&dest) {
            return Err(self.refuse(Some(ChartKey::Dest), why, "choose another `dest`"));
        }
        Ok(Layout {
            path,
            only: wire.only.clone(),
            remove: wire.remove.clone(),
            dest,
            shape: Shape::of(source, wire.packed),
            subcharts: Subcharts::of(wire.subcharts),
            transforms: transform::of_chart(self.node, source)?,
        })
    }

    fn overlay(&self) -> Result<Option<OverlayFolder>> {
        let Some(text) = &self.wire.overlay else {
            return Ok(None);
        };
        Ok(Some(OverlayFolder {
            path: self.path(ChartKey::Overlay, text)?,
            line: self.value_node(ChartKey::Overlay).unwrap_or(self.node).line,
        }))
    }

    fn path(&self, key: ChartKey, text: &str) -> Result<TreePath> {
        let hint = "give a relative path that stays below its folder";
        TreePath::parse(text).map_err(|why| self.refuse(Some(key), why, hint))
    }
}

/// Whether a registry can have this tag. Helm writes `+` as `_`, so that is allowed too.
fn is_valid_tag(text: &str) -> bool {
    text.len() <= LONGEST_REGISTRY_TAG
        && !text.starts_with(['.', '-'])
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-+".contains(c))
}

fn require_separate_dests(earlier: &Chart, later: &Chart) -> Result<()> {
    let first = &earlier.layout;
    let second = &later.layout;
    let message = if first.dest == second.dest {
        format!(
            "the chart on line {} has the dest `{}` too",
            earlier.line, first.dest
        )
    } else if lies_inside_file(first, second) || lies_inside_file(second, first) {
        format!(
            "one of the dests `{}` and `{}` is inside a file",
            first.dest, second.dest
        )
    } else if is_packed_inside(first, second) || is_packed_inside(second, first) {
        let message = "a packed chart cannot be inside another chart's dest";
        let hint = "remove `packed` from the inner chart; the outer one may have it";
        return Err(Error::invalid(message, hint).on_line(later.line));
    } else {
        return Ok(());
    };
    Err(Error::invalid(message, "give one of them another `dest`").on_line(later.line))
}

fn is_packed_inside(inner: &Layout, outer: &Layout) -> bool {
    inner.is_packed() && inner.dest.is_within(&outer.dest)
}

fn lies_inside_file(inner: &Layout, outer: &Layout) -> bool {
    outer.shape == Shape::File && inner.dest.is_within(&outer.dest)
}

fn check_chart_names(names: &[String], charts: &[Chart]) -> Result<()> {
    let known: Vec<&String> = charts.iter().map(|chart| &chart.request.name).collect();
    let hint = format!("the charts here are {}", wording::list_some(&known, 10));
    if names.is_empty() {
        return Err(Error::invalid("`chart` is an empty list", hint));
    }
    for (index, name) in names.iter().enumerate() {
        if !known.contains(&name) {
            let message = format!("`chart: {name}` names no chart of this manifest");
            return Err(Error::invalid(message, hint));
        }
        if names[..index].contains(name) {
            let hint = "a patch is never applied twice; remove one of the two";
            return Err(Error::invalid(
                format!("`chart` lists `{name}` twice"),
                hint,
            ));
        }
    }
    Ok(())
}

fn patch_rule(PatchWire(wire): PatchWire, node: &Node, charts: &[Chart]) -> Result<PatchRule> {
    let mut named = Vec::new();
    if let Some(OneOrMore(names)) = wire.chart {
        check_chart_names(&names, charts).map_err(|error| error.on_line(node.line))?;
        named = names;
    }
    Ok(PatchRule {
        file: wire.file,
        charts: named,
        strip: wire.strip.map(|strip| strip.min(MOST_STRIP) as usize),
        line: node.line,
    })
}
