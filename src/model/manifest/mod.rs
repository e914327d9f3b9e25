//! `chartpatch.yaml`: read into a model that later steps need not check again, and edited in place.

pub(crate) mod edit;
mod from;
mod item;
mod keys;
mod one_or_more;
mod own_files;
mod read;
mod render;
mod track;
pub(super) mod transform;
mod wire;

pub(crate) use self::from::VersionFrom;
pub(crate) use self::item::ListItem;
pub(crate) use self::keys::{ChartKey, KeyValue};
pub(crate) use self::render::{
    AssignedValue, Assignment, RenderSettings, ValuesFile, require_release_name,
};
pub(crate) use self::track::Track;
pub(crate) use self::wire::schema;
use crate::base::error::Result;
use crate::base::glob::{self, Rule};
use crate::base::input_path::InputPath;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::{snippet, text};
use crate::model::layout::{self, Layout, Subcharts};
use crate::model::patch::Dest;
use crate::model::source::ChartRequest;
use crate::model::transform::Transform;

pub(crate) const MANIFEST: &str = "chartpatch.yaml";
pub(crate) const LOCK: &str = "chartpatch.lock";
/// The folder of the default series.
pub(crate) const PATCHES: &str = "patches";
/// The folder for staging and for an unfinished upgrade.
pub(crate) const STATE: &str = ".chartpatch";

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub(crate) charts: Vec<Chart>,
    /// `None` asks for the default series.
    pub(crate) patches: Option<Vec<PatchRule>>,
    pub(crate) ignore: Vec<Rule>,
    pub(crate) render: Option<RenderSettings>,
    pub(crate) tracking: Tracking,
}

/// Whether the vendored files are kept in git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tracking {
    Tracked,
    /// `tracked: false`: they are built when they are needed.
    Untracked,
}

/// One item of the `charts` list.
#[derive(Clone, Debug)]
pub(crate) struct Chart {
    /// With `from`, it has no address and no version until the package's inputs are loaded.
    pub(crate) request: ChartRequest,
    pub(crate) from: Option<VersionFrom>,
    pub(crate) track: Option<Track>,
    /// The versions that the chart's parent allows. An upgrade keeps to them as to `track`.
    pub(crate) declared_range: Option<String>,
    pub(crate) layout: Layout,
    pub(crate) overlay: Option<OverlayFolder>,
    pub(crate) stamps: Vec<Transform>,
    pub(crate) line: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct OverlayFolder {
    pub(crate) path: TreePath,
    pub(crate) line: usize,
}

/// One item of the `patches` list.
#[derive(Clone, Debug)]
pub(crate) struct PatchRule {
    pub(crate) file: Rule,
    /// It is applied once for each of these; if there is none, once for the package.
    pub(crate) charts: Vec<String>,
    pub(crate) strip: Option<usize>,
    pub(crate) line: usize,
}

impl Manifest {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Manifest> {
        text::decode(bytes)
            .and_then(|text| read::manifest(&text, limits))
            .map_err(|error| snippet::attach(error.at(MANIFEST), bytes))
    }

    pub(crate) fn dests(&self) -> Vec<Dest> {
        self.charts
            .iter()
            .map(|chart| Dest {
                chart: chart.request.name.clone(),
                path: chart.layout.dest.clone(),
                source_folder: chart.layout.path.clone(),
            })
            .collect()
    }

    pub(crate) fn dest_paths(&self) -> impl Iterator<Item = &TreePath> + Clone {
        self.charts.iter().map(|chart| &chart.layout.dest)
    }

    /// The chart whose dest is the innermost one around `path`.
    pub(crate) fn owner(&self, path: &TreePath) -> Option<&Chart> {
        let dest = layout::owner(self.dest_paths(), path)?;
        self.charts.iter().find(|chart| chart.layout.dest == *dest)
    }

    /// The charts that get their files from the same release as `chart`, which is among them.
    pub(crate) fn moving_with<'a>(&'a self, chart: &'a Chart) -> impl Iterator<Item = &'a Chart> {
        self.charts
            .iter()
            .filter(|other| other.request.moves_with(&chart.request))
    }

    pub(crate) fn overlays(&self) -> impl Iterator<Item = &OverlayFolder> {
        self.charts
            .iter()
            .filter_map(|chart| chart.overlay.as_ref())
    }

