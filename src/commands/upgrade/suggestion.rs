//! Shows the transforms that would end a conflict for good.

use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limits;
use crate::base::tree::Tree;
use crate::model::manifest::{MANIFEST, Manifest};
use crate::model::merge::Conflict;
use crate::model::series::SeriesPatch;
use crate::model::transform::{self, Transform};

/// A note for `patch`, whose `change` from one tree to the other has met `conflicts`. `None` unless
/// those are over keys that it only sets or deletes.
pub(super) fn transforms_for(
    patch: &SeriesPatch,
    change: [&Tree; 2],
    conflicts: &[Conflict],
    manifest: &Manifest,
    limits: &Limits,
) -> Option<Hint> {
    let chart = manifest.owner(&conflicts.iter().find(|found| found.key.is_some())?.path)?;
    let dest = &chart.layout.dest;
    let name = patch.file().name();
    let [before, after] = change;
    let (transforms, removal) = match transform::for_whole_change(dest, before, after, limits) {
        Some(transforms) => (transforms, hint!("run {}", Run::PatchDrop.arg(name))),
        None => {
            let of_keys = conflicts.iter().filter_map(|conflict| {
                transform::for_key(dest, change, &conflict.path, conflict.key.as_ref()?, limits)
            });
            let removal = hint!(
                "give those keys upstream's values again and run {}",
                Run::PatchRefresh.arg(name)
            );
            (of_keys.flatten().collect(), removal)
        }
    };
    if transforms.is_empty() {
        return None;
    }
    let items: Vec<String> = transforms.iter().map(Transform::to_yaml).collect();
    let name = &chart.request.name;
    let items = items.join(", ");
    let addition = if chart.layout.transforms.is_empty() {
        format!("give the chart `{name}` in {MANIFEST} `transforms: [{items}]`")
    } else {
        format!("add `{items}` to the `transforms` of `{name}` in {MANIFEST}")
    };
    Some(hint!(
        "a transform would avoid such conflicts: run {}; {}; {}; and upgrade again",
        Run::UpgradeAbort,
        removal,
        addition,
    ))
}
