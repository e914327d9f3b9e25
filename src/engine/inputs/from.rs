//! Fills in the source and the version of each chart that has a `from`.

use std::collections::BTreeMap;

use super::read_manifest;
use crate::base::address;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE};
use crate::base::version::Range;
use crate::base::wording;
use crate::effects::auth;
use crate::effects::snapshot::Snapshot;
use crate::engine::helm_files;
use crate::model::dependency::{ChartInfo, Dependency, Repository};
use crate::model::lock::Lock;
use crate::model::manifest::{Chart, ChartKey, LOCK, MANIFEST, Manifest, VersionFrom};
use crate::model::source::{ChartRequest, Source, SourceKind};

/// The files that were read for it.
pub(super) type FromFiles = BTreeMap<InputPath, File>;

pub(super) fn resolve(snapshot: &Snapshot, manifest: &mut Manifest) -> Result<FromFiles> {
    let mut resolver = Resolver {
        home: snapshot,
        files: FromFiles::new(),
        visited: Vec::new(),
    };
    for chart in &mut manifest.charts {
        resolver.visited.clear();
        let resolved = resolver.resolve(snapshot, chart);
        resolved.map_err(|error| error.at_line(MANIFEST, chart.line))?;
    }
    Ok(resolver.files)
}

struct Resolver<'a> {
    /// The package whose manifest is being loaded.
    home: &'a Snapshot,
    files: FromFiles,
    /// The folders of the packages that the present chart has led through.
    visited: Vec<String>,
}

impl Resolver<'_> {
    /// `chart` is an entry of the package `snapshot`.
    fn resolve(&mut self, snapshot: &Snapshot, chart: &mut Chart) -> Result<()> {
        self.visited.push(snapshot.package.dir.clone());
        let request = match chart.from.clone() {
            None => return Ok(()),
            Some(VersionFrom::Parent) => self.request_of_parent(snapshot, chart)?,
            Some(VersionFrom::Package(other)) => {
                self.request_of_package(snapshot, chart, &other)?
            }
        };
        chart.request = ChartRequest {
            keyring: chart.request.keyring.take(),
            ..request
        };
        require_fitting_keys(chart)
    }

    fn request_of_parent(
        &mut self,
        snapshot: &Snapshot,
        chart: &mut Chart,
    ) -> Result<ChartRequest> {
        let files = helm_files::read(snapshot, "")?;
        for (path, file) in &files {
            self.remember(snapshot, path, file);
        }
        let name = &chart.request.name;
        let Some(info) = ChartInfo::read(&tree::from_files(&files), "", snapshot.limits())? else {
            let message = format!("{name}: this package has no {CHART_FILE} with `dependencies`");
            return Err(Error::invalid(message, DECLARE_HINT));
        };
        let index = declaration_of(&info, name)?;
        let dependency = &info.declared.items[index];
        let at_declaration = |error: Error| error.at_line(&info.declared.path, dependency.line());
        let source = source_of(dependency, snapshot).map_err(at_declaration)?;
        let declared = require_version(dependency).map_err(at_declaration)?;
        if dependency.exact_version().is_none() {
            chart.declared_range = Some(declared.to_owned());
        }
        let version = info.pinned_version(index).unwrap_or(declared);
        Ok(ChartRequest {
            digest: chart.request.digest,
            upstream_name: Some(dependency.name.clone()).filter(|own| own != name),
            ..ChartRequest::new(name, source, Some(version))
        })
    }

    fn request_of_package(
        &mut self,
        snapshot: &Snapshot,
        chart: &Chart,
        manifest: &InputPath,
    ) -> Result<ChartRequest> {
        let name = &chart.request.name;
        let refuse = |why: &str, hint: &str| {
            Error::invalid(format!("{name}: `from: {manifest}` {why}"), hint)
        };
        let folder = path::parent(manifest.as_str());
        let Some(rooted) = path::resolve(&snapshot.package.dir, folder) else {
            return Err(refuse("leaves the repository", SOURCE_HINT));
        };
        if self.visited.contains(&rooted) {
            let hint = "give one of these entries a source and a version in place of `from`";
            return Err(refuse("leads in a circle", hint));
        }
        let leader = snapshot.of_folder(&rooted);
        if !matches!(leader.kind(MANIFEST), Ok(Some(_))) {
            return Err(refuse("names no file", "give the path from this package"));
        }
        let request = self.locked_request(&leader, name);
        let mut request = request.map_err(|error| seen_from_follower(error, manifest))?;
        if request.source.is_local()
            && let Some(local) = address::local_path(request.source.address())
            && let Some(place) = path::resolve(&rooted, &local).filter(|_| !local.starts_with('/'))
        {
            let from_here = path::relative(&snapshot.package.dir, &place);
            request.source = request.source.with_address(&from_here);
        }
        Ok(request)
    }

    /// The request for just the release of the chart `name` that the package `leader` has.
    fn locked_request(&mut self, leader: &Snapshot, name: &str) -> Result<ChartRequest> {
        let (file, manifest) = read_manifest(leader)?;
        self.remember(leader, &TreePath::fixed(MANIFEST), &file);
        let mut charts = manifest.charts.iter();
        let Some(chart) = charts.find(|chart| chart.request.name == name) else {
            let names = manifest.charts.iter().map(|chart| &chart.request.name);
            let hint = if manifest.charts.is_empty() {
                SOURCE_HINT.to_owned()
            } else {
                format!(
                    "give both the same name; it has {}",
                    wording::list_some(names, 10)
                )
            };
            return Err(Error::invalid(format!("it has no chart `{name}`"), hint));
        };
        let mut chart = chart.clone();
        self.resolve(leader, &mut chart)?;
        let mut lock = Lock::default();
        if let Some(file) = leader.file(&TreePath::fixed(LOCK), Limit::Index)? {
            self.remember(leader, &TreePath::fixed(LOCK), &file);
            lock = Lock::parse(file.bytes(), leader.limits())?;
        }
        match lock.predecessor(&chart) {
            Some(locked) => Ok(locked.exact_request(&chart.request)),
            None if chart.request.is_exact() => Ok(chart.request),
            None => {
                let folder = path::relative(&self.home.package.dir, &leader.package.dir);
                let update = Run::Update.scope(path::join(&folder, MANIFEST));
                let message = format!("its lock has no version of `{name}` yet");
                Err(Error::new(
                    Code::LockStale,
                    message,
                    hint!("run {}", update),
                ))
            }
        }
    }

    fn remember(&mut self, package: &Snapshot, path: &TreePath, file: &File) {
        let rooted = package.package.rooted(path.as_str());
        if let Ok(path) = InputPath::try_from(path::relative(&self.home.package.dir, &rooted)) {
            self.files.insert(path, file.clone());
        }
    }
}

