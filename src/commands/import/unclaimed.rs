//! Finds the charts that look vendored though no recipe accounts for them, as where a script is too
//! free to be read, and spells the commands that would adopt them.

use std::collections::BTreeSet;

use super::draft::UnclaimedChart;
use super::working_tree::has_entry;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE};
use crate::base::wording::shell_word;
use crate::base::{address, text, yaml};
use crate::effects::snapshot::{self, At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::{helm_files, select};
use crate::model::chart::{archive, chart_file};
use crate::model::dependency::{self, CHARTS, ChartInfo, Dependency, Repository};

/// Which charts are worth naming.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suspicion {
    /// Those with a sign of being someone else's.
    Published,
    /// Any that has no subcharts, as there is nothing else to go by.
    Any,
}

/// Whether the chart in the folder has templates, and a Chart.yaml that reads as `helm package`
/// writes it.
pub(super) fn looks_published(folder: &Package) -> bool {
    let limits = &folder.workspace.settings.limits;
    let text = chart_text(folder).unwrap_or_default();
    let root = yaml::parse(&text, limits);
    has_entry(folder, "templates")
        && root.is_ok_and(|root| chart_file::is_in_helms_form(&text, &root))
}

fn chart_text(folder: &Package) -> Option<String> {
    let snapshot = Snapshot::new(folder, At::Disk).ok()?;
    let file = snapshot
        .file(&TreePath::fixed(CHART_FILE), Limit::Patch)
        .ok()??;
    text::decode(file.bytes()).ok()
}

/// The charts below `top`, each with its path from the workspace's root. `claimed` are the paths
/// that recipes fill.
pub(super) fn below(
    top: &Package,
    claimed: &[String],
    suspicion: Suspicion,
) -> Vec<(String, UnclaimedChart)> {
    let charts = snapshot::find_named(&top.workspace, &At::Disk, &top.dir, &[CHART_FILE]);
    let charts = charts
        .map(|discovered| discovered.found)
        .unwrap_or_default();
    let is_claimed = |place: &str| {
        claimed.iter().any(|dest| path::is_within(place, dest))
            || select::is_vendored(&Package::new(&top.workspace, place), &At::Disk)
    };
    let mut found: Vec<(String, UnclaimedChart)> = Vec::new();
    let mut wrappers = BTreeSet::from([top.dir.as_str()]);
    for dir in &charts {
        if *dir == top.dir
            || is_claimed(dir)
            || found.iter().any(|(outer, _)| path::is_within(dir, outer))
        {
            continue;
        }
        let folder = Package::new(&top.workspace, dir);
        let limits = &top.workspace.settings.limits;
        let name = chart_text(&folder)
            .and_then(|text| archive::read_metadata(text.as_bytes(), limits).name);
        let copy = ChartCopy::new(
            top,
            dir,
            name.as_deref().unwrap_or(path::name(dir)),
            &charts,
        );
        let is_anyones = suspicion == Suspicion::Any && !has_entry(&folder, CHARTS);
        if !copy.is_parents_own()
            && (looks_published(&folder) || copy.repository().is_some() || is_anyones)
        {
            found.push((dir.clone(), copy.describe(dir)));
        } else {
            wrappers.insert(dir);
        }
    }
    for file in wrappers
        .into_iter()
        .flat_map(|dir| archives_of(&Package::new(&top.workspace, dir)))
    {
        let Some((name, _)) = archive::split_name(&file) else {
            continue;
        };
        let dest = path::join(path::parent(&file), name);
        let copy = ChartCopy::new(top, &dest, name, &charts);
        if !is_claimed(&file)
            && !is_claimed(&dest)
            && !copy.is_parents_own()
            && !copy.has_entry_by_alias()
        {
            found.push((file.clone(), copy.describe(&file)));
        }
    }
    found
}

/// The archives that git keeps in the `charts/` of `folder`, unless that is a Helm repository.
fn archives_of(folder: &Package) -> Vec<String> {
    let Ok(snapshot) = Snapshot::new(folder, At::Disk) else {
        return Vec::new();
    };
    let is_other =
        |file: &str| file != CHARTS && (path::parent(file) != CHARTS || !file.ends_with(".tgz"));
    let files = snapshot.list(CHARTS, &is_other).unwrap_or_default();
    if has_entry(folder, "charts/index.yaml") {
        return Vec::new();
    }
    let kept = &files - &snapshot.ignored(&files).unwrap_or_default();
    kept.iter()
        .map(|file| folder.rooted(file.as_str()))
        .collect()
}

struct ChartCopy<'a> {
    /// Its parent chart, or else the folder that was searched.
    package: Package,
    /// From the workspace's root.
    dest: &'a str,
    name: &'a str,
    declaration: Option<Dependency>,
}

impl<'a> ChartCopy<'a> {
    /// `charts` are the folders of all charts.
    fn new(
        top: &Package,
        dest: &'a str,
        name: &'a str,
        charts: &BTreeSet<String>,
    ) -> ChartCopy<'a> {
        let parent = dependency::parent_of(dest).filter(|parent| charts.contains(*parent));
        let package = Package::new(&top.workspace, parent.unwrap_or(&top.dir));
        let declaration = parent.and_then(|_| declaration_of(&package, name));
        ChartCopy {
            package,
            dest,
            name,
            declaration,
        }
    }

    fn is_parents_own(&self) -> bool {
        let repository = self.declaration.as_ref().map(Dependency::repository);
        matches!(repository, Some(Repository::Folder(_)))
    }

    /// An alias keeps Helm's name for its archive, so its dest does not show.
    fn has_entry_by_alias(&self) -> bool {
        let manifest = select::manifest_of(&self.package, &At::Disk);
        let mut charts = manifest.iter().flat_map(|manifest| &manifest.charts);
        let label = self
            .declaration
            .as_ref()
            .map_or(self.name, Dependency::label);
        charts.any(|chart| {
            chart.layout.is_packed() && [self.name, label].contains(&chart.request.name.as_str())
        })
    }

    fn repository(&self) -> Option<&str> {
        match self.declaration.as_ref()?.repository() {
            Repository::Url(url) => Some(url),
            Repository::None | Repository::Folder(_) | Repository::Named(_) => None,
        }
    }

    /// `place` is its folder or archive.
    fn describe(&self, place: &str) -> UnclaimedChart {
        let viewpoint = self.package.viewpoint(None);
        let mut command = "chartpatch".to_owned();
        if viewpoint.shell != viewpoint.package {
            command += &format!(
                " -C {}",
                shell_word(&path::relative(&viewpoint.shell, &viewpoint.package))
            );
        }
        let repository = self.repository().map_or("URL".to_owned(), address::redact);
        command += &format!(
            " add {} --repo {} --dest {} --capture",
            shell_word(self.name),
            shell_word(&repository),
            shell_word(&path::relative(&self.package.dir, self.dest)),
        );
        UnclaimedChart {
            path: self.package.workspace.shown(place),
            command,
        }
    }
}

fn declaration_of(parent: &Package, name: &str) -> Option<Dependency> {
    let snapshot = Snapshot::new(parent, At::Disk).ok()?;
    let files = tree::from_files(&helm_files::read(&snapshot, "").ok()?);
    let info = ChartInfo::read(&files, "", snapshot.limits()).ok()??;
    info.declared
        .items
        .into_iter()
        .find(|item| item.name == name)
}
