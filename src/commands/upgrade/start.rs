//! `upgrade` without `--continue` or `--abort`: works out where a package is going, and sets off.

use std::path::PathBuf;

use super::run::UpgradeRun;
use super::state::{PausedUpgrade, UpgradePlan};
use super::target::{self, UpgradeTarget, UpgradeTo};
use super::{Move, Upgraded, manifest_edit};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::finding::Code;
use crate::base::outcome::Outcome;
use crate::base::tree;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::focus::Focus;
use crate::engine::guard::{OnHandEdit, WriteMode};
use crate::engine::parent::BuiltCharts;
use crate::engine::paused::{self, PausedFiles, Presence};
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::engine::written::Written;
use crate::engine::{findings, followers, new_base, open, select};
use crate::model::manifest::Chart;
use crate::model::series::carry::{Decisions, OnDoubt};

#[derive(Clone, Copy)]
pub(crate) struct UpgradeOptions<'a> {
    pub(crate) to: UpgradeTo<'a>,
    pub(crate) digest: Option<Digest>,
    pub(crate) on_hand_edit: OnHandEdit,
    pub(crate) on_doubt: OnDoubt,
    pub(crate) mode: WriteMode,
}

pub(crate) fn upgrade(
    cx: &Context,
    paths: &[PathBuf],
    options: UpgradeOptions<'_>,
) -> Result<Vec<Outcome<Upgraded>>> {
    // One version cannot be meant for different charts, unless the user says which.
    let names_charts = cx.focus != Focus::AllCharts || paths.len() > 1;
    let names_release = options.to.is_version() || options.digest.is_some();
    let selection = if names_release && !names_charts {
        Selection::from(vec![select::sole_package(cx, paths, &At::Disk)?])
    } else {
        Selection::of(cx, paths, &At::Disk)?
    };
    Ok(followers::run_leaders_first(
        cx,
        &selection,
        |package, diagnostics| upgrade_package(cx, package, options, diagnostics),
    ))
}

fn upgrade_package(
    cx: &Context,
    package: &Package,
    options: UpgradeOptions<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Upgraded> {
    let (guard, snapshot) = open::snapshot(package, &options.mode)?;
    // The guard lets an upgrade pass whose files are gone, but a package has room for only one.
    let old_state = PausedFiles::read(package)?;
    let mut replaced = None;
    if let Some(files) = &old_state {
        if let Presence::OnOtherBranch(branch) = files.presence(package)? {
            return Err(paused::on_other_branch(&branch));
        }
        replaced = Some(PausedUpgrade::open(package, files)?);
    }
    let old = open::compare(cx, &snapshot, Policy::Upgrade)?;
    let targets = target::choose(&old, options.to, options.digest, diagnostics)?;
    for (upstream, target) in old.upstreams.iter().zip(&targets) {
        if target.is_none() {
            upstream.require_unchanged()?;
        }
    }
    let charts = &old.inputs.manifest.charts;
    if targets.iter().all(Option::is_none) && !charts.iter().any(|chart| has_new_base(&old, chart))
    {
        return Ok(nothing_moved(options.mode));
    }
    if options.on_hand_edit == OnHandEdit::Refuse {
        let arriving = Vec::from_iter(targets.iter().flatten().map(|target| &target.upstream));
        diagnostics.refuse(findings::endangered_edits(&old, &arriving)?)?;
    }
    old.require_content(old.expected().keys())?;
    BuiltCharts::of(&old, &old.lock_entries()).require_identities_as_declared()?;

    let mut sole_copies = old.sole_copies();
    if let Some(replaced) = replaced {
        sole_copies.extend(replaced.upgrade.resolutions());
        let on_disk = tree::from_files(&old.vendored.on_disk);
        sole_copies.extend(replaced.originals_missing_from(&on_disk));
        sole_copies.extend(replaced.work_of_changed_patches(package)?);
    }
    let upgrade = plan_upgrade(&old, targets, options.on_doubt, diagnostics)?;
    let run = UpgradeRun {
        snapshot: &snapshot,
        guard: &guard,
        inputs: &old.inputs,
        sharing: old.sharing(),
        stored: old.stored_tree(),
        old_state: old_state.as_ref(),
        sole_copies,
    };
    run.carry(upgrade, diagnostics)
}

/// Whether the transforms or the overlay of `chart` are not those that `old` is built on.
fn has_new_base(old: &Comparison<'_>, chart: &Chart) -> bool {
    let inputs = &old.inputs;
    let changed = inputs
        .earlier_overlay
        .iter()
        .flat_map(|earlier| tree::differing(earlier, &inputs.overlay.files));
    let has_new_overlay = changed
        .into_iter()
        .any(|path| path.is_within(&chart.layout.dest));
    (has_new_overlay || inputs.has_other_transforms(chart))
        && old.cx.focus.has_chart(&inputs.manifest, chart)
}

fn nothing_moved(mode: WriteMode) -> Upgraded {
    let written = Written {
        dry_run: mode == WriteMode::DryRun,
        ..Written::default()
    };
    Upgraded {
        written,
        ..Upgraded::default()
    }
}

/// `targets` has an item for each chart of the manifest.
fn plan_upgrade(
    old: &Comparison<'_>,
    targets: Vec<Option<UpgradeTarget>>,
    on_doubt: OnDoubt,
    diagnostics: &mut Diagnostics,
) -> Result<UpgradePlan> {
    let manifest = manifest_edit::ask_for(&old.inputs, &targets, old.limits())?;
    let mut moves = Vec::new();
    let mut upstreams = old.upstreams.clone();
    let charts = &old.inputs.manifest.charts;
    for ((chart, upstream), target) in charts.iter().zip(&mut upstreams).zip(targets) {
        let new = match target {
            Some(target) => target.upstream,
            None if has_new_base(old, chart) => upstream.under(chart)?,
            None => continue,
        };
        moves.push(Move {
            name: chart.request.name.clone(),
            from: upstream.locked.pin.label(),
            to: new.locked.pin.label(),
        });
        *upstream = new;
    }
    let new_base = new_base::build(old, &mut upstreams, diagnostics)?.base;
    for finding in upstreams.iter().flat_map(|upstream| &upstream.findings) {
        if [Code::LinkEmptied, Code::LfsPointer, Code::GitFolder].contains(&finding.code) {
            diagnostics.report(finding.clone());
        }
    }
    let stored = old.vendored.archives.by_dest.values();
    let mut archives = Vec::from_iter(stored.map(|archive| archive.file.clone()));
    archives.extend(upstreams.iter().filter_map(|it| it.archive.clone()));
    let head = match old.package().repo() {
        Some(repo) => repo.head()?,
        None => None,
    };
    Ok(UpgradePlan {
        moves,
        manifest,
        old_base: old.build.base.clone(),
        new_base,
        charts: upstreams
            .into_iter()
            .map(|upstream| upstream.locked)
            .collect(),
        original: old.vendored.loose(),
        archives,
        head,
        decisions: Decisions::none(on_doubt),
    })
}
