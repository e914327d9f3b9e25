//! Opens a package whose inputs git has merged, rebased, cherry-picked or reverted into a state in
//! which they do not load or apply.

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::file::Entry;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::input_path::InputPath;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::base::{text, wording};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchMode;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::inputs::{ConflictedLock, Inputs, LockState};
use crate::engine::past::{Built, Past};
use crate::engine::policy::Policy;
use crate::engine::resolution::{Resolution, require_resolved};
use crate::engine::sharing::Sharing;
use crate::engine::{as_built, git_merge};
use crate::model::lock::LockedChart;
use crate::model::series::repair::{EarlierState, Repair, Repaired, StoredPatch};

/// How many earlier states are tried, in one round after another. Each may need a download.
const STATES_IN_ROUND: [usize; 3] = [3, 10, 50];

const LISTED_PATCHES: usize = 10;

/// A package with a series that applies. Only `files` of its inputs are still as stored.
pub(crate) struct Opened<'a> {
    pub(crate) comparison: Comparison<'a>,
    /// What was done to the series.
    pub(crate) notes: Vec<Hint>,
}

/// Compares `snapshot` for a change to its series, once what git has left broken is repaired.
pub(crate) fn compare<'a>(cx: &'a Context, snapshot: &Snapshot) -> Result<Opened<'a>> {
    let repairer = Repairer::new(cx, snapshot, cx.fetch_mode())?;
    let as_stored = match repairer.compare_as_stored() {
        Err(error) if is_for_upgrade(cx, snapshot, &error) => {
            return Err(error.with_hint(new_base_hint()));
        }
        other => other,
    };
    let is_sound = as_stored
        .as_ref()
        .is_ok_and(|comparison| !may_have_landed_wrongly(comparison));
    if !is_sound && let Some(opened) = repairer.repair()? {
        return Ok(opened);
    }
    Ok(Opened {
        comparison: as_stored?,
        notes: Vec::new(),
    })
}

/// `error`, pointing to `patch refresh` if it is about a patch that this can repair, or to
/// `upgrade` if that has to.
pub(super) fn explain(cx: &Context, snapshot: &Snapshot, error: Error) -> Error {
    if !matches!(error.code(), Code::PatchFailed | Code::Invalid) {
        return error;
    }
    if is_for_upgrade(cx, snapshot, &error) {
        return error.with_hint(new_base_hint());
    }
    let Ok(repairer) = Repairer::new(cx, snapshot, FetchMode::Offline) else {
        return error;
    };
    let mut files = repairer.inputs.entries.iter().map(|entry| &entry.file);
    let Some(file) = files.find(|file| Some(file.as_str()) == error.finding().path()) else {
        return error;
    };
    let sharing = Sharing {
        cx,
        snapshot,
        entries: &repairer.inputs.entries,
    };
    if sharing.beyond_package(file).is_some() {
        return error;
    }
    let is_repairable = match repairer.repair() {
        Ok(opened) => opened.is_some(),
        // The user has a step to take first.
        Err(refusal) => refusal.code() == Code::Conflict,
    };
    if !is_repairable {
        return error;
    }
    let then = match snapshot.at {
        At::Disk => "",
        At::Index => ", and stage the result",
        At::Commit(_) => ", with that commit checked out",
    };
    error.with_hint(hint!(
        "after a merge, this patch no longer fits the chart; resolve the vendored \
         files as in any other code, then run {}{}; or give the patch up with {}",
        Run::PatchRefresh,
        then,
        Run::PatchDrop.arg(file.name()).arg("--force"),
    ))
}

/// Whether `error` comes from a changed transform or overlay. A repair would undo that change.
fn is_for_upgrade(cx: &Context, snapshot: &Snapshot, error: &Error) -> bool {
    error.code() == Code::PatchFailed
        && as_built::has_base_changed(cx, snapshot, FetchMode::Offline)
}

fn new_base_hint() -> Hint {
    hint!(
        "a transform or an overlay has changed what it is applied to; carry it over with {}",
        Run::UpgradePending
    )
}

