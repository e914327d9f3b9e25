//! Makes the manifest ask for the releases that an upgrade moves to.

use super::target::UpgradeTarget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::engine::inputs::Inputs;
use crate::model::manifest::Chart;
use crate::model::source::{ChartRequest, Versioning};

/// The manifest's new text. `targets` has an item for each chart. A range stays as it is.
pub(super) fn ask_for(
    inputs: &Inputs,
    targets: &[Option<UpgradeTarget>],
    limits: &Limits,
) -> Result<Vec<u8>> {
    let mut versions = Vec::new();
    let mut refs = Vec::new();
    let mut digests = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let Some(target) = target else {
            continue;
        };
        let chart = &inputs.manifest.charts[index];
        let Chart { request, from, .. } = chart;
        if let Some(digest) = new_digest(request, target)
            && chart.leader().is_none()
        {
            digests.push((index, digest));
        }
        if from.is_some() {
            continue;
        }
        if let Some(version) = new_version(request, target) {
            versions.push((index, version));
        }
        if let Some(git_ref) = &target.request.git_ref {
            refs.push((index, git_ref.clone()));
        }
    }
    let mut editor = inputs.editor(limits)?;
    editor.set("version", &versions)?;
    editor.set("ref", &refs)?;
    editor.set("digest", &digests)?;
    Ok(editor.finish()?.bytes)
}

/// The value for `version`, if that has to change.
fn new_version(request: &ChartRequest, target: &UpgradeTarget) -> Option<String> {
    let version = target.upstream.locked.pin.version.as_deref()?;
    let is_outgrown = !request.allows(Some(version));
    let must_change = match request.source.versioning() {
        // A digest with no version beside it would hide what was moved to.
        Versioning::RegistryTags if request.version.is_none() => request.digest.is_some(),
        Versioning::Index | Versioning::RegistryTags | Versioning::InAddress => {
            // A version without a build allows every build, but does not lead to this one.
            let is_another_build =
                target.request.version != request.version && request.differs_only_in_build(version);
            target.replaces_exact_version && (is_outgrown || is_another_build)
        }
        // A tag such as `1.2` also reads as a range, which may allow the new tag.
        Versioning::GitRefs => {
            let is_another_tag = target.request.version != request.version;
            target.replaces_exact_version && (is_outgrown || is_another_tag)
        }
    };
    must_change.then(|| version.to_owned())
}

/// The value for `digest`, if that has to change. One that overruled an index is written down.
fn new_digest(request: &ChartRequest, target: &UpgradeTarget) -> Option<String> {
    let overrules_index =
        target.request.digest.is_some() && request.source.versioning() == Versioning::Index;
    let new = target.upstream.locked.pin.digest?;
    let is_wanted = request.digest.is_some() || overrules_index;
    (is_wanted && request.digest != Some(new)).then(|| new.to_string())
}
