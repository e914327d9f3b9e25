//! Keeps chartpatch's own files out of `helm package`, where a package is itself a chart.

use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::base::path::TreePath;
use crate::base::text;
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::effects::transaction::Plan;
use crate::model::manifest::{LOCK, MANIFEST};
use crate::model::series::FOLDER;

/// Plans to add the missing lines. They are anchored, or they would strip a subchart's `patches` too.
pub(crate) fn plan(plan: &mut Plan, snapshot: &Snapshot) -> Result<()> {
    let path = TreePath::fixed(".helmignore");
    // A link is shared with other charts, and is not ours to edit.
    if snapshot.kind("Chart.yaml")?.is_none()
        || snapshot.kind(path.as_str())? == Some(EntryKind::Link)
    {
        return Ok(());
    }
    let old = snapshot.file(&path, Limit::Patch)?;
    let mut bytes = old
        .as_ref()
        .map(|file| file.bytes().to_vec())
        .unwrap_or_default();
    let end = if text::has_crlf(&bytes) { "\r\n" } else { "\n" };
    for line in [
        format!("/{MANIFEST}"),
        format!("/{LOCK}"),
        format!("/{FOLDER}/"),
    ] {
        if !text::lines(&bytes).iter().any(|have| {
            have.trim_ascii()
                .strip_suffix(b"/")
                .unwrap_or(have.trim_ascii())
                == line.trim_end_matches('/').as_bytes()
        }) {
            let open_line = bytes.last().is_some_and(|last| *last != b'\n');
            bytes.extend(format!("{}{line}{end}", if open_line { end } else { "" }).bytes());
        }
    }
    plan.put_text(&path, old.as_ref(), &bytes);
    Ok(())
}