/// Whether a file has drifted in which a hunk needed fuzz, or which has the expected lines in
/// another order, as when a hunk has met a block that looks like its own.
fn may_have_landed_wrongly(comparison: &Comparison<'_>) -> bool {
    let fuzzy = comparison.build.fuzzy_hunks(&comparison.inputs.series);
    let drift = comparison.differences_where_built();
    let is_reordered = |path: &TreePath| {
        let expected = sorted_lines(comparison.expected(), path);
        !comparison.build.touching(path).is_empty()
            && expected.is_some()
            && expected == sorted_lines(&comparison.actual, path)
    };
    fuzzy.iter().any(|hunk| drift.contains(hunk.target)) || drift.iter().any(is_reordered)
}

fn sorted_lines<'t>(tree: &'t Tree, path: &TreePath) -> Option<Vec<&'t [u8]>> {
    let mut lines = text::lines(tree.get(path)?.known()?.bytes());
    lines.sort_unstable();
    Some(lines)
}

struct Repairer<'a, 's> {
    cx: &'a Context,
    snapshot: &'s Snapshot,
    /// With no series.
    inputs: Inputs,
    fetch_mode: FetchMode,
}

impl<'a, 's> Repairer<'a, 's> {
    fn new(cx: &'a Context, snapshot: &'s Snapshot, fetch_mode: FetchMode) -> Result<Self> {
        let mut repairer = Repairer {
            cx,
            snapshot,
            inputs: Inputs::load_unparsed(snapshot, ConflictedLock::Reconcile)?,
            fetch_mode,
        };
        if repairer.inputs.lock_state == LockState::Conflicted {
            let pins = repairer.settle_disputed_pins();
            if let Some(lock) = &mut repairer.inputs.lock {
                lock.charts.extend(pins);
            }
        }
        Ok(repairer)
    }

    fn past(&self) -> Past<'_> {
        Past::new(self.cx, self.snapshot, &self.inputs, self.fetch_mode)
    }

    /// For each chart on which the sides of the lock disagree: of the sides' pins that the manifest
    /// allows, the one whose files the user has kept most of.
    fn settle_disputed_pins(&self) -> Vec<LockedChart> {
        let past = self.past();
        let sides: Vec<Rc<Built>> = past.sides().iter().filter_map(|at| past.at(at)).collect();
        let mut pins = Vec::new();
        for chart in &self.inputs.manifest.charts {
            if self.inputs.pin_for(chart).is_some() {
                continue;
            }
            let allowed = sides.iter().filter_map(|side| side.inputs.pin_for(chart));
            pins.extend(
                allowed
                    .max_by_key(|locked| self.count_kept_files(locked))
                    .cloned(),
            );
        }
        pins
    }

    fn count_kept_files(&self, locked: &LockedChart) -> usize {
        let is_kept = |(path, hash): &(&TreePath, _)| {
            let vendored = self.snapshot.file_or_link(&locked.layout.dest.join(path));
            vendored.is_ok_and(|file| file.map(|file| file.hash()).as_ref() == Some(*hash))
        };
        locked.files.iter().filter(is_kept).count()
    }

    fn compare(&self, inputs: Inputs) -> Result<Comparison<'a>> {
        Comparison::new(
            self.cx,
            self.snapshot,
            inputs,
            Policy::Revise,
            self.fetch_mode,
        )
    }

    fn compare_as_stored(&self) -> Result<Comparison<'a>> {
        let mut inputs = self.inputs.clone();
        inputs.parse_series(self.snapshot.limits())?;
        self.compare(inputs)
    }

    /// `None` if what is wrong is not git's doing, or nothing shows how to put it right.
    fn repair(&self) -> Result<Option<Opened<'a>>> {
        let charts = &self.inputs.manifest.charts;
        if charts
            .iter()
            .any(|chart| self.inputs.is_pending(chart) || self.inputs.has_other_transforms(chart))
        {
            return Ok(None);
        }
        let stored = self.stored_patches();
        let unpatched = self.compare(self.inputs.clone())?;
        if !unpatched.absent_dests().is_empty() {
            return Ok(None);
        }
        let past = self.past();
        let resolution = Resolution::read(&past, &unpatched);
        let repaired = self.repair_in_rounds(&past, &stored, &unpatched, &resolution.files)?;
        let Some(repaired) = repaired else {
            return Ok(None);
        };
        let mut changed = repaired
            .rewritten
            .iter()
            .chain(&repaired.absorbed)
            .chain(&repaired.undone);
        if changed.any(|file| !git_merge::is_as_git_left_it(self.snapshot, &self.inputs, file)) {
            return Ok(None);
        }
        require_resolved(&past, &unpatched)?;
        if let Some(file) = repaired.undone.first()
            && !git_merge::is_in_progress(self.snapshot)
        {
            return Err(not_in_vendored_files(file));
        }
        let mut notes = notes(&repaired);
        notes.extend(resolution.notes);
        let mut inputs = self.inputs.clone();
        inputs.series = repaired.series;
        let comparison = self.compare(inputs)?;
        Ok(Some(Opened { comparison, notes }))
    }

    fn stored_patches(&self) -> Vec<StoredPatch<'_>> {
        let entries = self.inputs.entries.iter();
        entries
            .map(|entry| StoredPatch {
                entry,
                text: self.inputs.files[&entry.file].bytes(),
                parsed: self.inputs.parse(entry, self.snapshot.limits()).ok(),
            })
            .collect()
    }

    fn repair_in_rounds(
        &self,
        past: &Past<'_>,
        stored: &[StoredPatch<'_>],
        unpatched: &Comparison<'_>,
        vendored: &Tree,
    ) -> Result<Option<Repaired>> {
        let mut states = past.sides();
        let commits = past.changes_to_inputs().into_iter();
        states.extend(commits.map(|commit| At::Commit(commit.id)));

        let mut repaired = None;
        for count in STATES_IN_ROUND {
            let builds = distinct_builds(past, &states, count);
            let earlier: Vec<EarlierState<'_>> = builds
                .iter()
                .map(|built| EarlierState {
                    series: &built.inputs.series,
                    build: &built.build,
                })
                .collect();
            let repair = Repair {
                stored,
                dests: &self.inputs.manifest.dests(),
                base: &with_content_from(&unpatched.build.base, &builds),
                vendored,
                earlier: &earlier,
                limits: self.snapshot.limits(),
            };
            repaired = repair.run()?;
            let is_certain = repaired.as_ref().is_some_and(|done| !done.lacks_history);
            if is_certain || builds.len() < count {
                break;
            }
        }
        Ok(repaired)
    }
}

