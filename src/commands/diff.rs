//! `diff`: the drift as one patch, from the expected tree to the tracked one.

use serde::Serialize;

use crate::base::error::Result;
use crate::base::finding::Code;
use crate::commands::check;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::upstream::Policy;
use crate::engine::{Context, Diagnostics};
use crate::model::patch::{self, Style};

#[derive(Debug, Serialize)]
pub(crate) struct Drift {
    /// In JSON, bytes that are not UTF-8 are replaced.
    #[serde(serialize_with = "lossy")]
    pub(crate) diff: Vec<u8>,
}

pub(crate) fn lossy<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// The codes that say what the patch itself shows.
pub(crate) const DRIFT: [Code; 4] = [Code::Modified, Code::Extra, Code::Missing, Code::Mode];

pub(crate) fn diff(
    cx: &Context,
    package: &Package,
    at: &At,
    diagnostics: &mut Diagnostics,
) -> Result<Drift> {
    let _guard = check::hold_still(package, at)?;
    let snapshot = Snapshot::new(package, at.clone())?;
    let comparison = Comparison::new(
        cx,
        &snapshot,
        Inputs::load(&snapshot, Conflicted::Refuse)?,
        Policy {
            narrow: true,
            ..Policy::lenient(cx.fetch_mode())
        },
    )?;
    comparison.require_unchanged_upstream()?;
    diagnostics.verified = Some(comparison.verified());
    let drift: Vec<_> = comparison
        .drift()
        .into_iter()
        .filter(|path| comparison.inputs.manifest.manages(path))
        .collect();
    comparison.require_content(&drift)?;
    diagnostics.findings.extend(
        comparison
            .verdict()?
            .into_iter()
            .filter(|finding| DRIFT.contains(&finding.code) || finding.code == Code::Untrackable),
    );
    // A patch's paths cannot climb, so a package outside the current folder gets its own.
    let folder = package.shown("");
    let style = Style::git(
        if folder == "." || folder.starts_with("..") {
            ""
        } else {
            &folder
        },
        None,
    );
    Ok(Drift {
        diff: drift
            .iter()
            .flat_map(|path| {
                patch::diff_file(
                    path,
                    comparison.expected().get(path),
                    comparison.actual.get(path),
                    &style,
                )
                .unwrap_or_default()
            })
            .collect(),
    })
}
