//! The subcharts that a chart holds in its `charts/`.

use std::collections::BTreeSet;

use super::archive;
use super::links::{self, LinkEnd};
use crate::base::file::{Entry, Mode};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE, Tree};
use crate::model::dependency::{self, CHARTS, ChartInfo, Dependency, Identity};
use crate::model::layout::Layout;

pub(crate) struct HeldSubchart {
    /// A folder or an archive.
    pub(crate) place: TreePath,
    pub(crate) identity: Identity,
}

/// Where the chart in `parent` has a subchart that is called `name`.
pub(crate) fn folder_for(parent: &str, name: &str) -> String {
    path::join(&path::join(parent, CHARTS), name)
}

/// What a chart has in its `charts/`.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) charts: Vec<HeldSubchart>,
    /// Whether there is one more, which is not at hand or is a link to elsewhere.
    pub(crate) has_unknown: bool,
}

impl Held {
    pub(crate) fn meets(&self, declared: &Dependency) -> bool {
        self.charts
            .iter()
            .any(|it| declared.is_met_by(&it.identity))
    }

    pub(crate) fn namesake(&self, declared: &Dependency) -> Option<&HeldSubchart> {
        self.charts
            .iter()
            .find(|it| it.identity.name == declared.name)
    }
}

/// The subcharts of the chart in `parent`.
pub(crate) fn held_by(tree: &Tree, parent: &str, limits: &Limits) -> Held {
    let charts = path::join(parent, CHARTS);
    let mut places = BTreeSet::new();
    for (path, _) in tree::inside(tree, &charts) {
        let mut steps = path.folders().chain([path.as_str()]);
        places.extend(steps.find(|step| dependency::parent_of(step) == Some(parent)));
    }
    let mut held = Held::default();
    for place in places.into_iter().flat_map(TreePath::parse) {
        match look_at(tree, &place, limits) {
            Occupant::Chart(identity) => held.charts.push(HeldSubchart { place, identity }),
            Occupant::Unknown => held.has_unknown = true,
            Occupant::NoChart => {}
        }
    }
    held
}

/// What is at one place in `charts/`.
enum Occupant {
    Chart(Identity),
    NoChart,
    Unknown,
}

fn look_at(tree: &Tree, place: &TreePath, limits: &Limits) -> Occupant {
    let LinkEnd::Inside(end) = links::follow(place.as_str(), |at| tree.get(at)?.known()) else {
        return Occupant::Unknown;
    };
    let is_link = end != place.as_str();
    let chart_file = path::join(&end, CHART_FILE);
    let identity = match (tree.get(end.as_str()), tree.get(chart_file.as_str())) {
        (Some(Entry::Known(file)), _) if end.ends_with(".tgz") => of_archive(file.bytes(), limits),
        (Some(entry), _) if end.ends_with(".tgz") || entry.mode() == Mode::Symlink => {
            return Occupant::Unknown;
        }
        (None, Some(Entry::Known(_))) => Identity::in_tree(tree, &end, limits),
        (None, Some(_)) => return Occupant::Unknown,
        (None, None) if is_link => return Occupant::Unknown,
        (Some(_), _) | (None, None) => None,
    };
    identity.map_or(Occupant::NoChart, Occupant::Chart)
}

fn of_archive(bytes: &[u8], limits: &Limits) -> Option<Identity> {
    let chart = archive::unpack_chart(bytes, limits).ok()?;
    Identity::in_tree(&tree::from_files(&chart.files), "", limits)
}

/// Whether `only` or `remove` keeps `declared` out of the chart that upstream has in `parent`.
pub(crate) fn is_left_out(layout: &Layout, parent: &str, declared: &Dependency) -> bool {
    let folder = folder_for(parent, &declared.name);
    let version = declared.exact_version().unwrap_or("0.0.0");
    let archive = format!("{folder}-{version}.tgz");
    let is_archive_removed = layout.remove.iter().any(|rule| {
        rule.covers(&archive) || archive::version_in_name(rule.as_str(), &declared.name).is_some()
    });
    !layout.keeps(&path::join(&folder, CHART_FILE)) || is_archive_removed
}

/// The version or range at which the chart in `parent` declares `subchart`, which may be at another
/// by now.
pub(crate) fn declared_range(
    tree: &Tree,
    parent: &str,
    subchart: &Identity,
    limits: &Limits,
) -> Option<String> {
    let mut items = ChartInfo::read(tree, parent, limits).ok()??.declared.items;
    items.retain(|item| item.name == subchart.name);
    let met = items.iter().find(|item| item.is_met_by(subchart));
    met.or(items.first())?.version.clone()
}
