//! `chartpatch.lock`: the pins, the hashes of the upstream files, and what `update` last wrote.

mod conflict;
mod generation;
mod read;
mod write;

use std::collections::BTreeMap;

pub(crate) use self::conflict::{Reconciled, reconcile};
pub(crate) use self::generation::Generation;
use crate::base::digest::{self, Digest};
use crate::base::error::{Error, Result};
use crate::base::file::FileHash;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, HashTree};
use crate::model::layout::{self, Layout};
use crate::model::manifest::{Chart, LOCK, Manifest};
use crate::model::source::{ChartRequest, Pin, Source};

const FORMAT: u64 = 1;

/// The key that marks a lock of [`Generation::Quilt`].
const QUILT_KEY: &str = "quilt";

#[derive(Clone, Debug, Default)]
pub(crate) struct Lock {
    pub(crate) generation: Generation,
    pub(crate) charts: Vec<LockedChart>,
    pub(crate) patches: Vec<PatchNote>,
    /// How the tree that was last written differs from the placed upstream files. `None` is a file
    /// that was left out.
    written_changes: BTreeMap<TreePath, Option<FileHash>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LockedChart {
    pub(crate) name: String,
    /// Without secrets.
    pub(crate) source: Source,
    pub(crate) git_ref: Option<String>,
    pub(crate) pin: Pin,
    /// The build that was asked for, if the source lacked it and the pin is another.
    pub(crate) stands_in_for: Option<String>,
    pub(crate) layout: Layout,
    /// Every upstream file below `path`.
    pub(crate) files: HashTree,
}

/// A patch as `update` last saw it. It helps messages and offline proofs; no verdict rests on it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PatchNote {
    pub(crate) file: TreePath,
    pub(crate) digest: Digest,
    /// How far each hunk landed from its stated line; empty if all landed there.
    pub(crate) offsets: Vec<i64>,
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
            source: request.source.redacted(),
            git_ref: request.git_ref.clone(),
            pin,
            stands_in_for,
            layout: chart.layout.clone(),
            files,
        }
    }

    /// The manifest's entry that asks for exactly this release.
    pub(crate) fn as_chart(&self) -> Chart {
        let version = self.pin.version.as_deref();
        let request = ChartRequest {
            git_ref: self.git_ref.clone(),
            ..ChartRequest::new(&self.name, self.source.clone(), version)
        };
        Chart {
            request,
            track: None,
            layout: self.layout.clone(),
            line: 1,
        }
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

    fn has_source_of(&self, request: &ChartRequest) -> bool {
        let same_chart = !self.source.serves_packaged_charts() || self.name == request.name;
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
    /// The lock gets its package's generation when it is saved.
    pub(crate) fn new(
        mut charts: Vec<LockedChart>,
        patches: Vec<PatchNote>,
        written: &HashTree,
    ) -> Lock {
        charts.sort_by(|a, b| a.layout.dest.cmp(&b.layout.dest));
        let mut lock = Lock {
            charts,
            patches,
            ..Lock::default()
        };
        for path in tree::differing(&lock.placed_upstream(), written) {
            let hash = written.get(&path).copied();
            lock.written_changes.insert(path, hash);
        }
        lock
    }

    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Lock> {
        if let Some(line) = text::merge_marker(bytes) {
            let message = "a merge left conflict markers in the lock";
            let hint = hint!("run {}, which repairs it", Run::Update);
            return Err(Error::invalid(message, hint).at_line(LOCK, line));
        }
        text::decode(bytes)
            .and_then(|text| read::lock(&text, limits))
            .map_err(|error| error.at(LOCK))
    }

    pub(crate) fn to_text(&self) -> String {
        write::lock(self)
    }

    /// The upstream files at their dests, as the manifest placed them when the lock was written.
    pub(crate) fn placed_upstream(&self) -> HashTree {
        layout::place(
            self.charts
                .iter()
                .map(|chart| (&chart.layout, &chart.files)),
        )
    }

    /// What `update` last wrote.
    pub(crate) fn last_written(&self) -> HashTree {
        let mut written = self.placed_upstream();
        for (path, hash) in &self.written_changes {
            tree::set(&mut written, path, *hash);
        }
        written
    }

    pub(crate) fn note_for(&self, patch: &TreePath) -> Option<&PatchNote> {
        self.patches.iter().find(|note| note.file == *patch)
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
        // An entry with the same `path` has the hashes of the right files too.
        let with_hashes = answers
            .into_iter()
            .filter(|locked| locked.pin == leader.pin && locked.layout.path == chart.layout.path)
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