/// The first `count` different builds of `states`.
fn distinct_builds(past: &Past<'_>, states: &[At], count: usize) -> Vec<Rc<Built>> {
    let mut builds: Vec<Rc<Built>> = Vec::new();
    for built in states.iter().filter_map(|at| past.at(at)) {
        if !builds.iter().any(|known| Rc::ptr_eq(known, &built)) {
            builds.push(built);
        }
        if builds.len() == count {
            break;
        }
    }
    builds
}

/// Offline, a patched file of `base` may be known only from a state whose patches apply.
fn with_content_from(base: &Tree, builds: &[Rc<Built>]) -> Tree {
    let mut known = HashMap::new();
    for file in builds.iter().flat_map(|built| built.build.base.values()) {
        if file.is_known() {
            known.insert(file.digest(), file);
        }
    }
    let mut base = base.clone();
    for file in base.values_mut() {
        if let Entry::HashOnly(hash) = file
            && let Some(found) = known.get(&Some(hash.digest))
        {
            *file = found.with_mode(hash.mode);
        }
    }
    base
}

fn not_in_vendored_files(file: &InputPath) -> Error {
    let message = "this patch no longer applies, and the vendored files have none of it";
    let hint = hint!(
        "make its change in them, and run {} again; or give it up with {}",
        Run::PatchRefresh,
        Run::PatchDrop.arg(file.name()).arg("--force"),
    );
    Finding::new(Code::Conflict, message)
        .at(file)
        .with_hint(hint)
        .into()
}

fn notes(repaired: &Repaired) -> Vec<Hint> {
    let kinds = [
        (
            &repaired.rewritten,
            "rebuilt from git's history and the vendored files",
        ),
        (&repaired.absorbed, "dropped, as upstream has all of it"),
        (
            &repaired.undone,
            "dropped, as your resolution has none of it",
        ),
        (
            &repaired.with_both_messages,
            "the two sides gave it different messages, and it now has both",
        ),
    ];
    let mut notes = Vec::new();
    for (files, what) in kinds {
        if !files.is_empty() {
            notes.push(format!("{what}: {}", wording::list_some(files, LISTED_PATCHES)).into());
        }
    }
    notes
}
