//! `chartpatch.lock`: the pins and the hashes of the upstream files. Format 1 also has the record
//! of what was last written.

mod conflict;
mod format;
mod read;
mod write;

use std::collections::BTreeMap;

pub(crate) use self::conflict::{Reconciled, reconcile};
pub(crate) use self::format::LockFormat;
use crate::base::digest;
use crate::base::error::{Error, Result};
use crate::base::file::FileHash;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, HashTree};
use crate::model::layout::{self, Layout};
use crate::model::manifest::{Chart, LOCK, Manifest};
use crate::model::record::{PatchNote, Record};
use crate::model::source::{ChartRequest, Pin, Source};
use crate::model::transform::{ChartVersions, Placeholders};

#[derive(Clone, Debug, Default)]
pub(crate) struct Lock {
    pub(crate) format: LockFormat,
    pub(crate) charts: Vec<LockedChart>,
    patches: Vec<PatchNote>,
    /// How the tree that was last written differs from the placed upstream files. `None` is a file
    /// that was left out.
    written_changes: BTreeMap<TreePath, Option<FileHash>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LockedChart {
    pub(crate) name: String,
    /// As in the request.
    pub(crate) upstream_name: Option<String>,
    /// Without secrets.
    pub(crate) source: Source,
    pub(crate) git_ref: Option<String>,
    pub(crate) pin: Pin,
    /// The build that was asked for, if the source lacked it and the pin is another.
    pub(crate) stands_in_for: Option<String>,
    pub(crate) layout: Layout,
    /// The releases that `subcharts` has fetched from repositories.
    pub(crate) subcharts: Vec<LockedSubchart>,
    /// Every upstream file below `path`, those of such subcharts included.
    pub(crate) files: HashTree,
    /// Those that the transforms change, as they make them.
    pub(crate) transformed: HashTree,
    /// What upstream's Chart.yaml says, as far as the stamps ask for it.
    pub(crate) versions: ChartVersions,
}

/// A dependency of a chart that has `subcharts`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LockedSubchart {
    /// From the chart's own.
    pub(crate) folder: TreePath,
    /// Without secrets.
    pub(crate) repo: String,
    pub(crate) pin: Pin,
}

impl LockedChart {
    pub(crate) fn new(chart: &Chart, pin: Pin, files: HashTree) -> LockedChart {
        let request = &chart.request;
        let stands_in_for = match &pin.version {
            Some(release) if request.names_other_build_than(release) => request.version.clone(),
            _ => None,
        };
        LockedChart {
            name: request.name.clone(),
            upstream_name: request.upstream_name.clone(),
            source: request.source.redacted(),
            git_ref: request.git_ref.clone(),
            pin,
            stands_in_for,
            layout: chart.layout.clone(),
            subcharts: Vec::new(),
            files,
            transformed: HashTree::new(),
            versions: ChartVersions::default(),
        }
    }

    /// The values for the chart's stamps.
    pub(crate) fn placeholders(&self) -> Placeholders {
        Placeholders {
            version: self.pin.version.clone(),
            of_chart: self.versions.clone(),
        }
    }

    /// Whether the two entries say the same of transforms and stamps.
    pub(crate) fn transforms_like(&self, other: &LockedChart) -> bool {
        self.layout.transforms_like(&other.layout)
            && self.transformed == other.transformed
            && self.versions == other.versions
    }

    /// The manifest's entry that asks for exactly this release.
    pub(crate) fn as_chart(&self) -> Chart {
        let version = self.pin.version.as_deref();
        let request = ChartRequest {
            upstream_name: self.upstream_name.clone(),
            git_ref: self.git_ref.clone(),
            ..ChartRequest::new(&self.name, self.source.clone(), version)
        };
        Chart::new(request, self.layout.clone())
    }

    /// The request that this pin answers. The lock has no logins, so one that `current` has for
    /// the same source is kept.
    pub(crate) fn request(&self, current: &ChartRequest) -> ChartRequest {
        let mut request = self.as_chart().request;
        if self.has_source_of(current) {
            request.source = current.source.clone();
        }
        request
    }

    /// The same for a package that follows this one: nothing but this very release answers it.
    pub(crate) fn exact_request(&self, current: &ChartRequest) -> ChartRequest {
        let mut request = self.request(current);
        if request.git_ref.is_some() {
            request.git_ref.clone_from(&self.pin.commit);
        } else if request.version.is_none() {
            request.digest = self.pin.digest;
        }
        request.leaders_pin = Some(self.pin.clone());
        request
    }

    fn has_source_of(&self, request: &ChartRequest) -> bool {
        let same_names = self.name == request.name && self.upstream_name == request.upstream_name;
        let same_chart = same_names || !self.source.serves_packaged_charts();
        same_chart && self.source == request.source.redacted()
    }

    pub(crate) fn answers(&self, request: &ChartRequest) -> bool {
        self.mismatch(request).is_none()
    }

