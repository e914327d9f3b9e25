//! Reads a chart's name, version and dependencies, as Helm loads them.

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::{CHART_FILE, Tree};
use crate::base::yaml::{self, Node};
use crate::base::{text, version};

/// The folder in which a chart has its subcharts.
pub(crate) const CHARTS: &str = "charts";
pub(super) const DEPENDENCIES: &str = "dependencies";
const REQUIREMENTS_FILE: &str = "requirements.yaml";
/// Where a chart has both, Helm takes the first.
const LOCK_FILES: [&str; 2] = ["requirements.lock", "Chart.lock"];
/// All that [`ChartInfo`] is read from.
pub(crate) const HELM_FILES: [&str; 4] =
    [CHART_FILE, REQUIREMENTS_FILE, LOCK_FILES[0], LOCK_FILES[1]];

/// The folder of the chart that would load one in `folder` as its subchart.
pub(crate) fn parent_of(folder: &str) -> Option<&str> {
    let charts = path::parent(folder);
    // Helm passes over these names.
    let is_hidden = path::name(folder).starts_with(['.', '_']);
    (path::name(charts) == CHARTS && !is_hidden).then(|| path::parent(charts))
}

/// What Helm knows a chart by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) version: String,
}

impl Identity {
    /// Of the chart in `folder`. `None` if its Chart.yaml is not at hand, or lacks either.
    pub(crate) fn in_tree(tree: &Tree, folder: &str, limits: &Limits) -> Option<Identity> {
        let file = YamlFile::read(tree, folder, CHART_FILE, limits).ok()??;
        Some(Identity {
            name: file.root.field_text("name")?.to_owned(),
            version: version_in(&file.root)?,
        })
    }
}

fn version_in(map: &Node) -> Option<String> {
    map.field_text("version")?;
    map.field("version").map(as_helm_reads)
}

/// What Helm has in a field for text: `1.10` without quotes is `1.1`, and a line end a space.
pub(super) fn as_helm_reads(node: &Node) -> String {
    let text = node.text().unwrap_or_default();
    let is_decimal = !node.is_string() && text.contains('.');
    match text.parse::<f32>() {
        Ok(number) if is_decimal => number.to_string(),
        _ => text.replace(char::is_whitespace, " "),
    }
}

/// One item of a `dependencies` list.
#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) alias: Option<String>,
    /// A version or a range.
    pub(crate) version: Option<String>,
    pub(crate) repository: String,
    pub(super) node: Node,
}

