//! What to say when a release is the requested version, but another build of it.

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::effects::snapshot::Snapshot;
use crate::engine::context::Context;
use crate::model::manifest::MANIFEST;
use crate::model::source::ChartRequest;

/// A warning, if `release` stands in for the build that `request` names.
pub(crate) fn substituted_build(request: &ChartRequest, release: Option<&str>) -> Option<Finding> {
    let release = release?;
    let requested = request.version.as_deref()?;
    if !request.names_other_build_than(release) {
        return None;
    }
    let message = format!(
        "`{}`: {release} is used in place of {requested}, as Helm would do",
        request.name
    );
    let hint = format!(
        "if that build is fine, keep `version: \"{release}\"` in {MANIFEST}; otherwise choose one \
         that the source has"
    );
    let warning = Finding::new(Code::BuildSubstituted, message);
    Some(warning.at(MANIFEST).with_hint(hint))
}

/// Fails if the lock pins another build, although the source has the very one that is requested.
pub(super) fn require_no_closer_build(
    cx: &Context,
    snapshot: &Snapshot,
    request: &ChartRequest,
    locked: Option<&str>,
) -> Result<()> {
    let Some((requested, locked)) = request.version.as_ref().zip(locked) else {
        return Ok(());
    };
    if !request.differs_only_in_build(locked) {
        return Ok(());
    }
    let available = cx.sources.versions(request, snapshot)?.unwrap_or_default();
    if !available.contains(requested) {
        return Ok(());
    }
    let name = &request.name;
    let message = format!(
        "{name}: the lock has version {locked}, but the manifest asks for {requested}, which the \
         source has"
    );
    let upgrade = Run::Upgrade.arg("--chart").arg(name);
    let hint = hint!("run {}", upgrade.arg("--to").arg(requested));
    Err(Error::new(Code::LockStale, message, hint))
}