const DECLARE_HINT: &str = "declare the chart there, or give the entry a source in place of `from`";
const SOURCE_HINT: &str = "give the entry a source and a version in place of `from`";

/// `error` is about a file of the package of `manifest`, and its path starts there.
fn seen_from_follower(error: Error, manifest: &InputPath) -> Error {
    let finding = error.finding();
    let mut message = format!("in the package of `from: {manifest}`: {error}");
    if let Some(line) = finding.line() {
        message += &format!(" (line {line})");
    }
    Error::new(
        error.code(),
        message,
        finding.hint.clone().unwrap_or_default(),
    )
}

/// The index of the dependency that the entry `name` stands for. Under its own name, a chart that
/// is declared several times serves them all.
fn declaration_of(info: &ChartInfo, name: &str) -> Result<usize> {
    let file = &info.declared.path;
    let all = &info.declared.items;
    if let Some(index) = all.iter().position(|item| item.label() == name) {
        return Ok(index);
    }
    let Some(index) = all.iter().position(|item| item.name == name) else {
        let labels = wording::list_some(all.iter().map(Dependency::label), 10);
        let error = Error::invalid(format!("{file} declares no `{name}`"), DECLARE_HINT);
        return Err(if all.is_empty() {
            error
        } else {
            error.with_cause(format!("it has {labels}"))
        });
    };
    let namesakes = Vec::from_iter(all.iter().filter(|item| item.name == name));
    let is_alike = |item: &&Dependency| {
        item.version == all[index].version && item.repository == all[index].repository
    };
    if namesakes.iter().all(is_alike) {
        return Ok(index);
    }
    let aliases = wording::list_some(namesakes.iter().map(|item| item.label()), 10);
    Err(Error::invalid(
        format!("{file} declares `{name}` at different versions or repositories"),
        format!("make them alike, or give each an entry that is named by its alias: {aliases}"),
    ))
}

fn source_of(dependency: &Dependency, snapshot: &Snapshot) -> Result<Source> {
    let url = match dependency.repository() {
        Repository::Url(url) => url.to_owned(),
        Repository::Named(name) => auth::repository_url(&snapshot.package.workspace.settings, name)
            .ok_or_else(|| {
                Error::unavailable(
                    format!("Helm's configuration has no repository `{name}`"),
                    format!("run `helm repo add {name} URL`, or write its URL here"),
                )
            })?,
        Repository::None | Repository::Folder(_) => {
            let message = format!(
                "`{}` comes from no Helm repository or registry",
                dependency.name
            );
            return Err(Error::invalid(message, SOURCE_HINT));
        }
    };
    Ok(Source::new(SourceKind::Repo, &url))
}

fn require_version(dependency: &Dependency) -> Result<&str> {
    let version = dependency.version.as_deref();
    version
        .filter(|text| Range::parse(text).is_some())
        .ok_or_else(|| {
            let message = format!("`{}` has neither a version nor a range", dependency.name);
            Error::invalid(message, "give it one, such as \"1.2.3\" or \"^1.2\"")
        })
}

/// The manifest's reader does this for the entries that have a source of their own.
fn require_fitting_keys(chart: &Chart) -> Result<()> {
    let ChartRequest { name, source, .. } = &chart.request;
    if source.is_single_file() {
        let message = format!("{name}: `from` leads to a `file` source, which has no parts");
        return Err(Error::invalid(message, SOURCE_HINT));
    }
    for key in ChartKey::ALL {
        if !key.goes_with(source) && chart.value(key).is_some() {
            let (key, kind) = (key.name(), source.kind().key());
            let message =
                format!("{name}: `{key}` does not go with the `{kind}` that `from` gives");
            return Err(Error::invalid(message, "remove the key"));
        }
    }
    Ok(())
}