    /// The manifests of other packages, from which charts take their versions.
    pub(crate) fn leaders(&self) -> impl Iterator<Item = &InputPath> {
        self.charts.iter().filter_map(Chart::leader)
    }

    pub(crate) fn ignores(&self, path: &str) -> bool {
        glob::any_covers(&self.ignore, path)
    }

    pub(crate) fn is_in_a_dest(&self, path: &TreePath) -> bool {
        self.dest_paths().any(|dest| path.is_within(dest))
    }

    /// Whether `path` is in a dest, and not one of the user's own files. An archive has none of
    /// those.
    pub(crate) fn manages(&self, path: &TreePath) -> bool {
        self.is_in_a_dest(path) && (!self.ignores(path.as_str()) || self.is_packed(path))
    }

    /// Whether `path` is in the dest of a packed chart.
    pub(crate) fn is_packed(&self, path: &TreePath) -> bool {
        let mut layouts = self.charts.iter().map(|chart| &chart.layout);
        layouts.any(|layout| layout.is_packed() && path.is_within(&layout.dest))
    }
}

impl Chart {
    /// An entry that has no other keys, and is in no manifest yet.
    pub(crate) fn new(request: ChartRequest, layout: Layout) -> Chart {
        Chart {
            request,
            from: None,
            track: None,
            declared_range: None,
            layout,
            overlay: None,
            stamps: Vec::new(),
            line: 1,
        }
    }

    /// The manifest of the package from which it takes its version.
    pub(crate) fn leader(&self) -> Option<&InputPath> {
        match &self.from {
            Some(VersionFrom::Package(manifest)) => Some(manifest),
            Some(VersionFrom::Parent) | None => None,
        }
    }

    /// What the entry has for `key`. A dest is given even where it is the default.
    pub(crate) fn value(&self, key: ChartKey) -> Option<KeyValue> {
        let Chart {
            request,
            from,
            track,
            declared_range: _,
            layout,
            overlay,
            stamps,
            line: _,
        } = self;
        match key {
            ChartKey::Name => Some(KeyValue::text(request.written_name())),
            ChartKey::From => from.as_ref().map(|from| KeyValue::text(from.as_str())),
            ChartKey::Source => Some(KeyValue::text(request.source.address())),
            ChartKey::Version => request.version.clone().map(KeyValue::Version),
            ChartKey::Ref => request.git_ref.as_ref().map(KeyValue::text),
            ChartKey::Track => track
                .as_ref()
                .map(|track| KeyValue::Version(track.text.clone())),
            ChartKey::Digest => request.digest.map(KeyValue::text),
            ChartKey::Keyring => request.keyring.as_ref().map(KeyValue::text),
            ChartKey::Path => layout.path.as_ref().map(KeyValue::text),
            ChartKey::Only => KeyValue::rules(&layout.only),
            ChartKey::Remove => KeyValue::rules(&layout.remove),
            ChartKey::Dest => Some(KeyValue::text(&layout.dest)),
            ChartKey::Packed => layout.is_packed().then_some(KeyValue::On),
            ChartKey::Subcharts => (layout.subcharts == Subcharts::Fetched).then_some(KeyValue::On),
            ChartKey::Transforms => KeyValue::transforms(&layout.transforms),
            ChartKey::Overlay => overlay.as_ref().map(|folder| KeyValue::text(&folder.path)),
            ChartKey::Stamps => KeyValue::transforms(stamps),
        }
    }
}

/// Where the chart `name` goes unless its entry says otherwise.
pub(crate) fn default_dest(name: &str) -> String {
    format!("charts/{}", path::name(name))
}

/// Why `dest` cannot be given to a chart, if it cannot.
pub(crate) fn forbidden_dest(dest: &TreePath) -> Option<String> {
    let top = dest.folders().next().unwrap_or(dest.as_str());
    let is_input = [MANIFEST, LOCK, PATCHES]
        .iter()
        .any(|name| top.eq_ignore_ascii_case(name));
    if !is_input && !is_state(dest.as_str()) {
        return None;
    }
    Some(format!(
        "the dest `{dest}` is a place that chartpatch needs for its own files"
    ))
}

/// Whether `path`, from the package, lies in a folder where chartpatch keeps work in progress.
pub(crate) fn is_state(path: &str) -> bool {
    let path = path.strip_prefix("charts/").unwrap_or(path);
    let top = path.split_once('/').map_or(path, |(top, _)| top);
    top.eq_ignore_ascii_case(STATE)
}

#[cfg(test)]
mod tests;
