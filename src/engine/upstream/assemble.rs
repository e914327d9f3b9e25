//! Fetches a chart's files together with what Helm would add to a chart from source code: the
//! targets of its links, and with `subcharts` its dependencies.

use std::collections::BTreeSet;

use super::{Upstream, remarks};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::file::Mode;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::limits::{Limit, Limits};
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, CHART_FILE, Files, Tree};
use crate::base::{address, glob};
use crate::effects::auth;
use crate::effects::source::{Extent, FetchRequest, Fetched};
use crate::engine::context::Context;
use crate::model::chart::links::{self, LinkCopier};
use crate::model::chart::subcharts::{self, Held, HeldSubchart};
use crate::model::dependency::{ChartInfo, Dependency, Identity, Repository};
use crate::model::layout::Subcharts;
use crate::model::lock::{LockedChart, LockedSubchart};
use crate::model::manifest::{Chart, MANIFEST, VersionFrom};
use crate::model::source::{ChartRequest, Pin, Source, SourceKind};

/// `locked` is the lock's entry for this release, if it has one. `None` if any part is out of reach
/// offline.
pub(super) fn upstream(
    cx: &Context,
    chart: &Chart,
    fetch: FetchRequest<'_>,
    locked: Option<&LockedChart>,
) -> Result<Option<Upstream>> {
    let leaders_pin = fetch.chart.leaders_pin.as_ref();
    let fetch = FetchRequest {
        locked: fetch.locked.or(leaders_pin),
        ..fetch
    };
    let Some(mut fetched) = cx.sources.fetch(fetch)? else {
        return Ok(None);
    };
    if locked.is_none() && leaders_pin.is_some_and(|pin| pin.id() != fetched.pin.id()) {
        return Err(leader_is_behind(chart));
    }
    let mut own_files = fetched.files.clone();
    own_files.retain(|_, file| file.mode != Mode::Symlink);
    let mut dependencies = Vec::new();
    let mut warnings = Vec::new();
    if locked.is_none() {
        warnings.extend(remarks::git_folder(chart, &fetched));
    }
    if fetch.chart.source.serves_source_code() {
        let mut assembly = Assembly {
            cx,
            chart,
            fetch: FetchRequest {
                locked: Some(&fetched.pin),
                ..fetch
            },
            locked: locked.filter(|locked| locked.layout.path == chart.layout.path),
            files: Files::new(),
            dependencies: Vec::new(),
            warnings: Vec::new(),
            open_folders: Vec::new(),
        };
        match assembly.add_source_chart("", fetch.path, std::mem::take(&mut fetched.files)) {
            Ok(()) => {}
            Err(Stop::OutOfReach) => return Ok(None),
            Err(Stop::Failed(error)) => return Err(error),
        }
        dependencies = assembly.dependencies;
        warnings.append(&mut assembly.warnings);
        fetched.files = assembly.files;
    }
    let mut gathered = BTreeSet::new();
    for (path, file) in &fetched.files {
        if file.mode != Mode::Symlink && !own_files.contains_key(path) {
            gathered.insert(path.clone());
        }
    }
    let mut upstream = Upstream::from_source(chart, fetched, &cx.settings.limits);
    upstream.locked.subcharts = dependencies;
    upstream.findings.append(&mut warnings);
    upstream.gathered = gathered;
    Ok(Some(upstream))
}

fn leader_is_behind(chart: &Chart) -> Error {
    let name = &chart.request.name;
    let leader = chart.from.as_ref().map_or(MANIFEST, VersionFrom::as_str);
    let message = format!("the source no longer serves the `{name}` that {leader} has locked");
    let hint = hint!(
        "fix that package first: {}",
        Run::Check.arg("--fresh").scope(leader)
    );
    Error::new(Code::UpstreamChanged, message, hint)
}

enum Stop {
    OutOfReach,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

struct Assembly<'a> {
    cx: &'a Context,
    chart: &'a Chart,
    /// For more of the same release.
    fetch: FetchRequest<'a>,
    locked: Option<&'a LockedChart>,
    files: Files,
    dependencies: Vec<LockedSubchart>,
    warnings: Vec<Finding>,
    /// The source's folders whose dependencies are being added, outermost first.
    open_folders: Vec<String>,
}

