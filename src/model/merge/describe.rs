//! Names the key in the reason for a conflict between lines, with its three values if it can.

use super::conflict::{ConflictReason, KeyClash};
use super::outline::{self, Outline};
use super::regions::{Region, RegionOutcome, TextVersions};
use crate::base::wording;
use crate::base::yaml::KeyPath;

/// The text as a whole lies at `top`.
pub(super) fn name_keys(regions: &mut [Region<'_>], versions: &TextVersions<'_>, top: &KeyPath) {
    let outline = Outline::read(&versions.ours);
    let base_outline = Outline::read(&versions.base);
    for region in regions {
        let RegionOutcome::Conflict(reason) = &region.outcome else {
            continue;
        };
        let named = if let Some(clash) = clash(region, &versions.base, &outline, top) {
            ConflictReason::Key(clash)
        } else if let Some(parent) = parent(region, &outline, &base_outline, top) {
            ConflictReason::Under(parent, Box::new(reason.clone()))
        } else {
            continue;
        };
        region.outcome = RegionOutcome::Conflict(named);
    }
}

/// If the region is one key with a value, in each version.
fn clash(
    region: &Region<'_>,
    base: &[&[u8]],
    our_outline: &Outline<'_>,
    top: &KeyPath,
) -> Option<KeyClash> {
    let (key, ours) = sole_key(region.ours)?;
    let value_of = |lines| sole_key(lines).filter(|(other, _)| *other == key);
    let (_, base) = value_of(&base[region.base.clone()])?;
    let (_, theirs) = value_of(region.theirs)?;
    // Otherwise the lines differ in their indentation, which the values do not show.
    if ours == base || theirs == base || ours == theirs {
        return None;
    }
    let node = our_outline.on_line(region.our_lines.start).last()?;
    Some(KeyClash {
        key: node.path_from(&our_outline.path_above(node, top)),
        base: Some(wording::quote_line(base)),
        ours: wording::quote_line(ours),
        theirs: Some(wording::quote_line(theirs)),
    })
}

fn sole_key<'a>(lines: &[&'a [u8]]) -> Option<(&'a [u8], &'a [u8])> {
    let [line] = lines else {
        return None;
    };
    outline::key_and_value(line).filter(|(_, value)| !value.is_empty())
}

/// What the region's first key lies in, unless that is the top level.
fn parent(
    region: &Region<'_>,
    ours: &Outline<'_>,
    base: &Outline<'_>,
    top: &KeyPath,
) -> Option<KeyPath> {
    for (outline, lines) in [(ours, &region.our_lines), (base, &region.base)] {
        if let Some(node) = lines.clone().find_map(|line| outline.on_line(line).first()) {
            let path = outline.path_above(node, top);
            return (!path.is_root()).then_some(path);
        }
    }
    None
}
