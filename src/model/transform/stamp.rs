//! Runs stamps on the user's own files.

use std::collections::BTreeMap;

use super::run::{Runner, TransformEffect};
use super::{Placeholders, Transform};
use crate::base::error::{Error, Result};
use crate::base::finding::Finding;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::Tree;

/// One stamp, with the values of its chart.
pub(crate) struct Stamping<'a> {
    pub(crate) stamp: &'a Transform,
    pub(crate) placeholders: Placeholders,
}

#[derive(Default)]
pub(crate) struct StampResult {
    /// For each file that changed, the manifest's line of the first stamp that changed it.
    pub(crate) changed: BTreeMap<TreePath, usize>,
    pub(crate) warnings: Vec<Finding>,
}

/// Changes `files`.
pub(crate) fn run_stamps(
    stamps: &[Stamping<'_>],
    files: &mut Tree,
    limits: &Limits,
) -> Result<StampResult> {
    let mut result = StampResult::default();
    for (stamp, effect) in run_all(stamps, files, limits)? {
        effect.require_match(stamp)?;
        result.warnings.extend(effect.unused_items(stamp));
        for path in effect.changed.into_keys() {
            result.changed.entry(path).or_insert(stamp.line);
        }
    }
    if !result.changed.is_empty() {
        require_stable(stamps, files, limits)?;
    }
    Ok(result)
}

/// `check` runs the stamps on their own result, and has to find that it stays.
fn require_stable(stamps: &[Stamping<'_>], stamped: &Tree, limits: &Limits) -> Result<()> {
    for (stamp, effect) in run_all(stamps, &mut stamped.clone(), limits)? {
        if let Some(path) = effect.changed.keys().next() {
            let message = format!("a second run of this stamp would change {path} again");
            let hint = "make the pattern take in all that `with` writes, and let no two stamps \
                        write one place";
            return Err(Error::invalid(message, hint).on_line(stamp.line));
        }
        if effect.require_match(stamp).is_err() {
            let message = "this stamp would not find its own result again";
            let hint = "make the pattern match every version, as `ARG VERSION=.*` does";
            return Err(Error::invalid(message, hint).on_line(stamp.line));
        }
    }
    Ok(())
}

fn run_all<'s>(
    stamps: &[Stamping<'s>],
    files: &mut Tree,
    limits: &Limits,
) -> Result<Vec<(&'s Transform, TransformEffect)>> {
    let mut runner = Runner::new(files, "", limits);
    let mut effects = Vec::new();
    for stamping in stamps {
        let effect = runner.run(stamping.stamp, &stamping.placeholders)?;
        effects.push((stamping.stamp, effect));
    }
    Ok(effects)
}
