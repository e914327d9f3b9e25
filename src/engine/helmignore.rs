//! Keeps chartpatch's own files out of `helm package`, where a package is itself a chart.

use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::effects::transaction::Plan;
use crate::model::manifest::{LOCK, MANIFEST, Manifest, PATCHES};

const HELMIGNORE: &str = ".helmignore";

/// Plans to add the missing lines to `.helmignore`.
pub(crate) fn plan(plan: &mut Plan, snapshot: &Snapshot, manifest: &Manifest) -> Result<()> {
    // The rules are anchored, or they would strip a subchart's `patches` too.
    let mut rules = vec![
        format!("/{MANIFEST}"),
        format!("/{LOCK}"),
        format!("/{PATCHES}/"),
    ];
    rules.extend(overlay_rules(manifest));
    plan_rules(plan, snapshot, &rules)
}

/// The same for the overlays alone, which come into a manifest by hand.
pub(crate) fn plan_overlays(
    plan: &mut Plan,
    snapshot: &Snapshot,
    manifest: &Manifest,
) -> Result<()> {
    let rules = overlay_rules(manifest);
    if rules.is_empty() {
        return Ok(());
    }
    plan_rules(plan, snapshot, &rules)
}

fn overlay_rules(manifest: &Manifest) -> Vec<String> {
    let overlays = manifest.overlays();
    overlays
        .map(|overlay| format!("/{}/", overlay.path))
        .collect()
}

fn plan_rules(plan: &mut Plan, snapshot: &Snapshot, rules: &[String]) -> Result<()> {
    if !snapshot.is_chart()? {
        return Ok(());
    }
    plan_lines(plan, snapshot, &TreePath::fixed(HELMIGNORE), rules)
}

/// Plans to add the `rules` that the ignore file `path` lacks.
pub(crate) fn plan_lines(
    plan: &mut Plan,
    snapshot: &Snapshot,
    path: &TreePath,
    rules: &[String],
) -> Result<()> {
    // A link is shared with other charts, and is not ours to edit.
    if rules.is_empty() || snapshot.kind(path.as_str())? == Some(EntryKind::Link) {
        return Ok(());
    }
    let old = snapshot.file(path, Limit::Patch)?;
    let mut bytes = old
        .as_ref()
        .map(|file| file.bytes().to_vec())
        .unwrap_or_default();
    for rule in rules {
        if !has_rule(&bytes, rule) {
            append_line(&mut bytes, rule);
        }
    }
    plan.put_text(path, old.as_ref(), &bytes);
    Ok(())
}

fn has_rule(file: &[u8], rule: &str) -> bool {
    let rule = rule.trim_end_matches('/').as_bytes();
    text::lines(file).into_iter().any(|line| {
        let line = line.trim_ascii();
        line.strip_suffix(b"/").unwrap_or(line) == rule
    })
}

fn append_line(file: &mut Vec<u8>, line: &str) {
    let end: &[u8] = if text::has_crlf(file) { b"\r\n" } else { b"\n" };
    if !file.is_empty() && !file.ends_with(b"\n") {
        file.extend_from_slice(end);
    }
    file.extend_from_slice(line.as_bytes());
    file.extend_from_slice(end);
}
