//! Gives what no step explains a form that will survive upgrades, where it has one.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Fit;
use crate::base::glob::Rule;
use crate::base::path::TreePath;
use crate::base::tree::{self, CHART_FILE, Tree};
use crate::base::version;
use crate::base::yaml::{KeyPath, NewValue};
use crate::commands::import::proposal::Item;
use crate::commands::import::working_tree::virtual_path;
use crate::engine::comparison::Comparison;
use crate::model::dependency::Identity;
use crate::model::transform::{Action, KeyChange, Transform};

/// Lists the upstream files that the copy lacks under `remove`, by whole folders where it can.
pub(super) fn remove_deleted_files(fit: &mut Fit<'_, '_>) {
    let comparison = &fit.trial.comparison;
    let mut deleted = fit.trial.drift.clone();
    deleted.retain(|path| {
        let is_upstreams = comparison.build.history.pristine.contains_key(path)
            && !comparison.inputs.overlay.files.contains_key(path);
        is_upstreams
            && !comparison.actual.contains_key(path)
            && comparison.build.touching(path).is_empty()
    });
    let mut places: BTreeMap<TreePath, BTreeSet<TreePath>> = BTreeMap::new();
    for path in &deleted {
        if let Some(chart) = comparison.inputs.manifest.owner(path) {
            let dest = &chart.layout.dest;
            let place = largest_deleted(path, dest, &deleted, fit).below(dest);
            places.entry(dest.clone()).or_default().extend(place);
        }
    }
    for (dest, places) in places {
        let rules = places
            .iter()
            .filter_map(|place| Rule::parse(place.as_str()).ok());
        fit.take_if_closer(
            fit.proposal
                .with_chart_changed(&dest, |it| it.layout.remove.extend(rules)),
        );
    }
}

/// The outermost folder around `path`, inside `dest`, of which all is `deleted`; or else `path`.
fn largest_deleted(
    path: &TreePath,
    dest: &TreePath,
    deleted: &BTreeSet<TreePath>,
    fit: &Fit<'_, '_>,
) -> TreePath {
    let comparison = &fit.trial.comparison;
    // A step may have moved it, and would move the folder's later files too.
    let place = virtual_path(&comparison.package().rooted(path.as_str()));
    if fit
        .proposal
        .untranslated
        .iter()
        .any(|it| it.reaches(&place))
    {
        return path.clone();
    }
    let mut folders = path
        .folders()
        .filter(|folder| folder.len() > dest.as_str().len());
    let folder = folders.find(|folder| {
        matches!(fit.snapshot.kind(folder), Ok(None))
            && tree::inside(&comparison.actual, folder).next().is_none()
            && tree::inside(comparison.expected(), folder).all(|(file, _)| deleted.contains(file))
    });
    folder
        .and_then(|it| TreePath::parse(it).ok())
        .unwrap_or_else(|| path.clone())
}

/// Sets the name and the version of each chart whose copy has its own.
pub(super) fn set_own_identities(fit: &mut Fit<'_, '_>) {
    for chart in fit.proposal.charts.clone() {
        let dest = &chart.layout.dest;
        if let Some(transform) = identity_transform(
            &fit.trial.comparison,
            dest,
            chart.request.version.as_deref(),
        ) {
            fit.take_if_closer(
                fit.proposal
                    .with_item(dest, Item::Transform(transform), None),
            );
        }
    }
}

/// `tag` is the version or tag of the chart's release.
fn identity_transform(
    comparison: &Comparison<'_>,
    dest: &TreePath,
    tag: Option<&str>,
) -> Option<Transform> {
    let identity = |tree: &Tree| Identity::in_tree(tree, dest.as_str(), comparison.limits());
    let own = identity(&comparison.actual)?;
    let expected = identity(comparison.expected())?;
    let published = identity(&comparison.build.history.pristine)?;
    let mut values = Vec::new();
    if own.name != expected.name {
        values.push(("name", own.name));
    }
    if own.version != expected.version {
        let stems = [
            ("{chartVersion}", Some(published.version.as_str())),
            ("{version}", tag),
        ];
        let mut templates = stems
            .into_iter()
            .filter_map(|(placeholder, stem)| template(&own.version, stem?, placeholder));
        values.push(("version", templates.next().unwrap_or(own.version.clone())));
    }
    let values = values
        .into_iter()
        .map(|(key, text)| (KeyPath::default().key(key), NewValue::Text(text)));
    let change = KeyChange::Set(Some(Vec::from_iter(values)).filter(|it| !it.is_empty())?);
    let action = Action::Keys {
        selector: Vec::new(),
        change,
    };
    Some(Transform::new(vec![Rule::parse(CHART_FILE).ok()?], action))
}

/// `own` with `placeholder` for the `stem` that it starts with.
fn template(own: &str, stem: &str, placeholder: &str) -> Option<String> {
    version::suffix_after(own, stem)?;
    own.contains(stem)
        .then(|| own.replacen(stem, placeholder, 1))
}
