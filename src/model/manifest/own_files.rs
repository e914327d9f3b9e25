//! Keeps overlays and stamps to the user's own files.

use super::{Manifest, OverlayFolder, forbidden_dest};
use crate::base::error::{Error, Result};
use crate::base::glob::Rule;
use crate::base::path::TreePath;

pub(super) fn require_apart_from_dests(manifest: &Manifest) -> Result<()> {
    for overlay in manifest.overlays() {
        check_overlay(manifest, overlay).map_err(|error| error.on_line(overlay.line))?;
    }
    for stamp in manifest.charts.iter().flat_map(|chart| &chart.stamps) {
        for rule in &stamp.files {
            check_stamped(manifest, rule).map_err(|error| error.on_line(stamp.line))?;
        }
    }
    Ok(())
}

fn check_overlay(manifest: &Manifest, overlay: &OverlayFolder) -> Result<()> {
    let path = &overlay.path;
    let hint = "give it a folder of its own, such as `overlay`";
    let overlaps = |dest: &&TreePath| path.is_within(dest) || dest.is_within(path);
    if let Some(dest) = manifest.dest_paths().find(overlaps) {
        let message = format!("the overlay `{path}` is not outside the dest `{dest}`");
        return Err(Error::invalid(message, hint));
    }
    if forbidden_dest(path).is_some() {
        let message = format!("the overlay `{path}` is a place for chartpatch's own files");
        return Err(Error::invalid(message, hint));
    }
    Ok(())
}

fn check_stamped(manifest: &Manifest, rule: &Rule) -> Result<()> {
    let text = rule.as_str();
    let Ok(place) = TreePath::parse(if rule.is_glob() { rule.folder() } else { text }) else {
        return Ok(());
    };
    if manifest.manages(&place) {
        let message = format!("a stamp cannot write `{text}`, which is vendored");
        let hint = "move the item to `transforms`, with `files` from the chart's dest";
        return Err(Error::invalid(message, hint));
    }
    let is_in_overlay = manifest
        .overlays()
        .any(|overlay| place.is_within(&overlay.path));
    if is_in_overlay || forbidden_dest(&place).is_some() {
        let message = format!("a stamp cannot write `{text}`, from which the chart is built");
        return Err(Error::invalid(message, "stamp only your other files"));
    }
    Ok(())
}