    /// Why this pin is no answer to `request`, if it is none.
    pub(crate) fn mismatch(&self, request: &ChartRequest) -> Option<String> {
        let pin = &self.pin;
        if !self.has_source_of(request) {
            let what = format!("`{}` from", self.name);
            let asked = format!("`{}` from {}", request.name, request.source.shown());
            return Some(differs(&what, Some(self.source.address()), Some(&asked)));
        }
        let git_ref = request.git_ref.as_deref();
        if self.git_ref.as_deref() != git_ref {
            return Some(differs("the ref", self.git_ref.as_deref(), git_ref));
        }
        if let Some(commit) = git_ref
            && digest::is_commit(commit)
            && !commit.eq_ignore_ascii_case(&pin.id())
        {
            return Some(differs("the commit", pin.commit.as_deref(), git_ref));
        }
        let release = pin.version.as_deref();
        let is_stand_in = self.stands_in_for == request.version
            && release.is_some_and(|release| request.names_other_build_than(release));
        if !request.allows(release) && !is_stand_in {
            return Some(differs(
                "version",
                pin.version.as_deref(),
                request.version.as_deref(),
            ));
        }
        if let Some(required) = request.leaders_pin.as_ref().map(Pin::id)
            && pin.id() != required
        {
            return Some(differs("the release", Some(&pin.id()), Some(&required)));
        }
        if let Some(required) = request.digest
            && pin.digest != Some(required)
        {
            return Some(differs(
                "the digest",
                Some(&pin.id()),
                Some(&required.to_string()),
            ));
        }
        None
    }
}

fn differs(what: &str, locked: Option<&str>, asked: Option<&str>) -> String {
    let locked = locked.unwrap_or("none");
    let asked = asked.unwrap_or("none");
    format!("the lock has {what} {locked}, but the manifest asks for {asked}")
}

impl Lock {
    /// It holds `record` only if its format does.
    pub(crate) fn new(format: LockFormat, mut charts: Vec<LockedChart>, record: &Record) -> Lock {
        charts.sort_by(|a, b| a.layout.dest.cmp(&b.layout.dest));
        let mut lock = Lock {
            format,
            charts,
            ..Lock::default()
        };
        if format.holds_record() {
            lock.patches.clone_from(&record.patches);
            for path in tree::differing(&lock.placed_upstream(), &record.files) {
                let hash = record.files.get(&path).copied();
                lock.written_changes.insert(path, hash);
            }
        }
        lock
    }

    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Lock> {
        if let Some(line) = text::merge_marker(bytes) {
            let message = "a merge left conflict markers in the lock";
            let hint = hint!(
                "resolve the vendored files and run {}, or rebuild them with {}; either \
                 repairs it",
                Run::PatchRefresh,
                Run::Update,
            );
            return Err(Error::invalid(message, hint).at_line(LOCK, line));
        }
        text::decode(bytes)
            .and_then(|text| read::lock(&text, limits))
            .map_err(|error| error.at(LOCK))
    }

    pub(crate) fn to_text(&self) -> String {
        write::lock(self)
    }

    /// The upstream files at their dests, as the manifest placed and transformed them when the lock
    /// was written.
    pub(crate) fn placed_upstream(&self) -> HashTree {
        let mut trees = Vec::new();
        for chart in &self.charts {
            let mut files = chart.files.clone();
            files.extend(chart.transformed.clone());
            trees.push(files);
        }
        let layouts = self.charts.iter().map(|chart| &chart.layout);
        layout::place(layouts.zip(&trees))
    }

    /// What was last written, if the format holds that.
    pub(crate) fn record(&self) -> Option<Record> {
        if !self.format.holds_record() {
            return None;
        }
        let mut written = self.placed_upstream();
        for (path, hash) in &self.written_changes {
            tree::set(&mut written, path, *hash);
        }
        Some(Record::new(written, self.patches.clone()))
    }

    fn at_dest(&self, dest: &TreePath) -> Option<&LockedChart> {
        self.charts
            .iter()
            .find(|locked| locked.layout.dest == *dest)
    }

    /// The entry that pins `chart`. Charts that move together get the same pin.
    pub(crate) fn pin_for(&self, manifest: &Manifest, chart: &Chart) -> Option<&LockedChart> {
        let answers: Vec<&LockedChart> = self
            .charts
            .iter()
            .filter(|locked| locked.answers(&chart.request))
            .collect();
        let leader = leading_entry(&answers, manifest, chart)?;
        // An entry that fetches the same has the hashes of the right files too.
        let with_hashes = answers
            .into_iter()
            .filter(|locked| locked.pin == leader.pin && locked.layout.fetches_like(&chart.layout))
            .max_by_key(|locked| locked.layout.dest == chart.layout.dest);
        Some(with_hashes.unwrap_or(leader))
    }

    /// The entry that `chart` had before the manifest changed.
    pub(crate) fn predecessor(&self, chart: &Chart) -> Option<&LockedChart> {
        let request = &chart.request;
        self.at_dest(&chart.layout.dest).or_else(|| {
            self.charts
                .iter()
                .find(|locked| locked.name == request.name && locked.has_source_of(request))
        })
    }
}

/// Which of the entries that would answer `chart` decides its release.
fn leading_entry<'a>(
    answers: &[&'a LockedChart],
    manifest: &Manifest,
    chart: &Chart,
) -> Option<&'a LockedChart> {
    for locked in answers {
        if manifest
            .moving_with(chart)
            .any(|other| other.layout.dest == locked.layout.dest)
        {
            return Some(locked);
        }
    }
    // An entry at another chart's dest is that chart's, unless the two could not differ.
    answers.iter().copied().find(|locked| {
        chart.request.is_exact()
            || !manifest
                .dest_paths()
                .any(|dest| *dest == locked.layout.dest)
    })
}

#[cfg(test)]
mod tests;