impl Assembly<'_> {
    fn limits(&self) -> &Limits {
        &self.cx.settings.limits
    }

    /// Adds the `files` of the source's `folder` at `place`, with all that they need.
    fn add_source_chart(
        &mut self,
        place: &str,
        folder: Option<&TreePath>,
        mut files: Files,
    ) -> Result<(), Stop> {
        if let Some(folder) = folder {
            self.copy_link_targets(place, folder, &mut files)?;
        }
        self.add_files(place, files)?;
        self.add_dependencies_of(place, folder.map_or("", TreePath::as_str))
    }

    /// For the chart at `place`, which the source has in `folder`.
    fn add_dependencies_of(&mut self, place: &str, folder: &str) -> Result<(), Stop> {
        let is_open = self.open_folders.iter().any(|open| open == folder);
        if self.chart.layout.subcharts == Subcharts::Fetched && !is_open {
            self.open_folders.push(folder.to_owned());
            self.add_dependencies(place, folder)?;
            self.open_folders.pop();
        }
        Ok(())
    }

    fn add_files(&mut self, place: &str, files: Files) -> Result<()> {
        let Ok(place) = TreePath::parse(place) else {
            self.files = files;
            return Ok(());
        };
        if let Some(obstacle) = tree::obstacle(&self.files, &place)
            .or(self.files.get_key_value(&place).map(|(path, _)| path))
        {
            let message =
                format!("a subchart cannot go to `{place}`, as upstream has `{obstacle}`");
            return Err(Error::invalid(
                message,
                format!("leave `{place}` out with `remove`"),
            ));
        }
        self.files.extend(
            files
                .into_iter()
                .map(|(path, file)| (place.join(&path), file)),
        );
        let size = self
            .files
            .values()
            .map(|file| file.bytes().len() as u64)
            .sum();
        let what = "the chart with its subcharts";
        self.limits().check(Limit::Unpacked, size, what)?;
        self.limits()
            .check(Limit::Entries, self.files.len() as u64, what)
    }

    /// A link that leads nowhere in the source either stays, for `check` to report.
    fn copy_link_targets(
        &self,
        place: &str,
        folder: &TreePath,
        files: &mut Files,
    ) -> Result<(), Stop> {
        let mut leaving = links::leaving(files);
        leaving.retain(|link| {
            let name = path::join(place, link.as_str());
            // A lock that has the link keeps it, so that only an upgrade changes the tree.
            let hash = self
                .locked
                .and_then(|locked| locked.files.get(name.as_str()));
            let is_locked = hash.is_some_and(|hash| hash.mode == Mode::Symlink);
            !is_locked && self.is_wanted(&name)
        });
        if leaving.is_empty() {
            return Ok(());
        }
        let source = self
            .same_release(Some(folder), Extent::WithLinkTargets)?
            .files;
        let mut copier = LinkCopier::new(&source, self.limits());
        for link in leaving {
            if let Some(copies) = copier.copy(&folder.join(&link), &link)? {
                files.remove(&link);
                files.extend(copies);
            }
        }
        Ok(())
    }

    /// Whether the target of the link `name` is worth fetching. Once a lock lists its files, it has
    /// to go on listing them, whatever `remove` says by now.
    fn is_wanted(&self, name: &str) -> bool {
        self.locked.is_some() || !glob::any_covers(&self.chart.layout.remove, name)
    }

    fn same_release(&self, path: Option<&TreePath>, extent: Extent) -> Result<Fetched, Stop> {
        let fetch = FetchRequest {
            path,
            extent,
            ..self.fetch
        };
        let fetched = self.cx.sources.fetch(fetch)?.ok_or(Stop::OutOfReach)?;
        if self
            .fetch
            .locked
            .is_some_and(|pin| pin.id() != fetched.pin.id())
        {
            let message = format!("{} changed while it was being read", fetched.pin.url);
            return Err(Error::unavailable(message, "run the command again").into());
        }
        Ok(fetched)
    }

    fn add_dependencies(&mut self, place: &str, folder: &str) -> Result<(), Stop> {
        let info = ChartInfo::read(&tree::from_files(&self.files), place, self.limits());
        let Some(info) = info.map_err(unreadable)? else {
            return Ok(());
        };
        let mut held = subcharts::held_by(&tree::from_files(&self.files), place, self.limits());
        for index in 0..info.declared.items.len() {
            self.add_dependency(&info, index, folder, &mut held)?;
        }
        self.drop_outdated_archives(&info, &held);
        Ok(())
    }

    /// Adds the dependency at `index` of a chart that the source has in `folder`.
    fn add_dependency(
        &mut self,
        info: &ChartInfo,
        index: usize,
        folder: &str,
        held: &mut Held,
    ) -> Result<(), Stop> {
        let declared = &info.declared.items[index];
        let parent = path::parent(info.declared.path.as_str());
        let Some(place) = self.place_for(parent, declared, held) else {
            return self.complete_held(declared, folder, held);
        };
        let added = match declared.repository() {
            Repository::None => return Ok(()),
            Repository::Folder(relative) => self.add_local(&place, folder, relative),
            Repository::Named(_) | Repository::Url(_) => self.add_remote(&place, info, index),
        };
        match added {
            Err(Stop::Failed(error)) => return Err(about_subchart(error, &place).into()),
            other => other?,
        }
        let chart_file = self
            .files
            .get_key_value(path::join(&place, CHART_FILE).as_str());
        let added = chart_file.map(|(path, file)| (path.clone(), file.clone().into()));
        let identity = Identity::in_tree(&Tree::from_iter(added), &place, self.limits());
        if let Some((identity, place)) = identity.zip(TreePath::parse(&place).ok()) {
            held.charts.push(HeldSubchart { place, identity });
        }
        Ok(())
    }

    /// Upstream may have linked a `file://` subchart into `charts/`, without its dependencies.
    fn complete_held(
        &mut self,
        declared: &Dependency,
        folder: &str,
        held: &Held,
    ) -> Result<(), Stop> {
        let Repository::Folder(relative) = declared.repository() else {
            return Ok(());
        };
        let chart = held
            .charts
            .iter()
            .find(|it| declared.is_met_by(&it.identity));
        let Some((chart, folder)) = chart.zip(path::resolve(folder, relative)) else {
            return Ok(());
        };
        self.add_dependencies_of(chart.place.as_str(), &folder)
    }

    /// Helm would load an old archive that upstream has committed beside the fetched release, and
    /// so its own `dependency update` deletes that.
    fn drop_outdated_archives(&mut self, info: &ChartInfo, held: &Held) {
        let declared = &info.declared.items;
        for HeldSubchart { place, identity } in &held.charts {
            let is_replaced = declared
                .iter()
                .any(|it| it.name == identity.name && held.meets(it));
            let is_needed = declared.iter().any(|it| it.is_met_by(identity));
            if is_replaced && !is_needed && place.name().ends_with(".tgz") {
                self.files.remove(place);
            }
        }
    }

    /// Where `declared` goes in the chart at `parent`. `None` if it is there, or is not wanted.
    fn place_for(&self, parent: &str, declared: &Dependency, held: &Held) -> Option<String> {
        if held.meets(declared) || subcharts::is_left_out(&self.chart.layout, parent, declared) {
            return None;
        }
        // A second version of a chart goes by its alias. One that upstream holds under that name
        // too stays, and is reported.
        let is_free = |place: &String| held.charts.iter().all(|it| it.place.as_str() != place);
        let mut names = vec![declared.name.as_str(), declared.label()];
        names.retain(|name| TreePath::parse(name).is_ok() && !name.contains(['/', '\\']));
        let mut places = names.iter().map(|name| subcharts::folder_for(parent, name));
        places.find(is_free)
    }

    fn add_local(&mut self, place: &str, parent_folder: &str, relative: &str) -> Result<(), Stop> {
        let folder = path::resolve(parent_folder, relative).filter(|_| !relative.starts_with('/'));
        let Some(folder) = folder else {
            return Err(not_fetchable(format!("`file://{relative}` is outside the source")).into());
        };
        if self.open_folders.contains(&folder) {
            return Err(not_fetchable(format!("`file://{relative}` leads in a circle")).into());
        }
        let folder = TreePath::parse(&folder).ok();
        let files = match self.same_release(folder.as_ref(), Extent::Folder) {
            Err(Stop::Failed(error)) if error.kind() == ErrorKind::NoFiles => {
                return Err(error.with_hint(REPORT_HINT).into());
            }
            other => other?.files,
        };
        self.add_source_chart(place, folder.as_ref(), files)
    }

    fn add_remote(&mut self, place: &str, info: &ChartInfo, index: usize) -> Result<(), Stop> {
        let declared = &info.declared.items[index];
        let source = self.source_of(info, index)?;
        let version = info.pinned_version(index).or(declared.version.as_deref());
        let request = ChartRequest::new(&declared.name, source, version);
        let repo = request.source.shown();
        let fetch = FetchRequest {
            chart: &request,
            locked: self.locked_pin(place, &request),
            path: None,
            ..self.fetch
        };
        let fetched = self.cx.sources.fetch(fetch)?.ok_or(Stop::OutOfReach)?;
        let warning = remarks::wrong_index_digest(self.chart, &fetched);
        let hint = "tell the repository's owner";
        self.warnings.extend(warning.map(|it| it.with_hint(hint)));
        self.add_files(place, fetched.files)?;
        if let Ok(folder) = TreePath::parse(place) {
            let pin = fetched.pin;
            self.dependencies.push(LockedSubchart { folder, repo, pin });
        }
        Ok(())
    }

    fn locked_pin(&self, place: &str, request: &ChartRequest) -> Option<&Pin> {
        let mut locked = self.locked?.subcharts.iter();
        let locked = locked.find(|locked| locked.folder.as_str() == place)?;
        let fits =
            locked.repo == request.source.shown() && request.allows(locked.pin.version.as_deref());
        fits.then_some(&locked.pin)
    }

    /// Upstream chooses this address, so it may name a server and nothing on this machine.
    fn source_of(&self, info: &ChartInfo, index: usize) -> Result<Source> {
        let declared = &info.declared.items[index];
        let mut url = declared.repository.clone();
        if let Repository::Named(name) = declared.repository() {
            let in_lock = info.lock_item(index).map(|item| item.repository.clone());
            let in_lock = in_lock.filter(|url| address::scheme(url).is_some());
            url = in_lock
                .or_else(|| auth::repository_url(&self.cx.settings, name))
                .ok_or_else(|| {
                    let message = format!("Helm's configuration has no repository `{name}`");
                    Error::unavailable(message, format!("run `helm repo add {name} URL`"))
                })?;
        }
        if !matches!(address::scheme(&url), Some("https" | "http" | "oci")) {
            let url = address::redact(&url);
            return Err(not_fetchable(format!(
                "`{url}` is not the URL of a repository"
            )));
        }
        Ok(Source::new(SourceKind::Repo, &url))
    }
}

const REPORT_HINT: &str = "report it to the chart's authors";

fn not_fetchable(why: String) -> Error {
    Error::invalid(why, REPORT_HINT)
}

fn unreadable(error: Error) -> Error {
    let message = format!("upstream's dependencies cannot be read: {error}");
    Error::invalid(message, "remove `subcharts` from the chart")
}

/// Adds the way out that there always is.
fn about_subchart(error: Error, place: &str) -> Error {
    let error = error.about(format!("the subchart {place}"));
    let error = match error.kind() {
        ErrorKind::WrongIndexDigest { .. } => {
            error.with_kind(ErrorKind::Other).with_hint(REPORT_HINT)
        }
        _ => error,
    };
    if !matches!(error.code(), Code::Invalid | Code::Unavailable) {
        return error;
    }
    let first = error.finding().hint.clone().unwrap_or_default();
    error.with_hint(hint!(
        "{}; or list `{}` under `remove`, and give the subchart an entry with that dest",
        first,
        place,
    ))
}
