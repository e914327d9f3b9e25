//! `diff`: the drift as one patch, from the expected tree to the vendored one.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::finding::Code;
use crate::base::outcome::Outcome;
use crate::base::text;
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::findings::{self, DRIFT_CODES};
use crate::engine::history::AskedState;
use crate::engine::open::open;
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::model::patch::{self, Style};

#[derive(Debug, Serialize)]
pub(crate) struct Drift {
    #[serde(serialize_with = "text::serialize_lossy")]
    pub(crate) diff: Vec<u8>,
}

pub(crate) fn diff(
    cx: &Context,
    paths: &[PathBuf],
    state: &AskedState,
) -> Result<Vec<Outcome<Drift>>> {
    let at = state.resolve(cx)?;
    let selection = Selection::to_check(cx, paths, &at, None)?;
    Ok(selection.run(cx, |package, diagnostics| {
        diff_package(cx, package, &at, diagnostics)
    }))
}

fn diff_package(
    cx: &Context,
    package: &Package,
    at: &At,
    diagnostics: &mut Diagnostics,
) -> Result<Drift> {
    let (_guard, comparison) = open(cx, package, at, Policy::Diff)?;
    for upstream in &comparison.upstreams {
        upstream.require_unchanged()?;
    }
    diagnostics.verified = Some(comparison.verified());
    let mut drift = comparison.differences_where_built();
    drift.retain(|path| comparison.inputs.manifest.manages(path));
    comparison.require_content(&drift)?;
    for finding in findings::check(&comparison)? {
        if DRIFT_CODES.contains(&finding.code) || finding.code == Code::Untrackable {
            diagnostics.report(finding);
        }
    }

    let style = Style::git(&path_prefix(package), None);
    let mut diff = Vec::new();
    for path in &drift {
        let expected = comparison.expected().get(path);
        diff.extend(patch::diff_file(
            path,
            expected,
            comparison.actual.get(path),
            &style,
        )?);
    }
    Ok(Drift { diff })
}

/// What leads the paths in the patch. They cannot climb, so for a package outside the current
/// folder they start at the package.
fn path_prefix(package: &Package) -> String {
    let folder = package.shown("");
    if folder == "." || folder.starts_with("..") {
        String::new()
    } else {
        folder
    }
}
