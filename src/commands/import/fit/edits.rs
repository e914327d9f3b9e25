//! Adds the transforms, stamps and overlay files that stand for a recipe's commands.

use super::state::Fit;
use crate::base::glob::Rule;
use crate::base::path::TreePath;
use crate::commands::import::draft::OwnFile;
use crate::commands::import::proposal::{Addition, Item};
use crate::commands::import::recipe::RecipeLine;
use crate::commands::import::recipe::edit::Fidelity;
use crate::engine::stamps::Stamped;
use crate::model::manifest::Chart;
use crate::model::transform::{self, Action, Transform};

pub(super) fn add_transform(
    fit: &mut Fit<'_, '_>,
    dest: &TreePath,
    files: &[Rule],
    variants: &[Action],
    fidelity: Fidelity,
    place: &RecipeLine,
) {
    let required = Vec::from_iter(
        variants
            .iter()
            .map(|it| Transform::new(files.to_vec(), it.clone())),
    );
    let Some(likeliest) = required.first() else {
        return fit.leave_out(place);
    };
    let optional = Item::Transform(Transform {
        optional: true,
        ..likeliest.clone()
    });
    if fidelity == Fidelity::SideEffect {
        fit.take_if_closer(fit.proposal.with_item(dest, optional, None));
        return;
    }
    let is_certain = fidelity == Fidelity::Exact && variants.len() == 1;
    if !is_certain && fit.is_unbuilt(dest) {
        return fit.leave_out(place);
    }
    let way = |item| fit.proposal.with_item(dest, item, Some(place));
    let ways = required.into_iter().map(Item::Transform).map(way).collect();
    // The command does nothing today, and may at the next release.
    let idle = way(optional);
    if fit.take_closest(ways).is_ok() {
        return;
    }
    if fidelity == Fidelity::Exact && fit.take_closest(vec![idle]).is_ok() {
        return;
    }
    fit.leave_out(place);
}

/// Takes `rule` off the chart's `remove` if the files that it names are vendored after all.
pub(super) fn take_back_removal(
    fit: &mut Fit<'_, '_>,
    dest: &TreePath,
    rule: &str,
    place: &RecipeLine,
) {
    let Ok(parsed) = Rule::parse(rule) else {
        return;
    };
    let mut drifted = fit.trial.drift.iter().filter_map(|path| path.below(dest));
    if !drifted.any(|file| parsed.covers(file.as_str())) {
        return;
    }
    let drop_rule = |chart: &mut Chart| chart.layout.remove.retain(|other| *other != parsed);
    if fit.take_if_closer(fit.proposal.with_chart_changed(dest, drop_rule)) {
        fit.leave_out(place);
    }
}

/// A stamp is borne out if it would leave its files as they are.
pub(super) fn add_stamp(
    fit: &mut Fit<'_, '_>,
    files: &[Rule],
    variants: &[(TreePath, Action)],
    place: &RecipeLine,
) {
    for (dest, action) in variants {
        let stamp = Item::Stamp(Transform::new(files.to_vec(), action.clone()));
        let way = fit.proposal.with_item(dest, stamp, Some(place));
        if let Ok(trial) = fit.try_out(&way)
            && Stamped::of(&trial.comparison).is_ok_and(|stamped| stamped.is_current())
        {
            return fit.take(way, trial);
        }
    }
    fit.leave_out(place);
}

pub(super) fn add_own_files(
    fit: &mut Fit<'_, '_>,
    dest: &TreePath,
    files: &[OwnFile],
    place: &RecipeLine,
) {
    let way = fit
        .proposal
        .with_item(dest, Item::OwnFiles(files.to_vec()), Some(place));
    if fit.take_closest(vec![way]).is_err() {
        fit.leave_out(place);
    }
}

/// Takes back each addition that the vendored files do not show. Only now can that be told, as a
/// later step may have changed its lines again.
pub(super) fn take_back_unproven(fit: &mut Fit<'_, '_>) {
    for index in (0..fit.proposal.additions.len()).rev() {
        let mut without = fit.proposal.clone();
        let addition = without.additions.remove(index);
        let Some(place) = &addition.place else {
            continue;
        };
        if fit.is_unbuilt(&addition.dest) && !is_idle_too_early(fit, &addition) {
            continue;
        }
        let Ok(trial) = fit.try_out(&without) else {
            continue;
        };
        let has_effect = trial.comparison.expected() != fit.trial.comparison.expected();
        if (has_effect && trial.distance <= fit.trial.distance) || is_idle_too_early(fit, &addition)
        {
            fit.take(without, trial);
            fit.leave_out(place);
        }
    }
}

/// Whether `addition` finds nothing only because it comes before the patch or the overlay that it
/// is for.
fn is_idle_too_early(fit: &Fit<'_, '_>, addition: &Addition) -> bool {
    let Item::Transform(idle @ Transform { optional: true, .. }) = &addition.item else {
        return false;
    };
    let comparison = &fit.trial.comparison;
    let mut releases = comparison.upstreams.iter().map(|it| &it.locked);
    let Some(release) = releases.find(|it| it.layout.dest == addition.dest) else {
        return false;
    };
    let mut files = comparison.expected().clone();
    files.retain(|path, _| path.is_within(&addition.dest));
    let transforms = std::slice::from_ref(idle);
    let effects = transform::run_on_chart(
        transforms,
        &addition.dest,
        &mut files,
        &release.placeholders(),
        comparison.limits(),
    );
    !effects.is_ok_and(|effects| effects.iter().all(|effect| effect.count == 0))
}