/// What the `repository` of a dependency stands for.
#[derive(Debug, PartialEq)]
pub(crate) enum Repository<'a> {
    /// The chart is expected to lie in `charts/` already.
    None,
    /// A chart's folder, from the one that declares it.
    Folder(&'a str),
    /// A name from `helm repo add`.
    Named(&'a str),
    Url(&'a str),
}

impl Dependency {
    fn read(node: &Node) -> Dependency {
        let text = |key| node.field_text(key).map(str::to_owned);
        Dependency {
            name: text("name").unwrap_or_default(),
            alias: text("alias"),
            version: version_in(node),
            repository: text("repository").unwrap_or_default(),
            node: node.clone(),
        }
    }

    /// The name under which the parent gives it values.
    pub(crate) fn label(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }

    /// The line of its `version`, or else its first.
    pub(crate) fn line(&self) -> usize {
        self.node.field("version").unwrap_or(&self.node).line
    }

    /// Whether Helm takes a chart of its name and this `version` for it. With no `version` it takes
    /// any, but drops the alias.
    pub(crate) fn allows(&self, version: &str) -> bool {
        match &self.version {
            Some(declared) => version::satisfies(version, declared),
            None => self.alias.is_none(),
        }
    }

    pub(crate) fn is_met_by(&self, chart: &Identity) -> bool {
        chart.name == self.name && self.allows(&chart.version)
    }

    pub(crate) fn exact_version(&self) -> Option<&str> {
        let version = self.version.as_deref();
        version.filter(|version| version::is_exact(version))
    }

    pub(crate) fn repository(&self) -> Repository<'_> {
        let text = self.repository.as_str();
        if text.is_empty() {
            Repository::None
        } else if let Some(folder) = text.strip_prefix("file://") {
            Repository::Folder(folder)
        } else if let Some(name) = text.strip_prefix('@').or(text.strip_prefix("alias:")) {
            Repository::Named(name)
        } else {
            Repository::Url(text)
        }
    }
}

/// A file with a `dependencies` list.
#[derive(Clone, Debug)]
pub(crate) struct DependencyFile {
    pub(crate) path: TreePath,
    pub(crate) items: Vec<Dependency>,
    pub(super) root: Node,
}

/// What a chart says of its dependencies.
#[derive(Clone, Debug)]
pub(crate) struct ChartInfo {
    /// Chart.yaml, or the requirements.yaml of an older chart.
    pub(crate) declared: DependencyFile,
    /// Chart.lock, or requirements.lock.
    pub(crate) locked: Option<DependencyFile>,
    /// Why that lock cannot be read, if it cannot.
    pub(crate) lock_fault: Option<Error>,
    /// The index of the lock's item for each dependency.
    pub(super) lock_indexes: Vec<Option<usize>>,
}

impl ChartInfo {
    /// For the chart in `folder`. `None` if there is none, or it has no list of dependencies.
    pub(crate) fn read(tree: &Tree, folder: &str, limits: &Limits) -> Result<Option<ChartInfo>> {
        if !tree.contains_key(path::join(folder, CHART_FILE).as_str()) {
            return Ok(None);
        }
        let list = |name| {
            if !may_have_list(tree, folder, name) {
                return Ok(None);
            }
            DependencyFile::read(tree, folder, name, limits)
        };
        let declared = match list(REQUIREMENTS_FILE)? {
            Some(requirements) => Some(requirements),
            None => list(CHART_FILE)?,
        };
        let Some(declared) = declared else {
            return Ok(None);
        };
        let read_lock = |name: &&str| DependencyFile::read(tree, folder, name, limits).transpose();
        let (locked, lock_fault) = match LOCK_FILES.iter().find_map(read_lock) {
            Some(Ok(lock)) => (Some(lock), None),
            Some(Err(error)) => (None, Some(error)),
            None => (None, None),
        };
        let pins = locked.as_ref().map_or(&[][..], |lock| &lock.items);
        Ok(Some(ChartInfo {
            lock_indexes: lock_indexes(&declared.items, pins),
            declared,
            locked,
            lock_fault,
        }))
    }

    /// The lock's item for the dependency at `index`.
    pub(crate) fn lock_item(&self, index: usize) -> Option<&Dependency> {
        let lock = self.locked.as_ref()?;
        Some(&lock.items[self.lock_indexes[index]?])
    }

    /// The version that `helm dependency build` would take for the dependency at `index`, if that
    /// is one which the dependency allows.
    pub(crate) fn pinned_version(&self, index: usize) -> Option<&str> {
        let dependency = &self.declared.items[index];
        let locked = self.lock_item(index).and_then(Dependency::exact_version);
        let locked = locked.filter(|version| dependency.allows(version));
        dependency.exact_version().or(locked)
    }
}

impl DependencyFile {
    fn read(
        tree: &Tree,
        folder: &str,
        name: &str,
        limits: &Limits,
    ) -> Result<Option<DependencyFile>> {
        let file = YamlFile::read(tree, folder, name, limits)?;
        Ok(file.and_then(|file| DependencyFile::of(file.path, file.root)))
    }

    pub(super) fn of(path: TreePath, root: Node) -> Option<DependencyFile> {
        let items = root.field(DEPENDENCIES)?.items();
        Some(DependencyFile {
            path,
            items: items.iter().map(Dependency::read).collect(),
            root,
        })
    }
}

/// One chart may be declared twice, and the lock has no aliases, so versions and order decide.
fn lock_indexes(declared: &[Dependency], locked: &[Dependency]) -> Vec<Option<usize>> {
    let is_pinned = |dependency: &Dependency, item: &Dependency| {
        let version = item.version.as_deref();
        item.name == dependency.name && version.is_some_and(|it| dependency.allows(it))
    };
    let is_named = |dependency: &Dependency, item: &Dependency| item.name == dependency.name;
    let mut indexes = vec![None; declared.len()];
    let mut unused = Vec::from_iter(0..locked.len());
    for fits in [is_pinned, is_named] {
        for (index, dependency) in indexes.iter_mut().zip(declared) {
            if index.is_none() {
                let found = unused.iter().position(|at| fits(dependency, &locked[*at]));
                *index = found.map(|found| unused.remove(found));
            }
        }
    }
    indexes
}

/// Most charts have no list, and each check asks for each of them, so this spares the parsing.
fn may_have_list(tree: &Tree, folder: &str, name: &str) -> bool {
    let file = tree.get(path::join(folder, name).as_str());
    let Some(file) = file.and_then(Entry::known) else {
        return false;
    };
    let is_utf16 = file.bytes().contains(&0);
    // Helm takes the key with a capital too.
    is_utf16 || memchr::memmem::find(file.bytes(), b"ependencies").is_some()
}

struct YamlFile {
    path: TreePath,
    root: Node,
}

impl YamlFile {
    /// `None` if its content is not at hand.
    fn read(tree: &Tree, folder: &str, name: &str, limits: &Limits) -> Result<Option<YamlFile>> {
        let found = tree.get_key_value(path::join(folder, name).as_str());
        let Some((path, Entry::Known(file))) = found else {
            return Ok(None);
        };
        let root = text::decode(file.bytes()).and_then(|text| yaml::parse(&text, limits));
        Ok(Some(YamlFile {
            root: root.map_err(|error| error.at(path))?,
            path: path.clone(),
        }))
    }
}
